import subprocess
import sys
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import bayesind as bi
from bayesind.cli.output import run_and_show

SETTINGS = {"names": ["a", "=b"], "rate": None}


def test_run_prints_a_summary_and_its_notes_apart(cli, study):
    config = study("question = 'How much?'\nnames = ['a']")
    ended = cli("run", config, "--set", "rate=2", "--no-figures")
    assert ended.code == 0
    assert ended.out.startswith("study\nHow much?\n\nThe values\nname")
    assert "1.2739" in ended.out
    assert ended.err == f"Values are made up.\nReport: {Path('runs/study/report.html')}\n"


def test_a_mistake_is_one_message_and_exit_code_2(cli, study):
    for words in (["--set", "rat=2"], ["--out", "results.csv"], ["--shard", "0/2"]):
        ended = cli("run", study("names = ['a']"), *words)
        assert (ended.code, ended.out, ended.err.count("\n")) == (2, "", 1)
    assert [path.name for path in Path().iterdir()] == ["study.toml"]


def test_a_pipe_gets_the_main_table_as_csv(ran, capfd):
    run_and_show("toy", SETTINGS, None)
    out, err = capfd.readouterr()
    assert [line.split(",")[0] for line in out.splitlines()] == ['"name"', '"a"', '"\'=b"']
    assert err == "Values are made up.\n"
    assert not list(Path().iterdir())


def test_a_terminal_gets_readable_tables(ran, capfd, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    run_and_show("toy", SETTINGS, None)
    assert "The values\nname   value\n----  ------\na     0.6370\n" in capfd.readouterr().out


def test_out_is_a_table_or_the_same_folder_as_a_configs(run, capfd):
    run_and_show("toy", SETTINGS, Path("table.parquet"))
    assert not capfd.readouterr().out
    run_and_show("toy", SETTINGS, Path("rate0.5"))
    from_command, from_config = bi.load_run("rate0.5"), run("names = ['a', '=b']")
    assert from_command.manifest["identity"] == from_config.manifest["identity"]
    assert_frame_equal(from_command.table, bi.read_table("table.parquet"))
    assert Path("rate0.5/figures/each-value.svg").exists()


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("results.txt", "Cannot tell the format"),
        ("results.JSON", "Cannot tell the format"),
        ("names.csv", "one of the inputs"),
        ("link.csv", "one of the inputs"),
        ("names.csv/x.csv", "part of its path is a file"),
    ],
)
def test_an_unusable_out_is_refused_before_any_work(ran, out, message):
    Path("names.csv").write_text("name\na\n")
    Path("link.csv").symlink_to("names.csv")
    shifts = {"deep": {"kind": "offsets", "offsets": Path("names.csv")}}
    with pytest.raises(bi.InputError, match=message):
        run_and_show("toy", {"names": ["a"], "shifts": shifts}, Path(out))
    assert not ran
    assert Path("names.csv").read_text() == "name\na\n"


def test_example_never_replaces_a_changed_file(cli, tmp_path):
    assert cli("example", tmp_path).code == cli("example", tmp_path).code == 0
    assert not list(tmp_path.rglob("*.py*"))
    (tmp_path / "quickstart.toml").write_text("mine")
    ended = cli("example", tmp_path)
    assert (ended.code, "quickstart.toml" in ended.err) == (2, True)
    assert (tmp_path / "quickstart.toml").read_text() == "mine"


def test_the_example_runs(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("example", "d")
    assert cli("run", "d/quickstart.toml").code == 0
    assert len(bi.load_run("runs/quickstart").table)
    assert list(Path("runs/quickstart/figures").glob("*.png"))


def test_the_runner_itself_loads_neither_jax_nor_matplotlib():
    code = "import sys, bayesind.runner.execution; print({'jax', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
