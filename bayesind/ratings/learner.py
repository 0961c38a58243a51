"""A model and its ratings, compiled once and then fitted to any subset of the rows.

The fit is the maximum a posteriori estimate under these assumptions. Standardised ratings are
standardised predictions plus Gaussian noise of unknown size, every cell counts equally, and each
coordinate has a wide Gaussian prior around its start. With N rows and each cell's Pearson
correlation r, it minimises

    mean(1 - r) exp(|x|^2 / (N WIDTH^2))

where x holds the coordinates of the parameters, and last that of the link's power.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from bayesind.errors import InputError
from bayesind.induction.arguments.vocabulary import Members
from bayesind.inference.optimisation import Objective, Vector, minimise
from bayesind.ratings import link
from bayesind.ratings.coordinates import Coordinates
from bayesind.ratings.link import Strengths
from bayesind.ratings.model import RatingModel
from bayesind.ratings.predictor import Needed, Predictor
from bayesind.ratings.reading import FEWEST_IN_CELL, Ratings

# The standard deviation of each coordinate's prior.
WIDTH = 2.0
NOT_CONVERGED = "The fit had not settled at its last step. Start nearer, or fit fewer numbers."


class Learned(NamedTuple):
    """The result of one fit, with predictions for all the rows, whether held out or not."""

    parameters: dict[str, Any]
    power: float
    """The power of the link from strengths to ratings."""
    general: str
    notes: list[str]
    strengths: Strengths
    score: Float[np.ndarray, " row"]
    """Each strength after the link, standardised within its cell. This uses no held-out rating."""


class Learner:
    """Fits one model to subsets of one set of ratings, with a single compiled loss."""

    def __init__(self, model: RatingModel, ratings: Ratings, groups: Members) -> None:
        self.ratings, self.coordinates = ratings, Coordinates.of(model)
        origin = np.zeros(self.coordinates.size + 1)
        self.predictor = Predictor(model, self.coordinates.parameters(origin), ratings, groups)
        # The data are passed as arguments, since XLA would spend seconds folding them as constants.
        scaled = ratings.values / np.abs(ratings.values).max()
        self._data = jax.device_put((self.predictor.inputs, ratings.cell, scaled))
        self._compiled = jax.jit(jax.value_and_grad(self._loss, has_aux=True))
        # Check and compile now, so that errors come early and the fits in threads do not compile.
        self._predict(origin, 0)
        self._objective(np.ones(len(ratings), bool), 0)(origin)

    def fit(self, training: Bool[np.ndarray, " row"]) -> Learned:
        """Fit the `training` rows. If `general` is not set, fit both ways and keep the better."""
        fits = []
        for reading in range(len(self.predictor.readings)):
            objective = self._objective(training, reading)
            x, converged = minimise(objective, self.coordinates.size + 1)
            fits.append((objective(x)[0], reading, x, converged))
        _, reading, x, converged = min(fits)
        notes = [
            f"{name} stayed at its start: it has no effect on the fit."
            for name, own in self.coordinates.split(x).items()
            if np.abs(own).max() < 1e-9
        ]
        if not converged:
            notes.append(NOT_CONVERGED)
        parameters, power = self.coordinates.parameters(x), float(link.POWER.value(x[-1:]))
        general = self.predictor.readings[reading]
        return Learned(parameters, power, general, notes, *self._predict(x, reading))

    def _objective(self, training: Bool[np.ndarray, " row"], reading: int) -> Objective:
        fixed = reading, *self._weights(training), self._data

        def objective(x: Vector) -> tuple[float, Vector]:
            (value, _), gradient = self._compiled(x, *fixed)
            return float(value), np.asarray(gradient)

        return objective

    def _predict(self, x: Vector, reading: int) -> tuple[Strengths, np.ndarray]:
        """Every row's strength and score at x. Refuses an argument that has no strength."""
        inputs, *rest = self._data
        inputs = inputs | self.predictor.untraced_inputs(self.coordinates.parameters(x), reading)
        fixed = reading, *self._weights(np.ones(len(self.ratings), bool)), (inputs, *rest)
        strengths, score = jax.device_get(self._compiled(x, *fixed)[0][1])
        if (impossible := np.flatnonzero(np.isnan(strengths.log_size))).size:
            raise InputError(
                f"{self.ratings.text.place(int(impossible[0]))}: the premises have probability 0 "
                "or no sample, so there is no strength to fit. Give the prior some noise or more "
                "samples, mix in another, or leave the argument out."
            )
        return strengths, score

    def _weights(self, training: Bool[np.ndarray, " row"]) -> tuple[Needed, np.ndarray, np.ndarray]:
        """Which priors are needed, which rows count (as 0 or 1), and the rows' weights.

        A training row counts if its cell has enough of them. Those cells get equal total weights.
        """
        counts = np.bincount(self.ratings.cell, training)[self.ratings.cell]
        counted = (training & (counts >= FEWEST_IN_CELL)).astype(float)
        if not counted.any():
            raise InputError(
                f"With a fold held out, no cell has {FEWEST_IN_CELL} arguments left to fit. "
                "Add ratings, or use more folds or fewer `by` columns."
            )
        weights = counted / np.maximum(counts, 1)
        needed = {index: counted[rows].any() for index, rows in self.predictor.rows.items()}
        return needed, counted, weights / weights.sum()

    def _loss(
        self, x: Array, reading: Array, needed: Needed, counted: Array, weights: Array, data: Any
    ) -> tuple[Array, tuple[Strengths, Array]]:
        """The loss in the module's docstring, with every row's strength and score."""
        inputs, cell, values = data
        cells = len(self.ratings.cells)
        parameters = self.coordinates.parameters(x)
        strengths = self.predictor.strengths(parameters, inputs, reading, needed)
        references = link.log_references(strengths, cell, cells)[cell]
        linked = link.linked(strengths, link.POWER.value(x[-1:]), references)
        score, target = (link.standardised(v, counted, cell, cells) for v in (linked, values))
        misfit = jnp.maximum(1 - weights @ (score * target), 0.0)
        return misfit * jnp.exp(x @ x / (counted.sum() * WIDTH**2)), (strengths, score)
