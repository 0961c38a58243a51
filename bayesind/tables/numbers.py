"""Reading cells of text as numbers, without mistaking a thousands separator for a decimal mark."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
from jaxtyping import Float

from bayesind.tables.declaration import declare

TRUTH = {"true": "1", "yes": "1", "t": "1", "y": "1", "false": "0", "no": "0", "f": "0", "n": "0"}
# How R, pandas, spreadsheets and databases write a gap.
GAPS = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL")
# Where only a number can be meant, letter case does not matter, and "none" is no value's name.
MISSING_WORDS = ("", "none", *map(str.lower, GAPS))
NUMBER = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)"
OTHER_MARK = {".": ",", ",": "."}
SPACES = " \xa0\u202f"
# A header or a footer is taken to have at most this many extra rows.
MOST_EXTRA_ROWS = 3

# Raises an error about the first of the marked cells, if there is one.
Refuse = Callable[[pd.Series, str], None]


def is_number(cell: object) -> bool:
    return bool(re.fullmatch(NUMBER, str(cell).strip().lower().replace(",", ".")))


def look_numeric(cells: pd.Series) -> pd.Series:
    """Which cells of text may be read as a number, with either decimal mark, or as a gap."""
    text = cells.str.lower().str.replace("\N{MINUS SIGN}", "-")
    grouped = text.str.fullmatch(f"{_grouped('.')}|{_grouped(',')}")
    plain = text.str.replace(",", ".").str.fullmatch(NUMBER)
    return plain | grouped | text.isin([*TRUTH, *MISSING_WORDS])


def parse_numbers(
    cells: pd.Series, columns: int, decimal: str | None, separator: str | None, refuse: Refuse
) -> Float[np.ndarray, "row column"]:
    """The numbers in some columns, whose cells are given one column after another.

    `decimal` is the declared decimal mark, and `separator` is the file's, which hints at it.
    """
    text = cells.str.lower().str.replace("\N{MINUS SIGN}", "-")
    if decimal is None:
        text = text.str.replace(_decimal_mark(text, columns, separator, refuse), ".", regex=False)
    else:
        thousands, grouped = OTHER_MARK[decimal], text.str.fullmatch(_grouped(decimal))
        text = text.mask(grouped, text.str.replace(f"[{thousands}{SPACES}]", "", regex=True))
        problem = f"does not have the declared decimal mark {decimal!r}. Correct one or the other."
        refuse(text.str.contains(thousands, regex=False), problem)
        text = text.str.replace(decimal, ".", regex=False)
    if not (numeric := text.str.fullmatch(NUMBER)).all():
        words = text[~numeric].map(TRUTH | dict.fromkeys(MISSING_WORDS, "nan"))
        text = text.where(numeric, words)
        for mark in OTHER_MARK:
            grouped = text.isna() & cells.str.fullmatch(_grouped(mark))
            refuse(grouped, f"has a thousands separator. To read it, {declare(decimal=mark)}.")
        _refuse_words(text.isna(), columns, refuse)
    values = text.astype("float64[pyarrow]").to_numpy(dtype=np.float64, na_value=np.nan)
    return values.reshape(columns, -1).T


def _grouped(decimal: str) -> str:
    """The pattern of a number with its thousands set apart, such as 1,234.5."""
    thousands = f"[{OTHER_MARK[decimal]}{SPACES}]"
    return rf"[-+]?[1-9][0-9]{{0,2}}(?:{thousands}[0-9]{{3}})+(?:[{decimal}][0-9]*)?"


def _decimal_mark(text: pd.Series, columns: int, separator: str | None, refuse: Refuse) -> str:
    """The decimal mark that the cells use. Where they allow two readings, they are refused."""
    marked, either = {}, {}
    for mark in OTHER_MARK:
        if (has := text.str.contains(mark, regex=False)).any():
            has &= text.str.replace(mark, ".", regex=False).str.fullmatch(NUMBER)
        if has.any():
            marked[mark] = has
            either[mark] = text.str.fullmatch(rf"[-+]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}")
    proven = [mark for mark in marked if (marked[mark] & ~either[mark]).any()]
    if len(proven) == 2:
        refuse(marked[","], "has a decimal comma, and other cells a point. Use one or the other.")
    for mark in (mark for mark in marked if mark not in proven):
        if len(marked) == 2 or _may_group(text, either[mark], mark, columns, separator):
            refuse(
                either[mark],
                f"may hold a thousands separator. If it does, {declare(decimal=OTHER_MARK[mark])}. "
                f"If that is its decimal mark, {declare(decimal=mark)}.",
            )
    return next(iter(marked), ".")


def _may_group(
    text: pd.Series, either: pd.Series, mark: str, columns: int, separator: str | None
) -> bool:
    """Whether cells such as 1.020, which are all that have this mark, may be thousands.

    Semicolons go with decimal commas, and other separators with points. The usual mark is doubted
    only in a column that has whole numbers too, since a fixed format would write 850 as 850.000.
    """
    if (mark == ",") != (separator == ";"):
        return True
    whole = text.str.fullmatch("[-+]?[0-9]{1,3}")
    if separator in (",", ";"):  # 1.125 beside 2 is then what R writes, but 1.120 is not
        either = either & text.str.endswith("0")
    has_both = (cells.to_numpy(bool).reshape(columns, -1).any(axis=1) for cells in (whole, either))
    return bool(np.logical_and(*has_both).any())


def _refuse_words(words: pd.Series, columns: int, refuse: Refuse) -> None:
    """Refuse cells that are no numbers, with the remedy that their positions suggest."""
    by_column = words.to_numpy(bool).reshape(columns, -1)
    whole_rows, any_words = by_column.all(axis=0), by_column.any(axis=0)
    remedy = "Correct the cell, or if it stands for a gap, declare it in `missing`."
    if 0 < (extra := int(whole_rows.argmin())) <= MOST_EXTRA_ROWS:
        remedy = f"Correct it, or if it belongs to the header, {declare(header_rows=1 + extra)}."
    elif (
        0 < (extra := int(any_words[::-1].argmin())) <= MOST_EXTRA_ROWS and any_words.sum() == extra
    ):
        remedy = f"Correct it, or if the data end above it, {declare(footer_rows=extra)}."
    refuse(words, f"is not a number. {remedy}")
