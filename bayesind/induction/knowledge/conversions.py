"""From one form of knowledge to another: features to similarity, and anything to covariance."""

from typing import Annotated, Any, Literal, TypeAlias

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Float

from bayesind.errors import InputError, check_choice
from bayesind.induction.knowledge.features import read_features
from bayesind.induction.knowledge.newick import read_newick
from bayesind.induction.knowledge.similarity import (
    Scale,
    Similarity,
    SimilaritySource,
    read_similarity,
)
from bayesind.induction.parameters import Bounds, constructor, is_traced
from bayesind.induction.sets import check_size
from bayesind.numerics.arrays import AnyArray, namespace
from bayesind.tables import TableSource
from bayesind.tables.files import FilePath

__all__ = [
    "covariance_from_coordinates",
    "covariance_from_similarity",
    "covariance_from_tree",
    "similarity_from_features",
]

# A result is a DataFrame unless its numbers are traced, which a DataFrame cannot hold.
Square: TypeAlias = pd.DataFrame | Similarity

Variance = Annotated[float, Bounds(0, smooth=True)]

MEASURES = ("correlation", "cosine", "jaccard")
# Nearer to singular, a Gaussian prior's smoothed draws turn into steps, which have no gradient.
LEAST_EIGENVALUE = 0.01
MOST_CATEGORIES = 10_000


@constructor
def similarity_from_features(
    frame: TableSource, measure: Literal["correlation", "cosine", "jaccard"] = "correlation"
) -> pd.DataFrame:
    """How alike the rows of a table of features are.

    Args:
        frame: a row per category and a column per feature.
        measure: Pearson's correlation, the cosine, or Jaccard's a . b / (a . a + b . b - a . b).
    """
    check_choice("measure", measure, MEASURES)
    categories, _, values = read_features(frame, bounded=False)
    _check_size(categories)
    flat = np.ptp(values, axis=1) == 0 if measure == "correlation" else ~values.any(axis=1)
    if flat.any():
        raise InputError(
            f"features: {categories[flat.argmax()]!r} has the same value for every feature, so its "
            f"{measure} is undefined. Leave it out, or add a feature that it differs in."
        )
    values = values / np.abs(values).max()
    if measure == "correlation":
        values = values - values.mean(axis=1, keepdims=True)
    products = values @ values.T
    own = products.diagonal()[:, None]
    totals = own + own.T - products if measure == "jaccard" else np.sqrt(own * own.T)
    return _square(categories, np.minimum(products / totals, 1.0))


@constructor
def covariance_from_similarity(similarity: SimilaritySource, scale: Scale = 1.0) -> Square:
    """exp(-d / scale), where d is max(S) - S over its mean for two different categories.

    Where that has an eigenvalue under 0.01, all but the diagonal is shrunk to lift it to there.

    Args:
        similarity: a symmetric table of categories by categories, a triangle, or a list of pairs.
        scale: the distance at which the correlation falls to 1 / e.
    """
    read = read_similarity(similarity)
    xp = jnp if is_traced("scale", scale) else np
    return _square(read.categories, as_correlations(xp.exp(-read.distances() / scale)))


def as_correlations(kernel: Any) -> Any:
    """A symmetric matrix with a diagonal of 1, shrunk just enough to be positive definite."""
    xp = namespace(kernel)
    shift = xp.maximum(LEAST_EIGENVALUE - xp.linalg.eigvalsh(kernel)[0], 0) / (1 - LEAST_EIGENVALUE)
    return (kernel + shift * np.eye(len(kernel))) / (1 + shift)


@constructor
def covariance_from_tree(newick: FilePath, root_variance: Variance = 0.0) -> Square:
    """Brownian motion: `root_variance` plus the length that two leaves' paths from the root share.

    Args:
        newick: a tree in the Newick or NEXUS format, or a file that holds one.
        root_variance: the variance at the root, which all categories share.
    """
    categories, topology, _, depth = read_newick(newick)
    _check_size(categories)
    parent = topology.ancestors[0]
    # In preorder, the lowest common ancestor of a leaf and the next leaf is the parent of the node
    # that follows the first. That of any two leaves is the highest of those between them.
    leaves = np.sort(topology.leaf)
    meetings = depth[parent[leaves[:-1] + 1]]
    shared = np.diag(depth[leaves])
    for first in range(len(meetings)):
        later = slice(first + 1, None)
        shared[first, later] = shared[later, first] = np.minimum.accumulate(meetings[first:])
    order = np.searchsorted(leaves, topology.leaf)
    return _square(categories, shared[np.ix_(order, order)] + root_variance)


@constructor
def covariance_from_coordinates(coordinates: TableSource, scale: Scale | None = None) -> Square:
    """exp(-d / scale), where d is the Euclidean distance.

    Args:
        coordinates: a row per category and a column per dimension.
        scale: the distance at which the correlation falls to 1 / e. If it is not given it is 1,
            and coordinates in a unit that makes 1 far too small or too large are refused.
    """
    from scipy.spatial.distance import cdist

    categories, _, points = read_features(coordinates, "coordinates", bounded=False)
    _check_size(categories)
    distances = cdist(points, points)
    if scale is None and distances.any():
        nearest = np.where(distances > 0, distances, np.inf).min(axis=1)
        if np.median(nearest) > 7 or distances.max() < 0.01:
            mean = distances[distances > 0].mean()
            raise InputError(
                "At a scale of 1 the coordinates make the categories all unrelated or all alike. "
                f"Give one in their unit, such as their mean distance: scale={mean:.3g}."
            )
    xp = jnp if is_traced("scale", scale) else np
    return _square(categories, xp.exp(-distances / (1.0 if scale is None else scale)))


def _check_size(categories: tuple[str, ...]) -> None:
    remedy = "Use fewer, or give a `features` or `tree` prior its own input."
    check_size(len(categories), MOST_CATEGORIES, "The input", remedy)


def _square(categories: tuple[str, ...], values: Float[AnyArray, "category category"]) -> Square:
    if is_traced("covariance", values):
        return Similarity(categories, values)
    return pd.DataFrame(values, list(categories), list(categories))
