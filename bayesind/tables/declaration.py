"""How a user says what a table holds, and how a message tells them to."""

import json
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, get_args

from bayesind.errors import InputError, check_choice, check_integer

Layout = Literal["similarities", "distances", "features", "long features", "counts", "observations"]


@dataclass(frozen=True)
class Declared:
    """A table together with what is known about it. It serves wherever a table is taken.

    Args:
        file: the file. In Python it may also be a DataFrame.
        holds: what the table holds, where its structure leaves that in doubt.
        sheet: the name of a workbook's sheet.
        separator: the character between the cells of a text file.
        decimal: the decimal mark. The other mark, or a space, may then separate thousands.
        missing: codes that stand for an empty cell, such as -99. An empty list says there is none.
        title_rows: how many rows stand above the header.
        header_rows: how many rows the header has. The first names the columns; 0 means no header.
        footer_rows: how many rows at the bottom are not data, such as totals.
        columns: new names for some columns, by their old names; or a list of names for all.
        skip_columns: columns to leave out, by their old names.
        row_names: the column that names the rows, as it must if those names are numbers.
    """

    file: Any
    _: KW_ONLY
    holds: Layout | None = None
    sheet: str | int | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    missing: Sequence[str | int | float] | None = None
    title_rows: int | None = None
    header_rows: int | None = None
    footer_rows: int | None = None
    columns: Mapping[str, str] | Sequence[str] | None = None
    skip_columns: Sequence[str] | None = None
    row_names: str | None = None

    def __post_init__(self) -> None:
        for name, choices in (("holds", get_args(Layout)), ("decimal", (".", ","))):
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), choices)
        for name in ("title_rows", "header_rows", "footer_rows"):
            check_integer(name, getattr(self, name) or 0)
        for name in ("missing", "skip_columns", "columns"):
            if isinstance(value := getattr(self, name), str | numbers.Number):
                raise InputError(f"{name} must be a list, such as [{value!r}].")
        if self.separator == "\\t":  # as a shell passes it on
            object.__setattr__(self, "separator", "\t")
        mark = "," if self.separator is None else self.separator
        if not isinstance(mark, str) or len(mark) != 1 or mark in '"\r\n':
            raise InputError(f'separator must be one character, such as ";", not {mark!r}.')


def declare(**declaration: Any) -> str:
    """Words for a message, such as `declare holds="distances"`, valid in Python and in TOML."""
    ((key, value),) = declaration.items()
    return f"declare {key}={json.dumps(value, ensure_ascii=False)}"


def doubt(message: str, role: str) -> InputError:
    """The error for a message that names declarations, with how to give one in each interface.

    `role` is what the table is for. `bayesind evaluate` reads three, so its option says which.
    """
    key = f"{role}.KEY" if role in ("arguments", "groups") else "KEY"
    return InputError(
        f"{message}\nTo declare, write bi.Declared(file, KEY=VALUE) in Python, --declare "
        f'{key}=VALUE in a command, or {{file = "...", KEY = VALUE}} in a config.'
    )
