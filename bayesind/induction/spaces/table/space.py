"""Any distribution over the 2^n hypotheses, as a table that is visited a block at a time."""

import functools
from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from bayesind.compute import devices
from bayesind.induction.queries import Queries
from bayesind.induction.spaces.listing import Block, Listing, best, list_best
from bayesind.induction.spaces.space import Route, Space
from bayesind.induction.spaces.table import sums
from bayesind.induction.spaces.table.sums import Blocks, Scaled, ScaledBlocks
from bayesind.numerics.arrays import Scalar
from bayesind.numerics.logs import finite_peak, log_sum
from bayesind.progress import progress

MOST_CATEGORIES = 50


class TableSpace(Space):
    """A subclass says how to get a block of log weights, so the table need never be whole.

    The weights need not be normalised, and neither are the results of its `routes`. Every batch is
    summed together with one empty query, whose mass is the total to divide by.
    """

    pays_per_query: ClassVar[bool] = False

    @abstractmethod
    def blocks(self, bits: int) -> Blocks:
        """A function from a mask's high bits to the log weights of its 2^bits completions."""

    def scale(self, block: Float[Array, " mask"]) -> Float[Array, ""]:
        """The log weight to subtract from a block, so that none of its weights exceeds 1."""
        return jnp.max(block)

    def scaled_blocks(self, bits: int, draws: Array | None, theta: Scalar) -> ScaledBlocks:
        """A function from a block's number to its weights given the draws, and their scale."""
        blocks = sums.sampled_blocks(self, bits, draws, theta)

        def scaled(index: Array) -> Scaled:
            block = blocks(index)
            scale = self.scale(block)
            return jnp.exp(block - finite_peak(scale)), scale

        return scaled

    @property
    def block_bits(self) -> int:
        return min(self.n, devices.piece_bits())

    @property
    def block_count(self) -> int:
        return 2 ** (self.n - self.block_bits)

    def time(self, queries: int, most_draws: int) -> float:
        """Roughly how many nanoseconds one core needs for a batch."""
        return 2**self.n * self.entry_time * (1 + min(most_draws, 2)) + 100 * queries

    @property
    def entry_time(self) -> float:
        return 1.0

    def log_mass(self, queries: Queries, theta: Scalar) -> Float[Array, " query"]:
        return sums.traceable_log_mass(self, queries, theta)

    def routes(self, queries: Queries) -> list[Route]:
        return [functools.partial(route, self) for route in (sums.sum_weights, sums.sum_logs)]

    def quick_log_mass(self, queries: Queries, theta: float) -> Float[np.ndarray, " query"]:
        log_sums = super().quick_log_mass(queries.with_empty(1), theta)
        return log_sums[:-1] - log_sums[-1]

    def weight_blocks(self) -> Iterator[Block]:
        with progress("Hypotheses", 2**self.n) as bar:
            for index in range(self.block_count):
                yield self._block(index)
                bar.update(2**self.block_bits)

    def top(self, k: int, query: Queries, theta: float) -> Listing:
        """The device finds each block's best score, and only the best k blocks come to the host."""
        masks = (np.int64(some[0, 0]) for some in (query.has, query.lacks))
        shared = self.kernel_input, *masks, query.most_draws, theta
        kept, peaks, log_total = np.empty(0, np.int64), np.empty(0), -np.inf
        with progress("Hypotheses", 2**self.n, if_long=sums.SHORTER) as bar:
            for span in sums.over_blocks(_peaks, shared, self.n, self.block_bits, bar):
                kept, peaks = np.append(kept, span[0]), np.append(peaks, span[1])
                order = best(peaks, k)
                kept, peaks = kept[order], peaks[order]
                log_total = np.logaddexp.reduce(span[2], initial=log_total)
        blocks = ((index, self._block(index)) for index in np.sort(kept).tolist())
        members, log_weights = list_best(blocks, self.n, k, query, theta)
        return Listing(members, log_weights - log_total)

    def _block(self, index: int) -> Block:
        return np.asarray(_block(self.kernel_input, self.block_bits, index))


@functools.partial(jax.jit, static_argnames="bits")
def _block(table: TableSpace, bits: int, index: Array) -> Array:
    return table.blocks(bits)(index)


def _peaks(
    table: TableSpace, has: Array, lacks: Array, draws: Array, theta: Scalar, indices: Array
) -> tuple[Array, Array, Array]:
    """Each block's number, its highest log weight given one query, and the log of its total."""
    bits = table.block_bits
    blocks, log_factor = table.blocks(bits), sums.log_sampling_factor(table.n, bits, draws, theta)

    def one(index: Array) -> tuple[Array, Array, Array]:
        block, masks = blocks(index), index << bits | jnp.arange(2**bits)
        scores = jnp.where(masks & (has | lacks) == has, block + log_factor(index), -jnp.inf)
        return index, scores.max(), log_sum(block)

    return jax.lax.map(one, indices)
