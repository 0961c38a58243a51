"""Checks on the numbers that a user gives as data."""

import math

import numpy as np
import pandas as pd
from jaxtyping import Float
from numpy.typing import ArrayLike

from bayesind.errors import InputError

MOST_POINTS = 20_000_000
# The most that float64 may move a whole number, as a share of the values' range.
MOST_ROUNDING = 1e-8


def as_numbers(name: str, values: ArrayLike) -> Float[np.ndarray, "..."]:
    """The values as float64, with NaN for whatever pandas or a mask calls missing."""
    try:
        array = np.asanyarray(values)
        if array.dtype.kind == "O":
            array = np.where(pd.isna(array), np.nan, array)
        if array.dtype.kind not in "biufO":
            raise TypeError
        numbers = np.asarray(np.ma.filled(array.astype(np.float64, copy=False), np.nan))
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"{name} must hold real numbers, in rows of one length. Convert text to numbers."
        ) from None
    # Only the data are checked. Rounding an x to predict at does no harm.
    if name in ("x", "y") and array.dtype.kind in "iu" and array.size:
        check_digits(name, np.asarray(array))
    return numbers


def check_digits(name: str, whole: np.ndarray) -> None:
    """Refuse whole numbers, such as times in nanoseconds, whose differences float64 would blur."""
    low, high = int(whole.min()), int(whole.max())
    largest = max(high, -low)
    if largest > 2**53 and 0 < MOST_ROUNDING * (high - low) < math.ulp(largest) / 2:
        raise InputError(
            f"{name} runs from {low} to {high}, which differ in too few digits for float64. "
            f"Subtract {low} from every value first."
        )


def vector(name: str, values: ArrayLike) -> Float[np.ndarray, " point"]:
    """The values as a vector. A table with a single column is accepted too."""
    array = np.atleast_1d(as_numbers(name, values))
    if array.shape[1:] not in ((), (1,)):
        raise InputError(f"{name} must be one list of numbers, not of the shape {array.shape}.")
    check_most_points(len(array))
    return array.reshape(-1)


def finite_vector(name: str, values: ArrayLike) -> Float[np.ndarray, " point"]:
    array = vector(name, values)
    if not np.isfinite(array).all():
        position = np.flatnonzero(~np.isfinite(array))[0]
        raise InputError(f"{name}[{position}] is {array[position]}. Correct it or leave it out.")
    return array


def check_point_counts(in_x: int, in_y: int) -> None:
    if in_x != in_y:
        raise InputError(f"x has {in_x:,} points and y has {in_y:,}. Give one y for each x.")
    if in_y < 2:
        raise InputError(
            f"No degree is possible with {in_y} of the 2 points that a constant needs."
        )
    check_most_points(in_y)


def check_most_points(count: int) -> None:
    if count > MOST_POINTS:
        raise InputError(f"{count:,} points are over the limit of {MOST_POINTS:,}. Fit a sample.")


def check_same_rows(x: object, y: object, name: str = "y") -> None:
    """Refuse pandas objects with different indexes, since x and y are paired by position."""
    labelled = (pd.Series, pd.DataFrame)
    if isinstance(x, labelled) and isinstance(y, labelled) and not x.index.equals(y.index):
        raise InputError(
            f"x and {name} have different indexes, so it is unclear which belong together. Pair "
            f'them by label with x.align({name}, join="inner"), or by position with '
            f"{name}.to_numpy()."
        )
