"""Whether more means more alike, and how alike a category is to itself.

Distances that are read as similarities reverse every result. This is a matter of meaning and not of
layout, so it is checked for DataFrames as well as files.
"""

import itertools
import re

import numpy as np
from jaxtyping import Float

from bayesind.errors import InputError
from bayesind.tables import Table, declare, fold

Square = Float[np.ndarray, "category category"]

# A missing diagonal lies above the largest similarity by this share of the similarities' range.
MARGIN = 0.1
# Triangles are tested among this many categories, with this share of the range to spare.
MOST_TESTED, SLACK = 60, 0.02


def as_similarities(table: Table, values: Square, heading: str) -> Square:
    """The similarities that a table's values stand for, with a diagonal where it has NaN.

    `heading` is the name that the table gives its values, if any.
    """
    own, others = values.diagonal().copy(), values[~np.eye(len(values), dtype=bool)]
    given, holds = own[~np.isnan(own)], table.declared.holds
    if not len(others):
        return np.where(np.isnan(values) | (values == 0), 1.0, values)
    if holds == "distances":
        if len(given) and given.min() > np.median(others):
            raise table.doubt(
                f"{table.source}: each category is further from itself than from most others, so "
                f"these are no distances. For similarities, {declare(holds='similarities')}."
            )
        np.fill_diagonal(values, np.nan_to_num(own, nan=min(others.min(), 0.0)))
        return values.max() - values
    if not holds and (sign := _sign_of_distances(values, given, others, heading)):
        remedy = f"If they are, {declare(holds='distances')}"
        if table.role == "covariance":
            remedy = "If they are, give them to covariance_from_similarity, in Python or a config"
        raise table.doubt(
            f"{table.source}: {sign}, so these look like distances. {remedy}. If more means more "
            f"alike, {declare(holds='similarities')}."
        )
    if len(given) and table.role != "covariance" and (_is_low(given, others) or not given.any()):
        own[:], given = np.nan, given[:0]  # such a diagonal only fills its place
    top = others.max()
    if table.role == "covariance" and top > 1 and np.isnan(own).any():
        raise InputError(f"{table.source} lacks some variances. Fill in its diagonal.")
    above = 1.0 if top < 1 else top + MARGIN * (np.ptp(others) or top)
    np.fill_diagonal(values, np.nan_to_num(own, nan=max(given[given > top], default=above)))
    return values


def names_distances(heading: str) -> bool:
    return bool(re.search(r"\bdist(ance)?s?\b|dissim", fold(heading)))


def _sign_of_distances(values: Square, own: np.ndarray, others: np.ndarray, heading: str) -> str:
    """What shows that the values are distances, or "" if nothing does."""
    if len(own):
        return "each category is less like itself than like others" * _is_low(own, others)
    if names_distances(heading):
        return f"the values are headed {heading!r}"
    if "simil" in fold(heading) or others.min() < 0 or len(values) < 3:
        return ""
    step = -(-len(values) // MOST_TESTED)
    some = values[::step, ::step]
    a, b, c = np.array(list(itertools.combinations(range(len(some)), 3))).T
    short, middle, long = np.sort([some[a, b], some[b, c], some[a, c]], axis=0)
    # Distances obey the triangle inequality. Similarities may too if their range is narrow, but
    # then they still do with their order reversed.
    slack, ends = SLACK * np.ptp(others), others.max() + others.min()
    if (short + middle >= long - slack).all() and (middle + long - short > ends + slack).any():
        return "the values obey the triangle inequality"
    # Two close categories are about equally far from a third. So among three distances the smallest
    # tends to stand apart, and among three similarities the largest.
    by_chance = 0.05 + 0.6 / np.sqrt(len(some) * (len(some) - 1) / 2)
    apart = len(some) > 3 and (2 * middle - short - long).sum() > by_chance * (long - short).sum()
    return "among three categories the smallest value tends to stand apart" * bool(apart)


def _is_low(own: np.ndarray, others: np.ndarray) -> bool:
    """Whether the diagonal is below most of the values. A sparse table's zeros are not."""
    above = others > own.max()
    return bool(above.mean() > 0.5 if others.min() >= 0 else above.all())
