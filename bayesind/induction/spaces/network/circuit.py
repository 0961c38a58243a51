"""An elimination as an arithmetic circuit (Darwiche 2003), and the kernel that runs any circuit.

All the tables lie end to end in one array, the *arena*. A *gate* multiplies two tables of a bucket,
and the bucket's last gate also sums its variable out. Gates that do not depend on each other are
neighbours in the arena, so one step of the kernel fills a stretch of it, whatever gates are there.
The network is thus data and not code, and the time to compile does not grow with it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from bayesind.compute import sizes
from bayesind.induction.spaces.network.buckets import Buckets
from bayesind.induction.spaces.tally import Tally, product
from bayesind.numerics.arithmetic import Arithmetic
from bayesind.numerics.arrays import AnyArray, take
from bayesind.numerics.bits import extracted

# The entries of a factor's table. The arena starts with the factors, and then such a table of ones.
FACTOR = 8

Arena = list[Float[Array, "entry column"]]
# A number for each of the two inputs of each row of a step.
Rows = Int[Array, "2 row"]


class Gates(NamedTuple):
    """Gates in the order in which they run. A gate's variables are those of its two inputs."""

    inputs: Int[AnyArray, "2 gate"]
    """Where each input starts in the arena."""
    masks: Int[AnyArray, "2 gate"]
    """Which of the gate's variables each input has. The first is that of the bucket."""
    sums: Int[AnyArray, " gate"]
    """1 if the gate sums that variable out, and otherwise 0."""
    first_row: Int[AnyArray, " gate"]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Circuit:
    """The gates' results are cut into rows of `lanes` entries. A step fills up to `stride` rows."""

    gates: Gates
    gate_of_row: Int[AnyArray, " row"]
    bounds: Int[AnyArray, " bound"]
    """The row at which each step starts, and then the row at which the last one ends."""
    lanes: int = field(metadata={"static": True})
    stride: int = field(metadata={"static": True})
    bits: int = field(metadata={"static": True})
    """No gate has more variables."""

    @property
    def steps(self) -> int:
        return len(self.bounds) - 1

    @property
    def size(self) -> int:
        return len(self.gate_of_row) * self.lanes


class Wiring(NamedTuple):
    circuit: Circuit
    entries: Int[np.ndarray, "factor 8"]
    """For each entry of a factor in the arena, its position in the factor's own table."""
    places: Int[np.ndarray, " table"]
    """Where each of the tables of the `Buckets` starts in the arena."""
    last_gates: Int[np.ndarray, " variable"]


def wire(buckets: Buckets, lanes: int, stride: int | None = None, room: int = 0) -> Wiring:
    """Lay the buckets out as a circuit, with `room` for so many factors if that is more.

    By default a step takes about half of the gates that can run at once.
    """
    factors, tables = len(buckets.ranks), len(buckets.bucket)
    inputs, masks, sums, made, stage = _gates(buckets)
    order = np.argsort(stage.astype(np.min_scalar_type(stage.max(initial=0))), stable=True)
    inputs, masks = inputs.take(order, axis=1), masks.take(order, axis=1)
    sums, made, stage = sums[order], made[order], stage[order]
    widths = np.bitwise_count(masks[0] | masks[1]).astype(np.int32)
    rows = np.maximum((1 << widths - sums) // lanes, 1)
    first_row = np.cumsum(rows, dtype=np.int32) - rows
    places = np.arange(tables + len(made) + 1, dtype=np.int32) * FACTOR
    ones = max(factors, room) * FACTOR
    places[-1], places[made] = ones, ones + FACTOR + first_row * lanes
    starts, total = first_row[np.flatnonzero(np.diff(stage, prepend=-1))], int(rows.sum())
    stride = stride or sizes.rows_within(total, min(2 * len(starts) + 1, max(total // 8, 1)))
    counts = -(-np.diff(starts, append=total) // stride)
    steps = np.repeat(starts - stride * (np.cumsum(counts) - counts), counts)
    steps += stride * np.arange(len(steps))
    # The last step may run past the last gate, so there are spare rows.
    gate_of_row = sizes.padded(
        np.repeat(np.arange(len(rows), dtype=np.int32), rows), total + stride
    )
    last_gates = np.empty(len(places), np.int32)
    last_gates[made] = np.arange(len(made))
    gates = Gates(places[inputs], masks, sums, first_row)
    bits = int(widths.max(initial=1))
    circuit = Circuit(
        gates, gate_of_row, np.append(steps, total).astype(np.int32), lanes, stride, bits
    )
    return Wiring(circuit, _entries(buckets.ranks), places[:tables], last_gates[factors:tables])


def run(
    circuit: Circuit,
    arithmetic: Arithmetic,
    factors: Sequence[Float[Array, "factor 8 column"]],
    tally: Tally | None = None,
    steps: Array | None = None,
) -> Arena:
    """The whole arena, for each column and each part of the factors (see `tally.py`).

    With `steps`, only so many are taken. A gradient needs all of them.
    """
    gates, lanes, stride = jax.tree.map(jnp.asarray, circuit.gates), circuit.lanes, circuit.stride
    bounds = jnp.asarray(circuit.bounds)
    columns, start = factors[0].shape[2], (len(factors[0]) + 1) * FACTOR
    # An entry's place in an input is that of its row, plus an offset from this small table.
    pattern, lane = np.arange(4 * lanes, dtype=np.int32)[:, None], np.arange(lanes, dtype=np.int32)
    offsets = jnp.asarray(extracted(lane << (pattern & 1), pattern >> 1, lanes.bit_length()))

    def inputs_of(number: Array | int) -> list[Rows]:
        row = bounds[number]
        gate = jax.lax.dynamic_slice_in_dim(circuit.gate_of_row, row, stride)
        inputs, masks, sums, first_row = (take(own.T, gate).T for own in gates)
        first = (row + np.arange(stride, dtype=np.int32) - first_row) * lanes << sums
        bases = inputs + extracted(first[None], masks, circuit.bits)
        return [bases, (masks & 2 * lanes - 1) << 1 | sums[None]]

    # Each step finds the inputs of the next. XLA would otherwise do so again for every entry.
    def step(number: Array, state: tuple[Arena, list[Rows]]) -> tuple[Arena, list[Rows]]:
        (arena, (bases, patterns)), row = state, bounds[number]
        places, sums = bases[..., None] + take(offsets, patterns), patterns[0] & 1

        def term(state: int) -> list[Array]:
            first, second = ([take(part, at + state) for part in arena] for at in places)
            return product(arithmetic, first, second, tally)

        summed = (arithmetic.keep(sums[:, None, None] == 1, part) for part in term(1))
        is_own = (row + np.arange(stride) < bounds[number + 1])[:, None, None]
        new = (jnp.where(is_own, part, 0.0) for part in map(arithmetic.add, term(0), summed))
        filled = [
            _added(old, start + row * lanes, own) for old, own in zip(arena, new, strict=True)
        ]
        return filled, inputs_of(number + 1)

    # The table of ones weighs 1 in the first part, and 0 in the second.
    fills = arithmetic.from_log(0.0), arithmetic.from_log(-np.inf)
    empty = jnp.zeros((start + circuit.size + 1, columns))
    arena = [
        _added(empty, 0, jnp.pad(part, ((0, 1), (0, 0), (0, 0)), constant_values=fill))
        for part, fill in zip(factors, fills, strict=False)
    ]
    steps_taken = circuit.steps if steps is None else steps
    if not gates.sums.size:
        return arena
    return jax.lax.fori_loop(0, steps_taken, step, (arena, inputs_of(0)))[0]


def _added(arena: Array, start: Array | int, rows: Float[Array, "row lane column"]) -> Array:
    """The arena with these entries added from `start` on.

    If they were set and not added, every step of a gradient would copy the whole arena.
    """
    window = jax.lax.ScatterDimensionNumbers((0, 1), (), (0,))
    entries = rows.reshape(-1, rows.shape[2])
    return jax.lax.scatter_add(arena, jnp.array([start]), entries, window, unique_indices=True)


def _gates(buckets: Buckets) -> tuple[np.ndarray, ...]:
    """Each gate's input tables, masks, whether it sums, the table that it makes, and its stage.

    Round by round, the smaller tables of a bucket are multiplied in pairs, until two are left. An
    input of -1 is the table of ones.
    """
    (table,) = (buckets.bucket >= 0).nonzero()
    keys = buckets.bucket[table].astype(np.int64) << 5 | np.bitwise_count(buckets.mask[table])
    table = (np.sort(keys << 32 | table) & 2**32 - 1).astype(np.int32)
    mask, made = buckets.mask[table], len(buckets.bucket)
    counts = np.bincount(buckets.bucket[table], minlength=len(buckets.level)).astype(np.int32)
    rounds, firsts = [], np.cumsum(counts) - counts
    while len(busy := np.flatnonzero(counts > 2)):
        pairs = (counts[busy] - 1) // 2
        left = np.repeat(firsts[busy] - 2 * (np.cumsum(pairs) - pairs), pairs)
        left += 2 * np.arange(len(left))
        both, new = mask[left] | mask[left + 1], made + np.arange(len(left), dtype=np.int32)
        sides = np.stack([left, left + 1])
        masks = extracted(mask[sides], both, int(both.max()).bit_length())
        rounds.append((table[sides], masks, new, np.repeat(buckets.level[busy], pairs)))
        # A product takes the place of its first input, and the later tables close up.
        table[left], mask[left], made = new, both, made + len(new)
        table, mask = np.delete(table, left + 1), np.delete(mask, left + 1)
        counts[busy] -= pairs
        firsts = np.cumsum(counts) - counts
    sides, alone = np.stack([firsts, firsts + counts - 1]), counts == 1
    last, masks = table[sides], mask[sides]
    last[1, alone], masks[1, alone] = -1, 1
    messages = len(buckets.ranks) + np.arange(len(counts), dtype=np.int32)
    rounds.append((last, masks, messages, buckets.level))
    inputs, masks, outputs, level = (np.concatenate(own, -1) for own in zip(*rounds, strict=True))
    turn = np.repeat(np.arange(len(rounds)), [len(own[2]) for own in rounds])
    sums = (turn == len(rounds) - 1).astype(np.int32)
    return inputs, masks, sums, outputs, level * len(rounds) + turn


def _entries(ranks: Int[np.ndarray, "factor 3"]) -> Int[np.ndarray, "factor 8"]:
    """In the arena a factor's bits are in the order of elimination, and padding has none."""
    code, entry = np.arange(64, dtype=np.int32)[:, None], np.arange(FACTOR, dtype=np.int32)
    by_code: Any = sum((entry >> (code >> 2 * j & 3) & 1) << j for j in range(3))
    late = ranks.T.astype(np.uint32)  # unsigned, the padding of -1 is the largest rank
    positions = (late[:, None] > late[None, :]).sum(axis=1, dtype=np.uint8)
    positions[ranks.T < 0] = 3
    return by_code.take(positions[0] | positions[1] << 2 | positions[2] << 4, axis=0)
