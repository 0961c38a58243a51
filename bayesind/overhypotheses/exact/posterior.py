"""The exact posterior: a sum over every partition of the groups that the prior allows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Float, Int
from scipy.special import gammaln, softmax

from bayesind.numerics import partitions
from bayesind.numerics.partitions import BySubset
from bayesind.numerics.quadrature import Levels
from bayesind.numerics.rising import log_rising
from bayesind.overhypotheses.counts.counts import Counts
from bayesind.overhypotheses.counts.known import Known
from bayesind.overhypotheses.exact.dimension import ExactDimension, Members
from bayesind.overhypotheses.exact.known_beta import KnownBeta
from bayesind.overhypotheses.posterior import (
    Candidates,
    Draws,
    GroupMeans,
    Groups,
    LogSets,
    Posterior,
)
from bayesind.overhypotheses.sequences import ByValue, log_scale

# Averages leave out the least likely kinds, up to this total probability.
IGNORED = 1e-15


@dataclass(frozen=True)
class ExactPosterior(Posterior):
    """The posterior over partitions of blocks, which are sets of groups that stay together.

    In `fit_kinds` a block is a group, or all the groups with one known label. At concentration 0
    all the groups are one block. A kind is a bitmask over the blocks, so n blocks need 2^n
    evidences and a sum of 3^n steps.
    """

    dimensions: list[ExactDimension]
    known: Known
    block: Int[np.ndarray, " group"]
    """The block that each group is in."""
    evidences: list[BySubset]
    """In each dimension, `ExactDimension.log_evidence` of every mask."""
    log_weights: BySubset
    """Each kind's factor in the weight of a partition: log(concentration (size - 1)! evidence)."""
    log_totals: BySubset
    """The log of the total weight of the partitions of each mask."""

    @classmethod
    def fit(
        cls, counts: Counts, dimensions: list[ExactDimension], concentration: float, known: Known
    ) -> Self:
        """Find the evidence of every possible kind, and then sum over the partitions."""
        own = np.where(known < 0, np.arange(len(known)), -1 - known)
        block = partitions.numbered(own * (concentration > 0))
        kinds = partitions.members(np.arange(1, 2 << block.max()), block)
        evidences = [np.append(0.0, dimension.log_evidence(kinds)) for dimension in dimensions]
        weights = np.sum(evidences, axis=0)
        if concentration:
            weights[1:] += np.log(concentration) + gammaln(kinds.sum(axis=1))
        labelled = [np.argmax(known == label) for label in range(known.max() + 1)]
        weights[1:][kinds[:, labelled].sum(axis=1) > 1] = -np.inf
        totals, rate = partitions.log_totals(weights), dimensions[0].rate
        return cls(
            counts, rate, concentration, dimensions, known, block, evidences, weights, totals
        )

    @property
    def log_evidence(self) -> float:
        scale = sum(log_scale(array).sum() for array in self.counts.arrays)
        if not (concentration := self.concentration):
            return float(self.log_totals[-1] + scale)
        # The total weight of the partitions that agree with the known labels.
        sizes = np.bincount(self.known[self.known >= 0])
        prior_total = (np.log(concentration) + gammaln(sizes)).sum()
        prior_total += log_rising(concentration + sizes.sum(), len(self.block) - sizes.sum())
        return float(self.log_totals[-1] + scale - prior_total)

    def occupancy(self, groups: Groups) -> Float[np.ndarray, " candidate"]:
        _, kinds, probability = self._candidates
        return probability * kinds[:, groups].sum(axis=1)

    def log_predictive(
        self, hosts: Candidates, dimension: int, extra: ByValue, group: int | None
    ) -> Float[np.ndarray, " candidate"]:
        masks, kinds, _ = self._candidates
        after = self.dimensions[dimension].log_evidence_with(kinds[hosts], extra, group)
        return after - self.evidences[dimension][masks[hosts]]

    def log_sets_given(self, hosts: Candidates, dimension: int, value: int, size: int) -> LogSets:
        logs = np.empty((len(hosts), size + 1))
        for rows, given in self.dimensions[dimension].given(self._candidates[1][hosts]):
            logs[rows] = given.log_sets(value, size)
        return logs

    def group_means(self, dimension: int) -> GroupMeans:
        counts, (_, kinds, probability) = self.counts.arrays[dimension], self._candidates
        totals, total = np.unique(counts.sum(axis=1), return_inverse=True)
        alpha, theta = np.zeros(len(counts)), np.zeros(counts.shape)
        for rows, given in self.dimensions[dimension].given(kinds):
            inside, weights = kinds[rows] * probability[rows, None], given.weights
            inverse = 1 / (totals[:, None] + given.alpha)
            # Each of these is an expectation for every kind and every distinct total n.
            per_count = weights @ inverse.T
            from_beta = (inverse * given.alpha) @ (weights[..., None] * given.beta)
            alpha += weights @ self._averaged(given.alpha) @ inside
            theta += counts * np.einsum("kg,kg->g", inside, per_count[:, total])[:, None]
            by_distinct_value = np.einsum("kg,kgv->gv", inside, from_beta[:, total])
            theta += by_distinct_value[:, given.likelihood.places]
        return self._typical(alpha), theta

    def sample(self, size: int, rng: np.random.Generator) -> Draws:
        """Independent draws: first the partition, and then each of its kinds' parameters."""
        masks = partitions.sample_partitions(self.log_weights, self.log_totals, size, rng)
        labels, spans = partitions.labels_of(masks), self.counts.spans
        alpha = np.full((size, labels.max() + 1, len(spans)), np.nan)
        beta = np.full((size, labels.max() + 1, spans[-1].stop), np.nan)
        drawn = np.unique(masks)
        for mask, kind in zip(drawn, partitions.members(drawn, self.block), strict=True):
            # The draws that have this kind are those in which it is the part of its first block.
            first = self.block[kind.argmax()]
            rows = np.flatnonzero(masks[:, first] == mask)
            own = rows, labels[rows, first]
            for place, exact in enumerate(self.dimensions):
                within = exact if kind.all() else ExactDimension(exact.counts[kind], self.rate)
                alpha[*own, place], beta[*own, spans[place]] = within.whole.sample(len(rows), rng)
        return Draws(labels[:, self.block], alpha, beta)

    # The partition.

    def coassignment(self) -> Float[np.ndarray, "group group"]:
        _, kinds, probability = self._candidates
        return (kinds.T * probability) @ kinds

    def n_kinds(self) -> Float[np.ndarray, " kinds"]:
        by_number = softmax(partitions.log_totals_by_number(self.log_weights)[1:])
        return np.pad(by_number, (0, len(self.block) - len(by_number)))

    def partition(self) -> Int[np.ndarray, " group"]:
        masks = np.array([*partitions.best_partition(self.log_weights)])
        return partitions.numbered(masks @ partitions.members(masks, self.block))

    # The parameters, where there is one kind.

    def alpha_moments(self, dimension: int) -> tuple[float, float]:
        """The mean and the standard deviation."""
        whole = self.dimensions[dimension].whole
        mean = whole.weights[0] @ whole.alpha
        return mean, np.sqrt(whole.weights[0] @ (whole.alpha - mean) ** 2)

    def alpha_quantiles(self, dimension: int, levels: Levels) -> Levels:
        return self.dimensions[dimension].whole.alpha_quantiles(levels)

    def beta_mean(self, dimension: int) -> ByValue:
        whole = self.dimensions[dimension].whole
        return (whole.weights[0] @ whole.beta[0])[whole.likelihood.places]

    def beta_sd(self, dimension: int) -> ByValue:
        whole, mean = self.dimensions[dimension].whole, self.beta_mean(dimension)
        if isinstance(whole.likelihood, KnownBeta):
            return np.zeros_like(mean)
        square = whole.weights[0] @ whole.likelihood.beta_moment(2, whole.rule.log_nodes)[0]
        return np.sqrt(np.maximum(square[whole.likelihood.places] - mean**2, 0))

    @cached_property
    def _candidates(self) -> tuple[Int[np.ndarray, " kind"], Members, Float[np.ndarray, " kind"]]:
        """The masks that may be a kind, their groups, and each one's probability of being one."""
        # Reversing an array that is indexed by masks complements them.
        probability = np.exp(self.log_weights + self.log_totals[::-1] - self.log_totals[-1])
        probability[0] = 0.0
        order = np.argsort(probability)
        masks = order[np.cumsum(probability[order]) > IGNORED]
        return masks, partitions.members(masks, self.block), probability[masks]
