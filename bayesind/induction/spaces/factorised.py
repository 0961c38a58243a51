"""What components and trees share: their sums factorise over categories, so n can be large.

A subclass can sum in two ways. One visits every category, and works for any query. The other visits
only the categories that a query names, and is faster where those are few. Both give a result for
each tilt (see `tilts.py`), and this class combines them.
"""

import functools
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from bayesind.compute import sizes
from bayesind.compute.batching import in_batches
from bayesind.induction import sets
from bayesind.induction.queries import Queries
from bayesind.induction.sets import Sets
from bayesind.induction.spaces.space import SMALLEST_MARGINAL, Marginals, Route, Space
from bayesind.induction.spaces.table.stored import StoredTable, tabulate
from bayesind.induction.spaces.tilts import Tilts, tilt_batches, tilt_log_weights, tilts_for
from bayesind.numerics.accuracy import Estimate, first_accurate, is_accurate
from bayesind.numerics.arithmetic import LOGARITHMIC, Arithmetic
from bayesind.numerics.arrays import Scalar
from bayesind.numerics.logs import log_sum

PerTilt = Float[Array, "query tilt"]
# The categories that each query names, padded with -1, and whether it says that each has it.
Named = Int[Array, "query slot"]
NamedHas = Bool[Array, "query slot"]

# The lists of the categories that queries name are padded to one of these lengths.
WIDTHS = (4, 8, 32)
# The most tilts that one call of a kernel takes.
MOST_TILTS = 16


class Factorised(Space):
    arithmetics: ClassVar[tuple[Arithmetic, ...]] = (LOGARITHMIC,)
    """The arithmetics in which it can visit every category, fastest first."""
    fewest_rows: ClassVar[int] = 16
    """The smallest batch that repays the preparation which visiting every category repeats."""

    @abstractmethod
    def tilted_log_mass(
        self, arithmetic: Arithmetic, tilts: Tilts, has: Sets, lacks: Sets
    ) -> PerTilt:
        """The log of the sum of P(h) exp(-t |h|) over the h that agree with each query."""

    @abstractmethod
    def tilted_marginals(
        self, arithmetic: Arithmetic, tilts: Tilts, has: Sets, lacks: Sets, log_weights: PerTilt
    ) -> Marginals:
        """Those sums over the h that also hold each category, weighted and added over the tilts."""

    @abstractmethod
    def tilted_log_some(self, tilts: Tilts, has: Sets, lacks: Sets, members: Sets) -> PerTilt:
        """`tilted_log_mass`, in logs, over only the h that hold at least one of the `members`."""

    @abstractmethod
    def tilted(self, tilts: Tilts | None) -> Any:
        """What `named_log_mass` needs that is the same for every query. None means t = 0 alone."""

    @abstractmethod
    def named_log_mass(self, tilted: Any, named: Named, has: NamedHas) -> PerTilt:
        """`tilted_log_mass`, in logs, from only the categories that each query names."""

    @abstractmethod
    def entries(self, width: int | None) -> int:
        """The work for one query and tilt: visiting `width` named categories, or all for None."""

    @property
    @abstractmethod
    def tilted_entries(self) -> int:
        """How many numbers `tilted` holds for each tilt."""

    def log_mass(self, queries: Queries, theta: Scalar) -> Float[Array, " query"]:
        tilts, weights = self._all_tilts(queries, theta)
        return _log_mass(self, LOGARITHMIC, tilts, queries.has, queries.lacks, weights)

    def marginals(self, queries: Queries, theta: Scalar) -> Marginals:
        tilts, weights = self._all_tilts(queries, theta)
        log_mass = self.log_mass(queries, theta)[:, None]
        possible = log_mass > -jnp.inf
        weights -= jnp.where(possible, log_mass, 0.0)
        marginals = self.tilted_marginals(LOGARITHMIC, tilts, queries.has, queries.lacks, weights)
        return jnp.where(possible, marginals, jnp.nan)

    def routes(self, queries: Queries) -> list[Route]:
        return [functools.partial(self._sum, arithmetic) for arithmetic in self.arithmetics]

    def quick_marginals(self, queries: Queries, theta: float) -> Marginals:
        asked, position = queries.distinct()
        log_mass = self.quick_log_mass(asked, theta)
        kernel: Callable[..., Any] = type(self).tilted_marginals

        def route(arithmetic: Arithmetic, rows: Int[np.ndarray, " row"]) -> Estimate:
            smallest = log_mass[rows] + np.log(SMALLEST_MARGINAL)
            accurate = is_accurate(smallest, _log_error(asked[rows], arithmetic))
            marginals, places = np.zeros((len(rows), self.n)), np.flatnonzero(accurate)
            some, given = asked[rows[places]], log_mass[rows[places]]
            for own, tilts, weights in self._tilt_batches(some, theta):
                marginals[places[own]] += in_batches(
                    kernel,
                    (self.kernel_input, arithmetic, tilts),
                    *(some.has[own], some.lacks[own], weights - given[own, None]),
                    row_size=self._visiting_all(arithmetic) * len(tilts),
                    least=self.fewest_rows,
                )
            return Estimate(marginals, accurate)

        routes = (functools.partial(route, arithmetic) for arithmetic in self.arithmetics)
        possible = np.flatnonzero(log_mass > -np.inf)
        return first_accurate(routes, possible, np.full((len(asked), self.n), np.nan))[position]

    def quick_log_some(
        self, queries: Queries, members: Sets, theta: float
    ) -> Float[np.ndarray, " query"]:
        log_mass = np.full(len(queries), -np.inf)
        for rows, tilts, weights in self._tilt_batches(queries, theta):
            columns = queries.has[rows], queries.lacks[rows], members[rows], weights
            work = 4 * self.entries(None) * len(tilts)
            part = in_batches(_log_some, (self.kernel_input, tilts), *columns, row_size=work)
            log_mass[rows] = np.logaddexp(log_mass[rows], part)
        return log_mass

    def gradient_size(self, most_draws: int) -> int:
        return self.entries(None) * len(tilts_for(self.n, most_draws))

    def to_table(self) -> StoredTable:
        return tabulate(self)

    def _sum(self, arithmetic: Arithmetic, queries: Queries, theta: float) -> Estimate:
        """Visit each query's named categories or, in this arithmetic, all: whichever is cheaper."""
        space, visiting_all = self.kernel_input, self._visiting_all(arithmetic)
        widths = [width for width in WIDTHS if self.entries(width) < visiting_all]
        named = queries.has | queries.lacks
        narrowest = np.searchsorted(widths, sets.sizes(named))
        log_mass = np.full(len(queries), -np.inf)
        for rows, tilts, weights in self._tilt_batches(queries, theta):
            if (narrowest[rows] < len(widths)).any():
                tilted = _tilted(space, tilts) if queries.draws[rows[0]] else self._untilted
            for index, width in enumerate([*widths, None]):
                if not (taken := np.flatnonzero(narrowest[rows] == index)).size:
                    continue
                some = rows[taken]
                shared: tuple[Any, ...]
                if width is None:
                    kernel, shared = _log_mass, (space, arithmetic, tilts)
                    columns = queries.has[some], queries.lacks[some], weights[taken]
                    work, least = visiting_all, self.fewest_rows
                else:
                    kernel, shared = _named_log_mass, (space, tilted)
                    columns = sets.members(named[some], width), queries.has[some], weights[taken]
                    work, least = self.entries(width), Factorised.fewest_rows
                part = in_batches(kernel, shared, *columns, row_size=work * len(tilts), least=least)
                log_mass[some] = np.logaddexp(log_mass[some], part)
        log_error = np.where(narrowest < len(widths), -np.inf, _log_error(queries, arithmetic))
        return Estimate(log_mass, is_accurate(log_mass, log_error))

    def _visiting_all(self, arithmetic: Arithmetic) -> int:
        return -(-self.entries(None) // arithmetic.speed)

    def _all_tilts(self, queries: Queries, theta: Scalar) -> tuple[Tilts, PerTilt]:
        """One set of tilts for the whole batch, and each query's log weights for them."""
        weights, most = jnp.zeros((1, 1)), queries.most_draws
        if most:
            weights = tilt_log_weights(np.arange(most + 1), theta, self.n, most)
        return tilts_for(self.n, most), weights[queries.draws]

    def _tilt_batches(self, queries: Queries, theta: float) -> Iterator[tuple[Any, ...]]:
        size = min(sizes.rows_within(sizes.MEMORY, self.tilted_entries), MOST_TILTS)
        return tilt_batches(np.asarray(queries.draws), theta, self.n, size)

    @functools.cached_property
    def _untilted(self) -> Any:
        return _tilted(self.kernel_input, None)


def _log_error(queries: Queries, arithmetic: Arithmetic) -> Float[np.ndarray, " query"]:
    """The log of a bound on the mass that visiting every category can lose to underflow.

    That is the loss of up to 2^22 steps, times a bound on the sum of the tilts' weights.
    """
    log_weights = queries.draws * np.log(8 * queries.draws + 80)
    return arithmetic.log_underflow + np.log(2.0**22) + log_weights


@jax.jit
def _log_mass(
    space: Factorised,
    arithmetic: Arithmetic,
    tilts: Tilts,
    has: Sets,
    lacks: Sets,
    weights: PerTilt,
) -> Array:
    return log_sum(space.tilted_log_mass(arithmetic, tilts, has, lacks) + weights, axis=1)


def _log_some(
    space: Factorised, tilts: Tilts, has: Sets, lacks: Sets, members: Sets, weights: PerTilt
) -> Array:
    return log_sum(space.tilted_log_some(tilts, has, lacks, members) + weights, axis=1)


@jax.jit
def _tilted(space: Factorised, tilts: Tilts | None) -> Any:
    return space.tilted(tilts)


@jax.jit
def _named_log_mass(
    space: Factorised, tilted: Any, named: Array, has: Sets, weights: PerTilt
) -> Array:
    has_named = jax.vmap(lambda one, slots: sets.contains(one[None, :], slots)[0])(
        has, jnp.maximum(named, 0)
    )
    return log_sum(space.named_log_mass(tilted, named, has_named) + weights, axis=1)
