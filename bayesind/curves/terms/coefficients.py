"""The coefficients' posterior means and standard deviations, averaged over the models."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from bayesind.compute import sizes
from bayesind.compute.batching import map_batches
from bayesind.curves.criteria import Criterion
from bayesind.curves.terms.design import EPS, Design
from bayesind.curves.terms.exact import ExactModels
from bayesind.curves.terms.regressions import Regressions, shrinkage
from bayesind.curves.terms.sampler import SampledModels

# Nearly collinear columns have huge variances, which cancel in the others' on the way up the tree.
# If that may cost a variance this share of its size, each model is taken on its own instead.
MOST_CANCELLED = 1e-7
MOST_LISTED = 2**16

Vector = Float[np.ndarray, " part"]


class Coefficients(NamedTuple):
    standard: Vector
    """The means of y's level and of the standard columns' slopes, over y's scale."""
    sd: Vector
    """Of the user's own coefficients."""


def averaged(
    design: Design,
    criterion: Criterion,
    models: ExactModels | SampledModels,
    slopes: Float[np.ndarray, " column"],
) -> Coefficients:
    """`slopes` are those of the best model, which serve as a guess to measure from."""
    guess, linear = np.append(design.y_units.centre, slopes), design.to_users_units()[1]
    # Each row is scaled, so that the squares of extreme units do not overflow.
    unit = abs(linear).max(axis=1)
    linear = linear / unit[:, None]
    if isinstance(models, ExactModels):
        offset, variance, blur = _from_tree(design, criterion, models, guess, linear)
        if ((blur > MOST_CANCELLED * variance) & (variance != 0)).any():
            variance = _from_list(design, criterion, models, guess, linear)[1]
    else:
        offset, variance = _from_list(design, criterion, models, guess, linear)
    sd = unit * np.sqrt(variance.clip(0))
    if criterion.freedom(design.most_columns) <= 2:
        sd = np.where(sd > 0, np.inf, sd)
    return Coefficients(guess + offset, sd)


def _from_tree(
    design: Design, criterion: Criterion, models: ExactModels, guess: Vector, linear: np.ndarray
) -> tuple[Vector, Vector, Vector]:
    """The mean less the guess, the user's variances, and a bound on the rounding in those."""
    products, (_, of_level) = models.moments(criterion, guess[1:])
    products, of_level = products / products[-1, -1], of_level / products[-1, -1]
    # Only finite-tau shrinks the mean of y, and then by as much as the rest.
    parts = np.eye(len(guess), len(guess) + 1, -1)
    parts[0, -2] = -guess[0] * criterion.shrinks_mean
    offset = parts @ products[-1]
    covariance = parts @ products @ parts.T - np.outer(offset, offset)
    covariance[0, 0] += of_level / len(design.y.values)
    # A slope's variance gathers rounding only as often as its term is in the model.
    terms = design.terms
    inside = np.append(np.ones(1 + terms.fixed_width), models.inclusion.repeat(terms.widths))
    blur = linear[:, 1:] ** 2 @ inside[1:] * EPS * np.diag(products)[:-2].max()
    return offset, np.vecdot(linear @ covariance, linear), blur


def _from_list(
    design: Design,
    criterion: Criterion,
    models: ExactModels | SampledModels,
    guess: Vector,
    linear: np.ndarray,
) -> tuple[Vector, Vector]:
    """The mean less the guess and the user's variances, from models that stand for the rest."""
    listed, weights = models.weighted(MOST_LISTED)
    by_column = np.vstack([linear.T[1:], np.zeros(len(guess))])

    def sums(some: slice) -> np.ndarray:
        own = Regressions.of(design, design.terms.columns_of(listed[some]))
        loss, square, of_slopes, of_level = shrinkage(
            criterion.at(own.sizes), own.summary
        ).T.swapaxes(1, 2)
        fitted = np.column_stack([np.full(len(loss), guess[0]), own.spread_out(own.slopes)])
        shrunk = fitted * np.append(criterion.shrinks_mean, np.ones(len(guess) - 1))
        offsets = fitted - guess - loss * shrunk
        within = ((own.inverse.swapaxes(1, 2) @ by_column[own.columns]) ** 2).sum(axis=1)
        squares = (offsets @ linear.T) ** 2 + (square - loss**2) * (shrunk @ linear.T) ** 2
        squares += of_slopes * within + of_level / len(design.y.values) * linear[:, 0] ** 2
        return weights[some] @ np.stack([offsets, squares])

    parts = map_batches(sums, len(listed), len(guess) ** 2 + 1000, sizes.CALL)
    offset, squares = np.sum([*parts], axis=0)
    return offset, squares - (linear @ offset) ** 2
