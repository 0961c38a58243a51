"""Strong sampling for spaces that never list their hypotheses, by exponential tilting.

The likelihood of the draws depends on a hypothesis's size |h|, which ties all its categories
together. But 1 / |h|^m is an integral of exp(-t |h|) over t, and that factorises: it costs each
member of h a factor exp(-t). So the likelihood is written as a weighted sum over some "tilts" t,
and a space is summed once for each. Weak sampling is the single tilt t = 0.
"""

import functools
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln
from jaxtyping import Array, Float, Int

from bayesind.compute import sizes
from bayesind.numerics.arrays import AnyArray, Scalar
from bayesind.numerics.logs import log_sum
from bayesind.numerics.quadrature import inverse_power_rule
from bayesind.progress import progress

Tilts = Float[AnyArray, " tilt"]

# Added to theta and to 1 - theta. It changes no digit, and keeps the gradient right at 0 and 1.
TINY = 1e-100


def tilts_for(n: int, most_draws: int) -> Float[np.ndarray, " tilt"]:
    """The tilts that serve up to this many draws from n categories. The first is t = 0."""
    return np.append(0.0, inverse_power_rule(n, most_draws)[0] if most_draws else [])


@functools.partial(jax.jit, static_argnames=("n", "most_draws"))
def tilt_log_weights(
    draws: Int[AnyArray, " count"], theta: Scalar, n: int, most_draws: int
) -> Float[Array, "count tilt"]:
    """The logs of the c for which draw_likelihood(size)^draws = sum over tilts of c exp(-t size).

    The power is expanded by the binomial theorem, in the number m of strongly sampled draws. Every
    coefficient is then positive, so nothing cancels.
    """
    nodes, log_steps = inverse_power_rule(n, most_draws)
    m = np.arange(1.0, most_draws + 1)[:, None]
    # Without the abs, XLA would add TINY to the 1 first, and lose it.
    log_weak = jnp.log((jnp.abs(1 - theta) + TINY) / n)
    log_terms = m * (jnp.log(theta + TINY) + np.log(nodes[None, :])) - gammaln(m)

    def weights(k: Array) -> Array:
        rest = jnp.maximum(k - m, 0)
        log_choose = jnp.where(
            m <= k, gammaln(k + 1) - gammaln(m + 1) - gammaln(rest + 1), -jnp.inf
        )
        tilted = log_sum(log_choose + rest * log_weak + log_terms, axis=0) + log_steps
        return jnp.append(k * log_weak, tilted)

    return jax.lax.map(weights, draws.astype(np.float64))


def tilt_batches(
    draws: Int[np.ndarray, " query"], theta: float, n: int, size: int
) -> Iterator[tuple[Int[np.ndarray, " row"], Tilts, Float[np.ndarray, "row tilt"]]]:
    """Queries that share a set of tilts, `size` of those tilts at a time, and their log weights.

    More draws need more tilts. So queries are grouped as having none, up to 4, up to 16 and so on,
    and one query with many premises does not slow the others down.
    """
    if (rows := np.flatnonzero(draws == 0)).size:
        yield rows, np.zeros(1), np.zeros((len(rows), 1))
    counts = np.flatnonzero(np.bincount(draws)[1:]) + 1
    bounds = np.array([sizes.padded_size(count, 4, 4) for count in counts.tolist()], np.int64)
    for most in np.unique(bounds).tolist():
        served, tilts = counts[bounds == most], tilts_for(n, most)
        rows = np.flatnonzero(np.isin(draws, served))
        padded = sizes.full_batch(
            served, 0, sizes.padded_size(len(served), 1 if most > 64 else most)
        )
        weights = np.asarray(tilt_log_weights(padded, theta, n, most))
        weights = np.pad(weights, ((0, 0), (0, size)), constant_values=-np.inf)
        level = np.searchsorted(served, draws[rows])
        with progress("Sampling", len(tilts)) as bar:
            for index, some in enumerate(sizes.slices(len(tilts), size)):
                own = weights[level, some.start : some.start + size]
                yield rows, sizes.full_batch(tilts, index, size), own
                bar.update(some.stop - some.start)
