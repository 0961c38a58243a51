import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import betaln, comb

import bayesind as bi
from tests.overhypotheses import cases, oracles
from tests.overhypotheses.cases import simulate

TWO_GROUPS = np.array([[3, 0, 1, 0], [0, 0, 5, 0]])


def answers(fit):
    return fit.alpha["mean"].iloc[0], fit.predictive().iloc[-1, 0], fit.log_evidence


@pytest.mark.parametrize("case", cases.BAGS)
def test_known_answers(case):
    fit = bi.fit_overhypothesis(case[0], rate=1)
    assert fit.method == "exact"
    assert_allclose(answers(fit), case[1:], 0, 1e-9)


@pytest.mark.parametrize("case", cases.RATS)
def test_rats(case, public_data):
    assert_allclose(
        answers(bi.fit_overhypothesis(cases.rats(public_data), case[0])), case[1:], 0, 1e-9
    )


def test_shape_bias():
    fit = bi.fit_overhypothesis(cases.shape_bias(), rate=1)
    assert_allclose(fit.alpha["mean"], cases.SHAPE_ALPHA, 0, 1e-9)
    for arguments, expected in cases.SHAPE_CHOICES:
        assert_allclose(fit.choose(*arguments), expected, 0, 1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_random_counts_agree_with_whole_number_arithmetic(seed):
    rng = np.random.default_rng(seed)
    groups, values, rate = rng.integers(1, 6), rng.integers(2, 7), 10 ** rng.uniform(-4, 2)
    counts = simulate(groups, np.full(values, 0.4), rng.integers(0, 12, groups), seed)
    fit, evidence = bi.fit_overhypothesis(counts, rate), oracles.log_evidence(counts, rate)
    assert_allclose(fit.log_evidence, evidence, 0, 1e-10)
    mean, square = (np.exp(oracles.log_evidence(counts, rate, k) - evidence) for k in (1, 2))
    assert_allclose(fit.alpha.iloc[0, :2], [mean, np.sqrt(square - mean**2)], 1e-9)
    for value, one in enumerate(np.eye(values, dtype=int)):
        again, fresh = np.vstack([counts[0] + one, counts[1:]]), np.vstack([counts, one])
        expected = [
            np.exp(oracles.log_evidence(table, rate) - evidence)
            for table in (again, fresh, np.vstack([fresh, one]))
        ]
        beta, sd = fit.beta()[value], fit.beta_sd()[value]
        assert_allclose([fit.predictive().iloc[0, value], beta, beta**2 + sd**2], expected, 1e-9)


@pytest.mark.parametrize(
    ("counts", "rate", "alphas", "betas"),
    [
        (simulate(2000, [1, 2], 10), 1, (2, 4.5), (0.27, 0.4)),
        (simulate(2000, [1, 2], 10), 100, (1, 3), (0.28, 0.43)),
        (simulate(400, [1, 2], 20), 1e-4, (1, 8), (0.2, 0.5)),
        (simulate(100, [300, 500], 60), 1e-4, (10, 6e5), (0.29, 0.46)),
        ([[15, 15]] * 300, 1e-4, (50, 6e5), (0.44, 0.56)),
        ([[15, 15]] * 300, 100, (0.5, 6), (0.3, 0.7)),
        ([[30, 0]] * 1000 + [[0, 30]] * 500, 1e-4, (1e-18, 0.02), (0.55, 0.78)),
        ([[30, 0]] * 1000 + [[0, 30]] * 500, 100, (1e-18, 0.02), (0.55, 0.78)),
        (simulate(30, [40, 20], 2000), 1e-4, (3, 500), (0.45, 0.85)),
    ],
)
def test_narrow_and_extreme_posteriors_agree_with_a_grid(counts, rate, alphas, betas):
    alpha, beta, weights, evidence = oracles.grid_posterior(counts, rate, alphas, betas, (300, 120))
    fit, last = bi.fit_overhypothesis(counts, rate, "exact"), counts[-1]
    predictive = (weights * (last[0] + alpha * beta) / (sum(last) + alpha)).sum()
    assert_allclose(answers(fit)[:2], [(weights * alpha).sum(), predictive], 1e-8)
    assert_allclose(fit.log_evidence, evidence, 0, 1e-8)
    for end, level in (("lower", 0.025), ("upper", 0.975)):
        box = (alphas[0], fit.alpha[end].iloc[0])
        below = oracles.grid_posterior(counts, rate, box, betas, (200, 120))[3]
        assert_allclose(np.exp(below - evidence), level, 0, 1e-7)


@pytest.mark.parametrize("counts", [[[10**7, 3], [4, 5]], [[10**7, 10**7], [6 * 10**6, 10**6]]])
def test_a_count_of_ten_million_is_exact(counts):
    fit = bi.fit_overhypothesis(counts, rate=1)
    alpha, _, weights, evidence = oracles.grid_posterior(counts, 1, (1e-6, 70))
    assert fit.method == "exact"
    # The oracle's own differences of log gamma are good to about 1e-7.
    assert_allclose(fit.alpha["mean"], (weights * alpha).sum(), 1e-7)
    assert_allclose(fit.log_evidence, evidence, 0, 3e-7)


@pytest.mark.parametrize("rate", [1e-4, 1, 100])
def test_no_observations_give_the_prior(rate):
    fit = bi.fit_overhypothesis([[0, 0, 0]], rate)
    assert_allclose(
        fit.alpha.iloc[0], [1 / rate, 1 / rate, *-np.log([0.975, 0.025, 0.5]) / rate], 1e-9
    )
    assert_allclose(fit.predictive(), 1 / 3)
    assert_allclose(fit.log_evidence, 0, atol=1e-12)


def test_an_empty_group_gets_the_pooled_prediction_and_changes_nothing():
    fit, padded = (bi.fit_overhypothesis(y, rate=1) for y in (TWO_GROUPS, [*TWO_GROUPS, [0] * 4]))
    assert_allclose(padded.predictive().iloc[-1], fit.beta(), 1e-12)
    assert_allclose(padded.log_evidence, fit.log_evidence, 1e-12)
    assert fit.beta()[1] == fit.beta()[3] > 0


@pytest.mark.parametrize("alpha", [2e10, 2e15])
def test_large_fixed_concentrations_give_the_binomial(alpha):
    fit = bi.fit_overhypothesis([[3, 2]], rate=1, alpha=alpha, beta="uniform")
    assert_allclose(fit.log_evidence + np.log(10), -1.16315, atol=1e-5)
    assert_allclose(fit.log_evidence, 5 * np.log(0.5), atol=1e-9)


def test_fixing_both_parameters_gives_a_plain_dirichlet_prior():
    fit = bi.fit_overhypothesis([[3, 2], [0, 9]], rate=1, alpha=4, beta=[1, 3])
    assert_allclose(fit.predictive(), [[4 / 9, 5 / 9], [1 / 13, 12 / 13]])
    assert_allclose(fit.log_evidence, betaln(4, 5) + betaln(1, 12) - 2 * betaln(1, 3))
    assert fit.alpha.iloc[0].tolist() == [4, 0, 4, 4, 4]
    assert_allclose(np.exp(fit.log_set_probabilities(2, 0)), [12 / 20, 3 / 20, 2 / 20])


def test_fixing_one_parameter_learns_the_other():
    counts = [[3, 2], [0, 9], [80, 1]]
    alpha, _, weights, _ = oracles.grid_posterior(counts, 1, (1e-8, 60), (0.25, 0.25 + 1e-12))
    fit = bi.fit_overhypothesis(counts, rate=1, beta=[0.25, 0.75])
    assert_allclose(fit.alpha["mean"], (weights * alpha).sum(), 1e-9)
    _, beta, weights, _ = oracles.grid_posterior(counts, 1, (3, 3 + 1e-11))
    assert_allclose(
        bi.fit_overhypothesis(counts, rate=1, alpha=3).beta()[0], (weights * beta).sum(), 1e-9
    )


@pytest.mark.parametrize("value", [0, 1])
def test_sets_of_new_members_agree_with_ratios_of_evidence(value):
    """Two members without the value may have any pair of the others."""
    fit, ones = bi.fit_overhypothesis(TWO_GROUPS, rate=1), np.eye(4, dtype=int)
    others = np.delete(ones, value, axis=0)
    expected = sum(
        np.exp(oracles.log_evidence([*TWO_GROUPS, ones[value] + a + b]) - fit.log_evidence)
        for a in others
        for b in others
    )
    assert_allclose(np.exp(fit.log_set_probabilities(3, value)[1]), expected, 1e-10)
    assert_allclose(np.exp(fit.log_set_probabilities(30, value)) @ comb(30, range(31)), 1, 1e-10)


def test_exact_draws_follow_the_posterior():
    fit = bi.fit_overhypothesis(simulate(30, [0.3, 1, 2, 0.001], 25), rate=1)
    drawn = fit.sample(4000, seed=1)
    for name, means in (
        ("beta", fit.beta()),
        ("theta", fit.predictive()),
        ("alpha", fit.alpha["mean"]),
    ):
        error = drawn[name].std("draw") / np.sqrt(4000)
        seen = np.asarray(means) > 1e-3  # the rest are too skewed for a normal error
        assert (
            (abs(drawn[name].mean("draw") - means.to_numpy()) < 4.5 * error).to_numpy()[seen].all()
        )
    assert_allclose(drawn["beta"].std("draw"), fit.beta_sd(), 0.1)
    edges = [0, *fit.alpha_quantiles(np.arange(1, 10) / 10).iloc[0], np.inf]
    assert stats.chisquare(np.histogram(drawn["alpha"][:1000], edges)[0]).pvalue > 1e-3
    assert drawn.identical(fit.sample(4000, seed=1))


def test_theta_stays_a_distribution_when_alpha_is_tiny():
    drawn = bi.fit_overhypothesis([[0, 0]], rate=1e6).sample(500)
    assert_allclose(drawn["theta"].sum("value"), 1)


def test_a_field_of_another_route_names_that_route():
    for field in ("draws", "diagnostics"):
        with pytest.raises(bi.InputError, match='method="nuts"'):
            getattr(bi.fit_overhypothesis(TWO_GROUPS, rate=1), field)


def test_the_exact_routes_import_neither_jax_nor_numpyro():
    script = (
        "import sys, bayesind as bi; y = [[3, 1], [0, 2]];"
        "bi.fit_overhypothesis(y).alpha, bi.fit_kinds(y).predictive();"
        "assert not {'jax', 'numpyro', 'funsor'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("counts", "contrast"), [(cases.UNIFORM_BAGS, (0.95, 1)), (cases.MIXED_BAGS, (0.5, 0.6))]
)
def test_counts_decide_whether_a_property_is_projectible(counts, contrast):
    prior = bi.priors.overhypothesis(
        bi.fit_overhypothesis(counts[:-1], rate=1), ["first", "second"], 0
    )
    result = bi.evaluate(prior, ["first -> second"]).iloc[0]
    assert contrast[0] < result["strength"] < contrast[1]
    assert_allclose(
        result["strength"], bi.fit_overhypothesis(counts, rate=1).predictive().iloc[-1, 0], 1e-10
    )
    assert_allclose(result["baseline"], 0.5)
    with pytest.raises(bi.InputError, match="result of fit_overhypothesis"):
        bi.priors.overhypothesis(counts, ["first"], 0)


def test_one_level_gives_one_quantile():
    assert_allclose(
        bi.fit_overhypothesis([[0, 0]], rate=1).alpha_quantiles(0.5), [[np.log(2)]], 1e-9
    )
