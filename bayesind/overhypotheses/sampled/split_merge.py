"""A Metropolis move that splits one kind or merges two, with their parameters integrated out."""

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import expit, gammaln

from bayesind.overhypotheses.sampled.restaurant import Restaurant, Statistics

REFINEMENTS = 3


def split_or_merge(
    restaurant: Restaurant,
    statistics: Statistics,
    kind: Int[np.ndarray, " group"],
    rng: np.random.Generator,
) -> Int[np.ndarray, " group"]:
    """Pick two groups. If they share a kind, propose to part it around them; if not, to merge."""
    first, second = rng.integers([len(kind), len(kind) - 1])
    second += second >= first
    involved = (kind == kind[first]) | (kind == kind[second])
    involved[[first, second]] = False
    others, anchors = statistics[involved], statistics[[first, second]]
    log_odds = _log_odds(restaurant, anchors, others)

    splitting = kind[first] == kind[second]
    if splitting:
        # Half of the proposals ignore the data: only they can undo the merging of two like kinds.
        chance = expit(log_odds) if rng.random() < 0.5 else rng.random()
        follows = rng.random(len(others)) < chance
    else:
        follows = kind[involved] == kind[second]
    parts = anchors + np.array([~follows, follows]) @ others
    one, other, whole = restaurant.log_weight(np.vstack([parts, parts.sum(axis=0)]))
    log_ratio = one + other - whole - _log_proposal(log_odds, follows)
    if -rng.standard_exponential() >= (log_ratio if splitting else -log_ratio):
        return kind
    involved[involved], involved[second] = follows, True
    return np.where(involved, kind.max() + 1 if splitting else kind[first], kind)


def _log_odds(
    restaurant: Restaurant, anchors: Statistics, others: Float[np.ndarray, "other statistic"]
) -> Float[np.ndarray, " other"]:
    """That each group goes with the second anchor, by a few steps of soft clustering."""
    one, other = restaurant.slopes(anchors)
    whole = others.sum(axis=0)
    for _ in range(REFINEMENTS):
        followers = expit(others @ (other - one)) @ others
        one, other = restaurant.slopes(anchors + np.array([whole - followers, followers]))
    return others @ (other - one)


def _log_proposal(
    log_odds: Float[np.ndarray, " other"], follows: Bool[np.ndarray, " other"]
) -> float:
    informed = -np.logaddexp(0, np.where(follows, -log_odds, log_odds)).sum()
    size, moved = len(follows), follows.sum()
    blind = gammaln(1 + moved) + gammaln(1 + size - moved) - gammaln(2 + size)
    return np.logaddexp(informed, blind) - np.log(2)
