"""Strong sampling for spaces that never list their hypotheses, by exponential tilting.

The likelihood of the draws depends on a hypothesis's size |h|, which ties all its categories
together. But 1 / |h|^m is an integral of exp(-t |h|) over t, and that factorises: it costs each
member of h a factor exp(-t). So the likelihood is written as a weighted sum over some "tilts" t,
and a space is summed once for each. Weak sampling is the single tilt t = 0.
"""

import functools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import ArrayLike, Float, Int

from bayesind.compute import sizes
from bayesind.numerics.accuracy import is_accurate
from bayesind.numerics.arrays import AnyArray, Scalar, namespace
from bayesind.numerics.logs import log_sum
from bayesind.numerics.quadrature import inverse_power_rule
from bayesind.progress import progress

Tilts = Float[AnyArray, " tilt"]

# Added to theta and to 1 - theta. It changes no digit, and keeps the gradient right at 0 and 1.
TINY = 1e-100


class TiltBatch(NamedTuple):
    """Some of the tilts that some of the queries need."""

    rows: Int[np.ndarray, " row"]
    tilts: Tilts
    log_weights: Float[np.ndarray, "row tilt"]
    log_later: Float[np.ndarray, " row"]
    """The log of the most that all later tilts can add, as a multiple of the mass at the last."""
    is_weak: bool = False
    """Whether these queries have no draws, and so only the tilt t = 0."""


@functools.cache
def tilts_for(n: int, most_draws: int) -> Float[np.ndarray, " tilt"]:
    """The tilts that serve up to this many draws from n categories. The first is t = 0."""
    return np.append(0.0, inverse_power_rule(n, most_draws)[0] if most_draws else [])


def tilt_log_weights(
    draws: Int[ArrayLike, ""], theta: Scalar, n: int, most_draws: int
) -> Float[AnyArray, " tilt"]:
    """The logs of the c for which draw_likelihood(size)^draws = sum over tilts of c exp(-t size).

    The power is expanded by the binomial theorem, in the number m of strongly sampled draws. Every
    coefficient is then positive, so nothing cancels.
    """
    nodes, log_steps = inverse_power_rule(n, most_draws)
    by_count = log_binomial_terms(draws, theta, n, most_draws)
    m = np.arange(most_draws)[:, None]
    log_powers = (m + 1) * np.log(nodes[None, :]) - _log_factorials(most_draws)[m]
    tilted = log_sum(by_count[1:, None] + log_powers, axis=0) + log_steps
    return namespace(tilted).append(by_count[0], tilted)


def log_binomial_terms(
    draws: Int[ArrayLike, ""], theta: Scalar, n: int, most_draws: int
) -> Float[AnyArray, " count"]:
    """The logs of the c for which draw_likelihood(size)^draws = sum over m of c / size^m."""
    xp, m = namespace(draws, theta), np.arange(most_draws + 1)
    log_factorials, rest = xp.asarray(_log_factorials(most_draws)), xp.maximum(draws - m, 0)
    log_choose = log_factorials[draws] - log_factorials - log_factorials[rest]
    # Without the abs, XLA would add TINY to the 1 first, and lose it.
    log_weak = xp.log((xp.abs(1 - theta) + TINY) / n)
    return xp.where(m <= draws, log_choose + m * xp.log(theta + TINY) + rest * log_weak, -np.inf)


@functools.cache
def _log_factorials(most: int) -> Float[np.ndarray, " count"]:
    return np.array([math.lgamma(count + 1) for count in range(most + 1)])


def tilt_batches(
    draws: Int[np.ndarray, " query"], theta: float, n: int, size: int | None
) -> Iterator[TiltBatch]:
    """Queries that share a set of tilts, with `size` of those at a time (or all), smallest first.

    More draws need more tilts. So queries are grouped as having none, up to 4, up to 16 and so on,
    and one query with many premises does not slow the others down.
    """
    if (rows := np.flatnonzero(draws == 0)).size:
        yield TiltBatch(rows, np.zeros(1), np.zeros((len(rows), 1)), np.zeros(len(rows)), True)
    if len(rows) == len(draws):
        return
    counts = np.flatnonzero(np.bincount(draws)[1:]) + 1
    bounds = np.array([sizes.padded_size(count, 4, 4) for count in counts.tolist()], np.int64)
    for most in np.unique(bounds).tolist():
        served, tilts = counts[bounds == most], tilts_for(n, most)
        rows = np.flatnonzero(np.isin(draws, served))
        weights = np.stack([tilt_log_weights(count, theta, n, most) for count in served.tolist()])
        step = size or len(tilts)
        weights = np.pad(weights, ((0, 0), (0, step)), constant_values=-np.inf)
        level = np.searchsorted(served, draws[rows])
        with progress("Sampling", len(tilts), if_long="Weak sampling is quicker.") as bar:
            for index, some in enumerate(sizes.slices(len(tilts), step)):
                # A hypothesis holds the draws, so its size is at least 1.
                fall = tilts[some.stop :] - tilts[some.stop - 1]
                later = log_sum(weights[:, some.stop : len(tilts) + 1] - np.append(fall, 0), axis=1)
                own = weights[level, some.start : some.start + step]
                yield TiltBatch(rows, sizes.full_batch(tilts, index, step), own, later[level])
                bar.update(some.stop - some.start)


def sum_over_tilts(
    per_tilt: Callable[[Int[np.ndarray, " row"], Tilts], Float[np.ndarray, "row tilt"]],
    batches: Iterable[TiltBatch],
    count: int,
) -> Float[np.ndarray, " query"]:
    """The log masses of `count` queries, from their log masses under each tilt.

    Large tilts matter only for small hypotheses. A query stops once the tilts that are left cannot
    change its mass, which among hundreds of categories spares it most of them.
    """
    log_mass, finished = np.full(count, -np.inf), np.zeros(count, bool)
    for batch in batches:
        if (left := np.flatnonzero(~finished[batch.rows])).size:
            rows = batch.rows[left]
            each = per_tilt(rows, batch.tilts)
            if batch.is_weak:
                log_mass[rows] = each[:, 0]
                continue
            log_mass[rows] = log_sum(
                np.vstack([log_mass[rows], (each + batch.log_weights[left]).T]), 0
            )
            finished[rows] = is_accurate(log_mass[rows], each[:, -1] + batch.log_later[left])
    return log_mass
