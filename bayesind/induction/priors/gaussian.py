"""A property that a category has where a smooth hidden quantity is high."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from bayesind.compute.sizes import padded_size
from bayesind.errors import InputError, check_integer
from bayesind.induction import sets
from bayesind.induction.knowledge.similarity import SimilaritySource, read_similarity
from bayesind.induction.parameters import Numbers, constructor, is_traced, numbers
from bayesind.induction.sets import check_size
from bayesind.induction.spaces import Components, Sampled, Space
from bayesind.induction.spaces.hypotheses import REPLICATES
from bayesind.numerics.arrays import AnyArray

MOST_CATEGORIES = 2000
MOST_ENTRIES = 2**28
ROUNDING = 1e-9
# How much of the smallest eigenvalue `_smoothed` turns into independent noise.
SMOOTHED_SHARE = 0.9
# A smoothed draw costs about as much as this many plain ones.
SAMPLES_PER_SMOOTHED = 64


@constructor
def gaussian(
    covariance: SimilaritySource,
    threshold: float | Numbers = 0.0,
    samples: int = 2**16,
    seed: int = 0,
) -> Space:
    """h_i = [f_i > threshold] with f ~ Normal(0, covariance), by quasi-Monte Carlo.

    After Kemp and Tenenbaum (2009). Strengths come with a `standard_error`.

    Args:
        covariance: a symmetric, positive semi-definite table of categories by categories.
        threshold: where the hidden quantity turns into the property; one, or one for each category.
        samples: how many hypotheses to draw. It is rounded up to a power of two.
        seed: the seed of the draws.
    """
    categories, values = read_similarity(covariance, "covariance", traceable=True)
    n = len(categories)
    check_size(n, MOST_CATEGORIES, "covariance", "Use fewer, or a `tree` prior.")
    most = padded_size(MOST_ENTRIES // max(n, 16) + 1) // 2
    samples = padded_size(check_integer("samples", samples, 1, most), REPLICATES)
    seed = check_integer("seed", seed)
    cuts = numbers("threshold", threshold, categories)
    few = _normals(n, max(samples // SAMPLES_PER_SMOOTHED, 1), seed)
    if is_traced("covariance", values):
        return _smoothed(categories, values, cuts, next(few))
    variances, axes = np.linalg.eigh(values)
    if variances[0] < -ROUNDING * variances[-1] or variances[-1] <= 0:
        raise InputError(
            f"covariance has the eigenvalue {variances[0]:.3g}, so no Gaussian has it. "
            "To start from similarities, use covariance_from_similarity."
        )
    if is_traced("threshold", cuts):
        if variances[0] <= ROUNDING * variances[-1]:
            raise InputError(
                "covariance is singular, so threshold has no gradient. Add to its diagonal."
            )
        return _smoothed(categories, values, cuts, next(few))
    # The widest axes get the first coordinates, which a Sobol sequence spreads most evenly.
    factor = (axes * np.sqrt(np.where(variances > 1e-14 * variances[-1], variances, 0)))[:, ::-1]
    normals = _normals(n, samples // REPLICATES, seed)
    members = np.concatenate([sets.pack(some @ factor.T > cuts) for some in normals])
    return Sampled(categories, members, np.zeros(samples))


def _normals(n: int, size: int, seed: int) -> Iterator[Float[np.ndarray, "sample category"]]:
    """Standard normal points, from an independent scrambling of Sobol's for each replicate."""
    from scipy.special import ndtri
    from scipy.stats import qmc

    for rng in np.random.default_rng(seed).spawn(REPLICATES):
        yield ndtri(qmc.Sobol(n, bits=30, rng=rng).random(size) + 2.0**-31)


def _smoothed(
    categories: tuple[str, ...],
    covariance: Float[AnyArray, "category category"],
    cuts: Float[AnyArray, " category"],
    normals: Float[np.ndarray, "sample category"],
) -> Components:
    """The same distribution in a differentiable form. A count of samples has no gradient.

    f is a draw g plus independent noise of variance v, so P(h_i | g) = Phi((g_i - cut) / sqrt(v)).
    """
    variance = SMOOTHED_SHARE * jnp.linalg.eigvalsh(covariance)[0]
    factor = jnp.linalg.cholesky(covariance - variance * np.eye(len(categories)))
    margin = (factor @ normals.T - cuts[:, None]) / jnp.sqrt(variance)
    log_lacks, log_has = jax.scipy.special.log_ndtr(jnp.stack([-margin, margin]))
    return Components(categories, np.zeros(len(normals)), log_lacks, log_has)
