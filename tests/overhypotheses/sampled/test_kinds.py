from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesind as bi
from bayesind.compute.xla import jit_around_single_kernel
from bayesind.inference import convergence
from bayesind.numerics import vector_logs
from bayesind.overhypotheses.counts.known import read_known
from bayesind.overhypotheses.sampled import enumeration, kind_draws
from bayesind.overhypotheses.sampled.gibbs.anchors import Anchors
from bayesind.overhypotheses.sampled.gibbs.chains import Chain
from bayesind.overhypotheses.sampled.gibbs.data import arrange
from bayesind.overhypotheses.sampled.gibbs.parameters import Parameters
from bayesind.overhypotheses.sampled.gibbs.split_merge import State, split_or_merge
from bayesind.overhypotheses.sampled.gibbs.sweep import draw_noise, sweeps
from bayesind.overhypotheses.sampled.request import Request
from tests.overhypotheses import cases
from tests.overhypotheses.cases import simulate

SAMPLERS = ["enumerate", "gibbs"]


def two_modes(draws=1):
    rng, side = np.random.default_rng(0), np.arange(10) % 2
    gap = 0.21 if draws == 1 else 0.14
    first = rng.binomial(draws, 0.5 + gap * (2 * side - 1), (30, 10))
    return {d: np.column_stack([y, draws - y]) for d, y in enumerate(first)}


def assert_matches_exact(kinds, **priors):
    """Co-assignment, the number of kinds and alpha, within 4.5 Monte Carlo errors of 20 batches."""
    exact = bi.fit_kinds(kinds.counts, method="exact", **priors)
    labels = kinds.draws["partition"].to_numpy()
    alpha = np.take_along_axis(kinds.draws["alpha"].to_numpy(), labels[..., None], axis=2)
    heavy = priors.get("rate") is None  # then it is log alpha that is averaged
    scale = np.log if heavy else np.asarray
    numbers = exact.n_kinds.index.to_numpy()
    for series, reported, expected in (
        (labels[..., None] == labels[..., None, :], kinds.coassignment, exact.coassignment),
        (labels.max(axis=2) + 1, kinds.n_kinds @ numbers, exact.n_kinds @ numbers),
        (scale(alpha), scale(kinds.alpha), scale(exact.alpha)),
    ):
        batches = series.reshape(20, -1, *series.shape[2:]).mean(axis=1)
        error = np.maximum(batches.std(axis=0, ddof=1) / np.sqrt(20), 1 / labels[..., 0].size)
        assert np.all(abs(batches.mean(axis=0) - expected) <= 4.5 * error)
        assert_allclose(reported, batches.mean(axis=0))
    return exact


@pytest.mark.parametrize("method", SAMPLERS)
def test_six_groups(method):
    kinds = bi.fit_kinds(cases.SIX, method=method)
    exact = assert_matches_exact(kinds)
    assert kinds.partition.equals(exact.partition)
    # These are probabilities, so their Monte Carlo error is at most 0.5 / sqrt(ESS).
    bound = 2 / np.sqrt(kinds.diagnostics["ess"].min())
    for ask in (
        lambda fit: fit.predictive(),
        lambda fit: fit.choose(0, [0, 1]),
        lambda fit: fit.choose(0, [0, 1], group=4),
        lambda fit: np.exp(fit.log_set_probabilities(3, 0)),
    ):
        assert_allclose(ask(kinds), ask(exact), 0, bound / 2)
    assert kinds.sample(5)["alpha"].shape == (5, 6, 1)


@pytest.mark.parametrize("method", [pytest.param("enumerate", marks=pytest.mark.long), "gibbs"])
def test_solids_and_non_solids(method):
    kinds = bi.fit_kinds(cases.solids(), method=method)
    assert_matches_exact(kinds)
    for solidity, winner in (("solid", 0), ("non-solid", 1)):
        options = [(7, 8, 1, solidity), (8, 7, 1, solidity)]
        assert kinds.choose((7, 7, 1, solidity), options).idxmax() == winner


@pytest.mark.parametrize("method", [pytest.param("enumerate", marks=pytest.mark.long), "gibbs"])
def test_two_symmetric_kinds_do_not_upset_the_diagnostics(method):
    kinds = bi.fit_kinds([[27, 3]] * 3 + [[3, 27]] * 3, rate=0.1, method=method)
    assert_matches_exact(kinds, rate=0.1)
    assert kinds.partition.tolist() == [0, 0, 0, 1, 1, 1]
    assert kinds.diagnostics["r_hat"].max() <= 1.01


def test_enumeration_compiles_nothing_for_new_data_and_a_seed_repeats_it(compilations):
    first = bi.fit_kinds(cases.SIX, method="enumerate", seed=1)
    with compilations() as compiled:
        bi.fit_kinds(simulate(6, [1, 2], 30), concentration=0.51, method="enumerate")
    assert compiled == []
    assert first.draws.identical(bi.fit_kinds(cases.SIX, method="enumerate", seed=1).draws)


@pytest.mark.long
def test_with_as_many_groups_as_the_truncation_it_is_raised(monkeypatch):
    truncations, target = [], enumeration._target
    monkeypatch.setattr(enumeration, "first_truncation", lambda groups, concentration: groups)
    monkeypatch.setattr(enumeration, "_target", lambda k: truncations.append(k) or target(k))
    kinds = bi.fit_kinds([[10, 0], [0, 10], [5, 5], [9, 1]], method="enumerate")
    assert truncations[0] == 4 < truncations[-1]
    assert_matches_exact(kinds)


@pytest.mark.parametrize(
    ("counts", "priors"),
    [
        ([[10**7, 40], [300, 10**5], [0, 0], [700, 900]], {"rate": 1}),
        (simulate(8, [1, 2, 3], 12), {"rate": 0.05, "concentration": 4}),
        ([[3, 2]], {}),
        (cases.SIX, {"known": {0: "a", 3: "a", 2: "b"}}),
        # Two modes, at one kind and at two, with only single observations in 30 dimensions.
        (two_modes(), {}),
        pytest.param(two_modes(6), {}, marks=pytest.mark.long),
        pytest.param(cases.SIX, {"known": dict(enumerate("aabbcc"))}, marks=pytest.mark.long),
        pytest.param(np.eye(5)[:1], {}, marks=pytest.mark.long),
        pytest.param(np.eye(3)[[0, 1, 2] * 6], {"concentration": 40}, marks=pytest.mark.long),
    ],
)
def test_gibbs_agrees_with_the_exact_route(counts, priors):
    assert_matches_exact(bi.fit_kinds(counts, method="gibbs", **priors), **priors)


@pytest.mark.long
def test_gibbs_recovers_planted_kinds_among_300_groups():
    weights = [[6, 6, 0.2, 0.2, 0.2, 0.2], [0.2, 0.2, 6, 6, 0.2, 0.2], [0.2, 0.2, 0.2, 0.2, 6, 6]]
    kinds = bi.fit_kinds(np.vstack([simulate(100, w, 20) for w in weights]))
    assert kinds.method == "gibbs"
    found = pd.crosstab(np.arange(300) // 100, kinds.partition.to_numpy())
    assert found.idxmax(axis=1).tolist() == [0, 1, 2]
    assert found.max(axis=1).min() >= 98


def test_a_seed_repeats_gibbs(monkeypatch):
    monkeypatch.setattr(convergence, "_faults", lambda *round: [])  # one short round will do
    first, second = (bi.fit_kinds(cases.SIX, method="gibbs", draws=100) for _ in range(2))
    assert first.draws.identical(second.draws)


def test_a_hopeless_run_ends_at_its_time_limit_with_its_draws(monkeypatch):
    monkeypatch.setattr(convergence, "LEAST_ESS", 10**6)
    with pytest.raises(
        bi.ConvergenceError, match=r"by its time_limit.*Raise `time_limit`"
    ) as caught:
        bi.fit_kinds(cases.SIX, method="gibbs", time_limit=0.01)
    assert caught.value.draws.sizes["chain"] == 4 and "n_kinds" in caught.value.diagnostics.index


@pytest.mark.parametrize("method", SAMPLERS)
def test_a_run_that_is_cut_short_does_not_pass_with_fewer_draws(method, monkeypatch):
    monkeypatch.setattr(convergence, "LEAST_ESS", 0)
    monkeypatch.setattr(convergence, "LARGEST_R_HAT", np.inf)
    with pytest.raises(bi.ConvergenceError, match=r"only \d+ of its 1,000 draws"):
        bi.fit_kinds(cases.SIX, method=method, time_limit=1e-3)


@pytest.mark.parametrize("known", [{}, {0: "a", 1: "a", 4: "b"}])
def test_splits_and_merges_alone_have_the_exact_posterior(known):
    counts = bi.Counts.of(dict(list(two_modes().items())[:8])).some(slice(7))
    request = Request(counts, None, 1.5, read_known(known, counts)[0], 100, 0, np.inf)
    data, rng = arrange(request), np.random.default_rng(0)
    noise = draw_noise(data, Anchors.of(data, rng), 16, 4000, rng)

    def attempt(state, move):
        return (split_or_merge(data, 16, jax.numpy.asarray(noise.orders), state, move),) * 2

    with jax.enable_x64(True):
        data = jax.device_put(data)
        moves = jax.tree.map(np.concatenate, noise.moves)
        start = State(request.known.clip(0).astype(np.int32), None)
        kind = np.asarray(
            jit_around_single_kernel(jax.lax.scan, static_argnums=0)(attempt, start, moves)[1].kind
        )
    batches = (kind[:, None] == kind[..., None]).reshape(20, -1, 7, 7).mean(axis=1)
    exact = bi.fit_kinds(counts, concentration=1.5, known=known).coassignment.to_numpy()
    assert np.all(abs(batches.mean(axis=0) - exact) <= 4.5 * batches.std(axis=0) / 19**0.5 + 1e-9)


def test_a_chain_whose_kinds_fill_its_slots_takes_more():
    request = Request(bi.Counts.of(np.zeros((40, 2))), None, 30.0, np.full(40, -1), 100, 0, np.inf)
    data, rng = arrange(request), np.random.default_rng(0)
    chain = Chain(request._replace(concentration=0.5), data, Anchors.of(data, rng), 0.0, rng)
    assert chain.slots == 16
    with jax.enable_x64(True):
        while len(chain.kept) < 1000:
            chain.advance(1)
    kinds = [len(set(state.kind)) for state in chain.kept[-500:]]
    assert np.mean(kinds) == pytest.approx((30 / (30 + np.arange(40))).sum(), abs=0.6)


def test_the_vectorised_logs_are_accurate():
    x = np.exp(np.random.default_rng(0).uniform(-700, 700, 5000) ** 3 / 700**2)
    with jax.enable_x64(True):
        assert_allclose(vector_logs.log(x), np.log(x), 1e-15)
        assert_allclose(vector_logs.log1p(x), np.log1p(x), 3e-13)


@pytest.mark.long
@pytest.mark.parametrize("rate", [None, 2.0])
def test_sweeps_and_fresh_data_in_turn_keep_the_prior(rate):
    """Geweke's (2004) test of the joint distribution, with a single and a repeated dimension."""
    rng, groups, sizes, found = np.random.default_rng(0), 5, np.array([2, 3, 4, 6, 2]), []
    state = State(np.zeros(groups, np.int32), Parameters(np.ones((1, 16)), np.full((3, 16), 1 / 3)))
    counts = bi.Counts.of({"single": np.zeros((groups, 2)), "repeated": np.zeros((groups, 3))})
    for _ in range(20_000):
        (alpha,), beta = state.parameters
        single = rng.multinomial(1, rng.dirichlet([1, 1], 16)[state.kind])
        repeated = np.zeros((groups, 3))
        for turn in range(sizes.max()):  # Polya's urn, which needs no theta
            urn = repeated + (alpha * beta).T[state.kind]
            repeated += rng.multinomial(turn < sizes, urn / urn.sum(axis=1, keepdims=True))
        arrays = single.astype(float), repeated
        data = arrange(
            Request(replace(counts, arrays=arrays), rate, 1.0, np.full(groups, -1), 1, 0, 0)
        )
        with jax.enable_x64(True):
            noise = draw_noise(data, Anchors.of(data, rng), 16, 2, rng)
            states = jax.device_get(sweeps(data, 16, state, noise))
        state = jax.tree.map(lambda each: each[-1], states)
        own = state.kind[0]
        alpha, beta = state.parameters.alpha[0, own], state.parameters.beta[0, own]
        level = alpha / (1 + alpha) if rate is None else -np.expm1(-rate * alpha)
        found.append([len(set(state.kind)), state.kind[1] == own, level, level**2, beta, beta**2])
    batches = np.reshape(found, (40, -1, 6)).mean(axis=1)
    expected = [(1 / np.arange(1, 6)).sum(), 1 / 2, 1 / 2, 1 / 3, 1 / 3, 1 / 6]
    assert (abs(batches.mean(axis=0) - expected) <= 4 * batches.std(axis=0) / np.sqrt(40)).all()


def test_fewer_groups_are_checked_where_memory_would_run_out(monkeypatch):
    monkeypatch.setattr(kind_draws, "MOST_CHECKED_NUMBERS", 4 * 10 * 3 * 2)
    chain = kind_draws.Kinds(np.zeros((10, 6), int), np.ones((10, 1, 1)), np.full((10, 1, 2), 0.5))
    request = Request(bi.Counts.of(cases.SIX), None, 0.5, np.full(6, -1), 10, 0, np.inf)
    names = kind_draws.as_round(request, [chain] * 4).names
    assert [name for name in names if "size" in name] == ["size of kind[0]", "size of kind[3]"]
