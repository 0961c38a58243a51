"""The prior to start from when similarities are all that is known."""

from bayesind.induction.knowledge.conversions import as_correlations
from bayesind.induction.knowledge.similarity import Similarity, SimilaritySource, read_similarity
from bayesind.induction.parameters import Real, constructor
from bayesind.induction.priors.gaussian import MOST_CATEGORIES, gaussian
from bayesind.induction.sets import check_size
from bayesind.induction.spaces.gaussian.space import Gaussian


@constructor
def from_similarity(
    similarity: SimilaritySource, threshold: Real = 0.0, samples: int = 2**14, seed: int = 0
) -> Gaussian:
    """A `gaussian` prior whose correlations are the similarities, with the least of them at 0.

    An argument from one category to another is the stronger the more similar they are. Use
    general="share" for conclusions about a group.

    Args:
        similarity: a symmetric table of categories by categories, a triangle, or a list of pairs.
        threshold: the higher it is, the rarer is the property. At 0, half the categories have it.
        samples: how many draws estimate each sum, as in `gaussian`.
        seed: the seed of the draws.
    """
    read = read_similarity(similarity)
    remedy = "Use fewer, or `tree_from_similarity`."
    check_size(len(read.categories), MOST_CATEGORIES, "similarity", remedy)
    distances = read.distances()
    correlations = as_correlations(1 - distances / (distances.max() or 1.0))
    return gaussian(Similarity(read.categories, correlations), threshold, samples, seed)
