import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import comb, gammaln

import bayesind as bi
from tests.overhypotheses import cases, oracles
from tests.overhypotheses.cases import simulate


def test_six_groups():
    kinds = bi.fit_kinds(cases.SIX, rate=1)
    assert kinds.method == "exact"
    assert_allclose(kinds.coassignment.iloc[0], cases.SIX_WITH_FIRST, 0, 1e-8)
    assert_allclose(kinds.log_evidence, -30.6658911959, 0, 1e-9)


def test_solids_and_non_solids():
    kinds = bi.fit_kinds(cases.solids(), rate=1)
    assert_allclose(kinds.coassignment, cases.SOLIDS_TOGETHER, 0, 1e-8)
    assert_allclose(kinds.log_evidence, -48.1557153187, 0, 1e-9)
    assert kinds.partition.tolist() == [0, 0, 1, 1]
    assert kinds.alpha.loc["1", "shape"] < kinds.alpha.loc["1", "material"]


@pytest.mark.parametrize(
    ("groups", "rate", "concentration"), [(1, 1, 0.5), (3, 1e-4, 3), (4, 100, 0.01), (5, 0.3, 1)]
)
def test_everything_agrees_with_a_list_of_all_partitions(groups, rate, concentration):
    sizes = np.arange(groups) * 3 % 5 + (groups == 1)
    tables = [simulate(groups, [0.3] * values, sizes, values) for values in (3, 2)]
    kinds = bi.fit_kinds(dict(zip("ab", tables, strict=True)), rate, concentration)
    joint = oracles.kinds(tables, rate, concentration)
    evidence, together, numbers = oracles.summary(joint)
    assert_allclose(kinds.log_evidence, np.log(evidence), 0, 1e-10)
    assert_allclose(kinds.coassignment, together, 0, 1e-10)
    assert_allclose(kinds.n_kinds, numbers, 1e-9)
    assert_allclose(joint[tuple(kinds.partition)], max(joint.values()), 1e-9)

    def ratio(*objects, group=None):
        more = [np.vstack([t, 0 * t[:1]]) if group is None else t.copy() for t in tables]
        for item in objects:
            for table, value in zip(more, item, strict=False):
                table[-1 if group is None else group, value] += 1
        return sum(oracles.kinds(more, rate, concentration).values()) / evidence

    assert_allclose(kinds.predictive("a").iloc[-1], [ratio([v], group=-1) for v in range(3)], 1e-9)
    options = [(0, 1), (2, 0)]
    new = np.array([ratio((0, 0), option) for option in options])
    assert_allclose(kinds.choose((0, 0), options), new / new.sum(), 1e-9)
    old = np.array([ratio(option, group=0) for option in options])
    assert_allclose(kinds.choose(None, options, group=0), old / old.sum(), 1e-9)
    sets = np.exp(kinds.log_set_probabilities(2, 1, "a"))
    assert_allclose([sets[2], sets @ comb(2, range(3))], [ratio([1], [1]), 1], 1e-9)


@pytest.mark.parametrize(
    ("counts", "rate"),
    [
        ([[10**7, 5], [3, 10**6], [700, 900]], 1),
        (simulate(3, [500, 300], 3000), 1e-4),
        (simulate(3, [2, 3], 3000), 100),
    ],
)
def test_large_counts_agree_with_separate_fits_of_each_kind(counts, rate):
    def weight(kind):
        fit = bi.fit_overhypothesis(np.array(counts)[kind], rate)
        return np.log(0.5) + gammaln(len(kind)) + fit.log_evidence

    logs = [sum(map(weight, partition)) for partition in oracles.partitions([0, 1, 2])]
    expected = np.logaddexp.reduce(logs) - np.log(0.5 * 1.5 * 2.5)
    assert_allclose(bi.fit_kinds(counts, rate).log_evidence, expected, 0, 1e-9)


def test_with_no_data_the_partition_follows_the_chinese_restaurant_process():
    kinds = bi.fit_kinds(np.zeros((11, 2)), rate=1, concentration=2)
    assert_allclose(kinds.coassignment.iloc[3, 4:], 1 / 3)
    assert_allclose(kinds.n_kinds @ kinds.n_kinds.index, sum(2 / (2 + j) for j in range(11)))
    assert_allclose(kinds.alpha, 1)


def test_sixteen_groups_are_exact_by_default_and_their_order_does_not_matter():
    counts = np.vstack([simulate(8, [0.1] * 4, 10), simulate(8, [5] * 4, 10)])
    order = np.random.default_rng(0).permutation(16)
    kinds, shuffled = bi.fit_kinds(counts, rate=1), bi.fit_kinds(counts[order], rate=1)
    assert kinds.method == "exact"
    assert_allclose(shuffled.coassignment, kinds.coassignment.iloc[order, order], 0, 1e-10)
    assert_allclose(shuffled.n_kinds, kinds.n_kinds, 1e-9)


def test_exact_draws_follow_the_posterior():
    kinds = bi.fit_kinds(cases.SIX, rate=1)
    drawn = kinds.sample(4000)
    labels = drawn["partition"].to_numpy()
    for series, expected in (
        (labels[:, :1] == labels, kinds.coassignment.iloc[0]),
        (drawn["alpha"].to_numpy(), kinds.alpha),
        (drawn["theta"].to_numpy(), kinds.predictive()),
    ):
        assert np.all(abs(series.mean(0) - expected) <= 4.5 * series.std(0) / np.sqrt(4000))


@pytest.mark.parametrize(
    ("shape", "count", "method", "message"),
    [
        ((21, 2), 1, "exact", "up to 20 groups"),
        ((20, 5), 1000, "exact", "would take about"),
        ((5001, 2), 1, "auto", "up to 5,000 groups"),
        ((1000, 20), 1, "enumerate", 'method="gibbs"'),
    ],
)
def test_sizes_past_a_limit_are_refused(shape, count, method, message):
    with pytest.raises(bi.InputError, match=message):
        bi.fit_kinds(np.full(shape, count), rate=1, method=method)


def test_the_largest_counts_cost_no_digits():
    kinds = bi.fit_kinds([[10**9, 10**9], [10**9, 10**8], [5, 10**9]], rate=1)
    assert_allclose(kinds.predictive().sum(axis=1), 1, 0, 1e-10)


def test_values_never_seen_take_no_memory_in_each_subset():
    counts = np.pad(cases.SIX, [(0, 0), (0, 5000)])
    kinds = bi.fit_kinds(counts, rate=1)
    tracemalloc.start()
    try:
        predictive = kinds.predictive()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20e6
    assert_allclose(predictive.sum(axis=1), 1, 0, 1e-10)
    shares = kinds.choose(None, [0, 4999], group=3)
    assert_allclose(predictive.loc[3, 0] / predictive.loc[3, 4999], shares[0] / shares[1], 1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_one_kind_is_the_case_of_kinds_with_a_single_partition(seed):
    counts = {"a": simulate(5, [1, 2, 3], 8, seed), "b": simulate(5, [2, 2], 6, seed)}
    one = bi.fit_overhypothesis(counts, rate=0.5)
    kinds = bi.fit_kinds(counts, rate=0.5, concentration=1e-6)
    assert kinds.partition.tolist() == [0] * 5
    # The other partitions keep a probability of the order of the concentration.
    single = kinds.n_kinds[1]
    assert 1 - single < 1e-4
    log_prior = np.log(np.arange(1, 5) / (np.arange(1, 5) + 1e-6)).sum()
    assert_allclose(kinds.log_evidence + np.log(single), one.log_evidence + log_prior, 0, 1e-9)
    assert_allclose(kinds.alpha, np.tile(one.alpha["mean"], (5, 1)), 1e-4)
    for ask in (
        lambda fit: fit.predictive("a"),
        lambda fit: fit.predictive("b"),
        lambda fit: fit.choose((0, 0), [(0, 1), (2, 0)]),
        lambda fit: fit.choose(None, [(0, 1), (2, 0)], group=3),
        lambda fit: np.exp(fit.log_set_probabilities(3, 1, "a")),
    ):
        assert_allclose(ask(kinds), ask(one), 0, 1e-4)
