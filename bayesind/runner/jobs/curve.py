"""Choosing among curves for the x and y in a file."""

import numpy as np
import pandas as pd

from bayesind.curves import CurveFit, fit_curve, inputs
from bayesind.curves.criteria import DEFAULT_TAU
from bayesind.curves.polynomials.degrees import DEFAULT_DEGREE, make_criterion, possible_degrees
from bayesind.curves.reading import read_points
from bayesind.errors import InputError, check_number
from bayesind.runner.config.schemas import TableFile, with_declarations
from bayesind.runner.job import Display, Job, Outcome, Tables, drawing
from bayesind.runner.reuse import reuse

MOST_PLOTTED = 5000


class CurveSettings(Job):
    """The settings that the jobs `curve` and `curve-simulation` share."""

    degrees: list[int] | None = None
    """The degrees to compare; by default 1 to 3, as far as the data allow."""
    prior: str | list[float] = "simplicity"
    """simplicity (the paper's 2^-degree), uniform, or a weight for each degree."""
    g: float | None = None
    """For g-prior; by default, the number of points."""
    tau: float = DEFAULT_TAU
    """For finite-tau: how diffuse the prior on the coefficients is."""


class CurveJob(CurveSettings):
    """Weigh polynomials of several degrees as accounts of one data set."""

    data: TableFile
    """A table with a row per point. Rows that lack x or y are left out."""
    x: str | None = None
    """The column of x; by default the one named x, or the first of two."""
    y: str | None = None
    """The column of y; by default the one named y, or the second of two."""
    criterion: str = "hyper-g"
    """hyper-g, zellner-siow, g-prior, bic, aic, max-likelihood or finite-tau."""
    predict: list[float] = []  # noqa: RUF012 (pydantic copies defaults)
    """Values of x at which to predict y. The predictions are then the main table."""
    level: float = 0.95
    """The probability that a predictive interval holds."""

    def check(self) -> None:
        most = inputs.MOST_POINTS
        degrees = possible_degrees(self.degrees, most)
        # The number of default degrees, and so of weights, is known only with the data.
        if self.degrees is None and not isinstance(self.prior, str):
            degrees = degrees[: len(self.prior) or None]
        make_criterion(self.criterion, most, degrees, self.prior, self.g, self.tau)
        check_number("level", self.level, 0, 1, strict=True)
        inputs.finite_vector("predict", self.predict)

    def run(self) -> Outcome:
        data = with_declarations(self.data)
        points, left_out, on_reading = reuse(read_points, data, self.x, self.y)
        notes = list(on_reading)
        x, y = points.to_numpy().T
        try:
            fit = fit_curve(x, y, self.degrees, self.criterion, self.prior, self.g, self.tau)
        except InputError as error:
            raise InputError(
                " ".join([f"{getattr(data, 'file', data)}: {error}", *notes])
            ) from None
        if self.degrees is None and (top := fit.degrees[-1]) < DEFAULT_DEGREE:
            notes.append(
                f"No degree above {top} is compared: there are too few points, "
                "or too few values of x that can be told apart within its range."
            )
        if fit.exact:
            notes.append(f"Degree {fit.best_degree} fits exactly, so its posterior is 1.")
        if fit.catch_all is not None:
            notes.append(f"The prior leaves {fit.catch_all:.4g} for the curves not compared.")
        summary = {
            "points": len(x),
            "left_out": left_out,
            "best_degree": fit.best_degree,
            "posterior": fit.posterior.max(),
            "exact": fit.exact,
            "catch_all": np.nan if fit.catch_all is None else fit.catch_all,
        }
        if len(points) > MOST_PLOTTED:  # the points are stored only to be plotted
            points = points.sample(MOST_PLOTTED, random_state=0, ignore_index=True)
        tables = {"predictions": self._predictions(fit)} if self.predict else {}
        tables |= {
            "degrees": _degrees(fit),
            "summary": pd.DataFrame([summary]),
            "coefficients": _coefficients(fit),
            "band": fit.band(self.level).reset_index(),
            "points": points,
        }
        return Outcome(tables, tuple(notes))

    def display(self, tables: Tables) -> Display:
        degrees, coefficients = tables["degrees"], tables["coefficients"]
        best = tables["summary"]["best_degree"].iloc[0]
        terms = coefficients.loc[coefficients["degree"] == best, ["power", "coefficient"]]
        fits = ["degree", "sse", "likelihood", "leave_one_out", "prior", "posterior"]
        posteriors = degrees.filter(regex="^degree$|^posterior_")
        posteriors = posteriors.rename(columns=lambda name: name.removeprefix("posterior_"))
        shown = {
            f"Degrees, under {self.criterion}": degrees[fits],
            "Posterior under each criterion": posteriors,
            f"Least-squares coefficients of degree {best}": terms,
        }
        if "predictions" in tables:
            shown[f"Predictions, with {100 * self.level:g}% intervals"] = tables["predictions"]
        band = drawing("curves:curves", tables["points"], tables["band"], self.level)
        bars = drawing("curves:posterior_by_degree", degrees, self.criterion)
        figures = {"Data, curves and predictive band": band, "Posterior by degree": bars}
        return Display(shown, figures)

    def _predictions(self, fit: CurveFit) -> pd.DataFrame:
        """Predictions at each x of `predict`: averaged over the degrees, then for each degree."""
        curves = fit.curves(self.predict)
        parts = {"averaged": fit.predict(self.predict, None, self.level)}
        for degree in fit.degrees:
            given = fit.predict(self.predict, degree, self.level)
            parts[f"degree {degree}"] = given.assign(
                least_squares=curves[degree].to_numpy(), posterior=fit.posterior[degree]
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
