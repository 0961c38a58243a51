"""A weighted list of hypotheses, as in Heit's tables. Any hypothesis not listed has weight 0."""

from collections.abc import Callable
from dataclasses import field, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Shaped, UInt64

from bayesind.compute import sizes
from bayesind.compute.batching import in_batches
from bayesind.induction import sets
from bayesind.induction.queries import Queries
from bayesind.induction.sampling import draw_likelihood
from bayesind.induction.sets import Sets
from bayesind.induction.spaces.listing import MOST_LISTED, Listing, best, log_likelihood
from bayesind.induction.spaces.space import Marginals, Route, Space, conditional, pytree
from bayesind.induction.spaces.table.stored import StoredTable, tabulate
from bayesind.induction.spaces.tally import Tally
from bayesind.numerics.accuracy import Estimate, is_accurate
from bayesind.numerics.arithmetic import LINEAR
from bayesind.numerics.arrays import AnyArray, Scalar
from bayesind.numerics.logs import log_sum, normalised, safe_log, vanished_terms

# Roughly how many numbers the quick sum handles for each hypothesis and query.
WORK = 8


@pytree
class Hypotheses(Space):
    members: Sets
    log_weights: Float[AnyArray, " hypothesis"]
    """They need not be normalised, and a hypothesis may be listed more than once."""
    vanished: Float[AnyArray, " hypothesis"] | None = None
    """For the gradient at a weight of 0: see `vanished_terms`."""
    names: tuple[str, ...] = field(default=(), metadata={"static": True})
    """A name for each hypothesis, or for none."""

    def log_mass(self, queries: Queries, theta: Scalar) -> Float[Array, " query"]:
        return _log_mass(self.without_names(), theta, queries.has, queries.lacks, queries.draws)

    def routes(self, queries: Queries) -> list[Route]:
        return [self._sum_weights, lambda *asked: Estimate(self._in_batches(_log_mass, *asked))]

    def quick_marginals(self, queries: Queries, theta: float) -> Marginals:
        return self._in_batches(_marginals, queries, theta)

    def quick_log_tally(
        self, queries: Queries, tally: Tally, theta: float
    ) -> Float[np.ndarray, " query"]:
        most = np.full(len(queries), self.n if tally.counted else 1)
        return self._in_batches(_log_tally, queries, theta, tally.members, most)

    def gradient_size(self, most_draws: int) -> int:
        return len(self.members)

    def to_table(self) -> StoredTable:
        return tabulate(self)

    def top(self, k: int, query: Queries, theta: float) -> Listing:
        members, log_prior = self._merged()
        kept = best(log_prior + log_likelihood(members, self.n, query, theta), k)
        return Listing(sets.unpack(members[kept], self.n), log_prior[kept])

    def listing(self) -> Listing | None:
        members, log_prior = self._merged()
        if len(members) > MOST_LISTED:
            return None
        return Listing(sets.unpack(members, self.n), log_prior)

    def names_of(self, hypotheses: Sets) -> list[str] | None:
        if not self.names:
            return None
        # A hypothesis that is listed twice has its first name.
        keys = map(np.ndarray.tobytes, np.asarray(self.members)[::-1])
        known = dict(zip(keys, self.names[::-1], strict=True))
        return [known.get(own.tobytes(), "") for own in hypotheses]

    def without_names(self) -> "Hypotheses":
        return replace(self, categories=("",) * self.n, names=())

    def _sum_weights(self, queries: Queries, theta: float) -> Estimate:
        """Add up the weights themselves, scaled so that the largest is 1."""
        log_mass, log_error = np.full((2, len(queries)), -np.inf)
        members = np.asarray(self.kernel_input.members)
        log_prior = normalised(np.asarray(self.log_weights))
        log_draw = np.log(draw_likelihood(sets.sizes(members), self.n, theta))
        by_word = np.ascontiguousarray(_tiled(members).swapaxes(1, 2))
        for draws in np.unique(queries.draws):
            rows = np.flatnonzero(queries.draws == draws)
            log_terms = log_prior + draws * log_draw
            peak = log_terms.max()
            shared = by_word, _tiled(np.exp(log_terms - peak))
            columns = queries.has[rows], queries.lacks[rows]
            mass = in_batches(_mass, shared, *columns, row_size=WORK * by_word.shape[2])
            with np.errstate(divide="ignore"):
                log_mass[rows] = np.log(mass) + peak
                # If no weight is small enough to underflow, the bound is 0 and even 0 is exact.
                lost = np.isfinite(log_terms) & (log_terms < peak + LINEAR.log_underflow + 1)
                log_error[rows] = np.log(lost.sum()) + LINEAR.log_underflow + peak
        return Estimate(log_mass, is_accurate(log_mass, log_error))

    def _in_batches(
        self, kernel: Callable[..., Array], queries: Queries, theta: float, *more: Any
    ) -> Float[np.ndarray, "query ..."]:
        columns = queries.has, queries.lacks, queries.draws, *more
        size = max(len(self.members), self.n)
        return in_batches(kernel, (self.kernel_input, theta), *columns, row_size=size, least=8)

    def _merged(self) -> tuple[Sets, Float[np.ndarray, " hypothesis"]]:
        """Each different hypothesis once, in the order given, with its log probability."""
        members = np.asarray(self.members)
        merged, position = Queries.of(members, np.zeros_like(members)).distinct()
        log_weights = np.full(len(merged), -np.inf)
        np.logaddexp.at(log_weights, position, np.asarray(self.log_weights))
        return merged.has, normalised(log_weights)


def _agrees(
    by_word: UInt64[Array, "word hypothesis"], has: Sets, lacks: Sets
) -> Bool[Array, "query hypothesis"]:
    def add_word(wrong: Array, word: tuple[AnyArray, ...]) -> tuple[Array, None]:
        members, has, lacks = word[0][None, :], word[1][:, None], word[2][:, None]
        return wrong | ~members & has | members & lacks, None

    start = jnp.zeros((len(has), by_word.shape[1]), np.uint64)
    return jax.lax.scan(add_word, start, (by_word, has.T, lacks.T), unroll=16)[0] == 0


def _tiled(rows: Shaped[np.ndarray, "row *rest"]) -> Shaped[np.ndarray, "tile size *rest"]:
    """A row per hypothesis, in tiles that fit the cache. The last tile is filled with zeros."""
    size = min(sizes.padded_size(len(rows), 16), sizes.for_device(sizes.TILE) // WORK)
    return sizes.padded(rows, len(rows) + -len(rows) % size).reshape(-1, size, *rows.shape[1:])


def _mass(by_word: Array, weights: Array, has: Sets, lacks: Sets) -> Float[Array, " query"]:
    def add_tile(total: Array, tile: tuple[Array, Array]) -> tuple[Array, None]:
        agreeing = jnp.where(_agrees(tile[0], has, lacks), tile[1][None, :], 0.0)
        return total + agreeing.sum(axis=1), None

    return jax.lax.scan(add_tile, jnp.zeros(len(has)), (by_word, weights))[0]


def _log_likelihood(
    space: Hypotheses, theta: Scalar, has: Sets, lacks: Sets, draws: Int[Array, " query"]
) -> Float[Array, "query hypothesis"]:
    """log P(premises | h)."""
    agrees = _agrees(jnp.transpose(space.members), has, lacks)
    size = jax.lax.population_count(space.members).sum(axis=1).astype(np.int64)
    log_draw = jnp.log(draw_likelihood(size, space.n, theta))
    return jnp.where(agrees, draws[:, None] * log_draw[None, :], -jnp.inf)


def _log_prior(space: Hypotheses) -> Float[AnyArray, "1 hypothesis"]:
    return (space.log_weights - log_sum(space.log_weights))[None]


@jax.jit
def _log_mass(space: Hypotheses, theta: Scalar, has: Sets, lacks: Sets, draws: Array) -> Array:
    each = _log_likelihood(space, theta, has, lacks, draws)
    return vanished_terms(space.vanished, each, log_sum(each + _log_prior(space), axis=1))


def _log_tally(
    space: Hypotheses, theta: Scalar, has: Sets, lacks: Sets, draws: Array, group: Sets, most: Array
) -> Array:
    """The log mass, with each hypothesis counted once for each member held, up to `most` times."""
    held = jax.lax.population_count(group[:, None] & space.members[None]).sum(axis=2)
    log_times = safe_log(jnp.minimum(held.astype(np.float64), most[:, None].astype(np.float64)))
    log_joint = _log_likelihood(space, theta, has, lacks, draws) + _log_prior(space)
    return log_sum(log_joint + log_times, axis=1)


def _marginals(space: Hypotheses, theta: Scalar, has: Sets, lacks: Sets, draws: Array) -> Array:
    log_joint = _log_likelihood(space, theta, has, lacks, draws) + _log_prior(space)
    posterior = conditional(log_joint, log_sum(log_joint, axis=1)[:, None])
    # As floats the members take 64 times the memory, so they are unpacked a tile at a time.
    size = min(sizes.rows_within(sizes.for_device(sizes.CACHE), space.n), len(space.members))
    spare = (0, -len(space.members) % size), (0, 0)
    tiles = [jnp.pad(a, spare).reshape(-1, size, a.shape[1]) for a in (posterior.T, space.members)]

    def add_tile(total: Array, tile: list[Array]) -> tuple[Array, None]:
        members = sets.contains(tile[1], np.arange(space.n)).astype(total.dtype)
        return total + tile[0].T @ members, None

    return jax.lax.scan(add_tile, jnp.zeros((len(has), space.n)), tiles)[0]
