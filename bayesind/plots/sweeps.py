"""Plots of any tidy table, such as a sweep's: one column against another, split by a third."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable, viridis  # type: ignore[attr-defined]
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator

from bayesind.errors import InputError, suggestion
from bayesind.plots.style import COLOURS, axes_or_new, name_ticks, styled

MARKERS = "os^Dv<>P"
MOST_MARKED, MOST_POINTS, MOST_SERIES, MOST_BARS = 30, 300, 25, 100
# How many letters fit side by side in a figure of the usual width.
ROOM_FOR_NAMES, ROOM_FOR_LEGEND = 44, 56


@styled
def lines(
    table: pd.DataFrame, x: str, y: str, by: str | None = None, ax: Axes | None = None
) -> Axes:
    """Plot `y` against `x`, with a line for each value of `by`.

    Rows that share a point are drawn as their mean, with a band for their range.
    """
    ax = axes_or_new(ax)
    _check_columns(table, x, y, by)
    numeric = table[x].dtype.kind in "iuf"
    places = _on_number_axis(table[x], ax) if numeric else _on_name_axis(table, x, y, ax)
    series = list(_series(table, places, y, by, ax))
    for at, (name, colour, points) in enumerate(series):
        marker = MARKERS[at % len(MARKERS)] if len(points) <= MOST_MARKED else ""
        ax.plot(points.index, points["mean"], color=colour, marker=marker, label=name)
        if len(series) <= len(COLOURS) and (points["min"] < points["max"]).any():
            ax.fill_between(points.index, "min", "max", data=points, color=colour, alpha=0.2, lw=0)
    return _labelled(ax, x, y, by, [points for *_, points in series])


@styled
def bars(
    table: pd.DataFrame, x: str, y: str, by: str | None = None, ax: Axes | None = None
) -> Axes:
    """A bar for each value of `by` at each value of `x`; where that is too many to see, lines."""
    _check_columns(table, x, y, by)
    if table[x].nunique() * (table[by].nunique() if by else 1) > MOST_BARS:
        return lines(table, x, y, by, ax)
    ax = axes_or_new(ax)
    series = list(_series(table, _on_name_axis(table, x, y, ax), y, by, ax))
    width = 0.8 / max(len(series), 1)
    for at, (name, colour, points) in enumerate(series):
        centres = points.index + (at - (len(series) - 1) / 2) * width
        ax.bar(centres, points["mean"], width, color=colour).set_label(name)
        ax.vlines(centres, points["min"], points["max"], color="black", linewidth=0.8)
    return _labelled(ax, x, y, by, [points for *_, points in series])


def _check_columns(table: pd.DataFrame, *columns: str | None) -> None:
    for column in columns:
        if column is not None and column not in table:
            raise InputError(f"The table has no column {column!r}. {suggestion(column, table)}")


def _on_number_axis(values: pd.Series, ax: Axes) -> np.ndarray:
    """Choose a scale for a numeric x axis, and return each row's position on it.

    Values that span decades get a log scale. More than `MOST_POINTS` distinct values are rounded
    into that many bins.
    """
    places = values.to_numpy(dtype=float, na_value=np.nan)
    distinct = np.unique(places[np.isfinite(places)])
    if len(distinct) > MOST_POINTS:
        step = (distinct[-1] - distinct[0]) / MOST_POINTS
        return distinct[0] + np.round((places - distinct[0]) / step) * step
    wide = len(distinct) > 2 and 0 < 30 * distinct[0] <= distinct[-1]
    if wide and np.median(distinct) < distinct[-1] / 4:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")  # the usual labels need math text, which is off
        ax.tick_params(axis="x", which="minor", labelbottom=False)
    elif values.dtype.kind in "iu":
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    return places


def _ordered(table: pd.DataFrame, column: str, y: str) -> tuple[np.ndarray, pd.Index]:
    """Number a column's distinct values: return each row's number, and the values in that order.

    Numbers are sorted, and names keep their order of appearance. More than `MOST_BARS` names are
    sorted by their mean y, so that neighbours which are later averaged together are alike.
    """
    numeric = table[column].dtype.kind in "iuf"
    codes, names = pd.factorize(table[column], sort=numeric, use_na_sentinel=False)
    if numeric or len(names) <= MOST_BARS:
        return codes, names
    order = np.argsort(table[y].groupby(codes).mean().to_numpy(dtype=float, na_value=np.nan))
    return np.argsort(order)[codes], names[order]


def _on_name_axis(table: pd.DataFrame, x: str, y: str, ax: Axes) -> np.ndarray:
    """Label the x axis with names, and return each row's position on it.

    If there are more than `MOST_POINTS` names, neighbours share a position.
    """
    places, names = _ordered(table, x, y)
    crowded = len(names) * max((len(str(name)) + 1 for name in names[:50]), default=0)
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    name_ticks(ax.xaxis, names, 16, **(slanted if crowded > ROOM_FOR_NAMES else {}))
    step = -(-len(names) // MOST_POINTS) or 1
    return places // step * step


def _series(
    table: pd.DataFrame, places: np.ndarray, y: str, by: str | None, ax: Axes
) -> Iterator[tuple[str, object, pd.DataFrame]]:
    """Yield a name, a colour and a table for each value of `by`.

    The table has the mean, minimum and maximum of `y` at each position along the x axis.
    """
    values = pd.Series(table[y].to_numpy(dtype=float, na_value=np.nan))
    codes, names = (np.zeros(len(table), int), [""]) if by is None else _ordered(table, by, y)
    colours: list[object] = list(COLOURS)
    if len(names) > len(COLOURS):  # too many for a legend, so a colour bar names them
        scale = ScalarMappable(Normalize(0, len(names) - 1), viridis)
        name_ticks(ax.figure.colorbar(scale, ax=ax, label=by).ax.yaxis, names, 8)
        step = -(-len(names) // MOST_SERIES)
        codes, colours = codes // step * step, list(scale.to_rgba(np.arange(len(names))))
    points = values.groupby([codes, places]).agg(["mean", "min", "max"])
    for code, own in points.groupby(level=0):
        name = str(names[code])
        yield name if len(name) <= 24 else f"{name[:23]}…", colours[code], own.droplevel(0)


def _labelled(ax: Axes, x: str, y: str, by: str | None, series: list[pd.DataFrame]) -> Axes:
    """Add the axis labels, and a legend if there are few enough series for one."""
    ranged = any((points["min"] < points["max"]).any() for points in series)
    pooled = "mean and range" if len(ax.collections) else "mean"
    ax.set(xlabel=x, ylabel=f"{y} ({pooled})" if ranged else y)
    if by is not None and 0 < len(series) <= len(COLOURS):
        # Handles are passed, as matplotlib would leave out a name that starts with an underscore.
        handles = (ax.containers or ax.lines)[-len(series) :]
        names = [str(handle.get_label()) for handle in handles]
        widths = [len(name) + 6 for name in names]  # in letters, with the handle
        across = len(names) if sum(widths) <= ROOM_FOR_LEGEND else ROOM_FOR_LEGEND // max(widths)
        layout = {"ncols": across, "columnspacing": 1, "handlelength": 1.4, "borderaxespad": 0}
        ax.legend(handles, names, title=by, loc="lower center", bbox_to_anchor=(0.5, 1), **layout)
    return ax
