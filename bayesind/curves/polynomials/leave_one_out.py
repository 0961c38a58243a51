"""Leave-one-out errors, and fitted values at isolated points.

A point's leave-one-out error is its residual over 1 - leverage, as in Allen's (1974) PRESS
statistic. That fails at an isolated x, where the leverage is all but 1. The curve is also so steep
there that the recurrence cannot be evaluated accurately. For both purposes, the other values of x
are therefore fitted without it, and its own observations are added back in closed form.
"""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float, Int

from bayesind.compute.batching import map_batches
from bayesind.compute.sizes import CACHE, CALL, batches
from bayesind.curves.polynomials.least_squares import LeastSquares
from bayesind.curves.polynomials.recurrence import Columns, Points
from bayesind.curves.polynomials.rotations import condense, orthogonalise
from bayesind.curves.polynomials.ties import merge_ties, tie_groups
from bayesind.curves.prediction import Evaluated

# An x is isolated if the leverages of its replicates add up to at least this.
ISOLATED = 1 - 1e-4

ByDegree = Float[np.ndarray, "degree row"]


def leave_one_out(fits: LeastSquares, x: Columns, y: Columns) -> Float[np.ndarray, " degree"]:
    """Each degree's root mean squared error, for one data set in standard units.

    It is NaN where leaving a point out leaves too few distinct x values for the degree.
    """
    groups = tie_groups(x / fits.x_units.scale)
    y = fits.y_units.standard(y)
    merged, _ = merge_ties(fits.x_units.standard(x), y, groups)
    group, sizes = groups[:, 0], np.bincount(groups[:, 0])
    degrees, isolated = np.arange(len(fits.sse)), np.empty(len(y), dtype=bool)

    def by_leverage(rows: slice) -> np.ndarray:
        with np.errstate(all="ignore"):  # 0 / 0 at isolated points, which are set aside
            curves, leverages = fits.recurrence.evaluate(merged.x[group[rows]])
            isolated[rows] = ~(leverages[-1, :, 0] * sizes[group[rows]] < ISOLATED)
            errors = ((y[rows] - curves) / (1 - leverages))[..., 0]
        errors[:, isolated[rows]] = 0.0
        return np.einsum("kp,kp->k", errors, errors)

    total = np.sum([*map_batches(by_leverage, len(y), 2 * len(degrees), CACHE)], axis=0)
    if isolated.any():
        group, left_out = group[isolated], y[isolated, 0]
        curve, precision = _fit_without_each(merged, group, int(degrees[-1]))
        replicates_sum = merged.y[group, 0] * np.sqrt(sizes[group]) - left_out
        errors = left_out - _pooled(curve, precision, replicates_sum, sizes[group] - 1)
        total += np.einsum("kp,kp->k", errors, errors)
    undefined = (degrees >= len(sizes) - 1) & (sizes.min() == 1)
    return np.where(undefined, np.nan, np.sqrt(total / len(y)))


def evaluate(
    fits: LeastSquares, x: Columns, y: Columns, x_new: Float[np.ndarray, "new 1"]
) -> Iterator[Evaluated]:
    """One data set's fitted values and leverages at `x_new`, in batches that bound the memory.

    Where a new x is one of the data's isolated points, the recurrence's values are corrected.
    """
    known = np.isin(x_new[:, 0], x)
    if known.any():
        groups, order = tie_groups(x / fits.x_units.scale), np.argsort(x[:, 0])
        ordered, sizes = x[order, 0], np.bincount(groups[:, 0])

    def correct(at: Evaluated, seen: np.ndarray, values: np.ndarray) -> None:
        """Correct `at` where it is isolated. `seen` are the positions of the data's x `values`."""
        group = groups[order[np.searchsorted(ordered, values)], 0]
        isolated = ~(at.leverages[-1, seen, 0] * sizes[group] < ISOLATED)
        if isolated.any():
            seen, group, size = seen[isolated], group[isolated], sizes[group[isolated]]
            merged, _ = merge_ties(fits.x_units.standard(x), fits.y_units.standard(y), groups)
            curve, precision = _fit_without_each(merged, group, len(at.curves) - 1)
            total = merged.y[group, 0] * np.sqrt(size)
            at.curves[:, seen, 0] = _pooled(curve, precision, total, size)
            at.leverages[:, seen, 0] = 1 / (precision + size)

    for rows in batches(len(x_new), 2 * len(fits.sse), CALL):
        at = fits.recurrence.evaluate(fits.x_units.standard(x_new[rows]))
        if (seen := np.flatnonzero(known[rows])).size:
            correct(at, seen, x_new[rows][seen, 0])
        yield at


def _fit_without_each(
    points: Points, rows: Int[np.ndarray, " row"], degree: int
) -> tuple[ByDegree, ByDegree]:
    """For each of the rows, fit all the other points and evaluate that fit at the row's x.

    Returns the fitted value and its precision, 1 / leverage. The precision is the number of
    observations at that x whose mean would have the same variance.
    """
    chosen, which = np.unique(rows, return_inverse=True)
    packed = points.packed(len(points.y))
    # Column j of `others` has the chosen points, with the weight of the j-th set to 0.
    others, rest = packed[:, chosen] * (1 - np.eye(len(chosen))), np.delete(packed, chosen, axis=1)
    if rest.size:
        fewer, _ = condense(Points(*rest), degree)
        others = np.concatenate([np.array(fewer).repeat(len(chosen), axis=2), others], axis=1)
    with np.errstate(all="ignore"):  # overflows only where the other points are too few
        at = orthogonalise(Points(*others), degree).evaluate(points.x[chosen].T)
        return at.curves[:, 0, which], np.nan_to_num(1 / at.leverages[:, 0, which])


def _pooled(curve: ByDegree, precision: ByDegree, total: np.ndarray, count: np.ndarray) -> ByDegree:
    """The fitted value once `count` observations at that x, which sum to `total`, join the fit."""
    with np.errstate(all="ignore"):
        joined = (np.where(precision > 0, precision * curve, 0.0) + total) / (precision + count)
    return np.where(count > 0, joined, curve)
