"""Each kind's alpha and beta in the repeated dimensions: their likelihood, and moves for them.

Kinds are the last axis, which XLA vectorises. Random numbers come in as arrays of uniform draws.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.ops import segment_sum
from jaxtyping import Array, Float, Int

from bayesind.compute.xla import as_single_kernel
from bayesind.numerics import vector_logs
from bayesind.numerics.rising import scaled_log_rising
from bayesind.numerics.vector_logs import log
from bayesind.overhypotheses import alpha_prior
from bayesind.overhypotheses.sampled.gibbs.data import Repeated

ByPair = Float[Array, "pair kind"]
ByDimension = Float[Array, "dimension kind"]


class Parameters(NamedTuple):
    alpha: Float[Any, "*sweep dimension kind"]
    beta: Float[Any, "*sweep value kind"]


def histogram(data: Repeated, kind: Int[Array, " group"], kinds: int) -> ByPair:
    """How many of each kind's groups show each pair. A kind past the last counts for none."""
    empty = jnp.zeros((len(data.times), kinds))
    return empty.at[data.pairs, kind[:, None]].add(1.0, mode="drop")


def log_terms(data: Repeated, parameters: Parameters) -> ByPair:
    """What each pair adds to a group's log likelihood. The totals divide it."""
    alpha, beta = parameters
    weights = jnp.vstack([alpha[data.owner] * beta, alpha])[data.column]
    sign = jnp.where(data.column < len(beta), 1.0, -1.0)[:, None]
    counts = jnp.broadcast_to(data.times[:, None], weights.shape)
    # In a kernel of its own the formula is one vectorised loop, and is not merged with the gathers.
    return sign * as_single_kernel(_log_rising, weights.ravel(), counts.ravel()).reshape(
        counts.shape
    )


def _log_rising(weights: Array, counts: Array) -> Array:
    return scaled_log_rising(weights, counts, vector_logs)


def over_values(data: Repeated, each: Float[Array, "value kind"]) -> ByDimension:
    return segment_sum(each, data.owner, len(data.values))


def over_pairs(data: Repeated, each: ByPair) -> Float[Array, "column kind"]:
    return segment_sum(each, data.column, len(data.owner) + len(data.values))


def by_dimension(data: Repeated, each: ByPair) -> ByDimension:
    dimension = jnp.append(data.owner, np.arange(len(data.values), dtype=np.int32))
    return segment_sum(each, dimension[data.column], len(data.values))


def log_prior(alpha: Array, rate: float | None) -> Array:
    """The log density of log alpha."""
    density = alpha_prior.log_density(alpha, rate, vector_logs) + log(alpha)
    return (
        density
        if rate is not None
        else jnp.where(alpha > alpha_prior.LARGEST_ALPHA, -np.inf, density)
    )


def from_prior(
    data: Repeated, rate: float | None, uniform: Float[Array, "column kind"]
) -> Parameters:
    shares, level = -log(uniform[: len(data.owner)]), uniform[len(data.owner) :]
    alpha = alpha_prior.from_odds(level / (1 - level), rate, vector_logs)
    return Parameters(alpha, shares / over_values(data, shares)[data.owner])


def updated(
    data: Repeated,
    rate: float | None,
    shown: ByPair,
    parameters: Parameters,
    partners: Int[Array, "round value"],
    uniform: Float[Array, "round 3 column kind"],
) -> tuple[Parameters, ByPair]:
    """Rounds of random-walk Metropolis in beta and in log alpha, and the result's `log_terms`.

    Given alpha, the likelihood is a product over the values. So they are paired at random, and
    every pair trades weight at once, each with a decision of its own. A step's size follows the
    information in the kind's groups, which is somewhere between their number and their counts.
    """
    values = len(data.owner)
    # The logs of the two bounds on that information, for each column.
    least = log(1 + over_pairs(data, shown * (data.times > 0)[:, None]))
    most = log(1 + over_pairs(data, shown * data.times[:, None]))

    def one_round(state: tuple[Parameters, ByPair], noise: tuple[Array, Array]) -> tuple:
        ((alpha, beta), terms), (partner, (step, size, level)) = state, noise
        first = jnp.minimum(np.arange(values), partner)
        variance = jnp.exp(size[first] ** 2 * (least - most)[:values] - least[:values])
        move = 6 * jnp.sqrt(variance + variance[partner]) * (step[:values] - step[partner])
        raised = beta * jnp.exp(move)
        proposed = (beta + beta[partner]) * raised / (raised + beta[partner])
        new_terms = log_terms(data, Parameters(alpha, proposed))
        gain = over_pairs(data, shown * (new_terms - terms))[:values] + log(proposed / beta)
        accepted = log(level[first]) < gain + gain[partner]
        beta = jnp.where(accepted, proposed, beta)
        terms = jnp.where(
            jnp.pad(accepted, ((0, len(alpha)), (0, 0)))[data.column], new_terms, terms
        )

        move = 10 * jnp.exp(-0.7 * size[values:] * least[values:]) * (step[values:] - 0.5)
        proposed = alpha * jnp.exp(move)
        new_terms = log_terms(data, Parameters(proposed, beta))
        gain = by_dimension(data, shown * (new_terms - terms))
        accepted = log(level[values:]) < gain + log_prior(proposed, rate) - log_prior(alpha, rate)
        terms = jnp.where(
            jnp.vstack([accepted[data.owner], accepted])[data.column], new_terms, terms
        )
        return (Parameters(jnp.where(accepted, proposed, alpha), beta), terms), None

    return jax.lax.scan(one_round, (parameters, log_terms(data, parameters)), (partners, uniform))[
        0
    ]
