"""Choosing among curves for the x and y in a file."""

import datetime

import numpy as np
import pandas as pd

from bayesind.curves import CurveFit, fit_curve, inputs
from bayesind.curves.columns import Column, names_in
from bayesind.curves.polynomials.degrees import (
    are_default,
    highest_by_default,
    make_criterion,
    possible_degrees,
)
from bayesind.curves.reading import read_points
from bayesind.errors import InputError, check_choice
from bayesind.runner.config.schemas import with_declarations
from bayesind.runner.job import Display, Outcome, Tables, drawing
from bayesind.runner.jobs.regression import CriterionSettings, RegressionJob
from bayesind.runner.reuse import reuse
from bayesind.tables import fold

MOST_PLOTTED = 5000
# Of more degrees than this, only those up to the last probable one are shown.
MOST_SHOWN, PROBABLE = 8, 5e-4


class CurveSettings(CriterionSettings):
    """The settings that the jobs `curve` and `curve-simulation` share."""

    degrees: list[int] | None = None
    """The degrees to compare; by default 0 to 20, as far as the data allow."""
    prior: str | list[float] = "simplicity"
    """simplicity (the paper's 2^-degree), uniform, or a weight for each degree."""


class CurveJob(CurveSettings, RegressionJob):
    """Weigh polynomials of several degrees as accounts of one data set."""

    x: str | None = None
    """The column of x, which may hold dates; by default the one named x, or the first of two."""
    y: str | None = None
    """The column of y; by default the one named y, or the second of two."""
    predict: list[float] | list[datetime.date | datetime.datetime | str] = []  # noqa: RUF012
    """Values of x at which to predict y. The predictions are then the main table."""

    def check(self) -> None:
        super().check()
        most = inputs.MOST_POINTS
        degrees = possible_degrees(self.degrees, self.criterion, self.prior, most)
        make_criterion(self.criterion, most, degrees, self.prior, self.g, self.tau)
        own = Column.of("predict", self.predict)
        own.require(np.isfinite(own.values), "Give a finite number.")

    def run(self) -> Outcome:
        data = with_declarations(self.data)
        x, y, weights, on_reading = reuse(read_points, data, self.x, self.y, self.weights)
        axes = {"x": "x", "y": "y", fold(x.name): "x", fold(y.name): "y"}
        log = {axes[check_choice("log", fold(name), axes)] for name in names_in("log", self.log)}
        rule = self.degrees, self.criterion, self.prior, self.g, self.tau
        try:
            fit = fit_curve(x, y, *rule, weights=weights, log=log, missing=self.missing)
        except InputError as error:
            file, message = str(getattr(data, "file", data)), " ".join([str(error), *on_reading])
            raise InputError(message if file in message else f"{file}: {message}") from None
        points = fit.points
        notes = [*self._first_notes(fit.checks, len(points), fit.left_out), *on_reading]
        top = fit.degrees[-1]
        if are_default(self.degrees, self.prior):
            notes += [
                f"No degree above {top} is compared: there are too few values of x that can be "
                "told apart within its range."
            ] * bool(top < highest_by_default(self.criterion, len(points)))
        if fit.exact:
            notes.append(f"Degree {fit.best_degree} fits exactly, so its posterior is 1.")
        if fit.catch_all is not None:
            notes.append(f"The prior leaves {fit.catch_all:.4g} for the curves not compared.")
        if fit.origin is not None:
            notes.append(f"The coefficients are for {x.label.strip('()')}.")
        summary = {
            "points": len(points),
            "left_out": fit.left_out,
            "best_degree": fit.best_degree,
            "posterior": fit.posterior.max(),
            "exact": fit.exact,
            "catch_all": np.nan if fit.catch_all is None else fit.catch_all,
            "log": "".join(sorted(log)),
        }
        if len(points) > MOST_PLOTTED:  # the points are stored only to be plotted
            points = points.sample(MOST_PLOTTED, random_state=0, ignore_index=True)
        tables = {"predictions": self._predictions(fit)} if self.predict else {}
        tables |= {
            "degrees": _degrees(fit),
            "summary": pd.DataFrame([summary]),
            "checks": fit.checks,
            "equation": fit.equation,
            "coefficients": _coefficients(fit),
            "band": fit.band(self.level).reset_index(),
            "points": points,
        }
        return Outcome(tables, tuple(notes))

    def display(self, tables: Tables) -> Display:
        degrees, summary = tables["degrees"], tables["summary"].iloc[0]
        last = np.flatnonzero(degrees["posterior"] >= PROBABLE).max()
        degrees = degrees[: max(MOST_SHOWN, last + 2)]
        fits = ["degree", "sse", "likelihood", "leave_one_out", "prior", "posterior"]
        posteriors = degrees.filter(regex="^degree$|^posterior_")
        posteriors = posteriors.rename(columns=lambda name: name.removeprefix("posterior_"))
        fitted = f" for log({tables['points'].columns[1]})" * ("y" in summary["log"])
        cut = f" (of {len(tables['degrees'])} degrees)" * (len(degrees) < len(tables["degrees"]))
        shown = self._failed(tables) | {
            f"Degrees, under {self.criterion}{cut}": degrees[fits],
            f"Posterior under each criterion{cut}": posteriors,
            f"Least-squares coefficients of degree {summary['best_degree']}{fitted}": tables[
                "equation"
            ],
        }
        if "predictions" in tables:
            rows = tables["predictions"]
            many = len(tables["degrees"]) > MOST_SHOWN or self.degrees is None
            rows = rows[~(rows["posterior"] < PROBABLE)] if many else rows
            shown[f"Predictions, with {100 * self.level:g}% intervals"] = rows
        band = drawing(
            "curves:curves", tables["points"], tables["band"], self.level, log=summary["log"]
        )
        bars = drawing("curves:posterior_by_degree", degrees, self.criterion)
        figures = {"Data, curves and predictive band": band, "Posterior by degree": bars}
        return Display(shown, figures)

    def _predictions(self, fit: CurveFit) -> pd.DataFrame:
        """Predictions at each x of `predict`: averaged over the degrees, then for each degree."""
        new = Column.of("predict", self.predict)
        parts = {"averaged": fit.predict(new, None, self.level, force=self.force)}
        for degree in fit.degrees:
            try:
                given, curve = fit.predict(new, degree, self.level), fit.curves(new, [degree])
            except InputError:
                if self.degrees is not None:
                    raise
                break  # the higher default degrees overflow too, and nobody asked for them
            parts[f"degree {degree}"] = given.assign(
                least_squares=curve[degree].to_numpy(), posterior=fit.posterior[degree]
            )
        return pd.concat(parts, names=["curve"]).reset_index()


def _degrees(fit: CurveFit) -> pd.DataFrame:
    """`fit.table`, with leave-one-out errors and the paper's product of prior and likelihood."""
    table = fit.table
    paper = table["prior"] * table["likelihood"].where(table["prior"] > 0, 0.0)
    return table.assign(leave_one_out=fit.leave_one_out, prior_x_likelihood=paper).reset_index()


def _coefficients(fit: CurveFit) -> pd.DataFrame:
    rows = [(k, *term) for k in fit.degrees for term in enumerate(fit.coefficients(k))]
    return pd.DataFrame(rows, columns=["degree", "power", "coefficient"])
