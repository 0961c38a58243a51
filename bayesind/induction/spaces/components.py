"""A mixture of components, under each of which the categories are independent.

Given a component, a query's probability is a product over the categories that it names. In logs,
that is one matrix product for a whole batch.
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
from bayesind.numerics.arithmetic import Arithmetic
from bayesind.numerics.arrays import AnyArray
from bayesind.numerics.logs import log_add, log_sum, safe_log, vanished_terms

# Stands in for -inf in a matrix product, where 0 * -inf would be NaN.
NEVER = -1e250

# The log weights, and the log probabilities of lacking and of having the property.
Tilted = tuple[Float[AnyArray, "*tilt component"], Float[Array, "2 category *tilt component"]]


@pytree
class Components(Factorised):
    log_weights: Float[AnyArray, " component"]
    """They need not be normalised."""
    log_lacks: Float[AnyArray, "category component"]
    log_has: Float[AnyArray, "category component"]
    """The log probability that a category has the property, under each component."""
    vanished: Float[AnyArray, " component"] | None = None
    """For the gradient at a weight of 0: see `vanished_terms`."""

    fewest_rows: ClassVar[int] = 512

    @property
    def tilted_entries(self) -> int:
        return 2 * self.log_has.size

    def entries(self, width: int | None) -> int:
        # A matrix product does about 16 terms in the time that it takes to gather one.
        return len(self.log_weights) * (1 + (self.n // 8 if width is None else width) // 4)

    def tilted(self, tilts: Tilts | None) -> Tilted:
        return jax.vmap(self._tilt, out_axes=(0, 2))(jnp.zeros(1) if tilts is None else tilts)

    def tilted_log_mass(
        self, arithmetic: Arithmetic, tilts: Tilts, has: Sets, lacks: Sets
    ) -> PerTilt:
        def log_mass(tilt: Array) -> Array:
            each = self._log_joint(has, lacks, self._tilt(tilt, weighted=False))
            return vanished_terms(
                self.vanished, each, log_sum(each + self._log_prior[None], axis=1)
            )

        return jax.lax.map(log_mass, tilts).T

    def tilted_marginals(
        self, arithmetic: Arithmetic, tilts: Tilts, has: Sets, lacks: Sets, log_weights: PerTilt
    ) -> Marginals:
        known, absent = (sets.contains(some, np.arange(self.n)) for some in (has, lacks))

        def add_tilt(total: Array, step: tuple[AnyArray, Array]) -> tuple[Array, None]:
            tilted = self._tilt(step[0])
            joint = jnp.exp(self._log_joint(has, lacks, tilted) + step[1][:, None])
            free = joint @ jnp.exp(tilted[1][1]).T
            return total + jnp.where(known, joint.sum(axis=1, keepdims=True), free), None

        total = jax.lax.scan(add_tilt, jnp.zeros(known.shape), (tilts, log_weights.T))[0]
        return jnp.where(absent, 0.0, total)

    def tilted_log_some(self, tilts: Tilts, has: Sets, lacks: Sets, members: Sets) -> PerTilt:
        free = sets.contains(members & ~lacks, np.arange(self.n)).astype(np.float64)
        certain = (members & has != 0).any(axis=1, keepdims=True)

        def log_mass(tilt: Array) -> Array:
            tilted = self._tilt(tilt)
            log_lacks, log_has = tilted[1]
            # P(some) = 1 - exp(-hazard), where the hazard is the sum of -log P(a member lacks it).
            # log1p keeps a small probability of having it, which `log_lacks` has rounded away.
            small = -jnp.log1p(-jnp.exp(log_has))
            hazard = free @ jnp.where(log_has < -1, small, -jnp.maximum(log_lacks, NEVER))
            # Where the hazard underflows, it is the plain sum of the members' probabilities.
            rare = jax.lax.map(lambda row: log_sum(safe_log(row)[:, None] + log_has, axis=0), free)
            log_some = jnp.where(hazard < 1e-200, rare, safe_log(-jnp.expm1(-hazard)))
            return log_sum(self._log_joint(has, lacks, tilted) + jnp.where(certain, 0, log_some), 1)

        return jax.lax.map(log_mass, tilts).T

    def named_log_mass(self, tilted: Tilted, named: Named, has: NamedHas) -> PerTilt:
        log_weights, log_states = tilted
        joint = log_weights[None]
        for category, state in zip(named.T, has.T.astype(np.int32), strict=True):
            joint += jnp.where(category[:, None, None] < 0, 0.0, log_states[state, category])
        return log_sum(joint, axis=2)

    @property
    def _log_prior(self) -> Float[AnyArray, " component"]:
        return self.log_weights - log_sum(self.log_weights)

    def _tilt(self, tilt: AnyArray, weighted: bool = True) -> Tilted:
        """The components that these become when each member of h costs a factor exp(-tilt)."""
        log_states = jnp.stack([self.log_lacks, self.log_has - tilt])
        log_totals = jnp.where(tilt == 0, 0.0, log_add(self.log_lacks, self.log_has - tilt))
        log_prior = self._log_prior if weighted else 0.0
        return log_prior + log_totals.sum(axis=0), log_states - log_totals[None]

    def _log_joint(self, has: Sets, lacks: Sets, tilted: Tilted) -> Float[Array, "query component"]:
        """log P(component) + log P(query | component)."""
        log_weights, log_states = tilted
        asked = jnp.hstack([sets.contains(some, np.arange(self.n)) for some in (lacks, has)])
        finite = jnp.maximum(log_states, NEVER).reshape(2 * self.n, -1)
        log_likelihood = asked.astype(finite.dtype) @ finite
        never = (log_likelihood < NEVER / 2) | (has & lacks != 0).any(axis=1, keepdims=True)
        return jnp.where(never, -jnp.inf, log_likelihood + log_weights[None, :])
