"""An Ising model, whose table is generated a block at a time."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from bayesind.induction import sets
from bayesind.induction.queries import Queries
from bayesind.induction.spaces.space import Route, pytree
from bayesind.induction.spaces.table.space import TableSpace
from bayesind.induction.spaces.table.stored import StoredTable, tabulate
from bayesind.induction.spaces.table.summing_out import plan_passes
from bayesind.induction.spaces.table.sums import Blocks, sum_logs, sum_passes
from bayesind.numerics.accuracy import Estimate
from bayesind.numerics.arrays import AnyArray

# In a smaller table, planning the matrix products takes longer than they save.
FEWEST_FOR_PRODUCTS = 25
# A sum of weights that are all this many nats below the largest fails the check for underflow.
DEEP = 650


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
        large = [self._deepest_in_logs, self._by_products] * (self.n >= FEWEST_FOR_PRODUCTS)
        return large + super().routes(queries)

    def _deepest_in_logs(self, queries: Queries, theta: float) -> Estimate:
        """Sum in logs, before anything else, the queries that look certain to underflow.

        That is the slowest pass, so a long job is then announced at its start.
        """
        field, bonds = map(np.asarray, (self.kernel_input.field, self.kernel_input.bonds))
        values, deep = np.zeros(len(queries)), np.zeros(len(queries), bool)
        if 2 * (np.abs(field).sum() + np.abs(bonds).sum()) > DEEP:
            peaks = _local_peaks(field, bonds + bonds.T, queries)
            deep = peaks < peaks.max() - DEEP
        if deep.any():
            values[deep] = sum_logs(self, queries[np.flatnonzero(deep)], theta).values
        return Estimate(values, deep)

    def _by_products(self, queries: Queries, theta: float) -> Estimate:
        """Sum by matrix products, unless the queries name too many categories for that to pay."""
        field, bonds = map(np.asarray, (self.kernel_input.field, self.kernel_input.bonds))
        if passes := plan_passes(field, bonds + bonds.T, queries):
            return sum_passes(passes, self.n, theta)
        return Estimate(np.zeros(len(queries)), np.zeros(len(queries), bool))

    def to_table(self) -> StoredTable:
        return tabulate(self)


def _local_peaks(
    field: np.ndarray, bonds: np.ndarray, queries: Queries
) -> Float[np.ndarray, " query"]:
    """For each query, the log weight of a likely hypothesis that agrees with it.

    From none and from all, each free category in turn takes its likelier state (iterated
    conditional modes; Besag 1986).
    """
    has, lacks = (sets.unpack(some, len(field)) for some in (queries.has, queries.lacks))
    fixed, peaks = has.T * 1.0 - lacks.T, []
    for start in (-1.0, 1.0):
        spins = np.where(fixed, fixed, start)
        for category in [*range(len(field))] * 4:
            likelier = np.where(field[category] + bonds[category] @ spins > 0, 1.0, -1.0)
            spins[category] = np.where(fixed[category], fixed[category], likelier)
        peaks.append(field @ spins + (bonds @ spins * spins).sum(axis=0) / 2)
    return np.max(peaks, axis=0)
