"""The job that fits models to ratings and compares them."""

import copy
import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bayesind import datasets, plots
from bayesind.errors import InputError, suggestion
from bayesind.induction.parameters import Bounds
from bayesind.ratings import RatingModel, compare
from bayesind.ratings.comparison import check_settings
from bayesind.runner.config.nested import Place, dotted, find
from bayesind.runner.config.validation import settings_of
from bayesind.runner.job import Display, InputFile, Job, Outcome, Settings, Tables
from bayesind.runner.jobs.priors import FUNCTIONS, PriorSettings, build, table_type
from bayesind.tables import fold

MOST_SCATTERS = 4
# Parameters that take one number, or one for each name.
VECTORS = ("weights", "bias", "threshold")

if TYPE_CHECKING:
    Prior = PriorSettings
else:
    Prior = table_type(__name__, optional=("similarity",))


class RatingModelSettings(Settings):
    """One of the models to compare."""

    prior: Prior | None = None
    """A prior or a baseline. Where it leaves `similarity` out, the job's is used."""
    priors: dict[str, Prior] | None = None
    """In place of `prior`: one for each value of the first `by` column."""
    fit: tuple[str, ...] = ()
    """The keys to fit, such as `rate`, `weights` or `priors.tree.rate` in a mix, and `theta`. Each
    starts at its value in the prior, and is shared among `priors`."""
    sampling: Literal["weak", "strong"] | float = "weak"
    """How the premises were chosen. With `theta` in `fit`, a number here is where that starts."""
    general: Literal["all", "share"] | None = None
    """How a group as the conclusion is read. By default, in the way that fits better."""

    def model(self, similarity: Any) -> RatingModel:
        if (self.prior is None) == (not self.priors):
            raise InputError("Give either `prior` or `priors`.")
        for prior in [self.prior] if self.prior else (self.priors or {}).values():
            prior.check()
        # By domain, or under None if one prior serves every row.
        tables = settings_of(self.priors or {None: self.prior})
        if None in tables and isinstance(similarity, dict):
            tables = {domain: copy.deepcopy(tables[None]) for domain in similarity}
        found = []
        for domain, prior in tables.items():
            for place, table in _tables_in(prior):
                if table.get("similarity", "") is None:
                    table["similarity"] = _similarity_of(domain, similarity)
                found += [(dotted((*place, key)), table, key) for key in _numeric_keys(table)]
        starts = {name: self._start(name, found) for name in self.fit}

        def built(parameters: dict[str, Any]) -> Any:
            priors = {domain: build(_with(prior, parameters)) for domain, prior in tables.items()}
            return priors.get(None, priors)

        sampling = "weak" if "theta" in starts else self.sampling
        return RatingModel(built, starts, sampling, self.general)

    def _start(self, name: str, found: list[tuple[str, dict[str, Any], str]]) -> Any:
        if name == "theta":
            return 0.5 if isinstance(self.sampling, str) else self.sampling
        table, key = next(((table, key) for at, table, key in found if at == name), ({}, ""))
        if not key:
            hint = suggestion(name, ["theta", *(at for at, *_ in found)])
            raise InputError(f"fit: {name!r} is not one of the prior's numbers. {hint}")
        start, parts = table[key], table.get("priors")
        if isinstance(start, dict) and isinstance(parts, dict) and set(start) == set(parts):
            return [start[part] for part in parts]
        if isinstance(start, dict) or (start is None and parts is None):
            raise InputError(f"fit: give {name!r} a list of numbers to start from.")
        return np.ones(len(parts or ())) if start is None else start


class RatingsJob(Job):
    """Fit models to people's ratings, and compare them on arguments that were held out."""

    models: dict[str, RatingModelSettings]
    """The models by name. The others' `gain` is over the first."""
    ratings: InputFile | None = None
    """A table of arguments with a column of ratings."""
    dataset: Literal["osherson1990", "han2024"] | None = None
    """In place of `ratings`: a public data set, which gives `similarity`, `groups` and `by` too."""
    rating: str = "rating"
    """The column of ratings."""
    by: str | list[str] | None = None
    """Columns that split the ratings into cells. The first picks each row's prior or similarity."""
    similarity: InputFile | dict[str, InputFile] | None = None
    """For priors that leave theirs out: a file, or one for each value of the first `by` column."""
    groups: InputFile | dict[str, list[str]] | None = None
    """Each group's members: a file with the columns `group` and `category`, or a table of lists."""
    holdout: str | None = None
    """A column, such as the domain, each of whose values is held out in turn."""
    folds: int = 5
    """Without `holdout`: into how many parts the arguments are dealt at random."""
    select: tuple[str, ...] = ()
    """Models to choose among by an inner cross-validation, which adds the model `selected`."""
    resamples: int = 2000
    """How often the bootstrap resamples the arguments of each cell."""
    level: float = 0.95
    """The probability that an interval holds."""
    seed: int = 0
    """The seed of the folds and the bootstrap."""

    def check(self) -> None:
        if (self.ratings is None) == (self.dataset is None):
            raise InputError("Give either `ratings`, a file, or `dataset`.")
        check_settings(self.models, self.select, self.folds, self.resamples, self.level, self.seed)
        self._models(self.similarity or self.dataset)

    def run(self) -> Outcome:
        inputs, credit = dict(self), []
        if self.dataset:
            public = getattr(datasets, self.dataset)()
            supplied = vars(public) | {"by": ["domain", "type", "premise_count"]}
            inputs |= {key: supplied[key] for key in supplied if inputs.get(key) is None}
            credit = [public.credit]
        keys = (
            "by",
            "groups",
            "rating",
            "holdout",
            "folds",
            "select",
            "resamples",
            "level",
            "seed",
        )
        result = compare(
            self._models(inputs["similarity"]), inputs["ratings"], **{k: inputs[k] for k in keys}
        )
        tables = {name: getattr(result, name) for name in ("cells", "predictions", "parameters")}
        return Outcome({"models": result.table, **tables}, (*credit, *result.notes))

    def display(self, tables: Tables) -> Display:
        models, fitted = tables["models"], tables["parameters"]
        figures: dict[str, Any] = {
            "Correlation with held-out ratings": lambda ax: plots.ratings.correlations(models, ax)
        }
        for name in models.nlargest(MOST_SCATTERS, "spearman")["model"]:
            scatter = functools.partial(_scatter, tables["predictions"], name)
            figures[f"Held-out predictions of {name}"] = scatter
        shown = {
            "Mean correlation with held-out ratings": models.round(3),
            "Fitted to all the ratings": fitted[fitted["held_out"] == "nothing"].drop(
                columns="held_out"
            ),
        }
        return Display(shown, figures)

    def _models(self, similarity: Any) -> dict[str, RatingModel]:
        models = {}
        for name, settings in self.models.items():
            try:
                models[name] = settings.model(similarity)
            except InputError as error:
                raise InputError(f"models.{name}: {error}") from None
        return models


def _tables_in(settings: Any, place: Place = ()) -> Iterator[tuple[Place, dict[str, Any]]]:
    """Every table with a `kind`, however deep it lies."""
    if isinstance(find(settings, ("kind",)), str):
        yield place, settings
    if isinstance(settings, dict | list):
        for key, inner in settings.items() if isinstance(settings, dict) else enumerate(settings):
            yield from _tables_in(inner, (*place, key))


def _with(settings: Any, parameters: dict[str, Any], place: Place = ()) -> Any:
    """A copy in which the parameters stand at their dotted keys."""
    if dotted(place) in parameters:
        return parameters[dotted(place)]
    if isinstance(settings, dict):
        return {key: _with(inner, parameters, (*place, key)) for key, inner in settings.items()}
    if isinstance(settings, list):
        return [_with(inner, parameters, (*place, at)) for at, inner in enumerate(settings)]
    return settings


def _numeric_keys(table: dict[str, Any]) -> list[str]:
    return [
        key
        for key, annotation in FUNCTIONS[table["kind"]].__annotations__.items()
        if key in VECTORS or Bounds in map(type, getattr(annotation, "__metadata__", ()))
    ]


def _similarity_of(domain: str | None, similarity: Any) -> Any:
    if isinstance(similarity, dict):
        similarity = {fold(name): own for name, own in similarity.items()}.get(fold(domain))
    if similarity is None:
        whose = f"the prior {domain!r}" if domain else "the prior"
        raise InputError(f"{whose} has no `similarity`. Give it one, or give the job one for it.")
    return similarity


def _scatter(predictions: Any, model: str, ax: Any) -> Any:
    return plots.ratings.scatter(predictions, model, ax)
