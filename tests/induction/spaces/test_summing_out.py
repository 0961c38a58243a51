"""`pairwise` by matrix products, against brute force."""

import numpy as np
import pytest

import bayesind as bi
from bayesind.compute import devices
from bayesind.induction.spaces.table import pairwise, summing_out
from tests.induction import oracles
from tests.induction.oracles import names

N = 14


@pytest.fixture
def passes(monkeypatch):
    """Make a small table take the route, in several blocks, and list the passes that it plans."""
    planned, plan = [], pairwise.plan_passes
    monkeypatch.setattr(pairwise, "FEWEST_FOR_PRODUCTS", 0)
    monkeypatch.setattr(summing_out, "SUMMED", [3])
    monkeypatch.setattr(summing_out, "ENTRY_COST", 10)
    monkeypatch.setattr(devices, "piece_bits", lambda: 7)
    monkeypatch.setattr(pairwise, "plan_passes", lambda *a: planned.append(plan(*a)) or planned[-1])
    return planned


def prior_and_table(coupling):
    rng = np.random.default_rng(0)
    similarity, bias = np.corrcoef(rng.normal(size=(N, 6))), rng.normal(size=N)
    prior = bi.priors.pairwise(oracles.square(similarity), coupling, bias)
    return prior, oracles.pairwise_table(similarity, coupling, bias)


@pytest.mark.parametrize("coupling", [5.0, 300.0, 1e4, -1e4])
@pytest.mark.parametrize("theta", [0.0, 0.6])
def test_strengths_at_any_coupling(passes, coupling, theta):
    prior, table = prior_and_table(coupling)
    picks = [np.random.default_rng(seed).permutation(N)[:3].tolist() for seed in range(40)]
    text = [f"c{a}; c{a}; not c{b} -> c{c}" for a, b, c in picks]
    each = (oracles.Argument("", [a], [b], 2, "plain", [c], []) for a, b, c in picks)
    expected = [oracles.log_strength(table, argument, theta) for argument in each]
    np.testing.assert_allclose(bi.evaluate(prior, text, theta).log_strength, expected, 0, 1e-9)
    assert len(passes[0]) > 1


def test_a_posterior_and_a_share(passes):
    prior, table = prior_and_table(8.0)
    h = oracles.all_hypotheses(N).astype(bool)
    weights = np.exp(table) * (h[:, 0] & ~h[:, 5]) / h.sum(axis=1).clip(1)
    expected = weights @ h / weights.sum()
    np.testing.assert_allclose(bi.posterior(prior, "c0; not c5", "strong").categories, expected)
    share = bi.evaluate(prior, "c0; not c5 -> g", "strong", {"g": names(N)}, "share").strength
    assert share.item() == pytest.approx(expected.mean(), rel=1e-12)
    assert all(passes)


def test_a_query_that_names_every_category_visits_the_whole_table(passes):
    prior, table = prior_and_table(8.0)
    strength = bi.evaluate(prior, " -> g", groups={"g": names(N)}).log_strength.item()
    assert strength == pytest.approx(table[-1] - np.logaddexp.reduce(table), abs=1e-9)
    assert passes == [[]]
