import functools

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import bayesind as bi
from tests.induction import oracles as brute
from tests.induction.oracles import names
from tests.induction.priors import oracles

N = 4
SIMILARITY = oracles.random_similarity(np.random.default_rng(0), N)
LINKS = [("c0", "c1"), ("c2", "c1"), ("c1", "c3")]
ARGUMENTS = ["c0 -> c1", "c0; c2; not c3 -> c1", "not c0 -> c2", "c3; c1 -> c0"]
LADDER = {"c0": 3, "c1": 2, "c2": 4, "c3": 1}

# Each with whether to vary theta too. Zeros are those of a weight, a probability or a distance.
BUILDERS = {
    "tree_from_similarity": (lambda p: bi.priors.tree_from_similarity(SIMILARITY, *p[:2]), False),
    "clusters": (lambda p: bi.priors.clusters(SIMILARITY, 2, 10 * p[0]), True),
    "threshold": (lambda p: bi.priors.threshold(LADDER, p[0]), False),
    "neighbourhoods": (lambda p: bi.priors.neighbourhoods(SIMILARITY, *p), False),
    "no background": (lambda p: bi.priors.neighbourhoods(SIMILARITY, p[0], 0, p[1]), False),
    "causal": (lambda p: bi.priors.causal(LINKS, p[0], p[1]), False),
    "certain causal": (lambda p: bi.priors.causal(LINKS, p[0], 1.0), False),
    "mix": (
        lambda p: bi.priors.mix(
            [bi.priors.clusters(SIMILARITY, u, 9 * p[1]) for u in (1, 2, 3)]
            + [bi.priors.threshold(dict(reversed(LADDER.items())))],
            [p[0], 1e-9 * p[1], 0 * p[0], p[1]],
        ),
        True,
    ),
}


def slopes(build, point, vary_theta=False):
    arguments = bi.Arguments.parse(names(N), ARGUMENTS)
    encoded = bi.encode(arguments, "strong" if vary_theta else "weak")

    def traced(p):
        value = bi.log_strength(build(p), encoded, p[2] if vary_theta else None)
        return value, value

    with jax.enable_x64(True):
        return jax.device_get(jax.jit(jax.jacrev(traced, has_aux=True))(jnp.asarray(point)))


def differences(function, point, step):
    changes = [function(point + h) - function(point - h) for h in step * np.eye(len(point))]
    return np.transpose(changes) / (2 * step)


@pytest.mark.parametrize("kind", BUILDERS)
def test_gradients_agree_with_finite_differences(kind):
    """The derivative is of `log_strength`; the differences are of `evaluate`."""
    (build, vary_theta), point = BUILDERS[kind], np.array([0.2, 0.4, 0.6])

    def evaluated(p):
        return bi.evaluate(build(p), ARGUMENTS, p[2] * vary_theta).log_strength.to_numpy()

    usable = np.isfinite(evaluated(point))
    exact, values = slopes(build, point, vary_theta)
    np.testing.assert_allclose(values, evaluated(point), atol=1e-10)
    expected = differences(lambda p: evaluated(p)[usable], point, 1e-5)
    np.testing.assert_allclose(exact[usable], expected, rtol=1e-6, atol=1e-8)
    assert np.abs(expected).max() > 0.01


def test_a_gaussians_gradient_is_that_of_the_orthant_probabilities():
    """Within 0.01: both the 4,096 smoothed draws and SciPy's integrals are approximations."""
    point = np.array([1.2, 0.3])
    asked = [([0], [], [1]), ([0, 2], [3], [1]), ([], [0], [2]), ([3, 1], [], [0])]

    def integrated(p):
        table = oracles.gaussian_table(bi.covariance_from_similarity(SIMILARITY, p[0]).values, p[1])
        each = (brute.Argument("", has, lacks, 0, "plain", then, []) for has, lacks, then in asked)
        return np.array([brute.log_strength(table, argument) for argument in each])

    exact, values = slopes(
        lambda p: bi.priors.gaussian(bi.covariance_from_similarity(SIMILARITY, p[0]), p[1], 2**18),
        point,
    )
    np.testing.assert_allclose(values, integrated(point), atol=0.01)
    np.testing.assert_allclose(exact, differences(integrated, point, 0.05), atol=0.01)


NOISY = pd.DataFrame([[1, 0, 1], [1, 1, 0], [0, 1, 0], [1, 1, 0.5]], names(N))
BALANCED = "((c0:1,c1:1):1,(c2:1,c3:1):1);"
# Each builder, the edge of its parameter's range, and whether the gradient there is known.
EDGES = {
    "noise": (lambda x: bi.priors.features(NOISY, x), 0.0, False),
    "threshold": (lambda x: bi.priors.threshold(LADDER, x), 0.0, False),
    "background": (lambda x: bi.priors.neighbourhoods(SIMILARITY, 0.5, x), 0.0, False),
    "causal": (lambda x: bi.priors.causal(LINKS, 0.2, x), 1.0, False),
    "rate": (lambda x: bi.priors.tree(BALANCED, x), 0.0, False),
    "profile": (lambda x: bi.priors.neighbourhoods(SIMILARITY, 0.5, 0.1, x), 0.0, True),
    "feature": (lambda x: bi.priors.features(NOISY, 0.1, [1, x, 2]), 0.0, True),
    "certain feature": (lambda x: bi.priors.features(NOISY.round(), 0, [1, 2, x]), 0.0, True),
    "mix": (
        lambda x: bi.priors.mix([bi.priors.tree(BALANCED), bi.priors.features(NOISY)], [2, x]),
        0.0,
        True,
    ),
}


@pytest.mark.parametrize("kind", EDGES)
def test_at_the_edge_of_a_range_the_gradient_is_one_sided_or_nan(kind):
    (build, edge, known), text = EDGES[kind], ["c0 -> c1"]
    encoded = bi.encode(bi.Arguments.parse(build(0.1).categories, text), "strong")
    with jax.enable_x64(True):
        slope = float(jax.jit(jax.grad(lambda x: bi.log_strength(build(x), encoded)[0]))(edge))
    here, there = (
        bi.evaluate(build(x), text, "strong").log_strength[0] for x in (edge, abs(edge - 1e-7))
    )
    assert slope == pytest.approx((there - here) / 1e-7, rel=1e-4) if known else np.isnan(slope)


def test_log_strength_of_a_baseline():
    groups = {"g": names(N)[:3]}
    arguments = bi.Arguments.parse(names(N), ["c0 -> c1", "c0; c3 -> c3", "c1 -> g"], groups)
    build = functools.partial(bi.baselines.similarity_coverage, SIMILARITY)
    near, wide, both = (bi.evaluate(build(alpha), arguments).strength for alpha in (1, 0, 0.3))
    with jax.enable_x64(True):
        encoded = bi.encode(arguments)
        np.testing.assert_allclose(bi.log_strength(build(0.3), encoded), np.log(both))
        traced = jax.jit(lambda *given: bi.log_strength(*given))
        np.testing.assert_allclose(traced(build(0.3), encoded), np.log(both))
        slopes = jax.jit(jax.jacrev(lambda a, e: bi.log_strength(build(a), e)))(0.3, encoded)
    np.testing.assert_allclose(slopes, (near - wide) / both)
