"""A property that every category has from some point of a scale upwards."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayesind.errors import InputError
from bayesind.induction.knowledge.features import read_features
from bayesind.induction.parameters import Noise, Weights, constructor
from bayesind.induction.priors.features import noisy_features
from bayesind.induction.sets import check_size
from bayesind.induction.spaces import Space
from bayesind.tables import TableSource

MOST_CATEGORIES = 5000


@constructor
def threshold(
    positions: Mapping[str, float] | pd.Series | TableSource, noise: Noise = 0.0
) -> Space:
    """The sets of categories above a cut on one dimension, each as likely as any other.

    If a poodle can bite through wire then so can a German shepherd, and not the reverse.

    Args:
        positions: a number for each category, by name or as a table of two columns. The higher
            ones have the property, and equal ones stay together.
        noise: the probability, up to 0.5, that a category is on the wrong side of the cut.
    """
    if isinstance(positions, Mapping):
        positions = pd.Series(list(positions.values()), list(map(str, positions)), dtype=object)
    if isinstance(positions, pd.Series):
        positions = positions.to_frame("position")
    categories, columns, values = read_features(positions, "positions", bounded=False)
    if len(columns) != 1:
        raise InputError(
            f"positions has {len(columns)} columns of numbers. Keep the names and one dimension."
        )
    check_size(len(categories), MOST_CATEGORIES, "positions", "Keep those that the arguments name.")
    cuts = np.append(np.unique(values), np.inf)
    return noisy_features(categories, values >= cuts[None, :], Weights(np.zeros(len(cuts))), noise)
