import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesind as bi
from bayesind.inference import convergence
from bayesind.overhypotheses.sampled import enumeration, kind_draws
from bayesind.overhypotheses.sampled.restaurant import Restaurant
from tests.overhypotheses import cases
from tests.overhypotheses.cases import simulate

SAMPLERS = ["enumerate", "gibbs"]


def assert_matches_exact(kinds, **priors):
    """Co-assignment, the number of kinds and alpha, within 4.5 Monte Carlo errors of 20 batches."""
    exact = bi.fit_kinds(kinds.counts, method="exact", **priors)
    labels = kinds.draws["partition"].to_numpy()
    alpha = np.take_along_axis(kinds.draws["alpha"].to_numpy(), labels[..., None], axis=2)
    numbers = exact.n_kinds.index.to_numpy()
    for series, reported, expected in (
        (labels[..., None] == labels[..., None, :], kinds.coassignment, exact.coassignment),
        (labels.max(axis=2) + 1, kinds.n_kinds @ numbers, exact.n_kinds @ numbers),
        (alpha, kinds.alpha, exact.alpha),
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


@pytest.mark.parametrize("method", SAMPLERS)
def test_two_symmetric_kinds_do_not_upset_the_diagnostics(method):
    kinds = bi.fit_kinds([[27, 3]] * 3 + [[3, 27]] * 3, rate=0.1, method=method)
    assert_matches_exact(kinds, rate=0.1)
    assert kinds.partition.tolist() == [0, 0, 0, 1, 1, 1]
    assert kinds.diagnostics["r_hat"].max() <= 1.01


def test_enumeration_compiles_nothing_for_new_data_and_a_seed_repeats_it(compilations):
    first = bi.fit_kinds(cases.SIX, method="enumerate", seed=1)
    with compilations() as compiled:
        bi.fit_kinds(simulate(6, [1, 2], 30), 2, method="enumerate")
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
        ([[10**7, 40], [300, 10**5], [0, 0], [700, 900]], {}),
        (simulate(8, [1, 2, 3], 12), {"rate": 0.05, "concentration": 4}),
        ([[3, 2]], {}),
    ],
)
def test_gibbs_on_large_counts_many_kinds_and_one_group(counts, priors):
    assert_matches_exact(bi.fit_kinds(counts, method="gibbs", **priors), **priors)


def test_gibbs_recovers_planted_kinds_among_300_groups():
    weights = [[6, 6, 0.2, 0.2, 0.2, 0.2], [0.2, 0.2, 6, 6, 0.2, 0.2], [0.2, 0.2, 0.2, 0.2, 6, 6]]
    kinds = bi.fit_kinds(np.vstack([simulate(100, w, 20) for w in weights]))
    assert kinds.method == "gibbs"
    found = pd.crosstab(np.arange(300) // 100, kinds.partition.to_numpy())
    assert found.idxmax(axis=1).tolist() == [0, 1, 2]
    assert found.max(axis=1).min() >= 98


def test_a_seed_repeats_gibbs(monkeypatch):
    monkeypatch.setattr(convergence, "_faults", lambda *round: [])  # one short round will do
    first, second = (bi.fit_kinds([[3, 0], [1, 1]], method="gibbs", draws=100) for _ in range(2))
    assert first.draws.identical(second.draws)


@pytest.mark.parametrize("count", [1, 20, 33, 10**7])
def test_tables_have_the_right_mean(count):
    restaurant = Restaurant(bi.Counts.of(np.full((5000, 2), count)), 1.0, 0.5)
    alpha, beta = np.full((5000, 1), 30.0), np.tile([0.1, 0.9], (5000, 1))
    tables = restaurant.draw_statistics(alpha, beta, np.random.default_rng(0))[:, :2]
    expected = [(a / (a + np.arange(count))).sum() for a in (3, 27)]
    assert (abs(tables.mean(0) - expected) <= 4.5 * tables.std(0) / np.sqrt(5000)).all()


def test_fewer_groups_are_checked_where_memory_would_run_out(monkeypatch):
    monkeypatch.setattr(kind_draws, "MOST_CHECKED_NUMBERS", 4 * 10 * 3 * 2)
    draw = kind_draws.Kinds(np.zeros(6, int), np.ones((1, 1)), np.full((1, 2), 0.5))
    names = kind_draws.as_round(bi.Counts.of(cases.SIX), [[draw] * 10] * 4).names
    assert [name for name in names if "size" in name] == ["size of kind[0]", "size of kind[3]"]
