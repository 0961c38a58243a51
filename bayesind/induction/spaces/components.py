"""A mixture of components, under each of which the categories are independent.

Given a component, a query's probability is a product over the categories that it names. In logs,
that is one matrix product for a whole batch.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from bayesind.induction import sets
from bayesind.induction.sets import Sets
from bayesind.induction.spaces.factorised import Factorised, Named, NamedHas, PerTilt
from bayesind.induction.spaces.space import Space, pytree
from bayesind.induction.spaces.tally import Tally
from bayesind.induction.spaces.tilts import Tilts
from bayesind.numerics.arithmetic import Arithmetic
from bayesind.numerics.arrays import AnyArray
from bayesind.numerics.logs import log_add, log_sum, safe_log, vanished_terms

# Stands in for -inf in a matrix product, where 0 * -inf would be NaN.
NEVER = -1e250

# The weights, and the probabilities of lacking and of having the property.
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

    @property
    def fewest_rows(self) -> int:
        return 512

    @property
    def marginal_kernel(self) -> tuple[Callable[..., Array], Space]:
        return Components._tilted_marginals, self.kernel_input

    @property
    def tilted_entries(self) -> int:
        return 2 * self.log_has.size

    def entries(self, arithmetic: Arithmetic, width: int | None) -> int:
        # A matrix product does about 16 terms in the time that it takes to gather one.
        if width is None:
            return len(self.log_weights) * (1 + self.n // 32)
        return len(self.log_weights) * (4 // arithmetic.speed + width) // 4

    def tilted(self, arithmetic: Arithmetic, tilts: Tilts | None) -> tuple[Tilted, Array]:
        """Each tilt's components with weights that sum to 1, and the log of its total weight."""
        tilts = jnp.zeros(1) if tilts is None else tilts
        log_weights, log_states = jax.vmap(self._tilt, out_axes=(0, 2))(tilts)
        log_total = log_sum(log_weights, axis=1)
        # The spare slots of a query point to a last category, whose states both weigh 1.
        log_states = jnp.pad(log_states, ((0, 0), (0, 1), (0, 0), (0, 0)))
        weights = arithmetic.from_log(log_weights - log_total[:, None])
        return (weights, arithmetic.from_log(log_states)), log_total

    def tilted_log_mass(
        self, arithmetic: Arithmetic, tilts: Tilts, has: Sets, lacks: Sets, tally: Tally | None
    ) -> PerTilt:
        """It is in logs whatever the arithmetic, since only then is it a matrix product."""

        @jax.checkpoint
        def log_mass(tilt: Array) -> Array:
            tilted = self._tilt(tilt, weighted=False)
            each = self._log_joint(has, lacks, tilted)
            if tally is not None:
                each += self._log_tally(has, lacks, tally, tilted)
            return vanished_terms(
                self.vanished, each, log_sum(each + self._log_prior[None], axis=1)
            )

        return jax.lax.map(log_mass, tilts).T

    def _tilted_marginals(
        self, tilts: Tilts, has: Sets, lacks: Sets, log_weights: PerTilt
    ) -> Float[Array, "query sum"]:
        known, absent = (sets.contains(some, np.arange(self.n)) for some in (has, lacks))

        def add_tilt(total: Array, step: tuple[AnyArray, Array]) -> tuple[Array, None]:
            tilted = self._tilt(step[0])
            joint = jnp.exp(self._log_joint(has, lacks, tilted) + step[1][:, None])
            mass, free = joint.sum(axis=1, keepdims=True), joint @ jnp.exp(tilted[1][1]).T
            return total + jnp.hstack([mass, jnp.where(known, mass, free * ~absent)]), None

        return jax.lax.scan(add_tilt, jnp.zeros((len(has), 1 + self.n)), (tilts, log_weights.T))[0]

    def named_log_mass(
        self, arithmetic: Arithmetic, tilted: tuple[Tilted, Array], named: Named, has: NamedHas
    ) -> PerTilt:
        (weights, states), log_total = tilted
        factors = (states[at] for at in zip(has.T.astype(np.int32), named.T, strict=True))
        joint: Any = functools.reduce(arithmetic.times, factors, weights[None])
        return arithmetic.to_log(arithmetic.total(joint, 2)) + log_total[None, :]

    def _log_tally(
        self, has: Sets, lacks: Sets, tally: Tally, tilted: Tilted
    ) -> Float[Array, "query component"]:
        """The log of the expected number of members held, or of the probability that one is."""
        log_lacks, log_has = tilted[1]
        free = sets.contains(tally.members & ~lacks & ~has, np.arange(self.n)).astype(np.float64)
        known = jax.lax.population_count(tally.members & has).sum(axis=1, keepdims=True)
        # P(some) = 1 - exp(-hazard), where the hazard is the sum of -log P(a member lacks it).
        # log1p keeps a small probability of having it, which `log_lacks` has rounded away.
        small = -jnp.log1p(-jnp.exp(log_has))
        hazards = jnp.where(log_has < -1, small, -jnp.maximum(log_lacks, NEVER))
        total = free @ jnp.where(tally.counted, jnp.exp(log_has), hazards)
        some = jnp.where(known > 0, 1.0, -jnp.expm1(-total))
        result = jnp.where(tally.counted, known.astype(np.float64) + total, some)
        # Where either underflows, it is the plain sum of the members' probabilities.
        rare = result < 1e-200

        def in_logs(row: Array) -> Array:
            return log_sum(safe_log(row)[:, None] + log_has, axis=0)

        return jax.lax.cond(
            (rare & (free @ jnp.isfinite(log_has).astype(np.float64) > 0)).any(),
            lambda: jnp.where(rare, jax.lax.map(in_logs, free), safe_log(result)),
            lambda: safe_log(result),
        )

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
