"""Reading the points (x, y) from two columns of a file."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from bayesind.curves.inputs import check_digits
from bayesind.errors import InputError, listing
from bayesind.tables import Table, TableSource, ambiguity, open_table


def read_points(
    data: TableSource, x: str | None, y: str | None
) -> tuple[pd.DataFrame, int, list[str]]:
    """The rows that have both x and y, the number of rows left out, and notes for the user."""
    table = open_table(data, "data")
    columns, notes = _columns(table, {"x": x, "y": y})
    values = table.numbers(columns, missing=True)
    table.require(~np.isinf(values), "Give a finite number, or empty the cell.", columns)
    missing = np.isnan(values).any(axis=1)
    ambiguity.check_footer(table.only(*columns), values)
    for column, numbers in zip(columns, values.T, strict=True):
        ambiguity.check_codes(table.only(column), numbers[:, None])
    for column, numbers in zip(columns, values[~missing].T, strict=True):
        large = len(numbers) and np.abs(numbers).max() > 2**53
        if large and (text := table.text(column)[~missing]).str.fullmatch("-?[0-9]+").all():
            check_digits(f"{table.source}, column {str(column)!r}", np.array(list(map(int, text))))
    if count := int(missing.sum()):
        notes.append(f"Left out {count:,} of {len(values):,} rows for a missing x or y.")
    return pd.DataFrame(values[~missing], columns=list(map(str, columns))), count, notes


def _columns(table: Table, asked: dict[str, str | None]) -> tuple[list[Hashable], list[str]]:
    """The columns of x and y, and a note if they had to be guessed.

    A column is the one that the user names, or else the one called x or y. Failing that, a file
    with just two columns gives them in order.
    """
    named = {axis: table.column(name) for axis, name in asked.items() if name is not None}
    for axis in asked.keys() - named.keys():
        if (found := table.find(axis)) is not None and found not in named.values():
            named[axis] = found
    if len(named) == 2:
        if named["x"] == named["y"]:
            raise InputError(f"x and y are both the column {named['x']!r}. Name two columns.")
        return [named["x"], named["y"]], []
    if len(table.cells.columns) != 2:
        raise InputError(
            f"{table.source} has the columns {listing(table.cells.columns)}. "
            "Say which two are x and y, with --x and --y or a config's x and y."
        )
    spare = (column for column in table.cells if column not in named.values())
    x, y = (named[axis] if axis in named else next(spare) for axis in asked)
    return [x, y], [f"Took {str(x)!r} as x and {str(y)!r} as y."]
