"""A prior over the members of a new group, learned from the counts of other groups."""

from collections.abc import Hashable, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from jaxtyping import Float

from bayesind.errors import InputError
from bayesind.induction.priors.table import table
from bayesind.induction.sets import check_categories
from bayesind.induction.spaces.listing import check_table_size
from bayesind.induction.spaces.table.stored import MOST_STORED, StoredTable


@runtime_checkable
class Overhypothesis(Protocol):
    """What this prior needs of a fit. It is a protocol so that the two models stay apart."""

    def log_set_probabilities(
        self, size: int, value: Hashable, dimension: Hashable | None = None
    ) -> Float[np.ndarray, " members"]: ...


def overhypothesis(
    fit: Overhypothesis,
    individuals: Sequence[str],
    value: Hashable,
    dimension: Hashable | None = None,
) -> StoredTable:
    """Which members of a new group have a value: s of m weigh E[theta^s (1 - theta)^(m - s)].

    Args:
        fit: the result of `fit_overhypothesis` or `fit_kinds`.
        individuals: names for the m members, which are the prior's categories.
        value: the property, as one of the fit's values.
        dimension: that value's dimension, if the fit has several.
    """
    if not isinstance(fit, Overhypothesis):
        raise InputError(
            f"fit must be the result of fit_overhypothesis or fit_kinds, not {type(fit).__name__}."
        )
    names = check_categories(individuals)
    check_table_size(len(names), MOST_STORED)
    by_size = fit.log_set_probabilities(len(names), value, dimension)
    log_weights: Any = by_size[np.bitwise_count(np.arange(2 ** len(names), dtype=np.uint32))]
    return table(names, log_weights)
