"""Knowledge that leaves something unsaid gets a default that does not mislead."""

import io
import sys

import numpy as np
import pandas as pd
import pytest

import bayesind as bi
from tests.induction.oracles import square

TWO = ["a -> b", "a -> c"]


def test_zeros_in_the_unused_half_make_a_triangle():
    lower = np.array([[20, 0, 0], [18, 20, 0], [3, 5, 20]])
    for values in (lower, lower.T):
        baseline = bi.baselines.max_similarity(square(values))
        assert bi.evaluate(baseline, ["c0 -> c1", "c1 -> c0"]).strength.tolist() == [18, 18]


@pytest.mark.parametrize("values", [(6, 2, 2), (1, 0.2, 0.2), (3, 3, 3)])
def test_a_missing_diagonal_keeps_the_categories_apart(values, cli, tmp_path):
    (tmp_path / "s.csv").write_text("van,car,{}\nvan,boat,{}\ncar,boat,{}\n".format(*values))
    for argument in ("van -> car", "van; not car -> boat"):
        words = "--prior", "tree_from_similarity", "--data", tmp_path / "s.csv"
        assert (
            0.1 < pd.read_csv(io.StringIO(cli("evaluate", argument, *words).out)).strength[0] < 0.95
        )


def test_a_trees_unit_does_not_matter(cli):
    expected = bi.evaluate(bi.priors.tree("((a:1,b:1):4,c:2);", rate=1 / 4), TWO).strength
    for tree in ("((a:1e-3,b:1e-3):4e-3,c:2e-3);", "((a:90,b:90):360,c:180);"):
        np.testing.assert_allclose(bi.evaluate(bi.priors.tree(tree), TWO).strength, expected)
    printed = cli("evaluate", TWO[0], "--prior", "tree", "--data", tree).out
    assert pd.read_csv(io.StringIO(printed)).strength[0] == pytest.approx(expected[0])


def test_coordinates_in_a_unit_that_makes_all_unrelated_need_a_scale():
    cities = pd.DataFrame({"x": [0, 300, 0], "y": [0, 0, 400]}, list("abc"))
    with pytest.raises(bi.InputError, match="scale=400"):
        bi.covariance_from_coordinates(cities)
    assert bi.covariance_from_coordinates(cities, scale=400).loc["a", "c"] == pytest.approx(
        1 / np.e
    )


def test_nexus_with_a_translate_block_and_comments():
    nexus = """#NEXUS
    BEGIN TAXA; DIMENSIONS NTAX=3; TAXLABELS a b polar_bear; END;
    BEGIN TREES;
      TRANSLATE 1 a, 2 b, 3 polar_bear;
      TREE con = [&R] ((1:[&rate=1]1.5,2[&height={1,2}]:1):1,3:2);
    END;"""
    plain = bi.priors.tree("((a:1.5,b:1):1,'polar bear':2);")
    arguments = ["a -> b", "polar bear -> a", "not Polar_Bear -> b"]
    pd.testing.assert_frame_equal(
        *(bi.evaluate(t, arguments) for t in (bi.priors.tree(nexus), plain))
    )


def test_a_tree_of_any_depth_leaves_the_recursion_limit_alone():
    limit, n = sys.getrecursionlimit(), 5000
    ladder = "(" * (n - 1) + "c0" + "".join(f",c{i})" for i in range(1, n)) + ";"
    assert bi.priors.tree(ladder).n == n
    assert sys.getrecursionlimit() == limit


def test_every_unknown_name_is_listed(cli, tmp_path):
    rows = [f"a; not x{i},y{i}" for i in range(15)]
    (tmp_path / "a.csv").write_text("\n".join(["premises,conclusion", *rows]))
    error = cli("evaluate", tmp_path / "a.csv", "--prior", "tree", "--data", "(a,b);").err
    assert "row 2: 'x0' is not a category" in error
    assert all(f"'{letter}{i}'" in error for letter in "xy" for i in range(15))
    with pytest.raises(bi.InputError, match="2 names are unknown: 'x', 'y'"):
        bi.posterior(bi.priors.tree("(a,b);"), "x, not y")
