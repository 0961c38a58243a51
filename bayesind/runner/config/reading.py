"""A config: one job's settings, how to vary them, and what to show of the results."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayesind.errors import InputError, listing
from bayesind.runner.config.nested import TomlTable, as_toml, find, leaves, merge, nest, with_value
from bayesind.runner.config.study import Study
from bayesind.runner.config.validation import validate
from bayesind.runner.jobs import JOBS
from bayesind.tables.files import FilePath, read_text

# Common mistakes in TOML: a pattern that finds each in a line, and the advice to give.
REMEDIES = {
    "[\u2018\u2019\u201c-\u201e]": "Replace the line's curly quotes with straight ones.",
    "[\xa0\u200b\u202f\ufeff]": "Replace the line's non-breaking or hidden spaces with plain ones.",
    "\r.": "Save the file with Windows or Unix line endings.",
    r"\\": "Write / between a path's folders, not \\.",
    r"\b(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
}


@dataclass(frozen=True)
class Config:
    """A config that has been read, but not yet expanded into cells or checked as a job."""

    study: Study
    settings: TomlTable
    """The job's settings as written, before any case or sweep changes them."""
    path: Path | None = None
    """The file, if the config came from one."""

    @property
    def folder(self) -> Path:
        """What the paths in the settings are relative to."""
        return self.path.parent if self.path else Path()

    @property
    def title(self) -> str:
        return self.study.title or (self.path.stem if self.path else f"bayesind {self.study.model}")


def read_config(source: FilePath | TomlTable, overrides: TomlTable | None = None) -> Config:
    """The config in a TOML file or a mapping, with overrides that win over cases and the sweep."""
    if isinstance(source, Mapping):
        return _config(as_toml(source), as_toml(nest(overrides or {})), None)
    text = read_text(source)
    try:
        document = tomllib.loads(text)
        return _config(document, as_toml(nest(overrides or {})), Path(source).expanduser())
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except (ValueError, RecursionError) as error:
        remedy = _remedy(str(error), text)
        raise InputError(f"{source} is not valid TOML: {error}. {remedy}") from None


def parse_overrides(
    assignments: Iterable[str] | None, flag: str = "--set", /, **options: Any
) -> dict[str, Any]:
    """`["prior.rate=2", "sampling=strong"]` as `{"prior": {"rate": 2}, "sampling": "strong"}`.

    A value is read as TOML, and is text where it is not TOML. Options that are not None are added.
    `flag` is what messages call the assignments.
    """
    overrides: dict[str, Any] = {}
    for assignment in assignments or ():
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals or not all(key.split(".")):
            raise InputError(f"{flag} {assignment!r} must be KEY=VALUE.")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except (ValueError, RecursionError):
            if text.startswith(("[", "{")):
                raise InputError(
                    f"{flag} {assignment!r}: the value is not a TOML list or table. "
                    f'Quote the text in it, and the whole for the shell: \'{key}=["a", "b"]\'.'
                ) from None
            value = text
        overrides = with_value(overrides, key, value)
    given = {key: value for key, value in options.items() if value is not None}
    for key in given.keys() & overrides.keys():
        raise InputError(f"{key} is given twice, once by --set. Leave one out.")
    return overrides | given


def _remedy(error: str, text: str) -> str:
    """What to change in the line that TOML's parser stopped at."""
    number = re.search(r"\(at line ([0-9]+),", error)
    line = text.split("\n")[int(number[1]) - 1] if number else ""
    found = (remedy for pattern, remedy in REMEDIES.items() if re.search(pattern, line))
    return next(found, "Give each key once, as key = value, with straight quotes around text.")


def _config(document: dict[str, Any], overrides: dict[str, Any], path: Path | None) -> Config:
    """Apply the overrides to a parsed config, check its sweep, and split off the job's settings."""
    for table in (document, overrides):
        if isinstance(table.get("sweep"), Mapping):
            table["sweep"] = dict(_flatten(table["sweep"]))
    document = merge(document, overrides)
    if "model" not in document:
        raise InputError(f'The key "model" is missing. Set it to one of {listing(JOBS)}.')
    study = validate(Study, {key: document[key] for key in Study.model_fields if key in document})
    cases = {name: nest(changes) for name, changes in study.cases.items()}
    own = {name: _own_sweep(name, changes, overrides) for name, changes in cases.items()}
    for name, changes in cases.items() or [("", {})]:
        sweep = study.sweep | own.get(name, {})
        _check_sweep(sweep, {name: changes})
        if sweep.keys() != {*study.sweep, *(key for axes in own.values() for key in axes)}:
            raise InputError(
                f"cases.{name} does not sweep the keys that others do. Sweep the same."
            )
    overridden = {
        "sweep": dict(_overridden(study.sweep, overrides)),
        "cases": {
            name: merge(changes, {key: overrides[key] for key in changes if key in overrides})
            | ({"sweep": dict(_overridden(own[name], overrides))} if own[name] else {})
            for name, changes in cases.items()
        },
    }
    settings = {key: value for key, value in document.items() if key not in Study.model_fields}
    return Config(study.model_copy(update=overridden), settings, path)


def _own_sweep(name: str, changes: dict[str, Any], overrides: TomlTable) -> dict[str, Any]:
    """Remove a case's own sweep from its `changes`, and return it with dotted keys.

    A key that the overrides sweep is left out, since the overrides win.
    """
    sweep = changes.pop("sweep", {})
    if not isinstance(sweep, Mapping):
        raise InputError(f"cases.{name}.sweep must be a table, as in sweep.seed = [1, 2].")
    return {key: values for key, values in _flatten(sweep) if key not in overrides.get("sweep", ())}


def _flatten(sweep: TomlTable, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each dotted key of a sweep with its list of values.

    TOML reads `prior.rate = [...]` as nested tables unless the key is quoted. Both spellings give
    the key "prior.rate".
    """
    for key, values in sweep.items():
        if isinstance(values, Mapping):
            yield from _flatten(values, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", values


def _check_sweep(sweep: TomlTable, cases: TomlTable) -> None:
    for key in (*sweep, *(key for changes in cases.values() for key in changes)):
        if key in Study.model_fields:
            raise InputError(f"{key} cannot be varied. Move it above the first [table] line.")
    for key, values in sweep.items():
        if not isinstance(values, list) or not values:
            raise InputError(
                f"sweep.{key} must be a list of values, such as [1, 2]. "
                "A key with one value belongs above the [sweep] line."
            )
        if len({frozenset(leaves(value)) for value in values}) < len(values):
            raise InputError(f"sweep.{key} has the same value twice. Remove one.")
        for name, changes in cases.items():
            if find(changes, tuple(key.split("."))) is not None:
                raise InputError(f"{key} is set by the sweep and by cases.{name}. Remove one.")


def _overridden(sweep: TomlTable, overrides: TomlTable) -> Iterator[tuple[str, Any]]:
    """Yield the sweep's keys and values with the overrides applied.

    A key that is overridden with one value stays in the sweep, so that the results keep its column.
    """
    for key, values in sweep.items():
        override = find(overrides, tuple(key.split(".")))
        if override is None:
            yield key, values
        elif isinstance(override, Mapping):
            yield key, [merge(value, override) for value in values]
        else:
            yield key, [override]
