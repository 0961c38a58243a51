"""The posterior over models as a sum over all of them, in bounded memory."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy.special import logsumexp

from bayesind.compute.xla import FUSED_SUMS, ONE_CORE, as_single_kernel, with_options
from bayesind.curves.criteria import Criterion
from bayesind.curves.terms import moments
from bayesind.curves.terms.moments import Moments
from bayesind.curves.terms.scoring import Block, Outside, Scoring, subsets
from bayesind.curves.terms.subsets import Nodes
from bayesind.curves.terms.terms import Models
from bayesind.curves.terms.tree import Branches, Tree
from bayesind.numerics.arrays import namespace
from bayesind.numerics.variates import thinned
from bayesind.progress import progress

# NumPy sums fewer models than this sooner than they could be compiled for.
FEWEST_COMPILED = 2**19
# Below every real log weight, so that a node with no possible model has a finite peak.
FLOOR = -1e300
# The coefficients leave out the lightest branches, up to this share of the posterior.
NEGLIGIBLE = 1e-14
# A sample of the models is taken from at most so many branches.
MOST_SAMPLED_BRANCHES = 1024
SAMPLE_IT = 'To shorten it, give fewer terms, or use method="gibbs".'

Weights = Float[np.ndarray, " model"]


@dataclass(frozen=True, eq=False)
class ExactModels:
    tree: Tree
    scoring: Scoring
    log_evidence: float
    inclusion: Float[np.ndarray, " term"]
    size: Float[np.ndarray, " size"]
    shares: Float[np.ndarray, " branch"]
    """Each branch's posterior probability."""
    peaks: Float[np.ndarray, " branch"]
    """The log weight of each branch's best model."""

    @classmethod
    def of(cls, tree: Tree, scoring: Scoring) -> "ExactModels":
        terms, members, work = len(tree.design.terms.free), len(tree.widths), tree.models
        compiled = tree.compiles(work >= FEWEST_COMPILED)
        shared = (scoring.padded() if compiled else scoring,)
        masses, peaks = np.full((2, tree.branches), -np.inf)
        offsets, totals = [], []
        with progress("Models", work, "models", SAMPLE_IT) as bar:
            for level in tree.lowest():
                peak, sums = tree.each(_summing(tree.widths), shared, level, compiled)
                branch, mass = tree.branch_of(level.models), sums[members:].sum(axis=0)
                np.maximum.at(peaks, branch, peak)
                np.logaddexp.at(masses, branch, peak + np.log(mass.clip(1)))
                scale = np.exp(peak - peak.max())
                inclusion = (mass * scale) @ level.models
                inclusion[tree.members] = sums[:members] @ scale
                size = np.add.outer(np.arange(members + 1), level.models.sum(axis=1))
                size = np.bincount(size.ravel(), (sums[members:] * scale).ravel(), terms + 1)
                offsets.append(peak.max())
                totals.append(np.append(inclusion, size))
                bar.update(len(peak) << members)
        inclusion, size = np.split(np.exp(np.array(offsets) - max(offsets)) @ totals, [terms])
        log_evidence, total = max(offsets) + np.log(size.sum()), size.sum()
        shares = np.exp(masses - logsumexp(masses))
        return cls(tree, scoring, log_evidence, inclusion / total, size / total, shares, peaks)

    def top(self, count: int) -> tuple[Models, Weights]:
        """The best models with their log weights. They are in the branches of highest peak."""
        order = np.argsort(-self.peaks, kind="stable")[:count]
        models, logs = np.zeros((0, len(self.inclusion)), bool), np.zeros(0)
        for some in np.split(order, [4, 32, 256, 2048]):
            bar = logs[-1] if len(logs) == count else FLOOR
            for own, pick in self._listed(some[self.peaks[some] > bar]):
                (better,) = np.nonzero(own > bar)
                better = better[np.argsort(-own[better], kind="stable")[:count]]
                models, logs = np.vstack([models, pick(better)]), np.append(logs, own[better])
                best = np.argsort(-logs, kind="stable")[:count]
                models, logs = models[best], logs[best]
        return models, logs

    def weighted(self, most: int) -> tuple[Models, Weights]:
        """At most so many models, with weights that stand for the whole posterior."""
        branches, shares = thinned(self.shares, MOST_SAMPLED_BRANCHES)
        boost, found = np.zeros(len(self.shares)), []
        boost[branches] = np.log(shares / self.shares[branches]) - self.log_evidence
        for own, pick in self._listed(branches, boost):
            kept, weights = thinned(np.exp(own), 4 * most)
            found.append((pick(kept), weights))
        models, weights = map(np.concatenate, zip(*found, strict=True))
        kept, weights = thinned(weights, most)
        return models[kept], weights / weights.sum()

    def moments(self, criterion: Criterion, guess: Float[np.ndarray, " column"]) -> Moments:
        order = np.argsort(self.shares)
        only = order[self.shares[order].cumsum() > NEGLIGIBLE]
        return moments.averaged(self.tree, self.scoring, criterion, self.log_evidence, only, guess)

    def _listed(
        self, branches: Branches, boost: np.ndarray | None = None
    ) -> Iterator[tuple[Weights, Callable[[np.ndarray], Models]]]:
        """In batches, these branches' log weights, and a function from their places to models."""
        tree, shared = self.tree, (self.tree.widths, self.scoring)

        def pick(above: Models, places: np.ndarray) -> Models:
            subset, node = np.divmod(places, len(above))
            return np.hstack([above[node, : tree.depth], subsets(len(tree.widths))[subset]])

        for level in tree.lowest(branches) if len(branches) else ():
            for start in range(0, len(level.models), 512):
                part = level.take(slice(start, start + 512))
                logs = tree.each(_log_weights, shared, part, compiled=False)
                logs += 0 if boost is None else boost[tree.branch_of(part.models)]
                yield logs.ravel(), functools.partial(pick, part.models)


def _log_weights(
    widths: tuple[int, ...], scoring: Scoring, block: Block, nodes: Nodes, outside: Outside
) -> Any:
    return scoring.log_weights(nodes.leaves(widths), block, outside)


@functools.cache
def _summing(widths: tuple[int, ...]) -> Callable[..., Any]:
    inside = subsets(len(widths)).T
    tally = np.vstack([inside, np.arange(len(widths) + 1)[:, None] == inside.sum(axis=0)]) * 1.0

    @with_options(ONE_CORE, FUSED_SUMS)
    def sum_of_subsets(*given: Any) -> Any:
        """Each node's highest log weight; and in units of that, its weight by term and by size."""
        logs = as_single_kernel(functools.partial(_log_weights, widths), *given)
        xp = namespace(logs)
        peak = xp.maximum(logs.max(axis=0), FLOOR)
        return peak, tally @ xp.exp(logs - peak[None])

    return sum_of_subsets
