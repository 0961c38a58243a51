"""The one question that a space answers: how much weight agrees with these constraints?"""

from dataclasses import dataclass, field, replace
from typing import Any

import jax
import numpy as np
import pyarrow as pa
from jaxtyping import Bool, Int

from bayesind.compute import sizes
from bayesind.induction import sets
from bayesind.induction.sets import Sets
from bayesind.numerics.arrays import AnyArray
from bayesind.tables import fold

MOST_NAMED = 32


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Queries:
    """A batch of queries. Each stands for the hypotheses that contain `has` and avoid `lacks`."""

    has: Sets
    lacks: Sets
    draws: Int[AnyArray, " query"]
    """How many premises were sampled from the hypothesis; 0 under weak sampling."""
    most_draws: int = field(metadata={"static": True})
    """A bound on `draws`. It is known under `jit`, where the draws themselves are not."""
    named: Int[AnyArray, "query slot"] | None = None
    """The categories that each query names, padded with -1. Under `jit`, its shape tells a space
    that they are few."""

    @classmethod
    def of(cls, has: Sets, lacks: Sets, draws: Int[AnyArray, " query"] | None = None) -> "Queries":
        if draws is None:
            return cls(has, lacks, np.zeros(len(has), np.int32), 0)
        return cls(has, lacks, draws, int(draws.max(initial=0)))

    def __len__(self) -> int:
        return len(self.draws)

    def __getitem__(self, rows: Int[np.ndarray, " row"]) -> "Queries":
        return Queries.of(self.has.take(rows, 0), self.lacks.take(rows, 0), self.draws[rows])

    def __add__(self, other: "Queries") -> "Queries":
        """These queries, followed by the other ones."""
        return Queries(
            np.concatenate([self.has, other.has]),
            np.concatenate([self.lacks, other.lacks]),
            np.concatenate([self.draws, other.draws]),
            max(self.most_draws, other.most_draws),
        )

    def __and__(self, other: "Queries") -> "Queries":
        """Row by row, the constraints of both queries, with the draws of the first."""
        return Queries(self.has | other.has, self.lacks | other.lacks, self.draws, self.most_draws)

    def with_empty(self, count: int) -> "Queries":
        """These queries, followed by `count` more that every hypothesis agrees with."""
        has, lacks, draws = (
            sizes.padded(a, len(a) + count) for a in (self.has, self.lacks, self.draws)
        )
        return Queries(has, lacks, draws, self.most_draws)

    def with_each_category(self, n: int) -> "Queries":
        """Each query n + 1 times: as it is, and then with each of the categories added to `has`."""
        added = sets.pack(np.eye(n + 1, n, -1, bool))
        has = (self.has[:, None] | added[None]).reshape(-1, added.shape[1])
        return Queries(has, self.lacks.repeat(n + 1, 0), self.draws.repeat(n + 1), self.most_draws)

    @classmethod
    def each_member(cls, members: Sets, n: int, overlapping: Any) -> "Queries":
        """For each member of one set: it has the property.

        Unless the queries may be `overlapping`, each also says that no earlier member has it.
        """
        each = sets.singletons(np.flatnonzero(sets.unpack(members, n)), n)
        earlier = np.zeros_like(each) if overlapping else np.bitwise_or.accumulate(each) ^ each
        return cls.of(each, earlier)

    def listed(self) -> "Queries":
        """These queries with `named` filled in, if none names more than `MOST_NAMED` categories."""
        named = self.has | self.lacks
        width = sizes.padded_size(int(sets.sizes(named).max(initial=0)), 4)
        return replace(self, named=sets.members(named, width)) if width <= MOST_NAMED else self

    def over(self, old: tuple[str, ...], new: tuple[str, ...]) -> "Queries":
        """These queries about the categories `old`, with their bits rearranged for `new`."""
        if old == new:
            return self
        index = {fold(name): position for position, name in enumerate(new)}
        moved = np.zeros((2, len(self), len(new)), bool)
        for target, some in zip(moved, (self.has, self.lacks), strict=True):
            target[:, [index[fold(name)] for name in old]] = sets.unpack(some, len(old))
        return Queries(sets.pack(moved[0]), sets.pack(moved[1]), self.draws, self.most_draws)

    def as_sampled(self, theta: float) -> "Queries":
        """Without the draws if sampling is weak, since they then weigh all hypotheses alike."""
        return self if theta else Queries.of(self.has, self.lacks)

    def contradictory(self) -> Bool[np.ndarray, " query"]:
        """Whether some category must both have and lack the property."""
        found = np.zeros(len(self), bool)
        # This is several times faster than `any` along the short axis of words.
        found[(self.has & self.lacks != 0).ravel().nonzero()[0] // self.has.shape[1]] = True
        return found

    def distinct(self) -> tuple["Queries", Int[np.ndarray, " query"]]:
        """Each different query once, and the position of each original query among those."""
        if self.has.shape[1] == 1:  # single numbers are hashed faster than rows of them
            code = _codes(pa.array(self.has[:, 0]))
            for column in (self.lacks[:, 0], self.draws):
                if column.any():
                    code = _codes(pa.array(code << 32 | _codes(pa.array(column))))
        else:
            rows = np.hstack([self.has, self.lacks, self.draws[:, None].astype(np.uint64)])
            row = pa.binary(rows.shape[1] * rows.itemsize)
            code = _codes(pa.Array.from_buffers(row, len(rows), [None, pa.py_buffer(rows)]))
        example = np.empty(code.max(initial=-1) + 1, np.intp)
        example[code] = np.arange(len(code))
        return self[example], code


def _codes(values: pa.Array) -> Int[np.ndarray, " value"]:
    """Number the values from 0 in order of appearance, so that [7, 3, 7] becomes [0, 1, 0]."""
    return values.dictionary_encode().indices.to_numpy().astype(np.int64)
