"""Premises that may be wrong.

With probability `outliers`, a positive premise about one category names any of the n categories,
whatever the hypothesis. Its likelihood is then

    (1 - outliers) [i in h] (theta / |h| + (1 - theta) / n) + outliers / n

For an h that holds i, that is an ordinary draw at (1 - outliers) theta. For any other h it is
outliers / n. So the hypotheses are split into *cases*, by which of the premises they hold. Each
case is an ordinary query with a weight, which any space can sum.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int

from bayesind.errors import InputError, check_number
from bayesind.induction import sets
from bayesind.induction.queries import Queries
from bayesind.induction.sets import Sets
from bayesind.numerics.arrays import AnyArray, Scalar, namespace
from bayesind.numerics.logs import log_sum, safe_log

# Each different premise that may be wrong doubles the cases.
MOST_DOUBTED = 12
TOO_MANY = (
    f"With outliers, an argument may have up to {MOST_DOUBTED} different positive premises about "
    "single categories. Give fewer, or name a group. If any name has a comma, separate all "
    "premises with `;`."
)
NOT_FOR_BASELINES = "A baseline has no likelihood, and so no outliers. Leave `outliers` out."


def check_outliers(outliers: object) -> float:
    if isinstance(outliers, np.ndarray | jax.Array) and not outliers.ndim:
        outliers = outliers.item()
    if (checked := check_number("outliers", outliers, 0)) >= 1:
        raise InputError("outliers must be below 1, or the premises would say nothing.")
    return checked


@dataclass(frozen=True, eq=False)
class Written:
    """Each argument's premises one by one, which its query has merged."""

    items: Queries
    """Each different premise once."""
    index: Int[np.ndarray, " use"]
    starts: Int[np.ndarray, " argument"]
    ends: Int[np.ndarray, " argument"]
    """An argument has the items `index[start:end]`."""

    @classmethod
    def each_once(cls, premises: Queries) -> "Written":
        """For premises that name each of their categories on its own, and once."""
        rows = np.arange(len(premises))
        return cls(premises, rows, rows, rows + 1)

    def __getitem__(self, rows: Int[np.ndarray, " row"]) -> "Written":
        return replace(self, starts=self.starts[rows], ends=self.ends[rows])

    def with_empty(self, count: int) -> "Written":
        starts, ends = (np.append(own, np.zeros(count, int)) for own in (self.starts, self.ends))
        return replace(self, starts=starts, ends=ends)


class Doubted(NamedTuple):
    """Each argument's positive premises: those that are certain, and those that may be wrong."""

    certain: Sets
    """The members of its groups."""
    category: Int[AnyArray, "argument slot"]
    """The different categories that it names on their own, padded with -1."""
    times: Int[AnyArray, "argument slot"]

    @classmethod
    def of(cls, written: Written) -> "Doubted | None":
        """None if there are too many, or if commas joined some that can no longer be told apart."""
        items, lengths = written.items, written.ends - written.starts
        row = np.repeat(np.arange(len(lengths)), lengths)
        item = written.index[np.arange(len(row)) + (written.ends - lengths.cumsum())[row]]
        drawn, sizes = items.draws[item] > 0, sets.sizes(items.has)
        width = sizes[item[drawn]].max(initial=1)
        if width > MOST_DOUBTED or (sizes != items.draws)[item[drawn]].any():
            return None
        certain = np.zeros((len(lengths), items.has.shape[1]), np.uint64)
        np.bitwise_or.at(certain, row[~drawn], items.has[item[~drawn]])
        used, item = np.unique(item[drawn], return_inverse=True)
        named = sets.members(items.has[used], width)[item]
        pairs = (row[drawn, None] * sets.MOST_CATEGORIES + named)[named >= 0]
        pairs, times = np.unique(pairs, return_counts=True)
        row, category = np.divmod(pairs, sets.MOST_CATEGORIES)
        slot = np.arange(len(row)) - np.searchsorted(row, row)
        if (slots := slot.max(initial=-1) + 1) > MOST_DOUBTED:
            return None
        found = np.full((len(lengths), slots), -1), np.zeros((len(lengths), slots), np.int32)
        found[0][row, slot], found[1][row, slot] = category, times
        return cls(certain, *found)

    def only(self, rows: Int[np.ndarray, " row"]) -> "Doubted":
        """Some of the arguments, with no more slots than those need."""
        slots = slice((self.category[rows] >= 0).sum(axis=1).max(initial=0))
        return Doubted(self.certain[rows], self.category[rows, slots], self.times[rows, slots])


class Cases(NamedTuple):
    """Each of some queries, split into cases that have no hypothesis in common."""

    queries: Queries
    """Those of the first query, then those of the second, and so on."""
    log_weights: Float[AnyArray, "query case"]
    theta: Any

    @classmethod
    def whole(cls, queries: Queries, theta: Scalar) -> "Cases":
        """With no outliers, each query is its one case."""
        return cls(queries, np.zeros((len(queries), 1)), theta)

    @classmethod
    def of(
        cls, queries: Queries, doubted: Doubted, theta: Scalar, outliers: Scalar, n: int
    ) -> "Cases":
        """`doubted` has a row for each query. Queries with no draws are taken as weakly sampled."""
        xp, (certain, category, times) = namespace(queries.has, *doubted), doubted
        slots, words = category.shape[1], certain.shape[1]
        held = np.arange(2**slots)[:, None] >> np.arange(slots)[None] & 1
        bit = np.uint64(1) << (category % 64).astype(np.uint64)
        single = xp.where(
            category[..., None] // 64 == np.arange(words)[None, None], bit[..., None], 0
        )
        # The slots have no bit in common, so a sum is a union.
        has = xp.einsum("cs,qsw->qcw", held.astype(np.uint64), single)
        lacks = single.sum(axis=1, keepdims=True) - has
        kept = (times[:, None] * held[None]).sum(axis=2, dtype=np.int32)
        wrong = times.sum(axis=1, keepdims=True) - kept
        # Under weak sampling, every premise's factor of 1 / n is left out.
        log_wrong = safe_log(outliers / (n if queries.most_draws else 1))
        weigh = namespace(log_wrong, wrong)
        log_weights = wrong * weigh.where(wrong > 0, log_wrong, 0.0)
        padding = ((category < 0)[:, None] & (held > 0)[None]).any(axis=2)
        split = Queries(
            (has | certain[:, None]).reshape(-1, words),
            (lacks | queries.lacks[:, None]).reshape(-1, words),
            kept.ravel() * bool(queries.most_draws),
            queries.most_draws,
            None if queries.named is None else queries.named.repeat(2**slots, axis=0),
        )
        return cls(split, weigh.where(padding, -np.inf, log_weights), theta * (1 - outliers))

    def summed(self, log_mass: Float[AnyArray, " each"]) -> Any:
        """Each query's log mass, from those of its cases."""
        if self.log_weights.shape[1] == 1:
            return log_mass
        return log_sum(log_mass.reshape(self.log_weights.shape) + self.log_weights, axis=1)
