"""Felsenstein's (1981) pruning algorithm, which sums over the states of every node of a tree.

A node's message is the probability of what a query says of the leaves below it, given each of the
node's two states. Messages are passed from the leaves up to the root.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from bayesind.induction import sets
from bayesind.induction.sets import Sets
from bayesind.induction.spaces.tally import Tally, product, ruled_out
from bayesind.induction.spaces.tilts import Tilts
from bayesind.induction.spaces.tree.topology import ROOT, Topology
from bayesind.numerics.arithmetic import Arithmetic
from bayesind.numerics.arrays import AnyArray

# The message that is being built, and those that wait for a sibling's. Each has an array for every
# case: 2 * the part of the message (see `tally.py`) + the state of the node.
Stack = tuple[list[Float[Array, "tilt query"]], list[Float[Array, "slot tilt query"]]]


def prune(
    topology: Topology,
    log_transitions: Float[AnyArray, "node above below"],
    has: Sets,
    lacks: Sets,
    tilts: Tilts,
    arithmetic: Arithmetic,
    tally: Tally | None = None,
) -> tuple[Float[Array, "query tilt"], Float[Array, "node case query tilt"]]:
    """Each query's mass and every node's message, in the given arithmetic.

    The largest subtree of a node is visited first, so no more than log2(n) + 1 messages wait at
    any time.
    """
    from_log, add, times = arithmetic.from_log, arithmetic.add, arithmetic.times
    zero, one = from_log(-np.inf), from_log(0.0)
    leaf = one, from_log(-tilts)[:, None]
    barred = [jnp.asarray(leaves).T for part in ruled_out(has, lacks, tally) for leaves in part]
    cases = range(len(barred))

    # The cases are kept in separate arrays, because XLA vectorises the step only then.
    def visit(stack: Stack, node: tuple[Array, ...]) -> tuple[Stack, Array]:
        (top, waiting), (category, heavy, slot, transitions) = stack, node
        # A leaf starts a new subtree, so what was on top must wait. Slot 0 is never read.
        waiting = [waiting[c].at[jnp.where(category < 0, 0, slot)].set(top[c]) for c in cases]
        word, bit = jnp.divmod(jnp.maximum(category, 0), 64)
        is_out = [barred[c][word, None] >> bit.astype(np.uint64) & 1 for c in cases]
        own = [
            jnp.where(category < 0, top[c], jnp.where(is_out[c], zero, leaf[c % 2])) for c in cases
        ]
        passed = [add(*map(times, transitions[c % 2], own[c & 2 :])) for c in cases]
        siblings = [jnp.where(heavy, one if c < 2 else zero, waiting[c][slot]) for c in cases]
        joined = [product(arithmetic, passed[s::2], siblings[s::2], tally) for s in (0, 1)]
        return ([joined[c % 2][c // 2] for c in cases], waiting), jnp.stack(own)

    nodes: Any = topology.category, topology.heavy, topology.slot, from_log(log_transitions)
    empty = jnp.zeros((len(topology.leaf).bit_length(), len(tilts), len(has)))
    start = [empty[0] for _ in cases], [empty for _ in cases]
    (top, _), messages = jax.lax.scan(visit, start, nodes, reverse=True)
    return top[-2].T, messages.swapaxes(2, 3)


def prune_in_numpy(
    topology: Topology,
    log_transitions: Float[np.ndarray, "node above below"],
    has: Sets,
    lacks: Sets,
    tilts: Tilts,
) -> Float[np.ndarray, "query tilt"]:
    """The masses of `prune` as probabilities, for a job too small to repay a compilation."""
    messages = np.ones((len(log_transitions), 2, len(has), len(tilts)))
    for state, barred in enumerate((has, lacks)):
        allowed = ~sets.unpack(barred, len(topology.leaf)).T
        messages[topology.leaf, state] = allowed[..., None] * np.exp(-state * tilts)
    columns, transitions = messages.reshape(len(messages), 2, -1), np.exp(log_transitions)
    for node, parent in reversed(list(enumerate(topology.ancestors[0].tolist()))[ROOT:]):
        columns[parent] *= transitions[node] @ columns[node]
    return messages[0, 0]
