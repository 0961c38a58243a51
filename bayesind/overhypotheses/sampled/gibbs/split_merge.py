"""A Metropolis move that splits one kind or merges two, which moving single groups seldom does.

Two groups anchor the two sides, and the others join a side one by one, as their `sketch` suggests
(sequential allocation; Dahl 2003). The single dimensions are summed out exactly.
In a repeated one, several alphas and betas are proposed for each new kind, and one is kept by its
importance weight. Their mean weight stands in for the evidence, so that the errors of a rough
proposal do not pile up over many dimensions (multiple-try Metropolis; Liu, Liang and Wong 2000).
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln
from jaxtyping import Array, Bool, Float, Int

from bayesind.compute.xla import as_single_kernel
from bayesind.numerics.logs import log_sum
from bayesind.numerics.vector_logs import log
from bayesind.overhypotheses.sampled.gibbs.data import Data, Repeated, Tallied
from bayesind.overhypotheses.sampled.gibbs.parameters import (
    Parameters,
    by_dimension,
    histogram,
    log_prior,
    log_terms,
    over_values,
)

# How many alphas and betas are tried for each of the two sides, and for their union.
TRIES = 8
# The odds of the two sides are computed anew each time that they have grown by one part in so many.
REFRESH = 4


class State(NamedTuple):
    kind: Int[Any, "*sweep group"]
    """Each group's slot. A slot with no group is no kind."""
    parameters: Parameters | None


class Noise(NamedTuple):
    """The random numbers of one move."""

    anchors: Int[Any, "*move 2"]
    """The second is a group of unknown kind."""
    order: Int[Any, "*move"]
    """Which of the sweep's `orders` the groups join in."""
    sides: Float[Any, "*move group"]
    level: Float[Any, "*move"]
    trust: Float[Any, "*move"]
    """From 0 to 1: how far the sides go by the groups' counts, and not by their sizes alone. Two
    kinds that are nearly alike have all but random members, and merge only if it is low."""
    normal: Float[Any, "*move value try"]
    uniform: Float[Any, "*move 2 dimension try"]


def split_or_merge(
    data: Data, slots: int, orders: Int[Array, "order group"], state: State, noise: Noise
) -> State:
    kind = jnp.asarray(state.kind)
    first, second = kind[noise.anchors]
    splitting, involved = first == second, (kind == first) | (kind == second)
    used = (np.arange(slots)[:, None] == kind[None]).any(axis=1)
    slot = jnp.where(splitting, used.argmin().astype(kind.dtype), second)
    # Groups of known kind stay in the first slot, so the second must have none.
    labels = len(data.labelled) - 1
    possible = jnp.where(splitting, ~used.all(), second >= labels)
    anchored = np.arange(len(kind))[None] == noise.anchors[:, None]
    waiting = involved & data.is_free & ~anchored.any(axis=0) & possible
    start = data.sketch.rows[noise.anchors] * data.is_free[noise.anchors, None]
    start = start.at[0].add(data.labelled[jnp.minimum(first, labels)])
    given = anchored[1] | (~splitting & (kind == second))
    # Log odds below these logistic draws send a group to the first side. A merge knows the sides.
    bars = jnp.where(given, -np.inf, np.inf)
    bars = jnp.where(splitting & waiting, log(noise.sides / (1 - noise.sides)), bars)
    sketch = data.sketch._replace(sign=(data.sketch.sign * noise.trust).at[0].set(1.0))
    log_odds, tallies = as_single_kernel(
        _allocate, sketch, start, orders[noise.order], waiting, bars
    )
    leaves = log_odds > bars  # whether each group is on the second side
    against = jnp.where(leaves, -log_odds, log_odds)
    log_proposal = -jnp.where(waiting, log(1 + jnp.exp(against)), 0.0).sum()
    # The three columns from here on are the two sides, and their union.
    tallies = jnp.vstack([tallies, tallies.sum(axis=0)])[:, : len(data.single.prior)]
    at = (tallies + data.single.prior[None]).astype(np.int32)
    empty = data.log_gammas[jnp.asarray(data.single.prior).astype(np.int32)]
    log_weights = (data.log_gammas[at] - empty[None]) @ data.single.sign + log(data.concentration)
    parameters = state.parameters
    if data.repeated is not None and parameters is not None:
        current = jax.tree.map(lambda own: own[:, jnp.stack([first, second, first])], parameters)
        exists = jnp.stack([~splitting, ~splitting, splitting])
        side = jnp.where(involved, leaves, 2)
        log_evidence, tried = _tried(data.repeated, data.rate, side, current, exists, noise)
        log_weights += log_evidence

        def placed(old: Array, new: Array) -> Array:
            return (
                old.at[:, slot].set(new[:, 1]).at[:, first].set(new[:, jnp.where(splitting, 0, 2)])
            )

        parameters = jax.tree.map(placed, parameters, tried)
    log_ratio = log_weights[0] + log_weights[1] - log_weights[2] - log_proposal
    accepted = possible & (log(noise.level) < jnp.where(splitting, log_ratio, -log_ratio))
    moved = State(jnp.where(leaves, jnp.where(splitting, slot, first), kind), parameters)
    return jax.tree.map(lambda new, old: jnp.where(accepted, new, old), moved, state)


def _allocate(
    sketch: Tallied,
    start: Float[Array, "2 column"],
    order: Int[Array, " group"],
    waiting: Bool[Array, " group"],
    bars: Float[Array, " group"],
) -> tuple[Float[Array, " group"], Float[Array, "2 column"]]:
    """Each waiting group's log odds of the second side, which it joins if they are over its bar.

    It also returns the tallies of the two sides.
    """

    def line_up(state: tuple[Array, Array], group: Array) -> tuple[tuple[Array, Array], None]:
        queue, length = state
        return (queue.at[length].set(group), length + waiting[group]), None

    queue, length = jax.lax.scan(line_up, (order, jnp.zeros((), int)), order)[0]

    def join_some(state: tuple[Array, tuple[Array, Array]]) -> tuple[Array, tuple[Array, Array]]:
        done, (_, tallies) = state
        by_column = sketch.sign * log((tallies[1] + sketch.prior) / (tallies[0] + sketch.prior))

        def join(turn: Array, sides: tuple[Array, Array]) -> tuple[Array, Array]:
            group, (log_odds, tallies) = queue[turn], sides
            row = sketch.rows[group]
            own = (row @ by_column).clip(-30, 30)
            joined = (np.arange(2) == (own > bars[group]))[:, None] * row[None]
            return log_odds.at[group].set(own), tallies + joined

        end = jnp.minimum(done + 1 + done // REFRESH, length)
        return end, jax.lax.fori_loop(done, end, join, state[1])

    first = jnp.zeros((), int), (jnp.zeros(len(order)), start)
    return jax.lax.while_loop(lambda state: state[0] < length, join_some, first)[1]


def _tried(
    data: Repeated,
    rate: float | None,
    side: Array,
    current: Parameters,
    exists: Array,
    noise: Noise,
) -> tuple[Float[Array, "3"], Parameters]:
    """For the two sides and their union, an estimate of the log evidence, and new parameters.

    A kind that `exists` has its current parameters as the first of its tries.
    """

    def with_union(sides: Array) -> Array:
        return jnp.repeat(jnp.column_stack([sides, sides.sum(axis=1)]), TRIES, axis=1)

    def or_current(new: Array, old: Array) -> Array:
        kept = jnp.repeat(exists, TRIES) & (np.arange(3 * TRIES) % TRIES == 0)
        return jnp.where(kept[None], jnp.repeat(old, TRIES, axis=1), new)

    values, owner = len(data.owner), data.owner
    moments = with_union(jax.ops.segment_sum(data.moments, side, 2).T)
    shares, (seen, total, twice, agreeing) = moments[:values], jnp.split(moments[values:], 4)
    each = (total + 1e-9) / (seen + 1e-9)

    # Log alpha is logistic around an estimate from how often a group's observations agree.
    by_chance = over_values(data, ((shares + 0.5) / (seen + data.values[:, None] / 2)[owner]) ** 2)
    excess = ((agreeing - twice * by_chance) / (1 - by_chance)).clip(0, twice)
    centre = (twice - excess + 0.5) / (excess + 0.5)
    centre = log(centre if rate is None else jnp.minimum(centre, (1 + twice) / rate))
    scale = jnp.minimum(1.0, 0.8 / jnp.sqrt(excess * (twice - excess) / (twice + 1) + 0.5))
    level, choice = noise.uniform
    alpha = or_current(jnp.exp(centre + scale * log(level / (1 - level))), current.alpha)
    distance = abs(log(alpha) - centre) / scale
    log_proposal = -distance - 2 * log(1 + jnp.exp(-distance)) - log(scale)

    # Given alpha, beta is logistic normal, close to a Dirichlet with the effective counts.
    precision = 0.55 + shares * (each * (1 + alpha) / (each + alpha))[owner]
    raised = precision * jnp.exp(noise.normal / jnp.sqrt(precision))
    beta = or_current(raised / over_values(data, raised)[owner], current.beta)
    offset, whole = log(beta / precision), over_values(data, precision)
    offset -= (over_values(data, precision * offset) / whole)[owner]
    by_value = (log(precision / (2 * np.pi)) - precision * offset**2) / 2 - log(beta)
    log_proposal += over_values(data, by_value) - log(whole / (2 * np.pi)) / 2

    terms = with_union(histogram(data, side, 2)) * log_terms(data, Parameters(alpha, beta))
    log_joint = by_dimension(data, terms) + log_prior(alpha, rate) + gammaln(data.values)[:, None]
    log_weights = (log_joint - log_proposal).reshape(-1, 3, TRIES)
    # The largest log weight plus Gumbel noise is a draw in proportion to the weights.
    picked = (log_weights - log(-log(choice)).reshape(-1, 3, TRIES)).argmax(axis=2)
    picked += TRIES * np.arange(3)[None]
    chosen = jnp.take_along_axis(alpha, picked, 1), jnp.take_along_axis(beta, picked[owner], 1)
    return (log_sum(log_weights, axis=2) - np.log(TRIES)).sum(axis=0), Parameters(*chosen)
