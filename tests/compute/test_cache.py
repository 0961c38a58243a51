"""Commands keep their compilations, and work as before whatever state the cache is in."""

import os
import subprocess
import sys

import pytest

import bayesind as bi

COMMAND = "-m", "bayesind", "evaluate", "cow -> horse", "--prior", "hypotheses", "--data"


def python(*words, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "BAYESIND_CACHE"}
    environment |= {name: str(value) for name, value in variables.items()}
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def evaluate(**variables):
    return python(*COMMAND, bi.examples.heit_table(1), **variables)


@pytest.mark.skipif(sys.platform != "linux", reason="it moves the cache as Linux does")
def test_a_command_reuses_its_kernels_and_replaces_damaged_ones(tmp_path):
    folder, home = tmp_path / "bayesind" / "compilations", {"XDG_CACHE_HOME": tmp_path}
    first = evaluate(**home)
    (entry,) = folder.glob("*-cache")
    assert folder.stat().st_mode & 0o077 == 0
    assert "cache hit" in evaluate(**home, JAX_LOG_COMPILES=1).stderr
    entry.write_bytes(entry.read_bytes()[:100])
    (folder / "notes.txt").write_text("mine")
    damaged = evaluate(**home)
    assert (damaged.stdout, damaged.stderr) == (first.stdout, "")
    assert entry.stat().st_size > 100 and (folder / "notes.txt").exists()


def test_a_folder_that_cannot_be_made_is_passed_over(tmp_path):
    (tmp_path / "file").touch()
    done = evaluate(BAYESIND_CACHE=tmp_path / "file" / "cache")
    assert "0.93" in done.stdout and not done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such permissions")
def test_a_folder_that_others_can_write_to_is_never_used(tmp_path, monkeypatch):
    tmp_path.chmod(0o777)
    with pytest.raises(bi.InputError, match="other users can write"):
        bi.cache_compilations(tmp_path)
    monkeypatch.setenv("BAYESIND_CACHE", str(tmp_path))
    assert bi.cache_compilations() is None


def test_the_library_keeps_nothing_until_asked_and_then_no_more_than_the_limit(tmp_path):
    script = """
import pathlib, sys, jax, bayesind as bi
from bayesind.compute import cache
bi.evaluate(bi.priors.hypotheses(bi.examples.heit_table(1)), "cow -> horse")
assert not any(pathlib.Path(sys.argv[1]).iterdir()) and not jax.config.jax_compilation_cache_dir
cache.MOST_BYTES = 20_000
bi.cache_compilations()
for size in range(1, 20):
    jax.jit(jax.numpy.sin)(jax.numpy.ones(size))
"""
    python("-c", script, tmp_path, BAYESIND_CACHE=tmp_path)
    assert 10_000 < sum(entry.stat().st_size for entry in tmp_path.glob("*-cache")) <= 20_000


def test_a_small_tree_compiles_nothing(compilations):
    with compilations() as compiled:
        prior = bi.priors.tree("((a:1,b:1):1,(c:1,(d:1,e:1,f:2):1):1,g:3);")
        bi.evaluate(prior, ["a; b -> c", "not d -> e"], "strong")
        bi.posterior(prior, "a")
    assert compiled == []
