"""What a fit offers with or without kinds, whichever route it took."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from jaxtyping import Float
from scipy.special import softmax

from bayesind.compute import sizes
from bayesind.errors import InputError, check_integer
from bayesind.inference.convergence import Converged
from bayesind.numerics.variates import dirichlet
from bayesind.overhypotheses.counts.counts import Counts, CountsSource
from bayesind.overhypotheses.exact.posterior import ExactPosterior
from bayesind.overhypotheses.posterior import Draws, Extra, GroupMeans

if TYPE_CHECKING:
    import xarray as xr

    from bayesind.overhypotheses.sampled.posterior import SampledPosterior

MOST_SAMPLED = 200_000_000  # numbers in the result of `sample`, and in a sampler's draws
INTERVAL = (0.025, 0.975)
# With so many draws, each end of an interval leaves out 2.5% +- 0.25% of the posterior.
INTERVAL_DRAWS = 4000
MOST_INDIVIDUALS = 100  # the largest `size` in `log_set_probabilities`

# The objects to choose among, as a list or by name.
Options = Iterable[Any] | Mapping[Hashable, Any]


def check_sampled(numbers: int, remedy: str) -> None:
    """Refuse to make draws that would hold too many numbers for memory."""
    if numbers > MOST_SAMPLED:
        raise InputError(
            f"The draws would hold {numbers:,} numbers, and the limit is {MOST_SAMPLED:,}. {remedy}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Fit(ABC):
    """The predictions and draws that `OverhypothesisFit` and `KindsFit` both offer."""

    counts: Counts
    method: str
    """The route that ran."""
    _posterior: ExactPosterior | SampledPosterior
    _sampler_output: Converged | None = None
    _means: dict[int, GroupMeans] = field(default_factory=dict)

    _sampler: ClassVar[str]
    """The method that a message suggests to someone who asks the exact route for draws."""

    @property
    def log_evidence(self) -> float:
        """log p(the observed sequence), with no multinomial coefficient. Exact route only."""
        if not isinstance(self._posterior, ExactPosterior):
            raise InputError(f'method="{self.method}" gives no evidence. Fit with method="exact".')
        return self._posterior.log_evidence

    @property
    def draws(self) -> xr.Dataset:
        """A sampler's draws by chain and draw, which ArviZ opens as they are."""
        return self._sampled("draws").draws

    @property
    def diagnostics(self) -> pd.DataFrame:
        """A row per checked quantity: `mean`, `mcse`, `ess`, `r_hat`, and the `divergences`."""
        return self._sampled("diagnostics").diagnostics

    def predictive(
        self, dimension: Hashable | None = None, new: CountsSource | None = None
    ) -> pd.DataFrame:
        """P(a group's next observation has a value) = E[(y_iv + alpha beta_v) / (n_i + alpha)].

        `new` has the counts of groups that were not fitted. Each is then predicted from the fit
        and its own counts, and not from the other new groups.
        """
        place = self.counts.find_dimension(dimension)
        values = self.counts.values[place]
        if new is None:
            return pd.DataFrame(self._group_means(place)[1], self.counts.groups, values)
        groups, seen = self._new_groups(new)
        extended = (
            own | {place: tuple(own.get(place, 0) + np.eye(1, len(values), value)[0])}
            for own in seen
            for value in range(len(values))
        )
        logs = np.reshape(self._posterior.log_probabilities(extended, None), (len(groups), -1))
        return pd.DataFrame(softmax(logs, axis=1), groups, values)

    def log_score(self, new: CountsSource) -> pd.Series:
        """log p(a new group's sequence | the fitted counts), for each group of `new` on its own.

        Its sum over held-out groups compares two fits, whatever their routes: higher is better.
        """
        groups, seen = self._new_groups(new)
        return pd.Series(self._posterior.log_probabilities(seen, None), groups, name="log_score")

    def theta(self, dimension: Hashable | None = None) -> pd.DataFrame:
        """A row per group and value: theta's posterior `mean`, and 95% interval `lower` to `upper`.

        The mean is `predictive`. The interval's ends are the quantiles of seeded draws.
        """
        counts, place = self.counts, self.counts.find_dimension(dimension)
        y, rng = counts.arrays[place], np.random.default_rng(0)
        check_sampled(INTERVAL_DRAWS * (len(y) + counts.spans[-1].stop), "Use `predictive`.")
        draws, ends = self._posterior.sample(INTERVAL_DRAWS, rng), []
        for rows in sizes.batches(len(y), INTERVAL_DRAWS * y.shape[1], sizes.CALL):
            ends.append(np.quantile(self._draw_theta(draws, place, rng, rows), INTERVAL, axis=0))
        lower, upper = np.concatenate(ends, axis=1).reshape(2, -1)
        index = pd.MultiIndex.from_product([counts.groups, counts.values[place]])
        mean = self._group_means(place)[1].ravel()
        return pd.DataFrame({"mean": mean, "lower": lower, "upper": upper}, index)

    def choose(self, exemplar: Any, options: Options, group: Hashable | None = None) -> pd.Series:
        """The probability that each option is the one from the exemplar's group.

        The exemplar and each option are objects: each maps dimensions to values, or lists a value
        for every dimension. With no `group` the exemplar is the first member of a new group; with
        one, it is already in the counts. An option's score is its predictive probability in that
        group, and the scores are normalised.
        """
        counts = self.counts
        row = None if group is None else counts.find_group(group)
        shown = {} if exemplar is None else counts.find_features(exemplar, "The exemplar")
        if row is not None:
            for place, value in shown.items():
                if not counts.arrays[place][row, value]:
                    raise InputError(
                        f"The group {str(group)!r} has never shown the exemplar's "
                        f"{counts.dimensions[place]} {str(counts.values[place][value])!r}. Add the "
                        "exemplar to the counts, or leave out `group` to start a new group with it."
                    )
            shown = {}
        named = _named(options)
        offered = [counts.find_features(item, f"Option {name!r}") for name, item in named.items()]
        if any(features.keys() != offered[0].keys() for features in offered):
            raise InputError("The options differ in their dimensions. Give them all the same ones.")
        extras = [self._counted(shown, features) for features in offered]
        probability = softmax(self._posterior.log_probabilities(extras, row))
        return pd.Series(probability, pd.Index(list(named), name="option"), name="probability")

    def log_set_probabilities(
        self, size: int, value: Hashable, dimension: Hashable | None = None
    ) -> Float[np.ndarray, " members"]:
        """log E[theta^s (1 - theta)^(size - s)] for s = 0..size, in a new group.

        That is the probability that a given s of `size` members have the value, and no others.
        """
        place = self.counts.find_dimension(dimension)
        size = check_integer("size", size, 1, MOST_INDIVIDUALS)
        return self._posterior.log_sets(place, self.counts.find_value(place, value), size)

    def sample(self, size: int = 1000, seed: int = 0) -> xr.Dataset:
        """Posterior draws of alpha, beta and theta. A sampler's are taken from its `draws`."""
        import xarray as xr

        counts, size = self.counts, check_integer("size", size, 1)
        check_sampled(size * sum(array.size for array in counts.arrays), "Ask for a smaller size.")
        rng = np.random.default_rng(check_integer("seed", seed))
        draws = self._posterior.sample(size, rng)
        variables = self._variables(draws)
        theta = [self._draw_theta(draws, place, rng, slice(None)) for place in self._dimensions]
        variables["theta"] = (("draw", "group", "value"), np.concatenate(theta, axis=-1))
        labels = counts.coordinates() | {"group": [str(name) for name in counts.groups]}
        return xr.Dataset(variables, labels)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.counts!r}, method={self.method!r})"

    def _draw_theta(
        self, draws: Draws, dimension: int, rng: np.random.Generator, groups: slice
    ) -> Float[np.ndarray, "draw group value"]:
        own = np.arange(len(draws.kind))[:, None], draws.kind[:, groups]
        alpha, beta = draws.alpha[..., dimension], draws.beta[..., self.counts.spans[dimension]]
        return dirichlet(
            self.counts.arrays[dimension][groups] + alpha[own][..., None] * beta[own], rng
        )

    def _new_groups(self, new: CountsSource) -> tuple[pd.Index, list[Extra]]:
        """Their names, and each one's counts in the dimensions in which it has any."""
        counts = self.counts.of_new(new)
        return counts.groups, [
            {place: tuple(row) for place, row in enumerate(rows) if row.any()}
            for rows in zip(*counts.arrays, strict=True)
        ]

    def _counted(self, *objects: dict[int, int]) -> Extra:
        """How often these objects show each value, in each dimension that they have."""
        extra = {}
        for place in sorted({place for item in objects for place in item}):
            values = [item[place] for item in objects if place in item]
            counts = np.bincount(values, minlength=len(self.counts.values[place]))
            extra[place] = tuple(counts.astype(float))
        return extra

    def _sampled(self, name: str) -> Converged:
        """The sampler's output. `name` is the part asked for, to name in the error if none ran."""
        if self._sampler_output is None:
            raise InputError(
                f"The exact route has no {name}. Call sample() for independent draws, or fit with "
                f'method="{self._sampler}".'
            )
        return self._sampler_output

    @property
    def _dimensions(self) -> range:
        return range(len(self.counts.dimensions))

    def _group_means(self, dimension: int) -> GroupMeans:
        if dimension not in self._means:
            self._means[dimension] = self._posterior.group_means(dimension)
        return self._means[dimension]

    @abstractmethod
    def _variables(self, draws: Draws) -> dict[str, Any]:
        """The draws as `sample` gives them: each variable's axis names and its array."""


def _named(options: Any) -> dict[Hashable, Any]:
    """The options by name. Those of a list are named 0, 1, ..., and a DataFrame has one a row."""
    if isinstance(options, pd.DataFrame):
        options = dict(options.iterrows())
    if isinstance(options, Iterable) and not isinstance(options, str | Mapping):
        options = dict(enumerate(options))
    if not isinstance(options, Mapping) or not options:
        raise InputError("options must be a list of objects, or a mapping of names to objects.")
    return dict(options)
