"""Choosing the degree for each of many data sets, in batches that are shared among the cores."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Array, Float, Int, Shaped
from numpy.typing import ArrayLike

from bayesind.compute import sizes
from bayesind.compute.batching import in_tiles, tile_width
from bayesind.compute.devices import on_device
from bayesind.compute.parallel import deal, lanes
from bayesind.compute.precision import in_float64
from bayesind.compute.xla import jit_kernel
from bayesind.curves import inputs
from bayesind.curves.columns import Column, is_dated
from bayesind.curves.criteria import (
    DEFAULT_CRITERION,
    DEFAULT_TAU,
    G_DENSITIES,
    Criterion,
    Summary,
    posterior,
)
from bayesind.curves.polynomials.degrees import Prior, are_default, make_criterion, possible_degrees
from bayesind.curves.polynomials.least_squares import least_squares
from bayesind.curves.polynomials.projection import project, shared_basis
from bayesind.curves.polynomials.recurrence import Columns
from bayesind.curves.polynomials.rotations import sets_per_tile
from bayesind.curves.polynomials.ties import distinct_values
from bayesind.errors import InputError
from bayesind.progress import progress

STATUSES = np.array(["ok", "exact", "too-few-x", "not-finite"], dtype=object)
OK, EXACT, TOO_FEW_X, NOT_FINITE = range(len(STATUSES))


@dataclass(frozen=True)
class CurveFits:
    """The choice among degrees for each of many data sets."""

    criterion: str
    degrees: Int[np.ndarray, " degree"]
    posterior: Float[np.ndarray, "set degree"]
    """P(degree | data set); NaN for a data set that could not be fitted."""
    sse: Float[np.ndarray, "set degree"]
    """The sum of squared residuals; NaN likewise."""
    status: Shaped[np.ndarray, " set"]
    """`ok`; `exact` (some degree leaves no residual); or, for a data set that could not be
    fitted, `too-few-x` (distinct values, for the highest degree) or `not-finite`."""

    @property
    def best_degree(self) -> Int[np.ndarray, " set"]:
        """The most probable degree; -1 for a data set that could not be fitted."""
        best = self.degrees[self.posterior.argmax(axis=1)]
        return np.where(np.isnan(self.posterior[:, 0]), -1, best)

    @property
    def table(self) -> pd.DataFrame:
        """A row per data set: `status`, `best_degree` and `posterior_<degree>`."""
        columns = {f"posterior_{k}": p for k, p in zip(self.degrees, self.posterior.T, strict=True)}
        table = pd.DataFrame({"status": self.status, "best_degree": self.best_degree} | columns)
        return table.rename_axis("set")


@on_device
@in_float64
def fit_curves(
    x: ArrayLike,
    y: ArrayLike,
    degrees: Iterable[int] | None = None,
    criterion: str = DEFAULT_CRITERION,
    prior: Prior = "simplicity",
    g: float | None = None,
    tau: float = DEFAULT_TAU,
    *,
    device: str | None = None,
) -> CurveFits:
    """`fit_curve`'s posterior over degrees for each row of `y`, under one criterion.

    `y` has the shape (sets, points). `x` has the same, or is one list that all the sets share.
    A data set that cannot be fitted is flagged in `status`, and does not affect the others.
    """
    xs = Column.of("x", x).values if is_dated(x) else inputs.as_numbers("x", x)
    ys = inputs.as_numbers("y", y)
    if ys.ndim != 2 or not len(ys) or xs.shape[:-1] not in ((), (1,), (len(ys),)) or not xs.ndim:
        raise InputError(
            f"x has the shape {xs.shape} and y {ys.shape}. y needs a row for each data set, and x "
            "the same or one row for all. For a single data set, use fit_curve."
        )
    sets, points = ys.shape
    if xs.shape == (sets,) and sets != points:
        raise InputError(f"y has a row for each of the {sets:,} values of x. Pass its transpose.")
    inputs.check_point_counts(xs.shape[-1], points)
    if xs.shape == ys.shape:
        inputs.check_same_rows(x, y)
    shared = inputs.finite_vector("x", xs) if xs.ndim == 1 else None
    asked = possible_degrees(degrees, criterion, prior, points, shared)
    rule = make_criterion(criterion, points, asked, prior, g, tau)
    xs = np.atleast_2d(xs)
    lenient = are_default(degrees, prior)
    basis, size = None, _batch_size(sets, points, max(asked))
    if shared is not None and points * len(asked) <= sizes.MEMORY and sets > len(asked):
        basis = shared_basis(shared, max(asked))
        if rule.name not in G_DENSITIES:  # so little is left to do that small batches would cost
            size = math.ceil(sets / math.ceil(sets * points / sizes.CALL))

    def fit_batch(index: int) -> tuple[np.ndarray, ...]:
        own_x = xs if len(xs) == 1 else sizes.full_batch(xs, index, size)
        own_y = sizes.full_batch(ys, index, size)
        if basis is None:
            return _fit_batch(own_x.T, own_y.T, rule, lenient)
        sse, mean_part, trusted = project(basis, own_y)
        if not trusted.all():
            sse[:, ~trusted] = mean_part[~trusted] = 1.0
        own = sse[rule.degrees]
        summary = Summary(own / sse[0], np.zeros(own.shape, bool), mean_part / sse[0])
        found = _posterior(rule, summary), own, np.full(size, OK)
        if not trusted.all():
            again = _fit_batch(own_x.T, own_y[~trusted].T, rule, lenient)
            for whole, part in zip(found, again, strict=True):
                whole[..., ~trusted] = part
        return found

    results = []
    with progress("Fitting", sets, "sets") as bar:
        for result in deal(fit_batch, -(-sets // size), (xs, ys, rule.prior)):
            results.append(result)
            bar.update(min(size, sets - bar.n))
    joined = results[0] if len(results) == 1 else map(np.hstack, zip(*results, strict=True))
    weights, sse, codes = (part[..., :sets] for part in joined)
    if (failed := codes >= TOO_FEW_X).any():
        weights[:, failed] = sse[:, failed] = np.nan
    return CurveFits(rule.name, rule.degrees, weights.T, sse.T, STATUSES[codes])


def _batch_size(sets: int, points: int, degree: int) -> int:
    """How many data sets to fit at a time: whole tiles, shared evenly among cores or devices."""
    tile = sets_per_tile(points, degree)
    tiles, most = -(-sets // tile), max(1, sizes.for_device(sizes.CACHE) // (2 * tile * points))
    rounds = -(-tiles // (most * lanes()))
    return min(tile * -(-tiles // (rounds * lanes())), sets)


@jit_kernel
def _tile_posterior(criterion: Criterion, tile: Float[Array, "3 degree set"]) -> list[Any]:
    """`posterior` for a tile that holds the three fields of `Summary`, stacked as floats."""
    return [posterior(criterion, Summary(tile[0], tile[1] > 0, tile[2, 0]))]


def _posterior(criterion: Criterion, summary: Summary) -> Float[np.ndarray, "degree set"]:
    """Only an integral over g is long enough to gain from being compiled."""
    if criterion.name not in G_DENSITIES:
        return np.asarray(posterior(criterion, summary))
    parts, rows = [np.atleast_2d(part) for part in summary], len(criterion.prior)
    return in_tiles(lambda tile: _tile_posterior(criterion, tile), parts, rows, tile_width(rows))[0]


def _fit_batch(
    x: Columns, y: Columns, criterion: Criterion, lenient: bool
) -> tuple[np.ndarray, ...]:
    """Each data set's posterior, sums of squared residuals and index into `STATUSES`.

    If `lenient`, a data set with few values of x is fitted up to the degree that it can support.
    """
    degrees = criterion.degrees
    top, sets = int(degrees[-1]), y.shape[1]
    finite = np.ones(sets, dtype=bool)
    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        finite = np.isfinite(x).all(axis=0) & np.isfinite(y).all(axis=0)
        x, y = (np.where(np.isfinite(values), values, 0.0) for values in (x, y))
    fits = least_squares(x, y, top)
    summary, sse, distinct = (
        fits.summary(degrees),
        fits.original_sse()[degrees],
        np.full(sets, top + 1),
    )
    if fits.crowded.any():
        suspects = x if x.shape[1] == 1 else x[:, fits.crowded]
        distinct[fits.crowded] = distinct_values(suspects, top + 1)
    if some := lenient and (beyond := degrees[:, None] >= distinct).any():
        summary.unexplained[beyond], summary.exact[beyond], sse[beyond] = 1.0, False, np.nan
    weights = _posterior(criterion, summary)
    if some:
        weights[beyond] = 0.0
        weights /= weights.sum(axis=0)
    codes = np.where(summary.exact[criterion.prior > 0].any(axis=0), EXACT, OK)
    codes = np.where(distinct <= (1 if lenient else top), TOO_FEW_X, codes)
    return weights, sse, np.where(finite, codes, NOT_FINITE)
