"""What a space offers if its sums can only be estimated. `estimation.py` turns that into errors."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, UInt64

from bayesind.induction.queries import Queries
from bayesind.induction.spaces.space import Route, Space
from bayesind.numerics.accuracy import Estimate

# The number of independent estimates of each sum, whose spread gives a standard error.
REPLICATES = 64
# An estimate with a larger relative error is unresolved: a few draws decide it, so that even its
# error cannot be trusted.
LARGEST_ERROR = 0.1

# Independent and unbiased estimates of some masses, as logs.
Replicated = Float[np.ndarray, "query replicate"]


def log_mean(estimates: Replicated) -> Float[np.ndarray, " query"]:
    with np.errstate(invalid="ignore"):
        return np.logaddexp.reduce(estimates, axis=1) - np.log(estimates.shape[1])


def relative_error(estimates: Replicated) -> Float[np.ndarray, " query"]:
    """The standard error of each mean, as a share of it. It is infinite for a mean of 0."""
    with np.errstate(invalid="ignore"):
        spread = np.exp(estimates - log_mean(estimates)[:, None]).std(axis=1, ddof=1)
    return np.nan_to_num(spread / np.sqrt(estimates.shape[1]), nan=np.inf)


class Draws(NamedTuple):
    """Hypotheses that agree with one query, one replicate after another.

    The mean of their weights estimates the query's mass.
    """

    log_weights: Float[np.ndarray, " draw"]
    hypotheses: UInt64[np.ndarray, "draw word"]


class Sampled(Space):
    @property
    def is_exact(self) -> bool:
        return False

    @abstractmethod
    def replicated(self, queries: Queries, theta: float) -> Replicated:
        """Estimates of what `log_mass` stands for."""

    @abstractmethod
    def drawn(self, queries: Queries, theta: float) -> Iterator[tuple[int, Draws]]:
        """Each query's number and draws, in any order. No query may contradict itself."""

    def routes(self, queries: Queries) -> list[Route]:
        return [lambda *asked: Estimate(log_mean(self.replicated(*asked)))]
