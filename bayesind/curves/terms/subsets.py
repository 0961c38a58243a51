"""The regressions on every subset of some terms, at a constant cost for each.

A node of the tree of subsets has decided the first terms. It holds R for the other columns and y,
after the kept columns have been projected out of them. To keep the next column, strike R's first
row and column. To drop it, strike the column and restore the triangle by Givens rotations (Clarke
1981). No normal equations are formed, so nearly collinear columns keep their digits.

Nodes are the last axis of every array. The code serves NumPy and JAX alike.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from bayesind.numerics.arrays import AnyArray, namespace

# Added to a pivot, so that a rotation of two zeros is defined.
TINY = 1e-140


class Nodes(NamedTuple):
    rows: tuple[Any, ...]
    """Row i of R, from its diagonal to the column of y, for each undecided column i."""
    sse: Float[AnyArray, " node"]
    """What is left of y if they are all kept. Infinite if the kept columns are dependent."""
    noise: Float[AnyArray, "column node"] | None
    """`Design.noise` of the undecided columns and y, which grows as others are projected out of
    them. None for a regular design."""

    @classmethod
    def of(
        cls, factors: Float[np.ndarray, "node column column"], noise: np.ndarray | None
    ) -> "Nodes":
        factors = np.ascontiguousarray(factors.transpose(1, 2, 0))
        rows = tuple(row[at:] for at, row in enumerate(factors[:-1]))
        return cls(rows, factors[-1, -1] ** 2, None if noise is None else noise.T)

    def take(self, which: Any) -> "Nodes":
        if isinstance(which, slice):
            return jax.tree.map(lambda each: each[..., which], self)
        return jax.tree.map(lambda each: each.take(which, axis=-1), self)

    @property
    def pivot(self) -> Float[AnyArray, " node"]:
        """The norm of what is left of the next column, or 1 where that is only rounding."""
        own = self.rows[0][0]
        return own if self.noise is None else namespace(own).where(own**2 > self.noise[0], own, 1.0)

    def kept(self, columns: int = 1) -> "Nodes":
        nodes = self
        for _ in range(columns):
            (first, *rest), sse, noise = nodes
            if noise is not None:
                sse = namespace(sse).where(first[0] ** 2 > noise[0], sse, np.inf)
                noise = noise[1:] + (first[1:] / nodes.pivot[None]) ** 2 * noise[:1]
            nodes = Nodes(tuple(rest), sse, noise)
        return nodes

    def dropped(self, columns: int = 1) -> "Nodes":
        rows, sse, noise = self
        for _ in range(columns):
            bulge, rotated = rows[0][1:], []
            for row in rows[1:]:
                pivot = row[:1] + TINY
                inverse = 1 / namespace(sse).sqrt(pivot * pivot + bulge[:1] * bulge[:1])
                cos, sin = pivot * inverse, bulge[:1] * inverse
                rotated.append(cos * row + sin * bulge)
                bulge = cos * bulge[1:] - sin * row[1:]
            rows, sse = tuple(rotated), sse + bulge[0] * bulge[0]
        return Nodes(rows, sse, None if noise is None else noise[columns:])

    def split(self, columns: int) -> "Nodes":
        """All the nodes without the next term, and then all of them with it."""
        join = namespace(self.sse).concatenate
        both = self.dropped(columns), self.kept(columns)
        return jax.tree.map(lambda *halves: join(halves, axis=-1), *both)

    def leaves(self, widths: Sequence[int]) -> "Nodes":
        """Decide all the terms. Reshaped to subsets by nodes, bit j of a row's number is term j."""
        nodes = self
        for width in widths:
            nodes = nodes.split(width)
        return nodes
