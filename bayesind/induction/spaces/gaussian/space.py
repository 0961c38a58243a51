"""h_i = [f_i > cut_i] for a Gaussian f. No sum is exact here, so each comes with its replicates."""

import functools
from collections.abc import Iterator
from dataclasses import field, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from bayesind.compute import sizes
from bayesind.compute.batching import in_batches
from bayesind.induction import sets
from bayesind.induction.queries import Queries
from bayesind.induction.spaces.components import Components
from bayesind.induction.spaces.gaussian.conditioning import Field, Points, draw
from bayesind.induction.spaces.gaussian.points import uniform_points
from bayesind.induction.spaces.gaussian.smoothing import mixtures
from bayesind.induction.spaces.sampled import (
    REPLICATES,
    Draws,
    Replicated,
    Sampled,
    log_mean,
    relative_error,
)
from bayesind.induction.spaces.space import pytree
from bayesind.induction.spaces.table.stored import StoredTable, tabulate
from bayesind.induction.spaces.tilts import tilts_for
from bayesind.numerics.accuracy import Estimate, first_accurate
from bayesind.numerics.arrays import AnyArray, Scalar
from bayesind.numerics.logs import log_sum

# A weakly sampled query that names few categories first gets only 1 / `FEWER` of the draws.
FEW_NAMED, FEWER = 8, 16
PILOT_DRAWS = 1024
# The relative errors beyond which a plain estimate, and a guided one, are worth a further route.
PLAIN_ERROR, GUIDED_ERROR = 0.005, 0.04


@pytree
class Gaussian(Sampled):
    covariance: Float[AnyArray, "category category"]
    cuts: Float[AnyArray, " category"]
    samples: int = field(metadata={"static": True})
    smoothed_samples: int = field(metadata={"static": True})
    """The number of draws behind `log_mass`, which all queries share."""
    seed: int = field(metadata={"static": True})
    shift: Float[ArrayLike, "..."] = 0.0
    """Added to the points behind `log_mass`, modulo 1 (a Cranley-Patterson rotation)."""

    def log_mass(self, queries: Queries, theta: Scalar) -> Float[Array, " query"]:
        uniform = uniform_points(self.n, 1, self.smoothed_samples, (self.seed, 3)) + self.shift
        stacked = mixtures(self.covariance, self.cuts, uniform % 1, 1)
        return Components(self.categories, *(own[0] for own in stacked)).log_mass(queries, theta)

    def redrawn(self, key: Array) -> "Gaussian":
        shift = jax.random.uniform(key, (self.n, 1))
        return replace(self, smoothed_samples=self.smoothed_samples // 4, shift=shift)

    def gradient_size(self, most_draws: int) -> int:
        return self.smoothed_samples * (1 + self.n // 32) * len(tilts_for(self.n, most_draws))

    def to_table(self) -> StoredTable:
        return tabulate(self)

    def replicated(self, queries: Queries, theta: float) -> Replicated:
        """The choice of route: a few plain draws, then a guided level, then the smoothed form."""
        asked, position = queries.distinct()
        results = np.full((len(asked), REPLICATES), -np.inf)

        def conditioned(guided: bool, rows: Int[np.ndarray, " row"]) -> Estimate:
            found = np.empty((len(rows), REPLICATES))
            for some, means in self._run(_log_means, asked[rows], theta, guided, whole=False):
                found[some] = means
            return Estimate(
                found, relative_error(found) < (GUIDED_ERROR if guided else PLAIN_ERROR)
            )

        def smoothed(rows: Int[np.ndarray, " row"]) -> Estimate:
            found = np.column_stack(
                [
                    mixture.quick_log_mass(asked[rows], theta) + log_scale
                    for mixture, log_scale in self._mixtures
                ]
            )
            better = relative_error(found) < relative_error(results[rows])
            return Estimate(np.where(better[:, None], found, results[rows]))

        routes: list[Any] = [functools.partial(conditioned, flag) for flag in (False, True)]
        possible = ~asked.contradictory()
        easy = (sets.sizes(asked.has | asked.lacks) <= FEW_NAMED) & (asked.draws == 0)
        for first, rows in enumerate((easy, ~easy)):
            first_accurate([*routes[first:], smoothed], np.flatnonzero(rows & possible), results)
        return results[position]

    def drawn(self, queries: Queries, theta: float) -> Iterator[tuple[int, Draws]]:
        for batch in sizes.batches(len(queries), self.samples * queries.has.shape[1], sizes.MEMORY):
            rows = np.arange(len(queries))[batch]
            for some, found in self._run(_draws, queries[rows], theta, guided=True, whole=True):
                for row, own in zip(rows[some].tolist(), found, strict=True):
                    yield row, Draws(own[:, 0].view(np.float64), own[:, 1:])

    def _run(
        self, kernel: Any, queries: Queries, theta: float, guided: bool, whole: bool
    ) -> Iterator[tuple[Int[np.ndarray, " row"], np.ndarray]]:
        """A kernel's results, for each set of queries that can share a compilation."""
        own, named = self._fields[guided], queries.has | queries.lacks
        widths = np.maximum(2 ** np.ceil(np.log2(sets.sizes(named).clip(1))), 4).astype(int)
        wholes = whole | (queries.draws > 0)  # strong sampling needs each hypothesis's size
        for width, with_residuals in sorted(
            set(zip(widths.tolist(), wholes.tolist(), strict=True))
        ):
            rows = np.flatnonzero((widths == width) & (wholes == with_residuals))
            slots = sets.members(named[rows], width)
            has = np.take_along_axis(sets.unpack(queries.has[rows], self.n), slots, 1)
            signs = np.where(slots < 0, 0.0, 2.0 * has - 1)
            # Genz's rule for the order: the least probable constraint first.
            order = np.argsort(np.where(slots < 0, np.inf, -signs * own.cuts[slots]), stable=True)
            columns = (np.take_along_axis(a, order, 1) for a in (slots.clip(0), signs))
            count = self.samples if guided else self.samples // FEWER
            pilots = self._points(width, with_residuals, 2, PILOT_DRAWS, 1) if guided else None
            points = self._points(width, with_residuals, REPLICATES, count // REPLICATES, 0)
            work = count * (width + self.n * with_residuals)
            shared = own, pilots, points, theta
            yield rows, in_batches(kernel, shared, *columns, queries.draws[rows], row_size=work)

    def _points(self, width: int, whole: bool, replicates: int, size: int, stream: int) -> Points:
        """Points for queries of this width. Pilot runs use stream 1, and get a tile each."""
        count = replicates * size
        fitting = sizes.rows_within(sizes.for_device(sizes.CACHE) // 4, width + self.n * whole)
        tiles = replicates if stream else max(count // fitting, 1)
        uniform = uniform_points(width + 1, replicates, size, (self.seed, stream))
        own = slice(-count, None) if stream else slice(count)
        parts = uniform, self._residuals[:, own] if whole else None
        return Points(*jax.tree.map(lambda a: a.reshape(len(a), tiles, -1).swapaxes(0, 1), parts))

    @functools.cached_property
    def _fields(self) -> tuple[Field, Field]:
        """The standardised quantity: as it is, and with its overall level split off."""
        covariance, cuts = map(np.asarray, (self.kernel_input.covariance, self.kernel_input.cuts))
        scales = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
        correlation, cuts = covariance / np.outer(scales, scales), cuts / scales
        loading = correlation.sum(axis=1) / np.sqrt(max(correlation.sum(), 1e-6))
        # Far enough to carry a typical category 3.5 standard deviations past its cut.
        reach = 6 + (3.5 + min(np.median(np.abs(cuts)), 30)) / max(loading.mean(), self.n**-0.5)
        residual = correlation - np.outer(loading, loading)
        return Field(0 * loading, correlation, cuts, 0.0), Field(loading, residual, cuts, reach)

    @functools.cached_property
    def _mixtures(self) -> list[tuple[Components, float]]:
        """Each replicate's smoothed form, and the log of the mean weight that it divides by."""
        uniform = uniform_points(
            self.n, REPLICATES, self.samples // 4 // REPLICATES, (self.seed, 3)
        )
        stacked = mixtures(self.covariance, self.cuts, uniform, REPLICATES)
        each = zip(*jax.device_get(stacked), strict=True)
        return [(Components(self.categories, *own), log_mean(own[0][None])[0]) for own in each]

    @functools.cached_property
    def _residuals(self) -> Float[np.ndarray, "category draw"]:
        """Draws of the residual: first for the estimates, and last for the pilot runs."""
        variances, axes = np.linalg.eigh(self._fields[True].residual)
        rng = np.random.default_rng((self.seed, 2))
        normals = rng.standard_normal((self.n, self.samples + 2 * PILOT_DRAWS))
        return (axes * np.sqrt(np.where(variances > 1e-12, variances, 0))) @ normals


def _each(own: Field, pilots: Any, points: Points, theta: Scalar, *queries: Array) -> tuple:
    """`draw` for a batch of queries, given as their named categories, signs and draws."""
    slots = (queries[1] != 0).sum(axis=1).max()
    return jax.vmap(functools.partial(draw, own, pilots, points, theta, slots=slots))(*queries)


def _log_means(*arguments: Any) -> Float[Array, "query replicate"]:
    log_weights, _ = _each(*arguments)
    by_replicate = log_weights.reshape(len(log_weights), REPLICATES, -1)
    return log_sum(by_replicate, axis=2) - np.log(by_replicate.shape[2])


def _draws(*arguments: Any) -> Array:
    """Each draw's log weight, as the bits of one more word in front of its hypothesis."""
    log_weights, hypotheses = _each(*arguments)
    return jnp.concatenate([log_weights.view(np.uint64)[..., None], hypotheses], axis=2)
