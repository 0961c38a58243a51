"""Cutting a Bayesian network down to the ancestors of what each query names, as one circuit.

Every other variable sums to 1 (it is *barren*; Shachter 1986). A named category is a constant, and
so is no variable at all.

An argument asks two queries that differ only in its conclusion. If that category stays a variable
and is eliminated last, then one elimination answers both.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from bayesind.induction import sets
from bayesind.induction.queries import Queries
from bayesind.induction.sets import Sets
from bayesind.induction.spaces.network import buckets as ordering
from bayesind.induction.spaces.network.buckets import Buckets, Scopes, Separators
from bayesind.induction.spaces.network.circuit import FACTOR, Circuit, wire
from bayesind.induction.spaces.network.small_buckets import MOST_VARIABLES, small_buckets
from bayesind.induction.spaces.network.structure import Structure
from bayesind.numerics.arrays import AnyArray

# A row of the circuit has this many entries, and a step this many rows.
LANES, STRIDE = 8, 128
# An order that costs more than this repays the search for a better one.
WORTH_IMPROVING = 2**21
# Only a query that names up to this many categories is paired with another.
MOST_PAIRED = 8


class Asked(NamedTuple):
    """Queries that may each stand for two: as it is, and without its `last` category."""

    queries: Queries
    last: Int[np.ndarray, " query"]
    """It is -1 for a query that stands only for itself."""

    def of(self, rows: Int[np.ndarray, " row"]) -> "Asked":
        return Asked(self.queries[rows], self.last[rows])


class Pruned(NamedTuple):
    """The queries' networks, side by side as one."""

    scopes: Scopes
    query: Int[np.ndarray, " factor"]
    start: Int[np.ndarray, " factor"]
    """Each factor's entry among those of the whole network, with its variables all 0."""
    counts: Int[np.ndarray, " query"]
    """How many variables each query has."""
    is_pair: Bool[np.ndarray, " query"]
    """Whether its last variable is a named category, to be eliminated last."""
    state: Int[np.ndarray, " query"]
    """The state that the query gives it."""


class Job(NamedTuple):
    circuit: Circuit
    entries: Int[AnyArray, "factor 8"]
    """Where each entry of its factors is among those of the whole network."""
    roots: Int[AnyArray, " root"]
    answer: Int[AnyArray, " root"]
    """Answer 2 i is the mass of query i, and 2 i + 1 its mass without its last category. Each is
    the product of the numbers at its roots."""


def paired(queries: Queries) -> tuple[Asked, Int[np.ndarray, " query"]]:
    """The queries that are left once pairs are joined, and the number of each original's answer."""
    named, rows = queries.has | queries.lacks, np.arange(len(queries))
    (few,) = (sets.sizes(named) <= MOST_PAIRED).nonzero()
    listed = sets.members(named[few], MOST_PAIRED)
    larger, category = few[(listed >= 0).nonzero()[0]], listed[listed >= 0]
    kept = ~sets.singletons(category, 64 * named.shape[1])
    fewer = Queries.of(queries.has[larger] & kept, queries.lacks[larger] & kept)
    codes = (queries + fewer).distinct()[1]
    by_code = np.full(len(codes), -1)
    by_code[codes[: len(rows)]] = rows
    smaller = by_code[codes[len(rows) :]]
    # No query may be in two pairs.
    (pair,) = ((smaller >= 0) & ~np.isin(larger, smaller)).nonzero()
    for side in (smaller, larger):
        pair = pair[np.unique(side[pair], return_index=True)[1]]
    last, left = np.full(len(rows), -1), np.ones(len(rows), bool)
    last[larger[pair]], left[smaller[pair]] = category[pair], False
    answer = 2 * (np.cumsum(left) - 1)
    answer[smaller[pair]] = answer[larger[pair]] + 1
    return Asked(queries, last).of(rows[left]), answer


def ancestors(structure: Structure, queries: Queries) -> Sets:
    """The variables that each query needs."""
    return sets.union_over(queries.has | queries.lacks, structure.ancestors)


def pruned(structure: Structure, asked: Asked) -> Pruned:
    # There is an extra last column, at which an index of -1 points.
    queries, columns = asked.queries, structure.variables + 1
    has, lacks, needed = (
        sets.unpack(some, columns)
        for some in (queries.has, queries.lacks, ancestors(structure, queries))
    )
    last = np.arange(len(queries)), asked.last
    state, is_pair, free = has[last].astype(int), asked.last >= 0, needed & ~(has | lacks)
    has[last], free[:, -1] = False, is_pair
    number = np.cumsum(free, dtype=np.int32).reshape(free.shape) * free - 1
    number[last] = number[:, -1]
    number[:, -1] = -1
    query, factor = np.divmod(np.flatnonzero(needed), columns)
    cells = (structure.scopes.T % columns).take(factor, axis=1) + query * columns
    first, second, third = has.take(cells).astype(np.int32)
    start = factor.astype(np.int32) * FACTOR + (first | second << 1 | third << 2)
    return Pruned(number.take(cells).T, query, start, free.sum(axis=1), is_pair, state)


def eliminations(network: Pruned, most: int) -> tuple[Buckets | None, Float[np.ndarray, " query"]]:
    """The buckets of all the queries and the cost of each, which is infinite past the limit.

    There are no buckets for several queries that together cost over `most`.
    """
    scopes, query, _, counts, is_pair, _ = network
    if counts.max() <= MOST_VARIABLES:
        buckets, costs = small_buckets(scopes, query, counts, is_pair)
        if len(costs) > 1 and costs.sum() > most:
            return None, costs
        if costs.max() <= WORTH_IMPROVING:
            return buckets, costs
    orders: Separators = {}
    costs, firsts = np.zeros(len(counts)), np.cumsum(counts) - counts
    for number, own in enumerate(np.split(scopes, np.searchsorted(query, range(1, len(counts))))):
        first, count = int(firsts[number]), int(counts[number] - is_pair[number])
        local = np.where(own < 0, -1, own - first)
        others = np.where(local == count, -1, local)
        order = ordering.improved_order(others, count, ordering.first_order(others, count))
        if len(order) < count:
            costs[number] = np.inf
            return None, costs
        order = ordering.given_order(local, [*order, *range(count, counts[number])])
        costs[number] = ordering.cost(order, len(order))
        orders |= {v + first: {other + first for other in rest} for v, rest in order.items()}
    fits = len(costs) == 1 or costs.sum() <= most
    return (ordering.as_buckets(scopes, orders) if fits else None), costs


def job(network: Pruned, buckets: Buckets, room: int) -> Job:
    """The circuit, with room for so many factors if that is more than it has."""
    circuit, entries, places, last_gates = wire(buckets, LANES, STRIDE, room)
    owner = np.append(network.query, np.repeat(np.arange(len(network.counts)), network.counts))
    (pairs,) = network.is_pair.nonzero()
    last, is_root = np.cumsum(network.counts)[pairs] - 1, buckets.bucket < 0
    (without,) = is_root.nonzero()
    is_root[len(entries) + last] = False
    # With its last category, a query has one term of the last sum in place of that sum.
    terms = circuit.gates.inputs[:, last_gates[last]] + network.state[pairs]
    roots = np.concatenate([places[without], places[is_root], *terms], dtype=np.int32)
    answer = np.concatenate([2 * owner[without] + 1, 2 * owner[is_root], 2 * pairs, 2 * pairs])
    return Job(circuit, entries + network.start[:, None], roots, answer)
