"""Running a function over any number of rows, in bounded memory and with few compilations.

| function | the work is | it is shared among |
|---|---|---|
| `in_batches` | a kernel, with a result for each row | cores, devices and processes |
| `in_tiles` | a kernel, with a result for each column | nothing: it is one thread's share |
| `map_batches` | any Python function of a slice of rows | cores and this process's devices |
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from jaxtyping import Array, Float, Shaped

from bayesind.compute import sizes
from bayesind.compute.parallel import in_threads, spread
from bayesind.progress import progress

Result = TypeVar("Result")

# However cheap rows are, a batch has no more, so that a middling job still reaches every core.
MOST_ROWS = 4096
FEWER = "To shorten it, give fewer arguments or use more devices."


def in_batches(
    kernel: Callable[..., Array],
    shared: tuple[Any, ...],
    *columns: Shaped[np.ndarray | Array, "row ..."],
    row_size: int,
    least: int = 1,
) -> Shaped[np.ndarray, "row ..."]:
    """`kernel(*shared, *columns)`, compiled, and called on a batch of the rows at a time.

    A row needs about `row_size` numbers of working memory. A full batch has at least `least` rows,
    for kernels that repeat some preparation in every call.
    """
    rows, fitting = len(columns[0]), sizes.rows_within(sizes.for_device(sizes.CALL), row_size)
    size = sizes.batch_size(rows, min(max(fitting, least), sizes.for_device(MOST_ROWS)))

    def batch(index: int) -> tuple[np.ndarray, ...]:
        return tuple(sizes.full_batch(np.asarray(column), index, size) for column in columns)

    results = []
    with progress("Queries", rows, if_long=FEWER) as bar:
        for result in spread(kernel, shared, batch, -(-rows // size)):
            results.append(result)
            bar.update(min(size, rows - bar.n))
    return np.concatenate(results)[:rows]


def in_tiles(
    kernel: Callable[[Float[np.ndarray, "part row column"]], Sequence[Array]],
    parts: Sequence[Shaped[np.ndarray, "row column"]],
    rows: int,
    most_columns: int,
) -> list[Float[np.ndarray, "... column"]]:
    """Each of a compiled kernel's results, for all the columns of `parts`.

    The kernel gets a tile: some of the columns of all the parts, `stacked` to this many rows. Every
    tile is sent off before any result is awaited, so the device works while the next is copied.
    """
    columns = parts[0].shape[1]
    width = 1 if columns == 1 else sizes.batch_size(columns, most_columns)
    running = [
        kernel(stacked([part[:, tile] for part in parts], rows, width))
        for tile in sizes.slices(columns, width)
    ]
    return [np.concatenate(tiles, axis=-1)[..., :columns] for tiles in zip(*running, strict=True)]


def tile_width(column_size: int) -> int:
    """How many columns of this many numbers make a tile on the device in use."""
    return sizes.rows_within(sizes.for_device(sizes.TILE), column_size)


def stacked(
    parts: Sequence[Shaped[np.ndarray, "row column"]], rows: int, columns: int
) -> Float[np.ndarray, "part padded_row padded_column"]:
    """The parts in one array, each filled up with zeros to this many rows and columns."""
    whole = np.zeros((len(parts), rows, columns))
    for target, part in zip(whole, parts, strict=True):
        target[: len(part), : part.shape[1]] = part
    return whole


def map_batches(
    work: Callable[[slice], Result], total: int, row_size: int, budget: int
) -> Iterator[Result]:
    """`work(rows)` for each of `sizes.batches`, on every core. The results come in order."""
    runs = sizes.batches(total, row_size, budget)
    return in_threads(lambda index: work(runs[index]), len(runs))
