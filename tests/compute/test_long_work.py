"""Work that is too long for the device at hand, or whose steps are too small for a GPU."""

import itertools
import warnings
from types import SimpleNamespace

import jax
import numpy as np
import pytest

import bayesind as bi
from bayesind import progress
from bayesind.compute import devices
from bayesind.induction.spaces.table import pairwise
from tests.induction import oracles


def test_50_categories_say_at_once_how_long_they_will_take():
    prior = bi.priors.pairwise(
        oracles.square(np.corrcoef(np.random.default_rng(0).random((50, 9))))
    )
    notice = pytest.raises(bi.LongJobWarning, match=r"about [\d.]+ (hours|days) here.*halves")
    with warnings.catch_warnings(action="error"), notice:
        bi.evaluate(prior, "c0 -> c49", device="cpu")


def test_a_sum_that_must_be_in_logs_says_so_before_the_quick_passes(monkeypatch):
    monkeypatch.setattr(pairwise, "plan_passes", None)  # it must not get that far
    prior = bi.priors.pairwise(oracles.square(np.ones((44, 44))), 1e4)
    with warnings.catch_warnings(action="error"), pytest.raises(bi.LongJobWarning):
        bi.evaluate(prior, "c1; not c3 -> c2", device="cpu")


@pytest.mark.parametrize(("steps", "notices"), [(1700, []), (3602, ["2 hours"])])
def test_the_forecast_leaves_out_the_step_that_compiles(monkeypatch, steps, notices):
    clock = itertools.count(1000, 2)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    bar = progress.progress("Work", steps, if_long="Do less.")
    with warnings.catch_warnings(record=True, action="always") as caught, bar:
        for _ in range(steps):
            bar.update()
    expected = [f"This will take about {notice} here. Do less." for notice in notices]
    assert [str(warning.message) for warning in caught] == expected


def test_tiny_steps_leave_a_gpu_unless_it_was_named(monkeypatch):
    card, real = SimpleNamespace(platform="gpu", process_index=0), jax.devices
    monkeypatch.setattr(jax, "devices", lambda kind=None: real(kind) if kind else [card])
    for tiny, platform in [(True, "cpu"), (False, "gpu")]:
        with devices.on_cpu_if(tiny):
            assert devices.devices()[0].platform == platform
    token = devices._chosen.set((card,))
    try:
        with devices.on_cpu_if(True):
            assert devices.devices() == (card,)
    finally:
        devices._chosen.reset(token)


def test_the_posterior_on_a_deep_tree_takes_few_steps():
    text = "(" * 2999 + "c0:1," + "):1e-3,".join(f"c{i}:1" for i in range(1, 3000)) + ");"
    prior = bi.priors.tree(text, rate=1)
    belief = bi.posterior(prior, "c2999").categories
    assert belief["c1999"] == pytest.approx((1 + np.exp(-3)) / 2, abs=1e-11)
    assert prior.marginal_kernel[1].steps < 200
