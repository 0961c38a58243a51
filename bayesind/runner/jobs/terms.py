"""Choosing among the regressions on every subset of a file's columns."""

import numpy as np
import pandas as pd

from bayesind.curves import TermsFit, fit_terms
from bayesind.curves.terms.fit import check_settings
from bayesind.curves.terms.result import MOST_LISTED
from bayesind.errors import check_integer, listing
from bayesind.inference.convergence import DEFAULT_TIME_LIMIT, check_time_limit
from bayesind.runner.config.schemas import TableFile, with_declarations
from bayesind.runner.job import Display, Outcome, Tables, drawing
from bayesind.runner.jobs.regression import RegressionJob
from bayesind.runner.reuse import reuse
from bayesind.tables import open_table

MOST_SHOWN = 5
NOT_OF_THE_FIT = {"data", "device", "level", "force", "predict", "top"}


class TermsJob(RegressionJob):
    """Which of many terms belong in a regression."""

    y: str | None = None
    """The column to explain; by default, the one named y."""
    terms: list[str] | None = None
    """The columns that may explain it; by default, all the others."""
    always: str | list[str] = []  # noqa: RUF012 (pydantic copies defaults)
    """Terms that every model has."""
    categorical: str | list[str] = []  # noqa: RUF012
    """Columns of numbers that are only codes for levels."""
    degree: int = 1
    """The highest power of each numeric column."""
    interactions: bool = False
    """Whether to offer the product of each two columns."""
    prior: str = "beta-binomial"
    """beta-binomial (each number of terms is equally likely), uniform, or simplicity."""
    method: str = "auto"
    """`auto`, `exact` or `gibbs`."""
    seed: int = 0
    """The sampler's seed."""
    time_limit: float = DEFAULT_TIME_LIMIT
    """The seconds after which a sampler that has not passed its checks gives up."""
    top: int = 30
    """How many of the most probable models to list."""
    predict: TableFile | None = None
    """A table of rows for which to predict y. The predictions are then the main table."""

    def check(self) -> None:
        super().check()
        rule = self.criterion, self.prior, self.method, self.seed, self.g, self.tau
        check_settings(self.degree, self.interactions, *rule)
        check_time_limit(self.time_limit)
        check_integer("top", self.top, 1, MOST_LISTED)

    def run(self) -> Outcome:
        data = reuse(open_table, with_declarations(self.data), "data")
        new = self.predict and open_table(with_declarations(self.predict), "predict")
        fit = fit_terms(data, **self.model_dump(exclude=NOT_OF_THE_FIT))
        tables = {}
        if new:
            weights = self.weights if new.find(self.weights) is not None else None
            found = fit.predict(new, self.level, weights=weights, force=self.force)
            tables["predictions"] = pd.concat([new.frame(), _apart(found, new.cells)], axis=1)
        top = fit.top(self.top).reset_index()
        pairs = top[["rank", "terms"]].explode("terms").dropna().rename(columns={"terms": "term"})
        tables |= {
            "inclusion": fit.inclusion.reset_index(),
            "models": top.drop(columns="terms"),
            "model_terms": pairs.astype({"term": "str"}).reset_index(drop=True),
            "coefficients": fit.coefficients.reset_index(),
            "equation": fit.equation,
            "size": fit.size.reset_index(),
            "checks": fit.checks,
            "fit": _summary(fit),
        }
        if fit.method != "exact":
            tables["diagnostics"] = fit.diagnostics.reset_index()
        notes = self._first_notes(fit.checks, fit.rows, fit.left_out, fit.gaps)
        notes += [f"Left out {listing(fit.unused)}: text that never repeats is no term."] * bool(
            fit.unused
        )
        return Outcome(tables, (*notes, f"The method was {fit.method}."))

    def display(self, tables: Tables) -> Display:
        inclusion, models = tables["inclusion"].set_index("term")["inclusion"], tables["models"]
        shown = self._failed(tables) | {
            "Probability that each term is in": inclusion.sort_values(
                ascending=False, kind="stable"
            ).to_frame(),
            "The most probable models": models[["rank", "probability", "model"]][:MOST_SHOWN],
            "Coefficients, averaged over the models": tables["equation"],
            "Fit": tables["fit"],
        }
        if "predictions" in tables:
            shown[f"Predictions, with {100 * self.level:g}% intervals"] = tables[
                "predictions"
            ].iloc[:, -3:]
        members = tables["model_terms"].groupby("rank")["term"].agg(tuple).to_dict()
        top = models.set_index("rank").assign(
            terms=[members.get(rank, ()) for rank in models["rank"]]
        )
        figures = {
            "Probability that each term is in": drawing("terms:inclusion", inclusion),
            "The most probable models": drawing("terms:models", top, inclusion),
        }
        return Display(shown, figures)


def _apart(predictions: pd.DataFrame, given: pd.DataFrame) -> pd.DataFrame:
    """The predictions, under names that the user's own columns do not have."""
    while predictions.columns.isin(given.columns).any():
        predictions = predictions.add_prefix("predicted_")
    return predictions.reset_index(drop=True)


def _summary(fit: TermsFit) -> pd.DataFrame:
    found = {"route": fit.method, "rows": fit.rows, "left_out": fit.left_out}
    found |= {"mean_size": np.dot(fit.size.index, fit.size), "log_evidence": fit.log_evidence}
    if fit.method != "exact":
        found["least_ess"] = fit.diagnostics["ess"].min()
        found["largest_r_hat"] = fit.diagnostics["r_hat"].max()
    return pd.DataFrame([found])
