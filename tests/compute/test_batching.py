"""Every row is worked on once and in order, however the work is cut and padded."""

import jax.numpy as jnp
import numpy as np
import pytest

from bayesind.compute import batching, devices, sizes


@pytest.mark.parametrize("rows", [1, 15, 16, 17, 1000, 9000])
@pytest.mark.parametrize("row_size", [1, 2**14, 2**30])
def test_batches_give_each_rows_own_result(rows, row_size):
    values = np.arange(min(rows, 50) if row_size == 2**30 else rows)
    result = batching.in_batches(jnp.multiply, (3,), values, row_size=row_size)
    np.testing.assert_array_equal(result, 3 * values)


@pytest.mark.parametrize("columns", [1, 2, 64, 65, 300])
def test_tiles_give_each_columns_own_result(columns):
    parts = np.random.default_rng(0).random((2, 5, columns))
    (totals,) = batching.in_tiles(lambda tile: [tile.sum(axis=(0, 1))], list(parts), 8, 64)
    np.testing.assert_allclose(totals, parts.sum(axis=(0, 1)))


def test_a_kernel_sees_at_most_two_batch_sizes():
    assert len({sizes.batch_size(total, 4096) for total in range(1, 10_000)}) == 2


def test_uneven_batches_cover_the_rows_and_exceed_the_budget_by_less_than_a_row():
    row_sizes = np.random.default_rng(0).integers(1, 40, 500)
    batches = sizes.uneven_batches(row_sizes, 100)
    np.testing.assert_array_equal(np.hstack([np.arange(500)[b] for b in batches]), np.arange(500))
    assert max(row_sizes[batch].sum() for batch in batches) < 100 + 40


def test_tiles_grow_with_the_device(monkeypatch):
    monkeypatch.setattr(devices, "piece_bits", lambda: devices.CACHE_BITS)
    on_a_core = batching.tile_width(32)
    monkeypatch.setattr(devices, "piece_bits", lambda: devices.MOST_BITS)
    assert batching.tile_width(32) == 64 * on_a_core
