"""A noisy-OR Bayesian network (Pearl 1988), whose table is generated a block at a time."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from bayesind.induction.spaces.space import pytree
from bayesind.induction.spaces.table.space import TableSpace
from bayesind.induction.spaces.table.stored import StoredTable, tabulate
from bayesind.induction.spaces.table.sums import Blocks
from bayesind.numerics.arrays import AnyArray, Scalar
from bayesind.numerics.logs import safe_log


@pytree
class NoisyOr(TableSpace):
    parents: Int[AnyArray, " category"]
    """Each category's parents, as a bitmask."""
    background: Scalar
    transmission: Scalar

    def blocks(self, bits: int) -> Blocks:
        # The log probability of lacking the property, by how many parents have it. This is a
        # running sum and not a product with that number, because 0 * log(0) would be NaN.
        causes = jnp.append(self.background, jnp.full(self.n, self.transmission))
        certain = causes == 1
        log_lacks = jnp.cumsum(
            jnp.where(certain, -jnp.inf, jnp.log1p(-jnp.where(certain, 0.0, causes)))
        )
        log_states = jnp.stack([log_lacks, safe_log(-jnp.expm1(log_lacks))], axis=1).ravel()

        def block(index: Array) -> Array:
            masks = jnp.asarray(index, np.int64) << bits | jnp.arange(2**bits, dtype=np.int64)

            def add(total: Array, node: tuple[AnyArray, AnyArray]) -> tuple[Array, None]:
                category, parents = node
                case = 2 * jax.lax.population_count(masks & parents) + (masks >> category & 1)
                return total + log_states[case], None

            return jax.lax.scan(add, jnp.zeros(2**bits), (np.arange(self.n), self.parents))[0]

        return block

    def to_table(self) -> StoredTable:
        return tabulate(self)
