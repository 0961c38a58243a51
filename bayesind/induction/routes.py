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
from bayesind.induction.spaces.space import SMALLEST_MARGINAL, Space
from bayesind.induction.strength import encode, term_counts
from bayesind.numerics.accuracy import Estimate, first_accurate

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

    def as_a_whole(rows: Int[np.ndarray, " row"]) -> Estimate:
        return _whole_groups(space, arguments[rows], theta)

    def term_by_term(rows: Int[np.ndarray, " row"]) -> Estimate:
        values, words = np.empty(len(rows)), 2 * arguments.premises.has.shape[1]
        for batch in sizes.uneven_batches((counts[rows] + 1) * words, sizes.MEMORY):
            everything = len(rows[batch]) == len(arguments)
            encoded = encode(arguments if everything else arguments[rows[batch]], theta, general)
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
    """A share as the mean of the members' marginals, and `some` as 1 - P(no member has it)."""
    premises = arguments.premises.as_sampled(theta)
    members = arguments.conclusions.has[arguments.conclusion]
    some = arguments.forms[arguments.conclusion] == Form.SOME
    strength = np.empty(len(arguments))
    if (rows := np.flatnonzero(~some)).size:
        marginals = space.quick_marginals(premises[rows], theta)
        strength[rows] = np.mean(marginals, axis=1, where=sets.unpack(members[rows], space.n))
    if (rows := np.flatnonzero(some)).size:
        none = premises[rows] & Queries.of(np.zeros_like(members[rows]), members[rows])
        given, without = np.split(space.quick_log_mass(premises[rows] + none, theta), 2)
        with np.errstate(invalid="ignore"):
            strength[rows] = -np.expm1(without - given)
    too_small = strength < np.where(some, SMALLEST_COMPLEMENT, SMALLEST_MARGINAL)
    return Estimate(np.log(np.where(too_small, 1.0, strength)), ~too_small)
