"""From a table of counts, or of observations, to checked frames of groups by values."""

import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesind.errors import InputError, suggestion
from bayesind.tables import (
    Table,
    TableSource,
    ambiguity,
    check_distinct,
    check_full_stops,
    fold,
    open_table,
)
from bayesind.tables.numbers import GAPS, look_numeric

LARGEST_COUNT = 10**9
MOST_CELLS = 20_000_000
MOST_VALUES = 100_000
NAME_THE_GROUPS = "Say which column names the groups with `group` (--group)."
TOO_FEW_VALUES = (
    "has fewer than two values. Declare the other possible values, or give each a column of "
    "zeros. Of observations, `values` also picks the columns to use."
)

# One column's name, or several.
Columns = Hashable | Sequence[Hashable]


def key(name: object) -> str:
    """The form in which names are compared. pandas turns 1 into 1.0 in a column with a gap."""
    return fold(_whole(name))


def count_table(source: Any, name: str, group: Columns, new: bool = False) -> pd.DataFrame:
    """Read and check a table with a row per group and a column per value, called `name`.

    The columns of `new` groups must be values of a fit, so they leave no doubt, and one will do.
    """
    if isinstance(source, np.ndarray | list | tuple):
        rows = source[:1] if isinstance(source, np.ndarray) else source
        flat = all(isinstance(row, list | tuple) or np.ndim(row) == 1 for row in rows)
        if not flat or len({len(row) for row in rows}) > 1:
            raise InputError(f"{name} must have a row per group and a column per value.")
        source = pd.DataFrame(source)
    if isinstance(source, pd.DataFrame) and max(source.index.nlevels, source.columns.nlevels) > 1:
        raise InputError(f"{name} has a MultiIndex. Give each group and each value a single name.")
    given = open_table(source, name, ("counts",))
    groups, table = _named_rows(given, group)
    _check_distinct(groups, table)
    _check_size(len(groups), table.cells.shape[1], table.source, least=1 if new else 2)
    if table is given:
        _check_for_names(table)
    counts = _counts(table)
    if table is not given and group is None and given.find("group") is None:
        ambiguity.check_header(given, counts)
    if new:
        table = replace(table, declared=replace(table.declared, holds="counts"))
    ambiguity.check_counts(table, counts, table is not given or given.row_ids is not None)
    return pd.DataFrame(counts, groups, table.cells.columns)


def trial_table(
    source: TableSource, successes: Columns, trials: Hashable, group: Columns
) -> pd.DataFrame:
    """The table of counts for successes among trials: the successes, and then the `failures`."""
    given = open_table(source, "counts", ("counts",))
    columns = [given.column(name) for name in [*_listed(successes), trials]]
    check_distinct([*columns[:-1], "failures"], "successes")
    if len(columns) < 2 or columns[-1] in columns[:-1]:
        raise InputError("successes and trials must name different columns.")
    names = group is not None or given.find("group") is not None or given.declared.row_names
    # Other columns are not used, so a first one that repeats itself does not name the groups.
    first = given.cells.columns[0]
    if not names and (first in columns or given.text(first).map(fold).duplicated().any()):
        given = given.only(*columns)
    groups, table = _named_rows(given, group)[0], given.only(*columns)
    _check_distinct(groups, table)
    _check_size(len(groups), 2, table.source)
    counts = _counts(table)
    ambiguity.check_footer(table, counts, fewest=2)
    ambiguity.check_codes(table, counts)
    counts[:, -1] -= counts[:, :-1].sum(axis=1)
    remedy = "There cannot be fewer trials than successes. Are the two columns swapped?"
    table.require(counts[:, -1:] >= 0, remedy, columns[-1:])
    return pd.DataFrame(counts, groups, [*columns[:-1], "failures"])


def observation_tables(
    source: TableSource, group: Columns, values: Any, count: Hashable | None
) -> tuple[dict[Any, pd.DataFrame], bool]:
    """Each dimension's counts, from a row per object; and whether a column groups the rows."""
    table = open_table(source, "observations", ("observations",))
    if group == "group" and table.find("group") is None:
        group = None
    by = [table.column(name, NAME_THE_GROUPS) for name in _listed(group)]
    if not by and (group is not None or count is not None):
        problem = "`count` needs groups" if group is None else "group is an empty list"
        raise InputError(f"{problem}. {NAME_THE_GROUPS}")
    tally = [table.column(name) for name in _listed(count)]
    if not (chosen := values is not None):
        values = [column for column in table.cells if column not in by + tally]
    if not isinstance(values, Mapping):
        values = dict.fromkeys(_listed(values))
    declared = {table.column(name): possible for name, possible in values.items()}
    ambiguity.check_observations(table, by, list(declared))
    if not tally:
        ambiguity.check_dimensions(table, by, list(declared), chosen)
    rows, groups = _groups(table, by) if by else _a_group_each(table)
    weights = _counts(table.only(*tally))[:, 0] if tally else np.ones(len(rows))
    encoded = {column: _encode(table, column, possible) for column, possible in declared.items()}
    observed = any(len(labels) for _, labels in encoded.values())
    tables = {}
    for column, (codes, labels) in encoded.items():
        if not len(labels) and not chosen and observed:
            continue
        _check_size(len(groups), len(labels), f"{table.source}, column {str(column)!r}", least=1)
        cells, seen = rows * len(labels) + codes, codes >= 0
        counts = np.bincount(cells[seen], weights[seen], len(groups) * len(labels))
        if counts.max() > LARGEST_COUNT:
            raise InputError(f"{table.source}: a count adds up to over {LARGEST_COUNT:,}.")
        tables[column] = pd.DataFrame(counts.reshape(len(groups), -1), groups, labels)
    return tables, bool(by)


def _a_group_each(table: Table) -> tuple[np.ndarray, pd.Index]:
    """`_groups` with no column for them. A DataFrame's index names the rows, if it can."""
    rows, index = np.arange(len(table.cells)), table.cells.index
    named = not table.from_file and index.nlevels == 1 and index.map(key).is_unique
    return rows, index if named else pd.Index(rows + 1)


def group_numbers(table: Table, group: Columns) -> np.ndarray:
    """Each row's group, numbered in order of appearance."""
    return _groups(table, [table.column(name, NAME_THE_GROUPS) for name in _listed(group)])[0]


def _groups(table: Table, columns: list[Hashable]) -> tuple[np.ndarray, pd.Index]:
    """Each row's position among the groups, and their names. Several columns give `give, a`."""
    for column in columns:
        table.names(column)  # this refuses an empty cell
    codes, labels = zip(*(_encode(table, column, None, ()) for column in columns), strict=True)
    if len(columns) == 1:
        return codes[0], labels[0]
    rows, combined = pd.MultiIndex.from_arrays(codes).factorize()
    names = [
        ", ".join(str(own[at]) for own, at in zip(labels, row, strict=True)) for row in combined
    ]
    check_distinct(names, f"The groups of {table.source}")
    return rows, pd.Index(names)


def _listed(columns: Any) -> list[Any]:
    if columns is None:
        return []
    several = isinstance(columns, Iterable) and not isinstance(columns, str)
    return list(columns) if several else [columns]


def _counts(table: Table) -> np.ndarray:
    counts = table.numbers()
    whole = (counts >= 0) & (counts <= LARGEST_COUNT) & (counts == np.floor(counts))
    table.require(whole, f"A count is a whole number from 0 to {LARGEST_COUNT:,}.")
    return counts.copy()


def _check_distinct(groups: pd.Index, table: Table) -> None:
    if not (pd.api.types.is_integer_dtype(groups) and groups.is_unique):
        try:
            check_distinct(list(groups), f"The groups of {table.source}")
        except InputError as error:
            tally = [column for column in table.cells.columns[-1:] if table.holds_numbers(column)]
            long = "".join(f', with count="{c}" (--count) if that is a frequency' for c in tally)
            raise InputError(
                f"{error} If each row is an observation, use Counts.from_observations, "
                f"`observations` in a config, or --observations{long}."
            ) from None


def _check_for_names(table: Table) -> None:
    """Refuse a table whose groups' names seem to be in some column other than the first."""
    for column, dtype in table.cells.dtypes.items():
        if not pd.api.types.is_numeric_dtype(dtype) and not look_numeric(table.text(column)).any():
            raise InputError(
                f"{table.source}: the column {str(column)!r} holds text and not counts. If it "
                f'names the groups, give group="{column}" (--group). If each row is one object, '
                "use Counts.from_observations, `observations` in a config, or --observations."
            )


def _named_rows(table: Table, group: Columns) -> tuple[pd.Index, Table]:
    """The groups' names, and the table of counts alone."""
    if isinstance(group, list | tuple):
        columns = [table.column(name) for name in group]
        rows, names = _groups(table, columns)
        return names[rows], table.without(*columns)
    group = table.declared.row_names if group is None else group
    column = table.find("group") if group is None else table.column(group)
    if column is not None:
        labels = table.names(column)
        return pd.Index(labels if table.from_file else table.cells[column]), table.without(column)
    if table.from_file or not pd.api.types.is_numeric_dtype(table.cells.iloc[:, 0]):
        labels, rest = table.labelled()
        if rest is not table:
            ambiguity.check_names(table, "counts")
        if rest is not table or table.from_file:
            return pd.Index(labels), rest
    return table.cells.index, table


def _encode(
    table: Table, column: Hashable, declared: Any, gaps: Sequence[str] = GAPS
) -> tuple[np.ndarray, pd.Index]:
    """Each cell's position among the column's values, and those values.

    The position is -1 for an empty cell, and for any of the `gaps` that is not a declared value.
    """
    cells = table.text(column) if table.from_file else table.cells[column]
    where = f"The values declared for {str(column)!r}"
    if declared is None and isinstance(cells.dtype, pd.CategoricalDtype):
        declared = cells.cat.categories
    if isinstance(declared, int):
        declared = range(1, declared + 1)
    codes, seen = pd.factorize(cells)
    if table.from_file and seen.str.fullmatch(r"(-?[0-9]+(\.0)?|NA)?").all():
        seen = seen.str.removesuffix(".0")  # as pandas saves whole numbers beside a gap
    if declared is None:
        observed = [name for name in seen if name not in gaps]
        first_spellings = {key(name): _whole(name) for name in observed[::-1]}
        labels = [first_spellings[name] for name in dict.fromkeys(map(key, observed)) if name]
        check_full_stops(first_spellings, table, column)
    elif isinstance(declared, Iterable) and not isinstance(declared, str):
        labels = [_whole(name) for name in itertools.islice(declared, MOST_VALUES + 1)]
        labels = list(map(str, labels)) if table.from_file else labels  # as the file's own are
        check_distinct(labels, where)
    else:
        raise InputError(f"{where} must be a list, or how many there are, not {declared!r}.")
    places = {key(name): place for place, name in enumerate(labels)} | {"": -1}
    seen = ["" if name in gaps and name not in labels else name for name in seen]
    for code, name in enumerate(seen):
        if key(name) not in places:
            raise InputError(
                f"{table.place(int(np.argmax(codes == code)), column)}: {str(name)!r} is not among "
                f"the declared values. {suggestion(name, labels)}"
            )
    return np.array([*(places[key(name)] for name in seen), -1])[codes], pd.Index(labels)


def _check_size(groups: int, values: int, source: str, least: int = 2) -> None:
    if not groups:
        raise InputError(f"{source} has no rows. Give at least one group.")
    if not values and least == 1:
        raise InputError(f"{source} is empty. Declare its values, or leave it out of `values`.")
    if values < least:
        raise InputError(f"{source} {TOO_FEW_VALUES}")
    if values > MOST_VALUES or groups * values > MOST_CELLS:
        raise InputError(
            f"{source} has {groups:,} groups by {values:,} values; the limits are {MOST_VALUES:,} "
            f"values and {MOST_CELLS:,} cells. Pool the rare values."
        )


def _whole(name: object) -> object:
    """A float such as 1.0 as the integer 1, and any other name as it is."""
    return int(name) if isinstance(name, float) and name.is_integer() else name
