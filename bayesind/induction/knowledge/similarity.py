"""Reading similarities, as a square, a triangle or a list of pairs."""

from dataclasses import replace
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Float, Int

from bayesind.errors import InputError, suggestion
from bayesind.induction.knowledge.direction import as_similarities, names_distances
from bayesind.induction.parameters import Bounds
from bayesind.induction.sets import check_categories
from bayesind.numerics.arrays import AnyArray
from bayesind.tables import Table, TableSource, ambiguity, declare, fold, open_table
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


class Bonds(NamedTuple):
    categories: tuple[str, ...]
    pairs: Int[np.ndarray, "pair 2"]
    values: Float[np.ndarray, " pair"]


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
            raise _traced(name)
        return source
    return _similarity(_open(source, name), symmetric)


def read_bonds(source: TableSource, sparse: bool) -> Bonds:
    """The pairs of different categories whose similarity is not 0, with the lower number first.

    With `sparse`, a list need not have the other pairs, and no full matrix is made of it.
    """
    if isinstance(source, Similarity):
        raise _traced("similarity")
    table = _open(source, "similarity")
    if table.cells.shape[1] == 2 and not table.holds_numbers(table.cells.columns[1]):
        raise InputError(f"{table.source} lists pairs alone. Add a third column of similarities.")
    listed = _listed(table) if sparse and _lists_pairs(table) else None
    # A list that leaves nothing out is read like any other, with every check for distances.
    if listed is None or not _left_out(listed):
        categories, values = _similarity(table, True, ", or set `sparse` if unlisted pairs have 0")
        pairs = np.argwhere(np.triu(values, 1))
        return Bonds(categories, pairs, np.asarray(values)[*pairs.T])
    heading = str(table.cells.columns[2])
    if table.declared.holds == "distances" or (
        not table.declared.holds and names_distances(heading)
    ):
        raise table.doubt(
            f"{table.source} holds distances, but `sparse` needs similarities, so that 0 means no "
            f"bond. Convert them; or if more means more alike, {declare(holds='similarities')}."
        )
    categories, pairs, values = listed
    pairs, first, pair = np.unique(np.sort(pairs), True, True, axis=0)
    if np.isinf(values).any():
        one, other = (categories[i] for i in listed.pairs[np.isinf(values).argmax()])
        raise InputError(
            f"{table.source}: {one!r} and {other!r} have no finite value. Give them one."
        )
    gaps = np.abs(values - values[first][pair])
    if gaps.max() > ROUNDING * np.abs(values).max():
        one, other = (categories[i] for i in listed.pairs[gaps.argmax()])
        raise InputError(f"{table.source} gives {one!r} and {other!r} a second value. Keep one.")
    values = np.bincount(pair, values) / np.bincount(pair)
    kept = (pairs[:, 0] != pairs[:, 1]) & (values != 0)
    return Bonds(categories, pairs[kept], values[kept])


def _similarity(table: Table, symmetric: bool, if_unlisted: str = "") -> Similarity:
    if _lists_pairs(table):
        (categories, values), heading = _from_pairs(table, if_unlisted), table.cells.columns[2]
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


def _traced(name: str) -> InputError:
    return InputError(f"{name} cannot depend on a traced parameter. Fix that parameter.")


def _lists_pairs(table: Table) -> bool:
    if table.cells.shape[1] != 3:
        return False
    first, second, _ = table.cells.columns
    if not table.holds_numbers(second):
        return True
    # Categories may be numbered. A matrix with three columns has at most three rows.
    return len(table.cells) > 3 and table.holds_numbers(first)


def _open(source: TableSource, name: str) -> Table:
    layouts = ("similarities", "distances") if name == "similarity" else ("similarities",)
    table = open_table(source, name, layouts)
    undeclared = table.from_file and table.declared.header_rows is None
    if undeclared and _lists_pairs(table) and is_number(table.cells.columns[2]):
        return open_table(replace(table.declared, header_rows=0), name, layouts)
    return table


def _listed(table: Table) -> Bonds:
    """Each different pair of a list once, with (a, b) and (b, a) kept apart."""
    first, second, value = table.cells.columns
    pairs = list(zip(table.names(first), table.names(second), strict=True))
    index: dict[str, tuple[int, str]] = {}
    cells = [[index.setdefault(fold(name), (len(index), name))[0] for name in p] for p in pairs]
    categories = check_categories([name for _, name in index.values()], table.source)
    given = table.numbers([value])
    ambiguity.check_codes(table.only(value), given)
    values: dict[tuple[int, ...], float] = {}
    for row, (cell, number) in enumerate(zip(cells, given[:, 0].tolist(), strict=True)):
        if values.setdefault(tuple(cell), number) != number:
            raise InputError(f"{table.place(row)} gives {pairs[row]} a second value. Keep one.")
    return Bonds(categories, np.array(list(values)), np.array(list(values.values())))


def _left_out(listed: Bonds) -> tuple[str, str] | None:
    """Two categories that the list does not pair, found without making a full matrix."""
    n, pairs = len(listed.categories), np.unique(np.sort(listed.pairs), axis=0)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    if len(pairs) == n * (n - 1) // 2:
        return None
    one = np.argmax(np.bincount(pairs.ravel(), minlength=n) < n - 1)
    other = np.setdiff1d(np.arange(n), [one, *pairs[(pairs == one).any(axis=1)].ravel()])[0]
    return listed.categories[one], listed.categories[other]


def _from_pairs(table: Table, if_unlisted: str) -> Similarity:
    categories, pairs, given = listed = _listed(table)
    if missing := _left_out(listed):
        pair = " and ".join(map(repr, missing))
        raise InputError(
            f"{table.source}: {pair} have no finite value. Give them one{if_unlisted}."
        )
    values = np.full((len(categories), len(categories)), np.nan)
    values[*pairs.T] = given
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
