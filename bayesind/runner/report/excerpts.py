"""Tables as a person reads them: rounded, cut short, and free of control characters."""

import re
import shutil
import textwrap
from collections.abc import Mapping
from typing import TypedDict

import numpy as np
import pandas as pd

MOST_ROWS, MOST_COLUMNS, MOST_LETTERS = 100, 30, 300
TERMINAL_ROWS, TERMINAL_LETTERS = 50, 60
DECIMALS = 4
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Excerpt(TypedDict):
    """The start of a table as text, in a form that a manifest can hold."""

    columns: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    shape: list[int]
    """The numbers of rows and columns in the whole table."""


def excerpt(
    frame: pd.DataFrame, rows: int = MOST_ROWS, letters: int | None = MOST_LETTERS
) -> Excerpt:
    """The first `rows` rows of a table as text, with each entry cut to `letters` characters."""
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    head = frame.iloc[:rows, :MOST_COLUMNS]
    columns = [_texts(cells, letters) for _, cells in head.items()]
    return {
        "columns": [plain(name, letters) for name in head.columns],
        "numeric": [dtype.kind in "iuf" for dtype in head.dtypes],
        "rows": [list(row) for row in zip(*columns, strict=True)],
        "shape": list(frame.shape),
    }


def plain(value: object, most: int | None = None) -> str:
    """A value as text of at most `most` characters, with no control character for a terminal."""
    text = CONTROL.sub(" ", str(value))
    return text if most is None or len(text) <= most else f"{text[: most - 1]}…"


def left_out(table: Excerpt, rows: int | None = None) -> str:
    """How much of the table is shown, if that is not all of it."""
    shown = (len(table["rows"][:rows]), len(table["columns"]))
    counts = zip(shown, table["shape"], ("rows", "columns"), strict=True)
    parts = [f"{part:,} of {whole:,} {unit}" for part, whole, unit in counts if part < whole]
    return f"The first {' and '.join(parts)}." if parts else ""


def as_text(tables: Mapping[str, Excerpt], rows: int = TERMINAL_ROWS) -> str:
    """Lay tables out under their captions. Columns that do not fit the terminal go on below."""
    blocks = []
    for caption, table in tables.items():
        lines, columns = _lines(table, rows), []
        for texts, numeric in zip(
            map(list, zip(*lines, strict=True)), table["numeric"], strict=True
        ):
            width = max(map(len, texts))
            texts.insert(1, "-" * width)
            columns.append([text.rjust(width) if numeric else text.ljust(width) for text in texts])
        body = "\n\n".join(
            "\n".join("  ".join(row).rstrip() for row in zip(*panel, strict=True))
            for panel in _panels(columns)
        )
        blocks.append("\n".join(filter(None, [plain(caption), body, left_out(table, rows)])))
    return "\n\n".join(blocks)


def _lines(table: Excerpt, rows: int) -> list[list[str]]:
    """The header and the first rows. Long text is cut, but in the last column it is wrapped."""
    lines, width = [], TERMINAL_LETTERS + 18 * (len(table["columns"]) == 1)
    for *cells, last in [table["columns"], *table["rows"][:rows]]:
        first, *more = textwrap.wrap(plain(last), width) if len(last) > width else [plain(last)]
        lines.append([*(plain(cell, TERMINAL_LETTERS) for cell in cells), first])
        lines += [[""] * len(cells) + [f"  {text}"] for text in more]
    return lines


def _panels(columns: list[list[str]]) -> list[list[list[str]]]:
    """Columns in sets that fit the terminal, each led by the first column."""
    room = shutil.get_terminal_size((120, 0)).columns
    panels = [columns[:2]]
    for column in columns[2:]:
        if sum(len(cells[0]) + 2 for cells in panels[-1]) + len(column[0]) > room:
            panels.append(columns[:1])
        panels[-1].append(column)
    return panels


def _texts(cells: pd.Series, letters: int | None) -> list[str]:
    """Format one column. Very large and very small numbers get scientific notation."""
    if cells.dtype.kind != "f":
        values = zip(cells.tolist(), cells.isna(), strict=True)
        return ["" if missing else plain(value, letters) for value, missing in values]
    numbers = cells.to_numpy(dtype=float, na_value=np.nan)
    fixed = (numbers == 0) | ((abs(numbers) >= 1e-3) & (abs(numbers) < 1e12))
    # The same decimals down a column, and none that would be zero all the way down.
    exact = (n for n in range(DECIMALS) if (numbers[fixed].round(n) == numbers[fixed]).all())
    decimals = next(exact, DECIMALS)
    return [
        "" if np.isnan(number) else f"{number:.{decimals}f}" if usual else f"{number:.2e}"
        for number, usual in zip(numbers, fixed, strict=True)
    ]
