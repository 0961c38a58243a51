"""Priors in a config: `kind` names a constructor, and the other keys are its parameters.

Baselines are written in the same way, and so are conversions that stand in for a similarity or
covariance file. Each schema is generated from the function's signature and docstring.
"""

import functools
import inspect
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, ForwardRef, Literal

from pydantic import Field, create_model

from bayesind.induction import baselines, priors
from bayesind.induction.knowledge import conversions
from bayesind.induction.parameters import checked_numbers
from bayesind.runner.config.nested import leaves
from bayesind.runner.config.schemas import TableFile, fields_of
from bayesind.runner.job import Settings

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
        types[result] = TableFile | _one_of(kinds, types, optional)
    return _one_of(CONSTRUCTORS, types, optional)


def _one_of(kinds: Iterable[str], types: Mapping[str, Any], optional: tuple[str, ...]) -> Any:
    """The union of the constructors' schemas, among which the key `kind` chooses."""
    tables = [_settings(kind, FUNCTIONS[kind], types, optional) for kind in kinds]
    return Annotated[functools.reduce(operator.or_, tables), Field(discriminator="kind")]


def _settings(
    kind: str, constructor: Callable[..., Any], types: Mapping[str, Any], optional: tuple[str, ...]
) -> type[PriorSettings]:
    """A schema with the constructor's name as its `kind`, and a field for each parameter."""
    fields: dict[str, Any] = {"kind": (Literal[kind], Field(description="The constructor."))}
    fields |= fields_of(constructor, types, optional)
    return create_model(kind, __base__=PriorSettings, __module__=__name__, **fields)


if TYPE_CHECKING:
    Prior = PriorSettings
else:
    Prior = table_type(__name__)
