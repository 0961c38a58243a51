"""Logs that XLA can vectorise. On a CPU its own float64 `log` takes one number at a time.

This module can stand in for `jax.numpy` in a formula that needs nothing else. It is for positive,
finite and normal numbers, and has no gradient.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.numpy import maximum
from jaxtyping import Array, ArrayLike

__all__ = ["log", "log1p", "maximum"]

ROOT_HALF = int(np.float64(0.5**0.5).view(np.int64))


def log(x: ArrayLike) -> Array:
    """With x = 2^k m and m near 1, log m is 2 atanh((m - 1) / (m + 1)), whose series is short."""
    bits = jax.lax.bitcast_convert_type(jnp.asarray(x, np.float64), np.int64)
    k = (bits - ROOT_HALF) >> 52
    m = jax.lax.bitcast_convert_type(bits - (k << 52), np.float64)
    ratio, series = (m - 1) / (m + 1), jnp.asarray(2 / 21)
    for odd in range(19, 0, -2):
        series = series * (ratio * ratio) + 2 / odd
    return k * np.log(2) + ratio * series


def log1p(x: ArrayLike) -> Array:
    """log(1 + x). Below 1e-3 that sum would lose digits, and the series needs only five terms."""
    x = jnp.asarray(x)
    series = x * (1 - x * (1 / 2 - x * (1 / 3 - x * (1 / 4 - x / 5))))
    return jnp.where(abs(x) < 1e-3, series, log(1 + x))
