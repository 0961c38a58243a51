"""Input past a limit is refused before it costs memory. `python -m tests.test_limits` tries all."""

import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesind as bi


def names(n):
    return [f"c{i}" for i in range(n)]


def huge_file(folder, name):
    with (folder / name).open("wb") as stream:
        stream.truncate(5 * 2**30)  # sparse, so it takes no room
    return folder / name


def refusals(folder):
    tree, x = bi.priors.tree("(a,b);"), np.arange(200.0)
    pairs = np.ones((6000, 2), int)
    links = np.random.default_rng(0).integers(1, 60, (2000, 4))
    web = [(f"c{i - back}", f"c{i}") for i in range(2000) for back in links[i] if back <= i]
    sweep = {"sampling": np.linspace(0, 1, 1000), "prior.rate": range(1, 1001)}
    config = {"model": "induction", "arguments": ["a -> b"], "sweep": sweep}
    config["prior"] = {"kind": "tree", "newick": "(a,b);"}
    return {
        "stored table": lambda: bi.priors.table(names(31), np.broadcast_to(0.0, 2**31)),
        "generated table": lambda: bi.priors.pairwise(
            pd.DataFrame(np.ones((51, 51)), names(51), names(51))
        ),
        "ancestors": lambda: bi.evaluate(bi.priors.causal(web), "c1998 -> c1999"),
        "network": lambda: bi.evaluate(bi.priors.causal(web), "c0 -> c1", "strong"),
        "features": lambda: bi.priors.features(pd.DataFrame({"f": 1}, names(20_001))),
        "tree": lambda: bi.priors.tree(f"({','.join(names(20_001))});"),
        "tabulating": lambda: bi.priors.tree(f"({','.join(names(27))});").to_table(),
        "arguments": lambda: bi.evaluate(tree, itertools.repeat("a -> b")),
        "masks": lambda: bi.Arguments.from_masks(["a", "b"], np.broadcast_to(1, 10**9), 0, 2),
        "generated arguments": lambda: bi.generate_arguments(names(1000), 3, 10**9),
        "text file": lambda: bi.read_table(huge_file(folder, "a.csv")),
        "workbook": lambda: bi.read_table(huge_file(folder, "a.xlsx")),
        "count": lambda: bi.fit_overhypothesis([[10**10, 1]]),
        "exact kinds": lambda: bi.fit_kinds(pairs[:30], method="exact"),
        "sampled kinds": lambda: bi.fit_kinds(pairs),
        "degree": lambda: bi.fit_curve(x, x, range(10**9)),
        "points": lambda: bi.fit_curve(*[np.broadcast_to(1.0, 10**9)] * 2),
        "sweep": lambda: bi.run_config(config, folder / "run"),
    }


@pytest.mark.skipif(sys.platform != "linux", reason="it caps memory as Linux does")
def test_every_limit_is_refused_under_a_cap_of_4_gib():
    command = [sys.executable, "-m", "tests.test_limits"]
    done = subprocess.run(
        command, cwd=Path(__file__).parent.parent, capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("refused") == 18


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (4 * 2**30, 4 * 2**30))
    with tempfile.TemporaryDirectory() as scratch:
        for name, call in refusals(Path(scratch)).items():
            start = time.perf_counter()
            with pytest.raises(bi.InputError) as caught:
                call()
            print(f"{name}: refused in {time.perf_counter() - start:.2f} s. {caught.value}")
