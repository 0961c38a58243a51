"""Which degrees are compared, and their prior."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from jaxtyping import Float

from bayesind.curves.criteria import G_CRITERIA, Criterion
from bayesind.curves.inputs import finite_vector
from bayesind.curves.polynomials.ties import distinct_values
from bayesind.errors import InputError, check_choice, check_integer, listing

MOST_DEGREE = 100
# By default, the degrees from 0 to this are compared.
DEFAULT_DEGREE = 20
PRIORS = ("simplicity", "uniform")

Prior: TypeAlias = str | Sequence[float] | np.ndarray | Mapping[int, float] | pd.Series


def check_degrees(degrees: Iterable[int], name: str = "degrees") -> list[int]:
    """The degrees as a list, if they are distinct whole numbers from 0 to `MOST_DEGREE`."""
    if isinstance(degrees, str) or not np.iterable(degrees):
        raise InputError(f"{name} must be a list, such as [2] or range(1, 6), not {degrees!r}.")
    listed = itertools.islice(degrees, MOST_DEGREE + 2)
    checked = [check_integer(f"Each of {name}", degree, 0, MOST_DEGREE) for degree in listed]
    if not checked or len(set(checked)) < len(checked):
        raise InputError(f"{name} must list at least one degree, and none twice, not {checked}.")
    return checked


def are_default(degrees: Iterable[int] | None, prior: Prior) -> bool:
    return degrees is None and isinstance(prior, str)


def highest_by_default(criterion: str, points: int) -> int:
    """A criterion with no g-prior rewards without limit a curve that nearly meets every point, so
    it needs three points for each degree."""
    most = points - 2 if criterion in G_CRITERIA else min(max(points // 3, 3), points - 2)
    return max(min(most, DEFAULT_DEGREE), 1)


def possible_degrees(
    degrees: Iterable[int] | None,
    criterion: str,
    prior: Prior,
    points: int,
    x: Float[np.ndarray, " point"] | None = None,
) -> list[int]:
    """The degrees to compare: those asked for, or by default 0 to 20 as far as the data allow.

    Degree k needs k + 2 points and k + 1 distinct values of x. The latter is checked if x is given.
    A prior of weights says which degrees it is for: its keys, or else 1, 2, 3 and so on.
    """
    if degrees is None and not are_default(degrees, prior):
        listed = not isinstance(prior, Mapping | pd.Series)
        given: Any = prior
        degrees = range(1, len(finite_vector("prior", given)) + 1) if listed else given.keys()
    asked = None if degrees is None else check_degrees(degrees)
    top = highest_by_default(criterion, points) if asked is None else max(asked)
    distinct = points if x is None else int(distinct_values(x[:, None], top + 1)[0])
    highest = min(distinct - 1, points - 2)
    asked = asked or list(range(max(1, min(top, highest)) + 1))
    if max(asked) > highest:
        need, have = f"{max(asked) + 2} points", points
        if highest < points - 2:
            need, have = f"{max(asked) + 1} distinct values of x", distinct
        raise InputError(
            f"Degree {max(asked)} needs {need}, and the data have {have}. "
            f"The highest possible degree is {highest}: ask for no more, or add data."
        )
    return asked


def prior_weights(prior: Prior, degrees: Sequence[int]) -> Float[np.ndarray, " degree"]:
    """Each degree's prior probability.

    The simplicity prior is the paper's 2^-degree, as it stands. Without degree 0 it leaves some
    probability for curves that are not compared. Every other prior is normalised.
    """
    if isinstance(prior, str):
        simplicity = check_choice("prior", prior, PRIORS) == "simplicity"
        weights = (0.5 if simplicity else 1.0) ** np.array(degrees)
        return weights if simplicity else weights / weights.sum()
    if isinstance(prior, Mapping | pd.Series):
        keys = list(prior.keys())
        if len(keys) != len(degrees) or set(keys) != set(degrees):
            raise InputError(
                f"prior has weights for {listing(keys)}, but the degrees are {list(degrees)}. "
                "Key the weights by those degrees, or give a plain list."
            )
        prior = [prior[degree] for degree in degrees]
    weights = finite_vector("prior", prior)
    if len(weights) != len(degrees):
        raise InputError(
            f"prior has {len(weights)} weights for the degrees {list(degrees)}. Give one for each."
        )
    if weights.min() < 0 or weights.max() == 0:
        raise InputError(f"prior must have no negative weight and some positive, not {weights}.")
    weights = weights / weights.max()
    return weights / weights.sum()


def make_criterion(
    name: str, points: int, degrees: Sequence[int], prior: Prior, g: float | None, tau: float
) -> Criterion:
    """The checked criterion, with the degrees in rising order."""
    order = np.argsort(degrees)
    weights = prior_weights(prior, degrees)[order]
    return Criterion.named(name, points, g, tau).at(np.array(degrees)[order], weights)


def catch_all(prior: Prior, criterion: Criterion) -> float | None:
    """The probability that the simplicity prior leaves for all the curves that are not compared."""
    if isinstance(prior, str) and prior == "simplicity" and criterion.degrees[0] > 0:
        return math.fsum([1.0, *-criterion.prior])
    return None
