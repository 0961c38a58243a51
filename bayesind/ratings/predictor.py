"""The strengths of the rated arguments, as a function of a model's parameters."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float, Int

from bayesind.errors import InputError, listing
from bayesind.induction.arguments.parsing import parse
from bayesind.induction.arguments.vocabulary import Form, Vocabulary
from bayesind.induction.assignment import rows_by_prior
from bayesind.induction.baselines import Baseline, Members
from bayesind.induction.routes import quick_log_strength
from bayesind.induction.strength import GENERAL, encode
from bayesind.numerics.arrays import AnyArray
from bayesind.ratings.inputs import Asked, BaselineTerms, Known
from bayesind.ratings.link import Strengths
from bayesind.ratings.model import Built, RatingModel
from bayesind.ratings.reading import Ratings


class Predictor:
    """A part is one prior's rows. Its `inputs` are all that does not depend on the parameters."""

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
        self.is_open = has_general and model.general is None
        self.readings = GENERAL if self.is_open else (model.general or GENERAL[0],)
        self.inputs: dict[int, BaselineTerms | Known | Asked] = {}
        for index, arguments in parsed.items():
            scorer = scorers[index]
            if index not in spaces:
                scorer.check(arguments, theta, texts[index].place)
                self.inputs[index] = BaselineTerms(scorer.terms(arguments, groups))
            elif start:
                self.inputs[index] = Asked.of([encode(arguments, theta, g) for g in self.readings])
            else:
                each = [quick_log_strength(scorer, arguments, theta, g) for g in self.readings]
                self.inputs[index] = Known(np.stack(each))
        self._fixed = None if start else prior
        self._sampled = {i: parsed[i] for i in spaces if start and scorers[i].draw_weight}

    def untraced_inputs(self, parameters: dict[str, Any], reading: int) -> dict[int, Known]:
        """Inputs for the sampled priors, whose gradients come from a few smoothed draws only.

        Every model is built here, since constructors check only numbers that are not traced.
        """
        try:
            scorers, theta = self._scorers(parameters), self.model.theta(parameters)
        except InputError as error:
            raise InputError(
                f"The fit left the range that build accepts: {error} "
                f"Give `bounds` that keep {listing(parameters)} within it."
            ) from None
        general, rows = self.readings[reading], len(self.readings)
        return {
            index: Known(
                quick_log_strength(scorers[index], arguments, theta, general)[None].repeat(rows, 0)
            )
            for index, arguments in self._sampled.items()
        }

    def needed(self, counted: Float[np.ndarray, " row"]) -> dict[int, np.bool]:
        return {index: counted[rows].any() for index, rows in self.rows.items()}

    def strengths(
        self,
        parameters: dict[str, Any],
        inputs: dict[int, Any],
        reading: Int[AnyArray, ""],
        needed: dict[int, Bool[AnyArray, ""]],
    ) -> Strengths:
        """For `jit`. A part that is not needed costs no time, and gives strengths of 1."""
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
