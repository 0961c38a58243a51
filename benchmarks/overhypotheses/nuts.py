"""Effective draws per second, for the parameter that has the fewest."""

import time

import numpy as np

import bayesind as bi
from benchmarks.harness import duration, markdown, measure, times, verdict
from benchmarks.overhypotheses import peers
from benchmarks.overhypotheses.data import one_kind

WARM_UP, DRAWS = 250, 1000
HEADER = ["", "cold", "warm", "least ESS", "per second", "ratio", "target", "largest error"]


def ours(counts):
    draws = bi.fit_overhypothesis(counts, rate=1, method="nuts").draws
    return {name: draws[name].to_numpy() for name in ("alpha", "beta")}


def efficiency(timing, counts):
    """The least bulk ESS, and the largest error of a posterior mean in Monte Carlo errors."""
    import arviz

    exact = bi.fit_overhypothesis(counts, rate=1, method="exact")
    series = np.dstack([timing.answer["alpha"], timing.answer["beta"]]).transpose(2, 0, 1)
    means = [exact.alpha["mean"].iloc[0], *exact.beta()]
    error = np.max(np.abs(series.mean(axis=(1, 2)) - means) / np.ravel([*map(arviz.mcse, series)]))
    assert error < 4.5, f"a mean is {error:.1f} Monte Carlo errors from the exact one"
    return np.min([*map(arviz.ess, series)]), error


def table(counts, timings):
    """`timings` maps a name to a timing and a target; the first is bayesind's."""
    rows, mine = [], None
    for name, (timing, target) in timings.items():
        ess, error = efficiency(timing, counts)
        speed = ess / timing.warm
        compared = [times(mine / speed), verdict(mine / speed, target)] if mine else ["", ""]
        mine = mine or speed
        cells = [duration(timing.cold), duration(timing.warm), f"{ess:,.0f}", f"{speed:,.0f}"]
        rows.append([name, *cells, *compared, f"{error:.1f} MCSE"])
    return markdown(HEADER, rows)


def beside_numpyro():
    counts = one_kind(200, 10, 20)
    plain, expert = (peers.sampler(model, WARM_UP, DRAWS) for model in (peers.plain, peers.expert))
    timings = {
        "**bayesind**": (measure(lambda: ours(counts)), None),
        "NumPyro, `DirichletMultinomial`": (measure(lambda: plain(counts)), 3),
        "NumPyro, by hand on a histogram": (measure(lambda: expert(peers.histogram(counts))), 2),
    }
    return table(counts, timings)


def beside_nutpie():
    counts = one_kind(200, 10, 20)
    mine = measure(lambda: ours(counts))
    start = time.perf_counter()
    run = peers.nutpie_sampler(counts, WARM_UP, DRAWS)
    compiling = time.perf_counter() - start
    theirs = measure(run)
    theirs = type(theirs)(theirs.cold + compiling, theirs.warm, theirs.answer)
    return table(counts, {"**bayesind**": (mine, None), "nutpie, PyMC with Numba": (theirs, 3)})


def more_groups():
    def exact(counts):
        fit = bi.fit_overhypothesis(counts, rate=1, method="exact")
        return fit.alpha, fit.predictive()

    rows, first = [], None
    for groups, target in ((200, None), (2_000, None), (20_000, 2)):
        counts = one_kind(groups, 10, 20)
        nuts = measure(lambda counts=counts: ours(counts))
        first = first or nuts.warm
        ess, _ = efficiency(nuts, counts)
        ratio = [times(nuts.warm / first), verdict(nuts.warm / first, target, at_most=True)]
        whole = duration(measure(lambda counts=counts: exact(counts)).warm)
        rows.append([f"{groups:,}", duration(nuts.warm), f"{ess:,.0f}", *ratio, whole])
    return markdown(
        ["groups", "NUTS, warm", "least ESS", "time over 200's", "target", "exact"], rows
    )
