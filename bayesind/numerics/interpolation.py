"""A table of costly smooth functions of a positive number, for NumPy and JAX alike.

Each octave is cut into equal cells, with a short polynomial in each. A float's exponent and leading
bits are then the number of its cell, and its other bits are its position there, so a lookup needs
no log and no search.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int
from numpy.polynomial import chebyshev, polynomial

from bayesind.compute import sizes
from bayesind.compute.batching import map_batches
from bayesind.numerics.arrays import AnyArray, take

MANTISSA = 52
# An octave has 2^CELL_BITS cells. At this degree, n log x is right to n times 1e-14.
CELL_BITS, DEGREE = 7, 4
# The functions are called at only so many Chebyshev nodes in each half of an octave. The cells are
# fitted to the polynomial through those.
NODES = 24

Functions = Callable[[slice, Float[np.ndarray, " x"]], Float[np.ndarray, "row x *part"]]


class OctaveTable(NamedTuple):
    coefficients: Float[AnyArray, "cell power *part"]
    first: Any
    """The leading bits of the first cell."""
    cells: Any
    """How many cells each function has."""

    @classmethod
    def of(cls, functions: Functions, rows: int, low: float, high: float) -> "OctaveTable":
        """For x from `low`, a power of two, to `high`. `functions` evaluates some of the rows."""
        octaves = low * 2.0 ** np.arange(int(np.log2(high / low) + 1.001))
        in_octave = np.add.outer([1.25, 1.75], chebyshev.chebpts1(NODES) / 4)
        x = np.outer(octaves, in_octave).ravel()

        def fitted(some: slice) -> np.ndarray:
            values = functions(some, x)
            halves = values.reshape(-1, NODES, values[0, 0].size)
            # The constant is set aside, so that its rounding does not reach the other powers.
            middle = halves[:, NODES // 2, None]
            found = np.tensordot(halves - middle, _to_cells(), (1, 0)).transpose(0, 2, 3, 1)
            found[:, :, 0] += middle
            return found.reshape(-1, DEGREE + 1, *values.shape[2:])

        whole = np.concatenate([*map_batches(fitted, rows, len(x), sizes.TILE // 2)])
        return cls(whole, int(_bits(np.array(low))) >> MANTISSA - CELL_BITS, len(whole) // rows)

    def parts(self) -> list["OctaveTable"]:
        """A table for each part, of functions that have several."""
        each = np.moveaxis(np.asarray(self.coefficients), 2, 0)
        return [self._replace(coefficients=own.copy()) for own in each]

    def padded(self) -> "OctaveTable":
        """With one of a few sizes, so that other data share its compilation."""
        size = sizes.padded_size(len(self.coefficients), 2**16, 4)
        return self._replace(coefficients=sizes.padded(self.coefficients, size))

    def at(self, row: Int[AnyArray, "..."], x: Float[AnyArray, "..."]) -> Float[AnyArray, "..."]:
        """Function number `row` at `x`. Both must be within the table, which has one part."""
        bits, rest = _bits(x), MANTISSA - CELL_BITS
        cell = (bits >> rest) + (row * self.cells - self.first)
        position = (bits & 2**rest - 1) * 2.0**-rest
        own = take(self.coefficients, cell)
        powers = (own[..., power] for power in reversed(range(DEGREE + 1)))
        return functools.reduce(lambda total, term: total * position + term, powers)


def _bits(x: Any) -> Any:
    return x.view(np.int64)


@functools.cache
def _to_cells() -> Float[np.ndarray, "node cell power"]:
    """The linear map from the values in half an octave to the coefficients of its cells."""
    cells, positions = 2 ** (CELL_BITS - 1), (chebyshev.chebpts1(DEGREE + 1) + 1) / 2
    through = chebyshev.chebfit(chebyshev.chebpts1(NODES), np.eye(NODES), NODES - 1)
    values = chebyshev.chebval(np.add.outer(np.arange(cells), positions) * 2 / cells - 1, through)
    return values @ np.linalg.inv(polynomial.polyvander(positions, DEGREE)).T
