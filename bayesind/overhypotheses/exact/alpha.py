"""The prior alpha ~ Exponential(rate), and the integral over it.

Let `shape` be 1 + the sum over groups of (values seen in the group - 1). Whatever beta is, the log
posterior of log alpha has a slope of at most shape - rate alpha, and a curvature at its mode of at
most `shape`. The first bound says how far up to integrate, and the second how finely.
"""

import numpy as np
from jaxtyping import Float

from bayesind.numerics.quadrature import LogIntegrands, Nodes, Quadrature
from bayesind.overhypotheses.sequences import CountArray


def largest_alpha(counts: CountArray, rate: float) -> float:
    """A value that alpha exceeds with a posterior probability below 1e-17."""
    shape = _gamma_shape(counts)
    return (shape + 9 * shape**0.5 + 40) / rate


def integrate_alpha(counts: CountArray, rate: float, log_likelihood: LogIntegrands) -> Quadrature:
    """Integrate the prior of alpha times each row of `log_likelihood`.

    `counts` only sets the range, so a row may be the likelihood of just some of the groups.
    """

    def log_joint(log_alpha: Nodes) -> Float[np.ndarray, "row node"]:
        return log_likelihood(log_alpha) + (np.log(rate) - rate * np.exp(log_alpha))

    # Below this alpha, neither the prior nor any group's 1 / (alpha + 1)_(n - 1) has begun to fall.
    origin = -np.log(rate + 1 + 2 * np.log(np.maximum(counts.sum(axis=1), 1)).sum())
    bounds = largest_alpha(counts, rate), _gamma_shape(counts)
    return Quadrature.around_peak(log_joint, origin, *bounds)


def _gamma_shape(counts: CountArray) -> int:
    """The `shape` of this module's docstring."""
    return 1 + int(np.maximum(np.count_nonzero(counts, axis=1) - 1, 0).sum())
