"""All that the likelihood needs of the counts: how many groups show each count."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from bayesind.overhypotheses.sequences import log_scale

BLOCK = 4  # rows that a compiled likelihood takes at a time
SMALL = 64  # up to here, a log for each factor a + j is cheaper than Stirling's series


class Tally(NamedTuple):
    """A column per value and a last one for the groups' totals, whose repeats are negative.

    The shapes follow from the table's alone, so new data compile nothing. Only the rows in use
    are ever read, so the cost follows the number of distinct counts and not that of groups.
    """

    exceeding: Float[np.ndarray, "small column"]
    """Of the small counts, how many exceed 0, 1, 2, ...: the power of a + j in the likelihood."""
    small_rows: int
    levels: Float[np.ndarray, "level column"]
    """The distinct large counts."""
    repeats: Float[np.ndarray, "level column"]
    large_rows: int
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
