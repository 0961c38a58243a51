"""The posterior of alpha and beta by NUTS, with all groups of one kind."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Array
from numpyro.infer.util import constrain_fn, potential_energy

from bayesind.inference.convergence import Round, converge
from bayesind.inference.nuts import Chains, Sites, Target
from bayesind.overhypotheses import models
from bayesind.overhypotheses.counts.counts import Counts
from bayesind.overhypotheses.counts.tally import Tally


def run_nuts(
    counts: Counts, rate: float, concentration: float, draws: int, seed: int
) -> tuple[xr.Dataset, pd.DataFrame]:
    """Draws and diagnostics. `concentration` is 0 here, since there is one kind."""
    # Dimensions go by position, so that other names compile nothing.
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
    """alpha by dimension and beta by value, from sites that are named by position."""
    alpha = np.stack([sites[f"alpha_{place}"] for place in range(dimensions)], axis=-1)
    return alpha, np.concatenate([sites[f"beta_{place}"] for place in range(dimensions)], axis=-1)


def _zeros(data: Any) -> Sites:
    alpha = {f"alpha_{name}": np.zeros(()) for name in data[0]}
    return alpha | {f"beta_{name}": np.zeros(t.levels.shape[1] - 2) for name, t in data[0].items()}


def _potential(data: Any, sites: Sites) -> Array:
    return potential_energy(models.overhypothesis, data, {}, sites)


def _record(data: Any, sites: Sites, key: Array) -> Sites:
    return constrain_fn(models.overhypothesis, data, {}, sites)


TARGET = Target(_zeros, _potential, _record)
