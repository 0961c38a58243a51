"""Summing an Ising model by matrix products, at one multiply-add for each hypothesis.

Split the categories into A, B, C and the rest. Given the rest, a hypothesis weighs
W_AB[a, b] W_AC[a, c] W_CB[c, b], so summing C out (variable elimination) is a matrix product.
What is left is a smaller table, which answers every query that names no category of C. A few
passes, each with another C, answer a whole batch.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt64

from bayesind.compute import devices
from bayesind.induction import sets
from bayesind.induction.queries import Queries
from bayesind.induction.sampling import draw_likelihood
from bayesind.induction.spaces.table.sums import Pass, Scaled, ScaledBlocks
from bayesind.numerics.arrays import AnyArray, Scalar

# The numbers of categories that may be summed out in one pass.
SUMMED = range(3, 10)
# What it costs to visit one entry of a table, in the multiply-adds of a matrix product.
ENTRY_COST = 40


class SummedOut(NamedTuple):
    """The table that is left of a `Pairwise` when its last categories are summed out."""

    field: Float[AnyArray, " category"]
    bonds: Float[AnyArray, "category category"]
    """Symmetric, with each pair's bond on both sides of the diagonal."""
    completions: Float[AnyArray, "completion summed"]
    """The spins of the summed categories, in every combination."""

    @property
    def n(self) -> int:
        return len(self.field) - self.completions.shape[1]

    @property
    def block_bits(self) -> int:
        return min(self.n, devices.piece_bits())

    def scaled_blocks(self, bits: int, draws: Array | None, theta: Scalar) -> ScaledBlocks:
        """A block is a matrix of its upper bits, A, by its lower ones, B."""
        b, a, rest, c = (
            slice(bits // 2),
            slice(bits // 2, bits),
            slice(bits, self.n),
            slice(self.n, None),
        )
        s_a, s_b, s_c = all_spins(bits - bits // 2), all_spins(bits // 2), self.completions

        def energy(spins: AnyArray, part: slice) -> Array:
            return spins @ self.field[part] + (spins @ self.bonds[part, part] * spins).sum(-1) / 2

        # Every factor is divided by its largest entry, so that no product overflows.
        (w_ab, w_ac, w_cb), shared_scale = _scaled(
            s_a @ self.bonds[a, b] @ s_b.T + energy(s_a, a)[:, None] + energy(s_b, b)[None, :],
            s_a @ self.bonds[a, c] @ s_c.T + energy(s_c, c)[None, :],
            s_c @ self.bonds[c, b] @ s_b.T,
        )
        size_a = (s_a > 0).sum(axis=1)
        size_cb = (s_c > 0).sum(axis=1)[:, None] + (s_b > 0).sum(axis=1)[None, :]

        def block(index: Array) -> Scaled:
            s_rest = 2.0 * (index >> np.arange(self.n - bits) & 1) - 1
            local_field = self.bonds[:, rest] @ s_rest
            (by_a, by_b, by_c), scale = _scaled(
                s_a @ local_field[a], s_b @ local_field[b], s_c @ local_field[c]
            )
            left, right = w_ac * by_a[:, None] * by_c[None, :], w_cb * by_b[None, :]
            if draws is None:
                summed = left @ right
            else:
                # The likelihood depends on a hypothesis's size, so the rows of each size in A are
                # multiplied by a matrix of their own.
                sizes = jnp.arange(len(self.field) + 1) + (s_rest > 0).sum()
                likelihood = draw_likelihood(sizes, len(self.field), theta) ** draws
                products = [
                    left[size_a == size] @ (right * likelihood[size_cb + size])
                    for size in range(s_a.shape[1] + 1)
                ]
                summed = jnp.vstack(products)[np.argsort(np.argsort(size_a, stable=True))]
            return (w_ab * summed).ravel(), shared_scale + scale + energy(s_rest, rest)

        return block


def all_spins(count: int) -> Float[np.ndarray, "mask category"]:
    """-1 or 1 for each bit of each mask of this many bits."""
    return 2.0 * (np.arange(2**count)[:, None] >> np.arange(count)[None, :] & 1) - 1


def plan_passes(
    field: Float[np.ndarray, " category"],
    bonds: Float[np.ndarray, "category category"],
    queries: Queries,
) -> list[Pass]:
    """Passes that answer all the queries more cheaply than visiting every hypothesis, or none."""
    n, passes = len(field), []
    for draws in np.unique(queries.draws).tolist():
        rows = np.flatnonzero(queries.draws == draws)
        named = np.asarray(queries.has | queries.lacks)[rows, 0]
        if not (cover := _cheapest_cover(named, n)):
            return []
        # A query that several passes could answer goes to any of them, which evens out their work.
        avoids = named[:, None] & np.array(cover, np.uint64)[None, :] == 0
        chosen = (avoids * (1 + np.random.default_rng(0).random(avoids.shape))).argmax(axis=1)
        for number in np.unique(chosen).tolist():
            own, summed = rows[chosen == number], cover[number]
            order = np.argsort(summed >> np.arange(n) & 1, stable=True)
            table = SummedOut(
                field[order], bonds[np.ix_(order, order)], all_spins(summed.bit_count())
            )
            has, lacks = (
                sets.reordered(some[own], order)[:, 0].astype(np.int64)
                for some in (queries.has, queries.lacks)
            )
            passes.append(Pass(table, own, has, lacks, draws))
    return passes


def _cheapest_cover(named: UInt64[np.ndarray, " query"], n: int) -> list[int]:
    """Sets of categories of one size, as masks, such that every query avoids one of them.

    Each set is the categories that the queries still left name least often. The result is empty
    if no such cover is cheaper than one visit to the whole table.
    """
    best: list[int] = []
    least = 0.8 * ENTRY_COST  # for each hypothesis; a smaller gain would be lost in planning
    for size in reversed([size for size in SUMMED if size < n]):
        cover: list[int] = []
        left, cost = named, 1 + ENTRY_COST / 2**size
        while len(left) and (len(cover) + 1) * cost < least:
            often = sets.unpack(left[:1024, None], n).sum(axis=0)
            cover.append(sum(1 << at for at in np.argsort(often, stable=True)[:size].tolist()))
            avoiding = left & np.uint64(cover[-1]) == 0
            answered, left = avoiding.sum(), left[~avoiding]
            # Give up early if passes that each answer this many queries would cost too much.
            if not answered or (len(cover) + len(left) / answered) * cost >= least:
                break
        if not len(left):
            best, least = cover, len(cover) * cost
    return best


def _scaled(*logs: Any) -> tuple[list[Array], Array]:
    """Each array's exponential divided by its largest, and the log of all that was divided by."""
    return [jnp.exp(each - each.max()) for each in logs], jnp.array([e.max() for e in logs]).sum()
