"""The safe route: least squares at every degree at once, by Givens rotations.

The polynomials that are orthonormal on the data obey a three-term recurrence. Running it forwards
loses orthogonality on unevenly spaced x, and reorthogonalising costs points * degree^2. Here each
point is instead rotated into the recurrence's coefficients (Rutishauser 1963; Gragg & Harrod
1984). Only orthogonal transformations touch the data, at a cost of points * degree.

Every array has the data sets along its last axis, so that they are processed by SIMD.
"""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from bayesind.compute.batching import in_tiles, map_batches
from bayesind.compute.sizes import for_device, padded_size
from bayesind.compute.xla import jit_loop
from bayesind.curves.polynomials.recurrence import Points, Recurrence

# Longer data sets are cut into blocks, which are rotated side by side.
LONGEST_UNCUT = 2048
# A tile holds from this many to twice this many degrees times columns. Cores share the work by
# whole tiles, and at `sizes.TILE` a million points at degree 30 would be one tile on one core.
LEAST_TILE = 3500
# Added to each norm, so that a rotation is defined before any point has reached it.
TINY = 1e-140


def orthogonalise(points: Points, degree: int) -> Recurrence:
    """Each data set's recurrence up to `degree`. A long one is first condensed, block by block."""
    if len(points.y) <= LONGEST_UNCUT:
        return _rotate(points, degree)
    fewer, top_sse = condense(points, degree)
    merged = _rotate(fewer, degree)
    return merged._replace(top_sse=merged.top_sse + top_sse)


def condense(points: Points, degree: int) -> tuple[Points, Float[np.ndarray, " set"]]:
    """Fewer points with the same fits up to `degree`, and the amount by which their SSE is lower.

    Each block of points becomes its Gauss quadrature rule of degree + 1 weighted points. These come
    from the eigenvalues and eigenvectors of the block's Jacobi matrix (Golub & Welsch 1969).
    """
    count, sets = points.y.shape
    blocks = _block_count(count, degree)
    # Point i goes to block i % blocks, and each block of each data set becomes a column.
    columns = points.packed(count + -count % blocks).reshape(3, -1, blocks * sets)

    def gauss_rules(tile: slice) -> tuple[np.ndarray, np.ndarray]:
        shift, norm, coordinate, top_sse = _rotate(Points(*columns[..., tile]), degree)
        k = np.arange(degree + 1)
        jacobi = np.zeros((len(top_sse), degree + 1, degree + 1))
        jacobi[:, k, k], jacobi[:, k[1:], k[:-1]] = shift.T, norm[1:].T
        nodes, vectors = np.linalg.eigh(jacobi)
        rotated = np.einsum("kl,lkn->nl", coordinate, vectors)
        return np.stack([nodes.T, norm[0] * vectors[:, 0].T, rotated]), top_sse

    tiles = map_batches(gauss_rules, blocks * sets, 1, _tile_width(degree))
    rules, top_sses = (np.concatenate(parts, axis=-1) for parts in zip(*tiles, strict=True))
    return Points(*rules.reshape(3, -1, sets)), top_sses.reshape(blocks, sets).sum(axis=0)


def sets_per_tile(count: int, degree: int) -> int:
    """How many data sets of `count` points fill one tile of the rotations."""
    return max(1, _tile_width(degree) // _block_count(count, degree))


def _rotate(points: Points, degree: int) -> Recurrence:
    """Run `rotate_in` on all the columns, padded to one of a few shapes to limit compilation."""
    count = len(points.y)
    rows, width = padded_size(count + degree + 1, least=64), _tile_width(degree)
    kernel = functools.partial(_compiled_rotate_in, count=count, degree=degree)
    return Recurrence(*in_tiles(kernel, np.broadcast_arrays(*points), rows, width))


def _block_count(count: int, degree: int) -> int:
    """Into how many blocks to cut a data set, so that rotating and merging take about as long."""
    return 1 if count <= LONGEST_UNCUT else padded_size(math.isqrt(count // (degree + 1)))


def _tile_width(degree: int) -> int:
    return padded_size(for_device(LEAST_TILE) // (degree + 1))


def rotate_in(points: Float[Array, "3 row set"], count: int, degree: int) -> tuple[Array, ...]:
    """The fields of `Recurrence` for the points in the first `count` rows.

    `points` holds x, the square root w of each point's weight, and w * y. At least `degree` + 1
    rows of zeros must follow the points.

    A point passes through one rotation per degree, each of which chases the bulge (the one entry
    outside the tridiagonal Jacobi matrix) a row further. The rotations are pipelined: at step i,
    point i - k is at degree k, so one step is a few operations on whole (degree, set) arrays.
    """
    x, weight, y = points
    zeros = jnp.zeros((degree + 1, x.shape[1]))
    latest_first = jnp.concatenate([x[::-1], zeros[1:]])

    def step(i: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        shift, norm, coordinate, top_sse, bulge, residual, last_cos, last_sin = state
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
            top_sse + next_residual[-1] ** 2,
            _shift_down(weight[i + 1], next_bulge),
            _shift_down(y[i + 1], next_residual),
            _shift_down(zeros[0] + 1, cos),
            _shift_down(zeros[0], sin),
        )

    moving = (_shift_down(weight[0], zeros), _shift_down(y[0], zeros), zeros + 1, zeros)
    return jax.lax.fori_loop(0, count + degree, step, (zeros, zeros, zeros, zeros[0], *moving))[:4]


def _shift_down(entering: Array, rows: Array) -> Array:
    """Move every row to the next degree and put `entering` first: [a, b, c] becomes [new, a, b]."""
    return jnp.concatenate([entering[None], rows[:-1]])


_compiled_rotate_in = jit_loop(rotate_in, static_argnames="degree")
