"""Random draws that stay right where NumPy's own underflow."""

import numpy as np
from jaxtyping import Float, Int
from scipy.special import softmax


def log_gamma(shape: Float[np.ndarray, "*s"], rng: np.random.Generator) -> Float[np.ndarray, "*s"]:
    """The log of a Gamma variate, which for a shape of 0.001 is itself 0 half of the time."""
    return np.log(rng.standard_gamma(shape + 1)) - rng.standard_exponential(shape.shape) / shape


def dirichlet(
    weights: Float[np.ndarray, "*s value"], rng: np.random.Generator
) -> Float[np.ndarray, "*s value"]:
    return softmax(log_gamma(weights, rng), axis=-1)


def categorical(
    log_weights: Float[np.ndarray, "row option"], rng: np.random.Generator, size: int | None = None
) -> Int[np.ndarray, " draw"]:
    """One option for each row of unnormalised log weights, or `size` of them from a sole row."""
    below = np.exp(log_weights - log_weights.max(axis=1, keepdims=True)).cumsum(axis=1)
    if size is not None:
        return np.searchsorted(below[0], rng.random(size) * below[0, -1], side="right")
    return (below <= rng.random((len(below), 1)) * below[:, -1:]).sum(axis=1)
