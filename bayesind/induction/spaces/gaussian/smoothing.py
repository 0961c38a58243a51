"""A Gaussian prior as a mixture of independent categories, by Rao-Blackwellisation.

The quantity is a draw g plus independent noise of variance v, so given g the categories are
independent, with P(h_i | g) = Phi((g_i - cut_i) / sqrt(v)). Only g is sampled, and the rest is
summed exactly. So this form has gradients, and copes with strong sampling that favours tiny
hypotheses. But its draws ignore the premises, and a near-singular covariance leaves no noise.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import log_ndtr, ndtri
from jaxtyping import Float

from bayesind.numerics.arrays import AnyArray

# The fields of `Components`, with a first axis of replicates.
Mixtures = tuple[AnyArray, AnyArray, AnyArray]

# How much of the covariance's least eigenvalue becomes the noise.
NOISE_SHARE = 0.99
# The overall level is drawn this many times too wide, so that extreme levels are covered too.
WIDENING = 2.5


@functools.partial(jax.jit, static_argnames="replicates")
def mixtures(
    covariance: Float[AnyArray, "category category"],
    cuts: Float[AnyArray, " category"],
    uniform: Float[AnyArray, "category point"],
    replicates: int,
) -> Mixtures:
    """One mixture for each run of the points. The mean of a mixture's weights estimates 1."""
    n = len(cuts)
    # The ridge lets a singular covariance be factored.
    covariance += 1e-9 * jnp.trace(covariance) * np.eye(n)
    variance = NOISE_SHARE * jnp.linalg.eigvalsh(covariance)[0]
    factor = jnp.linalg.cholesky(covariance - variance * np.eye(n))
    # Sobol's first coordinate is its most even. A Householder reflection turns it to the direction
    # in which the categories' sum grows fastest, which makes it the overall level.
    mirror = factor.sum(axis=0) / jnp.linalg.norm(factor.sum(axis=0))
    mirror += jnp.where(mirror[0] < 0, -1, 1) * np.eye(n)[0]
    factor -= 2 * jnp.outer(factor @ mirror, mirror) / (mirror @ mirror)
    normals = ndtri(uniform)
    level = WIDENING * normals[0]
    g = factor @ jnp.vstack([level, normals[1:]])
    margins = ((g - cuts[:, None]) / jnp.sqrt(variance)).reshape(n, replicates, -1).swapaxes(0, 1)
    log_weights = np.log(WIDENING) + (normals[0] ** 2 - level**2).reshape(replicates, -1) / 2
    return log_weights, log_ndtr(-margins), log_ndtr(margins)
