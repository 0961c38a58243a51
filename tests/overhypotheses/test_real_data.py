"""Kinds under the defaults, on data that once defeated them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesind as bi

pytestmark = pytest.mark.long


def test_the_zoo(public_data):
    zoo = pd.read_csv(public_data / "r-packages" / "Zoo.csv")
    kinds = bi.fit_kinds(bi.Counts.from_observations(zoo.drop(columns=["name", "type"])))
    found = pd.crosstab(zoo["type"], kinds.partition.to_numpy()).loc[["mammal", "bird", "fish"]]
    assert found.idxmax(axis=1).nunique() == 3
    assert (found.max(axis=1) >= 0.85 * found.sum(axis=1)).all()


def test_the_dative_study(public_data, tmp_path):
    config = Path(__file__).parents[2] / "configs" / "experiments" / "kinds-dative.toml"
    run = bi.run_config(
        config, tmp_path, {"observations": public_data / "r-packages" / "dative.csv"}
    )
    scores, totals = run.tables["held_out"], run.tables["comparison"].set_index("learner")
    assert len(scores) == 75
    np.testing.assert_allclose(totals["log_score"], scores[totals.index].sum())
    assert totals["gain"]["kinds"] == pytest.approx(
        (scores["kinds"] - scores["one overhypothesis"]).sum()
    )


def test_every_chain_splits_two_kinds_that_differ_a_little_in_80_dimensions():
    rng = np.random.default_rng(0)
    beta = np.abs(np.arange(40)[:, None] % 2 - rng.choice([0.38, 0.62], 80))
    first = rng.binomial(10, rng.beta(3 * beta, 3 * (1 - beta)))
    kinds = bi.fit_kinds({d: np.column_stack([y, 10 - y]) for d, y in enumerate(first.T)})
    assert kinds.partition.tolist() == [0, 1] * 20 and kinds.n_kinds[2] > 0.99
