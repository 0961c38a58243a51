"""The probability of a group's sequence of observations, with its theta integrated out.

With theta ~ Dirichlet(a), a sequence that shows value v y_v times, n in all, has the probability
prod_v (a_v)_{y_v} / (sum_v a_v)_n, where (a)_n is the rising factorial. This is the
Dirichlet-multinomial distribution without its multinomial coefficient.
"""

from typing import Any

import numpy as np
from jaxtyping import Float

from bayesind.numerics.rising import scaled_log_rising

# Shapes that recur in this package. Each is for one dimension.
CountArray = Float[np.ndarray, "group value"]
ByValue = Float[np.ndarray, " value"]
BatchByValue = Float[np.ndarray, "... value"]


def log_scale(counts: Float[np.ndarray, "*group value"]) -> Float[Any, "*group"]:
    """The term of the log probability that `scaled_log_rising` omits. Only counts enter it."""
    totals = counts.sum(axis=-1, keepdims=True)
    return -(counts * np.log1p((totals - counts) / (counts + 1))).sum(axis=-1)


def log_sequence(weights: BatchByValue, counts: BatchByValue) -> Float[np.ndarray, "..."]:
    """The log probability of one sequence with these counts, when theta ~ Dirichlet(weights)."""
    rising = scaled_log_rising(weights, counts).sum(axis=-1)
    return rising - scaled_log_rising(weights.sum(axis=-1), counts.sum(axis=-1)) + log_scale(counts)


def log_sets(
    alpha: Float[np.ndarray, "*draw"], share: Float[np.ndarray, "*#draw"], size: int
) -> Float[np.ndarray, "*draw members"]:
    """log E[theta^s (1 - theta)^(size - s)] for s = 0..size.

    Here theta ~ Beta(alpha share, alpha (1 - share)). The expectation is the probability that a
    given s of a new group's `size` members have a value, and that the others do not.
    """
    members = np.arange(size + 1.0)
    weights = alpha[..., None] * np.stack([share, 1 - share], axis=-1)
    return log_sequence(weights[..., None, :], np.stack([members, size - members], axis=-1))
