"""Polynomials with positive, log-concave coefficients, held as logs.

A row holds the log coefficients of x^0, x^1, ..., padded on the right with -inf. They span far more
than float64 does, and a log-sum-exp for every coefficient of a product would be slow. So x is
replaced by x e^t, which adds k t to log coefficient k (exponential tilting). The tilt t is chosen
to bring the terms that matter into range, and the sums are then ordinary dot products.

The coefficients must be log-concave, as they are when all roots are real and negative. Otherwise a
coefficient between the two ends can underflow.
"""

import functools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import gammaln

from bayesind.numerics.quadrature import NEGLIGIBLE

Polynomials = Float[np.ndarray, "#row _power"]

# How far below the largest term, in natural logs, a term may be. float64 underflows at 708.
RANGE = 600.0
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
    (tilted_a, peak_a), (tilted_b, peak_b) = _tilted(a, tilt), _tilted(b, tilt)
    # This tilt makes the product's first and last coefficients equal. By log-concavity none between
    # them is smaller, so if the first is in range then all are.
    if (tilted_a[:, 0] + tilted_b[:, 0]).min() > -RANGE:
        with np.errstate(divide="ignore"):
            logs = np.log(_convolve(np.exp(tilted_a), np.exp(tilted_b), len(powers)))
        return logs + (peak_a + peak_b) - tilt * powers
    product = np.full((len(a), len(powers)), -np.inf)
    for row, (i, j) in enumerate(zip(degree_a[:, 0], degree_b[:, 0], strict=True)):
        _multiply_in_pieces(a[row, : i + 1], b[row, : j + 1], product[row, : i + j + 1])
    return product


def product(factors: Sequence[Polynomials], length: int | None = None) -> Polynomials:
    """The product of all the factors, taken in halves so that the operands have similar lengths."""
    if len(factors) < 2:
        return factors[0] if factors else ONE
    half = len(factors) // 2
    return multiply(product(factors[:half], length), product(factors[half:], length), length)


def power(base: Polynomials, exponent: int, length: int) -> Polynomials:
    """The first `length` coefficients of base^exponent, by repeated squaring."""
    if exponent == 1:
        return base
    root = power(base, exponent // 2, length)
    return product([root, root, base][: 2 + exponent % 2], length)


def trimmed(polynomials: Polynomials) -> Polynomials:
    """Drop the columns on the right that are padding in every row."""
    return polynomials[:, : np.isfinite(polynomials).any(axis=0).sum()]


def evaluate(
    polynomials: Polynomials, log_x: Float[np.ndarray, " node"]
) -> Float[np.ndarray, "row node"]:
    """The log of each polynomial's value at each x. `log_x` must be in increasing order.

    Values of x that are close together share one tilt and one matrix product.
    """
    powers = np.arange(polynomials.shape[1])
    middle = powers[-1] / 2
    values = np.empty((len(polynomials), len(log_x)))
    start = 0
    while start < len(log_x):
        stop = np.searchsorted(log_x, log_x[start] + RANGE / len(powers), side="right")
        centre = (log_x[start] + log_x[stop - 1]) / 2
        offsets = log_x[start:stop] - centre
        tilted, peak = _tilted(polynomials, centre)
        # Raising what cannot matter to a floor keeps slow denormals out of the product.
        terms = np.exp(np.maximum(tilted, -RANGE / 2 - 2 * NEGLIGIBLE, out=tilted), out=tilted)
        rest = np.exp(np.outer(offsets, powers - middle))
        # BLAS shares one long sum among threads, which takes 20 times as long on a busy machine.
        sums = terms @ rest.T if len(terms) > 1 else np.einsum("rp,np->rn", terms, rest)
        values[:, start:stop] = np.log(sums) + peak + middle * offsets
        start = int(stop)
    return values


@functools.lru_cache(maxsize=512)
def rising(n: int, length: int) -> Polynomials:
    """The first `length` coefficients of (1 + x) (1 + x/2) ... (1 + x/(n - 1)).

    This is (x)_n / (x (n - 1)!), where (x)_n is the rising factorial. The duplication formula
    (x)_2h = 4^h (x/2)_h (x/2 + 1/2)_h halves n at each step, so n = 10^7 takes 24 steps.
    """
    if n < 2:
        return ONE
    if n % 2:
        return multiply(rising(n - 1, min(length, n - 1)), _linear(1 / (n - 1)), length)
    half = rising(n // 2, min(length, n // 2))
    whole = product([half, _shifted_by_half(half), _linear(2.0)], length)
    return whole - whole[0, 0] - np.log(2) * np.arange(whole.shape[1])


def _linear(slope: float) -> Polynomials:
    """The polynomial 1 + slope x."""
    return np.log([[1.0, slope]])


def _shifted_by_half(polynomial: Polynomials) -> Polynomials:
    """The Taylor shift p(x + 1/2).

    By the binomial theorem, its coefficients times k! are the cross-correlation of p's coefficients
    times k! with 2^-k / k!. So it takes one `multiply`, with p reversed.
    """
    powers = np.arange(polynomial.shape[1])
    factorials = gammaln(powers + 1)
    steps = (-np.log(2) * powers - factorials)[None]
    return multiply((polynomial + factorials)[:, ::-1], steps, len(powers))[:, ::-1] - factorials


def _leading(polynomials: Polynomials) -> tuple[np.ndarray, np.ndarray]:
    """Each row's degree, and its log coefficient at that degree."""
    degree = np.isfinite(polynomials).sum(axis=1, keepdims=True) - 1
    return degree, polynomials[np.arange(len(degree))[:, None], degree]


def _tilted(polynomials: np.ndarray, log_x: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logs of the terms c_k x^k minus the largest of them, and that largest log."""
    terms = polynomials + log_x * np.arange(polynomials.shape[-1])
    peak = terms.max(axis=-1, keepdims=True)
    terms -= peak
    return terms, peak


def _convolve(a: np.ndarray, b: np.ndarray, length: int) -> np.ndarray:
    """The first `length` entries of each pair of rows' convolution, on plain numbers, not logs."""
    if len(a) == 1:
        return np.convolve(a[0], b[0])[None, :length]
    short, long = sorted((a, b), key=lambda rows: rows.shape[1])
    width = short.shape[1]
    windows = sliding_window_view(np.pad(long, [(0, 0), (width - 1, width - 1)]), width, axis=1)
    return np.einsum("rkj,rj->rk", windows[:, :length], short[:, ::-1].copy())


def _multiply_in_pieces(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the product of two polynomials that no single tilt brings into range.

    The product's log coefficients are cut into stretches that are nearly linear, and each stretch
    has its own tilt.
    """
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
            tilted, peak = _tilted(factor, tilt)
            low, high = np.flatnonzero(tilted > -reach)[[0, -1]]
            parts.append(np.exp(tilted[low : high + 1]))
            first, shift = first + low, shift + peak[0]
        powers = np.arange(start, min(start + len(stretch) + 1, len(out)))
        out[powers] = np.log(np.convolve(*parts)[powers - first]) + shift - tilt * powers
        start = powers[-1] + 1
