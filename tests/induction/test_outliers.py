"""Premises that may be wrong, against a sum over every hypothesis."""

import functools
import itertools

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesind as bi
from tests.induction import oracles

N, RNG = 6, np.random.default_rng(0)
NAMES, EVERY = oracles.names(N), oracles.all_hypotheses(N)
GROUPS = {"few": ["c0", "c1"], "many": NAMES[1:]}
SIMILARITY = pd.DataFrame(np.corrcoef(RNG.random((N, 9))) / 2 + 0.5, NAMES, NAMES)
FEATURES = pd.DataFrame(RNG.random((N, 4)), NAMES)
PRIORS = {
    "table": lambda: bi.priors.table(NAMES, np.random.default_rng(1).normal(size=2**N)),
    "hypotheses": lambda: bi.priors.hypotheses(
        pd.DataFrame(EVERY[::3], columns=NAMES).assign(prior=1)
    ),
    "features": lambda: bi.priors.features(FEATURES, noise=0.05),
    "tree": lambda: bi.priors.tree_from_similarity(SIMILARITY),
    "pairwise": lambda: bi.priors.pairwise(SIMILARITY, 3),
    "network": lambda: bi.priors.causal(list(itertools.pairwise(NAMES))),
    "mix": lambda: bi.priors.mix([PRIORS["tree"](), bi.priors.features(FEATURES[::-1])]),
}
PREMISES = ["", "c0", "c2; c2; c3", "c1; not c1; c4", "few; c0; c5", "c0; c3; c4; no few; c3"]
CONCLUSIONS = ["c0", "not c3", "many", "some few"]
ARGUMENTS = [f"{premises} -> {conclusion}" for premises in PREMISES for conclusion in CONCLUSIONS]


def holds(item, hypotheses):
    word, _, name = item.strip().rpartition(" ")
    own = hypotheses[:, [NAMES.index(member) for member in GROUPS.get(name, [name])]]
    return {"": own.all(1), "some": own.any(1)}.get(word, ~own.any(1))


@functools.cache
def weights_of(name):
    every = [
        "; ".join(("" if has else "not ") + c for has, c in zip(h, NAMES, strict=True))
        for h in EVERY
    ]
    return bi.evaluate(PRIORS[name](), [f" -> {text}" for text in every])["strength"].to_numpy()


def joint(weights, premises, theta, outliers):
    draw = theta / EVERY.sum(axis=1).clip(1) + (1 - theta) / N
    for item in filter(None, premises.split("; ")):
        own = holds(item, EVERY)
        if item in NAMES:
            own = ((1 - outliers) * own * draw + outliers / N) * (1 if theta else N)
        weights = weights * own
    return weights


def expected(weights, theta, outliers):
    each = (joint(weights, premises, theta, outliers) for premises in PREMISES)
    return [
        own @ holds(conclusion, EVERY) / own.sum() for own in each for conclusion in CONCLUSIONS
    ]


def test_heits_first_table(cli):
    prior = bi.priors.hypotheses(bi.examples.heit_table(1))
    for sampling, strength in (("weak", 0.8875), ("strong", 71 / 84)):
        found = bi.evaluate(prior, ["cow -> horse"], sampling, outliers=0.2)
        assert found["strength"].item() == pytest.approx(strength)
    words = "--prior", "hypotheses", "--data", bi.examples.heit_table(1), "--outliers", 0.2
    printed = cli("evaluate", "cow -> horse", *words).out.splitlines()[1].split(",")
    assert float(printed[2]) == pytest.approx(0.8875)


@pytest.mark.parametrize("name", PRIORS)
@pytest.mark.parametrize("theta", [0.0, 0.7])
def test_every_exact_space(name, theta):
    prior, weights = PRIORS[name](), weights_of(name)
    found = bi.evaluate(prior, ARGUMENTS, theta, GROUPS, outliers=0.15)
    assert_allclose(found["strength"], expected(weights, theta, 0.15), 1e-9)
    assert_allclose(found["baseline"], np.tile(found["strength"][:4], len(PREMISES)))
    encoded = bi.encode(bi.Arguments.parse(prior.categories, ARGUMENTS, GROUPS), theta)
    with jax.enable_x64(True):
        assert_allclose(
            np.exp(bi.log_strength(prior, encoded, outliers=0.15)), found["strength"], 1e-9
        )
    belief, own = (
        bi.posterior(prior, PREMISES[4], theta, GROUPS, outliers=0.15),
        joint(weights, PREMISES[4], theta, 0.15),
    )
    assert belief.log_evidence == pytest.approx(np.log(own.sum()))
    assert_allclose(belief.categories[NAMES], own @ EVERY / own.sum())
    assert_allclose(belief.top(5)["posterior"], np.sort(own)[::-1][:5] / own.sum())


@pytest.mark.long
def test_a_sampled_prior_is_within_its_errors():
    prior = bi.priors.gaussian(bi.covariance_from_similarity(SIMILARITY))
    weights = np.exp(np.asarray(prior.to_table().log_weights))
    found = bi.evaluate(prior, ARGUMENTS, 0.7, GROUPS, outliers=0.15)
    assert set(found["status"]) == {"ok"}
    assert (
        abs(found["strength"] - expected(weights, 0.7, 0.15)) <= 5 * found["standard_error"] + 1e-3
    ).all()
    belief, own = (
        bi.posterior(prior, "c2; c2; c3", 0.7, outliers=0.15),
        joint(weights, "c2; c2; c3", 0.7, 0.15),
    )
    assert (
        abs(belief.categories - own @ EVERY / own.sum()) <= 5 * belief.standard_error + 1e-3
    ).all()
    assert_allclose(belief.top(3)["posterior"], np.sort(own)[::-1][:3] / own.sum(), 0.02)


@pytest.mark.parametrize("name", ["tree", "hypotheses"])
def test_the_gradient_with_the_arguments_traced_too(name):
    prior, weights = PRIORS[name](), weights_of(name)
    encoded = bi.encode(bi.Arguments.parse(prior.categories, ARGUMENTS[:12], GROUPS), "strong")

    def total(theta, outliers, encoded):
        return bi.log_strength(prior, encoded, theta, outliers).sum()

    with jax.enable_x64(True):
        found = jax.jit(jax.grad(total, (0, 1)))(0.6, 0.2, encoded)
    steps = [[0.6 + d * (i == 0), 0.2 + d * (i == 1)] for i in (0, 1) for d in (-1e-6, 1e-6)]
    logs = np.reshape([np.log(expected(weights, *step)[:12]).sum() for step in steps], (2, 2))
    assert_allclose(found, np.diff(logs)[:, 0] / 2e-6, 1e-6)


def test_masks_rows_and_another_order_of_categories_keep_their_premises():
    prior = PRIORS["table"]()
    wanted = bi.evaluate(prior, ["c2; c2; c3 -> c0", "c0; c2 -> c1"], "strong", outliers=0.3)[
        "strength"
    ]
    parsed = bi.Arguments.parse(NAMES[::-1], ["c1 -> c0", "c2; c2; c3 -> c0"])[1]
    for arguments, strength in zip(
        (parsed, bi.Arguments.from_masks(NAMES, 5, 0, 2)), wanted, strict=True
    ):
        found = bi.evaluate(prior, arguments, "strong", outliers=0.3)
        assert found["strength"].item() == pytest.approx(strength)


@pytest.mark.long
def test_a_case_that_weighs_next_to_nothing_need_not_be_resolved():
    x, names, premises = np.arange(8.0), list("abcdefgh"), "a; b; c; d; e; f"
    smooth = np.exp(-((x[:, None] - x) ** 2) / 20) + 1e-6 * np.eye(8)
    prior = bi.priors.gaussian(pd.DataFrame(smooth, names, names), samples=4096)
    plain, doubted = (
        bi.evaluate(prior, [f"{premises} -> h"], outliers=e).iloc[0] for e in (0, 1e-9)
    )
    assert doubted["strength"] == pytest.approx(plain["strength"], abs=5 * plain["standard_error"])
    belief = bi.posterior(prior, premises, outliers=0.05)
    assert 0.5 < belief.categories["h"] < plain["strength"]
    assert belief.top(1)["hypothesis"].item() == "; ".join(names)


def test_refusals():
    game, many = bi.priors.number_game(20), "; ".join(map(str, range(1, 14)))
    for prior, argument, outliers, message in (
        (game, f"{many} -> 20", 0.1, "up to 12 different"),
        (game, "1 -> 2", 1, "below 1"),
        (game, "1 -> 2", -0.1, "at least 0"),
        (bi.baselines.max_similarity(SIMILARITY), "c0 -> c1", 0.1, "no likelihood"),
    ):
        with pytest.raises(bi.InputError, match=message):
            bi.evaluate(prior, [argument], outliers=outliers)
    assert bi.evaluate(game, ["4; " * 50 + "8 -> 16"], outliers=0.1)["status"].item() == "ok"
