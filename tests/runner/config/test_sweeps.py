import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import bayesind as bi
from bayesind.runner.config import sweep
from bayesind.runner.job import Outcome
from bayesind.runner.reuse import reuse
from tests.runner.toy import ToyJob

NAMES = 'names = ["a", "b"]\n'
TWO_FILES = NAMES + (
    "[sweep]\nseed = [0, 1]\n"
    "[cases.near]\nshifts.any = {kind = 'offsets', offsets = 'near.txt'}\n"
    "[cases.far]\nshifts.any = {kind = 'offsets', offsets = 'far.txt'}\n"
)


def test_a_sweep_is_the_loop_that_one_would_write(run):
    done = run(
        NAMES + "shift.kind = 'flat'\n[sweep]\nshift.level = [0, 0.5]\nseed = [3, 4]\n"
        "[cases.slow]\n[cases.fast]\nrate = 2"
    )
    rows = [
        (case, level, seed, name, rate * value + level)
        for case, rate in (("slow", 1), ("fast", 2))
        for level in (0, 0.5)
        for seed in (3, 4)
        for name, value in zip("ab", np.random.default_rng(seed).random(2), strict=True)
    ]
    expected = pd.DataFrame(rows, columns=["case", "shift.level", "seed", "name", "value"])
    assert_frame_equal(done.table, expected, check_exact=True)
    assert_frame_equal(bi.read_table("out/tables/values.csv"), expected, check_exact=True)
    assert len(done.tables["totals"]) == len(done.cells) == 8
    assert done.manifest["seeds"] == {"seed": [3, 4]}


def test_mixed_values_lists_and_files_become_text_labels(run):
    Path("data").mkdir()
    for name in "xy":
        Path(f"data/{name}.csv").write_text("name\na\n")
    done = run("[sweep]\nnames = ['data/x.csv', 'data/y.csv']\nspread = ['wide', 0.5]")
    assert done.table["names"].tolist() == ["x.csv", "x.csv", "y.csv", "y.csv"]
    assert done.table["spread"].tolist() == ["wide", "0.5"] * 2
    done = run("[sweep]\nnames = [['a', 'b'], {size = 1}]")
    assert done.cells["names"].tolist() == ["[a, b]", "size = 1"]


def test_cells_may_differ_in_their_tables_and_columns(run, monkeypatch):
    outcomes = [
        {"main": pd.DataFrame({"seed": [10], "n": [1]})},
        {"main": pd.DataFrame({"seed": [], "n": []}), "extra": pd.DataFrame({"x": [5]})},
        {"main": pd.DataFrame({"seed": [30], "n": [3], "only": ["z"]})},
    ]
    monkeypatch.setattr(ToyJob, "run", lambda job: Outcome(outcomes[job.seed]))
    monkeypatch.delattr(ToyJob, "display")
    done = run(NAMES + "sweep.seed = [0, 1, 2]")
    expected = {"seed_swept": [0, 2], "seed": [10, 30], "n": [1, 3], "only": [None, "z"]}
    assert_frame_equal(done.table, pd.DataFrame(expected))
    assert done.tables["extra"].to_dict("list") == {"seed": [1], "x": [5]}


def test_running_again_computes_and_writes_nothing(run, ran):
    first = run(NAMES + "sweep.seed = [0, 1]")
    written = Path("out/report.html").stat().st_ino
    again = run(NAMES + "sweep.seed = [0, 1]")
    assert len(ran) == 2
    assert Path("out/report.html").stat().st_ino == written
    assert_frame_equal(first.table, again.table)


def test_only_new_settings_are_computed(run, ran):
    run(NAMES + "sweep.seed = [0, 1]")
    done = run(NAMES + "title = 'New'\nrate = 1\nsweep.seed = [2, 1]")
    assert [job.seed for job in ran] == [0, 1, 2]
    assert done.cells["seed"].tolist() == [2, 1]
    assert "<h1>New</h1>" in Path("out/report.html").read_text()
    run(NAMES + "rate = 1.0000000000000002\nsweep.seed = [2, 1]")
    assert len(ran) == 5


def test_a_changed_file_recomputes_exactly_the_cells_that_read_it(run, ran):
    near, far = Path("near.txt"), Path("far.txt")
    near.write_text("10")
    far.write_text("20")
    before = run(TWO_FILES).table
    ran.clear()
    stamp = far.stat()
    far.write_text("30")
    os.utime(far, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))  # only the contents tell
    near.write_text("10")
    after = run(TWO_FILES).table
    assert [job.shifts["any"].offsets.name for job in ran] == ["far.txt"] * 2
    np.testing.assert_allclose(after["value"] - before["value"], [0] * 4 + [10] * 4)
    assert Path("out/inputs/far.txt").read_text() == "30"


def test_cells_share_what_they_prepare_but_runs_do_not(run, monkeypatch):
    def prepare(rate):
        prepared.append(rate)
        return pd.DataFrame({"prepared": [rate]})

    prepared = []
    monkeypatch.setattr(ToyJob, "run", lambda job: Outcome({"main": reuse(prepare, job.rate)}))
    monkeypatch.delattr(ToyJob, "display")
    done = run(NAMES + "sweep = {rate = [1, 2], seed = [0, 1, 2]}")
    assert done.table["prepared"].tolist() == [1, 1, 1, 2, 2, 2]
    run(NAMES + "rate = 2\nseed = 9")
    reuse(prepare, 2.0)
    assert prepared == [1, 2, 2, 2]


def test_changed_code_recomputes(run, ran, monkeypatch):
    run(NAMES)
    monkeypatch.setattr(sweep, "code_digest", lambda: "another")
    run(NAMES)
    assert len(ran) == 2


def test_a_file_that_changes_during_a_cell_stores_nothing(run, monkeypatch):
    Path("names.csv").write_text("name\na\n")
    compute = ToyJob.run
    monkeypatch.setattr(ToyJob, "run", lambda j: j.names.write_text("name\nbb\n") and compute(j))
    with pytest.raises(bi.InputError, match=r"names\.csv changed during the run"):
        run('names = "names.csv"')
    assert not Path("out").exists()


@pytest.mark.parametrize("damage", [lambda b: b[:50], lambda b: b[:100] + b"??" + b[102:]])
def test_a_damaged_cell_is_computed_again(run, ran, damage):
    first = run(NAMES + "sweep.seed = [0, 1]")
    cell = next(Path("out/cells").iterdir())
    cell.write_bytes(damage(cell.read_bytes()))
    assert_frame_equal(run(NAMES + "title = 'x'\nsweep.seed = [0, 1]").table, first.table)
    assert len(ran) == 3


def test_a_failing_cell_is_named_and_the_finished_ones_are_kept(run, ran):
    with pytest.raises(bi.InputError, match=r"names.size = 0: There are no names.*\(1 of 3\)"):
        run("sweep.names.size = [1, 0, 2]")
    with pytest.raises(bi.InputError, match="not finished"):
        bi.load_run("out")
    ran.clear()
    run("sweep.names.size = [1, 2]")
    assert [job.names.size for job in ran] == [2]


def test_earlier_results_are_not_passed_off_as_those_of_an_unfinished_run(run):
    run(NAMES)
    assert run(NAMES + "sweep.seed = [1, 2]", shard="1/2") is None
    with pytest.warns(UserWarning, match="later run .* has not finished"):
        assert "sweep" not in bi.load_run("out").config


def test_shards_compute_each_cell_once_and_the_last_writes_the_results(run, ran):
    text = NAMES + "sweep.seed = [0, 1, 2, 3, 4]"
    results = [run(text, shard=f"{at}/3") for at in (3, 1, 2)]
    assert results[:2] == [None, None]
    assert sorted(job.seed for job in ran) == [0, 1, 2, 3, 4]
    assert_frame_equal(results[2].table, run(text, "whole").table)


@pytest.mark.parametrize("shard", ["0/4", "5/4", "1", "a/b", "1/0"])
def test_a_shard_counts_from_one(run, shard):
    with pytest.raises(bi.InputError, match="from 1 to N"):
        run(NAMES, shard=shard)


def test_a_note_names_its_cells_unless_it_is_about_all(run):
    notes = run(NAMES + "sweep = {rate = [1, 6], seed = [0, 1]}").notes
    assert notes == ["The rate is high. (2 of 4 cells, with rate = 6)", "Values are made up."]
