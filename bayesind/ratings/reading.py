"""Reading a table of ratings into one mean rating for each argument in each cell.

A cell is a combination of values of the `by` columns, such as one domain in one experiment.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from bayesind.errors import InputError
from bayesind.induction.arguments.text import ArgumentText, read_arguments
from bayesind.induction.arguments.vocabulary import MAYBE_NA
from bayesind.tables import Table, TableSource, ambiguity, check_distinct, fold, open_table

Columns = str | Sequence[str] | None

FEWEST_IN_CELL = 3
MOST_ARGUMENTS = 100_000
# The advice that follows a note on ratings that fall as strength rises.
REVERSED = "If a lower rating means a stronger argument, negate the ratings."
# The columns of the results, which a `by` column may not share a name with.
RESULTS = (
    *("premises", "conclusion", "rating", "strength", "predicted", "score", "rank", "model"),
    *("fold", "arguments", "pearson", "spearman", "intercept", "slope", "reference", "power"),
)


@dataclass(frozen=True)
class Ratings:
    """Checked ratings. Each row is one argument in one cell, and `values` has its mean rating."""

    text: ArgumentText
    table: Table
    values: Float[np.ndarray, " row"]
    cell: Int[np.ndarray, " row"]
    """Each row's index into `cells`."""
    cells: pd.DataFrame
    """A row per cell, with its values of the `by` columns."""
    argument: Int[np.ndarray, " row"]
    """A number for each row's argument, which is the same in every cell that rates it."""
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.values)

    def frame(self) -> pd.DataFrame:
        """A table of each row's `by` columns, premises, conclusion and rating."""
        premises, conclusions = self.text.premises.to_pandas(), self.text.conclusions.to_pandas()
        premises = premises.str.replace(MAYBE_NA, "NA")
        cells = self.cells.iloc[self.cell].reset_index(drop=True)
        return cells.assign(premises=premises, conclusion=conclusions, rating=self.values)


def read_ratings(
    source: TableSource, rating: str, by: Columns, holdout: str | None = None
) -> Ratings:
    """Read and check ratings. Rows that agree in argument, cell and `holdout` are averaged."""
    if not isinstance(holdout, str | None):
        raise InputError(f"holdout must name one column, not {holdout!r}.")
    table = open_table(source, "ratings")
    column, by_columns = table.column(rating), [table.column(name) for name in _listed(by)]
    values = table.numbers([column], missing=True)[:, 0]
    table.require(~(np.abs(values[:, None]) > 1e50), "Use a finite rating, under 1e50.", [column])
    ambiguity.check_codes(table.only(column), values[:, None])
    rated, notes = ~np.isnan(values), []
    if not rated.any():
        raise InputError(f"{table.source} has no rating. Fill in its column {str(column)!r}.")
    if not rated.all():
        notes.append(f"{(~rated).sum():,} of {len(rated):,} rows have no rating, and are left out.")
    table, values = replace(table, cells=table.cells[rated]), values[rated]
    text = read_arguments(table)
    sides = (map(_items, side.to_pylist()) for side in (text.premises, text.conclusions))
    argument = pd.factorize(pd.Series(list(zip(*sides, strict=True))))[0]
    cell = codes(table, by_columns)
    apart = codes(table, [table.column(name) for name in _listed(holdout)])
    row = pd.MultiIndex.from_arrays([cell, apart, argument]).factorize()[0]
    first = np.unique(row, return_index=True)[1]
    if len(first) > MOST_ARGUMENTS:
        raise InputError(
            f"{table.source} rates {len(first):,} different arguments, and the limit is "
            f"{MOST_ARGUMENTS:,}. Use a sample of them."
        )
    if len(first) < len(row):
        notes.append(f"{len(row):,} ratings are averaged into those of {len(first):,} arguments.")
    if pd.MultiIndex.from_arrays([cell[first], argument[first]]).has_duplicates:
        notes.append(
            f"Some arguments are rated under more than one {holdout}. Each of those counts as "
            "several, and its other ratings are fitted while one is held out."
        )
    means = np.bincount(row, values) / np.bincount(row)
    table, cell = replace(table, cells=table.cells.iloc[first]), cell[first]
    cells = table.frame()[by_columns].iloc[np.unique(cell, return_index=True)[1]]
    _check_cells(table, cells, cell, means)
    cells = cells.reset_index(drop=True)
    return Ratings(read_arguments(table), table, means, cell, cells, argument[first], tuple(notes))


def codes(table: Table, columns: Sequence[Hashable]) -> Int[np.ndarray, " row"]:
    """Number the rows by their values in these columns: a, b, a gives 0, 1, 0."""
    keys = [list(map(fold, table.names(column))) for column in columns]
    return pd.MultiIndex.from_arrays([np.zeros(len(table.cells)), *keys]).factorize()[0]


def describe(cells: pd.DataFrame, cell: int) -> str:
    """For a message: ` with domain = birds`, or nothing where there is only the one cell."""
    named = ", ".join(f"{column} = {cells[column].iloc[cell]}" for column in cells)
    return named and f" with {named}"


def _listed(columns: Columns) -> list[str]:
    if columns is None or isinstance(columns, str):
        return [] if columns is None else [columns]
    if not isinstance(columns, Sequence):
        raise InputError(f"Name a column or a list of columns, not {type(columns).__name__}.")
    check_distinct(columns, "by")
    return list(columns)


def _items(side: str) -> tuple[str, ...]:
    """The premises or the conclusion in a canonical form, so that repeated arguments match.

    Items are split at semicolons, or at commas if that leaves one item. `all birds` is `birds`.
    """
    items = [item for item in map(fold, side.split(";")) if item]
    if len(items) == 1:
        items = [item for item in map(fold, items[0].split(",")) if item]
    return tuple(sorted(item.removeprefix("all ") for item in items))


def _check_cells(table: Table, cells: pd.DataFrame, cell: np.ndarray, means: np.ndarray) -> None:
    """Refuse a `by` column named like a result, and a cell that allows no correlation."""
    for column in cells:
        if column in RESULTS:
            raise InputError(
                f"by names {column!r}, which is a column of the results too. "
                "Copy it to a column with another name, and use that."
            )
    counts = pd.Series(means).groupby(cell).agg(["size", "nunique"])
    for index, count, different in counts.itertuples():
        if count < FEWEST_IN_CELL or different < 2:
            raise InputError(
                f"{table.source}: a correlation needs {FEWEST_IN_CELL} arguments whose ratings are "
                f"not all equal, and the {count}{describe(cells, index)} are not that. "
                "Add ratings, or use fewer `by` columns."
            )
