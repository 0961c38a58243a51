"""A property that belongs to a few whole branches of a taxonomy."""

from typing import Annotated

import numpy as np
from jaxtyping import Int

from bayesind.errors import InputError, check_integer
from bayesind.induction import sets
from bayesind.induction.knowledge.linkage import Dendrogram, average_linkage
from bayesind.induction.knowledge.similarity import SimilaritySource
from bayesind.induction.parameters import Bounds, constructor
from bayesind.induction.spaces import Hypotheses
from bayesind.numerics.logs import safe_log

PerNode = Int[np.ndarray, " node"]

MOST_WORDS = 2**24


@constructor
def clusters(
    similarity: SimilaritySource,
    unions: int = 3,
    phi: Annotated[float, Bounds(0, strict=True)] = 20.0,
) -> Hypotheses:
    """Unions of the clusters that average linkage finds. A set that needs k of them weighs phi^-k.

    After Sanjana and Tenenbaum (2003).

    Args:
        similarity: a symmetric table of categories by categories, a triangle, or a list of pairs.
        unions: the most clusters in a hypothesis. A single category is a cluster too.
        phi: how many times less probable each further cluster makes a hypothesis.
    """
    tree = average_linkage(similarity)
    n = len(tree.categories)
    unions = min(check_integer("unions", unions, 1), n)
    members, start, end, right_sibling = _layout(tree)
    # A set is made of the fewest clusters when they are disjoint and no two are siblings. So each
    # round extends every union by each cluster to the right of its last one, except that one's
    # sibling. This lists every set exactly once.
    by_start = np.argsort(start, kind="stable")
    first_after = np.searchsorted(start[by_start], end)
    last, levels = np.arange(len(members)), [members]
    for done in range(1, unions):
        counts = len(members) - first_after[last]
        if (sum(map(len, levels)) + counts.sum()) * sets.word_count(n) > MOST_WORDS:
            raise InputError(
                f"{n:,} categories have too many unions of {unions} clusters to list. "
                f"Use unions={done}, or `tree_from_similarity`, which takes thousands."
            )
        row = np.repeat(np.arange(len(last)), counts)
        added = by_start[np.arange(len(row)) - np.cumsum(counts)[row] + len(members)]
        apart = added != right_sibling[last[row]]
        last = added[apart]
        levels.append(levels[-1][row[apart]] | members[last])
    needed = np.repeat(np.arange(1.0, unions + 1), [len(level) for level in levels])
    return Hypotheses(tree.categories, np.concatenate(levels), -needed * safe_log(phi))


def _layout(tree: Dendrogram) -> tuple[sets.Sets, PerNode, PerNode, PerNode]:
    """Each node's members, where its leaves start and end in order, and its right sibling or -1."""
    n = len(tree.categories)
    members = np.resize(sets.singletons(np.arange(n), n), (2 * n - 1, sets.word_count(n)))
    for node, (left, right) in enumerate(tree.merges, n):
        members[node] = members[left] | members[right]
    sizes = sets.sizes(members)
    start, right_sibling = np.zeros(len(members), int), np.full(len(members), -1)
    for node, (left, right) in reversed(list(enumerate(tree.merges, n))):
        start[left], start[right] = start[node], start[node] + sizes[left]
        right_sibling[left] = right
    return members, start, start + sizes, right_sibling
