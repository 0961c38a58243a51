"""p(counts | alpha) with theta and beta integrated out, for one or many sets of groups.

For each value v, prod_i (alpha beta_v)_{y_iv} is a polynomial in alpha beta_v. Its power m_v is the
number of restaurant tables that serve v in the Chinese restaurant franchise (Teh et al. 2006),
which is all that "table" means in this file. Under beta ~ Dirichlet(1) over V values,

    E[prod beta_v^m_v] = (V - 1)! prod m_v! / (V - 1 + sum m_v)!.

So each coefficient is weighted by m_v!, the values' polynomials are multiplied, and a polynomial in
alpha is left. It grows long, and the route slow, with many groups or a large alpha.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from jaxtyping import Bool, Float
from numpy.random import Generator
from scipy.special import gammaln

from bayesind.numerics import polynomials as poly
from bayesind.numerics.polynomials import Polynomials
from bayesind.numerics.quadrature import NEGLIGIBLE, Nodes
from bayesind.numerics.rising import log_rising, scaled_log_rising
from bayesind.numerics.variates import categorical, dirichlet
from bayesind.overhypotheses.sequences import CountArray

Sets = Bool[np.ndarray, "row group"]
# A log for each set of groups at each node in alpha.
AtNodes = Float[np.ndarray, "row node"]
ByDraw = Float[np.ndarray, " draw"]
BetaDraws = Float[np.ndarray, "draw value"]


def needed_length(counts: CountArray, largest_alpha: float) -> int:
    """How many coefficients matter: the expected number of tables, plus a wide margin.

    That number grows only as alpha log n, so even huge counts need few coefficients.
    """
    spare = counts.sum(axis=1) - np.count_nonzero(counts, axis=1)
    alpha = largest_alpha + 1
    mean = alpha * np.log1p(spare / alpha).sum()
    return 1 + int(min(spare.sum(), mean + 10 * mean**0.5 + 50))


def distinct_values(counts: CountArray) -> tuple[np.ndarray, np.ndarray]:
    """The values to compute with, and each value's place among them.

    Values that no group has shown are interchangeable, so the first stands for them all. Column
    totals of [3, 0, 5, 0] give the values [0, 1, 2] and the places [0, 1, 2, 1].
    """
    seen = counts.sum(axis=0) > 0
    return np.unique(np.where(seen, np.arange(len(seen)), seen.argmin()), return_inverse=True)


class Likelihood:
    """The likelihood of alpha in each row of `members`, a set of groups.

    `columns` has, for each of `distinct_values`, each set's product of `poly.rising`.
    The groups' `log_scale` is left out: it is constant, and large enough to cost digits.
    """

    def __init__(
        self, counts: CountArray, members: Sets, columns: Sequence[Polynomials], length: int
    ) -> None:
        self.size, self.length = counts.shape[1], length
        values, self.places = distinct_values(counts)
        inside = members.astype(float)
        # Each group that shows a value has at least one table for it; powers count from there.
        self.lowest = (inside @ (counts[:, values] > 0)).astype(np.int64)
        self.factors = [
            column + _log_gamma(self.lowest[:, place] + 1, column)
            for place, column in enumerate(columns)
        ]
        self.tables = self.lowest.sum(axis=1)
        self.joint = poly.trimmed(poly.product(self.factors, length))

        distinct, where = np.unique(counts, return_inverse=True)
        first_table = scaled_log_rising(1.0, distinct) - np.log(np.maximum(distinct, 1))
        self.constant = inside @ first_table[where].sum(axis=1)
        self.totals, where = np.unique(counts.sum(axis=1), return_inverse=True)
        self.repeats = np.zeros((len(members), len(self.totals)))
        np.add.at(self.repeats.T, where, inside.T)

    def __call__(self, log_alpha: Nodes) -> AtNodes:
        below = self.repeats @ scaled_log_rising(np.exp(log_alpha), self.totals[:, None])
        above = self._average(self.joint, 0, log_alpha) + np.outer(self.tables, log_alpha)
        return above - below + self.constant[:, None]

    def beta_moment(self, order: int, log_alpha: Nodes) -> Float[np.ndarray, "row node distinct"]:
        """E[beta_v^order | alpha]. The further powers of beta_v turn m_v! into (m_v + order)!.

        Unseen values share one column, so index by `places` after any sum over rows.
        """
        base, moments = self._average(self.joint, 0, log_alpha), []
        for place, others in enumerate(self._without_each(self.factors, poly.ONE)):
            factor, start = self.factors[place], self.lowest[:, place] + 1
            raised = factor + (_log_gamma(start + order, factor) - _log_gamma(start, factor))
            joint = poly.multiply(others, raised, self.length)
            moments.append(np.exp(self._average(joint, order, log_alpha) - base))
        return np.stack(moments, axis=-1)

    def mean_beta(self, log_alpha: Nodes) -> Float[np.ndarray, "row node distinct"]:
        """E[beta | alpha], rescaled so that rounding does not keep it from summing to 1."""
        means = self.beta_moment(1, log_alpha)
        return means / (means @ np.bincount(self.places).astype(float))[..., None]

    def log_sets(self, value: int, size: int, log_alpha: Nodes) -> Iterator[AtNodes]:
        """log E[theta^s (1 - theta)^(size - s) | alpha] in a new group, for s = 0..size.

        The other values act as one value, whose prior weight is their number.
        """
        place = self.places[value]
        others = poly.product(self.factors[:place] + self.factors[place + 1 :], self.length)
        own = self.lowest[:, place]
        base = self._average(self.joint, 0, log_alpha) + log_rising(np.exp(log_alpha), size)
        for has in range(size + 1):
            having = _with_group(self.factors[place], own + 1, has)
            lacking = _with_group(others, self.tables - own + self.size - 1, size - has)
            # The new group opens a first table for each of the two sides that it shows.
            joint, opened = poly.multiply(having, lacking), (has > 0) + (has < size)
            yield self._average(joint, opened, log_alpha) + opened * log_alpha - base

    def sample_beta(self, log_alpha: ByDraw, rng: Generator) -> BetaDraws:
        """Draw beta for each alpha, in the first set of groups.

        This draws the total number of tables, then their split among the values, and then beta from
        its Dirichlet posterior given those numbers.
        """
        weights = (self.joint - _log_gamma(self.tables + self.size, self.joint))[0]
        left = _draw_power(weights, np.multiply, log_alpha, rng)
        tables = np.zeros((len(log_alpha), len(self.factors)))
        for place in reversed(range(len(self.factors))):
            rest = functools.partial(_remaining, np.append(self._before[place], -np.inf))
            taken = _draw_power(self.factors[place][0], rest, left, rng)
            tables[:, place], left = taken + self.lowest[0, place], left - taken
        return dirichlet(1 + tables[:, self.places], rng)

    @functools.cached_property
    def _before(self) -> list[Polynomials]:
        """For each value, the product of the factors of the values before it."""
        multiply = functools.partial(poly.multiply, length=self.length)
        return list(itertools.accumulate(self.factors[:-1], multiply, initial=poly.ONE))

    def _average(self, weighted: Polynomials, extra: int, log_alpha: Nodes) -> np.ndarray:
        """The log of the Dirichlet(1) average of a polynomial with `extra` more powers of beta."""
        weighted = poly.trimmed(weighted)
        norm = _log_gamma(self.tables + extra + self.size, weighted) - gammaln(self.size)
        return poly.evaluate(weighted - norm, log_alpha)

    def _without_each(
        self, factors: list[Polynomials], outer: Polynomials
    ) -> Iterator[Polynomials]:
        """Yield `outer` times all the factors but the first, all but the second, and so on.

        Halving the list lets these products share most of their multiplications.
        """
        if len(factors) == 1:
            yield outer
            return
        halves = factors[: len(factors) // 2], factors[len(factors) // 2 :]
        for half, other in (halves, halves[::-1]):
            rest = poly.multiply(outer, poly.product(other, self.length), self.length)
            yield from self._without_each(half, poly.trimmed(rest))


def _log_gamma(start: np.ndarray, like: Polynomials) -> Polynomials:
    """log Gamma(start + power), for each row's start and each power of `like`."""
    low = start.min()
    lookup = gammaln(np.arange(low, start.max() + like.shape[1]))
    return lookup[(start - low)[:, None] + np.arange(like.shape[1])]


def _draw_power(
    logs: np.ndarray, log_factor: Callable[..., np.ndarray], by: np.ndarray, rng: Generator
) -> np.ndarray:
    """For each b in `by`, draw a power m with the log weight logs[m] + log_factor(b, m).

    A larger b favours larger powers, so the extreme two show which powers can occur.
    """
    extremes = logs + log_factor(np.array([[by.min()], [by.max()]]), np.arange(len(logs)))
    likely = extremes > extremes.max(axis=1, keepdims=True) - NEGLIGIBLE
    low, high = np.flatnonzero(likely.any(axis=0))[[0, -1]]
    powers = np.arange(low, high + 1)
    return low + categorical(logs[powers] + log_factor(by[:, None], powers), rng)


def _remaining(padded: np.ndarray, total: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """The coefficient of the power total - taken. Out of range, it is the padding of -inf."""
    return padded[np.clip(total - taken, -1, len(padded) - 1)]


def _with_group(weighted: Polynomials, start: np.ndarray, count: int) -> Polynomials:
    """Multiply a polynomial by (x)_count, the factor of a new group.

    Its coefficients come weighted by Gamma(start + power). That weight is removed for the product,
    and then put back with the new group's first table counted.
    """
    if count == 0:
        return weighted
    plain = poly.multiply(weighted - _log_gamma(start, weighted), poly.rising(count, count))
    return plain + _log_gamma(start + 1, plain) + gammaln(count)
