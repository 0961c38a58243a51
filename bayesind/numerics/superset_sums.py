"""Sums over subcubes by look-up, for a few at a time on weights that are used again and again.

One pass (Yates's algorithm, also called the fast zeta transform) stores for every mask the weight
of all the masks that contain it. A subcube with some bits fixed at 0 then follows by inclusion and
exclusion. That subtracts, so it can lose digits, and every answer comes with a bound on its error.
"""

import math

import numpy as np
from jaxtyping import Float, UInt64

from bayesind.numerics.accuracy import Estimate, is_accurate
from bayesind.numerics.arithmetic import LINEAR
from bayesind.numerics.arrays import AnyArray

# Each bit that is fixed at 0 doubles the number of look-ups.
MOST_ZEROS = 6


class SupersetSums:
    """For every mask, the total weight of the masks that contain it. No weight may exceed 1."""

    def __init__(self, log_weights: Float[np.ndarray, " mask"]) -> None:
        self.bits = len(log_weights).bit_length() - 1
        self.sums = np.exp(log_weights)
        for bit in range(self.bits):
            halves = self.sums.reshape(-1, 2, 2**bit)
            halves[:, 0] += halves[:, 1]

    def log_sums(
        self, ones: UInt64[AnyArray, " subcube"], zeros: UInt64[AnyArray, " subcube"]
    ) -> Estimate:
        """The log weight of the masks that have every bit of `ones` set and none of `zeros`."""
        logs, log_errors = np.array(list(map(self._look_up, ones.tolist(), zeros.tolist()))).T
        return Estimate(logs, is_accurate(logs, log_errors))

    def _look_up(self, ones: int, zeros: int) -> tuple[float, float]:
        """The log of one subcube's sum, and the log of a bound on its error."""
        if zeros.bit_count() > MOST_ZEROS:
            return math.nan, math.inf
        terms, subset = [self.sums.item(ones)], zeros
        while subset:
            terms.append((-1) ** subset.bit_count() * self.sums.item(ones | subset))
            subset = (subset - 1) & zeros
        # A stored sum was rounded once for each bit, and each weight in it may have underflowed.
        error = self.bits * 2.0**-53 * sum(map(abs, terms))
        error += len(terms) * 2**self.bits * math.exp(LINEAR.log_underflow)
        total = math.fsum(terms)
        return math.log(total) if total > 0 else math.nan, math.log(error)
