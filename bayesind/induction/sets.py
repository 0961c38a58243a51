"""Sets of categories as bitmasks: rows of 64-bit words, in which bit i is `categories[i]`."""

from collections.abc import Iterable, Sequence

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, UInt64

from bayesind.compute.sizes import CALL, batches
from bayesind.errors import InputError
from bayesind.numerics.arrays import AnyArray
from bayesind.tables import check_distinct

Sets = UInt64[AnyArray, "set word"]

MOST_CATEGORIES = 20_000


def check_categories(
    categories: Iterable[object], source: str = "categories", ordered: bool = False
) -> tuple[str, ...]:
    """The categories' names, once it is clear that an argument can name each one unmistakably."""
    if isinstance(categories, str) or not isinstance(categories, Iterable):
        raise InputError(f"{source} must be a list of names, not {categories!r}.")
    if ordered and isinstance(categories, set | frozenset):
        raise InputError(f"{source} is a set, but their order says which bit is which. Use a list.")
    names = tuple(str(name).strip() for name in categories)
    if not 1 <= len(names) <= MOST_CATEGORIES:
        raise InputError(f"{source}: give 1 to {MOST_CATEGORIES:,} categories, not {len(names):,}.")
    for position, name in enumerate(names):
        if not name or ";" in name or "->" in name:
            raise InputError(
                f"{source}: category {position + 1} is named {name!r}. "
                "Give it a name that is not empty and holds neither ';' nor '->'."
            )
    check_distinct(names, source)
    return names


def check_size(n: int, most: int, source: str, remedy: str) -> None:
    if n > most:
        raise InputError(f"{source} has {n:,} categories, and the limit is {most:,}. {remedy}")


def word_count(n: int) -> int:
    return -(-n // 64)


def from_integers(masks: Sequence[int], n: int) -> Sets:
    """Sets from Python integers, which may have any number of bits."""
    words = word_count(n)
    packed = b"".join([mask.to_bytes(8 * words, "little") for mask in masks])
    return np.frombuffer(packed, "<u8").reshape(len(masks), words)


def pack(members: Bool[AnyArray, "set category"]) -> Sets:
    if not isinstance(members, np.ndarray):
        whole_words = jnp.pad(members, ((0, 0), (0, -members.shape[1] % 64)))
        bits = whole_words.reshape(len(members), -1, 64).astype(np.uint64)
        return (bits << np.arange(64, dtype=np.uint64)[None, None, :]).sum(axis=2)
    packed = np.zeros((len(members), 8 * word_count(members.shape[1])), np.uint8)
    packed[:, : -(-members.shape[1] // 8)] = np.packbits(members, axis=1, bitorder="little")
    return packed.view("<u8")


def unpack(sets: Sets, n: int) -> Bool[np.ndarray, "set category"]:
    as_bytes = np.ascontiguousarray(sets).view(np.uint8)
    return np.unpackbits(as_bytes, axis=1, count=n, bitorder="little").view(bool)


def contains(sets: Sets, categories: Int[AnyArray, " asked"]) -> Bool[Array, "set asked"]:
    """Whether each set holds each of these categories. Unlike `unpack`, it works under `jit`."""
    words = jnp.asarray(sets)[:, categories // 64]
    return (words >> (categories % 64).astype(np.uint64)[None, :]) & 1 == 1


def reordered(sets: Sets, order: Int[AnyArray, " category"] | None) -> Sets:
    """The sets with bit i standing for what was category `order[i]`. None changes nothing."""
    if order is None:
        return sets
    on_host = isinstance(sets, np.ndarray) and isinstance(order, np.ndarray)
    return pack(unpack(sets, len(order))[:, order] if on_host else contains(sets, order))


def singletons(categories: Int[np.ndarray, " set"], n: int) -> Sets:
    sets = np.zeros((len(categories), word_count(n)), np.uint64)
    bits = np.uint64(1) << (categories % 64).astype(np.uint64)
    sets[np.arange(len(categories)), categories // 64] = bits
    return sets


def sizes(sets: Sets) -> Int[np.ndarray, " set"]:
    return np.einsum("sw->s", np.bitwise_count(sets), dtype=np.int64)


def members(sets: Sets, width: int) -> Int[np.ndarray, "set slot"]:
    """List each set's categories in order, padded with -1: {0, 5} at width 3 is [0, 5, -1]."""
    where = np.flatnonzero(sets != 0)
    remaining = sets.ravel()[where]
    row, word = np.divmod(where, sets.shape[1])
    counts = np.bitwise_count(remaining).astype(np.int64)
    before = np.cumsum(counts) - counts
    starts_row = np.diff(row, prepend=-1) != 0
    slot = row * width + before - np.maximum.accumulate(before * starts_row)
    listed = np.full(len(sets) * width, -1, np.int32)
    while len(remaining):  # each pass lists the lowest bit of every word, and clears it
        below = remaining - np.uint64(1)
        listed[slot] = 64 * word + np.bitwise_count(~remaining & below)
        remaining = remaining & below
        left = np.flatnonzero(remaining != 0)
        remaining, slot, word = remaining[left], slot[left] + 1, word[left]
    return listed.reshape(-1, width)


def union_over(
    sets: Sets, each: UInt64[np.ndarray, "category other"]
) -> UInt64[np.ndarray, "set other"]:
    """For each set, the union of `each[category]` over its categories."""
    unions = np.zeros((len(sets), each.shape[1]), np.uint64)
    row, category = np.divmod(np.flatnonzero(unpack(sets, len(each))), len(each))
    for run in batches(len(row), each.shape[1], CALL):
        starts = np.flatnonzero(np.diff(row[run], prepend=-1))
        unions[row[run][starts]] |= np.bitwise_or.reduceat(each[category[run]], starts)
    return unions


def expand(
    counts: Int[np.ndarray, " run"], picked: Int[np.ndarray, " pick"]
) -> tuple[Int[np.ndarray, " entry"], Int[np.ndarray, " entry"]]:
    """Index all the entries of some runs of a list, whose runs have the lengths `counts`.

    With counts [2, 1, 3], run 1 is entry 2 and run 0 is entries 0 and 1. Picking the runs [1, 0]
    gives the pick that each entry belongs to, [0, 1, 1], and the entries themselves, [2, 0, 1].
    """
    if not np.count_nonzero(counts - 1):
        return np.arange(len(picked)), picked
    lengths = counts[picked]
    pick = np.repeat(np.arange(len(picked)), lengths)
    return pick, np.arange(len(pick)) + (np.cumsum(counts)[picked] - np.cumsum(lengths))[pick]
