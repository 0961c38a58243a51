"""Figures for the choice among subsets of terms."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from bayesind.plots.style import COLOURS, axes_or_new, make_room, name_ticks, styled

MOST_TERMS = 45


@styled
def inclusion(probabilities: pd.Series, ax: Axes | None = None) -> Axes:
    """`fit.inclusion`, with the most probable terms at the top."""
    ax, leading = _with_terms(ax, probabilities)
    ax.barh(range(len(leading)), leading, color=np.where(leading > 0.5, COLOURS[0], COLOURS[5]))
    ax.axvline(0.5, color="0.6", lw=0.6, zorder=0)
    ax.set(xlabel="probability of being in the model", xlim=(0, 1))
    return ax


@styled
def models(top: pd.DataFrame, probabilities: pd.Series, ax: Axes | None = None) -> Axes:
    """Which terms each model of `fit.top()` has. A model is as wide as it is probable.

    `probabilities` is `fit.inclusion`, which orders the terms.
    """
    used = probabilities.index.isin([term for own in top["terms"] for term in own])
    ax, leading = _with_terms(ax, probabilities[used] if used.any() else probabilities)
    known = top["probability"].notna().all()
    edges = np.append(0, top["probability"].cumsum()) if known else np.arange(len(top) + 1) + 0.5
    inside = np.array([[term in own for own in top["terms"]] for term in leading.index], float)
    colours = ListedColormap(["0.93", COLOURS[0]])
    rows = np.arange(len(leading) + 1) - 0.5
    ax.pcolormesh(edges, rows, inside, cmap=colours, vmin=0, vmax=1, edgecolors="white", lw=0.3)
    ax.locator_params(axis="x", nbins=4)
    ax.set_xlabel(f"the {len(top)} best models, by {'cumulative probability' if known else 'rank'}")
    return ax


def _with_terms(ax: Axes | None, probabilities: pd.Series) -> tuple[Axes, pd.Series]:
    """Axes with the most probable terms down their side, and those terms."""
    ax = axes_or_new(ax)
    leading = probabilities.sort_values(ascending=False, kind="stable")[:MOST_TERMS]
    make_room(ax, len(leading), vertical=True)
    name_ticks(ax.yaxis, list(leading.index), MOST_TERMS, longest=24)
    ax.set_ylim(len(leading) - 0.5, -0.5)
    if len(leading) < len(probabilities):
        ax.set_ylabel(f"the {len(leading)} most probable of {len(probabilities)} terms")
    return ax, leading
