"""A Gaussian prior against one-dimensional integrals, and against counting many plain draws."""

import functools
import io

import jax
import numpy as np
import pandas as pd
import pytest

import bayesind as bi
from tests.induction.oracles import names, square
from tests.induction.priors.oracles import equicorrelated_log_mass

log_mass = functools.cache(equicorrelated_log_mass)


def covariance(n, rho):
    return square(rho + (1 - rho) * np.eye(n))


def exact(n, rho, has, lacks=0, repeats=1, theta=0.0):
    given, joint = (log_mass(n, rho, k, lacks, has * repeats, theta) for k in (has, has + 1))
    return np.exp(joint - given)


def premises(order, has, lacks=0, repeats=1):
    items = [f"c{i}" for i in order[:has]] * repeats
    return "; ".join(items + [f"not c{i}" for i in order[has : has + lacks]])


@pytest.mark.parametrize(
    ("n", "rho", "has", "repeats", "known"),
    [(50, 0.3, 3, 3, 0.0168), (50, 0.5, 8, 1, 0.662), (200, 0.5, 5, 1, 0.543)],
)
def test_strong_sampling(n, rho, has, repeats, known, cli, tmp_path):
    expected = exact(n, rho, has, 0, repeats, 1.0)
    assert expected == pytest.approx(known, rel=3e-3)
    covariance(n, rho).to_csv(tmp_path / "c.csv")
    argument = f"{premises(range(n), has, 0, repeats)} -> c20"
    words = "--prior", "gaussian", "--data", tmp_path / "c.csv", "--sampling", "strong"
    row = pd.read_csv(io.StringIO(cli("evaluate", argument, *words).out)).iloc[0]
    assert row.status == "ok"
    assert abs(row.strength - expected) < 3 * row.standard_error < 0.25 * expected


@pytest.mark.long
def test_errors_are_honest_from_24_to_200_categories():
    rng, scores = np.random.default_rng(0), []
    for n in (24, 60, 200):
        for rho in (0.05, 0.3, 0.6, 0.9):
            prior = bi.priors.gaussian(covariance(n, rho), seed=len(scores))
            for theta in (0.0, 1.0):
                shapes = [(k - lacks, lacks) for k in range(1, 11) for lacks in (0, 0, k // 3)]
                orders = [rng.permutation(n) for _ in shapes]
                arguments = [
                    f"{premises(order, *shape)} -> c{order[-1]}"
                    for order, shape in zip(orders, shapes, strict=True)
                ]
                result = bi.evaluate(prior, arguments, theta)
                expected = [exact(n, rho, *shape, 1, theta) for shape in shapes]
                scores += ((result.strength - expected) / result.standard_error).tolist()
    scores = np.array(scores)
    assert np.isfinite(scores).mean() >= 0.95
    assert (np.abs(scores[np.isfinite(scores)]) <= 3).mean() >= 0.98
    assert np.nanstd(scores) > 0.6


def test_a_posterior_after_many_premises_and_its_best_hypotheses():
    belief = bi.posterior(bi.priors.gaussian(covariance(24, 0.05)), premises(range(24), 9, 6))
    assert belief.categories[:15].tolist() == [1] * 9 + [0] * 6
    assert (abs(belief.categories - exact(24, 0.05, 9, 6)) < 3 * belief.standard_error)[15:].all()
    assert belief.standard_error.max() < 0.002
    evidence = log_mass(24, 0.05, 9, 6)
    assert abs(belief.log_evidence - evidence) < 3 * belief.log_evidence_error < 0.01
    top = belief.top(3)
    held = top.hypothesis.str.count(";") + 1
    expected = np.exp([log_mass(24, 0.05, size, 24 - size) - evidence for size in held])
    assert (abs(top.posterior - expected) < 4 * top.standard_error).all()
    assert (held[1], top.status[1]) == (18, "ok")


def test_top_says_when_it_may_have_missed_a_better_hypothesis():
    top = bi.posterior(bi.priors.gaussian(covariance(30, 0.0), samples=4096), "c0").top(2)
    assert top.status.tolist() == ["unresolved"] * 2


@pytest.mark.long
def test_top_of_a_mix_in_another_order():
    ladder = bi.priors.threshold(dict(zip(names(10)[::-1], range(10), strict=True)))
    prior = bi.priors.mix([bi.priors.gaussian(covariance(10, 0.5), samples=4096), ladder])
    top = bi.posterior(prior, "c0; not c9").top(9)
    assert set(top.hypothesis) == {"; ".join(names(k)) for k in range(1, 10)}
    evidence = np.exp(log_mass(10, 0.5, 1, 1)) + 9 / 11
    sizes = top.hypothesis.str.count(";") + 1
    expected = (np.exp([log_mass(10, 0.5, k, 10 - k) for k in sizes]) + 1 / 11) / evidence
    assert (abs(top.posterior - expected) < 4 * top.standard_error).all()


@pytest.mark.parametrize("theta", [0.0, pytest.param(0.8, marks=pytest.mark.long)])
def test_every_form_of_conclusion_on_an_uneven_covariance(theta):
    rng, n = np.random.default_rng(0), 12
    factor, cuts = rng.normal(0.3, 1, (n, 5)), rng.normal(0, 0.5, n)  # of rank 5, so singular
    h = rng.normal(size=(1_000_000, 5)) @ factor.T > cuts
    weights = (h[:, 0] & h[:, 1] & ~h[:, 2]) * (theta / h.sum(1).clip(1) + (1 - theta) / n) ** 2
    truths = {
        "c5": h[:, 5],
        "c5; not c6": h[:, 5] & ~h[:, 6],
        "g": h[:, 2:].mean(axis=1),
        "some g": h[:, 2:].any(axis=1),
        "pair": h[:, 3:5].mean(axis=1),
    }
    groups = {"g": names(n)[2:], "pair": ["c3", "c4"]}
    prior = bi.priors.gaussian(square(factor @ factor.T), cuts)
    result = bi.evaluate(prior, [f"c0; c1; not c2 -> {c}" for c in truths], theta, groups, "share")
    for row, truth in zip(result.itertuples(), truths.values(), strict=True):
        counted = weights @ truth / weights.sum()
        error = np.linalg.norm(weights * (truth - counted)) / weights.sum()
        assert abs(row.strength - counted) < 4 * np.hypot(error, row.standard_error)


def test_what_the_draws_cannot_settle_is_unresolved():
    prior = bi.priors.gaussian(covariance(3, 1.0), samples=4096)
    result = bi.evaluate(prior, ["c0; not c1 -> c2", "c1; not c1 -> c2", "c1 -> not c1"])
    assert result.status.tolist() == ["unresolved", "impossible", "ok"]
    np.testing.assert_array_equal(result.strength, [np.nan, np.nan, 0])
    with pytest.raises(bi.InputError, match="unresolved"):
        bi.posterior(prior, "c0; not c1")


def test_premises_far_out_in_the_tail_are_resolved():
    result = bi.evaluate(
        bi.priors.gaussian(covariance(3, 0.0), [9.0, 0, 0]), ["c0 -> c1", "c1 -> c0"]
    )
    np.testing.assert_allclose(result.strength, [0.5, 1.1285884e-19], rtol=1e-6)


def test_log_strength_under_strong_sampling():
    arguments = bi.Arguments.parse(names(50), [f"{premises(range(50), 3, 0, 3)} -> c20"])
    with jax.enable_x64(True):
        prior = bi.priors.gaussian(covariance(50, 0.3), samples=4096)
        value = bi.log_strength(prior, bi.encode(arguments, "strong"))
    assert np.exp(value[0]) == pytest.approx(0.0168, rel=0.05)


def test_log_strength_is_close_or_nan():
    points = pd.DataFrame(np.random.default_rng(0).random((30, 2)), names(30))
    prior = bi.priors.gaussian(bi.covariance_from_coordinates(points, scale=2), samples=4096)
    text = bi.generate_arguments(names(30), [1, 3], 60, negatives=3)
    with jax.enable_x64(True):
        traced = bi.log_strength(prior, bi.encode(bi.Arguments.parse(names(30), text)))
    gaps = np.abs(np.asarray(traced) - bi.evaluate(prior, text).log_strength)
    assert 0 < np.isnan(traced).sum() < 60
    assert gaps.max() < 4 * 0.03
