"""The polynomials that are orthonormal on each data set, and the fits in terms of them."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Shaped

from bayesind.compute.batching import stacked
from bayesind.curves.prediction import Evaluated

# A column for each data set, or one column that all of them share.
Columns = Float[np.ndarray, "point #set"]


class Points(NamedTuple):
    """Weighted points. `x` and `root_weight` broadcast to the shape of `y`."""

    x: Columns
    root_weight: Columns | float
    y: Columns
    """Each y times the square root of its weight."""

    def packed(self, rows: int) -> Float[np.ndarray, "3 row set"]:
        """The three fields in one array, filled up to this many rows with points of weight 0."""
        return stacked(np.broadcast_arrays(*self), rows, self.y.shape[1])


class Sample(NamedTuple):
    """One data set in the user's units."""

    x: Float[np.ndarray, "point 1"]
    y: Float[np.ndarray, "point 1"]
    weight: Float[np.ndarray, "point 1"]
    """They have a mean of 1."""


class Recurrence(NamedTuple):
    """The three-term recurrence of the orthonormal polynomials p_k, and y's coordinates in them.

    p_0 = 1 / norm_0, and norm_(k+1) p_(k+1)(x) = (x - shift_k) p_k(x) - norm_k p_(k-1)(x).
    """

    shift: Shaped[np.ndarray, "degree *set"]
    norm: Shaped[np.ndarray, "degree *set"]
    coordinate: Shaped[np.ndarray, "degree *set"]
    """The sum of p_k(x) y. The fit of degree k is the sum of coordinate_j p_j over j <= k."""
    top_sse: Float[np.ndarray, "*set"]
    """The highest degree's sum of squared residuals."""

    def up_to(self, degree: int) -> "Recurrence":
        top_sse = self.top_sse + (self.coordinate[degree + 1 :] ** 2).sum(axis=0)
        kept = slice(degree + 1)
        return Recurrence(self.shift[kept], self.norm[kept], self.coordinate[kept], top_sse)

    def sse(self) -> Float[np.ndarray, "degree set"]:
        """Each degree's sum of squared residuals, added up from the top degree so none cancels."""
        return _running_sum(np.vstack([self.top_sse, self.coordinate[:0:-1] ** 2]))[::-1]

    def basis(self, x: Shaped[np.ndarray, "x *#set"]) -> Shaped[np.ndarray, "degree x *set"]:
        """p_k(x) for every degree k. The arrays may hold floats or Decimals."""
        values = [x * 0 + 1 / self.norm[0]]
        for k in range(len(self.norm) - 1):
            raised = (x - self.shift[k]) * values[k]
            if k:
                raised -= self.norm[k] * values[k - 1]
            values.append(raised / self.norm[k + 1])
        return np.stack(values)

    def evaluate(self, x: Columns) -> Evaluated:
        """Each degree's fitted values and leverages at x, which is in standard units."""
        basis = self.basis(x)
        return Evaluated(_running_sum(basis * self.coordinate[:, None]), _running_sum(basis**2))


def _running_sum(rows: Float[np.ndarray, "degree *rest"]) -> Float[np.ndarray, "degree *rest"]:
    """`cumsum` down the rows, in place, and several times faster than NumPy's on long rows."""
    for k in range(1, len(rows)):
        rows[k] += rows[k - 1]
    return rows
