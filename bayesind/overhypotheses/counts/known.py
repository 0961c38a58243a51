"""Labels that say which kind some of the groups are of."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Int

from bayesind.errors import InputError
from bayesind.overhypotheses.counts.counts import Counts
from bayesind.overhypotheses.counts.reading import key

# Each group's label, numbered from 0, and -1 where its kind is not known.
Known = Int[np.ndarray, " group"]


def read_known(
    known: Mapping[Any, Any] | pd.Series | None, counts: Counts
) -> tuple[Known, dict[int, Any]]:
    """From a mapping of groups to labels, in which a missing value stands for no label.

    It also returns the labels as the user wrote them, by the position of the group.
    """
    labels = np.full(len(counts.groups), -1)
    numbers: dict[str, int] = {}
    written = {}
    if not isinstance(known, Mapping | pd.Series | None):
        raise InputError("known must map groups to labels, such as {'robin': 'bird'}.")
    places = {key(name): place for place, name in enumerate(counts.groups)}
    for group, label in () if known is None else known.items():
        place = places[key(group)] if key(group) in places else counts.find_group(group)
        if not pd.api.types.is_scalar(label):
            raise InputError(f"known gives {group!r} the label {label!r}. Give it one name.")
        if pd.isna(label) or label == "":
            continue
        number = numbers.setdefault(key(label), len(numbers))
        if labels[place] not in (-1, number):
            raise InputError(f"known gives {group!r} two labels. Keep one.")
        labels[place], written[place] = number, label
    return labels, written
