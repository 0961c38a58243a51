"""A property that is gained and lost along the branches of a tree whose leaves are categories.

This is a two-state Markov process, the mutation model of Kemp and Tenenbaum (2003).
"""

from collections.abc import Callable
from functools import cached_property

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from bayesind.induction import sets
from bayesind.induction.queries import Queries
from bayesind.induction.sets import Sets
from bayesind.induction.spaces.factorised import Factorised, Named, NamedHas, PerTilt, log_underflow
from bayesind.induction.spaces.network.elimination import Elimination
from bayesind.induction.spaces.network.structure import Structure
from bayesind.induction.spaces.space import Marginals, Route, Space, pytree
from bayesind.induction.spaces.tally import Tally
from bayesind.induction.spaces.tilts import Tilts, sum_over_tilts, tilt_batches, tilts_for
from bayesind.induction.spaces.tree import joining
from bayesind.induction.spaces.tree.pruning import prune, prune_in_numpy
from bayesind.induction.spaces.tree.topology import ROOT, Topology
from bayesind.numerics.accuracy import Estimate, is_accurate
from bayesind.numerics.arithmetic import LINEAR, LOGARITHMIC, Arithmetic
from bayesind.numerics.arrays import AnyArray, Scalar, namespace
from bayesind.numerics.logs import log_add, safe_log

# NumPy prunes while that takes under a millisecond. Its loop costs as much as 500 queries.
MOST_IN_NUMPY, NODE_OVERHEAD = 2**17, 500


@pytree
class Tree(Factorised):
    topology: Topology
    decay: Float[AnyArray, " node"]
    """The rate times the length of the branch above each node."""
    base_rate: Scalar

    @property
    def tilted_entries(self) -> int:
        return joining.sizes(self.topology, 2, 0)[0]

    @property
    def steps(self) -> int:
        return len(self.decay)

    def entries(self, arithmetic: Arithmetic, width: int | None) -> int:
        if width is None:
            return -(-len(self.decay) // arithmetic.speed)
        return joining.sizes(self.topology, 2, width)[1]

    def routes(self, queries: Queries) -> list[Route]:
        small = self._is_small(len(queries), queries.most_draws)
        return [self._in_numpy] * small + super().routes(queries)

    def quick_marginals(self, queries: Queries, theta: float) -> Marginals:
        if self._is_small(len(queries) * (self.n + 1), queries.most_draws):
            return Space.quick_marginals(self, queries, theta)
        return super().quick_marginals(queries, theta)

    def _is_small(self, queries: int, most_draws: int) -> bool:
        columns = queries * len(tilts_for(self.n, most_draws))
        return len(self.decay) * (columns + NODE_OVERHEAD) <= MOST_IN_NUMPY

    def _in_numpy(self, queries: Queries, theta: float) -> Estimate:
        def per_tilt(rows: Int[np.ndarray, " row"], tilts: Tilts) -> np.ndarray:
            asked = queries.has[rows], queries.lacks[rows], tilts
            return safe_log(prune_in_numpy(self.topology, self._concrete_transitions, *asked))

        batches = tilt_batches(np.asarray(queries.draws), theta, self.n, None)
        log_mass = sum_over_tilts(per_tilt, batches, len(queries))
        return Estimate(log_mass, is_accurate(log_mass, log_underflow(queries, LINEAR)))

    @cached_property
    def _concrete_transitions(self) -> Float[np.ndarray, "node above below"]:
        self.check_concrete()
        return np.asarray(self.log_transitions())

    @cached_property
    def marginal_kernel(self) -> tuple[Callable[..., Array], Space]:
        """That of the same prior as a network, which takes about log n steps and not n."""
        leaves, parents = np.asarray(self.topology.leaf), np.asarray(self.topology.ancestors[0])
        nodes = np.append(leaves, np.flatnonzero(np.asarray(self.topology.category) < 0)[ROOT:])
        variable = np.full(len(parents), -1)
        variable[nodes] = np.arange(len(nodes))
        scopes = np.column_stack(
            [variable[nodes], variable[parents[nodes]], np.full_like(nodes, -1)]
        )
        log_factors = np.tile(self._concrete_transitions[nodes].reshape(-1, 4), 2)
        layout = Structure.of(scopes, len(nodes), self.n, directed=True).layout
        return Elimination(self.categories, log_factors, layout, None).marginal_kernel

    def log_transitions(self) -> Float[AnyArray, "node above below"]:
        """log P(a node's state | its parent's).

        The state is kept with probability exp(-decay), and otherwise is drawn afresh with the base
        rate. The root is always drawn afresh.
        """
        xp, is_root = namespace(self.decay, self.base_rate), np.arange(len(self.decay)) <= ROOT
        log_kept = xp.where(is_root, -np.inf, -self.decay)
        log_redrawn = xp.where(is_root, 0.0, safe_log(-xp.expm1(-self.decay)))
        log_base = safe_log(xp.array([1 - self.base_rate, self.base_rate]))
        return log_add(
            log_redrawn[:, None, None] + log_base[None, None, :],
            xp.where(np.eye(2, dtype=bool)[None], log_kept[:, None, None], -np.inf),
        )

    def tilted_log_mass(
        self, arithmetic: Arithmetic, tilts: Tilts, has: Sets, lacks: Sets, tally: Tally | None
    ) -> PerTilt:
        mass, _ = prune(self.topology, self.log_transitions(), has, lacks, tilts, arithmetic, tally)
        return arithmetic.to_log(mass)

    def tilted(self, arithmetic: Arithmetic, tilts: Tilts | None) -> joining.Tilted:
        """Once normalised, a tilted tree is again a Markov tree, with other transitions."""
        transitions = self.log_transitions()
        branches, log_total = transitions[..., None], jnp.zeros((1, 1))
        if tilts is not None:
            nothing = np.zeros((1, sets.word_count(self.n)), np.uint64)
            log_total, below = prune(
                self.topology, transitions, nothing, nothing, tilts, LOGARITHMIC
            )
            branches += below[:, None, :, 0, :]
            branches -= log_add(branches[:, :, 0], branches[:, :, 1])[:, :, None]
        return joining.jumps(arithmetic, self.topology, jnp.moveaxis(branches, 0, 2)), log_total[0]

    def named_log_mass(
        self, arithmetic: Arithmetic, tilted: joining.Tilted, named: Named, has: NamedHas
    ) -> PerTilt:
        return joining.joined_log_mass(arithmetic, self.topology, tilted, named, has)
