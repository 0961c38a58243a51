"""The tree that average linkage (UPGMA; Sokal & Michener 1958) finds in a table of similarities."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from bayesind.induction.knowledge.similarity import SimilaritySource, read_similarity


class Dendrogram(NamedTuple):
    """Node i < n is category i. Merge m makes node n + m, so the root is last."""

    categories: tuple[str, ...]
    merges: Int[np.ndarray, "merge 2"]
    heights: Float[np.ndarray, " node"]
    """0 at the leaves and 1 at the root, unless no two categories differ."""


def average_linkage(similarity: SimilaritySource) -> Dendrogram:
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    read = read_similarity(similarity)
    n = len(read.categories)
    pairs = squareform(read.distances(), checks=False)
    steps = linkage(pairs, "average") if n > 1 else np.empty((0, 4))
    heights = np.append(np.zeros(n), steps[:, 2])
    return Dendrogram(read.categories, steps[:, :2].astype(int), heights / (heights[-1] or 1.0))
