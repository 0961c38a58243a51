"""A product of factors over two or three variables each, and the choice of how to sum it."""

import functools
import math
from collections.abc import Iterator
from dataclasses import field

import numpy as np
from jaxtyping import Array, Float

from bayesind.errors import InputError
from bayesind.induction import sets
from bayesind.induction.queries import Queries
from bayesind.induction.spaces.listing import Block, Listing
from bayesind.induction.spaces.network import pruning
from bayesind.induction.spaces.network.ancestral import Ancestral, TooDenseError
from bayesind.induction.spaces.network.buckets import MOST_ENTRIES
from bayesind.induction.spaces.network.elimination import Elimination
from bayesind.induction.spaces.network.small_buckets import MOST_VARIABLES
from bayesind.induction.spaces.network.structure import Structure
from bayesind.induction.spaces.space import Marginals, Route, Space, pytree
from bayesind.induction.spaces.table.space import TableSpace
from bayesind.induction.spaces.table.stored import StoredTable, tabulate
from bayesind.induction.spaces.tally import Tally
from bayesind.induction.spaces.tilts import tilts_for
from bayesind.numerics.accuracy import Estimate
from bayesind.numerics.arithmetic import LINEAR, LOGARITHMIC, Arithmetic
from bayesind.numerics.arrays import AnyArray, Scalar, is_concrete

MOST_ALWAYS_TABULATED = 14
# Rough nanoseconds on one core for an entry of a message, in and out of the cache.
CACHED_TIME, UNCACHED_TIME, MOST_CACHED = 4, 16, 2**14
# The same for one ancestor of a query, if its order is found with others', or on its own in Python.
ANCESTOR_TIME, SEARCH_TIME = 500, 30_000
# A query on a narrow network visits only its named categories, which is about this many entries.
NAMED_ENTRIES = 256
# Marginals or a tally in one pass take about as long as this many queries.
WHOLE_GROUP = 4
# The ancestors of this many queries are counted to estimate a batch's time.
COUNTED = 64


def is_small(n: int) -> bool:
    """Whether a table of n categories is summed before a network could even be planned."""
    return n <= MOST_ALWAYS_TABULATED


@pytree
class Network(Space):
    log_factors: Float[AnyArray, "factor 8"]
    table: TableSpace | None
    """The same prior as a table, if it has few enough categories."""
    structure: Structure = field(metadata={"static": True})

    @property
    def plans_for_queries(self) -> bool:
        return self.structure.directed and not self.structure.is_narrow

    def log_mass(self, queries: Queries, theta: Scalar) -> Float[Array, " query"]:
        if form := self._cheapest(queries):
            return form.log_mass(queries, theta)
        try:
            return self._ancestral.log_mass(queries)
        except TooDenseError as error:
            return self._in_place_of_ancestors(queries, error).log_mass(queries, theta)

    def routes(self, queries: Queries) -> list[Route]:
        if form := self._cheapest(queries):
            return [lambda *asked: Estimate(form.quick_log_mass(*asked))]
        return [functools.partial(self._by_ancestors, own) for own in (LINEAR, LOGARITHMIC)]

    def quick_marginals(self, queries: Queries, theta: float) -> Marginals:
        if form := self._cheapest(queries, self.n):
            return form.quick_marginals(queries, theta)
        return super().quick_marginals(queries, theta)

    def quick_log_tally(
        self, queries: Queries, tally: Tally, theta: float
    ) -> Float[np.ndarray, " query"]:
        if form := self._cheapest(queries, int(sets.sizes(tally.members).mean())):
            return form.quick_log_tally(queries, tally, theta)
        return super().quick_log_tally(queries, tally, theta)

    def weight_blocks(self) -> Iterator[Block]:
        return self.table.weight_blocks() if self.table else super().weight_blocks()

    def top(self, k: int, query: Queries, theta: float) -> Listing:
        return self.table.top(k, query, theta) if self.table else super().top(k, query, theta)

    def to_table(self) -> StoredTable:
        return tabulate(self)

    def _cheapest(self, queries: Queries, members: int = 1) -> Space | None:
        """The form that should be fastest for these queries, or None for their ancestors alone.

        With `members`, each query is asked again with each of so many categories.
        """
        forms = self._table_time(queries, members), self._whole_time(queries, members)
        if self._ancestral_time(queries, members) < min(forms):
            return None
        if form := self._whole_or_table(queries, members):
            return form
        raise self._refusal(queries)

    def _whole_or_table(self, queries: Queries, members: int) -> Space | None:
        """The cheaper of the two forms that can answer any query, if either is within its limit."""
        table = self._table_time(queries, members)
        if table < self._whole_time(queries, members) < math.inf:
            return self.table
        # Only now is it worth looking for a better order of elimination.
        if self.structure.order is None:
            return self.table
        whole = self._whole_time(queries, members, self.structure.cost)
        return self.table if table < whole else self._elimination

    def _table_time(self, queries: Queries, members: int) -> float:
        return (
            self.table.time(len(queries) * members, queries.most_draws) if self.table else math.inf
        )

    def _whole_time(self, queries: Queries, members: int, entries: float | None = None) -> float:
        """By default it is the time with the first order that was found, which may be infinite."""
        entries = (
            NAMED_ENTRIES if self.structure.is_narrow else entries or self.structure.rough_cost
        )
        tilts = len(tilts_for(self.n, queries.most_draws))
        passes = max(len(queries), 1) * tilts * min(members, WHOLE_GROUP)
        return passes * entries * (UNCACHED_TIME if entries > MOST_CACHED else CACHED_TIME)

    def _ancestral_time(self, queries: Queries, members: int) -> float:
        if not self.plans_for_queries or queries.most_draws or not is_concrete(queries):
            return math.inf
        some = queries[np.arange(0, len(queries), 1 + len(queries) // COUNTED)]
        ancestors = 1 + sets.sizes(pruning.ancestors(self.structure, some))
        each = ancestors * np.where(ancestors > MOST_VARIABLES, SEARCH_TIME, ANCESTOR_TIME)
        return len(queries) * members * each.sum() / max(len(some), 1)

    def _by_ancestors(self, arithmetic: Arithmetic, queries: Queries, theta: float) -> Estimate:
        try:
            return self._ancestral.quick_log_mass(arithmetic, queries)
        except TooDenseError as error:
            form = self._in_place_of_ancestors(queries, error)
        return Estimate(form.quick_log_mass(queries, theta))

    def _in_place_of_ancestors(self, queries: Queries, error: TooDenseError) -> Space:
        """A table can still be summed, and the whole network may have a luckier order."""
        if form := self._whole_or_table(queries, 1):
            return form
        raise error

    @property
    def _elimination(self) -> Elimination:
        """It is kept for the next call, unless this one is traced."""
        if (found := vars(self).get("_kept")) is None:
            structure = self.structure
            found = Elimination(self.categories, self.log_factors, structure.layout, structure.tree)
            found = found if structure.directed else found.normalised()
            if is_concrete(found):
                vars(self)["_kept"] = found
        return found

    @property
    def _ancestral(self) -> Ancestral:
        return Ancestral(self.categories, self.structure, self.log_factors)

    def _refusal(self, queries: Queries) -> InputError:
        remedy = (
            "Use weak sampling, which needs only the ancestors of an argument's categories"
            if queries.most_draws
            else "Use `encoded` inside your function, and do not pass it through jit or vmap"
        )
        return InputError(
            f"This network of {self.n:,} categories is too densely linked to be summed whole: "
            f"that needs more than {MOST_ENTRIES:,} numbers. {remedy}; or remove links."
        )
