"""Draw the figure of docs/overhypotheses.md."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.special import ndtr

import bayesind as bi

HERE = Path(__file__).parent
plots = bi.plots.overhypotheses

values = {"shape": 10, "texture": 10, "colour": 10, "size": 2}
fit = bi.fit_overhypothesis(
    bi.Counts.from_observations(HERE / "shape-bias.csv", "category", values), rate=1
)
options = {"shape": (5, 10, 10, 1), "texture": (6, 9, 10, 1), "colour": (6, 10, 9, 1)}
values = {"shape": 10, "material": 10, "size": 2, "solidity": None}
kinds = bi.fit_kinds(bi.Counts.from_observations(HERE / "solids.csv", "category", values), rate=1)

with plt.rc_context({"font.size": 8, "axes.spines.top": False, "axes.spines.right": False}):
    figure, axes = plt.subplots(1, 3, figsize=(9, 2.7), layout="constrained")
    plots.alpha(fit.alpha_quantiles(ndtr(np.linspace(-3, 3, 60))), ax=axes[0])
    plots.choices(fit.choose((5, 9, 9, 1), options), ax=axes[1])
    plots.coassignment(kinds.coassignment, ax=axes[2])
    titles = ["Shape is uniform within categories", "So a new name goes by shape"]
    for ax, title in zip(axes, [*titles, "Solids (1, 2) and non-solids (3, 4)"], strict=True):
        ax.set_title(title)
    figure.savefig(HERE.parents[1] / "docs" / "figures" / "overhypotheses.png", dpi=150)
