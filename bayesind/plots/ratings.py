"""Figures of how well models predict ratings."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesind.errors import InputError, check_choice
from bayesind.plots.style import COLOURS, axes_or_new, name_ticks, styled

# Each correlation's column, vertical offset, marker and colour.
CORRELATIONS = (("spearman", -0.15, "o", COLOURS[0]), ("pearson", 0.15, "D", COLOURS[1]))
MOST_VECTOR_POINTS = 5000  # more points are drawn as pixels, which keeps an SVG file small


@styled
def correlations(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """`compare(...).table`: each model's correlations, with their intervals."""
    _check_table("table", table, "spearman_lower")
    ax = axes_or_new(ax)
    for name, shift, marker, colour in CORRELATIONS:
        rows = np.arange(len(table)) + shift
        ax.hlines(rows, table[f"{name}_lower"], table[f"{name}_upper"], colour)
        ax.plot(table[name], rows, marker, color=colour, label=name.capitalize())
    name_ticks(ax.yaxis, table["model"].tolist(), longest=28)
    ax.set(xlabel="correlation with held-out ratings", ylim=(len(table) - 0.5, -0.5))
    ax.grid(axis="x", linewidth=0.3)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return ax


@styled
def scatter(predictions: pd.DataFrame, model: str | None = None, ax: Axes | None = None) -> Axes:
    """Plot ratings against the `predictions` of `fit_ratings`, or of one model of `compare`.

    `compare` standardises its predictions within each cell of its `by` columns. If there are
    several cells, the ratings are standardised in the same way, so that all cells share one scale.
    """
    _check_table("predictions", predictions, "rating")
    rows, ratings, labels = predictions, predictions["rating"], ["predicted rating", "rating"]
    if "model" in rows:
        names = rows["model"].unique().tolist()
        rows = rows[rows["model"] == check_choice("model", model or names[0], names)]
        ratings, labels[0] = rows["rating"], "standardised prediction"
        if by := list(rows.columns[1 : rows.columns.get_loc("premises")]):
            cells = ratings.groupby([rows[column] for column in by])
            if cells.ngroups > 1:
                ratings = (ratings - cells.transform("mean")) / cells.transform("std", ddof=0)
                labels[1] = "rating, standardised in its cell"
    ax = axes_or_new(ax)
    predicted = rows["score" if "model" in rows else "predicted"]
    opacity = min(0.9, max(0.1, 12 / len(rows) ** 0.5))
    as_pixels = len(rows) > MOST_VECTOR_POINTS
    ax.plot(predicted, ratings, "o", alpha=opacity, markeredgewidth=0, rasterized=as_pixels)
    ax.set(xlabel=labels[0], ylabel=labels[1])
    return ax


def _check_table(name: str, table: object, column: str) -> None:
    if not isinstance(table, pd.DataFrame) or column not in table:
        raise InputError(f"{name} must be a result's `.{name}`, with its column {column!r}.")
