"""Polynomials with positive, log-concave coefficients, held as logs.

A row holds the log coefficients of x^0, x^1, ..., padded on the right with -inf. They span far
more than float64 does, and an exponential per term would be slow. So x is rescaled ("tilted")
until the terms that matter are in range, and the sums are ordinary dot products.
"""

import functools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import gammaln

from bayesind.numerics.quadrature import NEGLIGIBLE

Polynomials = Float[np.ndarray, "#row _power"]

RANGE = 600.0  # nats; float64 holds 708
ONE: Polynomials = np.zeros((1, 1))


def multiply(a: Polynomials, b: Polynomials, length: int | None = None) -> Polynomials:
    """Row-by-row products, up to their first `length` coefficients."""
    if min(a.shape[1], b.shape[1]) == 1:
        return (a + b)[:, :length]
    if len(a) != len(b):
        a, b = (np.broadcast_to(p, (max(len(a), len(b)), p.shape[1])) for p in (a, b))
    powers = np.arange(a.shape[1] + b.shape[1] - 1)[:length]
    (degree_a, last_a), (degree_b, last_b) = _leading(a), _leading(b)
    tilt = (a[:, :1] + b[:, :1] - last_a - last_b) / np.maximum(degree_a + degree_b, 1)
    (level_a, peak_a), (level_b, peak_b) = _tilted(a, tilt), _tilted(b, tilt)
    # The product's ends are now level, and by concavity nothing between them is lower.
    if (level_a[:, 0] + level_b[:, 0]).min() > -RANGE:
        with np.errstate(divide="ignore"):
            logs = np.log(_convolve(np.exp(level_a), np.exp(level_b), len(powers)))
        return logs + (peak_a + peak_b) - tilt * powers
    product = np.full((len(a), len(powers)), -np.inf)
    for row, (i, j) in enumerate(zip(degree_a[:, 0], degree_b[:, 0], strict=True)):
        _multiply_in_pieces(a[row, : i + 1], b[row, : j + 1], product[row, : i + j + 1])
    return product


def product(factors: Sequence[Polynomials], length: int | None = None) -> Polynomials:
    if len(factors) < 2:
        return factors[0] if factors else ONE
    half = len(factors) // 2
    return multiply(product(factors[:half], length), product(factors[half:], length), length)


def power(base: Polynomials, exponent: int, length: int) -> Polynomials:
    if exponent == 1:
        return base
    root = power(base, exponent // 2, length)
    return product([root, root, base][: 2 + exponent % 2], length)


def trimmed(polynomials: Polynomials) -> Polynomials:
    """Without the padding that every row has."""
    return polynomials[:, : np.isfinite(polynomials).any(axis=0).sum()]


def evaluate(
    polynomials: Polynomials, log_x: Float[np.ndarray, " node"]
) -> Float[np.ndarray, "row node"]:
    """The logs of the values at increasing x. Nearby x share a tilt and one matrix product."""
    powers = np.arange(polynomials.shape[1])
    middle = powers[-1] / 2
    values = np.empty((len(polynomials), len(log_x)))
    start = 0
    while start < len(log_x):
        stop = np.searchsorted(log_x, log_x[start] + RANGE / len(powers), side="right")
        centre = (log_x[start] + log_x[stop - 1]) / 2
        offsets = log_x[start:stop] - centre
        level, peak = _tilted(polynomials, centre)
        # Raising what cannot matter to a floor keeps slow denormals out of the product.
        terms = np.exp(np.maximum(level, -RANGE / 2 - 2 * NEGLIGIBLE, out=level), out=level)
        rest = np.exp(np.outer(offsets, powers - middle))
        # BLAS shares one long sum among threads, which takes 20 times as long on a busy machine.
        sums = terms @ rest.T if len(terms) > 1 else np.einsum("rp,np->rn", terms, rest)
        values[:, start:stop] = np.log(sums) + peak + middle * offsets
        start = int(stop)
    return values


@functools.lru_cache(maxsize=512)
def rising(n: int, length: int) -> Polynomials:
    """(1 + x) (1 + x/2) ... (1 + x/(n - 1)), which is (x)_n / (x (n - 1)!).

    (x)_2h = 4^h (x/2)_h (x/2 + 1/2)_h halves n at each step, so n = 10^7 takes 24 of them.
    """
    if n < 2:
        return ONE
    if n % 2:
        return multiply(rising(n - 1, min(length, n - 1)), _linear(1 / (n - 1)), length)
    half = rising(n // 2, min(length, n // 2))
    whole = product([half, _shifted_by_half(half), _linear(2.0)], length)
    return whole - whole[0, 0] - np.log(2) * np.arange(whole.shape[1])


def _linear(slope: float) -> Polynomials:
    return np.log([[1.0, slope]])


def _shifted_by_half(polynomial: Polynomials) -> Polynomials:
    """p(x + 1/2). By the binomial theorem, its k! c_k are a correlation of those of p."""
    powers = np.arange(polynomial.shape[1])
    factorials = gammaln(powers + 1)
    steps = (-np.log(2) * powers - factorials)[None]
    return multiply((polynomial + factorials)[:, ::-1], steps, len(powers))[:, ::-1] - factorials


def _leading(polynomials: Polynomials) -> tuple[np.ndarray, np.ndarray]:
    degree = np.isfinite(polynomials).sum(axis=1, keepdims=True) - 1
    return degree, polynomials[np.arange(len(degree))[:, None], degree]


def _tilted(polynomials: np.ndarray, log_x: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log terms at x relative to the largest, and that largest."""
    terms = polynomials + log_x * np.arange(polynomials.shape[-1])
    peak = terms.max(axis=-1, keepdims=True)
    terms -= peak
    return terms, peak


def _convolve(a: np.ndarray, b: np.ndarray, length: int) -> np.ndarray:
    if len(a) == 1:
        return np.convolve(a[0], b[0])[None, :length]
    short, long = sorted((a, b), key=lambda rows: rows.shape[1])
    width = short.shape[1]
    windows = sliding_window_view(np.pad(long, [(0, 0), (width - 1, width - 1)]), width, axis=1)
    return np.einsum("rkj,rj->rk", windows[:, :length], short[:, ::-1].copy())


def _multiply_in_pieces(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the product, under one tilt for each stretch that is nearly straight."""
    if min(len(a), len(b)) == 1:
        out[:] = (a + b)[: len(out)]
        return
    # For concave sequences, each coefficient's largest term comes from merging their slopes.
    slopes = np.sort(np.concatenate([np.diff(a), np.diff(b)]), kind="stable")[::-1]
    start = 0
    while start < len(out):
        start = min(start, len(slopes) - 1)
        ahead = slopes[start : max(len(out) - 1, start + 1)]
        stretch = ahead[: np.searchsorted(np.cumsum(ahead[0] - ahead), RANGE - NEGLIGIBLE)]
        tilt = -stretch.mean()
        reach = np.cumsum(stretch + tilt).max() + NEGLIGIBLE
        first, shift, parts = 0, 0.0, []
        for factor in (a, b):
            level, peak = _tilted(factor, tilt)
            low, high = np.flatnonzero(level > -reach)[[0, -1]]
            parts.append(np.exp(level[low : high + 1]))
            first, shift = first + low, shift + peak[0]
        powers = np.arange(start, min(start + len(stretch) + 1, len(out)))
        out[powers] = np.log(np.convolve(*parts)[powers - first]) + shift - tilt * powers
        start = powers[-1] + 1
