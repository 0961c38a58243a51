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
from bayesind.curves.units import Units

EPS = float(np.finfo(np.float64).eps)
# Degree k fits exactly if sqrt(SSE) <= eps * (4 norm(y) + 128 (k + 1) norm(y - mean)). The first
# term allows for the rounding of y itself, and the second for that of the rotations.
ROUNDING_OF_Y, ROUNDING_OF_FIT = 4 * EPS, 128 * EPS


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
        return np.where(sse <= rounding**2, 0.0, sse)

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


def least_squares(x: Columns, y: Columns, degree: int) -> LeastSquares:
    """Fit every degree up to `degree`. The values are finite; one column of x may serve all y.

    Many data sets that share one x are projected onto one basis. Long data sets are fitted by
    rotations, which can be split into blocks. Others try the faster Stieltjes procedure first.
    """
    count, sets = y.shape
    if x.shape[1] == 1 and sets > 4 * count:
        return LeastSquares(count, *_by_projection(x, y, degree))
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


def _by_rotations(x: Columns, y: Columns, degree: int) -> Fields:
    """Fit by Givens rotations, after scaling the data and merging replicates. Any data will do."""
    ordered = np.sort(x, axis=0)
    x_scale = _power_of_two(ordered[0], ordered[-1])
    ordered /= x_scale
    # At the median, and not the mean, an outlier does not cost the other values their digits.
    x_units = Units(x_scale, ordered[len(x) // 2].copy())

    y, y_units = _standardised(y)

    crowded = np.asarray(close_to_next(ordered).any(axis=0))
    tied = np.flatnonzero(crowded)[tied_to_next(ordered[:, crowded]).any(axis=0)]
    points, within = Points(x_units.standard(x), 1.0, y), np.zeros(y.shape[1])
    if len(tied) == x.shape[1]:
        points, within = merge_ties(points.x, y, tie_groups(x / x_scale))
    elif len(tied):
        groups = tie_groups(x[:, tied] / x_scale[tied])
        merged, within[tied] = merge_ties(points.x[:, tied], y[:, tied], groups)
        packed = points.packed(len(y))
        packed[..., tied] = merged.packed(len(y))
        points = Points(*packed)
    recurrence = orthogonalise(points, degree)
    return x_units, y_units, recurrence._replace(top_sse=recurrence.top_sse + within), crowded


def _by_projection(x: Float[np.ndarray, "point 1"], y: Columns, degree: int) -> Fields:
    """Fit data sets that share one x, by projecting each y onto the orthonormal basis.

    The basis comes from fitting the columns of the identity matrix: the coordinate of column i
    along p_k is p_k(x_i).
    """
    count = len(x)
    x_units, units, fits, crowded = _by_rotations(x.repeat(count, axis=1), np.eye(count), degree)
    basis = fits.coordinate * units.scale
    basis[0] = count**-0.5
    residuals, y_units = _standardised(y)
    coordinate = basis @ residuals
    residuals -= basis.T @ coordinate
    top_sse = np.einsum("ps,ps->s", residuals, residuals)
    x_units, shift, norm, crowded = jax.tree.map(
        lambda part: np.broadcast_to(part[..., :1], (*part.shape[:-1], y.shape[1])),
        (x_units, fits.shift, fits.norm, crowded),
    )
    return x_units, y_units, Recurrence(shift, norm, coordinate, top_sse), crowded


def _standardised(y: Columns) -> tuple[Columns, Units]:
    """A scaled and centred copy of y, and its units."""
    y = np.array(y, order="C")
    scale = _power_of_two(y.min(axis=0), y.max(axis=0))
    y /= scale
    units = Units(scale, y.mean(axis=0))
    y -= units.centre
    return y, units


def _power_of_two(low: np.ndarray, high: np.ndarray) -> Float[np.ndarray, " set"]:
    """The scale that brings values within (-2, 2), where squares neither overflow nor vanish."""
    return np.ldexp(0.5, np.frexp(np.maximum(high, -low))[1])
