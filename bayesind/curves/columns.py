"""One variable of a regression as numbers: from an array or a table, with its dates or levels."""

import datetime
import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from bayesind.curves import inputs
from bayesind.errors import InputError, suggestion
from bayesind.tables import Table, ambiguity, check_full_stops, fold
from bayesind.tables.numbers import GAPS, look_numeric

DAY = pd.Timedelta(days=1)
ISO_DATE = r"[0-9]{4}-[0-9]{2}(?:-[0-9]{2}(?:[T ][0-9].*)?)?"
# Such as 31/03/2024 and 31-Mar-24; or 31 March 2024 and Mar 31, 2024.
OTHER_DATE = (
    r"(?:[0-9]{1,4}[-/.](?:[0-9]{1,2}|[A-Za-z]{3})[-/.][0-9]{1,4}"
    r"|(?:[0-9]{1,2} [A-Za-z]{3,9}|[A-Za-z]{3,9} [0-9]{1,2},?) [0-9]{4})(?: [0-9].*)?"
)
# What pandas calls the contents of an array of dates.
DATES = ("datetime64", "datetime", "date", "period")

Vector = Float[np.ndarray, " row"]


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: Vector
    """NaN in a gap. Dates are days since `origin`, and levels are their places in `levels`."""
    place: "Place"
    origin: pd.Timestamp | None = None
    levels: pd.Index | None = None
    is_log: bool = False

    @classmethod
    def of(cls, name: str, values: Any) -> "Column":
        """From numbers, dates or lengths of time in an array, a list or a pandas object."""
        if isinstance(values, Column):
            return values
        if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
            values = values.iloc[:, 0]
        labels = values.index if isinstance(values, pd.Series) else None
        place = Place(name, labels=labels)
        dated = _dated(name, values, place) if _may_be_dates(values) else None
        return dated or cls(name, inputs.vector(name, values), place)

    @property
    def label(self) -> str:
        """What the values are, such as `log(body)`."""
        if self.origin is not None:
            start = self.origin.date() if self.origin == self.origin.normalize() else self.origin
            return f"({self.name} in days since {start})"
        return f"log({self.name})" if self.is_log else self.name

    def spans(self, new: Vector) -> Bool[np.ndarray, " row"]:
        return (self.values.min() <= new) & (new <= self.values.max())

    def require(self, valid: Bool[np.ndarray, " row"], remedy: str) -> None:
        if not valid.all():
            row = int(valid.argmin())
            value = "missing" if np.isnan(self.values[row]) else f"{self.values[row]:g}"
            raise InputError(f"{self.place(row)} is {value}. {remedy}")

    def logged(self) -> "Column":
        if self.origin is not None or self.levels is not None:
            raise InputError(f"{self.name!r} holds no numbers. Take it out of `log`.")
        self.require(~(self.values <= 0), "Only a positive number has a log. Take it out of `log`.")
        return replace(self, values=np.log(self.values), is_log=True)

    def like(self, fitted: "Column") -> Vector:
        """New values of a column that was fitted, on its scale."""
        self.require(np.isfinite(self.values), "A prediction needs a finite value there.")
        if not len(self.values):
            return self.values
        if (self.origin is None) != (fitted.origin is None):
            wanted = (
                "numbers" if fitted.origin is None else f"dates, such as {fitted.origin.date()}"
            )
            raise InputError(f"{self.name} must hold {wanted}, as in the data.")
        if self.origin is not None:
            return self.values + (self.origin - fitted.origin) / DAY
        if self.levels is not None and fitted.levels is not None:
            places = fitted.levels.map(_key).get_indexer(self.levels.map(_key))
            own = self.values.astype(int)
            for row in np.flatnonzero(places[own] < 0)[:1]:
                level = self.levels[own[row]]
                hint = suggestion(level, fitted.levels)
                raise InputError(f"{self.place(row)} is {level!r}, which was not fitted. {hint}")
            return places[own].astype(float)
        return self.logged().values if fitted.is_log else self.values

    def original(self, values: np.ndarray) -> Any:
        """Numbers on this scale as the user's dates or numbers."""
        if self.origin is not None:
            return (self.origin + pd.to_timedelta(values, "D")).round("ms")
        with np.errstate(over="ignore"):
            return np.exp(values) if self.is_log else values

    def only(self, rows: np.ndarray) -> "Column":
        """Some of the rows, with only the levels that they have."""
        values, levels = self.values[rows], self.levels
        if levels is not None:
            used, values = np.unique(values, return_inverse=True)
            levels = levels[used.astype(int)]
        return replace(
            self, values=values.astype(float), levels=levels, place=self.place.only(rows)
        )


def read_columns(
    table: Table, kinds: Mapping[Hashable, bool | None], footer: bool = False
) -> dict[Hashable, Column]:
    """Some columns, each with whether it has levels. With None it has them if it holds text.

    With `footer`, a file is refused if its last row may sum up the others.
    """
    found, dtypes = {}, table.cells.dtypes
    for name, levels in kinds.items():
        if levels or not pd.api.types.is_numeric_dtype(dtypes[name]):
            found[name] = _unless_numbers(table, name, levels)
    # All the numbers are read together, since one column may settle the others' decimal mark.
    if numeric := [name for name in kinds if found.get(name) is None]:
        try:
            values = table.numbers(numeric, missing=True)
        except InputError as error:
            if "is not a number" not in str(error) or None not in kinds.values():
                raise
            advice = "If a term's numbers are only codes, name it in `categorical`."
            raise InputError(f"{error}\n{advice}") from None
        if footer and table.from_file:
            ambiguity.check_footer(table.only(*numeric), values)
        for name, own in zip(numeric, np.array(values.T), strict=True):
            _check_numbers(table, name, own)
            found[name] = Column(str(name), own, Place(name, table))
    return {name: found[name] for name in kinds}  # type: ignore[misc]


def read_column(table: Table, name: object) -> Column:
    """One column of numbers."""
    return next(iter(read_columns(table, {table.column(name): False}).values()))


def names_in(option: str, names: Any) -> list[Any]:
    """One name, or several, as a list."""
    if isinstance(names, str | int):
        return [names]
    if not isinstance(names, Iterable):
        raise InputError(f"{option} must be a column's name or a list of names, not {names!r}.")
    return list(names)


@dataclass(frozen=True)
class Place:
    """Where a column's values came from. Called with a position, it starts a message."""

    name: Hashable
    table: Table | None = None
    labels: pd.Index | None = None
    """The index of a Series."""
    rows: np.ndarray | None = None
    """The positions that were kept, if not all."""

    def __call__(self, row: int) -> str:
        return self.table.place(self._given(row), self.name) if self.table else self.row(row)

    def row(self, row: int) -> str:
        """For the middle of a sentence: `y[3]`, or `row 5`."""
        labels = self.table.cells.index if self.table else self.labels
        label = self._given(row) if labels is None else labels[self._given(row)]
        text = repr(label) if isinstance(label, str) else label
        return f"row {text}" if self.table else f"{self.name}[{text}]"

    def only(self, rows: np.ndarray) -> "Place":
        return replace(self, rows=rows)

    def _given(self, row: int) -> int:
        return row if self.rows is None else self.rows[row]


def is_dated(values: Any) -> bool:
    """Whether they are one array of dates, or of lengths of time."""
    first = next(iter(values), None) if np.iterable(values) else None
    return isinstance(
        first, str | datetime.date | datetime.timedelta | np.datetime64 | np.timedelta64
    )


def _may_be_dates(values: Any) -> bool:
    """Whether the values are anything but an array of numbers."""
    return getattr(getattr(values, "dtype", None), "kind", "O") in "OUmM"


def _dated(name: str, values: Any, place: Place) -> Column | None:
    """Dates, as objects or as ISO 8601 text, or lengths of time; and None for anything else."""
    cells = pd.Series(values if pd.api.types.is_list_like(values) else [values])
    kind = pd.api.types.infer_dtype(cells)
    if kind.startswith("timedelta"):
        return Column(name, (pd.to_timedelta(cells) / DAY).to_numpy(float), place)
    if kind == "string":
        cells = cells.astype("str").str.strip().replace(["", *GAPS], None)
        first = cells.dropna().head(9)
        if first.str.fullmatch(OTHER_DATE).mean() > 0.5 and not first.str.fullmatch(ISO_DATE).any():
            if look_numeric(first).any():  # such as 1.020.300
                return None
            raise InputError(
                f"{place(int(cells.notna().argmax()))} is {first.iloc[0]!r}. If that is a date, "
                "write it as year-month-day, such as 2024-03-31. If not, name it in `categorical`."
            )
        if not first.str.fullmatch(ISO_DATE).mean() > 0.5:
            return None
    elif kind not in DATES:
        return None
    cells = pd.Series(pd.PeriodIndex(cells).to_timestamp()) if kind == "period" else cells
    dates = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce").dt.tz_localize(None)
    for row in np.flatnonzero(dates.isna() & cells.notna())[:1]:
        raise InputError(
            f"{place(row)} is {cells.iloc[row]!r}. Write a date like 2024-03-31, or name "
            "a term that holds no dates in `categorical`."
        )
    return Column(name, ((dates - dates.min()) / DAY).to_numpy(float), place, dates.min())


def _unless_numbers(table: Table, name: Hashable, levels: bool | None) -> Column | None:
    cells, place = table.cells[name], Place(name, table)
    if levels or (levels is None and isinstance(cells.dtype, pd.CategoricalDtype)):
        return _with_levels(table, name, place)
    if (dated := _dated(str(name), cells, place)) or levels is not None:
        return dated
    return _with_levels(table, name, place) if _holds_words(table, name) else None


def _check_numbers(table: Table, name: Hashable, values: Vector) -> None:
    if table.from_file:
        ambiguity.check_codes(table.only(name), values[:, None])
    if np.fmax.reduce(abs(values), initial=0) > 2**53:
        text = table.text(name)[~np.isnan(values)]
        if text.str.fullmatch("-?[0-9]+").all():
            where = f"{table.source}, column {str(name)!r}"
            inputs.check_digits(where, np.array(list(map(int, text))))


def _holds_words(table: Table, column: Hashable) -> bool:
    """A column that is mostly numbers holds numbers, so that a slip among them is refused."""
    seen = pd.Series(table.text(column).unique())
    numeric = look_numeric(seen)
    return not numeric.all() and (numeric & seen.str.contains("[0-9]")).mean() <= 0.5


def _with_levels(table: Table, column: Hashable, place: Place) -> Column:
    """The levels are in a categorical's own order, or else sorted."""
    codes, seen = pd.factorize(table.text(column))
    order = seen.sort_values()
    if isinstance(table.cells[column].dtype, pd.CategoricalDtype):
        order = seen[
            pd.Series(table.cells[column].cat.codes.to_numpy()).groupby(codes).min().argsort()
        ]
    spelled = {_key(level): level for level in order[::-1]}
    keys = pd.Index(dict.fromkeys(_key(level) for level in order if level not in ("", *GAPS)))
    check_full_stops(keys, table, column)
    places = np.where(seen.isin(GAPS), -1, keys.get_indexer(seen.map(_key)))[codes]
    levels = pd.Index([spelled[key] for key in keys])
    return Column(str(column), np.where(places < 0, np.nan, places), place, levels=levels)


def _key(level: str) -> str:
    """The form in which levels are compared. The code 2 may be saved as 2.0 or 2,0."""
    return re.sub(r"^(-?[0-9]+)[.,]0$", r"\1", fold(level))
