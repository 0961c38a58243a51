"""How arguments are written, read and generated."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesind as bi
from tests.induction.oracles import names

CATEGORIES = ["cow", "horse", "polar bear", "pig"]
GROUPS = {"farm": ["cow", "horse", "pig"]}
WEIGHTS = np.random.default_rng(0).normal(size=16)


def strengths(arguments, categories=CATEGORIES, **options):
    prior = bi.priors.table(categories, WEIGHTS)
    return bi.evaluate(prior, arguments, **options).strength.tolist()


@pytest.mark.parametrize(
    "given",
    [
        "cow; not pig -> polar bear",
        [" COW ;; Not  Pig;->Polar   Bear "],
        ["cow, not pig -> polar bear"],
        pd.Series(["cow; not pig -> polar bear"]),
        pd.DataFrame({"Premises ": ["cow; not pig"], "CONCLUSION": ["polar bear"]}),
        pd.DataFrame({"premises": [("cow", "not pig")], "conclusion": ["polar bear"]}),
        pd.DataFrame({"argument": ["cow; not pig -> polar bear"]}),
        pd.DataFrame(
            {
                "premise1": ["cow"],
                "premise2": [None],
                "Premise 3": "not pig",
                "conclusion": "polar bear",
            }
        ),
        bi.Arguments.from_masks(CATEGORIES, [1], [8], [4]),
        bi.Arguments.from_masks(CATEGORIES[::-1], 8, 1, 2),
    ],
)
def test_every_form_gives_the_same_strength(given):
    weights = np.exp(WEIGHTS)
    assert strengths(given) == pytest.approx([weights[[5, 7]].sum() / weights[[1, 3, 5, 7]].sum()])


def test_parsed_arguments_can_be_picked_like_an_array():
    text = ["cow -> horse", "pig -> cow"]
    parsed = bi.Arguments.parse(CATEGORIES, text)
    assert strengths(parsed[np.array([False, True])]) == strengths(parsed[1]) == strengths(text[1:])


def test_numbered_categories_and_premise_columns_with_gaps(tmp_path):
    numbered, expected = ["1", "2", "3", "10"], strengths(["cow -> horse", "cow; pig -> horse"])
    frame = pd.DataFrame({"Premise": [1, 1], "Premise (2)": [np.nan, 10], "conclusion": 2})
    (tmp_path / "r.csv").write_text("premise1,premise-2,conclusion\n1,NA,2\n1,10,2\n")
    assert strengths(frame, numbered) == strengths(tmp_path / "r.csv", numbered) == expected


def test_numbered_arguments_from_a_file_come_back_as_written(tmp_path):
    (tmp_path / "a.csv").write_text("premises;conclusion\n1,10;2\n")
    result = bi.evaluate(bi.priors.table(["1", "2", "3", "10"], WEIGHTS), tmp_path / "a.csv")
    assert result.iloc[0, :3].tolist() == ["1,10", "2", *strengths(["cow; pig -> horse"])]


def test_a_text_file_has_an_argument_a_line(tmp_path):
    (tmp_path / "a.txt").write_text("# mine\ncow; pig -> horse\n\n-> cow\ncow -> hose\n")
    with pytest.raises(bi.InputError, match=r"a.txt, line 5: 'hose'"):
        strengths(tmp_path / "a.txt")


def test_awkward_names_stay_names(tmp_path):
    for awkward in (["NA", "no", "null", "007"], ["naïve", "=1+1", "<b>", "a, b"]):
        a, b, c, d = awkward
        frame = pd.DataFrame({"premises": [a, f"not {b}; {d}", d], "conclusion": [b, c, a]})
        frame.to_csv(tmp_path / "a.csv", index=False)
        result = bi.evaluate(bi.priors.table(awkward, WEIGHTS), tmp_path / "a.csv")
        plain = ["cow -> horse", "not horse; pig -> polar bear", "pig -> cow"]
        assert result.strength.tolist() == strengths(plain)
        pd.testing.assert_frame_equal(result[["premises", "conclusion"]], frame)


def test_other_columns_and_the_index_are_kept():
    frame = pd.DataFrame({"premises": ["cow", ""], "conclusion": "pig", "strength": [7, 8]}, [5, 5])
    result = bi.evaluate(bi.priors.table(CATEGORIES, WEIGHTS), frame)
    assert list(result)[2:] == ["strength_input", "strength", "log_strength", "baseline", "status"]
    assert result.strength_input.tolist() == [7, 8] and result.index.tolist() == [5, 5]
    assert result.strength.iloc[1] == result.baseline.iloc[1]
    assert list(frame) == ["premises", "conclusion", "strength"]


@pytest.mark.parametrize("nothing", [[], pd.DataFrame({"premises": [], "conclusion": []})])
def test_no_arguments_give_no_rows(nothing):
    assert strengths(nothing) == []


def test_groups_come_from_a_table_too():
    table = pd.DataFrame({"Group": ["farm", "Farm", "farm"], "category": ["COW", "horse", "pig"]})
    text = ["cow -> farm", "no farm -> polar bear"]
    assert strengths(text, groups=table) == strengths(text, groups=GROUPS)


def test_changing_the_weights_later_does_not_change_the_prior():
    weights = WEIGHTS.copy()
    prior = bi.priors.table(CATEGORIES, weights)
    weights[:] = 0
    assert bi.evaluate(prior, ["cow -> pig"]).strength.tolist() == strengths(["cow -> pig"])


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("cow; hrose -> pig", r"arguments\[1\]: 'hrose' is not a category.*Did you mean 'horse'"),
        ("cow -> not Hrose", r"arguments\[1\]: 'Hrose' is not a category.*Did you mean 'horse'"),
        ("cow horse", r"arguments\[1\].*one arrow"),
        ("cow -> horse -> pig", "one arrow"),
        (None, r"arguments\[1\]"),
        (7, r"arguments\[1\]"),
        ("cow -> ", "conclusion is empty"),
        ("not farm -> cow", "ambiguous. Write 'no farm'"),
        ("some farm -> cow", "whole conclusion"),
        ("cow -> some farm; pig", "whole conclusion"),
        ("cow;" * 20_000 + "-> pig", "over 16,384 premises"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_argument_is_named(argument, message):
    with pytest.raises(bi.InputError, match=message):
        strengths(["cow -> pig", argument], groups=GROUPS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampling": "medium"}, "'weak', 'strong' or a number"),
        ({"sampling": 1.5}, "at most 1"),
        ({"general": "shares"}, "Did you mean 'share'"),
        ({"groups": {"Cow": ["pig"]}}, "also a category"),
        ({"groups": {"farm": "cow"}}, "needs a list"),
        ({"groups": {"farm": ["cov"]}}, "'cov', which is not a category. Did you mean 'cow'"),
        ({"by": "kind"}, "mapping of priors"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(bi.InputError, match=message):
        strengths(["cow -> farm"], **options)


def test_by_names_the_row_of_an_unknown_prior_or_name():
    priors = {"anatomy": bi.priors.table(CATEGORIES, WEIGHTS), "other": bi.priors.tree("(a,b);")}
    frame = pd.DataFrame({"premises": "cow", "conclusion": "pig", "kind": ["anatomy", "anatomi"]})
    with pytest.raises(bi.InputError, match=r"row 1, column 'kind'.*Did you mean 'anatomy'"):
        bi.evaluate(priors, frame, by="kind")
    with pytest.raises(bi.InputError, match="row 1: 'cow' is not a category"):
        bi.evaluate(priors, frame.replace("anatomi", "other"), by="kind")


@pytest.mark.parametrize(
    ("masks", "message"),
    [
        (([1, 16], 0, 2), r"has\[1\] is 16"),
        ((1, [-1], 2), r"lacks\[0\] is -1"),
        ((1, 0, [2, 0]), r"conclusion\[1\] is 0"),
        (([1.0], 0, 2), "integer"),
        (([1, 2], [0, 0, 0], 4), "lengths 2, 3, 1"),
    ],
)
def test_bad_masks_are_named(masks, message):
    with pytest.raises(bi.InputError, match=message):
        bi.Arguments.from_masks(CATEGORIES, *masks)


PIECES = st.sampled_from([*CATEGORIES, "farm", "not ", "no ", "all ", "some ", ";", ",", "->", " "])


@given(st.lists(PIECES | st.text(st.characters(), max_size=3), max_size=8).map("".join))
def test_any_text_gives_a_probability_or_an_input_error(text):
    try:
        (strength,) = strengths([text], groups=GROUPS)
    except bi.InputError:
        return
    assert math.isnan(strength) or 0 <= strength <= 1


@pytest.mark.parametrize(
    ("n", "options", "count"),
    [
        (6, {"premises": 2}, 15 * 4),
        (6, {"premises": [0, 1], "negatives": 2, "groups": ["g"]}, 15 * 5 + 6 * 10 * 4),
        (6, {"premises": 2, "size": 50}, 50),
        (24, {"premises": [1, 3], "size": 900, "negatives": 1}, 900),
        (24, {"premises": 20, "size": 300, "groups": ["g"]}, 300),
        (1000, {"premises": [2, 9], "size": 300}, 300),
    ],
)
def test_generated_arguments_are_different_and_repeat_no_category(n, options, count):
    frame = bi.generate_arguments(names(n), **options)
    rows = [[item for item in p.split("; ") if item] for p in frame.premises]
    assert (
        len({(frozenset(row), c) for row, c in zip(rows, frame.conclusion, strict=True)}) == count
    )
    assert len(frame) == count
    for row, conclusion in zip(rows, frame.conclusion, strict=True):
        bare = [item.removeprefix("not ") for item in row]
        assert len({*bare, conclusion}) == len(row) + 1 and {*bare, conclusion} <= {*names(n), "g"}
        assert len(set(row) - set(bare)) == options.get("negatives", 0)
    pd.testing.assert_frame_equal(frame, bi.generate_arguments(names(n), **options))


def test_generated_conclusions_are_uniform():
    counts = bi.generate_arguments(names(24), 4, 24_000).conclusion.value_counts()
    assert len(counts) == 24 and np.abs(counts - 1000).max() < 5 * math.sqrt(1000)


def test_too_many_generated_arguments_are_refused():
    with pytest.raises(bi.InputError, match="only 4 different"):
        bi.generate_arguments(CATEGORIES, 3, 5)
    with pytest.raises(bi.InputError, match="Pass a `size`"):
        bi.generate_arguments(names(1000))
