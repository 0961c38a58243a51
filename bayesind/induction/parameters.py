"""Checking the numbers that a prior's constructor is given.

Under `jit`, `vmap` or `grad` a number is a tracer with no value yet, so it passes unchecked.
"""

import functools
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, NamedTuple, ParamSpec, TypeVar, get_args

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Float

from bayesind.compute.precision import in_float64
from bayesind.errors import InputError, check_number, suggestion
from bayesind.numerics.arrays import AnyArray, Scalar
from bayesind.numerics.logs import safe_log
from bayesind.tables import check_distinct, fold

P = ParamSpec("P")
R = TypeVar("R")


class Bounds(NamedTuple):
    """The range of a number. It stands in the annotation, so a config is checked before it runs."""

    low: float = -math.inf
    high: float = math.inf
    strict: bool = False
    smooth: bool = False
    """Whether the gradient is right at 0 and 1. It is not for a number whose log is taken."""


Real = Annotated[float, Bounds(smooth=True)]
Rate = Annotated[float, Bounds(0)]
Probability = Annotated[float, Bounds(0, 1)]
Noise = Annotated[float, Bounds(0, 0.5)]
# The weight of one term of a plain sum.
Share = Annotated[float, Bounds(0, 1, smooth=True)]
# One number for each name: a list in the order of the names, or a mapping from them.
Numbers = Sequence[float] | Mapping[str, float] | np.ndarray | jax.Array


def is_traced(name: str, value: Any) -> bool:
    """Whether JAX is tracing this value, which then has to be float64."""
    tracers = [leaf for leaf in jax.tree.leaves(value) if isinstance(leaf, jax.core.Tracer)]
    if any(tracer.dtype == np.float32 for tracer in tracers):
        raise InputError(
            f"{name} is traced in float32. Call your jit or grad inside "
            "`with jax.enable_x64(True):`, on float64 values."
        )
    return bool(tracers)


def number(name: str, value: Any, bounds: Bounds) -> Scalar:
    """The parameter `name` as a float within its bounds, unless it is traced."""
    if is_traced(name, value):
        edges = [edge for edge in bounds[:2] if edge in (0, 1) and not bounds.smooth]
        return _without_gradient_at(np.array(edges), value * 1.0) if edges else value
    if isinstance(value, np.ndarray | jax.Array) and value.ndim == 0:
        value = value.item()
    return np.float64(check_number(name, value, *bounds[:3]))


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _without_gradient_at(edges: np.ndarray, values: Any) -> Any:
    """The values themselves, with a gradient of NaN for any that equals one of the `edges`.

    A probability of 0 has the log -inf, which drops its terms from every sum. The derivative would
    lack those terms too, and so would be plausible but wrong.
    """
    return values


@_without_gradient_at.defjvp
def _(edges: np.ndarray, primals: tuple[Any], tangents: tuple[Any]) -> tuple[Any, Any]:
    return primals[0], tangents[0] * jnp.where(jnp.isin(primals[0], edges), jnp.nan, 1.0)


@functools.cache
def bounds_of(function: Callable[..., Any]) -> dict[str, Bounds]:
    """The `Bounds` in the annotations of a constructor's parameters, optional ones included."""
    return {
        name: bounds
        for name, annotation in function.__annotations__.items()
        for member in (annotation, *get_args(annotation))
        for bounds in getattr(member, "__metadata__", ())
        if isinstance(bounds, Bounds)
    }


def checked_numbers(function: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a constructor's arguments whose annotation has `Bounds`, checked against them."""
    return {
        name: number(name, given[name], bounds)
        for name, bounds in bounds_of(function).items()
        if given[name] is not None or type(None) not in get_args(function.__annotations__[name])
    }


def constructor(function: Callable[P, R]) -> Callable[P, R]:
    """Make a function a prior's constructor: it gets checked numbers, and runs in float64."""
    signature = inspect.signature(function)

    @in_float64
    @functools.wraps(function)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> R:
        call = signature.bind(*args, **kwargs)
        call.apply_defaults()
        call.arguments.update(checked_numbers(function, call.arguments))
        return function(*call.args, **call.kwargs)

    return wrapped


def numbers(
    name: str, values: Any, names: Sequence[str], low: float = -math.inf
) -> Float[AnyArray, " name"]:
    """One finite number for each of `names`; a single number serves them all."""
    if isinstance(values, pd.Series) and not values.index.equals(pd.RangeIndex(len(values))):
        check_distinct(list(values.index), name)
        values = values.to_dict()
    if isinstance(values, Mapping):
        values = _in_order(name, values, names)
    traced = is_traced(name, values)
    try:
        array = jnp.asarray(values) if traced else np.array(values, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers, not {str(values)[:80]!r}.") from None
    if array.shape not in ((), (len(names),)):
        raise InputError(f"{name} has the shape {array.shape}. Give {len(names)} numbers, or one.")
    array = array * np.ones(len(names))
    if not traced and (bad := np.flatnonzero(~np.isfinite(array) | (array < low))).size:
        check_number(f"{name} of {names[bad[0]]!r}", float(array[bad[0]]), low)
    return array


class Weights(NamedTuple):
    log_weights: Float[AnyArray, " name"]
    vanished: Float[AnyArray, " name"] | None = None
    """For `vanished_terms`, if the weights are traced."""


def weights_of(name: str, values: Any, names: Sequence[str]) -> Weights:
    """Weights that are not negative and not all zero."""
    weights = numbers(name, values, names, low=0)
    if is_traced(name, weights):
        return Weights(safe_log(weights), jnp.where(weights == 0, weights, 0.0) / weights.sum())
    if not weights.any():
        raise InputError(f"{name} is zero everywhere. Make at least one weight positive.")
    return Weights(safe_log(weights))


def _in_order(name: str, values: Mapping[Any, Any], names: Sequence[str]) -> list[Any]:
    """The values of a mapping in the order of `names`, which must be exactly its keys."""
    check_distinct(list(values), name)
    by_name, known = {fold(key): value for key, value in values.items()}, set(map(fold, names))
    for key in values:
        if fold(key) not in known:
            raise InputError(f"{name} has the unknown name {key!r}. {suggestion(key, names)}")
    for wanted in names:
        if fold(wanted) not in by_name:
            raise InputError(f"{name} has no value for {wanted!r}. Give one for every name.")
    return [by_name[fold(wanted)] for wanted in names]
