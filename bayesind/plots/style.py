"""The style of every figure: colour-blind safe, and legible at a paper's column width."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.axis import Axis

P = ParamSpec("P")

# Okabe and Ito's palette.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
# A figure of the usual size can show the few. Up to the most, it grows by so much for each name.
FEW_NAMES, MOST_NAMES, NAME_INCHES = 24, 150, 0.09
STYLE: Any = {
    "figure.figsize": (3.5, 2.7),
    "figure.constrained_layout.use": True,
    "savefig.dpi": 200,
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": mpl.rcsetup.cycler(color=COLOURS),
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "image.cmap": "viridis",
    "text.parse_math": False,  # a name with dollar signs stays a name
}


def styled(plot: Callable[P, Axes]) -> Callable[P, Axes]:
    """Make a plot draw in `STYLE`, and leave the caller's matplotlib settings as they are."""

    @functools.wraps(plot)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> Axes:
        with mpl.rc_context(STYLE):
            return plot(*args, **kwargs)

    return wrapped


def axes_or_new(ax: Axes | None) -> Axes:
    """The given axes, or those of a new figure. pyplot is imported only in the second case."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots()[1]


def name_ticks(
    axis: Axis, names: Sequence[object], most: int = 24, longest: int = 18, **text: Any
) -> None:
    """Label positions 0, 1, ... with names: shortened, and thinned out when there are many."""
    shown = range(0, len(names), max(1, -(-len(names) // most)))
    labels = [str(names[position]) for position in shown]
    labels = [label if len(label) <= longest else f"{label[: longest - 1]}…" for label in labels]
    axis.set_ticks(shown, labels, fontsize=6 if len(shown) > 12 else None, **text)


def make_room(ax: Axes, names: int, vertical: bool = False) -> int:
    """Enlarge a figure that holds only this plot to fit its names, and say how many it can show."""
    figure, place = ax.get_figure(root=True), ax.get_subplotspec()
    alone = place is not None and place.get_topmost_subplotspec().get_geometry()[:2] == (1, 1)
    if figure is None or not alone or not FEW_NAMES < names <= MOST_NAMES:
        return FEW_NAMES
    size = figure.get_size_inches()
    size[int(vertical)] = max(size[int(vertical)], NAME_INCHES * names + 1.6 - 0.6 * vertical)
    figure.set_size_inches(size[0], size[1])
    return names
