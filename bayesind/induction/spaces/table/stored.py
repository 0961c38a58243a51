"""A table whose log weights are all in memory, and the way from any other space to one."""

from functools import cached_property

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from bayesind.compute import sizes
from bayesind.compute.batching import map_batches
from bayesind.compute.precision import in_float64
from bayesind.induction.queries import Queries
from bayesind.induction.spaces.listing import MOST_TABULATED, check_table_size
from bayesind.induction.spaces.space import Route, Space, pytree
from bayesind.induction.spaces.table.space import TableSpace
from bayesind.induction.spaces.table.sums import Blocks
from bayesind.numerics.accuracy import Estimate
from bayesind.numerics.arrays import AnyArray, Scalar
from bayesind.numerics.logs import normalised
from bayesind.numerics.subcubes import FEW_SUBCUBES
from bayesind.numerics.superset_sums import SupersetSums

MOST_STORED = 30
# Look-ups need a second array as large as the table, so they stop at this many categories.
MOST_LOOKED_UP = 24


@pytree
class StoredTable(TableSpace):
    weights: Float[AnyArray, " mask"]
    """The log weights as they were given, on the device."""
    peak: Scalar
    """The largest of them. Blocks have it subtracted, so that a common offset costs no digits."""

    @classmethod
    def copy_of(cls, names: tuple[str, ...], weights: Float[np.ndarray, " mask"]) -> "StoredTable":
        """Copy log weights and find their peak, in one pass that uses every core."""
        # On a CPU, JAX takes over an array that starts on a 64-byte boundary without a second copy.
        spare = np.empty(len(weights) + 8)
        copy = spare[-spare.ctypes.data % 64 // 8 :][: len(weights)]

        def copy_piece(piece: slice) -> float:
            copy[piece] = weights[piece]
            return copy[piece].max()

        peak = np.max(list(map_batches(copy_piece, len(weights), 2, sizes.MEMORY)))
        with jax.ensure_compile_time_eval():
            return cls(names, jax.device_put(copy, may_alias=True), peak)

    @property
    def log_weights(self) -> Float[np.ndarray, " mask"]:
        """log P(h) of every mask."""
        return normalised(np.asarray(self.weights))

    def blocks(self, bits: int) -> Blocks:
        return lambda index: jnp.reshape(self.weights, (-1, 2**bits))[index] - self.peak

    def scale(self, block: Float[Array, " mask"]) -> Float[Array, ""]:
        return jnp.zeros(())

    def routes(self, queries: Queries) -> list[Route]:
        """A few weakly sampled queries are looked up first, so a prior in use answers at once."""
        few = len(queries) <= FEW_SUBCUBES and not queries.most_draws and self.n <= MOST_LOOKED_UP
        return [self._look_up] * few + super().routes(queries)

    def to_table(self) -> "StoredTable":
        return self

    def _look_up(self, queries: Queries, theta: float) -> Estimate:
        return self._superset_sums.log_sums(queries.has[:, 0], queries.lacks[:, 0])

    @cached_property
    def _superset_sums(self) -> SupersetSums:
        return SupersetSums(np.asarray(self.kernel_input.weights) - np.asarray(self.peak))


@in_float64
def tabulate(space: Space) -> StoredTable:
    """Any space as a stored table."""
    check_table_size(space.n, MOST_TABULATED)
    weights = np.concatenate(list(space.weight_blocks()))
    return StoredTable(space.categories, jax.device_put(weights), weights.max())
