"""From data in the user's units to the least-squares fits of every degree."""

from dataclasses import dataclass
from functools import cached_property

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from bayesind.curves.criteria import Criterion, Summary
from bayesind.curves.polynomials.recurrence import (
    LONGEST_UNCUT,
    Columns,
    Points,
    Recurrence,
    orthogonalise,
    running_sum,
)
from bayesind.curves.polynomials.stieltjes import run_forwards
from bayesind.curves.polynomials.ties import close_to_next, merge_ties, tie_groups, tied_to_next
from bayesind.curves.prediction import Evaluated, Predictive
from bayesind.curves.units import Units

EPS = float(np.finfo(np.float64).eps)
# Degree k is exact if sqrt(SSE) <= eps * (4 norm(y) + 128 (k + 1) norm(y - mean)). The first term
# allows for the rounding of y itself, and the second for that of the rotations.
ROUNDING_OF_Y, ROUNDING_OF_FIT = 4 * EPS, 128 * EPS


@dataclass(frozen=True)
class LeastSquares:
    """The fits of degree 0 and up to a batch of data sets, in standard units."""

    count: int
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
        rounding = ROUNDING_OF_Y * np.sqrt(self.level + sse[0]) + of_fit
        return np.where(sse <= rounding**2, 0.0, sse)

    @property
    def level(self) -> Float[np.ndarray, " set"]:
        """n * mean(y)^2: the part of the sum of y^2 that the constant explains."""
        return (np.sqrt(self.count) * self.y_units.centre + self.recurrence.coordinate[0]) ** 2

    def summary(self, degrees: Int[np.ndarray, " degree"]) -> Summary:
        """What the criteria need to know of these degrees' fits."""
        sse, total = self.sse[degrees], np.where(self.sse[0] > 0, self.sse[0], 1.0)
        return Summary(np.where(sse > 0, sse / total, 1.0), sse == 0, self.level / total)

    def predictive(self, criterion: Criterion) -> Predictive:
        return Predictive.of(criterion, self.summary(criterion.degrees), self.sse[0], self.y_units)

    def original_sse(self) -> Float[np.ndarray, "degree set"]:
        with np.errstate(over="ignore"):
            return self.sse * self.y_units.scale * self.y_units.scale


Fields = tuple[Units, Units, Recurrence, Bool[np.ndarray, " set"]]


def least_squares(x: Columns, y: Columns, degree: int) -> LeastSquares:
    """Fit every degree up to `degree`. The values are finite; one column of x may serve all y."""
    count, sets = y.shape
    if x.shape[1] == 1 and sets > 4 * count:
        return LeastSquares(count, *_by_projection(x, y, degree))
    route = _by_rotations if count > LONGEST_UNCUT else _quickly_where_trusted
    return LeastSquares(count, *route(np.broadcast_to(x, y.shape), y, degree))


def curves_and_leverages(recurrence: Recurrence, x: Columns) -> Evaluated:
    basis = recurrence.basis(x)
    return Evaluated(running_sum(basis * recurrence.coordinate[:, None]), running_sum(basis**2))


def _quickly_where_trusted(x: Columns, y: Columns, degree: int) -> Fields:
    sets = y.shape[1]
    (shift, norm, coordinate), (leftover, x_mean, y_mean, trusted) = run_forwards(x, y, degree)
    fields = (
        Units(np.ones(sets), x_mean),
        Units(np.ones(sets), y_mean),
        Recurrence(shift, norm, coordinate, leftover),
        np.zeros(sets, dtype=bool),
    )
    if (doubted := np.flatnonzero(trusted == 0)).size:
        again = _by_rotations(x[:, doubted], y[:, doubted], degree)
        for field, redone in zip(jax.tree.leaves(fields), jax.tree.leaves(again), strict=True):
            field[..., doubted] = redone
    return fields


def _by_rotations(x: Columns, y: Columns, degree: int) -> Fields:
    """The route that is safe for any data."""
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
    return x_units, y_units, recurrence._replace(leftover=recurrence.leftover + within), crowded


def _by_projection(x: Float[np.ndarray, "point 1"], y: Columns, degree: int) -> Fields:
    """With one x for all, the fits to the identity's columns give the orthonormal basis itself."""
    count = len(x)
    x_units, units, fits, crowded = _by_rotations(x.repeat(count, axis=1), np.eye(count), degree)
    basis = fits.coordinate * units.scale
    basis[0] = count**-0.5
    residuals, y_units = _standardised(y)
    coordinate = basis @ residuals
    residuals -= basis.T @ coordinate
    leftover = np.einsum("ps,ps->s", residuals, residuals)
    x_units, shift, norm, crowded = jax.tree.map(
        lambda part: np.broadcast_to(part[..., :1], (*part.shape[:-1], y.shape[1])),
        (x_units, fits.shift, fits.norm, crowded),
    )
    return x_units, y_units, Recurrence(shift, norm, coordinate, leftover), crowded


def _standardised(y: Columns) -> tuple[Columns, Units]:
    y = np.array(y, order="C")
    scale = _power_of_two(y.min(axis=0), y.max(axis=0))
    y /= scale
    units = Units(scale, y.mean(axis=0))
    y -= units.centre
    return y, units


def _power_of_two(low: np.ndarray, high: np.ndarray) -> Float[np.ndarray, " set"]:
    """The scale that brings values within (-2, 2), where squares neither overflow nor vanish."""
    return np.ldexp(0.5, np.frexp(np.maximum(high, -low))[1])
