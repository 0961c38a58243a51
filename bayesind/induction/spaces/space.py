"""The one interface behind which every prior is held.

A space answers two questions about a query: its mass, and each category's marginal probability
given it. Each question has two methods. The plain one is pure JAX, for `jit`, `vmap` and `grad`.
The `quick_` one takes concrete arrays of any size, and picks the fastest accurate route.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import jax
import numpy as np
from jaxtyping import Array, Float

from bayesind.compute import sizes
from bayesind.errors import InputError, listing
from bayesind.induction.queries import Queries
from bayesind.induction.sets import Sets, check_size
from bayesind.induction.spaces.listing import (
    MOST_LISTED,
    MOST_TABULATED,
    Block,
    Listing,
    check_table_size,
    list_all,
    list_best,
)
from bayesind.induction.spaces.tally import Tally
from bayesind.numerics.accuracy import Estimate, first_accurate
from bayesind.numerics.arrays import AnyArray, Scalar, is_concrete, namespace
from bayesind.numerics.logs import log_sum_runs
from bayesind.progress import progress

Subclass = TypeVar("Subclass")
Marginals = Float[AnyArray, "query category"]
# One way to get the log masses of queries that do not contradict themselves, given theta.
Route = Callable[[Queries, float], Estimate]

# Among fewer queries, looking for repeats takes longer than answering them twice.
FEWEST_MERGED = 16
# A sampled prior is tabulated by estimating each hypothesis on its own, up to this many categories.
MOST_ESTIMATED = 12


@dataclass_transform(frozen_default=True, eq_default=False)
def pytree(space: type[Subclass]) -> type[Subclass]:
    """Make a subclass of `Space` a frozen dataclass whose fields JAX can trace."""
    return jax.tree_util.register_dataclass(dataclass(frozen=True, eq=False, repr=False)(space))


@dataclass(frozen=True, eq=False, repr=False)
class Space(ABC):
    """A prior over the subsets of `categories`: a pytree of arrays, with static names."""

    categories: tuple[str, ...] = field(metadata={"static": True})

    pays_per_query: ClassVar[bool] = True
    """False where a batch costs one pass over all hypotheses, however many queries it has."""

    @property
    def n(self) -> int:
        return len(self.categories)

    @abstractmethod
    def log_mass(self, queries: Queries, theta: Scalar) -> Float[Array, " query"]:
        """The log of the sum of P(h) draw_likelihood(|h|)^draws over the h that fit each query.

        It works in logs throughout, and never subtracts one probability from another.
        """

    def marginals(self, queries: Queries, theta: Scalar) -> Marginals:
        """P(the category has the property | query); NaN for a query of probability zero."""
        return self._as_marginals(self.log_mass(queries.with_each_category(self.n), theta))

    @abstractmethod
    def routes(self, queries: Queries) -> list[Route]:
        """The ways to sum this batch, from the fastest to the one that is always accurate."""

    def quick_log_mass(self, queries: Queries, theta: float) -> Float[np.ndarray, " query"]:
        """`log_mass`, with each query answered by the first of `routes` that is accurate for it."""
        asked, position = queries.distinct() if len(queries) >= FEWEST_MERGED else (queries, ...)
        routes = (
            lambda rows, route=route: route(
                asked if len(rows) == len(asked) else asked[rows], theta
            )
            for route in self.routes(queries)
        )
        (possible,) = (~asked.contradictory()).nonzero()
        return first_accurate(routes, possible, np.full(len(asked), -np.inf))[position]

    def quick_marginals(self, queries: Queries, theta: float) -> Marginals:
        """`marginals`, for concrete queries."""
        return self._as_marginals(self.quick_log_mass(queries.with_each_category(self.n), theta))

    def quick_log_tally(
        self, queries: Queries, tally: Tally, theta: float
    ) -> Float[np.ndarray, " query"]:
        """The log mass of each query's hypotheses, each counted as often as the tally says.

        Here it is a sum with a query for each member.
        """
        each = [Queries.each_member(group[None], self.n, tally.counted) for group in tally.members]
        row = np.repeat(np.arange(len(queries)), list(map(len, each)))
        terms = Queries.of(np.vstack([q.has for q in each]), np.vstack([q.lacks for q in each]))
        log_mass = self.quick_log_mass(queries[row] & terms, theta)
        return np.asarray(log_sum_runs(log_mass, row, len(queries)))

    def gradient_size(self, most_draws: int) -> int:
        """How many numbers the gradient of `log_mass` keeps for each query.

        It is 0 for a space that bounds its own memory, whose queries should not be cut up.
        """
        return 0

    @property
    def plans_for_queries(self) -> bool:
        """Whether `log_mass` needs the values of its queries, which should then not be traced."""
        return False

    @property
    def is_exact(self) -> bool:
        """False if some part of it is `Sampled`, so that its sums are estimates."""
        return True

    def redrawn(self, key: Array) -> "Space":
        """The space with a quarter as many draws behind `log_mass`, and new ones."""
        return self

    def weighted_parts(self) -> list[tuple[float, "Space"]]:
        """The spaces that this one mixes, at any depth, each with the log of its share."""
        return [(0.0, self)]

    @abstractmethod
    def to_table(self) -> "Space":
        """The same prior, as the normalised `log_weights` of all 2^n hypotheses."""

    def weight_blocks(self) -> Iterator[Block]:
        """The log weights of all 2^n hypotheses, in order of their masks and in equal blocks."""
        check_table_size(self.n, MOST_TABULATED, "Use `evaluate`, or a posterior's `categories`.")
        if not self.is_exact:
            check_size(self.n, MOST_ESTIMATED, "The sampled prior", "Use `evaluate` or `top`.")
        with progress("Hypotheses", 2**self.n) as bar:
            for rows in sizes.slices(2**self.n, sizes.CACHE):
                masks = np.arange(rows.start, rows.stop, dtype=np.uint64)[:, None]
                yield self.quick_log_mass(Queries.of(masks, masks ^ 2**self.n - 1), 0.0)
                bar.update(len(masks))

    def top(self, k: int, query: Queries, theta: float) -> Listing:
        """Up to k of the hypotheses that are most probable given one query, best first."""
        return list_best(enumerate(self.weight_blocks()), self.n, k, query, theta)

    def listing(self) -> Listing | None:
        """Every hypothesis, or None if they are too many to show."""
        if 2**self.n > MOST_LISTED:
            return None
        return list_all(np.concatenate(list(self.weight_blocks())), self.n)

    def names_of(self, hypotheses: Sets) -> list[str] | None:
        """Each hypothesis's name, or "" where it has none. None if the prior names none at all."""
        return None

    def without_names(self) -> Self:
        return replace(self, categories=("",) * self.n)

    @cached_property
    def kernel_input(self) -> Self:
        """The copy that kernels are given: on the device, and with no names to recompile for."""
        self.check_concrete()
        return jax.device_put(self.without_names())

    def check_concrete(self) -> None:
        if not is_concrete(self):
            raise InputError("Under jit, vmap or grad, use bi.log_strength in place of evaluate.")

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the fields alone, as NumPy arrays: JAX would unpickle its own in float32."""
        names = [declared.name for declared in fields(self)]
        return {name: jax.tree.map(_on_host, vars(self)[name]) for name in names}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} over {self.n:,} categories: {listing(self.categories, 4)}>"

    def _as_marginals(self, log_mass: Float[AnyArray, " joint"]) -> Any:
        """Marginals from the log masses of `Queries.with_each_category`."""
        by_query = log_mass.reshape(-1, self.n + 1)
        return conditional(by_query[:, 1:], by_query[:, :1])


def conditional(log_joint: Float[AnyArray, "*shape"], log_given: Float[AnyArray, "*#shape"]) -> Any:
    """exp(log_joint - log_given), or NaN where nothing is given. No gradient becomes NaN."""
    xp, possible = namespace(log_joint), log_given > -np.inf
    return xp.where(possible, xp.exp(log_joint - xp.where(possible, log_given, 0.0)), np.nan)


def _on_host(leaf: Any) -> Any:
    return np.asarray(leaf) if isinstance(leaf, jax.Array) else leaf
