"""Fitting one model to ratings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesind.compute.devices import on_device
from bayesind.compute.precision import in_float64
from bayesind.errors import InputError
from bayesind.induction.arguments.text import ArgumentSource, read_arguments
from bayesind.induction.arguments.vocabulary import Groups, read_groups
from bayesind.induction.baselines import Members
from bayesind.induction.evaluation import evaluate
from bayesind.induction.sampling import Sampling
from bayesind.ratings import link
from bayesind.ratings.correlations import correlations, relative_ranks
from bayesind.ratings.learner import Learner
from bayesind.ratings.link import Strengths
from bayesind.ratings.model import Build, Built, RatingModel
from bayesind.ratings.reading import REVERSED, Columns, read_ratings
from bayesind.tables import TableSource, as_text, fold


@dataclass(frozen=True, eq=False, repr=False)
class RatingFit:
    """A model fitted to ratings. A cell is a combination of values of the `by` columns."""

    parameters: dict[str, Any]
    prior: Built
    """What `build` gives at those parameters."""
    sampling: float
    general: str
    link: pd.DataFrame
    """A row per cell: rating = `intercept` + `slope` (strength / `reference`)^`power`."""
    cells: pd.DataFrame
    """A row per cell: `pearson` and `spearman` on the ratings that were fitted."""
    predictions: pd.DataFrame
    """A row per argument: its `rating`, `strength` and `predicted` rating."""
    notes: tuple[str, ...]
    _by: list[str]
    _groups: Members
    _log_references: np.ndarray

    @in_float64
    def predict(self, arguments: ArgumentSource) -> pd.DataFrame:
        """`evaluate` under the fitted model, with the `predicted` rating of each argument."""
        text, cell = read_arguments(arguments), np.zeros(1, int)
        if self._by:
            if (table := text.table) is None:
                raise InputError(f"Give a table with the columns {self._by}, which pick the link.")
            known = {key: index for index, key in enumerate(_keys(self.link[self._by]))}
            keys = _keys(table.frame()[[table.column(name) for name in self._by]])
            cell = np.array([known.get(key, -1) for key in keys], int)
            if (cell < 0).any():
                raise InputError(
                    f"{table.place(int(cell.argmin()))} is in no cell that was fitted, so it has "
                    "no link. Use evaluate(fit.prior, ...) for its strength."
                )
        by = self._by[0] if isinstance(self.prior, Mapping) else None
        result = evaluate(self.prior, text, self.sampling, self._groups, self.general, by)
        strengths = Strengths.of(result["strength"].to_numpy())
        if "status" in result:
            strengths = strengths._replace(log_size=result["log_strength"].to_numpy())
        intercept, slope, power = self.link[["intercept", "slope", "power"]].to_numpy()[cell].T
        linked = np.asarray(link.linked(strengths, power, self._log_references[cell]))
        return result.assign(predicted=intercept + slope * linked)

    def __repr__(self) -> str:
        fitted = [f"{name} = {np.round(value, 4)}" for name, value in self.parameters.items()]
        heading = ", ".join([*fitted, f"general = {self.general!r}"])
        return "\n".join([heading, self.cells.round(3).to_string(index=False), *self.notes])


@on_device
@in_float64
def fit_ratings(
    build: Build | Built,
    parameters: Mapping[str, Any],
    ratings: TableSource,
    sampling: Sampling = "weak",
    groups: Groups | None = None,
    general: str | None = None,
    by: Columns = None,
    rating: str = "rating",
    bounds: Mapping[str, tuple[float, float]] | None = None,
    *,
    device: str | None = None,
) -> RatingFit:
    """Fit a model's parameters to ratings, by gradients through the exact sums.

    Args:
        build: from a dict of parameters to a prior or a baseline, or to a mapping of them, of which
            the first `by` column picks one for each row.
        parameters: starting values by name, each a number or an array. `theta` is the sampling.
        ratings: arguments as `evaluate` takes them in a table, with a column of ratings in which
            more is stronger. Rows that repeat an argument within a cell are averaged.
        sampling: as in `evaluate`, where `theta` is not fitted.
        groups: as in `evaluate`.
        general: "all" or "share"; by default, whichever fits better.
        by: columns that split the ratings into cells, each with its own intercept and slope.
        rating: the column of ratings.
        bounds: (low, high) by name. By default a parameter stays on its side of 0, 1/2 and 1
            wherever `build` refuses to cross them, so rates and probabilities need none.
        device: "cpu", "gpu" or one such as "gpu:0"; by default the best that JAX finds.
    """
    model = RatingModel(build, parameters, sampling, general, bounds)
    read, members = read_ratings(ratings, rating, by), read_groups(groups)
    learned = Learner(model, read, members).fit(np.ones(len(read), bool))
    fitted, power = learned.parameters, learned.power
    log_references = np.full(len(read.cells), -np.inf)
    np.maximum.at(log_references, read.cell, learned.strengths.log_size)
    log_references[np.isneginf(log_references)] = 0.0
    linked = np.asarray(link.linked(learned.strengths, power, log_references[read.cell]))
    ranks, rows = relative_ranks(learned.strengths, read.cell), []
    for cell in range(len(read.cells)):
        x, rank, y = (values[read.cell == cell] for values in (linked, ranks, read.values))
        pearson, spearman = correlations(x, rank, y)
        slope = pearson * y.std() / x.std() if pearson > 0 else 0.0
        rows.append((y.mean() - slope * x.mean(), slope, len(y), pearson, spearman))
    intercepts, slopes, sizes, pearsons, spearmans = map(np.array, zip(*rows, strict=True))
    notes = [*read.notes, *learned.notes]
    if not slopes.all():
        flat = "Where ratings do not rise with strength, the link is flat: see `slope`."
        notes.append(f"{flat} {REVERSED}")
    predicted = intercepts[read.cell] + slopes[read.cell] * linked
    references = np.exp(log_references)
    return RatingFit(
        fitted,
        model.prior(fitted),
        model.theta(fitted),
        learned.general,
        read.cells.assign(intercept=intercepts, slope=slopes, reference=references, power=power),
        read.cells.assign(arguments=sizes, pearson=pearsons, spearman=spearmans),
        read.frame().assign(strength=learned.strengths.values, predicted=predicted),
        tuple(notes),
        list(read.cells),
        members,
        log_references,
    )


def _keys(cells: pd.DataFrame) -> list[tuple[str, ...]]:
    """Each row's values as normalised text, so that a new argument can be matched to its cell."""
    columns = (map(fold, as_text(values).fillna("")) for _, values in cells.items())
    return list(zip(*columns, strict=True))
