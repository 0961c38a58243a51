"""Similar categories tend to agree in whether they have a property."""

from typing import Any

import numpy as np

from bayesind.errors import InputError
from bayesind.induction.knowledge.similarity import Bonds, read_bonds
from bayesind.induction.parameters import Numbers, Real, constructor, numbers
from bayesind.induction.spaces import Space
from bayesind.induction.spaces.network.buckets import MOST_ENTRIES
from bayesind.induction.spaces.network.space import Network, is_small
from bayesind.induction.spaces.network.structure import Structure
from bayesind.induction.spaces.table.pairwise import Pairwise
from bayesind.induction.spaces.table.space import MOST_CATEGORIES
from bayesind.numerics.arrays import namespace
from bayesind.numerics.logs import finite_peak
from bayesind.tables import TableSource


@constructor
def pairwise(
    similarity: TableSource, coupling: Real = 1.0, bias: float | Numbers = 0.0, sparse: bool = False
) -> Space:
    """log w(h) = sum of bias_i h_i + (coupling / n) * sum over i < j of s_ij [h_i == h_j].

    Args:
        similarity: a symmetric table of categories by categories, a triangle, or a list of pairs.
        coupling: how strongly similar categories agree.
        bias: the log odds that a category has the property on its own; one, or one for each.
        sparse: whether the pairs that a list leaves out have the similarity 0.
    """
    if not isinstance(sparse, bool | np.bool_):
        raise InputError(f"sparse must be True or False, not {sparse!r}.")
    categories, pairs, values = bonds = read_bonds(similarity, sparse)
    n, table, biases = len(categories), None, numbers("bias", bias, categories)
    if n <= MOST_CATEGORIES:
        upper = np.zeros((n, n))
        upper[*pairs.T] = values
        table = Pairwise(categories, biases / 2, coupling / n * upper / 2)
    # With more bonds than these for each category, no order of elimination can be good enough.
    most_bonds = n * (n // 4 if table else MOST_ENTRIES.bit_length())
    if not is_small(n) and len(pairs) <= most_bonds:
        network = _network(bonds, coupling / n * values, biases, table)
        if table or network.structure.order:
            return network
    if table is None:
        raise InputError(
            f"similarity links {n:,} categories by {len(pairs):,} pairs that are not 0. That is "
            f"too dense to eliminate, and a table of all 2^{n} hypotheses is past the limit of "
            f"{MOST_CATEGORIES} categories. Use fewer, set the weaker similarities to 0, or use "
            "`tree_from_similarity`, which takes thousands."
        )
    return table


def _network(bonds: Bonds, strengths: Any, biases: Any, table: Pairwise | None) -> Network:
    """A factor for each category and each pair, shifted so that its likelier states have 0."""
    n, xp = len(bonds.categories), namespace(strengths, biases)
    scopes = np.full((n + len(bonds.pairs), 3), -1)
    scopes[:n, 0], scopes[n:, :2] = np.arange(n), bonds.pairs
    first, second = np.arange(8) & 1, np.arange(8) >> 1 & 1
    log_factors = xp.vstack([xp.outer(biases, first), xp.outer(strengths, first == second)])
    structure = Structure.of(scopes, n, n, directed=False)
    return Network(bonds.categories, log_factors - finite_peak(log_factors, 1), table, structure)
