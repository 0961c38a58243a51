"""A Metropolis move that splits one kind or merges two, which moving single groups seldom does.

Two groups picked at random anchor the two sides, and the others join a side one by one, as their
`sketch` suggests (sequential allocation; Dahl 2003). The single dimensions are summed out exactly.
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


class State(NamedTuple):
    kind: Int[Any, "*sweep group"]
    """Each group's slot. A slot with no group is no kind."""
    parameters: Parameters | None


class Noise(NamedTuple):
    """The random numbers of one move."""

    anchors: Int[Any, "*move 2"]
    order: Int[Any, "*move group"]
    sides: Float[Any, "*move group"]
    level: Float[Any, "*move"]
    trust: Float[Any, "*move"]
    """From 0 to 1: how far the sides go by the groups' counts, and not by their sizes alone. Two
    kinds that are nearly alike have all but random members, and merge only if it is low."""
    normal: Float[Any, "*move value try"]
    uniform: Float[Any, "*move 2 dimension try"]


def split_or_merge(data: Data, slots: int, state: State, noise: Noise) -> State:
    kind = jnp.asarray(state.kind)
    first, second = kind[noise.anchors]
    sizes = jnp.zeros(slots).at[kind].add(1.0)
    splitting, involved = first == second, (kind == first) | (kind == second)
    slot = jnp.where(splitting, sizes.argmin().astype(kind.dtype), second)
    # Groups of known kind stay in the first slot, so the second must have none.
    possible = jnp.where(splitting, sizes.min() == 0, ~((kind == second) & ~data.is_free).any())
    stays = ((kind == first) & ~data.is_free).at[noise.anchors[0]].set(True)
    waiting = (involved & ~stays & possible).at[noise.anchors[1]].set(False)
    start = jnp.stack(
        [(stays[:, None] * data.sketch.rows).sum(axis=0), data.sketch.rows[noise.anchors[1]]]
    )
    leaves = jnp.where(splitting, False, kind == second).at[noise.anchors[1]].set(True)
    (turns,) = jnp.nonzero(waiting[noise.order], size=len(kind))
    queue = noise.order[turns]
    sketch = data.sketch._replace(sign=(data.sketch.sign * noise.trust).at[0].set(1.0))
    log_proposal, tallies, leaves = as_single_kernel(
        _allocate, sketch, start, queue, waiting.sum(), leaves, splitting, noise.sides
    )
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
    queue: Int[Array, " group"],
    length: Array,
    leaves: Bool[Array, " group"],
    splitting: Array,
    uniform: Array,
) -> tuple[Array, Float[Array, "2 column"], Bool[Array, " group"]]:
    """The log probability of the sides, their tallies, and which groups are on the second.

    The first `length` groups of the `queue` join in turn. For a merge the sides are given, and this
    finds how likely a split would be to propose them.
    """

    def join(turn: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        group, (log_proposal, tallies, leaves) = queue[turn], state
        row, weights = sketch.rows[group], tallies + sketch.prior[None]
        log_odds = (row * sketch.sign * log(weights[1] / weights[0])).sum().clip(-30, 30)
        chance = 1 / (1 + jnp.exp(-log_odds))
        leaving = jnp.where(splitting, uniform[group] < chance, leaves[group])
        log_proposal += log(chance) - jnp.where(leaving, 0.0, log_odds)
        tallies += (np.arange(2) == leaving)[:, None] * row[None]
        return log_proposal, tallies, leaves.at[group].set(leaving)

    return jax.lax.fori_loop(0, length, join, (jnp.zeros(()), start, leaves))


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
