"""Reading a directed network with no cycle, from pairs of a parent and its child."""

import graphlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesind.errors import InputError
from bayesind.induction.sets import check_categories
from bayesind.tables import Table, TableSource, fold, is_table, open_table

# Pairs of column headings that say which way the links run.
HEADERS = (
    ("source", "target"),
    ("from", "to"),
    ("parent", "child"),
    ("cause", "effect"),
    ("prey", "predator"),
)


def read_network(
    edges: Sequence[Sequence[str]] | TableSource,
) -> tuple[tuple[str, ...], list[list[int]]]:
    """The categories, in the order of their first mention, and the numbers of their parents."""
    table = _open_edges(edges)
    pair = next((pair for pair in HEADERS if None not in map(table.find, pair)), None)
    if pair is None:
        raise table.doubt(
            f"{table.source} does not say which way its links run. Head two columns 'source' and "
            "'target', or 'prey' and 'predator', or declare such names in `columns`."
        )
    ends = np.column_stack([table.text(table.column(name)) for name in pair])
    codes, written = pd.factorize(ends.ravel())
    index: dict[str, tuple[int, str]] = {}
    numbers = [
        index.setdefault(fold(name), (len(index), name))[0] if name else -1 for name in written
    ]
    categories = check_categories([name for _, name in index.values()], table.source)
    links = np.array(numbers)[codes].reshape(-1, 2)
    parents: list[list[int]] = [[] for _ in categories]
    for parent, child in sorted(set(map(tuple, links[(links >= 0).all(axis=1)].tolist()))):
        parents[child].append(parent)
    try:
        graphlib.TopologicalSorter(dict(enumerate(parents))).prepare()
    except graphlib.CycleError as error:
        cycle = " -> ".join(categories[number] for number in error.args[1])
        raise InputError(
            f"{table.source} has the cycle {cycle}. Remove one of its links."
        ) from None
    return categories, parents


def _open_edges(edges: Any) -> Table:
    if is_table(edges):
        return open_table(edges, "edges")
    if not pd.api.types.is_list_like(edges) or isinstance(edges, dict):
        raise InputError(f"edges must be pairs, a DataFrame or a file, not {type(edges).__name__}.")
    rows = []
    for position, edge in enumerate(edges):
        if not isinstance(edge, list | tuple | np.ndarray) or len(edge) not in (1, 2):
            raise InputError(f"edges[{position}] is {edge!r}. Give a pair such as ('kelp', 'cod').")
        rows.append([*edge, ""][:2])
    return open_table(pd.DataFrame(rows, columns=HEADERS[0]), "edges")
