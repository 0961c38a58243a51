"""The field's models without hypotheses, to compare with. `evaluate` takes one in a prior's place.

With P the premises and c the conclusion, each scores s(P, c). A group or a conjunction as the
conclusion scores the mean over its members. Listing a function in `__all__` makes it a `kind`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from bayesind.compute.sizes import CALL, batches
from bayesind.errors import InputError, listing
from bayesind.induction import sets
from bayesind.induction.arguments.parsing import Arguments
from bayesind.induction.arguments.vocabulary import Form, Members, Vocabulary
from bayesind.induction.knowledge.features import read_features
from bayesind.induction.knowledge.similarity import SimilaritySource, read_similarity
from bayesind.induction.parameters import Share, constructor, is_traced
from bayesind.induction.sets import Sets
from bayesind.numerics.arrays import AnyArray
from bayesind.tables import TableSource, fold

__all__ = ["feature_overlap", "max_similarity", "similarity_coverage", "sum_similarity"]

# Scores pairs of some premises and one category, all given by their positions in `categories`.
Score = Callable[[Int[np.ndarray, "pair premise"], Int[np.ndarray, " pair"]], np.ndarray]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class Baseline:
    """A weighted sum of mean scores: over the conclusion and, for coverage, over a wider group."""

    categories: tuple[str, ...] = field(metadata={"static": True})
    score: Score = field(metadata={"static": True})
    weights: Float[AnyArray, " term"]
    entries: int = field(default=1, metadata={"static": True})
    """The working memory of `score`, for each premise of a pair."""

    @property
    def n(self) -> int:
        return len(self.categories)

    def terms(self, arguments: Arguments) -> Float[np.ndarray, "argument term"]:
        """The mean scores that `weights` combines: similarity, and coverage if it has a weight."""
        premises = arguments.premises.has
        targets = [arguments.conclusions.has[arguments.conclusion]]
        if len(self.weights) > 1:
            targets.append(self._smallest_groups(premises | targets[0], arguments.groups))
        return np.column_stack([self._mean_scores(premises, target) for target in targets])

    def check(self, arguments: Arguments, theta: float, place: Callable[[int], str]) -> None:
        """Refuse what only a prior can answer."""
        if theta:
            raise InputError("A baseline has no sampling assumption. Leave `sampling` out.")
        premises, conclusion = arguments.premises, arguments.conclusion
        unusable = {
            "has a negative premise": premises.lacks.any(axis=1),
            "has no premise": ~premises.has.any(axis=1),
            "has a negative conclusion": arguments.conclusions.lacks[conclusion].any(axis=1),
            "concludes 'some'": (arguments.forms == Form.SOME)[conclusion],
        }
        for problem, rows in unusable.items():
            if rows.any():
                raise InputError(
                    f"{place(int(rows.argmax()))} {problem}, which a baseline cannot score. "
                    "Leave the argument out, or use a prior."
                )

    def __repr__(self) -> str:
        return f"<Baseline over {self.n:,} categories: {listing(self.categories, 4)}>"

    def _mean_scores(self, premises: Sets, targets: Sets) -> Float[np.ndarray, " argument"]:
        """The score of each row's premises, averaged over the categories in its `targets`."""
        # Rows with equally many premises and targets make a rectangular array, scored at once.
        widths, sizes = sets.sizes(premises), sets.sizes(targets)
        means = np.empty(len(widths))
        for width in np.flatnonzero(np.bincount(widths)).tolist():
            for size in np.flatnonzero(np.bincount(sizes[widths == width])).tolist():
                rows = np.flatnonzero((widths == width) & (sizes == size))
                for batch in batches(len(rows), width * size * self.entries, CALL):
                    some = rows[batch]
                    given = sets.members(premises[some], width).repeat(size, axis=0)
                    scores = self.score(given, sets.members(targets[some], size).ravel())
                    means[some] = scores.reshape(-1, size).mean(axis=1)
        return means

    def _smallest_groups(self, named: Sets, groups: Members) -> Sets:
        """For each set the smallest group that holds it, or else all the categories."""
        vocabulary = Vocabulary(self.categories, groups)
        bits = {fold(name): 1 << position for position, name in enumerate(self.categories)}
        folded = {group: set(map(fold, members)) for group, members in groups.items()}
        smallest = sets.from_integers([2**self.n - 1] * len(named), self.n).copy()
        pending = np.ones(len(named), bool)
        for group in sorted(folded, key=lambda group: len(folded[group])):
            mask = sets.from_integers([sum(bits.get(name, 0) for name in folded[group])], self.n)
            if (holds := pending & ~(named & ~mask).any(axis=1)).any():
                vocabulary.meaning(group)  # this raises if the group has an unknown member
                smallest[holds], pending = mask, pending & ~holds
        return smallest


def _combining(similarity: SimilaritySource, combine: np.ufunc, weights: AnyArray) -> Baseline:
    """The baseline that reduces the premises' similarities to a category with `combine`."""
    categories, values = read_similarity(similarity, symmetric=False)
    return Baseline(categories, lambda p, c: combine.reduce(values[p.T, c[None, :]]), weights)


@constructor
def max_similarity(similarity: SimilaritySource) -> Baseline:
    """A baseline: the largest s(p, c) over the premises p.

    Args:
        similarity: a table of categories by categories, a triangle, or a list of pairs.
    """
    return _combining(similarity, np.maximum, np.ones(1))


@constructor
def sum_similarity(similarity: SimilaritySource) -> Baseline:
    """A baseline: the sum of s(p, c) over the premises p.

    Args:
        similarity: a table of categories by categories, a triangle, or a list of pairs.
    """
    return _combining(similarity, np.add, np.ones(1))


@constructor
def similarity_coverage(similarity: SimilaritySource, alpha: Share = 0.5) -> Baseline:
    """A baseline: alpha max-similarity + (1 - alpha) coverage (Osherson et al. 1990).

    Coverage is max-similarity averaged over the smallest of the `groups` that holds the premises
    and the conclusion, or else over all the categories.

    Args:
        similarity: a table of categories by categories, a triangle, or a list of pairs.
        alpha: the weight of similarity against coverage.
    """
    xp = jnp if is_traced("alpha", alpha) else np
    return _combining(similarity, np.maximum, xp.array([alpha, 1 - alpha]))


@constructor
def feature_overlap(frame: TableSource) -> Baseline:
    """A baseline: F(P) . F(c) / |F(c)|^2, the share of c's features that the premises cover.

    This is Sloman's (1993) model. With several premises, F(P) is each feature's largest value.

    Args:
        frame: a row per category and a column per feature, with values from 0 to 1.
    """
    categories, names, values = read_features(frame)
    squares = (values**2).sum(axis=1)
    if not squares.all():
        empty = categories[squares.argmin()]
        raise InputError(f"features: {empty!r} has no feature. Give it one, or leave it out.")

    def score(premises: np.ndarray, category: np.ndarray) -> np.ndarray:
        covered = np.einsum("pf,pf->p", values[premises.T].max(axis=0), values[category])
        return covered / squares[category]

    return Baseline(categories, score, np.ones(1), len(names))
