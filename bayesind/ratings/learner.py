"""A model and its ratings, compiled once and then fitted to any subset of the rows.

The fit is the most probable point when standardised ratings are standardised predictions plus
Gaussian noise of unknown size, every cell counts equally, and each coordinate has a wide Gaussian
prior around its start. With N rows and each cell's Pearson correlation r, it minimises

    mean(1 - r) exp(|x|^2 / (N WIDTH^2))
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from bayesind.errors import InputError
from bayesind.induction.baselines import Members
from bayesind.inference.optimisation import Objective, Vector, minimise
from bayesind.ratings import link
from bayesind.ratings.coordinates import Coordinates
from bayesind.ratings.link import Strengths
from bayesind.ratings.model import RatingModel
from bayesind.ratings.predictor import Predictor
from bayesind.ratings.reading import FEWEST_IN_CELL, Ratings

WIDTH = 2.0


class Learned(NamedTuple):
    x: Vector
    """The parameters' coordinates, and last that of the link's power."""
    reading: int
    settled: bool
    strengths: Strengths
    score: Float[np.ndarray, " row"]
    """Linked strengths, standardised over all of a cell's arguments, which takes no rating."""


class Learner:
    def __init__(self, model: RatingModel, ratings: Ratings, groups: Members) -> None:
        self.ratings, self.coordinates = ratings, Coordinates.of(model)
        origin = np.zeros(self.coordinates.size + 1)
        self.predictor = Predictor(model, self.coordinates.parameters(origin), ratings, groups)
        # As arguments, and not constants that XLA would spend seconds folding.
        scaled = ratings.values / np.abs(ratings.values).max()
        self._data = jax.device_put((self.predictor.inputs, ratings.cell, scaled))
        self._compiled = jax.jit(jax.value_and_grad(self._misfit, has_aux=True))
        self._predict(origin, 0)
        self._objective(np.ones(len(ratings), bool), 0)(origin)

    def fit(self, training: Bool[np.ndarray, " row"]) -> Learned:
        """Where `general` is left open, it is read in the way that fits these rows best."""
        fits = []
        for reading in range(len(self.predictor.readings)):
            objective = self._objective(training, reading)
            x, settled = minimise(objective, self.coordinates.size + 1)
            fits.append((objective(x)[0], reading, x, settled))
        _, reading, x, settled = min(fits)
        return Learned(x, reading, settled, *self._predict(x, reading))

    def parameters(self, learned: Learned) -> dict[str, Any]:
        return self.coordinates.parameters(learned.x)

    def power(self, learned: Learned) -> float:
        return float(link.POWER.value(learned.x[-1:]))

    def notes(self, learned: Learned) -> list[str]:
        own = self.coordinates.split(learned.x)
        notes = [
            f"{name} stayed at its start: it has no effect on the fit."
            for name, x in own.items()
            if np.abs(x).max() < 1e-9
        ]
        unsettled = "The fit had not settled at its last step. Start nearer, or fit fewer numbers."
        return notes if learned.settled else [*notes, unsettled]

    def _objective(self, training: Bool[np.ndarray, " row"], reading: int) -> Objective:
        counted, weights = self._weights(training)
        fixed = reading, self.predictor.needed(counted), counted, weights, self._data

        def objective(x: Vector) -> tuple[float, Vector]:
            (value, _), gradient = self._compiled(x, *fixed)
            return float(value), np.asarray(gradient)

        return objective

    def _predict(self, x: Vector, reading: int) -> tuple[Strengths, np.ndarray]:
        counted, weights = self._weights(np.ones(len(self.ratings), bool))
        inputs, *rest = self._data
        inputs = inputs | self.predictor.untraced_inputs(self.coordinates.parameters(x), reading)
        fixed = reading, self.predictor.needed(counted), counted, weights, (inputs, *rest)
        strengths, score = jax.device_get(self._compiled(x, *fixed)[0][1])
        if (impossible := np.flatnonzero(np.isnan(strengths.log_size))).size:
            raise InputError(
                f"{self.ratings.text.place(int(impossible[0]))}: the premises have probability 0 "
                "or no sample, so there is no strength to fit. Give the prior some noise or more "
                "samples, mix in another, or leave the argument out."
            )
        return strengths, score

    def _weights(self, training: Bool[np.ndarray, " row"]) -> tuple[np.ndarray, np.ndarray]:
        """Which rows count, as 0 or 1, and weights that give each cell with enough an equal say."""
        counts = np.bincount(self.ratings.cell, training)[self.ratings.cell]
        counted = (training & (counts >= FEWEST_IN_CELL)).astype(float)
        if not counted.any():
            raise InputError(
                f"With a fold held out, no cell has {FEWEST_IN_CELL} arguments left to fit. "
                "Add ratings, or use more folds or fewer `by` columns."
            )
        weights = counted / np.maximum(counts, 1)
        return counted, weights / weights.sum()

    def _misfit(
        self, x: Array, reading: Array, needed: Any, counted: Array, weights: Array, data: Any
    ) -> tuple[Array, tuple[Strengths, Array]]:
        inputs, cell, values = data
        cells = len(self.ratings.cells)
        parameters = self.coordinates.parameters(x)
        strengths = self.predictor.strengths(parameters, inputs, reading, needed)
        references = link.log_references(strengths, cell, cells)[cell]
        linked = link.linked(strengths, link.POWER.value(x[-1:]), references)
        score, target = (link.standardised(v, counted, cell, cells) for v in (linked, values))
        misfit = jnp.maximum(1 - weights @ (score * target), 0.0)
        return misfit * jnp.exp(x @ x / (counted.sum() * WIDTH**2)), (strengths, score)
