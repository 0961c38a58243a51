"""Nested settings: finding, setting and merging values by their dotted keys."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bayesind.errors import InputError

TomlTable = Mapping[str, Any]
"""Settings by key, as TOML gives them. The values may be lists or further TOML tables."""
Place = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""


def dotted(place: Place) -> str:
    """A place as messages name it: `prior.priors[2].rate`, with positions counted from 1."""
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place)
    return "".join(parts).removeprefix(".")


def leaves(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Yield every value that is neither a TOML table nor a list, with its place.

    `{"a": [5, 6]}` gives `(("a", 0), 5)` and `(("a", 1), 6)`.
    """
    if isinstance(value, Mapping | list | tuple):
        for key, inner in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(inner, (*place, key))
    else:
        yield place, value


def map_leaves(change: Callable[[Place, Any], Any], value: Any, place: Place = ()) -> Any:
    """A copy in which `change` has replaced each leaf. Keys whose value is None are left out."""
    if isinstance(value, Mapping):
        given = ((key, inner) for key, inner in value.items() if inner is not None)
        return {key: map_leaves(change, inner, (*place, key)) for key, inner in given}
    if isinstance(value, list | tuple):
        return [map_leaves(change, inner, (*place, at)) for at, inner in enumerate(value)]
    return change(place, value)


def as_toml(settings: TomlTable) -> dict[str, Any]:
    """A copy with only the types that TOML has: paths become text, and arrays become lists."""
    return map_leaves(_toml_value, settings)


def _toml_value(place: Place, value: Any) -> Any:
    if isinstance(value, Path):
        return value.as_posix()
    if isinstance(value, range) or hasattr(value, "tolist"):
        return map_leaves(_toml_value, np.asarray(value).tolist(), place)
    if not isinstance(value, str | int | float):
        raise InputError(
            f"{dotted(place)} cannot be a {type(value).__name__}. "
            "A config holds text, numbers, lists, tables and the names of files."
        )
    return value


def find(value: Any, place: Place) -> Any:
    """The value at a place, or None."""
    for part in place:
        if isinstance(value, Mapping):
            value = value.get(part)
        elif isinstance(value, list | tuple) and isinstance(part, int) and part < len(value):
            value = value[part]
        else:
            return None
    return value


def with_value(table: Any, key: str, value: Any) -> dict[str, Any]:
    """A copy of a TOML table with one dotted key set."""
    table = table if isinstance(table, Mapping) else {}
    first, _, rest = key.partition(".")
    return {**table, first: with_value(table.get(first), rest, value) if rest else value}


def nest(table: TomlTable) -> dict[str, Any]:
    """`{"prior.rate": 2}` as `{"prior": {"rate": 2}}`."""
    nested: dict[str, Any] = {}
    for key, value in table.items():
        nested = merge(nested, with_value({}, str(key), value))
    return nested


def merge(base: Any, changes: Any) -> Any:
    """Apply `changes` to `base`: TOML tables are merged key by key, and other values replaced.

    A TOML table that names another `kind` of prior and gives parameters replaces the old one whole,
    since the old prior's parameters would not suit it.
    """
    if not isinstance(base, Mapping) or not isinstance(changes, Mapping):
        return changes
    if len(changes) > 1 and "kind" in base and changes.get("kind", base["kind"]) != base["kind"]:
        return changes
    return {**base, **{key: merge(base.get(key), value) for key, value in changes.items()}}
