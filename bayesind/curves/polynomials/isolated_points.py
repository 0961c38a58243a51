"""Fitted values at an x that all but decides the fit there.

The curve through such a point is so steep that the recurrence cannot be evaluated at it. A fit to
the other values of x can be, and the point's own effect is then added in closed form.
"""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float, Int

from bayesind.compute.sizes import CALL, batches
from bayesind.curves.polynomials.least_squares import LeastSquares, curves_and_leverages
from bayesind.curves.polynomials.recurrence import Columns, Points, condense, orthogonalise
from bayesind.curves.polynomials.ties import merge_ties, tie_groups
from bayesind.curves.prediction import Evaluated

# An x is isolated if its replicates' leverages add up to this.
ISOLATED = 1 - 1e-4


def evaluate(
    fits: LeastSquares, x: Columns, y: Columns, x_new: Float[np.ndarray, "new 1"]
) -> Iterator[Evaluated]:
    """`curves_and_leverages` for one data set, also where `x_new` is one of its isolated x.

    It comes a run of `x_new` at a time, as each new x takes a number for every degree.
    """
    known = np.isin(x_new[:, 0], x)
    if known.any():
        groups, order = tie_groups(x / fits.x_units.scale), np.argsort(x[:, 0])
        ordered, sizes = x[order, 0], np.bincount(groups[:, 0])

    def correct(at: Evaluated, seen: np.ndarray, values: np.ndarray) -> None:
        group = groups[order[np.searchsorted(ordered, values)], 0]
        isolated = ~(at.leverages[-1, seen, 0] * sizes[group] < ISOLATED)
        if isolated.any():
            seen, group, size = seen[isolated], group[isolated], sizes[group[isolated]]
            merged, _ = merge_ties(fits.x_units.standard(x), fits.y_units.standard(y), groups)
            curve, precision = without_each(merged, group, len(at.curves) - 1)
            total = merged.y[group, 0] * np.sqrt(size)
            at.curves[:, seen, 0] = pooled(curve, precision, total, size)
            at.leverages[:, seen, 0] = 1 / (precision + size)

    for rows in batches(len(x_new), 2 * len(fits.sse), CALL):
        at = curves_and_leverages(fits.recurrence, fits.x_units.standard(x_new[rows]))
        if (seen := np.flatnonzero(known[rows])).size:
            correct(at, seen, x_new[rows][seen, 0])
        yield at


def without_each(
    points: Points, rows: Int[np.ndarray, " row"], degree: int
) -> tuple[Float[np.ndarray, "degree row"], Float[np.ndarray, "degree row"]]:
    """At each of the rows, the value of a fit to all the other points, and how many observations
    at that x the value is worth: 1 / leverage."""
    chosen, which = np.unique(rows, return_inverse=True)
    packed = points.packed(len(points.y))
    others, rest = packed[:, chosen] * (1 - np.eye(len(chosen))), np.delete(packed, chosen, axis=1)
    if rest.size:
        fewer, _ = condense(Points(*rest), degree)
        others = np.concatenate([np.array(fewer).repeat(len(chosen), axis=2), others], axis=1)
    with np.errstate(all="ignore"):  # overflows only where the other points are too few
        at = curves_and_leverages(orthogonalise(Points(*others), degree), points.x[chosen].T)
        return at.curves[:, 0, which], np.nan_to_num(1 / at.leverages[:, 0, which])


def pooled(
    curve: np.ndarray, precision: np.ndarray, total: np.ndarray, count: np.ndarray
) -> np.ndarray:
    """The fitted value once `count` observations at that x, which sum to `total`, join the fit."""
    with np.errstate(all="ignore"):
        joined = (np.where(precision > 0, precision * curve, 0.0) + total) / (precision + count)
    return np.where(count > 0, joined, curve)
