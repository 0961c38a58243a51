"""Cross-validation (Stone 1974), and nested cross-validation to choose among models."""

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
Fits = dict[frozenset[int], Learned]
# The fits to run, each as a model's name and the folds to hold out.
Plan = list[tuple[str, frozenset[int]]]

MOST_FOLDS = 200
# A limit on fits times rows, since every fit keeps three numbers for each row.
MOST_PREDICTIONS = 50_000_000


class HeldOut(NamedTuple):
    """Each row's prediction from the fit that did not see it.

    Strengths from different fits have different scales. The standardised `score` and the relative
    `rank` can be compared across fits.
    """

    strength: Float[np.ndarray, " row"]
    score: Float[np.ndarray, " row"]
    rank: Float[np.ndarray, " row"]


class Folds(NamedTuple):
    """A split of the ratings into folds. `of_row` gives each row's index into `names`."""

    ratings: Ratings
    names: list[str]
    of_row: Int[np.ndarray, " row"]

    def plan(self, models: Iterable[str], nested: Sequence[str]) -> Plan:
        """List the fits to run: to all the rows, and without each fold.

        The `nested` models are also fitted without each pair of folds, for `choose`.
        """
        if nested and len(self.names) < 3:
            raise InputError("select holds out two folds at a time, so it needs three or more.")
        plan = [
            (name, frozenset(unseen))
            for name in models
            for size in range(3 if name in nested else 2)
            for unseen in itertools.combinations(range(len(self.names)), size)
        ]
        if len(plan) * len(self.of_row) > MOST_PREDICTIONS:
            raise InputError(
                f"{len(plan):,} fits of {len(self.of_row):,} arguments are over the limit of "
                f"{MOST_PREDICTIONS:,} predictions. "
                "Use fewer folds or models, or leave `select` out."
            )
        return plan

    def fit(self, learners: Mapping[str, Learner], plan: Plan) -> dict[str, Fits]:
        """Run the planned fits in threads, and return them by model."""

        def fit_one(index: int) -> Learned:
            name, unseen = plan[index]
            return learners[name].fit(~np.isin(self.of_row, list(unseen)))

        fits: dict[str, Fits] = {name: {} for name in learners}
        with progress("Fits", len(plan)) as bar:
            results = on_one_device(fit_one, len(plan))
            for (name, unseen), learned in zip(plan, results, strict=True):
                fits[name][unseen] = learned
                bar.update()
        return fits

    def held_out(self, by_fold: Sequence[Learned]) -> HeldOut:
        """Take each fold's predictions from its entry of `by_fold`, the fit that left it out."""
        columns = np.empty((3, len(self.ratings)))
        for fold, learned in enumerate(by_fold):
            rows, strengths = self.of_row == fold, learned.strengths
            each = strengths.values, learned.score, relative_ranks(strengths, self.ratings.cell)
            columns[:, rows] = np.stack(each)[:, rows]
        return HeldOut(*columns)

    def choose(self, candidates: Mapping[str, Fits], outer: int) -> str:
        """The model with the best mean Spearman in a cross-validation without fold `outer`."""
        training = self.of_row != outer
        cells = [(self.ratings.cell == cell) & training for cell in self.ratings.cells.index]

        def inner_score(name: str) -> float:
            inner = [candidates[name][frozenset({outer, fold})] for fold in range(len(self.names))]
            _, score, rank = self.held_out(inner)
            return sum(
                correlations(score[rows], rank[rows], self.ratings.values[rows])[1]
                for rows in cells
                if rows.sum() >= FEWEST_IN_CELL
            )

        return max(candidates, key=inner_score)


def make_folds(
    ratings: Ratings, holdout: str | None, count: int, rng: np.random.Generator
) -> Folds:
    """A fold for each value of the column `holdout`, or else `count` random folds.

    Random folds are stratified by cell, and all the rows of one argument go to the same fold.
    """
    if holdout is None:
        _, first, argument = np.unique(ratings.argument, return_index=True, return_inverse=True)
        dealt = np.argsort(np.lexsort((rng.permutation(len(first)), ratings.cell[first]))) % count
        names = [str(fold + 1) for fold in range(min(count, len(first)))]
        return Folds(ratings, names, dealt[argument])
    column = ratings.table.column(holdout)
    of_row = codes(ratings.table, [column])
    names = ratings.table.text(column).iloc[np.unique(of_row, return_index=True)[1]].tolist()
    if not 2 <= len(names) <= MOST_FOLDS:
        raise InputError(
            f"holdout: the column {holdout!r} has {len(names):,} different values, and needs 2 to "
            f"{MOST_FOLDS}. Name another, or leave `holdout` out for random folds."
        )
    return Folds(ratings, names, of_row)


def on_one_device(function: Callable[[int], Result], count: int) -> Iterator[Result]:
    """`function(0)`, `function(1)`, ... in threads that share one device.

    A model is compiled for one device, and would be compiled again for each of the others.
    """
    return in_threads(function, count, local_devices()[:1])
