"""From a table to the variables of a regression."""

import re
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesind.curves import inputs
from bayesind.curves.columns import Column, names_in, read_column, read_columns
from bayesind.curves.terms.terms import EXPANDED, check_size
from bayesind.errors import InputError, listing
from bayesind.tables import Table, check_distinct

# In fewer rows than this, a categorical column may well never repeat a level.
FEWEST_NAMED = 4


class Variables(NamedTuple):
    y: Column
    predictors: list[Column]
    weights: Column | None
    unused: list[str]
    """Columns that only name the rows."""


def read_variables(
    table: Table, y: Any, terms: Any, always: list[Any], weights: Any, log: Any, categorical: Any
) -> Variables:
    """By default the predictors are all the other columns, but for text that never repeats."""
    inputs.check_most_points(len(table.cells))
    target = table.column("y" if y is None else y, "Name the column to explain with `y` (--y).")
    weighing = table.column(weights) if isinstance(weights, str | int) else None
    others = [column for column in table.cells if column not in (target, weighing)]
    named = (
        others
        if terms is None
        else [
            table.column(n, EXPANDED * (_factors(str(n)) != [str(n)]))
            for n in names_in("terms", terms)
        ]
    )
    check_distinct(named, "terms")
    # A power or a product in `always` brings its variables with it.
    parts = [p for n in always for p in ([n] if table.find(n) is not None else _factors(str(n)))]
    named = list(dict.fromkeys([*named, *(c for c in map(table.find, parts) if c is not None)]))
    if target in named:
        raise InputError(f"{str(target)!r} cannot explain itself. Take it out of the terms.")
    check_size(len(named) - len(always), len(named))
    logs, levels = (
        _among(table, option, names, [target, *named])
        for option, names in (("log", log), ("categorical", categorical))
    )
    if target in levels:
        raise InputError(f"y must hold numbers. Take {str(target)!r} out of `categorical`.")
    kinds: dict[Hashable, bool | None] = {target: False}
    columns = read_columns(table, kinds | {n: n in levels or None for n in named}, footer=True)
    if columns[target].origin is not None:
        raise InputError(f"{str(target)!r} holds dates, which y may not. Give it as a number.")
    unused = [name for name in named if terms is None and _only_names(columns[name])]
    up, *across = (c.logged() if n in logs else c for n, c in columns.items() if n not in unused)
    if not across:
        raise InputError(f"{table.source} has no column to explain {str(target)!r} with. Add one.")
    if weighing is not None:
        weights = read_column(table, weighing)
    elif weights is not None:
        inputs.check_same_rows(None if table.from_file else table.cells, weights, "weights")
        weights = Column.of("weights", weights)
    return Variables(up, across, weights, list(map(str, unused)))


def as_table(new: Any) -> Any:
    """A mapping of columns to values, or one row as a Series, is a table too."""
    if isinstance(new, pd.Series):
        return new.to_frame().T.infer_objects()
    if not isinstance(new, dict):
        return new
    try:
        return pd.DataFrame(new if any(map(pd.api.types.is_list_like, new.values())) else [new])
    except ValueError as error:
        raise InputError(f"The columns must be lists of one length ({error}).") from None


def _factors(term: str) -> list[str]:
    return re.sub(r"\^[0-9]+$", "", term).split(":")


def _among(table: Table, option: str, names: Any, used: list[Hashable]) -> list[Hashable]:
    found = list(map(table.column, names_in(option, names)))
    if strays := [column for column in found if column not in used]:
        raise InputError(f"`{option}` names {listing(strays)}, which the fit does not use.")
    return found


def _only_names(column: Column) -> bool:
    seen = int(np.isfinite(column.values).sum())
    return column.levels is not None and len(column.levels) == seen >= FEWEST_NAMED
