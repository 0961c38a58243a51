"""The link from strengths to ratings: intercept + slope (strength / reference)^power.

Each cell has its own intercept and slope, and its largest strength as the reference. All cells
share the power. Near 0 it makes the link a logarithm. A baseline's negative score keeps its sign.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from bayesind.numerics.arrays import AnyArray
from bayesind.numerics.logs import finite_peak, safe_log
from bayesind.ratings.coordinates import Range

# The link's power starts at 1, and is fitted between these bounds.
POWER = Range(np.array(1.0), 0.01, 5.0)
# Added to each variance, so that strengths that differ only by rounding standardise to about 0.
LEAST_VARIANCE = 1e-24

Rows = Float[AnyArray, " row"]
CellOfRow = Int[AnyArray, " row"]


class Strengths(NamedTuple):
    """Strengths as a sign and a log magnitude, so that tiny probabilities keep their order."""

    sign: Rows
    log_size: Rows

    @classmethod
    def of(cls, scores: Rows) -> "Strengths":
        return cls(jnp.where(scores < 0, -1.0, 1.0), safe_log(jnp.abs(scores)))

    @property
    def values(self) -> Float[np.ndarray, " row"]:
        return np.asarray(self.sign) * np.exp(self.log_size)


def log_references(strengths: Strengths, cell: CellOfRow, cells: int) -> Array:
    """The log of each cell's largest strength in magnitude, or 0 if all its strengths are 0."""
    return finite_peak(jax.ops.segment_max(strengths.log_size, cell, cells), axis=())


def linked(
    strengths: Strengths, power: Float[ArrayLike, "..."], log_reference: Float[AnyArray, " #row"]
) -> Float[Array, " row"]:
    """(strength / reference)^power, with the strength's sign and a finite gradient at 0."""
    zero = jnp.isneginf(strengths.log_size)
    raised = jnp.exp(power * jnp.where(zero, 0.0, strengths.log_size - log_reference))
    return jnp.where(zero, 0.0, strengths.sign * raised)


def standardised(values: Rows, counted: Rows, cell: CellOfRow, cells: int) -> Float[Array, " row"]:
    """Shift and scale each cell so that its rows with `counted` = 1 have mean 0 and variance 1."""
    count = jnp.maximum(jax.ops.segment_sum(counted, cell, cells), 1.0)

    def mean(of: AnyArray) -> Array:
        return (jax.ops.segment_sum(counted * of, cell, cells) / count)[cell]

    centred = values - mean(values)
    return centred / jnp.sqrt(mean(centred**2) + LEAST_VARIANCE)
