"""Summing a table's weights over the hypotheses that agree with each query.

A query is a subcube of the masks, so each block is summed by `numerics/subcubes.py`. This module
walks over the blocks, weighs them for strong sampling, and shares them among cores and devices.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from bayesind.compute.parallel import lanes, spread
from bayesind.compute.sizes import rows_within
from bayesind.induction.queries import Queries
from bayesind.induction.sampling import draw_likelihood
from bayesind.induction.sets import check_size
from bayesind.numerics import subcubes
from bayesind.numerics.accuracy import Estimate, is_accurate
from bayesind.numerics.arithmetic import LINEAR
from bayesind.numerics.arrays import AnyArray, Scalar, namespace
from bayesind.numerics.logs import log_add
from bayesind.numerics.subcubes import Plan
from bayesind.progress import Bar, progress

if TYPE_CHECKING:
    from bayesind.induction.spaces.table.space import TableSpace

Blocks = Callable[[Array], Float[Array, " mask"]]
Indices = Int[AnyArray, " block"]
# Sums as multiples of exp(scale), and that scale.
Scaled = tuple[Float[AnyArray, " query"], Scalar]
# From a block's number to its weights, as such multiples.
ScaledBlocks = Callable[[Array], Scaled]

# The most blocks in one call of a kernel: few enough that a progress bar and Ctrl-C respond.
SPAN_BLOCKS = 64
# Under `jit` a whole table is one call, which can neither show its progress nor be interrupted.
MOST_TRACED = 40
SHORTER = "Each category that is left out halves the time, and more devices share it."


class Pass(NamedTuple):
    """One visit to every block of a table, for some queries that have one number of draws."""

    table: Any
    """As kernels take it. It has `n`, `block_bits` and `scaled_blocks`, as a `TableSpace` does."""
    rows: Int[np.ndarray, " row"]
    has: Int[AnyArray, " row"]
    lacks: Int[AnyArray, " row"]
    draws: int


def sum_weights(table: TableSpace, queries: Queries, theta: float) -> Estimate:
    """Add up the weights themselves, scaled so that the largest is at most 1."""
    return sum_passes(_by_draws(table, queries), table.n, theta)


def sum_passes(passes: Sequence[Pass], n: int, theta: float) -> Estimate:
    """`sum_weights` for the rows of all these passes, whose tables stand for 2^n hypotheses."""
    log_sums, log_errors = np.empty((2, sum(len(one.rows) for one in passes)))
    for rows, spans in _run(_scaled_sums, passes, theta):
        total, scale = functools.reduce(_add_scaled, spans)
        with np.errstate(divide="ignore"):
            log_sums[rows] = np.log(total[: len(rows)]) + scale
        # Any of the 2^n scaled weights may have underflowed.
        log_errors[rows] = n * np.log(2) + LINEAR.log_underflow + scale
    return Estimate(log_sums, is_accurate(log_sums, log_errors))


def sum_logs(table: TableSpace, queries: Queries, theta: float) -> Estimate:
    """Add in logs. That is some 50 times slower, but right however small a sum is."""
    log_sums = np.empty(len(queries))
    for rows, spans in _run(_log_sums, _by_draws(table, queries), theta):
        log_sums[rows] = functools.reduce(np.logaddexp, spans)[: len(rows)]
    return Estimate(log_sums)


def traceable_log_mass(
    table: TableSpace, queries: Queries, theta: Scalar
) -> Float[Array, " query"]:
    """`sum_logs`, normalised, for queries whose values are not known until it runs."""
    check_size(table.n, MOST_TRACED, "A table under jit or grad", "Use fewer, or `evaluate`.")
    xp = namespace(queries.has)
    has, lacks = (xp.append(m[:, 0].astype(np.int64), 0) for m in (queries.has, queries.lacks))
    plan = subcubes.make_plan(has, lacks & ~has, table.block_bits)

    def total(draws: Array | None) -> Array:
        return _log_sums(table, plan, draws, theta, np.arange(table.block_count))

    if queries.most_draws:
        by_draws = jax.lax.map(total, jnp.arange(queries.most_draws + 1))
    else:
        by_draws = total(None)[None, :]
    mass = by_draws[queries.draws, np.arange(len(queries))] - by_draws[0, -1]
    return jnp.where((has & lacks)[:-1] == 0, mass, -jnp.inf)


def _by_draws(table: TableSpace, queries: Queries) -> list[Pass]:
    """A pass for each number of draws, since that number changes every weight."""
    has, lacks = (masks[:, 0].astype(np.int64) for masks in (queries.has, queries.lacks))
    counts = np.flatnonzero(np.bincount(queries.draws)).tolist()
    rows = {count: np.flatnonzero(queries.draws == count) for count in counts}
    return [
        Pass(table.kernel_input, own, has[own], lacks[own], count) for count, own in rows.items()
    ]


def _run(
    kernel: Callable[..., Any], passes: Sequence[Pass], theta: float
) -> Iterator[tuple[Int[np.ndarray, " row"], Iterator[Any]]]:
    """For each pass, its rows and the kernel's results for spans of blocks."""

    def spans(table: Any, plan: Plan, draws: int) -> Iterator[Any]:
        return over_blocks(kernel, (table, plan, draws or None, theta), table.n, plan.bits, bar)

    with progress("Hypotheses", sum(2**one.table.n for one in passes), if_long=SHORTER) as bar:
        # Passes that can use one compiled kernel have their plans padded alike.
        for _, group in itertools.groupby(passes, lambda one: (one.table.n, one.draws > 0)):
            alike = list(group)
            bits = alike[0].table.block_bits
            plans = [subcubes.make_plan(one.has, one.lacks, bits) for one in alike]
            for one, plan in zip(alike, subcubes.pad_plans(plans, bits), strict=True):
                yield one.rows, spans(one.table, plan, one.draws)


def over_blocks(
    kernel: Callable[..., Any], shared: tuple[Any, ...], n: int, bits: int, bar: Bar
) -> Iterator[Any]:
    """`kernel(*shared, indices)` for consecutive spans of the blocks of a table of n categories."""
    count = 2 ** (n - bits)
    span = min(SPAN_BLOCKS, rows_within(count, lanes()))

    def indices(run: int) -> tuple[Indices]:
        return (np.arange(run * span, (run + 1) * span),)

    for result in spread(kernel, shared, indices, count // span):
        bar.update(span << bits)
        yield result


def sampled_blocks(table: TableSpace, bits: int, draws: Array | None, theta: Scalar) -> Blocks:
    """The table's blocks, with each weight multiplied by the likelihood of the draws."""
    blocks = table.blocks(bits)
    if draws is None:
        return blocks
    log_factor = log_sampling_factor(table.n, bits, draws, theta)
    return lambda index: blocks(index) + log_factor(index)


def log_sampling_factor(n: int, bits: int, draws: Array, theta: Scalar) -> Blocks:
    """The log likelihood of the draws under each hypothesis of a block."""
    by_size = draws * jnp.log(draw_likelihood(jnp.arange(n + 1), n, theta))
    low_sizes = jax.lax.population_count(jnp.arange(2**bits, dtype=np.int32))
    return lambda index: by_size[low_sizes + jax.lax.population_count(index).astype(np.int32)]


def _add_scaled(first: Scaled, second: Scaled) -> Scaled:
    """Add two sets of sums, in the larger of their scales."""
    xp = namespace(first[0])
    scale = xp.maximum(first[1], second[1])
    shift = xp.where(xp.isneginf(scale), 0.0, scale)
    return first[0] * xp.exp(first[1] - shift) + second[0] * xp.exp(second[1] - shift), scale


def _scaled_sums(
    table: Any, plan: Plan, draws: Array | None, theta: Scalar, indices: Indices
) -> Scaled:
    """Each query's weight in these blocks."""
    blocks = table.scaled_blocks(plan.bits, draws, theta)

    def add_block(so_far: Scaled, index: Array) -> tuple[Scaled, None]:
        weights, scale = blocks(index)
        return _add_scaled(so_far, (subcubes.sums(weights, plan, index), scale)), None

    nothing: Scaled = jnp.zeros(len(plan.row)), jnp.array(-jnp.inf)
    return jax.lax.scan(add_block, nothing, jnp.asarray(indices))[0]


@jax.jit
def _log_sums(
    table: TableSpace, plan: Plan, draws: Array | None, theta: Scalar, indices: Indices
) -> Float[Array, " query"]:
    """The log of each query's weight in these blocks."""
    blocks = sampled_blocks(table, plan.bits, draws, theta)

    @jax.checkpoint  # a gradient then keeps one block's partial sums at a time
    def add_block(so_far: Array, index: Array) -> tuple[Array, None]:
        return log_add(so_far, subcubes.log_sums(blocks(index), plan, index)), None

    return jax.lax.scan(add_block, jnp.full(len(plan.row), -jnp.inf), indices)[0]
