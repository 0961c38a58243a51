"""A property that spreads down a taxonomy."""

import numpy as np

from bayesind.induction.knowledge.linkage import average_linkage
from bayesind.induction.knowledge.newick import read_newick
from bayesind.induction.knowledge.similarity import SimilaritySource
from bayesind.induction.parameters import Probability, Rate, constructor
from bayesind.induction.spaces import Tree
from bayesind.induction.spaces.tree.topology import arrange
from bayesind.tables.files import FilePath


@constructor
def tree(newick: FilePath, rate: Rate | None = None, base_rate: Probability = 0.5) -> Tree:
    """The root is drawn with `base_rate`. Along a branch of length t the state is kept with
    probability exp(-rate t), and else is drawn afresh with `base_rate`.

    Args:
        newick: a tree in the Newick or NEXUS format, or a file that holds one. Its leaves are the
            categories. If no branch has a length, each has length 1.
        rate: how often, per unit of length, the state is drawn afresh. By default it is 1 over
            the mean depth of the leaves, so that the unit of length does not matter.
        base_rate: the probability that a fresh draw has the property.
    """
    phylogeny = read_newick(newick)
    rate = phylogeny.default_rate if rate is None else rate
    return Tree(phylogeny.categories, phylogeny.topology, rate * phylogeny.lengths, base_rate)


@constructor
def tree_from_similarity(
    similarity: SimilaritySource, rate: Rate = 1.0, base_rate: Probability = 0.5
) -> Tree:
    """`tree`, on the tree of height 1 that average linkage finds in the distances max(S) - S.

    Args:
        similarity: a symmetric table of categories by categories, a triangle, or a list of pairs.
        rate: how often the state is drawn afresh between the root and a leaf.
        base_rate: the probability that a fresh draw has the property.
    """
    categories, merges, heights = average_linkage(similarity)
    n, root = len(categories), len(heights) - 1
    parents = np.full(len(heights), root)
    parents[merges] = np.arange(n, len(heights))[:, None]
    # Counting down from the root puts parents before their children.
    topology, original = arrange((root - parents[::-1]).tolist(), [root - i for i in range(n)])
    lengths = np.maximum(heights[parents] - heights, 0.0)[root - original]
    return Tree(categories, topology, rate * lengths, base_rate)
