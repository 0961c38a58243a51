"""Reading similarities, as a square, a triangle or a list of pairs."""

import re
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Float

from bayesind.errors import InputError, suggestion
from bayesind.induction.parameters import Bounds
from bayesind.induction.sets import check_categories
from bayesind.numerics.arrays import AnyArray
from bayesind.tables import Table, TableSource, fold, open_table
from bayesind.tables.table import NUMBER

# The distance over which a resemblance fades.
Scale = Annotated[float, Bounds(0, strict=True)]


class Similarity(NamedTuple):
    categories: tuple[str, ...]
    values: Float[AnyArray, "category category"]

    def distances(self) -> Float[np.ndarray, "category category"]:
        """The distances max(S) - S, with 0 on the diagonal and a mean of 1 off it."""
        distances, n = np.asarray(self.values.max() - self.values), len(self.categories)
        others = self.values[~np.eye(n, dtype=bool)]
        if n > 1 and self.values.diagonal().max() < others.min():
            raise InputError(
                "Each category is less similar to itself than to any other, so these look like "
                "distances. Subtract distances from their largest, or leave the diagonal empty."
            )
        np.fill_diagonal(distances, 0.0)
        return distances / (distances.sum() / (n * (n - 1)) if distances.any() else 1.0)


# A `Similarity` is what a conversion gives when its parameter is traced.
SimilaritySource: TypeAlias = TableSource | Similarity


def read_similarity(
    source: SimilaritySource,
    name: str = "similarity",
    symmetric: bool = True,
    traceable: bool = False,
) -> Similarity:
    """Read a square, a triangle or a list of pairs into a full matrix.

    A missing entry is taken from its mirror image. A missing diagonal is 1, or the largest entry if
    that is more.
    """
    if isinstance(source, Similarity):
        if not traceable:
            raise InputError(f"{name} cannot depend on a traced parameter. Fix that parameter.")
        return source
    table = open_table(source, name)
    if _lists_pairs(table):
        last = str(table.cells.columns[2]).replace(",", ".")
        if table.from_file and re.fullmatch(NUMBER, last):
            table = open_table(source, name, header=False)
        categories, values = _from_pairs(table)
    else:
        categories, values = _from_matrix(table)
    values = np.where(np.isnan(values), values.T, values)
    unknown = np.flatnonzero(np.isnan(values.diagonal()))
    values[unknown, unknown] = np.max(values, initial=1.0, where=np.isfinite(values))

    def refuse(wrong: np.ndarray, problem: str) -> None:
        if wrong.any():
            i, j = np.argwhere(wrong)[0]
            pair = f"{categories[i]!r} and {categories[j]!r}"
            raise InputError(f"{table.source}: {pair} {problem.format(values[i, j], values[j, i])}")

    refuse(~np.isfinite(values), "have no finite value. Give one for every pair.")
    if symmetric:
        refuse(
            np.abs(values - values.T) > 1e-9 * np.abs(values).max(),
            "have the value {:g} one way and {:g} the other. Average them, or leave one out.",
        )
    return Similarity(categories, values)


def _lists_pairs(table: Table) -> bool:
    if table.cells.shape[1] != 3:
        return False
    first, second, _ = table.cells.columns
    if not table.holds_numbers(second):
        return True
    # Categories may be numbered. A matrix with three columns has at most three rows.
    return len(table.cells) > 3 and table.holds_numbers(first)


def _from_pairs(table: Table) -> Similarity:
    first, second, value = table.cells.columns
    pairs = list(zip(table.names(first), table.names(second), strict=True))
    index: dict[str, tuple[int, str]] = {}
    for pair in pairs:
        for name in pair:
            index.setdefault(fold(name), (len(index), name))
    categories = check_categories([name for _, name in index.values()], table.source)
    values = np.full((len(index), len(index)), np.nan)
    for row, (pair, number) in enumerate(zip(pairs, table.numbers([value])[:, 0], strict=True)):
        cell = tuple(index[fold(name)][0] for name in pair)
        if not np.isnan(values[cell]) and values[cell] != number:
            raise InputError(f"{table.place(row)} gives {pair} a second value. Keep one.")
        values[cell] = number
    return Similarity(categories, values)


def _from_matrix(table: Table) -> Similarity:
    first, *others = table.cells.columns
    if sorted(table.text(first)) == sorted(map(str, others)):  # even if the names are numbers
        rows, body = table.names(first), table.without(first)
    else:
        rows, body = table.labelled()
    columns = [str(name).strip() for name in body.cells.columns]
    if len(rows) == len(columns) and rows == [str(row + 1) for row in range(len(rows))]:
        rows = rows if sorted(rows) == sorted(columns) else columns
    check_categories(rows, table.source)
    given = body.numbers(missing=True)
    in_rows, in_columns = set(map(fold, rows)), set(map(fold, columns))
    no_row = [name for name in columns if fold(name) not in in_rows]
    no_column = [name for name in rows if fold(name) not in in_columns]
    # In a triangle without its diagonal, one name heads only a row and one only a column.
    n = len(rows) + len(no_row)
    triangle = np.isfinite(given).sum() == n * (n - 1) // 2 and len(no_row) <= 1 >= len(no_column)
    if no_row and not triangle:
        hint = suggestion(no_row[0], rows)
        raise InputError(f"{table.source}: the column {no_row[0]!r} has no row. {hint}")
    if no_column and not triangle:
        hint = suggestion(no_column[0], columns)
        raise InputError(f"{table.source}: the row {no_column[0]!r} has no column. {hint}")
    names = [*no_row, *rows] if no_row == columns[:1] else [*rows, *no_row]
    categories = check_categories(names, table.source)
    index = {fold(name): position for position, name in enumerate(categories)}
    values = np.full((n, n), np.nan)
    values[np.ix_(*([index[fold(name)] for name in side] for side in (rows, columns)))] = given
    return Similarity(categories, values)
