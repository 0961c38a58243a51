"""The coefficients' mean and covariance over all models, by a pass back up the tree of subsets.

Back substitution gives a kept column's coefficient as a linear function of the later ones, through
the first row of its node's R. All the models below the node share that function. So each node need
only pass up the second moments of the later coefficients, at a constant cost for each model.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from bayesind.compute.xla import NO_LIBRARY_CALLS, ONE_CORE, as_single_kernel, with_options
from bayesind.curves.criteria import Criterion
from bayesind.curves.terms.regressions import shrinkage
from bayesind.curves.terms.scoring import Block, Outside, Scoring
from bayesind.curves.terms.subsets import Nodes
from bayesind.curves.terms.tree import Branches, Level, Tree
from bayesind.numerics.arrays import AnyArray, namespace
from bayesind.numerics.interpolation import OctaveTable
from bayesind.progress import progress

# NumPy takes fewer models than this sooner than they could be compiled for.
FEWEST_COMPILED = 2**22

Guess = Float[AnyArray, " _column"]
Rows = list[tuple[Any, Any]]


class Moments(NamedTuple):
    """Sums over models, by their posterior probability, in standard units."""

    products: Float[Any, "part part *node"]
    """Of each two parts of the vector (coefficients - guess, 1 - shrink, 1). Measuring from a
    guess keeps the digits of a variance that is tiny beside its squared mean."""
    variances: Float[Any, "2 *node"]
    """Of the noise's variance times `shrink`, and times `mean_shrink`."""


def averaged(
    tree: Tree,
    scoring: Scoring,
    criterion: Criterion,
    log_evidence: float,
    only: Branches,
    guess: Guess,
) -> Moments:
    """The moments over the models of `only` these branches."""
    design, terms = tree.design, tree.design.terms
    work = len(only) * 2 ** len(terms.free) // tree.branches
    compiled = tree.compiles(min(work, tree.models) >= FEWEST_COMPILED)
    tables = scoring.tabulated(shrinkage, design, criterion).parts()
    if compiled:
        scoring, tables = scoring.padded(), [table.padded() for table in tables]

    def of(level: Level) -> Moments:
        if level.decided == tree.depth:
            own = guess[len(guess) - len(level.nodes.rows) :]
            shared = log_evidence, own, scoring, tables
            bar.update(len(level.models) << len(tree.widths))
            return tree.each(_of_block(tree.widths), shared, level, compiled)
        width, found = terms.widths[level.decided], []
        for part in map(level.take, level.parts()):
            children, places = tree.below(part, only)
            later, count = len(children.nodes.rows) + 2, 2 * len(part.models)
            whole = Moments(np.zeros((later, later, count)), np.zeros((2, count)))
            if len(places):
                whole.products[..., places], whole.variances[..., places] = of(children)
            found.append(_joined(_first_rows(part.nodes, width), whole, guess))
        return Moments(*(np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True)))

    with progress("Coefficients", work, "models") as bar:
        found = of(tree.root())
    if terms.fixed_width:  # no model is without these
        both = Moments(*(np.concatenate([0 * part, part], axis=-1) for part in found))
        found = _joined(_first_rows(tree.top(), terms.fixed_width), both, guess)
    return Moments(*(part[..., 0] for part in found))


@functools.cache
def _of_block(widths: tuple[int, ...]) -> Callable[..., Moments]:
    def down(
        scoring: Scoring, tables: list[OctaveTable], block: Block, nodes: Nodes, outside: Outside
    ) -> Any:
        levels = []
        for width in widths:
            levels.append(_first_rows(nodes, width))
            nodes = nodes.split(width)
        row, x, _ = scoring.places(nodes, block, outside)
        logs = scoring.log_weights(nodes, block, outside)
        return logs.ravel(), [table.at(row, x).ravel() for table in tables], levels

    def up(weight: Any, parts: list[Any], levels: list[Rows], guess: Guess) -> Moments:
        xp, (loss, square, *variances) = namespace(weight), (part * weight for part in parts)
        products = xp.stack([square, loss, loss, weight]).reshape(2, 2, -1)
        found = Moments(products, xp.stack(variances))
        for rows in levels[::-1]:
            found = _joined(rows, found, guess)
        return found

    @with_options(ONE_CORE, NO_LIBRARY_CALLS)
    def moments_of_subsets(log_evidence: Any, guess: Guess, *given: Any) -> Moments:
        logs, parts, levels = as_single_kernel(down, *given)
        return as_single_kernel(up, namespace(logs).exp(logs - log_evidence), parts, levels, guess)

    return moments_of_subsets


def _first_rows(nodes: Nodes, width: int) -> Rows:
    """The row of R for each of the next columns if it is kept, and 1 over its pivot."""
    chain = [nodes := nodes.kept(step > 0) for step in range(width)]
    return [(own.rows[0], 1 / own.pivot) for own in chain]


def _joined(rows: Rows, children: Moments, guess: Guess) -> Moments:
    """The nodes' moments, from those of their children without the next term and with it.

    Each of its columns adds a first row and column to both children's matrices.
    """
    xp = namespace(children.products)
    (without, kept), variances = (xp.split(part, 2, axis=-1) for part in children)
    for at, (row, inverse) in reversed(list(enumerate(rows))):
        own = guess[len(guess) - len(row) + 1 :]
        unexplained = row[-1] - (own[:, None] * row[:-1]).sum(axis=0)
        slopes = xp.concatenate([-row[1:], unexplained[None]]) * inverse[None]
        edge = (slopes[:, None] * kept).sum(axis=0)
        corner = (slopes * edge).sum(axis=0) + variances[1][0] * inverse**2
        # A coefficient of 0 is -guess from its guess.
        other_edge = -own[0] * without[-1]
        other_corner = -own[0] * other_edge[-1]
        if at:
            without, kept = (
                _bordered(without, other_edge, other_corner),
                _bordered(kept, edge, corner),
            )
    products = _bordered(without + kept, edge + other_edge, corner + other_corner)
    return Moments(products, variances[0] + variances[1])


def _bordered(matrix: Any, edge: Any, corner: Any) -> Any:
    """A symmetric matrix with a new first row and column."""
    join = namespace(matrix).concatenate
    return join([join([corner[None], edge])[None], join([edge[:, None], matrix], axis=1)])
