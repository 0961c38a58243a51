"""Checked, named counts: how often each group has shown each value of each dimension."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from jaxtyping import Float

from bayesind.errors import InputError, listing, suggestion
from bayesind.overhypotheses.counts.reading import (
    Columns,
    count_table,
    key,
    observation_tables,
    trial_table,
)
from bayesind.tables import TableSource, check_distinct

SOLE_DIMENSION = "feature"  # the name of the dimension when the counts are a single table

# The columns of some dimensions, or a mapping from each column to its possible values.
Values = str | Iterable[Hashable] | Mapping[Any, Iterable[Any] | int | None]


@dataclass(frozen=True, eq=False)
class Counts:
    """A table of groups by values for each dimension. Its three class methods build it."""

    groups: pd.Index
    dimensions: pd.Index
    values: tuple[pd.Index, ...]
    arrays: tuple[Float[np.ndarray, "group _value"], ...]
    grouped: bool = True
    """False for observations with no groups, which are each a group of their own."""

    @classmethod
    def of(cls, counts: CountsSource, group: Columns = None) -> Counts:
        """From a table with a row per group and a column per value, or a mapping of such tables.

        `group` is the column of the groups' names. By default that is a column headed `group`,
        a DataFrame's index, or a first column of text.
        """
        if isinstance(counts, Counts):
            return counts
        return cls._read(counts, group, new=False)

    def of_new(self, new: CountsSource, group: Columns = None) -> Counts:
        """Further groups, with these dimensions and values. Those that they lack get zeros."""
        if (
            isinstance(new, pd.DataFrame)
            and len(self.dimensions) > 1
            and new.columns.isin(self.dimensions).any()
        ):
            raise InputError("These are observations. Give Counts.from_observations(new).")
        new = new if isinstance(new, Counts) else self._read(new, group, new=True)
        arrays = [np.zeros((len(new.groups), len(values))) for values in self.values]
        for name, values, array in zip(new.dimensions, new.values, new.arrays, strict=True):
            unnamed = name == SOLE_DIMENSION and name not in self.dimensions
            place = self.find_dimension(None if unnamed else name)
            arrays[place][:, [self.find_value(place, value) for value in values]] = array
        return Counts(new.groups, self.dimensions, self.values, tuple(arrays))

    @classmethod
    def _read(cls, counts: Any, group: Columns, new: bool) -> Counts:
        sources = counts if isinstance(counts, Mapping) else {SOLE_DIMENSION: counts}
        called = "counts[{!r}]" if isinstance(counts, Mapping) else "counts"
        tables = {n: count_table(s, called.format(n), group, new) for n, s in sources.items()}
        return cls._aligned(tables)

    @classmethod
    def from_trials(
        cls, table: TableSource, successes: Columns, trials: Hashable, group: Columns = None
    ) -> Counts:
        """From a table with a row per group, and columns of its `successes` and its `trials`.

        The values are the column `successes` (or several such) and "failures", the rest of the
        trials. `group` is as in `of`, and other columns are not used.
        """
        return cls._aligned({SOLE_DIMENSION: trial_table(table, successes, trials, group)})

    @classmethod
    def from_observations(
        cls,
        frame: TableSource,
        group: Columns = "group",
        values: Values | None = None,
        count: Hashable | None = None,
    ) -> Counts:
        """From a table with a row per observed object and a column per dimension.

        `group` is the column that names the groups, or a list of columns that do so together.
        With None, or with no column `group`, each row is a group, for `fit_kinds` to cluster.
        `values` names the dimensions' columns (by default, all the others). As a mapping it also
        declares each one's possible values, seen or not: a list, or n for the values 1 to n.
        An empty cell is a feature that was not observed, and so is `NA` unless it is declared.
        `count` is a column that says how many such objects each row stands for.
        """
        tables, grouped = observation_tables(frame, group, values, count)
        return replace(cls._aligned(tables), grouped=grouped)

    @classmethod
    def _aligned(cls, tables: Mapping[Any, pd.DataFrame]) -> Counts:
        """Join the dimensions' tables, putting each one's groups in the order of the first."""
        if not tables:
            raise InputError("counts has no dimensions. Give at least one table of counts.")
        check_distinct(list(tables), "The dimensions")
        (first, leading), *_ = tables.items()
        arrays = []
        for name, table in tables.items():
            array = table.to_numpy(dtype=np.float64)
            if not table.index.equals(leading.index):
                own, wanted = table.index.map(key), leading.index.map(key)
                if len(odd := own.symmetric_difference(wanted)):
                    raise InputError(
                        f"The dimensions {first!r} and {name!r} differ in the groups {listing(odd)}"
                        ". Give every group a row in both, of zeros if nothing was observed."
                    )
                array = array[own.get_indexer(wanted)]
            arrays.append(np.ascontiguousarray(array))
        values = tuple(table.columns.rename("value") for table in tables.values())
        dimensions = pd.Index(list(tables), name="dimension")
        return cls(leading.index.rename("group"), dimensions, values, tuple(arrays))

    def table(self, dimension: Hashable | None = None) -> pd.DataFrame:
        """One dimension's counts."""
        place = self.find_dimension(dimension)
        return pd.DataFrame(self.arrays[place].astype(np.int64), self.groups, self.values[place])

    def some(self, rows: slice | np.ndarray) -> Counts:
        """The counts of some of the groups."""
        return replace(self, groups=self.groups[rows], arrays=tuple(y[rows] for y in self.arrays))

    def find_dimension(self, dimension: Hashable | None) -> int:
        """A dimension's position. None stands for the only dimension, if there is just one."""
        if dimension is not None:
            return _find(dimension, self.dimensions, "There is no dimension")
        if len(self.dimensions) > 1:
            raise InputError(
                f"There are several dimensions. Name one of {listing(self.dimensions)}."
            )
        return 0

    def find_group(self, group: Hashable) -> int:
        return _find(group, self.groups, "There is no group")

    def find_value(self, dimension: int, value: Hashable) -> int:
        missing = f"The dimension {str(self.dimensions[dimension])!r} has no value"
        advice = " A value that was never seen must be declared, or have a column of zeros."
        return _find(value, self.values[dimension], missing, advice)

    def find_features(self, item: Any, name: str) -> dict[int, int]:
        """An object's value in each dimension that it has one for, as positions."""
        if isinstance(item, Mapping | pd.Series):
            pairs = [(self.find_dimension(dimension), value) for dimension, value in item.items()]
        else:
            listed = isinstance(item, Sequence | np.ndarray) and not isinstance(item, str)
            pairs = list(enumerate(item if listed else [item]))
            if len(pairs) != len(self.dimensions):
                raise InputError(
                    f"{name} needs a value for each of {listing(self.dimensions)}, in that order, "
                    "or a mapping from dimensions to values."
                )
        return {dimension: self.find_value(dimension, value) for dimension, value in pairs}

    @cached_property
    def spans(self) -> list[slice]:
        """Where each dimension's values lie when all dimensions stand side by side."""
        ends = np.cumsum([len(values) for values in self.values]).tolist()
        return [slice(end - len(v), end) for end, v in zip(ends, self.values, strict=True)]

    def coordinates(self) -> dict[str, list[str]]:
        """Labels for a Dataset, in which the values of all dimensions share one axis."""
        label = "{1}" if len(self.dimensions) == 1 else "{0}: {1}"
        named = zip(self.dimensions, self.values, strict=True)
        return {
            "dimension": [str(name) for name in self.dimensions],
            "value": [label.format(name, value) for name, values in named for value in values],
        }

    def __repr__(self) -> str:
        sizes = (f"{n}: {len(v)}" for n, v in zip(self.dimensions, self.values, strict=True))
        return f"Counts({len(self.groups):,} groups; values of {', '.join(sizes)})"


OneTable: TypeAlias = TableSource | np.ndarray | Sequence[Sequence[float]]
CountsSource: TypeAlias = Counts | OneTable | Mapping[Any, OneTable]


def _find(name: object, known: pd.Index, missing: str, advice: str = "") -> int:
    """The position of a name among `known`, or an error that starts with `missing`."""
    keys = [key(label) for label in known]
    if key(name) not in keys:
        raise InputError(f"{missing} {str(name)!r}. {suggestion(name, known)}{advice}")
    return keys.index(key(name))
