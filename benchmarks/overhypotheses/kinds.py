"""Kinds: the exact route beside NumPyro's enumeration, and the sampler beside a plain one."""

import functools
import os
import statistics
import time
from pathlib import Path

import jax
import numpy as np
import pandas as pd

import bayesind as bi
from bayesind.inference.diagnostics import summarise
from benchmarks import r
from benchmarks.harness import duration, markdown, measure, times, verdict
from benchmarks.overhypotheses import peers
from benchmarks.overhypotheses.data import overlapping, slightly_apart, two_kinds

ERROR = 0.01
SEEDS = 3
# A package, one of its data sets, and the rows and columns to take.
FROM_R = {
    "HouseVotes84: 435 members, 16 votes": ("mlbench", "HouseVotes84", "[, -1]"),
    "Soybean: 683 plants, 35 features": ("mlbench", "Soybean", "[, -1]"),
    "bfi: 600 people, 25 answers": ("psych", "bfi", "[1:600, 1:25]"),
}


def coassignment(counts, method):
    return bi.fit_kinds(counts, 1, method=method).coassignment.to_numpy()


def beside_enumeration():
    counts = two_kinds(12, 4, 10)
    exact = measure(lambda: coassignment(counts, "exact"))
    rows = [["**bayesind**, exact", duration(exact.cold), duration(exact.warm), "", "", ""]]

    # The peer gets the shortest run whose median error over a few seeds is small enough.
    for draws in (250, 500, 1000, 2000, 4000):
        run, seconds, errors = peers.sampler(peers.mixture, 250, draws), [], []
        for seed in range(SEEDS + 1):
            start = time.perf_counter()
            with jax.enable_x64(True):
                together = np.asarray(peers.coassignment(run(counts, seed), counts))
            seconds.append(time.perf_counter() - start)
            errors.append(np.abs(together - exact.answer).max())
        if statistics.median(errors) <= ERROR:
            break
    warm = statistics.median(seconds[1:])
    compared = [times(warm / exact.warm), verdict(warm / exact.warm, 2)]
    cells = [duration(seconds[0]), duration(warm), *compared, f"{statistics.median(errors):.3f}"]
    rows.append([f"NumPyro enumeration, 4 x {draws:,} draws", *cells])
    return markdown(["", "cold", "warm", "warm ratio", "target", "largest error"], rows)


def timed(call):
    start = time.perf_counter()
    return call(), duration(time.perf_counter() - start)


def reach():
    rows = []
    for groups in (8, 12, 16, 18, 20):
        kinds, fit = timed(lambda g=groups: bi.fit_kinds(two_kinds(g, 4, 10), 1, method="exact"))
        _, structure = timed(lambda k=kinds: (k.coassignment, k.partition, k.n_kinds))
        rows.append([groups, fit, structure, timed(kinds.predictive)[1]])
    return markdown(["groups", "fit", "co-assignment, partition, number", "predictions"], rows)


def public(name):
    return pd.read_csv(Path(os.environ["BAYESIND_DATA"], "r-packages", f"{name}.csv"))


def zoo():
    return bi.Counts.from_observations(public("Zoo").drop(columns=["name", "type"]))


def gibbs():
    """The rows of public data need `BAYESIND_DATA`, or R with its packages mlbench and psych."""
    sets = {f"{groups:,} overlapping groups": overlapping(groups) for groups in (60, 500, 5000)}
    sets["40 groups in 80 dimensions"] = slightly_apart()
    if "BAYESIND_DATA" in os.environ:
        verbs = functools.partial(bi.Counts.from_observations, public("dative"), "Verb")
        sets["Zoo: 101 animals, 16 features"] = zoo()
        sets["75 dative verbs"] = verbs("RealizationOfRecipient")
        sets["with their semantic classes"] = verbs(["RealizationOfRecipient", "SemanticClass"])
    if r.has("mlbench", "psych"):
        sets |= {
            name: bi.Counts.from_observations(r.data_set(*source))
            for name, source in FROM_R.items()
        }
    rows = []
    for name, counts in sets.items():
        jax.clear_caches()
        try:
            kinds, fit = timed(lambda own=counts: bi.fit_kinds(own))
            checks = kinds.diagnostics
        except bi.ConvergenceError as error:
            fit, checks = "**not within the time limit**", error.diagnostics
        rows.append([name, fit, f"{checks['ess'].min():,.0f}", f"{checks['r_hat'].max():.3f}"])
    return markdown(["", "until the checks pass, cold", "least ESS", "largest R-hat"], rows)


def beside_plain_gibbs():
    """Both are judged on the number of kinds and the size of each animal's kind."""
    if "BAYESIND_DATA" not in os.environ:
        return "This needs `BAYESIND_DATA`."
    counts, rows, rates = zoo(), [], []
    plain = peers.collapsed_gibbs(counts.arrays, draws=1000, thinning=100)
    for name, call in {
        "**bayesind**": lambda: bi.fit_kinds(counts).draws["partition"].to_numpy(),
        "collapsed Gibbs as a `lax.scan`, a thread a chain": plain,
    }.items():
        jax.clear_caches()
        seconds = []
        for _ in range(2):
            start = time.perf_counter()
            kind = call()
            seconds.append(time.perf_counter() - start)
        size = (kind[..., None] == kind[..., None, :]).sum(axis=-1)
        series = np.dstack([(1 / size).sum(axis=-1).round(), size]).transpose(2, 0, 1)
        error, ess, _ = summarise(series)
        rates.append(ess.min() / seconds[1])
        number = f"{series[0].mean():.2f} ± {error[0]:.2f}"
        rows.append(
            [
                name,
                *map(duration, seconds),
                f"{ess.min():,.0f}",
                times(rates[0] / rates[-1]),
                number,
            ]
        )
    return markdown(["", "cold", "warm", "least ESS", "ratio", "mean number of kinds"], rows)
