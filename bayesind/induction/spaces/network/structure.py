"""All that can be worked out about a whole network before its numbers are known."""

import functools
import graphlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Int, UInt64

from bayesind.induction import sets
from bayesind.induction.spaces.network import buckets as ordering
from bayesind.induction.spaces.network.buckets import Buckets, Scopes, Separators
from bayesind.induction.spaces.network.circuit import FACTOR, Circuit, Wiring, wire
from bayesind.induction.spaces.tree.topology import Topology, arrange
from bayesind.numerics.arrays import AnyArray
from bayesind.numerics.bits import deposited, extracted

# A network is narrow if no message has more variables than this.
NARROW = 3
# The most entries in the transitions of a narrow network's tree.
MOST_TRANSITIONS = 2**19


class Layout(NamedTuple):
    """A circuit, with where its input comes from and where its result is."""

    circuit: Circuit
    entries: Int[AnyArray, "factor 8"]
    roots: Int[AnyArray, " root"]
    """The places of the single numbers whose product is the mass."""


class BucketTree(NamedTuple):
    """A narrow network as a Markov tree, which has a node for each bucket.

    A node's state is that of its own variable, in the lowest bit, and of the other variables that
    its children's messages have. A transition is P(own variable | the rest of its clique).
    """

    layout: Layout
    topology: Topology
    terms: Int[AnyArray, "2 2 above node"]
    """For each input of a node's last gate, each state of its variable and each state of its
    parent, the place in the arena that the gate reads."""
    follows: Bool[AnyArray, "above below node"]
    """Whether the two states agree on the variables that they share."""


@dataclass(frozen=True)
class Structure:
    """Which variables each factor has. The categories are the first variables.

    It is hashable, so JAX can treat it as a constant, and it works things out only when asked.
    """

    packed_scopes: bytes
    variables: int
    categories: int
    directed: bool
    """Whether factor i is P(variable i | its other variables), as in a Bayesian network."""

    @staticmethod
    def of(scopes: Scopes, variables: int, categories: int, directed: bool) -> "Structure":
        return _shared(scopes.astype(np.int32).tobytes(), variables, categories, directed)

    def __reduce__(self) -> tuple[Any, ...]:
        return Structure.of, (self.scopes, self.variables, self.categories, self.directed)

    @property
    def scopes(self) -> Scopes:
        return np.frombuffer(self.packed_scopes, np.int32).reshape(-1, 3)

    @cached_property
    def first_order(self) -> Separators:
        return ordering.first_order(self.scopes, self.variables)

    @cached_property
    def order(self) -> Separators | None:
        """The best order found, or None if every one costs too much."""
        order = ordering.improved_order(self.scopes, self.variables, self.first_order)
        return order if len(order) == self.variables else None

    @cached_property
    def cost(self) -> float:
        return ordering.cost(self.order or {}, self.variables)

    @cached_property
    def rough_cost(self) -> float:
        """That of the first order, which is quick to find."""
        return ordering.cost(self.first_order, self.variables)

    @cached_property
    def is_narrow(self) -> bool:
        return self.rough_cost < math.inf and max(map(len, self.first_order.values())) <= NARROW

    @cached_property
    def layout(self) -> Layout:
        """The circuit that visits every variable, in few steps even if the network is long."""
        buckets, wiring = self._wired
        if self.is_narrow and buckets.level.max() > 8 * math.log2(self.variables):
            order = ordering.shallow_order(self.scopes, buckets, self.first_order)
            buckets = ordering.as_buckets(self.scopes, order)
            wiring = wire(buckets, lanes=1)
        return _layout(buckets, wiring)

    @cached_property
    def tree(self) -> BucketTree | None:
        if not self.is_narrow:
            return None
        return _bucket_tree(*self._wired, list(self.first_order), self.categories)

    @cached_property
    def ancestors(self) -> UInt64[np.ndarray, "category word"]:
        """For each category, the variables from which a path leads to it, itself included."""
        parents = [[parent for parent in own if parent >= 0] for own in self.scopes[:, 1:].tolist()]
        masks = [1 << variable for variable in range(self.variables)]
        for variable in graphlib.TopologicalSorter(dict(enumerate(parents))).static_order():
            for parent in parents[variable]:
                masks[variable] |= masks[parent]
        return np.asarray(sets.from_integers(masks[: self.categories], self.variables))

    @cached_property
    def _wired(self) -> tuple[Buckets, Wiring]:
        assert self.order is not None
        buckets = ordering.as_buckets(self.scopes, self.order)
        return buckets, wire(buckets, lanes=8 if self.rough_cost > 64 * self.variables else 1)


# A fit or a sweep builds one network many times with other numbers, and should plan it once.
_shared = functools.lru_cache(4)(Structure)


def _layout(buckets: Buckets, wiring: Wiring) -> Layout:
    return Layout(wiring.circuit, wiring.entries, wiring.places[buckets.bucket < 0])


def _bucket_tree(
    buckets: Buckets, wiring: Wiring, order: list[int], categories: int
) -> BucketTree | None:
    # An extra last variable stands for the tree's root, and joins the network's separate parts.
    parent, mask = (
        np.append(own[len(buckets.ranks) :], -1) for own in (buckets.bucket, buckets.mask)
    )
    mask[-1], kept, bits = 0, np.ones(len(parent), np.int32), NARROW + 1
    np.bitwise_or.at(kept, parent, mask)
    states = np.arange(2 ** int(np.bitwise_count(kept).max()), dtype=np.int32)[:, None]
    if len(states) ** 2 * len(parent) > MOST_TRANSITIONS:
        return None
    downwards = np.array([-1, *reversed(order)])
    number = np.empty_like(downwards)
    number[downwards] = np.arange(len(downwards))
    topology, original = arrange(number[parent[downwards]].tolist(), number[:categories].tolist())
    variable = downwards[original]
    given = extracted(deposited(states, kept[parent[variable]], bits), mask[variable], bits)
    cliques = 2 * given + np.arange(2, dtype=np.int32)[:, None, None]
    below = extracted(cliques, kept[variable], bits)
    follows = below[states[:, 0] % 2].swapaxes(0, 1) == states[None]
    gates, last = wiring.circuit.gates, wiring.last_gates[variable]
    terms = gates.inputs[:, None, None, last] + extracted(
        cliques[None], gates.masks[:, None, None, last], bits
    )
    ones = len(buckets.ranks) * FACTOR
    return BucketTree(
        _layout(buckets, wiring), topology, np.where(variable < 0, ones, terms), follows
    )
