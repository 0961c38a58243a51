"""Sum quickly, bound the error, and redo by a safer route whatever fails the bound.

A quick route may underflow or cancel. It bounds what each of its sums can have lost, and
`is_accurate` compares that bound with the one tolerance. `first_accurate` then passes only the
doubtful items on to the next route.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

# The largest relative error that a quick route may leave in a sum.
TOLERANCE = 4e-13


class Estimate(NamedTuple):
    """What a route gives for the items that it was asked about."""

    values: Float[np.ndarray, "item ..."]
    accurate: Bool[np.ndarray, " item"] | bool = True


def is_accurate(
    log_sums: Float[np.ndarray, " item"], log_errors: Float[np.ndarray, " item"] | float
) -> Bool[np.ndarray, " item"]:
    """Whether each sum is within the tolerance, given the log of a bound on its absolute error.

    A sum of 0 passes only if its bound is 0 too, and a NaN never does.
    """
    return log_errors <= log_sums + math.log(TOLERANCE)


def first_accurate(
    routes: Iterable[Callable[[Int[np.ndarray, " item"]], Estimate]],
    items: Int[np.ndarray, " item"],
    results: Float[np.ndarray, "result ..."],
) -> Float[np.ndarray, "result ..."]:
    """Fill `results[items]`, each item from the first route that is accurate for it.

    A route takes the numbers of the items that are still open. The last must always be accurate.
    """
    for route in routes:
        if not len(items):
            break
        results[items], accurate = route(items)
        items = items[:0] if accurate is True else items[~np.asarray(accurate)]
    return results
