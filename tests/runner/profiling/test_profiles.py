import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import bayesind as bi
from bayesind.runner.profiling import growth, measuring, points
from bayesind.runner.profiling.workloads import WORKLOADS, Sizes

SMALL = Sizes(
    categories=9,
    arguments=40,
    premises=2,
    negatives=1,
    groups=200,
    degree=4,
    points=30,
    sets=5,
    terms=6,
)
LIMITS = {"hardware": "a mock", "operations_per_second": 1e11, "bytes_per_second": 1e10}
CONFIG = """
model = "profile"
workload = "pairwise"
vary = "categories"
arguments = 10
repeats = 2
[cases.few]
sweep.size = [4, 6]
[cases.many]
sweep.size = [60]
"""


@pytest.mark.parametrize("workload", WORKLOADS)
def test_every_workload_gives_its_known_answer(workload):
    problem = WORKLOADS[workload](SMALL)
    assert problem.error(problem.solve()) <= problem.tolerance < 0.05


def test_a_wrong_answer_is_flagged(monkeypatch):
    real = bi.evaluate
    monkeypatch.setattr(bi, "evaluate", lambda *given: real(*given).assign(strength=0.5))
    assert measuring.point("tree", SMALL, 1, 60, None)["status"] == "wrong"


def test_a_profile_is_run_resumed_and_overlaid(cli, tmp_path):
    (tmp_path / "p.toml").write_text(CONFIG)
    words = "profile", tmp_path / "p.toml", "--out", tmp_path / "run"
    words += "--trace", tmp_path / "run" / "trace"
    assert cli(*words).code == 0
    run = bi.load_run(tmp_path / "run")
    assert run.table.status.tolist() == ["ok", "ok", "skipped"]
    assert "time_limit" in run.table.reason[2]
    measured = run.table[:2]
    assert (measured[["seconds", "per_second", "host_mib", "share_of_limit"]] > 0).all(axis=None)
    assert measured.fastest_seconds.le(measured.seconds).all() and measured.error.max() < 1e-9
    assert run.tables["growth"]["size"].tolist() == [6] and len(run.manifest["figures"]) == 1
    assert len(list(tmp_path.glob("run/trace/*/**/*.xplane.pb"))) == 2
    assert run.manifest["environments"][0]["device"] == run.table.hardware[0]
    assert "already computed" in cli(*words).err
    assert cli("overlay", tmp_path / "run", tmp_path / "run", "--out", tmp_path / "both").code == 0
    both = bi.load_run(tmp_path / "both")
    assert both.tables["growth"].hardware.nunique() == 2
    assert all("hardware" in shown["columns"] for shown in both.manifest["summary"].values())
    bi.write_table(run.table.drop(columns="slowest_seconds"), tmp_path / "cut.csv")
    with pytest.raises(bi.InputError, match="slowest_seconds"):
        bi.run_config({"model": "overlay", "profiles": [tmp_path / "cut.csv"]}, tmp_path / "cut")


@pytest.mark.parametrize(
    ("code", "status", "reason"),
    [
        ("import os; os.kill(os.getpid(), 9)", "failed", "ended with -9"),
        ("import time; time.sleep(60)", "skipped", "stopped at time_limit"),
    ],
)
def test_a_point_that_crashes_or_overruns_is_recorded(monkeypatch, code, status, reason):
    real = subprocess.run
    monkeypatch.setattr(
        subprocess, "run", lambda _, **how: real([sys.executable, "-c", code], **how)
    )
    row = points.measure_point("tree", SMALL, LIMITS, 60 if status == "failed" else 0.2)
    assert row["status"] == status and reason in row["reason"] and np.isnan(row["seconds"])


def test_a_point_that_would_not_fit_is_not_tried():
    row = points.measure_point("table", SMALL._replace(categories=50), LIMITS, 1e6)
    assert row["status"] == "skipped" and "GiB" in row["reason"]


@pytest.mark.parametrize(
    ("vary", "seconds"), [("categories", [1, 4, 256]), ("premises", [1, 4, 25])]
)
def test_growth_rates_are_exponents_of_the_size(vary, seconds):
    table = pd.DataFrame({"size": [1, 2, 5], "seconds": seconds, "workload": "table", "vary": vary})
    table = table.assign(
        status="ok", **{c: 0 for c in growth.SERIES + growth.LARGEST if c not in table}
    )
    rates = growth.with_growth({"points": table})["growth"]
    assert rates[["exponent", "last_exponent"]].to_numpy() == pytest.approx(2)


def test_a_legend_names_only_what_differs_and_fits_its_axes():
    from matplotlib.figure import Figure

    fixed = [f"arguments {count:,}, premises 3, negatives 0" for count in (1000, 2000)]
    table = pd.DataFrame({"fixed": fixed, "hardware": ["NVIDIA H100 80GB HBM3, 8 devices", "cpu"]})
    table = table.assign(vary="size", size=10, **dict.fromkeys(points.MEASURED, 1.5))
    ax = bi.plots.profiles.scaling(table, Figure((3.5, 2.7)).subplots())
    assert ax.get_legend().get_texts()[1].get_text() == "cpu, arguments 2,000"
    assert ax.get_legend().get_window_extent().width < ax.get_window_extent().width


def test_cases_must_sweep_the_same_keys(cli, tmp_path):
    (tmp_path / "p.toml").write_text(CONFIG.replace("sweep.size = [60]", "size = 60"))
    assert "cases.many does not sweep" in cli("profile", tmp_path / "p.toml").err


def test_directing_a_profile_leaves_jax_and_so_the_gpu_alone():
    code = "import sys, bayesind.cli, bayesind.runner.execution, bayesind.runner.jobs.profile"
    done = subprocess.run([sys.executable, "-c", f"{code}; sys.exit('jax' in sys.modules)"])
    assert done.returncode == 0
