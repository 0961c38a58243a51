"""Reading what features the categories have: a row per category, or a row per pair of the two."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float

from bayesind.errors import InputError, listing
from bayesind.induction import sets
from bayesind.tables import Table, TableSource, ambiguity, fold, open_table

MOST_CELLS = 2**28


class Features(NamedTuple):
    categories: tuple[str, ...]
    names: list[str]
    values: Float[np.ndarray, "category feature"]


def read_features(source: TableSource, name: str = "features", bounded: bool = True) -> Features:
    """Read the table, whose values must lie from 0 to 1 if `bounded`. Messages call it `name`."""
    sparse = name == "features"  # a coordinate or a position that is not listed is not 0
    table = open_table(source, name, ("features", "long features") if sparse else ("features",))
    if sparse and (table.declared.holds == "long features" or _is_long(table)):
        return _from_long(table, bounded)
    rows, body = table.labelled()
    if body.cells.empty:
        raise InputError(f"{table.source} needs a row per category and a column per feature.")
    if named := body is not table:
        ambiguity.check_names(table, "features")
    values = body.numbers()
    body.require(np.isfinite(values), "Use a finite number.")
    if named:
        ambiguity.check_header(table, values, 1 if bounded else np.inf)
    ambiguity.check_footer(body, values)
    if not (bounded and values.max() <= 1) and (not named or sparse):
        ambiguity.check_identifiers(body, values, named or table.row_ids is not None, "features")
    if not bounded:
        ambiguity.check_codes(body, values)
    if bounded:
        _check_bounds(body, values)
    return Features(sets.check_categories(rows, table.source), list(map(str, body.cells)), values)


def _is_long(table: Table) -> bool:
    """Whether the second column holds names, which it cannot in a table with a row per category."""
    if table.declared.holds or table.cells.shape[1] < 2:
        return False
    first, second = table.cells.columns[:2]
    numeric = pd.api.types.is_numeric_dtype(table.cells[second])
    return (
        not numeric
        and table.text(first).map(fold).duplicated().any()
        and not table.holds_numbers(second)
    )


def _from_long(table: Table, bounded: bool) -> Features:
    """From the columns of category, feature and perhaps value. A pair that is not listed is 0."""
    columns = table.cells.columns
    if len(columns) not in (2, 3) or table.cells.empty:
        raise table.doubt(
            f"{table.source} has the columns {listing(columns)}, but a long table of features has "
            "a category, a feature and perhaps a value. Declare the others in `skip_columns`."
        )
    ambiguity.check_repeated_header(table, table.cells.iloc[:, :2], every=False)
    (row, categories), (column, names) = (_numbered(table.names(name)) for name in columns[:2])
    given = table.numbers(columns[2:]) if len(columns) == 3 else np.ones((len(row), 1))
    body = table.only(columns[-1])
    if bounded:
        _check_bounds(body, given)
    body.require(np.isfinite(given), "Use a finite number.")
    if len(categories) * len(names) > MOST_CELLS:
        raise InputError(f"{table.source} has over {MOST_CELLS:,} cells when wide. Drop features.")
    values = np.zeros((len(categories), len(names)))
    values[row, column] = given[:, 0]
    if (clashes := np.flatnonzero(values[row, column] != given[:, 0])).size:
        raise InputError(f"{table.place(clashes[0])} has another value further down. Keep one.")
    return Features(sets.check_categories(categories, table.source), names, values)


def _numbered(names: list[str]) -> tuple[np.ndarray, list[str]]:
    """Each name's position among the different ones, and those as they were first spelled."""
    codes, _ = pd.factorize(pd.Series(names).map(fold))
    return codes, [names[first] for first in np.unique(codes, return_index=True)[1]]


def _check_bounds(table: Table, values: Float[np.ndarray, "row column"]) -> None:
    table.require((values >= 0) & (values <= 1), "Scale the features to lie from 0 to 1.")
