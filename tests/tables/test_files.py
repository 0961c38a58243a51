"""Every kind of input, saved in each of the ways that people save files, gives one result."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

import bayesind as bi
from bayesind.ratings.reading import read_ratings
from bayesind.runner.config.validation import build_job
from bayesind.runner.job import run_job

NAMES = ["cow", "naïve", "pig"]
ARGUMENTS = ["cow -> naïve", "pig; not cow -> naïve"]


def any_prior():
    return bi.priors.table(NAMES, np.sin(np.arange(8)))


def strengths(constructor):
    return lambda path: bi.evaluate(constructor(path).to_table(), ARGUMENTS).strength


def curve(path):
    return next(iter(run_job(build_job("curve", {"data": path})).tables.values())).sse


def ratings(path):
    read = read_ratings(path, "rating", None)
    return bi.evaluate(any_prior(), path).strength * read.values


INPUTS = {
    "arguments": (
        [["premises", "conclusion"], ["cow; pig", "naïve"], ["not naïve; cow", "pig"]],
        lambda path: bi.evaluate(any_prior(), path).strength,
    ),
    "groups": (
        [["group", "category"], ["farm", "cow"], ["farm", "naïve"]],
        lambda path: bi.evaluate(any_prior(), ["pig -> farm"], groups=path).strength,
    ),
    "features": (
        [
            ["animal", "big", "tame"],
            ["cow", True, 0.5],
            ["naïve", False, 0.25],
            ["pig", True, 0.75],
        ],
        strengths(bi.priors.features),
    ),
    "hypotheses": (
        [
            [*NAMES, "prior"],
            [True, True, False, 0.5],
            [False, True, True, 0.2],
            [True, False, True, 0.3],
        ],
        strengths(bi.priors.hypotheses),
    ),
    "similarity": (
        [["name", *NAMES], ["cow", 1, 0.9, 0.2], ["naïve", 0.9, 1, 0.5], ["pig", 0.2, 0.5, 1]],
        strengths(bi.priors.pairwise),
    ),
    "pairs": (
        [["a", "b", "value"], ["cow", "naïve", 0.9], ["cow", "pig", 0.2], ["pig", "naïve", 0.5]],
        strengths(bi.priors.pairwise),
    ),
    "counts": (
        [["bag", "black", "white"], ["naïve", 5, 0], ["second", 1, 4]],
        lambda path: bi.fit_overhypothesis(path).alpha["mean"],
    ),
    "observations": (
        [["group", "shape"], ["dax", "naïve"], ["dax", "naïve"], ["wug", "round"]],
        lambda path: bi.fit_overhypothesis(bi.Counts.from_observations(path, "group")).alpha[
            "mean"
        ],
    ),
    "points": ([["x", "y"], *([x + 0.5, round(np.sin(x), 2)] for x in range(6))], curve),
    "ratings": (
        [
            ["premises", "conclusion", "rating"],
            ["cow", "naïve", 1.5],
            ["pig", "cow", 4.25],
            ["pig; cow", "naïve", 3.5],
        ],
        ratings,
    ),
}


def text(rows, separator=",", decimal=".", truth=("0", "1"), ending="\n"):
    def cell(value):
        if isinstance(value, bool):
            return truth[value]
        return value if isinstance(value, str) else str(value).replace(".", decimal)

    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, lineterminator=ending).writerows(
        map(cell, row) for row in rows
    )
    return stream.getvalue()


def indexed(rows, first):
    return text([["", *rows[0]], *([first + at, *row] for at, row in enumerate(rows[1:]))])


def workbook(rows):
    stream = io.BytesIO()
    blank = [None] * len(rows[0])
    pd.DataFrame([["A title", *blank[1:]], blank, *rows]).to_excel(
        stream, header=False, index=False
    )
    return stream.getvalue()


VARIANTS = {
    "byte-order mark": lambda rows: text(rows).encode("utf-8-sig"),
    "UTF-16": lambda rows: text(rows, "\t").encode("utf-16"),
    "Windows-1252": lambda rows: text(rows).encode("cp1252"),
    "CRLF": lambda rows: text(rows, ending="\r\n"),
    "tabs": lambda rows: text(rows, "\t"),
    "semicolons and decimal commas": lambda rows: text(rows, ";", ","),
    "title": lambda rows: "Study 2\n\n" + text(rows),
    "comments": lambda rows: "# From the lab, in May\n# second wave\n" + text(rows),
    "empty rows": lambda rows: text(rows, ending="\n\n") + "," * len(rows[0]),
    "empty columns": lambda rows: text([row[0], "", *row[1:], ""] for row in rows),
    "headers": lambda rows: text([[f" {name.upper()} " for name in rows[0]], *rows[1:]]),
    "index of pandas": lambda rows: indexed(rows, 0),
    "index of R": lambda rows: indexed(rows, 1),
    "TRUE and FALSE": lambda rows: text(rows, truth=("FALSE", "TRUE")),
    "yes and no": lambda rows: text(rows, truth=("no", "yes")),
    "xlsx": workbook,
}


def saved(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("kind", INPUTS)
def test_every_variant_gives_the_clean_files_result(kind, tmp_path):
    rows, result = INPUTS[kind]
    clean = result(saved(tmp_path / "clean.csv", text(rows)))
    assert np.isfinite(clean).all()
    for name, variant in VARIANTS.items():
        path = saved(tmp_path / f"{name}.{'xlsx' if name == 'xlsx' else 'csv'}", variant(rows))
        np.testing.assert_array_equal(result(path), clean, err_msg=name)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_trees_and_configs_from_windows(encoding, tmp_path):
    tree = "((cow:0.2,\r\n'naïve':0.2):0.5,pig:0.7);\r\n"
    config = 'model = "induction"\r\narguments = ["cow -> naïve"]\r\n'
    config += 'prior = { kind = "tree", newick = "t.nwk", rate = 1 }\r\n'
    saved(tmp_path / "t.nwk", tree.encode(encoding))
    run = bi.run_config(
        saved(tmp_path / "c.toml", config.encode(encoding)), tmp_path / "run", figures=False
    )
    assert run.table.strength.item() == pytest.approx(0.8351600230)


def test_an_option_that_would_be_ignored_is_refused(cli, tmp_path):
    counts = saved(tmp_path / "a.csv", text(INPUTS["counts"][0]))
    assert "given twice" in cli("overhypothesis", counts, "--rate", 5, "--set", "rate=2").err
    assert "is for kinds" in cli("overhypothesis", counts, "--set", "concentration=2").err
