"""Reading similarities, as a square, a triangle or a list of pairs."""

from dataclasses import replace
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Float

from bayesind.errors import InputError, suggestion
from bayesind.induction.knowledge.direction import as_similarities
from bayesind.induction.parameters import Bounds
from bayesind.induction.sets import check_categories
from bayesind.numerics.arrays import AnyArray
from bayesind.tables import Table, TableSource, ambiguity, fold, open_table
from bayesind.tables.numbers import is_number

# The two halves of a table may differ by this share of its largest value, as float32 leaves them.
ROUNDING = 1e-5
# The distance over which a resemblance fades.
Scale = Annotated[float, Bounds(0, strict=True)]


class Similarity(NamedTuple):
    categories: tuple[str, ...]
    values: Float[AnyArray, "category category"]

    def distances(self) -> Float[np.ndarray, "category category"]:
        """The distances max(S) - S, with 0 on the diagonal and a mean of 1 off it."""
        distances, n = np.asarray(self.values.max() - self.values), len(self.categories)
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
    """Read a square, a triangle or a list of pairs into a full matrix of similarities.

    A missing entry is taken from its mirror image. Declared distances d become max(d) - d.
    """
    if isinstance(source, Similarity):
        if not traceable:
            raise InputError(f"{name} cannot depend on a traced parameter. Fix that parameter.")
        return source
    layouts = ("similarities", "distances") if name == "similarity" else ("similarities",)
    table = open_table(source, name, layouts)
    if _lists_pairs(table):
        undeclared = table.from_file and table.declared.header_rows is None
        if undeclared and is_number(table.cells.columns[2]):
            table = open_table(replace(table.declared, header_rows=0), name, layouts)
        (categories, values), heading = _from_pairs(table), table.cells.columns[2]
    else:
        (categories, values), heading = _from_matrix(table), table.cells.columns[0]
        # A spreadsheet often has zeros in the half that is not used.
        below = np.tri(len(values), k=-1, dtype=bool)
        for half in (below, below.T):
            if not values[half].any() and np.isfinite(values[half.T]).all():
                values = np.where(half, values.T, values)
    values = np.where(np.isnan(values), values.T, values)
    between = ~np.eye(len(values), dtype=bool)

    def refuse(wrong: np.ndarray, problem: str) -> None:
        if wrong.any():
            i, j = np.argwhere(wrong)[0]
            pair = f"{categories[i]!r} and {categories[j]!r}"
            raise InputError(f"{table.source}: {pair} {problem.format(values[i, j], values[j, i])}")

    refuse(np.isinf(values) | np.isnan(values) & between, "have no finite value. Give them one.")
    if symmetric and not np.array_equal(values, values.T, equal_nan=True):
        refuse(
            np.abs(values - values.T) > ROUNDING * np.nanmax(np.abs(values)),
            "have the value {:g} one way and {:g} the other. Average them, or leave one out.",
        )
        values = (values + values.T) / 2
    return Similarity(categories, as_similarities(table, values, str(heading)))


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
    given = table.numbers([value])
    ambiguity.check_codes(table.only(value), given)
    for row, (pair, number) in enumerate(zip(pairs, given[:, 0], strict=True)):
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
    ambiguity.check_codes(body, given)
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
