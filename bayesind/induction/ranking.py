"""The most probable hypotheses of a prior that is wholly or partly sampled."""

from typing import Any

import numpy as np

from bayesind.induction import sets
from bayesind.induction.queries import Queries
from bayesind.induction.sets import Sets
from bayesind.induction.spaces.listing import best, log_likelihood
from bayesind.induction.spaces.space import Space

# Up to this many categories, every hypothesis is a candidate.
MOST_LISTED_WHOLE = 8
MOST_CANDIDATES = 256
# A hypothesis that this many effective draws should hit is all but sure to be among them.
SURE_HITS = 10


def candidates(space: Space, k: int, premises: Queries, theta: float) -> tuple[Sets, float]:
    """Hypotheses that may be the k most probable, and a bound on the posterior of any other.

    Each part of a mix proposes its own best: an exact part by ranking them, and a sampled one by
    how much weight its draws give them.
    """
    if space.n <= MOST_LISTED_WHOLE:
        return np.arange(2**space.n, dtype=np.uint64)[:, None], 0.0
    wanted = min(2 * k + 16, MOST_CANDIDATES)
    proposals, log_beliefs, bounds = [], [], []
    for log_share, part in space.weighted_parts():
        own = premises.over(space.categories, part.categories)
        log_evidence = part.quick_log_mass(own, theta)[0]
        if log_evidence > -np.inf:
            found, bound = _proposed(part, wanted, own, theta, log_evidence)
            listed = Queries.of(found, np.zeros_like(found))
            proposals.append(listed.over(part.categories, space.categories).has)
            log_beliefs.append(log_share + log_evidence)
            bounds.append(bound)
    beliefs = np.exp(log_beliefs - np.logaddexp.reduce(log_beliefs))
    return np.unique(np.vstack(proposals), axis=0), beliefs @ bounds


def _proposed(
    part: Any, wanted: int, premises: Queries, theta: float, log_evidence: float
) -> tuple[Sets, float]:
    if part.is_exact:
        members, log_prior = part.top(wanted, premises, theta)
        found = sets.pack(members)
        last = log_prior[-1] + log_likelihood(found[-1:], part.n, premises, theta)[0] - log_evidence
        return found, np.exp(last) * (len(found) == wanted)
    ((_, draws),) = part.drawn(premises, theta)
    weights = np.exp(draws.log_weights - np.logaddexp.reduce(draws.log_weights))
    different, position = Queries.of(draws.hypotheses, np.zeros_like(draws.hypotheses)).distinct()
    shares = np.bincount(position, weights)
    order = best(shares, wanted + 1)
    # The first to be left out may have been unlucky by three standard errors.
    left_out, one_draw = shares[order[wanted:]].sum(), weights @ weights
    bound = left_out + 3 * np.sqrt(left_out * one_draw) + SURE_HITS * one_draw
    return different.has[order[:wanted]], bound
