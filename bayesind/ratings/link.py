"""From strengths to a rating scale: in each cell, intercept + slope (strength / reference)^power.

The power is shared. Near 0 it makes the link a logarithm, and a negative score keeps its sign.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from bayesind.numerics.arrays import AnyArray
from bayesind.numerics.logs import finite_peak, safe_log
from bayesind.ratings.coordinates import Range

POWER = Range(np.array(1.0), 0.01, 5.0)
# A cell whose strengths differ only by rounding has no variance to explain anything with.
LEAST_VARIANCE = 1e-24


class Strengths(NamedTuple):
    """Held as logs, so that the smallest probabilities keep their order."""

    sign: Float[AnyArray, " row"]
    log_size: Float[AnyArray, " row"]

    @classmethod
    def of(cls, scores: Float[AnyArray, " row"]) -> "Strengths":
        return cls(jnp.where(scores < 0, -1.0, 1.0), safe_log(jnp.abs(scores)))

    @property
    def values(self) -> Float[np.ndarray, " row"]:
        return np.asarray(self.sign) * np.exp(self.log_size)


def log_references(strengths: Strengths, cell: Int[AnyArray, " row"], cells: int) -> Array:
    """Each cell's largest."""
    return finite_peak(jax.ops.segment_max(strengths.log_size, cell, cells), axis=())


def linked(
    strengths: Strengths, power: Float[ArrayLike, "..."], log_reference: Float[AnyArray, " #row"]
) -> Float[Array, " row"]:
    zero = jnp.isneginf(strengths.log_size)
    raised = jnp.exp(power * jnp.where(zero, 0.0, strengths.log_size - log_reference))
    return jnp.where(zero, 0.0, strengths.sign * raised)


def standardised(
    values: Float[AnyArray, " row"],
    counted: Float[AnyArray, " row"],
    cell: Int[AnyArray, " row"],
    cells: int,
) -> Float[Array, " row"]:
    """In each cell, the counted rows get the mean 0 and the variance 1."""
    count = jnp.maximum(jax.ops.segment_sum(counted, cell, cells), 1.0)

    def mean(of: AnyArray) -> Array:
        return (jax.ops.segment_sum(counted * of, cell, cells) / count)[cell]

    centred = values - mean(values)
    return centred / jnp.sqrt(mean(centred**2) + LEAST_VARIANCE)
