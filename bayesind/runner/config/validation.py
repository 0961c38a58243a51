"""From plain settings to checked ones, with pydantic's findings put in a config's own terms."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from bayesind.compute.devices import parse_device
from bayesind.errors import InputError, listing, suggestion
from bayesind.runner.config.nested import Place, dotted, find, leaves
from bayesind.runner.job import Job
from bayesind.runner.jobs import job_type

Model = TypeVar("Model", bound=BaseModel)
ErrorDetails = Mapping[str, Any]

# Which of several findings says most: a misspelled key also makes the right one go missing.
TELLING = ("extra_forbidden", "value_error", "union_tag_invalid", "union_tag_not_found")
PYTHON_WORDS = {"dictionary": "table", "tuple": "list", "valid ": "", "a integer": "an integer"}


def build_job(
    model: object,
    settings: Mapping[str, Any],
    folder: Path = Path(),
    other_keys: Iterable[str] = (),
) -> Job:
    """A job of the named model, whose files are relative to `folder`."""
    job = validate(job_type(model), settings, folder, other_keys)
    if job.device is not None:
        parse_device(job.device)
    return job


def validate(
    schema: type[Model],
    settings: Mapping[str, Any],
    folder: Path = Path(),
    other_keys: Iterable[str] = (),
) -> Model:
    """Settings as a schema's instance. `other_keys` are also offered for a misspelled one."""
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
    """Checked settings as tables and lists, with their defaults. Files stay `Path`s."""
    if isinstance(value, BaseModel | Mapping):
        return {key: settings_of(inner) for key, inner in dict(value).items()}
    return [settings_of(inner) for inner in value] if isinstance(value, list | tuple) else value


def schemas_in(annotation: Any) -> list[type[BaseModel]]:
    """The kinds of table that a field's type allows."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [schema for inner in get_args(annotation) for schema in schemas_in(inner)]


def kinds_of(schema: type[BaseModel]) -> tuple[str, ...]:
    """The values of `kind` that select this table."""
    return get_args(schema.model_fields["kind"].annotation) if "kind" in schema.model_fields else ()


def _explain(
    findings: Sequence[ErrorDetails],
    schema: type[BaseModel],
    settings: Mapping[str, Any],
    other_keys: Iterable[str],
) -> str:
    # A union gives a finding for each alternative; the one that got furthest is the one meant.
    placed = [(_place(finding, settings), finding) for finding in findings]
    place, finding = max(
        placed, key=lambda pair: (pair[1]["type"] in TELLING, len(pair[0]), -len(pair[1]["type"]))
    )
    key, context = dotted(place), finding.get("ctx", {})
    match finding["type"]:
        case "extra_forbidden":
            top_level = [*schema.model_fields, *other_keys]
            if place[:-1] and place[-1] in top_level:
                return f"Unknown key {key!r}. {place[-1]} belongs above the first [table] line."
            known = _keys_at(schema, finding["loc"][:-1]) if place[:-1] else top_level
            return f"Unknown key {key!r}. {suggestion(place[-1], known)}"
        case "missing":
            return f"The key {key!r} is missing. Give it a value."
        case "value_error" | "assertion_error":
            reason = str(context["error"]).rstrip(".")
            return f"{key}: {reason}{'' if reason.endswith('?') else '.'}".removeprefix(": ")
        case "union_tag_not_found":
            kinds = [
                kind for table in _tables_at(schema, finding["loc"]) for kind in kinds_of(table)
            ]
            return f"The key '{key}.kind' is missing. Choose from {listing(kinds, most=20)}."
        case "union_tag_invalid":
            hint = suggestion(context["tag"], context["expected_tags"].split("'")[1::2])
            return f"{key}.kind cannot be {context['tag']!r}. {hint}"
    return _wrong_value(key, [other for at, other in placed if at == place])


def _wrong_value(key: str, findings: Sequence[ErrorDetails]) -> str:
    value = findings[0]["input"]
    wanted = " or ".join(dict.fromkeys(map(_wanted, findings)))
    choices = [
        choice
        for finding in findings
        if finding["type"] == "literal_error"
        for choice in finding["ctx"]["expected"].split("'")[1::2]
    ]
    hint = suggestion(value, choices) if choices and isinstance(value, str) else ""
    nearest = f" {hint}" if hint.endswith("?") else ""
    return f"{key} must be {wanted}, not {reprlib.repr(value)}.{nearest}"


def _wanted(finding: ErrorDetails) -> str:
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


def _place(finding: ErrorDetails, settings: Mapping[str, Any]) -> Place:
    """pydantic's location, without the names that it adds for a union's alternatives."""
    place: Place = ()
    steps = list(finding["loc"])
    named = [steps.pop()] if finding["type"] in ("missing", "extra_forbidden") else []
    tagged = False
    for step in steps:
        # A tag may also be a key, as in {kind = "features", features = ...}; it comes first.
        if not tagged and place and step == find(settings, (*place, "kind")):
            tagged = True
        elif find(settings, (*place, step)) is not None:
            place, tagged = (*place, step), False
    return (*place, *named)


def _tables_at(schema: type[BaseModel], location: Place) -> list[type[BaseModel]]:
    tables = [schema]
    for step in location:
        chosen = [table for table in tables if step in (table.__name__, *kinds_of(table))]
        fields = [table.model_fields[step] for table in tables if step in table.model_fields]
        if chosen and (len(tables) > 1 or not fields):
            tables = chosen
        elif fields:
            tables = [inner for field in fields for inner in schemas_in(field.annotation)]
    return tables


def _keys_at(schema: type[BaseModel], location: Place) -> list[str]:
    return [key for table in _tables_at(schema, location) for key in table.model_fields]
