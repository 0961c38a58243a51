"""Whether more means more alike, and how alike a category is to itself.

Distances that are read as similarities reverse every result. This is a matter of meaning and not of
layout, so it is checked for DataFrames as well as files.
"""

import re

import numpy as np
from jaxtyping import Float

from bayesind.tables import Table, declare

Square = Float[np.ndarray, "category category"]

# A missing diagonal lies above the largest similarity by this share of the similarities' range.
MARGIN = 0.1
# The triangle inequality is tested on this many categories, with this share of the range to spare.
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
        remedy += " and use covariance_from_similarity" * (table.role == "covariance")
        raise table.doubt(
            f"{table.source}: {sign}, so these look like distances. {remedy}. If more means more "
            f"alike, {declare(holds='similarities')}."
        )
    if len(given) and table.role != "covariance" and (_is_low(given, others) or not given.any()):
        own[:], given = np.nan, given[:0]  # such a diagonal only fills its place
    top = others.max()
    above = 1.0 if top < 1 else top + MARGIN * (np.ptp(others) or top)
    np.fill_diagonal(values, np.nan_to_num(own, nan=max(given[given > top], default=above)))
    return values


def _sign_of_distances(values: Square, own: np.ndarray, others: np.ndarray, heading: str) -> str:
    """What shows that the values are distances, or "" if nothing does."""
    if len(own):
        return "each category is less like itself than like others" * _is_low(own, others)
    if re.search(r"dis(t|sim)", heading, re.IGNORECASE):
        return f"the values are headed {heading!r}"
    # Distances obey the triangle inequality. Similarities may too if their range is narrow, but
    # then so does their mirror image.
    step = -(-len(values) // MOST_TESTED)
    some, slack = values[::step, ::step], SLACK * np.ptp(others)
    mirrored = others.max() + others.min() - some
    obeys = others.min() >= 0 and _is_metric(some, slack) and not _is_metric(mirrored, slack)
    return "the values obey the triangle inequality" * bool(obeys)


def _is_low(own: np.ndarray, others: np.ndarray) -> bool:
    """Whether the diagonal is below most of the values. A sparse table's zeros are not."""
    above = others > own.max()
    return bool(above.mean() > 0.5 if others.min() >= 0 else above.all())


def _is_metric(values: Square, slack: float) -> bool:
    """Whether no detour is shorter than the direct way. The NaN on the diagonal never counts."""
    return not (values[:, :, None] + values[None, :, :] < values[:, None, :] - slack).any()
