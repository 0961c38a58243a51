"""An Ising model, whose table is generated a block at a time."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from bayesind.induction.queries import Queries
from bayesind.induction.spaces.space import Route, pytree
from bayesind.induction.spaces.table.space import TableSpace
from bayesind.induction.spaces.table.stored import StoredTable, tabulate
from bayesind.induction.spaces.table.summing_out import plan_passes
from bayesind.induction.spaces.table.sums import Blocks, sum_passes
from bayesind.numerics.accuracy import Estimate
from bayesind.numerics.arrays import AnyArray

# In a smaller table, planning the matrix products takes longer than they save.
FEWEST_FOR_PRODUCTS = 25


@pytree
class Pairwise(TableSpace):
    """With spins s = 2h - 1, log w(h) = field . s + s . bonds . s, up to a constant."""

    field: Float[AnyArray, " category"]
    bonds: Float[AnyArray, "category category"]
    """Each pair has its bond above the diagonal, and the rest is zero."""

    def blocks(self, bits: int) -> Blocks:
        # The bits within a block are split into a low and a middle half. As a matrix of middle by
        # low bits, the block's log weights have a low rank, so one matrix product gives them all.
        low, middle, high = slice(bits // 2), slice(bits // 2, bits), slice(bits, self.n)

        def spins(masks: Array, part: slice) -> Array:
            return 2.0 * (masks[:, None] >> np.arange(len(self.field[part]))[None, :] & 1) - 1

        def energy(s: Array, part: slice) -> Array:
            return s @ self.field[part] + (s @ self.bonds[part, part] * s).sum(axis=1)

        s_low, s_middle = (spins(jnp.arange(2 ** len(self.field[p])), p) for p in (low, middle))
        across = s_middle @ self.bonds[low, middle].T
        low_energy, middle_energy = energy(s_low, low), energy(s_middle, middle)

        def block(index: Array) -> Array:
            s_high = spins(jnp.reshape(index, 1), high)
            by_row = s_middle @ (self.bonds[middle, high] @ s_high[0]) + energy(s_high, high)
            by_column = s_low @ (self.bonds[low, high] @ s_high[0])
            rows = jnp.column_stack([across, middle_energy + by_row, jnp.ones_like(by_row)])
            columns = jnp.column_stack([s_low, jnp.ones_like(by_column), low_energy + by_column])
            return (rows @ columns.T).ravel()

        return block

    def routes(self, queries: Queries) -> list[Route]:
        return [self._by_products] * (self.n >= FEWEST_FOR_PRODUCTS) + super().routes(queries)

    def _by_products(self, queries: Queries, theta: float) -> Estimate:
        """Sum by matrix products, unless the queries name too many categories for that to pay."""
        field, bonds = map(np.asarray, (self.kernel_input.field, self.kernel_input.bonds))
        if passes := plan_passes(field, bonds + bonds.T, queries):
            return sum_passes(passes, self.n, theta)
        return Estimate(np.zeros(len(queries)), np.zeros(len(queries), bool))

    def to_table(self) -> StoredTable:
        return tabulate(self)
