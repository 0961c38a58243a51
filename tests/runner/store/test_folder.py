import datetime
import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import bayesind as bi
from bayesind.runner.job import Outcome
from tests.runner.toy import ToyJob, draws_of

NAMES = 'names = ["a", "b"]\n'
STORED = Path(__file__).parents[1] / "format-1"


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_run_folder_holds_the_whole_record(run):
    Path("names.csv").write_text("name\na\nb\n")
    done = run('names = "names.csv"\nsample = true', overrides={"seed": 5}, figures=True)
    shown = {path.as_posix()[4:] for path in contents("out")}
    assert {name for name in shown if not name.startswith((".", "cells/"))} == {
        *("manifest.json", "config.toml", "report.html", "inputs/names.csv", "draws/0.nc"),
        *(f"tables/{name}.{kind}" for name in ("values", "totals") for kind in ("csv", "arrow")),
        *("figures/each-value.png", "figures/each-value.svg"),
    }
    manifest = json.loads(Path("out/manifest.json").read_text())
    assert manifest["format"] == 1
    assert manifest["inputs"] == {"inputs/names.csv": hashlib.sha256(b"name\na\nb\n").hexdigest()}
    assert manifest["seeds"] == {"seed": [5]}
    assert manifest["environments"][0]["versions"]["numpy"] == np.__version__
    assert manifest["environments"][0]["device"]
    assert manifest["times"]["started"] <= manifest["times"]["finished"]
    assert done.config["seed"] == 5
    assert '# spread = "narrow"' in Path("out/config.toml").read_text()
    assert done.draws().identical(draws_of(done.table["value"].to_numpy()))


def test_a_colleague_can_repeat_a_run_from_its_folder_alone(run, ran):
    for folder, offset in (("data/a", "1"), ("data/b", "2")):
        Path(folder).mkdir(parents=True)
        Path(folder, "offset.txt").write_text(offset)
    first = run(
        NAMES + "shift.kind = 'offsets'\n"
        "sweep.shift.offsets = ['data/a/offset.txt', 'data/b/offset.txt']",
        overrides={"rate": 3},
    )
    shutil.rmtree("data")
    shutil.move("out", "sent")
    assert_frame_equal(bi.run_config("sent/config.toml", "again", figures=False).table, first.table)
    ran.clear()
    assert_frame_equal(bi.run_config("sent/config.toml", "sent", figures=False).table, first.table)
    assert not ran


@pytest.mark.parametrize("rows", [0, 3, 120_000])
def test_tables_come_back_with_their_names_dtypes_and_values(run, monkeypatch, rows):
    frame = pd.DataFrame(
        {
            "=name": ["007", "NA", ""],
            "": ["=1+1", None, "'=1"],
            1: [1.0, 2.0, -0.0],
            "odd": [np.nan, -np.inf, 5e-324],
            "small": np.array([1, 2, 3], np.int8),
            "large": np.array([2**63 + 1, 0, 1], np.uint64),
            "single": np.array([0.1, 0.2, 0.3], np.float32),
            "truth": [True, False, True],
            "nullable": pd.array([1, None, 2**60 + 1], "Int64"),
            "maybe": pd.array([True, None, False], "boolean"),
            "status": pd.Categorical(["ok", "ok", None], ["ok", "impossible"], ordered=True),
            "objects": pd.Series(["a", None, "c"], dtype=object),
            "string": pd.array(["a", None, "c"], "string"),
            "when": pd.to_datetime(["2020-01-01"] * 3).as_unit("s"),
            "zoned": pd.to_datetime(["2020-01-01"] * 3, utc=True),
            "day": [datetime.date(2020, 1, 1)] * 3,
        }
    )
    if rows > 3:
        frame = frame[["=name", 1, "odd", "status"]]
    frame = frame.take(np.arange(rows) % 3).reset_index(drop=True)
    monkeypatch.setattr(ToyJob, "run", lambda job: Outcome({"../A b": frame, "a B": frame[:1]}))
    monkeypatch.delattr(ToyJob, "display")
    tables = run(NAMES).tables
    assert list(tables) == ["../A b", "a B"]
    assert_frame_equal(tables["../A b"], frame, check_exact=True)
    assert len(list(Path("out/tables").glob("*.csv"))) == 2


def test_a_folder_or_file_of_the_users_is_refused_and_left_alone(run, ran):
    Path("mine").mkdir()
    Path("mine/manifest.json").write_text('{"format": 1}')
    before = contents("mine")
    for out in ("mine", ".", "mine/manifest.json", "mine/manifest.json/below"):
        with pytest.raises(bi.InputError, match="Name a new or empty folder"):
            run(NAMES, out)
    assert contents("mine") == before
    assert not ran
    with pytest.raises(bi.InputError, match="not a run folder"):
        bi.load_run("mine")


def test_files_that_the_user_adds_survive_and_outdated_results_go(run):
    run(NAMES + "sample = true")
    mine = [Path("out", name) for name in ("notes.txt", "tables/mine.csv", "draws/7.nc", "cells/x")]
    for path in mine:
        path.write_text("mine")
    run(NAMES + "rate = 2")
    assert [path.read_text() for path in mine] == ["mine"] * 4
    assert not Path("out/draws/0.nc").exists()


@pytest.mark.parametrize("name", ["tables/values.csv", "config.toml", "report.html"])
def test_a_result_that_the_user_edited_is_not_replaced(run, ran, name):
    run(NAMES)
    Path("out", name).write_text("mine")
    with pytest.raises(bi.InputError, match=f"your own version of '{name}'"):
        run(NAMES + "rate = 2")
    assert Path("out", name).read_text() == "mine"
    assert len(ran) == 1
    Path("out", name).unlink()
    run(NAMES)
    assert Path("out", name).exists()
    assert len(ran) == 1


def test_a_users_file_is_not_replaced_by_a_new_result_of_its_name(run):
    before = run(NAMES).table
    Path("out/draws").mkdir()
    Path("out/draws/0.nc").write_text("mine")
    with pytest.raises(bi.InputError, match=r"your own version of 'draws/0\.nc'"):
        run(NAMES + "sample = true\nrate = 2")
    assert Path("out/draws/0.nc").read_text() == "mine"
    with pytest.warns(UserWarning, match="earlier results"):
        assert_frame_equal(bi.load_run("out").table, before)


def test_a_result_cannot_be_the_input_of_the_run_that_replaces_it(run):
    run(NAMES)
    with pytest.raises(bi.InputError, match="is an input, and would be replaced"):
        run('names = "out/tables/values.csv"')


def test_another_studys_results_are_not_replaced_by_accident(study):
    bi.run_config(study(NAMES, "a/study.toml"), figures=False)
    with pytest.raises(bi.InputError, match="run of another config"):
        bi.run_config(study(NAMES + "rate = 2", "b/study.toml"))
    Path("runs/study/.bayesind/attempt.json").write_text('{"model": "curve"}')
    with pytest.raises(bi.InputError, match="run of the model 'curve'"):
        bi.run_config("b/study.toml", "runs/study")


def test_two_mappings_do_not_share_a_default_folder(ran):
    runs = [bi.run_config({"model": "toy", "names": [name]}, figures=False) for name in "aba"]
    assert [bi.load_run(run.path).table["name"][0] for run in runs] == ["a", "b", "a"]
    assert len(ran) == 2


def test_damage_and_later_formats_are_named(run):
    run(NAMES)
    Path("out/tables/values.arrow").write_bytes(b"")
    with pytest.raises(bi.InputError, match=r"values\.arrow has changed"):
        bi.load_run("out")
    for name in ("manifest.json", ".bayesind/attempt.json"):
        Path("out", name).write_text('{"format": 2}')
    for attempt in (lambda: bi.load_run("out"), lambda: run(NAMES)):
        with pytest.raises(bi.InputError, match=r"format 2.*Upgrade"):
            attempt()


def test_an_open_run_does_not_take_draws_from_a_later_one(run):
    first = run(NAMES + "sample = true")
    with pytest.raises(bi.InputError, match="has no draws"):
        run(NAMES).draws()
    with pytest.raises(bi.InputError, match="now holds other results"):
        first.draws()


def test_a_stored_folder_of_format_1_still_opens():
    done = bi.load_run(STORED)
    values = [np.random.default_rng(seed).random(2) for seed in (0, 1)]
    expected = {"seed": [0, 0, 1, 1], "name": ["007", "=1+1"] * 2, "value": np.concat(values)}
    assert_frame_equal(done.table, pd.DataFrame(expected))
    assert done.draws(1).identical(draws_of(values[1]))
    assert done.config["sweep"] == {"seed": [0, 1]}
    assert done.notes == ["Values are made up."]
    assert "0.6370" in repr(done)
