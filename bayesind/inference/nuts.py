"""The No-U-Turn sampler (NUTS; Hoffman and Gelman 2014) of NumPyro, with a thread per chain.

NumPyro's `MCMC.run` compiles again for every fit. Here the data are arguments of two jitted
functions, so a model is compiled once for each shape of data.
"""

import functools
import math
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float
from numpyro.infer.hmc import HMCState, hmc

from bayesind.compute import sizes
from bayesind.compute.devices import on_cpu_if
from bayesind.compute.parallel import in_threads
from bayesind.compute.precision import in_float64
from bayesind.compute.xla import as_single_kernel, jit_around_single_kernel
from bayesind.inference.convergence import CHAINS
from bayesind.progress import progress

# An array for each of a model's random variables, which NumPyro calls sites.
Sites = dict[str, Any]

# The number of transitions in one compiled call. The first call is the warm-up.
STEPS = 250
# Target acceptance probabilities. After a run with a divergence, the chains take the next one.
ACCEPTANCE = (0.8, 0.9, 0.97, 0.99, 0.997, 0.999)

# NumPyro keeps its effect handlers on one global stack, so one thread at a time may trace a model.
_tracing = threading.RLock()


class Target(NamedTuple):
    """A posterior, as functions of the data and of the unconstrained sites."""

    zeros: Callable[[Any], Sites]
    """Zeros in the shape of each unconstrained site."""
    potential: Callable[[Any, Sites], Array]
    """The negative log density."""
    record: Callable[[Any, Sites, Array], Sites]
    """The values to keep from a draw. Its last argument is a random key."""
    relabel: Callable[[Any, Sites, Array], Sites] | None = None
    """A move that permutes a mixture's components before each transition. Coordinates that trade
    places must share a scale, so the mass matrix is then not adapted."""


class Chains:
    """Chains that go on from where they stopped, and take smaller steps after a divergence."""

    def __init__(
        self, target: Target, data: Any, rng: np.random.Generator, acceptance_level: int = 0
    ) -> None:
        self.target, self.rng, self.acceptance_level = target, rng, acceptance_level
        self.is_small = sum(map(np.size, jax.tree.leaves(data))) < sizes.CALL
        with on_cpu_if(self.is_small):
            self.data = in_float64(jax.device_put)(data)
        size = sum(np.size(site) for site in target.zeros(data).values())
        self.positions = list(rng.uniform(-2, 2, (CHAINS, size)))

    def run(self, draws: int, thinning: int, deadline: float = math.inf) -> tuple[Sites, int]:
        """Warm up, and then keep every `thinning`-th state until each chain has `draws` of them.

        Returns the records by chain and draw, and the number of divergences after the warm-up.
        Past the `deadline` it returns the draws that it has, as soon as it has any.
        """
        with on_cpu_if(self.is_small):
            return self._run(draws, thinning, deadline)

    def _run(self, draws: int, thinning: int, deadline: float) -> tuple[Sites, int]:
        calls = 1 + -(-draws * thinning // STEPS)
        acceptance = ACCEPTANCE[min(self.acceptance_level, len(ACCEPTANCE) - 1)]
        fixed = (self.target, self.data, acceptance)
        seeds = self.rng.integers(2**32, size=CHAINS).tolist()
        start = in_float64(functools.partial(_start, *fixed))
        states = list(map(start, self.positions, seeds))
        kept: list[list[Sites]] = [[] for _ in states]

        def advance(call: int, chain: int) -> int:
            states[chain], results = _advance(*fixed, states[chain])
            records, diverged = jax.device_get(results)
            if call == 0:
                return 0
            # The thinning carries on from where the previous call left it.
            first = -(call - 1) * STEPS % thinning
            kept[chain].append({name: rows[first::thinning] for name, rows in records.items()})
            return int(diverged.sum())

        divergences = 0
        with progress("NUTS", calls * STEPS, "steps") as bar:
            for call in range(calls):
                divergences += sum(in_threads(functools.partial(advance, call), CHAINS))
                bar.update(STEPS)
                if call and time.monotonic() > deadline:
                    break
        self.acceptance_level += divergences > 0
        self.positions = jax.device_get([state.z for state in states])
        return {
            name: np.stack([np.concatenate([part[name] for part in c])[:draws] for c in kept])
            for name in kept[0][0]
        }, divergences


def _kernel(
    target: Target, data: Any, acceptance: Array, position: Array, key: Array
) -> tuple[HMCState, Callable[[HMCState], tuple[HMCState, Any]]]:
    """A chain's first state, and its transition."""
    _, unravel = ravel_pytree(target.zeros(data))

    def potential(position: Float[Array, " coordinate"]) -> Array:
        with _tracing:
            return target.potential(data, unravel(position))

    initialise, transition = hmc(potential, algo="NUTS")
    first = initialise(
        position,
        STEPS,
        step_size=0.1,
        adapt_mass_matrix=target.relabel is None,
        target_accept_prob=acceptance,
        trajectory_length=None,
        max_tree_depth=(7, 10),
        regularize_mass_matrix=False,  # it would widen the narrow posteriors of many groups
        rng_key=key,
    )

    def step(state: HMCState) -> tuple[HMCState, Any]:
        key, move_key, record_key = jax.random.split(state.rng_key, 3)
        if target.relabel is not None:
            position, _ = ravel_pytree(target.relabel(data, unravel(state.z), move_key))
            energy, gradient = jax.value_and_grad(potential)(position)
            state = state._replace(z=position, potential_energy=energy, z_grad=gradient)
        state = transition(state._replace(rng_key=key))
        with _tracing:
            return state, (target.record(data, unravel(state.z), record_key), state.diverging)

    return first, step


@functools.partial(jax.jit, static_argnums=0)
def _start(target: Target, data: Any, acceptance: Array, position: Array, seed: Array) -> HMCState:
    first, _ = _kernel(target, data, acceptance, position, jax.random.key(seed))
    # Weakly typed fields would differ from a later state's, and compile `_advance` twice.
    return jax.tree.map(lambda field: jnp.asarray(field, jnp.asarray(field).dtype), first)


@functools.partial(jit_around_single_kernel, static_argnums=0)
def _advance(target: Target, data: Any, acceptance: Array, state: HMCState) -> tuple[HMCState, Any]:
    """Take `STEPS` transitions. Returns the last state, and each record and divergence flag."""
    _, step = _kernel(target, data, acceptance, state.z, state.rng_key)

    def steps(state: HMCState) -> tuple[HMCState, Any]:
        return jax.lax.scan(lambda state, _: step(state), state, length=STEPS)

    # On a CPU the whole loop is compiled as one kernel, but that cannot hold the sort of `relabel`.
    if target.relabel is not None:
        return steps(state)
    return as_single_kernel(steps, state)
