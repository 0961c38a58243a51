"""Auxiliary variables that make a kind's alpha and beta conjugate.

    (a)_y = sum_m |s(y, m)| a^m
    1 / (alpha)_n = int exp(-alpha t) (1 - exp(-t))^(n - 1) dt / Gamma(n)

Given each cell's m (its "tables") and each group's t (its "time"), a group's likelihood is
prod_v (alpha beta_v)^m_v exp(-alpha t), so a kind needs only its groups' sums of m and t.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int
from scipy.special import gammaln

from bayesind.numerics.variates import log_gamma
from bayesind.overhypotheses.counts.counts import Counts

Statistics = Float[np.ndarray, "*row statistic"]
"""Tables by value, then time by dimension, then the number of groups."""

DIRECT = 32  # observations per cell that are seated one by one


@dataclass(frozen=True)
class Restaurant:
    """The counts, with all dimensions side by side, and the priors."""

    counts: Counts
    rate: float
    concentration: float

    @cached_property
    def cells(self) -> Float[np.ndarray, "group value"]:
        return np.hstack(self.counts.arrays)

    @cached_property
    def sizes(self) -> Int[np.ndarray, " dimension"]:
        return np.array([len(values) for values in self.counts.values])

    @cached_property
    def owner(self) -> Int[np.ndarray, " value"]:
        """Each value's dimension."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def totals(self) -> Float[np.ndarray, "group dimension"]:
        return self.by_dimension(self.cells)

    def by_dimension(self, x: Float[np.ndarray, "*row value"]) -> Float[np.ndarray, "*row _d"]:
        return np.add.reduceat(x, self._starts, axis=-1)

    def draw_statistics(
        self,
        alpha: Float[np.ndarray, "group dimension"],
        beta: Float[np.ndarray, "group value"],
        rng: np.random.Generator,
    ) -> Statistics:
        """Each group's tables and time, given its kind's parameters."""
        tables = self._draw_tables((alpha[:, self.owner] * beta).ravel(), rng)
        # exp(-t) ~ Beta(alpha, n), which underflows for a small alpha unless built in logs.
        odds = np.log(rng.standard_gamma(np.maximum(self.totals, 1))) - log_gamma(alpha, rng)
        time = np.logaddexp(0, odds) * (self.totals > 0)
        return np.hstack([tables.reshape(beta.shape), time, np.ones((len(time), 1))])

    def posterior(self, sums: Statistics) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The shape and rate of alpha's Gamma distribution, and the weights of beta's Dirichlet."""
        tables, time = sums[..., : len(self.owner)], sums[..., len(self.owner) : -1]
        return 1 + self.by_dimension(tables), self.rate + time, 1 + tables

    def draw_parameters(
        self, sums: Statistics, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        shape, rate, weights = self.posterior(sums)
        shares = rng.standard_gamma(weights)
        return rng.standard_gamma(shape) / rate, shares / self.by_dimension(shares)[..., self.owner]

    def log_weight(self, sums: Statistics) -> Float[np.ndarray, "*row"]:
        """A kind's factor in the posterior of the partition, with alpha and beta integrated out."""
        shape, rate, weights = self.posterior(sums)
        each = gammaln(shape) - shape * np.log(rate) - gammaln(shape + self.sizes - 1)
        return each.sum(-1) + gammaln(weights).sum(-1) + gammaln(sums[..., -1]) + self._log_empty

    def slopes(self, sums: Statistics) -> Statistics:
        """What a group's statistics are multiplied by in its log probability of joining a kind.

        Posterior means stand in for the parameters, so this serves proposals only.
        """
        shape, rate, weights = self.posterior(sums)
        alpha = shape / rate
        mean = weights * (alpha / (shape + self.sizes - 1))[..., self.owner]
        return np.concatenate([np.log(mean), -alpha, np.log(sums[..., -1:])], axis=-1)

    @cached_property
    def _starts(self) -> Int[np.ndarray, " dimension"]:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def _log_empty(self) -> float:
        return np.log(self.concentration) + (gammaln(self.sizes) + np.log(self.rate)).sum()

    @cached_property
    def _seats(self) -> tuple[np.ndarray, np.ndarray]:
        """For each observation that is seated singly: its cell, and how many came before it."""
        later = np.clip(self.cells.ravel() - 1, 0, DIRECT - 1).astype(np.int64)
        cell = np.repeat(np.arange(len(later)), later)
        return cell, 1.0 + np.arange(len(cell)) - (np.cumsum(later) - later)[cell]

    def _draw_tables(self, a: Float[np.ndarray, " cell"], rng: np.random.Generator) -> np.ndarray:
        """After j observations, the next opens a table with probability a / (a + j)."""
        counts, (cell, before) = self.cells.ravel(), self._seats
        opens = rng.random(len(cell)) * (a[cell] + before) < a[cell]
        tables = (counts > 0) + np.bincount(cell, opens, len(a))
        # Further on, skip to the next candidate at the current rate, and thin to the true one.
        cell = np.flatnonzero(counts > DIRECT)
        before = np.full(len(cell), float(DIRECT))
        while len(cell):
            weight = a[cell]
            at = before + np.floor(rng.standard_exponential(len(cell)) / np.log1p(weight / before))
            inside = at < counts[cell]
            tables[cell] += inside & (rng.random(len(cell)) * (weight + at) < weight + before)
            cell, before = cell[inside], at[inside] + 1
        return tables
