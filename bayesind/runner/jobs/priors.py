"""Priors in a config: `kind` names a constructor, and the other keys are its parameters.

Baselines are written in the same way, and so are conversions that stand in for a similarity or
covariance file. Each schema is generated from the function's signature and docstring.
"""

import functools
import inspect
import operator
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import GenericAlias, UnionType
from typing import TYPE_CHECKING, Annotated, Any, ForwardRef, Literal, Union, get_args, get_origin

from pydantic import Field, StringConstraints, create_model

from bayesind.induction import baselines, priors
from bayesind.induction.knowledge import conversions
from bayesind.induction.parameters import checked_numbers
from bayesind.runner.config.nested import leaves
from bayesind.runner.job import InputFile, Settings

NewickText = Annotated[str, StringConstraints(pattern=r"^\s*[(\[]")]

# A prior that starts from a fitted model has no form in a config.
PRIORS = {kind: getattr(priors, kind) for kind in priors.__all__ if kind != "overhypothesis"}
CONSTRUCTORS = PRIORS | {kind: getattr(baselines, kind) for kind in baselines.__all__}
FUNCTIONS = CONSTRUCTORS | {kind: getattr(conversions, kind) for kind in conversions.__all__}


class PriorSettings(Settings):
    """The base of each prior's schema, which `_settings` makes from its constructor."""

    kind: str


def check_priors(*settings: Any) -> None:
    """Check the numbers of every prior in the settings, at any depth, without building it."""
    for _, prior in leaves(settings):
        if isinstance(prior, PriorSettings):
            checked_numbers(FUNCTIONS[prior.kind], dict(prior))
            check_priors(dict(prior))


def build(settings: Any) -> Any:
    """Replace every TOML table that has a `kind` with what its constructor returns."""
    if isinstance(settings, list) and settings and isinstance(settings[0], dict):
        return [build(inner) for inner in settings]
    if not isinstance(settings, dict):
        return settings
    built = {key: build(inner) for key, inner in settings.items()}
    return FUNCTIONS[built.pop("kind")](**built) if isinstance(built.get("kind"), str) else built


def first_input(kind: str) -> str:
    """The parameter that `--data` gives."""
    return next(iter(inspect.signature(CONSTRUCTORS[kind]).parameters))


def table_type(module: str, optional: tuple[str, ...] = ()) -> Any:
    """The pydantic type of a prior's TOML table, in which the `optional` keys may be left out.

    The type is recursive, since a mix holds priors. The caller must therefore bind the result to
    the name `Prior` in `module`, where pydantic looks it up.
    """
    inner: Any = ForwardRef("Prior", module=module)
    types: dict[str, Any] = {"priors": list[inner] | dict[str, inner]}
    for result in ("similarity", "covariance"):
        kinds = [kind for kind in FUNCTIONS if kind.startswith(f"{result}_from_")]
        types[result] = InputFile | _one_of(kinds, types, optional)
    return _one_of(CONSTRUCTORS, types, optional)


def _one_of(kinds: Iterable[str], types: Mapping[str, Any], optional: tuple[str, ...]) -> Any:
    """The union of the constructors' schemas, among which the key `kind` chooses."""
    tables = [_settings(kind, FUNCTIONS[kind], types, optional) for kind in kinds]
    return Annotated[functools.reduce(operator.or_, tables), Field(discriminator="kind")]


def _settings(
    kind: str, constructor: Callable[..., Any], types: Mapping[str, Any], optional: tuple[str, ...]
) -> type[PriorSettings]:
    """A schema with a field for each of a constructor's parameters.

    The descriptions come from the `Args:` section of its docstring. A parameter in `types`
    has the type given there, and not the one in the signature.
    """
    summary, _, described = inspect.cleandoc(constructor.__doc__ or "").partition("Args:")
    descriptions = dict(re.findall(r"^    (\w+): (.*(?:\n        .*)*)", described, re.MULTILINE))
    fields: dict[str, Any] = {"kind": (Literal[kind], Field(description="The constructor."))}
    for name, parameter in inspect.signature(constructor).parameters.items():
        default = ... if parameter.default is parameter.empty else parameter.default
        if name not in descriptions:
            raise TypeError(f"The docstring of {kind} must describe {name} under `Args:`.")
        text = " ".join(descriptions[name].split())
        field = Field(None if name in optional else default, description=text[0].upper() + text[1:])
        fields[name] = types.get(name) or _config_type(name, parameter.annotation), field
    return create_model(
        kind, __base__=PriorSettings, __doc__=summary.strip(), __module__=__name__, **fields
    )


def _config_type(name: str, annotation: Any) -> Any:
    """The part of a parameter's type that TOML can write."""
    annotation = get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    written: list[Any] = [NewickText] if name == "newick" else []
    is_file = os.PathLike[str] in members
    for member in members:
        plain = member in (bool, int, float, type(None)) or get_origin(member) is Literal
        if plain or (member is str and not is_file):
            written.append(member)
        elif get_origin(member) in (Sequence, Mapping):
            container = list if get_origin(member) is Sequence else dict
            inner = tuple(_config_type("", each) for each in get_args(member))
            written.append(GenericAlias(container, inner))
    return functools.reduce(operator.or_, [*written, *[InputFile] * is_file])


if TYPE_CHECKING:
    Prior = PriorSettings
else:
    Prior = table_type(__name__)
