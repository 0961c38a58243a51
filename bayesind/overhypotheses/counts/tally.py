"""All that the likelihood needs of the counts: how many groups show each count."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from bayesind.overhypotheses.sequences import log_scale

BLOCK = 4  # rows that a compiled likelihood takes at a time
SMALL = 64  # up to here, a log for each factor a + j is cheaper than Stirling's series


class Tally(NamedTuple):
    """How many groups show each count, with a column per value and a last one for the totals.

    The totals divide the likelihood, so their numbers of groups are negative. The arrays' shapes
    depend only on the shape of the counts, so new data of that shape need no new compilation. Only
    the rows in use are read, so the cost follows the number of distinct counts, not of groups.
    """

    exceeding: Float[np.ndarray, "small column"]
    """Of the small counts, how many exceed 0, 1, 2, ...: the power of a + j in the likelihood."""
    small_rows: int
    """How many rows of `exceeding` are in use."""
    levels: Float[np.ndarray, "level column"]
    """The distinct large counts."""
    repeats: Float[np.ndarray, "level column"]
    """How many groups show each of `levels`."""
    large_rows: int
    """How many rows of `levels` are in use."""
    constant: float
    """What `scaled_log_rising` leaves out for the large counts."""

    @classmethod
    def of(cls, counts: Float[np.ndarray, "group value"], small: int = SMALL) -> "Tally":
        columns = np.column_stack([counts, counts.sum(axis=1)])
        signs = np.append(np.ones(counts.shape[1]), -1)
        exceeding = np.zeros((small, len(signs)))
        levels, repeats = np.zeros((2, -(-len(counts) // BLOCK) * BLOCK, len(signs)))
        constant = log_scale(counts).sum()
        for place, column in enumerate(columns.T):
            distinct, times = np.unique(column[column > 0], return_counts=True)
            times, large = times * signs[place], distinct > small
            few, many = distinct[~large], slice(large.sum())
            exceeding[:, place] = (np.arange(small)[:, None] < few) @ times[~large]
            levels[many, place], repeats[many, place] = distinct[large], times[large]
            constant -= times[~large] @ (few * (np.log1p(few) - 1))
        small_rows, large_rows = (int(rows.any(axis=1).sum()) for rows in (exceeding, repeats))
        return cls(exceeding, small_rows, levels, repeats, large_rows, float(constant))
