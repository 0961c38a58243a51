"""The strengths of the rated arguments, as a function of a model's parameters.

What does not depend on the parameters is prepared once, as one input for each prior or baseline. An
input is a `BaselineTerms`, a `Precomputed` or a `Recomputed`. Each is a pytree with the same
method, `strengths`, which runs under `jit` with the prior that the current parameters build.

A reading is a value of `general`: whether a general conclusion means "all" or "share". If the model
does not say, both are prepared, and `reading` is the index of the one in use.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from bayesind.compute import sizes
from bayesind.errors import InputError, listing
from bayesind.induction.arguments.parsing import parse
from bayesind.induction.arguments.vocabulary import Form, Members, Vocabulary
from bayesind.induction.assignment import rows_by_prior
from bayesind.induction.baselines import Baseline
from bayesind.induction.estimation import estimate_strength
from bayesind.induction.queries import Queries
from bayesind.induction.spaces import Space
from bayesind.induction.strength import GENERAL, Encoded, as_queries
from bayesind.numerics.arrays import AnyArray, Scalar
from bayesind.ratings.link import Strengths
from bayesind.ratings.model import Built, RatingModel
from bayesind.ratings.reading import Ratings

# For each prior, whether any of its rows counts in the fit.
Needed = dict[int, Any]


class BaselineTerms(NamedTuple):
    """For a baseline, whose parameters only weigh scores that are known in advance."""

    terms: Float[AnyArray, "row term"]

    def strengths(self, scorer: Any, theta: Scalar, reading: Array, needed: Array) -> Strengths:
        return Strengths.of(self.terms @ scorer.weights)


class Precomputed(NamedTuple):
    """For a prior whose strengths were computed outside `jit`, under each reading."""

    log_strengths: Float[AnyArray, "reading row"]

    def strengths(self, scorer: Any, theta: Scalar, reading: Array, needed: Array) -> Strengths:
        return Strengths(jnp.ones(self.log_strengths.shape[1]), self.log_strengths[reading])


@jax.tree_util.register_static
@dataclass(frozen=True, eq=False)
class Known:
    """Queries that pass through `jit` without being traced."""

    queries: Queries


class Recomputed(NamedTuple):
    """For a prior that is summed again at every step of the fit."""

    queries: Queries | Known
    """Each different query once, whichever reading of `general` needs it."""
    readings: list[tuple[Encoded, Int[AnyArray, " _query"]]]
    """The arguments under each reading, and where their queries are in `queries`."""

    @classmethod
    def of(cls, space: Space, encodings: list[Encoded]) -> "Recomputed":
        first, *others = (encoded.queries for encoded in encodings)
        queries, position = sum(others, first).distinct()
        ends = np.cumsum([len(encoded.queries) for encoded in encodings])
        readings: Any = list(zip(encodings, np.split(position, ends[:-1]), strict=True))
        listed = queries.listed()
        return cls(Known(listed) if space.plans_for_queries else listed, readings)

    def strengths(self, scorer: Any, theta: Scalar, reading: Array, needed: Array) -> Strengths:
        """A prior none of whose rows is `needed` is not summed, and gives strengths of 1."""
        queries = self.queries.queries if isinstance(self.queries, Known) else self.queries
        log_mass = jax.lax.cond(
            needed,
            lambda: _log_mass_in_batches(scorer, queries, theta),
            lambda: jnp.zeros(len(queries)),
        )
        each = [encoded.log_strength(log_mass[own]) for encoded, own in self.readings]
        return Precomputed(jnp.stack(each)).strengths(scorer, theta, reading, needed)


def _log_mass_in_batches(space: Space, queries: Queries, theta: Scalar) -> Float[Array, " query"]:
    """`log_mass`, with a gradient whose memory is bounded by checkpointing.

    The gradient computes each batch again, and so keeps the partial sums of only one at a time.
    """
    row_size = 2 * space.gradient_size(queries.most_draws)
    count = len(sizes.batches(len(queries), row_size, sizes.for_device(sizes.MEMORY)))
    if count == 1 or space.plans_for_queries:
        return space.log_mass(queries, theta)
    size = -(-len(queries) // count)
    rows = sizes.full_batch(np.arange(len(queries)), 0, count * size).reshape(count, size)
    batches = jax.tree.map(lambda column: jnp.asarray(column)[rows], queries)
    each = jax.lax.map(jax.checkpoint(lambda some: space.log_mass(some, theta)), batches)
    return each.ravel()[: len(queries)]


class Predictor:
    """Gives each rated argument to its prior, and computes all their strengths.

    `rows` and `inputs` are keyed by the prior's position among those that the model builds.
    """

    def __init__(
        self, model: RatingModel, start: dict[str, Any], ratings: Ratings, groups: Members
    ) -> None:
        self.model = model
        prior, theta = model.prior(start), model.theta(start)
        picks = isinstance(prior, Mapping) and len(ratings.cells.columns)
        parts = rows_by_prior(prior, ratings.text, ratings.cells.columns[0] if picks else None)
        self.rows = {index: rows for index, (_, rows) in enumerate(parts) if len(rows)}
        scorers: dict[int, Any] = {index: parts[index][0] for index in self.rows}
        texts = {index: ratings.text[rows] for index, rows in self.rows.items()}
        parsed = {i: parse(texts[i], Vocabulary(scorers[i].categories, groups)) for i in self.rows}
        spaces = [index for index in self.rows if not isinstance(scorers[index], Baseline)]
        has_general = any((parsed[index].forms == Form.GROUP).any() for index in spaces)
        self.fits_general = has_general and model.general is None
        self.readings = GENERAL if self.fits_general else (model.general or GENERAL[0],)
        self.inputs: dict[int, BaselineTerms | Precomputed | Recomputed] = {}
        for index, arguments in parsed.items():
            scorer = scorers[index]
            if index not in spaces:
                scorer.check(arguments, theta, texts[index].place)
                self.inputs[index] = BaselineTerms(scorer.terms(arguments))
            elif start:
                encodings = [as_queries(arguments, theta, g) for g in self.readings]
                self.inputs[index] = Recomputed.of(scorer, encodings)
            else:
                each = [estimate_strength(scorer, arguments, theta, g)[0] for g in self.readings]
                self.inputs[index] = Precomputed(np.stack(each))
        self._fixed = None if start else prior
        self._sampled = {i: parsed[i] for i in spaces if start and not scorers[i].is_exact}

    def untraced_inputs(self, parameters: dict[str, Any], reading: int) -> dict[int, Precomputed]:
        """Accurate inputs for the priors that are estimated by sampling, computed outside `jit`.

        Under `jit` such a prior uses only a few smoothed draws, which is enough for a gradient but
        not for the reported strengths. Other models are built here too, because constructors can
        check their parameters only when these are not traced.
        """
        try:
            scorers, theta = self._scorers(parameters), self.model.theta(parameters)
        except InputError as error:
            raise InputError(
                f"The fit left the range that build accepts: {error} "
                f"Give `bounds` that keep {listing(parameters)} within it."
            ) from None
        inputs = {}
        for index, arguments in self._sampled.items():
            logs, _ = estimate_strength(scorers[index], arguments, theta, self.readings[reading])
            inputs[index] = Precomputed(logs[None].repeat(len(self.readings), 0))
        return inputs

    def strengths(
        self, parameters: dict[str, Any], inputs: dict[int, Any], reading: Array, needed: Needed
    ) -> Strengths:
        """Every row's strength, under `jit`. A prior that is not `needed` is not summed."""
        try:
            scorers = self._scorers(parameters)
        except TypeError as error:  # it took plain numbers, so tracing is the cause
            raise InputError(
                "build must pass parameters on to a constructor as they are, or through jax.numpy; "
                "not through float, math, numpy or pandas, nor into a table. "
                f"({str(error).splitlines()[0]})"
            ) from None
        theta = jnp.asarray(self.model.theta(parameters))
        parts = [
            inputs[index].strengths(scorers[index], theta, reading, needed[index])
            for index in self.rows
        ]
        order = np.argsort(np.concatenate(list(self.rows.values())))
        return Strengths(*(jnp.concatenate(field)[order] for field in zip(*parts, strict=True)))

    def _scorers(self, parameters: dict[str, Any]) -> list[Any]:
        built: Built = self._fixed or self.model.prior(parameters)
        return list(built.values()) if isinstance(built, Mapping) else [built]
