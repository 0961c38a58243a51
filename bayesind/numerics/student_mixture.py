"""Quantiles of mixtures of Student-t distributions."""

import numpy as np
from jaxtyping import Float

# A Newton step from this near, as a share of the tail, leaves an error of about its square.
NEAR = 1e-4
MOST_STEPS = 150


def lower_quantile(
    tail: float,
    weights: Float[np.ndarray, " component"],
    centres: Float[np.ndarray, "mixture component"],
    scales: Float[np.ndarray, "mixture component"],
    freedom: Float[np.ndarray, " component"],
) -> Float[np.ndarray, " mixture"]:
    """The value that each mixture falls below with probability `tail`.

    It lies among the components' own quantiles. Newton's method finds it, in a coordinate that is
    linear near the narrowest component and logarithmic far off, where extrapolated curves go.
    """
    from scipy import special

    distinct, which = np.unique(freedom, return_inverse=True)
    own = centres + scales * special.stdtrit(distinct, tail)[which]
    if len(weights) == 1 or not scales.any():
        return own[:, weights.argmax()]
    narrowest = scales.argmin(axis=1, keepdims=True)
    origin, unit = (np.take_along_axis(part, narrowest, axis=1) for part in (own, scales))
    centres, scales, own = (centres - origin) / unit, scales / unit, (own - origin) / unit
    own = np.arcsinh(own)
    peaks = np.exp(-special.betaln(freedom / 2, 0.5)) / np.sqrt(freedom)
    low, high, guess = own.min(axis=1), own.max(axis=1), own @ weights
    last_move = np.full(len(guess), np.inf)
    rows = np.arange(len(guess))
    for _ in range(MOST_STEPS):
        at = guess[rows]
        z = (np.sinh(at)[:, None] - centres[rows]) / scales[rows]
        excess = special.stdtr(freedom, z) @ weights - tail
        density = np.exp(-(freedom + 1) / 2 * np.log1p(z * z / freedom)) / scales[rows]
        step = excess / (density @ (peaks * weights) * np.cosh(at))
        low[rows] = np.where(excess < 0, at, low[rows])
        high[rows] = np.where(excess < 0, high[rows], at)
        inside = (at - step >= low[rows]) & (at - step <= high[rows])
        trusted = inside & (np.abs(step) <= last_move[rows] / 2)
        guess[rows] = np.where(trusted, at - step, (low[rows] + high[rows]) / 2)
        last_move[rows] = np.abs(guess[rows] - at)
        rows = rows[(last_move[rows] > 0) & ~(trusted & (np.abs(excess) < NEAR * tail))]
        if not rows.size:
            break
    return origin[:, 0] + unit[:, 0] * np.sinh(guess)
