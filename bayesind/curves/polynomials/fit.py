"""Choosing the degree for one data set: the options, and the fit."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from bayesind.compute.devices import on_device
from bayesind.compute.precision import in_float64
from bayesind.curves import inputs
from bayesind.curves.columns import Column, names_in
from bayesind.curves.criteria import DEFAULT_CRITERION, DEFAULT_TAU
from bayesind.curves.polynomials.degrees import (
    Prior,
    are_default,
    catch_all,
    make_criterion,
    possible_degrees,
)
from bayesind.curves.polynomials.least_squares import least_squares
from bayesind.curves.polynomials.result import CurveFit
from bayesind.curves.rows import usable_rows
from bayesind.errors import InputError, check_choice


@on_device
@in_float64
def fit_curve(
    x: Any,
    y: Any,
    degrees: Iterable[int] | None = None,
    criterion: str = DEFAULT_CRITERION,
    prior: Prior = "simplicity",
    g: float | None = None,
    tau: float = DEFAULT_TAU,
    *,
    weights: Any = None,
    log: str | Iterable[str] = (),
    missing: str = "error",
    device: str | None = None,
) -> CurveFit:
    """Weigh polynomials in x of several degrees as accounts of y.

    Args:
        x, y: The points. x may hold dates.
        degrees: The degrees to compare; by default 0 to 20, as far as the data allow.
        criterion: `hyper-g`, `zellner-siow`, `g-prior`, `bic`, `aic`, or the paper's
            `max-likelihood` (its equation 5) and `finite-tau` (its equation 4).
        prior: `simplicity` (the paper's 2^-degree), `uniform`, or a weight for each degree,
            in the order of `degrees` or keyed by degree.
        g: For `g-prior`; by default, the number of points.
        tau: For `finite-tau`: how diffuse the prior on the coefficients is.
        weights: For each point, a number in proportion to 1 / the variance of its noise.
        log: `x`, `y` or a list of both, to fit their logs. Predictions stay in your units.
        missing: `error` names a point with a missing value, and `drop` leaves it out.
        device: `cpu` or `gpu`; by default, the best that JAX finds.
    """
    given = {"x": Column.of("x", x), "y": Column.of("y", y)}
    inputs.check_same_rows(x, y)
    inputs.check_same_rows(x, weights, "weights")
    if given["y"].origin is not None:
        raise InputError(f"{given['y'].name} holds dates, which only x may. Give it as a number.")
    for axis in {check_choice("log", axis, given) for axis in names_in("log", log)}:
        given[axis] = given[axis].logged()
    own = None if weights is None else Column.of("weights", weights)
    used, weighing, left_out, _ = usable_rows(list(given.values()), own, missing)
    # Copies, as results are computed on demand and the caller may reuse the arrays.
    across, up = (replace(column, values=column.values.copy()) for column in used)
    xs, ys = across.values, up.values
    if left_out and len(xs) < 2:
        raise InputError(f"Left out {left_out:,} of {left_out + len(xs):,} points. Fill them in.")
    inputs.check_point_counts(len(xs), len(ys))
    asked = possible_degrees(degrees, criterion, prior, len(xs), xs)
    rule = make_criterion(criterion, len(xs), asked, prior, g, tau)
    weight = 1.0 if weighing.relative is None else weighing.relative[:, None]
    fits = least_squares(xs[:, None], ys[:, None], max(asked), weight)
    chose = are_default(degrees, prior)
    return CurveFit(catch_all(prior, rule), left_out, across, up, weighing, fits, rule, chose)
