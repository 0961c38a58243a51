"""Exact sums over all partitions of n items, by dynamic programming over subsets in 3^n steps.

A part is a bitmask over the items, and the weight of a partition is the product of the weights of
its parts. All weights are held as logs. The recursion always splits off the part that holds the
last remaining item, so it meets each partition once. It is practical up to about 20 items.
"""

import functools
from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool, Float, Int

from bayesind.numerics.variates import categorical

# A number for each subset of the items, indexed by its bitmask.
BySubset = Float[np.ndarray, " subset"]
Masks = Int[np.ndarray, " mask"]

# The 3^7 pairs of disjoint subsets of the lowest 7 items are handled in one array operation.
INNER_BITS = 7


def members(masks: Masks, bits: Int[np.ndarray, " bit"]) -> Bool[np.ndarray, "mask bit"]:
    """Whether each mask has each of these bits set."""
    as_bytes = masks.astype("<u4").view(np.uint8).reshape(-1, 4)
    return np.unpackbits(as_bytes, axis=1, bitorder="little").view(bool)[:, bits]


def log_totals(log_weights: BySubset, best: bool = False) -> BySubset:
    """For each subset, the total weight of its partitions, or the weight of the best one."""
    totals = np.zeros(1)
    while (size := len(totals)) < len(log_weights):
        totals = np.append(totals, _subset_convolve(log_weights[size : 2 * size], totals, best))
    return totals


def log_totals_by_number(log_weights: BySubset) -> Float[np.ndarray, " parts"]:
    """The total weight of the partitions of all items into 0, 1, ..., n parts."""
    items = len(log_weights).bit_length() - 1
    # ways[k, R] is the total weight of the ways to split off k parts and leave the items R.
    ways = np.full((1, len(log_weights)), -np.inf)
    ways[0, -1] = 0.0
    for size in 2 ** np.arange(items)[::-1]:
        placed, waiting = ways[:, :size], ways[:, size:]
        ways = np.vstack([placed, np.full(size, -np.inf)])
        for number, row in enumerate(waiting):
            if np.isfinite(row).any():  # reversing an array complements its masks
                more = _subset_convolve(log_weights[size : 2 * size], row[::-1])[::-1]
                ways[number + 1] = np.logaddexp(ways[number + 1], more)
    return ways[:, 0]


def best_partition(log_weights: BySubset) -> Iterator[int]:
    """Yield the masks of the parts of the partition that has the greatest weight."""
    left = len(log_weights) - 1
    best = log_totals(log_weights[: len(log_weights) // 2], best=True)
    while left:
        parts = _parts_with_last(left)
        part = int(parts[np.argmax(log_weights[parts] + best[left ^ parts])])
        yield part
        left ^= part


def sample_partitions(
    log_weights: BySubset, totals: BySubset, size: int, rng: np.random.Generator
) -> Int[np.ndarray, "draw item"]:
    """Draw partitions independently, in proportion to their weights, given their `log_totals`.

    A draw holds the mask of each item's part: {0, 2}, {1} is [0b101, 0b010, 0b101].
    """
    items = len(log_weights).bit_length() - 1
    drawn, left = np.zeros((size, items), np.int64), np.full(size, len(log_weights) - 1)
    while remaining := int(left.max()):
        rows, parts = np.flatnonzero(left == remaining), _parts_with_last(remaining)
        logs = log_weights[parts] + totals[remaining ^ parts]
        chosen = parts[categorical(logs[None], rng, len(rows))]
        drawn[rows] += members(chosen, np.arange(items)) * chosen[:, None]
        left[rows] ^= chosen
    return drawn


def numbered(labels: Int[np.ndarray, " item"]) -> Int[np.ndarray, " item"]:
    """Rename the parts 0, 1, ... in order of appearance, so that [7, 2, 7] becomes [0, 1, 0].

    Equal partitions then have equal labels.
    """
    _, first, parts = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[parts]


def labels_of(masks: Int[np.ndarray, "draw item"]) -> Int[np.ndarray, "draw item"]:
    """`numbered` for every draw of `sample_partitions` at once."""
    first = np.bitwise_count((masks & -masks) - 1)  # the lowest item of each item's part
    return np.take_along_axis(np.cumsum(first == np.arange(masks.shape[1]), axis=1) - 1, first, 1)


def _parts_with_last(mask: int) -> Int[np.ndarray, " part"]:
    """Every subset of a mask that contains its highest item: 0b101 gives [0b100, 0b101]."""
    last = mask.bit_length() - 1
    parts = np.array([1 << last])
    for item in range(last):
        if mask >> item & 1:
            parts = np.append(parts, parts | 1 << item)
    return parts


@functools.cache
def _disjoint_pairs(bits: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every pair of disjoint masks in order of their union, and where each union's pairs start."""
    part = rest = np.zeros(1, np.int64)
    for bit in 1 << np.arange(bits):
        part, rest = np.r_[part, part | bit, part], np.r_[rest, rest, rest | bit]
    order = np.argsort(part | rest, kind="stable")
    return part[order], rest[order], np.searchsorted((part | rest)[order], np.arange(2**bits + 1))


def _subset_convolve(a: BySubset, b: BySubset, best: bool = False) -> BySubset:
    """The log of the sum (or the maximum) over T in S of exp(a[T] + b[S - T]), for each S."""
    bits = len(a).bit_length() - 1
    inner = min(bits, INNER_BITS)
    part, rest, starts = _disjoint_pairs(inner)
    outer_part, outer_rest, outer_starts = _disjoint_pairs(bits - inner)
    a, b = a.reshape(-1, 2**inner), b.reshape(-1, 2**inner)
    out = np.empty(a.shape)
    for union in range(len(out)):
        pairs = slice(*outer_starts[union : union + 2])
        terms = a[outer_part[pairs]].take(part, axis=1) + b[outer_rest[pairs]].take(rest, axis=1)
        out[union] = peak = np.maximum.reduceat(terms.max(axis=0), starts[:-1])
        if not best:
            terms -= np.where(np.isfinite(peak), peak, 0.0)[part | rest]
            np.exp(np.maximum(terms, -700, out=terms), out=terms)  # denormals are slow
            out[union] += np.log(np.add.reduceat(terms.sum(axis=0), starts[:-1]))
    return out.ravel()
