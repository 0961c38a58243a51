"""The posterior over models by a block Gibbs sampler, where they are too many to sum.

A step takes a block of terms, weighs every subset of it as the exact route does, and draws one.
Correlated terms tend to share a block, so that one can take another's place in a single step. The
chains go side by side, as an axis of NumPy's arrays.
"""

import heapq
import math
import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int
from scipy.special import expit, logit, softmax

from bayesind.compute import sizes
from bayesind.curves.terms.design import Design
from bayesind.curves.terms.regressions import factored
from bayesind.curves.terms.scoring import Block, Outside, Scoring, subsets
from bayesind.curves.terms.subsets import Nodes
from bayesind.curves.terms.terms import Models
from bayesind.inference.convergence import FEWEST_DRAWS, MOST_DOUBLINGS, Round, converge
from bayesind.numerics.variates import categorical, thinned
from bayesind.progress import progress

CHAINS, DRAWS, WARM_UP = 16, 500, 50
BLOCK_TERMS = 7
# So many of the best models that a step has weighed are kept for `top`.
MOST_NOTED = 200
# The log evidence has an error of about sqrt(2 / overlap), where the overlap is a number of draws.
LEAST_OVERLAP = 20

Weights = Float[np.ndarray, " model"]


@dataclass(frozen=True, eq=False)
class SampledModels:
    design: Design
    scoring: Scoring
    draws: Bool[np.ndarray, "chain draw term"]
    logs: Float[np.ndarray, "chain draw"]
    """Each draw's log weight."""
    inclusion: Float[np.ndarray, " term"]
    """The mean of each term's probability given the terms outside its block, which varies less
    than the draws do (Rao-Blackwellisation)."""
    diagnostics: pd.DataFrame
    best: dict[bytes, float]
    """The log weights of good models that the chains weighed, whether or not they drew them."""

    @classmethod
    def of(cls, design: Design, scoring: Scoring, seed: int, deadline: float) -> "SampledModels":
        import xarray as xr

        chains = Chains(design, scoring, np.random.default_rng(seed))
        names = ["size", "log weight", *(f"has {term.name}" for term in design.terms.free)]
        kept: list[tuple[np.ndarray, ...]] = []

        def run(thinning: int) -> Round:
            # Reuse the previous round: drop its first tenth as warm-up, and keep every second draw.
            kept[:] = kept[: DRAWS // 10 : -2][::-1]
            with progress("Gibbs", (DRAWS - len(kept)) * thinning, "sweeps") as bar:
                while len(kept) < (FEWEST_DRAWS if time.monotonic() > deadline else DRAWS):
                    chances = np.mean([chains.sweep() for _ in range(thinning)], axis=0)
                    kept.append((chains.models.copy(), chains.logs, chances))
                    bar.update(thinning)
            models, logs, _ = (np.stack(each, axis=1) for each in zip(*kept, strict=True))
            dataset = xr.Dataset({"model": (("chain", "draw", "term"), models)})
            series = np.dstack([models.sum(axis=2), logs.round(6), models])
            return Round(dataset, names, series, wanted=DRAWS)

        remedy = "Raise `time_limit`, or give fewer terms."
        _, diagnostics = converge(run, remedy, MOST_DOUBLINGS, deadline)
        models, logs, chances = (np.stack(each, axis=1) for each in zip(*kept, strict=True))
        return cls(
            design, scoring, models, logs, chances.mean(axis=(0, 1)), diagnostics, chains.best
        )

    @property
    def size(self) -> Float[np.ndarray, " size"]:
        counts = np.bincount(self.draws.sum(axis=2).ravel(), minlength=len(self.inclusion) + 1)
        return counts / counts.sum()

    @cached_property
    def log_evidence(self) -> float:
        """By bridge sampling (Meng and Wong 1996), from a proposal in which each term is in with
        its own probability. It is NaN if the two overlap too little."""
        from scipy.optimize import brentq

        chance, rng = self.inclusion.clip(1e-9, 1 - 1e-9), np.random.default_rng(0)
        draws = np.concatenate(self.draws)
        proposed = rng.random(draws.shape) < chance
        batches = sizes.batches(len(draws), len(self.design.factor) ** 2, sizes.MEMORY)
        alone = np.zeros(0, int)
        logs = np.hstack(
            [log_weights(self.design, self.scoring, proposed[b], alone)[0] for b in batches]
        )
        logs[(proposed @ self.design.terms.needs & ~proposed).any(axis=1)] = -np.inf
        own, theirs = (
            weights - models @ logit(chance) - np.log1p(-chance).sum()
            for weights, models in ((self.logs.ravel(), draws), (logs, proposed))
        )
        found = brentq(
            lambda z: expit(theirs - z).sum() - expit(z - own).sum(),
            own.min() - 1000,
            max(own.max(), theirs.max()) + 50,
        )
        return found if expit(found - own).sum() >= LEAST_OVERLAP else math.nan

    def top(self, count: int) -> tuple[Models, Weights]:
        """The best of the models that were met, with their log weights."""
        draws = map(np.ndarray.tobytes, np.concatenate(self.draws))
        met = self.best | dict(zip(draws, self.logs.ravel(), strict=True))
        best = heapq.nlargest(count, met, met.__getitem__)
        return np.array([np.frombuffer(own, bool) for own in best]), np.array(
            [met[own] for own in best]
        )

    def weighted(self, most: int) -> tuple[Models, Weights]:
        packed, visits = np.unique(
            np.packbits(np.concatenate(self.draws), axis=1), axis=0, return_counts=True
        )
        kept, weights = thinned(visits / visits.sum(), most)
        return np.unpackbits(packed[kept], 1, len(self.inclusion)) > 0, weights


class Chains:
    def __init__(self, design: Design, scoring: Scoring, rng: np.random.Generator) -> None:
        self.design, self.scoring, self.rng, terms = design, scoring, rng, design.terms
        self.models, self.logs = np.zeros((CHAINS, len(terms.free)), bool), np.zeros(CHAINS)
        self.best: dict[bytes, float] = {}
        self.bar = -np.inf
        # Two terms are close if their columns are correlated, or if one needs the other.
        own = design.factor[:, terms.fixed_width : -1]
        starts, squares = terms.widths.cumsum() - terms.widths, (own.T @ own) ** 2
        for axis in (0, 1):
            squares = np.maximum.reduceat(squares, starts, axis)
        squares = np.where(terms.needs | terms.needs.T, squares.clip(0.5), squares).clip(0.05, 0.99)
        self.closeness = 1.5 * np.log(squares / (1 - squares))
        # The chains start from random possible models, from nearly empty ones to large ones.
        self.sweep(np.linspace(-5, 1, CHAINS))
        for _ in range(WARM_UP):
            self.sweep()

    def sweep(self, log_odds: np.ndarray | None = None) -> Float[np.ndarray, "chain term"]:
        """Draw every term once, and return the chance that each had of being in.

        With `log_odds`, those are each chain's odds of a term, and the data are not consulted.
        """
        chances, waiting = np.empty(self.models.shape), self.rng.permutation(self.models.shape[1])
        for blocks in range(-(-len(waiting) // BLOCK_TERMS), 0, -1):
            pull = self.closeness[waiting[0], waiting] + self.rng.gumbel(size=len(waiting))
            chosen = np.argsort(-pull)[: len(waiting) // blocks]
            block, waiting = waiting[chosen], np.delete(waiting, chosen)
            logs, inside = (
                log_weights(self.design, self.scoring, self.models, block).T,
                subsets(len(block)),
            )
            self._note_best(block, logs)
            if log_odds is not None:
                logs = np.where(logs > -np.inf, np.outer(log_odds, inside.sum(axis=1)), logs)
            drawn = categorical(logs, self.rng)
            self.models[:, block], self.logs = inside[drawn], logs[np.arange(CHAINS), drawn]
            chances[:, block] = softmax(logs, axis=1) @ inside
        return chances

    def _note_best(self, block: np.ndarray, logs: Float[np.ndarray, "chain subset"]) -> None:
        if (found := np.argwhere(logs > self.bar)).size:
            models = self.models[found[:, 0]]
            models[:, block] = subsets(len(block))[found[:, 1]]
            self.best.update(zip(map(np.ndarray.tobytes, models), logs[*found.T], strict=True))
        if len(self.best) > 2 * MOST_NOTED:
            self.best = dict(heapq.nlargest(MOST_NOTED, self.best.items(), lambda own: own[1]))
            self.bar = min(self.best.values())


def log_weights(
    design: Design, scoring: Scoring, models: Models, block: Int[np.ndarray, " member"]
) -> Float[np.ndarray, "subset model"]:
    """Those of each model with every subset of the block in place of its own."""
    terms, others = design.terms, models.copy()
    others[:, block] = False
    last = np.concatenate([*(terms.columns[term] for term in block), [len(design.factor) - 1]])
    chosen = terms.columns_of(others)
    # A model with too many columns has no weight, whichever of them are fitted.
    chosen &= chosen.cumsum(axis=1) <= design.most_columns
    factors, columns = factored(design, chosen, last)
    first, noise = columns.shape[1], None
    if not design.is_regular:
        pivots = np.diagonal(factors, axis1=1, axis2=2)[:, :first]
        own = design.noise.take(columns, mode="clip")
        factors[dependent := (pivots**2 <= own).any(axis=1)] = np.eye(factors.shape[1])
        inverse = np.linalg.inv(factors[:, :first, :first])
        # As in `Nodes.kept`, a column inherits the noise of those that are projected out of it.
        dependent |= (own[:, None] @ inverse**2 >= 1).any(axis=(1, 2))
        slopes = inverse @ factors[:, :first, first:]
        noise = design.noise[last] + (own[:, None] @ slopes**2)[:, 0]
        factors[dependent, -1, -1] = np.inf
    leaves = Nodes.of(factors[:, first:, first:], noise).leaves(terms.widths[block])
    return scoring.log_weights(leaves, Block.of(terms, block), Outside.of(terms, block, others))
