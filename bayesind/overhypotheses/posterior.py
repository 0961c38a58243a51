"""The posterior over kinds and their parameters, whichever route computed it.

The partition of the groups has the prior CRP(concentration), the Chinese restaurant process. At
concentration 0 that puts every group in one kind. So a plain overhypothesis is the special case of
kinds that has a single partition, and each route is written once for both.

A route lists its candidates, the sets of groups that may be a kind, and says what each of them
predicts. This class averages those predictions over the kind that a group is in, or joins.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.special import logsumexp, softmax

from bayesind.overhypotheses.alpha_prior import Rate
from bayesind.overhypotheses.counts.counts import Counts
from bayesind.overhypotheses.exact.dimension import ExactDimension
from bayesind.overhypotheses.sequences import ByValue

Extra = dict[int, tuple[float, ...]]
"""Further observations: their counts, in each dimension that has any."""
Groups = Int[np.ndarray, " asked"]
Candidates = Int[np.ndarray, " candidate"]
"""Positions in a route's list of candidates."""
LogSets = Float[np.ndarray, "candidate members"]
"""`sequences.log_sets` for each candidate."""
GroupMeans = tuple[Float[np.ndarray, " group"], Float[np.ndarray, "group value"]]
"""For each group, its kind's typical alpha (see `_averaged`), and the mean of its own theta."""


class Draws(NamedTuple):
    """Draws of each group's kind, and of each kind's parameters. A kind not in use is NaN."""

    kind: Int[np.ndarray, "draw group"]
    alpha: Float[np.ndarray, "draw kind dimension"]
    beta: Float[np.ndarray, "draw kind value"]


@dataclass(frozen=True)
class Posterior(ABC):
    """A route supplies the abstract methods, and inherits the averages over kinds."""

    counts: Counts
    rate: Rate
    concentration: float

    def log_probabilities(self, extras: Iterable[Extra], group: int | None) -> list[float]:
        """The log probability of each set of further observations, in a group or in a new one."""
        return [logsumexp(each) for each in self._log_joints(extras, group)]

    def joining(
        self, extras: Iterable[Extra], partition: Int[np.ndarray, " group"], known: dict[int, int]
    ) -> Float[np.ndarray, "new kind"]:
        """For new groups, the probability of joining each kind of a partition, and last a new kind.

        In the Chinese restaurant process a new group joins the kind of an old one, picked at
        random. Here it counts for whichever kind of `partition` that old group is in.

        `known` gives a labelled group of some kinds. Such a kind is joined exactly when that
        group's is, and what its other members attract elsewhere counts as new.
        """
        hosts, _ = self._hosts(None)
        kinds = (np.flatnonzero(partition == label) for label in range(partition.max() + 1))
        shares = np.stack([*(self.occupancy(members)[hosts] for members in kinds), 0.0 * hosts])
        shares /= shares.sum(axis=0)
        shares[-1] = shares[list(known)].sum(axis=0)
        shares[list(known)] = 0
        for kind, group in known.items():
            shares[:, self.occupancy(np.array([group]))[hosts] > 0] = np.eye(len(shares))[:, [kind]]
        shares = np.column_stack([shares, np.eye(len(shares))[-1]])
        beliefs = map(softmax, self._log_joints(extras, None))
        return np.array([shares @ belief for belief in beliefs])

    def alone(self, groups: Groups) -> Float[np.ndarray, " asked"]:
        """The probability that each of these groups is a kind of its own."""
        everyone = self.occupancy(np.arange(len(self.counts.groups)))
        each = (self.occupancy(np.array([group])) for group in groups)
        return np.array([own[own == everyone].sum() for own in each])

    def log_sets(self, dimension: int, value: int, size: int) -> Float[np.ndarray, " members"]:
        """`sequences.log_sets` in a new group, averaged over the posterior."""
        hosts, log_chance = self._hosts(None)
        logs = self.log_sets_given(hosts, dimension, value, size)
        if len(log_chance) > len(hosts):
            logs = np.vstack([logs, self._new_kind(dimension).whole.log_sets(value, size)])
        return logsumexp(logs + log_chance[:, None], axis=0)

    @abstractmethod
    def occupancy(self, groups: Groups) -> Float[np.ndarray, " candidate"]:
        """For each candidate, P(it is a kind) times the number of these groups that it holds."""

    @abstractmethod
    def log_predictive(
        self, hosts: Candidates, dimension: int, extra: ByValue, group: int | None
    ) -> Float[np.ndarray, " candidate"]:
        """log P(the further counts `extra` | the group's kind), for each candidate in `hosts`.

        A `group` of None stands for a new group that joins the kind.
        """

    @abstractmethod
    def log_sets_given(self, hosts: Candidates, dimension: int, value: int, size: int) -> LogSets:
        """`log_sets`, given that the new group joins each of `hosts`."""

    @abstractmethod
    def group_means(self, dimension: int) -> GroupMeans:
        """Each group's typical alpha, and E[theta_v] = E[(y_v + alpha beta_v) / (n + alpha)].

        Here the group has shown the value v y_v times, in n observations.
        """

    @abstractmethod
    def sample(self, size: int, rng: np.random.Generator) -> Draws:
        """Draw `size` partitions, each with the parameters of its kinds."""

    def _averaged(self, alpha: np.ndarray) -> np.ndarray:
        """What is averaged to summarise alpha. A heavy tail would decide its mean, so that of its
        log is taken."""
        return np.log(alpha) if self.rate is None else alpha

    def _typical(self, average: np.ndarray) -> np.ndarray:
        return np.exp(average) if self.rate is None else average

    def _log_joints(
        self, extras: Iterable[Extra], group: int | None
    ) -> Iterator[Float[np.ndarray, " _host"]]:
        """For each set of further observations, log P(it, and the group's kind is each host)."""
        hosts, log_chance = self._hosts(group)

        @functools.lru_cache(1024)
        def in_dimension(dimension: int, counts: tuple[float, ...]) -> np.ndarray:
            extra = np.array(counts)
            logs = self.log_predictive(hosts, dimension, extra, group)
            if len(log_chance) == len(hosts):
                return logs
            # The last chance is that of starting a new kind, which predicts from the prior.
            alone = np.ones((1, 1), bool)
            return np.append(logs, self._new_kind(dimension).log_evidence_with(alone, extra, 0))

        # Given its kind, a group's dimensions are independent.
        return (log_chance + sum(in_dimension(*part) for part in extra.items()) for extra in extras)

    def _hosts(self, group: int | None) -> tuple[Candidates, Float[np.ndarray, " _host"]]:
        """The candidates that a group may be in, or a new group may join, and their log chances.

        Where a new group can also start a kind of its own, that chance follows the others.
        """
        everyone = np.arange(len(self.counts.groups))
        chance = self.occupancy(everyone if group is None else everyone[[group]])
        hosts = np.flatnonzero(chance)
        if group is not None:
            return hosts, np.log(chance[hosts])
        weights = np.trim_zeros(np.append(chance[hosts], self.concentration))
        return hosts, np.log(weights / (len(self.counts.groups) + self.concentration))

    def _new_kind(self, dimension: int) -> ExactDimension:
        """A kind whose one group has shown nothing yet, so that its posterior is the prior."""
        return ExactDimension(np.zeros_like(self.counts.arrays[dimension][:1]), self.rate)
