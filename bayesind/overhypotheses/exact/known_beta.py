"""p(counts | alpha) where beta is fixed by the user, which needs no polynomials."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float

from bayesind.numerics.quadrature import Nodes
from bayesind.numerics.rising import scaled_log_rising
from bayesind.overhypotheses.counts.tally import Tally
from bayesind.overhypotheses.sequences import log_sets


class KnownBeta:
    """A stand-in for `Likelihood`, with the same methods, when all groups are of one kind."""

    def __init__(self, counts: Float[np.ndarray, "group value"], beta: np.ndarray) -> None:
        tally = Tally.of(counts, small=0)
        self.levels, self.repeats = (x[: tally.large_rows] for x in (tally.levels, tally.repeats))
        self.beta, self.places = beta, slice(None)

    def __call__(self, log_alpha: Nodes) -> Float[np.ndarray, "1 node"]:
        shares = np.append(self.beta, 1.0)
        terms = (scaled_log_rising(alpha * shares, self.levels) for alpha in np.exp(log_alpha))
        return np.array([[np.vdot(self.repeats, term) for term in terms]])

    def mean_beta(self, log_alpha: Nodes) -> Float[np.ndarray, "1 node value"]:
        return np.tile(self.beta, (1, len(log_alpha), 1))

    def log_sets(self, value: int, size: int, log_alpha: Nodes) -> Iterator[np.ndarray]:
        yield from log_sets(np.exp(log_alpha), self.beta[[value]], size).T[:, None]

    def sample_beta(self, log_alpha: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.mean_beta(log_alpha)[0]
