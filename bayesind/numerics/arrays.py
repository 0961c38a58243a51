"""Array types, for formulas that are written once and serve both NumPy and JAX."""

from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike, Float

# NumPy's array on the host, and JAX's on a device or under `jit`, `vmap` and `grad`.
AnyArray: TypeAlias = np.ndarray | jax.Array
# One real number: a float, an array with no axes, or a traced value.
Scalar: TypeAlias = Float[ArrayLike, ""]


def namespace(*values: Any) -> Any:
    """The module that computes with these values: `jax.numpy` if any is JAX's, or else `numpy`."""
    return jnp if any(isinstance(value, jax.Array) for value in values) else np


def is_concrete(tree: Any) -> bool:
    """Whether none of the values in a pytree is being traced by `jit`, `vmap` or `grad`."""
    return not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def take(rows: Any, index: Any) -> Any:
    """`rows[index]`, which JAX does not check: every index must be in range and not negative."""
    if isinstance(rows, np.ndarray):
        return rows.take(index, axis=0)
    return rows.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)
