"""A fit as tidy tables, with a row per number and no index, and back again for plots."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from bayesind.overhypotheses.counts.counts import Counts
from bayesind.overhypotheses.results.fit import Fit
from bayesind.overhypotheses.results.kinds import KindsFit
from bayesind.overhypotheses.results.one_kind import OverhypothesisFit

# The probabilities at which alpha's quantiles are stored. They are close together in the tails.
LEVELS = ndtr(np.linspace(-3, 3, 25)).tolist()


def of_overhypothesis(fit: OverhypothesisFit) -> dict[str, pd.DataFrame]:
    """The tables that a run stores for a fit with one kind, by name."""
    beta = {
        name: pd.DataFrame({"mean": fit.beta(name), "sd": fit.beta_sd(name)})
        for name in fit.counts.dimensions
    }
    return {
        "alpha": fit.alpha.reset_index(),
        "alpha_quantiles": _long(fit.alpha_quantiles(LEVELS), "alpha"),
        "beta": stacked(beta, "dimension"),
        **_shared(fit),
    }


def of_kinds(fit: KindsFit) -> dict[str, pd.DataFrame]:
    """The tables that a run stores for a fit of kinds, by name."""
    names, (first, second) = fit.counts.groups, np.triu_indices(len(fit.counts.groups))
    pairs = {"group": names[first], "other": names[second]}
    together = fit.coassignment.to_numpy()[first, second]
    return {
        "partition": fit.partition.reset_index(),
        "members": fit.members,
        "n_kinds": fit.n_kinds.reset_index(),
        "coassignment": pd.DataFrame(pairs | {"probability": together}),
        "group_alpha": _long(fit.alpha, "mean"),
        **_shared(fit),
    }


def of_theta(fit: Fit) -> pd.DataFrame:
    """`theta` in every dimension, beside the share of each value that was `observed`."""
    parts = {}
    for name in fit.counts.dimensions:
        counts = fit.counts.table(name)
        observed = counts.div(counts.sum(axis=1), axis=0).to_numpy().ravel()
        parts[name] = fit.theta(name).assign(observed=observed)
    return stacked(parts, "dimension")


def of_new_groups(fit: Fit, new: Counts) -> dict[str, pd.DataFrame]:
    """The tables that a run stores about groups that were not fitted, by name."""
    tables = {
        "new_groups": fit.log_score(new).reset_index(),
        "new_predictive": _predictions(fit, new),
    }
    if isinstance(fit, KindsFit):
        rows = _long(fit.classify(new), "probability")
        if fit.labels:
            rows.insert(2, "label", np.array([fit.labels.get(k) for k in rows["kind"]], object))
        tables["new_kinds"] = rows.astype({"kind": str})
    return tables


def stacked(parts: Mapping[Any, pd.DataFrame | pd.Series], name: str) -> pd.DataFrame:
    """Tables or series one below the other, with their keys as the column `name`."""
    flat = {key: part.rename(index=str) for key, part in parts.items()}
    return pd.concat(flat, names=[name]).reset_index()


def wide(rows: pd.DataFrame, index: str, columns: str, values: str) -> pd.DataFrame:
    """Pivot a table that has a row for every cell into a matrix, keeping the order of labels."""
    down, across = (pd.Index(rows[name].unique(), name=name) for name in (index, columns))
    return pd.DataFrame(rows[values].to_numpy().reshape(len(down), -1), down, across)


def square(pairs: pd.DataFrame) -> pd.DataFrame:
    """The co-assignment matrix, from its table of pairs."""
    names = pairs["group"].unique()
    matrix, (first, second) = np.empty((len(names),) * 2), np.triu_indices(len(names))
    matrix[first, second] = matrix[second, first] = pairs["probability"].to_numpy()
    return pd.DataFrame(matrix, names, names)


def _long(matrix: pd.DataFrame, name: str) -> pd.DataFrame:
    """A matrix as a table with a row per cell: its two labels, and its number under `name`."""
    down, across = np.indices(matrix.shape).reshape(2, -1)
    labels = {matrix.index.name: matrix.index[down], matrix.columns.name: matrix.columns[across]}
    return pd.DataFrame(labels | {name: matrix.to_numpy().ravel()})


def _predictions(fit: Fit, new: Counts | None = None) -> pd.DataFrame:
    parts = []
    for name in fit.counts.dimensions:
        parts.append(_long(fit.predictive(name, new), "probability"))
        parts[-1].insert(0, "dimension", name)
    return pd.concat(parts, ignore_index=True)


def _shared(fit: Fit) -> dict[str, pd.DataFrame]:
    """The tables that both models have: predictions, a summary, and a sampler's diagnostics."""
    tables = {"predictive": _predictions(fit)}
    summary = {"route": fit.method, "groups": len(fit.counts.groups)}
    if fit.method == "exact":
        summary["log_evidence"] = fit.log_evidence
    else:
        checks = fit.diagnostics
        summary |= {"least_ess": checks["ess"].min(), "largest_r_hat": checks["r_hat"].max()}
        tables["diagnostics"] = checks.reset_index()
    return tables | {"fit": pd.DataFrame([summary])}
