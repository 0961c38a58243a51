import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import bayesind as bi
from tests.induction import oracles as brute
from tests.induction.priors import oracles

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("measure", ["correlation", "cosine", "jaccard"])
def test_similarity_from_features_is_scipys(measure):
    values = RNG.integers(2, size=(6, 30))
    similarity = bi.similarity_from_features(pd.DataFrame(values, brute.names(6)), measure)
    np.testing.assert_allclose(similarity, 1 - cdist(values, values, measure), atol=1e-12)
    assert list(similarity.index) == list(similarity) == brute.names(6)


def test_a_category_with_no_features_is_refused():
    with pytest.raises(bi.InputError, match="'b' has the same value"):
        bi.similarity_from_features(pd.DataFrame([[0, 1], [0, 0]], ["a", "b"]), "cosine")


def test_covariance_from_a_tree_sums_the_shared_branches():
    root, expected = brute.random_tree(RNG, 12, RNG.random, 4), np.full((12, 12), 0.5)

    def leaves(node):
        below = [node[1]] if isinstance(node[1], int) else [i for c in node[1] for i in leaves(c)]
        expected[np.ix_(below, below)] += 0 if node is root else node[0]
        return below

    leaves(root)
    np.testing.assert_allclose(bi.covariance_from_tree(brute.newick(root), 0.5), expected)


def test_covariance_from_coordinates_fades_with_distance():
    points = pd.DataFrame({"city": ["a", "b"], "x": [0, 3], "y": [1, 5]})
    expected = np.exp([[0, -2.5], [-2.5, 0]])
    np.testing.assert_allclose(bi.covariance_from_coordinates(points, scale=2), expected)


def test_covariance_from_similarity_fades_with_distance():
    similarity = oracles.random_similarity(RNG, 6)
    distance = 1 - similarity.to_numpy()
    expected = np.exp(-distance / (distance.sum() / 30) / 0.7)
    np.testing.assert_allclose(bi.covariance_from_similarity(similarity, 0.7), expected)


def test_similarities_that_no_gaussian_has_are_shrunk_to_a_covariance():
    similarity = brute.square(np.array([[1, 1, 0], [1, 1, 0.99], [0, 0.99, 1]]))
    covariance = bi.covariance_from_similarity(similarity).to_numpy()
    assert np.linalg.eigvalsh(covariance)[0] == pytest.approx(0.01)
    np.testing.assert_allclose(covariance.diagonal(), 1)
    assert covariance[0, 1] > covariance[1, 2] > covariance[0, 2]
