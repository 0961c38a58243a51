"""A property that a category has where a smooth hidden quantity is high."""

import numpy as np

from bayesind.compute.sizes import padded_size
from bayesind.errors import InputError, check_integer
from bayesind.induction.knowledge.similarity import SimilaritySource, read_similarity
from bayesind.induction.parameters import Numbers, constructor, is_traced, numbers
from bayesind.induction.sets import check_size
from bayesind.induction.spaces.gaussian.space import FEWER, Gaussian

MOST_CATEGORIES = 2000
MOST_ENTRIES = 2**28
FEWEST_SAMPLES = 4096
# An eigenvalue below zero by at most this share of the largest is a rounded 0.
ROUNDING = 1e-7


@constructor
def gaussian(
    covariance: SimilaritySource,
    threshold: float | Numbers = 0.0,
    samples: int = 2**14,
    seed: int = 0,
) -> Gaussian:
    """h_i = [f_i > threshold] with f ~ Normal(0, covariance), by importance sampling.

    After Kemp and Tenenbaum (2009). Strengths come with a `standard_error`.

    Args:
        covariance: a symmetric, positive semi-definite table of categories by categories.
        threshold: where the hidden quantity turns into the property; one, or one for each category.
        samples: how many draws estimate each sum. It is rounded up to a power of two, from 4,096.
        seed: the seed of the draws.
    """
    categories, values = read_similarity(covariance, "covariance", traceable=True)
    n = len(categories)
    check_size(n, MOST_CATEGORIES, "covariance", "Use fewer, or a `tree` prior.")
    most = padded_size(MOST_ENTRIES // max(n, 16) + 1) // 2
    samples = padded_size(check_integer("samples", samples, 1, most), FEWEST_SAMPLES)
    seed = check_integer("seed", seed)
    cuts = numbers("threshold", threshold, categories)
    # A gradient keeps every draw's terms, so it gets fewer.
    smoothed = samples // FEWER if is_traced("parameters", (values, cuts)) else samples
    if is_traced("covariance", values):
        return Gaussian(categories, values, cuts, samples, smoothed, seed)
    variances, axes = np.linalg.eigh(values)
    if variances[0] < -ROUNDING * variances[-1] or variances[-1] <= 0:
        raise InputError(
            f"covariance has the eigenvalue {variances[0]:.3g}, so no Gaussian has it. "
            "To start from similarities, use covariance_from_similarity."
        )
    if is_traced("threshold", cuts) and variances[0] <= ROUNDING * variances[-1]:
        raise InputError(
            "covariance is singular, so threshold has no gradient. Add to its diagonal."
        )
    if variances[0] < 0:
        values = (axes * variances.clip(0)) @ axes.T
    return Gaussian(categories, values, cuts, samples, smoothed, seed)
