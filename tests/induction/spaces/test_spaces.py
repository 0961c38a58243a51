"""Every space and route against brute force."""

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import bayesind as bi
from bayesind.compute import sizes
from bayesind.induction.spaces import TableSpace, factorised
from bayesind.induction.spaces.table import sums
from bayesind.induction.spaces.tilts import tilt_log_weights, tilts_for
from tests.induction import oracles
from tests.induction.oracles import names

N = 10


def stored(rng, extreme):
    weights = rng.uniform(-3000, 0, 2**N) if extreme else rng.normal(0, 2, 2**N)
    weights[rng.random(2**N) < 0.7 * extreme] = -np.inf
    return bi.priors.table(names(N), weights), weights


def pairwise(rng, extreme):
    similarity = rng.normal(size=(N, N))
    similarity += similarity.T
    coupling, bias = 3000.0 if extreme else 5.0, rng.normal(size=N)
    prior = bi.priors.pairwise(oracles.square(similarity), coupling, bias)
    return prior, oracles.pairwise_table(similarity, coupling, bias)


def hypotheses(rng, extreme):
    values = rng.integers(2, size=(N, 40))
    weights = (
        np.exp(rng.uniform(-700, 700, 40)) * (rng.random(40) < 0.8) if extreme else rng.random(40)
    )
    frame = pd.DataFrame(values.T, columns=names(N)).assign(prior=weights)
    return bi.priors.hypotheses(frame), oracles.features_table(values, 0.0, weights)


def features(rng, extreme):
    values, weights = rng.random((N, 6)), rng.random(6)
    if extreme:
        values, weights[0] = rng.choice([0, 1, 1e-300, 1e-200, 0.5], (N, 6)), 0
    noise = 0.0 if extreme else 0.1
    prior = bi.priors.features(pd.DataFrame(values, names(N)), noise, weights)
    return prior, oracles.features_table(values, noise, weights)


def tree(rng, extreme):
    def length():
        return float(rng.choice([0, 1e-250, 1e-12, 1, 900]) if extreme else rng.exponential(0.4))

    root = oracles.random_tree(np.random.default_rng(3), N, length, most_children=3)
    base_rate = 1e-120 if extreme else 0.3
    prior = bi.priors.tree(oracles.newick(root), 1.5, base_rate)
    return prior, oracles.tree_table(root, N, 1.5, base_rate)


def compiled_tree(rng, extreme):
    """The same tree, summed by the kernels that a large one needs."""
    prior, weights = tree(rng, extreme)
    vars(prior)["_is_small"] = lambda *_: False
    return prior, weights


SPACES = [stored, pairwise, hypotheses, features, tree, compiled_tree]


def check(prior, weights, rng, theta, general, count=60):
    groups = oracles.random_groups(rng, prior.n)
    arguments = oracles.random_arguments(rng, prior.n, count, groups)
    text = [argument.text for argument in arguments]
    result = bi.evaluate(prior, text, theta, oracles.named(groups), general)
    expected = [oracles.log_strength(weights, a, theta, general) for a in arguments]
    baseline = [oracles.log_strength(weights, a, theta, general, baseline=True) for a in arguments]
    np.testing.assert_allclose(result.log_strength, expected, rtol=0, atol=1e-9)
    np.testing.assert_allclose(result.baseline, np.exp(baseline), rtol=1e-9, atol=1e-300)
    np.testing.assert_array_equal(result.status == "impossible", np.isnan(expected))
    return bi.Arguments.parse(prior.categories, text, oracles.named(groups)), expected


@pytest.mark.parametrize("build", SPACES)
@pytest.mark.parametrize("extreme", [False, True])
def test_evaluate_agrees_with_brute_force(build, extreme):
    rng = np.random.default_rng(1)
    for theta, general in [(0.0, "all"), (0.0, "share"), (1.0, "share"), (0.3, "all")]:
        check(*build(rng, extreme), rng, theta, general)


@pytest.mark.parametrize("build", SPACES)
def test_log_strength_agrees_with_brute_force_under_jit(build):
    rng = np.random.default_rng(2)
    prior, weights = build(rng, extreme=True)
    arguments, expected = check(prior, weights, rng, 0.3, "share")
    with jax.enable_x64(True):
        traced = jax.jit(bi.log_strength)(prior, bi.encode(arguments, 0.3, "share"))
    np.testing.assert_allclose(traced, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("build", [stored, pairwise])
@pytest.mark.parametrize("extreme", [False, True])
def test_a_table_of_many_blocks(build, extreme, monkeypatch):
    monkeypatch.setattr(TableSpace, "block_bits", 5)
    monkeypatch.setattr(sums, "SPAN_BLOCKS", 4)
    rng = np.random.default_rng(3)
    prior, weights = build(rng, extreme)
    check(prior, weights, rng, 0.0, "share", count=400)
    check(prior, weights, rng, 0.6, "all")
    check_posterior(prior, weights)


@pytest.mark.parametrize("space", [features, compiled_tree])
@pytest.mark.parametrize("extreme", [False, True])
def test_the_route_that_visits_only_named_categories(space, extreme, monkeypatch):
    rng = np.random.default_rng(4)
    prior, weights = space(rng, extreme)
    monkeypatch.setattr(type(prior), "entries", lambda *asked: asked[-1] or 1000)
    monkeypatch.setattr(factorised, "WIDTHS", (8,))
    check(prior, weights, rng, 0.0, "all", count=150)
    check(prior, weights, rng, 0.7, "all")


@pytest.mark.parametrize("build", [pairwise, features, tree])
def test_the_gradient_in_theta_alone_and_with_the_arguments_traced(build, monkeypatch):
    monkeypatch.setattr(sizes, "CALL", 2**10)  # so that only the named leaves are visited
    rng = np.random.default_rng(6)
    prior, weights = build(rng, False)
    picks = [rng.permutation(N)[:4].tolist() for _ in range(200)]
    text = [f"c{a}; c{a}; c{b}; not c{c} -> c{d}" for a, b, c, d in picks]
    each = [oracles.Argument("", [a, b], [c], 3, "plain", [d], []) for a, b, c, d in picks]
    above, below = ([oracles.log_strength(weights, a, t) for a in each] for t in (0.40001, 0.39999))
    encoded = bi.encode(bi.Arguments.parse(prior.categories, text), "strong")
    slope = jax.jacfwd(lambda theta, encoded: bi.log_strength(prior, encoded, theta))
    with jax.enable_x64(True):
        for found in (jax.jit(lambda t: slope(t, encoded))(0.4), jax.jit(slope)(0.4, encoded)):
            np.testing.assert_allclose(found, np.subtract(above, below) / 2e-5, atol=1e-8)


def test_a_tree_whose_probabilities_underflow():
    text = "(" + ",".join(f"c{i}:1e-6" for i in range(400)) + ");"
    premises = "; ".join(f"{'not ' * (i >= 200)}c{i}" for i in range(399))
    flip = -np.expm1(-1e-6) / 2
    odds = (1 - flip) / flip
    expected = (odds * (1 - flip) + flip) / (odds + 1)
    prior = bi.priors.tree(text, rate=1)
    assert bi.evaluate(prior, [f"{premises} -> c399"]).strength.item() == pytest.approx(
        expected, abs=1e-11
    )
    assert bi.posterior(prior, premises).categories["c399"] == pytest.approx(expected, abs=1e-11)


def check_posterior(prior, weights):
    h = oracles.all_hypotheses(N)
    peak = h[np.argmax(weights + np.where(h.any(axis=1) & ~h.all(axis=1), 0, -np.inf))]
    has, lacks = np.argmax(peak), np.argmin(peak)
    belief = bi.posterior(prior, f"c{has}; not c{lacks}", sampling=0.5)
    joint = oracles.log_posterior(weights - logsumexp(weights), [has], [lacks], 1, 0.5)
    expected = np.exp(joint - logsumexp(joint))
    assert belief.log_evidence == pytest.approx(logsumexp(joint), abs=1e-9)
    np.testing.assert_allclose(belief.categories, expected @ h, rtol=1e-9, atol=1e-300)
    top = belief.top(4)
    masks = [sum(1 << int(name[1:]) for name in row.split("; ")) for row in top.hypothesis]
    assert len(top) == min(4, np.isfinite(joint).sum())
    np.testing.assert_allclose(joint[masks], np.sort(joint)[::-1][: len(top)], rtol=0, atol=1e-9)
    np.testing.assert_allclose(top.posterior, expected[masks], rtol=1e-9, atol=1e-300)


@pytest.mark.parametrize("build", SPACES)
@pytest.mark.parametrize("extreme", [False, True])
def test_posterior_and_to_table(build, extreme):
    prior, weights = build(np.random.default_rng(5), extreme)
    check_posterior(prior, weights)
    normalised = weights - logsumexp(weights)
    np.testing.assert_allclose(prior.to_table().log_weights, normalised, rtol=0, atol=1e-9)


@pytest.mark.parametrize("n", [1, 24, 20_000])
@pytest.mark.parametrize("most", [1, 4, 16, 256])
def test_the_quadrature_gives_the_sampling_factor(n, most):
    sizes = np.unique(np.geomspace(1, n, 40).round())
    draws = np.array([0, 1, (most + 1) // 2, most])
    for theta in (1.0, 0.5, 1e-3, 0.0):
        weights = np.stack([tilt_log_weights(count, theta, n, most) for count in draws])
        tilts = tilts_for(n, most)
        factor = logsumexp(weights[:, None] - np.outer(sizes, tilts), axis=2)
        exact = np.outer(draws, np.log(theta / sizes + (1 - theta) / n))
        np.testing.assert_allclose(factor, exact, rtol=0, atol=1e-12)
