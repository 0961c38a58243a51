"""The prior on alpha, for NumPy and JAX alike.

With a `rate` it is the paper's, Exponential(rate). With None the rate is learned too, from an
Exponential(1) prior, which gives p(alpha) = 1 / (1 + alpha)^2. That is uniform on the correlation
1 / (1 + alpha) of two observations in one group. It is cut off at `LARGEST_ALPHA`.
"""

from typing import Any

import numpy as np

LARGEST_ALPHA = 1e9

Rate = float | None


def log_density(alpha: Any, rate: Any, xp: Any = np) -> Any:
    """The log density of alpha. It leaves the cut-off to the caller."""
    if rate is None:
        return np.log1p(1 / LARGEST_ALPHA) - 2 * xp.log1p(alpha)
    return xp.log(rate) - rate * alpha


def from_odds(odds: Any, rate: Any, xp: Any = np) -> Any:
    """The alpha that the prior is below with these odds. Logistic log odds give a draw."""
    if rate is None:
        return 1 / ((1 + 1 / LARGEST_ALPHA) / odds + 1 / LARGEST_ALPHA)
    return xp.log1p(odds) / rate
