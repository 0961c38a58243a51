"""A whole network, summed in one order of elimination, with the batch as one more axis."""

import sys
from collections.abc import Callable
from dataclasses import field, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from bayesind.compute import sizes
from bayesind.induction import sets
from bayesind.induction.sets import Sets
from bayesind.induction.spaces.factorised import Factorised, Named, NamedHas, PerTilt
from bayesind.induction.spaces.network.circuit import Arena, run
from bayesind.induction.spaces.network.structure import BucketTree, Layout
from bayesind.induction.spaces.space import Space, pytree
from bayesind.induction.spaces.tally import Tally, product, ruled_out
from bayesind.induction.spaces.tilts import Tilts
from bayesind.induction.spaces.tree import joining
from bayesind.numerics.arithmetic import LOGARITHMIC, Arithmetic
from bayesind.numerics.arrays import AnyArray, Scalar
from bayesind.numerics.logs import finite_peak, log_add

# The log of what each state of each category is weighed by.
Evidence = Float[Array, "category 2 column"]


@pytree
class Elimination(Factorised):
    log_factors: Float[AnyArray, "factor 8"]
    """Their product is the weight, up to a constant. Category i is first in factor i."""
    layout: Layout
    tree: BucketTree | None
    log_total: Scalar = 0.0
    """The log of the constant, which `normalised` finds."""
    directed: bool = field(default=True, metadata={"static": True})

    def normalised(self) -> "Elimination":
        """The space for factors that are not conditional probabilities."""
        log_total = _log_total(replace(self, categories=("",) * self.n))
        return replace(self, log_total=log_total, directed=False)

    @property
    def tilted_entries(self) -> int:
        tree = self.tree
        jumps = joining.sizes(tree.topology, len(tree.follows), 0)[0] if tree else 0
        return max(self.entries(LOGARITHMIC, None), jumps)

    @property
    def steps(self) -> int:
        return (self.tree.layout if self.tree else self.layout).circuit.steps

    @property
    def log_gain(self) -> float:
        """No factor exceeds 1, so a message is at most 1 if directed, and otherwise at most 2^n."""
        return 0.0 if self.directed else self.n * np.log(2) - np.asarray(self.log_total).item()

    @property
    def fewest_rows(self) -> int:
        return min(super().fewest_rows, sizes.rows_within(sizes.MEMORY, self.tilted_entries))

    @property
    def marginal_kernel(self) -> tuple[Callable[..., Array], Space]:
        return Elimination._tilted_marginals, self.kernel_input

    def entries(self, arithmetic: Arithmetic, width: int | None) -> int:
        if width is None:
            return self.layout.circuit.size + self.log_factors.size
        tree = self.tree
        return joining.sizes(tree.topology, len(tree.follows), width)[1] if tree else sys.maxsize

    def tilted_log_mass(
        self, arithmetic: Arithmetic, tilts: Tilts, has: Sets, lacks: Sets, tally: Tally | None
    ) -> PerTilt:
        def log_mass(query: tuple[Any, ...]) -> Array:
            own = tally and Tally(query[2], tally.counted)
            parts = [self._evidence(tilts, *part) for part in ruled_out(query[0], query[1], own)]
            return self._log_weight(arithmetic, parts, own).reshape(-1, len(tilts))

        queries = (has, lacks, tally.members) if tally else (has, lacks)
        size = sizes.rows_within(sizes.for_device(sizes.MEMORY), self.tilted_entries * len(tilts))
        if len(has) <= size:
            return log_mass(queries) - self.log_total
        spare = (0, -len(has) % size), (0, 0)
        batches = tuple(jnp.pad(own, spare).reshape(-1, size, own.shape[1]) for own in queries)
        each = jax.lax.map(jax.checkpoint(log_mass), batches).reshape(-1, len(tilts))
        return each[: len(has)] - self.log_total

    def tilted(self, arithmetic: Arithmetic, tilts: Tilts | None) -> joining.Tilted:
        """One pass with no evidence turns every bucket into a conditional probability."""
        tree, nothing = self.tree, np.zeros((1, sets.word_count(self.n)), np.uint64)
        assert tree is not None
        evidence = self._evidence(jnp.zeros(1) if tilts is None else tilts, nothing, nothing)
        (arena,) = self._run(LOGARITHMIC, tree.layout, [evidence], None)
        log_total = arena[tree.layout.roots].sum(axis=0) - self.log_total
        terms = arena[tree.terms[0]] + arena[tree.terms[1]]
        terms -= finite_peak(log_add(*terms), axis=())[None]
        by_state = terms[np.arange(len(tree.follows)) % 2].swapaxes(0, 1)
        branches = jnp.where(tree.follows[..., None], by_state, -jnp.inf)
        return joining.jumps(arithmetic, tree.topology, branches), log_total

    def named_log_mass(
        self, arithmetic: Arithmetic, tilted: joining.Tilted, named: Named, has: NamedHas
    ) -> PerTilt:
        assert self.tree is not None
        return joining.joined_log_mass(arithmetic, self.tree.topology, tilted, named, has)

    def _tilted_marginals(
        self, tilts: Tilts, has: Sets, lacks: Sets, log_weights: PerTilt
    ) -> Float[Array, "query sum"]:
        """All the categories at once, as a gradient (Darwiche's differential approach, 2003).

        The derivative of the mass by a state's log weight is the part of the mass in that state.
        """

        def total(evidence: Evidence) -> Array:
            log_mass = self._log_weight(LOGARITHMIC, [evidence], None) - self.log_total
            return jnp.exp(log_mass + log_weights.ravel()).sum()

        by_state = jax.grad(total)(self._evidence(tilts, has, lacks))
        sums = jnp.vstack([by_state[0].sum(axis=0, keepdims=True), by_state[:, 1]])
        return sums.reshape(-1, len(has), len(tilts)).sum(axis=2).T

    def _evidence(self, tilts: Tilts, has: Sets, lacks: Sets) -> Evidence:
        """The columns are the tilts of the first query, then those of the second, and so on."""
        out = jnp.stack([sets.contains(some, np.arange(self.n)).T for some in (has, lacks)], axis=1)
        by_state = -jnp.stack([0 * tilts, tilts])[None, :, None, :]
        return jnp.where(out[..., None], -jnp.inf, by_state).reshape(self.n, 2, -1)

    def _log_weight(
        self, arithmetic: Arithmetic, parts: list[Evidence], tally: Tally | None
    ) -> Float[Array, " column"]:
        """The weight of the whole network, which is the product of those of its separate pieces."""
        arena = self._run(arithmetic, self.layout, parts, tally)
        roots = [arithmetic.to_log(part[self.layout.roots]) for part in arena]
        if tally is None:
            return roots[0].sum(axis=0)
        combined = jax.lax.associative_scan(lambda x, y: product(LOGARITHMIC, x, y, tally), roots)
        return combined[1][-1]

    def _run(
        self, arithmetic: Arithmetic, layout: Layout, parts: list[Evidence], tally: Tally | None
    ) -> Arena:
        tables = jnp.take_along_axis(jnp.asarray(self.log_factors), layout.entries, axis=1)
        having = (layout.entries[: self.n] & 1 == 1)[:, :, None]
        others = (0, len(tables) - self.n), (0, 0), (0, 0)
        factors = []
        for part, fill in zip(map(arithmetic.from_log, parts), (0.0, -np.inf), strict=False):
            own = jnp.where(having, part[:, 1:], part[:, :1])
            weights = jnp.pad(own, others, constant_values=arithmetic.from_log(fill))
            factors.append(arithmetic.times(weights, arithmetic.from_log(tables)[:, :, None]))
        return run(layout.circuit, arithmetic, factors, tally)


@jax.jit
def _log_total(space: Elimination) -> Float[Array, ""]:
    return space._log_weight(LOGARITHMIC, [jnp.zeros((space.n, 2, 1))], None)[0]
