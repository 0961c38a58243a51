"""What a file leaves in doubt: structure that allows a second reading, with another result.

Every such doubt is decided here, from the cells themselves and not from what they are called. The
file is refused, and the message gives the declaration for each reading. A declaration settles its
doubt for good. A DataFrame's layout is never doubted.
"""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from bayesind.errors import listing
from bayesind.tables.declaration import declare
from bayesind.tables.numbers import is_number, look_numeric
from bayesind.tables.table import Table

Cells = Float[np.ndarray, "row column"]
Column = Float[np.ndarray, " row"]

# A header or a footer is taken to have at most this many extra rows.
MOST_EXTRA_ROWS = 3
# A row is taken for the mean of the others only if data would match that less often than this.
COINCIDENCE = 0.005
# In fewer observations than this, a real feature may well never repeat a value.
FEWEST_IDENTIFIED = 12
CODES = (-9, -99, -999, -9999, 99, 999, 9999)


def _unless_declared(key: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Run a check only on a file for which `key` is not declared."""

    def decorate(check: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(check)
        def checked(table: Table, *more: Any, **options: Any) -> None:
            if table.from_file and getattr(table.declared, key) is None and not table.cells.empty:
                check(table, *more, **options)

        return checked

    return decorate


@_unless_declared("header_rows")
def check_header(table: Table, values: Cells, largest: float = np.inf) -> None:
    """A header of a name and then numbers may be a row of data, whose `values` reach `largest`."""
    first, *others = map(str, table.cells.columns)
    if first and others and all(map(is_number, others)):
        numbers = np.sort([float(name.replace(",", ".")) for name in others])
        counting = numbers[0] in (0, 1) and _consecutive(numbers) and len(numbers) > 1
        if numbers[-1] <= largest and not (counting and max(numbers[-1], values.max()) > 1):
            raise table.doubt(
                f"{table.source}: the first row, {listing([first, *others])}, may be data and not "
                f"a header. If it is data, {declare(header_rows=0)}. If not, "
                f"{declare(header_rows=1)}."
            )


@_unless_declared("footer_rows")
def check_footer(table: Table, values: Cells, fewest: int = 3) -> None:
    """One of the last rows may be the sum or the mean of those above it.

    `values` are the numbers in `table`. A sum counts only if it has `fewest` rows to add up.
    """
    for row in range(max(len(values) - MOST_EXTRA_ROWS, 1), len(values)):
        last = row == len(values) - 1
        if summary := _summary(table, values, row, values[:row], fewest if last else 3):
            raise table.doubt(
                f"{table.place(row)} is the {summary} of the rows above it. If it is a footer, "
                f"{declare(footer_rows=len(values) - row)}. If not, {declare(footer_rows=0)}."
            )


@_unless_declared("missing")
def check_codes(table: Table, values: Cells) -> None:
    """A number such as -99, far from all the others, may be a code for a missing value."""
    for code in {np.fmin.reduce(values, None), np.fmax.reduce(values, None)}.intersection(CODES):
        others = values[np.isfinite(values) & (values != code)]
        if not len(others) or not (span := np.ptp(others)):
            continue
        only_negative = code < 0 <= others.min()
        if np.abs(others - code).min() > (0.9 if only_negative else 3) * span:
            row, column = np.argwhere(values == code)[0]
            raise table.doubt(
                f"{table.place(row, table.cells.columns[column])} is {code:.0f}, far from the "
                f"rest. If that stands for a gap, {declare(missing=[int(code)])}. If it is a "
                f"value, {declare(missing=[])}."
            )


@_unless_declared("holds")
def check_names(table: Table, layout: str) -> None:
    """A first column of text that is mostly numbers may be numbers with a slip among them."""
    first = table.cells.columns[0]
    text = table.text(first)
    numeric = look_numeric(text).to_numpy(bool) & ~text.str.match("0[0-9]").to_numpy(bool)
    digits = numeric & text.str.contains("[0-9]").to_numpy(bool)
    if first and table.declared.row_names is None and digits.mean() > 0.5 and not numeric.all():
        row = int(numeric.argmin())
        raise table.doubt(
            f"{table.place(row, first)}: {text.iloc[row]!r} is no number, but most of that column "
            f"is. Correct it if the column holds {layout}, and else {declare(row_names=first)}."
        )


@_unless_declared("holds")
def check_identifiers(table: Table, values: Cells, named: bool, layout: str) -> None:
    """A column of whole numbers, none of them twice, may number the rows.

    That is suspected of the first column if the rows are not `named` otherwise, of any column that
    counts up, and of a first column of words such as yes and no, which read as numbers.
    """
    if len(values) < 2 or _equal_totals(values):
        return
    columns = table.cells.columns
    steps = (np.diff(values, axis=0) == 1).all(axis=0) & (len(values) > 3) & (len(columns) > 2)
    if not named and len(columns) > 1:
        first = values[:, 0]
        distinct = (first % 1 == 0).all() and len(np.unique(first)) == len(first)
        worded = [str(cell).strip().isalpha() for cell in table.cells.iloc[0, :2]] == [True, False]
        counts_up = _consecutive(first) and len(first) > 2
        steps[0] |= worded or (distinct and (counts_up or (first.min() > 0 and len(columns) > 2)))
    if steps.any():
        column = columns[steps.argmax()]
        as_names = declare(skip_columns=[column]) if named else declare(row_names=column)
        raise table.doubt(
            f"{table.source}: the column {column!r} may number the rows, or may hold {layout}. If "
            f"it numbers them, {as_names}. If not, {declare(holds=layout)}."
        )


def check_counts(table: Table, counts: Cells, named: bool) -> None:
    """All the doubts about a table of counts, any of whose numbers would pass for a count."""
    _check_leading_total(table, counts)
    check_footer(table, counts, fewest=2)
    check_identifiers(table, counts, named, "counts")
    _check_trials(table, counts)


def check_observations(
    table: Table, groups: Sequence[Hashable], values: Sequence[Hashable]
) -> None:
    """All the doubts about a table with a row per object, whose columns have these uses."""
    if not table.from_file or table.cells.empty:
        return
    used = pd.DataFrame({column: table.text(column) for column in [*groups, *values]})
    _check_extra_header(table, used)
    _check_stray_footer(table, used, groups)
    numeric = [column for column in table.cells if column not in groups and _whole(table, column)]
    if numeric:
        rest = table.only(*numeric)
        check_footer(rest, rest.numbers(missing=True))
    for column in set(numeric) & set(values):
        check_codes(table.only(column), table.numbers([column], missing=True))
    _check_missing_groups(table, used[list(groups)])


@_unless_declared("holds")
def check_dimensions(
    table: Table, groups: Sequence[Hashable], values: Sequence[Hashable], chosen: bool
) -> None:
    """A column of observations may say how often each row was seen, or may identify the rows.

    Only a column that was not `chosen` by name is doubted.
    """
    spare = [c for c in table.cells if c not in groups and not (chosen and c in values)]
    numeric = [column for column in table.cells if column not in groups and _whole(table, column)]
    repeating = bool(groups) and table.cells.duplicated(list(groups)).any()
    if repeating and numeric and (column := numeric[-1]) in spare:
        others = table.cells[[c for c in [*groups, *values] if c != column]]
        # A table of frequencies lists each combination once. Where other columns are numbers too,
        # it is told from observations by listing most of the combinations.
        dense = 2 * len(others) > others.nunique().astype(float).prod()
        once = others.shape[1] > len(groups) and not others.duplicated().any()
        if once and (len(numeric) == 1 or dense):
            raise table.doubt(
                f"{table.source}: the column {column!r} may say how often each row was seen. If "
                f'so, give count="{column}" (--count). If each row is one object, '
                f"{declare(holds='observations')}."
            )
    for column in () if chosen or len(table.cells) < FEWEST_IDENTIFIED else values:
        if table.cells[column].is_unique:
            raise table.doubt(
                f"{table.source}: the column {column!r} never repeats a value, so it may identify "
                f"the objects. If so, {declare(skip_columns=[column])}. If it is a feature, "
                f"{declare(holds='observations')}."
            )


@_unless_declared("header_rows")
def _check_leading_total(table: Table, counts: Cells) -> None:
    if _summary(table, counts, 0, counts[1:], 2) == "sum":
        raise table.doubt(
            f"{table.place(0)} is the sum of the rows below it. If it is a total, "
            f"{declare(header_rows=2)}. If it is a group, {declare(header_rows=1)}."
        )


@_unless_declared("holds")
def _check_trials(table: Table, counts: Cells) -> None:
    """A column that is never below the sum of the others may be the number of trials."""
    column = counts.sum(axis=0).argmax()
    most, name = counts[:, column], table.cells.columns[column]
    others = counts.sum(axis=1) - most
    # Where the others are all zero, the two readings give the same counts.
    if (most < others).any() or not others.any():
        return
    as_counts = f"If it is an outcome like the others, {declare(holds='counts')}."
    if counts.shape[1] > 2 and (most == others).all():
        raise table.doubt(
            f"{table.source}: the column {name!r} is the sum of the others. If it is a total, "
            f"{declare(skip_columns=[name])}. {as_counts}"
        )
    # Even splits, and groups seen once, are how the paper's own bags of marbles look.
    if ((most > others) & (most > 1)).any() and not (_equal_totals(counts) and np.ptp(most)):
        successes = ", ".join(f'"{other}"' for other in table.cells.columns.drop(name))
        successes = successes if counts.shape[1] == 2 else f"[{successes}]"
        raise table.doubt(
            f"{table.source}: the column {name!r} is never below the others, so it may count "
            f'trials. If so, give successes={successes} and trials="{name}" to Counts.from_trials '
            f"or a config, or use --successes and --trials. {as_counts}"
        )


@_unless_declared("header_rows")
def _check_extra_header(table: Table, used: pd.DataFrame) -> None:
    """Rows at the top that share no cell with any other row may belong to the header.

    And a header whose every name occurs again in its column may be the first object.
    """
    if used.shape[1] > 1 and all((used[column] == column).any() for column in used):
        raise table.doubt(
            f"{table.source}: the names in the header occur again as values. Remove any repeated "
            f"header. If there is no header, {declare(header_rows=0)}. If they are values too, "
            f"{declare(header_rows=1)}."
        )
    alone = _alone(used)
    extra = int(alone.argmin())
    if 0 < extra <= MOST_EXTRA_ROWS and alone[extra:].mean() < 0.1:
        raise table.doubt(
            f"{table.place(0)} shares no value with any other row, as with a survey's question "
            f"texts. If it belongs to the header, {declare(header_rows=1 + extra)}. If it is data, "
            f"{declare(header_rows=1)}."
        )


@_unless_declared("footer_rows")
def _check_stray_footer(table: Table, used: pd.DataFrame, groups: Sequence[Hashable]) -> None:
    """A last row in a group of its own, with only gaps or numbers below text, may be a footer."""
    values = used.drop(columns=list(groups))
    last, above = values.iloc[-1], values.iloc[:-1]
    if not groups or len(above) < 2 or used.duplicated(list(groups)).iloc[-1]:
        return
    textual = above.apply(lambda cells: not any(map(is_number, cells.unique())))
    if all(not cell or (is_number(cell) and textual[column]) for column, cell in last.items()):
        raise table.doubt(
            f"{table.place(-1)} has none of the values of the rows above it. If the data end "
            f"there, {declare(footer_rows=1)}. If it is data, {declare(footer_rows=0)}."
        )


@_unless_declared("missing")
def _check_missing_groups(table: Table, groups: pd.DataFrame) -> None:
    """R writes NA where an object's group is not known. Such objects are no group."""
    for row, column in np.argwhere((groups == "NA").to_numpy())[:1]:
        raise table.doubt(
            f"{table.place(row, groups.columns[column])} is NA. If those objects' groups are not "
            f"known, remove their rows. If NA is a group's name, {declare(missing=[])}."
        )


def _summary(table: Table, values: Cells, row: int, others: np.ndarray, fewest: int) -> str | None:
    """Whether the row is the "sum" or the "mean" of the `others`, to the decimals that it has."""
    given = np.isfinite(values[row]) & np.isfinite(others).any(axis=0)
    own, others = values[row, given], others[:, given]
    if not given.any() or (np.nan_to_num(others) != 0).any(axis=1).sum() < fewest:
        return None
    decimals = table.cells.iloc[row][given].astype("str").str.extract(r"[.,]([0-9]+)")[0].str.len()
    rounding = 0.5 * 10.0 ** -decimals.fillna(0).to_numpy(float) + 1e-12 * np.abs(own)
    with np.errstate(all="ignore"):
        slack = np.where(decimals.isna(), 0, rounding * np.sqrt(len(others)))
        if (np.abs(own - np.nansum(others, axis=0)) <= slack + 1e-12 * np.abs(own)).all():
            return "sum"
        if (np.abs(own - np.nanmean(others, axis=0)) <= rounding).all():
            chance = np.minimum(0.8 * rounding / np.nanstd(others, axis=0), 1).prod()
            return "mean" if chance < COINCIDENCE else None
    return None


def _alone(cells: pd.DataFrame) -> Bool[np.ndarray, " row"]:
    """The rows whose every cell is the only one of its value in its column."""
    return ~np.any([column.duplicated(keep=False) for _, column in cells.items()], axis=0)


def _whole(table: Table, column: Hashable) -> bool:
    """Whether a column holds whole numbers, and perhaps gaps."""
    text = pd.Series(table.text(column).unique())
    return bool(
        text.str.fullmatch(r"(-?(0|[1-9][0-9]*)(\.0)?|NA)?").all()
        and text.str.contains("[0-9]").any()
    )


def _consecutive(numbers: Column) -> bool:
    return bool((np.diff(numbers) == 1).all())


def _equal_totals(values: Cells) -> bool:
    """Whether several rows all add up to one total, which shows that every column is an outcome."""
    return len(values) > 2 and not np.ptp(values.sum(axis=1))
