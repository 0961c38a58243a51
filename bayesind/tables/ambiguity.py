"""What a file leaves in doubt: structure that allows a second reading, with another result.

Every doubt about what a table's rows and columns are is decided here, from the cells themselves and
not from what they are called. The file is refused, and the message gives the declaration for each
reading. A DataFrame's layout is never doubted.
"""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from bayesind.errors import listing
from bayesind.tables.declaration import declare
from bayesind.tables.numbers import GAPS, MOST_EXTRA_ROWS, is_number, look_numeric
from bayesind.tables.table import Table

Cells = Float[np.ndarray, "row column"]
Column = Float[np.ndarray, " row"]

# A row is taken for the mean of the others only if data would match that less often than this.
COINCIDENCE = 0.005
# How far from the sum a total may have drifted, as a share of it.
STALE = 0.25
# In fewer observations than this, a real feature may well never repeat a value.
FEWEST_IDENTIFIED = 12
# The customary codes for a missing value, such as -9, 98 and 999.
CODES = [-7, -8, -9, -77, -88, -97, -98, -99, -777, -888, -997, -998, -999, -9998, -9999]
CODES += [-code for code in CODES[3:]]
# A code is suspect if it is this many times the other values' range away from them. A negative one
# among values that are not negative needs less.
FAR, FAR_BELOW_ZERO = 3, 0.9
# What spreadsheets, SAS and Stata leave in a cell of text that has no value.
NO_VALUE = r"#[A-Z/0]+[!?]|\."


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
    """Numbers such as -99, far from all the others, may be codes for missing values."""
    if not np.isin([np.fmin.reduce(values, None), np.fmax.reduce(values, None)], CODES).any():
        return
    coded = np.isin(values, CODES)
    others = values[np.isfinite(values) & ~coded]
    if len(others) and (span := np.ptp(others)):
        far = np.where((values < 0) & (others.min() >= 0), FAR_BELOW_ZERO, FAR) * span
        _refuse_codes(
            table, coded & ((values < others.min() - far) | (values > others.max() + far))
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
    """A column of whole numbers, none of them twice, may number the rows."""
    columns = table.cells.columns
    if len(values) < 2 or len(columns) < 2 or _equal_totals(values):
        return
    ordered, rows = np.sort(values, axis=0), len(values)
    distinct = (np.diff(ordered, axis=0) > 0).all(axis=0) & (values % 1 == 0).all(axis=0)
    counts_up = (np.diff(values, axis=0) == 1).all(axis=0)
    # So many numbers from so narrow a range would have repeated, were they counts.
    crowded = rows**2 / 2 > -np.log(COINCIDENCE) * (ordered[-1] - ordered[0] + 1)
    suspect = distinct & (crowded | counts_up & (rows > 3)) & (len(columns) > 2)
    if not named:  # then the first column is the likely place for names, and less will do
        first = values[:, 0]
        like_names = len(columns) > 2 and (first.min() > 0 or (first == ordered[:, 0]).all())
        word, next_word = (str(cell).strip().isalpha() for cell in table.cells.iloc[0, :2])
        yes_or_no = word and not next_word  # groups named yes and no read as 1 and 0
        suspect[0] |= yes_or_no or (distinct[0] and (like_names or (counts_up[0] and rows > 2)))
    if suspect.any():
        column = columns[suspect.argmax()]
        as_names = declare(skip_columns=[column]) if named else declare(row_names=column)
        raise table.doubt(
            f"{table.source}: the column {column!r} may number the rows, or may hold {layout}. If "
            f"it numbers them, {as_names}. If not, {declare(holds=layout)}."
        )


def check_counts(table: Table, counts: Cells, named: bool) -> None:
    """All the doubts about a table of counts, any of whose numbers would pass for a count."""
    _check_leading_total(table, counts)
    check_footer(table, counts, fewest=2)
    check_codes(table, counts)
    check_identifiers(table, counts, named, "counts")
    _check_trials(table, counts)


def check_observations(
    table: Table, groups: Sequence[Hashable], values: Sequence[Hashable]
) -> None:
    """All the doubts about a table with a row per object, whose columns have these uses."""
    if not table.from_file or table.cells.empty:
        return
    used = pd.DataFrame({column: table.text(column) for column in [*groups, *values]})
    check_repeated_header(table, used, every=True)
    _check_extra_header(table, used)
    _check_stray_footer(table, used, groups)
    if numeric := _whole_columns(table, groups):
        rest = table.only(*numeric)
        check_footer(rest, rest.numbers(missing=True))
    for column in set(numeric) & set(values):
        check_codes(table.only(column), table.numbers([column], missing=True))
    _check_stray_values(table, used[[column for column in values if column not in numeric]])
    _check_missing_groups(table, used[list(groups)])


@_unless_declared("holds")
def check_dimensions(
    table: Table, groups: Sequence[Hashable], values: Sequence[Hashable], chosen: bool
) -> None:
    """A column of observations may say how often each row was seen, or may identify the rows.

    Only a column that was not `chosen` by name is doubted.
    """
    spare = [c for c in _whole_columns(table, groups) if not (chosen and c in values)]
    if groups and table.cells.duplicated(list(groups)).any():
        tallies = [c for c in spare if _is_frequency(table, c, groups, values, spare)]
        if tallies:
            advice = " or ".join(f'count="{column}"' for column in tallies)
            raise table.doubt(
                f"{table.source}: {listing(tallies)} may say how often each row was seen. If so, "
                f"give {advice} (--count). If each row is one object, "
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
def check_repeated_header(table: Table, names: pd.DataFrame, every: bool) -> None:
    """A header may be data if its cells, any or `every` one, recur in their columns of names."""
    recurs = [(cells == column).any() for column, cells in names.items()]
    if len(recurs) > 1 and (all if every else any)(recurs):
        raise table.doubt(
            f"{table.source}: the header's names occur again below it. If the first row is data, "
            f"{declare(header_rows=0)}. If not, remove any repeated header, or "
            f"{declare(header_rows=1)}."
        )


def _is_frequency(
    table: Table,
    column: Hashable,
    groups: Sequence[Hashable],
    values: Sequence[Hashable],
    spare: Sequence[Hashable],
) -> bool:
    """Whether the other columns list combinations about once each, as a table of frequencies does.

    Observations with many columns seldom repeat either, but they miss most of the combinations.
    """
    used = [*groups, *values]
    for columns, without in ((used, [column]), (used, spare), (table.cells, spare)):
        others = table.cells[[name for name in columns if name not in without]]
        if others.shape[1] > len(groups) and others.duplicated().mean() <= 0.25:
            alone = list(spare) == [column] and others.shape[1] == table.cells.shape[1] - 1
            dense = 2 * len(others) > others.nunique().astype(float).prod()
            if dense or (alone and (len(values) <= 2 or not others.duplicated().any())):
                return True
    return False


@_unless_declared("header_rows")
def _check_leading_total(table: Table, counts: Cells) -> None:
    if _summary(table, counts, 0, counts[1:], 2) == "sum":
        raise table.doubt(
            f"{table.place(0)} is the sum of the rows below it. If it is a total, "
            f"{declare(header_rows=2)}. If it is a group, {declare(header_rows=1)}."
        )


@_unless_declared("holds")
def _check_trials(table: Table, counts: Cells) -> None:
    """A column may count trials if it is never below the sum of the others, or never varies."""
    columns, totals = table.cells.columns, counts.sum(axis=1)
    as_counts = f"If it is an outcome like the others, {declare(holds='counts')}."
    largest = counts.sum(axis=0).argmax()
    most, others = counts[:, largest], totals - counts[:, largest]
    if len(columns) > 2 and others.any() and (most == others).all():
        raise table.doubt(
            f"{table.source}: the column {columns[largest]!r} is the sum of the others. If it is a "
            f"total, {declare(skip_columns=[columns[largest]])}. {as_counts}"
        )
    # Beside a column of zeros, both readings give the same counts. A column that exceeds the others
    # only in groups seen once, as in (10, 10), (10, 10), (1, 0), is an even split.
    above = (most >= others).all() and others.any() and ((most > others) & (most > 1)).any()
    suspects = [largest] * bool(above and not (_equal_totals(counts) and np.ptp(most)))
    for column in np.flatnonzero(np.ptp(counts, axis=0) == 0) if len(counts) > 2 else ():
        below = (counts <= counts[0, column]).all(axis=0) & (np.ptp(counts, axis=0) > 0)
        suspects += [column] * bool(len(columns) > 2 and counts[0, column] > 1 and below.any())
    if suspects:
        name = columns[suspects[0]]
        advice = "name the columns `successes` and `trials`"
        if len(columns) == 2:
            advice = f'give successes="{columns.drop(name)[0]}" and trials="{name}"'
        raise table.doubt(
            f"{table.source}: the column {name!r} is never below another, so it may count "
            f"trials, or be no count at all. For successes among trials, {advice} in "
            f"Counts.from_trials or a config, or use --successes and --trials. {as_counts}"
        )


@_unless_declared("header_rows")
def _check_extra_header(table: Table, used: pd.DataFrame) -> None:
    """Rows at the top that share no cell with any other row may belong to the header."""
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


@_unless_declared("holds")
def _check_missing_groups(table: Table, groups: pd.DataFrame) -> None:
    """R writes NA where an object's group is not known. Such objects are no group."""
    for row, column in np.argwhere(groups.isin(GAPS).to_numpy())[:1]:
        raise table.doubt(
            f"{table.place(row, groups.columns[column])} is {groups.iat[row, column]}. If those "
            "objects' groups are not known, remove their rows. If it is a group's name, "
            f"{declare(holds='observations')}."
        )


@_unless_declared("missing")
def _check_stray_values(table: Table, text: pd.DataFrame) -> None:
    """Among values that are words, -99 or a spreadsheet's error may stand for a gap."""
    for column, cells in text.items():
        seen = pd.Series(cells.unique())
        strays = seen[seen.str.fullmatch(NO_VALUE) | seen.isin(list(map(str, CODES)))]
        if len(strays) and not seen.drop(strays.index).map(is_number).any():
            _refuse_codes(table.only(column), cells.isin(strays).to_numpy()[:, None])


def _refuse_codes(table: Table, suspect: Bool[np.ndarray, "row column"]) -> None:
    if suspect.any():
        written = pd.unique(table.cells.astype("str").to_numpy()[suspect])
        codes = [
            int(float(cell.replace(",", "."))) if is_number(cell) else cell for cell in written
        ]
        row, column = np.argwhere(suspect)[0]
        raise table.doubt(
            f"{table.place(row, table.cells.columns[column])} is {written[0]}, unlike the rest. If "
            f"that stands for a gap, {declare(missing=codes)}. If it is a value, "
            f"{declare(missing=[])}."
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
        # A total that was not brought up to date is still near the sum, and far above any row.
        near = np.abs(own - np.nansum(others, axis=0)) <= STALE * own
        if len(own) > 1 and (near & (own > 2 * np.nanmax(others, axis=0))).all():
            return "approximate sum"
        if (np.abs(own - np.nanmean(others, axis=0)) <= rounding).all():
            chance = np.minimum(0.8 * rounding / np.nanstd(others, axis=0), 1).prod()
            return "mean" if chance < COINCIDENCE else None
    return None


def _alone(cells: pd.DataFrame) -> Bool[np.ndarray, " row"]:
    """The rows whose every cell is the only one of its value in its column."""
    return ~np.any([column.duplicated(keep=False) for _, column in cells.items()], axis=0)


def _whole_columns(table: Table, groups: Sequence[Hashable]) -> list[Hashable]:
    """The columns, apart from the groups', that hold whole numbers and perhaps gaps."""
    found = []
    for column in table.cells.columns.drop(list(groups)):
        seen = pd.Series(table.text(column).unique())
        whole = seen.str.fullmatch(r"-?(0|[1-9][0-9]*)(\.0)?")
        found += [column] * bool(whole.any() and (whole | seen.isin(["", *GAPS])).all())
    return found


def _consecutive(numbers: Column) -> bool:
    return bool((np.diff(numbers) == 1).all())


def _equal_totals(values: Cells) -> bool:
    """Whether several rows all add up to one total, which shows that every column is an outcome."""
    return len(values) > 2 and not np.ptp(values.sum(axis=1))
