"""Choosing the degree for one data set, with its coefficients and predictions."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from jaxtyping import Float
from numpy.typing import ArrayLike

from bayesind.compute.devices import on_device
from bayesind.compute.precision import in_float64
from bayesind.curves import criteria, inputs
from bayesind.curves.criteria import CRITERIA, DEFAULT_TAU, Criterion, Summary
from bayesind.curves.polynomials.coefficients import power_coefficients
from bayesind.curves.polynomials.degrees import Prior, catch_all, make_criterion, possible_degrees
from bayesind.curves.polynomials.least_squares import LeastSquares, least_squares
from bayesind.curves.polynomials.leave_one_out import evaluate, leave_one_out
from bayesind.curves.polynomials.recurrence import Columns
from bayesind.errors import InputError, check_integer, check_number

# How many values of x, and how many of the most probable curves, `CurveFit.band` gives.
BAND_POINTS, BAND_CURVES = 80, 4

Vector = Float[np.ndarray, " point"]


@dataclass(frozen=True, eq=False, repr=False)
class CurveFit:
    """The choice among polynomial degrees for one data set."""

    catch_all: float | None
    """The prior probability that the simplicity prior leaves for every curve that is not compared.
    None under other priors, and when degree 0 is compared."""
    _x: Columns
    _y: Columns
    _fits: LeastSquares
    _criterion: Criterion

    @property
    def criterion(self) -> str:
        return self._criterion.name

    @property
    def degrees(self) -> np.ndarray:
        return self._criterion.degrees

    @cached_property
    def posterior(self) -> pd.Series:
        """P(degree | data) under the chosen criterion."""
        return self._by_degree(criteria.posterior(self._criterion, self._summary), "posterior")

    @property
    def best_degree(self) -> int:
        return int(self.posterior.idxmax())

    @property
    def exact(self) -> bool:
        """Whether the best degree leaves no residual beyond rounding, and so has posterior 1."""
        return bool(self._fits.sse[self.best_degree, 0] == 0)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per degree: the fit, the prior, and the posterior under each criterion.

        `likelihood` is the paper's L, the normal likelihood at its maximum. `aic` and `bic` count
        degree + 2 parameters. `log_bayes_factor` is the chosen criterion's, against a constant.
        """
        n, degrees, fits = self._fits.count, self.degrees, self._fits
        logs = criteria.log_weights(self._criterion, self._summary)[:, 0]
        with np.errstate(divide="ignore", over="ignore"):
            log_sse = np.log(fits.sse[degrees, 0]) + 2 * np.log(fits.y_units.scale)
            log_likelihood = -n / 2 * (log_sse + 1 + np.log(2 * np.pi / n))
            likelihood = np.exp(log_likelihood)
        columns = {
            "sse": fits.original_sse()[degrees, 0],
            "likelihood": likelihood,
            "log_likelihood": log_likelihood,
            "prior": self._criterion.prior,
            "posterior": self.posterior.to_numpy(),
            "log_bayes_factor": np.where(self._summary.exact[:, 0] & (degrees > 0), np.inf, logs),
            "aic": 2 * (degrees + 2) - 2 * log_likelihood,
            "bic": np.log(n) * (degrees + 2) - 2 * log_likelihood,
        }
        for name in CRITERIA:
            other = replace(self._criterion, name=name)
            columns[f"posterior_{name}"] = criteria.posterior(other, self._summary)[:, 0]
        return pd.DataFrame(columns, index=self.posterior.index)

    @cached_property
    @in_float64
    def leave_one_out(self) -> pd.Series:
        """By degree, the root mean squared error of predicting each y from the other points."""
        errors = leave_one_out(self._fits, self._x, self._y)
        with np.errstate(over="ignore"):
            return self._by_degree(errors[self.degrees] * self._fits.y_units.scale, "leave_one_out")

    def coefficients(self, degree: int | None = None) -> Float[np.ndarray, " power"]:
        """The least-squares coefficients of 1, x, x^2, ...; by default, of the best degree."""
        chosen = self.best_degree if degree is None else self._compared(degree)
        return power_coefficients(self._fits, self._x, self._y, chosen)

    def curves(self, x_new: ArrayLike) -> pd.DataFrame:
        """The least-squares curves: a row per x and a column per degree."""
        return _finite(self._curves(inputs.finite_vector("x_new", x_new)))

    def predict(
        self, x_new: ArrayLike, degree: int | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """A new y at each x: its `mean`, and the `lower` and `upper` ends of its interval.

        This is the criterion's own predictive distribution, given `degree` or, by default,
        averaged over the degrees by their posterior.
        """
        return _finite(self._predict(inputs.finite_vector("x_new", x_new), degree, level))

    def band(self, level: float = 0.95) -> pd.DataFrame:
        """For a figure: `predict` across the data's x, and the four most probable curves.

        A value is NaN where a high degree swings so far between the points that it overflows.
        """
        x = np.linspace(self._x.min() / 2, self._x.max() / 2, BAND_POINTS) * 2
        leading = np.sort(self.posterior.nlargest(BAND_CURVES).index)
        curves = self._curves(x)[leading].add_prefix("degree ")
        band = pd.concat([self._predict(x, None, level), curves], axis=1)
        return band.where(np.isfinite(band))

    def __repr__(self) -> str:
        found = "an exact fit" if self.exact else f"posterior {self.posterior.max():.3g}"
        return (
            f"CurveFit({self._fits.count:,} points, {self.criterion}: "
            f"degree {self.best_degree}, {found})"
        )

    @cached_property
    def _summary(self) -> Summary:
        return self._fits.summary(self.degrees)

    @in_float64
    def _curves(self, x: Vector) -> pd.DataFrame:
        fits = self._fits
        with np.errstate(over="ignore", invalid="ignore"):
            runs = [
                fits.y_units.original(at.curves[self.degrees, :, 0].T)
                for at in evaluate(fits, self._x, self._y, x[:, None])
            ]
        return pd.DataFrame(np.concatenate(runs), pd.Index(x, name="x"), self.posterior.index)

    @in_float64
    def _predict(self, x: Vector, degree: int | None, level: float) -> pd.DataFrame:
        level = check_number("level", level, 0, 1, strict=True)
        weights = self.posterior if degree is None else self.degrees == self._compared(degree)
        weights, fits, runs = np.asarray(weights, dtype=np.float64), self._fits, []
        with np.errstate(over="ignore", invalid="ignore"):
            predictive = fits.predictive(self._criterion)
            for at in evaluate(fits, self._x, self._y, x[:, None]):
                mean = weights[weights > 0] @ predictive.means(at)[weights > 0, :, 0]
                ends = predictive.interval(weights[:, None], at, level)
                runs.append(np.column_stack([mean, ends]))
        return pd.DataFrame(np.concatenate(runs), pd.Index(x, name="x"), ["mean", "lower", "upper"])

    def _by_degree(self, values: ArrayLike, name: str) -> pd.Series:
        return pd.Series(np.ravel(values), pd.Index(self.degrees, name="degree"), name=name)

    def _compared(self, degree: int) -> int:
        """The degree, if it is one of those that were compared."""
        if check_integer("degree", degree) not in self.degrees:
            raise InputError(
                f"Degree {degree} was not fitted. Choose from {self.degrees.tolist()}."
            )
        return int(degree)


def _finite(by_x: pd.DataFrame) -> pd.DataFrame:
    """The table of predictions, if none of them has overflowed."""
    if not (finite := np.isfinite(by_x.to_numpy()).all(axis=1)).all():
        raise InputError(
            f"The prediction at x = {by_x.index[~finite][0]:g} overflows. "
            "Stay nearer to the data, or compare lower degrees."
        )
    return by_x


@on_device
@in_float64
def fit_curve(
    x: ArrayLike,
    y: ArrayLike,
    degrees: Iterable[int] | None = None,
    criterion: str = "hyper-g",
    prior: Prior = "simplicity",
    g: float | None = None,
    tau: float = DEFAULT_TAU,
    *,
    device: str | None = None,
) -> CurveFit:
    """Weigh polynomials in x of several degrees as accounts of y.

    Args:
        x, y: The points.
        degrees: The degrees to compare; by default 1 to 3, as far as the data allow.
        criterion: `hyper-g`, `zellner-siow`, `g-prior`, `bic`, `aic`, or the paper's
            `max-likelihood` (its equation 5) and `finite-tau` (its equation 4).
        prior: `simplicity` (the paper's 2^-degree), `uniform`, or a weight for each degree,
            in the order of `degrees` or keyed by degree.
        g: For `g-prior`; by default, the number of points.
        tau: For `finite-tau`: how diffuse the prior on the coefficients is.
        device: `cpu` or `gpu`; by default, the best that JAX finds.
    """
    xs, ys = inputs.finite_vector("x", x), inputs.finite_vector("y", y)
    inputs.check_point_counts(len(xs), len(ys))
    inputs.check_same_rows(x, y)
    asked = possible_degrees(degrees, len(xs), xs)
    rule = make_criterion(criterion, len(xs), asked, prior, g, tau)
    # Copies, as results are computed on demand and the caller may reuse the arrays.
    xs, ys = xs[:, None].copy(), ys[:, None].copy()
    return CurveFit(catch_all(prior, rule), xs, ys, least_squares(xs, ys, max(asked)), rule)
