"""From a text file or a sheet to a grid: all of its cells as text, with rows numbered from 1."""

import io
import re
from typing import Any, NamedTuple

import pandas as pd

from bayesind.errors import InputError, listing
from bayesind.tables.declaration import Declared, declare, doubt
from bayesind.tables.files import read_bytes, read_text
from bayesind.tables.writing import unguard

COMMENT = re.compile(r"\s*#(?!\s*$)")
# The rows at the top in which the header is sought, and which set the width of a text file.
HEAD_ROWS = 200
MOST_WORKBOOK_BYTES = 2**27


class Grid(NamedTuple):
    cells: pd.DataFrame
    separator: str
    """A sheet counts as separated by commas, since its numbers come with decimal points."""
    widths: list[int]
    """How many cells each of the first rows has room for, whether or not they are filled."""
    merged: list[tuple[int, int, int, int]]
    """Each range of merged cells: its first column and row and its last, all counted from 1."""


def text_grid(declared: Declared, spaces: bool) -> Grid:
    """The cells of a text file. `spaces` says whether those may be what separates them."""
    text = io.StringIO(read_text(declared.file), newline=None).read()
    head = text.split("\n", HEAD_ROWS)[:HEAD_ROWS]
    separator = declared.separator or _separator(head[declared.title_rows :], spaces)
    widths = [line.count(separator) + 1 for line in head]
    options: dict[str, Any] = {"dtype": str, "na_filter": False, "skip_blank_lines": False}
    try:
        cells = pd.read_csv(
            io.StringIO(text),
            sep=separator,
            names=range(max(widths)),
            skipinitialspace=True,
            **options,
        )
    except pd.errors.ParserError as error:
        raise InputError(
            f"{declared.file} cannot be split into cells ({str(error).strip()}). Look for an "
            "unclosed quote, and quote any cell that holds the separator."
        ) from None
    cells.index = pd.RangeIndex(1, len(cells) + 1)
    return Grid(cells.fillna("").apply(unguard), separator, widths, [])


def _separator(lines: list[str], spaces: bool) -> str:
    """CleverCSV's choice, from the header and the rows next to it.

    With more rows, the semicolons between premises would outweigh the header. Comments and whole
    arguments say nothing of the separator, and so are left out.
    """
    import clevercsv

    marks = ",;\t" + " " * spaces
    telling = [line for line in lines if re.search(f"[{marks}]", line) and "->" not in line]
    sample = [re.sub(" +", " ", line.strip(" ")) for line in telling if not COMMENT.match(line)]
    found = clevercsv.Detector().detect("\n".join([*sample[:3], "\n"]), delimiters=list(marks))
    return (found and found.delimiter) or ","


def sheet_grid(declared: Declared, role: str) -> Grid:
    """The cells of a workbook's sheet. One whose value is unknown is refused."""
    content = read_bytes(declared.file, MOST_WORKBOOK_BYTES)
    sheet = _pick_sheet(_workbook(content, declared, data_only=False), declared, role)
    formulas = {
        cell.coordinate for row in sheet.iter_rows() for cell in row if cell.data_type == "f"
    }
    if formulas:  # openpyxl gives a workbook's formulas or their stored values, but not both
        sheet = _workbook(content, declared, data_only=True)[sheet.title]

    def text(cell: Any) -> str:
        value = cell.value
        if cell.data_type == "e" and value not in (declared.missing or ()):
            raise doubt(
                f"{declared.file}, cell {cell.coordinate} holds the error {value}. Correct it, or "
                f"if the cell should count as empty, {declare(missing=[value])}.",
                role,
            )
        if value is None and cell.data_type == "n" and formulas and cell.coordinate in formulas:
            raise InputError(
                f"{declared.file}, cell {cell.coordinate} is a formula with no stored value. "
                "Open the file in a spreadsheet and save it."
            )
        whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e15
        if isinstance(value, float) and not whole:
            return str(value).replace(".", declared.decimal or ".")
        return "" if value is None else str(int(value) if whole else value)

    rows = [list(map(text, row)) for row in sheet.iter_rows()]
    cells = pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1), dtype="str")
    merged = [cells.bounds for cells in sheet.merged_cells.ranges]
    return Grid(cells, ",", [cells.shape[1]] * HEAD_ROWS, merged)


def _workbook(content: bytes, declared: Declared, data_only: bool) -> Any:
    import openpyxl

    try:
        return openpyxl.load_workbook(io.BytesIO(content), data_only=data_only, keep_links=False)
    except Exception as error:  # openpyxl passes on whatever zipfile or the XML parser raises
        raise InputError(
            f"{declared.file} is not an xlsx workbook ({error}). Save it again."
        ) from None


def _pick_sheet(workbook: Any, declared: Declared, role: str) -> Any:
    """The declared sheet, or else the only one with data."""
    filled = {
        sheet.title: sheet
        for sheet in workbook.worksheets
        if any(cell is not None for row in sheet.values for cell in row)
    }
    if not filled:
        raise InputError(f"{declared.file} holds no table. Put one on a sheet.")
    chosen = [title for title in filled if declared.sheet is None or title == str(declared.sheet)]
    if len(chosen) != 1:
        advice = f"To pick one, {declare(sheet=next(iter(filled)))} or another."
        raise doubt(f"{declared.file} has data on the sheets {listing(filled)}. {advice}", role)
    return filled[chosen[0]]
