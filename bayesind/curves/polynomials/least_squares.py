"""Least-squares fits of every degree, and the choice of the route that computes them."""

from dataclasses import dataclass
from functools import cached_property

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from bayesind.curves.criteria import Criterion, Summary
from bayesind.curves.polynomials.recurrence import Columns, Points, Recurrence
from bayesind.curves.polynomials.rotations import LONGEST_UNCUT, orthogonalise
from bayesind.curves.polynomials.stieltjes import run_forwards
from bayesind.curves.polynomials.ties import close_to_next, merge_ties, tie_groups, tied_to_next
from bayesind.curves.prediction import Predictive
from bayesind.curves.units import Units, power_of_two

EPS = float(np.finfo(np.float64).eps)
# Degree k fits exactly if sqrt(SSE) <= eps * (4 norm(y) + 128 (k + 1) norm(y - mean)). The first
# term allows for the rounding of y itself, and the second for that of the rotations.
ROUNDING_OF_Y, ROUNDING_OF_FIT = 4 * EPS, 128 * EPS
# The degree below the first exact one must be at least so many times that bound.
SUDDEN = 10
# One short data set is fitted up to at least this degree, so that all such share a compilation.
COMPILED_DEGREE = 20


@dataclass(frozen=True)
class LeastSquares:
    """The fits of degree 0 and up to a batch of data sets, in standard units."""

    count: int
    """The number of points in each data set."""
    x_units: Units
    y_units: Units
    recurrence: Recurrence
    crowded: Bool[np.ndarray, " set"]
    """Whether values of x may be too close to be resolved for the highest degree."""

    @cached_property
    def sse(self) -> Float[np.ndarray, "degree set"]:
        """The sum of squared residuals: 0 where the fit is exact."""
        sse = self.recurrence.sse()
        of_fit = np.outer(ROUNDING_OF_FIT * np.arange(1, len(sse) + 1), np.sqrt(sse[0]))
        rounding = ROUNDING_OF_Y * np.sqrt(self.mean_part + sse[0]) + of_fit
        if not (below := sse <= rounding**2).any():
            return sse
        # Faint noise sinks below that bound by degrees, and is no exact fit.
        sudden = np.vstack([np.full_like(sse[0], np.inf), sse[:-1]]) > (SUDDEN * rounding) ** 2
        return np.where(np.logical_or.accumulate(below & sudden), 0.0, sse)

    @property
    def mean_part(self) -> Float[np.ndarray, " set"]:
        """n * mean(y)^2: the part of the sum of y^2 that the constant explains."""
        return (np.sqrt(self.count) * self.y_units.centre + self.recurrence.coordinate[0]) ** 2

    def summary(self, degrees: Int[np.ndarray, " degree"]) -> Summary:
        """What the criteria need to know of these degrees' fits."""
        sse, total = self.sse[degrees], np.where(self.sse[0] > 0, self.sse[0], 1.0)
        return Summary(np.where(sse > 0, sse / total, 1.0), sse == 0, self.mean_part / total)

    def predictive(self, criterion: Criterion) -> Predictive:
        return Predictive.of(criterion, self.summary(criterion.degrees), self.sse[0], self.y_units)

    def original_sse(self) -> Float[np.ndarray, "degree set"]:
        with np.errstate(over="ignore"):
            return self.sse * self.y_units.scale * self.y_units.scale


# What each route returns: the fields of `LeastSquares` after `count`.
Fields = tuple[Units, Units, Recurrence, Bool[np.ndarray, " set"]]


def least_squares(
    x: Columns, y: Columns, degree: int, weight: Columns | float = 1.0
) -> LeastSquares:
    """Fit every degree up to `degree`. The values are finite; one column of x may serve all y.

    One data set is fitted by rotations, and may have a `weight` for each point, with a mean of 1.
    So are long ones, which can be split into blocks. Others try the faster Stieltjes procedure.
    """
    count = len(y)
    if y.shape[1] == 1:
        top = degree if count > LONGEST_UNCUT else max(degree, COMPILED_DEGREE)
        x_units, y_units, whole, crowded = _by_rotations(x, y, top, weight)
        return LeastSquares(count, x_units, y_units, whole.up_to(degree), crowded)
    route = _by_rotations if count > LONGEST_UNCUT else _by_stieltjes
    return LeastSquares(count, *route(np.broadcast_to(x, y.shape), y, degree))


def _by_stieltjes(x: Columns, y: Columns, degree: int) -> Fields:
    """Fit by the Stieltjes procedure, and refit by rotations the data sets that fail its check."""
    sets = y.shape[1]
    (shift, norm, coordinate), (top_sse, x_mean, y_mean, trusted) = run_forwards(x, y, degree)
    x_units, y_units = Units(np.ones(sets), x_mean), Units(np.ones(sets), y_mean)
    fields = x_units, y_units, Recurrence(shift, norm, coordinate, top_sse), np.zeros(sets, bool)
    if (rejected := np.flatnonzero(trusted == 0)).size:
        again = _by_rotations(x[:, rejected], y[:, rejected], degree)
        for field, redone in zip(jax.tree.leaves(fields), jax.tree.leaves(again), strict=True):
            field[..., rejected] = redone
    return fields


def _by_rotations(x: Columns, y: Columns, degree: int, weight: Columns | float = 1.0) -> Fields:
    """Fit by Givens rotations, after scaling the data and merging replicates. Any data will do."""
    ordered = np.sort(x, axis=0)
    x_scale = power_of_two(ordered[0], ordered[-1])
    ordered /= x_scale
    # At the median, and not the mean, an outlier does not cost the other values their digits.
    x_units = Units(x_scale, ordered[len(x) // 2].copy())

    y, y_units = _standardised(y)

    crowded = np.asarray(close_to_next(ordered).any(axis=0))
    tied = np.flatnonzero(crowded)[tied_to_next(ordered[:, crowded]).any(axis=0)]
    root, within = np.sqrt(weight), np.zeros(y.shape[1])
    points = Points(x_units.standard(x), root, y * root if np.ndim(root) else y)
    if len(tied) == x.shape[1]:
        points, within = merge_ties(points.x, y, tie_groups(x / x_scale), weight)
    elif len(tied):
        groups = tie_groups(x[:, tied] / x_scale[tied])
        merged, within[tied] = merge_ties(points.x[:, tied], y[:, tied], groups)
        packed = points.packed(len(y))
        packed[..., tied] = merged.packed(len(y))
        points = Points(*packed)
    recurrence = orthogonalise(points, degree)
    return x_units, y_units, recurrence._replace(top_sse=recurrence.top_sse + within), crowded


def _standardised(y: Columns) -> tuple[Columns, Units]:
    """A scaled and centred copy of y, and its units."""
    y = np.array(y, order="C")
    scale = power_of_two(y.min(axis=0), y.max(axis=0))
    y /= scale
    units = Units(scale, y.mean(axis=0))
    y -= units.centre
    return y, units
