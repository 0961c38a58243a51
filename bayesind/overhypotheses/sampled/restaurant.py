"""Auxiliary variables that make a kind's alpha and beta conjugate.

They are those of the Chinese restaurant representation (Escobar and West 1995; Teh et al. 2006),
and come from two identities, in which s is a Stirling number of the first kind:

    (a)_y = sum_m |s(y, m)| a^m
    1 / (alpha)_n = int exp(-alpha t) (1 - exp(-t))^(n - 1) dt / Gamma(n)

Each cell of the counts gets an m, the number of restaurant tables at which its y observations sit.
Each group gets a t in each dimension, called its time because it acts as a Poisson exposure. Given
these, a group's likelihood is prod_v (alpha beta_v)^m_v exp(-alpha t), so a kind's sufficient
statistics are its groups' sums of m and t.
"""

import numpy as np
from jaxtyping import Float
from scipy.special import gammaln

from bayesind.numerics.variates import log_gamma
from bayesind.overhypotheses.counts.counts import Counts

Statistics = Float[np.ndarray, "*row statistic"]
"""The sufficient statistics of a group or a kind: m by value, t by dimension, and its size."""
Alpha = Float[np.ndarray, "*row dimension"]
Beta = Float[np.ndarray, "*row value"]

# This many observations of a cell are seated one by one. Later ones seldom open a table.
DIRECT = 32


class Restaurant:
    """The counts, with all dimensions side by side, and the priors."""

    def __init__(self, counts: Counts, rate: float, concentration: float) -> None:
        self.rate, self.concentration = rate, concentration
        self.cells = np.hstack(counts.arrays)
        # Each dimension's number of values and first column, and each column's dimension.
        self.sizes = np.array([len(values) for values in counts.values])
        self._starts = np.cumsum(self.sizes) - self.sizes
        self.owner = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self.totals = self.by_dimension(self.cells)
        # The priors' normalising constants, which enter `log_weight` once for each kind.
        self._log_norm = np.log(concentration) + (gammaln(self.sizes) + np.log(rate)).sum()
        # For each observation that is seated singly: its cell, and how many came before it. The
        # first in a cell always opens a table, so counts [3, 2] give [0, 0, 1] and [1, 2, 1].
        later = np.clip(self.cells.ravel() - 1, 0, DIRECT - 1).astype(np.int64)
        cell = np.repeat(np.arange(len(later)), later)
        self._seats = cell, 1.0 + np.arange(len(cell)) - (np.cumsum(later) - later)[cell]

    def by_dimension(self, x: Float[np.ndarray, "*row value"]) -> Float[np.ndarray, "*row _d"]:
        """Sum the last axis over the values of each dimension."""
        return np.add.reduceat(x, self._starts, axis=-1)

    def draw_statistics(self, alpha: Alpha, beta: Beta, rng: np.random.Generator) -> Statistics:
        """Draw each group's m and t. `alpha` and `beta` have a row per group: those of its kind."""
        tables = self._draw_tables((alpha[:, self.owner] * beta).ravel(), rng)
        # exp(-t) ~ Beta(alpha, n), which underflows for a small alpha unless built in logs.
        odds = np.log(rng.standard_gamma(np.maximum(self.totals, 1))) - log_gamma(alpha, rng)
        time = np.logaddexp(0, odds) * (self.totals > 0)
        return np.hstack([tables.reshape(beta.shape), time, np.ones((len(time), 1))])

    def posterior(self, sums: Statistics) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The shape and rate of alpha's Gamma distribution, and the weights of beta's Dirichlet."""
        tables, time = sums[..., : len(self.owner)], sums[..., len(self.owner) : -1]
        return 1 + self.by_dimension(tables), self.rate + time, 1 + tables

    def draw_parameters(self, sums: Statistics, rng: np.random.Generator) -> tuple[Alpha, Beta]:
        """Draw each kind's alpha and beta, given the sums of its groups' statistics."""
        shape, rate, weights = self.posterior(sums)
        shares = rng.standard_gamma(weights)
        return rng.standard_gamma(shape) / rate, shares / self.by_dimension(shares)[..., self.owner]

    def log_weight(self, sums: Statistics) -> Float[np.ndarray, "*row"]:
        """A kind's factor in the posterior of the partition, with alpha and beta integrated out."""
        shape, rate, weights = self.posterior(sums)
        each = gammaln(shape) - shape * np.log(rate) - gammaln(shape + self.sizes - 1)
        return each.sum(-1) + gammaln(weights).sum(-1) + gammaln(sums[..., -1]) + self._log_norm

    def coefficients(self, sums: Statistics) -> Statistics:
        """The coefficients of a group's statistics in its log probability of joining a kind.

        Posterior means stand in for the parameters, so this serves proposals only.
        """
        shape, rate, weights = self.posterior(sums)
        alpha = shape / rate
        mean = weights * (alpha / (shape + self.sizes - 1))[..., self.owner]
        return np.concatenate([np.log(mean), -alpha, np.log(sums[..., -1:])], axis=-1)

    def _draw_tables(self, a: Float[np.ndarray, " cell"], rng: np.random.Generator) -> np.ndarray:
        """Draw each cell's m, the number of its observations that open a table.

        After j observations, the next one does so with probability a / (a + j).
        """
        counts, (cell, before) = self.cells.ravel(), self._seats
        opens = rng.random(len(cell)) * (a[cell] + before) < a[cell]
        tables = (counts > 0) + np.bincount(cell, opens, len(a))
        # Past `DIRECT`, sample by thinning: take a geometric jump at the current chance, which only
        # falls, and accept the observation reached with the ratio of its true chance to that one.
        cell = np.flatnonzero(counts > DIRECT)
        before = np.full(len(cell), float(DIRECT))
        while len(cell):
            weight = a[cell]
            at = before + np.floor(rng.standard_exponential(len(cell)) / np.log1p(weight / before))
            inside = at < counts[cell]
            tables[cell] += inside & (rng.random(len(cell)) * (weight + at) < weight + before)
            cell, before = cell[inside], at[inside] + 1
        return tables
