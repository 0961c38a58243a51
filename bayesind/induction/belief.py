"""What is believed after seeing premises: about each category, and about whole hypotheses."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesind.compute.devices import on_device, using
from bayesind.compute.precision import in_float64
from bayesind.errors import InputError, check_integer
from bayesind.induction import sets
from bayesind.induction.arguments.parsing import parse_premises
from bayesind.induction.arguments.vocabulary import Groups, Vocabulary, read_groups
from bayesind.induction.queries import Queries
from bayesind.induction.sampling import Sampling, theta_of
from bayesind.induction.spaces.listing import Listing, log_likelihood
from bayesind.induction.spaces.space import Space

MOST_TOP = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Belief:
    """A posterior. Printing it shows Heit's table if the space is small, and else `categories`."""

    categories: pd.Series
    """P(the category has the property | premises)."""
    log_evidence: float
    """log P(premises)."""
    _prior: Space
    _premises: Queries
    _theta: float
    _device: str | None

    @in_float64
    def top(self, k: int = 10) -> pd.DataFrame:
        """The k most probable hypotheses, in the form of `table`; fewer if no more are possible."""
        k = check_integer("k", k, 1, MOST_TOP)
        with using(self._device):
            return self._frame(self._prior.top(k, self._premises, self._theta))

    @in_float64
    def table(self) -> pd.DataFrame:
        """Heit's table: each `hypothesis`, with its `prior`, `likelihood` and `posterior`."""
        listing = self._prior.listing()
        if listing is None:
            raise InputError("This prior has too many hypotheses to list. Use top(k).")
        return self._frame(listing)

    def __repr__(self) -> str:
        return repr(self._shown())

    def _repr_html_(self) -> str:
        return self._shown().to_html(max_rows=60)

    def _shown(self) -> pd.DataFrame:
        try:
            return self.table()
        except InputError:
            return self.categories.to_frame()

    def _frame(self, listing: Listing) -> pd.DataFrame:
        """The rows of Heit's table for these hypotheses."""
        members, log_prior = listing
        names = np.array(self._prior.categories, object)
        likelihood = log_likelihood(sets.pack(members), len(names), self._premises, self._theta)
        columns = {
            "hypothesis": ["; ".join(names[row]) or "(none)" for row in members],
            "prior": np.exp(log_prior),
            "likelihood": np.exp(likelihood),
            "posterior": np.exp(np.minimum(log_prior + likelihood - self.log_evidence, 0.0)),
        }
        return pd.DataFrame(columns, index=pd.RangeIndex(1, len(members) + 1))


@on_device
@in_float64
def posterior(
    prior: Space,
    premises: str | Iterable[str] = "",
    sampling: Sampling = "weak",
    groups: Groups | None = None,
    *,
    device: str | None = None,
) -> Belief:
    """The belief after premises such as "cow; not ferret". Parameters are as in `evaluate`."""
    if not isinstance(prior, Space):
        raise InputError(f"prior must come from bayesind.priors, not be {type(prior).__name__}.")
    if not isinstance(premises, Iterable) or isinstance(premises, Mapping):
        raise InputError(f"premises must be text such as 'cow; not ferret', not {premises!r}.")
    theta = theta_of(sampling)
    text = premises if isinstance(premises, str) else "; ".join(map(str, premises))
    vocabulary = Vocabulary(prior.categories, read_groups(groups))
    query = parse_premises(pa.array([text]), vocabulary, lambda _: "premises").as_sampled(theta)
    log_evidence = float(prior.quick_log_mass(query, theta)[0])
    if log_evidence == -np.inf and prior.draw_weight and not query.contradictory()[0]:
        raise InputError(f"No sample met the premises {text[:80]!r}. Raise the prior's `samples`.")
    if log_evidence == -np.inf:
        raise InputError(
            f"The premises {text[:80]!r} have probability 0 under this prior, so they have no "
            "posterior. Drop a premise, or use a prior that allows them."
        )
    marginals = np.minimum(prior.quick_marginals(query, theta)[0], 1.0)
    names = pd.Index(prior.categories, name="category")
    return Belief(
        pd.Series(marginals, names, name="probability"), log_evidence, prior, query, theta, device
    )
