"""Which rows a regression uses, and how much each of them counts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from bayesind.curves.columns import Column
from bayesind.errors import InputError, check_choice

MISSING = ("error", "drop")
WIDEST_WEIGHTS = 1e24


class Weights(NamedTuple):
    """A row's noise has a variance in proportion to 1 / its weight."""

    relative: Float[np.ndarray, " row"] | None = None
    """Each weight over their mean. None if no weights were given."""
    mean: float = 1.0

    def of_new(self, weights: Any, rows: int) -> Float[np.ndarray, " new"]:
        """The relative weights of rows to predict, which by default have the mean weight."""
        if weights is None:
            return np.ones(rows)
        given = Column.of("weights", weights)
        given.require((given.values > 0) & (given.values < np.inf), "Give a positive weight.")
        if len(given.values) not in (1, rows):
            raise InputError(f"Give one weight, or one for each of the {rows:,} predictions.")
        return np.broadcast_to(given.values / self.mean, rows)


def usable_rows(
    columns: Sequence[Column], weights: Column | None, missing: str
) -> tuple[list[Column], Weights, int, dict[str, int]]:
    """The columns without any rows that have a gap or no weight; how many rows those were; and how
    many gaps each column has, the most first."""
    check_choice("missing", missing, MISSING)
    given, kept = [*columns, *([weights] if weights else [])], np.ones(len(columns[0].values), bool)
    gaps = {}
    for column in given:
        if len(column.values) != len(kept):
            raise InputError(
                f"{columns[0].name} has {len(kept):,} points and {column.name} has "
                f"{len(column.values):,}. Give each point one of each."
            )
        if not (finite := np.isfinite(column.values)).all():
            column.require(~np.isinf(column.values), "Give a finite number, or leave it empty.")
            if missing == "error":
                column.require(finite, 'Fill it in, or leave such rows out with missing="drop".')
            kept &= finite
            gaps[column.name] = int(len(kept) - finite.sum())
    gaps = dict(sorted(gaps.items(), key=lambda each: -each[1]))
    if weights:
        weights.require(~(weights.values < 0), "A weight cannot be negative.")
        kept &= weights.values > 0
    if left_out := int(len(kept) - kept.sum()):
        given = [column.only(np.flatnonzero(kept)) for column in given]
    if not weights or not kept.any():
        return given[: len(columns)], Weights(), left_out, gaps
    *used, weights = given
    shares = weights.values / weights.values.max()
    remedy = f"It is under {1 / WIDEST_WEIGHTS:g} of the largest weight. Make it 0."
    weights.require(shares >= 1 / WIDEST_WEIGHTS, remedy)
    return (
        used,
        Weights(shares / shares.mean(), weights.values.max() * shares.mean()),
        left_out,
        gaps,
    )
