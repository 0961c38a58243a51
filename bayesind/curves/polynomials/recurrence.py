"""The polynomials that are orthonormal on each data set, and the fits in terms of them."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Shaped

from bayesind.compute.batching import in_tiles, map_batches, stacked, tile_width
from bayesind.compute.sizes import padded_size
from bayesind.curves.polynomials.rotations import compiled_rotate_in

# Longer data sets are cut into blocks, which are rotated side by side.
LONGEST_UNCUT = 2048

# A column for each data set, or one column that all of them share.
Columns = Float[np.ndarray, "point #set"]


class Points(NamedTuple):
    """Weighted points. `x` and `root_weight` broadcast to the shape of `y`."""

    x: Columns
    root_weight: Columns | float
    y: Columns
    """Already multiplied by the root of the weight."""

    def packed(self, rows: int) -> Float[np.ndarray, "3 row set"]:
        """The three fields in one array, filled up to this many rows with points of weight 0."""
        return stacked(np.broadcast_arrays(*self), rows, self.y.shape[1])


class Recurrence(NamedTuple):
    """Orthonormal polynomials p_k, and y's coordinates along them.

    p_0 = 1 / norm_0, and norm_(k+1) p_(k+1)(x) = (x - shift_k) p_k(x) - norm_k p_(k-1)(x).
    """

    shift: Shaped[np.ndarray, "degree *set"]
    norm: Shaped[np.ndarray, "degree *set"]
    coordinate: Shaped[np.ndarray, "degree *set"]
    """The sum of p_k(x) y. The fit of degree k is the sum of coordinate_j p_j over j <= k."""
    leftover: Float[np.ndarray, "*set"]
    """The highest degree's sum of squared residuals."""

    def sse(self) -> Float[np.ndarray, "degree set"]:
        """Each degree's sum of squared residuals, built up from the smallest: no subtraction."""
        return running_sum(np.vstack([self.leftover, self.coordinate[:0:-1] ** 2]))[::-1]

    def basis(
        self, x: Shaped[np.ndarray, "point *#set"]
    ) -> Shaped[np.ndarray, "degree point *set"]:
        """p_k(x). The arithmetic is that of the arrays, which may hold Decimals."""
        values = [x * 0 + 1 / self.norm[0]]
        for k in range(len(self.norm) - 1):
            raised = (x - self.shift[k]) * values[k]
            if k:
                raised -= self.norm[k] * values[k - 1]
            values.append(raised / self.norm[k + 1])
        return np.stack(values)


def running_sum(rows: Float[np.ndarray, "degree *rest"]) -> Float[np.ndarray, "degree *rest"]:
    """`cumsum` down the rows, in place, and several times faster than NumPy's on long rows."""
    for k in range(1, len(rows)):
        rows[k] += rows[k - 1]
    return rows


def orthogonalise(points: Points, degree: int) -> Recurrence:
    """Each data set's recurrence up to `degree`."""
    if len(points.y) <= LONGEST_UNCUT:
        return _rotate(points, degree)
    fewer, leftover = condense(points, degree)
    merged = _rotate(fewer, degree)
    return merged._replace(leftover=merged.leftover + leftover)


def condense(points: Points, degree: int) -> tuple[Points, Float[np.ndarray, " set"]]:
    """Fewer points with the same fits up to `degree`, and the sum of squares that they lack.

    Each block of points becomes its Gauss quadrature rule of degree + 1 weighted points, which
    come from the eigenvalues and eigenvectors of its recurrence (Golub and Welsch).
    """
    count, sets = points.y.shape
    blocks = _block_count(count, degree)
    lanes = points.packed(count + -count % blocks).reshape(3, -1, blocks * sets)

    def gauss_rules(tile: slice) -> tuple[np.ndarray, np.ndarray]:
        shift, norm, coordinate, leftover = _rotate(Points(*lanes[..., tile]), degree)
        k = np.arange(degree + 1)
        jacobi = np.zeros((len(leftover), degree + 1, degree + 1))
        jacobi[:, k, k], jacobi[:, k[1:], k[:-1]] = shift.T, norm[1:].T
        nodes, vectors = np.linalg.eigh(jacobi)
        rotated = np.einsum("kl,lkn->nl", coordinate, vectors)
        return np.stack([nodes.T, norm[0] * vectors[:, 0].T, rotated]), leftover

    tiles = map_batches(gauss_rules, blocks * sets, 1, tile_width(degree + 1))
    rules, leftovers = (np.concatenate(parts, axis=-1) for parts in zip(*tiles, strict=True))
    return Points(*rules.reshape(3, -1, sets)), leftovers.reshape(blocks, sets).sum(axis=0)


def sets_per_tile(count: int, degree: int) -> int:
    """How many data sets of `count` points fill one tile of the rotations."""
    return max(1, tile_width(degree + 1) // _block_count(count, degree))


def _rotate(points: Points, degree: int) -> Recurrence:
    count = len(points.y)
    fields = in_tiles(
        lambda tile: compiled_rotate_in(tile, count, degree),
        np.broadcast_arrays(*points),
        padded_size(count + degree + 1, least=64),
        tile_width(degree + 1),
    )
    return Recurrence(*fields)


def _block_count(count: int, degree: int) -> int:
    """This many blocks make rotating the blocks and merging them about equally long."""
    return 1 if count <= LONGEST_UNCUT else padded_size(math.isqrt(count // (degree + 1)))
