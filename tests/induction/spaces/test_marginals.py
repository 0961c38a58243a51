"""`marginals` under `jit` and `grad`, on every space, against brute force."""

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import bayesind as bi
from tests.induction import oracles
from tests.induction.oracles import names

N, THETA = 5, 0.4
RNG = np.random.default_rng(0)
VALUES, WEIGHTS = RNG.random((N, 4)), RNG.normal(size=2**N)
SIMILARITY = np.corrcoef(VALUES)
ROOT = oracles.random_tree(RNG, N, RNG.random, most_children=3)
PREMISES = ["c0; c3; not c1", "", "c2; not c2"]


def table(x):
    return bi.priors.table(names(N), x * WEIGHTS)


def pairwise(x):
    return bi.priors.pairwise(oracles.square(SIMILARITY), 10 * x)


def causal(x):
    return bi.priors.causal([("c0", "c1"), ("c1", "c2"), ("c0", "c3"), ("c3", "c4")], 0.2, x)


def hypotheses(x):
    return bi.priors.clusters(oracles.square(SIMILARITY), phi=1 + x)


def components(x):
    return bi.priors.features(pd.DataFrame(VALUES, names(N)), x)


def tree(x):
    return bi.priors.tree(oracles.newick(ROOT), x)


def mix(x):
    return bi.priors.mix([components(x), tree(0.5)], [x, 1.0])


def brute_force(prior):
    """The marginals given the first two premises, from a listing of all the hypotheses."""
    order = [prior.categories.index(name) for name in names(N)]
    h = oracles.all_hypotheses(N).astype(bool)
    has, log_prior = h[:, order], prior.to_table().log_weights
    draw = THETA / np.maximum(h.sum(axis=1), 1) + (1 - THETA) / N
    given = np.where(has[:, 0] & has[:, 3] & ~has[:, 1], log_prior + 2 * np.log(draw), -np.inf)
    return np.array([np.exp(joint - logsumexp(joint)) @ h for joint in (given, log_prior)])


@pytest.mark.parametrize("build", [table, pairwise, causal, hypotheses, components, tree, mix])
def test_marginals_and_their_gradient_under_jit(build):
    x, step, direction = 0.3, 1e-5, np.random.default_rng(1).normal(size=(2, N))
    arguments = [f"{premises} -> c0" for premises in PREMISES]
    queries = bi.Arguments.parse(build(x).categories, arguments).premises

    def projected(x, queries):
        marginals = build(x).marginals(queries, THETA)
        return (marginals[:2] * direction).sum(), marginals

    with jax.enable_x64(True):
        slope, marginals = jax.jit(jax.grad(projected, has_aux=True))(x, queries)
    np.testing.assert_allclose(marginals[:2], brute_force(build(x)), atol=1e-12)
    assert np.isnan(marginals[2]).all()
    rise = ((brute_force(build(x + step)) - brute_force(build(x - step))) * direction).sum()
    assert float(slope) == pytest.approx(rise / (2 * step), abs=1e-7)
