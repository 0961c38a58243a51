"""Every doubt about a file is refused, and each piece of advice then gives the right reading."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import bayesind as bi
from bayesind.curves.reading import read_points
from bayesind.induction.knowledge.features import read_features
from bayesind.induction.knowledge.similarity import read_similarity
from bayesind.ratings.reading import read_ratings

ADVICE = re.compile(r'declare (\w+)=("[^"]*"|\[[^]]*\]|[0-9]+)')


def counts(source):
    return bi.Counts.of(source).arrays[0]


def observations(source):
    return np.hstack(bi.Counts.from_observations(source).arrays)


def points(source):
    both = np.array([column.values for column in read_points(source, None, None, None)[:2]])
    return both[:, ~np.isnan(both).any(axis=0)]


def features(source):
    return read_features(source).values


def coordinates(source):
    return read_features(source, "coordinates", bounded=False).values


def similarity(source):
    return read_similarity(source).values[0]


def ratings(source):
    return read_ratings(source, "rating", None).values


FOUR = "group,colour|a,red|a,red|b,blue|b,red"
TWELVE = "group,name,size|" + "|".join(f"{'ab'[i % 2]},n{i},{'sl'[i % 2]}" for i in range(12))
RATED = "premises,conclusion,rating|a,b,1|a,c,5|b,c,7|c,a,-99"
# A reader, a file with | between its rows, and the result of each piece of advice in turn.
DOUBTS = {
    "trials": (counts, "p,hits,AtBat|x,3,9|y,5,8", [[[3, 9], [5, 8]]]),
    "total column": (
        counts,
        "p,a,Summe,b|x,3,4,1|y,0,2,2",
        [[[3, 1], [0, 2]], [[3, 4, 1], [0, 2, 2]]],
    ),
    "total row": (
        counts,
        "p,a,b|x,3,1|y,0,2|Gesamt,3,3",
        [[[3, 1], [0, 2]], [[3, 1], [0, 2], [3, 3]]],
    ),
    "stale total": (
        counts,
        "p,a,b|x,3,4|y,4,2|z,3,3|Total,11,9",
        [[[3, 4], [4, 2], [3, 3]], [[3, 4], [4, 2], [3, 3], [11, 9]]],
    ),
    "leading total": (
        counts,
        "p,a,b|all,3,3|x,3,1|y,0,2",
        [[[3, 1], [0, 2]], [[3, 3], [3, 1], [0, 2]]],
    ),
    "numbered groups": (counts, "Subj,a,b|7,3,1|2,0,9", [[[3, 1], [0, 9]], [[7, 3, 1], [2, 0, 9]]]),
    "spare numbers": (
        counts,
        "p,no,a,b|w,1,3,1|x,2,0,5|y,3,1,1|z,4,0,2",
        [[[3, 1], [0, 5], [1, 1], [0, 2]], [[1, 3, 1], [2, 0, 5], [3, 1, 1], [4, 0, 2]]],
    ),
    "slip": (counts, "a,b,c|2O,0,1|0,20,2|1,0,3", [[[0, 1], [20, 2], [0, 3]]]),
    "no header": (counts, "dax,20,0|wug,0,20", [[[20, 0], [0, 20]], [[0, 20]]]),
    "header of numbers": (points, "1,2|3,4|5,7", [[[1, 3, 5], [2, 4, 7]], [[3, 5], [4, 7]]]),
    "units": (points, "x,y|cm,kg|1,2|3,5", [[[1, 3], [2, 5]]]),
    "note": (points, "x,y|1,2|3,5|source,ours", [[[1, 3], [2, 5]]]),
    "point": (points, "x;y|1;850|2;1.020", [[[1, 2], [850, 1020]], [[1, 2], [850, 1.02]]]),
    "point by tabs": (
        points,
        "x\ty|1\t850|2\t1.021",
        [[[1, 2], [850, 1021]], [[1, 2], [850, 1.021]]],
    ),
    "comma": (points, 'x,y|1,850|2,"1,020"', [[[1, 2], [850, 1020]], [[1, 2], [850, 1.02]]]),
    "both marks": (points, "x;y|0,5;1.020,5|2;7", [[[0.5, 2], [1020.5, 7]]]),
    "millions": (points, 'x,y|0.5,"1,020,500.25"|2,7', [[[0.5, 2], [1020500.25, 7]]]),
    "mean and sd": (
        features,
        "c,f,g|a,0.1,1|b,0.2,0|c,0.7,0|M,0.33,0.33|SD,0.32,0.58",
        [
            [[0.1, 1], [0.2, 0], [0.7, 0]],
            [[0.1, 1], [0.2, 0], [0.7, 0], [0.33, 0.33], [0.32, 0.58]],
        ],
    ),
    "numbered places": (
        coordinates,
        "id,x,y|1,.5,2|2,3,1",
        [[[0.5, 2], [3, 1]], [[1, 0.5, 2], [2, 3, 1]]],
    ),
    "code": (ratings, RATED, [[1, 5, 7], [1, 5, 7, -99]]),
    "question texts": (
        observations,
        FOUR.replace("|", "|Which?,What colour?|", 1),
        [[[2, 0], [1, 1]], [[1, 0, 0], [0, 2, 0], [0, 1, 1]]],
    ),
    "count of objects": (
        observations,
        f"{FOUR}|Total,4",
        [[[2, 0], [1, 1]], [[2, 0, 0], [1, 1, 0], [0, 0, 1]]],
    ),
    "no group": (observations, f"{FOUR}|NA,red", [[[2, 0], [1, 1], [1, 0]]]),
    "frequencies": (observations, "group,c,Freq|a,x,9|a,y,1|b,x,1", [[[1, 1, 1, 1], [1, 0, 0, 1]]]),
    "identifiers": (
        observations,
        TWELVE,
        [[[6, 0], [0, 6]], [[1, 0] * 6 + [6, 0], [0, 1] * 6 + [0, 6]]],
    ),
    "two codes": (ratings, f"{RATED}|c,b,98", [[1, 5, 7], [1, 5, 7, -99, 98]]),
    "code among words": (
        observations,
        f"{FOUR}|b,#NULL!",
        [[[2, 0], [1, 1]], [[2, 0, 0], [1, 1, 1]]],
    ),
    "fixed trials": (
        counts,
        "p,ok,of,age|x,8,9,5|y,6,9,7|z,3,9,4",
        [[[8, 9, 5], [6, 9, 7], [3, 9, 4]]],
    ),
    "doses": (counts, "dose,a,b|0,3,7|5,6,1", [[[3, 7], [6, 1]], [[0, 3, 7], [5, 6, 1]]]),
    "long with no header": (
        features,
        "a,f|a,g|b,f|b,h",
        [[[1, 1, 0], [1, 0, 1]], [[1, 0, 0], [0, 1, 1]]],
    ),
    "no metric": (
        similarity,
        "a,b,.1|a,c,1.2|a,d,.9|b,c,.7|b,d,1.1|c,d,.15",
        [[1.2, 1.1, 0, 0.3], [1.31, 0.1, 1.2, 0.9]],
    ),
    "zero diagonal": (similarity, ",a,b,c|a,0,2,9|b,2,0,8|c,9,8,0", [[9, 7, 0], [9.7, 2, 9]]),
    "rated from 1": (similarity, ",a,b,c|a,1,1,7|b,1,1,6|c,7,6,1", [[6, 6, 0], [7.6, 1, 7]]),
    "heading": (similarity, "i,j,Dissimilarity|a,b,1|a,c,7|b,c,2", [[7, 6, 0], [7.6, 1, 7]]),
    "triangle": (similarity, ",a,b|b,2,|c,9,8", [[9, 7, 0], [9.7, 2, 9]]),
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_following_the_advice_gives_each_reading(doubt, tmp_path):
    read, text, readings = DOUBTS[doubt]
    (path := tmp_path / "a.csv").write_text(text.replace("|", "\n"))
    with pytest.raises(bi.InputError, match="--declare KEY=VALUE") as caught:
        read(path)
    advice = ADVICE.findall(str(caught.value))
    for (key, value), expected in zip(advice, readings, strict=True):
        np.testing.assert_allclose(read(bi.Declared(path, **{key: json.loads(value)})), expected)


@pytest.mark.parametrize(
    "text",
    [
        "g,class,form,n|a,u,x,9|a,u,y,1|a,v,x,2|a,v,y,0|b,u,x,1|b,u,y,3|b,v,x,0|b,v,y,4",
        "n,g,form|11,a,1|1,a,2|1,b,1|7,b,2",
        "g,form,n|a,x,9|a,x,2|a,y,1|b,x,1|b,y,7",
        "g,form,n,total|a,x,11,12|a,y,1,12|b,x,1,8|b,y,7,8",
    ],
)
def test_long_counts_are_not_taken_for_single_objects(text, tmp_path):
    (path := tmp_path / "a.csv").write_text(text.replace("|", "\n"))
    with pytest.raises(bi.InputError, match='give count="n"'):
        bi.Counts.from_observations(path, "g", ["form"])
    counted = bi.Counts.from_observations(path, "g", ["form"], count="n")
    assert counted.arrays[0].tolist() == [[11, 1], [1, 7]]


def test_a_comment_above_cells_that_spaces_separate(tmp_path):
    (path := tmp_path / "a.txt").write_text("# two rows here\nx y\n1   20\n2   45\n")
    assert points(path).tolist() == [[1, 2], [20, 45]]


def test_real_tables_raise_no_doubt(public_data):
    dative = public_data / "r-packages" / "dative.csv"
    assert len(bi.Counts.from_observations(dative, "Verb", "RealizationOfRecipient").groups) == 75
    zoo = bi.read_table(public_data / "r-packages" / "Zoo.csv")
    assert (
        len(
            bi.Counts.from_observations(
                public_data / "r-packages" / "Zoo.csv", "type", zoo.columns[1:-1]
            ).groups
        )
        == 7
    )
    for square in (
        *bi.datasets.han2024().similarity.values(),
        *bi.datasets.osherson1990().similarity.values(),
    ):
        unknown = square.mask(np.eye(len(square), dtype=bool))
        assert read_similarity(unknown).values[0, 1] == square.iloc[0, 1]
        with pytest.raises(bi.InputError, match="look like distances"):
            read_similarity(square.max(axis=None) - unknown)


def test_the_advice_on_sheets_errors_separators_and_columns(tmp_path, cli):
    path, frame = tmp_path / "a.xlsx", pd.DataFrame({"given": ["a", "#N/A"], "conclusion": "b"})
    with pd.ExcelWriter(path) as writer:
        for name in ("Data", "Notes"):
            frame.to_excel(writer, sheet_name=name, index=False)
    words = ["evaluate", path, "--prior", "tree", "--data", "(a,b);"]
    for message, declaration in [
        ('sheet="Data"', "sheet=Data"),
        ('missing=["#N/A"]', 'missing=["#N/A"]'),
        ("`columns`", "columns.given=premises"),
    ]:
        assert message in (error := cli(*words).err) and "--declare arguments.KEY" in error
        words += ["--declare", f"arguments.{declaration}"]
    assert cli(*words).out.splitlines()[2].startswith('"","b",0.5')
    (path := tmp_path / "b.csv").write_text("premises|conclusion\na|b\n")
    words[1:2], words[6:] = [path], []
    assert "`separator`" in cli(*words).err
    assert cli(*words, "--declare", "arguments.separator=|").code == 0


@pytest.mark.parametrize(
    ("read", "text", "expected"),
    [
        (counts, "p,hits,misses|x,3,7|y,1,9|z,4,6", [[3, 7], [1, 9], [4, 6]]),
        (counts, "p,a,b|x,10,10|y,10,10|new,1,0", [[10, 10], [10, 10], [1, 0]]),
        (counts, "p,a,b|x,10,0|y,7,0", [[10, 0], [7, 0]]),
        (counts, "p,size,n|all,3,1|mean,0,2", [[3, 1], [0, 2]]),
        (coordinates, "dog,bite|poodle,1|collie,2|shepherd,3", [[1], [2], [3]]),
        (points, "x,y|0,0|1,2|2,4|3,6", [[0, 1, 2, 3], [0, 2, 4, 6]]),
        (points, "x,y|1,1.125|2,2|3,3.375", [[1, 2, 3], [1.125, 2, 3.375]]),
        (similarity, ",a,b,c|a,1,0,0|b,0,1,.5|c,0,.5,1", [1, 0, 0]),
        (similarity, "a,b,.7|a,c,.6|b,c,.65", [1, 0.7, 0.6]),
    ],
)
def test_what_only_looks_doubtful_is_read(read, text, expected, tmp_path):
    (path := tmp_path / "a.csv").write_text(text.replace("|", "\n"))
    np.testing.assert_allclose(read(path), expected)


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ({"holds": "distance"}, "Did you mean 'distances'"),
        ({"holds": "distances"}, "counts cannot be a table that holds distances"),
        ({"missing": -99}, r"must be a list, such as \[-99\]"),
        ({"separator": "||"}, "one character"),
        ({"header_rows": -1}, "header_rows must be"),
        ({"columns": ["a"]}, "has 2 columns"),
        ({"columns": {"a": "b"}}, "appears twice"),
        ({"skip_columns": ["c"]}, "no column 'c'"),
    ],
)
def test_a_bad_declaration_is_named(declaration, message):
    with pytest.raises(bi.InputError, match=message):
        counts(bi.Declared(pd.DataFrame({"a": [1], "b": [2]}), **declaration))
