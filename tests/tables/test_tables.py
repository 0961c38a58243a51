import numpy as np
import pandas as pd
import pytest

import bayesind as bi
from bayesind.tables import open_table

CLEAN = "name,x,y\nnaïve,1.5,2\nNA,-0.25,3\n007,4,5\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
AWKWARD = ["NA", "no", "null", "007", "naïve", "=1+1", "<b>", "'=x", "-a", "@b", 'a,"b"', "#N/A"]


def saved(tmp_path, content, name="table.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        SEMICOLONS,
        "Results, 1996\n" + SEMICOLONS,
        "Results\n\n" + CLEAN,
        "Results,,\n,,\n" + CLEAN,
        "# made by, for, and with; us\n# today\n" + CLEAN,
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",,\n"),
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
        CLEAN.replace("name,x,y", " Name , X,Y "),
        ",name,x,y\n0,naïve,1.5,2\n1,NA,-0.25,3\n2,007,4,5\n",
        '"","name","x","y"\n"1","naïve",1.5,2\n"2","NA",-0.25,3\n"3","007",4,5\n',
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    names, table = open_table(saved(tmp_path, content), "data").labelled()
    assert names == ["naïve", "NA", "007"]
    assert table.cells.shape == (3, 2)
    values = table.numbers([table.column("x"), table.column("y")])
    np.testing.assert_array_equal(values, [[1.5, 2], [-0.25, 3], [4, 5]])


def test_semicolons_inside_cells_are_not_the_separator(tmp_path):
    path = saved(tmp_path, "Study 1\npremises,conclusion\n" + "cow;horse;pig,sheep\n" * 40)
    assert bi.read_table(path).iloc[-1].tolist() == ["cow;horse;pig", "sheep"]


@pytest.mark.parametrize("premises", [1, 4, 9])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_generated_arguments_saved_by_pandas(tmp_path, premises, separator):
    frame = bi.generate_arguments([f"c{i}" for i in range(24)], premises, 200)
    frame.to_csv(tmp_path / "a.csv", sep=separator, index=False)
    pd.testing.assert_frame_equal(bi.read_table(tmp_path / "a.csv"), frame)


def test_a_single_column_of_arguments(tmp_path):
    path = saved(tmp_path, "argument\ncow; pig -> horse\n")
    assert bi.read_table(path).to_dict("list") == {"argument": ["cow; pig -> horse"]}


def test_an_unnamed_column_of_identifiers_is_not_lost(tmp_path):
    path = saved(tmp_path, ",a,b\n3,1,0\n1,0,1\n2,1,1\n")
    assert open_table(path, "data").labelled()[0] == ["3", "1", "2"]
    assert bi.read_table(path)[""].tolist() == ["3", "1", "2"]


def test_a_filtered_frame_keeps_its_column_of_names():
    frame = pd.DataFrame({"name": ["a", "b"], "x": [1, 2]}, [4, 2])
    assert open_table(frame, "data").labelled()[0] == ["a", "b"]


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    path = saved(tmp_path, "old")
    path.chmod(0o600)
    bi.write_table(pd.DataFrame({"a": [1]}), path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_truth_words_are_numbers(tmp_path):
    table = open_table(saved(tmp_path, "a,b,c\nTRUE,yes,1\nFalse,No,0\n"), "data")
    np.testing.assert_array_equal(table.numbers(), [[1, 1, 1], [0, 0, 0]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no table"),
        ("1,2\n3,4\n", "row 1 holds numbers and not names"),
        ("a,5,5\nb,3,4\n", "Add a header row"),
        ("x,y\n1,2\n3,4,5\n", "row 3 has more cells"),
        ("x,y\n" + "1,2\n" * 99 + "3,4,5\n", "row 101 has more cells"),
        ("x,X\n1,2\n", "'x', 'X' appears twice"),
        ("Title\nx,y\n\n1,two\n", "row 4, column 'y': 'two' is not a number"),
        ("x,y\n1,\n", "row 2, column 'y' is empty"),
        ('x,y\n1,"1,234"\n', "thousands separator"),
        ('x,y\n1,"2\n3,4\n', "unclosed quote"),
        (b"\x00\x01\x81\x8d", "not text"),
    ],
)
def test_a_bad_file_is_refused_with_the_place(tmp_path, content, message):
    with pytest.raises(bi.InputError, match=message):
        open_table(saved(tmp_path, content), "data").numbers()


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_names_and_numbers_come_back_unchanged(tmp_path, suffix):
    frame = pd.DataFrame({"=name": AWKWARD, "value": np.linspace(-1, 1.75, len(AWKWARD))})
    frame.loc[2, "value"] = np.nan
    bi.write_table(frame, tmp_path / f"table{suffix}")
    pd.testing.assert_frame_equal(bi.read_table(tmp_path / f"table{suffix}"), frame)


def test_a_named_index_in_parquet_is_kept(tmp_path):
    pd.DataFrame({"x": [1, 2]}, pd.Index([7, 3], name="group")).to_parquet(tmp_path / "a.parquet")
    assert bi.read_table(tmp_path / "a.parquet").to_dict("list") == {"group": [7, 3], "x": [1, 2]}


def test_a_formula_stays_text_for_a_spreadsheet(tmp_path):
    import openpyxl

    frame = pd.DataFrame({"name": ["=1+1"]})
    bi.write_table(frame, tmp_path / "a.csv")
    bi.write_table(frame, tmp_path / "a.xlsx")
    assert (tmp_path / "a.csv").read_text().splitlines()[1] == '"\'=1+1"'
    assert openpyxl.load_workbook(tmp_path / "a.xlsx").active["A2"].data_type == "s"


def test_identifiers_that_look_like_numbers_stay_text(tmp_path):
    path = saved(
        tmp_path, 'a,b,c,d,e,f\n007,1.1,12345678901234567890,2E3,"1,2",0.50\n8,1.10,1,4,5,2\n'
    )
    assert bi.read_table(path).iloc[0].tolist() == [
        "007",
        "1.1",
        "12345678901234567890",
        "2E3",
        "1,2",
        0.5,
    ]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = saved(tmp_path, "old", "table.xlsx")
    with pytest.raises(bi.InputError, match="control characters"):
        bi.write_table(pd.DataFrame({"name": ["\x01"]}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
