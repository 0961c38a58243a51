"""The error in predicting each point from a fit to all the others."""

import numpy as np
from jaxtyping import Float

from bayesind.compute.batching import map_batches
from bayesind.compute.sizes import CACHE
from bayesind.curves.polynomials.isolated_points import ISOLATED, pooled, without_each
from bayesind.curves.polynomials.least_squares import LeastSquares, curves_and_leverages
from bayesind.curves.polynomials.recurrence import Columns
from bayesind.curves.polynomials.ties import merge_ties, tie_groups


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
            curves, leverages = curves_and_leverages(fits.recurrence, merged.x[group[rows]])
            isolated[rows] = ~(leverages[-1, :, 0] * sizes[group[rows]] < ISOLATED)
            errors = ((y[rows] - curves) / (1 - leverages))[..., 0]
        errors[:, isolated[rows]] = 0.0
        return np.einsum("kp,kp->k", errors, errors)

    total = np.sum([*map_batches(by_leverage, len(y), 2 * len(degrees), CACHE)], axis=0)
    if isolated.any():
        group, left_out = group[isolated], y[isolated, 0]
        curve, precision = without_each(merged, group, int(degrees[-1]))
        replicates_sum = merged.y[group, 0] * np.sqrt(sizes[group]) - left_out
        errors = left_out - pooled(curve, precision, replicates_sum, sizes[group] - 1)
        total += np.einsum("kp,kp->k", errors, errors)
    undefined = (degrees >= len(sizes) - 1) & (sizes.min() == 1)
    return np.where(undefined, np.nan, np.sqrt(total / len(y)))
