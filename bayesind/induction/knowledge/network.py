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


def read_network(edges: Sequence[Sequence[str]] | TableSource) -> dict[str, set[str]]:
    """Each category's parents. The categories come in the order in which they are first named."""
    table = _open_edges(edges)
    pair = next((pair for pair in HEADERS if None not in map(table.find, pair)), None)
    if pair is None:
        raise table.doubt(
            f"{table.source} does not say which way its links run. Head two columns 'source' and "
            "'target', or 'prey' and 'predator', or declare such names in `columns`."
        )
    links = list(zip(*(table.text(table.column(name)) for name in pair), strict=True))
    spelling: dict[str, str] = {}
    for name in filter(None, (name for link in links for name in link)):
        spelling.setdefault(fold(name), name)
    categories = check_categories(spelling.values(), table.source)
    parents: dict[str, set[str]] = {name: set() for name in categories}
    for parent, child in filter(all, links):
        parents[spelling[fold(child)]].add(spelling[fold(parent)])
    try:
        graphlib.TopologicalSorter(parents).prepare()
    except graphlib.CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise InputError(
            f"{table.source} has the cycle {cycle}. Remove one of its links."
        ) from None
    return parents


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
