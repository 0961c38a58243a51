"""The gas data of the paper's Table I, against values from 120-digit arithmetic."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesind as bi
from tests.curves.oracles import GAS_X, GAS_Y

POSTERIORS = {
    "max-likelihood": [0.49448754, 0.28397481, 0.22153765],
    "g-prior": [0.84150793, 0.13570704, 0.02278503],
    "hyper-g": [0.95175036, 0.04487580, 0.00337384],
    "finite-tau": [0.60670937, 0.30934629, 0.08394434],
}


def gas(degrees=(1, 2, 3), *arguments, **options):
    return bi.fit_curve(GAS_X, GAS_Y, degrees, *arguments, **options)


def test_table_ii():
    fit = gas()
    table = fit.table
    assert table.index.tolist() == [1, 2, 3]
    assert_allclose(table.sse, [1.29781765, 1.25847913, 1.14002189], atol=5e-9, rtol=0)
    assert_allclose(table.likelihood, [0.01732, 0.01989, 0.03103], atol=5e-6, rtol=0)
    assert_allclose(table.prior * table.likelihood, [0.00866, 0.00497, 0.00388], atol=5e-6, rtol=0)
    assert table.prior.tolist() == [1 / 2, 1 / 4, 1 / 8]
    assert (fit.catch_all, fit.best_degree, fit.exact) == (1 / 8, 1, False)
    assert_allclose(fit.coefficients(3), [0.975, 0.300, -0.0064, 0.0001], atol=5e-4, rtol=0)
    assert repr(fit) == "CurveFit(9 points, hyper-g: degree 1, posterior 0.952)"


@pytest.mark.parametrize("criterion", POSTERIORS)
def test_posteriors(criterion):
    for found in (gas(criterion=criterion).table.posterior, gas().table[f"posterior_{criterion}"]):
        assert_allclose(found, POSTERIORS[criterion], atol=5e-9, rtol=0)


def test_equation_4_tends_to_equation_5():
    posterior = gas(criterion="finite-tau", tau=1e48).posterior
    assert_allclose(posterior, POSTERIORS["max-likelihood"], atol=5e-9, rtol=0)


def test_with_more_degrees_the_papers_rule_overfits_and_the_default_does_not():
    paper, default = gas(range(1, 8), "max-likelihood"), gas(range(1, 8))
    assert (paper.best_degree, default.best_degree) == (7, 1)
    assert paper.posterior[7] == pytest.approx(0.592251, abs=5e-7)
    assert default.posterior[1] == pytest.approx(0.951314, abs=5e-7)
    assert paper.predict(40, 7)["mean"].item() == pytest.approx(19.9, abs=0.05)


def test_least_squares_forecasts():
    fit, expected = gas(criterion="max-likelihood"), [9.3474, 9.2427, 9.6084]
    assert_allclose(fit.curves(40).loc[40], expected, atol=5e-5, rtol=0)
    assert_allclose([fit.predict(40, k)["mean"].item() for k in (1, 2, 3)], fit.curves(40).loc[40])


@pytest.mark.parametrize(
    ("criterion", "degree", "expected"),
    [
        ("hyper-g", 1, [9.306048, 7.954942, 10.607507]),
        ("hyper-g", None, [9.300264, 7.924245, 10.619427]),
        ("g-prior", 1, [8.971529, 6.453167, 11.489890]),
    ],
)
def test_predictions(criterion, degree, expected):
    found = gas(criterion=criterion).predict([40], degree)
    assert found.columns.tolist() == ["mean", "lower", "upper"]
    assert_allclose(found.loc[40], expected, atol=5e-7, rtol=0)


def test_aic_and_bic_scores_give_their_posteriors():
    table = gas(prior="uniform").table
    assert_allclose(table.aic, 2 * (table.index + 2) - 2 * np.log(table.likelihood))
    for name in ("aic", "bic"):
        weights = np.exp(-table[name] / 2)
        assert_allclose(table[f"posterior_{name}"], weights / weights.sum(), rtol=1e-12)
