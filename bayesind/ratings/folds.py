"""Predicting each fold's arguments from a fit to the others, and choosing a model likewise."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from jaxtyping import Float, Int

from bayesind.compute.devices import local_devices
from bayesind.compute.parallel import in_threads
from bayesind.errors import InputError
from bayesind.progress import progress
from bayesind.ratings.correlations import correlations, relative_ranks
from bayesind.ratings.learner import Learned, Learner
from bayesind.ratings.reading import FEWEST_IN_CELL, Ratings, codes

Result = TypeVar("Result")
# A model's fits, by the folds that they did not see.
Fits = Mapping[frozenset[int], Learned]
Plan = list[tuple[str, frozenset[int]]]

MOST_FOLDS = 200
# Every fit keeps three numbers for each row.
MOST_PREDICTIONS = 50_000_000


class Folds(NamedTuple):
    names: list[str]
    of_row: Int[np.ndarray, " row"]


class HeldOut(NamedTuple):
    """Each row under a fit that did not see it. Scores and ranks compare across fits."""

    strength: Float[np.ndarray, " row"]
    score: Float[np.ndarray, " row"]
    rank: Float[np.ndarray, " row"]


def on_one_device(function: Callable[[int], Result], count: int) -> Iterator[Result]:
    """A thread per core. A model is compiled for a device, so that all its fits share one."""
    return in_threads(function, count, local_devices()[:1])


def make_folds(
    ratings: Ratings, holdout: str | None, count: int, rng: np.random.Generator
) -> Folds:
    """A fold for each value of `holdout`; or else the arguments, dealt out cell by cell."""
    if holdout is None:
        _, first, argument = np.unique(ratings.argument, return_index=True, return_inverse=True)
        dealt = np.argsort(np.lexsort((rng.permutation(len(first)), ratings.cell[first]))) % count
        return Folds([str(fold + 1) for fold in range(min(count, len(first)))], dealt[argument])
    column = ratings.table.column(holdout)
    of_row = codes(ratings.table, [column])
    names = ratings.table.text(column).iloc[np.unique(of_row, return_index=True)[1]].tolist()
    if not 2 <= len(names) <= MOST_FOLDS:
        raise InputError(
            f"holdout: the column {holdout!r} has {len(names):,} different values, and needs 2 to "
            f"{MOST_FOLDS}. Name another, or leave `holdout` out for random folds."
        )
    return Folds(names, of_row)


def plan_fits(models: Iterable[str], folds: Folds, nested: Sequence[str]) -> Plan:
    """Fit to everything, without each fold, and for the `nested` models without each pair."""
    if nested and len(folds.names) < 3:
        raise InputError("select holds out two folds at a time, so it needs three or more.")
    wanted = [
        (name, frozenset(unseen))
        for name in models
        for size in range(3 if name in nested else 2)
        for unseen in itertools.combinations(range(len(folds.names)), size)
    ]
    if len(wanted) * len(folds.of_row) > MOST_PREDICTIONS:
        raise InputError(
            f"{len(wanted):,} fits of {len(folds.of_row):,} arguments are over the limit of "
            f"{MOST_PREDICTIONS:,} predictions. Use fewer folds or models, or leave `select` out."
        )
    return wanted


def fit_folds(learners: Mapping[str, Learner], folds: Folds, wanted: Plan) -> dict[str, Fits]:
    def fit(index: int) -> Learned:
        name, unseen = wanted[index]
        return learners[name].fit(~np.isin(folds.of_row, list(unseen)))

    fits: dict[str, dict[frozenset[int], Learned]] = {name: {} for name in learners}
    with progress("Fits", len(wanted)) as bar:
        for (name, unseen), learned in zip(wanted, on_one_device(fit, len(wanted)), strict=True):
            fits[name][unseen] = learned
            bar.update()
    return dict(fits)


def held_out(by_fold: Sequence[Learned], folds: Folds, ratings: Ratings) -> HeldOut:
    columns = np.empty((3, len(ratings)))
    for fold, learned in enumerate(by_fold):
        rows, strengths = folds.of_row == fold, learned.strengths
        each = strengths.values, learned.score, relative_ranks(strengths, ratings.cell)
        columns[:, rows] = np.stack(each)[:, rows]
    return HeldOut(*columns)


def choose(candidates: Mapping[str, Fits], outer: int, folds: Folds, ratings: Ratings) -> str:
    """The model with the best mean Spearman in a cross-validation that never sees fold `outer`."""
    cells = [(ratings.cell == cell) & (folds.of_row != outer) for cell in ratings.cells.index]

    def merit(name: str) -> float:
        inner = [candidates[name][frozenset({outer, fold})] for fold in range(len(folds.names))]
        _, score, rank = held_out(inner, folds, ratings)
        return sum(
            correlations(score[rows], rank[rows], ratings.values[rows])[1]
            for rows in cells
            if rows.sum() >= FEWEST_IN_CELL
        )

    return max(candidates, key=merit)
