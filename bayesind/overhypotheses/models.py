"""The paper's models in NumPyro, with theta integrated out. Extend them, or run your own inference.

With theta explicit, NUTS misses small values of alpha and gives no sign of it. Everything here
needs JAX's 64-bit mode.
"""

import functools
from collections.abc import Callable, Mapping

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jaxtyping import Array, ArrayLike, Float

from bayesind.compute.precision import require_float64
from bayesind.errors import InputError
from bayesind.numerics.rising import TINY, scaled_log_rising
from bayesind.overhypotheses.alpha_prior import from_odds
from bayesind.overhypotheses.counts.counts import Counts, CountsSource
from bayesind.overhypotheses.counts.tally import BLOCK, Tally

__all__ = ["DirichletMultinomial", "arrays", "kinds", "log_likelihood", "overhypothesis", "tallies"]

# Each dimension's counts, by its name.
Arrays = Mapping[str, Float[ArrayLike, "group _value"]]


def overhypothesis(tallies: Mapping[str, Tally], rate: ArrayLike | None = None) -> None:
    """One kind of group. The sites are `alpha_NAME` and `beta_NAME` for each dimension."""
    require_float64("The overhypothesis model")
    if not isinstance(tallies, Mapping) or not all(isinstance(t, Tally) for t in tallies.values()):
        raise InputError("The overhypothesis model takes tallies. Pass it models.tallies(counts).")
    for name, tally in tallies.items():
        weights = _dirichlet_weights(name, tally.levels.shape[1] - 1, rate)
        numpyro.factor(f"counts_{name}", log_likelihood(weights, tally))


def kinds(
    counts: Arrays, truncation: int, rate: ArrayLike | None = None, concentration: ArrayLike = 0.5
) -> None:
    """Several kinds, by stick-breaking (Sethuraman 1994) cut off at `truncation` kinds.

    The site `kind` is summed out by enumeration. `breaks` holds -log(1 - v) for each v ~ Beta(1,
    concentration), because v itself can round to 1.
    """
    require_float64("The kinds model")
    if not isinstance(counts, Mapping):
        raise InputError("The kinds model takes arrays by name. Pass it models.arrays(counts).")
    with numpyro.plate("sticks", truncation - 1):
        breaks = numpyro.sample("breaks", dist.Exponential(concentration))
    with numpyro.plate("kinds", truncation):
        weights = {
            name: _dirichlet_weights(name, jnp.shape(array)[1], rate)
            for name, array in counts.items()
        }
    with numpyro.plate("groups", jnp.shape(next(iter(counts.values())))[0]):
        prior = dist.Categorical(logits=log_stick_lengths(jnp.asarray(breaks)))
        kind = numpyro.sample("kind", prior, infer={"enumerate": "parallel"})
        for name, array in counts.items():
            observed = DirichletMultinomial(weights[name][kind], jnp.sum(array, axis=1))
            numpyro.sample(f"counts_{name}", observed, obs=array)


def tallies(counts: CountsSource) -> dict[str, Tally]:
    """The data as `overhypothesis` takes them."""
    return {name: Tally.of(array) for name, array in arrays(counts).items()}


def arrays(counts: CountsSource) -> dict:
    """The data as `kinds` takes them."""
    checked = Counts.of(counts)
    return dict(zip(map(str, checked.dimensions), checked.arrays, strict=True))


class DirichletMultinomial(dist.DirichletMultinomial):
    """NumPyro's distribution, with a `log_prob` that stays right at any concentration."""

    def log_prob(self, value: ArrayLike) -> Array:
        require_float64("DirichletMultinomial.log_prob")
        counts, weights = jnp.asarray(value, float), jnp.asarray(self.concentration, float)

        def log_multisets(a: Array, n: Array) -> Array:  # (a)_n / n!
            return scaled_log_rising(a, n, jnp) - scaled_log_rising(1.0, n, jnp)

        by_value = log_multisets(weights, counts)
        return by_value.sum(-1) - log_multisets(weights.sum(-1), counts.sum(-1))


def log_likelihood(weights: Float[Array, " value"], tally: Tally) -> Float[Array, ""]:
    """log p(every group's sequence | theta ~ Dirichlet(weights)), with weights = alpha beta."""
    require_float64("log_likelihood")
    return _sum_over_levels(jnp.append(weights, weights.sum()), tally) + tally.constant


def log_stick_lengths(breaks: Float[Array, " stick"]) -> Float[Array, " kind"]:
    """The log of each kind's share of the groups; the last kind has what is left."""
    left = -jnp.cumsum(jnp.append(0.0, breaks))
    return left + jnp.append(jnp.log(-jnp.expm1(-breaks)), 0.0)


def alpha_site(name: str, rate: ArrayLike | None) -> str:
    """The site that is sampled for a dimension's alpha. With no rate, alpha is derived from it."""
    return f"log_odds_{name}" if rate is None else f"alpha_{name}"


def _dirichlet_weights(
    name: str, values: int, rate: ArrayLike | None
) -> Float[Array, "*kind value"]:
    """Sample one dimension's alpha and beta from their priors, and return alpha beta."""
    if rate is None:
        log_odds = numpyro.sample(alpha_site(name, rate), dist.Logistic())
        alpha = numpyro.deterministic(f"alpha_{name}", from_odds(jnp.exp(log_odds), None))
    else:
        alpha = numpyro.sample(alpha_site(name, rate), dist.Exponential(rate))
    beta = numpyro.sample(f"beta_{name}", dist.Dirichlet(jnp.ones(values)))
    return jnp.asarray(alpha)[..., None] * beta


def _sum_and_gradient(weights: Float[Array, " column"], tally: Tally) -> tuple[Array, Array]:
    """The sum of a tally's log rising factorials, and its gradient in the weights.

    Each column depends on one weight only, so a single forward-mode pass gives the whole gradient.
    The loops read `BLOCK` rows at a time, and stop after the rows that are in use.
    """

    def small(a: Array, start: Array) -> Array:
        return _block(tally.exceeding, start) * jnp.log(a + (start + jnp.arange(BLOCK)[:, None]))

    def large(a: Array, start: Array) -> Array:
        return _block(tally.repeats, start) * scaled_log_rising(a, _block(tally.levels, start), jnp)

    def add(terms: Callable[..., Array], block: Array, sums: tuple[Array, Array]) -> tuple:
        more = jax.jvp(lambda a: terms(a, block * BLOCK), (weights,), (jnp.ones_like(weights),))
        return sums[0] + more[0], sums[1] + more[1]

    weights = jnp.maximum(weights, TINY)
    sums = (jnp.zeros((BLOCK, len(weights))),) * 2
    for terms, rows in ((small, tally.small_rows), (large, tally.large_rows)):
        sums = jax.lax.fori_loop(0, -(-rows // BLOCK), functools.partial(add, terms), sums)
    return sums[0].sum(), sums[1].sum(axis=0)


def _block(rows: ArrayLike, start: Array) -> Array:
    return jax.lax.dynamic_slice_in_dim(jnp.asarray(rows), start, BLOCK)


# Reverse mode cannot pass through a loop whose length is data, so it returns the gradient too.
@jax.custom_jvp
def _sum_over_levels(weights: Float[Array, " column"], tally: Tally) -> Float[Array, ""]:
    return _sum_and_gradient(weights, tally)[0]


@_sum_over_levels.defjvp
def _jvp(primals: tuple[Array, Tally], tangents: tuple[Array, Tally]) -> tuple[Array, Array]:
    total, gradient = _sum_and_gradient(*primals)
    return total, jnp.sum(gradient * tangents[0])
