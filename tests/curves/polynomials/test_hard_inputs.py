"""Inputs that other tools get wrong, and inputs that must be refused."""

from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesind as bi

X = np.arange(20.0)
Y = 1 + X / 4 - X**2 / 100 + np.random.default_rng(0).normal(0, 0.3, 20)


def posteriors(x, y, *arguments, **options):
    return bi.fit_curve(x, y, *arguments, **options).table.filter(like="posterior_")


@pytest.mark.parametrize("x", [X + 4e9, X + 2000, X * 1e-200, X * -1e200, X * 5e-324, X * 9e306])
def test_the_units_of_x_do_not_matter(x):
    assert_allclose(posteriors(x, Y, range(9)), posteriors(X, Y, range(9)), atol=1e-12)


@pytest.mark.parametrize("factor", [1e-150, 1e150, 1e-305, 1e305])
def test_the_scale_of_y_does_not_matter(factor):
    fit, plain = bi.fit_curve(X, Y * factor, range(4)), bi.fit_curve(X, Y, range(4))
    assert_allclose(posteriors(X, Y * factor), posteriors(X, Y), atol=1e-12)
    assert_allclose(fit.predict(25) / factor, plain.predict(25), rtol=1e-10)
    assert_allclose(fit.coefficients(2) / factor, plain.coefficients(2), rtol=1e-10)
    assert_allclose(fit.leave_one_out / factor, plain.leave_one_out, rtol=1e-10)
    assert_allclose(fit.table.log_likelihood + 20 * np.log(factor), plain.table.log_likelihood)


def test_an_offset_in_y_costs_only_the_rounding_of_y():
    # The paper's equation 4 has a prior mean of 0, and so does depend on the offset.
    shifted, plain, rounded = (
        posteriors(X, y).drop(columns="posterior_finite-tau") for y in (Y + 1e8, Y, Y + 1e8 - 1e8)
    )
    assert_allclose(shifted, rounded, atol=1e-12)
    assert_allclose(shifted, plain, atol=1e-6)


@pytest.mark.parametrize("n", [5, 20, 2048, 300_000])
@pytest.mark.parametrize("spacing", ["uniform", "lognormal"])
def test_a_parabola_is_exact(n, spacing):
    x = np.sort(getattr(np.random.default_rng(n), spacing)(size=n))
    fit = bi.fit_curve(x, 0.3 - 1.7 * x + 0.1 * x**2)
    assert (fit.best_degree, fit.exact) == (2, True)
    assert fit.table.filter(like="posterior").eq(fit.degrees == 2, axis=0).all(axis=None)
    assert not fit.table.isna().any(axis=None)
    assert_allclose(fit.predict(2), [[-2.7] * 3], rtol=1e-11)


@pytest.mark.parametrize("value", [0.0, 0.1, -3e200])
@pytest.mark.parametrize("degrees", [[1, 2, 3], [0, 1], [3, 2]])
def test_constant_y_gives_the_lowest_degree(value, degrees):
    fit = bi.fit_curve(X, np.full(20, value), degrees)
    assert (fit.best_degree, fit.exact) == (min(degrees), True)
    assert not fit.table.isna().any(axis=None)
    assert_allclose(fit.predict(30), [[value] * 3], rtol=1e-14)


@pytest.mark.parametrize("degree", [5, 30])
def test_steep_polynomials_are_exact(degree):
    rng = np.random.default_rng(degree)
    x = rng.uniform(-1, 1, (8, 2048))
    y = np.polynomial.chebyshev.chebval(x, rng.normal(size=degree + 1))
    many = bi.fit_curves(x, y, range(1, 32))
    assert (set(many.status), set(many.best_degree)) == ({"exact"}, {degree})


def test_x_that_differ_only_by_rounding_are_replicates():
    x = 3.0 ** (X % 10)
    nudged = np.where(X < 10, x, np.nextafter(x, np.inf))
    fit, tied = bi.fit_curve(nudged, Y, range(10)), bi.fit_curve(x, Y, range(10))
    assert_allclose(fit.table.sse, tied.table.sse, rtol=1e-11)
    assert_allclose(fit.leave_one_out, tied.leave_one_out, rtol=1e-9)


def test_a_fit_that_is_nearly_exact_is_not_exact():
    noise = np.random.default_rng(1).normal(size=20)
    for size in (1e-7, 1e-12):
        assert not bi.fit_curve(X, X + size * X.std() * noise).exact


def test_a_degree_with_no_prior_weight_has_no_posterior():
    assert (posteriors(X, Y, prior=(0, 0.5, 0.5)).loc[1] == 0).all()
    assert (posteriors(X, 2 * X, prior=(0, 0.5, 0.5)).T == [0, 1, 0]).all(axis=None)
    unwanted = bi.fit_curve(X, X**3, prior=(1, 1, 0))
    assert (unwanted.exact, unwanted.posterior[3]) == (False, 0)
    assert unwanted.posterior.sum() == pytest.approx(1)
    assert (unwanted.predict(3).diff(axis=1)["upper"] > 0).all()


def test_weights_follow_the_order_of_the_degrees():
    assert bi.fit_curve(X, Y, [3, 1], prior=[3, 1]).table.prior.to_dict() == {1: 0.25, 3: 0.75}


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_weights_keyed_by_degree_follow_their_keys(kind):
    fit = bi.fit_curve(X, Y, prior=kind({3: 2, 1: 1, 2: 1}))
    assert fit.table.prior.to_dict() == {1: 0.25, 2: 0.25, 3: 0.5}


def test_series_with_one_index_pair_up_whatever_it_is():
    rows = pd.DataFrame({"x": X, "y": Y}, index=list("ab" * 10)).sort_values("y")
    assert_allclose(posteriors(rows["x"], rows["y"]), posteriors(X, Y), atol=1e-12)


def test_nanoseconds_are_accepted_where_float64_tells_them_apart():
    minutes = 1_700_000_000 * 10**9 + np.arange(20) * 60 * 10**9
    assert_allclose(posteriors(minutes, Y), posteriors(X, Y), atol=1e-8)
    assert_allclose(bi.fit_curve(minutes, Y).predict(minutes[0] + [0, 1]).diff()[1:], 0)


def test_a_constant_is_as_good_as_itself():
    assert bi.fit_curve(X, X * 0 + 3, [0, 1]).table.log_bayes_factor[0] == 0


def test_the_catch_all_belongs_to_the_simplicity_prior():
    assert bi.fit_curve(X, Y, [1, 3]).catch_all == 3 / 8
    assert bi.fit_curve(X, Y, [0, 1]).catch_all is None
    assert bi.fit_curve(X, Y, prior="uniform").catch_all is None


def test_default_degrees_go_as_far_as_the_data_allow():
    assert bi.fit_curve(X[:3], Y[:3]).degrees.tolist() == [0, 1]
    assert bi.fit_curve(X % 3, Y).degrees.tolist() == [0, 1, 2]
    assert bi.fit_curve(X, Y).degrees.tolist() == list(range(19))
    assert bi.fit_curve(X, Y, criterion="bic").degrees.tolist() == list(range(7))
    assert bi.fit_curve(np.arange(99), np.resize(Y, 99)).degrees.tolist() == list(range(21))
    assert bi.fit_curve([5, 5], [1, 2], [0]).coefficients().tolist() == [1.5]


def test_pandas_input_and_later_changes_to_it():
    y = Y.copy()
    fit = bi.fit_curve(pd.DataFrame({"x": X}, dtype="Int64"), pd.Series(y, copy=False))
    y[:] = 0
    assert_allclose(fit.coefficients(2), np.polyfit(X, Y, 2)[::-1])


def test_a_worker_thread_gets_float64_and_keeps_its_setting():
    def work():
        return bi.fit_curves(X, [Y] * 600).posterior[-1], jax.enable_x64.value

    with ThreadPoolExecutor(1) as pool:
        posterior, enabled = pool.submit(work).result()
    assert_allclose(posterior, bi.fit_curve(X, Y).posterior, rtol=1e-11)
    assert not enabled


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": X % 3, "degrees": [5]}, "6 distinct values of x.* have 3.*possible degree is 2"),
        ({"x": [0.1 + 0.2, 0.3, 1, 2] * 5, "degrees": [3]}, "highest possible degree is 2"),
        ({"x": X[:4], "y": Y[:4], "degrees": [5]}, "7 points.* have 4.*possible degree is 2"),
        ({"x": X * 0}, "highest possible degree is 0"),
        ({"x": [], "y": []}, "No degree is possible"),
        ({"x": X[1:]}, "x has 19 points and y has 20"),
        ({"y": [*Y[:19], None]}, r"y\[19\] is missing"),
        ({"y": np.ma.masked_equal(X, 4)}, r"y\[4\] is missing"),
        ({"x": [np.inf, *X[1:]]}, r"x\[0\] is inf"),
        ({"x": ["a"] * 20}, "x must hold real numbers"),
        ({"y": pd.date_range("2020", periods=20)}, "only x may"),
        ({"x": pd.Series(X), "y": pd.Series(Y).sort_values()}, "different indexes"),
        ({"x": pd.Series(X), "y": pd.Series(Y, range(1, 21))}, "different indexes"),
        ({"x": 17 * 10**17 + 100 * np.arange(20)}, "Subtract 1700000000000000000"),
        ({"prior": pd.Series([1, 1, 2]), "degrees": [1, 2, 3]}, "Key the weights"),
        ({"y": Y * 1j}, "y must hold real numbers"),
        ({"y": [Y, Y]}, "one list of numbers"),
        ({"degrees": 3}, "range"),
        ({"degrees": []}, "at least one"),
        ({"degrees": [1, 1]}, "none twice"),
        ({"degrees": [1.5]}, "whole number"),
        ({"degrees": range(10**12)}, "from 0 to 100"),
        ({"criterion": "hyperg"}, "Did you mean 'hyper-g'"),
        ({"prior": "flat"}, "simplicity"),
        ({"prior": [1, 2], "degrees": [1, 2, 3]}, "2 weights"),
        ({"prior": [1, -1, 1]}, "negative"),
        ({"prior": [0, 0, 0]}, "some positive"),
        ({"g": 0}, "g must be"),
        ({"tau": np.inf}, "tau must be"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(bi.InputError, match=message):
        bi.fit_curve(**{"x": X, "y": Y} | changes)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((1, 19), "not fitted"),
        ((1, None, 95), "level"),
        ((np.nan,), "x_new"),
        ((1e200,), "overflow"),
    ],
)
def test_refused_predictions(arguments, message):
    with pytest.raises(bi.InputError, match=message):
        bi.fit_curve(X, Y).predict(*arguments)
