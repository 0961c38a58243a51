"""From a list, a DataFrame or a file to a column of premises and a column of conclusions."""

import ast
import functools
import itertools
import os
import re
from collections.abc import Callable, Hashable, Iterable, Sequence, Sized
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesind.errors import InputError
from bayesind.induction.arguments.vocabulary import MAYBE_NA
from bayesind.tables import Table, TableSource, as_text, fold, is_table, open_table
from bayesind.tables.files import read_text
from bayesind.tables.table import PREMISES

MOST_ARGUMENTS = 20_000_000


@dataclass(frozen=True)
class ArgumentText:
    """Arguments as they were written, split into the text of their premises and conclusions."""

    premises: pa.Array
    conclusions: pa.Array
    place: Callable[[int], str]
    """Where a row is, for the start of a message."""
    table: Table | None = None
    """The table that they came from, with its other columns."""
    columns: Sequence[Hashable] = ()
    """The columns of that table that they came from."""

    def __len__(self) -> int:
        return len(self.premises)

    def __getitem__(self, rows: np.ndarray) -> "ArgumentText":
        if len(rows) == len(self):
            return self
        taken = self.premises.take(rows), self.conclusions.take(rows)
        return ArgumentText(*taken, lambda row: self.place(int(rows[row])))


ArgumentSource: TypeAlias = Iterable[str] | TableSource | ArgumentText


def read_arguments(source: ArgumentSource) -> ArgumentText:
    """Read one argument, a list of them, a text file with one on each line, or a table."""
    if isinstance(source, ArgumentText):
        return source
    if isinstance(source, str) and "->" in source and not os.path.isfile(source):  # noqa: PTH113
        source = [source]
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".txt":
        numbered = enumerate(read_text(source).splitlines(), 1)
        lines = {row: line for row, line in numbered if line.strip()[:1] not in ("", "#")}
        if any("->" in line for line in lines.values()):
            rows = list(lines)
            return _from_lines(list(lines.values()), lambda row: f"{source}, line {rows[row]}")
    if is_table(source):
        return _from_table(open_table(source, "arguments"))
    if not isinstance(source, Iterable):
        raise InputError(f"arguments must be strings, a DataFrame or a file, not {source!r}.")
    if isinstance(source, Sized):
        check_count(len(source))
    strings = list(itertools.islice(source, MOST_ARGUMENTS + 1))
    check_count(len(strings))
    return _from_lines(strings, lambda row: f"arguments[{row}]")


def check_count(count: int) -> None:
    if count > MOST_ARGUMENTS:
        raise InputError(f"There are over {MOST_ARGUMENTS:,} arguments. Evaluate them in parts.")


def _from_lines(
    lines: list[str], place: Callable[[int], str], table: Table | None = None
) -> ArgumentText:
    def refuse(row: int) -> InputError:
        return InputError(
            f"{place(row)}: {ascii(lines[row])[:80]} is not an argument. "
            "Write premises, one arrow and a conclusion, as in 'cow; not ferret -> horse'."
        )

    try:
        parts = pc.split_pattern(pa.array(lines, pa.large_string()), "->")
    except (pa.ArrowException, UnicodeError):
        rows = (i for i, line in enumerate(lines) if not isinstance(line, str) or _broken(line))
        raise refuse(next(rows, 0)) from None
    first = np.arange(0, 2 * len(lines), 2)
    if (malformed := (parts.offsets.to_numpy()[1:] != first + 2).nonzero()[0]).size:
        raise refuse(malformed[0])
    halves = pc.utf8_trim_whitespace(parts.values).take(np.concatenate([first, first + 1]))
    return ArgumentText(halves[: len(lines)], halves[len(lines) :], place, table)


def _broken(line: str) -> bool:
    """Whether the line holds half of a surrogate pair, which has no UTF-8 form."""
    return bool(re.search("[\ud800-\udfff]", line))


def _from_table(table: Table) -> ArgumentText:
    check_count(len(table.cells))
    columns = [name for name in table.cells if PREMISES.fullmatch(fold(name))]
    if not columns and (whole := table.find("argument")) is not None:
        return _from_lines(table.text(whole).tolist(), table.place, table)
    if (listed := table.find("premises")) is not None and len(columns) > 1:
        raise InputError(
            f"{table.source} has both {listed!r} and numbered premise columns. Keep one of the two."
        )
    premises = [_items(table, column) for column in columns or [table.column("premises")]]
    premises[1:] = [pc.replace_substring_regex(spare, "^NA$", MAYBE_NA) for spare in premises[1:]]
    separator = pa.scalar(";", pa.large_string())
    joined = pc.binary_join_element_wise(*premises, separator) if premises[1:] else premises[0]
    conclusion = table.column("conclusion")
    return ArgumentText(
        joined, _items(table, conclusion), table.place, table, [*columns, conclusion]
    )


def _items(table: Table, column: object) -> pa.Array:
    """A column as text. A cell may be a list or tuple of names, or how Python or R prints one."""
    cells = table.cells[column]
    if cells.dtype == object:
        cells = cells.map(lambda c: "; ".join(map(str, c)) if pd.api.types.is_list_like(c) else c)
    text = pa.array(as_text(cells), pa.large_string())
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    text = text.fill_null("") if text.null_count else text
    if any(pc.ends_with(text, bracket).true_count for bracket in ")]"):
        return pa.array(map(functools.cache(_printed_items), text.to_pylist()), text.type)
    return text


def _printed_items(cell: str) -> str:
    """`('cow', 'pig')` or `c("cow", "pig")` as `cow; pig`. Other text stays as it is."""
    if not cell.endswith((")", "]")):
        return cell
    try:
        items = ast.literal_eval(cell.strip().removeprefix("c"))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return cell
    return "; ".join(map(str, items)) if isinstance(items, list | tuple) else cell
