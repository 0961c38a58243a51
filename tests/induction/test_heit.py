"""The results of Heit (1998). Tables 3, 5, 6, 9, 10 and 11 have reconstructed priors."""

import numpy as np
import pandas as pd
import pytest

import bayesind as bi


def heit(number):
    return bi.priors.hypotheses(bi.examples.heit_table(number))


def strengths(prior, *arguments, **options):
    return bi.evaluate(prior, arguments, **options).strength.to_numpy()


@pytest.mark.parametrize(
    ("table", "argument", "exact", "printed"),
    [
        (1, "cow -> horse", 14 / 15, 0.93),
        (3, "cow -> sheep", 11 / 12, 0.92),
        (3, "cow -> ferret", 2 / 3, 0.67),
        (5, "cow -> mammal", 5 / 7, 0.71),
        (5, "ferret -> mammal", 0.625, 0.63),
        (6, "cow; horse -> mammal", 4 / 7, 0.57),
        (6, "cow; ferret -> mammal", 2 / 3, 0.67),
        (7, "rabbit 1 -> rabbit 2", 0.8, 0.8),
        (8, "rabbit 1 -> rabbit 2", 0.5, 0.5),
        (9, "tiger -> hawk", 10 / 13, 0.77),
        (10, "chicken -> hawk", 8 / 13, 0.62),
    ],
)
def test_the_papers_numbers(table, argument, exact, printed):
    for prior in (heit(table), heit(table).to_table()):
        (strength,) = strengths(prior, argument)
        assert strength == pytest.approx(exact, abs=1e-14)
        assert abs(strength - printed) <= 0.005 + 1e-14


def test_similarity_can_block_an_inference():
    row = bi.evaluate(heit(11), ["Chelsea -> Middlesbrough"]).iloc[0]
    assert (row.strength, row.log_strength, row.status) == (0, -np.inf, "ok")


def twenty_known_properties():
    kinds = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [14, 1, 1, 4], axis=0)
    return bi.priors.features(pd.DataFrame(kinds.T, index=["cow", "horse"]))


@pytest.mark.parametrize(
    "build",
    [
        lambda: heit(1),
        twenty_known_properties,
        lambda: bi.priors.table(["cow", "horse"], np.log([0.2, 0.05, 0.05, 0.7])),
    ],
)
def test_table_1_however_it_is_given(build):
    prior = build()
    result = bi.evaluate(prior, ["cow -> horse", "not cow -> horse"])
    assert result.strength.tolist() == pytest.approx([14 / 15, 0.2])
    assert result.baseline.tolist() == pytest.approx([0.75, 0.75])
    assert strengths(prior, "cow -> horse", sampling="strong") == pytest.approx([0.875])
    assert strengths(prior, "cow -> horse", sampling=0.5) == pytest.approx([28 / 31])
    table_2 = bi.posterior(prior, "cow").table()
    assert table_2.hypothesis.tolist() == ["cow; horse", "cow", "horse", "(none)"]
    expected = [[0.7, 1, 14 / 15], [0.05, 1, 1 / 15], [0.05, 0, 0], [0.2, 0, 0]]
    np.testing.assert_allclose(table_2[["prior", "likelihood", "posterior"]], expected)
    assert str(bi.posterior(prior, "cow")) == str(table_2)


def test_a_small_tree():
    prior = bi.priors.tree("((cow:0.2,horse:0.2):0.5,ferret:0.7);", rate=1)
    weak = strengths(prior, "cow -> horse", "cow -> ferret", "cow; not ferret -> horse")
    assert weak == pytest.approx([0.8351600230, 0.6232984820, 0.7812061153], abs=1e-10)
    strong = strengths(prior, "cow -> horse", sampling="strong")
    assert strong == pytest.approx([0.7259145083], abs=1e-10)


def test_the_kind_of_property_picks_the_prior():
    frame = pd.DataFrame(
        {"premises": ["chicken", "tiger"], "conclusion": "hawk", "kind": ["b", "A"]}
    )
    result = bi.evaluate({"a": heit(9), "b": heit(10)}, frame, by="kind")
    assert result.strength.tolist() == pytest.approx([8 / 13, 10 / 13])


def random_priors(number):
    """The hypotheses of one of the paper's tables, with random weights, indexed by row number."""
    frame = bi.read_table(bi.examples.heit_table(number))
    rng = np.random.default_rng(number)
    for _ in range(25):
        frame["prior"] = rng.dirichlet(np.ones(len(frame)))
        yield bi.priors.hypotheses(frame), dict(enumerate(frame.prior, 1))


def test_the_hypothesis_that_neither_has_it_does_not_matter():
    for prior, p in random_priors(1):
        assert strengths(prior, "cow -> horse") == pytest.approx([p[1] / (p[1] + p[2])])


@pytest.mark.parametrize(
    ("table", "stronger", "weaker", "larger", "smaller"),
    [
        (3, "cow -> sheep", "cow -> ferret", 5, 6),
        (5, "cow -> mammal", "ferret -> mammal", 4, 3),
        (6, "cow; ferret -> mammal", "cow; horse -> mammal", 3, 4),
    ],
    ids=["similarity", "typicality", "diversity"],
)
def test_an_effect_holds_exactly_when_the_paper_says(table, stronger, weaker, larger, smaller):
    for prior, p in random_priors(table):
        first, second = strengths(prior, stronger, weaker)
        assert (first > second) == (p[larger] > p[smaller])


def test_independence_projects_nothing():
    for a, b in np.random.default_rng(0).random((25, 2)):
        prior = bi.priors.table(["x", "y"], np.log(np.outer([1 - b, b], [1 - a, a]).ravel()))
        assert strengths(prior, "x -> y", "not x -> y") == pytest.approx([b, b])
