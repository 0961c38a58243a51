"""The command, the configs and the figures."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import bayesind as bi
from bayesind.curves import reading
from bayesind.runner.job import run_job
from bayesind.runner.jobs.curve import CurveJob
from bayesind.runner.jobs.curve_simulation import CurveSimulationJob
from bayesind.runner.reuse import reusing
from tests.curves.oracles import GAS_X, GAS_Y

ROOT = Path(__file__).parents[3]
GAS = [ROOT / "experiments/curves/gas.csv", "--x", "Degree Days", "--y", "gas"]
POSTERIOR = [0.95175036, 0.04487580, 0.00337384]
PAPER = ["--set", "degrees=[1,2,3]"]
ROWS = [f"{x},{y}" for x, y in zip(GAS_X, GAS_Y, strict=True)]
SWAPPED = [f"{y},{x}" for x, y in zip(GAS_X, GAS_Y, strict=True)]


def printed(result):
    assert result.code == 0, result.err
    return pd.read_csv(io.StringIO(result.out))


def write(folder, lines):
    (folder / "data.csv").write_text("\n".join(lines))
    return folder / "data.csv"


def test_the_command_prints_the_table_and_tells_the_catch_all(cli):
    result = cli("curve", *GAS, *PAPER)
    assert_allclose(printed(result).posterior, POSTERIOR, atol=5e-9)
    assert "leaves 0.125" in result.err


def test_options(cli):
    table = printed(cli("curve", *GAS, "--max-degree", 7, "--criterion", "max-likelihood"))
    assert table.posterior[7] == pytest.approx(0.592251, abs=5e-7)
    assert printed(cli("curve", *GAS, "--set", "prior=[0,1,1]")).posterior[0] == 0


def test_predictions_become_the_main_table(cli):
    table = printed(cli("curve", *GAS, *PAPER, "--predict", 40, "--predict", -5)).set_index(
        ["curve", "x"]
    )
    assert len(table) == 8
    assert_allclose(table.loc["averaged", 40][:3], [9.300264, 7.924245, 10.619427], atol=5e-7)
    assert table.least_squares["degree 1", 40] == pytest.approx(9.3474, abs=5e-5)


def test_rows_with_a_missing_value_are_left_out_and_counted(cli, tmp_path):
    result = cli("curve", write(tmp_path, ["x,y", "3,", *ROWS, "NA,4"]), *PAPER)
    assert_allclose(printed(result).posterior, POSTERIOR, atol=5e-9)
    assert "Left out 2 of 11 rows" in result.err


@pytest.mark.parametrize(
    ("lines", "options", "told"),
    [
        (["Y,X", *SWAPPED], [], ""),
        (["x,y,measure", *(f"{row},mean" for row in ROWS)], [], ""),
        (["cold,gas", *ROWS], [], "Took 'cold' as x and 'gas' as y"),
        (["gas,cold", *SWAPPED], ["--y", "gas"], "Took 'cold' as x"),
        (["x,y", *SWAPPED], ["--x", "y"], "Took 'y' as x and 'x' as y"),
        (["x;y", *(row.replace(",", ";").replace(".", ",") for row in ROWS)], [], ""),
    ],
)
def test_finding_the_columns(cli, tmp_path, lines, options, told):
    result = cli("curve", write(tmp_path, lines), *PAPER, *options)
    assert_allclose(printed(result).posterior, POSTERIOR, atol=5e-9)
    assert told in result.err


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (["a,b,c", "1,2,3"], [], "--x and --y"),
        (["x,y", *ROWS, "4,five"], [], "row 11, column 'y'"),
        (["x,y", "inf,1", *ROWS], [], "row 2, column 'x' is inf. Give a finite"),
        (["x,y,", *(f"{row},a" for row in ROWS), "193.5,50.3,Total"], [], "row 11 is the sum"),
        (["x,y", "1,", "2,"], [], "Left out 2 of 2"),
        (["x,y", *ROWS], ["--x", "y", "--y", "Y"], "both the column"),
        (["x,y", *ROWS], ["--max-degree", 8], "highest possible degree is 7"),
        (["x,y", *ROWS], ["--max-degree", 10**12], "--max-degree"),
        (["x,y", *ROWS], ["--criterion", "bix"], "'bic'"),
        (["x,y", *ROWS], ["--predict", "nan"], "predict"),
    ],
)
def test_bad_input_writes_nothing(cli, tmp_path, lines, options, message):
    result = cli("curve", write(tmp_path, lines), *options, "--out", tmp_path / "out.csv")
    assert (result.code, result.out) == (2, "")
    assert re.search(message, result.err)
    assert not (tmp_path / "out.csv").exists()


def test_an_exact_fit_is_told_and_reported(cli, tmp_path):
    data = write(tmp_path, ["$x$,=y", *(f"{x},{x * x}" for x in range(6))])
    result = cli("curve", data, "--out", tmp_path / "run")
    assert result.code == 0
    assert "Degree 2 fits exactly" in result.err
    assert len(list((tmp_path / "run/figures").glob("*.png"))) == 2


def test_a_curve_that_overflows_between_the_points_does_not_stop_the_command(cli, tmp_path):
    rng = np.random.default_rng(0)
    x, y = np.r_[rng.normal(size=99), 1e7], rng.normal(size=100)
    data = write(tmp_path, ["x,y", *(f"{a},{b}" for a, b in zip(x, y, strict=True))])
    result = cli("curve", data, "--max-degree", 30, "--out", tmp_path / "run")
    assert result.code == 0, result.err
    band = pd.read_csv(tmp_path / "run/tables/band.csv")
    assert band["lower"].isna().any()
    assert_allclose(band["degree 1"], np.polyval(np.polyfit(x, y, 1), band["x"]))
    assert len(list((tmp_path / "run/figures").glob("*.png"))) == 2


def test_default_degrees_that_the_data_cut_short_are_told(cli, tmp_path):
    assert "No degree above" not in cli("curve", *GAS).err
    result = cli("curve", write(tmp_path, ["x,y", *ROWS, "9.97e36,4"]))
    assert printed(result).degree.tolist() == [0, 1]
    assert "No degree above 1 is compared" in result.err


def test_nanoseconds_in_a_file_are_not_rounded(tmp_path):
    data = write(tmp_path, ["x,y", *(f"{17 * 10**17 + 100 * i},{i % 3}" for i in range(9))])
    with pytest.raises(bi.InputError, match="Subtract 1700000000000000000"):
        CurveJob(data=data).run()


def test_a_sweep_reads_its_file_once(tmp_path, monkeypatch):
    opened, open_table = [], reading.open_table
    monkeypatch.setattr(reading, "open_table", lambda *a: opened.append(a) or open_table(*a))
    data = write(tmp_path, ["x,y", "3,", *ROWS])
    with reusing():
        first, second = (
            CurveJob(data=data, degrees=[1, 2, 3], criterion=name).run()
            for name in ("bic", "hyper-g")
        )
    assert (len(opened), first.notes) == (1, second.notes)
    assert_allclose(second.tables["degrees"].posterior, POSTERIOR, atol=5e-9)


def test_the_figures_show_the_tables():
    job = CurveJob(data=GAS[0], x="degree days", y="gas", degrees=[1, 2, 3])
    tables = run_job(job).tables
    curves, bars = (draw(Figure().subplots()) for draw in job.display(tables).figures.values())
    line, *_, points = curves.lines
    assert_allclose(line.get_ydata(), np.polyval(np.polyfit(GAS_X, GAS_Y, 1), line.get_xdata()))
    assert_allclose(points.get_ydata(), GAS_Y)
    assert (curves.get_xlabel(), curves.get_ylabel()) == ("degree days", "gas")
    assert_allclose([bar.get_height() for bar in bars.patches[:3]], POSTERIOR, atol=5e-9)


def test_the_papers_claims(tmp_path):
    run = bi.run_config(ROOT / "configs/experiments/curves-gas.toml", tmp_path, figures=False)
    assert run.claims.verdict.value_counts().to_dict() == {"agrees": 19, "differs": 3}


def test_the_simulation():
    job = CurveSimulationJob(points=200, degrees=list(range(1, 8)), sets=300)
    tables = run_job(job).tables
    table = tables["criteria"].set_index("criterion")
    assert_allclose(table.found + table.too_low + table.too_high, 1)
    assert table.found["hyper-g"] > 0.95
    assert table.found["max-likelihood"] < 0.7
    # A fit of p coefficients misses by about noise * sqrt(chi-square(p) / n); p is 2, 3 or 4.
    assert table.error_best["hyper-g"] == pytest.approx(0.3 * np.sqrt(2.37 / 200), rel=0.15)
    assert run_job(job).tables["criteria"].equals(tables["criteria"])
    (draw,) = job.display(tables).figures.values()
    assert_allclose([bar.get_width() for bar in draw(Figure().subplots()).patches[:7]], table.found)


@pytest.mark.parametrize(
    "settings",
    [{"points": 5, "degrees": [4]}, {"sets": 0}, {"noise": -1}, {"criteria": []}, {"seed": -1}],
)
def test_bad_simulations_are_refused(settings):
    with pytest.raises(bi.InputError):
        CurveSimulationJob(**settings).check()
