"""The precision rule: float64 everywhere, and the caller's JAX settings left as they are."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import jax

from bayesind.errors import InputError

P = ParamSpec("P")
R = TypeVar("R")


def in_float64(function: Callable[P, R]) -> Callable[P, R]:
    """Run a public function in 64-bit mode, which JAX keeps per thread."""

    @functools.wraps(function)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> R:
        with jax.enable_x64(True):
            return function(*args, **kwargs)

    return wrapped


def require_float64(name: str) -> None:
    """Guard a function that callers trace themselves, where the mode is not ours to set."""
    if not jax.enable_x64.value:
        raise InputError(
            f"{name} needs JAX's 64-bit mode. Call it, and any jit or grad around it, inside "
            "`with jax.enable_x64(True):`."
        )
