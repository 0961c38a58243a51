"""The diagnostics are ArviZ's."""

import numpy as np
import pytest
import xarray as xr
from scipy.signal import lfilter

from bayesind.inference.convergence import ConvergenceError, Round, converge, diagnose

NOISE = np.random.default_rng(0).normal(size=(4, 1000))
CHAINS = {
    "independent": NOISE,
    "slow": lfilter([1], [1, -0.95], NOISE),
    "stuck": NOISE.cumsum(axis=1),
    "antithetic": lfilter([1], [1, 0.7], NOISE),
    "heavy-tailed": NOISE / NOISE[::-1, ::-1],
    "tied": np.round(lfilter([1], [1, -0.5], NOISE)),
    "odd length": NOISE[:, :101],
    "one narrow": NOISE * [[1], [1], [1], [0.1]],
}


@pytest.mark.parametrize("kind", CHAINS)
def test_against_arviz(kind, arviz):
    chains = CHAINS[kind]
    ours = diagnose(Round(xr.Dataset(), ["x"], chains[..., None])).loc[
        "x", ["ess", "r_hat", "mcse"]
    ]
    theirs = [np.squeeze(f(chains)) for f in (arviz.ess, arviz.rhat, arviz.mcse)]
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)


def test_a_chain_with_a_tenth_of_the_spread_fails():
    with pytest.raises(ConvergenceError, match=r"R-hat is 1\.3"):
        converge(lambda _: Round(xr.Dataset(), ["x"], CHAINS["one narrow"][..., None]), "")
