"""The columns that tell a sweep's cells apart, and picking rows by their values."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesind.errors import InputError, suggestion
from bayesind.runner.job import Tables

Label = bool | int | float | str


def label_of(value: Any) -> Label:
    """A swept value as it stands in a table: a list or a table becomes text."""
    huge = isinstance(value, int) and abs(value) >= 2**63
    return value if isinstance(value, Label) and not huge else describe(value)


def describe(value: Any, inner: bool = False) -> str:
    """A value, or a table of values, much as TOML spells it."""
    if isinstance(value, Mapping):
        pairs = ", ".join(f"{key} = {describe(item, True)}" for key, item in value.items())
        return f"{{{pairs}}}" if inner else pairs
    if isinstance(value, list | tuple):
        return f"[{', '.join(describe(item, True) for item in value)}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def with_labels(rows: pd.DataFrame, labels: pd.DataFrame, lengths: Sequence[int]) -> pd.DataFrame:
    """Stacked rows behind their cells' labels. A label gives way to a column of the same name."""
    if labels.columns.empty:
        return rows
    leading = labels.take(np.repeat(np.arange(len(labels)), lengths)).reset_index(drop=True)
    while clashes := [key for key in leading if key in rows]:
        leading = leading.rename(columns={key: f"{key}_swept" for key in clashes})
    return pd.concat([leading, rows], axis=1)


def select(
    tables: Tables, name: str, where: Mapping[str, Any], columns: Sequence[str | None], place: str
) -> pd.DataFrame:
    """The rows of a table that have the given values, once it is seen to have the columns."""
    if name not in tables:
        raise InputError(f"{place}: there is no table {name!r}. {suggestion(name, tables)}")
    rows = tables[name]
    for column in (*where, *columns):
        if column is not None and column not in rows:
            hint = suggestion(column, rows.columns)
            raise InputError(f"{place}: the table {name!r} has no column {column!r}. {hint}")
    for column, value in where.items():
        wanted = [label_of(item) for item in (value if isinstance(value, list) else [value])]
        if isinstance(rows[column].dtype, pd.StringDtype):  # 0.5 swept beside "weak" is text
            wanted = [describe(item) for item in (value, *wanted)]
        rows = rows[rows[column].isin(wanted)]
    return rows
