"""The choice of route for a batch of arguments.

This module decides how each conclusion is turned into questions for a space. The space then decides
how to sum each of those, in its method `routes`.
"""

import numpy as np
from jaxtyping import Float, Int

from bayesind.compute import sizes
from bayesind.induction import sets
from bayesind.induction.arguments.parsing import Arguments
from bayesind.induction.arguments.vocabulary import Form
from bayesind.induction.queries import Queries
from bayesind.induction.sets import Sets
from bayesind.induction.spaces.space import SMALLEST_MARGINAL, Space
from bayesind.induction.strength import as_queries, term_counts
from bayesind.numerics.accuracy import Estimate, first_accurate

Rows = Int[np.ndarray, " row"]

# 1 - P(no member) magnifies the error of P(no member) by 1 / strength, so it serves from here up.
SMALLEST_COMPLEMENT = 0.25


def quick_log_strength(
    space: Space, arguments: Arguments, theta: float, general: str
) -> Float[np.ndarray, " argument"]:
    """`log_strength` of concrete arguments, in bounded memory, by the fastest accurate routes.

    A conclusion is usually summed term by term. But `share` and `some` have a term for each member
    of the group, so on a space that pays for every query, a large group is first tried as a whole.
    """
    counts = term_counts(arguments, general)[arguments.conclusion]

    def as_a_whole(rows: Rows) -> Estimate:
        return _whole_groups(space, arguments[rows], theta)

    def term_by_term(rows: Rows) -> Estimate:
        values, words = np.empty(len(rows)), 2 * arguments.premises.has.shape[1]
        for batch in sizes.uneven_batches((counts[rows] + 1) * words, sizes.MEMORY):
            everything = len(rows[batch]) == len(arguments)
            some = arguments if everything else arguments[rows[batch]]
            encoded = as_queries(some, theta, general)
            with np.errstate(invalid="ignore"):
                values[batch] = encoded.log_strength(space.quick_log_mass(encoded.queries, theta))
        return Estimate(values)

    result, large = np.empty(len(arguments)), counts > max(8, space.n // 32)
    large &= space.pays_per_query
    whole = large.nonzero()[0]
    for batch in sizes.batches(len(whole), 2 * space.n, sizes.MEMORY):
        first_accurate([as_a_whole, term_by_term], whole[batch], result)
    return np.minimum(first_accurate([term_by_term], (~large).nonzero()[0], result), 0.0)


def _whole_groups(space: Space, arguments: Arguments, theta: float) -> Estimate:
    """A share as the mean of the members' marginals, and `some` in one sum."""
    premises = arguments.premises.as_sampled(theta)
    members = arguments.conclusions.has[arguments.conclusion]
    some = arguments.forms[arguments.conclusion] == Form.SOME
    log_strength, accurate = np.empty(len(arguments)), np.ones(len(arguments), bool)
    if (rows := np.flatnonzero(~some)).size:
        marginals = space.quick_marginals(premises[rows], theta)
        share = np.mean(marginals, axis=1, where=sets.unpack(members[rows], space.n))
        log_strength[rows] = np.log(np.maximum(share, SMALLEST_MARGINAL))
        accurate[rows] = ~(share < SMALLEST_MARGINAL)
    if (rows := np.flatnonzero(some)).size:
        log_strength[rows] = _log_some(space, premises[rows], members[rows], theta)
    return Estimate(log_strength, accurate)


def _log_some(
    space: Space, premises: Queries, members: Sets, theta: float
) -> Float[np.ndarray, " argument"]:
    """log P(some member has it | premises): as 1 - P(none has it), or else with no subtraction."""
    none = premises & Queries.of(np.zeros_like(members), members)
    given, without = np.split(space.quick_log_mass(premises + none, theta), 2)

    def complement(rows: Rows) -> Estimate:
        strength = -np.expm1(without[rows] - given[rows])
        return Estimate(np.log(strength.clip(SMALLEST_COMPLEMENT)), strength >= SMALLEST_COMPLEMENT)

    def direct(rows: Rows) -> Estimate:
        return Estimate(space.quick_log_some(premises[rows], members[rows], theta) - given[rows])

    possible = np.flatnonzero(given > -np.inf)
    return first_accurate([complement, direct], possible, np.full(len(given), np.nan))
