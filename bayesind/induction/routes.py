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
from bayesind.induction.spaces.space import Space
from bayesind.induction.spaces.tally import Tally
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
    of the group, so on a space that pays for every query, a large group is summed as a whole.
    """
    counts = term_counts(arguments, general)[arguments.conclusion]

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
        if len(rows := whole[batch]):
            result[rows] = _whole_groups(space, arguments[rows], theta)
    return np.minimum(first_accurate([term_by_term], (~large).nonzero()[0], result), 0.0)


def _whole_groups(
    space: Space, arguments: Arguments, theta: float
) -> Float[np.ndarray, " argument"]:
    """`share` and `some`, each in one sum. `some` is first tried as 1 - P(no member has it)."""
    premises = arguments.premises.as_sampled(theta)
    members = arguments.conclusions.has[arguments.conclusion]
    is_some = arguments.forms[arguments.conclusion] == Form.SOME
    (some,) = is_some.nonzero()
    none = premises[some] & Queries.of(np.zeros_like(members[some]), members[some])
    given, without = np.split(space.quick_log_mass(premises + none, theta), [len(premises)])

    def complement(rows: Rows) -> Estimate:
        strength = -np.expm1(without[np.searchsorted(some, rows)] - given[rows])
        return Estimate(np.log(strength.clip(SMALLEST_COMPLEMENT)), strength >= SMALLEST_COMPLEMENT)

    def tallied(rows: Rows) -> Estimate:
        counted = not is_some[rows[0]]
        log_mass = space.quick_log_tally(premises[rows], Tally(members[rows], counted), theta)
        return Estimate(log_mass - given[rows] - counted * np.log(sets.sizes(members[rows])))

    log_strength, possible = np.full(len(premises), np.nan), given > -np.inf
    first_accurate([tallied], np.flatnonzero(possible & ~is_some), log_strength)
    return first_accurate([complement, tallied], np.flatnonzero(possible & is_some), log_strength)
