"""What each XLA option gains: the same work in fresh processes, with the option and without."""

import statistics
import subprocess
import sys

import numpy as np
import pandas as pd

import bayesind as bi
from bayesind.compute import xla
from benchmarks.harness import DOCS, duration, markdown, measure, times
from benchmarks.induction import problems
from benchmarks.overhypotheses.data import one_kind

ROUNDS = 3


def pairwise():
    prior = bi.priors.pairwise(problems.similarity(26), 6.0)
    arguments = bi.Arguments.parse(prior.categories, problems.arguments(26, 10_000))
    return lambda: bi.evaluate(prior, arguments)


def strong_features():
    values = np.random.default_rng(0).random((300, 150))
    prior = bi.priors.features(pd.DataFrame(values, problems.names(300)))
    arguments = bi.Arguments.parse(prior.categories, problems.arguments(300, 7000))
    return lambda: bi.evaluate(prior, arguments, "strong")


def web():
    prior = bi.priors.causal(problems.edges(problems.random_web(100)))
    arguments = bi.Arguments.parse(prior.categories, problems.arguments(100, 1000))
    return lambda: bi.evaluate(prior, arguments)


def many_sets():
    x, y = np.random.default_rng(0).normal(size=(2, 10_000, 50))
    return lambda: bi.fit_curves(x, y, range(1, 11)).posterior


def many_points():
    x, y = np.random.default_rng(0).normal(size=(2, 1_000_000))
    return lambda: bi.fit_curve(x, y, range(1, 31), "bic").posterior


def nuts():
    counts = one_kind(200, 10, 20)
    return lambda: bi.fit_overhypothesis(counts, method="nuts")


WORK = {
    "`pairwise`, 26 categories": pairwise,
    "`features`, strong sampling": strong_features,
    "`causal`, 100 categories": web,
    "10,000 curves of 50 points": many_sets,
    "a million points, to degree 30": many_points,
    "NUTS on 200 groups": nuts,
}
TRIALS = [
    ("WIDE_VECTORS", "`pairwise`, 26 categories"),
    ("WIDE_VECTORS", "10,000 curves of 50 points"),
    ("FUSED_SUMS", "`features`, strong sampling"),
    ("ONE_CORE", "`causal`, 100 categories"),
    ("FEWER_COPIES", "a million points, to degree 30"),
    ("SINGLE_KERNEL", "NUTS on 200 groups"),
]


def seconds(work, *dropped):
    command = [sys.executable, "-m", "benchmarks.xla", work, *dropped]
    return float(subprocess.check_output(command, cwd=DOCS.parent))


def options():
    rows = []
    for option, work in TRIALS:
        pairs = [(seconds(work), seconds(work, option)) for _ in range(ROUNDS)]
        kept, dropped = map(statistics.median, zip(*pairs, strict=True))
        rows.append([f"`{option}`", work, duration(kept), duration(dropped), times(dropped / kept)])
    return markdown(["option", "work", "with", "without", "gain"], rows)


CASES = {"options": options}

if __name__ == "__main__":
    # The kernels are not imported yet, so they will be built without the option.
    for option in sys.argv[2:]:
        getattr(xla, option).clear()
    print(measure(WORK[sys.argv[1]](), budget=1.0, most=50).warm)
