"""What the constructors read, and what they refuse."""

import numpy as np
import pandas as pd
import pytest

import bayesind as bi
from bayesind.induction.knowledge.similarity import read_similarity
from tests.induction.oracles import names, square

SIMILARITY = ",a,b,c\na,1,0.5,0.2\nb,0.5,1,0.3\nc,0.2,0.3,1\n"


def pairwise_from(tmp_path, text):
    (tmp_path / "s.csv").write_text(text)
    return bi.evaluate(bi.priors.pairwise(tmp_path / "s.csv", 9), ["a -> b", "c -> a", "b -> c"])


@pytest.mark.parametrize(
    "text",
    [
        "a,b,c\n1,0.5,0.2\n0.5,1,0.3\n0.2,0.3,1\n",
        "name,C,a,b\na,0.2,1,0.5\nb,0.3,0.5,1\nc,1,0.2,0.3\n",
        ",a,b,c\na,1\nb,0.5,1\nc,0.2,0.3,1\n",
        ",a,b,c\na,NA,0.5,0.2\nb,NA,NA,0.3\nc,NA,NA,NA\n",
        ",a,b\nb,0.5,\nc,0.2,0.3\n",
        "first,second,similarity\na,b,0.5\nc,a,0.2\nb,c,0.3\nb,a,0.5\n",
        "a,b,0.5\na,c,0.2\nb,c,0.3\n",
        "a;b;0,5\na;c;0,2\nb;c;0,3\n",
    ],
)
def test_similarity_as_a_square_a_triangle_or_pairs(tmp_path, text):
    pd.testing.assert_frame_equal(
        pairwise_from(tmp_path, text), pairwise_from(tmp_path, SIMILARITY)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SIMILARITY.replace("b,0.5", "b,0.6"), "'a' and 'b' have the value 0.5 one way and 0.6"),
        ("x,y,s\na,b,0.5\nb,c,0.3\n", "'a' and 'c' have no finite value"),
        ("x,y,s\na,b,0.5\na,b,0.3\n", "row 3.*second value"),
        (SIMILARITY.replace(",b,", ",bb,"), "'bb' has no row"),
        (SIMILARITY.replace("\na,", "\naa,"), "'a' has no row. Did you mean 'aa'"),
        (SIMILARITY + "Total,1.7,1.8,1.5\n", "'Total' has no column"),
    ],
)
def test_a_bad_similarity_is_named(tmp_path, text, message):
    with pytest.raises(bi.InputError, match=message):
        pairwise_from(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    ["id,1,2,3\n1,1,.9,.2\n2,.9,1,.5\n3,.2,.5,1\n", "a,b,s\n1,1,1\n1,2,.9\n1,3,.2\n2,3,.5\n"],
)
def test_similarities_of_numbered_categories(tmp_path, text):
    (tmp_path / "s.csv").write_text(text)
    categories, values = read_similarity(tmp_path / "s.csv")
    assert categories == ("1", "2", "3")
    np.testing.assert_array_equal(values, [[1, 0.9, 0.2], [0.9, 1, 0.5], [0.2, 0.5, 1]])


def test_features_with_no_header_are_refused(tmp_path):
    (tmp_path / "f.csv").write_text("cow,0.3,0.7\nhorse,1,1\npig,0,1\n")
    with pytest.raises(bi.InputError, match="may be data and not a header"):
        bi.priors.features(tmp_path / "f.csv")


def test_numbers_by_name():
    similarity = square(np.eye(2))
    for bias in ({"C1": 2, "c0": -1}, pd.Series([2, -1], ["c1", "c0"]), [-1, 2]):
        belief = bi.posterior(bi.priors.pairwise(similarity, bias=bias))
        np.testing.assert_allclose(belief.categories, 1 / (1 + np.exp([1, -2])))


@pytest.mark.parametrize(
    "text",
    [
        "(('a':0.2,b:2e-1)inner:0.5[&x=1,y],'c d':.7)root:3;",
        "[mine]\r\n( ( a : 0.2 ,\r\n b:0.2 ) 95 :0.5 ,\r\n 'c d':0.7 ) ;\r\n",
        "((a:2.e-1,b:0.2):0.5,('c d':0.):0.7);",
        "(((a:0.1):0.1,b:0.2):0.5,'c d':0.7)",
    ],
)
def test_newick_as_programs_write_it(text):
    result = bi.evaluate(bi.priors.tree(text, rate=1), ["a -> b", "a -> c d"])
    assert result.strength.tolist() == pytest.approx([0.8351600230, 0.6232984820], abs=1e-10)


def frame(**columns):
    return pd.DataFrame(columns, index=["cow", "pig"])


@pytest.mark.parametrize(
    ("kind", "inputs", "message"),
    [
        (
            "table",
            (["a", "b"], [0, np.nan, 0, 0]),
            r"log_weights\[1\], the hypothesis \{a\}, is nan",
        ),
        ("table", (["a", "b"], [0, 0, 0, np.inf]), r"log_weights\[3\].*is inf"),
        ("table", (["a"], [-np.inf] * 2), "-inf everywhere"),
        ("table", (["a", "A "], [0] * 4), "'a', 'A' appears twice"),
        ("table", (["a;b"], [0] * 2), "neither ';' nor '->'"),
        ("table", (["a", "b"], [0] * 3), r"2\^2 = 4 values"),
        ("table", (names(44), None), r"2\^44 hypotheses \(131,072 GiB.*`tree`"),
        ("pairwise", (square(np.ones((51, 51))),), r"2\^51 hypotheses"),
        ("pairwise", (square(np.eye(2)), np.nan), "coupling must be a finite number"),
        ("pairwise", (square(np.eye(2)), 1, [1, 2, 3]), "Give 2 numbers, or one"),
        ("pairwise", (square(np.eye(2)), 1, {"c0": 1}), "no value for 'c1'"),
        ("tree_from_similarity", (square(1 - np.eye(3)),), "look like distances"),
        ("hypotheses", (frame(a=[1, 2], prior=1),), "row 'pig', column 'a' is 2"),
        ("hypotheses", (frame(a=1, prior=[1, -1]),), "row 'pig', column 'prior' is -1"),
        ("hypotheses", (frame(a=1, prior=[1, np.inf]),), "column 'prior' is inf"),
        (
            "hypotheses",
            (frame(a=1, prior=[np.nan, 1]),),
            "row 'cow', column 'prior' is empty or NaN",
        ),
        ("hypotheses", (frame(a=1, prior=0),), "zero everywhere"),
        ("hypotheses", (frame(a=1, priors=1),), "no column 'prior'. Did you mean 'priors'"),
        ("features", (frame(f=[0, 1.5]),), "row 'pig', column 'f' is 1.5"),
        ("features", (frame(f=1), 0.6), "noise must be a number at least 0 and at most 0.5"),
        ("features", (frame(f=1, g=0), 0, [1, -1]), "weights of 'g'"),
        ("features", (np.eye(2),), "must be a DataFrame or a file"),
        ("tree", ("((a:1,b:1):1,c:1;",), "not one whole tree"),
        ("tree", ("(a:1,b:1));",), "not one whole tree"),
        ("tree", ("(a:1,polar bear:1);",), "line 1 at column.*quote a name"),
        ("tree", ("(a:1,b:x);",), "not one whole tree"),
        ("tree", ("(a:1,b:1)(c:1);",), "not one whole tree"),
        ("tree", ("(a:1,b:1);(a:1,b:2);",), "not one whole tree, but 2"),
        ("tree", ("(a:1,b:-1);",), "the branch to 'b'"),
        ("tree", ("((a:1,b:1),c:1);",), "an inner branch above 'a'"),
        ("tree", ("(a:1,:1);",), "category 2 is named ''"),
        ("tree", ("(a:1,a:1);",), "'a' appears twice"),
        ("tree", ("missing.nwk",), "Cannot read missing.nwk"),
        ("tree", ("(a,b);", -1), "rate must be a number at least 0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(kind, inputs, message):
    with pytest.raises(bi.InputError, match=message):
        getattr(bi.priors, kind)(*inputs)


def test_posterior_refuses_impossible_premises():
    with pytest.raises(bi.InputError, match="probability 0"):
        bi.posterior(bi.priors.hypotheses(bi.examples.heit_table(11)), "Chelsea; Middlesbrough")


def test_the_mammals_files_agree():
    features = bi.read_table(bi.examples.mammal_features).set_index("category")
    similarity = bi.read_table(bi.examples.mammal_similarity).set_index("category")
    np.testing.assert_allclose(similarity, features.T.corr(), atol=5.1e-4)
    assert set(bi.priors.tree(bi.examples.mammal_tree).categories) == set(features.index)
    assert len(features) == 24
