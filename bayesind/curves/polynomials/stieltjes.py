"""The fast route: the Stieltjes procedure (Forsythe 1957), with a check of each fit's accuracy.

It runs the three-term recurrence forwards. That loses orthogonality where x has outliers, and fails
with extreme units or too few distinct values of x. The check detects each of these, and the caller
then fits those data sets by rotations.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from bayesind.compute.batching import in_tiles, tile_width
from bayesind.compute.sizes import padded_size
from bayesind.compute.xla import jit_loop
from bayesind.curves.polynomials.recurrence import Columns

# Each p_k above p_0 should sum to 0 over the points. The largest such sum measures the loss of
# orthogonality, and may be at most this.
MOST_LOSS = 1e-9
# That loss times the norm of y may be at most this share of the norm of the residuals. The relative
# error of an SSE is then about the square of this.
MARGIN = 1e-6
# Beyond these sizes of x and y, or this ratio between norms, squares may overflow or be noise.
WIDEST_UNITS, SMALLEST_NORM = 1e50, 1e-6


def run_forwards(x: Columns, y: Columns, degree: int) -> list[np.ndarray]:
    """`recur` on any number of data sets, a tile at a time."""
    rows = padded_size(len(y), least=64)
    kernel = functools.partial(_compiled_recur, count=len(y), degree=degree)
    return in_tiles(kernel, (x, y), rows, tile_width(rows))


def recur(
    points: Float[Array, "2 row set"], count: int, degree: int
) -> tuple[Float[Array, "3 degree set"], Float[Array, "4 set"]]:
    """Fit the x and y in the first `count` rows, after centring them. The other rows are zeros.

    Returns two stacks: (shift, norm, coordinate) of `Recurrence`, and (its top_sse, the mean of x,
    the mean of y, 1 if the fit passes the check and 0 otherwise).
    """
    rows = points.shape[1]
    real = jnp.broadcast_to(jnp.arange(rows)[:, None] < count, points.shape[1:]).astype(float)

    def total(values: Array) -> Array:  # XLA's matrix product is faster than its sum
        return jnp.ones(rows) @ values

    x_mean, y_mean = total(points[0]) / count, total(points[1]) / count
    x, y = (points[0] - x_mean) * real, (points[1] - y_mean) * real

    def step(state: tuple, _: None) -> tuple[tuple, tuple]:
        previous, raised, residual = state
        square = total(raised**2)
        norm, shift = jnp.sqrt(square), total(x * raised**2) / square
        current, coordinate = raised * (1 / norm), total(residual * raised) / norm
        state = (current, (x - shift) * current - norm * previous, residual - coordinate * current)
        return state, (shift, norm, coordinate, total(raised) / norm)

    (last, _, residual), (shift, norm, coordinate, sums) = jax.lax.scan(
        step, (0 * real, real, y), length=degree + 1
    )
    top_sse = total(residual**2)
    x_size, y_size = jnp.sqrt(total(x**2) / count), jnp.sqrt(top_sse + (coordinate**2).sum(axis=0))
    # On symmetric x an odd p_k sums to 0 even when it is inaccurate, so the last p_k is also
    # checked for orthogonality to x.
    loss = jnp.abs(sums[1:]).max(axis=0, initial=jnp.finfo(float).eps)
    loss = jnp.maximum(loss, jnp.abs(total(x * last)) / x_size) if degree > 1 else loss
    trusted = (
        (loss <= MOST_LOSS)
        & (loss * y_size <= MARGIN * jnp.sqrt(top_sse))
        & (norm[1:] >= SMALLEST_NORM * x_size).all(axis=0)
        & (jnp.minimum(x_size, y_size) > 1 / WIDEST_UNITS)
        & (jnp.maximum(x_size, y_size) < WIDEST_UNITS)
    )
    return jnp.stack([shift, norm, coordinate]), jnp.stack([top_sse, x_mean, y_mean, trusted])


_compiled_recur = jit_loop(recur, static_argnames="degree")
