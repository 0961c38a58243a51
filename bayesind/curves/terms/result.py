"""The result of `fit_terms`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float

from bayesind.compute import sizes
from bayesind.compute.precision import in_float64
from bayesind.curves import checks, digits
from bayesind.curves.checks import Check
from bayesind.curves.columns import read_column, read_columns
from bayesind.curves.criteria import Criterion, Summary
from bayesind.curves.prediction import PREDICTED, Predictive
from bayesind.curves.terms.best import BEST, BestModel
from bayesind.curves.terms.coefficients import Coefficients, averaged
from bayesind.curves.terms.design import Design
from bayesind.curves.terms.exact import ExactModels
from bayesind.curves.terms.reading import as_table
from bayesind.curves.terms.regressions import Regressions, columns_and_constant, impossible_terms
from bayesind.curves.terms.sampler import SampledModels
from bayesind.errors import InputError, check_integer, check_number, listing
from bayesind.tables import open_table

MOST_LISTED = 100_000
# An interval mixes at most so many models, and fewer if they are large.
MOST_MIXED, FEWEST_MIXED = 4096, 128


@dataclass(frozen=True, eq=False, repr=False)
class TermsFit:
    """The posterior over subsets of the terms, and averages over it."""

    method: str
    """The route that ran."""
    prior: str
    left_out: int
    """How many rows were left out, for a missing value or a weight of 0."""
    gaps: dict[str, int]
    """How many values are missing in each column that lacks any, the most first."""
    unused: list[str]
    """Columns of text that never repeats, which name the rows and are no terms."""
    _design: Design
    _criterion: Criterion
    _models: ExactModels | SampledModels

    @property
    def criterion(self) -> str:
        return self._criterion.name

    @property
    def rows(self) -> int:
        return len(self._design.y.values)

    @property
    def log_evidence(self) -> float:
        """The log Bayes factor of all the models, under their prior, against a constant.

        The sampler's is an estimate, or NaN where bridge sampling finds too little overlap.
        """
        return float(self._models.log_evidence)

    @cached_property
    def inclusion(self) -> pd.Series:
        """Each term's posterior probability of being in the model."""
        terms = self._design.terms
        found = dict(zip(terms.free, self._models.inclusion.clip(0, 1), strict=True))
        names = pd.Index([term.name for term in terms.listed], name="term")
        return pd.Series([found.get(term, 1.0) for term in terms.listed], names, name="inclusion")

    @cached_property
    def size(self) -> pd.Series:
        """The probability of each number of terms, those of `always` included."""
        terms = self._design.terms
        numbers = pd.RangeIndex(len(terms.fixed), len(terms.listed) + 1, name="size")
        return pd.Series(self._models.size, numbers, name="probability")

    @property
    def diagnostics(self) -> pd.DataFrame:
        """For a sampler, each checked quantity's `mean`, `mcse`, `ess` and `r_hat`."""
        if not isinstance(self._models, SampledModels):
            raise InputError('The exact route has no diagnostics. They are for method="gibbs".')
        return self._models.diagnostics.drop(columns="divergences")

    @cached_property
    def checks(self) -> pd.DataFrame:
        """Each way in which the data may contradict the model: `passed`, `finding`, `remedy`."""
        return checks.as_table([*self._best.checks(), *self._impossible()])

    def top(self, k: int = 10) -> pd.DataFrame:
        """The k most probable models, by `rank`; from the sampler, the best that it met.

        `terms` lists each one's terms, `model` is their sum as text, and `log_bayes_factor` is
        against a constant.
        """
        models, logs = self._models.top(check_integer("k", k, 1, MOST_LISTED))
        terms = self._design.terms
        names = list(map(terms.names_in, models))
        columns = {
            "model": list(map(terms.describe, names)),
            "probability": np.exp(logs - self.log_evidence).clip(max=1),
            "size": list(map(len, names)),
            "log_bayes_factor": logs - terms.log_prior_of(models, self.prior),
            "terms": names,
        }
        return pd.DataFrame(columns, pd.RangeIndex(1, len(logs) + 1, name="rank"))

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """Each coefficient's posterior `mean` and `sd` in your units, averaged over the models.

        It counts as 0 in a model that lacks its term.
        """
        (mean, sd), (names, linear) = self._averaged, self._design.to_users_units()
        return pd.DataFrame({"mean": linear @ mean, "sd": sd}, pd.Index(names, name="column"))

    @cached_property
    def equation(self) -> pd.DataFrame:
        """`coefficients` as text, with the digits that they need to reproduce the predictions."""
        design, own = self._design, self.coefficients
        spread = design.y_units.scale[0] / np.sqrt(self.rows)
        noise, mean = spread * np.sqrt(self._best.regressions.sse[BEST]), own["mean"].to_numpy()
        count = digits.digits_needed(mean, design.largest_values(), noise, spread)
        columns = {
            "mean": digits.as_text(mean, count),
            "sd": digits.as_text(own["sd"].to_numpy(), 3),
        }
        return pd.DataFrame({"column": own.index} | columns)

    def predict(
        self, new: Any, level: float = 0.95, *, weights: Any = None, force: bool = False
    ) -> pd.DataFrame:
        """A new y for each row of a table: its `mean`, and its interval `lower` to `upper`.

        They are averaged over the models. A new y has the mean weight, unless `weights` gives
        others or names their column. A prediction that hangs on single points is refused, unless
        `force` is true.
        """
        level, design = check_number("level", level, 0, 1, strict=True), self._design
        table = open_table(as_table(new), "new")
        fitted = design.terms.variables
        kinds = {table.column(own.name): own.levels is not None for own in fitted}
        given = list(read_columns(table, kinds).values())
        values = [own.like(variable) for own, variable in zip(given, fitted, strict=True)]
        if isinstance(weights, str):
            weights = read_column(table, weights)
        weight = design.weights.of_new(weights, len(table.cells))
        regressions, shares, predictive = self._mixture
        (intercept, *slopes), best, runs = self._averaged.standard, self._best, []
        doubtful = np.zeros(len(weight), bool)
        for some in sizes.batches(len(weight), regressions.columns.size + 1000, sizes.MEMORY):
            with np.errstate(over="ignore", invalid="ignore"):
                rows = design.standard([*(own[some] for own in values), 0 * weight[some]])
                at = regressions.evaluate(rows)
                ends, usual = predictive.intervals(shares, at, level, weight[some])
                mean = (intercept + rows[:, :-1] @ slopes) * design.y_units.scale
                inside = np.all([v.spans(x[some]) for v, x in zip(fitted, values, strict=True)], 0)
                if not force:
                    rivals = best.regressions.evaluate(rows)
                    doubtful[some] = best.verdict.doubts(
                        rivals, mean, usual, inside, design.y_units
                    )
            runs.append(np.column_stack([mean, ends]))
        if doubtful.any():
            best.verdict.refuse(doubtful, table.place)
        found = design.y.original(np.concatenate(runs))
        for row in np.flatnonzero(~np.isfinite(found).all(axis=1))[:1]:
            raise InputError(f"{table.place(row)}: the prediction overflows. Stay nearer the data.")
        return pd.DataFrame(found, table.cells.index, PREDICTED)

    def __repr__(self) -> str:
        rows = f"{self.rows:,} rows" + f" ({self.left_out:,} left out)" * bool(self.left_out)
        likely = self._design.terms.describe(self.inclusion.index[self.inclusion > 0.5])
        terms = f"{len(self.inclusion)} terms, {self.criterion}, {self.method}"
        summary = f"TermsFit({rows}, {terms}; more likely in than out: {likely})"
        return checks.after_failures(self.checks, summary)

    def _impossible(self) -> list[Check]:
        """A term that no model can hold has an inclusion of 0, which is no evidence against it."""
        if not (names := impossible_terms(self._design, self._models.inclusion)):
            return []
        finding = f"No model can hold {listing(names)}, whose columns are constant or dependent."
        remedy = "If a level, or a pair of levels, has hardly any rows, pool it or drop those rows."
        return [Check("impossible terms", False, finding, remedy)]

    @cached_property
    def _best(self) -> BestModel:
        return BestModel.of(self._design, self._criterion, self.prior, self._models.top)

    @cached_property
    @in_float64
    def _averaged(self) -> Coefficients:
        return averaged(self._design, self._criterion, self._models, self._best.slopes)

    @cached_property
    def _mixture(self) -> tuple[Regressions, Float[np.ndarray, "model 1"], Predictive]:
        """Models that stand for the posterior, their shares, and what each predicts."""
        design, typical = self._design, np.count_nonzero(self._best.slopes) + 8
        most = int(np.clip(sizes.MEMORY // typical**2, FEWEST_MIXED, MOST_MIXED))
        models, shares = self._models.weighted(most)
        own = Regressions.of(design, columns_and_constant(design, models))
        unexplained, exact, mean_part = own.summary
        summary = Summary(unexplained[1:], exact[1:], mean_part)
        predictive = Predictive.of(
            self._criterion.at(own.sizes[1:]), summary, np.ones(1), design.y_units
        )
        return own, shares[:, None], predictive
