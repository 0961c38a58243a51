"""Every subset of many terms, beside NumPy and R's BMS, which is optional."""

import os
import subprocess
import sys
import time

import numpy as np

import bayesind as bi
from benchmarks import r, terms_peers
from benchmarks.harness import duration, markdown, measure, times, verdict
from tests.curves.terms.cases import correlated

ROWS = 100
# A new process, which prints its seconds after the imports and its peak memory in MiB.
FIRST_CALL = """
import time, pandas as pd, bayesind as bi
from tests.curves.terms.cases import correlated
fit_terms, data = bi.fit_terms, {data}
marks = [time.perf_counter()]
fit = fit_terms(data)
marks.append(time.perf_counter())
fit.coefficients
marks.append(time.perf_counter())
fit.predict(data[:10])
print(marks[1] - marks[0], marks[2] - marks[1], time.perf_counter() - marks[2])
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def ours(data):
    return bi.fit_terms(data).inclusion.to_numpy()


def exact():
    """A peer's time is for as many terms as it can do in seconds."""
    rows, each = [], {}

    def add(name, terms, cold, warm, *compared):
        rows.append([name, terms, cold, duration(warm), f"{warm / 2**terms * 1e9:,.1f}", *compared])

    for terms in (20, 24):
        timing = measure(lambda terms=terms: ours(correlated(terms, ROWS)))
        each[terms] = timing.warm / 2**terms
        add("**bayesind**", terms, duration(timing.cold), timing.warm, "", "", "")
    timing = measure(lambda: bi.fit_terms(correlated(24, ROWS)).coefficients.to_numpy())
    each["coefficients"] = timing.warm / 2**24
    add("**bayesind**, with `coefficients`", 24, duration(timing.cold), timing.warm, "", "", "")

    def compare(name, terms, cold, warm, answer, against, target):
        gap = np.abs(answer - ours(correlated(terms, ROWS))).max()
        assert gap < 1e-6, f"{name} differs by {gap:.2g}"
        ratio = warm / 2**terms / each[against]
        add(name, terms, cold, warm, times(ratio), verdict(ratio, target), f"{gap:.0e}")

    for name, peer, terms, against, target in (
        ("NumPy, the same recursion", terms_peers.recursion, 20, 20, None),
        ("NumPy, the same recursion", terms_peers.recursion, 24, 24, 2),
        ("NumPy, batched Cholesky", terms_peers.cholesky, 20, 24, 100),
    ):
        timing = measure(lambda peer=peer, terms=terms: peer(correlated(terms, ROWS)))
        compare(name, terms, duration(timing.cold), timing.warm, timing.answer, against, target)
    if r.has("BMS"):
        (seconds,), (answer,) = terms_peers.bms(correlated(17, ROWS))
        compare("BMS, with its coefficients", 17, "", seconds, answer, "coefficients", 500)
    header = [
        "",
        "terms",
        "cold",
        "warm",
        "ns a model",
        "warm ratio",
        "target",
        "largest difference",
    ]
    return markdown(header, rows)


def first_calls():
    sets = {f"{terms} terms": f"correlated({terms}, {ROWS})" for terms in (15, 20, 25, 30)}
    sets["10 terms, a million rows"] = "correlated(10, 1_000_000)"
    if folder := os.environ.get("BAYESIND_DATA"):
        sets = {"UScrime": f"pd.read_csv({folder + '/r-packages/UScrime.csv'!r})"} | sets
    rows = []
    for name, data in sets.items():
        command = [sys.executable, "-c", FIRST_CALL.format(data=data)]
        *seconds, memory = map(float, subprocess.check_output(command, text=True).split())
        rows.append([name, *map(duration, seconds), f"{memory / 1024:,.0f} MiB"])
    return markdown(["", "the fit", "`coefficients`", "10 predictions", "peak memory"], rows)


def sampler():
    """The error is the root mean variance of a term's inclusion between runs."""
    if not r.has("BMS"):
        return "This needs R with its package BMS."
    growth, seconds, found = r.data_set("BMS", "datafls"), [], []
    for seed in range(8):
        start = time.perf_counter()
        found.append(bi.fit_terms(growth, seed=seed).inclusion.to_numpy())
        seconds.append(time.perf_counter() - start)
    runs = {
        "**bayesind**": (np.array(seconds), np.array(found)),
        "BMS, 100,000 steps": terms_peers.bms(growth, 'mcmc = "bd", burn = 5e3, iter = 1e5', 8),
    }
    rows, costs = [], []
    for name, (seconds, found) in runs.items():
        variances = found.var(axis=0, ddof=1)
        costs.append(np.median(seconds) * variances.mean())
        gap = np.abs(found.mean(axis=0) - runs["**bayesind**"][1].mean(axis=0)).max()
        cells = [duration(np.median(seconds)), f"{np.sqrt(variances.mean()):.4f}"]
        rows.append([name, *cells, times(costs[-1] / costs[0]), f"{gap:.3f}"])
    return markdown(["", "a run", "error", "time for equal error", "largest difference"], rows)


CASES = {"exact": exact, "first_calls": first_calls, "sampler": sampler}
