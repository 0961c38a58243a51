"""Summing a table's weights over the hypotheses that agree with each query.

A query is a subcube of the masks, so each block is summed by `numerics/subcubes.py`. This module
walks over the blocks, weighs them for strong sampling, and shares them among cores and devices.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from bayesind.compute.parallel import lanes, spread
from bayesind.compute.sizes import rows_within
from bayesind.induction.queries import Queries
from bayesind.induction.sampling import draw_likelihood
from bayesind.numerics import subcubes
from bayesind.numerics.accuracy import Estimate, is_accurate
from bayesind.numerics.arithmetic import LINEAR
from bayesind.numerics.arrays import AnyArray, Scalar, namespace
from bayesind.numerics.logs import finite_peak, log_add
from bayesind.numerics.subcubes import Plan
from bayesind.progress import progress

if TYPE_CHECKING:
    from bayesind.induction.spaces.table.space import TableSpace

Blocks = Callable[[Array], Float[Array, " mask"]]
Indices = Int[AnyArray, " block"]
# Sums as multiples of exp(scale), and that scale.
Scaled = tuple[Float[AnyArray, " query"], Scalar]

# The most blocks in one call of a kernel: few enough that a progress bar and Ctrl-C respond.
SPAN_BLOCKS = 64


def sum_weights(table: TableSpace, queries: Queries, theta: float) -> Estimate:
    """Add up the weights themselves, scaled so that the largest is at most 1."""
    log_sums, log_errors = np.empty((2, len(queries)))
    for rows, spans in _passes(_scaled_sums, table, queries, theta):
        total, scale = functools.reduce(_add_scaled, spans)
        with np.errstate(divide="ignore"):
            log_sums[rows] = np.log(total[: len(rows)]) + scale
        # Any of the 2^n scaled weights may have underflowed.
        log_errors[rows] = table.n * np.log(2) + LINEAR.log_underflow + scale
    return Estimate(log_sums, is_accurate(log_sums, log_errors))


def sum_logs(table: TableSpace, queries: Queries, theta: float) -> Estimate:
    """Add in logs. That is some 50 times slower, but right however small a sum is."""
    log_sums = np.empty(len(queries))
    for rows, spans in _passes(_log_sums, table, queries, theta):
        log_sums[rows] = functools.reduce(np.logaddexp, spans)[: len(rows)]
    return Estimate(log_sums)


def traceable_log_mass(
    table: TableSpace, queries: Queries, theta: Scalar
) -> Float[Array, " query"]:
    """`sum_logs`, normalised, for queries whose values are not known until it runs."""
    xp = namespace(queries.has)
    has, lacks = (xp.append(m[:, 0].astype(np.int64), 0) for m in (queries.has, queries.lacks))
    plan = subcubes.make_plan(has, lacks & ~has, table.block_bits)

    def total(draws: Array | None) -> Array:
        return _log_sums(table, plan, draws, theta, np.arange(table.block_count, dtype=np.int32))

    if queries.most_draws:
        by_draws = jax.lax.map(total, jnp.arange(queries.most_draws + 1))
    else:
        by_draws = total(None)[None, :]
    mass = by_draws[queries.draws, np.arange(len(queries))] - by_draws[0, -1]
    return jnp.where((has & lacks)[:-1] == 0, mass, -jnp.inf)


def _passes(
    kernel: Callable[..., Any], table: TableSpace, queries: Queries, theta: float
) -> Iterator[tuple[Int[np.ndarray, " row"], Iterator[Any]]]:
    """Pass over the table once for each number of draws, since that number changes every weight.

    Each pass gives the rows of its queries, and the kernel's results for spans of blocks.
    """
    counts, bits = np.flatnonzero(np.bincount(queries.draws)), table.block_bits
    rows = [np.flatnonzero(queries.draws == count) for count in counts]
    has, lacks = (masks[:, 0].astype(np.int64) for masks in (queries.has, queries.lacks))
    plans = [subcubes.make_plan(has[some], lacks[some], bits) for some in rows]
    # All the passes with draws use one compiled kernel, so their plans are padded alike.
    weak = int(counts[0] == 0)
    batches = [batch for batch in (plans[:weak], plans[weak:]) if batch]
    plans = [plan for batch in batches for plan in subcubes.pad_plans(batch, bits)]
    span = min(SPAN_BLOCKS, rows_within(table.block_count, lanes()))

    def indices(run: int) -> tuple[Indices]:
        return (np.arange(run * span, (run + 1) * span, dtype=np.int32),)

    def spans(*shared: Any) -> Iterator[Any]:
        for result in spread(kernel, shared, indices, table.block_count // span):
            bar.update(span << bits)
            yield result

    with progress("Hypotheses", len(counts) * 2**table.n) as bar:
        for count, some, plan in zip(counts.tolist(), rows, plans, strict=True):
            yield some, spans(table.kernel_input, plan, count or None, theta)


def _sampled_blocks(table: TableSpace, bits: int, draws: Array | None, theta: Scalar) -> Blocks:
    """The table's blocks, with each weight multiplied by the likelihood of the draws."""
    blocks = table.blocks(bits)
    if draws is None:
        return blocks
    log_factor = draws * jnp.log(draw_likelihood(jnp.arange(table.n + 1), table.n, theta))
    low_sizes = jax.lax.population_count(jnp.arange(2**bits, dtype=np.int32))
    return lambda index: blocks(index) + log_factor[low_sizes + jax.lax.population_count(index)]


def _add_scaled(first: Scaled, second: Scaled) -> Scaled:
    """Add two sets of sums, in the larger of their scales."""
    xp = namespace(first[0])
    scale = xp.maximum(first[1], second[1])
    shift = xp.where(xp.isneginf(scale), 0.0, scale)
    return first[0] * xp.exp(first[1] - shift) + second[0] * xp.exp(second[1] - shift), scale


def _scaled_sums(
    table: TableSpace, plan: Plan, draws: Array | None, theta: Scalar, indices: Indices
) -> Scaled:
    """Each query's weight in these blocks."""
    blocks = _sampled_blocks(table, plan.bits, draws, theta)

    def add_block(so_far: Scaled, index: Array) -> tuple[Scaled, None]:
        block = blocks(index)
        scale = table.scale(block)
        weights = jnp.exp(block - finite_peak(scale))
        return _add_scaled(so_far, (subcubes.sums(weights, plan, index), scale)), None

    nothing: Scaled = jnp.zeros(len(plan.row)), jnp.array(-jnp.inf)
    return jax.lax.scan(add_block, nothing, jnp.asarray(indices))[0]


@jax.jit
def _log_sums(
    table: TableSpace, plan: Plan, draws: Array | None, theta: Scalar, indices: Indices
) -> Float[Array, " query"]:
    """The log of each query's weight in these blocks."""
    blocks = _sampled_blocks(table, plan.bits, draws, theta)

    @jax.checkpoint  # a gradient then keeps one block's partial sums at a time
    def add_block(so_far: Array, index: Array) -> tuple[Array, None]:
        return log_add(so_far, subcubes.log_sums(blocks(index), plan, index)), None

    return jax.lax.scan(add_block, jnp.full(len(plan.row), -jnp.inf), indices)[0]
