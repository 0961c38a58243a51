"""What the defaults say of real and of well-behaved data, and the checks."""

import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesind as bi
from tests.curves.oracles import GAS_X, GAS_Y
from tests.curves.terms.cases import correlated


@pytest.fixture
def public(public_data):
    return lambda name: pd.read_csv(public_data / "r-packages" / f"{name}.csv")


def failed(fit):
    return fit.checks.query("not passed")["check"].tolist()


def test_the_motorcycle_needs_a_high_degree_and_has_unequal_noise(public):
    fit = bi.fit_curve(*public("mcycle").to_numpy().T)
    assert fit.posterior.loc[10:13].sum() > 0.99
    assert failed(fit) == ["unequal noise"]
    assert repr(fit).startswith("Failed check (unequal noise)")
    assert "highest degree" in failed(bi.fit_curve(*public("mcycle").to_numpy().T, [1, 2, 3]))


def test_crime_has_no_slope_on_unemployment(public):
    fit = bi.fit_curve(public("UScrime")["U1"], public("UScrime")["y"])
    assert fit.posterior[0] == pytest.approx(0.67, abs=0.005)


@pytest.mark.parametrize("degrees", [None, [1, 2, 3]])
def test_a_brain_is_not_predicted_from_one_dinosaur(public, degrees):
    animals = public("Animals")
    fit = bi.fit_curve(animals["body"], animals["brain"], degrees)
    with pytest.raises(bi.InputError, match=r"no sound prediction for x_new\[1\].*`log`"):
        fit.predict([50, 40_000])
    assert fit.band().loc[30_000:50_000, "mean"].isna().all()
    if degrees:
        assert fit.predict(40_000, force=True)["mean"].item() == pytest.approx(-102_213, abs=1)
    on_logs = bi.fit_curve(animals["body"], animals["brain"], degrees, log=["x", "y"])
    assert 1 < on_logs.predict(40_000)["mean"].item() < 5712
    with pytest.raises(bi.InputError, match="no sound prediction"):
        bi.fit_terms(animals, "brain", degree=3).predict({"body": 40_000})


def test_the_gas_data_keep_their_line_and_their_bayesian_forecast():
    fit, stated = bi.fit_curve(GAS_X, GAS_Y), bi.fit_curve(GAS_X, GAS_Y, range(8))
    assert fit.posterior[1] == pytest.approx(0.95, abs=0.005) and not failed(fit)
    assert_allclose(fit.predict([0, 20, 40]), stated.predict([0, 20, 40]), 1e-5)


def test_improbable_degrees_do_not_drag_the_mean_out_of_its_interval():
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-1, 1, 60), rng.normal(size=60)
    mean, lower, upper = bi.fit_curve(x, x + y).predict(3).iloc[0]
    assert lower < mean < upper < abs(bi.fit_curve(x, x + y, range(21)).predict(3)["mean"].item())


@pytest.mark.long
def test_checks_seldom_fail_on_well_behaved_data():
    rng, found = np.random.default_rng(0), []
    for seed in range(150):
        x = rng.choice([rng.uniform, rng.normal])(size=rng.choice([10, 20, 40, 200]))
        y = np.polyval(rng.normal(size=1 + seed % 4), x) + 0.5 * rng.normal(size=len(x))
        fits = bi.fit_curve(x, y), bi.fit_terms(correlated(6, 15 + seed, seed))
        found.append([bool(failed(fit)) for fit in fits])
    assert np.mean(found, axis=0).max() <= 0.04


@pytest.mark.parametrize("fit", [bi.fit_curve, lambda x, y: bi.fit_terms({"x": x, "y": y})])
def test_each_departure_fails_its_own_check(fit):
    rng = np.random.default_rng(0)
    x, noise = np.linspace(0, 1, 120), rng.normal(size=120)
    assert failed(fit(x, x + 0.1 * noise)) == []
    assert "unequal noise" in failed(fit(x, x + 0.1 * (0.2 + x) * noise))
    slip = fit(x, x + 0.1 * noise + (np.arange(120) == 70))
    assert failed(slip) == ["heavy tails"] and "70" in slip.checks["finding"][0]
    lone = fit(np.append(x, 30), np.append(noise, 6))
    assert failed(lone)[0] == "single points"


def test_a_missing_power_is_named():
    data = correlated(4, 80).assign(y=lambda rows: rows.y + 0.5 * rows.x1**2)
    assert "x1^2 is not on offer" in repr(bi.fit_terms(data))
    assert failed(bi.fit_terms(data, degree=2)) == []


@pytest.mark.parametrize("points", [12, 3000])
def test_weights_are_those_of_weighted_least_squares(points):
    rng = np.random.default_rng(0)
    x = np.append(rng.integers(points // 2, size=points - 1) / points, 40)
    y, weights = rng.normal(size=points), rng.lognormal(3, 1, points)
    fit = bi.fit_curve(x, y, range(4), "bic", weights=weights)
    slopes, (sse, *_) = np.polynomial.polynomial.polyfit(x, y, 3, full=True, w=weights**0.5)
    assert_allclose(fit.coefficients(3), slopes, 1e-7)
    assert fit.table["sse"][3] == pytest.approx(sse.item())
    errors = []
    for left in range(points) if points < 100 else ():
        rest = np.arange(points) != left
        curve = np.polynomial.Polynomial.fit(x[rest], y[rest], 3, w=weights[rest] ** 0.5)
        errors.append(y[left] - curve(x[left]))
    if errors:
        expected = np.sqrt(np.average(np.square(errors), weights=weights))
        assert fit.leave_one_out[3] == pytest.approx(expected)


def test_points_with_a_gap_are_dropped_on_request():
    fit = bi.fit_curve([*GAS_X, np.nan, 3], [*GAS_Y, 1, None], missing="drop")
    assert fit.left_out == 2 and fit.posterior.equals(bi.fit_curve(GAS_X, GAS_Y).posterior)


DAYS = np.array([0, 3, 4, 9, 17, 18, 30, 31, 45])
DATES = pd.Timestamp("2024-02-20") + pd.to_timedelta(DAYS, "D")


@pytest.mark.parametrize(
    "x",
    [
        DATES,
        DATES.to_numpy("datetime64[D]"),
        list(DATES.date),
        list(DATES.astype(str)),
        pd.Series(DATES.tz_localize("UTC")),
        DATES.to_period("D"),
    ],
)
def test_dates_are_days_since_the_first(x):
    fit, plain = bi.fit_curve(x, GAS_Y), bi.fit_curve(DAYS, GAS_Y)
    assert fit.origin == DATES[0]
    assert_allclose(fit.coefficients(2), plain.coefficients(2))
    for new in ("2024-03-01", datetime.date(2024, 3, 1), [np.datetime64("2024-03-01")]):
        assert_allclose(fit.predict(new).loc[["2024-03-01"]], plain.predict(10))
    assert fit.band().index[-1] == DATES[-1]
    with pytest.raises(bi.InputError, match="must hold dates"):
        fit.predict(10)
    assert_allclose(bi.fit_curves(DATES, [GAS_Y]).posterior[0], plain.posterior)


@pytest.mark.parametrize("offset", [0, 2000, 1e9])
def test_the_printed_equation_reproduces_the_curve(offset):
    x = np.linspace(0, 50, 80)
    fit = bi.fit_curve(x + offset, np.sin(x / 6) + np.random.default_rng(0).normal(0, 0.02, 80))
    powers = (eval(term.replace("^", "**"), {"x": x + offset}) for term in fit.equation["term"])
    printed = sum(
        float(text) * power for text, power in zip(fit.equation["coefficient"], powers, strict=True)
    )
    assert fit.best_degree > 5
    assert_allclose(printed, fit.curves(x + offset)[fit.best_degree], atol=2e-5)


def test_each_of_many_data_sets_gets_the_default_degrees_that_it_can_support():
    rng = np.random.default_rng(0)
    x = np.vstack([rng.integers(top, size=40) for top in (1, 3, 7, 10**6)])
    y = x % 3 + rng.normal(size=x.shape)
    many = bi.fit_curves(x, y)
    assert many.status.tolist() == ["too-few-x", "ok", "ok", "ok"]
    for row in (1, 2, 3):
        one = bi.fit_curve(x[row], y[row]).posterior
        assert_allclose(many.posterior[row], one.reindex(many.degrees, fill_value=0), atol=1e-10)


@pytest.mark.long
def test_no_absurd_answer_is_given_between_far_out_points():
    rng, refused = np.random.default_rng(1), 0
    for _ in range(100):
        x = np.sort(rng.lognormal(0, 2.5, 20))
        y = x**0.75 * rng.lognormal(0, 0.6, 20)
        try:
            mean, lower, upper = bi.fit_curve(x, y).predict(x[-2:].mean()).iloc[0]
        except bi.InputError:
            refused += 1
        else:
            assert upper > 0 and lower < mean < upper < lower + 100 * y.max()
    assert 50 < refused < 100


@pytest.mark.parametrize(("degree", "log"), [(4, []), (6, []), (4, ["brain"])])
def test_nor_is_it_predicted_from_higher_powers(public, degree, log):
    fit = bi.fit_terms(public("Animals"), "brain", degree=degree, log=log)
    with pytest.raises(bi.InputError, match="no sound prediction for new, row 0,"):
        fit.predict({"body": 40_000})


@pytest.mark.parametrize("log", [[], ["y"]])
@pytest.mark.long
def test_no_mean_between_the_points_is_far_outside_the_data(log):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        x = rng.lognormal(0, 1.2, 30)
        y = x**0.75 * rng.lognormal(0, 0.3, 30)
        means = bi.fit_curve(x, y, log=log).band()["mean"].dropna()
        assert len(means) > 3 and means.between(-2 * y.max(), 3 * y.max()).all()


def test_a_term_that_no_model_can_hold_is_named():
    data = correlated(1, 61).assign(g=["p", "q"] * 30 + ["other"])
    assert "No model can hold 'x0:g'" in repr(bi.fit_terms(data, interactions=True))
    assert failed(bi.fit_terms(data[:60], interactions=True, always="g:x0")) == []


def test_a_constant_x_has_the_mean_as_its_equation():
    equation = bi.fit_curve([2.0] * 6, [1.0, 2, 3, 2, 5, 5], degrees=[0]).equation
    assert list(equation["term"]) == ["1"]
    assert float(equation["coefficient"].item()) == 3
