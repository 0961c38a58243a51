"""The result of `fit_overhypothesis`, in which all groups are of one kind."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesind.errors import check_number
from bayesind.overhypotheses.posterior import Draws
from bayesind.overhypotheses.results.fit import INTERVAL, Fit


@dataclass(frozen=True, eq=False, repr=False)
class OverhypothesisFit(Fit):
    """A `Fit` with summaries of the one kind's alpha and beta."""

    _sampler = "nuts"

    @property
    def alpha(self) -> pd.DataFrame:
        """A row per dimension: the `mean`, `sd`, 95% interval `lower` to `upper`, and `median`.

        Under the default prior its cut-off can decide the first two, so go by the others.
        """
        moments = list(map(self._posterior.alpha_moments, self._dimensions))
        rows = np.hstack([moments, self.alpha_quantiles([*INTERVAL, 0.5])])
        return pd.DataFrame(
            rows, self.counts.dimensions, ["mean", "sd", "lower", "upper", "median"]
        )

    def alpha_quantiles(self, probabilities: float | Iterable[float]) -> pd.DataFrame:
        """A row per dimension and a column per probability."""
        given = probabilities if isinstance(probabilities, Iterable) else [probabilities]
        checked = [check_number("A probability", p, 1e-6, 1 - 1e-6) for p in given]
        rows = [self._posterior.alpha_quantiles(d, np.array(checked)) for d in self._dimensions]
        return pd.DataFrame(rows, self.counts.dimensions, pd.Index(checked, name="probability"))

    def beta(self, dimension: Hashable | None = None) -> pd.Series:
        """Each value's posterior mean, which is also the prediction for a group not yet seen."""
        place = self.counts.find_dimension(dimension)
        return pd.Series(self._posterior.beta_mean(place), self.counts.values[place], name="beta")

    def beta_sd(self, dimension: Hashable | None = None) -> pd.Series:
        """Each value's posterior standard deviation."""
        place = self.counts.find_dimension(dimension)
        return pd.Series(self._posterior.beta_sd(place), self.counts.values[place], name="sd")

    def _variables(self, draws: Draws) -> dict[str, Any]:
        return {
            "alpha": (("draw", "dimension"), draws.alpha[:, 0]),
            "beta": (("draw", "value"), draws.beta[:, 0]),
        }
