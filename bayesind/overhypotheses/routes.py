"""The choice of route for each of the two models, and the limits of every route."""

import numpy as np

from bayesind.errors import InputError
from bayesind.inference.convergence import CHAINS
from bayesind.overhypotheses.counts.counts import Counts
from bayesind.overhypotheses.exact.dimension import MOST_SECONDS, ExactDimension
from bayesind.overhypotheses.results.fit import check_sampled

ONE_KIND_METHODS = ("auto", "exact", "nuts")
KINDS_METHODS = ("auto", "exact", "enumerate", "gibbs")

# `auto` takes the exact route if its estimated time is at most `CHEAP_SECONDS`, about what a
# sampler needs to start. NUTS needs a little more for each value. Past `MOST_SECONDS` the exact
# route is refused even when it is asked for.
CHEAP_SECONDS, NUTS_SECONDS_PER_VALUE = 5.0, 0.02
MOST_EXACT_GROUPS = 20
MOST_SAMPLED_GROUPS, MOST_SAMPLED_CELLS = 5_000, 200_000


def one_kind_route(method: str, counts: Counts, exact: list[ExactDimension], draws: int) -> str:
    """Exact where that is cheap, is asked for, or alpha or beta is fixed; and otherwise NUTS."""
    fixed = any(d.fixed_alpha is not None or d.fixed_beta is not None for d in exact)
    if fixed and method == "nuts":
        raise InputError('With alpha or beta fixed, the route is exact. Leave out method="nuts".')
    values = counts.spans[-1].stop
    seconds = np.inf if method == "nuts" else sum(d.seconds_as_one_kind for d in exact)
    cheap = min(CHEAP_SECONDS + NUTS_SECONDS_PER_VALUE * values, MOST_SECONDS)
    if method == "exact" or fixed or seconds <= cheap:
        remedy = "Fix beta too, or fix neither." if fixed else 'Use method="nuts".'
        _check_seconds("The exact route", seconds, remedy)
        return "exact"
    check_sampled(CHAINS * draws * values, "Pool the rare values, or lower `draws`.")
    return "nuts"


def kinds_route(
    method: str, counts: Counts, exact: list[ExactDimension], draws: int, concentration: float
) -> str:
    """Exact where that is cheap or is asked for; and otherwise Gibbs, or enumeration if asked."""
    groups, values, seconds = len(counts.groups), counts.spans[-1].stop, np.inf
    if groups <= MOST_EXACT_GROUPS:
        seconds = 3e-9 * 3**groups + 2**groups * sum(d.seconds_per_subset for d in exact)
    elif method == "exact":
        raise InputError(
            f"The exact sum over partitions takes up to {MOST_EXACT_GROUPS} groups, and there are "
            f'{groups:,}. Use method="gibbs".'
        )
    if method == "exact" or (method == "auto" and seconds <= CHEAP_SECONDS):
        _check_seconds("The exact sum over partitions", seconds, 'Use method="gibbs".')
        return "exact"
    if groups > MOST_SAMPLED_GROUPS or groups * values > MOST_SAMPLED_CELLS:
        raise InputError(
            f"Kinds take up to {MOST_SAMPLED_GROUPS:,} groups and {MOST_SAMPLED_CELLS:,} cells, "
            f"and these counts have {groups:,} and {groups * values:,}. Take a sample of the "
            "groups, or pool the rare values."
        )
    # The prior expects about concentration log(1 + groups / concentration) kinds; allow 10 more.
    kinds = min(groups, 10 + int(concentration * np.log1p(groups / concentration)))
    check_sampled(CHAINS * draws * (groups + kinds * values), "Lower `draws`.")
    return "gibbs" if method == "auto" else method


def _check_seconds(route: str, seconds: float, remedy: str) -> None:
    if seconds > MOST_SECONDS:
        raise InputError(
            f"{route} would take about {seconds:,.0f} s on these counts, and its limit is "
            f"{MOST_SECONDS:.0f} s. {remedy}"
        )
