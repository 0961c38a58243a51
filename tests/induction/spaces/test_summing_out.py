"""`pairwise` by matrix products, against brute force."""

import jax
import numpy as np
import pytest

import bayesind as bi
from bayesind.compute import devices
from bayesind.induction.spaces.table import pairwise, summing_out, sums
from bayesind.numerics import subcubes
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


def test_the_last_blocks_of_50_categories():
    """Their numbers need 32 bits."""
    rng = np.random.default_rng(1)
    similarity, bias = np.corrcoef(rng.normal(size=(50, 6))), rng.normal(size=50)
    prior = bi.priors.pairwise(oracles.square(similarity), 30.0, bias)
    has, lacks = np.array([1 << 49 | 1, 1]), np.array([0, 1 << 49])
    (plan,) = subcubes.pad_plans([subcubes.make_plan(has, lacks, 18)], 18)
    blocks = np.array([2**32 - 1, 2**31 + 5, 7])
    with jax.enable_x64(True):
        total, scale = jax.jit(sums._scaled_sums)(prior, plan, 2, 1.0, blocks)
    masks = (blocks[:, None] << 18 | np.arange(1, 2**18, 2)[None, :]).ravel()
    spins = 2.0 * (masks[:, None] >> np.arange(50)[None, :] & 1) - 1
    energy = spins @ bias / 2 + (spins @ np.triu(similarity, 1) * spins).sum(axis=1) * 30 / 100
    energy -= 2 * np.log(np.bitwise_count(masks).astype(float))
    expected = [np.logaddexp.reduce(energy[spins[:, 49] == sign]) for sign in (1, -1)]
    np.testing.assert_allclose(np.log(np.asarray(total)[:2]) + float(scale), expected, 0, 1e-9)
