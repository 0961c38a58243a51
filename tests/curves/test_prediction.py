import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesind as bi
from bayesind.numerics.student_mixture import lower_quantile
from tests.curves import oracles
from tests.curves.oracles import GAS_X, GAS_Y


@pytest.mark.parametrize("criterion", ["hyper-g", "zellner-siow"])
@pytest.mark.parametrize(("x_new", "level"), [(20.0, 0.5), (60.0, 0.99)])
def test_mixtures_over_g_and_degree(criterion, x_new, level):
    degrees = [0, 1, 3, 7]
    expected = oracles.mixture_prediction(GAS_X, GAS_Y, degrees, criterion, x_new, (1 - level) / 2)
    found = bi.fit_curve(GAS_X, GAS_Y, degrees, criterion).predict(x_new, level=level)
    assert_allclose(found.iloc[0], expected, rtol=1e-7)


def textbook(degree, x_new):
    """The fitted value, its leverage, the SSE and the sum of squared fitted values."""
    design = np.vander(GAS_X, degree + 1)
    smoother = np.vander([x_new], degree + 1)[0] @ np.linalg.pinv(design)
    fitted = design @ np.linalg.pinv(design) @ GAS_Y
    return smoother @ GAS_Y, smoother @ smoother, np.sum((GAS_Y - fitted) ** 2), fitted @ fitted


@pytest.mark.parametrize("criterion", ["max-likelihood", "aic", "bic"])
def test_least_squares_criteria_mix_student_intervals(criterion):
    fit = bi.fit_curve(GAS_X, GAS_Y, [1, 2, 3], criterion)
    below = 0
    for degree in (1, 2, 3):
        centre, leverage, sse, _ = textbook(degree, 40)
        student = stats.t(8 - degree, centre, np.sqrt(sse / (8 - degree) * (1 + leverage)))
        assert_allclose(fit.predict(40, degree).iloc[0], [centre, *student.interval(0.95)], 1e-10)
        below += fit.posterior[degree] * student.cdf(fit.predict(40).iloc[0, 1:])
    assert_allclose(below, [0.025, 0.975], atol=1e-9)


def test_finite_tau_shrinks_towards_zero():
    centre, leverage, sse, fitted = textbook(2, 40)
    phi = 1 + 1e6 ** (1 / 3)
    keep = 1 - 1 / phi
    student = stats.t(9, keep * centre, np.sqrt((sse + fitted / phi) / 9 * (1 + keep * leverage)))
    found = bi.fit_curve(GAS_X, GAS_Y, criterion="finite-tau", tau=1e6).predict(40, 2)
    assert_allclose(found.iloc[0], [keep * centre, *student.interval(0.95)], rtol=1e-10)


def test_quantiles_of_mixtures_with_components_far_apart():
    rng = np.random.default_rng(0)
    for _ in range(40):
        weights, freedom = rng.dirichlet(np.full(5, 0.3)), rng.choice([1.0, 4.0, 1e6], 5)
        scales = 10 ** rng.uniform(0, rng.choice([1, 4, 30]), (50, 5))
        centres = scales * rng.normal(0, rng.choice([1, 50]), (50, 5))
        with np.errstate(all="ignore"):
            found = lower_quantile(0.025, weights, centres, scales, freedom)
        below = stats.t.cdf(found[:, None], freedom, centres, scales) @ weights
        assert_allclose(below, 0.025, atol=1e-7)


@pytest.mark.parametrize("criterion", ["hyper-g", "max-likelihood", "aic", "bic"])
def test_intervals_cover_95_percent(criterion):
    """Each interval's chance of holding a new y is known, which spares drawing the new y."""
    rng, curve, covered = np.random.default_rng(0), np.polynomial.Polynomial([1, -2, 0.5, 3]), []
    for _ in range(150):
        x, x_new = rng.uniform(-1, 1, 200), rng.uniform(-1, 1, 5)
        fit = bi.fit_curve(x, curve(x) + 0.5 * rng.normal(size=200), range(1, 7), criterion)
        ends = fit.predict(x_new)[["lower", "upper"]].to_numpy().T
        covered.append(np.diff(stats.norm.cdf(ends, curve(x_new), 0.5), axis=0).mean())
    error = 3 * np.std(covered) / np.sqrt(len(covered))
    assert 0.94 < np.mean(covered) - error < np.mean(covered) + error < 0.96


def test_many_predictions_at_a_high_degree_take_little_memory():
    rng = np.random.default_rng(0)
    x, y = np.r_[rng.uniform(size=199), 3.0], rng.normal(size=200)
    fit, x_new = bi.fit_curve(x, y, range(1, 41), "bic"), np.r_[rng.uniform(size=200_000), x]
    expected = fit.predict(x, 40)
    tracemalloc.start()
    found = fit.predict(x_new, 40)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * x_new.nbytes  # less than one number for each degree and x
    assert_allclose(found.iloc[-200:], expected, rtol=1e-12)
    assert found["mean"].iloc[-1] == pytest.approx(y[-1])  # the curve passes through the far x


def test_a_prediction_does_not_depend_on_the_others():
    fit, grid = bi.fit_curve(GAS_X, GAS_Y), np.linspace(-20, 60, 400)
    assert_allclose(fit.predict(grid).iloc[[0, 399]], fit.predict([-20, 60]), rtol=1e-12)
    assert fit.predict([]).shape == (0, 3)
