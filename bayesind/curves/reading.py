"""Reading the points (x, y) from two columns of a file."""

from collections.abc import Hashable

from bayesind.curves.columns import Column, read_column, read_columns
from bayesind.errors import InputError, listing
from bayesind.tables import Table, TableSource, open_table


def read_points(
    data: TableSource, x: str | None, y: str | None, weights: str | None
) -> tuple[Column, Column, Column | None, list[str]]:
    """The columns of x, y and any weights, and notes for the user."""
    table = open_table(data, "data")
    weighing = None if weights is None else table.column(weights)
    names, notes = _columns(
        table if weighing is None else table.without(weighing), {"x": x, "y": y}
    )
    columns = read_columns(table, dict.fromkeys(names, False), footer=True)
    own = None if weighing is None else read_column(table, weighing)
    return columns[names[0]], columns[names[1]], own, notes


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
