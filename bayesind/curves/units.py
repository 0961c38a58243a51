"""Standard units, in which fits are computed so that the user's units cost no digits."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float


class Units(NamedTuple):
    """The change from the user's units to standard ones: value / scale - centre.

    Where the scale is a power of two, dividing by it is exact.
    """

    scale: Float[np.ndarray, " set"]
    centre: Float[np.ndarray, " set"]

    def standard(self, values: Float[np.ndarray, "... #set"]) -> Float[np.ndarray, "... #set"]:
        return values / self.scale - self.centre

    def original(self, values: Float[np.ndarray, "... #set"]) -> Float[np.ndarray, "... #set"]:
        return (values + self.centre) * self.scale


def power_of_two(low: Any, high: Any) -> Any:
    """The scale that brings values within (-2, 2), where squares neither overflow nor vanish."""
    return np.ldexp(0.5, np.frexp(np.maximum(high, -low))[1])
