"""The result of `fit_curve`: the posterior over degrees, coefficients and predictions."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float
from numpy.typing import ArrayLike

from bayesind.compute.precision import in_float64
from bayesind.curves import checks, criteria, digits
from bayesind.curves.checks import Check, Errors, Rivals, Verdict
from bayesind.curves.columns import Column
from bayesind.curves.criteria import CRITERIA, DEFAULT_CRITERION, Criterion, Summary
from bayesind.curves.polynomials.coefficients import power_coefficients
from bayesind.curves.polynomials.least_squares import LeastSquares
from bayesind.curves.polynomials.leave_one_out import errors, evaluate, leave_one_out
from bayesind.curves.polynomials.recurrence import Sample
from bayesind.curves.prediction import PREDICTED, Predictive
from bayesind.curves.rows import Weights
from bayesind.errors import InputError, check_integer, check_number

# How many values of x, and how many of the most probable curves, `CurveFit.band` gives.
BAND_POINTS, BAND_CURVES = 80, 4
# Among the default degrees, one whose curve is more than so many widths outside the 95% interval
# counts in the mean as if it were only that far. A degree of probability 1e-9 can swing to 1e20.
FURTHEST = 10
MOST_PLAIN_DIGITS = 13

Vector = Float[np.ndarray, " point"]


@dataclass(frozen=True, eq=False, repr=False)
class CurveFit:
    """The choice among polynomial degrees for one data set."""

    catch_all: float | None
    """The prior probability that the simplicity prior leaves for every curve that is not compared.
    None under other priors, and when degree 0 is compared."""
    left_out: int
    """How many points were left out, for a missing value or a weight of 0."""
    _x: Column
    _y: Column
    _weights: Weights
    _fits: LeastSquares
    _criterion: Criterion
    _chose_degrees: bool
    """Whether the degrees are the default ones."""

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

    @property
    def origin(self) -> pd.Timestamp | None:
        """Where x holds dates, the first of them. The curves are in days since then."""
        return self._x.origin

    @property
    def points(self) -> pd.DataFrame:
        """The x and y that were fitted, in your units."""
        both = [pd.Series(own.original(own.values), name=own.name) for own in (self._x, self._y)]
        return pd.concat(both, axis=1)

    @cached_property
    def checks(self) -> pd.DataFrame:
        """Each way in which the data may contradict the model: `passed`, `finding`, `remedy`."""
        top, highest = self.degrees[-1], Check(checks.HIGHEST, True)
        if self.best_degree == top > self.degrees[0] and not self.exact:
            finding = f"Degree {top} is the highest on offer, and it won."
            remedy = "Offer higher `degrees` if the data allow, or take a `log`."
            highest = Check(checks.HIGHEST, False, finding, remedy)
        return checks.as_table([*self._verdict.checks, highest])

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
            if self._weights.relative is not None:
                log_likelihood += np.log(self._weights.relative).sum() / 2
            likelihood = np.exp(log_likelihood)
        columns = {
            "sse": fits.original_sse()[degrees, 0] * self._weights.mean,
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
        found = leave_one_out(self._fits, self._sample)
        with np.errstate(over="ignore"):
            return self._by_degree(found[self.degrees] * self._fits.y_units.scale, "leave_one_out")

    def coefficients(
        self, degree: int | None = None, centre: float = 0.0
    ) -> Float[np.ndarray, " power"]:
        """The least-squares coefficients of 1, x, x^2, ...; by default, of the best degree.

        With a `centre` they are those of x - centre, which cancel far less if x is far from 0.
        """
        chosen = self.best_degree if degree is None else self._compared(degree)
        return power_coefficients(self._fits, self._sample, chosen, check_number("centre", centre))

    @cached_property
    def equation(self) -> pd.DataFrame:
        """The best degree's `term`s and `coefficient`s as text, with the digits that they need.

        Where powers of x would cancel too far for that, they are powers of x less a round number.
        """
        x, degree, fits = self._x.values, self.best_degree, self._fits
        noise, spread = np.sqrt(fits.sse[[degree, 0], 0] / fits.count) * fits.y_units.scale
        half = x.max() / 2 - x.min() / 2
        places = -int(np.floor(np.log10(half / 10))) if half else 0  # x may be constant
        for centre in (0.0, round(float(x.min() + half), places)):
            own = self.coefficients(degree, centre)
            with np.errstate(over="ignore"):
                largest = abs(x - centre).max() ** np.arange(degree + 1)
            if (count := digits.digits_needed(own, largest, noise, spread)) <= MOST_PLAIN_DIGITS:
                break
        name = (
            f"({self._x.label} {'-+'[centre < 0]} {str(abs(centre)).removesuffix('.0')})"
            if centre
            else self._x.label
        )
        terms = ["1", name, *(f"{name}^{power}" for power in range(2, degree + 1))][: degree + 1]
        return pd.DataFrame({"term": terms, "coefficient": digits.as_text(own, count)})

    def curves(self, x_new: Any, degrees: Iterable[int] | None = None) -> pd.DataFrame:
        """The least-squares curves: a row per x, and a column for each of `degrees` or for all."""
        new = Column.of("x_new", x_new)
        asked = self.degrees if degrees is None else list(map(self._compared, degrees))
        return _finite(self._curves(new.like(self._x))[asked], new)

    def predict(
        self,
        x_new: Any,
        degree: int | None = None,
        level: float = 0.95,
        *,
        weights: ArrayLike | None = None,
        force: bool = False,
    ) -> pd.DataFrame:
        """A new y at each x: its `mean`, and the `lower` and `upper` ends of its interval.

        This is the criterion's own predictive distribution, given `degree` or, by default,
        averaged over the degrees by their posterior. A new y has the mean weight, or `weights`.
        An average that hangs on single points is refused, unless `force` is true.
        """
        new = Column.of("x_new", x_new)
        x = new.like(self._x)
        table, doubtful = self._predict(x, degree, level, self._weights.of_new(weights, len(x)))
        if doubtful.any() and not force:
            self._verdict.refuse(doubtful, new.place)
        return _finite(table, new)

    def band(self, level: float = 0.95) -> pd.DataFrame:
        """For a figure: `predict` across the data's x, and the four most probable curves.

        A value is NaN where `predict` would refuse it, or a high degree overflows.
        """
        x = np.linspace(self._x.values.min() / 2, self._x.values.max() / 2, BAND_POINTS) * 2
        leading = np.sort(self.posterior.nlargest(BAND_CURVES).index)
        curves = self._curves(x)[leading].add_prefix("degree ")
        table, doubtful = self._predict(x, None, level, np.ones(len(x)))
        table[doubtful] = np.nan
        band = pd.concat([table, curves], axis=1).set_axis(pd.Index(self._x.original(x), name="x"))
        return band.where(np.isfinite(band))

    def __repr__(self) -> str:
        found = "an exact fit" if self.exact else f"posterior {self.posterior.max():.3g}"
        points = f"{self._fits.count:,} points" + f" ({self.left_out:,} left out)" * bool(
            self.left_out
        )
        summary = f"CurveFit({points}, {self.criterion}: degree {self.best_degree}, {found})"
        return checks.after_failures(self.checks, summary)

    @cached_property
    def _sample(self) -> Sample:
        own = self._weights.relative
        weight = np.broadcast_to(1.0, len(self._x.values)) if own is None else own
        return Sample(self._x.values[:, None], self._y.values[:, None], weight[:, None])

    @cached_property
    def _summary(self) -> Summary:
        return self._fits.summary(self.degrees)

    @cached_property
    def _predictive(self) -> Predictive:
        with np.errstate(over="ignore", invalid="ignore"):
            return self._fits.predictive(self._criterion)

    @property
    def _best_row(self) -> int:
        """The best degree's place after a first row for the constant."""
        return 1 + int(self.posterior.argmax())

    @cached_property
    @in_float64
    def _verdict(self) -> Verdict:
        rows, fits = np.append(0, self.degrees), self._fits
        criterion = self._criterion.at(rows, np.append(0.0, self._criterion.prior))
        names = [f"degree {degree}" for degree in rows]
        rivals = Rivals(criterion, fits.summary(rows), fits.sse[0, 0] or 1.0, names, self._best_row)
        each = (Errors(*(part[rows] for part in own)) for own in errors(fits, self._sample))
        return checks.examine(rivals, each, self._y, {self._x.name: self._x.values})

    @in_float64
    def _curves(self, x: Vector) -> pd.DataFrame:
        fits = self._fits
        with np.errstate(over="ignore", invalid="ignore"):
            runs = [
                fits.y_units.original(at.curves[self.degrees, :, 0].T)
                for _, at in evaluate(fits, self._sample, x)
            ]
        return pd.DataFrame(self._y.original(np.concatenate(runs)), columns=self.posterior.index)

    @in_float64
    def _predict(
        self, x: Vector, degree: int | None, level: float, weight: Vector
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """The predictions, and which of them hang on single points."""
        level, predictive = check_number("level", level, 0, 1, strict=True), self._predictive
        shares = self.posterior if degree is None else self.degrees == self._compared(degree)
        shares, runs, doubts = np.asarray(shares, dtype=np.float64), [], []
        tamed = degree is None and self._chose_degrees
        # Someone who picks both the degrees and another criterion gets what that rule says.
        guarded = tamed or (degree is None and self.criterion == DEFAULT_CRITERION)
        with np.errstate(over="ignore", invalid="ignore"):
            for rows, every in evaluate(self._fits, self._sample, x):
                at = every.of_degrees(self.degrees)
                ends, usual = predictive.intervals(shares[:, None], at, level, weight[rows])
                means = predictive.means(at)[shares > 0, :, 0]
                if tamed:
                    reach = FURTHEST * (usual[:, 1] - usual[:, 0])
                    means = np.fmin(np.fmax(means, usual[:, 0] - reach), usual[:, 1] + reach)
                mean = shares[shares > 0] @ means
                runs.append(np.column_stack([mean, ends]))
                if guarded:
                    inside = self._x.spans(x[rows])
                    doubts.append(self._verdict.doubts(at, mean, usual, inside, predictive.units))
        table = pd.DataFrame(self._y.original(np.concatenate(runs)), columns=PREDICTED)
        return table, np.concatenate(doubts or [np.zeros(len(x), bool)])

    def _by_degree(self, values: ArrayLike, name: str) -> pd.Series:
        return pd.Series(np.ravel(values), pd.Index(self.degrees, name="degree"), name=name)

    def _compared(self, degree: int) -> int:
        """The degree, if it is one of those that were compared."""
        if check_integer("degree", degree) not in self.degrees:
            raise InputError(
                f"Degree {degree} was not fitted. Choose from {self.degrees.tolist()}."
            )
        return int(degree)


def _finite(table: pd.DataFrame, new: Column) -> pd.DataFrame:
    """The table of predictions by x, if none of them has overflowed."""
    new.require(
        np.isfinite(table.to_numpy()).all(axis=1),
        "The prediction there overflows. Stay nearer to the data, or compare lower degrees.",
    )
    return table.set_axis(pd.Index(new.original(new.values), name="x"))
