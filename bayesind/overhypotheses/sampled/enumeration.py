"""Kinds by NUTS, with each group's kind summed out by NumPyro's discrete enumeration.

The prior is truncated stick-breaking (Ishwaran and James 2001). Every step costs kinds times cells,
so this route suits small data, and runs only when it is asked for.
"""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from numpyro import handlers
from numpyro.contrib.funsor import enum, infer_discrete
from numpyro.distributions import biject_to, constraints
from numpyro.infer.util import potential_energy

from bayesind.errors import InputError
from bayesind.inference.convergence import Converged, Round, converge
from bayesind.inference.nuts import Chains, Sites, Target
from bayesind.overhypotheses import models
from bayesind.overhypotheses.alpha_prior import from_odds
from bayesind.overhypotheses.sampled.kind_draws import Kinds, as_round
from bayesind.overhypotheses.sampled.nuts import side_by_side
from bayesind.overhypotheses.sampled.request import Request

# If more than this share of the draws use the last kind, the truncation is too low.
OVERFLOW = 0.02
MOST_KINDS, MOST_TERMS = 64, 50_000
ENUMERATED_AXIS = -2  # left of the model's plates


def first_truncation(groups: int, concentration: float) -> int:
    """The number of kinds at which the prior uses the last with probability <= OVERFLOW / 2."""
    return 1 + math.ceil(math.log(2 * groups / OVERFLOW) / math.log1p(1 / concentration))


def run_enumeration(request: Request) -> Converged:
    """Run NUTS until it converges, adding kinds if the last one is used too often."""
    counts, rate, concentration, known, draws, seed, deadline = request
    if known.max() >= 0:
        raise InputError('Enumeration takes no known labels. Use method="gibbs" or "exact".')
    truncation = first_truncation(len(counts.groups), concentration)
    cells = sum(array.size for array in counts.arrays)
    if truncation > MOST_KINDS or truncation * cells > MOST_TERMS:
        raise InputError(
            f"Enumeration would need {truncation} kinds by {cells:,} cells. Its limits are "
            f'{MOST_KINDS} kinds and {MOST_TERMS:,} in all. Use method="gibbs".'
        )
    data = {str(place): array for place, array in enumerate(counts.arrays)}, rate, concentration
    rng = np.random.default_rng(seed)
    chains = Chains(_target(truncation), data, rng, acceptance_level=1)

    def run(thinning: int) -> Round:
        nonlocal chains, truncation
        sites, divergences = chains.run(draws, thinning, deadline)
        crowded = ((sites["kind"] == truncation - 1).any(axis=-1)).mean()
        fault = None
        if crowded > OVERFLOW:
            fault = f"the last of {truncation} kinds was used in {crowded:.0%} of the draws"
            truncation = min(truncation + max(2, truncation // 2), MOST_KINDS)
            chains = Chains(_target(truncation), data, rng, chains.acceptance_level)
        by_chain = zip(sites["kind"], *side_by_side(sites, len(counts.arrays)), strict=True)
        kinds = [Kinds(*chain).tidied() for chain in by_chain]
        return as_round(request, kinds, divergences, fault)

    return converge(
        run, 'Use method="gibbs", whose moves split and merge kinds.', deadline=deadline
    )


@functools.cache
def _target(truncation: int) -> Target:
    """The model with this many kinds. It is cached, so that it is compiled only once.

    Its data are the counts by dimension, the rate and the concentration.
    """

    def model(data: Any) -> None:
        models.kinds(data[0], truncation, *data[1:])

    def zeros(data: Any) -> Sites:
        sites: Sites = {"breaks": np.zeros(truncation - 1)}
        for name, array in data[0].items():
            sites[models.alpha_site(name, data[1])] = np.zeros(truncation)
            sites[f"beta_{name}"] = np.zeros((truncation, array.shape[1] - 1))
        return sites

    def potential(data: Any, sites: Sites) -> Array:
        return potential_energy(enum(model, ENUMERATED_AXIS), (data,), {}, sites, enum=True)

    def record(data: Any, sites: Sites, key: Array) -> Sites:
        simplex = biject_to(constraints.simplex)
        values = {n: simplex(x) if n.startswith("beta") else jnp.exp(x) for n, x in sites.items()}
        for name in data[0] if data[1] is None else ():
            site = models.alpha_site(name, None)
            values |= {f"alpha_{name}": from_odds(values[site], None), site: sites[site]}
        given = infer_discrete(handlers.condition(model, values), ENUMERATED_AXIS, rng_key=key)
        return values | {"kind": handlers.trace(given).get_trace(data)["kind"]["value"]}

    return Target(zeros, potential, record, _reorder)


def _reorder(data: Any, sites: Sites, key: Array) -> Sites:
    """A Metropolis move over the kinds' order, which NUTS alone cannot change.

    Stick-breaking puts kinds in size-biased order. Proposing that order leaves only the
    truncation in the acceptance ratio: (new last length / old last length)^concentration.
    """
    order_key, accept_key = jax.random.split(key)
    lengths = models.log_stick_lengths(jnp.exp(sites["breaks"]))
    order = jnp.argsort(-lengths - jax.random.gumbel(order_key, lengths.shape))
    moved = {name: site[order] for name, site in sites.items() if name != "breaks"}
    after = jax.lax.cumlogsumexp(lengths[order], reverse=True)[1:]
    moved["breaks"] = jnp.log(jax.nn.softplus(lengths[order][:-1] - after))
    accepted = -jax.random.exponential(accept_key) < data[2] * (lengths[order[-1]] - lengths[-1])
    return jax.tree.map(functools.partial(jnp.where, accepted), moved, sites)
