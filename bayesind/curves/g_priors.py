"""Bayes factors against the constant curve under Zellner's g-prior and its mixtures over g.

With n points, degree k and the unexplained share q = SSE_k / SSE_0,
BF(g) = (1 + g)^((n - 1 - k) / 2) (1 + g q)^(-(n - 1) / 2).

The g-prior is from Zellner (1986). The mixtures are those of Zellner & Siow (1980) and the hyper-g
prior of Liang, Paulo, Molina, Clyde & Berger (2008), with a = 3.

These functions compute with the library of their arguments: NumPy for one data set, which then
waits for no compiler, and JAX inside the compiled batch.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Float

from bayesind.numerics.arrays import AnyArray, namespace
from bayesind.numerics.quadrature import fixed_size_rule

Values: TypeAlias = Float[AnyArray, "..."]

# These lengths of continued fraction and series give an error under 1e-11 up to degree 100.
FRACTION_TERMS = 48
SERIES_TERMS = 20
MOST_IN_CLOSED_FORM = 100
# The peak of the integrand is sought among these values of log g. The integral then covers the
# range in which its log is within DEPTH of the peak.
SEARCH_GRID = np.linspace(-40.0, 110.0, 76)
DEPTH = 26.0


class Sizes(NamedTuple):
    """What the Bayes factors need of the number of points and the degrees."""

    points: float
    degree: Float[np.ndarray, "degree 1"]
    log_beta: Float[np.ndarray, "degree 1"]
    """log B(p, b) for p = (k + 1) / 2 and b = (n - k - 2) / 2; at b = 0, B's finite part."""

    @classmethod
    def of(cls, points: int, degrees: np.ndarray) -> "Sizes":
        log_beta = [[_log_beta((k + 1) / 2, (points - k - 2) / 2)] for k in degrees.tolist()]
        return cls(float(points), degrees[:, None].astype(np.float64), np.array(log_beta))


LogDensity = Callable[[Values, float], Values]


def log_bayes_factor(g: Values | float, q: Values, sizes: Sizes) -> Values:
    """log BF(g), arranged so that two terms of the size of n log g do not cancel."""
    xp = namespace(q)
    gain = xp.log1p(g * (1 - q) / (1 + g * q))
    return (sizes.points - 1) / 2 * gain - sizes.degree / 2 * xp.log1p(g)


def hyper_g_density(log_g: Values, points: float) -> Values:
    """The log density of log g when g has the density (1 + g)^(-3/2) / 2."""
    xp = namespace(log_g)
    return log_g - 1.5 * xp.log1p(xp.exp(log_g)) - math.log(2)


def zellner_siow_density(log_g: Values, points: float) -> Values:
    """The log density of log g when g is InverseGamma(1/2, n/2)."""
    xp = namespace(log_g)
    return (xp.log(points / (2 * math.pi)) - log_g - points / xp.exp(log_g)) / 2


def node_count(points: int, degree: int) -> int:
    """How many quadrature nodes to use for the integral over g.

    With one residual degree of freedom, the integrand is a plateau of width -log q, and needs more.
    """
    return 256 if points == degree + 2 else 144


def quadrature(
    density: LogDensity, q: Float[AnyArray, "degree set"], sizes: Sizes, nodes: int
) -> tuple[Values, Values, Values]:
    """Integrate BF(g) over a prior for g, by the trapezoid rule in log g.

    Returns the log of the integral, the nodes g, and each node's posterior probability.
    """
    xp = namespace(q)

    def integrand(log_g: Values) -> Values:
        return log_bayes_factor(xp.exp(log_g), q, sizes) + density(log_g, sizes.points)

    grid = xp.asarray(SEARCH_GRID)[:, None, None]
    log_integral, log_g, shares = fixed_size_rule(integrand, grid, nodes, DEPTH)
    return log_integral, xp.exp(log_g), shares


def log_hyper_g(q: Float[AnyArray, "degree set"], sizes: Sizes) -> Values:
    """The log Bayes factor under the hyper-g prior, in closed form: much faster than quadrature.

    For degree k and n points, let r = R^2 = 1 - q, p = (k + 1) / 2 and b = (n - k - 2) / 2. The
    factor is B_r(p, b) / (2 r^p q^b), where B_r is the incomplete beta function. The continued
    fraction of DLMF 8.17.22 gives that ratio directly, so nothing overflows. For large r it
    converges slowly, and B_r(p, b) = B(p, b) - B_q(b, p) is used instead.
    """
    xp = namespace(q)
    p, b = (sizes.degree + 1) / 2, (sizes.points - sizes.degree - 2) / 2
    # The fraction converges quickly for r up to a little past the mean of Beta(p, b).
    direct = 1 - q <= (p + 3) / (p + b + 6)
    safe_b = xp.where(b > 0, b, 1.0)
    near, far = _fraction_terms(p, b), _fraction_terms(safe_b, p)
    fraction = xp.ones_like(q)
    for term in reversed(range(FRACTION_TERMS)):
        fraction = 1 + xp.where(direct, near[term] * (1 - q), far[term] * q) / fraction

    q = xp.where(direct, 0.5, q)
    log_q = xp.log(q)
    log_scale = -p * xp.log1p(-q) - b * log_q
    log_whole = log_scale + xp.where(b > 0, sizes.log_beta, 0.0)
    # With one residual degree of freedom, b = 0: B_r(p, 0) is -log q plus a power series in q.
    series = xp.zeros_like(q)
    for j in range(SERIES_TERMS, 0, -1):
        series = q * ((j - p) / j) * (1 / j + series)
    share = xp.where(
        b > 0, 1 - xp.exp(-log_whole) / (safe_b * fraction), sizes.log_beta - log_q - series
    )
    factor = xp.where(direct, 1 / (p * fraction), share)
    return xp.where(direct, 0.0, log_whole) + xp.log(factor / 2)


def _fraction_terms(a: Values, b: Values) -> Values:
    """The numerators d_j of the incomplete beta function's continued fraction, divided by x.

    The fraction is x^a (1 - x)^b / (a B_x(a, b)) = 1 + d_1 / (1 + d_2 / (1 + ...)).
    """
    j = np.arange(1.0, FRACTION_TERMS + 1)[:, None, None]
    m = j // 2
    top = namespace(a).where(j % 2 == 0, m * (b - m), -(a + m) * (a + b + m))
    return top / ((a + j - 1) * (a + j))


def _log_beta(p: float, b: float) -> float:
    """log B(p, b). At b = 0, where B is infinite, it is the limit of B(p, b) - 1 / b itself."""
    if b > 0:
        return math.lgamma(p) + math.lgamma(b) - math.lgamma(p + b)
    # The limit of B(p, b) - 1 / b is digamma(1) - digamma(p).
    return (p % 1) * math.log(16) - sum(1 / (p - j) for j in range(1, math.ceil(p)))
