"""Random draws made in logs, which stay right where NumPy's own would underflow."""

import numpy as np
from jaxtyping import Float, Int
from scipy.special import softmax

Vectors = Float[np.ndarray, "*batch value"]


def log_gamma(shape: Float[np.ndarray, "*s"], rng: np.random.Generator) -> Float[np.ndarray, "*s"]:
    """The log of a Gamma(shape) draw. At a shape of 0.001, half of the draws would round to 0.

    It uses Gamma(a) = Gamma(a + 1) U^(1/a), with U uniform (Marsaglia and Tsang 2000).
    """
    return np.log(rng.standard_gamma(shape + 1)) - rng.standard_exponential(shape.shape) / shape


def dirichlet(weights: Vectors, rng: np.random.Generator) -> Vectors:
    """A Dirichlet draw for each vector of weights, however small they are."""
    return softmax(log_gamma(weights, rng), axis=-1)


def categorical(
    log_weights: Float[np.ndarray, "row option"], rng: np.random.Generator, size: int | None = None
) -> Int[np.ndarray, " draw"]:
    """Draw an index for each row of unnormalised log weights, or `size` from a single row."""
    cumulative = np.exp(log_weights - log_weights.max(axis=1, keepdims=True)).cumsum(axis=1)
    if size is not None:
        return np.searchsorted(cumulative[0], rng.random(size) * cumulative[0, -1], side="right")
    return (cumulative <= rng.random((len(cumulative), 1)) * cumulative[:, -1:]).sum(axis=1)


def thinned(
    weights: Float[np.ndarray, " item"], most: int
) -> tuple[Int[np.ndarray, " kept"], Float[np.ndarray, " kept"]]:
    """At most so many of the items, with weights that stand for all of them.

    Heavy items keep their weights. The others are sampled at even steps of their running total
    (optimal resampling; Fearnhead and Clifford 2003).
    """
    (kept,) = np.nonzero(weights)
    if len(kept) <= most:
        return kept, weights[kept]
    ordered = np.partition(weights, len(weights) - most)
    leading = np.sort(ordered[-most:])
    # If the i + 1 lightest of these are sampled along with the rest, each draw stands for steps[i].
    steps = (ordered[:-most].sum() + leading.cumsum()) / np.arange(1, most + 1)
    step = steps.min()
    (heavy,), total = np.nonzero(weights > step), np.where(weights > step, 0, weights).cumsum()
    draws = max(most - len(heavy), 1)
    light = np.searchsorted(total, (np.arange(draws) + 0.5) * total[-1] / draws)
    return np.append(heavy, light), np.append(weights[heavy], np.full(draws, total[-1] / draws))
