"""Sums over many subcubes of a table of weights at once, with no subtraction.

The weights are indexed by bitmasks. A subcube is the set of masks that have certain bits set
(`ones`) and certain bits clear (`zeros`), with the others free. The table is visited a block at a
time: a block holds the masks that share their high bits.

A block is summed away from the top, a digit (a few bits) at a time. Subcubes that agree on the
digits so far share one row of partial sums, so the rows form a trie. With every possible `ones`
this would be Yates's superset-sum transform. A real batch needs only a small part of that
transform, and a bit that is fixed at 0 is just one more branch of the trie.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from bayesind.compute.sizes import padded, padded_size
from bayesind.numerics.arithmetic import LINEAR, LOGARITHMIC, Arithmetic
from bayesind.numerics.arrays import AnyArray, namespace, take

Masks = Int[AnyArray, "..."]

# Up to this many subcubes, every level is padded to one length, so that few shapes are compiled.
FEW_SUBCUBES = 1024
# Rows of partial sums that are no longer than this are too short for a vectorised loop.
SHORT_ROW = 4


class Level(NamedTuple):
    """One digit of the trie: how its rows of partial sums come from those of the level above."""

    parent: Int[AnyArray, " row"]
    """The row of the level above that this one sums further."""
    allowed: Bool[AnyArray, "row digit"]
    """The values of this level's digit that the row's subcubes agree with."""


class Plan(NamedTuple):
    """The trie for a batch of subcubes. It is the same for every block."""

    levels: tuple[Level, ...]
    row: Int[AnyArray, " subcube"]
    """Each subcube's row in the last level."""
    fixed: Masks
    """The bits above the block that the subcube fixes."""
    wanted: Masks
    """The values that it fixes them at."""

    @property
    def bits(self) -> int:
        """A block has 2^bits masks."""
        return sum(level.allowed.shape[1].bit_length() - 1 for level in self.levels)


def make_plan(ones: Masks, zeros: Masks, bits: int) -> Plan:
    """The trie for blocks of 2^bits masks. No bit may be in both `ones` and `zeros`."""
    xp = namespace(ones)
    # With the bits of `ones` and `zeros` interleaved, sorting brings shared prefixes together.
    key = _spaced(ones & 2**bits - 1) << 1 | _spaced(zeros & 2**bits - 1)
    order = xp.argsort(key)
    key, row = _runs(key[order], bits)
    levels = []
    below = 0
    for width in reversed(_digit_widths(bits)):
        allowed = xp.asarray(_allowed(width)).take(key & 4**width - 1, axis=0)
        below += width
        key, parent = _runs(key >> 2 * width, bits - below)
        levels.append(Level(parent, allowed))
    return Plan(
        tuple(reversed(levels)), _unsorted(row, order), (ones | zeros) >> bits, ones >> bits
    )


def pad_plans(plans: Sequence[Plan], bits: int) -> list[Plan]:
    """Give plans one shape, from a small family, so that similar batches share a compilation."""
    most = max(len(plan.row) for plan in plans)
    length = padded_size(most, 16, 8) if most <= FEW_SUBCUBES else padded_size(most)
    fixes_zeros = any((~level.allowed[:, -1]).any() for plan in plans for level in plan.levels)
    sizes = []
    for depth, done in enumerate(itertools.accumulate(_digit_widths(bits))):
        rows = max(len(plan.levels[depth].parent) for plan in plans)
        # A level costs rows / 2^done passes over the block, so a costly one gets little padding.
        rounded = padded_size(max(rows, 2**done // 64))
        step = max(rounded // 16, 1) if 8 * rows > 2**done else rounded
        rounded = -(-rows // step) * step
        size = length if most <= FEW_SUBCUBES else min(rounded, length)
        sizes.append(min(size, (3 if fixes_zeros else 2) ** done))

    def pad(array: Any, size: int) -> np.ndarray:
        return padded(array if array.ndim == 2 else array.astype(np.int32), size)

    return [
        Plan(
            tuple(
                Level(pad(level.parent, size), pad(level.allowed, size))
                for level, size in zip(plan.levels, sizes, strict=True)
            ),
            pad(plan.row, length),
            *(padded(masks, length) for masks in (plan.fixed, plan.wanted)),
        )
        for plan in plans
    ]


def sums(weights: Float[Array, " mask"], plan: Plan, index: Array) -> Float[Array, " subcube"]:
    """Each subcube's sum over the weights of block number `index`."""
    first, *levels = plan.levels
    rows = first.allowed.astype(weights.dtype) @ weights.reshape(first.allowed.shape[1], -1)
    return _descend(rows, levels, plan, index, LINEAR)


def log_sums(log_weights: Float[Array, " mask"], plan: Plan, index: Array) -> Array:
    """`sums` in logs, which is much slower but cannot underflow."""
    return _descend(log_weights[None, :], plan.levels, plan, index, LOGARITHMIC)


def _descend(
    rows: Array, levels: Sequence[Level], plan: Plan, index: Array, arithmetic: Arithmetic
) -> Array:
    """Take rows of partial sums down these levels of the trie, to one sum for each subcube."""
    keep, add, total = arithmetic.keep, arithmetic.add, arithmetic.total
    for parent, allowed in levels:
        radix = allowed.shape[1]
        length = rows.shape[1] // radix
        if length <= SHORT_ROW:
            parts = take(rows, parent).reshape(-1, radix, length)
            rows = total(keep(allowed[:, :, None], parts), 1)
            continue
        # Written out, so that XLA fuses the gathers and the sum into one vectorised loop.
        parts = rows.reshape(-1, length)
        terms = (
            keep(allowed[:, digit, None], take(parts, parent * radix + digit))
            for digit in range(radix)
        )
        rows = add(*terms)
    return keep(index & plan.fixed == plan.wanted, take(rows[:, 0], plan.row))


def _digit_widths(bits: int) -> list[int]:
    """The bits in each digit, from the top. The first is wide, as a matrix product sums it."""
    pairs, odd = divmod(max(bits - 4, 0), 2)
    return [min(bits, 4)] + [2] * pairs + [1] * odd


def _spaced(masks: Masks) -> Masks:
    """Move bit i to bit 2i, so that 0b111 becomes 0b10101."""
    for shift in (16, 8, 4, 2, 1):
        masks = (masks | masks << shift) & (2**64 - 1) // (2**shift + 1)
    return masks


@functools.cache
def _allowed(width: int) -> Bool[np.ndarray, "pattern digit"]:
    """For each way to fix a digit's bits, written as in a plan's key, the values that agree."""
    pattern, digit = np.arange(4**width)[:, None], np.arange(2**width)[None, :]
    return np.equal((_spaced(digit ^ 2**width - 1) << 1 | _spaced(digit)) & pattern, 0)


def _runs(key: Masks, bits: int) -> tuple[Masks, Masks]:
    """The different values of a sorted key, and each entry's place among them."""
    if isinstance(key, np.ndarray):
        starts = np.concatenate([[True], key[1:] != key[:-1]])
        return key[starts], np.cumsum(starts) - 1
    # Under `jit` their number is not known, so the last value is repeated up to a bound on it.
    run = jnp.cumsum(jnp.diff(key, prepend=key[:1]) != 0)
    return jnp.full(min(len(key), 3**bits), key[-1]).at[run].set(key), run


def _unsorted(values: Masks, order: Masks) -> Masks:
    """Undo a sort: put `values[i]` back at the position `order[i]`."""
    if not isinstance(values, np.ndarray):
        return values.at[order].set(values)
    original = np.empty_like(values)
    original[order] = values
    return original
