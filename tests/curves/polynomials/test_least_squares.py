"""SSEs, coefficients and leave-one-out errors against high-precision arithmetic."""

import jax
import numpy as np
import pytest
from numpy.polynomial import Polynomial
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bayesind as bi
from bayesind.curves.polynomials.stieltjes import run_forwards
from tests.curves import oracles

# The best of statsmodels 0.15's two methods, which the benchmarks measure.
STATSMODELS_DIGITS = dict(
    zip(oracles.NIST_SETS, [13.0, 12.2, 7.9, 9.4, 13.0, 9.2, 7.8, 5.8], strict=True)
)


@pytest.mark.parametrize("name", oracles.NIST_SETS)
def test_nist_coefficients(public_data, name):
    x, y, certified = oracles.read_nist(public_data, name)
    degree = len(certified) - 1
    digits = oracles.correct_digits(bi.fit_curve(x, y, [degree]).coefficients(), certified)
    numpy = oracles.correct_digits(Polynomial.fit(x, y, degree).convert().coef, certified)
    assert digits >= max(numpy - 0.5, STATSMODELS_DIGITS[name] - 0.5, 13)


@pytest.mark.parametrize("noise", [1.0, 1e-6])
@pytest.mark.parametrize("spacing", ["normal", "lognormal"])
@pytest.mark.parametrize("seed", range(3))
def test_sse_to_degree_50_on_uneven_points(spacing, noise, seed):
    rng = np.random.default_rng(seed)
    x = getattr(rng, spacing)(size=200)
    y = np.sin(x) + noise * rng.normal(size=200)
    expected, _ = oracles.normal_equations(x, y, 50)
    assert_allclose(bi.fit_curve(x, y, range(51)).table.sse, expected, rtol=1e-8)


def spread(kind, rng, n):
    return {
        "sorted lognormal": np.sort(rng.lognormal(sigma=2, size=n)),
        "doubling doses": 2.0 ** (np.arange(n) % 14),
        "one far value": np.r_[rng.normal(size=n - 1), 1e6],
        "two clusters": rng.normal(size=n) + 1e4 * (np.arange(n) % 2),
    }[kind]


SPREADS = ["sorted lognormal", "doubling doses", "one far value", "two clusters"]


@pytest.mark.parametrize("n", [40, 2048, 5001])
@pytest.mark.parametrize("kind", SPREADS)
def test_sse_and_coefficients_on_awkward_x(kind, n):
    rng = np.random.default_rng(n)
    x, y = spread(kind, rng, n), rng.normal(size=n)
    sse, coefficients = oracles.normal_equations(x, y, 10, digits=250)
    fit = bi.fit_curve(x, y, range(11))
    assert_allclose(fit.table.sse, sse, rtol=1e-9)
    assert_allclose(fit.coefficients(10), coefficients.astype(float), rtol=1e-6)


@pytest.mark.parametrize("degree", [4, 11, 24])
def test_the_quick_route_is_trusted_only_where_it_is_right(degree):
    rng = np.random.default_rng(degree)
    half = rng.lognormal(sigma=np.linspace(0, 3, 400), size=(30, 400))
    kinds = [np.vstack([half, half[::-1] * 1.1]), np.vstack([half, -half]), np.tile(half, (2, 1))]
    x = np.hstack([*kinds, rng.standard_t(2, (60, 400)), rng.uniform(size=(60, 400))])
    y = np.tanh(x) + rng.normal(size=x.shape) * 10 ** rng.uniform(-6, 0, x.shape[1])
    with jax.enable_x64(True):
        trusted = run_forwards(x, y, degree)[1][3] == 1
    both = bi.fit_curves(x.T, y.T, range(degree + 1))
    # Units this large send every data set to the rotations, and change no digit.
    safe = bi.fit_curves(x.T * 2.0**200, y.T, range(degree + 1))
    assert 0.1 < trusted.mean() < 1
    assert_allclose(both.sse[trusted], safe.sse[trusted], rtol=1e-8)
    assert_array_equal(both.status, safe.status)


@pytest.mark.parametrize("kind", SPREADS)
def test_leave_one_out_agrees_with_refitting(kind):
    rng = np.random.default_rng(1)
    x, y = spread(kind, rng, 25), rng.normal(size=25)
    found = bi.fit_curve(x, y, range(11)).leave_one_out
    for degree in (0, 1, 4, 10):
        assert found[degree] == pytest.approx(oracles.leave_one_out(x, y, degree), rel=1e-7)


@pytest.mark.parametrize("kind", SPREADS)
def test_fitted_values_at_isolated_x(kind):
    rng = np.random.default_rng(4)
    x, y = spread(kind, rng, 42), rng.normal(size=42)
    fit = bi.fit_curve(x, y, range(14), "bic")
    sse = oracles.normal_equations(x, y, 13)[0]
    assert_allclose((fit.curves(x).sub(y, axis=0) ** 2).sum(), sse, rtol=1e-9)
    # The leverages, which the intervals' widths give away, add up to the number of coefficients.
    half_width = fit.predict(x, 13).eval("upper - mean") / stats.t.ppf(0.975, 28)
    assert np.sum(half_width**2 / (sse[13] / 28) - 1) == pytest.approx(14, rel=1e-8)


def test_leave_one_out_on_a_long_data_set():
    rng = np.random.default_rng(2)
    x, y = rng.uniform(size=60_000), rng.normal(size=60_000)
    basis = np.linalg.qr(np.vander(x, 4))[0]
    errors = (y - basis @ (basis.T @ y)) / (1 - np.sum(basis**2, axis=1))
    assert bi.fit_curve(x, y).leave_one_out[3] == pytest.approx(np.sqrt(np.mean(errors**2)), 1e-11)


def test_leave_one_out_at_the_highest_possible_degree():
    x, y = np.array([0.0, 0, 1, 1, 3, 3]), np.array([1.0, 2, 0, 4, 3, 8])
    assert bi.fit_curve(x, y).leave_one_out[2] == pytest.approx(oracles.leave_one_out(x, y, 2))
    lone = bi.fit_curve(x[:5], y[:5]).leave_one_out
    assert np.isnan(lone[2])
    assert lone[1] == pytest.approx(oracles.leave_one_out(x[:5], y[:5], 1))
    gas = bi.fit_curve(oracles.GAS_X, oracles.GAS_Y, [7]).leave_one_out[7]
    assert gas == pytest.approx(oracles.leave_one_out(oracles.GAS_X, oracles.GAS_Y, 7), rel=1e-9)


def test_the_highest_possible_degree_passes_through_the_means():
    rng = np.random.default_rng(5)
    for _ in range(100):
        x, y = np.r_[rng.permutation(4), rng.integers(0, 4, 2)], rng.integers(0, 2, 6)
        means = np.bincount(x, y) / np.bincount(x)
        assert_allclose(bi.fit_curve(x, y).curves(range(4))[3], means, atol=1e-13)
    fit = bi.fit_curve([3, 3, 0, 2, 3, 1], [0, 1e-300] * 3)
    assert fit.curves(3)[3].item() == pytest.approx(1e-300 / 3, rel=1e-12, abs=0)


def test_coefficients_in_calendar_years():
    x = np.arange(1990.0, 2025)
    y = np.random.default_rng(3).normal(size=len(x))
    expected = oracles.normal_equations(x, y, 5)[1].astype(float)
    assert_allclose(bi.fit_curve(x, y, [5]).coefficients(), expected, rtol=1e-14)
