"""How time grows with size along each series of a profile, as a table and as figures."""

import math

import numpy as np
import pandas as pd

from bayesind.runner.job import Display, Tables, drawing

# The columns that identify a series, and those that are reported for its largest point.
SERIES = ["workload", "vary", "fixed", "hardware"]
LARGEST = ["size", "seconds", "per_second", "unit", "bound", "share_of_limit", "host_mib"]


def with_growth(tables: Tables) -> Tables:
    """Add the table `growth`, with each series' exponent in time ~ size^exponent.

    `exponent` is the least-squares slope on log-log axes, and `last_exponent` is the slope between
    the two largest sizes.
    """
    points = tables["points"]
    rows = []
    for series, measured in points[points["status"] == "ok"].groupby(SERIES, sort=False):
        measured = measured.sort_values("size")
        x, y = np.log(_problem_sizes(measured)), np.log(measured["seconds"].to_numpy(float))
        slopes = math.nan, math.nan
        if x[0] < x[-1]:
            before = np.searchsorted(x, x[-1]) - 1
            slopes = np.polyfit(x, y, 1)[0], (y[-1] - y[before]) / (x[-1] - x[before])
        rows.append([*series, *slopes, *measured.iloc[-1][LARGEST]])
    growth = pd.DataFrame(rows, columns=[*SERIES, "exponent", "last_exponent", *LARGEST])
    return {**tables, "growth": growth}


def _problem_sizes(points: pd.DataFrame) -> np.ndarray:
    """The sizes of one series' points, as 2^categories where all hypotheses are enumerated."""
    sizes = points["size"].to_numpy(float)
    return 2**sizes if _counts_hypotheses(points.iloc[0]) else sizes


def _counts_hypotheses(point: pd.Series) -> bool:
    """Whether the point's work doubles with each step in its size."""
    return point["workload"] in ("table", "pairwise") and point["vary"] == "categories"


def display(tables: Tables) -> Display:
    """The growth table, any points that failed, and a figure for each workload and varied size."""
    points, growth = tables["points"], with_growth(tables)["growth"]
    fixed_varies = points.groupby(["workload", "vary"])["fixed"].nunique().max() > 1
    varies = {"fixed": fixed_varies, "hardware": points["hardware"].nunique() > 1}
    hidden = [name for name in varies if not varies[name]]
    growth = growth.drop(columns=hidden).round({"per_second": 0, "host_mib": 0})
    shown = {"Growth, and the largest point of each series": growth}
    missing = points.loc[points["status"] != "ok", [*SERIES, "size", "status", "reason"]]
    if len(missing):
        shown["Points with no good measurement"] = missing.drop(columns=hidden)
    figures = {}
    measured = points[points["status"] == "ok"]
    for (workload, vary), rows in measured.groupby(["workload", "vary"], sort=False):
        label = "hypotheses" if _counts_hypotheses(rows.iloc[0]) else vary
        plotted = rows.assign(size=_problem_sizes(rows), vary=label)
        figures[f"{workload}, by {vary}"] = drawing("profiles:scaling", plotted)
    return Display(shown, figures)
