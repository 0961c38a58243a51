"""The command `terms`, and what it shares with `curve`: checks, logs, weights and dates."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import bayesind as bi
from bayesind.runner.job import run_job
from bayesind.runner.jobs.curve import CurveJob
from bayesind.runner.jobs.terms import TermsJob
from bayesind.runner.report.excerpts import as_text, excerpt
from tests.curves.terms.cases import correlated

DATA = correlated(4, 40).assign(site=list("abcd") * 10, w=np.linspace(1, 2, 40))


@pytest.fixture
def file(tmp_path):
    def write(frame, name="data.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return write


def printed(result):
    assert result.code == 0, result.err
    return pd.read_csv(io.StringIO(result.out))


def test_the_command_gives_what_the_function_does(cli, file):
    gappy = DATA.assign(x1=DATA["x1"].mask(DATA.index == 3), x2=np.exp(DATA["x2"]))
    options = "--weights w --always x0 --log x2 --degree 2 --prior uniform --criterion bic"
    result = cli("terms", file(gappy), *options.split())
    settings = {"always": "x0", "degree": 2, "criterion": "bic", "prior": "uniform", "weights": "w"}
    assert_allclose(printed(result)["inclusion"], bi.fit_terms(DATA.drop(3), **settings).inclusion)
    assert "Left out 1 of 40 rows for a missing value in 'x1'" in result.err


def test_predictions_stand_beside_the_new_rows(cli, file):
    new = DATA[:3].drop(columns="y").assign(mean="kept")
    table = printed(cli("terms", file(DATA), "--weights", "w", "--predict", file(new, "new.csv")))
    expected = bi.fit_terms(DATA, weights="w").predict(new, weights="w")
    assert_allclose(table.filter(like="predicted_"), expected)
    assert table["mean"].tolist() == ["kept"] * 3


@pytest.mark.parametrize("method", ["exact", "gibbs"])
def test_a_config_stores_its_tables_and_figures(file, tmp_path, method):
    config = {"model": "terms", "data": file(DATA), "terms": ["x0", "site"], "method": method}
    run = bi.run_config(config | {"sweep": {"prior": ["uniform", "simplicity"]}}, tmp_path / "run")
    assert_allclose(run.tables["size"].groupby("prior")["probability"].sum(), 1)
    assert ("diagnostics" in run.tables) == (method == "gibbs")
    assert len(list((tmp_path / "run/figures").glob("*.png"))) == 4


def test_the_figures_show_the_fit(file):
    job, fit = TermsJob(data=file(DATA), top=4), bi.fit_terms(DATA)
    figures = job.display(run_job(job).tables).figures.values()
    bars, grid = (draw(Figure().subplots()) for draw in figures)
    assert_allclose([bar.get_width() for bar in bars.patches], sorted(fit.inclusion)[::-1])
    names, (mesh,) = [label.get_text() for label in grid.get_yticklabels()], grid.collections
    assert [{*np.compress(own, names)} for own in mesh.get_array().T] == [
        *map(set, fit.top(4)["terms"])
    ]
    assert_allclose(np.diff(mesh.get_coordinates()[0, :, 0]), fit.top(4)["probability"])


@pytest.mark.parametrize("kind", [CurveJob, TermsJob])
def test_failed_checks_come_first_and_whole(file, kind):
    x = np.linspace(0, 1, 60)
    job = kind(
        data=file(pd.DataFrame({"x": x, "y": x + np.sin(90 * x**2) / 50 + (np.arange(60) == 30)}))
    )
    outcome = run_job(job)
    text = as_text({name: excerpt(own) for name, own in job.display(outcome.tables).tables.items()})
    assert outcome.notes[0].startswith("Failed check (heavy tails): At row 32")
    assert " ".join(text.split("\n\n")[0].split()).endswith(outcome.notes[0])


def test_a_curve_through_dates_on_a_log_scale(cli, file, tmp_path):
    days = np.arange(0, 300, 10)
    cases = np.exp(days / 50 + np.random.default_rng(0).normal(0, 0.1, 30))
    data = file(pd.DataFrame({"day": np.datetime64("2024-01-01") + days, "cases": cases}))
    expected = bi.fit_curve(days, cases, log="y").predict(31)
    table = printed(cli("curve", data, "--log", "Cases", "--predict", "2024-02-01"))
    assert_allclose(table.loc[:0, ["mean", "lower", "upper"]], expected)
    config = tmp_path / "study.toml"
    config.write_text('model = "curve"\ndata = "data.csv"\nlog = "y"\npredict = [2024-02-01]')
    run = bi.run_config(config, tmp_path / "run")
    assert run.tables["predictions"]["mean"][0] == pytest.approx(expected["mean"].item())
    assert run.tables["equation"]["term"][1] == "(day in days since 2024-01-01)"


def test_a_prediction_that_one_point_decides_is_refused_unless_forced(cli, file):
    rng = np.random.default_rng(0)
    data = file(pd.DataFrame({"x": [*rng.random(30), 300], "y": [*rng.normal(size=30), 40]}))
    refused = cli("curve", data, "--predict", 150)
    assert (refused.code, refused.out) == (2, "") and "no sound prediction" in refused.err
    assert printed(cli("curve", data, "--predict", 150, "--set", "force=true"))["x"][0] == 150
