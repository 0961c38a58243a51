"""A Bayesian network, summed for each query over only the ancestors of what it names.

The ancestors of a few categories are a far smaller and narrower network than the whole, so this
works where eliminating everything does not. Strong sampling weighs every category, and so needs
the whole. `pruning.py` builds the circuits; this module cuts the work into them and runs them.
"""

import functools
import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from bayesind.compute import sizes
from bayesind.compute.batching import FEWER
from bayesind.compute.devices import on_cpu_if
from bayesind.compute.parallel import deal
from bayesind.compute.xla import ONE_CORE, jit_kernel, with_options
from bayesind.errors import InputError, listing
from bayesind.induction import sets
from bayesind.induction.queries import Queries
from bayesind.induction.spaces.network import pruning
from bayesind.induction.spaces.network.buckets import MOST_ENTRIES
from bayesind.induction.spaces.network.circuit import Gates, run
from bayesind.induction.spaces.network.pruning import LANES, STRIDE, Asked, Job
from bayesind.induction.spaces.network.small_buckets import MOST_VARIABLES
from bayesind.induction.spaces.network.structure import Structure
from bayesind.numerics.accuracy import Estimate, is_accurate
from bayesind.numerics.arithmetic import LOGARITHMIC, Arithmetic
from bayesind.numerics.arrays import AnyArray
from bayesind.progress import progress


class TooDenseError(InputError):
    """Some query's ancestors cannot be eliminated within the limit."""


class Limits(NamedTuple):
    """About the most that one circuit holds, unless it is for a single query."""

    factors: int
    entries: int


# Outside `jit`, circuits are small and share one shape. Inside, each is compiled on its own.
QUICK, TRACED = Limits(2**13, 2**19), Limits(2**18, 2**23)


class Ancestral(NamedTuple):
    categories: tuple[str, ...]
    structure: Structure
    log_factors: Float[AnyArray, "factor 8"]

    def log_mass(self, queries: Queries) -> Float[Array, " query"]:
        """It can be traced in the factors, but the queries must be known."""
        (possible,) = (~queries.contradictory()).nonzero()
        asked, answer = pruning.paired(queries[possible])
        batches = self._batches(asked.queries, TRACED)
        jobs = (job for rows in batches for job in self._jobs(asked.of(rows), TRACED))
        parts = [_traceable(self.log_factors, job, 2 * count) for count, job in jobs]
        log_mass = jnp.full(len(queries), -jnp.inf)
        if not parts:
            return log_mass
        place = 2 * np.argsort(np.concatenate(batches))[answer // 2] + answer % 2
        return log_mass.at[possible].set(jnp.concatenate(parts)[place])

    def quick_log_mass(self, arithmetic: Arithmetic, queries: Queries) -> Estimate:
        asked, answer = pruning.paired(queries)
        batches, planning = self._batches(asked.queries, QUICK), threading.Lock()
        answers, longest = np.empty((len(asked.last), 2)), max(map(len, batches))

        def sums(number: int) -> Float[np.ndarray, "query 2"]:
            parts: list[np.ndarray] = []
            jobs = self._jobs(asked.of(batches[number]), QUICK)
            while True:
                # Threads that plan at once only slow each other, since Python runs one at a time.
                with planning:
                    count, job = next(jobs, (0, None))
                if job is None:
                    return sizes.padded(np.concatenate(parts), longest)
                result = _compiled(self.log_factors, _padded(job), arithmetic, job.circuit.steps)
                parts.append(np.asarray(result).reshape(-1, 2)[:count])

        with on_cpu_if(True), progress("Queries", len(answers), if_long=FEWER) as bar:
            shared = deal(sums, len(batches), (self.log_factors, queries))
            for rows, values in zip(batches, shared, strict=True):
                answers[rows] = values[: len(rows)]
                bar.update(len(rows))
        # No message exceeds 1, so an underflow is never magnified.
        log_error, log_mass = arithmetic.log_lost, answers.take(answer)
        return Estimate(log_mass, is_accurate(log_mass, log_error))

    def _batches(self, queries: Queries, limits: Limits) -> list[Int[np.ndarray, " _row"]]:
        """The queries with most ancestors come first, so that a refusal comes at once."""
        counts = np.concatenate(
            [
                sets.sizes(pruning.ancestors(self.structure, queries[np.r_[rows]]))
                for rows in sizes.batches(len(queries), self.structure.variables, sizes.MEMORY)
            ]
        )
        order = np.argsort(-counts, stable=True)
        # Every query starts as a row of all the variables. A large one may fill a circuit alone.
        least = 1 + self.structure.variables // 128
        alone = (counts > MOST_VARIABLES) & (limits is QUICK)
        work = np.where(alone, limits.factors, counts + least)
        return [order[rows] for rows in sizes.uneven_batches(work[order], limits.factors - 256)]

    def _jobs(self, asked: Asked, limits: Limits) -> Iterator[tuple[int, Job]]:
        """Jobs for consecutive runs of the queries, each with how many it answers."""
        network, count = pruning.pruned(self.structure, asked), len(asked.last)
        buckets, costs = pruning.eliminations(network, limits.entries)
        if np.isinf(costs).any():
            raise self._refusal(asked.queries[costs.argmax(0, keepdims=True)])
        if buckets is not None:
            room = _capacity(len(network.start)) if limits is QUICK else 0
            yield count, pruning.job(network, buckets, room)
        else:
            runs = sizes.uneven_batches(costs.clip(max=limits.entries), limits.entries * 3 // 4)
            for rows in runs if len(runs) > 1 else sizes.slices(count, -(-count // 2)):
                yield from self._jobs(asked.of(np.arange(count)[rows]), limits)

    def _refusal(self, query: Queries) -> TooDenseError:
        named = np.flatnonzero(sets.unpack(query.has | query.lacks, len(self.categories)))
        return TooDenseError(
            f"The ancestors of {listing([self.categories[i] for i in named], 5)} are too densely "
            f"linked: summing over them needs more than {MOST_ENTRIES:,} numbers. Remove links "
            "from the network, or name fewer categories. A group names all of its members, unless "
            'it is the conclusion and `general` is "share".'
        )


def _capacity(factors: int) -> int:
    return sizes.padded_size(factors, QUICK.factors)


def _padded(job: Job) -> Job:
    """The job in one of a few shapes, so that most jobs share one compilation."""
    circuit, factors = job.circuit, _capacity(len(job.entries))
    rows = sizes.padded_size(len(circuit.gate_of_row), 2 * QUICK.entries // LANES, 4)
    circuit = replace(
        circuit,
        gates=Gates(*(sizes.padded(own.T, 2 * factors).T for own in circuit.gates)),
        gate_of_row=sizes.padded(circuit.gate_of_row, rows),
        bounds=sizes.padded(
            circuit.bounds, sizes.padded_size(len(circuit.bounds), 2 * rows // STRIDE)
        ),
        bits=MOST_ENTRIES.bit_length() + 1,
    )
    spare = 0, sizes.padded_size(len(job.roots), factors // 4, 4) - len(job.roots)
    answer = np.pad(job.answer, spare, constant_values=2 * factors)
    return Job(circuit, sizes.padded(job.entries, factors), np.pad(job.roots, spare), answer)


def _log_masses(
    log_factors: Array, job: Job, arithmetic: Arithmetic, steps: Array | None, answers: int
) -> Float[Array, " answer"]:
    factors = arithmetic.from_log(log_factors).ravel()[job.entries][..., None]
    (arena,) = run(job.circuit, arithmetic, [factors], steps=steps)
    return jax.ops.segment_sum(arithmetic.to_log(arena[job.roots, 0]), job.answer, answers)


@jit_kernel
@with_options(ONE_CORE)
def _compiled(log_factors: Array, job: Job, arithmetic: Arithmetic, steps: Array) -> Array:
    return _log_masses(log_factors, job, arithmetic, steps, 2 * len(job.entries))


@functools.partial(jax.jit, static_argnames="answers")
def _traceable(log_factors: Array, job: Job, answers: int) -> Array:
    return jax.checkpoint(lambda own: _log_masses(own, job, LOGARITHMIC, None, answers))(
        log_factors
    )
