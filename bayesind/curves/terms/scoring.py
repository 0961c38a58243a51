"""The log of prior times Bayes factor, for every subset of a block of terms.

A model's Bayes factor depends only on its number of columns k and its unexplained share q. So each
criterion is tabulated once for each k, and one kernel serves them all.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from bayesind.compute.sizes import padded
from bayesind.curves.criteria import Criterion, Summary, log_weights
from bayesind.curves.terms.design import Design
from bayesind.curves.terms.subsets import Nodes
from bayesind.curves.terms.terms import MOST_TERMS, Models, Terms
from bayesind.numerics.arrays import AnyArray, namespace, take
from bayesind.numerics.interpolation import OctaveTable

BySubset = Float[AnyArray, "subset node"]


class Block(NamedTuple):
    """Every subset of some of the terms. Plain terms need only their `columns`."""

    columns: Int[AnyArray, "subset 1"]
    size: Int[AnyArray, "subset 1"] | None = None
    whole: Bool[AnyArray, "subset 1"] | None = None
    """Whether it has those of its lower terms that are in the block."""

    @classmethod
    def of(cls, terms: Terms, block: Int[np.ndarray, " member"]) -> "Block":
        inside = subsets(len(block))
        columns = inside @ terms.widths[block, None]
        if terms.are_plain:
            return cls(columns)
        lacking = (inside @ terms.needs[np.ix_(block, block)] & ~inside).any(axis=1)
        return cls(columns, inside.sum(axis=1)[:, None], ~lacking[:, None])


class Outside(NamedTuple):
    """For each node, what its terms outside a block amount to; likewise."""

    columns: Int[AnyArray, " node"]
    size: Any = None
    needed: Any = None
    """The block's terms that they need, as bits."""
    barred: Any = None
    """The block's terms that need one which they lack."""

    @classmethod
    def of(cls, terms: Terms, block: Int[np.ndarray, " member"], models: Models) -> "Outside":
        """The `models` have none of the block's terms."""
        columns = models @ terms.widths + terms.fixed_width
        if terms.are_plain:
            return cls(columns)
        bits, absent = 1 << np.arange(len(block)), ~models
        absent[:, block] = False
        needed, barred = models @ terms.needs[:, block], absent @ terms.needs[block].T
        return cls(columns, models.sum(axis=1), needed @ bits, barred @ bits)


class Scoring(NamedTuple):
    table: OctaveTable
    """By k, functions of x = 1 / q - 1 + `shift`. A Bayes factor changes fastest where 1 - q is
    about 1 / n, and so the cells are narrowest there."""
    shift: Any
    least: Any
    """The q of the model with every term, or the q that stands for an exact fit."""
    most_columns: Any
    """More would leave no residual degree of freedom."""
    log_prior: Float[AnyArray, " size"] | None
    """By number of terms. For plain terms the table holds it."""

    @classmethod
    def of(cls, design: Design, criterion: Criterion, prior: str) -> "Scoring":
        by_size, per_column = design.terms.log_prior(prior)
        points = len(design.y.values)
        least = max(design.factor[-1, -1] ** 2, design.noise[-1])
        most, plain = design.most_columns, design.terms.are_plain
        unfilled = OctaveTable(np.zeros((0, 0)), 0, 0)
        of_size = None if plain else padded(by_size, MOST_TERMS + 1)
        empty = cls(unfilled, 2.0 ** -points.bit_length(), least, most, of_size)

        def log_weight(own: Criterion, summary: Summary) -> Any:
            found = log_weights(own, summary) + per_column * own.sizes.degree
            size = (own.degrees - design.terms.fixed_width).clip(0)
            return found + by_size[size, None] if plain else found

        return empty._replace(table=empty.tabulated(log_weight, design, criterion))

    def tabulated(
        self, function: Callable[[Criterion, Summary], Any], design: Design, criterion: Criterion
    ) -> OctaveTable:
        def rows(some: slice, x: np.ndarray) -> np.ndarray:
            columns = np.arange(some.start, some.stop)
            q = np.tile(1 / (1 + (x - self.shift)), (len(columns), 1))
            return function(
                criterion.at(columns), Summary(q, q < 0, design.mean_part.repeat(len(x)))
            )

        high = 1 / self.least - 1 + self.shift
        return OctaveTable.of(rows, self.most_columns + 1, self.shift, max(high, self.shift))

    def padded(self) -> "Scoring":
        return self._replace(table=self.table.padded())

    def places(self, leaves: Nodes, block: Block, outside: Outside) -> tuple[Any, BySubset, Any]:
        """Each model's row and x in a table, and whether it is possible at all."""
        xp, shape = namespace(leaves.sse), (len(block.columns), -1)
        q, columns = leaves.sse.reshape(shape), block.columns + outside.columns[None]
        possible = columns <= self.most_columns
        if block.whole is not None:
            subset, needed, barred = np.arange(len(q))[:, None], outside.needed, outside.barred
            possible &= block.whole & (subset & (needed | barred)[None] == needed[None])
            possible &= (needed & barred == 0)[None]
        if leaves.noise is not None:
            possible &= q < np.inf
            q = xp.where(q > leaves.noise.reshape(shape), q, 0.0)
        x = 1 / q.clip(self.least, 1.0) - 1 + self.shift
        return xp.minimum(columns, self.most_columns), x, possible

    def log_weights(self, leaves: Nodes, block: Block, outside: Outside) -> Any:
        """By subset and node."""
        row, x, possible = self.places(leaves, block, outside)
        found = self.table.at(row, x)
        if self.log_prior is not None:
            found += take(self.log_prior, block.size + outside.size[None])
        return namespace(x).where(possible, found, -np.inf)


@functools.cache
def subsets(terms: int) -> Bool[np.ndarray, "subset term"]:
    """Row i holds the bits of i, from the lowest."""
    return np.arange(2**terms)[:, None] >> np.arange(terms) & 1 > 0
