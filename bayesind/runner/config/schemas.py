"""The schema of a TOML table, made from the signature and docstring of a function or class."""

import functools
import inspect
import operator
import os
import re
from collections.abc import Callable, Mapping, Sequence
from types import GenericAlias, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import Field, StringConstraints, create_model

from bayesind.runner.job import InputFile, Settings
from bayesind.tables.declaration import Declared

NewickText = Annotated[str, StringConstraints(pattern=r"^\s*([(\[]|#(?i:nexus)\s)")]


def fields_of(
    function: Callable[..., Any], types: Mapping[str, Any], optional: tuple[str, ...] = ()
) -> dict[str, Any]:
    """pydantic's field for each parameter, described by the `Args:` section of the docstring.

    A parameter in `types` has the type given there. One in `optional` may be left out.
    """
    summary, _, described = inspect.cleandoc(function.__doc__ or "").partition("Args:")
    descriptions = dict(re.findall(r"^    (\w+): (.*(?:\n        .*)*)", described, re.MULTILINE))
    fields: dict[str, Any] = {"__doc__": summary.strip()}
    for name, parameter in inspect.signature(function).parameters.items():
        if name not in descriptions:
            raise TypeError(f"{function.__name__}'s docstring must describe {name} under `Args:`.")
        default = ... if parameter.default is parameter.empty else parameter.default
        text = " ".join(descriptions[name].split())
        field = Field(None if name in optional else default, description=text[0].upper() + text[1:])
        fields[name] = types.get(name) or _config_type(name, parameter.annotation), field
    return fields


def _config_type(name: str, annotation: Any) -> Any:
    """The part of a parameter's type that TOML can write."""
    annotation = get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    written: list[Any] = [NewickText] if name == "newick" else []
    is_file = os.PathLike[str] in members
    for member in members:
        member = get_args(member)[0] if get_origin(member) is Annotated else member
        plain = member in (bool, int, float, type(None)) or get_origin(member) is Literal
        if plain or (member is str and not is_file):
            written.append(member)
        elif get_origin(member) in (Sequence, Mapping):
            container = list if get_origin(member) is Sequence else dict
            inner = tuple(_config_type("", each) for each in get_args(member))
            written.append(GenericAlias(container, inner))
    if is_file:
        written.append(TableFile if Declared in members else InputFile)
    return functools.reduce(operator.or_, written)


DeclaredFile: Any = create_model(
    "DeclaredFile", __base__=Settings, **fields_of(Declared, {"file": InputFile})
)
# A table in a config: a file's name, or a TOML table of a `file` and what is declared of it.
TableFile: Any = InputFile | DeclaredFile


def with_declarations(settings: Any) -> Any:
    """Checked settings as the library takes them: each declared file becomes a `Declared`."""
    if isinstance(settings, DeclaredFile):
        return Declared(**dict(settings))
    if isinstance(settings, list):
        return [with_declarations(inner) for inner in settings]
    if isinstance(settings, Settings | Mapping):
        return {key: with_declarations(inner) for key, inner in dict(settings).items()}
    return settings
