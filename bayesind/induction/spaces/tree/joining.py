"""Pruning for queries that name few leaves, at a cost that hardly depends on the tree's size.

Leaves that a query does not name sum to 1, so only the paths that join the named ones matter. Those
paths meet at lowest common ancestors, which are found by binary lifting: jumps of 1, 2, 4, ...
nodes up the tree. A message crosses a whole path in a few jumps whose transitions are computed once
for all queries.

A message is the log probability of what was observed below a node, given each of its two states.
The long axes come last throughout, because XLA vectorises only those.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from bayesind.induction.spaces.tree.topology import ROOT, Topology
from bayesind.numerics.arrays import AnyArray
from bayesind.numerics.logs import log_add

Message = Float[Array, "2 *#batch"]
Transitions = Float[Array, "2 2 *#batch"]
Path = tuple[Float[Array, "... above below node tilt"], Int[AnyArray, "... node"]]
Clusters = tuple[Array, Array, Array, Array]

# A path's length is written in a base of up to 2^5, and the path is crossed in one jump per digit.
# A larger base would mean fewer jumps, but more of them to compute in advance.
MOST_DIGIT_BITS = 5


class Jumps(NamedTuple):
    """The path of digit * radix^place branches up from each node: its transitions and its end."""

    log_transitions: Float[Array, "place digit above below node tilt"]
    ends: Int[AnyArray, "place digit node"]


def pass_up(transitions: Transitions, message: Message) -> Float[Array, "2 *batch"]:
    """Carry a message from the lower end of a branch or path to its upper end."""
    return log_add(transitions[:, 0] + message[None, 0], transitions[:, 1] + message[None, 1])


def places_and_radix(topology: Topology) -> tuple[int, int]:
    """How many digits it takes to write the length of any path up this tree, and their base."""
    bits = max(len(topology.ancestors) - 1, 1)
    places = -(-bits // MOST_DIGIT_BITS)
    return places, 2 ** -(-bits // places)


def jumps(topology: Topology, branches: Float[Array, "above below node tilt"]) -> Jumps:
    """Multiply the branches' transitions into those of every jump.

    Subtracting the depths of a path's two ends would be simpler, but would round a very short path
    far from the root down to nothing.
    """
    places, radix = places_and_radix(topology)
    staying = jnp.broadcast_to(jnp.log(np.eye(2))[..., None, None], branches.shape)

    def multiples(unit: Path, _: None) -> tuple[Path, Path]:
        def lengthen(path: Path, _: None) -> tuple[Path, Path]:
            lower, end = path
            return (pass_up(unit[0][:, :, None, end], lower), unit[1][end]), path

        start = staying, jnp.arange(len(topology.depth), dtype=np.int32)
        return jax.lax.scan(lengthen, start, length=radix)

    return Jumps(*jax.lax.scan(multiples, (branches, topology.ancestors[0]), length=places)[1])


def joined_log_mass(
    topology: Topology,
    paths: Jumps,
    named: Int[Array, "slot query"],
    has: Bool[Array, "slot query"],
) -> Float[Array, "query tilt"]:
    """The log probability that each query's named leaves have, or lack, the property."""
    places, radix, *_, tilts = paths.log_transitions.shape

    def lift(message: Message, node: Array, top: Array | int) -> Message:
        """Carry a message from `node` up to its ancestor `top`."""
        distance = topology.depth[node] - topology.depth[top]
        for place in range(places):
            digit = distance // radix**place % radix
            path = jnp.moveaxis(paths.log_transitions[place, digit, :, :, node], 0, 2)
            message, node = pass_up(path, message), paths.ends[place, digit, node]
        return message

    # Each slot is coded as 3 * leaf + state, with state 1 for "lacks" and 2 for "has", so that
    # sorting puts the leaves in preorder. A spare slot repeats the first leaf with state 0.
    leaves = topology.leaf[jnp.maximum(jnp.where(named < 0, named[:1], named), 0)]
    nodes, state = jnp.divmod(jnp.sort(3 * leaves + (named >= 0) * (1 + has), axis=0), 3)
    ruled_out = jnp.stack([state == 2, state == 1], axis=1)[..., None]
    messages = jnp.where(ruled_out, -jnp.inf, jnp.zeros((1, 1, 1, tilts)))
    slots = jnp.arange(len(nodes))[:, None]

    def merge(clusters: Clusters, _: None) -> tuple[Clusters, None]:
        """Join the two neighbouring clusters of leaves whose common ancestor is lowest.

        A cluster's message and top node are kept in the slot of its first leaf.
        """
        messages, nodes, first, meeting = clusters
        gap = jnp.argmax(meeting, axis=0, keepdims=True)
        left, top = jnp.take_along_axis(first, gap, 0), jnp.take_along_axis(meeting, gap, 0)
        one, other = (
            lift(
                jnp.take_along_axis(messages, slot[:, None, :, None], 0, mode="clip")[0],
                jnp.take_along_axis(nodes, slot, 0)[0],
                top[0],
            )
            for slot in (left, gap + 1)
        )
        return (
            jnp.where((slots == left)[:, None, :, None], (one + other)[None], messages),
            jnp.where(slots == left, top, nodes),
            jnp.where(first == gap + 1, left, first),
            jnp.where(slots[:-1] == gap, -1, meeting),
        ), None

    start = messages, nodes, jnp.broadcast_to(slots, nodes.shape), _meetings(topology, nodes)
    messages, nodes, *_ = jax.lax.scan(merge, start, length=len(nodes) - 1)[0]
    above_root = paths.log_transitions[0, 1, :, :, ROOT, None]
    return pass_up(above_root, lift(messages[0], nodes[0], ROOT))[0]


def _meetings(topology: Topology, nodes: Int[Array, "slot query"]) -> Int[Array, "gap query"]:
    """The lowest common ancestor of each two neighbouring leaves.

    With nodes numbered in preorder, that is the first ancestor of the right leaf whose number is no
    higher than the left leaf's.
    """
    left, right = nodes[:-1], nodes[1:]
    for ancestor in topology.ancestors[-2::-1]:
        right = jnp.where(ancestor[right] > left, ancestor[right], right)
    return jnp.where(right == left, right, topology.ancestors[0, right])
