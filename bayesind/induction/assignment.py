"""Which prior scores which rows, where the column `by` picks one of several."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from jaxtyping import Int

from bayesind.errors import InputError, suggestion
from bayesind.induction.arguments.parsing import Arguments
from bayesind.induction.arguments.text import ArgumentText
from bayesind.induction.baselines import Baseline
from bayesind.induction.spaces import Space
from bayesind.tables import check_distinct, fold

# Anything that `evaluate` takes as a prior.
Scorer = Space | Baseline


def rows_by_prior(
    prior: Scorer | Mapping[str, Scorer], given: ArgumentText | Arguments, by: str | None
) -> list[tuple[Scorer, Int[np.ndarray, " _row"]]]:
    """Each prior with its rows. One prior gets them all."""
    for scorer in prior.values() if isinstance(prior, Mapping) else [prior]:
        if not isinstance(scorer, Scorer):
            raise InputError(
                f"prior must come from bayesind.priors, not be {type(scorer).__name__}."
            )
    if isinstance(prior, Mapping) != (by is not None):
        raise InputError("Give one prior, or a mapping of priors and `by`, the column that picks.")
    if not isinstance(prior, Mapping):
        return [(prior, np.arange(len(given)))]
    if isinstance(given, Arguments) or given.table is None:
        raise InputError(f"by={by!r} names a column. Give the arguments as a DataFrame or a file.")
    check_distinct(list(prior), "priors")
    index = {fold(name): position for position, name in enumerate(prior)}
    column = given.table.column(by)
    codes, names = pd.factorize(given.table.text(column))
    for code, name in enumerate(names):
        if fold(name) not in index:
            where = given.table.place(int(np.argmax(codes == code)), column)
            raise InputError(f"{where}: no prior is named {name!r}. {suggestion(name, prior)}")
    picked = np.array([index[fold(name)] for name in names], int)[codes]
    return [(space, np.flatnonzero(picked == i)) for i, space in enumerate(prior.values())]
