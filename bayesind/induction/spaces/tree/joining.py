"""Pruning for queries that name few leaves, at a cost that hardly depends on the tree's size.

Leaves that a query does not name sum to 1, so only the paths that join the named ones matter. Those
paths meet at lowest common ancestors, which are found by binary lifting: jumps of 1, 2, 4, ...
nodes up the tree. A message crosses a whole path in a few jumps whose transitions are computed once
for all queries.

A message is the probability of what was observed below a node, given each of its states.
A taxonomy has two, and the tree of a narrow network has more. The lowest bit of a state says
whether the node's category has the property. The long axes come last throughout, because XLA
vectorises only those.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from bayesind.induction.spaces.tree.topology import ROOT, Topology
from bayesind.numerics.arithmetic import Arithmetic
from bayesind.numerics.arrays import AnyArray

Message = Float[Array, "state *#batch"]
Transitions = Float[Array, "state state *#batch"]
Path = tuple[Float[Array, "... above below node tilt"], Int[AnyArray, "... node"]]
Clusters = tuple[Array, Array, Array, Array]

# A path's length is written in a base of up to 2^5, and the path is crossed in one jump per digit.
# A larger base would mean fewer jumps, but more of them to compute in advance.
MOST_DIGIT_BITS = 5


class Jumps(NamedTuple):
    """The path of digit * radix^place branches up from each node: its transitions and its end."""

    transitions: Float[Array, "place digit node above below tilt"]
    ends: Int[AnyArray, "place digit node"]


# The paths of a tilted tree, and the log of its total weight.
Tilted = tuple[Jumps, Float[Array, " tilt"]]


def pass_up(
    arithmetic: Arithmetic, transitions: Transitions, message: Message
) -> Float[Array, "state *batch"]:
    """Carry a message from the lower end of a branch or path to its upper end."""
    terms = (arithmetic.times(transitions[:, s], message[None, s]) for s in range(len(message)))
    return arithmetic.add(*terms)


def places_and_radix(topology: Topology) -> tuple[int, int]:
    """How many digits it takes to write the length of any path up this tree, and their base."""
    bits = max(len(topology.ancestors) - 1, 1)
    places = -(-bits // MOST_DIGIT_BITS)
    return places, 2 ** -(-bits // places)


def sizes(topology: Topology, states: int, width: int) -> tuple[int, int]:
    """How many numbers the jumps hold for each tilt, and the work of a query with `width` slots."""
    places, radix = places_and_radix(topology)
    held = states**2 * places * radix * len(topology.depth)
    return held, width * (width + places * states**2 // 2)


def jumps(
    arithmetic: Arithmetic, topology: Topology, log_branches: Float[Array, "above below node tilt"]
) -> Jumps:
    """Multiply the branches' transitions into those of every jump.

    Subtracting the depths of a path's two ends would be simpler, but would round a very short path
    far from the root down to nothing.
    """
    places, radix = places_and_radix(topology)
    branches = arithmetic.from_log(log_branches)
    staying = arithmetic.from_log(jnp.log(np.eye(len(branches))))[..., None, None]
    staying = jnp.broadcast_to(staying, branches.shape)

    def multiples(unit: Path, _: None) -> tuple[Path, Path]:
        def lengthen(path: Path, _: None) -> tuple[Path, Path]:
            lower, end = path
            return (pass_up(arithmetic, unit[0][:, :, None, end], lower), unit[1][end]), path

        start = staying, jnp.arange(len(topology.depth), dtype=np.int32)
        return jax.lax.scan(lengthen, start, length=radix)

    transitions, ends = jax.lax.scan(multiples, (branches, topology.ancestors[0]), length=places)[1]
    # A jump's numbers lie together, so that fetching one misses the cache only once.
    return Jumps(jnp.moveaxis(transitions, 4, 2), ends)


def joined_log_mass(
    arithmetic: Arithmetic,
    topology: Topology,
    tilted: Tilted,
    named: Int[Array, "query slot"],
    has: Bool[Array, "query slot"],
) -> Float[Array, "query tilt"]:
    """The log weight with which each query's named leaves have, or lack, the property."""
    (paths, log_total), named, has = tilted, named.T, has.T
    places, radix, _, states, _, tilts = paths.transitions.shape

    def lift(message: Message, node: Array, top: Array | int) -> Message:
        """Carry a message from `node` up to its ancestor `top`."""
        distance = topology.depth[node] - topology.depth[top]
        for place in range(places):
            digit = distance // radix**place % radix
            path = jnp.moveaxis(paths.transitions[place, digit, node], 0, 2)
            message, node = pass_up(arithmetic, path, message), paths.ends[place, digit, node]
        return message

    # Each slot is coded as 3 * leaf + state, with state 1 for "lacks" and 2 for "has", so that
    # sorting puts the leaves in preorder. A spare slot repeats the first leaf with state 0.
    leaves = topology.leaf[jnp.maximum(jnp.where(named < 0, named[:1], named), 0)]
    nodes, state = jnp.divmod(jnp.sort(3 * leaves + (named >= 0) * (1 + has), axis=0), 3)
    ruled_out = jnp.stack([state == 2 - s % 2 for s in range(states)], axis=1)[..., None]
    messages = arithmetic.keep(~ruled_out, arithmetic.from_log(jnp.zeros((1, 1, 1, tilts))))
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
        joined = arithmetic.times(one, other)
        return (
            jnp.where((slots == left)[:, None, :, None], joined[None], messages),
            jnp.where(slots == left, top, nodes),
            jnp.where(first == gap + 1, left, first),
            jnp.where(slots[:-1] == gap, -1, meeting),
        ), None

    start = messages, nodes, jnp.broadcast_to(slots, nodes.shape), _meetings(topology, nodes)
    messages, nodes, *_ = jax.lax.scan(merge, start, length=len(nodes) - 1)[0]
    above_root = paths.transitions[0, 1, ROOT, :, :, None]
    probability = pass_up(arithmetic, above_root, lift(messages[0], nodes[0], ROOT))[0]
    return arithmetic.to_log(probability) + log_total[None, :]


def _meetings(topology: Topology, nodes: Int[Array, "slot query"]) -> Int[Array, "gap query"]:
    """The lowest common ancestor of each two neighbouring leaves.

    With nodes numbered in preorder, that is the first ancestor of the right leaf whose number is no
    higher than the left leaf's.
    """
    left, right = nodes[:-1], nodes[1:]
    for ancestor in topology.ancestors[-2::-1]:
        right = jnp.where(ancestor[right] > left, ancestor[right], right)
    return jnp.where(right == left, right, topology.ancestors[0, right])
