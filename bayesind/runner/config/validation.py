"""Checking settings with pydantic, and rewording its errors in a config's own terms."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from bayesind.compute.devices import parse_device
from bayesind.errors import InputError, listing, suggestion
from bayesind.runner.config.nested import Place, TomlTable, dotted, find, leaves
from bayesind.runner.job import Job
from bayesind.runner.jobs import job_type

Model = TypeVar("Model", bound=BaseModel)
Finding = Mapping[str, Any]
"""One entry of pydantic's `ValidationError.errors()`."""

# These are reported in preference to others. A misspelled key, for example, is both unknown and
# missing, and only the first of those findings leads to a suggestion.
MOST_INFORMATIVE = ("extra_forbidden", "value_error", "union_tag_invalid", "union_tag_not_found")
# Replacements that turn the words of pydantic's messages into TOML's.
PYTHON_WORDS = {"dictionary": "table", "tuple": "list", "valid ": "", "a integer": "an integer"}


def build_job(
    model: object, settings: TomlTable, folder: Path = Path(), other_keys: Iterable[str] = ()
) -> Job:
    """A job of the named model, whose files are relative to `folder`."""
    job = validate(job_type(model), settings, folder, other_keys)
    if job.device is not None:
        parse_device(job.device)
    return job


def validate(
    schema: type[Model], settings: TomlTable, folder: Path = Path(), other_keys: Iterable[str] = ()
) -> Model:
    """Check settings against a schema, and return its instance or raise an `InputError`.

    Files are relative to `folder`. `other_keys` are keys outside the schema that may be suggested
    for a misspelled one.
    """
    try:
        checked = schema.model_validate(settings, context=folder)
    except ValidationError as error:
        raise InputError(_explain(error.errors(), schema, settings, other_keys)) from None
    except (OSError, RuntimeError) as error:  # a name too long for a path, or an unknown ~user
        raise InputError(f"A file's name cannot be used ({error}). Check the paths.") from None
    # pydantic would take `rate = true` for 1.
    for place in (place for place, value in leaves(settings) if isinstance(value, bool)):
        if type(find(settings_of(checked), place)) in (int, float):
            raise InputError(f"{dotted(place)} must be a number, not true or false.")
    return checked


def settings_of(value: Any) -> Any:
    """Checked settings as dictionaries and lists, defaults included. Files stay `Path`s."""
    if isinstance(value, BaseModel | Mapping):
        return {key: settings_of(inner) for key, inner in dict(value).items()}
    return [settings_of(inner) for inner in value] if isinstance(value, list | tuple) else value


def schemas_in(annotation: Any) -> list[type[BaseModel]]:
    """The pydantic models that appear anywhere in a field's type."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [schema for inner in get_args(annotation) for schema in schemas_in(inner)]


def kinds_of(schema: type[BaseModel]) -> tuple[str, ...]:
    """The values of `kind` that select this schema."""
    return get_args(schema.model_fields["kind"].annotation) if "kind" in schema.model_fields else ()


def _explain(
    findings: Sequence[Finding],
    schema: type[BaseModel],
    settings: TomlTable,
    other_keys: Iterable[str],
) -> str:
    """One message, with a remedy, for the most relevant of pydantic's findings."""
    # A union gives a finding for each alternative; the one that got furthest is the one meant.
    placed = [(_place(finding, settings), finding) for finding in findings]
    place, finding = max(placed, key=lambda pair: _relevance(*pair))
    key, context = dotted(place), finding.get("ctx", {})
    match finding["type"]:
        case "extra_forbidden":
            top_level = [*schema.model_fields, *other_keys]
            if place[:-1] and place[-1] in top_level:
                return f"Unknown key {key!r}. {place[-1]} belongs above the first [table] line."
            parents = _schemas_at(schema, finding["loc"][:-1])
            siblings = [name for parent in parents for name in parent.model_fields]
            known = siblings if place[:-1] else top_level
            return f"Unknown key {key!r}. {suggestion(place[-1], known)}"
        case "missing":
            return f"The key {key!r} is missing. Give it a value."
        case "value_error" | "assertion_error":
            reason = str(context["error"]).rstrip(".")
            return f"{key}: {reason}{'' if reason.endswith('?') else '.'}".removeprefix(": ")
        case "union_tag_not_found":
            allowed = _schemas_at(schema, finding["loc"])
            kinds = [kind for table in allowed for kind in kinds_of(table)]
            return f"The key '{key}.kind' is missing. Choose from {listing(kinds, most=20)}."
        case "union_tag_invalid":
            hint = suggestion(context["tag"], context["expected_tags"].split("'")[1::2])
            return f"{key}.kind cannot be {context['tag']!r}. {hint}"
    return _wrong_value(key, [other for at, other in placed if at == place])


def _relevance(place: Place, finding: Finding) -> tuple[bool, int, int]:
    """A sort key: the most informative types of finding rank highest, and then the deepest."""
    return finding["type"] in MOST_INFORMATIVE, len(place), -len(finding["type"])


def _wrong_value(key: str, findings: Sequence[Finding]) -> str:
    """The message for a value that fits none of the types that its key allows."""
    value = findings[0]["input"]
    wanted = " or ".join(dict.fromkeys(map(_wanted, findings)))
    literals = [found["ctx"]["expected"] for found in findings if found["type"] == "literal_error"]
    choices = [choice for quoted in literals for choice in quoted.split("'")[1::2]]
    hint = suggestion(value, choices) if choices and isinstance(value, str) else ""
    nearest = f" {hint}" if hint.endswith("?") else ""
    return f"{key} must be {wanted}, not {reprlib.repr(value)}.{nearest}"


def _wanted(finding: Finding) -> str:
    """What a finding says the value should have been, such as "an integer"."""
    if finding["type"] == "path_type":
        return "a file's name"
    if finding["type"] in ("model_type", "model_attributes_type"):
        return "a table"
    if finding["type"] == "too_short":
        return f"a list of at least {finding['ctx']['min_length']}"
    wanted = finding["msg"].removeprefix("Input should be ").partition(", unable")[0]
    for python, plain in PYTHON_WORDS.items():
        wanted = wanted.replace(python, plain)
    return wanted.partition(", got")[0]


def _place(finding: Finding, settings: TomlTable) -> Place:
    """pydantic's location, without the names that it adds for a union's alternatives."""
    place: Place = ()
    steps = list(finding["loc"])
    named = [steps.pop()] if finding["type"] in ("missing", "extra_forbidden") else []
    tagged = False
    for step in steps:
        # pydantic puts the value of `kind` in the location. The same word may follow as a real key,
        # as in {kind = "features", features = ...}, so it is skipped only once.
        if not tagged and place and step == find(settings, (*place, "kind")):
            tagged = True
        elif find(settings, (*place, step)) is not None:
            place, tagged = (*place, step), False
    return (*place, *named)


def _schemas_at(schema: type[BaseModel], location: Place) -> list[type[BaseModel]]:
    """The schemas that the TOML table at one of pydantic's error locations may have."""
    tables = [schema]
    for step in location:
        chosen = [table for table in tables if step in (table.__name__, *kinds_of(table))]
        fields = [table.model_fields[step] for table in tables if step in table.model_fields]
        if chosen and (len(tables) > 1 or not fields):
            tables = chosen
        elif fields:
            tables = [inner for field in fields for inner in schemas_in(field.annotation)]
    return tables
