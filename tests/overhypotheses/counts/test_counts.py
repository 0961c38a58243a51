import numpy as np
import pandas as pd
import pytest

import bayesind as bi
from tests.overhypotheses import cases


def saved(tmp_path, text):
    (tmp_path / "counts.csv").write_text(text, encoding="utf-8")
    return tmp_path / "counts.csv"


@pytest.mark.parametrize(
    ("text", "groups"),
    [
        ("bag,black,white\nNA,3,1\n007,0,2\n", ["NA", "007"]),
        ("black;white\r\n3;1\r\n0;2\r\n", ["1", "2"]),
        ('"",black,white\n1,3,1\n2,0,2\n', ["1", "2"]),
        ("black,white,Group\n3,1,7\n0,2,5\n", ["7", "5"]),
        ("bag,black,white\nx,3.000,1.000\ny,0.000,2.000\n", ["x", "y"]),
    ],
)
def test_count_files(tmp_path, text, groups):
    table = bi.Counts.of(saved(tmp_path, text)).table()
    assert table.to_dict("split") == {
        "index": groups,
        "columns": ["black", "white"],
        "data": [[3, 1], [0, 2]],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bag,a,b\nx,1,2\ny,-1,2\n", "row 3, column 'a' is -1. A count is"),
        ("bag,a,b\nx,1,2.5\n", "row 2, column 'b' is 2.5. A count is"),
        ("bag,a,b\nx,1,inf\n", "row 2, column 'b' is inf. A count is"),
        ("bag,a,b\nx,1,2\ny,,2\n", "row 3, column 'a' is empty"),
        ("bag,a,b\nx,1,2\nX,3,2\n", "appears twice.*--observations"),
        ("bag,a\nx,1\n", "fewer than two values"),
        ("bag,a,b\n", "no rows"),
        ("bag,a,b,Total\nx,1,2,3\ny,0,2,2\n", "column 'Total' is the sum"),
        ("bag,a,b\nx,1,2\ny,0,2\nTotal,1,4\n", "row 4 is the sum"),
        ("ID,a,b\n7,3,1\n5,0,2\n", "'ID' may number the rows"),
        ("bag,a,b\nx,2.000,17\ny,850,3\n", "'2.000' may hold a thousands separator"),
        ("site,a,b\n1,5,2\n2,0,2\n3,1,1\n", "'site' may number the rows"),
        ("site,a,b\n101,5,2\n102,0,2\n103,1,1\n", "'site' may number the rows"),
        ("participant_id,a,b\n11,5,2\n4,0,2\n", "'participant_id' may number the rows"),
        ("a,b,id\n5,2,1\n0,2,2\n0,1,3\n4,0,4\n", "'id' may number the rows"),
        ("dax,20,0\nwug,0,20\n", "first row, 'dax', '20', '0', may be data"),
        ("trained,a,b\nyes,5,2\nno,0,2\n", "'trained' may number the rows"),
        ("a,b,c\n2O,0,1\n0,20,2\n1,0,3\n", "row 2, column 'a': '2O' is no number"),
        ("bag,Row total,a,b\nx,3,1,2\ny,2,0,2\n", "column 'Row total' is the sum"),
        ("bag,a,b\nTotal,1,4\nx,1,2\ny,0,2\n", "row 2 is the sum"),
        ("a,b\n20,0\n3,20\n23,20\n", "row 4 is the sum"),
        ("bag,a,b,\nx,1,2,3\ny,0,2,2\n", "column 'column 4' is the sum"),
        ("bag,black,n\nx,5,20\ny,3,23\n", "column 'n' is never below another"),
    ],
)
def test_bad_counts_name_their_place(tmp_path, text, message):
    with pytest.raises(bi.InputError, match=message):
        bi.fit_overhypothesis(saved(tmp_path, text), rate=1)


@pytest.mark.parametrize(
    ("text", "group"),
    [
        ("die,1,2\nx,3,1\ny,0,2\n", None),
        ("town,2020,2024\nx,3,1\ny,0,2\n", "town"),
        ("bag,y,n\n1,3,1\nnew,0,2\n", None),
        ("site,a,b\n1,3,1\nnew,0,2\n", "site"),
    ],
)
def test_tables_that_only_look_ambiguous_are_read(tmp_path, text, group):
    assert bi.Counts.of(saved(tmp_path, text), group).arrays[0].tolist() == [[3, 1], [0, 2]]


def test_whole_numbers_saved_beside_a_gap_are_the_declared_values(tmp_path):
    path = saved(tmp_path, pd.DataFrame({"group": [1, 1, 2], "shape": [1, None, 2]}).to_csv())
    counts = bi.Counts.from_observations(path, values={"shape": 3})
    assert counts.arrays[0].tolist() == [[1, 0, 0], [0, 1, 0]]


NESTED = pd.DataFrame([[1, 2], [3, 4]], pd.MultiIndex.from_product([["a"], [1, 2]]))


@pytest.mark.parametrize(
    "counts", [None, {}, [], [1, 2], [[1, 2], [3]], np.ones((2, 2, 2)), 5, NESTED, NESTED.T]
)
def test_what_is_no_table_is_refused(counts):
    with pytest.raises(bi.InputError):
        bi.fit_overhypothesis(counts, rate=1)


def test_results_keep_a_frames_labels():
    frame = pd.DataFrame({"a": [3, 0], 7: [1, 2]}, index=[20, 10])
    predictive = bi.fit_overhypothesis(frame, rate=1).predictive()
    assert predictive.index.equals(frame.index)
    assert predictive.columns.equals(frame.columns)


def test_dimensions_are_matched_by_group_name():
    shape = pd.DataFrame({"round": [3, 0], "flat": [1, 2]}, index=["x", "y"])
    colour = pd.DataFrame({"red": [5, 6], "blue": [7, 8]}, index=["Y", "x"])
    assert bi.Counts.of({"shape": shape, "colour": colour}).table("Colour")["red"].tolist() == [
        6,
        5,
    ]
    with pytest.raises(bi.InputError, match="differ in the groups 'y'"):
        bi.Counts.of({"shape": shape, "colour": colour[1:]})


def test_observations_with_gaps_spellings_and_declared_values():
    frame = pd.DataFrame(
        {
            "group": ["x", "X ", "y", "y"],
            "shape": [1, 2, None, 2],
            "colour": ["Red", "red", "NA", ""],
            "size": pd.Categorical(["s"] * 4, ["s", "m", "l"]),
        }
    )
    counts = bi.Counts.from_observations(frame)
    assert counts.table("shape").to_dict() == {1: {"x": 1, "y": 0}, 2: {"x": 1, "y": 1}}
    assert counts.table("colour").to_dict("list") == {"Red": [2, 0]}
    declared = bi.Counts.from_observations(frame, values={"colour": ["red", "NA"]})
    assert declared.table().to_dict("list") == {"red": [2, 0], "NA": [0, 1]}
    assert counts.table("size").to_numpy().tolist() == [[2, 0, 0]] * 2
    assert bi.Counts.from_observations(frame, values={"shape": 5}).table().shape == (2, 5)
    with pytest.raises(bi.InputError, match="row 0, column 'colour': 'Red' is not among"):
        bi.Counts.from_observations(frame, values={"colour": ["green", "blue"]})
    with pytest.raises(bi.InputError, match="limits are 100,000 values"):
        bi.Counts.from_observations(frame, values={"shape": 10**12})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rate": 0}, "rate must be"),
        ({"method": "nut"}, "Did you mean 'nuts'"),
        ({"seed": -1}, "seed must be"),
        ({"alpha": 0}, "alpha must be"),
        ({"alpha": {"colour": 1}}, "no dimension 'colour'"),
        ({"beta": [1, 2, 3]}, "a weight for each"),
        ({"beta": [0, 1]}, "weight in beta"),
        ({"alpha": 1, "method": "nuts"}, "route is exact"),
        ({"rate": 1e-9, "method": "exact"}, 'Use method="nuts"'),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(bi.InputError, match=message):
        bi.fit_overhypothesis([[10**9, 2]], **options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"shap": 1}, [{"shape": 1}]), "Did you mean 'shape'"),
        (({"shape": 11}, [{"shape": 1}]), "no value '11'.*must be declared"),
        (((1, 1), [{"shape": 1}]), "needs a value for each"),
        (({"shape": 1}, [{"shape": 1}, {"size": 1}]), "differ in their dimensions"),
        (({"shape": 1}, []), "list of objects"),
        (({"shape": 2}, [{"shape": 1}], 1), "has never shown"),
        (({"shape": 1}, [{"shape": 1}], 9), "no group '9'"),
    ],
)
def test_bad_choices(arguments, message):
    with pytest.raises(bi.InputError, match=message):
        bi.fit_overhypothesis(cases.shape_bias(), rate=1).choose(*arguments)


def test_groups_of_several_columns_and_long_counts():
    frame = pd.DataFrame(
        {"verb": ["give"] * 3 + ["pay"], "class": list("aata"), "form": ["NP", "PP", "NP", "NP"]}
    )
    counts = bi.Counts.from_observations(frame.assign(n=[9, 2, 4, 0]), ["verb", "class"], count="n")
    assert counts.table().to_dict("index") == {
        "give, a": {"NP": 9, "PP": 2},
        "give, t": {"NP": 4, "PP": 0},
        "pay, a": {"NP": 0, "PP": 0},
    }
    with pytest.raises(bi.InputError, match=r"column 'n' is 0\.5\. A count is"):
        bi.Counts.from_observations(frame.assign(n=0.5), "verb", count="n")


def test_trials():
    frame = pd.DataFrame({"player": ["x", "y"], "year": 1970, "hits": [3, 0], "AtBat": [9, 4]})
    table = bi.Counts.from_trials(frame, successes="hits", trials="atbat").table()
    assert table.to_dict("index") == {
        "x": {"hits": 3, "failures": 6},
        "y": {"hits": 0, "failures": 4},
    }
    with pytest.raises(bi.InputError, match=r"row 0, column 'hits' is 3.*swapped"):
        bi.Counts.from_trials(frame, successes="AtBat", trials="hits")


@pytest.mark.parametrize(
    ("fit", "method"),
    [
        (bi.fit_overhypothesis, "exact"),
        (bi.fit_overhypothesis, "nuts"),
        (bi.fit_kinds, "exact"),
        (bi.fit_kinds, "gibbs"),
    ],
)
def test_a_constant_column_changes_nothing(fit, method):
    frame = pd.DataFrame(
        {"group": list("aabbc"), "shape": list("rrffr"), "alive": "yes", "none": None}
    )
    result = fit(bi.Counts.from_observations(frame), method=method)
    alone = fit(bi.Counts.from_observations(frame, values="shape")).predictive()
    np.testing.assert_allclose(
        result.predictive("shape"), alone, atol=1e-9 if method == "exact" else 0.02
    )
    np.testing.assert_allclose(result.predictive("alive"), 1)
