"""Every way of summing a network, against brute force and against a pass along a chain."""

import dataclasses
import itertools
import pickle

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import bayesind as bi
from bayesind.induction.spaces.network import ancestral, pruning, space
from bayesind.induction.spaces.network.elimination import Elimination
from bayesind.induction.spaces.network.space import Network
from tests.induction import oracles
from tests.induction.oracles import names
from tests.induction.spaces.test_spaces import N, check, check_posterior


@pytest.fixture(autouse=True)
def small_networks_are_not_tables(monkeypatch):
    monkeypatch.setattr(space, "MOST_ALWAYS_TABULATED", 0)


def random_web(n, parents=2, seed=0):
    rng = np.random.default_rng(seed)
    return [(a, b) for b in range(n) for a in rng.choice(b, min(b, parents), replace=False)]


def ladder(n):
    return [(i, i + 2) for i in range(n - 2)] + [(i, i + 1) for i in range(0, n - 1, 2)]


SHAPES = {
    "web": random_web(N, 3),
    "ladder": ladder(N),
    "pieces": [(0, 1), (0, 2), (0, 3), (0, 4), (0, 5), (7, 8)],
    "many parents": [(i, 9) for i in range(9)] + [(0, 1), (1, 2)],
}


def causal(n, edges, background=0.1, transmission=0.5):
    links = [(name,) for name in names(n)] + [(f"c{a}", f"c{b}") for a, b in edges]
    return bi.priors.causal(links, background, transmission)


def causal_table(n, edges, background, transmission):
    h = oracles.all_hypotheses(n)
    sources = np.stack([h[:, [a for a, b in edges if b == i]].sum(axis=1) for i in range(n)], 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        spared = np.where(sources, sources * np.log1p(-np.float64(transmission)), 0.0)
    log_lacks = np.log1p(-background) + spared
    return np.where(h, oracles.log(-np.expm1(log_lacks)), log_lacks).sum(axis=1)


def web(edges, extreme):
    numbers = (1e-120, 1.0) if extreme else (0.2, 0.6)
    return causal(N, edges, *numbers), causal_table(N, edges, *numbers)


def bonds(edges, extreme):
    rng, similarity = np.random.default_rng(0), np.zeros((N, N))
    similarity[*np.transpose(edges[:20])] = rng.normal(size=len(edges[:20]))
    similarity += similarity.T
    coupling, bias = 1e4 if extreme else 20.0, rng.normal(size=N)
    frame = bi.Declared(oracles.square(similarity), holds="similarities")
    prior = bi.priors.pairwise(frame, coupling, bias)
    return prior, oracles.pairwise_table(similarity, coupling, bias)


@pytest.fixture
def whole(monkeypatch):
    monkeypatch.setattr(Network, "_cheapest", lambda self, *_: self._elimination)


@pytest.fixture
def ancestors_alone(monkeypatch):
    monkeypatch.setattr(Network, "_cheapest", lambda *_: None)


@pytest.mark.parametrize(
    ("build", "shape", "extreme"),
    [
        (web, "web", False),
        (bonds, "web", True),
        pytest.param(web, "many parents", True, marks=pytest.mark.long),
        (bonds, "pieces", False),
    ],
)
def test_the_whole_network(build, shape, extreme, whole):
    prior, weights = build(SHAPES[shape], extreme)
    for theta, general in [(0.0, "share"), (0.3, "all")]:
        check(prior, weights, np.random.default_rng(1), theta, general)
    check_posterior(prior, weights)


@pytest.mark.parametrize(
    ("build", "shape", "extreme"),
    [
        (web, "ladder", False),
        (bonds, "ladder", True),
        pytest.param(web, "pieces", True, marks=pytest.mark.long),
    ],
)
def test_a_narrow_network_by_its_named_categories(build, shape, extreme, whole, monkeypatch):
    monkeypatch.setattr(Elimination, "entries", lambda *asked: 1 if asked[-1] == 8 else 1000)
    prior, weights = build(SHAPES[shape], extreme)
    for theta in (0.0, 0.7):
        check(prior, weights, np.random.default_rng(2), theta, "all", count=150)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("extreme", [False, True])
def test_the_ancestors_alone(shape, extreme, ancestors_alone):
    prior, weights = web(SHAPES[shape], extreme)
    check(prior, weights, np.random.default_rng(3), 0.0, "share", count=200)


def test_ancestors_that_are_too_many_or_too_costly_for_one_batch(ancestors_alone, monkeypatch):
    monkeypatch.setattr(pruning, "MOST_VARIABLES", 8)
    monkeypatch.setattr(ancestral, "QUICK", ancestral.Limits(2**13, 2**11))
    check(*web(SHAPES["web"], False), np.random.default_rng(4), 0.0, "all", count=200)


def test_a_query_with_64_variables_in_one_word(ancestors_alone):
    strengths = bi.evaluate(causal(65, itertools.pairwise(range(65))), "-> c64").strength
    assert strengths.item() == pytest.approx(1 - 0.9 * (1 - 0.5 * 2 / 11), abs=1e-12)


@pytest.mark.parametrize("route", ["whole", "ancestors_alone"])
def test_gradients(route, request):
    request.getfixturevalue(route)
    edges, rng = SHAPES["web"], np.random.default_rng(5)
    arguments = oracles.random_arguments(rng, N, 40, groups := oracles.random_groups(rng, N))

    def brute_force(x, arguments):
        return [oracles.log_strength(causal_table(N, edges, *x), one) for one in arguments]

    x, step = np.array([0.2, 0.6]), 1e-6
    arguments = list(itertools.compress(arguments, np.isfinite(brute_force(x, arguments))))
    parsed = bi.Arguments.parse(names(N), [one.text for one in arguments], oracles.named(groups))
    encoded = bi.encode(parsed)
    with jax.enable_x64(True):
        slope = jax.jit(jax.grad(lambda x: bi.log_strength(causal(N, edges, *x), encoded).sum()))(x)
    above, below = ([brute_force(x + s * d, arguments) for d in np.eye(2)] for s in (step, -step))
    np.testing.assert_allclose(slope, np.subtract(above, below).sum(1) / (2 * step), rtol=1e-6)


def test_a_sparse_pairwise_and_its_arguments_pass_through_jit(whole):
    prior, weights = bonds(SHAPES["ladder"], True)
    arguments, expected = check(prior, weights, np.random.default_rng(6), 0.3, "share")
    with jax.enable_x64(True):
        traced = jax.jit(bi.log_strength)(prior, bi.encode(arguments, 0.3, "share"))
    np.testing.assert_allclose(traced, expected, rtol=0, atol=1e-9)


def rungs_in_turn(n, known):
    """log P(the known states) on `ladder(n)`, by the forward algorithm over its rungs."""

    def chance(state, sources):
        return abs(state - 0.9 * 0.5**sources)

    states = list(itertools.product((0, 1), repeat=2))
    step = np.array([[chance(a, p) * chance(b, q + a) for a, b in states] for p, q in states])
    forward, total = np.eye(4)[0], 0.0
    for i in range(0, n, 2):
        forward = (
            forward @ step * [known.get(i, a) == a and known.get(i + 1, b) == b for a, b in states]
        )
        forward, total = forward / forward.sum(), total + np.log(forward.sum())
    return total


def test_a_ladder_of_2000_categories():
    prior = causal(2000, ladder(2000))
    few, many = {3: 1, 1001: 0, 1004: 1}, {i: i // 3 % 2 for i in range(0, 2000, 3)}
    for known in (few, many):
        premises = "; ".join(f"{'not ' * (1 - state)}c{i}" for i, state in known.items())
        expected = rungs_in_turn(2000, known | {1003: 1}) - rungs_in_turn(2000, known)
        result = bi.evaluate(prior, f"{premises} -> c1003").log_strength.item()
        assert result == pytest.approx(expected, abs=1e-9)
        belief = bi.posterior(prior, premises).categories
        assert np.log(belief["c1003"]) == pytest.approx(expected, abs=1e-9)
    assert prior.structure.layout.circuit.steps < 300


def test_the_routes_agree_on_a_web_of_60(monkeypatch):
    prior, arguments = (
        causal(60, random_web(60)),
        bi.generate_arguments(names(60), 3, 200, negatives=1),
    )
    results = []
    for choice in (lambda self, *_: self._elimination, lambda *_: None):
        monkeypatch.setattr(Network, "_cheapest", choice)
        results.append(bi.evaluate(prior, arguments).log_strength)
    np.testing.assert_allclose(*results, rtol=0, atol=1e-11)


def test_a_web_too_wide_to_sum_whole_answers_what_it_can_and_refuses_the_rest():
    edges = random_web(300)
    prior = causal(300, edges)
    early = causal_table(N, [(a, b) for a, b in edges if b < N], 0.1, 0.5)
    has = oracles.all_hypotheses(N)
    expected = logsumexp(early[has[:, 9] & has[:, 4]]) - logsumexp(early[has[:, 9]])
    result = bi.evaluate(prior, ["c9 -> c4", "c299; not c250 -> c280"])
    assert result.log_strength[0] == pytest.approx(expected, abs=1e-12)
    assert bi.posterior(prior, "c9").categories["c4"] == pytest.approx(np.exp(expected))
    with pytest.raises(bi.InputError, match=r"too densely linked.*Use weak sampling"):
        bi.evaluate(prior, "c9 -> c4", "strong")
    with pytest.raises(bi.InputError, match=r"ancestors of .*c200.* are too densely linked"):
        bi.evaluate(prior, "c0 -> g", groups={"g": names(300)[200:]})
    encoded = bi.encode(bi.Arguments.parse(prior.categories, "c9 -> c4"))
    with jax.enable_x64(True), pytest.raises(bi.InputError, match="do not pass it through jit"):
        jax.jit(bi.log_strength)(prior, encoded)


def test_ratings_are_fitted_on_a_web_too_wide_to_sum_whole():
    edges = random_web(300)
    near = [f"c{a} -> c{b}" for a, b in edges[100:130]] + [f"c{b} -> c{a}" for a, b in edges[:30]]
    truth = bi.evaluate(causal(300, edges, 0.1, 0.3), near)
    ratings = truth[["premises", "conclusion"]].assign(rating=truth.strength)
    fit = bi.fit_ratings(
        lambda p: causal(300, edges, 0.1, p["transmission"]), {"transmission": 0.6}, ratings
    )
    assert fit.parameters["transmission"] == pytest.approx(0.3, abs=0.02)


def test_the_table_is_chosen_where_it_is_cheaper():
    arguments = bi.Arguments.parse(names(16), bi.generate_arguments(names(16), 4, 20_000))
    prior = causal(16, random_web(16, 3))
    assert prior._cheapest(arguments.premises) is prior.table
    large = causal(32, random_web(32))
    assert large._cheapest(arguments.premises) is not large.table


def test_a_dense_web_of_50_takes_its_table_only_for_what_needs_it(monkeypatch):
    prior = causal(50, random_web(50, 6))
    assert prior.structure.order is None
    assert bi.evaluate(prior, "c0 -> c1").strength.item() == pytest.approx(0.55)
    small, weights = web(SHAPES["web"], False)
    monkeypatch.setattr(Network, "_cheapest", lambda *_: None)
    monkeypatch.setattr(pruning, "eliminations", lambda network, _: (None, network.counts + np.inf))
    check(small, weights, np.random.default_rng(0), 0.0, "all")


def test_an_order_that_min_degree_missed_is_preferred_to_a_vast_table():
    prior = bi.priors.pairwise(pair_list(grid(5, 10)), sparse=True)
    structure = dataclasses.replace(prior.structure)
    vars(structure)["first_order"] = {}
    prior = dataclasses.replace(prior, structure=structure)
    queries = bi.Arguments.parse(prior.categories, "c0 -> c1").premises
    with jax.enable_x64(True):
        assert prior._cheapest(queries) is not prior.table


def test_an_empty_batch():
    prior = causal(200, ladder(200))
    with jax.enable_x64(True):
        assert not len(bi.log_strength(prior, bi.encode(bi.Arguments.parse(prior.categories, []))))


def pair_list(edges, values=1.0):
    return pd.DataFrame([(f"c{a}", f"c{b}") for a, b in edges], columns=["a", "b"]).assign(
        similarity=values
    )


def test_a_sparse_list_of_pairs_on_a_long_chain():
    pairs = pair_list(itertools.pairwise(range(5000)))
    with pytest.raises(bi.InputError, match="set `sparse`"):
        bi.priors.pairwise(pairs)
    prior = bi.priors.pairwise(pairs, coupling=3 * 5000, sparse=True)
    result = bi.evaluate(pickle.loads(pickle.dumps(prior)), "c100 -> c107").strength.item()
    assert result == pytest.approx((1 + np.tanh(1.5) ** 7) / 2, abs=1e-12)


def test_a_sparse_list_is_checked():
    with pytest.raises(bi.InputError, match="a second value"):
        bi.priors.pairwise(pair_list([(0, 1), (1, 2), (1, 0)], [1, 2, 3]), sparse=True)
    distances = pair_list([(0, 1), (1, 2)]).rename(columns={"similarity": "distance"})
    with pytest.raises(bi.InputError, match="needs similarities"):
        bi.priors.pairwise(distances, sparse=True)
    whole = pair_list([(0, 0), (1, 1), (2, 2), (0, 1), (1, 2), (0, 2)], [0, 0, 0, 1, 4, 5])
    with pytest.raises(bi.InputError, match="look like distances"):
        bi.priors.pairwise(whole, sparse=True)
    with pytest.raises(bi.InputError, match="third column"):
        bi.priors.pairwise(whole[["a", "b"]], sparse=True)
    rounded = pair_list([(0, 1), (1, 2), (1, 0)], [0.3, 1, 0.30000001])
    assert bi.priors.pairwise(rounded, sparse=True).n == 3


def grid(rows, columns):
    cells = np.random.default_rng(0).permutation(rows * columns).reshape(rows, columns)
    return [
        *zip(cells[1:].flat, cells[:-1].flat, strict=True),
        *zip(cells[:, 1:].flat, cells[:, :-1].flat, strict=True),
    ]


def test_a_long_grid_is_swept_and_a_square_one_is_refused():
    prior = bi.priors.pairwise(pair_list(grid(10, 100)), sparse=True)
    assert max(map(len, prior.structure.order.values())) <= 11
    with pytest.raises(bi.InputError, match="too dense to eliminate"):
        bi.priors.pairwise(pair_list(grid(40, 40)), sparse=True)
