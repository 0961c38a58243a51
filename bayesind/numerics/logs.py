"""Sums of numbers that are held as logs. Each function says why the obvious form fails.

NumPy's arrays are summed by NumPy, which needs no compilation, and JAX's by JAX.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from bayesind.numerics.arrays import AnyArray, namespace


def safe_log(x: Float[ArrayLike, "*shape"]) -> Float[Any, "*shape"]:
    """log(x), with a gradient of 0 at x = 0, where `jnp.log` would make every gradient NaN."""
    xp = namespace(x)
    zero = xp.asarray(x) == 0
    return xp.where(zero, -np.inf, xp.log(xp.where(zero, 1.0, x)))


def finite_peak(x: Float[Any, "..."], axis: int | tuple[int, ...] | None = None) -> Any:
    """The maximum along an axis, to subtract from logs before exponentiating them.

    It is 0 where every entry is -inf, because -inf minus -inf would be NaN.
    """
    xp = namespace(x)
    peak = xp.max(x, axis=axis, keepdims=True)
    return xp.where(peak == -np.inf, 0.0, peak if xp is np else jax.lax.stop_gradient(peak))


def log_sum(x: Float[AnyArray, "..."], axis: int | tuple[int, ...] | None = None) -> Any:
    """log(sum(exp(x))). Unlike `logsumexp`, its gradient is 0 and not NaN where all is -inf."""
    peak = finite_peak(x, axis)
    return safe_log(namespace(x).exp(x - peak).sum(axis=axis)) + peak.squeeze(axis)


def log_add(*terms: Float[AnyArray, "..."]) -> Any:
    """log(exp(a) + exp(b) + ...). Unlike `logaddexp`, its gradient is 0 where all are -inf."""
    xp = namespace(*terms)
    peak = finite_peak(functools.reduce(xp.maximum, terms), axis=())
    return safe_log(sum(xp.exp(term - peak) for term in terms)) + peak


def normalised(log_weights: Float[np.ndarray, " term"]) -> Float[np.ndarray, " term"]:
    """Log weights as log probabilities.

    The largest is subtracted first, so that a large offset common to all of them costs no digits.
    """
    shifted = log_weights - log_weights.max()
    return shifted - np.log(np.exp(shifted).sum())


def log_sum_runs(
    x: Float[AnyArray, " term"], run: Int[AnyArray, " term"], runs: int
) -> Float[AnyArray, " run"]:
    """The `log_sum` of each run of consecutive terms. `run` says which run each term is in.

    With run = [0, 0, 1], the result is [log_add(x[0], x[1]), x[2]]. No run may be empty.
    """
    if len(x) == runs:
        return x
    if isinstance(x, np.ndarray):
        return np.logaddexp.reduceat(x, np.searchsorted(run, np.arange(runs)))
    peak = finite_peak(jax.ops.segment_max(jax.lax.stop_gradient(x), run, runs), axis=())
    return safe_log(jax.ops.segment_sum(jnp.exp(x - peak[run]), run, runs)) + peak


def vanished_terms(
    vanished: Float[AnyArray, " term"] | None,
    log_terms: Float[Array, "row term"],
    log_mixture: Float[Array, " row"],
) -> Float[Array, " row"]:
    """The log of a mixture, with the derivative that its weights of exactly 0 should have.

    Such a weight has the log -inf, which drops its term from the derivative as well as from the
    sum. `vanished` is all zeros, but carries those weights' tangents as shares of the total.
    """
    if vanished is None:
        return log_mixture
    log_ratios = jax.lax.stop_gradient(log_terms - log_mixture[:, None])
    ratios = jnp.where(jnp.isneginf(log_mixture)[:, None], 1.0, jnp.exp(jnp.fmin(log_ratios, 700)))
    return log_mixture + (ratios - 1) @ vanished
