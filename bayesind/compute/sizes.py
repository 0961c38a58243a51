"""How much work to take at a time, and how to pad it to shapes that are already compiled.

Code that cuts work into batches says how many numbers one row needs, and names one of the four
budgets below. The budgets are for one processor core; `for_device` scales them to an accelerator.
This module does not import JAX, so the routes that are plain NumPy can use it.
"""

from typing import Any

import numpy as np
from jaxtyping import Shaped

from bayesind.compute import devices

# The arrays that a compiled loop reads at every step. XLA keeps work of this size on one core.
TILE = 2**13
# An array that is read many times over, and so should stay in a core's cache.
CACHE = 2**devices.CACHE_BITS
# The work of one call that is read once: enough that the cost of making the call does not matter.
CALL = 2**20
# An array that is cut up only so that a large input does not exhaust the memory.
MEMORY = 2**23


def for_device(budget: int) -> int:
    """The budget on the device in use: the same on a CPU, and up to 64 times more on a GPU."""
    return budget * 2 ** devices.piece_bits() // CACHE


def rows_within(budget: int, row_size: int) -> int:
    """The largest power of two of rows that fits the budget, or 1 if not even one row does."""
    return 2 ** max(int(budget // row_size).bit_length() - 1, 0)


def padded_size(size: int, least: int = 1, factor: int = 2) -> int:
    """The first of least, least * factor, least * factor^2, ... that is at least `size`.

    JAX compiles a function again for every new shape, so shapes are rounded up to a few sizes.
    """
    while least < size:
        least *= factor
    return least


def batch_size(total: int, most: int) -> int:
    """How many of `total` rows a compiled kernel takes at a time: `most`, or a 16th of it.

    With only two sizes a kernel compiles at most twice, and a small job pays for little padding.
    """
    return most if total > most // 4 else max(most // 16, 1)


def slices(total: int, size: int) -> list[slice]:
    """Consecutive runs of `size` rows that cover `total`. With no rows there is one empty run."""
    return [slice(start, min(start + size, total)) for start in range(0, total or 1, size)]


def batches(total: int, row_size: int, budget: int) -> list[slice]:
    """`slices` of as many rows as fit the budget, and at least one."""
    return slices(total, max(budget // max(row_size, 1), 1))


def uneven_batches(row_sizes: Shaped[np.ndarray, " row"], budget: int) -> list[slice]:
    """`batches` for rows of different sizes. A batch exceeds the budget by at most one row."""
    if row_sizes.sum() <= budget:
        return [slice(len(row_sizes))] if len(row_sizes) else []
    starts = np.flatnonzero(np.diff(np.cumsum(row_sizes) // budget, prepend=-1)).tolist()
    return list(map(slice, starts, [*starts[1:], len(row_sizes)]))


def padded(array: Shaped[Any, "row *rest"], rows: int) -> Shaped[np.ndarray, "padded *rest"]:
    """The array with rows of zeros added, to make this many."""
    whole = np.zeros((rows, *array.shape[1:]), array.dtype)
    whole[: len(array)] = array
    return whole


def full_batch(
    array: Shaped[np.ndarray, "row *rest"], index: int, size: int
) -> Shaped[np.ndarray, "size *rest"]:
    """Batch number `index`, of exactly `size` rows. The last row is repeated to fill it."""
    batch = array[index * size : (index + 1) * size]
    return batch if len(batch) == size else batch.take(np.arange(size), axis=0, mode="clip")
