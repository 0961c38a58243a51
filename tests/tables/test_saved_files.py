"""Made-up files in the forms that other programs write, through the command line and Python."""

import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import bayesind as bi

FILES = Path(__file__).parent / "files"
TWO = ["cow -> horse", "cow -> wolf"]


@pytest.fixture
def printed(cli, monkeypatch):
    """The table that a command prints, run among the sample files."""
    monkeypatch.chdir(FILES)

    def run(words):
        result = cli(*words.split())
        assert result.code == 0, result.err
        return pd.read_csv(io.StringIO(result.out))

    return run


@pytest.fixture
def refused(cli, monkeypatch):
    monkeypatch.chdir(FILES)

    def run(words):
        result = cli(*words.split())
        assert (result.code, result.out) == (2, "")
        return result.err

    return run


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("pairwise --data distances_zero_diagonal.csv --declare holds=distances", [0.558, 0.501]),
        (
            "tree_from_similarity --data distances_pairs_headed_distance.csv "
            "--declare holds=distances",
            [0.812, 0.568],
        ),
        ("tree --data nexus_tree.nex --set rate=1", [0.870]),
        ("tree --data rounding_negative_branch.nwk --set rate=0.001", [0.774]),
        ("pairwise --data float32_asymmetry.csv", [0.5676]),
        ("pairwise --data r_write_table_tabs.tsv", [0.5665]),
        ("pairwise --data r_write_table_default_spaces.txt", [0.5665]),
        ("features --data feature_norms_long.csv", [0.5, 0]),
    ],
)
def test_strengths(printed, options, expected):
    strength = printed(f"evaluate two_arguments.csv --prior {options}").strength
    digits = len(str(expected[0])) - 2
    np.testing.assert_allclose(
        strength[: len(expected)], expected, atol=0.5 * 10 ** -max(digits, 3)
    )


@pytest.mark.parametrize("data", ["distances_zero_diagonal", "distances_pairs_headed_distance"])
@pytest.mark.parametrize(
    "kind",
    [
        *("pairwise", "tree_from_similarity", "clusters", "neighbourhoods", "gaussian"),
        *("max_similarity", "sum_similarity", "similarity_coverage"),
    ],
)
def test_every_consumer_refuses_distances_from_a_file_or_a_frame(refused, kind, data):
    assert "look like distances" in refused(
        f"evaluate two_arguments.csv --prior {kind} --data {data}.csv"
    )
    constructor = getattr(bi.priors, kind, None) or getattr(bi.baselines, kind)
    with pytest.raises(bi.InputError, match="look like distances"):
        constructor(bi.read_table(f"{data}.csv"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("evaluate error_cell.xlsx --prior tree --data nexus_tree.nex", "cell A3 holds the error"),
        ("curve semicolons_point_thousands.csv", "row 4, column 'y': '1.020' may hold a thousands"),
        ("curve point_thousands_blames_wrong_cell.csv", "'1.020,5' has a thousands separator"),
        (
            "overhypothesis qualtrics_three_header_rows.csv --observations --group Q1",
            "header_rows=3",
        ),
        ("overhypothesis successes_and_size.csv", 'trials="size"'),
        ("overhypothesis counts_names_last.csv", 'group="bag" (--group)'),
    ],
)
def test_messages(refused, words, message):
    assert message in refused(words)


def test_merged_cells_fill_their_range(printed):
    result = printed("evaluate merged_premises.xlsx --prior tree --data nexus_tree.nex")
    assert result.premises.tolist() == ["cow", "cow"]


def test_a_merged_title_is_no_header_and_a_formula_needs_a_value(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    for row in (["Study 2"], ["premises", "conclusion"], ["cow", "horse"]):
        book.active.append(row)
    book.active.merge_cells("A1:B1")
    book.save(path)
    assert bi.read_table(path).to_dict("list") == {"premises": ["cow"], "conclusion": ["horse"]}
    book.active.append(["=A3", "wolf"])
    book.save(path)
    with pytest.raises(bi.InputError, match="cell A4 is a formula with no stored value"):
        bi.read_table(path)


def test_declared_thousands(printed):
    words = "curve semicolons_point_thousands.csv --max-degree 1 --predict 6 --declare decimal=,"
    assert printed(words).least_squares.iloc[-1] == pytest.approx(1289)


def test_counts_as_declared(printed):
    def alpha(counts):
        return pytest.approx(bi.fit_overhypothesis(counts).alpha["mean"].item())

    survey = "qualtrics_three_header_rows.csv --observations --group Q1 --declare header_rows=3"
    for words, counts in [
        (survey, [[2, 0], [0, 2], [1, 0]]),
        ("successes_and_size.csv --successes incidence --trials size", [[7, 3], [9, 1], [8, 2]]),
        ("successes_and_size.csv --declare holds=counts", [[7, 10], [9, 10], [8, 10]]),
        ("counts_names_last.csv --group bag", [[3, 1], [0, 4]]),
    ]:
        assert printed(f"overhypothesis {words}")["mean"].item() == alpha(counts)


def test_the_rats_as_trials(public_data):
    path = public_data / "rats" / "rat-tumors.csv"
    with pytest.raises(bi.InputError, match='successes="y" and trials="K"'):
        bi.fit_overhypothesis(path, rate=1)
    counts = bi.Counts.from_trials(path, successes="y", trials="K")
    np.testing.assert_array_equal(counts.arrays[0], bi.datasets.rat_tumours())


def test_the_dative_verbs_as_long_counts(public_data, tmp_path, cli):
    dative = pd.read_csv(public_data / "r-packages" / "dative.csv")
    long = dative.value_counts(["Verb", "RealizationOfRecipient"]).rename("n").reset_index()
    long.to_csv(path := tmp_path / "long.csv", index=False)
    for more in ([], ["--observations"], ["--values", "RealizationOfRecipient"]):
        assert 'count="n"' in cli("overhypothesis", path, "--group", "Verb", *more).err
    result = cli("overhypothesis", path, "--group", "Verb", "--count", "n", "--rate", 1)
    assert pd.read_csv(io.StringIO(result.out))["mean"].item() == pytest.approx(1.535, abs=5e-4)


def test_hans_premises_are_read_as_python_printed_them(public_data):
    data = bi.datasets.han2024()
    rated = bi.read_table(public_data / "han2024" / "aggregated_human_ratings.csv")
    birds = rated.query("domain == 'Birds' and conclusion == 'All birds' and not is_control")
    prior = bi.priors.tree_from_similarity(data.similarity["birds"])
    assert (bi.evaluate(prior, birds, groups=data.groups).status == "ok").all()


def test_na_among_observations_is_a_gap(tmp_path, cli):
    (tmp_path / "r.csv").write_text(
        '"","group","size"\n"1","a",1\n"2","a",NA\n"3","b",2\n"4","b",2\n'
    )
    for source in (tmp_path / "r.csv", bi.read_table(tmp_path / "r.csv")):
        assert bi.Counts.from_observations(source).arrays[0].tolist() == [[1, 0], [0, 2]]
    result = cli("overhypothesis", tmp_path / "r.csv", "--observations", "--rate", 1)
    expected = bi.fit_overhypothesis([[1, 0], [0, 2]], rate=1).alpha["mean"].item()
    assert pd.read_csv(io.StringIO(result.out))["mean"].item() == pytest.approx(expected)


@pytest.mark.parametrize("separator", ["\t", ";"])
def test_read_table_changes_no_argument(tmp_path, separator):
    text = "premises|conclusion|seen|score\n50,20|30|True|0,5\n6,60|20|False|1,25\n"
    (path := tmp_path / "a.tsv").write_text(text.replace("|", separator))
    prior, frame = bi.priors.table([6, 20, 30, 50, 60], np.sin(np.arange(32))), bi.read_table(path)
    pd.testing.assert_series_equal(
        bi.evaluate(prior, frame).strength, bi.evaluate(prior, path).strength
    )
    assert frame.seen.dtype == bool
    assert frame.score.tolist() == [0.5, 1.25]


def test_another_format_is_refused_by_name(tmp_path, cli):
    (tmp_path / "a.jsonl").write_text('{"x": 1, "y": 2}\n')
    assert ".jsonl files cannot be read" in cli("curve", tmp_path / "a.jsonl").err


def test_a_frames_layout_is_taken_as_given():
    counts = pd.DataFrame({"a": [1, 2, 3, 4, 5], "b": [2, 2, 9, 4, 7], "n": [3, 4, 12, 8, 12]})
    np.testing.assert_array_equal(bi.Counts.of(counts).arrays[0], counts)
    features = pd.DataFrame({"f": [0.1, 0.2, 0.6, 0.3], "g": 1}, ["kind", "nice", "rude", "mean"])
    assert bi.priors.features(features).categories[-1] == "mean"


def test_ratings_with_codes_other_names_and_printed_tuples(tmp_path):
    rows = ["\"('cow', 'horse')\",wolf,2", "\"('cow',)\",horse,6", "['wolf'],cow,1", "cow,wolf,-99"]
    (path := tmp_path / "r.csv").write_text("\n".join(["given,asked,answer", *rows]))
    names = {"given": "premises", "asked": "conclusion", "answer": "rating"}
    options = {"missing": [-99], "columns": names}
    tree = bi.priors.tree(FILES / "nexus_tree.nex")
    for source in (bi.Declared(path, **options), bi.read_table(path, **options)):
        fitted = bi.fit_ratings(lambda _: tree, {}, source).predictions
        assert fitted.premises.tolist() == ["cow; horse", "cow", "wolf"]
        assert fitted.rating.tolist() == [2, 6, 1]


def test_declarations_in_a_config_are_kept_with_the_run(tmp_path):
    config = {
        "model": "induction",
        "arguments": {"file": FILES / "two_arguments.csv", "footer_rows": 1},
        "prior": {
            "kind": "pairwise",
            "similarity": {"file": FILES / "distances_zero_diagonal.csv", "holds": "distances"},
        },
    }
    first = bi.run_config(config, tmp_path / "a", figures=False)
    again = bi.run_config(first.path / "config.toml", tmp_path / "b", figures=False)
    assert first.table.strength.item() == again.table.strength.item()
    assert first.table.strength.item() == pytest.approx(0.558, abs=5e-4)
