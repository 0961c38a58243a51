"""Quantiles of mixtures of Student-t distributions."""

import numpy as np
from jaxtyping import Float

# The search stops after a Newton step from a point whose probability is within this share of
# `tail`. The relative error that remains is about the square of this.
NEAR = 1e-4
MOST_STEPS = 150

# A number for each component that all the mixtures share, or that varies between them.
Shared = Float[np.ndarray, " component"]
Varying = Float[np.ndarray, "mixture component"]


def lower_quantile(
    tail: float, weights: Shared, centres: Varying, scales: Varying, freedom: Shared
) -> Float[np.ndarray, " mixture"]:
    """The value that each mixture falls below with probability `tail`.

    The components' own quantiles bracket it. Newton's method finds it, and falls back on bisection
    when a step leaves the bracket or does not shrink. The search is in arcsinh of the distance from
    the narrowest component, since extrapolated curves can be many orders of magnitude apart.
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
