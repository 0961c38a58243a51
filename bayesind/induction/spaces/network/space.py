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
from bayesind.induction.spaces.network.ancestral import Ancestral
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
from bayesind.numerics.arithmetic import LINEAR, LOGARITHMIC
from bayesind.numerics.arrays import AnyArray, Scalar, is_concrete

MOST_ALWAYS_TABULATED = 14
# Rough nanoseconds on one core: for an entry of a message, for an ancestor of a query, and for one
# of so many ancestors that their order is sought in Python.
ENTRY_TIME, ANCESTOR_TIME, SEARCH_TIME = 4, 500, 30_000
# A narrow network visits about so many entries for a query. Over so many, they leave the cache.
NAMED_ENTRIES, MOST_CACHED = 256, 2**14
# Marginals or a tally in one pass take about as long as this many queries.
WHOLE_GROUP = 4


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
        form = self._cheapest(queries)
        return form.log_mass(queries, theta) if form else self._ancestral.log_mass(queries)

    def routes(self, queries: Queries) -> list[Route]:
        if form := self._cheapest(queries):
            return [lambda *asked: Estimate(form.quick_log_mass(*asked))]
        quick = self._ancestral.quick_log_mass
        return [functools.partial(quick, arithmetic) for arithmetic in (LINEAR, LOGARITHMIC)]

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
        structure, count = self.structure, len(queries)
        tilts = len(tilts_for(self.n, queries.most_draws))
        passes = count * tilts * min(members, WHOLE_GROUP)
        table = self.table.time(count * members, queries.most_draws) if self.table else math.inf
        entries = NAMED_ENTRIES if structure.is_narrow else structure.rough_cost
        whole = passes * entries * ENTRY_TIME * (4 if entries > MOST_CACHED else 1)
        ancestral = math.inf
        if self.plans_for_queries and not queries.most_draws and is_concrete(queries):
            some = queries[np.arange(0, count, 1 + count // 64)]
            ancestors = sets.sizes(pruning.ancestors(structure, some)) + (members > 1)
            each = ancestors * np.where(ancestors > MOST_VARIABLES, SEARCH_TIME, ANCESTOR_TIME)
            ancestral = count * members * each.sum() / max(len(some), 1)
        # If the whole is too wide, some query's ancestors may be too. A table is then the safe way.
        if ancestral < min(table, whole) and not (self.table and structure.order is None):
            return None
        if table < whole or structure.order is None:
            if self.table is None:
                raise self._refusal(queries)
            return self.table
        return self._elimination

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
