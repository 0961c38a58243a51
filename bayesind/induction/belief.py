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
from bayesind.induction.arguments.parsing import Arguments, parse_premises, with_unknown_names
from bayesind.induction.arguments.vocabulary import (
    Form,
    Groups,
    UnknownNameError,
    Vocabulary,
    read_groups,
)
from bayesind.induction.estimation import estimate_mass, estimate_strength, ratio
from bayesind.induction.queries import Queries
from bayesind.induction.ranking import candidates
from bayesind.induction.sampling import Sampling, theta_of
from bayesind.induction.sets import Sets
from bayesind.induction.spaces.listing import MOST_LISTED, Listing, list_all, log_likelihood
from bayesind.induction.spaces.sampled import log_mean, relative_error
from bayesind.induction.spaces.space import Space

MOST_TOP = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Belief:
    """A posterior. Printing it shows Heit's table if the space is small, and else `categories`."""

    categories: pd.Series
    """P(the category has the property | premises)."""
    log_evidence: float
    """log P(premises)."""
    standard_error: pd.Series
    """Of each of `categories`: 0 unless the prior is sampled. Both are NaN where unresolved."""
    log_evidence_error: float
    _prior: Space
    _premises: Queries
    _theta: float
    _device: str | None

    @in_float64
    def top(self, k: int = 10) -> pd.DataFrame:
        """The k most probable hypotheses, in the form of `table`; fewer if no more are possible.

        Under a sampled prior, a row is "unresolved" if a hypothesis that was not drawn may beat it.
        """
        k = check_integer("k", k, 1, MOST_TOP)
        with using(self._device):
            if self._prior.is_exact:
                return self._frame(self._prior.top(k, self._premises, self._theta))
            hypotheses, rival = candidates(self._prior, k, self._premises, self._theta)
            frame = self._estimated(hypotheses).query("likelihood > 0")
        if frame["posterior"].hasnans:  # such a candidate may have all that the others leave
            rival = max(rival, 1 - frame["posterior"].sum())
        frame = frame.sort_values("posterior", ascending=False, kind="stable")[:k]
        frame.loc[frame["posterior"] < rival, "status"] = "unresolved"
        return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))

    @in_float64
    def table(self) -> pd.DataFrame:
        """Heit's table: each `hypothesis`, with its `prior`, `likelihood` and `posterior`."""
        if not self._prior.is_exact and 2**self._prior.n <= MOST_LISTED:
            return self._estimated(
                sets.pack(list_all(np.zeros(2**self._prior.n), self._prior.n)[0])
            )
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
            shown = pd.concat([self.categories, self.standard_error], axis=1)
            return shown.iloc[:, :1] if self._prior.is_exact else shown

    def _estimated(self, hypotheses: Sets) -> pd.DataFrame:
        """`_frame` under a sampled prior, with each posterior's `standard_error` and a `status`."""
        members = sets.unpack(hypotheses, self._prior.n)
        log_priors = estimate_mass(self._prior, Queries.of(hypotheses, sets.pack(~members)), 0.0)
        frame = self._frame(Listing(members, ratio(log_priors, np.zeros_like(log_priors))[0]))
        likelihood = log_likelihood(hypotheses, self._prior.n, self._premises, self._theta)[:, None]
        joint = np.where(likelihood == -np.inf, -np.inf, log_priors + likelihood)
        values, errors = ratio(joint, estimate_mass(self._prior, self._premises, self._theta))
        status = np.where(np.isnan(values), "unresolved", "ok")
        return frame.assign(posterior=np.exp(values), standard_error=errors, status=status)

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
    try:
        query = parse_premises(pa.array([text]), vocabulary, lambda _: "premises").as_sampled(theta)
    except UnknownNameError as error:
        raise with_unknown_names(error, vocabulary, pa.array([text])) from None
    log_masses = estimate_mass(prior, query, theta)
    evidence = float(log_masses[0, 0] if prior.is_exact else log_mean(log_masses)[0])
    if np.isnan(evidence):
        raise InputError(
            f"The premises {text[:80]!r} are unresolved: too few of the prior's draws bear on "
            "them. Raise its `samples`."
        )
    if evidence == -np.inf:
        raise InputError(
            f"The premises {text[:80]!r} have probability 0 under this prior, so they have no "
            "posterior. Drop a premise, or use a prior that allows them."
        )
    evidence_error = 0.0 if prior.is_exact else float(relative_error(log_masses)[0])
    marginals, errors = _marginals(prior, query, theta)
    names = pd.Index(prior.categories, name="category")
    probability = pd.Series(marginals, names, name="probability")
    standard_error = pd.Series(errors, names, name="standard_error")
    return Belief(
        probability, evidence, standard_error, evidence_error, prior, query, theta, device
    )


def _marginals(prior: Space, query: Queries, theta: float) -> tuple[np.ndarray, np.ndarray]:
    """Each category's probability given one query, and its standard error."""
    if prior.is_exact:
        return np.minimum(prior.quick_marginals(query, theta)[0], 1.0), np.zeros(prior.n)
    each = sets.singletons(np.arange(prior.n), prior.n)
    conclusions, forms = Queries.of(each, np.zeros_like(each)), np.full(prior.n, Form.PLAIN)
    premises = query[np.zeros(prior.n, int)]
    arguments = Arguments(prior.categories, premises, conclusions, forms, np.arange(prior.n))
    log_values, errors = estimate_strength(prior, arguments, theta, "all")
    return np.exp(log_values), np.where(sets.unpack(query.has, prior.n)[0], 0.0, errors)
