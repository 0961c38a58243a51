"""The result of `fit_kinds`."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesind.overhypotheses.counts.counts import CountsSource
from bayesind.overhypotheses.posterior import Draws
from bayesind.overhypotheses.results.fit import Fit


@dataclass(frozen=True, eq=False, repr=False)
class KindsFit(Fit):
    """A `Fit` with the posterior over partitions. Only `partition` numbers the kinds."""

    _known: dict[int, Any] = field(default_factory=dict)
    """The `known` labels, by the position of the group."""

    _sampler = "gibbs"

    @cached_property
    def coassignment(self) -> pd.DataFrame:
        """Groups by groups: the probability of sharing a kind."""
        together = self._posterior.coassignment()
        together = np.minimum((together + together.T) / 2, 1.0)  # against rounding
        np.fill_diagonal(together, 1.0)
        return pd.DataFrame(together, self.counts.groups, self.counts.groups.rename(None))

    @cached_property
    def partition(self) -> pd.Series:
        """Each group's kind, from 0, in the most probable partition (or the best one visited)."""
        return pd.Series(self._posterior.partition(), self.counts.groups, np.int64, name="kind")

    @cached_property
    def labels(self) -> dict[int, Any]:
        """The `known` label of each kind of `partition` that has one."""
        return {kind: self._known[group] for kind, group in self._labelled.items()}

    @cached_property
    def members(self) -> pd.DataFrame:
        """A row per group, by `kind` of `partition`, with the surest members first.

        `probability` is the mean of its co-assignments with the kind's other members. For a kind of
        one, it is the probability of being alone. For one with a `label`, it is the label's.
        """
        kind = self.partition.to_numpy()
        others = np.bincount(kind)[kind] - 1
        together = self.coassignment.to_numpy().sum(axis=1, where=kind[:, None] == kind) - 1
        probability = together / np.maximum(others, 1)
        probability[others == 0] = self._posterior.alone(np.flatnonzero(others == 0))
        for own, group in self._labelled.items():
            probability[kind == own] = self.coassignment.to_numpy()[kind == own, group]
        rows = pd.DataFrame({"kind": kind, "group": self.counts.groups, "probability": probability})
        if self.labels:
            rows.insert(1, "label", np.array([self.labels.get(own) for own in kind], object))
        return rows.iloc[np.lexsort([-probability.round(12), kind])].reset_index(drop=True)

    def classify(self, new: CountsSource) -> pd.DataFrame:
        """Each new group's probability of joining each kind of `partition`, or a "new" one."""
        groups, seen = self._new_groups(new)
        joining = self._posterior.joining(seen, self.partition.to_numpy(), self._labelled)
        kinds = pd.Index([*range(joining.shape[1] - 1), "new"], name="kind")
        return pd.DataFrame(joining, groups, kinds)

    @cached_property
    def n_kinds(self) -> pd.Series:
        """The probability of each number of kinds."""
        numbers = pd.RangeIndex(1, len(self.counts.groups) + 1, name="n_kinds")
        return pd.Series(self._posterior.n_kinds(), numbers, name="probability")

    @property
    def alpha(self) -> pd.DataFrame:
        """Groups by dimensions: the posterior mean of alpha in the group's kind.

        Under the default prior, whose tail is heavy, it is the geometric mean, exp E[log alpha].
        """
        means = [self._group_means(place)[0] for place in self._dimensions]
        return pd.DataFrame(np.column_stack(means), self.counts.groups, self.counts.dimensions)

    @cached_property
    def _labelled(self) -> dict[int, int]:
        """For each kind of `partition` that has a label, one of the groups that were given it."""
        kind = self.partition.tolist()
        return {kind[group]: group for group in sorted(self._known)}

    def _variables(self, draws: Draws) -> dict[str, Any]:
        own = np.arange(len(draws.kind))[:, None], draws.kind
        return {
            "partition": (("draw", "group"), draws.kind),
            "alpha": (("draw", "group", "dimension"), draws.alpha[own]),
            "beta": (("draw", "group", "value"), draws.beta[own]),
        }
