"""A sweep of the sampler: splits and merges, then the parameters, then each group's kind.

Kinds live in a fixed number of slots. An empty slot holds parameters that were just drawn from the
prior, and the empty ones share the weight of a new kind (Neal's algorithm 8, 2000, with the reuse
of Favaro and Teh 2013). NumPy makes the random numbers, since it is faster at that than XLA.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from bayesind.compute.xla import (
    ONE_CORE,
    WIDE_VECTORS,
    as_single_kernel,
    jit_around_single_kernel,
    with_options,
)
from bayesind.numerics.vector_logs import log
from bayesind.overhypotheses.sampled.gibbs import parameters, split_merge
from bayesind.overhypotheses.sampled.gibbs.anchors import Anchors
from bayesind.overhypotheses.sampled.gibbs.data import Data, Tallied
from bayesind.overhypotheses.sampled.gibbs.split_merge import TRIES, State

# A sweep has more rounds of moves in the parameters where the groups take longer to visit.
FEWEST_ROUNDS, MOST_ROUNDS = 2, 12
# Its attempts to split or merge, which are cheap if there are no parameters.
ATTEMPTS, CONJUGATE_ATTEMPTS = 2, 16
# Each attempt takes one of these as its `trust` in the counts.
TRUSTS = (0.05, 0.3, 1.0)
# A call draws this many random orders, and its moves pick among them.
ORDERS = 8


class Noise(NamedTuple):
    """The random numbers of some sweeps."""

    moves: split_merge.Noise
    fresh: Float[Any, "*sweep column slot"]
    partners: Int[Any, "*sweep round value"]
    steps: Float[Any, "*sweep round 3 column slot"]
    kinds: Float[Any, "*sweep group"]
    orders: Int[Any, "order group"] | None


def draw_noise(
    data: Data, anchors: Anchors, slots: int, sweeps: int, rng: np.random.Generator
) -> Noise:
    def uniform(*shape: int) -> np.ndarray:
        drawn = rng.random((sweeps, *shape))
        return np.maximum(drawn, 2.0**-54, out=drawn)

    owner = np.zeros(0, int) if data.repeated is None else np.asarray(data.repeated.owner)
    groups, values, dimensions = len(data.is_free), len(owner), len(np.unique(owner))
    attempts = (ATTEMPTS if values else CONJUGATE_ATTEMPTS) * (anchors.neighbours.size > 0)
    orders = rng.permuted(np.tile(np.arange(groups, dtype=np.int32), (ORDERS, 1)), axis=1)
    moves = split_merge.Noise(
        anchors.draw((sweeps, attempts), rng),
        rng.integers(ORDERS, size=(sweeps, attempts)),
        uniform(attempts, groups),
        uniform(attempts),
        rng.choice(TRUSTS if values else [1.0], (sweeps, attempts)),
        rng.standard_normal((sweeps, attempts, values, 3 * TRIES)),
        uniform(attempts, 2, dimensions, 3 * TRIES),
    )
    pairs = 1 if data.repeated is None else len(data.repeated.times)
    rounds = int(np.clip(groups // (2 * pairs), FEWEST_ROUNDS, MOST_ROUNDS))
    # Shuffle the values within each dimension, and pair the first with the second, and so on.
    shuffled = np.argsort(owner + uniform(rounds, values) / 2, axis=-1)
    start, end = (np.searchsorted(owner, owner, side) for side in ("left", "right"))
    # Flipping the last bit of a position gives its neighbour. An odd one out is its own partner.
    beside = np.minimum(start + (np.arange(values) - start ^ 1), end - 1)
    partners = np.empty_like(shuffled)
    np.put_along_axis(partners, shuffled, shuffled[..., beside], axis=-1)
    columns = values + dimensions, slots
    steps = uniform(rounds, 3, *columns)
    return Noise(moves, uniform(*columns), partners, steps, uniform(groups), orders)


@functools.partial(jit_around_single_kernel, static_argnames="slots")
@with_options(WIDE_VECTORS, ONE_CORE)
def sweeps(data: Data, slots: int, state: State, noise: Noise) -> State:
    """The state after each sweep."""

    orders: Any = noise.orders

    def attempt(state: State, noise: split_merge.Noise) -> tuple[State, None]:
        return split_merge.split_or_merge(data, slots, orders, state, noise), None

    def sweep(state: State, noise: Noise) -> tuple[State, State]:
        kind, held = jax.lax.scan(attempt, state, noise.moves)[0]
        tallies = jax.ops.segment_sum(data.single.rows, kind, slots)
        single = data.single if len(data.single.prior) > 1 else None
        fit = jnp.full((len(kind), slots), float(single is None))
        if (repeated := data.repeated) is not None:
            fresh = parameters.from_prior(repeated, data.rate, noise.fresh)
            held = jax.tree.map(functools.partial(jnp.where, tallies[None, :, 0] > 0), held, fresh)
            shown = parameters.histogram(repeated, kind, slots)
            held, terms = parameters.updated(
                repeated, data.rate, shown, held, noise.partners, noise.steps
            )
            fit = terms[repeated.distinct].sum(axis=1)
            fit = (fit if single else jnp.exp(fit - fit.max(axis=1, keepdims=True)))[repeated.row]
        fixed = single, data.is_free, data.concentration, fit
        state = State(as_single_kernel(_reassign, *fixed, kind, tallies, noise.kinds), held)
        return state, state

    return jax.lax.scan(sweep, state, noise._replace(orders=None))[1]


def _reassign(
    single: Tallied | None,
    is_free: Array,
    concentration: float,
    fit: Float[Array, "group slot"],
    kind: Int[Array, " group"],
    tallies: Float[Array, "slot column"],
    uniform: Float[Array, " group"],
) -> Int[Array, " group"]:
    """Draw each group's kind in turn, given those of all the others.

    `fit` is the log likelihood in the repeated dimensions. With no `single` ones it is the
    likelihood itself, so that the loop needs no exp.
    """
    groups, slots = len(kind), len(tallies)
    rows = jnp.ones((groups, 1)) if single is None else single.rows

    def logs_of(tallies: Array) -> Any:
        if single is None:
            return tallies
        return single.sign[None] * log((tallies + single.prior[None]).clip(1))

    def drawn(group: Array, tallies: Array, logs: Array) -> Array:
        own = np.arange(slots) == kind[group]
        sizes = tallies[:, 0] - own
        if single is None:
            weights = fit[group] * sizes.clip(1)
        else:
            without = logs_of((tallies[kind[group]] - rows[group])[None])
            scores = fit[group] + jnp.where(own, without @ rows[group], logs @ rows[group])
            weights = jnp.exp(scores - scores.max())
        weights *= jnp.where(sizes == 0, concentration / (sizes == 0).sum(), 1)
        below = np.tri(slots) @ weights
        slot = (below < uniform[group] * below[-1]).sum(dtype=kind.dtype)
        return jnp.where(is_free[group], slot, kind[group])

    def next_move(state: Any) -> Any:
        """Most groups stay, and until one moves the tallies need no update."""
        group, new, tallies, logs = state
        group, slot = jax.lax.while_loop(
            lambda last: (last[1] == kind[last[0]]) & (last[0] < groups - 1),
            lambda last: (last[0] + 1, drawn(last[0] + 1, tallies, logs)),
            (group, kind[group]),
        )
        for changed, sign in ((kind[group], -1), (slot, 1)):
            tallies = tallies.at[changed].set(tallies[changed] + sign * rows[group])
            logs = logs.at[changed].set(logs_of(tallies[changed][None])[0])
        return group, new.at[group].set(slot), tallies, logs

    first = jnp.asarray(-1), kind, tallies, logs_of(tallies)
    return jax.lax.while_loop(lambda state: state[0] < groups - 1, next_move, first)[1]
