import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax

import bayesind as bi
from tests.induction import oracles as brute
from tests.induction.oracles import names
from tests.induction.priors import oracles

N = 5
RNG = np.random.default_rng(0)
SIMILARITY = oracles.random_similarity(RNG, N)
S = SIMILARITY.to_numpy()
POSITIONS = [3.0, -1.0, 3.0, 7.5, 0.0]
EDGES = [(0, 1), (2, 1), (1, 3), (0, 3)]
LINKS = [*((f"c{a}", f"c{b}") for a, b in EDGES), ("c4",)]
GROUPS = brute.random_groups(RNG, N)
ARGUMENTS = brute.random_arguments(RNG, N, 60, GROUPS)
COVARIANCE = brute.square(np.array([[1, 0.6, -0.3], [0.6, 2, 0.2], [-0.3, 0.2, 0.5]]))


def mixed(tables, weights):
    normalised = [table - logsumexp(table) for table in tables]
    return logsumexp(np.array(normalised).T + brute.log(np.array(weights)), axis=1)


def a_mix():
    shuffled = SIMILARITY.iloc[[3, 0, 4, 2, 1], [3, 0, 4, 2, 1]].rename(str.upper, axis=0)
    parts = [bi.priors.clusters(SIMILARITY, 1), bi.priors.clusters(shuffled, 2, 3.0)]
    return bi.priors.mix([*parts, bi.priors.causal(LINKS)], [3, 1, 0])


MIX_TABLE = mixed([oracles.clusters_table(S, 1, 20), oracles.clusters_table(S, 2, 3)], [3, 1])
CASES = {
    "tree_from_similarity": (
        lambda: bi.priors.tree_from_similarity(SIMILARITY, 1.7, 0.3),
        lambda: oracles.similarity_tree_table(S, 1.7, 0.3),
    ),
    "clusters": (lambda: bi.priors.clusters(SIMILARITY), lambda: oracles.clusters_table(S, 3, 20)),
    "threshold": (
        lambda: bi.priors.threshold(dict(zip(names(N), POSITIONS, strict=True))),
        lambda: oracles.threshold_table(POSITIONS, 0.0),
    ),
    "noisy threshold": (
        lambda: bi.priors.threshold(pd.Series(POSITIONS, names(N)), 0.1),
        lambda: oracles.threshold_table(POSITIONS, 0.1),
    ),
    "neighbourhoods": (
        lambda: bi.priors.neighbourhoods(SIMILARITY, 0.7, 0.1, 0.3),
        lambda: oracles.neighbourhoods_table(S, 0.7, 0.1, 0.3),
    ),
    "causal": (
        lambda: bi.priors.causal(LINKS, 0.2, 0.7),
        lambda: oracles.causal_table(N, EDGES, 0.2, 0.7),
    ),
    "certain causal": (
        lambda: bi.priors.causal(LINKS, 1e-9, 1.0),
        lambda: oracles.causal_table(N, EDGES, 1e-9, 1.0),
    ),
    "mix": (a_mix, lambda: MIX_TABLE),
}


@pytest.mark.parametrize("kind", CASES)
def test_strengths_agree_with_a_brute_force_table(kind):
    prior, table = (make() for make in CASES[kind])
    texts = [argument.text for argument in ARGUMENTS]
    result = bi.evaluate(prior, texts, 0.4, brute.named(GROUPS), "share")
    expected = [brute.log_strength(table, argument, 0.4, "share") for argument in ARGUMENTS]
    np.testing.assert_allclose(result.log_strength, expected, atol=1e-10)
    assert "standard_error" not in result


@pytest.mark.parametrize(("n", "unions"), [(1, 3), (2, 3), (9, 1), (9, 2), (9, 4), (7, 50)])
def test_clusters_lists_each_set_once_with_its_fewest_clusters(n, unions):
    similarity = oracles.random_similarity(np.random.default_rng(n), n)
    prior = bi.priors.clusters(similarity, unions, 4.0)
    expected = oracles.clusters_table(similarity.to_numpy(), min(unions, n), 4.0)
    assert sorted(prior.members[:, 0]) == np.flatnonzero(np.isfinite(expected)).tolist()
    np.testing.assert_allclose(prior.log_weights, expected[prior.members[:, 0]])


def test_a_mixs_posterior_weighs_its_parts_and_ignores_one_that_is_ruled_out():
    members = brute.all_hypotheses(N)
    rare = max(np.flatnonzero(np.isinf(oracles.clusters_table(S, 1, 20)) & (MIX_TABLE > -99)))
    has, lacks = np.flatnonzero(members[rare]), np.flatnonzero(~members[rare])
    for yes, no in ([has[:1], lacks[:0]], [has, lacks]):
        belief = bi.posterior(a_mix(), [*(f"c{i}" for i in yes), *(f"not c{i}" for i in no)])
        expected = softmax(brute.log_posterior(MIX_TABLE, yes, no, 0, 0.0))
        np.testing.assert_allclose(belief.categories, expected @ members, atol=1e-12)
        np.testing.assert_allclose(belief.top(1).posterior, expected.max())


def test_a_poodles_bite_tells_of_a_shepherds_and_not_the_reverse():
    prior = bi.priors.threshold({"poodle": 1, "collie": 2, "German shepherd": 3})
    result = bi.evaluate(prior, ["poodle -> German shepherd", "German shepherd -> poodle"])
    np.testing.assert_allclose(result.strength, [1, 1 / 3])
    assert bi.priors.threshold({0: 2.0, 1: 3.0}).categories == ("0", "1")


def test_a_causal_chain_longer_than_a_block():
    prior = bi.priors.causal([(f"c{i}", f"c{i + 1}") for i in range(19)], 0.1, 0.9)
    step = np.array([[0.9, 0.1], [0.09, 0.91]])
    expected = [np.linalg.matrix_power(step, k)[1, 1] for k in (19, 3)]
    np.testing.assert_allclose(bi.evaluate(prior, ["c0 -> c19", "c16 -> c19"]).strength, expected)


def test_a_food_webs_headers_say_which_way_it_runs():
    web = pd.DataFrame({"Predator": ["cod", "seal"], "Prey": ["krill", "COD"]})
    up, down = bi.evaluate(bi.priors.causal(web), ["krill -> cod", "cod -> krill"]).strength
    assert up == pytest.approx(0.55)
    assert down == pytest.approx(0.055 / 0.145)


@pytest.mark.parametrize("share", [1.0, 0.5])
@pytest.mark.long
def test_a_gaussians_errors_are_the_size_that_it_states(share):
    groups, cuts = {"g": [0, 1, 2]}, np.array([0.3, -0.2, 0.5])
    arguments = brute.random_arguments(np.random.default_rng(1), 3, 40, groups)
    other = bi.priors.threshold({"c2": 1, "c1": 2, "c0": 3})
    tables = (
        oracles.gaussian_table(COVARIANCE.to_numpy(), cuts),
        oracles.threshold_table([3, 2, 1], 0),
    )
    table = mixed(tables, [share, 1 - share])
    exact = np.exp([brute.log_strength(table, argument, 0.5, "share") for argument in arguments])
    scores = []
    for seed in range(5):
        prior = bi.priors.gaussian(COVARIANCE, cuts, 4096, seed)
        prior = prior if share == 1 else bi.priors.mix([prior, other])
        result = bi.evaluate(prior, [a.text for a in arguments], 0.5, brute.named(groups), "share")
        assert (result.status == np.where(np.isnan(exact), "impossible", "ok")).all()
        scores += ((result.strength - exact) / result.standard_error)[exact % 1 > 1e-9].tolist()
    assert np.abs(scores).max() < 5
    assert 0.4 < np.std(scores) < 1.5


def test_a_singular_covariance_keeps_its_twins_together():
    twins = bi.priors.gaussian(brute.square(np.ones((3, 3))), samples=4096)
    assert bi.evaluate(twins, "c0 -> c1; c2").strength[0] == 1


def test_categories_that_do_not_differ_share_a_property():
    alike = brute.square(np.ones((N, N)))
    for prior in (bi.priors.tree_from_similarity(alike), bi.priors.neighbourhoods(alike)):
        assert bi.evaluate(prior, "c0 -> c3").strength[0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bi.priors.causal([("a", "b"), ("b", "c"), ("C", "a")]), "cycle . -> . -> . -> ."),
        (lambda: bi.priors.causal([("a", "a")]), "cycle"),
        (lambda: bi.priors.causal(["ab"]), r"edges\[0\]"),
        (lambda: bi.priors.causal(pd.DataFrame({"x": ["a"], "y": ["b"]})), "which way"),
        (lambda: bi.priors.causal([(name,) for name in names(20_001)]), "20,000"),
        (lambda: bi.priors.causal(LINKS, transmission=1.1), "transmission must"),
        (lambda: bi.priors.clusters(SIMILARITY, phi=0), "phi must"),
        (lambda: bi.priors.clusters(SIMILARITY, unions=0), "unions must"),
        (lambda: bi.priors.clusters(oracles.random_similarity(RNG, 300)), "unions=2"),
        (lambda: bi.priors.gaussian(brute.square(np.array([[1, -2], [-2, 1]]))), "eigenvalue -1"),
        (lambda: bi.priors.gaussian(COVARIANCE, samples=10**9), "samples must"),
        (lambda: bi.priors.threshold({"a": 1, "b": "tall"}), "not a number"),
        (lambda: bi.priors.threshold(COVARIANCE), "one dimension"),
        (lambda: bi.priors.mix([]), "one or more"),
        (lambda: bi.priors.mix([a_mix(), bi.priors.clusters(COVARIANCE)]), "category 'c3'"),
        (lambda: bi.priors.mix([bi.baselines.max_similarity(SIMILARITY)]), "not be Baseline"),
        (lambda: bi.priors.mix([a_mix()], [0]), "zero everywhere"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(bi.InputError, match=message):
        make()
