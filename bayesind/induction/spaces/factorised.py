"""What components, trees and networks share: their sums factorise, so n can be large.

A subclass can sum in two ways. One visits every category, and works for any query. The other visits
only the categories that a query names, and is faster where those are few. Both give a result for
each tilt (see `tilts.py`), and this class combines them.
"""

import functools
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from bayesind.compute import sizes
from bayesind.compute.batching import in_batches
from bayesind.compute.devices import on_cpu_if
from bayesind.compute.xla import FUSED_SUMS, ONE_CORE, with_options
from bayesind.induction import sets
from bayesind.induction.queries import Queries
from bayesind.induction.sets import Sets
from bayesind.induction.spaces.space import Marginals, Route, Space
from bayesind.induction.spaces.table.stored import StoredTable, tabulate
from bayesind.induction.spaces.tally import Tally
from bayesind.induction.spaces.tilts import (
    TiltBatch,
    Tilts,
    sum_over_tilts,
    tilt_batches,
    tilt_log_weights,
    tilts_for,
)
from bayesind.numerics.accuracy import Estimate, first_accurate, is_accurate
from bayesind.numerics.arithmetic import LINEAR, LOGARITHMIC, Arithmetic
from bayesind.numerics.arrays import Scalar
from bayesind.numerics.logs import log_sum

PerTilt = Float[Array, "query tilt"]
Rows = Int[np.ndarray, " row"]
# The categories that each query names, padded with -1, and whether it says that each has it.
Named = Int[Array, "query slot"]
NamedHas = Bool[Array, "query slot"]

# The lists of the categories that queries name are padded to one of these lengths.
WIDTHS = (4, 8, 32)
# The most tilts that one call of a kernel takes.
MOST_TILTS = 8
FEWEST_ROWS = 16
# Past this `log_gain` the probabilities could overflow, so every category is visited in logs.
LARGEST_LOG_GAIN = 300
# A GPU is slow at a loop of more steps than this, unless each step has so many numbers.
MANY_STEPS, WIDE_STEP = 512, 2**16


class Factorised(Space):
    @property
    def fewest_rows(self) -> int:
        """The smallest batch that repays the preparation which visiting every category repeats."""
        return FEWEST_ROWS

    @property
    def log_gain(self) -> float:
        """The log of the most by which visiting every category can magnify an underflow."""
        return 0.0

    @property
    def steps(self) -> int:
        """The steps in the longest loop of its kernels."""
        return 1

    @abstractmethod
    def tilted_log_mass(
        self, arithmetic: Arithmetic, tilts: Tilts, has: Sets, lacks: Sets, tally: Tally | None
    ) -> PerTilt:
        """The log of the sum of P(h) exp(-t |h|) over the h that agree with each query.

        With a tally, each h counts as often as that says.
        """

    @property
    @abstractmethod
    def marginal_kernel(self) -> tuple[Callable[..., Array], Space]:
        """A function of `(space, tilts, has, lacks, log_weights)`, and the space to give it.

        It weighs those sums and adds them over the tilts: first as they are, and then over only
        the h that hold each category.
        """

    @abstractmethod
    def tilted(self, arithmetic: Arithmetic, tilts: Tilts | None) -> Any:
        """What `named_log_mass` needs that is the same for every query. None means t = 0 alone."""

    @abstractmethod
    def named_log_mass(
        self, arithmetic: Arithmetic, tilted: Any, named: Named, has: NamedHas
    ) -> PerTilt:
        """`tilted_log_mass`, from only the categories that each query names."""

    @abstractmethod
    def entries(self, arithmetic: Arithmetic, width: int | None) -> int:
        """The work for one query and tilt: visiting `width` named categories, or all for None."""

    @property
    @abstractmethod
    def tilted_entries(self) -> int:
        """How many numbers `tilted` holds for each tilt."""

    def log_mass(self, queries: Queries, theta: Scalar) -> Float[Array, " query"]:
        return _traceable_log_mass(self, queries, theta) if len(queries) else jnp.zeros(0)

    def routes(self, queries: Queries) -> list[Route]:
        return [functools.partial(self._sum, arithmetic) for arithmetic in (LINEAR, LOGARITHMIC)]

    def quick_marginals(self, queries: Queries, theta: float) -> Marginals:
        log_mass = self.quick_log_mass(queries, theta)
        (possible,) = (log_mass > -np.inf).nonzero()
        marginals = np.full((len(queries), 1 + self.n), np.nan)
        marginals[possible], (kernel, space) = 0.0, self.marginal_kernel
        for own, tilts, log_weights, *_ in self._tilt_batches(queries[possible], theta):
            rows = possible[own]
            marginals[rows] += in_batches(
                kernel,
                (space, tilts),
                *(queries.has[rows], queries.lacks[rows], log_weights - log_mass[rows, None]),
                row_size=sizes.CALL,
            )
        return marginals[:, 1:] / marginals[:, :1]

    def quick_log_tally(
        self, queries: Queries, tally: Tally, theta: float
    ) -> Float[np.ndarray, " query"]:
        def route(arithmetic: Arithmetic, rows: Rows) -> Estimate:
            return self._sum(arithmetic, queries[rows], theta, tally.of(rows))

        routes = (functools.partial(route, arithmetic) for arithmetic in (LINEAR, LOGARITHMIC))
        (possible,) = (~queries.contradictory()).nonzero()
        return first_accurate(routes, possible, np.full(len(queries), -np.inf))

    def gradient_size(self, most_draws: int) -> int:
        return self.entries(LOGARITHMIC, None) * len(tilts_for(self.n, most_draws))

    def to_table(self) -> StoredTable:
        return tabulate(self)

    def _sum(
        self, arithmetic: Arithmetic, queries: Queries, theta: float, tally: Tally | None = None
    ) -> Estimate:
        """Visit each query's named categories or all of them: whichever is cheaper."""
        space, visiting_all = self.kernel_input, self.entries(arithmetic, None)
        widths = [w for w in WIDTHS if not tally and self.entries(arithmetic, w) < visiting_all]
        named = queries.has | queries.lacks
        narrowest = np.searchsorted(widths, sets.sizes(named))
        whole = arithmetic if self.log_gain < LARGEST_LOG_GAIN else LOGARITHMIC

        members = [tally.members] if tally else []

        def visit_all(rows: Rows, tilts: Tilts) -> np.ndarray:
            shared = space, whole, tilts, tally and tally.counted
            columns = [some[rows] for some in (queries.has, queries.lacks, *members)]
            work = visiting_all * len(tilts) * (4 if tally else 1)
            with on_cpu_if(self.steps > MANY_STEPS and len(rows) * len(tilts) < WIDE_STEP):
                return in_batches(
                    _log_mass, shared, *columns, row_size=work, least=self.fewest_rows
                )

        def per_tilt(rows: Rows, tilts: Tilts) -> np.ndarray:
            each, choice = np.empty((len(rows), len(tilts))), narrowest[rows]
            if (choice < len(widths)).any():
                weak = not queries.draws[rows[0]]
                with on_cpu_if(self.steps > MANY_STEPS):
                    tilted = (
                        self._untilted(arithmetic) if weak else _tilted(space, arithmetic, tilts)
                    )
            for index, width in enumerate(widths):
                if (own := rows[choice == index]).size:
                    each[choice == index] = in_batches(
                        _named_log_mass,
                        (space, arithmetic, tilted),
                        *(sets.members(named[own], width), queries.has[own]),
                        row_size=self.entries(arithmetic, width) * len(tilts),
                        least=FEWEST_ROWS,
                    )
            if (own := rows[choice == len(widths)]).size:
                each[choice == len(widths)] = visit_all(own, tilts)
            return each

        log_mass = sum_over_tilts(per_tilt, self._tilt_batches(queries, theta), len(queries))
        gain = np.where(narrowest < len(widths), 0.0, min(self.log_gain, LARGEST_LOG_GAIN))
        return Estimate(log_mass, is_accurate(log_mass, log_underflow(queries, arithmetic) + gain))

    def _tilt_batches(self, queries: Queries, theta: float) -> Iterator[TiltBatch]:
        size = min(sizes.rows_within(sizes.MEMORY, self.tilted_entries), MOST_TILTS)
        return tilt_batches(np.asarray(queries.draws), theta, self.n, size)

    @functools.cached_property
    def _untilted(self) -> Callable[[Arithmetic], Any]:
        return functools.cache(functools.partial(_tilted, self.kernel_input, tilts=None))


def log_underflow(queries: Queries, arithmetic: Arithmetic) -> Float[np.ndarray, " query"]:
    """The log of a bound on the mass that can be lost to underflow, over all the tilts' weights."""
    draws = np.asarray(queries.draws)
    return arithmetic.log_lost + draws * np.log(8 * draws + 80)


@jax.jit
def _traceable_log_mass(space: Factorised, queries: Queries, theta: Scalar) -> Array:
    most, named = queries.most_draws, queries.named
    tilts = tilts_for(space.n, most)
    # Visiting only the named categories needs preparing, and takes longer to compile.
    saved = named is not None and len(queries) * (
        space.entries(LOGARITHMIC, None) - space.entries(LOGARITHMIC, named.shape[1])
    )
    if named is not None and saved > max(space.tilted_entries, sizes.CALL / len(tilts)):
        tilted = space.tilted(LOGARITHMIC, tilts if most else None)
        each = _named_log_mass(space, LOGARITHMIC, tilted, named, queries.has)
        each = jnp.where(
            jnp.any(queries.has & queries.lacks, axis=1, keepdims=True), -jnp.inf, each
        )
    else:
        each = space.tilted_log_mass(LOGARITHMIC, tilts, queries.has, queries.lacks, None)
    if not most:
        return each[:, 0]
    weights = jax.lax.map(lambda k: tilt_log_weights(k, theta, space.n, most), np.arange(most + 1))
    return log_sum(each + weights[queries.draws], axis=1)


@with_options(ONE_CORE)
def _log_mass(
    space: Factorised,
    arithmetic: Arithmetic,
    tilts: Tilts,
    counted: Array | None,
    has: Sets,
    lacks: Sets,
    *members: Sets,
) -> PerTilt:
    tally = None if counted is None else Tally(members[0], counted)
    return space.tilted_log_mass(arithmetic, tilts, has, lacks, tally)


@jax.jit
def _tilted(space: Factorised, arithmetic: Arithmetic, tilts: Tilts | None) -> Any:
    return space.tilted(arithmetic, tilts)


@with_options(FUSED_SUMS)
def _named_log_mass(
    space: Factorised, arithmetic: Arithmetic, tilted: Any, named: Any, has: Sets
) -> PerTilt:
    has_named = jax.vmap(lambda one, slots: sets.contains(one[None, :], slots)[0])(
        has, jnp.maximum(named, 0)
    )
    return space.named_log_mass(arithmetic, tilted, named, has_named)
