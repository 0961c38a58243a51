"""Finding and merging replicates: points with the same x.

Rounding inside the rotations acts like a tiny shift of each x. That is harmless, except that a high
degree could then tell apart the replicates at an outlying x. So replicates are merged beforehand.
"""

import math

import numpy as np
from jaxtyping import Bool, Float, Int

from bayesind.curves.polynomials.recurrence import Columns, Points

# Values of x count as distinct if they are further apart than this share of their range.
RESOLUTION = 2.0**-40
# Values that are closer, and differ only by rounding as 0.1 + 0.2 and 0.3 do, are replicates.
ROUNDING = 2.0**-50


def close_to_next(ordered: Columns) -> Bool[np.ndarray, "gap set"]:
    """Which of the sorted values cannot be resolved from the next."""
    return np.diff(ordered, axis=0) <= RESOLUTION * (ordered[-1] - ordered[0])


def tied_to_next(ordered: Columns) -> Bool[np.ndarray, "gap set"]:
    """Which of the sorted values are replicates of the next."""
    return close_to_next(ordered) & (np.diff(ordered, axis=0) <= ROUNDING * np.abs(ordered[1:]))


def tie_groups(x: Columns) -> Int[np.ndarray, "point set"]:
    """Number each column's distinct values in rising order: [5, 2, 5] gives [1, 0, 1]."""
    order = np.argsort(x, axis=0)
    ranks, groups = np.zeros_like(order), np.empty_like(order)
    np.cumsum(~tied_to_next(np.take_along_axis(x, order, axis=0)), axis=0, out=ranks[1:])
    np.put_along_axis(groups, order, ranks, axis=0)
    return groups


def merge_ties(
    x: Columns, y: Columns, groups: Int[np.ndarray, "point set"], weight: Columns | float = 1.0
) -> tuple[Points, Float[np.ndarray, " set"]]:
    """One weighted point for each group, and the sum of squares within the groups."""
    shape = (int(groups.max()) + 1, y.shape[1])
    # Each point gets the index of its (group, set) in the flattened result.
    cell = (groups * shape[1] + np.arange(shape[1])).ravel()
    value, member = np.zeros((2, math.prod(shape)))
    value[cell], member[cell] = x.ravel(), y.ravel()
    weights = np.broadcast_to(weight, y.shape).ravel()
    size = np.bincount(cell, weights, len(value))
    # Sums are taken around one member, so that equal values leave no rounding behind.
    excess = y.ravel() - member[cell]
    mean_excess = np.bincount(cell, weights * excess, len(value)) / np.where(size > 0, size, 1)
    within, root = (excess - mean_excess[cell]).reshape(y.shape) * np.sqrt(weight), np.sqrt(size)
    merged = Points(*(part.reshape(shape) for part in (value, root, root * (member + mean_excess))))
    return merged, np.einsum("ps,ps->s", within, within)


def distinct_values(x: Columns, enough: int) -> Int[np.ndarray, " set"]:
    """How many distinct values each column has at `RESOLUTION`, counted up to `enough`."""
    low, high = x.min(axis=0) / 2, x.max(axis=0) / 2  # halved, so that their gap cannot overflow
    span = np.where(high > low, high - low, 1.0)

    def count(rows: Columns, sets: np.ndarray | slice) -> np.ndarray:
        bins = np.sort(np.rint((rows[:, sets] / 2 - low[sets]) / span[sets] / RESOLUTION), axis=0)
        return 1 + np.count_nonzero(np.diff(bins, axis=0), axis=0)

    found = count(x[:: max(1, len(x) // (2 * enough))], slice(None))  # a sample usually settles it
    if (short := found < enough).any():
        found[short] = count(x, short)
    return np.minimum(found, enough)
