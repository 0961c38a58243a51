import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesind as bi
from tests.curves.terms.cases import correlated

RNG = np.random.default_rng(0)
DATA = correlated(3, 24).assign(
    site=RNG.choice(["north", "south", "west"], 24),
    day=pd.Timestamp("2020-02-27") + pd.to_timedelta(RNG.integers(900, size=24), "D"),
    w=RNG.uniform(1, 3, 24),
)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_file_gives_what_its_table_does(tmp_path, suffix):
    path, named = tmp_path / f"data.{suffix}", DATA.assign(name=[f"case {i}" for i in range(24)])
    getattr(named, {"xlsx": "to_excel"}.get(suffix, f"to_{suffix}"))(path, index=False)
    fit, expected = (
        bi.fit_terms(path, weights="w"),
        bi.fit_terms(DATA, weights=DATA["w"], terms=DATA.columns.drop(["y", "w"])),
    )
    assert fit.unused == ["name"]
    assert_allclose(fit.coefficients, expected.coefficients, 1e-9)
    assert_allclose(fit.predict(path)[5:7], expected.predict(DATA[5:7]), 1e-9)


def test_dates_are_days_and_levels_match_in_any_spelling():
    days = DATA.assign(day=(DATA["day"] - DATA["day"].min()).dt.days)
    fit, plain = (
        bi.fit_terms(DATA.assign(site=[*DATA["site"][:-1], f" {DATA['site'].iloc[-1].upper()}"])),
        bi.fit_terms(days),
    )
    assert_allclose(fit.inclusion, plain.inclusion)
    assert_allclose(fit.predict(DATA.iloc[7]), plain.predict(days[7:8]))
    assert fit.coefficients.index[-2] == f"(day in days since {DATA['day'].min().date()})"


def test_a_categorical_keeps_its_first_level_as_the_baseline():
    ordered = DATA.assign(site=pd.Categorical(DATA["site"], ["west", "unused", "south", "north"]))
    assert bi.fit_terms(ordered, terms="site").coefficients.index[1:].tolist() == [
        "site[south]",
        "site[north]",
    ]


def test_logs_are_fitted_and_predictions_are_in_the_users_units():
    plain = DATA[["x0", "x1", "y"]]
    raised = plain.assign(x0=np.exp(plain.x0), y=np.exp(plain.y))
    fit = bi.fit_terms(raised, log=["x0", "y"])
    assert_allclose(fit.predict(raised[:2]), np.exp(bi.fit_terms(plain).predict(plain[:2])))
    assert fit.coefficients.index[1] == "log(x0)"


def test_rows_with_a_gap_or_no_weight_are_dropped_on_request():
    gappy = DATA.assign(
        x1=DATA.x1.mask(DATA.index == 2),
        site=DATA.site.mask(DATA.index == 5),
        w=DATA.w * (DATA.index != 9),
    )
    fit = bi.fit_terms(gappy, weights="w", missing="drop")
    assert_allclose(fit.inclusion, bi.fit_terms(DATA.drop([2, 5, 9]), weights="w").inclusion)
    assert "21 rows (3 left out)" in repr(fit)


def test_names_are_never_code():
    names = {"x0": "__import__('os').abort()", "x1": "a + b", "x2": "C(z)^2"}
    fit = bi.fit_terms(DATA.rename(columns=names), terms=names.values(), always="C(z)^2")
    assert_allclose(fit.inclusion, bi.fit_terms(DATA, terms=list(names), always="x2").inclusion)


def test_the_printed_coefficients_give_the_predictions():
    data = correlated(1, 40).assign(
        y=lambda rows: rows.y + rows.x0**3, x0=lambda rows: rows.x0 + 2000
    )
    fit = bi.fit_terms(data, degree=3)
    printed = np.polynomial.Polynomial(fit.equation["mean"].astype(float))
    assert_allclose(printed(data["x0"]), fit.predict(data, force=True)["mean"], atol=2e-3)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"y": "x7"}, "no column 'x7'"),
        ({}, {"y": "site"}, "row 0, column 'site'.*not a number"),
        ({}, {"y": "day"}, "holds dates"),
        ({"y": 2.5}, {}, "'y' never varies"),
        ({"x1": [np.nan, *DATA.x1[1:]]}, {}, "row 0, column 'x1' is missing.*drop"),
        ({"x1": [np.inf, *DATA.x1[1:]]}, {"missing": "drop"}, "is inf"),
        ({"x1": np.nan}, {"missing": "drop"}, "0 complete rows"),
        ({"x1": ["1,2x", *DATA.x1[1:].astype(str)]}, {}, "row 0, column 'x1'"),
        ({"day": ["01/02/2020", "13/02/2020"] * 12}, {}, "year-month-day"),
        ({"day": ["Jan 29, 2024", "3 March 2024"] * 12}, {}, "year-month-day"),
        ({"site": ["north.", *DATA.site[1:]]}, {}, "both 'north' and 'north.'"),
        ({"day": ["2020-02-03"] * 23 + ["2020-02-31"]}, {}, "row 23.*Write a date"),
        ({"w": -1.0}, {"weights": "w"}, "cannot be negative"),
        ({}, {"weights": [1, 2]}, "weights has 2"),
        ({}, {"log": "x0"}, "column 'x0' is -.*positive"),
        ({}, {"log": "site"}, "holds no numbers"),
        ({}, {"log": "w", "terms": "x0"}, "does not use"),
        ({}, {"terms": ["x0", "y"]}, "cannot explain itself"),
        ({}, {"terms": []}, "no column to explain"),
        ({}, {"always": "x0^2"}, "which is no term"),
        ({"twin": DATA.x0}, {"always": ["x0", "twin"]}, "follows from the others"),
        ({"x0^2": 1.0}, {"degree": 2}, "appears twice"),
        ({}, {"degree": 0}, "degree must be"),
        ({}, {"prior": "flat"}, "beta-binomial"),
        ({}, {"degree": 6, "interactions": True, "method": "exact"}, "up to 40 terms"),
        ({f"c{i}": 1.0 for i in range(20)}, {"interactions": True}, "limits are 200"),
    ],
)
def test_refusals(changes, options, message):
    with pytest.raises(bi.InputError, match=message):
        bi.fit_terms(DATA.assign(**changes), **options)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (DATA.drop(columns="x1"), "no column 'x1'"),
        (DATA.assign(site="nort"), "'nort', which was not fitted. Did you mean 'north'"),
        (DATA.assign(day=3), "must hold dates"),
        (DATA.assign(x0=np.nan), "row 0, column 'x0' is missing"),
    ],
)
def test_refused_predictions(new, message):
    with pytest.raises(bi.InputError, match=message):
        bi.fit_terms(DATA).predict(new)
