"""From a table of counts, or of observations, to checked frames of groups by values."""

import itertools
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesind.errors import InputError, suggestion
from bayesind.overhypotheses.counts import ambiguity
from bayesind.tables import Table, TableSource, check_distinct, fold, open_table

LARGEST_COUNT = 10**9
MOST_CELLS = 20_000_000
MOST_VALUES = 100_000


def key(name: object) -> str:
    """The form in which names are compared. pandas turns 1 into 1.0 in a column with a gap."""
    return fold(_whole(name))


def count_table(source: Any, name: str, group: Hashable | None) -> pd.DataFrame:
    """Read and check a table with a row per group and a column per value, called `name`."""
    if isinstance(source, np.ndarray | list | tuple):
        rows = source[:1] if isinstance(source, np.ndarray) else source
        flat = all(isinstance(row, list | tuple) or np.ndim(row) == 1 for row in rows)
        if not flat or len({len(row) for row in rows}) > 1:
            raise InputError(f"{name} must have a row per group and a column per value.")
        source = pd.DataFrame(source)
    if isinstance(source, pd.DataFrame) and max(source.index.nlevels, source.columns.nlevels) > 1:
        raise InputError(f"{name} has a MultiIndex. Give each group and each value a single name.")
    given = open_table(source, name)
    groups, table = _named_rows(given, group)
    if not (pd.api.types.is_integer_dtype(groups) and groups.is_unique):
        try:
            check_distinct(list(groups), f"The groups of {table.source}")
        except InputError as error:
            raise InputError(
                f"{error} If each row is one observation, use Counts.from_observations, "
                "`observations` in a config, or --observations."
            ) from None
    _check_size(len(groups), table.cells.shape[1], table.source)
    counts = table.numbers()
    whole = (counts >= 0) & (counts <= LARGEST_COUNT) & (counts == np.floor(counts))
    table.require(whole, f"A count is a whole number from 0 to {LARGEST_COUNT:,}.")
    if table.from_file:
        text = pd.Series(table.cells.to_numpy().ravel(), dtype="str")
        if not text.str.contains(".", regex=False).all():  # then 2.000 may be two thousand
            dotted = text.str.fullmatch(r"\s*[1-9][0-9]{0,2}\.000\s*").to_numpy(bool)
            table.require(~dotted.reshape(counts.shape), "Write counts without a point.")
    ambiguity.check_counts(table, groups, counts, table is not given or given.row_ids is not None)
    table.refuse_footer(groups)
    return pd.DataFrame(counts, groups, table.cells.columns)


def observation_tables(
    source: TableSource, group: Hashable, values: Any
) -> dict[Any, pd.DataFrame]:
    """Count a table with a row per object, giving a table of counts for each dimension."""
    table = open_table(source, "observations")
    group = table.column(group, "Say which column names the groups with `group` (--group).")
    table.refuse_footer(table.names(group))
    rows, groups = _encode(table, group, None)
    if values is None:
        values = [column for column in table.cells if column != group]
        for column in values:
            ambiguity.check_dimension(table, column)
    if not isinstance(values, Mapping):
        several = isinstance(values, Iterable) and not isinstance(values, str)
        values = dict.fromkeys(values if several else [values])
    tables = {}
    for name, declared in values.items():
        column = table.column(name)
        codes, labels = _encode(table, column, declared)
        _check_size(len(groups), len(labels), f"{table.source}, column {str(column)!r}")
        cells = (rows * len(labels) + codes)[codes >= 0]
        counts = np.bincount(cells, minlength=len(groups) * len(labels))
        tables[column] = pd.DataFrame(counts.reshape(len(groups), -1), groups, labels)
    return tables


def _named_rows(table: Table, group: Hashable | None) -> tuple[pd.Index, Table]:
    """The groups' names, and the table of counts alone."""
    column = table.find("group") if group is None else table.column(group)
    if column is not None:
        labels = table.names(column)
        return pd.Index(labels if table.from_file else table.cells[column]), table.without(column)
    first, names = table.cells.columns[0], table.cells.index
    if table.from_file or not pd.api.types.is_numeric_dtype(table.cells[first]):
        labels, rest = table.labelled()
        if rest is not table:
            ambiguity.check_names(table)
            if table.from_file:
                ambiguity.check_header(table)
            return pd.Index(labels), rest
        names = pd.Index(labels) if table.from_file else names
    numbered = table.from_file or (names.name is None and pd.api.types.is_integer_dtype(names))
    if numbered and isinstance(first, str) and len(names):
        ambiguity.check_first_column(table)
    return names, table


def _encode(table: Table, column: Hashable, declared: Any) -> tuple[np.ndarray, pd.Index]:
    """Each cell's position among the column's values (-1 if empty), and those values."""
    cells = table.text(column) if table.from_file else table.cells[column]
    where = f"The values declared for {str(column)!r}"
    if declared is None and isinstance(cells.dtype, pd.CategoricalDtype):
        declared = cells.cat.categories
    if isinstance(declared, int):
        declared = range(1, declared + 1)
    codes, seen = pd.factorize(cells)
    if table.from_file and seen.str.fullmatch(r"(-?[0-9]+(\.0)?)?").all():
        seen = seen.str.removesuffix(".0")  # as pandas saves whole numbers beside a gap
    if declared is None:
        first_spellings = {key(name): _whole(name) for name in seen[::-1]}
        labels = [first_spellings[name] for name in dict.fromkeys(map(key, seen)) if name]
    elif isinstance(declared, Iterable) and not isinstance(declared, str):
        labels = [_whole(name) for name in itertools.islice(declared, MOST_VALUES + 1)]
        labels = list(map(str, labels)) if table.from_file else labels  # as the file's own are
        check_distinct(labels, where)
    else:
        raise InputError(f"{where} must be a list, or how many there are, not {declared!r}.")
    places = {key(name): place for place, name in enumerate(labels)} | {"": -1}
    for code, name in enumerate(seen):
        if key(name) not in places:
            raise InputError(
                f"{table.place(int(np.argmax(codes == code)), column)}: {str(name)!r} is not among "
                f"the declared values. {suggestion(name, labels)}"
            )
    return np.array([*(places[key(name)] for name in seen), -1])[codes], pd.Index(labels)


def _check_size(groups: int, values: int, source: str) -> None:
    if not groups:
        raise InputError(f"{source} has no rows. Give at least one group.")
    if values < 2:
        raise InputError(
            f"{source} has fewer than two values. Declare the other possible values, or give "
            "each a column of zeros. Of observations, `values` also picks the columns to use."
        )
    if values > MOST_VALUES or groups * values > MOST_CELLS:
        raise InputError(
            f"{source} has {groups:,} groups by {values:,} values; the limits are {MOST_VALUES:,} "
            f"values and {MOST_CELLS:,} cells. Pool the rare values."
        )


def _whole(name: object) -> object:
    """A float such as 1.0 as the integer 1, and any other name as it is."""
    return int(name) if isinstance(name, float) and name.is_integer() else name
