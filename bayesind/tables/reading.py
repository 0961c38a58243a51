"""From a file, as people save it, to a `Table`."""

import csv
import io
import itertools
import os
import re
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from bayesind.errors import InputError
from bayesind.tables.files import FilePath, read_bytes, read_text
from bayesind.tables.table import NUMBER, Table, check_distinct
from bayesind.tables.writing import unguard

TableSource: TypeAlias = pd.DataFrame | Table | FilePath

SEPARATORS = [",", ";", "\t"]
HEAD_ROWS = 60
MOST_WORKBOOK_BYTES = 2**27
COMMENT = re.compile(r"\s*#(?!\s*$)")


def read_table(
    path: FilePath, separator: str | None = None, sheet: str | None = None
) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx or Parquet file as bayesind's own functions do.

    Names such as `NA` and `007` stay text. `separator` settles a text file whose separator is
    not found, and `sheet` picks among a workbook's sheets.
    """
    return _open_file(path, separator, sheet, header=True).frame()


def open_table(source: TableSource, name: str, header: bool = True) -> Table:
    """The table in a file or a DataFrame; `name` is what messages call the latter.

    With `header=False`, a text file's or a sheet's columns are numbered from 0.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        return _open_file(source, None, None, header)
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"{name} must be a DataFrame or a file, not {type(source).__name__}.")
    if source.columns.empty:
        raise InputError(f"{name} has no columns. Pass a table with named columns.")
    check_distinct(list(source.columns), f"The columns of {name}")
    return Table(source, name)


def _open_file(path: FilePath, separator: str | None, sheet: str | None, header: bool) -> Table:
    suffix = Path(path).suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: {suffix} files cannot be read. Save it as .xlsx or .csv.")
    if suffix == ".parquet":
        return _read_parquet(path)
    if suffix in (".xlsx", ".xlsm"):
        grid, widths = _read_sheet(path, sheet), None
    else:
        text = read_text(path)
        separator = separator or _find_separator(text)
        grid, widths = _split(text, separator, path)
    body = _body(grid, widths, header, path)
    row_ids = body.pop("") if _has_row_ids(body) else None
    return Table(body, str(path), True, separator, row_ids)


def _read_parquet(path: FilePath) -> Table:
    content = io.BytesIO(read_bytes(path))
    try:
        cells = pd.read_parquet(content)
    except (ValueError, OSError) as error:
        raise InputError(f"{path} is not a Parquet file ({error}). Save it again.") from None
    if any(cells.index.names) or not pd.api.types.is_integer_dtype(cells.index):
        cells = cells.reset_index(names=[name or "" for name in cells.index.names])
    return Table(cells.set_axis(pd.RangeIndex(1, len(cells) + 1)), str(path), from_file=True)


def _read_sheet(path: FilePath, sheet: str | None) -> pd.DataFrame:
    content = io.BytesIO(read_bytes(path, MOST_WORKBOOK_BYTES))
    try:
        sheets = pd.read_excel(
            content, sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl"
        )
    except Exception as error:  # openpyxl passes on whatever zipfile or the XML parser raises
        raise InputError(f"{path} is not an xlsx workbook ({error}). Save it again.") from None
    filled = [name for name, grid in sheets.items() if not grid.empty and sheet in (None, name)]
    if len(filled) != 1:
        raise InputError(
            f"{path} has the sheets {list(sheets)}, and exactly one with data is needed. "
            "Save that one on its own, or pick it with bi.read_table(path, sheet=...)."
        )
    return sheets[filled[0]].fillna("")


def _find_separator(text: str) -> str:
    import clevercsv

    # Titles, comments and the `;` inside an argument say nothing of the separator.
    lines = text[:200_000].splitlines()[:HEAD_ROWS]
    lines = [line for line in lines if not COMMENT.match(line) and "->" not in line]
    rows_with = {mark: sum(mark in line for line in lines) for mark in SEPARATORS}
    marks = [mark for mark in SEPARATORS if rows_with[mark] == max(rows_with.values())]
    sample = "".join(f"{line}\n" for line in lines if any(mark in line for mark in marks))
    dialect = clevercsv.Detector().detect(sample[:20_000] or "\n", delimiters=marks)
    return (dialect and dialect.delimiter) or marks[0]


def _split(text: str, separator: str, path: FilePath) -> tuple[pd.DataFrame, list[int]]:
    """Every cell of a text file, and how many cells each of its first rows has."""
    try:
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        widths = [len(row) for row in itertools.islice(rows, HEAD_ROWS)]
        # The first row fixes the width for pandas, so one is put in front that is wide enough.
        padding = separator.join("_" * max([1, *widths]))
        grid = pd.read_csv(
            io.StringIO(f"{padding}\n{text}"),
            sep=separator,
            header=None,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        if long := re.search(r"fields in line (\d+)", str(error)):
            raise _too_many_cells(path, int(long[1]) - 1) from None
        raise InputError(
            f"{path} cannot be split into cells ({str(error).strip()}). Look for an unclosed quote."
        ) from None
    return grid.iloc[1:].fillna("").apply(unguard), widths


def _body(
    grid: pd.DataFrame, widths: list[int] | None, header: bool, path: FilePath
) -> pd.DataFrame:
    """The rows below the header, under its names, without empty rows and columns."""
    grid = grid.set_axis(pd.RangeIndex(1, len(grid) + 1))
    filled = grid != ""
    grid = grid.loc[filled.any(axis=1), filled.any(axis=0)]
    top = _first_row(grid, widths)
    if top is None:
        raise InputError(f"{path} holds no table. It needs a header row and the data below it.")
    grid = grid.loc[top:]
    grid = grid.loc[:, (grid != "").any(axis=0)]
    if not header:
        return grid.set_axis(range(grid.shape[1]), axis=1)
    names, body = [name.strip() for name in grid.iloc[0]], grid.iloc[1:]
    numbers = [name for name in names if re.fullmatch(NUMBER, name.replace(",", "."))]
    if len(numbers) == len(names) or len(set(numbers)) < len(numbers):
        raise InputError(
            f"{path}, row {top} holds numbers and not names. Add a header row, with no # in front."
        )
    for position, column in enumerate(grid.columns):
        if position and not names[position]:
            if widths and top <= len(widths) and column >= widths[top - 1]:
                raise _too_many_cells(path, (body[column] != "").idxmax())
            names[position] = f"column {column + 1}"
    check_distinct(names, f"{path}, row {top}")
    return body.set_axis(names, axis=1)


def _first_row(grid: pd.DataFrame, widths: list[int] | None) -> int | None:
    """The first row that is neither a comment nor a title."""
    head = [
        (row, [cell for cell in cells if cell]) for row, *cells in grid[:HEAD_ROWS].itertuples()
    ]
    head = [(row, cells) for row, cells in head if not COMMENT.match(cells[0])]
    widest = max((len(cells) for _, cells in head), default=0)
    for (row, cells), (below, _) in itertools.pairwise([*head, *head[-1:]]):
        lone = len(cells) == 1 and widest > 1 and bool(grid.loc[row].iloc[0])
        # One cell short is no title: it is a header that lacks a name, and is refused as that.
        short = widths and below <= len(widths) and widths[row - 1] < widths[below - 1] - 1
        if not (lone or short):
            return row
    return None


def _has_row_ids(body: pd.DataFrame) -> bool:
    """Whether the first column is the unnamed index that R and pandas write."""
    if body.columns[0] != "" or body.shape[1] < 2:
        return False
    return bool(body[""].str.fullmatch("0|[1-9][0-9]*").all())


def _too_many_cells(path: FilePath, row: int) -> InputError:
    return InputError(
        f"{path}, row {row} has more cells than the header has names. "
        "Quote any cell that holds the separator, and give every column a name."
    )
