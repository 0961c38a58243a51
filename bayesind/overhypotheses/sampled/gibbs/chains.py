"""Running the chains in longer and longer rounds, until they pass their checks."""

import time

import jax
import numpy as np

from bayesind.compute import sizes
from bayesind.compute.devices import local_devices, on_cpu_if
from bayesind.compute.parallel import in_threads
from bayesind.inference.convergence import (
    CHAINS,
    FEWEST_DRAWS,
    MOST_DOUBLINGS,
    Converged,
    Round,
    converge,
)
from bayesind.numerics.variates import dirichlet
from bayesind.overhypotheses.alpha_prior import from_odds
from bayesind.overhypotheses.sampled.gibbs.anchors import Anchors
from bayesind.overhypotheses.sampled.gibbs.data import Data, arrange, is_single
from bayesind.overhypotheses.sampled.gibbs.parameters import Parameters
from bayesind.overhypotheses.sampled.gibbs.split_merge import State
from bayesind.overhypotheses.sampled.gibbs.sweep import draw_noise, sweeps
from bayesind.overhypotheses.sampled.kind_draws import Kinds, as_round
from bayesind.overhypotheses.sampled.request import Request
from bayesind.progress import Bar, progress

WARM_UP = 500  # sweeps
# The first round keeps every so many sweeps. A shorter one would take less time than its checks.
FIRST_THINNING = 4
# The share of the free slots over which each chain's groups are dealt at the start.
STARTS = (0.0, 0.2, 0.5, 0.9)
# Slots that are full in no more than this share of the sweeps move no probability by more than
# about that, which is far below its Monte Carlo error.
SELDOM = 2e-4


class Chain:
    """One chain. It takes more slots if its kinds fill them, so their number has no limit."""

    def __init__(
        self, request: Request, data: Data, anchors: Anchors, start: float, rng: np.random.Generator
    ) -> None:
        self.data, self.rng, groups, labels = data, rng, len(request.known), request.known.max() + 1
        expected = request.concentration * np.log1p(groups / request.concentration)
        self.slots = sizes.padded_size(int(min(labels + 1.5 * expected + 8, groups)), 16)
        dealt = rng.integers(1 + int(start * (self.slots - labels)), size=groups)
        kind = np.where(data.is_free, (labels + dealt) % self.slots, request.known)
        self.state = State(kind.astype(np.int32), self._even(self.slots))
        self.kept: list[State] = []
        self.anchors, self.done, self.full = anchors, 0, 0

    def advance(self, thinning: int) -> int:
        """Take one call's sweeps, keep every `thinning`-th after the warm-up, and say how many."""
        data, groups = self.data, len(self.state.kind)
        pairs = 0 if data.repeated is None else len(data.repeated.times)
        work = self.slots * (groups * data.sketch.rows.shape[1] + 16 * pairs)
        count = min(sizes.rows_within(32 * sizes.MEMORY, 4 * work), 256)
        noise = draw_noise(data, self.anchors, self.slots, count, self.rng)
        states = jax.device_get(sweeps(data, self.slots, self.state, noise))
        # The sweeps to keep are every `thinning`-th, counting from the end of the warm-up.
        for at in range(
            max(WARM_UP - self.done, (WARM_UP - self.done) % thinning), count, thinning
        ):
            self.kept.append(_pick(states, at))
        self.state, self.done = _pick(states, -1), self.done + count
        if self.slots < groups and self.done - count > WARM_UP // 2:
            used = np.zeros((count, self.slots), bool)
            np.put_along_axis(used, states.kind, True, axis=1)
            self.full += used.all(axis=1).sum()
            if self.full > SELDOM * self.done:
                wider = jax.tree.map(
                    lambda *halves: np.hstack(halves), self.state.parameters, self._even(self.slots)
                )
                self.state, self.slots, self.full = State(self.state.kind, wider), 2 * self.slots, 0
        return count

    def draws(self, length: int) -> Kinds:
        """The first so many kept states, tidied, with the parameters of the repeated dimensions."""
        kind, held = zip(*self.kept[:length], strict=True)
        parameters = [np.empty((length, self.slots, 0))] * 2
        if self.data.repeated is not None:
            # Earlier states may have fewer slots.
            each = zip(*held, strict=True)
            parameters = [np.stack([sizes.padded(x.T, self.slots) for x in own]) for own in each]
        return Kinds(np.stack(kind), *parameters).tidied()

    def _even(self, slots: int) -> Parameters | None:
        if (repeated := self.data.repeated) is None:
            return None
        alpha = np.exp(self.rng.uniform(-2, 2, (len(repeated.values), slots)))
        return Parameters(alpha, np.tile(1 / repeated.values[repeated.owner, None], slots))


def run_gibbs(request: Request) -> Converged:
    data, (rng, *streams) = arrange(request), np.random.default_rng(request.seed).spawn(1 + CHAINS)
    anchors = Anchors.of(data, rng)
    chains = [Chain(request, data, anchors, *own) for own in zip(STARTS, streams, strict=True)]

    single = [place for place, y in enumerate(request.counts.arrays) if is_single(y)]

    def run(rounds: int) -> Round:
        thinning, draws = FIRST_THINNING * rounds, request.draws
        # Reuse the previous round: drop its first tenth as warm-up, and keep every second draw.
        for chain in chains:
            chain.kept = chain.kept[draws - 1 : draws // 10 : -2][::-1]
        needed = sum((draws - len(chain.kept)) * thinning for chain in chains)
        with progress("Gibbs", needed, "sweeps") as bar:
            _advance(chains, draws, thinning, request.deadline, bar)
        length = min(draws, *(len(chain.kept) for chain in chains))
        kinds = [_with_all_dimensions(request, chain.draws(length), rng) for chain in chains]
        return as_round(request, kinds, from_prior=single)

    with on_cpu_if(True):
        return converge(run, "Raise `time_limit`.", MOST_DOUBLINGS, request.deadline)


def _advance(chains: list[Chain], draws: int, thinning: int, deadline: float, bar: Bar) -> None:
    """Until every chain has its draws. They go in step, and Ctrl-C waits for only one call."""
    waiting = chains

    def one_call(number: int) -> int:
        return waiting[number].advance(thinning)

    while waiting:
        bar.update(sum(in_threads(one_call, len(waiting), local_devices()[:1])))
        if time.monotonic() > deadline:
            draws, thinning = FEWEST_DRAWS, 1
        waiting = [chain for chain in chains if len(chain.kept) < draws]


def _pick(states: State, at: int) -> State:
    kind, held = states
    return State(kind[at].copy(), held and Parameters(held.alpha[at].copy(), held.beta[at].copy()))


def _with_all_dimensions(request: Request, draws: Kinds, rng: np.random.Generator) -> Kinds:
    """From draws in the repeated dimensions, those with alpha and beta in the single ones too."""
    counts, kind, (length, most, _) = request.counts, draws.kind, draws.alpha.shape
    alpha = np.empty((length, most, len(counts.arrays)))
    beta = np.empty((length, most, counts.spans[-1].stop))
    single = np.array(list(map(is_single, counts.arrays)))
    columns = np.repeat(~single, [y.shape[1] for y in counts.arrays])
    alpha[..., ~single], beta[..., columns] = draws.alpha, draws.beta
    cells = np.arange(length)[:, None] * most + kind
    for place in np.flatnonzero(single):
        y, span = counts.arrays[place], counts.spans[place]
        seen, value = np.nonzero(y)
        shown = (cells[:, seen] * y.shape[1] + value).ravel()
        tallies = np.bincount(shown, minlength=beta[..., span].size).reshape(length, most, -1)
        beta[..., span] = dirichlet(1.0 + tallies, rng)
        alpha[..., place] = from_odds(np.exp(rng.logistic(size=(length, most))), request.rate)
    return Kinds(kind, alpha, beta)
