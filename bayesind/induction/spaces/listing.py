"""Listing hypotheses one by one: all those of a small space, or the most probable of any."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from bayesind.errors import InputError
from bayesind.induction import sets
from bayesind.induction.queries import Queries
from bayesind.induction.sampling import draw_likelihood
from bayesind.numerics.logs import normalised

# The log weights of some consecutive masks.
Block = Float[np.ndarray, " mask"]

MOST_LISTED = 32
# The most categories for which all 2^n weights are ever worked out one by one on the host.
MOST_TABULATED = 26
OTHER_PRIORS = "Use fewer, or a `tree`, `features` or `hypotheses` prior, which take thousands."


class Listing(NamedTuple):
    """Some of a space's hypotheses."""

    members: Bool[np.ndarray, "hypothesis category"]
    log_prior: Float[np.ndarray, " hypothesis"]


def check_table_size(n: int, most: int, remedy: str = OTHER_PRIORS) -> None:
    """Refuse to visit all 2^n hypotheses if n is over the limit."""
    if n > most:
        cost = f"{2 ** (n - 27):,} GiB as float64" if 27 <= n < 64 else f"2^{n + 3} bytes"
        raise InputError(
            f"A table over {n} categories has 2^{n} hypotheses ({cost}), and each category "
            f"doubles the time; the limit here is {most} categories. {remedy}"
        )


def list_all(log_weights: Float[np.ndarray, " mask"], n: int) -> Listing:
    """All 2^n hypotheses in the order of Heit's first table, which starts with the full set."""
    members = sets.unpack(np.arange(2**n, dtype=np.uint64)[:, None], n)
    order = np.lexsort(~members.T[::-1])
    return Listing(members[order], normalised(log_weights)[order])


def list_best(
    blocks: Iterable[tuple[int, Block]], n: int, k: int, query: Queries, theta: float
) -> Listing:
    """The k most probable hypotheses given one query, among some blocks with their numbers."""
    masks, log_weights, scores = np.empty(0, np.uint64), np.empty(0), np.empty(0)
    for index, block in blocks:
        # No likelihood exceeds 1, so a weight under the k-th best score cannot reach the top k.
        floor = scores[-1] if len(scores) == k else -np.inf
        low = np.flatnonzero(block > floor)
        new = (index * len(block) + low).astype(np.uint64)
        new_scores = block[low] + log_likelihood(new[:, None], n, query, theta)
        placing = new_scores > floor
        scores = np.append(scores, new_scores[placing])
        kept = best(scores, k)
        masks = np.append(masks, new[placing])[kept]
        log_weights = np.append(log_weights, block[low[placing]])[kept]
        scores = scores[kept]
    return Listing(sets.unpack(masks[:, None], n), log_weights)


def log_likelihood(
    hypotheses: sets.Sets, n: int, query: Queries, theta: float
) -> Float[np.ndarray, " hypothesis"]:
    """log P(premises | h) for one query."""
    agrees = (((hypotheses & query.has) ^ query.has) | (hypotheses & query.lacks) == 0).all(axis=1)
    if not query.most_draws:
        return np.where(agrees, 0.0, -np.inf)
    log_draw = np.log(draw_likelihood(np.arange(n + 1), n, theta))
    return np.where(agrees, query.draws[0] * log_draw[sets.sizes(hypotheses)], -np.inf)


def best(scores: Float[np.ndarray, " hypothesis"], k: int) -> Int[np.ndarray, " best"]:
    """The positions of the k highest scores above -inf, best first."""
    order = np.argsort(-scores, kind="stable")[:k]
    return order[scores[order] > -np.inf]
