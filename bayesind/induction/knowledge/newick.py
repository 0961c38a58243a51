"""Reading a tree in the Newick or NEXUS format, with DendroPy."""

import functools
import os
import sys
import threading
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from bayesind.errors import InputError
from bayesind.induction.sets import MOST_CATEGORIES, check_categories
from bayesind.induction.spaces.tree.topology import ROOT, Topology, arrange
from bayesind.tables.files import FilePath, read_text

EXAMPLE = "A tree looks like ((cow:0.2,horse:0.2):0.5,'polar bear':0.7);"
# A length that is below zero by at most this share of the longest one is a rounded 0.
ROUNDING = 1e-6
MOST_INNER_NODES = 10 * MOST_CATEGORIES

_deep_recursion = threading.Lock()


class Phylogeny(NamedTuple):
    categories: tuple[str, ...]
    topology: Topology
    lengths: Float[np.ndarray, " node"]
    """The length of the branch above each node."""
    depths: Float[np.ndarray, " node"]
    """Each node's distance from the root."""

    @property
    def default_rate(self) -> float:
        """1 over the mean depth of the leaves."""
        return 1 / (self.depths[self.topology.leaf].mean() or 1.0)


def read_newick(source: FilePath) -> Phylogeny:
    """The tree in this text, or in the file that it names."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"newick must be text or a file, not {type(source).__name__}. {EXAMPLE}")
    is_text = isinstance(source, str) and (
        source.lstrip()[:1] in "([" or source.rstrip()[-1] == ";"
    )
    if is_text and not os.path.isfile(source):  # noqa: PTH113
        return _parse(str(source), "newick")
    return _parse(read_text(source), str(source))


@functools.lru_cache(maxsize=8)  # a prior is often built again with other rates
def _parse(text: str, source: str) -> Phylogeny:
    nodes = list(_only_tree(text, source).preorder_node_iter())
    number = {node: at for at, node in enumerate(nodes)}
    parents = [number.get(node.parent_node, 0) for node in nodes]
    leaves = [at for at, node in enumerate(nodes) if node.is_leaf()]
    names = {leaf: (nodes[leaf].taxon or nodes[leaf]).label or "" for leaf in leaves}
    categories = check_categories(names.values(), source)
    lengths = np.array([0.0] + [node.edge.length for node in nodes[1:]], np.float64)
    if np.isnan(lengths[1:]).all():
        lengths[1:] = 1.0
    negative = lengths < -ROUNDING * np.nanmax(lengths)
    if (bad := np.flatnonzero(~np.isfinite(lengths) | negative)).size:
        leaf = next(leaf for leaf in leaves if leaf >= bad[0])
        where = "the branch to" if leaf == bad[0] else "an inner branch above"
        raise InputError(
            f"{source}: {where} {names[leaf]!r} has a missing, negative or infinite length. "
            "Give every branch a length of 0 or more, or none a length."
        )
    topology, original = arrange(parents, leaves)
    lengths = np.maximum(lengths, 0.0)[original]
    depths = lengths.tolist()
    for node, parent in enumerate(topology.ancestors[0].tolist()[ROOT:], ROOT):
        depths[node] += depths[parent]
    return Phylogeny(categories, topology, lengths, np.array(depths))


def _only_tree(text: str, source: str) -> Any:
    import dendropy

    if (inner_nodes := text.count("(")) > MOST_INNER_NODES:
        raise InputError(
            f"{source} has over {MOST_INNER_NODES:,} inner nodes. Give one smaller tree."
        )
    nexus = text.lstrip()[:6].upper() == "#NEXUS"
    options = {"preserve_underscores": True, "extract_comment_metadata": False}
    # Only NEXUS needs taxa, for its TRANSLATE block. Plain labels are read faster.
    options |= {"suppress_leaf_node_taxa": not nexus}
    # DendroPy's parser calls itself once for each level of the tree.
    with _deep_recursion:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + inner_nodes)
        try:
            trees = dendropy.TreeList.get(
                data=f"{text};", schema="nexus" if nexus else "newick", **options
            )
        except (dendropy.utility.error.DataParseError, ValueError, RecursionError) as error:
            reason = " ".join(str(error).split())[:200]
            raise InputError(
                f"{source} is not one whole tree ({reason}). Check the brackets, and quote a name "
                f"that holds a space or punctuation. {EXAMPLE}"
            ) from None
        finally:
            sys.setrecursionlimit(limit)
    if len(trees) != 1:
        raise InputError(f"{source} is not one whole tree, but {len(trees)}. Keep one. {EXAMPLE}")
    return trees[0]
