"""A model of ratings: how its prior is built, and what is left to fit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

from bayesind.errors import InputError, check_choice, listing
from bayesind.induction.assignment import Scorer
from bayesind.induction.sampling import Sampling, theta_of
from bayesind.induction.strength import GENERAL

# A prior or a baseline, or several by name; and a function from parameters to one of those.
Built = Scorer | Mapping[str, Scorer]
Build = Callable[[dict[str, Any]], Built]


class _Parameters(dict[str, Any]):
    """The dict that `build` receives. Asking it for a missing name gives a helpful error."""

    def __missing__(self, name: str) -> NoReturn:
        given = f"only {listing(self)}" if self else "none"
        raise InputError(
            f"build asks for the parameter {name!r}, and is given {given}. Add a starting value "
            "under that name, which cannot be 'theta': that one is the sampling."
        )


@dataclass(frozen=True)
class RatingModel:
    """What `compare` takes for a model. Its fields are those of `fit_ratings`."""

    build: Build | Built
    parameters: Mapping[str, Any] = field(default_factory=dict)
    sampling: Sampling = "weak"
    general: str | None = None
    bounds: Mapping[str, tuple[float, float]] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.parameters, Mapping):
            raise InputError("parameters must map names to starting values, as in {'rate': 1.0}.")
        if not isinstance(self.bounds, Mapping | None):
            raise InputError("bounds must map names to (low, high), as in {'rate': (0.1, 10)}.")
        if theta_of(self.sampling) and "theta" in self.parameters:
            raise InputError("The parameter 'theta' fits the sampling. Leave `sampling` out.")
        if self.general is not None:
            check_choice("general", self.general, GENERAL)
        if not callable(self.build) and (unused := set(self.parameters) - {"theta"}):
            raise InputError(
                f"To fit {min(unused)!r}, give a function that builds the prior, as in "
                "lambda p: bi.priors.tree(newick, rate=p['rate'])."
            )

    def prior(self, parameters: dict[str, Any]) -> Built:
        """Call `build`. theta is left out, so that `build` can pass the rest on with `**`."""
        if not callable(self.build):
            return self.build
        return self.build(_Parameters({k: v for k, v in parameters.items() if k != "theta"}))

    def theta(self, parameters: dict[str, Any]) -> Any:
        """The sampling's theta: the parameter if it is fitted, and otherwise that of `sampling`."""
        return parameters.get("theta", theta_of(self.sampling))
