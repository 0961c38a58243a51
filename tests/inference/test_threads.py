"""NumPyro's samplers on several devices, and from several threads."""

import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import bayesind as bi

COUNTS = [[5, 1, 0], [0, 4, 2], [3, 3, 1]]


@pytest.mark.parametrize(
    "options",
    [
        ["--method", "nuts"],
        pytest.param(["--kinds", "--method", "enumerate"], marks=pytest.mark.long),
    ],
)
def test_two_devices(options, tmp_path):
    pd.DataFrame(COUNTS, list("xyz"), list("abc")).to_csv(tmp_path / "c.csv")
    command = [sys.executable, "-m", "bayesind", "overhypothesis", tmp_path / "c.csv", *options]
    two = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    result = subprocess.run(command, env=two, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert len(pd.read_csv(io.StringIO(result.stdout)))


def test_two_threads_get_the_draws_that_each_would_alone():
    def fit(values):
        return bi.fit_overhypothesis(np.resize(COUNTS, (3, values)), method="nuts").draws

    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(fit, (6, 7)))
    assert all(draws.equals(fit(values)) for draws, values in zip(together, (6, 7), strict=True))
