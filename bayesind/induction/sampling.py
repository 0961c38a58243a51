"""How the premises were chosen, and the likelihood that follows (Tenenbaum & Griffiths 2001).

Under strong sampling a positive premise is drawn from the members of the true hypothesis h, so a
small h that holds it gains on a large one. Under weak sampling it is drawn from all n categories.
With probability theta of the first (Navarro, Dry & Lee 2012), one draw has the likelihood
theta / |h| + (1 - theta) / n. At theta = 0 that is the same for every h, and so is left out.
"""

from typing import Any

from jaxtyping import Float, Integer

from bayesind.errors import InputError, check_number
from bayesind.numerics.arrays import AnyArray, Scalar

Sampling = str | float

MOST_DRAWS = 16_384


def theta_of(sampling: Sampling) -> float:
    """The probability of strong sampling that a user's `sampling` stands for."""
    if not isinstance(sampling, str):
        return check_number("sampling", sampling, 0, 1)
    if sampling not in ("weak", "strong"):
        raise InputError(
            f"sampling cannot be {sampling!r}. Use 'weak', 'strong' or a number from 0 to 1."
        )
    return float(sampling == "strong")


def draw_likelihood(
    size: Integer[Any, "*shape"], n: int, theta: Scalar
) -> Float[AnyArray, "*shape"]:
    """The likelihood of one premise under hypotheses of these sizes that contain it.

    The empty hypothesis contains no premise, so its value is never used; it only has to be finite.
    """
    return theta / (size + (size == 0)) + (1 - theta) / n
