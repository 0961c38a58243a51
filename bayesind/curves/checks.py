"""The ways in which data can contradict a regression, and what to do about each.

The checks look at the most probable model. A test of the noise fails in at most about one of 500
data sets that meet the assumptions.
"""

import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float
from scipy import special

from bayesind.curves.columns import Column, Vector
from bayesind.curves.criteria import Criterion, Summary, log_weights
from bayesind.curves.prediction import Evaluated
from bayesind.curves.units import Units
from bayesind.errors import InputError

FALSE_ALARMS = 0.002
# A point decides the choice if the best model beats a rival at these log odds with it, loses to
# that rival without it, and the two log odds are at least `SWING` apart.
CLEAR, SWING = np.log(10), 8.0
# It also does if a smaller model predicts left-out points with so many times less error.
FRAGILE = 10.0
# Only so many of the points that favour one model most are tried.
SUSPECTS = 16
# Within the data's range, a prediction lies in a gap that curves swing across if its interval is
# `WILD` times as wide as y's range; or `WIDE` times, with a mean half that range beyond any y.
WIDE, WILD = 2, 100
# The noise is compared among this many bands of a variable, each of at least so many points.
BANDS, FEWEST_IN_BAND, UNEQUAL = 5, 6, 1.5

POINTS, SPREAD, TAILS, HIGHEST = "single points", "unequal noise", "heavy tails", "highest degree"
FAR_OUT = "Check any far-out rows. If a column spans orders of magnitude, name it in `log`."


class Check(NamedTuple):
    check: str
    passed: bool
    finding: str = ""
    remedy: str = ""


class Errors(NamedTuple):
    """For the constant and each rival at some points, times the roots of the points' weights."""

    fitted: Float[np.ndarray, "model point"]
    """The residuals."""
    left_out: Float[np.ndarray, "model point"]
    """The errors of predicting each point from the others, or 0 where those cannot."""


class Rivals(NamedTuple):
    """The best model and some others, after a first that is the constant."""

    criterion: Criterion
    """Its prior is 0 for a model that is no rival."""
    summary: Summary
    total: float
    """SSE_0, in the units of the `Errors`."""
    names: Sequence[str]
    best: int


class Verdict(NamedTuple):
    checks: list[Check]
    y: Column
    best: int
    rival: int | None
    """The model that would win but for single points, if there is one."""
    residuals: Vector
    """The best model's, as in `Errors`."""

    def doubts(
        self, at: Evaluated, mean: Vector, ends: np.ndarray, inside: np.ndarray, units: Units
    ) -> Bool[np.ndarray, " new"]:
        """Which predictions hang on single points, from their `mean` and 95% interval `ends`.

        `at` is for the `Rivals`, and `inside` says which new points are within the data's range.
        """
        seen = self.y.original(np.array([self.y.values.min(), self.y.values.max()]))
        span, width = np.ptp(seen), np.diff(self.y.original(ends))[:, 0]
        far = ~(abs(self.y.original(mean) - seen.mean()) <= span)
        swings = (far & ((width > WIDE * span) | (self.rival is not None))) | (width > WILD * span)
        swings &= inside & (span > 0)
        if self.rival is None:
            return swings
        other, near = (
            units.original(at.curves[self.rival])[:, 0],
            at.leverages[self.best, :, 0] <= 1,
        )
        return swings | ~((ends[:, 0] <= other) & (other <= ends[:, 1]) & near)

    def refuse(self, doubtful: np.ndarray, place: Callable[[int], str]) -> None:
        for row in np.flatnonzero(doubtful)[:1]:
            finding = self.checks[0].finding or "It lies in a gap, across which the curves swing."
            raise InputError(
                f"There is no sound prediction for {place(row)}, as single points decide it. "
                f"{finding} {FAR_OUT} To have the number all the same, give force=True "
                "(--set force=true)."
            )


def examine(
    rivals: Rivals, errors: Iterable[Errors], y: Column, variables: Mapping[str, Vector]
) -> Verdict:
    """The checks that every regression has. The noise is compared along each of the `variables`."""
    sse = rivals.summary.unexplained * rivals.total
    best, kept, squares, suspects, done = rivals.best, [], np.zeros(len(sse)), [], 0
    for fitted, left_out in errors:
        # Leaving a point out lowers the SSE by the product of its two errors.
        with np.errstate(over="ignore", invalid="ignore"):
            shares = np.nan_to_num(fitted * left_out / sse)
            squares += np.einsum("mp,mp->m", left_out, left_out)
        sway = np.maximum(shares.max(axis=0) - shares[best], shares[best] - shares.min(axis=0))
        most = np.argpartition(-sway, min(SUSPECTS, len(sway)) - 1)[:SUSPECTS]
        suspects += [(sway[point], done + point, shares[:, point]) for point in most]
        kept.append((fitted[best], shares[best]))
        done += len(sway)
    residuals, shares = np.hstack(kept)
    freedom = len(residuals) - 1 - rivals.criterion.degrees[best]
    if rivals.summary.exact[best, 0] or freedom < 2:
        return Verdict(
            [Check(name, True) for name in (POINTS, SPREAD, TAILS)], y, best, None, residuals
        )
    suspects = sorted(suspects, key=lambda each: -each[0])[:SUSPECTS]
    check, rival = _single_points(rivals, suspects, squares, y)
    # Each residual in units of the noise, as the other points estimate it (studentised).
    sizes = np.sqrt(shares.clip(0) * (freedom - 1) / (1 - shares).clip(1e-16))
    noise = [_equal_noise(shares, variables), _light_tails(sizes, freedom, y)]
    return Verdict([check, *noise], y, best, rival, residuals)


def _single_points(
    rivals: Rivals, suspects: list[tuple[float, int, np.ndarray]], squares: Vector, y: Column
) -> tuple[Check, int | None]:
    criterion, summary, _, names, best = rivals
    degrees, n = criterion.degrees, int(criterion.sizes.points)
    smaller = np.where((degrees < degrees[best]) & (criterion.prior > 0), squares, np.inf)
    if (ratio := np.sqrt(squares[best] / smaller.min())) > FRAGILE:
        rival, times = int(smaller.argmin()), f"{ratio:,.0f}" if ratio < 1e6 else "over a million"
        finding = (
            f"{names[best].capitalize()} predicts left-out points with {times} times the "
            f"error of {names[rival]}."
        )
        return Check(POINTS, False, finding, FAR_OUT), rival
    rest = summary.unexplained * (1 - np.column_stack([s[2] for s in suspects])).clip(1e-15, 1)
    fewer = Summary((rest / rest[0]).clip(max=1), rest < 0, summary.mean_part / rest[0])
    with np.errstate(divide="ignore"):
        log_prior = np.log(criterion.prior * (degrees <= n - 3))[:, None]
    with_all = log_weights(criterion, summary) + log_prior
    without = log_weights(criterion.at(degrees.clip(max=n - 3), left_out=1), fewer) + log_prior
    before, after = with_all[best] - with_all, without[best] - without
    deciding = (before > CLEAR) & (after < 0)
    swings = np.subtract(before, after, out=np.zeros(after.shape), where=deciding)
    if swings.max() < SWING:
        return Check(POINTS, True), None
    suspect = int(swings.max(axis=0).argmax())
    rival = int(np.where(deciding[:, suspect], after[:, suspect], 0).argmin())
    finding = (
        f"Without {y.place.row(suspects[suspect][1])}, {names[rival]} would beat {names[best]}."
    )
    return Check(POINTS, False, finding, FAR_OUT), rival


def _equal_noise(squares: Vector, variables: Mapping[str, Vector]) -> Check:
    """Fligner and Killeen's (1976) test on the ranks of the residuals' sizes, among bands."""
    n, bands = len(squares), min(BANDS, len(squares) // FEWEST_IN_BAND)
    scores, found = np.empty(n), []
    scores[squares.argsort()] = special.ndtri(0.5 + np.arange(1, n + 1) / (2 * n + 2))
    scores = (scores - scores.mean()) / scores.std(ddof=1)
    for name, values in variables.items() if bands > 1 else ():
        edges = np.unique(np.quantile(values, np.arange(1, bands) / bands, method="lower"))
        band = np.searchsorted(edges[edges < values.max()], values)
        if len(counts := np.bincount(band)) > 1 and counts.min() > 1:
            chance = special.chdtrc(
                len(counts) - 1, (np.bincount(band, scores) ** 2 / counts).sum()
            )
            spreads = np.sqrt(np.bincount(band, squares) / counts).clip(1e-150)
            if chance < FALSE_ALARMS / len(variables) and spreads.max() > UNEQUAL * spreads.min():
                found.append((chance, spreads.max() / spreads.min(), name))
    if not found:
        return Check(SPREAD, True)
    _, ratio, name = min(found)
    finding = f"The noise varies {ratio:,.1f}-fold with {name}, so some intervals are too narrow."
    return Check(SPREAD, False, finding, "Give `weights` of 1 / variance, or take the `log` of y.")


def _light_tails(sizes: Vector, freedom: int, y: Column) -> Check:
    """The largest studentised residual, by Bonferroni's bound."""
    row = int(sizes.argmax())
    if 2 * len(sizes) * special.stdtr(freedom - 1, -sizes[row]) >= FALSE_ALARMS:
        return Check(TAILS, True)
    finding = f"At {y.place.row(row)} the fit is off by {sizes[row]:,.1f} times the noise."
    return Check(
        TAILS, False, finding, "Check that row, or take the `log` of y, or give `weights`."
    )


def as_table(checks: Iterable[Check]) -> pd.DataFrame:
    """A row for each check, with the failed ones first."""
    return pd.DataFrame(sorted(checks, key=lambda check: check.passed), columns=Check._fields)


def failures(table: pd.DataFrame) -> list[str]:
    """A sentence or two for each failed check of `as_table`."""
    failed = table[~table["passed"]].itertuples(index=False)
    return [f"Failed check ({name}): {finding} {remedy}" for name, _, finding, remedy in failed]


def after_failures(table: pd.DataFrame, summary: str) -> str:
    """How a fit prints itself."""
    return "\n".join([*(textwrap.fill(text, 100) for text in failures(table)), summary])
