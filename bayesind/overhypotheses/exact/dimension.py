"""One dimension's exact posterior of alpha and beta, given which groups make up a kind."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import logsumexp

from bayesind.compute import sizes
from bayesind.errors import InputError
from bayesind.numerics.quadrature import Levels, Nodes, Quadrature
from bayesind.overhypotheses.alpha_prior import Rate
from bayesind.overhypotheses.exact import products
from bayesind.overhypotheses.exact.alpha import integrate_alpha, largest_alpha
from bayesind.overhypotheses.exact.known_beta import KnownBeta
from bayesind.overhypotheses.exact.likelihood import Likelihood, distinct_values, needed_length
from bayesind.overhypotheses.sequences import ByValue, CountArray, log_scale
from bayesind.progress import progress

# A row for each set of groups that might be a kind, which is True for the groups in it.
Members = Bool[np.ndarray, "kind group"]
AlphaAndBeta = tuple[Float[np.ndarray, " draw"], Float[np.ndarray, "draw value"]]
ByKind = Float[np.ndarray, " kind"]

# Beta is drawn for this many neighbouring values of alpha at a time.
DRAWN_TOGETHER = 250
# Past this estimated time, an exact route is refused.
MOST_SECONDS = 120.0


@dataclass(frozen=True)
class GivenKinds:
    """The posterior within each of a batch of kinds, with alpha at the nodes of a quadrature."""

    likelihood: Likelihood | KnownBeta
    rule: Quadrature
    fixed_alpha: float | None

    @property
    def alpha(self) -> Nodes:
        """The value of alpha at each node."""
        return np.array([self.fixed_alpha]) if self.fixed_alpha else np.exp(self.rule.log_nodes)

    @property
    def weights(self) -> Float[np.ndarray, "kind node"]:
        """The posterior probability of each node."""
        weights = np.exp(self.rule.log_shares)
        return weights / weights.sum(axis=1, keepdims=True)

    @cached_property
    def beta(self) -> Float[np.ndarray, "kind node distinct"]:
        """E[beta | alpha]. Index the last axis by `likelihood.places` to get every value."""
        return self.likelihood.mean_beta(self.rule.log_nodes)

    def log_sets(self, value: int, size: int) -> Float[np.ndarray, "kind members"]:
        """`sequences.log_sets` for a new group that joins each kind, with alpha averaged out."""
        given_alpha = self.likelihood.log_sets(value, size, self.rule.log_nodes)
        return np.column_stack([logsumexp(logs + self.rule.log_shares, 1) for logs in given_alpha])

    def alpha_quantiles(self, levels: Levels) -> Levels:
        """Alpha's quantiles in the first kind."""
        if self.fixed_alpha:
            return np.full(len(levels), self.fixed_alpha)
        return self.rule.quantiles(levels)

    def sample(self, size: int, rng: np.random.Generator) -> AlphaAndBeta:
        """Independent draws of alpha and beta in the first kind."""
        # Draws with a similar alpha need similar terms of the polynomials, so they are sorted.
        levels = np.sort(rng.random(size))
        alphas = [self.alpha_quantiles(levels[some]) for some in sizes.slices(size, DRAWN_TOGETHER)]
        betas = [self.likelihood.sample_beta(np.log(alpha), rng) for alpha in alphas]
        order = rng.permutation(size)
        return np.concatenate(alphas)[order], np.concatenate(betas)[order]


@dataclass(frozen=True)
class ExactDimension:
    """One dimension's counts and prior. Nothing is computed until it is asked for."""

    counts: CountArray
    rate: Rate
    fixed_alpha: float | None = None
    fixed_beta: ByValue | None = None

    @cached_property
    def length(self) -> int:
        """How many coefficients of the polynomials in `likelihood.py` need to be kept."""
        return needed_length(self.counts, self.fixed_alpha or largest_alpha(self.counts, self.rate))

    @property
    def seconds_as_one_kind(self) -> float:
        """Roughly how long `whole` and its predictions take on one core."""
        if self.fixed_beta is not None:
            return 0.0
        values = len(self._distinct)
        return 1e-3 * values + 1.5e-8 * (values + 2) * self.length**1.4

    @property
    def seconds_per_subset(self) -> float:
        """Roughly how long the evidence of one kind in a large batch takes on one core."""
        values = len(self._distinct)
        # Long polynomials span too many orders of magnitude for a batch, and go one at a time.
        singly = values * (2e-4 + 5e-7 * self.length) if self.length > 1000 else 0.0
        if self.rate is None:  # every coefficient then matters, at nodes all the way up the tail
            singly += 1.3e-10 * (values + 2) * self.length**2
        return 3e-6 + 1e-6 * values + 4e-9 * (values + 2) * self.length**1.2 + singly

    @cached_property
    def whole(self) -> GivenKinds:
        """The posterior if all the groups are of one kind."""
        if self.fixed_beta is not None:
            return self._integrated(KnownBeta(self.counts, self.fixed_beta), True)
        columns = [products.over_all_groups(column, self.length) for column in self._distinct]
        everyone = np.ones((1, len(self.counts)), bool)
        return self._integrated(Likelihood(self.counts, everyone, columns, self.length), True)

    def given(self, kinds: Members) -> Iterator[tuple[Int[np.ndarray, " _row"], GivenKinds]]:
        """Yield batches of these kinds: their rows in `kinds`, and the posterior within each."""
        if len(kinds) == 1 and kinds.all():
            yield np.zeros(1, int), self.whole
            return
        # Kinds of similar size have polynomials of similar length, and so need little padding.
        order, bits = np.argsort(kinds.sum(axis=1), kind="stable"), 1 << np.arange(len(self.counts))
        with progress("Subsets", len(kinds), "subsets") as bar:
            for batch in sizes.batches(len(kinds), 2 * max(self.length, 100), sizes.CACHE):
                inside = kinds[order[batch]]
                masks = inside @ bits
                columns = [product[masks] for product in self._over_subsets]
                likelihood = Likelihood(self.counts, inside, columns, self.length)
                yield order[batch], self._integrated(likelihood, False)
                bar.update(len(inside))

    def log_evidence(self, kinds: Members) -> ByKind:
        """Each kind's log evidence, without its groups' `log_scale`, which no partition changes."""
        logs = np.empty(len(kinds))
        for rows, posterior in self.given(kinds):
            logs[rows] = posterior.rule.log_integrals
        return logs

    def log_evidence_with(self, kinds: Members, extra: ByValue, group: int | None) -> ByKind:
        """`log_evidence` with further observations, in a group or in a new one that joins the kind.

        Subtracting `log_evidence` from it gives the log probability of those observations.
        """
        counts = self.counts.copy() if group is not None else np.pad(self.counts, ((0, 1), (0, 0)))
        row = -1 if group is None else group
        change = log_scale(counts[row] + extra) - log_scale(counts[row])
        counts[row] += extra
        # A new group is a further column, and belongs to every kind.
        joined = np.pad(kinds, ((0, 0), (0, group is None)), constant_values=True)
        extended = replace(self, counts=counts)
        each = extended.seconds_per_subset if len(kinds) > 1 else extended.seconds_as_one_kind
        if len(kinds) * each > MOST_SECONDS:
            raise InputError(
                f"Scoring {extra.sum():,.0f} observations of one group would take over "
                f"{MOST_SECONDS:.0f} s. Give fewer, or fit with a `rate`."
            )
        return extended.log_evidence(joined) + change

    def _integrated(self, likelihood: Likelihood | KnownBeta, moments: bool) -> GivenKinds:
        """Integrate over alpha, unless it is fixed."""
        if self.fixed_alpha:
            rule = Quadrature.at(self.fixed_alpha, likelihood)
        else:
            rule = integrate_alpha(self.counts, self.rate, likelihood, moments)
        return GivenKinds(likelihood, rule, self.fixed_alpha)

    @cached_property
    def _distinct(self) -> Float[np.ndarray, "distinct group"]:
        """The column of counts of each of `distinct_values`."""
        return self.counts.T[distinct_values(self.counts)[0]]

    @cached_property
    def _over_subsets(self) -> list[products.OverSubsets]:
        return [products.OverSubsets(column, self.length) for column in self._distinct]
