"""`some` and `share` of a large group, in one sum and in bounded memory."""

import jax
import numpy as np
import pandas as pd
import pytest

import bayesind as bi
from bayesind.induction import routes
from bayesind.induction.spaces import Space, hypotheses
from tests.induction import oracles
from tests.induction.oracles import names
from tests.induction.spaces.test_spaces import N, features, pairwise, tree
from tests.induction.spaces.test_spaces import hypotheses as listed


def mixed(rng, extreme):
    parts, tables = zip(*(build(rng, extreme) for build in (tree, pairwise)), strict=True)
    return bi.priors.mix(parts), np.logaddexp(*(t - np.logaddexp.reduce(t) for t in tables))


@pytest.mark.parametrize("build", [listed, features, tree, mixed])
@pytest.mark.parametrize("extreme", [False, True])
@pytest.mark.parametrize("theta", [0.0, 0.6])
def test_some_with_no_subtraction_agrees_with_brute_force(build, extreme, theta, monkeypatch):
    monkeypatch.setattr(routes, "SMALLEST_COMPLEMENT", 2.0)
    prior, weights = build(np.random.default_rng(0), extreme)
    group = list(range(1, N))
    given = [([], []), ([0], []), ([], [0, 3]), ([0, 4], [2]), ([], group)]
    text = [
        "; ".join([*(f"c{i}" for i in has), *(f"not c{i}" for i in lacks)]) for has, lacks in given
    ]
    result = bi.evaluate(prior, [f"{t} -> some g" for t in text], theta, {"g": names(N)[1:]})
    each = (oracles.Argument("", has, lacks, len(has), "some", group, []) for has, lacks in given)
    expected = [oracles.log_strength(weights, argument, theta, "all") for argument in each]
    np.testing.assert_allclose(result.log_strength, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("build", [listed, features, tree, mixed])
@pytest.mark.parametrize("extreme", [False, True])
def test_a_share_in_one_sum_agrees_with_brute_force(build, extreme):
    prior, weights = build(np.random.default_rng(1), extreme)
    given = {"": ([], []), "c1; not c3": ([1], [3]), "c0; no g": ([0], list(range(1, N)))}
    result = bi.evaluate(prior, [f"{t} -> g" for t in given], 0.6, {"g": names(N)[1:]}, "share")
    each = (
        oracles.Argument("", *own, len(own[0]), "group", range(1, N), []) for own in given.values()
    )
    expected = [oracles.log_strength(weights, argument, 0.6, "share") for argument in each]
    np.testing.assert_allclose(result.log_strength, expected, rtol=0, atol=1e-9)


def test_a_rare_some_on_a_large_tree_is_not_summed_member_by_member(monkeypatch):
    asked, quick = [], Space.quick_log_mass
    monkeypatch.setattr(
        Space, "quick_log_mass", lambda s, q, t: asked.append(len(q)) or quick(s, q, t)
    )
    star = bi.priors.tree(f"({','.join(f'{name}:800' for name in names(20_000))});", 1, 1e-15)
    result = bi.evaluate(star, "not c0 -> some g", groups={"g": names(20_000)[1:10_001]})
    assert result.strength.item() == pytest.approx(1e-11, rel=1e-9)
    assert max(asked) < 10


def test_marginals_never_unpack_all_the_hypotheses_at_once():
    count, n = 2**20, 160
    with jax.enable_x64(True):
        space = hypotheses.Hypotheses(
            tuple(names(n)), np.zeros((count, 3), np.uint64), np.zeros(count)
        )
        query = np.zeros((1, 3), np.uint64)
        kernel = jax.jit(lambda *given: hypotheses._marginals(*given))
        compiled = kernel.lower(space, 0.0, query, query, np.zeros(1, int)).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < count * n


def test_marginals_over_several_tiles():
    values = np.random.default_rng(0).integers(2, size=(5000, 70))
    prior = bi.priors.hypotheses(pd.DataFrame(values, columns=names(70)).assign(prior=1))
    expected = values[values[:, 66] == 1].mean(axis=0)
    np.testing.assert_allclose(bi.posterior(prior, "c66").categories, expected)
