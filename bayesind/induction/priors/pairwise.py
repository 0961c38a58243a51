"""Similar categories tend to agree in whether they have a property."""

import numpy as np

from bayesind.induction.knowledge.similarity import read_similarity
from bayesind.induction.parameters import Numbers, Real, constructor, numbers
from bayesind.induction.spaces.listing import check_table_size
from bayesind.induction.spaces.table.pairwise import Pairwise
from bayesind.induction.spaces.table.space import MOST_CATEGORIES
from bayesind.tables import TableSource


@constructor
def pairwise(
    similarity: TableSource, coupling: Real = 1.0, bias: float | Numbers = 0.0
) -> Pairwise:
    """log w(h) = sum of bias_i h_i + (coupling / n) * sum over i < j of s_ij [h_i == h_j].

    Args:
        similarity: a symmetric table of categories by categories, a triangle, or a list of pairs.
        coupling: how strongly similar categories agree.
        bias: the log odds that a category has the property on its own; one, or one for each.
    """
    categories, values = read_similarity(similarity)
    check_table_size(len(categories), MOST_CATEGORIES)
    bonds = coupling / len(categories) * np.triu(values, 1)
    return Pairwise(categories, numbers("bias", bias, categories) / 2, bonds / 2)
