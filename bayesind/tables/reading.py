"""From a DataFrame, or a file as people save it, to a `Table`."""

import io
import itertools
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard

import pandas as pd

from bayesind.errors import InputError
from bayesind.tables.declaration import Declared, declare, doubt
from bayesind.tables.files import FilePath, read_bytes
from bayesind.tables.grids import COMMENT, HEAD_ROWS, Grid, sheet_grid, text_grid
from bayesind.tables.numbers import is_number
from bayesind.tables.table import Table, as_text, check_distinct

TableSource: TypeAlias = pd.DataFrame | Table | Declared | FilePath

# The suffixes of text files, and whether spaces may separate the cells of each.
TEXT_SUFFIXES = {".csv": False, ".tsv": False, ".tab": False, "": False, ".txt": True, ".dat": True}


def read_table(
    path: FilePath | Declared,
    separator: str | None = None,
    sheet: str | None = None,
    **declarations: Any,
) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx or Parquet file as bayesind's own functions do.

    Names such as `NA` and `007` stay text. The options are those of `Declared`, such as
    `missing=[-99]`, `header_rows=3` or `columns={"Q1": "rating"}`.
    """
    options = {"separator": separator, "sheet": sheet, **declarations}
    given = {key: value for key, value in options.items() if value is not None}
    declared = replace(path if isinstance(path, Declared) else Declared(path), **given)
    if declared.holds or declared.row_names:
        raise InputError(
            "A DataFrame cannot keep `holds` or `row_names`. Give the model bi.Declared(file, ...)."
        )
    return open_table(declared, "table").frame()


def is_table(source: object) -> TypeGuard[TableSource]:
    return isinstance(source, pd.DataFrame | Table | Declared | str | os.PathLike)


def open_table(source: TableSource, role: str, layouts: tuple[str, ...] = ()) -> Table:
    """The table in a file or a DataFrame, with its declarations applied.

    `role` is what messages call a DataFrame. `layouts` are the values of `holds` that make sense.
    """
    if isinstance(source, Table):
        return source
    declared = source if isinstance(source, Declared) else Declared(source)
    if declared.holds not in (None, *layouts):
        raise InputError(f"{role} cannot be a table that holds {declared.holds}. Remove `holds`.")
    if isinstance(declared.file, str | os.PathLike):
        return _as_declared(_open_file(declared, role))
    if not isinstance(frame := declared.file, pd.DataFrame):
        raise InputError(f"{role} must be a DataFrame or a file, not {type(frame).__name__}.")
    if frame.columns.empty:
        raise InputError(f"{role} has no columns. Pass a table with named columns.")
    check_distinct(list(frame.columns), f"The columns of {role}")
    return _as_declared(Table(frame, role, role, declared))


def _as_declared(table: Table) -> Table:
    """Drop the rows and columns that are declared not to be data, and apply the other changes."""
    declared = table.declared
    if declared.skip_columns:
        table = table.without(*map(table.column, declared.skip_columns))
    cells = table.cells
    if cells.columns.empty:
        raise InputError(f"{table.source} has no column left. Put fewer in `skip_columns`.")
    if declared.header_rows or declared.footer_rows:
        end = max(len(cells) - (declared.footer_rows or 0), 0)
        cells = cells.iloc[(declared.header_rows or 1) - 1 : end]
    if declared.missing is not None:
        cells = cells.apply(_without_codes, codes=list(declared.missing))
    if isinstance(declared.columns, Mapping):
        cells = cells.rename(columns={table.column(a): b for a, b in declared.columns.items()})
    elif declared.columns is not None:
        if table.from_file and declared.header_rows is None:
            raise table.doubt(
                f"{table.source}: if `columns` replaces a header, {declare(header_rows=1)}. If the "
                f"file has none, {declare(header_rows=0)}."
            )
        if len(declared.columns) != cells.shape[1]:
            raise InputError(f"{table.source} has {cells.shape[1]} columns. Name all in `columns`.")
        cells = cells.set_axis(list(declared.columns), axis=1)
    if declared.columns is not None:
        check_distinct(list(cells.columns), f"The columns of {table.source}")
    ids = None if table.row_ids is None else table.row_ids[cells.index]
    return replace(table, cells=cells, row_ids=ids)


def _without_codes(cells: pd.Series, codes: list[Any]) -> pd.Series:
    """Empty the cells that hold a code. The code -99 also matches -99.0 and -99,00."""
    plain = as_text(cells).str.strip().str.replace(r"[.,]0+$", "", regex=True)
    coded = plain.isin([str(code).removesuffix(".0") for code in codes])
    return cells.mask(coded, "") if isinstance(cells.dtype, pd.StringDtype) else cells.mask(coded)


def _open_file(declared: Declared, role: str) -> Table:
    path, suffix = declared.file, Path(declared.file).suffix.lower()
    if suffix == ".parquet":
        return Table(_read_parquet(path), str(path), role, declared, from_file=True, separator=",")
    if suffix in (".xlsx", ".xlsm"):
        grid = sheet_grid(declared, role)
    elif suffix in TEXT_SUFFIXES or declared.separator:
        grid = text_grid(declared, TEXT_SUFFIXES.get(suffix, False))
    else:
        raise InputError(
            f"{path}: {suffix} files cannot be read. Save it as .csv, .tsv, .xlsx or .parquet."
        )
    body = _body(grid, declared, role)
    row_ids = body.pop("") if _has_row_ids(body) else None
    return Table(body, str(path), role, declared, True, grid.separator, row_ids)


def _read_parquet(path: FilePath) -> pd.DataFrame:
    content = io.BytesIO(read_bytes(path))
    try:
        cells = pd.read_parquet(content)
    except (ValueError, OSError) as error:
        raise InputError(f"{path} is not a Parquet file ({error}). Save it again.") from None
    if any(cells.index.names) or not pd.api.types.is_integer_dtype(cells.index):
        cells = cells.reset_index(names=[name or "" for name in cells.index.names])
    return cells.set_axis(pd.RangeIndex(1, len(cells) + 1))


def _body(grid: Grid, declared: Declared, role: str) -> pd.DataFrame:
    """The rows below the header, under its names, without empty rows and columns."""
    path, cells = declared.file, grid.cells[declared.title_rows :]
    head = _without_empty(cells[:HEAD_ROWS])
    rows = _rows_below_titles(head, grid) if declared.title_rows is None else head.index
    if (top := next(iter(rows), None)) is None:
        raise InputError(f"{path} holds no table. It needs a header row and the data below it.")
    # Merged cells are filled only now, or a title that spans the columns would pass for a header.
    for left, upper, right, lower in grid.merged:
        cells.loc[upper:lower, left - 1 : right - 1] = grid.cells.loc[upper, left - 1]
    cells = _without_empty(cells.loc[top:])
    if declared.header_rows == 0:
        return cells.set_axis([f"column {column + 1}" for column in cells], axis=1)
    names, body = [name.strip() for name in cells.iloc[0]], cells.iloc[1:]
    numbers = list(filter(is_number, names))
    if not declared.header_rows and (
        len(numbers) == len(names) or len(set(numbers)) < len(numbers)
    ):
        raise doubt(
            f"{path}, row {top} holds numbers and not names. Add a header row with no # in front, "
            f"or {declare(header_rows=0)}. If they are names, {declare(header_rows=1)}.",
            role,
        )
    room = grid.widths[top - 1] if top <= len(grid.widths) else grid.cells.shape[1]
    if len(beyond := cells.columns[cells.columns >= room]):
        # R's write.table puts no cell above the rows' names. With commas, the extra cell might
        # instead be the second half of a number, unless the rows are named like the columns.
        full = (body[beyond[0]] != "") & (len(beyond) == 1)
        square = body.iloc[:, 0].tolist() == names[:-1]
        if not (square or (grid.separator != "," and full.all())):
            raise InputError(
                f"{path}, row {(body[beyond] != '').any(axis=1).idxmax()} has more cells than the "
                "header has names. Quote any cell that holds the separator, and name every column."
            )
        names = ["", *names[:-1]]
    names[1:] = [name or f"column {at + 1}" for name, at in zip(names, cells, strict=True)][1:]
    check_distinct(names, f"{path}, row {top}")
    return body.set_axis(names, axis=1)


def _without_empty(cells: pd.DataFrame) -> pd.DataFrame:
    filled = cells != ""
    return cells.loc[filled.any(axis=1), filled.any(axis=0)]


def _rows_below_titles(head: pd.DataFrame, grid: Grid) -> Iterator[int]:
    """The rows that are neither a comment nor a title."""
    rows = [(row, [cell for cell in cells if cell]) for row, *cells in head.itertuples()]
    # A lone # heads a column, unless it is spaces that cut it off from its comment.
    lead, widths = (2 if grid.separator == " " else 1), grid.widths
    rows = [(row, cells) for row, cells in rows if not COMMENT.match(" ".join(cells[:lead]))]
    widest = max((len(cells) for _, cells in rows), default=0)
    for (row, cells), (_, below) in itertools.pairwise([*rows, *rows[-1:]]):
        lone = len(cells) == 1 and widest > 1 and bool(head.loc[row].iloc[0])
        # A row that is just one cell short is no title, but a header that lacks a name.
        short = row <= len(widths) and widths[row - 1] < len(below) - 1
        if not (lone or short):
            yield row


def _has_row_ids(body: pd.DataFrame) -> bool:
    """Whether the first column is the unnamed index that R and pandas write."""
    if body.columns[0] != "" or body.shape[1] < 2:
        return False
    return bool(body[""].str.fullmatch("0|[1-9][0-9]*").all())
