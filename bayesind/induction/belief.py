"""What is believed after seeing premises: about each category, and about whole hypotheses."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from jaxtyping import Float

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
from bayesind.induction.estimation import estimate_mass, estimate_strength, ratio, weighed
from bayesind.induction.outliers import Cases, check_outliers
from bayesind.induction.queries import Queries
from bayesind.induction.ranking import candidates
from bayesind.induction.sampling import Sampling, theta_of
from bayesind.induction.sets import Sets
from bayesind.induction.spaces.listing import MOST_LISTED, Listing, best, list_all, log_likelihood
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
    _cases: Cases
    """The cases of the premises. With no outliers there is one."""
    _device: str | None

    @in_float64
    def top(self, k: int = 10) -> pd.DataFrame:
        """The k most probable hypotheses, in the form of `table`; fewer if no more are possible.

        Under a sampled prior, a row is "unresolved" if a hypothesis that was not drawn may beat it.
        """
        k = check_integer("k", k, 1, MOST_TOP)
        with using(self._device):
            logs, theta = _log_masses(self._prior, self._cases)[0], self._cases.theta
            shares = np.exp(
                np.logaddexp.reduce(logs, axis=1) - np.log(logs.shape[1]) - self.log_evidence
            )
            (possible,) = np.nonzero(logs.max(axis=1) > -np.inf)
            queries = [self._cases.queries[case] for case in possible[:, None]]
            if self._prior.is_exact:
                tops = (self._prior.top(k, query, theta) for query in queries)
                members, log_prior = map(np.concatenate, zip(*tops, strict=True))
                kept = best(log_prior + self._log_likelihood(sets.pack(members)), k)
                return self._frame(Listing(members[kept], log_prior[kept]))
            each = [candidates(self._prior, k, query, theta) for query in queries]
            rival = max(
                share * bound for share, (_, bound) in zip(shares[possible], each, strict=True)
            )
            hypotheses = np.unique(np.vstack([own for own, _ in each]), axis=0)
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

    def _log_likelihood(self, hypotheses: Sets) -> np.ndarray:
        found, (weights,) = np.full(len(hypotheses), -np.inf), self._cases.log_weights
        for case, log_weight in enumerate(weights):
            query = self._cases.queries[np.array([case])]
            own = log_likelihood(hypotheses, self._prior.n, query, self._cases.theta)
            found = np.maximum(found, own + log_weight)  # a hypothesis is in at most one case
        return found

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
        likelihood = self._log_likelihood(hypotheses)[:, None]
        joint = np.where(likelihood == -np.inf, -np.inf, log_priors + likelihood)
        values, errors = ratio(joint, _log_masses(self._prior, self._cases)[1])
        status = np.where(np.isnan(values), "unresolved", "ok")
        return frame.assign(posterior=np.exp(values), standard_error=errors, status=status)

    def _frame(self, listing: Listing) -> pd.DataFrame:
        """The rows of Heit's table for these hypotheses."""
        members, log_prior = listing
        names = np.array(self._prior.categories, object)
        likelihood = self._log_likelihood(sets.pack(members))
        given = self._prior.names_of(sets.pack(members))
        columns: dict[str, Any] = {} if given is None else {"name": given}
        columns |= {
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
    outliers: float = 0.0,
    device: str | None = None,
) -> Belief:
    """The belief after premises such as "cow; not ferret". Parameters are as in `evaluate`."""
    if not isinstance(prior, Space):
        raise InputError(f"prior must come from bayesind.priors, not be {type(prior).__name__}.")
    if not isinstance(premises, Iterable) or isinstance(premises, Mapping):
        raise InputError(f"premises must be text such as 'cow; not ferret', not {premises!r}.")
    theta, outliers = theta_of(sampling), check_outliers(outliers)
    text = premises if isinstance(premises, str) else "; ".join(map(str, premises))
    vocabulary = Vocabulary(prior.categories, read_groups(groups))
    try:
        query, written = parse_premises(pa.array([text]), vocabulary, lambda _: "premises")
    except UnknownNameError as error:
        raise with_unknown_names(error, vocabulary, pa.array([text])) from None
    nothing = Queries.of(0 * query.has, 0 * query.has), np.array([Form.PLAIN]), np.zeros(1, int)
    argument = Arguments(prior.categories, query.as_sampled(theta), written, *nothing)
    cases = Cases.whole(argument.premises, theta)
    if outliers:
        cases = Cases.of(argument.premises, argument.doubted(), theta, outliers, prior.n)
    by_case, log_masses = _log_masses(prior, cases)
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
    (possible,) = np.nonzero(by_case.max(axis=1) > -np.inf)
    if prior.is_exact:
        each = prior.quick_marginals(cases.queries[possible], cases.theta)
        marginals = np.minimum(np.exp(by_case[possible, 0] - evidence) @ each, 1.0)
        errors = np.zeros(prior.n)
    else:
        marginals, errors = _sampled_marginals(prior, argument, theta, outliers)
    names = pd.Index(prior.categories, name="category")
    probability = pd.Series(marginals, names, name="probability")
    standard_error = pd.Series(errors, names, name="standard_error")
    return Belief(probability, evidence, standard_error, evidence_error, prior, cases, device)


def _log_masses(
    prior: Space, cases: Cases
) -> tuple[Float[np.ndarray, "case replicate"], Float[np.ndarray, "1 replicate"]]:
    """Those of each case of the premises, and of them all."""
    (each,), total = weighed(
        functools.partial(estimate_mass, prior, cases.queries, cases.theta), cases
    )
    return each, total


def _sampled_marginals(
    prior: Space, argument: Arguments, theta: float, outliers: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each category's probability given the argument's premises, and its standard error."""
    each = sets.singletons(np.arange(prior.n), prior.n)
    arguments = replace(
        argument[np.zeros(prior.n, int)],
        conclusions=Queries.of(each, np.zeros_like(each)),
        forms=np.full(prior.n, Form.PLAIN),
        conclusion=np.arange(prior.n),
    )
    log_values, errors = estimate_strength(prior, arguments, theta, "all", outliers)
    sure = argument.certain(outliers).has
    return np.exp(log_values), np.where(sets.unpack(sure, prior.n)[0], 0.0, errors)
