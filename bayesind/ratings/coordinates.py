"""Mapping named, bounded parameters to one unconstrained vector for the optimiser."""

import math
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from bayesind.errors import InputError, suggestion
from bayesind.numerics.arrays import AnyArray, namespace
from bayesind.ratings.model import RatingModel

# Where no bounds are given, these are tried: a constructor that refuses a value BEYOND past an edge
# makes that edge a bound.
EDGES = (0.0, 0.5, 1.0)
BEYOND = 1e-3
# A start on a bound is moved in by this share of the range, or by this much if it is unbounded.
INSIDE = 0.02


@dataclass(frozen=True)
class Range:
    """A parameter's starting value and bounds."""

    start: Float[np.ndarray, "*shape"]
    low: float
    high: float

    def value(self, x: Float[AnyArray, " entry"]) -> Float[Any, "*shape"]:
        """The parameter at the unconstrained coordinate x, where 0 is its start.

        The map is logistic between two bounds, exponential with one, and linear with none, so a
        step of 1 is a large change. A start on a bound is moved just inside, where it has a
        gradient.
        """
        x, xp = x.reshape(self.start.shape), namespace(x)
        above, below = self.start - self.low, self.high - self.start
        if math.isfinite(width := self.high - self.low):
            above, below = (np.where(gap > 0, gap, INSIDE * width) for gap in (above, below))
            return self.low + width * above / (above + below * xp.exp(-x))
        if math.isfinite(self.low):
            return self.low + np.where(above > 0, above, INSIDE) * xp.exp(x)
        if math.isfinite(self.high):
            return self.high - np.where(below > 0, below, INSIDE) * xp.exp(-x)
        return self.start + np.maximum(np.abs(self.start), 1.0) * x


@dataclass(frozen=True)
class Coordinates:
    """All of a model's parameters, laid out in order along one vector."""

    ranges: dict[str, Range]

    @classmethod
    def of(cls, model: RatingModel) -> "Coordinates":
        starts = {name: _start(name, value) for name, value in model.parameters.items()}
        bounds = ({"theta": (0.0, 1.0)} if "theta" in starts else {}) | dict(model.bounds or {})
        for name in bounds.keys() - starts.keys():
            raise InputError(f"bounds has the unknown name {name!r}. {suggestion(name, starts)}")
        # An error at the start is raised here, before `_accepted` can mistake it for a bound.
        model.prior(_plain(starts))
        ranges = {}
        for name, start in starts.items():
            given = bounds[name] if name in bounds else _accepted(model, starts, name)
            low, high = map(float, _pair(name, given))
            if not (low < high and low <= start.min() and start.max() <= high):
                raise InputError(f"{name} must start from {low:g} to {high:g}, not at {start}.")
            ranges[name] = Range(start, low, high)
        if (theta := ranges.get("theta")) and (theta.start.ndim or theta.low < 0 or theta.high > 1):
            raise InputError("theta is the sampling's one probability. Keep it from 0 to 1.")
        return cls(ranges)

    @property
    def size(self) -> int:
        return sum(each.start.size for each in self.ranges.values())

    def split(self, x: Float[AnyArray, " coordinate"]) -> dict[str, Any]:
        """Each parameter's slice of x. Any entries after the last parameter are ignored."""
        ends = np.cumsum([each.start.size for each in self.ranges.values()])
        pairs = zip(self.ranges.items(), ends, strict=True)
        return {name: x[end - each.start.size : end] for (name, each), end in pairs}

    def parameters(self, x: Float[AnyArray, " coordinate"]) -> dict[str, Any]:
        """The parameters' values at x, by name."""
        values = {name: self.ranges[name].value(own) for name, own in self.split(x).items()}
        return values if isinstance(x, jax.Array) else _plain(values)


def _accepted(model: RatingModel, starts: dict[str, np.ndarray], name: str) -> tuple[float, float]:
    """Infer a parameter's bounds: the nearest `EDGES` beyond which the model refuses it."""

    def refused(value: float) -> bool:
        try:
            model.prior(_plain(starts | {name: np.full_like(starts[name], value)}))
        except InputError:
            return True
        return False

    lows = [edge for edge in EDGES if edge <= starts[name].min() and refused(edge - BEYOND)]
    highs = [edge for edge in EDGES if edge >= starts[name].max() and refused(edge + BEYOND)]
    return max(lows, default=-math.inf), min(highs, default=math.inf)


def _start(name: str, value: Any) -> np.ndarray:
    try:
        start = np.array(value, np.float64)
    except (TypeError, ValueError):
        start = np.array(np.nan)
    if not start.size or not np.isfinite(start).all():
        raise InputError(f"{name} must start at a finite number or a list of them, not {value!r}.")
    return start


def _pair(name: str, given: Any) -> np.ndarray:
    try:
        return np.array(given, np.float64).reshape(2)
    except (TypeError, ValueError):
        raise InputError(f"bounds of {name} must be (low, high), not {given!r}.") from None


def _plain(values: dict[str, Any]) -> dict[str, Any]:
    """Turn arrays with no axes into floats, as a user would pass them."""
    return {name: value if np.ndim(value) else float(value) for name, value in values.items()}
