"""Choosing the order in which one network's variables are eliminated.

To eliminate a variable, multiply the tables that hold it, which are its *bucket*, and sum it out
(Dechter 1999). The variables of that product are its *clique*, and the result is a *message* to the
bucket of whichever of them goes next. The cost is the total size of the messages. The best order
is hard to find, so a few greedy ones are tried.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

# Each factor's variables, padded with -1. Bit j of a position in its table is the j-th's state.
Scopes = Int[np.ndarray, "factor 3"]
Graph = list[set[int]]
# The variables in the order of their elimination, each with the rest of its clique.
Separators = dict[int, set[int]]

# The most numbers in all the messages of one elimination.
MOST_ENTRIES = 2**24
# An order that costs no more than this for each variable is not worth improving.
CHEAP = 32
# Min-fill is slow, so it is tried only if min-degree came within this many variables of the end.
NEARLY_DONE = 150


class Buckets(NamedTuple):
    """An elimination. Its tables are the factors, and then the message of each variable."""

    ranks: Int[np.ndarray, "factor 3"]
    """When each of a factor's variables is eliminated, and -1 for padding."""
    bucket: Int[np.ndarray, " table"]
    """The variable whose bucket holds the table, and -1 for a table that is a single number."""
    mask: Int[np.ndarray, " table"]
    """Which of that clique's variables it has. Their bits are in the order of their elimination."""
    level: Int[np.ndarray, " variable"]
    """A message always goes to a higher level."""


def first_order(scopes: Scopes, count: int) -> Separators:
    """The min-degree order. It stops short where it would cost more than `MOST_ENTRIES`."""
    return _eliminate(_graph(scopes, count), _greedy(_degree), MOST_ENTRIES)


def improved_order(scopes: Scopes, count: int, first: Separators) -> Separators:
    """The cheapest of `first` and of two orders that take longer to find."""
    if cost(first, count) <= CHEAP * count:
        return first
    graph = _graph(scopes, count)
    others = [_sweep, _greedy(_fill)] if len(first) > count - NEARLY_DONE else [_sweep]
    found = [first, *(_eliminate(graph, choose, MOST_ENTRIES) for choose in others)]
    return min(found, key=lambda order: cost(order, count))


def cost(order: Separators, count: int) -> float:
    """The entries of all the messages; infinite if the order stopped short of `count` variables."""
    return sum(1 << len(rest) for rest in order.values()) if len(order) == count else math.inf


def shallow_order(scopes: Scopes, buckets: Buckets, separators: Separators) -> Separators:
    """An order with about log n levels, in place of one that walks along long chains.

    This is nested dissection of the tree of buckets. Along a chain, every second separator goes
    first, then every second of the rest, and so on. Cliques become up to three times as wide.
    """
    parents, size = buckets.bucket[len(scopes) :].tolist(), [1] * len(separators)
    for variable in separators:
        if parents[variable] >= 0:
            size[parents[variable]] += size[variable]
    height = [0] * len(separators)
    for variable, separator in separators.items():
        own, above = size[variable], size[parents[variable]]
        # Up a chain the sizes grow by 1, so the highest bit that changes goes 1, 2, 1, 3, 1, 2, ...
        # A side branch, which is under half of its parent's subtree, goes by its own size.
        rounds = (own ^ above if 2 * own > above else own).bit_length()
        for other in separator:
            height[other] = max(height[other], rounds)
    return given_order(scopes, sorted(separators, key=height.__getitem__))


def given_order(scopes: Scopes, order: list[int]) -> Separators:
    return _eliminate(_graph(scopes, len(order)), lambda graph: order, math.inf)


def as_buckets(scopes: Scopes, separators: Separators) -> Buckets:
    order, count = list(separators), len(separators)
    rank = np.full(count + 1, -1)
    rank[order] = np.arange(count)
    rank_of, ranks = rank.tolist().__getitem__, rank[scopes]
    cliques = [[v, *sorted(separators[v], key=rank_of)] for v in range(count)]
    tables = [sorted((v for v in scope if v >= 0), key=rank_of) for scope in scopes.tolist()]
    tables += [clique[1:] for clique in cliques]
    bucket = [table[0] if table else -1 for table in tables]
    mask = [sum(1 << cliques[table[0]].index(v) for v in table) for table in tables]
    level = [0] * count
    for variable in order:
        if (parent := bucket[len(scopes) + variable]) >= 0:
            level[parent] = max(level[parent], level[variable] + 1)
    return Buckets(ranks, *(np.array(own, np.int32) for own in (bucket, mask, level)))


def _graph(scopes: Scopes, count: int) -> Graph:
    """Each variable's neighbours: those with which it shares a factor."""
    graph: Graph = [set() for _ in range(count)]
    for first, second in itertools.permutations(scopes.T, 2):
        for one, other in np.column_stack([first, second])[(first | second) >= 0].tolist():
            graph[one].add(other)
    return graph


def _eliminate(graph: Graph, choose: Callable[[Graph], Iterable[int]], most: float) -> Separators:
    """Eliminate the variables that `choose` yields from a copy of the graph, within a budget."""
    graph, separators = [set(neighbours) for neighbours in graph], {}
    for variable in choose(graph):
        separator = graph[variable]
        if (most := most - (1 << min(len(separator), 62))) < 0:
            break
        separators[variable] = separator
        for other in separator:
            graph[other] |= separator
            graph[other] -= {other, variable}
    return separators


def _greedy(score: Callable[[Graph, int], int]) -> Callable[[Graph], Iterable[int]]:
    """Always choose the variable of the lowest score, as the graph then stands."""

    def choose(graph: Graph) -> Iterable[int]:
        scores = [score(graph, variable) for variable in range(len(graph))]
        heap = sorted(zip(scores, itertools.count()))
        while heap:
            lowest, variable = heapq.heappop(heap)
            if lowest == scores[variable]:
                yield variable
                scores[variable] = -1
                for other in graph[variable]:
                    scores[other] = score(graph, other)
                    heapq.heappush(heap, (scores[other], other))

    return choose


def _degree(graph: Graph, variable: int) -> int:
    return len(graph[variable])


def _fill(graph: Graph, variable: int) -> int:
    """Twice the number of links that eliminating the variable adds, plus its degree."""
    neighbours = graph[variable]
    if len(neighbours) > MOST_ENTRIES.bit_length():
        return len(neighbours) ** 2
    return sum(len(neighbours - graph[other]) for other in neighbours)


def _sweep(graph: Graph) -> Iterable[int]:
    """From one end to the other (reverse Cuthill-McKee), which suits a grid."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    ends, others = np.cumsum([0, *map(len, graph)]), list(itertools.chain(*map(sorted, graph)))
    links = csr_array((np.ones(len(others)), others, ends), (len(graph), len(graph)))
    return reverse_cuthill_mckee(links, symmetric_mode=True).tolist()
