"""Coefficients as text, with enough digits to reproduce their curve."""

import numpy as np
from jaxtyping import Float

# The printed curve is off by at most about this share of the residuals' spread.
TOLERANCE = 1e-3
# No curve needs to be closer than this share of y's spread, however exactly it fits.
FINEST = 1e-9
FEWEST_DIGITS, MOST_DIGITS = 4, 17

Numbers = Float[np.ndarray, " coefficient"]


def digits_needed(coefficients: Numbers, largest: Numbers, noise: float, spread: float) -> int:
    """`largest` bounds what each coefficient multiplies. Terms that cancel need more digits."""
    with np.errstate(all="ignore"):
        needed = np.log10(5 * abs(coefficients) @ largest / max(TOLERANCE * noise, FINEST * spread))
    return int(np.clip(np.ceil(np.nan_to_num(needed, nan=MOST_DIGITS)), FEWEST_DIGITS, MOST_DIGITS))


def as_text(numbers: Numbers, digits: int) -> list[str]:
    return [f"{number: .{digits}g}" for number in numbers]
