"""Learning from counts: one overhypothesis for all groups, or kinds that each have their own."""

import math
import pkgutil
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float

from bayesind.compute.devices import on_device
from bayesind.errors import InputError, check_choice, check_integer, check_number, listing
from bayesind.inference.convergence import DEFAULT_TIME_LIMIT, check_time_limit
from bayesind.overhypotheses import routes
from bayesind.overhypotheses.alpha_prior import Rate
from bayesind.overhypotheses.counts.counts import Counts, CountsSource
from bayesind.overhypotheses.counts.known import read_known
from bayesind.overhypotheses.counts.reading import NAME_THE_GROUPS, TOO_FEW_VALUES
from bayesind.overhypotheses.exact.dimension import ExactDimension
from bayesind.overhypotheses.exact.posterior import ExactPosterior
from bayesind.overhypotheses.results.kinds import KindsFit
from bayesind.overhypotheses.results.one_kind import OverhypothesisFit
from bayesind.overhypotheses.sampled.request import Request

DEFAULT_CONCENTRATION = 0.5
# Each takes a `Request`, and gives draws and diagnostics.
# They are named and not imported, so that the exact route loads neither JAX nor NumPyro.
SAMPLERS = {
    "nuts": "nuts:run_nuts",
    "gibbs": "gibbs.chains:run_gibbs",
    "enumerate": "enumeration:run_enumeration",
}


@on_device
def fit_overhypothesis(
    counts: CountsSource,
    rate: Rate = None,
    method: str = "auto",
    seed: int = 0,
    *,
    alpha: float | Mapping[Any, float] | None = None,
    beta: str | Sequence[float] | Mapping[Any, Any] | None = None,
    draws: int = 1000,
    device: str | None = None,
) -> OverhypothesisFit:
    """Learn how uniform groups are (alpha) and which values are common (beta), in each dimension.

    beta ~ Dirichlet(1), theta_i ~ Dirichlet(alpha beta), and group i's counts are multinomial with
    theta_i. By default p(alpha) = 1 / (1 + alpha)^2, which lets the data set alpha's scale. A
    `rate` gives the paper's prior, alpha ~ Exponential(rate).

    `method` is "exact", "nuts", or "auto" for the first where it is cheap. NUTS keeps `draws` from
    each of four chains. `alpha` (a number) and `beta` ("uniform", or a weight per value) fix those
    parameters, in all dimensions or in those of a mapping; fixing both gives a learner with no
    overhypothesis. `device` is where NUTS runs; the exact route always uses the CPU.
    """
    data = _learnable(counts)
    if not data.grouped:
        raise InputError(f"An overhypothesis is learned from groups. {NAME_THE_GROUPS}")
    method = check_choice("method", method, routes.ONE_KIND_METHODS)
    rate, draws, seed = check_settings(rate, draws, seed)
    alphas, betas = _by_dimension(alpha, data), _by_dimension(beta, data)
    exact = [
        ExactDimension(array, rate, _fixed_alpha(a), _fixed_beta(b, values))
        for array, values, a, b in zip(data.arrays, data.values, alphas, betas, strict=True)
    ]
    method = routes.one_kind_route(method, data, exact, draws)
    numbers, _ = read_known(None, data)
    if method == "exact":
        return OverhypothesisFit(data, method, ExactPosterior.fit(data, exact, 0.0, numbers))
    request = Request(data, rate, 0.0, numbers, draws, seed, math.inf)
    return OverhypothesisFit(data, method, *_sample(method, request))


@on_device
def fit_kinds(
    counts: CountsSource,
    rate: Rate = None,
    concentration: float = DEFAULT_CONCENTRATION,
    method: str = "auto",
    seed: int = 0,
    *,
    known: Mapping[Any, Any] | pd.Series | None = None,
    draws: int = 1000,
    time_limit: float = DEFAULT_TIME_LIMIT,
    device: str | None = None,
) -> KindsFit:
    """Learn which groups are of one kind, each kind with its own alpha and beta in each dimension.

    The partition has the prior CRP(concentration), and the rest is as in `fit_overhypothesis`.
    `method` is "exact" (a sum over all partitions), "enumerate" (NUTS with NumPyro's discrete
    enumeration), "gibbs", or "auto" for the first where it is cheap and the last otherwise.
    `known` maps some groups to labels: those with one label share a kind, and those with different
    labels do not. A sampler that has not passed its checks after `time_limit` seconds raises a
    `ConvergenceError`. `device` is where a sampler runs; by default that is the CPU.
    """
    deadline = time.monotonic() + check_time_limit(time_limit)
    data = _learnable(counts)
    method = check_choice("method", method, routes.KINDS_METHODS)
    rate, draws, seed = check_settings(rate, draws, seed)
    concentration = check_concentration(concentration)
    numbers, labels = read_known(known, data)
    exact = [ExactDimension(array, rate) for array in data.arrays]
    method = routes.kinds_route(method, data, exact, draws, concentration)
    if method == "exact":
        posterior = ExactPosterior.fit(data, exact, concentration, numbers)
        return KindsFit(data, method, posterior, _known=labels)
    request = Request(data, rate, concentration, numbers, draws, seed, deadline)
    return KindsFit(data, method, *_sample(method, request), _known=labels)


def check_settings(rate: object, draws: object, seed: object) -> tuple[Rate, int, int]:
    """Check the options that both models take, and return them as numbers."""
    checked = None if rate is None else check_number("rate", rate, 1e-9, 1e9)
    return checked, check_integer("draws", draws, 100, 100_000), check_integer("seed", seed)


def check_concentration(concentration: object) -> float:
    return check_number("concentration", concentration, 1e-6, 100)


def _learnable(counts: CountsSource) -> Counts:
    """A dimension with one value says nothing, and is allowed only beside one that does."""
    data = Counts.of(counts)
    if max(map(len, data.values)) < 2:
        raise InputError(f"The dimension {str(data.dimensions[0])!r} {TOO_FEW_VALUES}")
    return data


def _sample(method: str, request: Request) -> tuple[Any, Any]:
    """Run the named sampler. Returns the posterior, and the draws with their diagnostics."""
    from bayesind.overhypotheses.sampled.posterior import SampledPosterior

    sampler = pkgutil.resolve_name(f"bayesind.overhypotheses.sampled.{SAMPLERS[method]}")
    output = sampler(request)
    return SampledPosterior.of(
        request.counts, request.rate, request.concentration, output.draws
    ), output


def _by_dimension(setting: Any, counts: Counts) -> list[Any]:
    """A setting for each dimension, from one for all or a mapping. Those left out get None."""
    if not isinstance(setting, Mapping):
        return [setting] * len(counts.dimensions)
    given = {counts.find_dimension(name): value for name, value in setting.items()}
    return [given.get(place) for place in range(len(counts.dimensions))]


def _fixed_alpha(alpha: object) -> float | None:
    return None if alpha is None else check_number("alpha", alpha, 1e-30, 1e30)


def _fixed_beta(beta: Any, values: pd.Index) -> Float[np.ndarray, " value"] | None:
    """The user's `beta` as probabilities in the order of `values`, or None if it is learned."""
    if beta is None:
        return None
    if isinstance(beta, str):
        check_choice("beta", beta, ["uniform"])
        beta = [1.0] * len(values)
    if isinstance(beta, pd.Series):  # such as another fit's beta(), perhaps in another order
        beta = beta.reindex(values).to_numpy() if len(beta) == len(values) else []
    if not isinstance(beta, Sequence | np.ndarray) or len(beta) != len(values):
        raise InputError(f'beta must be "uniform" or a weight for each of {listing(values)}.')
    weights = np.array([check_number("A weight in beta", w, 1e-100, 1e100) for w in beta])
    return weights / weights.sum()
