import numpy as np
import pandas as pd
import pytest

import bayesind as bi
from bayesind.compute import sizes
from tests.induction.oracles import names
from tests.induction.priors import oracles

N = 7
RNG = np.random.default_rng(0)
SIMILARITY, OTHER = (oracles.random_similarity(RNG, N) for _ in range(2))
GROUPS = {"everything": names(N)}
ARGUMENTS = bi.generate_arguments(names(N), [1, 2], groups=GROUPS)


def rated(prior, link=lambda s: 10 + 80 * s, **options):
    strength = bi.evaluate(prior, ARGUMENTS, groups=GROUPS, **options).strength
    return ARGUMENTS.assign(rating=link(strength))


def mix(p):
    parts = [bi.priors.clusters(SIMILARITY, 2, p["phi"]), bi.priors.clusters(OTHER, 1)]
    return bi.priors.mix(parts, [p["share"], 1 - p["share"]])


def coverage(p):
    return bi.baselines.similarity_coverage(SIMILARITY, p["alpha"])


def test_a_trees_planted_parameters_and_link_are_recovered():
    ratings = rated(bi.priors.tree_from_similarity(SIMILARITY, 2.5, 0.2), lambda s: 1 + 6 * s**0.5)
    fit = bi.fit_ratings(
        lambda p: bi.priors.tree_from_similarity(SIMILARITY, **p),
        {"rate": 1, "base_rate": 0.5},
        ratings,
        groups=GROUPS,
    )
    assert fit.parameters == pytest.approx({"rate": 2.5, "base_rate": 0.2}, rel=1e-3)
    assert (fit.general, fit.notes) == ("all", ())
    assert fit.link.loc[0, ["intercept", "power"]].tolist() == pytest.approx([1, 0.5], rel=1e-3)
    np.testing.assert_allclose(fit.predictions.predicted, ratings.rating, atol=1e-3)


@pytest.mark.parametrize(("noise", "tolerance"), [(0, 1e-3), (0.3, 0.1)])
def test_planted_theta_mixture_weight_and_reading_are_recovered(noise, tolerance):
    """Ratings from 10 to 90. Theta starts on its edge."""
    planted = {"phi": 5.0, "share": 0.8, "theta": 0.6}
    ratings = rated(mix(planted), sampling=0.6, general="share")
    ratings["rating"] += np.random.default_rng(1).normal(0, noise, len(ratings))
    fit = bi.fit_ratings(mix, {"phi": 20, "share": 0.5, "theta": 0}, ratings, groups=GROUPS)
    assert fit.parameters == pytest.approx(planted, rel=tolerance)
    assert (fit.general, fit.sampling) == ("share", fit.parameters["theta"])
    np.testing.assert_allclose(fit.predict(ARGUMENTS).predicted, fit.predictions.predicted)


def test_a_vector_of_weights_is_recovered_next_to_a_weight_of_zero():
    parts = [
        bi.priors.clusters(SIMILARITY),
        bi.priors.clusters(OTHER),
        bi.priors.clusters(OTHER, 1),
    ]
    ratings = rated(bi.priors.mix(parts, [0.3, 0.7, 0]))
    start = {"weights": [1, 1, 1]}
    fit = bi.fit_ratings(lambda p: bi.priors.mix(parts, **p), start, ratings, "weak", GROUPS, "all")
    weights = fit.parameters["weights"]
    np.testing.assert_allclose(weights / weights.sum(), [0.3, 0.7, 0], atol=1e-3)


def test_a_gaussians_planted_scale_is_recovered_in_chunks(monkeypatch):
    """To 5%, since the fit's gradients rest on 1,024 draws. Its predictions rest on all of them."""

    def build(p):
        return bi.priors.gaussian(bi.covariance_from_similarity(SIMILARITY, p["scale"]), 0.3)

    monkeypatch.setattr(sizes, "MEMORY", 50_000)
    ratings = rated(build({"scale": 2.0}), general="share")
    fit = bi.fit_ratings(build, {"scale": 0.7}, ratings, groups=GROUPS, general="share")
    assert fit.parameters["scale"] == pytest.approx(2.0, rel=0.05)
    np.testing.assert_allclose(fit.predictions.strength, fit.predict(ARGUMENTS).strength)


def test_a_file_of_each_persons_ratings_on_two_scales(tmp_path):
    means = rated(coverage({"alpha": 0.8}))
    rows = [
        means.assign(task=task, rating=scale * means.rating + offset, person=offset)
        for task, scale in (("long", 1), ("short", 0.1))
        for offset in (-1, 1)
    ]
    rows[1]["premises"] = ["; ".join(text.split("; ")[::-1]).upper() for text in means.premises]
    frame = pd.concat([*rows, means[:3].assign(task="long", rating=np.nan)])
    frame.rename(columns={"rating": "Score"}).to_csv(tmp_path / "r.csv", sep=";", decimal=",")
    start = {"alpha": 0.5, "typo": 3}
    fit = bi.fit_ratings(
        coverage, start, tmp_path / "r.csv", groups=GROUPS, by="task", rating="score"
    )
    assert fit.parameters == pytest.approx({"alpha": 0.8, "typo": 3}, rel=1e-3)
    assert fit.cells.arguments.tolist() == [len(means)] * 2
    assert [note.split()[0] for note in fit.notes] == ["3", str(4 * len(means)), "typo"]
    again = fit.predict(ARGUMENTS.assign(task="Short"))
    np.testing.assert_allclose(again.predicted, means.rating / 10, rtol=1e-3)
    with pytest.raises(bi.InputError, match="row 0 is in no cell"):
        fit.predict(ARGUMENTS.assign(task="new"))


def test_a_parameter_stays_within_its_bounds():
    ratings = rated(coverage({"alpha": 0.9}))
    bounds = {"alpha": (0.1, 0.6)}
    fit = bi.fit_ratings(coverage, {"alpha": 0.5}, ratings, groups=GROUPS, bounds=bounds)
    assert 0.59 < fit.parameters["alpha"] <= 0.6


def test_the_link_never_falls():
    model = bi.baselines.max_similarity(SIMILARITY)
    fit = bi.fit_ratings(model, {}, rated(model, lambda s: -s), groups=GROUPS)
    assert fit.link.slope[0] == 0
    assert fit.cells.spearman[0] == pytest.approx(-1, abs=1e-3)
    assert "flat" in fit.notes[0]


def test_only_rows_with_the_same_argument_are_averaged():
    bears = ["bear, black", "bear, brown", "rat, black", "rat, brown", *names(3)]
    model = bi.baselines.max_similarity(pd.DataFrame(SIMILARITY.to_numpy(), bears, bears))
    rows = [
        ("bear, black; rat, brown", "c0", 1),
        ("bear, brown; rat, black", "c0", 2),
        ("c1; c2", "beasts", 3),
        ("C2, c1", "all beasts", 5),
    ]
    ratings = pd.DataFrame(rows, columns=["premises", "conclusion", "rating"])
    fit = bi.fit_ratings(model, {}, ratings, groups={"beasts": bears})
    assert fit.predictions.rating.tolist() == [1, 2, 4]


def test_numbered_cells_and_a_spare_premise_column_come_back_as_written():
    model = bi.baselines.max_similarity(SIMILARITY)
    ratings = rated(model).rename(columns={"premises": "premise1"}).assign(premise2="NA")
    ratings["block"] = ratings.index % 2 * 1.0
    fit = bi.fit_ratings(model, {}, ratings, groups=GROUPS, by="block")
    np.testing.assert_allclose(fit.predict(ratings).predicted, fit.predictions.predicted)
    assert fit.predictions.premises[0] == f"{ratings.premise1[0]};NA"


RATINGS = ARGUMENTS.assign(rating=RNG.random(len(ARGUMENTS)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ratings": ARGUMENTS}, "no column 'rating'"),
        ({"ratings": RATINGS.assign(rating=5)}, "not all equal"),
        ({"ratings": RATINGS.assign(rating=np.inf)}, "finite rating"),
        ({"ratings": RATINGS.assign(rating=np.nan)}, "no rating"),
        ({"ratings": RATINGS.assign(pair=RATINGS.index // 2), "by": "pair"}, "2 with pair = 0"),
        ({"parameters": {"alpha": 2}}, "alpha must be a number"),
        ({"parameters": {"alpha": "half"}}, "alpha must start"),
        ({"parameters": {"alfa": 0.5}}, "asks for the parameter 'alpha', and is given only 'alfa'"),
        ({"parameters": [0.5]}, "map names"),
        ({"parameters": {"alpha": 0.5, "theta": 0.5}}, "no sampling"),
        ({"parameters": {"alpha": 0.5, "theta": 0.5}, "sampling": "strong"}, "Leave `sampling`"),
        ({"bounds": {"alpah": (0, 1)}}, "Did you mean 'alpha'"),
        ({"bounds": {"alpha": (0.6, 1)}}, "from 0.6 to 1"),
        ({"build": lambda p: coverage({"alpha": float(p["alpha"])})}, "jax.numpy"),
        ({"build": lambda p: bi.baselines.max_similarity(SIMILARITY ** p["alpha"])}, "a table"),
        ({"bounds": (0, 1)}, "bounds must map"),
        ({"build": lambda p: None}, "not be NoneType"),
        ({"build": coverage({"alpha": 0.5})}, "give a function"),
        (
            {
                "build": bi.priors.clusters(SIMILARITY, 1),
                "parameters": {},
                "ratings": RATINGS[:5].assign(premises="c1; not c1", conclusion=names(5)),
            },
            "row 0: the premises have probability 0",
        ),
    ],
)
def test_bad_input_is_named(changes, message):
    given = {"build": coverage, "parameters": {"alpha": 0.5}, "ratings": RATINGS, "groups": GROUPS}
    with pytest.raises(bi.InputError, match=message):
        bi.fit_ratings(**given | changes)
