"""Two ways to add and multiply probabilities, so that a sum is written once and runs in either.

`LINEAR` works on the probabilities themselves. It is fast, but a number below 2^-1022 underflows to
0. `LOGARITHMIC` works on their logs, where nothing underflows, but every addition costs an `exp`.
They are the probability semiring and the log semiring. `accuracy.py` chooses between their results.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

import jax
from jaxtyping import Array

from bayesind.numerics.arrays import namespace
from bayesind.numerics.logs import log_add, log_sum, safe_log


@jax.tree_util.register_static
@dataclass(frozen=True, eq=False)
class Arithmetic:
    """It can be passed to a compiled function, which is then compiled once for each of the two."""

    from_log: Callable[..., Array]
    to_log: Callable[..., Array]
    add: Callable[..., Array]
    times: Callable[..., Array]
    total: Callable[[Array, int], Array]
    """The sum along an axis."""
    keep: Callable[..., Array]
    """`keep(mask, x)` is x where the mask is true, and a probability of zero elsewhere."""
    speed: int
    """Roughly how many of its steps take as long as one step in logs."""
    log_underflow: float
    """The log of the most that one step can lose to underflow."""

    @property
    def log_lost(self) -> float:
        """The same for a whole sum of up to 2^40 steps, if none magnifies an earlier loss."""
        return self.log_underflow + 40 * math.log(2)


LINEAR = Arithmetic(
    from_log=lambda x: namespace(x).exp(x),
    to_log=safe_log,
    add=lambda first, *others: sum(others, first),
    times=operator.mul,
    total=lambda x, axis: x.sum(axis),
    keep=lambda mask, x: mask.astype(float) * x,
    speed=4,
    log_underflow=-1022 * math.log(2),
)
LOGARITHMIC = Arithmetic(
    from_log=lambda x: x,
    to_log=lambda x: x,
    add=log_add,
    times=operator.add,
    total=log_sum,
    keep=lambda mask, x: namespace(mask, x).where(mask, x, -math.inf),
    speed=1,
    log_underflow=-math.inf,
)
