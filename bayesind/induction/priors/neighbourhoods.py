"""A property that is centred on one category and fades with the distance from it."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from bayesind.induction.knowledge.similarity import (
    Scale,
    Similarity,
    SimilaritySource,
    read_similarity,
)
from bayesind.induction.parameters import Probability, Share, constructor, is_traced
from bayesind.induction.sets import check_size
from bayesind.induction.spaces import Components
from bayesind.numerics.logs import safe_log

MOST_CATEGORIES = 5000


@constructor
def neighbourhoods(
    similarity: SimilaritySource,
    scale: Scale = 0.5,
    background: Probability = 0.0,
    profile: Share = 0.5,
) -> Components:
    """Any category k may be the centre. Then i has the property, independently of the others,
    with probability background + (1 - background) exp(-d_ik / scale).

    The exponential is Shepard's (1987) law of generalisation. Distances have the mean 1.

    Args:
        similarity: a symmetric table of categories by categories, a triangle, or a list of pairs.
        scale: the distance at which the property has faded to 1 / e.
        background: the probability that a category has the property however far away it is.
        profile: the share of d that comes from how differently two categories resemble all the
            others, which is 1 minus the correlation of their rows. The rest is max(S) - S.
    """
    read = read_similarity(similarity)
    n = len(read.categories)
    check_size(n, MOST_CATEGORIES, "similarity", "Use fewer, or `tree_from_similarity`.")
    xp = jnp if is_traced("parameters", (scale, background, profile)) else np
    fading = -((1 - profile) * read.distances() + profile * _profile_distances(read)) / scale
    log_lacks = safe_log((1 - background) * -xp.expm1(fading))
    log_has = xp.logaddexp(safe_log(background), safe_log(1 - background) + fading)
    return Components(read.categories, np.zeros(n), log_lacks, log_has)


def _profile_distances(similarity: Similarity) -> Float[np.ndarray, "category category"]:
    """Distances from the correlations between the rows of the similarity matrix."""
    rows = similarity.values - similarity.values[:, :1]  # a constant row is then exactly 0
    rows -= rows.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    rows /= np.where(lengths > 0, lengths, 1.0)
    return similarity._replace(values=rows @ rows.T).distances()
