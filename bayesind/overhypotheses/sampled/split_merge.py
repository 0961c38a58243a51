"""A Metropolis move that splits one kind or merges two, with their parameters integrated out.

Moving one group at a time seldom does either. As in Jain and Neal (2004), two groups chosen at
random anchor the two sides. Here soft clustering, not Gibbs scans, proposes the side of the rest.
"""

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import expit, gammaln

from bayesind.overhypotheses.sampled.restaurant import Restaurant, Statistics

Labels = Int[np.ndarray, " group"]
# For the groups that the move involves besides its two anchors: statistics, and a number each.
Others = Float[np.ndarray, "other statistic"]
ByOther = Float[np.ndarray, " other"]

REFINEMENTS = 3  # steps of soft clustering for each proposal


def split_or_merge(
    restaurant: Restaurant, statistics: Statistics, kind: Labels, rng: np.random.Generator
) -> Labels:
    """Pick two groups, and propose to split their kind if they share one, or else to merge.

    Returns each group's kind after the move, which may leave gaps in the labels.
    """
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
    # Relabel the second anchor and its followers.
    involved[involved], involved[second] = follows, True
    return np.where(involved, kind.max() + 1 if splitting else kind[first], kind)


def _log_odds(restaurant: Restaurant, anchors: Statistics, others: Others) -> ByOther:
    """The log odds that each other group goes with the second anchor, by soft clustering."""
    one, other = restaurant.coefficients(anchors)
    whole = others.sum(axis=0)
    for _ in range(REFINEMENTS):
        followers = expit(others @ (other - one)) @ others
        one, other = restaurant.coefficients(anchors + np.array([whole - followers, followers]))
    return others @ (other - one)


def _log_proposal(log_odds: ByOther, follows: Bool[np.ndarray, " other"]) -> float:
    """The log probability of proposing the split in which `follows` go with the second anchor.

    It is an equal mixture of the proposal that uses `log_odds` and the one that ignores the data.
    """
    informed = -np.logaddexp(0, np.where(follows, -log_odds, log_odds)).sum()
    size, moved = len(follows), follows.sum()
    blind = gammaln(1 + moved) + gammaln(1 + size - moved) - gammaln(2 + size)
    return np.logaddexp(informed, blind) - np.log(2)
