"""Heit's second assumption: a new property is distributed like one that is already known."""

import numpy as np
from jaxtyping import Shaped

from bayesind.induction import sets
from bayesind.induction.knowledge.features import read_features
from bayesind.induction.parameters import (
    Noise,
    Numbers,
    Weights,
    constructor,
    is_traced,
    weights_of,
)
from bayesind.induction.spaces import Components, Hypotheses, Space
from bayesind.numerics.arrays import Scalar
from bayesind.numerics.logs import safe_log
from bayesind.tables import TableSource


@constructor
def features(frame: TableSource, noise: Noise = 0.0, weights: Numbers | None = None) -> Space:
    """Known properties as hypotheses.

    Under feature f, category i has the property independently with probability
    noise + (1 - 2 noise) F_if.

    Args:
        frame: a row per category and a column per feature, with values from 0 to 1.
        noise: the probability, up to 0.5, that a category departs from the feature.
        weights: each feature's prior weight; equal unless given.
    """
    categories, names, values = read_features(frame)
    checked = weights_of("weights", 1.0 if weights is None else weights, names)
    return noisy_features(categories, values, checked, noise)


def noisy_features(
    categories: tuple[str, ...],
    values: Shaped[np.ndarray, "category feature"],
    weights: Weights,
    noise: Scalar,
) -> Space:
    """Certain features are a list of hypotheses, and uncertain ones a mixture of components."""
    if not is_traced("noise", noise) and noise == 0 and np.isin(values, (0, 1)).all():
        return Hypotheses(categories, sets.pack(values.T == 1), *weights)
    log_lacks, log_has = (
        safe_log(noise + (1 - 2 * noise) * value) for value in (1 - values, values)
    )
    return Components(categories, weights.log_weights, log_lacks, log_has, weights.vanished)
