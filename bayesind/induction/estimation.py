"""Strengths with their standard errors, under a prior that is wholly or partly sampled.

Every mass is estimated by several independent replicates. A mix is taken apart, so that its exact
parts are summed exactly and just once. A mass that rests on too few effective draws is NaN, which
makes whatever depends on it unresolved.
"""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from bayesind.compute import sizes
from bayesind.induction import sets
from bayesind.induction.arguments.parsing import Arguments
from bayesind.induction.arguments.vocabulary import Form
from bayesind.induction.outliers import Cases
from bayesind.induction.queries import Queries
from bayesind.induction.routes import quick_log_strength
from bayesind.induction.spaces.sampled import (
    LARGEST_ERROR,
    REPLICATES,
    Draws,
    Replicated,
    Sampled,
    relative_error,
)
from bayesind.induction.spaces.space import Space
from bayesind.induction.strength import as_queries, term_counts
from bayesind.numerics.accuracy import Estimate, first_accurate

# For each argument, the log masses of its premises, and of those with its conclusion.
Masses = Float[np.ndarray, "row 2 replicate"]
PerRow = Float[np.ndarray, " row"]

# A conclusion with more terms than this is counted among draws, and not summed term by term.
FEW_TERMS = 8
# Counting needs this many effective draws in all, and this many for and against the conclusion.
FEWEST_EFFECTIVE, FEWEST_EACH_WAY = 500, 100
# Replicates can all agree because all missed some rare region, so no relative error is below this.
UNSEEN = 1e-4


class Estimated(NamedTuple):
    log_values: PerRow
    errors: PerRow
    """The standard errors of the values themselves, and not of their logs."""


def estimate_strength(
    space: Space, arguments: Arguments, theta: float, general: str, outliers: float = 0.0
) -> Estimated:
    """Log strengths under any prior. They are NaN where impossible or unresolved."""
    if outliers:
        return _with_outliers(space, arguments, theta, general, outliers)
    if space.is_exact:
        return Estimated(
            quick_log_strength(space, arguments, theta, general), np.zeros(len(arguments))
        )
    values, errors = np.empty((2, len(arguments)))
    for batch in sizes.batches(len(arguments), 8 * REPLICATES, sizes.MEMORY):
        masses = _over_parts(space, functools.partial(_masses, arguments[batch], theta, general))
        values[batch], errors[batch] = ratio(masses[:, 1], masses[:, 0])
    return Estimated(values, errors)


def _with_outliers(
    space: Space, arguments: Arguments, theta: float, general: str, outliers: float
) -> Estimated:
    """The masses of each case of the premises, added up by the cases' weights."""
    values, errors = np.zeros((2, len(arguments)))
    doubted, premises = arguments.doubted(), arguments.premises.as_sampled(theta)
    counts = (doubted.category >= 0).sum(axis=1)
    for count in np.unique(counts).tolist():
        alike, size = np.flatnonzero(counts == count), 2**count
        for batch in sizes.batches(
            len(alike), size * (REPLICATES + premises.has.shape[1]), sizes.MEMORY
        ):
            rows = alike[batch]
            cases = Cases.of(premises[rows], doubted.only(rows), theta, outliers, space.n)
            each = replace(arguments[rows.repeat(size)], premises=cases.queries)

            def masses(strict: bool, each: Arguments = each, own: float = cases.theta) -> Masses:
                if space.is_exact:
                    return _exact_masses(space, each, own, general)[..., None]
                return _over_parts(
                    space, functools.partial(_masses, each, own, general, strict=strict)
                )

            given, joint = weighed(masses, cases)[1].swapaxes(0, 1)
            values[rows], errors[rows] = ratio(joint, given)
    return Estimated(values, errors * (not space.is_exact))


def weighed(masses: Callable[[bool], np.ndarray], cases: Cases) -> tuple[np.ndarray, np.ndarray]:
    """The log masses of the cases times their weights, by query and case; and each query's total.

    `masses(strict)` has a row for each case, and the replicates last. If it is strict, it is NaN
    where unresolved. Such a case may weigh next to nothing, so then only the total is judged.
    """

    def summed(strict: bool) -> tuple[np.ndarray, np.ndarray]:
        own, weights = masses(strict), np.asarray(cases.log_weights)
        own = (own.T + weights.ravel()).T.reshape(*weights.shape, *own.shape[1:])
        with np.errstate(invalid="ignore"):
            return own, np.logaddexp.reduce(own, axis=1)

    each, total = summed(True)
    if each.shape[1] == 1 or not np.isnan(total).any():
        return each, total
    each, rough = summed(False)
    judged = _resolved(rough.reshape(-1, REPLICATES), np.zeros(1, bool)).reshape(total.shape)
    return each, np.where(np.isnan(total), judged, total)


def estimate_mass(
    space: Space, queries: Queries, theta: float, strict: bool = True
) -> Float[np.ndarray, "row replicate"]:
    """Each replicate's estimate of each query's log mass."""

    def log_masses(part: Any) -> np.ndarray:
        own = queries.over(space.categories, part.categories)
        if part.is_exact:
            return part.quick_log_mass(own, theta)[:, None].repeat(REPLICATES, 1)
        return _resolved(part.replicated(own, theta), own.contradictory() | (not strict))

    return _over_parts(space, log_masses)


def ratio(log_joint: np.ndarray, log_given: np.ndarray) -> Estimated:
    """The ratio of two means over replicates, with its standard error by the delta method."""
    with np.errstate(invalid="ignore"):
        joint, given = (
            np.logaddexp.reduce(logs, axis=1)[:, None] for logs in (log_joint, log_given)
        )
        residuals = np.exp(log_joint - joint) - np.exp(log_given - given)
        relative = np.sqrt((residuals**2).sum(axis=1) * REPLICATES / (REPLICATES - 1))
        log_values = np.minimum(joint - given, 0.0)[:, 0]
    errors = np.exp(log_values) * np.hypot(relative, UNSEEN)
    return Estimated(log_values, np.where(log_values == -np.inf, 0.0, errors))


def _over_parts(space: Space, log_masses: Callable[[Any], np.ndarray]) -> np.ndarray:
    """The weighted sum of some masses over the parts of a mix. Any other space is its only part."""
    each = [log_share + log_masses(part) for log_share, part in space.weighted_parts()]
    with np.errstate(invalid="ignore"):
        return np.logaddexp.reduce(each)


def _masses(
    arguments: Arguments, theta: float, general: str, part: Any, strict: bool = True
) -> Masses:
    """The choice of route for one part.

    Counting a conclusion among whole draws takes one run for all the conclusions of some premises.
    It serves where those draws are needed anyway, as under strong sampling, unless the conclusion
    is rare among them. Otherwise each query is estimated on its own.
    """
    arguments = arguments.over(part.categories)
    if part.is_exact:
        return _exact_masses(part, arguments, theta, general)[..., None].repeat(REPLICATES, 2)
    premises = arguments.premises.as_sampled(theta)
    masses = np.full((len(arguments), 2, REPLICATES), -np.inf)

    def counted(rows: Int[np.ndarray, " row"]) -> Estimate:
        return _counted(part, arguments[rows], theta, general)

    def term_by_term(rows: Int[np.ndarray, " row"]) -> Estimate:
        return Estimate(_term_by_term(part, arguments[rows], theta, general, strict))

    possible = ~premises.contradictory()
    whole = (premises.draws > 0) | (
        term_counts(arguments, general)[arguments.conclusion] > FEW_TERMS
    )
    first_accurate([counted, term_by_term], np.flatnonzero(possible & whole), masses)
    return first_accurate([term_by_term], np.flatnonzero(possible & ~whole), masses)


def _exact_masses(
    space: Space, arguments: Arguments, theta: float, general: str
) -> Float[np.ndarray, "row 2"]:
    given = space.quick_log_mass(arguments.premises.as_sampled(theta), theta)
    joint = given + quick_log_strength(space, arguments, theta, general)
    return np.column_stack([given, np.where(given > -np.inf, joint, -np.inf)])


def _term_by_term(
    part: Sampled, arguments: Arguments, theta: float, general: str, strict: bool
) -> Masses:
    encoded, count = as_queries(arguments, theta, general), len(arguments)
    starts = np.append(
        np.arange(count), count + np.searchsorted(encoded.argument, np.arange(count))
    )
    summed = np.logaddexp.reduceat(part.replicated(encoded.queries, theta), starts)
    ruled_out = np.logical_and.reduceat(encoded.queries.contradictory(), starts)
    given, joint = np.split(_resolved(summed, ruled_out | (not strict)), 2)
    return np.stack([given, joint + encoded.log_scale[:, None]], axis=1)


def _counted(part: Sampled, arguments: Arguments, theta: float, general: str) -> Estimate:
    """The masses from draws given the premises, and whether enough bear out the conclusion."""
    asked, position = arguments.premises.as_sampled(theta).distinct()
    sharing = np.split(np.argsort(position, stable=True), np.cumsum(np.bincount(position))[:-1])
    masses, enough = np.empty((len(arguments), 2, REPLICATES)), np.zeros(len(arguments), bool)
    for number, draws in part.drawn(asked, theta):
        if (peak := draws.log_weights.max()) == -np.inf:
            continue
        weights = np.exp(draws.log_weights - peak).reshape(REPLICATES, -1)
        given, squared = weights.mean(axis=1), weights**2
        if weights.sum() ** 2 < FEWEST_EFFECTIVE * squared.sum():  # Kish's effective sample size
            continue
        for row in sharing[number]:
            truth = _truth(draws, arguments, arguments.conclusion[row], general).reshape(
                weights.shape
            )
            joint = np.einsum("rd,rd->r", weights, truth) / weights.shape[1]
            # Too few draws may support the conclusion, or too few may tell against it.
            sides = [(joint, truth), (given - joint, 1 - truth)]
            enough[row] = all(
                (side.sum() * weights.shape[1]) ** 2 > FEWEST_EACH_WAY * np.vdot(squared, own**2)
                for side, own in sides
            )
            with np.errstate(divide="ignore"):
                masses[row] = np.log([given, joint]) + peak
    return Estimate(masses, enough)


def _truth(draws: Draws, arguments: Arguments, conclusion: int, general: str) -> np.ndarray:
    """How far each drawn hypothesis bears a conclusion out: 0, 1, or a share of a group."""
    has, lacks = arguments.conclusions.has[conclusion], arguments.conclusions.lacks[conclusion]
    words, form = np.flatnonzero(has | lacks), arguments.forms[conclusion]
    held = sets.sizes(draws.hypotheses[:, words] & has[words])
    if form == Form.SOME:
        return 1.0 * (held > 0)
    share = held / max(np.bitwise_count(has).sum(), 1) if has.any() else np.ones(len(held))
    if form == Form.GROUP and general == "share":
        return share
    return 1.0 * ((share == 1) & ~(draws.hypotheses[:, words] & lacks[words]).any(axis=1))


def _resolved(estimates: Replicated, ruled_out: np.ndarray) -> Float[np.ndarray, "row replicate"]:
    """The log masses, with NaN for those that rest on too few draws and are not known to be 0."""
    resolved = ruled_out | (relative_error(estimates) <= LARGEST_ERROR)
    return np.where(resolved[:, None], estimates, np.nan)
