"""The posterior as a sampler's draws."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import xarray as xr
from jaxtyping import Float, Int
from scipy.special import gammaln, logsumexp

from bayesind.compute import sizes
from bayesind.numerics.quadrature import Levels
from bayesind.overhypotheses.alpha_prior import Rate
from bayesind.overhypotheses.counts.counts import Counts
from bayesind.overhypotheses.exact.dimension import ExactDimension
from bayesind.overhypotheses.posterior import (
    Candidates,
    Draws,
    GroupMeans,
    Groups,
    LogSets,
    Posterior,
)
from bayesind.overhypotheses.sequences import ByValue, log_sequence, log_sets

# About how long may be spent on comparing the best partitions that were visited, exactly.
RESCORING_SECONDS = 1.0


@dataclass(frozen=True)
class SampledPosterior(Posterior):
    """Equally probable partitions, each with some draws of its kinds' parameters.

    A sampler of kinds gives many partitions with one draw each. With one kind there is one
    partition, which has all the draws. A candidate is a kind of one of the partitions.
    """

    kind: Int[np.ndarray, "partition group"]
    alpha: Float[np.ndarray, "partition kind draw dimension"]
    beta: Float[np.ndarray, "partition kind draw value"]

    @classmethod
    def of(cls, counts: Counts, rate: Rate, concentration: float, draws: xr.Dataset) -> Self:
        """Pool a sampler's chains. Draws that have no `partition` are of one kind."""
        pooled = {name: np.concatenate(values.to_numpy()) for name, values in draws.items()}
        kind = pooled.get("partition", np.zeros((1, len(counts.groups)), np.int32))
        shape = len(kind), kind.max() + 1, -1
        alpha, beta = (x.reshape(*shape, x.shape[-1]) for x in (pooled["alpha"], pooled["beta"]))
        return cls(counts, rate, concentration, kind, alpha, beta)

    def occupancy(self, groups: Groups) -> Float[np.ndarray, " candidate"]:
        partitions, most = self.alpha.shape[:2]
        # Kind k of partition p is the candidate p * most + k.
        candidates = self.kind[:, groups] + most * np.arange(partitions)[:, None]
        return np.bincount(candidates.ravel(), minlength=partitions * most) / partitions

    def log_predictive(
        self, hosts: Candidates, dimension: int, extra: ByValue, group: int | None
    ) -> Float[np.ndarray, " candidate"]:
        alpha, beta = self._parameters(dimension, *np.divmod(hosts, self.alpha.shape[1]))
        seen = 0 if group is None else self.counts.arrays[dimension][group]
        given_draw = log_sequence(alpha[..., None] * beta + seen, extra)
        return logsumexp(given_draw, axis=1) - np.log(alpha.shape[1])

    def log_sets_given(self, hosts: Candidates, dimension: int, value: int, size: int) -> LogSets:
        alpha, beta = self._parameters(dimension, *np.divmod(hosts, self.alpha.shape[1]))
        return logsumexp(log_sets(alpha, beta[..., value], size), axis=1) - np.log(alpha.shape[1])

    def group_means(self, dimension: int) -> GroupMeans:
        counts, draws = self.counts.arrays[dimension], len(self.kind) * self.alpha.shape[2]
        totals = counts.sum(axis=1)
        # Groups that have the same total and always share a kind have the same expectations, so
        # these are computed for one example of each such profile.
        profile = self._always_together * len(counts) + np.unique(totals, return_inverse=True)[1]
        _, examples, example = np.unique(profile, return_index=True, return_inverse=True)
        means = []
        for batch in sizes.batches(len(examples), draws * counts.shape[1], sizes.CALL):
            some = examples[batch]
            alpha, beta = self._parameters(dimension, np.arange(len(self.kind)), self.kind.T[some])
            alpha, beta = alpha.reshape(-1, draws), beta.reshape(len(some), draws, -1)
            inverse = 1 / (totals[some, None] + alpha)
            from_beta = ((inverse * alpha)[:, None] @ beta)[:, 0] / draws
            typical = self._typical(self._averaged(alpha).mean(axis=1))
            means.append(np.column_stack([typical, inverse.mean(axis=1), from_beta]))
        by_group = np.concatenate(means)[example]
        return by_group[:, 0], counts * by_group[:, 1:2] + by_group[:, 2:]

    def sample(self, size: int, rng: np.random.Generator) -> Draws:
        """Some of the sampler's draws, which repeat only if there are too few."""
        draws = len(self.kind) * self.alpha.shape[2]
        chosen = rng.choice(draws, size, replace=size > draws)
        partition, draw = np.divmod(chosen, self.alpha.shape[2])
        own = partition, slice(None), draw
        return Draws(self.kind[partition], self.alpha[own], self.beta[own])

    # The partition.

    def coassignment(self) -> Float[np.ndarray, "group group"]:
        together = np.zeros((self.kind.shape[1],) * 2)
        for label in range(self.alpha.shape[1]):
            inside = self.kind == label
            inside = inside[inside.any(axis=1)].astype(np.float32)  # whole numbers, so exact
            together += inside.T @ inside
        return together / len(self.kind)

    def n_kinds(self) -> Float[np.ndarray, " kinds"]:
        return np.bincount(self.kind.max(axis=1), minlength=self.kind.shape[1]) / len(self.kind)

    def partition(self) -> Int[np.ndarray, " group"]:
        """The most probable partition that was visited, as far as a quick search can tell.

        Partitions are ranked by their visits, and then by how well they match the co-assignments
        (Binder 1978). The leading ones are compared by their exact posterior probability.
        """
        visited, visits = np.unique(self.kind, axis=0, return_counts=True)
        excess, agreement = self.coassignment() - 0.5, np.zeros(len(visited))
        for label in range(self.alpha.shape[1]):
            rows = (visited == label).any(axis=1)
            inside = (visited[rows] == label).astype(float)
            agreement[rows] += np.vecdot(inside @ excess, inside)
        ranked = visited[np.lexsort([-agreement, -visits])]
        seconds = sum(part.seconds_as_one_kind for part in self._exact_parts(ranked[0]))
        ranked = ranked[: max(1, int(RESCORING_SECONDS / seconds))]
        return ranked[0] if len(ranked) == 1 else max(ranked, key=self._log_posterior)

    # The parameters, where there is one kind.

    def alpha_moments(self, dimension: int) -> tuple[float, float]:
        """The mean and the standard deviation."""
        return self.alpha[..., dimension].mean(), self.alpha[..., dimension].std()

    def alpha_quantiles(self, dimension: int, levels: Levels) -> Levels:
        return np.quantile(self.alpha[..., dimension], levels)

    def beta_mean(self, dimension: int) -> ByValue:
        return self._parameters(dimension, 0, 0)[1].mean(axis=0)

    def beta_sd(self, dimension: int) -> ByValue:
        return self._parameters(dimension, 0, 0)[1].std(axis=0)

    def _parameters(
        self, dimension: int, partition: int | np.ndarray, kind: int | np.ndarray
    ) -> tuple[Float[np.ndarray, "*kind draw"], Float[np.ndarray, "*kind draw value"]]:
        """The draws of one dimension's alpha and beta, in some kinds of some partitions."""
        alpha, beta = self.alpha[..., dimension], self.beta[..., self.counts.spans[dimension]]
        return alpha[partition, kind], beta[partition, kind]

    @cached_property
    def _always_together(self) -> Int[np.ndarray, " group"]:
        """Equal numbers for groups that share a kind in every partition."""
        labels = np.ascontiguousarray(self.kind.T)
        return np.unique(labels.view(f"V{labels[0].nbytes}")[:, 0], return_inverse=True)[1]

    def _exact_parts(self, partition: Int[np.ndarray, " group"]) -> list[ExactDimension]:
        """The exact model of each dimension in each kind. Their evidences multiply."""
        kinds = (partition == label for label in range(partition.max() + 1))
        return [ExactDimension(y[kind], self.rate) for kind in kinds for y in self.counts.arrays]

    def _log_posterior(self, partition: Int[np.ndarray, " group"]) -> float:
        """A partition's exact log posterior, up to a constant."""
        log_prior = (np.log(self.concentration) + gammaln(np.bincount(partition))).sum()
        parts = self._exact_parts(partition)
        return log_prior + sum(part.whole.rule.log_integrals[0] for part in parts)
