import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import bayesind as bi
from bayesind.plots import sweeps


@pytest.fixture
def ax():
    return Figure().subplots()


def test_lines_go_through_the_means_in_order_of_x(ax):
    table = pd.DataFrame({"x": [2, 1, 1, 1], "y": [5, 1, 3, 7], "by": ["_a", "_a", "_a", "b"]})
    assert sweeps.lines(table, "x", "y", "by", ax=ax) is ax
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[1, 2], [2, 5]], [[1, 7]]]
    assert [text.get_text() for text in ax.get_legend().texts] == ["_a", "b"]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x", "y (mean and range)")


def test_bars_stand_over_their_own_names_when_some_are_missing(ax):
    table = pd.DataFrame({"x": ["z", "a", "a"], "y": [1, 2, 3], "by": ["_p", "_p", "q"]})
    sweeps.bars(table, "x", "y", "by", ax=ax)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["z", "a"]
    assert [text.get_text() for text in ax.get_legend().texts] == ["_p", "q"]
    placed = [(round(bar.get_center()[0], 3), bar.get_height()) for bar in ax.patches]
    assert placed == [(-0.2, 1), (0.8, 2), (1.2, 3)]


@pytest.mark.parametrize(("x", "scale"), [([0.01, 0.1, 1, 10], "log"), ([1, 2, 3, 20], "linear")])
def test_values_that_span_decades_get_a_log_scale(ax, x, scale):
    assert sweeps.lines(pd.DataFrame({"x": x, "y": 1}), "x", "y", ax=ax).get_xscale() == scale


@pytest.mark.parametrize("plot", [sweeps.lines, sweeps.bars])
@pytest.mark.parametrize(("x", "by"), [("number", "name"), ("name", None)])
def test_a_thousand_names_and_many_rows_draw_a_bounded_figure(ax, plot, x, by):
    numbers = np.random.default_rng(0).random(100_000)
    names = pd.Series(np.arange(100_000) % 1000).astype("str")
    plot(pd.DataFrame({"number": numbers, "name": names, "y": numbers}), x, "y", by, ax=ax)
    assert 0 < len(ax.lines) <= sweeps.MOST_SERIES
    assert max(len(line.get_xdata()) for line in ax.lines) <= sweeps.MOST_POINTS + 1
    assert len(ax.get_xticks()) <= 16


def test_a_wrong_column_is_named(ax):
    with pytest.raises(bi.InputError, match="Did you mean 'rate'"):
        sweeps.lines(pd.DataFrame({"rate": [1]}), "rat", "rate", ax=ax)
