import pickle
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from numpyro.infer.util import log_density
from scipy import stats

import bayesind as bi
from bayesind import ConvergenceError
from bayesind.inference import convergence, nuts
from bayesind.overhypotheses import models
from bayesind.overhypotheses.sampled import nuts as sampled
from tests.overhypotheses import cases
from tests.overhypotheses.cases import simulate
from tests.overhypotheses.oracles import precise_log_rising


def padded(counts):
    """Empty groups change nothing, and let the tests share one compilation."""
    return np.vstack([np.zeros((72 - len(counts), 2)), counts])


def assert_near(series, expected):
    """Within 4.5 Monte Carlo errors, taken from the means of 20 batches."""
    batches = np.asarray(series).reshape(20, -1).mean(axis=1)
    assert abs(batches.mean() - expected) < 4.5 * batches.std(ddof=1) / np.sqrt(20)


def check(counts, rate, alpha, predictive):
    fit = bi.fit_overhypothesis(padded(counts), rate, "nuts")
    a, b = (fit.draws[name][..., 0] for name in ("alpha", "beta"))
    next_draw = (counts[-1][0] + a * b) / (sum(counts[-1]) + a)
    assert_near(a, alpha)
    assert_near(next_draw, predictive)
    assert_allclose(
        [fit.alpha.iloc[0, 0], fit.predictive().iloc[-1, 0]], [a.mean(), next_draw.mean()]
    )


@pytest.mark.parametrize("case", cases.BAGS)
def test_known_answers(case):
    check(case[0], 1.0, *case[1:3])


@pytest.mark.parametrize("case", cases.RATS)
def test_rats(case, public_data):
    check(cases.rats(public_data), *case[:3])


@pytest.mark.parametrize(
    ("counts", "rate"),
    [([[10**7, 3], [4, 5]], 1), ([[15, 15]] * 70, 1e-4), (simulate(70, [2, 3], 130), 100)],
)
def test_extreme_cases_agree_with_the_exact_route(counts, rate):
    exact = bi.fit_overhypothesis(counts, rate, "exact")
    check(counts, rate, exact.alpha.iloc[0, 0], exact.predictive().iloc[-1, 0])


@pytest.mark.long
def test_shape_bias():
    fits = [
        bi.fit_overhypothesis(cases.shape_bias(), rate=1, method="nuts", seed=s) for s in range(10)
    ]
    for place, expected in enumerate(cases.SHAPE_ALPHA):
        assert_near(fits[0].draws["alpha"][..., place], expected)
    exact = bi.fit_overhypothesis(cases.shape_bias(), rate=1).log_set_probabilities(3, 5, "shape")
    answers = [([f.choose(*asked) for f in fits], known) for asked, known in cases.SHAPE_CHOICES]
    answers.append(([f.log_set_probabilities(3, 5, "shape") for f in fits], exact))
    for by_seed, known in answers:
        assert (abs(np.mean(by_seed, 0) - known) < 5 * stats.sem(by_seed)).all()
    assert fits[0].sample(7)["theta"].shape == (7, 4, 32)


def test_fifty_fits_to_data_of_one_shape_compile_nothing_and_keep_no_arrays(compilations):
    bi.fit_overhypothesis(padded(cases.SIX), rate=1, method="nuts")
    alive = len(jax.live_arrays())
    with compilations() as compiled:
        for seed in range(50):
            counts = {f"name {seed}": simulate(72, [1, 2], 3 ** (seed % 9), seed)}
            bi.fit_overhypothesis(counts, 1 + seed, "nuts", seed, draws=500 + seed)
    assert compiled == []
    assert len(jax.live_arrays()) <= alive


def test_a_seed_reproduces_a_run_on_any_thread_and_leaves_the_precision_alone():
    def run(seed):
        return bi.fit_overhypothesis(padded(cases.SIX), rate=1, method="nuts", seed=seed).draws

    with ThreadPoolExecutor(1) as thread:
        assert run(3).identical(thread.submit(run, 3).result())
    assert not run(3).identical(run(4))
    assert run(3)["alpha"].dtype == np.float64
    assert not jax.enable_x64.value


def test_arviz_opens_the_draws_and_agrees_with_the_diagnostics(arviz):
    fit = bi.fit_overhypothesis(padded(cases.SIX), rate=1, method="nuts")
    ours = fit.diagnostics.loc["alpha[feature]", ["ess", "r_hat", "mcse"]]
    theirs = [f(fit.draws)["alpha"].item() for f in (arviz.ess, arviz.rhat, arviz.mcse)]
    assert_allclose(ours, theirs, 1e-9)
    with pytest.raises(bi.InputError, match='method="exact"'):
        _ = fit.log_evidence


def test_a_short_run_is_lengthened_until_it_passes(monkeypatch):
    thinnings, run = [], nuts.Chains.run

    def first_round_unmixed(chains, draws, thinning):
        thinnings.append(thinning)
        sites, divergences = run(chains, draws, thinning)
        for values in sites.values():
            values[0] *= 3 if thinning == 1 else 1
        return sites, divergences

    monkeypatch.setattr(nuts.Chains, "run", first_round_unmixed)
    checks = bi.fit_overhypothesis(
        padded(cases.UNIFORM_BAGS), rate=1, method="nuts", draws=200
    ).diagnostics
    assert thinnings[:2] == [1, 2]
    assert checks["ess"].min() >= 400
    assert checks["r_hat"].max() <= 1.01


def test_divergences_lead_to_smaller_steps(monkeypatch):
    monkeypatch.setattr(nuts, "ACCEPTANCE", (0.05, 0.9))
    rounds = []
    monkeypatch.setattr(sampled, "Round", lambda *a: rounds.append(a) or convergence.Round(*a))
    fit = bi.fit_overhypothesis(padded(cases.UNIFORM_BAGS), rate=1, method="nuts")
    assert rounds[0][3] > 0
    assert (fit.diagnostics["divergences"] == 0).all()


def test_a_run_that_cannot_pass_is_an_error_with_its_draws(monkeypatch):
    monkeypatch.setattr(nuts, "ACCEPTANCE", (0.05,))
    with pytest.raises(ConvergenceError, match="transitions diverged") as caught:
        bi.fit_overhypothesis(padded(cases.UNIFORM_BAGS), rate=1, method="nuts", draws=200)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.draws["alpha"].shape == (4, 200, 1)
    assert error.diagnostics["divergences"].min() > 0


@pytest.mark.parametrize(
    ("chains", "message"),
    [
        (np.random.default_rng(0).normal([[0], [0], [0], [0.5]], 1, (4, 1000)), "R-hat"),
        (np.arange(4.0).repeat(1000).reshape(4, -1), "R-hat is inf"),
        (np.full((4, 1000), np.nan), "R-hat is inf"),
        (np.random.default_rng(0).normal(size=(4, 50)).repeat(20, 1), "effective sample size"),
    ],
)
def test_chains_that_disagree_or_crawl_are_refused(chains, message):
    with pytest.raises(ConvergenceError, match=message):
        convergence.converge(
            lambda _: convergence.Round(xr.Dataset(), ["x"], chains[..., None]), ""
        )


@pytest.mark.parametrize("weight", [1e10, 1e15])
def test_the_distribution_is_right_at_large_concentrations(weight):
    with jax.enable_x64(True):
        value = models.DirichletMultinomial(jnp.full(2, weight), 5).log_prob(jnp.array([3, 2]))
    assert_allclose(value, np.log(10 / 32), 0, 1e-9)


def test_the_public_model_has_the_right_density_and_gradient():
    counts = np.array([[0, 64, 65], [3, 0, 0], [3, 1, 10**7], [0, 0, 0], [70, 80, 90]])
    beta = np.array([0.2, 0.3, 0.5])

    @mpmath.workdps(50)
    def expected(alpha):
        cells = sum(precise_log_rising(alpha * b, int(y)) for b, y in np.broadcast(beta, counts))
        return cells - sum(precise_log_rising(alpha, int(n)) for n in counts.sum(1)) - 2 * alpha

    def density(alpha):
        sites = {"alpha_feature": alpha, "beta_feature": beta}
        return log_density(models.overhypothesis, (models.tallies(counts), 2.0), {}, sites)[0]

    with jax.enable_x64(True):
        value, slope = jax.jit(jax.value_and_grad(density))(1.5)
    assert_allclose(value, float(expected(1.5)) + np.log(2 * 2), 0, 1e-9)
    assert_allclose(slope, float(expected(1.5001) - expected(1.4999)) / 2e-4, 1e-6)


def test_the_models_refuse_to_run_in_float32():
    for model in (models.overhypothesis, lambda data: models.kinds(data, 3)):
        with pytest.raises(bi.InputError, match="64-bit"):
            model({})


def test_the_models_say_what_form_their_data_take():
    with jax.enable_x64(True):
        with pytest.raises(bi.InputError, match=r"models\.tallies"):
            models.overhypothesis(models.arrays(cases.SIX))
        with pytest.raises(bi.InputError, match=r"models\.arrays"):
            models.kinds(cases.SIX, 3)
