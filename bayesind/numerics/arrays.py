"""Array types, for formulas that are written once and serve both NumPy and JAX."""

from typing import Any, TypeAlias

import jax
import numpy as np
from jaxtyping import ArrayLike, Float

# NumPy's array on the host, and JAX's on a device or under `jit`, `vmap` and `grad`.
AnyArray: TypeAlias = np.ndarray | jax.Array
# One real number: a float, an array with no axes, or a traced value.
Scalar: TypeAlias = Float[ArrayLike, ""]


def namespace(values: AnyArray) -> Any:
    """The module that computes with these values: `numpy` or `jax.numpy`."""
    return values.__array_namespace__()
