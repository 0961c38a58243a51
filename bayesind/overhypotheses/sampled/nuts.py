"""The posterior of alpha and beta by NUTS, with all groups of one kind."""

from typing import Any

import numpy as np
import xarray as xr
from jaxtyping import Array
from numpyro.infer.util import constrain_fn, potential_energy

from bayesind.inference.convergence import Converged, Round, converge
from bayesind.inference.nuts import Chains, Sites, Target
from bayesind.overhypotheses import models
from bayesind.overhypotheses.counts.tally import Tally
from bayesind.overhypotheses.sampled.request import Request


def run_nuts(request: Request) -> Converged:
    """Run NUTS until it converges."""
    counts, rate, _, _, draws, seed, _ = request
    # Dimensions are named by position, so that data with other names need no new compilation.
    tallies = {str(place): Tally.of(array) for place, array in enumerate(counts.arrays)}
    chains = Chains(TARGET, (tallies, rate), np.random.default_rng(seed))
    labels = counts.coordinates()
    names = [f"alpha[{name}]" for name in labels["dimension"]]
    names += [f"log {name}" for name in names] + [f"beta[{name}]" for name in labels["value"]]

    def run(thinning: int) -> Round:
        sites, divergences = chains.run(draws, thinning)
        alpha, beta = side_by_side(sites, len(tallies))
        variables = {
            "alpha": (("chain", "draw", "dimension"), alpha),
            "beta": (("chain", "draw", "value"), beta),
        }
        dataset = xr.Dataset(variables, {"chain": range(len(alpha)), "draw": range(draws)} | labels)
        return Round(dataset, names, np.dstack([alpha, np.log(alpha), beta]), divergences)

    return converge(run, 'Use method="exact", or raise `draws`.')


def side_by_side(sites: Sites, dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """Join the sites alpha_0, alpha_1, ... along a last axis, and likewise those of beta."""
    alpha = np.stack([sites[f"alpha_{place}"] for place in range(dimensions)], axis=-1)
    return alpha, np.concatenate([sites[f"beta_{place}"] for place in range(dimensions)], axis=-1)


def _zeros(data: Any) -> Sites:
    """A simplex of V values has V - 1 free coordinates, and its tally has V + 1 columns."""
    alpha = {models.alpha_site(name, data[1]): np.zeros(()) for name in data[0]}
    return alpha | {f"beta_{name}": np.zeros(t.levels.shape[1] - 2) for name, t in data[0].items()}


def _potential(data: Any, sites: Sites) -> Array:
    return potential_energy(models.overhypothesis, data, {}, sites)


def _record(data: Any, sites: Sites, key: Array) -> Sites:
    return constrain_fn(models.overhypothesis, data, {}, sites, return_deterministic=True)


TARGET = Target(_zeros, _potential, _record)
