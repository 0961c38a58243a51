"""A table of cells as they were written, and their checked readings as names or numbers."""

import re
import unicodedata
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from bayesind.errors import InputError, listing, suggestion

TRUTH_WORDS = {"true": "1", "yes": "1", "t": "1", "y": "1"} | dict.fromkeys(
    ("false", "no", "f", "n"), "0"
)
MISSING_WORDS = ("", "na", "n/a", "#n/a", "nan", "null", "none")
FOOTERS = ("total", "totals", "grand total", "sum", "all", "mean", "average")
NUMBER = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)"
# No leading zero and no more digits than float64 holds, so that identifiers stay text.
PLAIN_NUMBER = r"(?:-?(?:0|[1-9][0-9]{0,14})(?:[.,][0-9]+)?(?:[eE][-+][0-9]{1,3})?|-?inf)?"


def fold(name: object) -> str:
    """The form in which names are compared: without letter case or stray spaces."""
    return " ".join(unicodedata.normalize("NFC", str(name)).casefold().split())


def as_text(cells: pd.Series) -> pd.Series:
    """Cells as text. One gap makes pandas hold whole numbers as floats, but 10.0 is the name 10."""
    text = cells.astype("str")
    return text.str.removesuffix(".0") if pd.api.types.is_float_dtype(cells) else text


@dataclass(frozen=True)
class Table:
    """Cells, and where they came from.

    A text file's cells are all text, and its index holds row numbers as a spreadsheet shows them.
    A DataFrame is kept as it was given.
    """

    cells: pd.DataFrame
    source: str
    from_file: bool = False
    separator: str | None = None
    row_ids: pd.Series | None = None
    """A file's unnamed first column of whole numbers: the index that R and pandas write."""

    def place(self, position: int, column: Hashable | None = None) -> str:
        """Where a row, counted from 0, or one of its cells is, for the start of a message."""
        label = self.cells.index[position]
        row = f"{self.source}, row {repr(label) if isinstance(label, str) else label}"
        return row if column is None else f"{row}, column {str(column)!r}"

    def find(self, name: object) -> Hashable | None:
        """The column with this name, whatever its letter case, if there is one."""
        if name in self.cells.columns:
            return name
        return next((column for column in self.cells if fold(column) == fold(name)), None)

    def column(self, name: object, remedy: str = "") -> Hashable:
        """The column with this name, whatever its letter case."""
        found = self.find(name)
        if found is None:
            hint = suggestion(name, self.cells.columns)
            if self.separator and len(self.cells.columns) == 1:
                hint += " If the columns ran together, use bi.read_table(path, separator=...)."
            raise InputError(f"{self.source} has no column {str(name)!r}. {hint} {remedy}".strip())
        return found

    def text(self, column: Hashable) -> pd.Series:
        """A column as text without surrounding spaces; a missing cell is empty."""
        return as_text(self.cells[column]).fillna("").str.strip()

    def names(self, column: Hashable) -> list[str]:
        """A column as names, none of them empty."""
        text = self.text(column)
        if (empty := np.flatnonzero(text == "")).size:
            raise InputError(f"{self.place(empty[0], column)} is empty. Fill in a name.")
        return text.tolist()

    def numbers(
        self, columns: Sequence[Hashable] | None = None, missing: bool = False
    ) -> Float[np.ndarray, "row column"]:
        """Columns (by default all) as numbers. TRUE and yes are 1; FALSE and no are 0.

        An empty or NA cell is NaN if `missing` is allowed. Infinities are left to the caller.
        """
        block = self.cells if columns is None else self.cells[list(columns)]
        if all(pd.api.types.is_numeric_dtype(dtype) for dtype in set(block.dtypes)):
            values = block.to_numpy(dtype=np.float64, na_value=np.nan)
        else:
            values = self._parse_numbers(block)
        if not missing and np.isnan(values).any():
            row, column = np.argwhere(np.isnan(values))[0]
            raise InputError(
                f"{self.place(row, block.columns[column])} is empty or NaN. Fill in a number."
            )
        return values

    def require(
        self,
        valid: Bool[np.ndarray, "row column"],
        remedy: str,
        columns: Sequence[Hashable] | None = None,
    ) -> None:
        """Refuse the first cell of these columns (by default all) that is not valid."""
        if not valid.all():
            row, position = np.argwhere(~valid)[0]
            column = (self.cells.columns if columns is None else columns)[position]
            raise InputError(
                f"{self.place(row, column)} is {self.cells[column].iloc[row]}. {remedy}"
            )

    def refuse_footer(self, labels: Sequence[object]) -> None:
        """Refuse a last row whose label says that it sums up the others: it would pass for data."""
        last = "".join(map(str, labels[-1:]))
        if fold(last).rstrip(":") in FOOTERS and list(labels).count(last) == 1:
            raise InputError(
                f"{self.place(-1)}: {last!r} seems to sum up the other rows. "
                "Remove that row, or rename it if it is data."
            )

    def labelled(self) -> tuple[list[str], "Table"]:
        """The rows' names, and the table without them.

        Names are a DataFrame's index of text, or else a first column of text, or else an index of
        numbers. Rows with none of these are numbered from 1.
        """
        cells, first = self.cells, self.cells.columns[0]
        index = cells.index if self.row_ids is None else pd.Index(self.row_ids)
        numbered = self.from_file or (index.name is None and pd.api.types.is_integer_dtype(index))
        if numbered and (first == "" or not self.holds_numbers(first)):
            return self.names(first), self.without(first)
        plain = self.row_ids is None if self.from_file else index.equals(pd.RangeIndex(len(cells)))
        labels = range(1, len(cells) + 1) if plain else index
        return [str(label).strip() for label in labels], self

    def without(self, *columns: Hashable) -> "Table":
        return replace(self, cells=self.cells.drop(columns=list(columns)))

    def frame(self, as_written: Collection[Hashable] = ()) -> pd.DataFrame:
        """As a DataFrame; a file's other columns become numbers where that loses nothing."""
        if not self.from_file:
            return self.cells
        ids = {} if self.row_ids is None or _counts_up(self.row_ids) else {"": self.row_ids}
        typed = {
            column: cells if column in as_written else self._typed(column)
            for column, cells in self.cells.items()
        }
        return pd.DataFrame(ids | typed, index=self.cells.index).reset_index(drop=True)

    def holds_numbers(self, column: Hashable) -> bool:
        """Whether every cell reads as a number. Leading zeros, as in 007, mark names."""
        text = self.text(column).str.lower().str.replace(",", ".")
        readable = text.str.fullmatch(NUMBER) | text.isin([*TRUTH_WORDS, *MISSING_WORDS])
        return bool(readable.all()) and not text.str.match("0[0-9]").any()

    def _typed(self, column: Hashable) -> pd.Series:
        """A column of a file as numbers or booleans if that loses nothing, and else as text."""
        cells = self.cells[column]
        if not isinstance(cells.dtype, pd.StringDtype) or not cells.str.strip().any():
            return cells
        if cells.isin(["true", "false"]).all():
            return cells == "true"
        if not re.fullmatch(PLAIN_NUMBER, str(cells.iloc[0])):  # spares most text a full scan
            return cells
        if not cells.str.fullmatch(PLAIN_NUMBER).all():
            return cells
        if self.separator not in (";", "\t") and cells.str.contains(",", regex=False).any():
            return cells
        try:
            values = pd.Series(self.numbers([column], missing=True)[:, 0], index=cells.index)
        except InputError:
            return cells
        if values.nunique(dropna=False) < cells.nunique():  # items 1.1 and 1.10 would become one
            return cells
        return values.astype(np.int64) if cells.str.fullmatch("-?[0-9]+").all() else values

    def _parse_numbers(self, block: pd.DataFrame) -> Float[np.ndarray, "row column"]:
        written = pd.concat([cells.astype("str") for _, cells in block.items()], ignore_index=True)
        written = written.fillna("").str.strip()
        text = written.str.lower().str.replace("\N{MINUS SIGN}", "-")

        def refuse(cells: pd.Series, problem: str) -> None:
            if (found := np.flatnonzero(cells)).size:
                column, row = divmod(int(found[0]), len(block))
                where = self.place(row, block.columns[column])
                raise InputError(f"{where}: {written.iloc[found[0]]!r} {problem}")

        pointed = text.str.replace(",", ".")
        commas = (pointed != text) & pointed.str.fullmatch(NUMBER)
        if commas.any():
            thousands = text[commas].str.fullmatch("[-+]?[1-9][0-9]{0,2},[0-9]{3}").all()
            if (thousands and self.separator != ";") or text.str.contains(".", regex=False).any():
                refuse(
                    commas,
                    "may hold a decimal comma or a thousands separator. "
                    "Write every number with a decimal point and no thousands separator.",
                )
            text = pointed
        numeric = text.str.fullmatch(NUMBER)
        if not numeric.all():
            words = text[~numeric].map(TRUTH_WORDS | dict.fromkeys(MISSING_WORDS, "nan"))
            text = text.where(numeric, words)
            remedy = "Correct the cell, convert the column, or leave it out."
            refuse(text.isna(), f"is not a number. {remedy}")
        values = text.astype("float64[pyarrow]").to_numpy(dtype=np.float64, na_value=np.nan)
        return values.reshape(block.shape[::-1]).T


def _counts_up(ids: pd.Series) -> bool:
    """Whether these are just the rows' numbers, from 0 or from 1."""
    return any(ids.tolist() == list(map(str, range(i, len(ids) + i))) for i in (0, 1))


def check_distinct(names: Sequence[object], what: str) -> None:
    """Refuse names that differ only in letter case or spaces, or not at all."""
    seen: dict[str, object] = {}
    for name in names:
        if fold(name) in seen:
            both = listing(dict.fromkeys([str(seen[fold(name)]), str(name)]))
            raise InputError(f"{what}: the name {both} appears twice. Give each its own name.")
        seen[fold(name)] = name
