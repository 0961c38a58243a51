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
