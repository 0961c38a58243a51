"""Quasi-random points, in independent replicates whose spread gives a standard error."""

import functools

import numpy as np
from jaxtyping import Float

BITS = 30


def uniform_points(
    coordinates: int, replicates: int, size: int, seed: tuple[int, ...]
) -> Float[np.ndarray, "coordinate point"]:
    """`size` points in the unit cube for each replicate, one replicate after another.

    Each replicate is the same scrambled Sobol sequence under a random digital shift of its own,
    which makes every point uniform and the replicates independent.
    """
    shifts = np.random.default_rng(seed).integers(2**BITS, size=(coordinates, replicates, 1))
    shifted = _sobol(coordinates, size, seed[0])[:, None, :] ^ shifts
    return ((shifted + 0.5) / 2**BITS).reshape(coordinates, -1)


@functools.lru_cache(maxsize=16)
def _sobol(coordinates: int, size: int, seed: int) -> np.ndarray:
    from scipy.stats import qmc

    return (qmc.Sobol(coordinates, bits=BITS, rng=seed).random(size).T * 2**BITS).astype(np.int64)
