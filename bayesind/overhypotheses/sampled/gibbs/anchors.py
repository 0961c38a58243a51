"""Which two groups anchor an attempt to split or merge.

Two groups picked at random are seldom in one small kind, or in two kinds that might merge. So one
is picked at random, and the other among its neighbours. The choice does not depend on the kinds,
so it leaves the Metropolis ratio as it is.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Int
from scipy.spatial.distance import cdist

from bayesind.overhypotheses.sampled.gibbs.data import Data

# A group's neighbours are ranked among at most so many others.
MOST_RANKED = 1024
# The neighbour of rank r is picked with a chance in proportion to 1 / (r + NEAREST). Kinds of every
# size then get about the same attention.
NEAREST = 8


class Anchors(NamedTuple):
    free: Int[np.ndarray, " free"]
    """The groups of unknown kind."""
    neighbours: Int[np.ndarray, "free rank"]

    @classmethod
    def of(cls, data: Data, rng: np.random.Generator) -> "Anchors":
        rows, free = np.asarray(data.sketch.rows), np.flatnonzero(data.is_free)
        others = rng.permutation(len(rows))[:MOST_RANKED]
        distances = cdist(rows[free], rows[others], "sqeuclidean")
        distances[free[:, None] == others] = np.inf
        # The last is the group itself, or if that was not picked, the one that is least like it.
        return cls(free, others[distances.argsort(axis=1)[:, :-1]])

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Int[np.ndarray, "... 2"]:
        """Pairs of a neighbour and its free group."""
        own = rng.integers(max(len(self.free), 1), size=shape)
        # This inverts the distribution function of the ranks.
        growth = (1 + self.neighbours.shape[1] / NEAREST) ** rng.random(shape)
        ranks = (NEAREST * (growth - 1)).astype(int).clip(0, self.neighbours.shape[1] - 1)
        return np.stack([self.neighbours[own, ranks], self.free[own]], axis=-1)
