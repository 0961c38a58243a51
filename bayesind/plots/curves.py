"""Figures for the choice among curves."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.ticker import LogFormatter, LogLocator, MaxNLocator

from bayesind.plots.style import COLOURS, axes_or_new, styled

DASHES = ("-", "--", "-.", ":")
PAPER = "max-likelihood"  # the criterion of Bandyopadhyay, Boik & Basu (1996)
OUTCOME_COLOURS = COLOURS[0], COLOURS[5], COLOURS[4]  # blue, light blue and orange


@styled
def curves(
    points: pd.DataFrame,
    band: pd.DataFrame,
    level: float = 0.95,
    ax: Axes | None = None,
    log: Iterable[str] = (),
) -> Axes:
    """Plot the data, the predictive band and the fitted curves.

    `points` has two columns, x and y, whose names label the axes. `band` is the result of
    `fit.band` or `fit.predict`. If it has columns besides `mean`, `lower` and `upper`, each is
    drawn as a curve; otherwise `mean` is. The axes in `log`, x or y, get a log scale.
    """
    ax = axes_or_new(ax)
    band = band.set_index("x") if "x" in band else band
    band = band.sort_index()
    label = f"{100 * level:g}% predictive band"
    ax.fill_between(band.index, band["lower"], band["upper"], color="0.87", lw=0, label=label)
    lines = band.drop(columns=["mean", "lower", "upper"]) if band.shape[1] > 3 else band[["mean"]]
    for position, (name, values) in enumerate(lines.items()):
        label = name if isinstance(name, str) else f"degree {name}"
        ax.plot(band.index, values, DASHES[position % len(DASHES)], label=label, zorder=3)
    x, y = points.iloc[:, 0], points.iloc[:, 1].to_numpy(dtype=float)
    for name in log:
        ax.set(**{f"{name}scale": "log"})
        axis = getattr(ax, f"{name}axis")
        axis.set_major_locator(LogLocator(numticks=6))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(LogFormatter(minor_thresholds=(1, 0.4)))
    if x.dtype.kind == "M":
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    crowded = len(points) > 200
    ax.plot(x, y, "ko", ms=1.5 if crowded else None, mew=0, alpha=0.35 if crowded else 1)
    # A high degree can swing far beyond the data, which would then be a flat line.
    scale, (low, high) = ax.yaxis.get_transform(), ax.get_ylim()
    ends = scale.transform([y.min(), y.max()])
    least, most = scale.inverted().transform(
        ends + np.array([-1, 1]) * (np.ptp(ends) / 2 or np.inf)
    )
    ax.set_ylim(max(low, least), min(high, most))
    ax.set(xlabel=str(points.columns[0]), ylabel=str(points.columns[1]))
    ax.legend()
    return ax


@styled
def posterior_by_degree(
    table: pd.DataFrame, criterion: str = "hyper-g", ax: Axes | None = None
) -> Axes:
    """One criterion's posterior from `fit.table`, beside the paper's rule and the prior."""
    ax = axes_or_new(ax)
    table = table.set_index("degree") if "degree" in table else table
    names = list(dict.fromkeys([criterion, PAPER]))
    width = 0.8 / len(names)
    for position, name in enumerate(names):
        centres = table.index + (position - (len(names) - 1) / 2) * width
        label = f"{name} (the paper's)" if name == PAPER else name
        ax.bar(centres, table[f"posterior_{name}"], width, label=label)
    prior = table["prior"] / table["prior"].sum()
    ax.hlines(prior, table.index - 0.45, table.index + 0.45, "black", label="prior", lw=1)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="degree", ylabel="probability", ylim=(0, 1.02))
    ax.legend()
    return ax


@styled
def recovery(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """How often each criterion chose the true degree in a simulation, or missed it either way."""
    ax = axes_or_new(ax)
    outcomes = {"found": "the true degree", "too_low": "too low", "too_high": "too high"}
    left = np.zeros(len(table))
    for (column, label), colour in zip(outcomes.items(), OUTCOME_COLOURS, strict=True):
        ax.barh(table["criterion"], table[column], left=left, color=colour, label=label)
        left = left + table[column].to_numpy()
    ax.set(xlabel="share of data sets", xlim=(0, 1))
    ax.invert_yaxis()
    ax.legend(ncols=3, loc="lower right", bbox_to_anchor=(1, 1), columnspacing=1)
    return ax
