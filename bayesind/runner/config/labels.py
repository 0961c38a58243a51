"""The columns that tell a sweep's cells apart, and picking rows by their values."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesind.errors import InputError, suggestion
from bayesind.runner.job import Tables

Label = bool | int | float | str


def label_of(value: Any) -> Label:
    """A swept value as it appears in the results: a list or a TOML table becomes text."""
    huge = isinstance(value, int) and abs(value) >= 2**63
    return value if isinstance(value, Label) and not huge else describe(value)


def describe(value: Any, inner: bool = False) -> str:
    """A value as text, much as TOML spells it. Only an `inner` TOML table gets braces."""
    if isinstance(value, Mapping):
        pairs = ", ".join(f"{key} = {describe(item, True)}" for key, item in value.items())
        return f"{{{pairs}}}" if inner else pairs
    if isinstance(value, list | tuple):
        return f"[{', '.join(describe(item, True) for item in value)}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def with_labels(rows: pd.DataFrame, labels: pd.DataFrame, lengths: Sequence[int]) -> pd.DataFrame:
    """Put the cells' labels in front of their stacked rows, as leading columns.

    Row i of `labels` is repeated `lengths[i]` times. A label whose name is already a column of
    `rows` gets the suffix `_swept`.
    """
    if labels.columns.empty:
        return rows
    leading = labels.take(np.repeat(np.arange(len(labels)), lengths)).reset_index(drop=True)
    while clashes := [key for key in leading if key in rows]:
        leading = leading.rename(columns={key: f"{key}_swept" for key in clashes})
    return pd.concat([leading, rows], axis=1)


def select(
    tables: Tables, name: str, where: Mapping[str, Any], columns: Sequence[str | None], place: str
) -> pd.DataFrame:
    """The rows of the table `name` that have the values in `where`.

    It is an error if the table or any of `columns` is missing. `place` starts the message, as in
    "claim[2]".
    """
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
