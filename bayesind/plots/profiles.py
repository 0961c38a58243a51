"""Figures of scaling profiles."""

import textwrap

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, NullFormatter

from bayesind.plots.style import axes_or_new, styled

LEGEND_LETTERS = 30


@styled
def scaling(points: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Plot a profile's times against `size`, on log-log axes.

    A solid line is the median time once the code is compiled, with bars for its range. A dotted
    line is the time of the first call, which includes compilation.
    """
    ax = axes_or_new(ax)
    if points["size"].nunique() == 1:  # matplotlib would warn of an axis with no length
        ax.set_xlim(points["size"].min() / 2, points["size"].min() * 2)
    differing = [name for name in ("hardware", "fixed") if points[name].nunique() > 1]
    series = points.sort_values("size").groupby(differing or ["hardware"], sort=False)
    shared = set.intersection(*(set(fixed.split(", ")) for fixed in points["fixed"]))
    for names, rows in series:
        parts = (part for name in names for part in name.split(", ") if part not in shared)
        label = textwrap.fill(", ".join(parts), LEGEND_LETTERS)
        (line,) = ax.loglog(rows["size"], rows["seconds"], "o-", label=label)
        colour = line.get_color()
        ax.vlines(rows["size"], rows["fastest_seconds"], rows["slowest_seconds"], colour)
        ax.loglog(rows["size"], rows["seconds"] + rows["compile_seconds"], ":", color=colour)
    ax.plot([], [], ":", color="grey", label="first call")
    # The usual log labels are mathematical text, which `STYLE` turns off.
    for axis, unit in ((ax.xaxis, ""), (ax.yaxis, "s")):
        axis.set_major_formatter(EngFormatter(unit, sep=" " if unit else ""))
        low, high = axis.get_view_interval()
        axis.set_minor_formatter(NullFormatter())
        if high < 30 * low:
            axis.get_major_locator().set_params(subs=(1, 2, 5))  # type: ignore[call-arg]
    ax.set(xlabel=points["vary"].iloc[0], ylabel="time")
    ax.legend()
    return ax
