"""The upper part of the tree of subsets, which NumPy walks in batches of bounded size.

Its lowest nodes have decided all but a last block of terms, and each stands for the models that
complete it. A compiled kernel takes over from there, where nearly all the work is.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Int

from bayesind.compute import sizes
from bayesind.compute.parallel import in_threads, spread
from bayesind.compute.xla import options_of, with_options
from bayesind.curves.terms.design import Design
from bayesind.curves.terms.scoring import Block, Outside
from bayesind.curves.terms.subsets import Nodes
from bayesind.curves.terms.terms import Models

# The last block has at most so many terms and columns. More would take longer to compile.
BLOCK_TERMS, BLOCK_COLUMNS = 11, 16
# A *branch* is all the models that agree on the first so many terms. Each one's weight is kept.
BRANCH_TERMS = 20
# A kernel takes so many models at a time, which fit a core's cache; and a call has so many tiles.
TILE_MODELS, TILES = 2**15, 16
# A node above the block costs about as much as so many models within it.
NODE_COST = 1000

Branches = Int[np.ndarray, " branch"]


class Level(NamedTuple):
    """Some of the nodes that have decided the same terms."""

    nodes: Nodes
    models: Models
    decided: int

    def take(self, which: Any) -> "Level":
        return Level(self.nodes.take(which), self.models[which], self.decided)

    def parts(self) -> list[slice]:
        """Runs of nodes whose children fit in memory."""
        return sizes.batches(len(self.models), len(self.nodes.rows) ** 2, sizes.CALL)


@dataclass(frozen=True, eq=False)
class Tree:
    design: Design

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """Those of the last block's terms."""
        last = self.design.terms.widths[::-1][:BLOCK_TERMS]
        return tuple(last[last.cumsum() <= BLOCK_COLUMNS][::-1].tolist())

    @cached_property
    def depth(self) -> int:
        return len(self.design.terms.free) - len(self.widths)

    @cached_property
    def members(self) -> Int[np.ndarray, " member"]:
        return self.depth + np.arange(len(self.widths))

    @cached_property
    def block(self) -> Block:
        return Block.of(self.design.terms, self.members)

    @cached_property
    def models(self) -> float:
        """About how many models the walk visits. Few that lack their lower terms are among them."""
        terms = self.design.terms
        return min(2.0 ** len(terms.free), 8 * terms.counts().sum())

    @property
    def cost(self) -> float:
        """The work, counted in models of a full block."""
        return self.models * max(1, NODE_COST / 2 ** len(self.widths))

    def compiles(self, is_large: bool) -> bool:
        """A block of a few wide terms leaves most of the work to NumPy anyway."""
        return is_large and len(self.widths) > 4

    @property
    def branches(self) -> int:
        return 2 ** min(self.depth, BRANCH_TERMS)

    def branch_of(self, models: Models) -> Branches:
        first = models[:, : min(self.depth, BRANCH_TERMS)]
        return first @ (1 << np.arange(first.shape[1]))

    def top(self) -> Nodes:
        """The node that has decided nothing, not even the fixed terms."""
        design = self.design
        return Nodes.of(design.factor[None], None if design.is_regular else design.noise[None])

    def root(self) -> Level:
        terms = self.design.terms
        return Level(self.top().kept(terms.fixed_width), np.zeros((1, len(terms.free)), bool), 0)

    def below(self, level: Level, only: Branches | None) -> tuple[Level, Int[np.ndarray, " kept"]]:
        """The children that lead to a possible model in `only` these branches, and their places."""
        terms, term = self.design.terms, level.decided
        nodes, models = level.nodes.split(terms.widths[term]), np.vstack([level.models] * 2)
        models[len(level.models) :, term] = True
        alive = nodes.sse < np.inf
        lower, higher = (
            np.flatnonzero(x[:term]) for x in (terms.needs[term], terms.needs[:, term])
        )
        alive &= np.where(models[:, term], models[:, lower].all(1), ~models[:, higher].any(1))
        if only is not None and term < BRANCH_TERMS:
            alive &= np.isin(self.branch_of(models), only & 2 ** (term + 1) - 1)
        children, kept = Level(nodes, models, term + 1), np.flatnonzero(alive)
        return children if alive.all() else children.take(kept), kept

    def lowest(self, only: Branches | None = None, level: Level | None = None) -> Iterator[Level]:
        """The nodes above the last block, in batches, depth first."""
        level = level or self.root()
        if level.decided == self.depth:
            yield level
            return
        for part in level.parts():
            if len((children := self.below(level.take(part), only)[0]).models):
                yield from self.lowest(only, children)

    def each(
        self, kernel: Callable[..., Any], shared: tuple[Any, ...], level: Level, compiled: bool
    ) -> Any:
        """`kernel(*shared, block, nodes, outside)`, whose results have the nodes as a last axis."""
        count, shared = len(level.models), (*shared, self.block)
        given = level.nodes, Outside.of(self.design.terms, self.members, level.models)
        size = max(2 * TILE_MODELS >> len(self.widths), 1)
        if compiled:
            size = TILES * (sizes.for_device(TILE_MODELS) >> len(self.widths))

        def item(index: int) -> Any:
            rows = np.arange(index * size, (index + 1) * size)
            rows = rows.clip(max=count - 1) if compiled else rows[rows < count]
            return jax.tree.map(lambda each: each.take(rows, axis=-1), given)

        items = -(-count // size)
        if compiled:
            results = spread(_tile_by_tile(kernel), jax.device_put(shared), item, items)
        else:
            results = in_threads(lambda index: kernel(*shared, *item(index)), items)
        return jax.tree.map(lambda *parts: np.concatenate(parts, -1)[..., :count], *results)


@functools.cache
def _tile_by_tile(kernel: Callable[..., Any]) -> Callable[..., Any]:
    @with_options(options_of(kernel))
    @functools.wraps(kernel)
    def tiled(*arguments: Any) -> Any:
        *shared, nodes, outside = arguments
        tiles = jax.tree.map(
            lambda each: jnp.moveaxis(each.reshape(*each.shape[:-1], TILES, -1), -2, 0),
            (nodes, outside),
        )
        found = jax.lax.map(lambda tile: kernel(*shared, *tile), tiles)
        return jax.tree.map(
            lambda each: jnp.moveaxis(each, 0, -2).reshape(*each.shape[1:-1], -1), found
        )

    return tiled
