"""Tables that could be read as they stand, but whose numbers may not be what they seem.

Any whole number passes for a count, so an identifier or a total would change the result silently.
"""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd
from jaxtyping import Float

from bayesind.errors import InputError, listing
from bayesind.tables import Table, fold

IDENTIFIER = re.compile(r"(.*[ _.-]|group|subject|participant)?id")
NAME_HEADING = re.compile(rf"|category|bag|name|subject|participant|item|year|{IDENTIFIER.pattern}")
MARGIN = re.compile(r"(.*[ _.-])?totals?([ _.-].*)?|sum|all|n|trials|column [0-9]+")
FREQUENCY = re.compile(r"counts?|n|freq|frequency")


def check_header(table: Table) -> None:
    """Refuse a file whose first row may be a group: a name, and numbers other than 1, 2, 3, ..."""
    first, *values = table.cells.columns
    numeric = values and all(re.fullmatch("0|[1-9][0-9]*", value) for value in values)
    if numeric and not NAME_HEADING.fullmatch(fold(first)):
        numbers = np.sort(np.array(values, float))
        if not (numbers[0] in (0, 1) and _runs(numbers)):
            raise InputError(
                f"{table.source}: the first row, {listing([first, *values])}, may be a group and "
                f"not a header. Add a header row, or if it is one, say that {first!r} names the "
                "groups with `group` (--group)."
            )


def check_names(table: Table) -> None:
    """Refuse a first column of text that may be one of counts, with a slip in it."""
    first = table.cells.columns[0]
    text = table.text(first)
    whole = text.str.fullmatch("[0-9]+").to_numpy(bool)
    mostly = not whole.all() and whole.mean() >= 0.5 and not text.str.match("0[0-9]").any()
    if mostly and not NAME_HEADING.fullmatch(fold(first)):
        row = int(whole.argmin())
        raise InputError(
            f"{table.place(row, first)}: {text.iloc[row]!r} is no count, but other cells of that "
            "column are. Correct it, or if the column names the groups, say so with `group` "
            "(--group)."
        )


def check_first_column(table: Table) -> None:
    """Refuse a first column of numbers that may number the groups."""
    first = table.cells.columns[0]
    numbers = table.numbers([first])[:, 0]
    # Three or four small counts often follow each other by chance.
    telling = len(numbers) > 4 or (len(numbers) > 2 and not 1 < numbers[0] < 100)
    # Groups named yes and no read as 1 and 0.
    worded = [str(cell).strip().isalpha() for cell in table.cells.iloc[0, :2]] == [True, False]
    if (telling and _runs(numbers)) or worded or NAME_HEADING.fullmatch(fold(first)):
        raise InputError(
            f"{table.source}: the column {first!r} may number the groups or may hold counts. "
            "If it numbers them, say so with `group` (--group), and if each row is one object, "
            "read it as observations (--observations). If not, add a column 'group' of names."
        )


def check_counts(
    table: Table, groups: pd.Index, counts: Float[np.ndarray, "group value"], named: bool
) -> None:
    """Refuse totals and identifiers. `named` says whether the table gave the groups' names."""
    columns = table.cells.columns
    for what, labels, lines in (("row", groups, counts), ("column", columns, counts.T)):
        for place in _matching(MARGIN, labels):
            excess = 2 * lines[place] - lines.sum(axis=0)
            if len(lines) > 1 and lines[place].any() and (excess >= 0).all():
                line = f"{table.source}: the {what} {labels[place]!r}"
                if len(lines) > 2 and not excess.any():
                    raise InputError(f"{line} is the sum of the others. Remove it.")
                raise InputError(
                    f"{line} may hold totals that include the other {what}s. If so, subtract "
                    "those from it. Either way, name it after what it counts."
                )
    if table.from_file and not named:
        summed = counts[:-1].any(axis=1).sum() > 1
        if summed and np.array_equal(counts[-1], counts[:-1].sum(axis=0)):
            raise InputError(
                f"{table.place(len(counts) - 1)} is the sum of the others. Remove it, or if it is "
                "a group, add a column 'group' of names."
            )
    for place in _matching(IDENTIFIER, columns):
        if len(np.unique(counts[:, place])) == len(counts):
            raise InputError(
                f"{table.source}: the column {columns[place]!r} may number the groups or may hold "
                "counts. If it numbers them, remove it or say so with `group` (--group). If not, "
                "rename it."
            )


def check_dimension(table: Table, column: Hashable) -> None:
    """Refuse a column of observations, not asked for by name, that may be no feature."""
    remedy = "List the dimensions' columns in `values`"
    if FREQUENCY.fullmatch(fold(column)) and table.holds_numbers(column):
        raise InputError(
            f"{table.source}: the column {str(column)!r} may say how often each row was seen, but "
            f"a row counts as one object. {remedy}, or save the counts with a row per group and a "
            "column per value."
        )
    if IDENTIFIER.fullmatch(fold(column)) and table.cells[column].is_unique:
        raise InputError(
            f"{table.source}: the column {str(column)!r} may number the objects, and would be "
            f"taken for a feature. {remedy}, or remove it."
        )


def _matching(pattern: re.Pattern[str], labels: pd.Index) -> list[int]:
    if pd.api.types.is_numeric_dtype(labels):
        return []
    text = labels.astype("str").str.strip()
    return np.flatnonzero(text.str.fullmatch(pattern.pattern, case=False)).tolist()


def _runs(numbers: Float[np.ndarray, " number"]) -> bool:
    return bool((np.diff(numbers) == 1).all())
