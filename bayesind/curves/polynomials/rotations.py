"""The safe route: least squares at every degree at once, by Givens rotations.

The polynomials that are orthonormal on the data obey a three-term recurrence. Running it forwards
loses orthogonality on unevenly spaced x, and reorthogonalising costs points * degree^2. Here each
point is instead rotated into the recurrence's coefficients (the updating method of Rutishauser and
of Gragg and Harrod). Only orthogonal transformations touch the data, at a cost of points * degree.

Every array has the data sets along its last axis, where the processor's vector lanes run.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from bayesind.compute.xla import jit_loop

# Added to each norm, so that a rotation is defined before any point has reached it.
TINY = 1e-140


def rotate_in(points: Float[Array, "3 row set"], count: int, degree: int) -> tuple[Array, ...]:
    """The fields of `Recurrence` for the first `count` rows; `degree` + 1 rows of zeros follow.

    `points` holds x, the square root w of each point's weight, and w * y.
    A point passes through one rotation per degree. They are pipelined: at step i, point i - k is
    at degree k, so one step is a few operations on whole (degree, set) arrays.
    """
    x, weight, y = points
    zeros = jnp.zeros((degree + 1, x.shape[1]))
    latest_first = jnp.concatenate([x[::-1], zeros[1:]])

    def step(i: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        shift, norm, coordinate, leftover, bulge, residual, last_cos, last_sin = state
        here = jax.lax.dynamic_slice_in_dim(latest_first, len(x) - 1 - i, degree + 1)
        norm = norm + TINY
        square = norm**2 + bulge**2
        inverse = jax.lax.rsqrt(square)
        cos, sin = norm * inverse, bulge * inverse
        next_bulge = sin * (here - shift) - cos * last_sin * norm
        next_residual = cos * residual - sin * coordinate
        return (
            shift + (sin * next_bulge - last_sin * bulge),
            last_cos * square * inverse,
            cos * coordinate + sin * residual,
            leftover + next_residual[-1] ** 2,
            _hand_on(weight[i + 1], next_bulge),
            _hand_on(y[i + 1], next_residual),
            _hand_on(zeros[0] + 1, cos),
            _hand_on(zeros[0], sin),
        )

    moving = (_hand_on(weight[0], zeros), _hand_on(y[0], zeros), zeros + 1, zeros)
    return jax.lax.fori_loop(0, count + degree, step, (zeros, zeros, zeros, zeros[0], *moving))[:4]


def _hand_on(entering: Array, rows: Array) -> Array:
    """Each degree passes its row to the next, and degree 0 takes a new one."""
    return jnp.concatenate([entering[None], rows[:-1]])


compiled_rotate_in = jit_loop(rotate_in, static_argnames="degree")
