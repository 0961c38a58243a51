"""Integrals over a positive quantity, by the trapezoid rule in its log.

For a smooth integrand that dies away at both ends, that rule converges exponentially (Trefethen and
Weideman 2014). Two of the rules here space their nodes as log x = origin + t - exp(-t), with t
evenly spaced. This is Takahasi and Mori's double-exponential substitution: it crosses the long tail
towards x = 0 in a few nodes.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

Nodes = Float[np.ndarray, " node"]
# Cumulative probabilities, or a number for each of them.
Levels = Float[np.ndarray, " level"]
# From the nodes in log x to the logs of several integrands there, a row for each.
LogIntegrands = Callable[[Nodes], Float[np.ndarray, "row node"]]

# A term that is this many nats below the largest changes no digit of a float64 sum.
NEGLIGIBLE = 45.0
# The lowest t, where log x is 44 below the origin.
LEFT_END = -3.7
# The most nodes in the first, coarse look for the peak.
FIRST_NODES = 256
# Up to this x s and this power m, x^m exp(-x s) is close to a polynomial of low degree.
POLYNOMIAL_RANGE, MOST_POLYNOMIAL_POWER = 16.0, 16


class Substitution(NamedTuple):
    """log x as a function of t, in which the nodes are evenly spaced."""

    origin: float
    """A log x below which the integrands have no features, and only fall off."""
    tail: float = math.inf
    """A log x above which they have none either. That tail too is crossed in a few nodes."""
    ceiling: float = math.inf
    """A limit that x approaches smoothly, for an integral that stops there."""

    def __call__(self, t: Nodes) -> tuple[Nodes, Nodes]:
        """log x, and the log of its derivative."""
        left, right = np.exp(-t), np.exp(self.origin + t - self.tail)
        free = self.origin + t - left + right
        bend = np.logaddexp(0, free - math.log(self.ceiling))
        return -np.logaddexp(-free, -math.log(self.ceiling)), np.log1p(left + right) - bend


@dataclass(frozen=True)
class Quadrature:
    """A rule for several integrands at once, each a prior times a likelihood."""

    substitution: Substitution
    t: Nodes
    log_terms: Float[np.ndarray, "row node"]
    """The log of each node's weight times the integrand there."""

    @classmethod
    def at(cls, x: float, log_likelihood: LogIntegrands) -> "Quadrature":
        """The rule of one node, for a prior that is certain of x."""
        return cls(Substitution(np.log(x) + 1), np.zeros(1), log_likelihood(np.log([x])))

    @classmethod
    def around_peak(
        cls, log_integrand: LogIntegrands, substitution: Substitution, end: float, curvature: float
    ) -> "Quadrature":
        """Find where the integrands matter on a coarse grid, and refine only that range.

        Args:
            log_integrand: the log of each density over x, as a function of log x.
            substitution: how the nodes are spaced.
            end: the origin plus a t beyond which the integrands are negligible.
            curvature: a bound on how sharply their logs bend at a peak, as functions of log x.
        """
        low, high = LEFT_END, end - substitution.origin + 0.1
        fine = 0.5 / np.sqrt(curvature + 10)
        step = max(fine, (high - low) / FIRST_NODES)
        while True:
            t = np.arange(low, high + step, step)
            log_x, log_slope = substitution(t)
            terms = log_integrand(log_x) + (np.log(step) + log_slope + log_x)
            # A peak can hide between coarse nodes, by at most what its curvature allows.
            floor = terms.max(axis=1, keepdims=True) - NEGLIGIBLE - curvature * step**2
            first, last = np.flatnonzero((terms > floor).any(axis=0))[[0, -1]]
            if step == fine:
                return cls(substitution, t[first : last + 1], terms[:, first : last + 1])
            low, high = max(t[first] - step, LEFT_END), t[last] + step
            step = max(fine, step / 4)

    @cached_property
    def log_nodes(self) -> Nodes:
        return self.substitution(self.t)[0]

    @cached_property
    def log_integrals(self) -> Float[np.ndarray, " row"]:
        peak = self.log_terms.max(axis=1)
        return peak + np.log(np.exp(self.log_terms - peak[:, None]).sum(axis=1))

    @property
    def log_shares(self) -> Float[np.ndarray, "row node"]:
        """The log of each node's share of the integral, which is its posterior probability."""
        return self.log_terms - self.log_integrals[:, None]

    def quantiles(self, levels: Levels) -> Levels:
        """Quantiles of the variable of integration, if the first integrand is its density.

        Sinc interpolation between the nodes is as accurate as the rule itself. Newton's method
        inverts its integral.
        """
        from scipy.special import sici

        mass, nodes = np.exp(self.log_shares[0]), np.arange(len(self.t))
        position = np.interp(levels, np.cumsum(mass) - mass / 2, nodes)
        for _ in range(4):
            offsets = position[:, None] - nodes
            excess = 0.5 + sici(np.pi * offsets)[0] @ mass / np.pi - levels
            position -= np.clip(excess / np.maximum(np.sinc(offsets) @ mass, 1e-12), -0.5, 0.5)
        t = self.t[0] + position * (self.t[-1] - self.t[0]) / nodes[-1]
        return np.exp(self.substitution(t)[0])


@functools.cache
def inverse_power_rule(largest: int, most_power: int) -> tuple[Nodes, Nodes]:
    """Nodes x and log weights for 1 / s^m = integral of x^m exp(-x s) d(log x) / Gamma(m).

    The rule is good to 1e-12 for s from 1 to `largest` and m from 1 to `most_power`. Its step
    follows the width of the narrowest integrand, which is 1 / sqrt(most_power). The nodes ascend.
    """
    spread = 8.2 * math.sqrt(most_power)
    step = 2 * math.pi / (spread + 15)
    origin = -math.log(largest) - 1.5
    t = np.arange(-3.5, math.log(most_power + spread + 30) - origin + step, step)
    nodes, steps = np.exp(origin + t - np.exp(-t)), step * (1 + np.exp(-t))
    # About half of the nodes are so near 0 that every integrand is nearly a polynomial there.
    near = nodes * largest < POLYNOMIAL_RANGE
    if most_power <= MOST_POLYNOMIAL_POWER:
        few, weights = gauss_rule(nodes[near], (steps * nodes)[near], 12 + most_power // 2)
        nodes, steps = np.append(few, nodes[~near]), np.append(weights / few, steps[~near])
    return nodes, np.log(steps)


def gauss_rule(
    nodes: Nodes, weights: Nodes, count: int
) -> tuple[Float[np.ndarray, " few"], Float[np.ndarray, " few"]]:
    """A rule of `count` nodes that gives the same sums for polynomials of degree 2 count - 1.

    Its nodes are the eigenvalues of the Jacobi matrix (Golub and Welsch 1969).
    """
    polynomials = np.polynomial.chebyshev.chebvander(2 * nodes / nodes.max() - 1, count - 1)
    basis = np.linalg.qr(np.sqrt(weights)[:, None] * polynomials).Q
    few, vectors = np.linalg.eigh(basis.T @ (nodes[:, None] * basis))
    return few, weights.sum() * vectors[0] ** 2


def fixed_size_rule(
    log_integrand: Callable[[Any], Any], grid: Float[Any, "coarse ..."], nodes: int, depth: float
) -> tuple[Float[Any, "*batch"], Float[Any, "node *batch"], Float[Any, "node *batch"]]:
    """The logs of a batch of integrals, their nodes, and each node's share of its integral.

    Each integral gets the same number of evenly spaced nodes, so this runs under `jit` as well as
    in NumPy. They span the part of the evenly spaced `grid` on which the integrand is within
    `depth` nats of its peak.
    """
    xp, coarse, spacing = grid.__array_namespace__(), log_integrand(grid), grid[1] - grid[0]
    matters = coarse >= coarse.max(axis=0) - depth
    low = xp.where(matters, grid, xp.inf).min(axis=0) - spacing
    step = (xp.where(matters, grid, -xp.inf).max(axis=0) + spacing - low) / (nodes - 1)
    points = low + step * xp.arange(nodes, dtype=step.dtype).reshape(-1, *grid.shape[1:])
    fine = log_integrand(points)
    peak = fine.max(axis=0)
    heights = xp.exp(fine - peak)
    total = heights.sum(axis=0)
    return peak + xp.log(total * step), points, heights / total
