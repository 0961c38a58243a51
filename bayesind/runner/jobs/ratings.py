"""The job that fits models to ratings and compares them."""

import copy
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bayesind import datasets
from bayesind.errors import InputError, suggestion
from bayesind.induction.knowledge.newick import read_newick
from bayesind.induction.parameters import bounds_of
from bayesind.ratings import RatingModel, compare
from bayesind.ratings.comparison import check_settings
from bayesind.runner.config.nested import Place, dotted, find, leaves
from bayesind.runner.config.schemas import TableFile, with_declarations
from bayesind.runner.job import Display, Job, Outcome, Settings, Tables, drawing
from bayesind.runner.jobs.priors import FUNCTIONS, PriorSettings, build, check_priors, table_type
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
        """Make the `RatingModel`. A prior without its own `similarity` gets the one given."""
        if (self.prior is None) == (not self.priors):
            raise InputError("Give either `prior` or `priors`.")
        check_priors(self.prior, self.priors)
        # By domain, or under None if one prior serves every row.
        tables = with_declarations(self.priors or {None: self.prior})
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
            priors = {domain: build(_filled(prior, parameters)) for domain, prior in tables.items()}
            return priors.get(None, priors)

        sampling = "weak" if "theta" in starts else self.sampling
        return RatingModel(built, starts, sampling, self.general)

    def _start(self, name: str, found: list[tuple[str, dict[str, Any], str]]) -> Any:
        """The starting value of the fitted parameter `name`.

        `found` lists each number that can be fitted as (dotted name, TOML table, key in that
        table).
        """
        if name == "theta":
            return 0.5 if isinstance(self.sampling, str) else self.sampling
        table, key = next(((table, key) for at, table, key in found if at == name), ({}, ""))
        if not key:
            hint = suggestion(name, ["theta", *(at for at, *_ in found)])
            raise InputError(f"fit: {name!r} is not one of the prior's numbers. {hint}")
        start, parts = table[key], table.get("priors")
        if start is None and key not in VECTORS:
            if key == "rate":
                return read_newick(table["newick"]).default_rate
            build(table)  # which refuses coordinates whose unit makes a scale of 1 absurd
            return 1.0
        if isinstance(start, dict) and isinstance(parts, dict) and set(start) == set(parts):
            return [start[part] for part in parts]
        if isinstance(start, dict) or (start is None and parts is None):
            raise InputError(f"fit: give {name!r} a list of numbers to start from.")
        return np.ones(len(parts or ())) if start is None else start


class RatingsJob(Job):
    """Fit models to people's ratings, and compare them on arguments that were held out."""

    models: dict[str, RatingModelSettings]
    """The models by name. The others' `gain` is over the first."""
    ratings: TableFile | None = None
    """A table of arguments with a column of ratings."""
    dataset: Literal["osherson1990", "han2024"] | None = None
    """In place of `ratings`: a public data set, which gives `similarity`, `groups` and `by` too."""
    rating: str = "rating"
    """The column of ratings."""
    by: str | list[str] | None = None
    """Columns that split the ratings into cells. The first picks each row's prior or similarity."""
    similarity: TableFile | dict[str, TableFile] | None = None
    """For priors that leave theirs out: a file, or one for each value of the first `by` column."""
    groups: TableFile | dict[str, list[str]] | None = None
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
        self._models(with_declarations(self.similarity) or self.dataset)

    def run(self) -> Outcome:
        inputs, credit = with_declarations(self), []
        if self.dataset:
            public = getattr(datasets, self.dataset)()
            supplied = vars(public) | {"by": ["domain", "type", "premise_count"]}
            inputs |= {key: supplied[key] for key in supplied if inputs.get(key) is None}
            credit = [public.credit]
        keys = "by", "groups", "rating", "holdout", "folds", "select", "resamples", "level", "seed"
        options = {key: inputs[key] for key in keys}
        result = compare(self._models(inputs["similarity"]), inputs["ratings"], **options)
        tables = {name: getattr(result, name) for name in ("cells", "predictions", "parameters")}
        return Outcome({"models": result.table, **tables}, (*credit, *result.notes))

    def display(self, tables: Tables) -> Display:
        models, fitted = tables["models"], tables["parameters"]
        figures = {"Correlation with held-out ratings": drawing("ratings:correlations", models)}
        for name in models.nlargest(MOST_SCATTERS, "spearman")["model"]:
            scatter = drawing("ratings:scatter", tables["predictions"], name)
            figures[f"Held-out predictions of {name}"] = scatter
        to_all = fitted[fitted["held_out"] == "nothing"].drop(columns="held_out")
        shown = {
            "Mean correlation with held-out ratings": models.round(3),
            "Fitted to all the ratings": to_all,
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


def _tables_in(prior: dict[str, Any]) -> list[tuple[Place, dict[str, Any]]]:
    """The prior's TOML table and those inside it, such as the parts of a mix, with their places."""
    kinds = (place for place, value in leaves(prior) if place[-1] == "kind" and type(value) is str)
    return [(place[:-1], find(prior, place[:-1])) for place in kinds]


def _filled(settings: Any, parameters: dict[str, Any], place: Place = ()) -> Any:
    """A copy of the settings with each parameter's value put in at its dotted key."""
    if dotted(place) in parameters:
        return parameters[dotted(place)]
    if isinstance(settings, dict):
        return {key: _filled(inner, parameters, (*place, key)) for key, inner in settings.items()}
    if isinstance(settings, list):
        return [_filled(inner, parameters, (*place, at)) for at, inner in enumerate(settings)]
    return settings


def _numeric_keys(table: dict[str, Any]) -> list[str]:
    """The parameters of a prior's constructor that can be fitted."""
    constructor = FUNCTIONS[table["kind"]]
    return [
        key for key in constructor.__annotations__ if key in (*VECTORS, *bounds_of(constructor))
    ]


def _similarity_of(domain: str | None, similarity: Any) -> Any:
    """The job's similarity for one domain: its own if they are given by domain, or the only one."""
    if isinstance(similarity, dict):
        similarity = {fold(name): own for name, own in similarity.items()}.get(fold(domain))
    if similarity is None:
        whose = f"the prior {domain!r}" if domain else "the prior"
        raise InputError(f"{whose} has no `similarity`. Give it one, or give the job one for it.")
    return similarity
