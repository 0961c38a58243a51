"""Reading a tree in Newick's format."""

import functools
import io
import itertools
import os
import re
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from bayesind.errors import InputError
from bayesind.induction.sets import check_categories
from bayesind.induction.spaces.tree.topology import Topology, arrange
from bayesind.tables.files import FilePath, read_text

EXAMPLE = "A tree looks like ((cow:0.2,horse:0.2):0.5,'polar bear':0.7);"
# Biopython's parser skips what it does not understand, so the text is checked against these first.
QUOTED_OR_COMMENT = re.compile(r"(?:'[^']*')+|\[[^\]]*\]")
NODE = r"(?:[^\s()\[\]':;,]+\s*)?(?:: ?[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?\s*)?"
WELL_FORMED = re.compile(rf"(?:[(\s]*+{NODE}(?:\)\s*{NODE})*+(?:,|;\s*$|$))*+")


class Phylogeny(NamedTuple):
    categories: tuple[str, ...]
    topology: Topology
    lengths: Float[np.ndarray, " node"]
    """The length of the branch above each node."""


def is_newick(source: object) -> bool:
    """Whether this is a tree itself and not the name of a file."""
    return isinstance(source, str) and (source.lstrip()[:1] in "([" or source.rstrip()[-1] == ";")


def read_newick(source: FilePath) -> Phylogeny:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"newick must be text or a file, not {type(source).__name__}. {EXAMPLE}")
    if is_newick(source) and not os.path.isfile(source):  # noqa: PTH113
        return _parse(str(source), "newick")
    return _parse(read_text(source), str(source))


@functools.lru_cache(maxsize=8)  # a prior is often built again with other rates
def _parse(text: str, source: str) -> Phylogeny:
    from Bio.Phylo import NewickIO

    text = _checked(text, source)
    try:
        (tree,) = NewickIO.parse(io.StringIO(" ".join(text.splitlines()).strip()))
    except (NewickIO.NewickError, ValueError) as error:
        raise InputError(f"{source} is not one whole tree ({error}). {EXAMPLE}") from None
    clades: list[Any] = []
    parents, leaves = [], []
    waiting = [(tree.root, 0)]
    while waiting:
        clade, parent = waiting.pop()
        waiting += [(child, len(clades)) for child in reversed(clade.clades)]
        leaves += [] if clade.clades else [len(clades)]
        clades.append(clade)
        parents.append(parent)
    categories = check_categories([clades[leaf].name or "" for leaf in leaves], source)
    lengths = np.array([0.0] + [clade.branch_length for clade in clades[1:]], np.float64)
    if np.isnan(lengths[1:]).all():
        lengths[1:] = 1.0
    if (bad := np.flatnonzero(~np.isfinite(lengths) | (lengths < 0))).size:
        leaf = next(leaf for leaf in leaves if leaf >= bad[0])
        where = "the branch to" if leaf == bad[0] else "an inner branch above"
        raise InputError(
            f"{source}: {where} {clades[leaf].name!r} has a missing, negative or infinite length. "
            "Give every branch a length of 0 or more, or none a length."
        )
    topology, original = arrange(parents, leaves)
    return Phylogeny(categories, topology, lengths[original])


def _checked(text: str, source: str) -> str:
    """The text, if it is well formed, with `1.` written as the parser needs it: `1.0`."""

    def blank(found: re.Match[str]) -> str:
        return (" " if found[0][0] == "[" else "x") * len(found[0])

    plain = QUOTED_OR_COMMENT.sub(blank, text)
    end = WELL_FORMED.match(plain).end()  # type: ignore[union-attr]
    if end < len(plain):
        raise InputError(
            f"{source}: the tree is malformed from character {end + 1}, {text[end : end + 40]!r}. "
            f"Quote any name that holds a space or punctuation. {EXAMPLE}"
        )
    cuts = [0, *(found.end() for found in re.finditer(r": ?[+-]?\d+\.(?!\d)", plain)), len(text)]
    return "0".join(text[start:stop] for start, stop in itertools.pairwise(cuts))
