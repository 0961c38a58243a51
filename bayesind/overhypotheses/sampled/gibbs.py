"""Kinds by Gibbs sampling with split-merge moves, and with no limit on the number of kinds."""

from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Float, Int
from scipy.sparse import csr_array

from bayesind.errors import InputError
from bayesind.inference.convergence import CHAINS, Round, converge
from bayesind.numerics.rising import scaled_log_rising
from bayesind.numerics.variates import categorical
from bayesind.overhypotheses.counts.counts import Counts
from bayesind.overhypotheses.sampled.kind_draws import Kinds, as_round
from bayesind.overhypotheses.sampled.restaurant import Restaurant
from bayesind.overhypotheses.sampled.split_merge import split_or_merge
from bayesind.progress import progress

WARM_UP = 250  # sweeps
ROUNDS = 8  # where kinds overlap, a chain needs hundreds of sweeps to forget where it was
STARTING_KINDS = (1, 3, 10, 30)  # one number for each chain
MOST_TABLES = 2_000  # in a cell, at the prior mean of alpha; each costs a pass of a loop
SPLIT_MERGES = 2  # in a sweep


def run_gibbs(
    counts: Counts, rate: float, concentration: float, draws: int, seed: int
) -> tuple[xr.Dataset, pd.DataFrame]:
    largest = max(array.max() for array in counts.arrays)
    if np.log1p(largest * rate) / rate > MOST_TABLES:
        raise InputError(
            f"Gibbs cannot take a count of {largest:,.0f} at the rate {rate:g}: "
            f"log(1 + count x rate) / rate may be at most {MOST_TABLES:,}. Raise the rate, or use "
            'method="enumerate".'
        )
    sampler, rng = Gibbs(Restaurant(counts, rate, concentration)), np.random.default_rng(seed)
    chains = [[sampler.start(number, rng)] for number in STARTING_KINDS]

    def run(thinning: int) -> Round:
        # Of the last round, the first quarter is dropped as warm-up and the rest is thinned.
        earlier = [chain[: draws // 4 : -2][::-1] for chain in chains]
        gaps = [thinning] * (draws - len(earlier[0]))
        gaps[0] += WARM_UP * (thinning == 1)
        with progress("Gibbs", CHAINS * sum(gaps), "sweeps") as bar:
            for chain, kept in zip(chains, earlier, strict=True):
                state = chain[-1]
                for gap in gaps:
                    for _ in range(gap):
                        state = sampler.sweep(state, rng)
                        bar.update()
                    kept.append(state.tidied())
                chain[:] = kept
        return as_round(counts, chains)

    return converge(run, "Raise `draws`, which lengthens every round.", ROUNDS)


class Gibbs:
    def __init__(self, restaurant: Restaurant) -> None:
        self.restaurant = restaurant

    def start(self, kinds: int, rng: np.random.Generator) -> Kinds:
        """Groups dealt at random to that many kinds, each with beta near its groups' shares."""
        restaurant = self.restaurant
        kind = _compact(rng.integers(kinds, size=len(restaurant.cells)))
        seen = 1 + _sums(kind, (restaurant.cells > 0).astype(float))
        alpha = np.exp(rng.uniform(-2, 2, (len(seen), len(restaurant.sizes))))
        return Kinds(kind, alpha, seen / restaurant.by_dimension(seen)[:, restaurant.owner])

    def sweep(self, state: Kinds, rng: np.random.Generator) -> Kinds:
        restaurant, kind = self.restaurant, state.kind
        statistics = restaurant.draw_statistics(state.alpha[kind], state.beta[kind], rng)
        for _ in range(SPLIT_MERGES if len(kind) > 1 else 0):
            kind = split_or_merge(restaurant, statistics, kind, rng)
        kind = _compact(kind)
        return self._reassign(kind, _sums(kind, statistics), rng)

    def _reassign(
        self, kind: Int[np.ndarray, " group"], sums: np.ndarray, rng: np.random.Generator
    ) -> Kinds:
        """Draw the kinds' parameters, and then every group's kind at once, by slice sampling.

        Kinds whose share exceeds `floor` are open to all groups. A smaller one is open to a group
        whose slice falls below its share, so finitely many need to be drawn.
        """
        restaurant, floor = self.restaurant, 0.1 / len(kind)
        *shares, rest = rng.dirichlet(np.append(sums[:, -1], restaurant.concentration))
        slices = np.minimum(shares, floor)[kind] * (1 - rng.random(len(kind)))
        lowest = slices.min()
        while rest > lowest:
            part = rest * rng.beta(1, restaurant.concentration)
            shares, rest = shares + [part] * bool(part > lowest), rest - part
        sums = np.vstack([sums, np.zeros((len(shares) - len(sums), sums.shape[1]))])
        alpha, beta = restaurant.draw_parameters(sums, rng)
        alpha, log_likelihood = self._stretch(kind, alpha, beta, rng)
        log_weights = log_likelihood + np.log(np.maximum(shares, floor))
        kind = categorical(np.where(slices[:, None] <= shares, log_weights, -np.inf), rng)
        used = np.bincount(kind, minlength=len(alpha)) > 0
        return Kinds(_compact(kind), alpha[used], beta[used])

    def _stretch(
        self, kind: np.ndarray, alpha: np.ndarray, beta: np.ndarray, rng: np.random.Generator
    ) -> tuple[Float[np.ndarray, "kind dimension"], Float[np.ndarray, "group kind"]]:
        """A Metropolis step in each log alpha, and the log likelihoods after it.

        Tables and times pin alpha down far more than the counts do, so it moves best without them.
        """
        restaurant = self.restaurant
        column, level, dimension, shows = self._levels
        sizes = np.bincount(kind, minlength=len(alpha))[:, None]
        scale = 3 / (1 + sizes) ** rng.uniform(0, 0.75, alpha.shape)
        step = scale * rng.standard_normal(alpha.shape)
        both = np.array([alpha, alpha * np.exp(step)])
        weights = np.concatenate([both[..., restaurant.owner] * beta, both], axis=-1)
        terms = scaled_log_rising(weights[..., column], level)
        shown = (shows.T @ (kind[:, None] == np.arange(len(alpha))).astype(float)).T
        gain = (shown * (terms[1] - terms[0])) @ (dimension[:, None] == np.arange(alpha.shape[1]))
        log_ratio = gain + step - restaurant.rate * (both[1] - alpha)
        accepted = -rng.standard_exponential(alpha.shape) < log_ratio
        terms = np.where(accepted[:, dimension], terms[1], terms[0])
        return np.where(accepted, both[1], alpha), shows @ terms.T

    @cached_property
    def _levels(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, csr_array]:
        """The distinct (column, count) pairs, their dimensions, and which groups show them.

        Columns are the values and then the totals, which are divisors and so are shown as -1.
        """
        restaurant = self.restaurant
        table = np.hstack([restaurant.cells, restaurant.totals]).astype(np.int64)
        group, column = np.nonzero(table)
        pairs, pair = np.unique([column, table[group, column]], axis=1, return_inverse=True)
        signs = np.where(column < len(restaurant.owner), 1.0, -1.0)
        shows = csr_array((signs, (group, pair.ravel())), (len(table), pairs.shape[1]))
        owner = np.append(restaurant.owner, np.arange(len(restaurant.sizes)))
        return pairs[0], pairs[1].astype(float), owner[pairs[0]], shows


def _compact(kind: Int[np.ndarray, " group"]) -> Int[np.ndarray, " group"]:
    return (np.cumsum(np.bincount(kind) > 0) - 1)[kind]


def _sums(kind: Int[np.ndarray, " group"], rows: np.ndarray) -> np.ndarray:
    return (np.arange(kind.max() + 1)[:, None] == kind) @ rows
