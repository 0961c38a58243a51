"""An argument's strength: Heit's equation 1, summed over the hypotheses that bear it out.

    strength = mass(premises and conclusion) / mass(premises)

Every conclusion is written as a sum of one or more conjunctions, its terms. The mass of a
conjunction is a query, so the numerator is a sum of queries and never needs a subtraction.
"""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from bayesind.compute.precision import require_float64
from bayesind.errors import InputError, check_choice
from bayesind.induction import sets
from bayesind.induction.arguments.parsing import Arguments
from bayesind.induction.arguments.vocabulary import Form
from bayesind.induction.baselines import Baseline
from bayesind.induction.outliers import (
    NOT_FOR_BASELINES,
    TOO_MANY,
    Cases,
    Doubted,
    Written,
    check_outliers,
)
from bayesind.induction.parameters import Bounds, is_traced, number
from bayesind.induction.queries import Queries
from bayesind.induction.sampling import Sampling, theta_of
from bayesind.induction.spaces import Space
from bayesind.induction.spaces.tilts import log_binomial_terms
from bayesind.numerics.arrays import AnyArray, Scalar, is_concrete
from bayesind.numerics.logs import log_sum, log_sum_runs, safe_log

GENERAL = ("all", "share")
# `log_strength` returns no errors, so it gives NaN for an estimate with a larger relative one.
LARGEST_TRACED_ERROR = 0.03
# A polynomial in theta needs a sum for each power, so it is used only up to this many draws.
MOST_EXPANDED = 8


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Encoded:
    """Arguments as the queries that give their strengths. It is a pytree, for `log_strength`."""

    categories: tuple[str, ...] = field(metadata={"static": True})
    queries: Queries
    """First each argument's premises, and then its premises with each term of its conclusion."""
    argument: Int[AnyArray, " term"]
    """The argument that each of the terms belongs to."""
    log_scale: Float[AnyArray, " argument"]
    """The log of what turns the sum of the terms into a mean, for a share; otherwise 0."""
    theta: Scalar
    conclusions: tuple[Queries, Int[AnyArray, " argument"]] | None = None
    """For a baseline: each argument's own conclusion, and its `Form`."""
    groups: tuple[tuple[str, tuple[str, ...]], ...] = field(default=(), metadata={"static": True})
    doubted: Doubted | None = None
    """For `outliers`: a row for each of `queries`. None if an argument has too many premises."""

    def log_strength(self, log_mass: Float[AnyArray, " query"]) -> Float[AnyArray, " argument"]:
        """The arguments' log strengths, given the log masses of `queries`."""
        count = len(self.log_scale)
        joint = log_sum_runs(log_mass[count:], self.argument, count)
        return joint - log_mass[:count] + self.log_scale


class Terms(NamedTuple):
    """The terms of the first conclusion, then those of the second, and so on."""

    queries: Queries
    counts: Int[np.ndarray, " conclusion"]
    log_scale: Float[np.ndarray, " conclusion"]


def encode(arguments: Arguments, sampling: Sampling = "weak", general: str = "all") -> Encoded:
    """Prepare `Arguments` for `log_strength`. `sampling` and `general` are as in `evaluate`."""
    if not isinstance(arguments, Arguments):
        raise InputError("encode takes bi.Arguments.parse(prior.categories, arguments).")
    encoded = as_queries(arguments, theta_of(sampling), check_choice("general", general, GENERAL))
    own = arguments.conclusions[arguments.conclusion], arguments.forms[arguments.conclusion]
    groups = tuple(arguments.groups.items())
    if (doubted := Doubted.of(arguments.written)) is not None:
        # A query is certain of the groups among its premises, and of its term of the conclusion.
        sure = replace(arguments, premises=replace(arguments.premises, has=doubted.certain))
        rows = np.append(np.arange(len(arguments)), encoded.argument)
        doubted = doubted.only(rows)._replace(certain=as_queries(sure, 0.0, general).queries.has)
    queries = encoded.queries.listed()
    return replace(encoded, queries=queries, conclusions=own, groups=groups, doubted=doubted)


def as_queries(arguments: Arguments, theta: float, general: str) -> Encoded:
    """All of `encode` that a space needs."""
    terms = _terms(arguments, general)
    argument, term = sets.expand(terms.counts, arguments.conclusion)
    premises = arguments.premises.as_sampled(theta)
    repeated = premises if len(argument) == len(premises) else premises[argument]
    queries = premises + (repeated & terms.queries[term])
    return Encoded(
        arguments.categories, queries, argument, terms.log_scale[arguments.conclusion], theta
    )


def log_strength(
    space: Space | Baseline, encoded: Encoded, theta: Scalar | None = None, outliers: Scalar = 0.0
) -> Float[Array, " argument"]:
    """log P(conclusion | premises), for your own `jit`, `vmap` and `grad`; NaN if impossible.

    `encoded` comes from `encode`. Pass `theta` to vary the sampling assumption, with arguments that
    were encoded for any sampling but weak. `outliers` is as in `evaluate`. For a baseline it is
    the log of the score. Under a sampled prior it is NaN too if its standard error is over 0.03.
    """
    require_float64("log_strength")
    if not isinstance(space, Space | Baseline):
        raise InputError(f"prior must come from bayesind.priors, not be {type(space).__name__}.")
    if not isinstance(encoded, Encoded) or encoded.categories != space.categories:
        raise InputError(
            "log_strength needs arguments encoded over the prior's categories, in its order: "
            "bi.encode(bi.Arguments.parse(prior.categories, arguments))."
        )
    if theta is not None and not encoded.queries.most_draws:
        raise InputError("theta acts on draws. Encode positive premises with sampling='strong'.")
    doubtful = is_traced("outliers", outliers) or check_outliers(outliers) > 0
    if doubtful and (isinstance(space, Baseline) or encoded.doubted is None):
        raise InputError(NOT_FOR_BASELINES if isinstance(space, Baseline) else TOO_MANY)
    if isinstance(space, Baseline):
        return safe_log(jnp.asarray(_baseline_terms(space, encoded)) @ space.weights)
    theta = jnp.asarray(encoded.theta if theta is None else theta, np.float64)
    cases = Cases.whole(encoded.queries, theta)
    if doubtful and encoded.doubted is not None:
        outliers = number("outliers", outliers, Bounds(0, 1))
        cases = Cases.of(encoded.queries, encoded.doubted, theta, outliers, space.n)
    values = jnp.asarray(
        encoded.log_strength(cases.summed(_log_mass(space, cases.queries, cases.theta)))
    )
    if space.is_exact:
        return values

    def again(key: Array) -> AnyArray:
        fixed, own = jax.lax.stop_gradient((space, cases))
        return encoded.log_strength(
            own.summed(fixed.redrawn(key).log_mass(cases.queries, own.theta))
        )

    # A quarter of the draws has about twice the error.
    errors = jax.lax.map(again, jax.random.split(jax.random.key(0), 8)).std(axis=0, ddof=1) / 2
    return jnp.where(errors > LARGEST_TRACED_ERROR, jnp.nan, values)


def _log_mass(space: Space, queries: Queries, theta: Array) -> Float[Array, " query"]:
    """`space.log_mass`. If nothing but theta is traced, the sums are taken once, while tracing.

    A mass is a polynomial in theta, whose m-th coefficient is the mass with m strong draws.
    """
    most = queries.most_draws
    only_theta = not is_concrete(theta) and is_concrete((space, queries))
    if not (only_theta and space.is_exact and 0 < most <= MOST_EXPANDED):
        return space.log_mass(queries, theta)
    has, lacks, draws = map(np.asarray, (queries.has, queries.lacks, queries.draws))
    with jax.core.eval_context():
        each = (Queries.of(has, lacks, draws.clip(max=m)) for m in range(most + 1))
        coefficients = np.column_stack([space.quick_log_mass(own, 1.0) for own in each])
    terms = jax.vmap(lambda k: log_binomial_terms(k, theta, space.n, most))(np.arange(most + 1))
    return log_sum(terms[draws] + coefficients, axis=1)


def _baseline_terms(baseline: Baseline, encoded: Encoded) -> Float[AnyArray, "argument term"]:
    """A baseline's terms. NumPy works them out, so under `jit` the host is called back."""
    count = len(encoded.log_scale)
    unweighted = replace(baseline, weights=np.ones(len(baseline.weights)))

    def terms(*traced: Any) -> np.ndarray:
        queries, (conclusions, forms) = jax.tree.map(np.asarray, traced)
        rows, groups = np.arange(count), dict(encoded.groups)
        arguments = Arguments(
            encoded.categories,
            queries[rows],
            Written.each_once(queries[rows]),
            conclusions,
            forms,
            rows,
            groups,
        )
        unweighted.check(arguments, queries.most_draws, "arguments[{}]".format)
        return unweighted.terms(arguments)

    if isinstance(encoded.queries.has, np.ndarray):
        return terms(encoded.queries, encoded.conclusions)
    shape = jax.ShapeDtypeStruct((count, len(baseline.weights)), np.float64)
    return jax.pure_callback(terms, shape, encoded.queries, encoded.conclusions)


def term_counts(arguments: Arguments, general: str) -> Int[np.ndarray, " conclusion"]:
    """How many terms each conclusion has: one for each member under `share` or `some`, else 1."""
    summed = arguments.forms >= int(Form.GROUP if general == "share" else Form.SOME)
    if not np.count_nonzero(summed):
        return np.ones(len(summed), int)
    return np.where(summed, sets.sizes(arguments.conclusions.has), 1)


def _terms(arguments: Arguments, general: str) -> Terms:
    """Write each conclusion as a sum of conjunctions.

    A group's share is the mean over its members of "this one has the property". "Some member has
    it" is the sum over its members of "this one has it, and no earlier one does".
    """
    counts = term_counts(arguments, general)
    conclusions, n = arguments.conclusions, len(arguments.categories)
    if not np.count_nonzero(counts - 1):
        return Terms(conclusions, counts, np.zeros(len(counts)))
    # A conclusion that no argument of this batch uses is not worth expanding.
    counts[np.bincount(arguments.conclusion, minlength=len(counts)) == 0] = 1
    some, ends = arguments.forms == Form.SOME, np.cumsum(counts)
    terms = conclusions[np.repeat(np.arange(len(counts)), counts)]
    for group in np.flatnonzero(counts > 1):
        each = Queries.each_member(conclusions.has[[group]], n, not some[group])
        rows = slice(ends[group] - len(each), ends[group])
        terms.has[rows], terms.lacks[rows] = each.has, each.lacks
    return Terms(terms, counts, np.where(some, 0.0, -np.log(counts)))
