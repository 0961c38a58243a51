"""What one prior needs to give the strengths of its rated arguments, prepared before the fit.

There is a class for each way of scoring. Each is a pytree with the same method, `strengths`, which
runs under `jit` with the prior that the current parameters build.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from bayesind.compute import sizes
from bayesind.induction.queries import Queries
from bayesind.induction.spaces import Space
from bayesind.induction.strength import Encoded
from bayesind.numerics.arrays import AnyArray, Scalar
from bayesind.ratings.link import Strengths


class BaselineTerms(NamedTuple):
    """For a baseline, whose parameters only weigh scores that are known in advance."""

    terms: Float[AnyArray, "row term"]

    def strengths(self, scorer: Any, theta: Scalar, reading: Array, needed: Array) -> Strengths:
        return Strengths.of(self.terms @ scorer.weights)


class Known(NamedTuple):
    """For a prior whose strengths were computed outside `jit`, under each reading of `general`."""

    log_strengths: Float[AnyArray, "reading row"]

    def strengths(self, scorer: Any, theta: Scalar, reading: Array, needed: Array) -> Strengths:
        return Strengths(jnp.ones(self.log_strengths.shape[1]), self.log_strengths[reading])


class Asked(NamedTuple):
    """For a prior that is summed again at every step of the fit."""

    queries: Queries
    """Each different query once, whichever reading of `general` needs it."""
    readings: list[tuple[Encoded, Int[AnyArray, " _query"]]]
    """The arguments under each reading, and where their queries are in `queries`."""

    @classmethod
    def of(cls, encodings: list[Encoded]) -> "Asked":
        first, *others = (encoded.queries for encoded in encodings)
        queries, position = sum(others, first).distinct()
        ends = np.cumsum([len(encoded.queries) for encoded in encodings])
        return cls(queries, list(zip(encodings, np.split(position, ends[:-1]), strict=True)))

    def strengths(self, scorer: Any, theta: Scalar, reading: Array, needed: Array) -> Strengths:
        """A prior none of whose rows is `needed` is not summed, and gives strengths of 1."""
        log_mass = jax.lax.cond(
            needed,
            lambda: _log_mass_in_batches(scorer, self.queries, theta),
            lambda: jnp.zeros(len(self.queries)),
        )
        each = [encoded.log_strength(log_mass[own]) for encoded, own in self.readings]
        return Known(jnp.stack(each)).strengths(scorer, theta, reading, needed)


def _log_mass_in_batches(space: Space, queries: Queries, theta: Scalar) -> Float[Array, " query"]:
    """`log_mass`, with a gradient whose memory is bounded by checkpointing.

    The gradient computes each batch again, and so keeps the partial sums of only one at a time.
    """
    row_size = 2 * space.gradient_size(queries.most_draws)
    count = len(sizes.batches(len(queries), row_size, sizes.for_device(sizes.MEMORY)))
    if count == 1:
        return space.log_mass(queries, theta)
    rows = np.resize(np.arange(len(queries)), (count, -(-len(queries) // count)))
    batches = jax.tree.map(lambda column: jnp.asarray(column)[rows], queries)
    each = jax.lax.map(jax.checkpoint(lambda some: space.log_mass(some, theta)), batches)
    return each.ravel()[: len(queries)]
