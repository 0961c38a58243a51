"""Leave-one-out errors, and fitted values at isolated points.

A point's leave-one-out error is its residual over 1 - leverage, as in Allen's (1974) PRESS
statistic. That fails at an isolated x, where the leverage is all but 1. The curve is also so steep
there that the recurrence cannot be evaluated accurately. For both purposes, the other values of x
are therefore fitted without it, and its own observations are added back in closed form.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from bayesind.compute.batching import map_batches
from bayesind.compute.sizes import CACHE, CALL, batches
from bayesind.curves.checks import Errors
from bayesind.curves.polynomials.least_squares import LeastSquares
from bayesind.curves.polynomials.recurrence import Points, Sample
from bayesind.curves.polynomials.rotations import condense, orthogonalise
from bayesind.curves.polynomials.ties import merge_ties, tie_groups
from bayesind.curves.prediction import Evaluated

# An x is isolated if the leverages of its replicates add up to at least this.
ISOLATED = 1 - 1e-4

ByDegree = Float[np.ndarray, "degree row"]


def leave_one_out(fits: LeastSquares, sample: Sample) -> Float[np.ndarray, " degree"]:
    """Each degree's root mean squared error, for one data set in standard units.

    It is NaN where leaving a point out leaves too few distinct x values for the degree.
    """
    total = sum(np.einsum("kp,kp->k", own, own) for _, own in errors(fits, sample))
    return np.where(_undefined(fits, _Merged.of(fits, sample)), np.nan, np.sqrt(total / fits.count))


def errors(fits: LeastSquares, sample: Sample) -> Iterator[Errors]:
    """Every degree's residuals and leave-one-out errors, for a batch of the points at a time."""
    merged, weight = _Merged.of(fits, sample), sample.weight[:, 0]
    y, undefined = fits.y_units.standard(sample.y)[:, 0], _undefined(fits, merged)

    def of_batch(rows: slice) -> Errors:
        group, own = merged.group[rows], weight[rows]
        with np.errstate(all="ignore"):  # 0 / 0 at isolated points, which are done again
            curves, leverages = (
                a[..., 0] for a in fits.recurrence.evaluate(merged.points.x[group])
            )
            isolated = ~(leverages[-1] * merged.weights[group] < ISOLATED)
            fitted = y[rows] - curves
            left_out = fitted / (1 - leverages * own)
            if isolated.any():
                group, seen, share = group[isolated], y[rows][isolated], own[isolated]
                curve, precision = _fit_without_each(merged.points, group, len(curves) - 1)
                total, whole = merged.totals[group], merged.weights[group]
                others = np.where(merged.sizes[group] > 1, whole - share, 0.0)
                fitted[:, isolated] = seen - _pooled(curve, precision, total, whole)
                alone = seen - _pooled(curve, precision, total - share * seen, others)
                lost = undefined[:, None] & (merged.sizes[group] == 1)
                left_out[:, isolated] = np.where(lost, 0.0, alone)
            return Errors(fitted * np.sqrt(own), left_out * np.sqrt(own))

    return map_batches(of_batch, len(y), 2 * len(fits.sse), CACHE)


def evaluate(
    fits: LeastSquares, sample: Sample, x_new: Float[np.ndarray, " new"]
) -> Iterator[tuple[slice, Evaluated]]:
    """One data set's fitted values and leverages at `x_new`, in batches that bound the memory.

    Where a new x is one of the data's isolated points, the recurrence's values are corrected.
    """
    x = sample.x[:, 0]
    if (known := np.isin(x_new, x)).any():
        merged, order = _Merged.of(fits, sample), np.argsort(x)

    def correct(at: Evaluated, seen: np.ndarray, values: np.ndarray) -> None:
        """Correct `at` where it is isolated. `seen` are the positions of the data's x `values`."""
        group = merged.group[order[np.searchsorted(x, values, sorter=order)]]
        isolated = ~(at.leverages[-1, seen, 0] * merged.weights[group] < ISOLATED)
        if isolated.any():
            seen, group = seen[isolated], group[isolated]
            curve, precision = _fit_without_each(merged.points, group, len(at.curves) - 1)
            at.curves[:, seen, 0] = _pooled(
                curve, precision, merged.totals[group], merged.weights[group]
            )
            at.leverages[:, seen, 0] = 1 / (precision + merged.weights[group])

    for rows in batches(len(x_new), 4 * len(fits.sse), CALL):
        at = fits.recurrence.evaluate(fits.x_units.standard(x_new[rows, None]))
        if (seen := np.flatnonzero(known[rows])).size:
            correct(at, seen, x_new[rows][seen])
        yield rows, at


class _Merged(NamedTuple):
    """A data set in standard units, with one point for each group of replicates."""

    points: Points
    group: Int[np.ndarray, " point"]
    sizes: Int[np.ndarray, " group"]
    weights: Float[np.ndarray, " group"]
    totals: Float[np.ndarray, " group"]
    """The sum of weight times y."""

    @classmethod
    def of(cls, fits: LeastSquares, sample: Sample) -> "_Merged":
        groups = tie_groups(sample.x / fits.x_units.scale)
        x, y = fits.x_units.standard(sample.x), fits.y_units.standard(sample.y)
        points, group = merge_ties(x, y, groups, sample.weight)[0], groups[:, 0]
        root = np.ravel(points.root_weight)
        return cls(points, group, np.bincount(group), root**2, root * points.y[:, 0])


def _undefined(fits: LeastSquares, merged: _Merged) -> Bool[np.ndarray, " degree"]:
    return (np.arange(len(fits.sse)) >= len(merged.sizes) - 1) & (merged.sizes.min() == 1)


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


def _pooled(curve: ByDegree, precision: ByDegree, total: np.ndarray, own: np.ndarray) -> ByDegree:
    """The fitted value once observations at that x join the fit, with this `total` and weight."""
    with np.errstate(all="ignore"):
        joined = (np.where(precision > 0, precision * curve, 0.0) + total) / (precision + own)
    return np.where(own > 0, joined, curve)
