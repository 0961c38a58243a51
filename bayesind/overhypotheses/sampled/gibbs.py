"""Kinds by Gibbs sampling with split-merge moves, and with no limit on the number of kinds.

This is the default when there are too many groups for the exact sum. It mixes slowly where kinds
overlap, and refuses huge counts at a tiny rate, which need too many restaurant tables.
"""

import numpy as np
from jaxtyping import Float
from scipy.sparse import csr_array

from bayesind.errors import InputError
from bayesind.inference.convergence import CHAINS, Converged, Round, converge
from bayesind.numerics.rising import scaled_log_rising
from bayesind.numerics.variates import categorical
from bayesind.overhypotheses.counts.counts import Counts
from bayesind.overhypotheses.sampled.kind_draws import Kinds, as_round
from bayesind.overhypotheses.sampled.restaurant import Alpha, Beta, Restaurant
from bayesind.overhypotheses.sampled.split_merge import Labels, split_or_merge
from bayesind.progress import progress

WARM_UP = 250  # sweeps
ROUNDS = 8  # where kinds overlap, a chain needs hundreds of sweeps to forget where it was
STARTING_KINDS = (1, 3, 10, 30)  # one number for each chain
# The most restaurant tables expected in a cell at the prior mean of alpha. Each costs a loop pass.
MOST_TABLES = 2_000
SPLIT_MERGES = 2  # in a sweep


def run_gibbs(
    counts: Counts, rate: float, concentration: float, draws: int, seed: int
) -> Converged:
    """Run the chains in longer and longer rounds until they converge."""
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
        # Reuse the previous round: drop its first quarter as warm-up, and keep every second draw.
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
    """The transitions of the sampler. It holds no state of a chain, so all chains share it."""

    def __init__(self, restaurant: Restaurant) -> None:
        self.restaurant = restaurant
        # The likelihood has a log rising factorial for each distinct (column, count) pair. The
        # columns are the values and then the totals. `_shows` is groups by pairs: 1 where a group
        # has that count of a value, and -1 where it has that total, which is a divisor.
        counts = np.hstack([restaurant.cells, restaurant.totals]).astype(np.int64)
        group, column = np.nonzero(counts)
        pairs, pair = np.unique([column, counts[group, column]], axis=1, return_inverse=True)
        signs = np.where(column < len(restaurant.owner), 1.0, -1.0)
        self._shows = csr_array((signs, (group, pair.ravel())), (len(counts), pairs.shape[1]))
        owner = np.append(restaurant.owner, np.arange(len(restaurant.sizes)))
        self._pairs = pairs[0], pairs[1].astype(float), owner[pairs[0]]

    def start(self, kinds: int, rng: np.random.Generator) -> Kinds:
        """A first state: groups go at random to that many kinds, each with a beta to suit them."""
        restaurant = self.restaurant
        kind = _compact(rng.integers(kinds, size=len(restaurant.cells)))
        seen = 1 + _sums(kind, (restaurant.cells > 0).astype(float))
        alpha = np.exp(rng.uniform(-2, 2, (len(seen), len(restaurant.sizes))))
        return Kinds(kind, alpha, seen / restaurant.by_dimension(seen)[:, restaurant.owner])

    def sweep(self, state: Kinds, rng: np.random.Generator) -> Kinds:
        """Draw the auxiliary variables, try splits and merges, and then reassign every group."""
        restaurant, kind = self.restaurant, state.kind
        statistics = restaurant.draw_statistics(state.alpha[kind], state.beta[kind], rng)
        for _ in range(SPLIT_MERGES if len(kind) > 1 else 0):
            kind = split_or_merge(restaurant, statistics, kind, rng)
        kind = _compact(kind)
        return self._reassign(kind, _sums(kind, statistics), rng)

    def _reassign(self, kind: Labels, sums: np.ndarray, rng: np.random.Generator) -> Kinds:
        """Draw the kinds' parameters, and then every group's kind at once, by slice sampling.

        The method is Walker's (2007), with each slice capped at `floor`. Kinds whose share exceeds
        `floor` are open to all groups. A smaller one is open to a group whose slice falls below its
        share, so only finitely many new kinds need to be drawn.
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
        alpha, log_likelihood = self._update_alpha(kind, alpha, beta, rng)
        log_weights = log_likelihood + np.log(np.maximum(shares, floor))
        kind = categorical(np.where(slices[:, None] <= shares, log_weights, -np.inf), rng)
        used = np.bincount(kind, minlength=len(alpha)) > 0
        return Kinds(_compact(kind), alpha[used], beta[used])

    def _update_alpha(
        self, kind: Labels, alpha: Alpha, beta: Beta, rng: np.random.Generator
    ) -> tuple[Alpha, Float[np.ndarray, "group kind"]]:
        """Take a random-walk Metropolis step in each log alpha.

        Returns the new alpha, and each group's log likelihood in each kind. The auxiliary variables
        of the Chinese restaurant representation constrain alpha far more than the counts do, so
        conditioning on them slows its mixing. This step integrates them out.
        """
        restaurant, shows, (column, count, dimension) = self.restaurant, self._shows, self._pairs
        sizes = np.bincount(kind, minlength=len(alpha))[:, None]
        scale = 3 / (1 + sizes) ** rng.uniform(0, 0.75, alpha.shape)
        step = scale * rng.standard_normal(alpha.shape)
        both = np.array([alpha, alpha * np.exp(step)])
        weights = np.concatenate([both[..., restaurant.owner] * beta, both], axis=-1)
        terms = scaled_log_rising(weights[..., column], count)
        shown = (shows.T @ (kind[:, None] == np.arange(len(alpha))).astype(float)).T
        gain = (shown * (terms[1] - terms[0])) @ (dimension[:, None] == np.arange(alpha.shape[1]))
        log_ratio = gain + step - restaurant.rate * (both[1] - alpha)
        accepted = -rng.standard_exponential(alpha.shape) < log_ratio
        terms = np.where(accepted[:, dimension], terms[1], terms[0])
        return np.where(accepted, both[1], alpha), shows @ terms.T


def _compact(kind: Labels) -> Labels:
    """Close the gaps in the labels, keeping their order: [4, 0, 4] becomes [1, 0, 1]."""
    return (np.cumsum(np.bincount(kind) > 0) - 1)[kind]


def _sums(kind: Labels, rows: np.ndarray) -> np.ndarray:
    """For each kind, the sum of the rows of its groups."""
    return (np.arange(kind.max() + 1)[:, None] == kind) @ rows
