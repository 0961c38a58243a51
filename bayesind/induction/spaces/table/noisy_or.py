"""A noisy-OR Bayesian network (Pearl 1988), whose table is generated a block at a time."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from bayesind.induction.spaces.space import pytree
from bayesind.induction.spaces.table.space import TableSpace
from bayesind.induction.spaces.table.stored import StoredTable, tabulate
from bayesind.induction.spaces.table.sums import Blocks
from bayesind.numerics.arrays import AnyArray, Scalar, namespace
from bayesind.numerics.logs import safe_log


def log_noisy_or(background: Scalar, transmission: Scalar, most: int) -> Float[AnyArray, "count 2"]:
    """The log probabilities of lacking and having the property, by how many parents have it."""
    xp = namespace(background, transmission)
    causes = xp.append(background, xp.full(most, transmission))
    # This is a running sum and not a product with the count, because 0 * log(0) would be NaN.
    certain = causes == 1
    log_lacks = xp.cumsum(xp.where(certain, -np.inf, xp.log1p(-xp.where(certain, 0.0, causes))))
    return xp.stack([log_lacks, safe_log(-xp.expm1(log_lacks))], axis=1)


@pytree
class NoisyOr(TableSpace):
    parents: Int[AnyArray, " category"]
    """Each category's parents, as a bitmask."""
    background: Scalar
    transmission: Scalar

    @property
    def entry_time(self) -> float:
        return self.n / 2

    def blocks(self, bits: int) -> Blocks:
        log_states = jnp.ravel(log_noisy_or(self.background, self.transmission, self.n))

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
