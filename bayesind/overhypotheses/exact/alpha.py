"""The integral over alpha.

Let `shape` be 1 + the sum over groups of (values seen in the group - 1). Whatever beta is, the log
posterior of log alpha has a curvature at its mode of at most `shape`, which says how finely to
integrate. With a rate its slope is at most shape - rate alpha, which says how far.
"""

import numpy as np
from jaxtyping import Float

from bayesind.numerics.quadrature import NEGLIGIBLE, LogIntegrands, Nodes, Quadrature, Substitution
from bayesind.overhypotheses.alpha_prior import LARGEST_ALPHA, Rate, log_density
from bayesind.overhypotheses.sequences import CountArray


def largest_alpha(counts: CountArray, rate: Rate) -> float:
    """A value that alpha exceeds with a posterior probability below 1e-17."""
    if rate is None:
        return LARGEST_ALPHA
    shape = _gamma_shape(counts)
    return (shape + 9 * shape**0.5 + 40) / rate


def integrate_alpha(
    counts: CountArray, rate: Rate, log_likelihood: LogIntegrands, moments: bool
) -> Quadrature:
    """Integrate the prior of alpha times each row of `log_likelihood`.

    `counts` only sets the range, so a row may be the likelihood of just some of the groups. With
    `moments` the rule also serves alpha's mean and sd, which a heavy tail decides at its cut-off.
    """

    def log_joint(log_alpha: Nodes) -> Float[np.ndarray, "row node"]:
        return log_likelihood(log_alpha) + log_density(np.exp(log_alpha), rate)

    totals, curvature = np.maximum(counts.sum(axis=1), 1), _gamma_shape(counts)
    # Below this alpha, neither the prior nor any group's 1 / (alpha + 1)_(n - 1) has begun to fall.
    origin = -np.log((rate or 2) + 1 + 2 * np.log(totals).sum())
    if rate is not None:
        end = np.log(largest_alpha(counts, rate))
        return Quadrature.around_peak(log_joint, Substitution(origin), end, curvature)
    # Above the sum of the squared totals, the likelihood has all but reached its limit.
    tail = 2 + np.log(LARGEST_ALPHA if moments else min(totals @ totals, LARGEST_ALPHA))
    substitution = Substitution(origin, tail, LARGEST_ALPHA)
    return Quadrature.around_peak(log_joint, substitution, tail + np.log(NEGLIGIBLE), curvature)


def _gamma_shape(counts: CountArray) -> int:
    """The `shape` of this module's docstring."""
    return 1 + int(np.maximum(np.count_nonzero(counts, axis=1) - 1, 0).sum())
