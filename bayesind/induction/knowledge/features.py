"""Reading a table with a row per category and a column per feature."""

import re
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from bayesind.errors import InputError
from bayesind.induction import sets
from bayesind.tables import TableSource, open_table


class Features(NamedTuple):
    categories: tuple[str, ...]
    names: list[str]
    values: Float[np.ndarray, "category feature"]


def read_features(source: TableSource, name: str = "features", bounded: bool = True) -> Features:
    """Read the table, whose values must lie from 0 to 1 if `bounded`. Messages call it `name`."""
    table = open_table(source, name)
    rows, body = table.labelled()
    if body.cells.empty:
        raise InputError(f"{table.source} needs a row per category and a column per feature.")
    header = [str(column).replace(",", ".") for column in body.cells]
    named_rows = table.from_file and table.cells.columns[0] not in ("", *body.cells)
    if named_rows and all(re.fullmatch(r"[01]|[-+]?[0-9]*\.[0-9]+", cell) for cell in header):
        raise InputError(
            f"{table.source}: the first row holds values and not the features' names. "
            "Add a header row, with no # in front."
        )
    table.refuse_footer(rows)
    categories, values = sets.check_categories(rows, table.source), body.numbers()
    if bounded:
        body.require((values >= 0) & (values <= 1), "Scale the features to lie from 0 to 1.")
    body.require(np.isfinite(values), "Use a finite number.")
    return Features(categories, [str(column) for column in body.cells], values)
