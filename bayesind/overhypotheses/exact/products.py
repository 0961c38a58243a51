"""For one value, the product of its groups' rising factorials, as a polynomial for each kind.

A group that shows the value y times contributes the factor `polynomials.rising(y)`.
"""

import numpy as np
from jaxtyping import Float, Int

from bayesind.numerics import polynomials as poly
from bayesind.numerics.polynomials import Polynomials


def over_all_groups(column: Float[np.ndarray, " group"], length: int) -> Polynomials:
    """The product over any number of groups. Equal counts are raised to a power, by squaring."""
    counts, repeats = np.unique(column[column > 1].astype(np.int64), return_counts=True)
    factors = [
        poly.power(poly.rising(count, min(count, length)), repeat, length)
        for count, repeat in zip(counts.tolist(), repeats.tolist(), strict=True)
    ]
    return poly.product(factors, length)


class OverSubsets:
    """The products over many subsets of a few groups, by meeting in the middle.

    The product over every subset of each half of the groups is stored. Indexing by bitmasks of
    groups then gives each mask's product with one more multiplication.
    """

    def __init__(self, column: Float[np.ndarray, " group"], length: int) -> None:
        self.length, self.split = length, len(column) // 2
        self.halves = [self._in_every_subset(half) for half in np.split(column, [self.split])]

    def __getitem__(self, masks: Int[np.ndarray, " subset"]) -> Polynomials:
        low, high = self.halves[0][masks % 2**self.split], self.halves[1][masks >> self.split]
        return poly.trimmed(poly.multiply(poly.trimmed(low), poly.trimmed(high), self.length))

    def _in_every_subset(self, column: Float[np.ndarray, " group"]) -> Polynomials:
        products = poly.ONE
        for count in column.astype(np.int64).tolist():
            factor = poly.rising(count, min(count, self.length))
            joined = poly.multiply(products, factor, self.length)
            padding = np.full((len(products), joined.shape[1] - products.shape[1]), -np.inf)
            products = np.vstack([np.hstack([products, padding]), joined])
        return products
