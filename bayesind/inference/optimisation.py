"""Minimising with optax's L-BFGS directions.

The line search runs outside `jit`, so that a model is compiled once and not into each loop of it.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

Vector = Float[np.ndarray, " coordinate"]
Objective = Callable[[Vector], tuple[float, Vector]]

MOST_STEPS = 500
LONGEST_STEP = 2.0
SHORTEST_STEP = 1e-6
LEAST_GAIN = 1e-8


def minimise(objective: Objective, size: int) -> tuple[Vector, bool]:
    """Where a descent from the origin ends, and whether it had settled there."""
    start, update = _lbfgs()
    x = np.zeros(size)
    value, gradient = objective(x)
    state, fresh = start(x), True
    for _ in range(MOST_STEPS):
        if not gradient.any():
            return x, True
        direction, state = update(gradient, state, x)
        step = -gradient / np.abs(gradient).max() / 4 if fresh else -np.asarray(direction)
        step *= LONGEST_STEP / max(np.abs(step).max(), LONGEST_STEP)
        gain = 0.0
        while step @ gradient < 0 and np.abs(step).max() > SHORTEST_STEP:
            new_value, new_gradient = objective(x + step)
            if new_value <= value + 1e-4 * step @ gradient and np.isfinite(new_gradient).all():
                gain, x, value, gradient = value - new_value, x + step, new_value, new_gradient
                break
            step /= 4
        stalled = gain <= LEAST_GAIN * value
        if stalled and fresh:
            return x, True
        # The remembered curvature may be to blame, so a stall is checked along the gradient.
        state, fresh = start(x) if stalled else state, stalled
    return x, False


@functools.cache
def _lbfgs() -> tuple[Callable[..., Any], Callable[..., Any]]:
    import optax

    scaling = optax.scale_by_lbfgs()
    return jax.jit(scaling.init), jax.jit(scaling.update)
