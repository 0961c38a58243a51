"""The shape of a tree, arranged for the kernels that walk it."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from bayesind.numerics.arrays import AnyArray

ROOT = 1


class Topology(NamedTuple):
    """A tree's nodes, numbered in preorder: parents first, and each node's largest subtree last.

    The root is node 1. Node 0 stands above it, so that every real node has a parent.
    """

    ancestors: Int[AnyArray, "level node"]
    """The node 2^level steps up. The last level reaches node 0 from everywhere."""
    depth: Int[AnyArray, " node"]
    leaf: Int[AnyArray, " category"]
    """Each category's node."""
    category: Int[AnyArray, " node"]
    """Each leaf's category, and -1 for an inner node."""
    heavy: Bool[AnyArray, " node"]
    """Whether the node heads its parent's largest subtree, as in heavy path decomposition."""
    slot: Int[AnyArray, " node"]
    """Where pruning keeps the message of the node's siblings while it visits the node's subtree.
    It is the number of nodes that are not heavy between here and the root."""


def arrange(parents: list[int], leaves: list[int]) -> tuple[Topology, Int[np.ndarray, " node"]]:
    """Renumber a tree as a `Topology`, and say which node of the input each new node was.

    In the input the root is node 0, parents come before their children, and `leaves` has each
    category's node.
    """
    sizes = [1] * len(parents)
    children: list[list[int]] = [[] for _ in parents]
    for node in range(len(parents) - 1, 0, -1):
        sizes[parents[node]] += sizes[node]
        children[parents[node]].append(node)
    original, parent, depth, heavy, slot = [0], [0], [0], [True], [0]
    waiting = [(0, 0, True)]
    while waiting:
        node, above, is_heavy = waiting.pop()
        largest_first = sorted(children[node], key=sizes.__getitem__, reverse=True)
        waiting += [(child, len(parent), rank == 0) for rank, child in enumerate(largest_first)]
        original.append(node)
        parent.append(above)
        depth.append(depth[above] + 1)
        heavy.append(is_heavy)
        slot.append(slot[above] + (not is_heavy))
    ancestors = [np.array(parent, np.int32)]
    while ancestors[-1].any():
        ancestors.append(ancestors[-1][ancestors[-1]])
    leaf = (np.argsort(original[1:]) + 1).astype(np.int32)[leaves]
    category = np.full(len(parent), -1, np.int32)
    category[leaf] = np.arange(len(leaf))
    depths, slots = np.array([depth, slot], np.int32)
    topology = Topology(np.stack(ancestors), depths, leaf, category, np.array(heavy), slots)
    return topology, np.array(original)
