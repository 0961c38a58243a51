"""Figures of overhypotheses and kinds."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesind.plots.style import COLOURS, axes_or_new, make_room, name_ticks, styled

MOST_BARS = 40
LINE_STYLES = ("-", "--", ":", "-.")  # dimensions often coincide, and must still be told apart


@styled
def alpha(quantiles: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The posterior density of log alpha in each dimension, from `fit.alpha_quantiles`."""
    ax = axes_or_new(ax)
    levels, lines, names = quantiles.columns.to_numpy(float), [], []
    for place, (name, row) in enumerate(quantiles[: len(COLOURS)].iterrows()):
        points, style = row.to_numpy(float), LINE_STYLES[place % len(LINE_STYLES)]
        if (np.diff(points) > 0).all():
            density = np.gradient(levels) / np.gradient(np.log10(points))
            lines += ax.plot(points, density, style, color=COLOURS[place])
        else:  # a fixed alpha
            lines.append(ax.axvline(np.median(points), linestyle=style, color=COLOURS[place]))
        names.append(str(name))
    ax.set(xscale="log", ylim=(0, None), ylabel="posterior density per decade")
    # The default labels are mathtext, which `STYLE` turns off.
    ax.xaxis.set_major_formatter("{x:g}")
    low, high = ax.get_xlim()
    ax.xaxis.set_minor_formatter("{x:g}" if high < 12 * low else "")
    ax.set_xlabel("alpha (small: uniform within groups)")
    if len(lines) > 1:
        title = f"the first {len(lines)} of {len(quantiles):,}"
        ax.legend(lines, names, title=title if len(quantiles) > len(lines) else None)
    return ax


@styled
def beta(mean: pd.Series, sd: pd.Series | None = None, ax: Axes | None = None) -> Axes:
    """Plot `fit.beta()` as bars, with `fit.beta_sd()` as error bars if it is given.

    If there are more than `MOST_BARS` values, only the commonest are shown.
    """
    ax = axes_or_new(ax)
    many = len(mean) > MOST_BARS
    shown = mean.nlargest(MOST_BARS) if many else mean
    errors = None if sd is None else sd[shown.index]
    ax.bar(range(len(shown)), shown, yerr=errors, error_kw={"linewidth": 0.8})
    _label_x_axis(ax, shown.index)
    ax.set_xlabel(f"the {MOST_BARS} commonest of {len(mean):,} values" if many else "value")
    ax.set(ylim=(0, None), ylabel="beta: posterior mean" + (" ± sd" if sd is not None else ""))
    return ax


@styled
def predictive(predictions: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A heat map of `fit.predictive()`: the distribution of each group's next observation."""
    return _heat_map(predictions, "value", "probability of the next observation", ax)


@styled
def shrinkage(theta: pd.DataFrame, observed: pd.Series, ax: Axes | None = None) -> Axes:
    """Each group's `fit.theta()` with its interval, beside the share that was `observed` in it.

    Both are indexed by group and value. The first value is drawn, with the groups in order.
    """
    ax, value = axes_or_new(ax), theta.index[0][1]
    rows = theta.assign(observed=observed).xs(value, level=1).sort_values(["mean", "observed"])
    at, size = np.arange(len(rows)), 3.5 if len(rows) <= MOST_BARS else 1.5
    ax.vlines(at, rows["lower"], rows["upper"], color=COLOURS[5], linewidth=size / 3)
    ax.plot(at, rows["mean"], "o", markersize=size, label="posterior mean and 95% interval")
    ax.plot(at, rows["observed"], "x", markersize=size, label="observed")
    _label_x_axis(ax, rows.index)
    ax.set(xlabel="group", ylabel=f"share of {value}")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return ax


@styled
def choices(chosen: pd.Series | pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Plot the result of `choose` as bars.

    Several results can be given as one table with the columns `choice`, `option` and `probability`.
    """
    ax = axes_or_new(ax)
    rows = chosen.reset_index().assign(choice="") if isinstance(chosen, pd.Series) else chosen
    options, asked = (pd.Index(rows[name].unique()) for name in ("option", "choice"))
    width, bars = 0.8 / len(asked), []
    for place, name in enumerate(asked):
        own = rows[rows["choice"] == name]
        centres = options.get_indexer(own["option"]) + width * (place + 0.5) - 0.4
        bars.append(ax.bar(centres, own["probability"], width))
    _label_x_axis(ax, options)
    ax.set(ylim=(0, 1), xlabel="option", ylabel="probability of being chosen")
    if len(asked) > 1:
        ax.legend(bars, asked.map(str))
    return ax


@styled
def coassignment(
    matrix: pd.DataFrame, partition: pd.Series | None = None, ax: Axes | None = None
) -> Axes:
    """`kinds.coassignment`, with groups sorted by `kinds.partition` if that is given."""
    if partition is not None:
        order = np.argsort(partition.to_numpy(), kind="stable")
        matrix = matrix.iloc[order, order]
    return _heat_map(matrix, "group", "probability of sharing a kind", ax)


def _heat_map(matrix: pd.DataFrame, xlabel: str, label: str, ax: Axes | None) -> Axes:
    """Draw probabilities with a row for each group. `label` goes on the colour bar."""
    ax = axes_or_new(ax)
    image = ax.imshow(matrix.to_numpy(float), vmin=0, vmax=1, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label=label, shrink=min(1, 30 / len(matrix) + 0.2))
    _label_x_axis(ax, matrix.columns)
    name_ticks(ax.yaxis, list(matrix.index), make_room(ax, len(matrix), vertical=True))
    ax.set(xlabel=xlabel, ylabel="group")
    return ax


def _label_x_axis(ax: Axes, names: pd.Index) -> None:
    """Put names along the x axis, turned upright if they would overlap."""
    crowded = len(names) * max(len(str(name)) + 1 for name in names) > 40
    name_ticks(ax.xaxis, list(names), make_room(ax, len(names)), rotation=90 * crowded)
