"""What `buckets.py` does for one network, for thousands of small ones at once.

With up to 64 variables, a set of them is one integer, so each step of the min-degree order is a few
array operations over all the networks.
"""

import numpy as np
from jaxtyping import Bool, Float, Int, UInt

from bayesind.induction.spaces.network.buckets import Buckets, Scopes

MOST_VARIABLES = 64

Masks = UInt[np.ndarray, "..."]


def small_buckets(
    scopes: Scopes,
    network: Int[np.ndarray, " factor"],
    counts: Int[np.ndarray, " network"],
    keeps_last: Bool[np.ndarray, " network"],
) -> tuple[Buckets, Float[np.ndarray, " network"]]:
    """The networks' eliminations as one, and the cost of each.

    The variables are numbered through the networks: the first one's, then the second's, and so on.
    Where `keeps_last` says so, a network's last variable is eliminated last. In the result they are
    numbered in the order of their elimination.
    """
    most, columns = max(int(counts.max()), 1), np.arange(len(counts))
    bits = np.append(2 ** np.arange(most, dtype=np.uint64), np.uint64(0))
    bits = bits.astype(np.min_scalar_type(bits.max()))
    # Every network is given `most` places, of which its variables take the last.
    shift = most - np.cumsum(counts)
    places = np.where(scopes.T < 0, most, scopes.T + shift[network])
    order = _min_degree_ranks(places, network, bits, keeps_last)
    ranks = order.take(places * len(counts) + network)
    held = np.bitwise_or.reduce(bits[ranks])
    first = ranks.min(axis=0)
    cliques = np.zeros((most + 1, len(counts)), bits.dtype)
    np.bitwise_or.at(cliques.ravel(), first * len(counts) + network, held)
    parents = np.empty(cliques.shape, np.int32)
    for rank, clique in enumerate(cliques[:-1]):
        separator = clique & ~bits[rank]
        parents[rank] = np.minimum(np.bitwise_count(~separator & separator - 1), most)
        cliques[parents[rank], columns] |= separator
    owner = np.repeat(columns, counts)
    level = np.arange(len(owner)) + shift[owner]
    separators = cliques[level, owner] & ~bits[level]
    entries = np.ldexp(1.0, np.bitwise_count(separators))
    target, of = np.append(first, parents[level, owner]), np.append(network, owner)
    buckets = Buckets(
        np.where(ranks == most, -1, ranks).T,
        np.where(target == most, -1, target - shift[of]).astype(np.int32),
        _within(np.append(held, separators), cliques.take(target * len(counts) + of)),
        level,
    )
    return buckets, np.bincount(owner, entries, len(counts)).astype(float)


def _min_degree_ranks(
    places: Int[np.ndarray, "3 factor"],
    network: Int[np.ndarray, " factor"],
    bits: Masks,
    keeps_last: Bool[np.ndarray, " network"],
) -> Int[np.ndarray, "place network"]:
    """When each place is eliminated. Empty ones go first, and the extra place for padding last."""
    most, count, columns = len(bits) - 1, len(keeps_last), np.arange(len(keeps_last))
    graph, held = np.zeros((most + 1, count), bits.dtype), np.bitwise_or.reduce(bits[places])
    for place in places:
        np.bitwise_or.at(graph.ravel(), place * count + network, held)
    graph, ranks = graph[:most], np.full((most + 1, count), most, np.int32)
    # A key is 64 * the degree + the place, and is too high to be chosen once that is eliminated.
    keys = np.repeat(np.arange(most, dtype=np.uint16)[:, None], count, axis=1)
    keys[-1, keeps_last] += 2**14
    for rank in range(most):
        chosen = (np.bitwise_count(graph) * np.uint16(64) + keys).min(axis=0) & 63
        keys[chosen, columns], ranks[chosen, columns] = 2**15, rank
        # The neighbours gain the rest of the clique, and lose the variable itself.
        own = bits[chosen]
        graph |= graph[chosen, columns] * (graph & own != 0)
        graph &= ~own
    return ranks


def _within(subsets: Masks, wholes: Masks) -> Int[np.ndarray, " set"]:
    """Each subset as a mask over the members of its whole: {2, 7} within {2, 5, 7} is 0b101."""
    masks, left = np.zeros(len(subsets), np.int32), np.arange(len(subsets))
    while len(left):  # list three members of each, and then drop the finished ones
        found = np.zeros(len(left), np.int32)
        for _ in range(3):
            below = ~subsets & subsets - 1
            found |= (subsets != 0).astype(np.int32) << np.bitwise_count(wholes & below)
            subsets = subsets & subsets - 1
        masks[left] |= found
        (more,) = subsets.nonzero()
        left, subsets, wholes = left[more], subsets[more], wholes[more]
    return masks
