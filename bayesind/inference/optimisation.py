"""Minimising by L-BFGS (Liu & Nocedal 1989), with a backtracking line search (Armijo 1966).

optax supplies the directions. The line search runs outside `jit`, so that the objective is compiled
once, and not again inside each of the search's loops.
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
# A step changes no coordinate by more than the first of these. The line search gives up at the
# second.
LONGEST_STEP = 2.0
SHORTEST_STEP = 1e-6
# The descent has stalled when a step lowers the value by no more than this share of it.
LEAST_GAIN = 1e-8


def minimise(objective: Objective, size: int) -> tuple[Vector, bool]:
    """Descend from the origin to a local minimum. Returns the point, and whether it converged.

    `objective` gives a value, which must not be negative, and its gradient. Its `size` coordinates
    should be scaled so that a step of 1 is a large change.
    """
    start, update = _lbfgs()
    x = np.zeros(size)
    value, gradient = objective(x)
    state, restarted = start(x), True
    for _ in range(MOST_STEPS):
        if not gradient.any():
            return x, True
        direction, state = update(gradient, state, x)
        step = -gradient / np.abs(gradient).max() / 4 if restarted else -np.asarray(direction)
        step *= LONGEST_STEP / max(np.abs(step).max(), LONGEST_STEP)
        gain = 0.0
        while step @ gradient < 0 and np.abs(step).max() > SHORTEST_STEP:
            new_value, new_gradient = objective(x + step)
            if new_value <= value + 1e-4 * step @ gradient and np.isfinite(new_gradient).all():
                gain, x, value, gradient = value - new_value, x + step, new_value, new_gradient
                break
            step /= 4
        stalled = gain <= LEAST_GAIN * value
        if stalled and restarted:
            return x, True
        # L-BFGS's estimate of the curvature may have caused the stall, so restart it with a step of
        # steepest descent. Only a stall on that step counts as convergence.
        state, restarted = start(x) if stalled else state, stalled
    return x, False


@functools.cache
def _lbfgs() -> tuple[Callable[..., Any], Callable[..., Any]]:
    """optax's compiled `init` and `update`. optax is slow to import, so it is loaded here."""
    import optax

    scaling = optax.scale_by_lbfgs()
    return jax.jit(scaling.init), jax.jit(scaling.update)
