import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from bayesind.plots import overhypotheses as plots
from bayesind.runner.config.validation import build_job
from bayesind.runner.job import run_job
from tests.overhypotheses import cases

MARBLES, SOLIDS = cases.INPUTS / "marbles-uniform.csv", cases.INPUTS / "solids.csv"


def printed(result):
    assert result.code == 0, result.err
    return pd.read_csv(io.StringIO(result.out))


def test_counts_give_alpha_on_stdout_and_the_route_on_stderr(cli):
    result = cli("overhypothesis", MARBLES, cases.INPUTS / "marbles-mixed.csv", "--rate", 1)
    table = printed(result)
    assert table["dimension"].tolist() == ["marbles-uniform", "marbles-mixed"]
    assert_allclose(table["mean"], [case[1] for case in cases.BAGS[:2]], 0, 1e-9)
    assert "exact" in result.err


def test_observations_give_kinds(cli):
    words = ("--observations", "--group", "category", "--kinds", "--set", "concentration=1")
    assert printed(cli("overhypothesis", SOLIDS, *words))["kind"].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((SOLIDS,), "--observations"),
        ((SOLIDS, "--observations"), "which column names the groups"),
        ((MARBLES, "--set", "first_groups=22"), "from 1 to 21, not 22"),
        ((SOLIDS, "--observations", "--group=category", "--set=first_observations=3"), "1 to 2,"),
        ((MARBLES, "--method", "gibbs"), "--kinds"),
        ((MARBLES, "--kinds", "--method", "exact"), "up to 20 groups"),
        ((MARBLES, "--kinds", "--set", "alpha=1"), "neither can be fixed"),
        ((MARBLES, "--set", "choices.x.options.a=green"), "choices.x: The dimension"),
    ],
)
def test_bad_input_exits_2_and_prints_no_result(cli, words, message):
    result = cli("overhypothesis", *words)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_a_learning_curve_takes_the_first_groups_and_rows():
    settings = {
        "observations": cases.INPUTS / "shape-growth.csv",
        "group": "category",
        "values": {"shape": 10},
        "first_groups": 4,
        "first_observations": 2,
        "rate": 1,
    }
    alpha = run_job(build_job("overhypothesis", settings)).tables["alpha"]
    assert_allclose(alpha["mean"], cases.SHAPE_ALPHA[0], 0, 1e-9)


@pytest.mark.parametrize("kinds", [False, True])
def test_every_figure_is_drawn_from_the_tables(tmp_path, kinds):
    (tmp_path / "y.csv").write_text("group,$a^,=1+1\n<b>,9,0\n007,4,5\n_x,8,0\n")
    choices = {"new": {"exemplar": "$a^", "options": {"same": "$a^", "other": "=1+1"}}}
    job = build_job(
        "overhypothesis", {"counts": "y.csv", "kinds": kinds, "choices": choices}, tmp_path
    )
    figures = job.display(run_job(job).tables).figures
    assert len(figures) == 4 - kinds
    for draw in figures.values():
        ax = draw(Figure().subplots())
        ax.figure.savefig(io.BytesIO())
        assert ax.has_data()
    assert [label.get_text() for label in ax.get_yticklabels()] == ["<b>", "007", "_x"]


def test_a_plot_of_alpha_says_when_it_leaves_dimensions_out():
    quantiles = pd.DataFrame(np.tile([1.0, 2, 3], (30, 1)), columns=[0.1, 0.5, 0.9])
    ax = plots.alpha(quantiles, ax=Figure().subplots())
    assert ax.get_legend().get_title().get_text() == f"the first {len(ax.lines)} of 30"
