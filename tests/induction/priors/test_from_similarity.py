import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesind as bi


def test_arguments_from_one_category_keep_the_order_of_any_similarities():
    """These are far from Euclidean. Sheppard's formula gives a pair's exact strength."""
    names, values = list("abcdefg"), np.random.default_rng(0).uniform(1, 18, (7, 7))
    similarity = pd.DataFrame(
        np.triu(values, 1) + np.triu(values, 1).T + 20 * np.eye(7), names, names
    )
    found = bi.evaluate(bi.priors.from_similarity(similarity), bi.generate_arguments(names, 1))
    given = np.array(
        [similarity.loc[a, b] for a, b in zip(found["premises"], found["conclusion"], strict=True)]
    )
    correlations = np.sin(np.pi * (found["strength"] - 0.5))
    assert_allclose(
        correlations, correlations.max() * (given - given.min()) / np.ptp(given), atol=2e-3
    )
    assert correlations.max() > 0.3


@pytest.mark.parametrize("name", ["han2024", "osherson1990"])
def test_it_is_never_much_worse_than_similarity_coverage(public_data, name):
    data, found = getattr(bi.datasets, name)(), []
    for build in (bi.priors.from_similarity, bi.baselines.similarity_coverage):
        models = {domain: build(own) for domain, own in data.similarity.items()}
        rows = bi.evaluate(models, data.ratings, groups=data.groups, general="share", by="domain")
        cells = rows.groupby(["domain", "type", "premise_count"])
        found.append([own["strength"].corr(own["rating"], "spearman") for _, own in cells])
    assert np.subtract(*found).min() > -0.05
