"""The coefficients' mean and covariance over all models, by a pass back up the tree of subsets.

Back substitution gives a kept column's coefficient as a linear function of the later ones, through
the first row of its node's R. All the models below the node share that function. So each node need
only pass up the second moments of the later coefficients, at a constant cost for each model.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from bayesind.compute.xla import ONE_CORE, with_options
from bayesind.curves.criteria import Criterion
from bayesind.curves.terms.regressions import shrinkage
from bayesind.curves.terms.scoring import Block, Outside, Scoring
from bayesind.curves.terms.subsets import Nodes
from bayesind.curves.terms.tree import Branches, Level, Tree
from bayesind.numerics.arrays import AnyArray, namespace
from bayesind.numerics.interpolation import OctaveTable
from bayesind.progress import progress

# NumPy takes fewer models than this sooner than they could be compiled for.
FEWEST_COMPILED = 2**23

Guess = Float[AnyArray, " _column"]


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
    table = scoring.tabulated(shrinkage, design, criterion)
    if compiled:
        scoring, table = scoring._replace(table=scoring.table.padded()), table.padded()

    def of(level: Level) -> Moments:
        own = guess[len(guess) - len(level.nodes.rows) :]
        if level.decided == tree.depth:
            shared = scoring, table, log_evidence, own
            bar.update(len(level.models) << len(tree.widths))
            return tree.each(_of_block(tree.widths), shared, level, compiled)
        width, found = terms.widths[level.decided], []
        for part in map(level.take, level.parts()):
            children, places = tree.below(part, only)
            later, count = len(children.nodes.rows) + 2, 2 * len(part.models)
            whole = Moments(np.zeros((later, later, count)), np.zeros((2, count)))
            if len(places):
                whole.products[..., places], whole.variances[..., places] = of(children)
            found.append(_joined(part.nodes, width, whole, own))
        return Moments(*(np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True)))

    with progress("Coefficients", work, "models") as bar:
        found = _with_kept(tree.top(), terms.fixed_width, of(tree.root()), guess)
    return Moments(*(part[..., 0] for part in found))


@functools.cache
def _of_block(widths: tuple[int, ...]) -> Callable[..., Moments]:
    @with_options(ONE_CORE)
    def moments_of_subsets(
        scoring: Scoring,
        table: OctaveTable,
        log_evidence: Any,
        guess: Guess,
        block: Block,
        nodes: Nodes,
        outside: Outside,
    ) -> Moments:
        xp, levels = namespace(nodes.sse), [nodes]
        for width in widths:
            levels.append(levels[-1].split(width))
        weight = xp.exp(scoring.log_weights(levels[-1], block, outside) - log_evidence).ravel()
        row, x, _ = scoring.places(levels[-1], block, outside)
        loss, square, *variances = table.at(row, x).reshape(-1, 4).T * weight[None]
        products = xp.stack([xp.stack([square, loss]), xp.stack([loss, weight])])
        found = Moments(products, xp.stack(variances))
        for width, level in zip(widths[::-1], levels[-2::-1], strict=True):
            found = _joined(level, width, found, guess[len(guess) - len(level.rows) :])
        return found

    return moments_of_subsets


def _joined(nodes: Nodes, width: int, children: Moments, guess: Guess) -> Moments:
    """The nodes' moments, from those of their children without the next term and with it."""
    count = len(nodes.sse)
    products, variances = (part[..., :count] for part in children)
    for column in reversed(range(width)):
        # A coefficient of 0 is -guess from its guess.
        across = -guess[column] * products[-1]
        products = _bordered(products, across, -guess[column] * across[-1])
    kept = _with_kept(nodes, width, Moments(*(part[..., count:] for part in children)), guess)
    return Moments(products + kept.products, variances + kept.variances)


def _with_kept(nodes: Nodes, width: int, later: Moments, guess: Guess) -> Moments:
    """The moments with the nodes' next columns in front, from those of the `later` ones."""
    xp, (products, variances) = namespace(nodes.sse), later
    chain: Sequence[Nodes] = [nodes := nodes.kept(step > 0) for step in range(width)]
    for column in reversed(range(width)):
        row, inverse = chain[column].rows[0], 1 / chain[column].pivot
        unexplained = row[-1] - (guess[column:, None] * row[:-1]).sum(axis=0)
        slopes = xp.concatenate([-row[1:], unexplained[None]]) * inverse[None]
        across = (slopes[:, None] * products).sum(axis=0)
        own = (slopes * across).sum(axis=0) + variances[0] * inverse**2
        products = _bordered(products, across, own)
    return Moments(products, variances)


def _bordered(matrix: Any, edge: Any, corner: Any) -> Any:
    """A symmetric matrix with a new first row and column."""
    join = namespace(matrix).concatenate
    return join([join([corner[None], edge])[None], join([edge[:, None], matrix], axis=1)])
