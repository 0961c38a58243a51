"""Weighted draws of a Gaussian that always agree with a query: Genz's (1992) method, or GHK.

The categories that the query names are drawn one after another, each from its normal distribution
given the earlier ones, cut off at its threshold. A draw's weight is the product of the shares that
were not cut off, and the mean weight is the query's probability. The other categories follow by
Matheron's rule, which corrects an unconditional draw.

Many premises, or strong sampling, favour draws in which everything is high or low together. Those
are rare, so the overall level is drawn first, by importance sampling from a histogram. Two pilot
runs fit that histogram to each query. They use points of their own, so the estimate is unbiased.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular
from jax.scipy.special import erfc, ndtri
from jaxtyping import Array, Float, Int

from bayesind.induction import sets
from bayesind.induction.sampling import draw_likelihood
from bayesind.numerics.arrays import AnyArray, Scalar
from bayesind.numerics.logs import finite_peak

# A category whose variance, given the earlier ones, is below this is taken to be decided by them.
DECIDED = 1e-10
BINS = 128
# The share of the histogram that is spread evenly, so that no level is left out.
DEFENSIVE = 0.05


class Field(NamedTuple):
    """The quantity, in units of its standard deviation, as loading * level + a residual.

    The level is a standard normal, and is independent of the residual.
    """

    loading: Float[AnyArray, " category"]
    residual: Float[AnyArray, "category category"]
    """The residual's covariance."""
    cuts: Float[AnyArray, " category"]
    reach: Scalar
    """How far from 0 the level is ever drawn."""


class Points(NamedTuple):
    """The random numbers behind the draws, in tiles that are worked on one at a time."""

    uniform: Float[AnyArray, "tile coordinate draw"]
    """The first coordinate is for the level, and the others are for the named categories."""
    residuals: Float[AnyArray, "tile category draw"] | None
    """Unconditional draws of the residual, if whole hypotheses are wanted."""


def draw(
    field: Field,
    pilots: Points | None,
    points: Points,
    theta: Scalar,
    named: Int[Array, " slot"],
    signs: Float[Array, " slot"],
    draws: Int[Array, ""],
    slots: Int[Array, ""],
) -> tuple[Array, Array | None]:
    """For one query, each draw's log weight, and its hypothesis if `points` has residuals.

    The query says of each `named` category that it has the property (a sign of 1) or lacks it (-1).
    A sign of 0 marks a spare slot, and all from `slots` on are spare. Without `pilots`, the level
    is not drawn apart, and the field must have no loading.
    """
    factor = _cholesky(field.residual[named][:, named] * jnp.outer(signs, signs) ** 2)
    if points.residuals is not None:
        # How each category's residual follows those of the named ones that are not decided.
        free = factor.diagonal() > 0
        whitening = solve_triangular(factor + jnp.diag(~free), jnp.diag(1.0 * free), lower=True)
        whitening *= free[:, None]
        regression = field.residual[:, named] @ whitening.T @ whitening

    def tile(histogram: Array | None, some: Points) -> tuple[Array, Array | None, Array]:
        level, log_weight, bins = _level(histogram, field.reach, some.uniform[0])
        margins = field.loading[named, None] * level[None, :] - field.cuts[named, None]
        normals, log_share = _truncated_normals(factor, margins, signs, some.uniform[1:], slots)
        if some.residuals is None:
            return log_weight + log_share, None, bins
        residuals = some.residuals + regression @ (factor @ normals - some.residuals[named])
        has = field.loading[:, None] * level[None, :] + residuals > field.cuts[:, None]
        said = jnp.zeros(len(has)).at[named].add(signs)[:, None]
        hypotheses = sets.pack(jnp.where(said == 0, has, said > 0).T)
        size = jax.lax.population_count(hypotheses).sum(axis=1).astype(np.int64)
        log_likelihood = draws * jnp.log(draw_likelihood(size, len(has), theta))
        return log_weight + log_share + log_likelihood, jnp.asarray(hypotheses), bins

    def adapt(histogram: Array, pilot: Points) -> tuple[Array, None]:
        log_weight, _, bins = tile(histogram, pilot)
        return _adapted(histogram, log_weight, bins), None

    histogram = None if pilots is None else jax.lax.scan(adapt, jnp.ones(BINS) / BINS, pilots)[0]
    log_weights, hypotheses, _ = jax.lax.map(functools.partial(tile, histogram), points)
    return log_weights.ravel(), None if hypotheses is None else jnp.concatenate(hypotheses)


def _cholesky(covariance: Float[Array, "slot slot"]) -> Float[Array, "slot slot"]:
    """The Cholesky factor of a covariance that may be singular. A decided column is all zeros."""
    slots = jnp.arange(len(covariance))

    def add_column(slot: Array, factor: Array) -> Array:
        left = covariance[slot] - factor @ factor[slot]
        kept = (slots >= slot) & (left[slot] > DECIDED)
        return factor.at[:, slot].set(jnp.where(kept, left / jnp.sqrt(left[slot]), 0.0))

    return jax.lax.fori_loop(0, len(slots), add_column, jnp.zeros_like(covariance))


def _truncated_normals(
    factor: Array, margins: Array, signs: Array, uniform: AnyArray, slots: Array
) -> tuple[Float[Array, "slot draw"], Float[Array, " draw"]]:
    """Normals x for which margins + factor @ x has these signs, and their log weights."""

    def add_slot(slot: Array, so_far: tuple[Array, Array]) -> tuple[Array, Array]:
        normals, log_weight = so_far
        mean, spread = signs[slot] * (margins[slot] + factor[slot] @ normals), factor[slot, slot]
        decided = (mean > 0) | (signs[slot] == 0)
        share = jnp.where(spread > 0, erfc(-mean / (spread * np.sqrt(2))) / 2, decided)
        normal = -signs[slot] * ndtri(jnp.maximum(uniform[slot] * share, 1e-300))
        return normals.at[slot].set(normal), log_weight + jnp.log(share)

    start = jnp.zeros_like(margins), jnp.zeros(margins.shape[1])
    return jax.lax.fori_loop(0, slots, add_slot, start)


def _level(histogram: Array | None, reach: Scalar, uniform: AnyArray) -> tuple[Array, Array, Array]:
    """Levels drawn from the histogram, their log importance weights, and their bins."""
    if histogram is None:
        return (jnp.zeros(len(uniform)),) * 3
    ends, width = jnp.cumsum(histogram), 2 * reach / BINS
    bins = jnp.minimum(jnp.searchsorted(ends, uniform, method="scan_unrolled"), BINS - 1)
    level = (bins + 1 - (ends[bins] - uniform) / histogram[bins]) * width - reach
    return level, jnp.log(width / np.sqrt(2 * np.pi) / histogram)[bins] - level**2 / 2, bins


def _adapted(histogram: Array, log_weights: Array, bins: Array) -> Float[Array, " bin"]:
    """A histogram nearer to the one with the least variance, given a pilot run from this one.

    That one is proportional to the root mean square of the weights in each bin. A pilot's estimate
    of it is noisy, so it is smoothed and flattened.
    """
    squares = jnp.exp(2 * (log_weights - finite_peak(log_weights)))
    best = jnp.sqrt(histogram * jax.ops.segment_sum(squares, bins, BINS))
    best = jnp.convolve(best, jnp.array([1.0, 2.0, 3.0, 2.0, 1.0]), "same") ** 0.7 + 1e-300
    return (1 - DEFENSIVE) * best / best.sum() + DEFENSIVE / BINS
