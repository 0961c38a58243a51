"""Inputs that other tools get wrong."""

import math
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import bayesind as bi
from tests.induction import oracles
from tests.induction.oracles import names


def premises(has, lacks=()):
    return "; ".join([*(f"c{i}" for i in has), *(f"not c{i}" for i in lacks)])


def check_table(weights, positives, negatives, count):
    n, rng = len(weights).bit_length() - 1, np.random.default_rng(0)
    masks, text, expected = np.arange(2**n), [], []
    for _ in range(count):
        *named, conclusion = rng.choice(n, positives + negatives + 1, replace=False)
        has, fixed = (sum(1 << i for i in some) for some in (named[:positives], named))
        text.append(f"{premises(named[:positives], named[positives:])} -> c{conclusion}")
        agree = masks[masks & fixed == has]
        expected.append(
            logsumexp(weights[agree[agree >> conclusion & 1 == 1]]) - logsumexp(weights[agree])
        )
    result = bi.evaluate(bi.priors.table(names(n), weights), text)
    np.testing.assert_allclose(result.log_strength, expected, rtol=0, atol=1e-9)
    assert (result.status == "ok").all()


@pytest.mark.parametrize("count", [20, 600])
def test_a_range_of_2000_nats_with_negative_premises(count):
    check_table(np.random.default_rng(0).uniform(-2000, 0, 2**12), 2, 2, count)


@pytest.mark.parametrize("count", [20, 600])
def test_a_cost_of_200_nats_a_member(count):
    check_table(-200.0 * np.bitwise_count(np.arange(2**12)), 6, 0, count)


def test_a_table_larger_than_a_block():
    check_table(np.random.default_rng(0).normal(size=2**19), 3, 7, 20)


@pytest.mark.parametrize("offset", [120, 2000])
def test_premises_far_below_the_peak(offset):
    weights = np.log([0.2, 0.05, 0.05, 0.7]) - offset * np.array([0, 1, 0, 1])
    result = bi.evaluate(bi.priors.table(["cow", "horse"], weights), ["cow -> horse"])
    assert result.strength.item() == pytest.approx(14 / 15, abs=1e-12)


def test_a_huge_common_offset_costs_no_digits():
    prior = bi.priors.table(["cow", "horse"], 2.0**40 + np.array([0, 1, 2, 3]))
    result = bi.evaluate(prior, ["cow -> horse"], "strong")
    assert result.strength.item() == pytest.approx(1 / (1 + 2 * math.exp(-2)), abs=1e-14)


def test_a_contradiction_spoils_only_its_own_row():
    prior = bi.priors.hypotheses(bi.examples.heit_table(1))
    result = bi.evaluate(prior, ["cow -> horse", "cow; not cow -> horse", "not cow -> horse"])
    assert result.status.tolist() == ["ok", "impossible", "ok"]
    np.testing.assert_allclose(result.strength, [14 / 15, np.nan, 0.2])
    np.testing.assert_allclose(result.baseline, 0.75)


@pytest.fixture(scope="module")
def large():
    """A tree and features over 1,000 categories, each with its recursion over sizes."""
    rng = np.random.default_rng(0)
    root = oracles.random_tree(rng, 1000, lambda: float(rng.exponential(0.1)))
    values = rng.random((1000, 2))
    return {
        "tree": (
            bi.priors.tree(oracles.newick(root), rate=1),
            lambda *q: oracles.tree_by_size(root, 1, 0.5, *q),
        ),
        "features": (
            bi.priors.features(pd.DataFrame(values, names(1000))),
            lambda *q: oracles.features_by_size(values, *q),
        ),
    }


@pytest.mark.parametrize("kind", ["tree", "features"])
@pytest.mark.parametrize("count", [3, 100, 999])
def test_many_draws(large, kind, count):
    prior, by_size = large[kind]
    has = set(range(0, 999, 999 // count)[:count])
    given, joint = by_size(has, ()), by_size(has | {999}, ())
    for theta in (1.0, 0.5):
        expected = oracles.sampled(joint, count, theta) - oracles.sampled(given, count, theta)
        result = bi.evaluate(prior, [f"{premises(has)} -> c999"], theta)
        assert result.log_strength.item() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("count", [2, 7, 30, 999])
def test_randomly_labelled_premises_on_a_large_tree(large, count):
    prior, by_size = large["tree"]
    conclusion, *named = np.random.default_rng(count).permutation(1000)[: count + 1].tolist()
    has, lacks = set(named[::2]), set(named[1::2])
    expected = logsumexp(by_size(has | {conclusion}, lacks)) - logsumexp(by_size(has, lacks))
    result = bi.evaluate(prior, [f"{premises(has, lacks)} -> c{conclusion}"])
    assert result.log_strength.item() == pytest.approx(expected, abs=1e-9)


def test_large_groups_as_conclusions(large):
    prior, by_size = large["tree"]
    given = by_size({1}, {500})
    share = np.exp(given - logsumexp(given)) @ np.arange(1001) / 1000
    result = bi.evaluate(
        prior, ["c1; not c500 -> all"], groups={"all": names(1000)}, general="share"
    )
    assert result.strength.item() == pytest.approx(share, abs=1e-12)


@pytest.mark.parametrize("n", [31, 32, 33, 64, 65, 1000])
def test_the_last_category_of_many(n):
    values = np.random.default_rng(n).integers(2, size=(n, 30))
    text = [f"c0; not c{n - 2} -> c{n - 1}", f"c{n - 1} -> c0"]
    for noise in (0.0, 0.1):
        p = noise + (1 - 2 * noise) * values
        expected = [np.average(p[-1], weights=p[0] * (1 - p[-2])), np.average(p[0], weights=p[-1])]
        prior = bi.priors.features(pd.DataFrame(values, names(n)), noise)
        np.testing.assert_allclose(bi.evaluate(prior, text).strength, expected, atol=1e-12)
    star = bi.priors.tree(f"({','.join(f'c{i}:{(i + 1) / n}' for i in range(n))});", rate=1)
    assert bi.evaluate(star, text).strength[1] == pytest.approx((1 + math.exp(-1 - 1 / n)) / 2)


def test_a_chain_5000_deep():
    text = "(" * 5000 + "c0:0.001" + "".join(f",c{i + 1}:0.5):0.001" for i in range(5000)) + ";"
    result = bi.evaluate(bi.priors.tree(text, rate=0.1), ["c0 -> c5000"])
    assert result.strength.item() == pytest.approx((1 + math.exp(-0.1 * 5.5)) / 2, abs=1e-11)


@pytest.mark.parametrize("weights", [[0.1] * 10, [0.33, 0.33, 0.33]])
def test_weights_are_normalised_quietly(weights):
    frame = pd.DataFrame({"cow": np.arange(len(weights)) == 0, "prior": weights})
    result = bi.evaluate(bi.priors.hypotheses(frame), ["-> cow"])
    assert result.strength.item() == pytest.approx(1 / len(weights), abs=1e-15)


PRIORS = {
    "table": lambda seed: bi.priors.table(
        names(21), np.random.default_rng(seed).normal(size=2**21)
    ),
    "pairwise": lambda seed: bi.priors.pairwise(oracles.square(np.ones((21, 21))), seed + 1.0),
    "features": lambda seed: bi.priors.features(
        pd.DataFrame(np.random.default_rng(seed).random((21, 9)), names(21))
    ),
    "tree": lambda seed: bi.priors.tree(
        oracles.newick(oracles.random_tree(np.random.default_rng(0), 21, lambda: 0.2)), seed + 1.0
    ),
}


@pytest.mark.parametrize("kind", PRIORS)
def test_one_argument_alone_and_among_10000(kind):
    prior, arguments = PRIORS[kind](0), bi.generate_arguments(names(21), 3, 10_000, negatives=1)
    together = bi.evaluate(prior, arguments).log_strength
    for row in (0, 5000, 9999):
        alone = bi.evaluate(prior, arguments[row : row + 1]).log_strength.item()
        assert alone == pytest.approx(together[row], abs=1e-12)


@pytest.mark.parametrize("kind", PRIORS)
def test_batches_of_any_size_share_a_few_compilations(kind, compilations):
    prior, sizes = PRIORS[kind](1), np.linspace(1, 200, 20).astype(int)
    batches = [
        bi.generate_arguments(names(21), k, min(size, 21) if k == 20 else size)
        for k, size in enumerate(sizes, 1)
    ]
    with compilations() as compiled:
        for batch in batches:
            bi.evaluate(prior, batch)
    assert len(compiled) <= 5
    with compilations() as compiled:
        bi.evaluate(PRIORS[kind](2), batches[7])
    assert not compiled


@pytest.mark.parametrize("kind", PRIORS)
def test_a_pickled_prior_gives_the_same_digits(kind):
    prior, arguments = PRIORS[kind](0), ["c1; not c2 -> c3"]
    before = bi.evaluate(prior, arguments)
    after = bi.evaluate(pickle.loads(pickle.dumps(prior)), arguments)
    pd.testing.assert_frame_equal(after, before, check_exact=True)


def test_a_worker_thread_gets_float64_and_the_setting_is_left_alone():
    def work():
        prior = bi.priors.tree("(a:1e-10,b:1e-10);", rate=1)
        return bi.evaluate(prior, ["a -> not b"]).strength.item(), jax.enable_x64.value

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(work).result() == (
            pytest.approx(-math.expm1(-2e-10) / 2, rel=1e-12),
            False,
        )
    assert not jax.enable_x64.value


def test_importing_is_light_and_touches_no_device():
    code = """
import sys
import bayesind.cli
assert not {"jax", "pydantic", "pandas"} & set(sys.modules)
import bayesind as bi, jax
bi.evaluate, bi.priors
assert not jax.live_arrays() and not jax.enable_x64.value
assert not {"numpyro", "matplotlib", "pydantic"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
