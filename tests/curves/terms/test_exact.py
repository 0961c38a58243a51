import functools
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesind as bi
from bayesind.curves.criteria import CRITERIA
from bayesind.curves.terms import exact, moments, tree
from bayesind.curves.terms.terms import PRIORS
from tests.curves.oracles import log_bayes_factor
from tests.curves.terms.cases import HARD, correlated, hard
from tests.curves.terms.oracles import Enumeration

# From BAS 1.7.5, with the uniform prior: each term's inclusion, and last the best model's share.
US_CRIME = {
    "g-prior": ".850362 .230689 .977586 .665487 .421580 .156742 .160330 .330184 .679293 .208261 "
    ".599608 .312484 .997481 .896334 .333349 .02469581",
    "hyper-g": ".842951 .295281 .966955 .662477 .465454 .226072 .227891 .384806 .686194 .272463 "
    ".607546 .377019 .994628 .888880 .381529 .01490284",
}


@functools.cache
def oracle(name):
    data, options = hard(name)
    return Enumeration(data, **options)


@pytest.mark.parametrize("criterion", US_CRIME)
def test_us_crime_matches_bas(public_data, criterion):
    file = public_data / "r-packages" / "UScrime.csv"
    logs = pd.read_csv(file).columns.drop("So")
    fit = bi.fit_terms(file, "y", criterion=criterion, prior="uniform", log=logs)
    found = [*fit.inclusion, fit.top(1)["probability"].item()]
    assert_allclose(found, np.array(US_CRIME[criterion].split(), float), 0, 1e-6)
    assert fit.method == "exact" and fit.checks["passed"].all()


@pytest.mark.parametrize("name", HARD)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_every_model_matches_its_own_regression(name, criterion):
    data, options = hard(name)
    # In these, float64 holds only eight or nine digits of a residual, and n / 2 multiplies that.
    tolerance = 1e-6 if name in ("precise", "rank-deficient", "nearly collinear") else 1e-8
    for prior in PRIORS:
        fit = bi.fit_terms(data, criterion=criterion, prior=prior, **options)
        expected, log_evidence = oracle(name).posterior(criterion, prior)
        found = fit.top(10_000).set_index("terms")["probability"].to_dict()
        assert found == pytest.approx(expected, rel=tolerance)
        assert fit.log_evidence == pytest.approx(log_evidence, abs=tolerance)
        for term, chance in fit.inclusion.items():
            assert chance == pytest.approx(sum(p for m, p in found.items() if term in m), abs=1e-12)
        for size, chance in fit.size.items():
            assert chance == pytest.approx(
                sum(p for m, p in found.items() if len(m) == size), abs=1e-12
            )


@pytest.mark.parametrize(
    ("name", "criterion"),
    [
        *(("weights", own) for own in CRITERIA),
        *((name, "hyper-g") for name in HARD if name != "weights"),
    ],
)
def test_coefficients_and_predictions(name, criterion):
    (data, options), prior = hard(name), "beta-binomial"
    fit = bi.fit_terms(data, criterion=criterion, **options)
    expected = oracle(name).coefficients(criterion, prior)
    assert fit.coefficients.index.tolist() == expected.index.tolist()
    assert (abs(fit.coefficients - expected).max(axis=1) <= 1e-6 * expected["sd"]).all()
    mean, *ends = oracle(name).predict(criterion, prior, 3)
    found, width = fit.predict(data[3:4], force=True).loc[3], ends[1] - ends[0]
    assert found["mean"] == pytest.approx(mean, abs=1e-6 * width)
    # Past 4,096 components of the mixture, the light ones are sampled.
    assert_allclose(found[1:], ends, 0, (1e-7 if name == "weights" else 1e-4) * width)


@pytest.mark.parametrize("kind", ["plain", "irregular"])
def test_the_compiled_tree_in_small_batches_agrees_with_one_block(kind, monkeypatch):
    data, options = correlated(12), {}
    if kind == "irregular":
        levels = np.random.default_rng(0).choice(list("abc"), 60)
        data = correlated(3).assign(twin=lambda rows: 2 * rows.x0, g=levels)
        options = {"interactions": True, "always": "x1", "terms": ["x0", "twin", "x2", "g"]}
    monkeypatch.setattr(tree, "BLOCK_TERMS", 14)
    monkeypatch.setattr(tree, "BLOCK_COLUMNS", 30)
    whole = bi.fit_terms(data, **options)
    expected = whole.inclusion, whole.size, whole.coefficients, whole.top(50)["probability"]
    ends = whole.predict(data[:3], force=True)
    monkeypatch.setattr(tree, "BLOCK_TERMS", 5)
    monkeypatch.setattr(tree, "BRANCH_TERMS", 4)
    monkeypatch.setattr(tree, "TILE_MODELS", 2**6)
    monkeypatch.setattr(tree.Level, "parts", lambda own: tree.sizes.slices(len(own.models), 11))
    for module in (exact, moments):
        monkeypatch.setattr(module, "FEWEST_COMPILED", 0)
    fit = bi.fit_terms(data, **options)
    found = fit.inclusion, fit.size, fit.coefficients, fit.top(50)["probability"]
    for own, wanted in zip(found, expected, strict=True):
        assert_allclose(own, wanted, 1e-9, 1e-13)
    assert_allclose(fit.predict(data[:3], force=True), ends, 0, 2e-3)


def test_a_million_models_and_then_others_with_no_compilation(compilations):
    data = correlated(20, 80)
    fit = bi.fit_terms(data, criterion="bic", prior="uniform")
    best, x = fit.top(3), data.assign(one=1.0)
    for terms, log in zip(best["terms"], best["log_bayes_factor"], strict=True):
        sse = np.linalg.lstsq(x[["one", *terms]], data["y"])[1].item()
        assert log == pytest.approx(
            -40 * np.log(sse / 80 / data["y"].var(ddof=0)) - len(terms) / 2 * np.log(80)
        )
    assert fit.inclusion.sum() == pytest.approx(fit.size @ fit.size.index)
    with compilations() as compiled:
        bi.fit_terms(correlated(21, 70, seed=1))
    assert compiled == []


@pytest.mark.parametrize("criterion", ["hyper-g", "finite-tau", "bic"])
def test_powers_of_one_column_are_a_curve(criterion):
    data = correlated(1, 25).assign(y=lambda rows: rows.y + rows.x0**2)
    weights = np.linspace(1, 9, 25)
    terms = bi.fit_terms(data, degree=4, criterion=criterion, prior="simplicity", weights=weights)
    curve = bi.fit_curve(data["x0"], data["y"], range(5), criterion, weights=weights)
    assert_allclose(terms.size, curve.posterior, 1e-9)
    assert_allclose(
        terms.predict({"x0": [0, 1.5]}, weights=[2, 30]),
        curve.predict([0, 1.5], weights=[2, 30]),
        1e-8,
    )


@pytest.mark.long
def test_many_rows_and_many_levels():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=200_000), "g": rng.integers(150, size=200_000)})
    data["y"] = 0.01 * data["x"] + 0.07 * rng.normal(size=150)[data["g"]] + rng.normal(size=200_000)
    within = data - data.groupby("g").transform("mean")
    q = np.linalg.lstsq(within[["x"]], within["y"])[1].item() / data["y"].var(ddof=0) / 200_000
    best = bi.fit_terms(data, categorical="g").top(1).iloc[0]
    assert best["terms"] == ("x", "g")
    assert best["log_bayes_factor"] == pytest.approx(
        log_bayes_factor("hyper-g", q, 200_000, 150), abs=1e-7
    )


@pytest.mark.long
def test_intervals_cover_95_percent():
    """The effects come from the prior. Each interval's chance of holding a new y is known."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(120):
        x = rng.normal(size=(45, 5)) + rng.normal(size=(45, 1))
        truth = x @ (rng.normal(0, 0.6, 5) * (rng.random(5) < rng.random()))
        data = pd.DataFrame(x).add_prefix("x").assign(y=truth + rng.normal(size=45))
        ends = bi.fit_terms(data[:40]).predict(data[40:], force=True).to_numpy().T[1:]
        covered.append(np.diff(stats.norm.cdf(ends, truth[40:]), axis=0).mean())
    assert np.mean(covered) == pytest.approx(0.95, abs=3 * stats.sem(covered))
    assert stats.sem(covered) < 0.004


def test_a_column_that_gives_y_exactly_wins_and_is_reported():
    data = correlated(6).assign(y=lambda rows: 3 + rows.x1 - rows.x4 / 7)
    fit = pickle.loads(pickle.dumps(bi.fit_terms(data)))
    assert_allclose(fit.inclusion, [0, 1, 0, 0, 1, 0], atol=1e-9)
    assert_allclose(fit.coefficients["mean"], [3, 0, 1, 0, 0, -1 / 7, 0], atol=1e-9)
    assert_allclose(fit.predict(data[:1]), [[data["y"][0]] * 3], 1e-9)
    assert repr(fit).startswith("Failed check (exact fit)")


def test_every_term_may_be_fixed():
    data = correlated(2)
    fit = bi.fit_terms(data, always=["x0", "x1"], criterion="bic", method="gibbs")
    assert fit.size.to_dict() == {2: 1} and fit.top()["model"].tolist() == ["x0 + x1"]
    expected = np.linalg.lstsq(data.assign(one=1.0)[["one", "x0", "x1"]], data["y"])[0]
    assert_allclose(fit.coefficients["mean"], expected)
    assert fit.predict(data).shape == (60, 3)


@pytest.mark.long
def test_two_devices_give_what_one_does():
    code = (
        "import bayesind as bi; from tests.curves.terms.cases import correlated; "
        "fit = bi.fit_terms(correlated(23)); print(*fit.inclusion, *fit.coefficients['sd'])"
    )
    one, two = (
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"JAX_NUM_CPU_DEVICES": n}
        )
        for n in "12"
    )
    assert_allclose(np.array(two.split(), float), np.array(one.split(), float), 1e-12)
