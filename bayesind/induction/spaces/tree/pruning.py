"""Felsenstein's (1981) pruning algorithm, which sums over the states of every node of a tree.

A node's message is the probability of what a query says of the leaves below it, given each of the
node's two states. Messages are passed from the leaves up to the root.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from bayesind.induction.sets import Sets
from bayesind.induction.spaces.tilts import Tilts
from bayesind.induction.spaces.tree.topology import Topology
from bayesind.numerics.arithmetic import Arithmetic

# For each state: the message that is being built, and those that wait for a sibling's.
Stack = tuple[list[Float[Array, "tilt query"]], list[Float[Array, "slot tilt query"]]]


def prune(
    topology: Topology,
    log_transitions: Float[Array, "node above below"],
    has: Sets,
    lacks: Sets,
    tilts: Tilts,
    arithmetic: Arithmetic,
    boost: Float[Array, "node query"] | None = None,
) -> tuple[Float[Array, "query tilt"], Float[Array, "node state query tilt"]]:
    """Each query's mass and every node's message, in the given arithmetic.

    A leaf that has the property is weighed by a further exp(boost). The largest subtree of a node
    is visited first, so no more than log2(n) + 1 messages wait at any time.
    """
    from_log, add, times = arithmetic.from_log, arithmetic.add, arithmetic.times
    zero, one, tilted = from_log(-np.inf), from_log(0.0), from_log(-tilts)[:, None]
    ruling_out = jnp.asarray(has).T, jnp.asarray(lacks).T

    # The two states are kept in separate arrays, because XLA vectorises the step only then.
    def visit(stack: Stack, node: tuple[Array, ...]) -> tuple[Stack, Array]:
        (top, waiting), (category, heavy, slot, transitions, boost) = stack, node
        # A leaf starts a new subtree, so what was on top must wait. Slot 0 is never read.
        waiting = [waiting[s].at[jnp.where(category < 0, 0, slot)].set(top[s]) for s in (0, 1)]
        word, bit = jnp.divmod(jnp.maximum(category, 0), 64)
        present = tilted if boost is None else times(tilted, from_log(boost)[None, :])
        states = [
            jnp.where(
                category < 0,
                top[s],
                jnp.where(ruling_out[s][word, None] >> bit.astype(np.uint64) & 1, zero, leaf),
            )
            for s, leaf in enumerate((one, present))
        ]
        passed = [add(*map(times, transitions[above], states)) for above in (0, 1)]
        top = [times(passed[s], jnp.where(heavy, one, waiting[s][slot])) for s in (0, 1)]
        return (top, waiting), jnp.stack(states)

    nodes: Any = topology.category, topology.heavy, topology.slot, from_log(log_transitions), boost
    empty = jnp.zeros((len(topology.leaf).bit_length(), len(tilts), len(has)))
    (top, _), messages = jax.lax.scan(visit, ([empty[0]] * 2, [empty] * 2), nodes, reverse=True)
    return top[0].T, messages.swapaxes(2, 3)
