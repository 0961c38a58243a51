"""A property that is gained and lost along the branches of a tree whose leaves are categories.

This is a two-state Markov process, the mutation model of Kemp and Tenenbaum (2003).
"""

from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from bayesind.induction import sets
from bayesind.induction.sets import Sets
from bayesind.induction.spaces.factorised import Factorised, Named, NamedHas, PerTilt
from bayesind.induction.spaces.space import Marginals, pytree
from bayesind.induction.spaces.tilts import Tilts
from bayesind.induction.spaces.tree import joining
from bayesind.induction.spaces.tree.pruning import prune
from bayesind.induction.spaces.tree.topology import ROOT, Topology
from bayesind.numerics.arithmetic import LINEAR, LOGARITHMIC, Arithmetic
from bayesind.numerics.arrays import AnyArray, Scalar
from bayesind.numerics.logs import log_add, safe_log

# The paths of the tilted tree, and the log of its total weight.
Tilted = tuple[joining.Jumps, Float[Array, " tilt"]]


@pytree
class Tree(Factorised):
    topology: Topology
    decay: Float[AnyArray, " node"]
    """The rate times the length of the branch above each node."""
    base_rate: Scalar

    arithmetics: ClassVar[tuple[Arithmetic, ...]] = (LINEAR, LOGARITHMIC)

    @property
    def tilted_entries(self) -> int:
        places, radix = joining.places_and_radix(self.topology)
        return 4 * places * radix * len(self.decay)

    def entries(self, width: int | None) -> int:
        places, _ = joining.places_and_radix(self.topology)
        return len(self.decay) if width is None else width * (width + 2 * places)

    def log_transitions(self) -> Float[Array, "node above below"]:
        """log P(a node's state | its parent's).

        The state is kept with probability exp(-decay), and otherwise is drawn afresh with the base
        rate. The root is always drawn afresh.
        """
        is_root = np.arange(len(self.decay)) <= ROOT
        log_kept = jnp.where(is_root, -jnp.inf, -self.decay)
        log_redrawn = jnp.where(is_root, 0.0, safe_log(-jnp.expm1(-self.decay)))
        log_base = safe_log(jnp.array([1 - self.base_rate, self.base_rate]))
        return log_add(
            log_redrawn[:, None, None] + log_base[None, None, :],
            jnp.where(np.eye(2, dtype=bool)[None], log_kept[:, None, None], -jnp.inf),
        )

    def tilted_log_mass(
        self, arithmetic: Arithmetic, tilts: Tilts, has: Sets, lacks: Sets
    ) -> PerTilt:
        mass, _ = prune(self.topology, self.log_transitions(), has, lacks, tilts, arithmetic)
        return arithmetic.to_log(mass)

    def tilted_marginals(
        self, arithmetic: Arithmetic, tilts: Tilts, has: Sets, lacks: Sets, log_weights: PerTilt
    ) -> Marginals:
        """All the leaves at once, as a gradient (Darwiche's differential approach, 2003).

        If a leaf's having the property is weighed by exp(boost), the derivative of the mass at
        boost = 0 is the part of the mass in which that leaf has it.
        """
        transitions = self.log_transitions()

        def total(boost: Array) -> Array:
            mass, _ = prune(self.topology, transitions, has, lacks, tilts, arithmetic, boost)
            return jnp.exp(arithmetic.to_log(mass) + log_weights).sum()

        return jax.grad(total)(jnp.zeros((len(self.decay), len(has))))[self.topology.leaf].T

    def tilted_log_some(self, tilts: Tilts, has: Sets, lacks: Sets, members: Sets) -> PerTilt:
        transitions = self.log_transitions()
        return prune(self.topology, transitions, has, lacks, tilts, LOGARITHMIC, members=members)[0]

    def tilted(self, tilts: Tilts | None) -> Tilted:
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
        return joining.jumps(self.topology, jnp.moveaxis(branches, 0, 2)), log_total[0]

    def named_log_mass(self, tilted: Tilted, named: Named, has: NamedHas) -> PerTilt:
        paths, log_total = tilted
        return joining.joined_log_mass(self.topology, paths, named.T, has.T) + log_total[None, :]
