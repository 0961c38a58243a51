"""A table of cells as they were written, and their checked readings as names or numbers."""

import re
import unicodedata
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from bayesind.errors import InputError, listing, suggestion
from bayesind.tables.declaration import Declared, doubt
from bayesind.tables.numbers import look_numeric, parse_numbers

# No leading zero and no more digits than float64 holds, so that identifiers stay text.
PLAIN_NUMBER = r"(?:-?(?:0|[1-9][0-9]{0,14})(?:[.,][0-9]+)?(?:[eE][-+][0-9]{1,3})?|-?inf|NA)?"
TRUE_OR_FALSE = {"true": True, "True": True, "TRUE": True}
TRUE_OR_FALSE |= {"false": False, "False": False, "FALSE": False}
# The columns of premises. In them, 50,20 is two categories and not a number.
PREMISES = re.compile(r"premises?|premise[\W_]*\d+\W*")
INNER_UNDERSCORE = re.compile(r"(?<=[^\s_])_(?=[^\s_])")


def fold(name: object) -> str:
    """The form in which names are compared: without letter case or stray spaces.

    An underscore between words counts as a space, since that is what it means in a Newick tree.
    """
    text = unicodedata.normalize("NFKC", str(name)).casefold()
    return " ".join((INNER_UNDERSCORE.sub(" ", text) if "_" in text else text).split())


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
    """What messages call it: the file, or else its role."""
    role: str
    """What it is for, such as "arguments"."""
    declared: Declared
    from_file: bool = False
    separator: str | None = None
    row_ids: pd.Series | None = None
    """A file's unnamed first column of whole numbers: the index that R and pandas write."""

    def place(self, position: int, column: Hashable | None = None) -> str:
        """Where a row, counted from 0, or one of its cells is, for the start of a message."""
        label = self.cells.index[position]
        row = f"{self.source}, row {repr(label) if isinstance(label, str) else label}"
        return row if column is None else f"{row}, column {str(column)!r}"

    def doubt(self, message: str) -> InputError:
        """The error for a message that names a declaration which would settle it."""
        return doubt(message, self.role)

    def find(self, name: object) -> Hashable | None:
        """The column with this name, whatever its letter case, if there is one."""
        if name in self.cells.columns:
            return name
        return next((column for column in self.cells if fold(column) == fold(name)), None)

    def column(self, name: object, remedy: str = "") -> Hashable:
        """The column with this name, whatever its letter case."""
        found = self.find(name)
        if found is None:
            hint = f"{suggestion(name, self.cells.columns)} {remedy}".strip()
            if self.from_file and re.search("[,;\t|]", "".join(map(str, self.cells))):
                hint += " If the columns ran together, declare the `separator`."
            hint += " If it has another name, declare that in `columns`." * (not remedy)
            raise self.doubt(f"{self.source} has no column {str(name)!r}. {hint}")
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

    def labelled(self) -> tuple[list[str], "Table"]:
        """The rows' names, and the table without them.

        Names are the declared `row_names`, or a DataFrame's index of text, or else a first column
        of text, or else an index of numbers. Rows with none of these are numbered from 1.
        """
        if self.declared.row_names is not None:
            column = self.column(self.declared.row_names)
            return self.names(column), self.without(column)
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

    def only(self, *columns: Hashable) -> "Table":
        return replace(self, cells=self.cells[list(columns)])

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
        text = self.text(column)
        return bool(look_numeric(text).all()) and not text.str.match("0[0-9]").any()

    def _typed(self, column: Hashable) -> pd.Series:
        """A column of a file as numbers or booleans if that loses nothing, and else as text."""
        cells = self.cells[column]
        if not isinstance(cells.dtype, pd.StringDtype) or not cells.str.strip().any():
            return cells
        # Looking at the first cell alone spares most columns of text a full scan.
        if (first := str(cells.iloc[0])) in ("", "NA", *TRUE_OR_FALSE):
            truth, gaps = cells.map(TRUE_OR_FALSE), cells.isin(["", "NA"])
            if (truth.isna() == gaps).all() and not gaps.all():
                return truth.astype("boolean" if gaps.any() else bool)
        plain = re.fullmatch(PLAIN_NUMBER, first) and cells.str.fullmatch(PLAIN_NUMBER).all()
        if not (plain or self.declared.decimal) or cells.isin(["", "NA"]).all():
            return cells
        if not plain and not (self.holds_numbers(column) and cells.str.contains("[0-9]").any()):
            return cells
        names = fold(column) == "conclusion" or PREMISES.fullmatch(fold(column))
        commas = self.separator == "," and not self.declared.decimal
        if (names or commas) and cells.str.contains("[.,N]" if names else ",").any():
            return cells
        try:
            values = pd.Series(self.numbers([column], missing=True)[:, 0], index=cells.index)
        except InputError:
            return cells
        if values.nunique() < cells[values.notna()].nunique():  # items 1.1 and 1.10 would merge
            return cells
        return values.astype(np.int64) if cells.str.fullmatch("-?[0-9]+").all() else values

    def _parse_numbers(self, block: pd.DataFrame) -> Float[np.ndarray, "row column"]:
        """Columns of text as numbers. Those that are numbers already are kept as they are."""
        values = np.empty(block.shape)
        is_text = np.array([not pd.api.types.is_numeric_dtype(dtype) for dtype in block.dtypes])
        values[:, ~is_text] = block.iloc[:, ~is_text].to_numpy(dtype=np.float64, na_value=np.nan)
        block = block.iloc[:, is_text]
        written = pd.concat([cells.astype("str") for _, cells in block.items()], ignore_index=True)
        written = written.fillna("").str.strip()

        def refuse(cells: pd.Series, problem: str) -> None:
            if (found := np.flatnonzero(cells)).size:
                column, row = divmod(int(found[0]), len(block))
                where = self.place(row, block.columns[column])
                error = self.doubt if "declare " in problem else InputError
                raise error(f"{where}: {written.iloc[found[0]]!r} {problem}")

        marks = self.declared.decimal, self.separator
        values[:, is_text] = parse_numbers(written, block.shape[1], *marks, refuse)
        return values


def _counts_up(ids: pd.Series) -> bool:
    """Whether these are just the rows' numbers, from 0 or from 1."""
    return any(ids.tolist() == list(map(str, range(i, len(ids) + i))) for i in (0, 1))


def check_full_stops(keys: Collection[str], table: Table, column: object) -> None:
    """Refuse two values of a column that differ only by a full stop at the end."""
    for key in keys:
        if key and f"{key}." in keys:
            raise InputError(
                f"{table.source}, column {str(column)!r} has both {key!r} and {key + '.'!r}. "
                "Spell them alike, or make them differ by more than a full stop."
            )


def check_distinct(names: Sequence[object], what: str) -> None:
    """Refuse names that differ only in letter case, spaces or underscores, or not at all."""
    seen: dict[str, object] = {}
    for name in names:
        if fold(name) in seen:
            both = listing(dict.fromkeys([str(seen[fold(name)]), str(name)]))
            raise InputError(f"{what}: the name {both} appears twice. Give each its own name.")
        seen[fold(name)] = name
