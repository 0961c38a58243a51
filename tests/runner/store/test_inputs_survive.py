"""Nothing that a run reads is overwritten or deleted, however its path is spelled."""

import shutil
from pathlib import Path

import pytest

import bayesind as bi

POINTS = "x,y\n1,2\n2,3\n3,7\n4,8\n5,13\n"
CONFIG = 'model = "induction"\narguments = "a.csv"\nprior = {kind = "tree", newick = "(a,b);"}\n'


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def only_copy(cli):
    """A run folder `o`, whose original input is gone."""
    Path("a.csv").write_text("premises,conclusion\na,b\n")
    Path("c.toml").write_text(CONFIG)
    assert cli("run", "c.toml", "--out", "o", "--no-figures").code == 0
    Path("a.csv").unlink()
    return Path("o/inputs/a.csv")


@pytest.mark.parametrize(
    "out", ["nope/../d.csv", "./d.csv", "link.csv", "here/d.csv", "nope/../link.csv", "~/d.csv"]
)
def test_an_output_file_that_is_the_input(cli, out, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    Path("d.csv").write_text(POINTS)
    Path("link.csv").symlink_to("d.csv")
    Path("here").symlink_to(".")
    assert "is one of the inputs" in cli("curve", "d.csv", "--out", out).err
    assert Path("d.csv").read_text() == POINTS
    assert not Path("nope").exists()


def test_an_output_folder_that_holds_the_input(cli):
    Path("data").mkdir()
    Path("data/d.csv").write_text(POINTS)
    assert "holds other files" in cli("curve", "data/d.csv", "--out", "nope/../data").err


@pytest.mark.parametrize("out", ["o", "nope/../o"])
def test_a_folders_own_config_is_not_replaced_by_a_changed_one(cli, only_copy, out):
    before = Path("o/config.toml").read_text()
    result = cli("run", "o/config.toml", "--out", out, "--set", 'arguments=["b -> a"]')
    assert "config.toml is an input" in result.err
    assert only_copy.exists() and Path("o/config.toml").read_text() == before
    assert cli("run", "o/config.toml", "--out", out).code == 0


def test_a_config_within_the_folder_keeps_the_inputs_that_it_no_longer_uses(cli, only_copy):
    shutil.copy("o/config.toml", "o/mine.toml")
    words = "run", "o/mine.toml", "--out", "o", "--no-figures"
    assert cli(*words, "--set", 'arguments=["b -> a"]').code == 0
    assert only_copy.exists()
    assert cli(*words).code == 0
    assert bi.load_run("o").table.premises.tolist() == ["a"]


def test_an_input_is_not_replaced_by_another_of_the_same_name(cli, only_copy):
    Path("a.csv").write_text("group,category\ng,a\n")
    Path("link.csv").symlink_to(only_copy)
    words = "--prior", "tree", "--data", "(a,b);", "--groups", "a.csv", "--out", "o"
    assert "would be replaced" in cli("evaluate", "link.csv", *words).err
    assert only_copy.read_text().startswith("premises")


def test_arviz_opens_stored_draws(cli, arviz):
    Path("c.csv").write_text("bag,a,b\nx,5,1\ny,0,4\n")
    assert cli("overhypothesis", "c.csv", "--method", "nuts", "--out", "o").code == 0
    assert (
        arviz.from_netcdf("o/draws/0.nc")
        .posterior["alpha"]
        .equals(bi.load_run("o").draws()["alpha"])
    )
