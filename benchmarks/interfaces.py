"""Every public function, command and kind of config, on a tiny input and on a large one."""

import functools
import itertools
import os
import statistics
import tempfile
import time
from pathlib import Path
from unittest import mock

import jax
import numpy as np
import pandas as pd

import bayesind as bi
from benchmarks.harness import DOCS, duration, markdown, times
from benchmarks.induction import problems
from benchmarks.induction.commands import python, seconds
from benchmarks.induction.problems import names

EXPERIMENTS = DOCS.parent / "experiments"


def cold_and_warm(call):
    jax.clear_caches()
    timed = []
    while len(timed) < 2 or (len(timed) < 6 and sum(timed[1:]) < 0.3):
        start = time.perf_counter()
        jax.block_until_ready(call())
        timed.append(time.perf_counter() - start)
        if timed[0] > 10:
            return [duration(timed[0]), "not repeated"]
    return [duration(timed[0]), duration(statistics.median(timed[1:]))]


def table(calls):
    """`calls(large)` maps a name to what its large input is, and to a call."""

    def case():
        tiny, large = calls(False), calls(True)
        rows = [
            [name, *cold_and_warm(tiny[name][1]), size, *cold_and_warm(call)]
            for name, (size, call) in large.items()
        ]
        return markdown(["", "tiny: cold", "warm", "large input", "cold", "warm"], rows)

    return case


def features(n, count):
    return pd.DataFrame(np.random.default_rng(n).random((n, count)), names(n))


def evaluating(large):
    sizes = (23, 700, 300) if large else (5, 5, 5)
    priors = {
        "`pairwise`": bi.priors.pairwise(problems.similarity(sizes[0]), 6.0),
        "`tree`": bi.priors.tree(problems.random_tree(sizes[1])[0], rate=1),
        "`features`": bi.priors.features(features(sizes[2], 150 if large else 3)),
        "`causal`": bi.priors.causal(problems.edges(problems.random_web(45 if large else 5))),
    }
    calls, count = {}, 7000 if large else 3
    for kind, prior in priors.items():
        plain = bi.generate_arguments(prior.categories, 3, count)
        negative = bi.generate_arguments(prior.categories, 1, count, negatives=15 if large else 2)
        whole = {"groups": {"g": prior.categories}, "general": "share"}
        evaluate, size = functools.partial(bi.evaluate, prior), f"{prior.n} categories"
        for name, call in {
            "": functools.partial(evaluate, plain),
            ", 15 negative premises": functools.partial(evaluate, negative),
            ", strong sampling": functools.partial(evaluate, plain, "strong"),
            ", `share`": functools.partial(evaluate, plain.assign(conclusion="g"), **whole),
            ", `some`": functools.partial(evaluate, negative.assign(conclusion="some g"), **whole),
        }.items():
            calls[f"`evaluate`, {kind}{name}"] = size, call
        calls[f"`posterior`, {kind}"] = size, functools.partial(bi.posterior, prior, "c1; not c2")
    belief = bi.posterior(priors["`pairwise`"], "c1")
    return calls | {"`top(10)`, `pairwise`": (f"{sizes[0]} categories", belief.top)}


def building(large):
    def sized(tiny, big, build, *inputs):
        """Building a model and evaluating a batch under it, since some work waits for that."""
        n = big if large else tiny
        given = [make(n) for make in inputs]
        arguments = bi.generate_arguments(names(n), 2, 3000 if large else 3)
        return f"{n} categories", lambda: bi.evaluate(build(*given), arguments)

    def newick(n):
        return problems.random_tree(n)[0]

    def hypotheses(n):
        return features(n, 10 * n).T.round().assign(prior=1.0)

    def chain(n):
        return list(itertools.pairwise(names(n)))

    def mixture(text, frame):
        return bi.priors.mix([bi.priors.tree(text, rate=1), bi.priors.features(frame)])

    def of_features(n):
        return features(n, 80)

    priors, baselines, similarity = bi.priors, bi.baselines, problems.similarity
    covariance = bi.covariance_from_similarity
    fit = bi.fit_overhypothesis([[9, 1], [0, 8]])
    calls = {
        "table": sized(4, 23, priors.table, names, lambda n: np.sin(np.arange(2**n))),
        "hypotheses": sized(4, 200, priors.hypotheses, hypotheses),
        "tree_from_similarity": sized(4, 700, priors.tree_from_similarity, similarity),
        "clusters": sized(4, 30, priors.clusters, similarity),
        "neighbourhoods": sized(4, 200, priors.neighbourhoods, similarity),
        "gaussian": sized(4, 30, priors.gaussian, lambda n: covariance(similarity(n))),
        "threshold": sized(4, 700, priors.threshold, lambda n: features(n, 1)[0]),
        "causal": sized(4, 700, priors.causal, chain),
        "overhypothesis": sized(
            4, 20, lambda members: priors.overhypothesis(fit, members, 0), names
        ),
        "mix": sized(4, 300, mixture, newick, of_features),
        "max_similarity": sized(4, 700, baselines.max_similarity, similarity),
        "sum_similarity": sized(4, 700, baselines.sum_similarity, similarity),
        "similarity_coverage": sized(4, 700, baselines.similarity_coverage, similarity),
        "feature_overlap": sized(4, 700, baselines.feature_overlap, of_features),
    }
    n = 700 if large else 4
    for function, given in [
        (bi.similarity_from_features, of_features(n)),
        (bi.covariance_from_similarity, similarity(n)),
        (bi.covariance_from_tree, newick(n)),
        (bi.covariance_from_coordinates, features(n, 3)),
    ]:
        calls[function.__name__] = f"{n} categories", functools.partial(function, given)
    return {f"`{name}`": call for name, call in calls.items()}


def fitting(large):
    rng, (n, count) = np.random.default_rng(1), (40, 1500) if large else (6, 20)
    text = problems.random_tree(n)[0]
    ratings = bi.evaluate(bi.priors.tree(text, 2.0), bi.generate_arguments(names(n), 2, count))
    ratings = ratings[["premises", "conclusion"]].assign(
        rating=ratings.strength + rng.normal(0, 0.03, count)
    )
    model = (lambda p: bi.priors.tree(text, p["rate"]), {"rate": 1.0})
    encoded = bi.encode(bi.Arguments.parse(bi.priors.tree(text).categories, ratings))
    slope = jax.jit(
        jax.grad(lambda rate: bi.log_strength(bi.priors.tree(text, rate), encoded).sum())
    )

    drawn = bi.encode(bi.Arguments.parse(bi.priors.tree(text).categories, ratings), "strong")

    def total(rate, theta):
        return bi.log_strength(bi.priors.tree(text, rate), drawn, theta).sum()

    in_theta = jax.jit(jax.grad(lambda x: total(1.0, x / 2)))
    in_both = jax.jit(jax.grad(lambda x: total(x, x / 2)))

    def counts(groups):
        kinds = rng.dirichlet(np.full(5, 0.3), 3)
        return rng.multinomial(15, kinds[np.arange(groups if large else 4) % 3])

    def in_float64(call):
        with jax.enable_x64(True):
            return call(1.0)

    many, few, some, points = counts(3000), counts(14), counts(60), 300_000 if large else 9
    x = rng.lognormal(size=points)
    y, degrees = np.log(x) + rng.normal(size=points), range(1, 13 if large else 3)
    curve, fit, rated = (
        bi.fit_curve(x, y, degrees),
        bi.fit_overhypothesis(some),
        f"{count:,} ratings",
    )
    batch = [values.reshape(-1, 30 if large else 9) for values in (x, y)]
    frame, path = (
        bi.generate_arguments(names(30), 4, 300_000 if large else 3),
        Path(tempfile.mkdtemp()) / "a.csv",
    )
    return {
        "`fit_ratings`": (f"{rated}, {n} leaves", lambda: bi.fit_ratings(*model, ratings)),
        "`compare`": ("the same", lambda: bi.compare({"tree": model}, ratings)),
        "`log_strength`, its gradient": ("the same", lambda: in_float64(slope)),
        "that in `theta`": ("the same", lambda: in_float64(in_theta)),
        "that in `rate` and `theta`": ("the same", lambda: in_float64(in_both)),
        "`fit_overhypothesis`": ("3,000 groups", lambda: bi.fit_overhypothesis(many).predictive()),
        "`sample(1000)`": ("60 groups", lambda: fit.sample(1000)),
        "`fit_kinds`, exact": ("14 groups", lambda: bi.fit_kinds(few).coassignment),
        "`fit_kinds`, Gibbs": (
            "60 groups",
            lambda: bi.fit_kinds(some, method="gibbs").coassignment,
        ),
        "`fit_curve`": ("300,000 points, to degree 12", lambda: bi.fit_curve(x, y, degrees).table),
        "`predict`": ("3,000 values of x", lambda: curve.predict(x[:3000])),
        "`fit_curves`": ("10,000 sets of 30", lambda: bi.fit_curves(*batch, degrees).posterior),
        "`generate_arguments`": (
            "300,000",
            lambda: bi.generate_arguments(names(30), 4, len(frame)),
        ),
        "`write_table`": ("300,000 rows", lambda: bi.write_table(frame, path)),
        "`read_table`": ("300,000 rows", lambda: bi.read_table(path)),
    }


def commands():
    """Whole processes, each into a new folder, and then `load_run` and a second, resumed run."""
    example, gas = bi.examples, EXPERIMENTS / "curves/gas.csv"
    one = "-m", "bayesind", "evaluate", "cow -> horse", "--prior"
    small = {
        "`import jax, pandas`": ["-c", "import jax, pandas"],
        "`--help`": ["-m", "bayesind", "--help"],
        "`evaluate`, Heit's table 1": [*one, "hypotheses", "--data", example.heit_table(1)],
        "`evaluate`, a tree of 24 leaves": [*one, "tree", "--data", example.mammal_tree],
        "`evaluate`, `pairwise` on 24": [*one, "pairwise", "--data", example.mammal_similarity],
        "`overhypothesis`, the marbles": [
            "-m",
            "bayesind",
            "overhypothesis",
            EXPERIMENTS / "kemp/marbles-uniform.csv",
        ],
        "`curve`, the gas data": [
            "-m",
            "bayesind",
            "curve",
            gas,
            "--x",
            "degree days",
            "--y",
            "gas",
        ],
    }
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, BAYESIND_CACHE=cache):
        first, *later = ([seconds(*words) for words in small.values()] for _ in range(10))
    again = np.median(later, axis=0)
    rows = [
        [name, duration(cold), duration(warm), times(warm / again[0])]
        for name, cold, warm in zip(small, first, again, strict=True)
    ]
    with tempfile.TemporaryDirectory() as folder:
        for name, words in [
            ("`example`", ["example"]),
            *(
                (f"`run {study}.toml`", ["run", f"configs/experiments/{study}.toml", "--out"])
                for study in ("heit-tables", "kemp-marbles", "curves-gas", "curves-simulation")
            ),
        ]:
            out = Path(folder) / str(len(rows))
            rows.append(
                [name, *(duration(seconds("-m", "bayesind", *words, out)) for _ in range(2)), ""]
            )
        rows.append(
            ["`bi.load_run` of the last, in Python", *cold_and_warm(lambda: bi.load_run(out)), ""]
        )
    return markdown(["", "first", "again", "times the imports"], rows)


def first_call():
    """A fresh process with no cache, from after `import jax, pandas` to the first answer."""
    script = (
        "import jax, pandas, time; start = time.perf_counter(); import bayesind as bi;"
        "bi.evaluate(bi.priors.tree(bi.examples.mammal_tree), 'cow -> horse');"
        "print(time.perf_counter() - start)"
    )
    taken = statistics.median(float(python("-c", script)) for _ in range(7))
    what = "In Python with no cache, a first `evaluate` on that tree"
    return f"{what} takes {duration(taken)} beyond those imports."


CASES = {
    "evaluating": table(evaluating),
    "building": table(building),
    "fitting": table(fitting),
    "commands": commands,
    "first": first_call,
}
