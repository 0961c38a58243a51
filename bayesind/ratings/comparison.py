"""Comparing models by how well they predict ratings that they were not fitted to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float

from bayesind.compute.devices import on_device
from bayesind.compute.precision import in_float64
from bayesind.errors import InputError, check_choice, check_integer, check_number
from bayesind.induction.arguments.vocabulary import Groups, read_groups
from bayesind.induction.baselines import Members
from bayesind.ratings.correlations import bootstrap, correlations
from bayesind.ratings.folds import MOST_FOLDS, HeldOut, make_folds, on_one_device
from bayesind.ratings.learner import Learned, Learner
from bayesind.ratings.model import Build, Built, RatingModel
from bayesind.ratings.reading import REVERSED, Columns, Ratings, describe, read_ratings
from bayesind.tables import TableSource, check_distinct

SELECTED = "selected"
MOST_RESAMPLES = 100_000

# The held-out predictions of each model, by its name.
Predicted = Mapping[str, HeldOut]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """How well each model predicts held-out ratings.

    Beside each correlation, the columns ending in `_lower` and `_upper` give its percentile
    bootstrap interval (Efron 1979). A cell is a combination of values of the `by` columns.
    """

    table: pd.DataFrame
    """A row per model: the mean over cells of `pearson` and `spearman`, and the `gain` in the
    latter over the first model."""
    cells: pd.DataFrame
    """A row per model and cell."""
    predictions: pd.DataFrame
    """A row per model and argument: its `fold`, `strength`, standardised `score` and `rank`."""
    parameters: pd.DataFrame
    """What was fitted while each fold, or "nothing", was `held_out`: a `value` or a `choice`."""
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join([self.table.round(3).to_string(index=False), *self.notes])


@on_device
@in_float64
def compare(
    models: Mapping[str, RatingModel | Built | tuple[Build, Mapping[str, Any]]],
    ratings: TableSource,
    by: Columns = None,
    groups: Groups | None = None,
    rating: str = "rating",
    holdout: str | None = None,
    folds: int = 5,
    select: Sequence[str] = (),
    resamples: int = 2000,
    level: float = 0.95,
    seed: int = 0,
    *,
    device: str | None = None,
) -> Comparison:
    """Cross-validated Pearson and Spearman correlations, with bootstrap intervals.

    Args:
        models: by name, a `RatingModel`, or the pair (build, parameters) of `fit_ratings`; or,
            with nothing to fit but the link, a prior or a baseline, or a mapping of them.
        ratings: as in `fit_ratings`, and so are `by`, `groups` and `rating`. Correlations are taken
            within the cells of `by`.
        holdout: a column, such as the domain, each of whose values is held out in turn.
        folds: without `holdout`, into how many parts the arguments are dealt at random.
        select: models to choose among by an inner cross-validation. The model "selected" is then,
            in each fold, the one that was chosen without it.
        resamples: how often the bootstrap resamples the arguments of each cell.
        level: the probability that an interval holds.
        seed: of the folds and the bootstrap.
        device: as in `fit_ratings`.
    """
    check_settings(models, select, folds, resamples, level, seed)
    read, members = read_ratings(ratings, rating, by, holdout), read_groups(groups)
    rng = np.random.default_rng(seed)
    split = make_folds(read, holdout, folds, rng)
    plan, named = split.plan(models, select), list(models.items())
    compiled = on_one_device(lambda index: _learner(*named[index], read, members), len(named))
    learners = dict(zip(models, compiled, strict=True))
    fits = split.fit(learners, plan)
    unseen = [frozenset({fold}) for fold in range(len(split.names))]
    outer = {name: [fits[name][fold] for fold in unseen] for name in models}
    fitted, notes = [], list(read.notes)
    for name, learner in learners.items():
        each = [fits[name][frozenset()], *outer[name]]
        for label, learned in zip(["nothing", *split.names], each, strict=True):
            fitted += [(name, label, *row) for row in _fitted(learner, learned)]
            notes += [f"{name}: {note}" for note in learned.notes]
    if select:
        candidates = {name: fits[name] for name in select}
        chosen = [split.choose(candidates, fold) for fold in range(len(unseen))]
        outer[SELECTED] = [outer[name][fold] for fold, name in enumerate(chosen)]
        pairs = zip(split.names, chosen, strict=True)
        fitted += [(SELECTED, label, "model", np.nan, name) for label, name in pairs]
    predicted = {name: split.held_out(by_fold) for name, by_fold in outer.items()}
    notes += _flat_cells(predicted, read)
    rows = read.frame().assign(fold=np.array(split.names)[split.of_row])
    table, cells = _correlation_tables(predicted, read, resamples, level, rng)
    if (table["spearman"] < 0).all():
        notes.append(f"Ratings fall with strength under every model. {REVERSED}")
    predictions = {name: rows.assign(**held._asdict()) for name, held in predicted.items()}
    parameters = pd.DataFrame(fitted, columns=["model", "held_out", "parameter", "value", "choice"])
    return Comparison(table, cells, _stacked(predictions), parameters, tuple(dict.fromkeys(notes)))


def check_settings(
    models: object, select: Sequence[str], folds: int, resamples: int, level: float, seed: int
) -> None:
    """Check the options of `compare` that need no ratings, so that a config can fail early."""
    if not isinstance(models, Mapping) or not models:
        raise InputError("models must map one or more names to models.")
    if isinstance(select, str) or not isinstance(select, Sequence):
        raise InputError(f"select must be a list of the models' names, not {select!r}.")
    check_distinct([*models, *[SELECTED] * bool(select)], "models")
    for name in select:
        check_choice("select", name, models)
    check_integer("folds", folds, 2, MOST_FOLDS)
    check_integer("resamples", resamples, 1, MOST_RESAMPLES)
    check_number("level", level, 0, 1, strict=True)
    check_integer("seed", seed)


def _learner(name: str, model: Any, ratings: Ratings, groups: Members) -> Learner:
    """Compile one entry of `models`, and put its name in any error."""
    try:
        if not isinstance(model, RatingModel):
            is_pair = isinstance(model, tuple) and len(model) == 2
            model = RatingModel(*model) if is_pair else RatingModel(model)
        return Learner(model, ratings, groups)
    except InputError as error:
        raise InputError(f"The model {name!r}: {error}") from None


def _fitted(learner: Learner, learned: Learned) -> Iterator[tuple[str, float, str]]:
    """A (parameter, value, choice) row of `Comparison.parameters` for each fitted quantity."""
    for name, values in learned.parameters.items():
        for position, value in enumerate(np.ravel(values), 1):
            yield f"{name}[{position}]" if np.ndim(values) else name, value, ""
    yield "link power", learned.power, ""
    if learner.predictor.fits_general:
        yield "general", np.nan, learned.general


def _flat_cells(predicted: Predicted, ratings: Ratings) -> Iterator[str]:
    """A note for each cell in which a model gives all the arguments the same strength."""
    for name, held in predicted.items():
        for cell in ratings.cells.index:
            if not np.ptp(held.rank[ratings.cell == cell]):
                where = describe(ratings.cells, cell)
                yield f"{name}: all arguments{where} are equally strong, which counts as 0."


def _correlation_tables(
    predicted: Predicted, ratings: Ratings, resamples: int, level: float, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`Comparison.table` and `Comparison.cells`."""
    _, scores, ranks = np.stack(list(predicted.values()), axis=1)

    def in_cell(rows: np.ndarray) -> Float[np.ndarray, "model 2 sample"]:
        """The observed correlations, and after them the resampled ones."""
        own, rating = (scores[:, rows], ranks[:, rows]), ratings.values[rows]
        observed = [correlations(score, rank, rating) for score, rank in zip(*own, strict=True)]
        return np.dstack([observed, bootstrap(*own, rating, resamples, rng)])

    def columns(name: str, samples: Float[np.ndarray, "row sample"]) -> dict[str, np.ndarray]:
        lower, upper = np.quantile(samples[:, 1:], [(1 - level) / 2, (1 + level) / 2], axis=1)
        observed = samples[:, 0].copy()  # a view would keep the resamples alive
        return {name: observed, f"{name}_lower": lower, f"{name}_upper": upper}

    def both(samples: Float[np.ndarray, "row 2 sample"]) -> dict[str, np.ndarray]:
        return columns("spearman", samples[:, 1]) | columns("pearson", samples[:, 0])

    # A cell at a time, since thousands of them would not fit in memory with their resamples.
    totals, summaries = np.zeros((len(predicted), 2, resamples + 1)), []
    for cell in ratings.cells.index:
        totals += (samples := in_cell(ratings.cell == cell))
        summaries.append(both(samples))
    means = totals / len(summaries)
    gains = columns("gain", means[:, 1] - means[0, 1])
    cells = ratings.cells.assign(arguments=np.bincount(ratings.cell))
    by_cell = {key: np.ravel([each[key] for each in summaries], "F") for key in summaries[0]}
    table = pd.DataFrame({"model": list(predicted)} | both(means) | gains)
    return table, _stacked(dict.fromkeys(predicted, cells)).assign(**by_cell)


def _stacked(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The models' tables one below the other, with the model's name as the first column."""
    return pd.concat(frames, names=["model"]).reset_index("model").reset_index(drop=True)
