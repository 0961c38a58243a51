"""Standard units, in which fits are computed so that the user's units cost no digits."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float


class Units(NamedTuple):
    """Standard units: value / scale - centre. A power of two as the scale loses no digit."""

    scale: Float[np.ndarray, " set"]
    centre: Float[np.ndarray, " set"]

    def standard(self, values: Float[np.ndarray, "... #set"]) -> Float[np.ndarray, "... #set"]:
        return values / self.scale - self.centre

    def original(self, values: Float[np.ndarray, "... #set"]) -> Float[np.ndarray, "... #set"]:
        return (values + self.centre) * self.scale
