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

# The message that is being built, and those that wait for a sibling's. Each has an array for
# every case: a state of the node and, with `members`, whether one of those below has the property.
Stack = tuple[list[Float[Array, "tilt query"]], list[Float[Array, "slot tilt query"]]]


def prune(
    topology: Topology,
    log_transitions: Float[Array, "node above below"],
    has: Sets,
    lacks: Sets,
    tilts: Tilts,
    arithmetic: Arithmetic,
    boost: Float[Array, "node query"] | None = None,
    members: Sets | None = None,
) -> tuple[Float[Array, "query tilt"], Float[Array, "node state query tilt"]]:
    """Each query's mass and every node's message, in the given arithmetic.

    A leaf that has the property is weighed by a further exp(boost). With `members`, the mass counts
    only the hypotheses that hold at least one of them. The largest subtree of a node is visited
    first, so no more than log2(n) + 1 messages wait at any time.
    """
    from_log, add, times = arithmetic.from_log, arithmetic.add, arithmetic.times
    zero, one, tilted = from_log(-np.inf), from_log(0.0), from_log(-tilts)[:, None]
    # For each case, the leaves that cannot be in it. Cases 2 and 3 are those in which a member
    # below has the property, and cases 0 and 1 are then those in which none does.
    ruled_out = [has, lacks]
    if members is not None:
        ruled_out = [has, lacks | members, ~jnp.zeros_like(has), lacks | ~members]
    ruled_out, cases = [jnp.asarray(leaves).T for leaves in ruled_out], range(len(ruled_out))

    # The cases are kept in separate arrays, because XLA vectorises the step only then.
    def visit(stack: Stack, node: tuple[Array, ...]) -> tuple[Stack, Array]:
        (top, waiting), (category, heavy, slot, transitions, boost) = stack, node
        # A leaf starts a new subtree, so what was on top must wait. Slot 0 is never read.
        waiting = [waiting[c].at[jnp.where(category < 0, 0, slot)].set(top[c]) for c in cases]
        word, bit = jnp.divmod(jnp.maximum(category, 0), 64)
        leaf = one, tilted if boost is None else times(tilted, from_log(boost)[None, :])
        barred = [ruled_out[c][word, None] >> bit.astype(np.uint64) & 1 for c in cases]
        own = [
            jnp.where(category < 0, top[c], jnp.where(barred[c], zero, leaf[c % 2])) for c in cases
        ]
        passed = [add(*map(times, transitions[c % 2], own[c & 2 :])) for c in cases]
        siblings = [jnp.where(heavy, one if c < 2 else zero, waiting[c][slot]) for c in cases]
        top = [times(passed[c], siblings[c]) for c in (0, 1)]
        for c in cases[2:]:  # such a member is below this node, or else below a sibling
            here = times(passed[c], add(siblings[c - 2], siblings[c]))
            top.append(add(here, times(passed[c - 2], siblings[c])))
        return (top, waiting), jnp.stack(own)

    nodes: Any = topology.category, topology.heavy, topology.slot, from_log(log_transitions), boost
    empty = jnp.zeros((len(topology.leaf).bit_length(), len(tilts), len(has)))
    start = [empty[0] for _ in cases], [empty for _ in cases]
    (top, _), messages = jax.lax.scan(visit, start, nodes, reverse=True)
    return top[-2].T, messages.swapaxes(2, 3)
