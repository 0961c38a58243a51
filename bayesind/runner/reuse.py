"""A cache that lets the cells of a sweep share work, such as reading a file or building a prior."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

R = TypeVar("R")

_latest: ContextVar[dict[object, tuple[str, Any]]] = ContextVar("latest")


def reuse(function: Callable[..., R], *settings: object) -> R:
    """Call `function(*settings)`, or return the cached result, which must not be modified.

    Inside `reusing()`, each function's latest result is kept, and is returned again for equal
    settings. Only the latest is kept, so that large priors do not pile up. Outside it, nothing is
    cached.
    """
    latest, key = _latest.get({}), repr(settings)
    if function not in latest or latest[function][0] != key:
        latest.pop(function, None)
        latest[function] = key, function(*settings)
    return latest[function][1]


@contextmanager
def reusing() -> Iterator[None]:
    """Turn the cache on for one sweep, during which no input file may change."""
    token = _latest.set({})
    try:
        yield
    finally:
        _latest.reset(token)
