"""Figures of argument strengths and of beliefs."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesind.plots.style import COLOURS, axes_or_new, name_ticks, styled

MOST_BARS = 24


@styled
def strengths(result: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Plot `evaluate`'s result: a bar for each of a few arguments, or a histogram of many."""
    ax = axes_or_new(ax)
    rows = result[result.strength.notna()]
    if len(rows) > MOST_BARS or not {"premises", "conclusion"} <= set(rows):
        ax.stairs(*np.histogram(rows.strength, bins=50), fill=True)
        ax.set(xlabel="strength", ylabel="arguments")
        return ax
    positions = np.arange(len(rows))
    ax.barh(positions, rows.strength, label="strength")
    if "baseline" in rows:
        ax.plot(rows.baseline, positions, "D", color=COLOURS[4], label="baseline")
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    labels = [f"{a} → {b}" for a, b in zip(rows.premises, rows.conclusion, strict=True)]
    name_ticks(ax.yaxis, labels, longest=32)
    ax.invert_yaxis()
    ax.set(xlabel="strength", xlim=(0, max(1, rows.strength.max())))
    return ax


@styled
def projection(result: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A heat map of strength by premises and conclusion, as for all one-premise arguments."""
    ax = axes_or_new(ax)
    order = pd.unique(pd.concat([result.premises, result.conclusion]))
    grid = result.pivot_table("strength", "premises", "conclusion")
    grid = grid.loc[*([name for name in order if name in side] for side in map(set, grid.axes))]
    ax.figure.colorbar(ax.imshow(grid.to_numpy(), aspect="auto"), ax=ax, label="strength")
    name_ticks(ax.xaxis, grid.columns, rotation=90)
    name_ticks(ax.yaxis, grid.index)
    ax.set(xlabel="conclusion", ylabel="premises")
    return ax


@styled
def belief(categories: pd.Series, ax: Axes | None = None) -> Axes:
    """Plot `posterior(...).categories`: each category's probability, the highest first."""
    ax = axes_or_new(ax)
    ordered = categories.sort_values(ascending=False, kind="stable")
    ax.stairs(ordered.to_numpy(), np.arange(len(ordered) + 1) - 0.5, fill=True)
    name_ticks(ax.xaxis, ordered.index, rotation=90)
    ax.set(xlabel="category", ylabel="P(has the property)", ylim=(0, 1))
    return ax
