"""Seeded problems of any size whose answers are known, and about how much work each is."""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import bayesind as bi
from bayesind.errors import check_integer

CHECKED = 16  # how many arguments with a known strength lead each batch
COUPLING = 1.5  # the log weight lost when two neighbours in the chain disagree
FEATURES = 100


class Sizes(NamedTuple):
    """The dimensions of a problem. `SIZES_OF` says which of them each workload uses."""

    categories: int
    arguments: int
    premises: int
    negatives: int
    groups: int
    degree: int
    points: int
    sets: int
    terms: int


class Cost(NamedTuple):
    """An estimate of the work in a method's inner loops. An exp or a log is 20 operations."""

    items: float
    unit: str
    operations: float
    traffic: float
    """Bytes that must pass through memory."""
    memory: float
    """Bytes held at once."""


class Problem(NamedTuple):
    """A call to time, with a way to check its answer."""

    solve: Callable[[], Any]
    error: Callable[[Any], float]
    """The relative error of what `solve` returns, against the known answer."""
    tolerance: float = 1e-9


INDUCTION = ("categories", "arguments", "premises", "negatives")
SIZES_OF = dict.fromkeys(("table", "pairwise", "features", "tree", "chain", "web"), INDUCTION) | {
    "overhypothesis": ("groups",),
    "curve": ("degree", "points"),
    "curves": ("degree", "points", "sets"),
    "terms": ("terms", "points"),
}


def cost(workload: str, sizes: Sizes) -> Cost:
    n, arguments, named = sizes.categories, sizes.arguments, sizes.premises + sizes.negatives + 1
    text = 16.0 * arguments * named
    match workload:
        case "table" | "pairwise":
            hypotheses = 2.0 ** min(n, 200)
            # For each hypothesis, a stored table needs an exp (20), a product with 16 columns (32)
            # and the sums along the trie (20). A pairwise prior can do with one multiply-add.
            operations = hypotheses * (2 if workload == "pairwise" else 20 + 32 + 20)
            stored = 3 * 8 * hypotheses if workload == "table" else 0
            return Cost(hypotheses, "hypotheses", operations, stored + text, stored + 20 * text)
        case "features":
            operations = 2.0 * arguments * FEATURES * (named + 20)
            return Cost(arguments, "arguments", operations, text + 24 * n * FEATURES, 20 * text)
        case "tree" | "chain":
            return Cost(arguments, "arguments", 2.0 * arguments * named * 4 * 60, text, 20 * text)
        case "web":
            # An argument has about 3 sqrt(n) ancestors, each with 8 entries or more.
            operations = 3.0 * arguments * 8 * min(3 * math.sqrt(n), n)
            return Cost(arguments, "arguments", operations, text, 20 * text)
        case "overhypothesis":
            return Cost(sizes.groups, "groups", 0, 16.0 * sizes.groups, 1000.0 * sizes.groups)
        case "terms":
            # A model needs its rotations (40), a lookup (10), and an exp and the sums (70).
            models, cells = 2.0 ** min(sizes.terms, 200), float(sizes.points) * sizes.terms
            return Cost(
                models, "models", 120 * models + 2 * cells * sizes.terms, 8 * cells, 60 * cells
            )
    values = float(sizes.points) * (sizes.sets if workload == "curves" else 1)
    items = (sizes.sets, "sets") if workload == "curves" else (sizes.points, "points")
    return Cost(*items, 16 * values * (sizes.degree + 1), 16 * values, 100 * values)


def table(sizes: Sizes) -> Problem:
    """A stored table of weights for an Ising chain, in which neighbours tend to agree."""
    from bayesind.induction.spaces.listing import check_table_size
    from bayesind.induction.spaces.table.stored import MOST_STORED

    check_table_size(n := sizes.categories, MOST_STORED)
    masks = np.arange(2**n, dtype=np.uint32)
    weights = -COUPLING * np.bitwise_count((masks ^ masks >> 1) & 2 ** (n - 1) - 1)
    return _induction(sizes, lambda: bi.priors.table(_names(n), weights), _along_chain)


def pairwise(sizes: Sizes) -> Problem:
    """The same chain as a dense pairwise prior: all the other bonds are too weak to matter."""
    names = _names(min(sizes.categories, 64))
    dense = pd.DataFrame(sum(np.eye(len(names), k=k) for k in (-1, 0, 1)) + 1e-30, names, names)
    return _induction(sizes, lambda: bi.priors.pairwise(dense, COUPLING * len(names)), _along_chain)


def chain(sizes: Sizes) -> Problem:
    """The same chain as a sparse pairwise prior, which is a narrow network."""
    names = _names(sizes.categories)
    pairs = pd.DataFrame({"one": names[:-1], "other": names[1:], "similarity": 1.0})
    coupling = COUPLING * len(names)
    return _induction(sizes, lambda: bi.priors.pairwise(pairs, coupling, sparse=True), _along_chain)


def web(sizes: Sizes) -> Problem:
    """A causal network with two random parents each, through which the checked ones form a path."""
    n, rng = sizes.categories, np.random.default_rng(0)
    path = np.unique(np.append(0, _checked(n))).tolist()
    parents = {child: rng.choice(child, min(child, 2), replace=False) for child in range(1, n)}
    parents |= {child: np.array([parent]) for parent, child in itertools.pairwise(path)}
    edges = [(f"c{parent}", f"c{child}") for child, own in parents.items() for parent in own]

    def known(others: np.ndarray) -> np.ndarray:
        # Each step along the path turns a probability p into 0.1 + 0.45 p.
        return (2 + 9 * 0.45 ** np.searchsorted(path, others)) / 11

    return _induction(sizes, lambda: bi.priors.causal(edges), known)


def features(sizes: Sizes) -> Problem:
    values = np.random.default_rng(0).random((sizes.categories, FEATURES))
    frame = pd.DataFrame(values, _names(sizes.categories))
    known = values @ values[0] / values[0].sum()
    return _induction(sizes, lambda: bi.priors.features(frame), lambda others: known[others])


def tree(sizes: Sizes) -> Problem:
    """A balanced tree. Two leaves whose common ancestor is k levels up are 0.1 k apart."""
    nodes = _names(sizes.categories)
    while len(nodes) > 1:
        pairs = (nodes[at : at + 2] for at in range(0, len(nodes), 2))
        nodes = [f"({','.join(f'{node}:0.05' for node in pair)})" for pair in pairs]

    def known(others: np.ndarray) -> np.ndarray:
        # Leaf i meets leaf 0 as many levels up as i has binary digits, which `frexp` counts.
        return (1 + np.exp(-0.1 * np.frexp(others)[1])) / 2

    return _induction(sizes, lambda: bi.priors.tree(f"{nodes[0]};", rate=1), known)


def overhypothesis(sizes: Sizes) -> Problem:
    """Groups of 20 draws of two values, checked against a sum over a grid of alpha and beta."""
    from scipy.special import betaln, softmax

    rng = np.random.default_rng(0)
    first = rng.binomial(20, rng.beta(1, 2, sizes.groups))
    counts = pd.DataFrame({"first": first, "second": 20 - first})
    reach = min(20 / math.sqrt(sizes.groups), 14) * np.linspace(-1, 1, 301)
    alpha, odds = np.meshgrid(3 * np.exp(reach), np.exp(reach) / 2)
    a, b = alpha * odds / (1 + odds), alpha / (1 + odds)
    log_density = np.log(a * b / alpha) - alpha
    for count, groups in enumerate(np.bincount(first)):
        log_density += groups * (betaln(a + count, b + 20 - count) - betaln(a, b))
    mean = (softmax(log_density) * alpha).sum()

    def error(fit: Any) -> float:
        return abs(fit.alpha["mean"].item() / mean - 1)

    # A sampler stops at 400 effective draws: this is five standard errors of alpha's mean.
    sd = math.sqrt((softmax(log_density) * (alpha - mean) ** 2).sum())
    return Problem(
        lambda: bi.fit_overhypothesis(counts, rate=1, method="nuts"), error, sd / mean / 4
    )


def curve(sizes: Sizes) -> Problem:
    x, y, degrees, error = _curve_data(sizes)
    return Problem(lambda: bi.fit_curve(x, y, degrees).table["sse"].to_numpy(), error)


def curves(sizes: Sizes) -> Problem:
    x, y, degrees, error = _curve_data(sizes)
    stretch = 1 + np.random.default_rng(0).random((sizes.sets, 1))
    xs, ys = x * stretch, y + stretch
    return Problem(lambda: bi.fit_curves(xs, ys, degrees).sse, error)


def terms(sizes: Sizes) -> Problem:
    """Orthogonal cosines. Under the g-prior, a model's weight then follows from its columns' shares
    of y, which are all alike, and so the sum needs only a term for each size."""
    from scipy.special import gammaln, logsumexp

    p, n = sizes.terms, max(sizes.points, sizes.terms + 3)
    check_integer("terms", p, 1, 200)
    waves = np.cos(np.pi * np.outer(np.arange(n) + 0.5, np.arange(1, p + 2)) / n)
    data = pd.DataFrame(waves[:, :p], columns=_names(p)).assign(y=waves.sum(axis=1))
    k = np.arange(p + 1)
    logs = (n - 1 - k) / 2 * np.log1p(n) - (n - 1) / 2 * np.log1p(n * (1 - k / (p + 1)))
    known = logsumexp(logs + gammaln(p + 1) - gammaln(k + 1) - gammaln(p - k + 1)) - p * np.log(2)
    return Problem(
        lambda: (
            bi.fit_terms(data, criterion="g-prior", prior="uniform", method="exact").log_evidence
        ),
        lambda found: abs(math.expm1(found - known)),
    )


BUILDERS = (table, pairwise, features, tree, chain, web, overhypothesis, curve, curves, terms)
WORKLOADS = {build.__name__: build for build in BUILDERS}


def _names(n: int) -> list[str]:
    return [f"c{i}" for i in range(n)]


def _checked(n: int) -> np.ndarray:
    return np.linspace(1, n - 1, CHECKED).astype(int)


def _along_chain(others: np.ndarray) -> np.ndarray:
    """The exact strength from the first category of the Ising chain to each of `others`."""
    return (1 + math.tanh(COUPLING / 2) ** others) / 2


def _induction(
    sizes: Sizes, prior: Callable[[], Any], known: Callable[[np.ndarray], np.ndarray]
) -> Problem:
    """The problem of evaluating random arguments under `prior()`.

    The batch starts with `CHECKED` arguments whose only premise is the first category. Given the
    numbers of their conclusions, `known` returns their exact strengths.
    """
    names = _names(sizes.categories)
    others = _checked(sizes.categories)
    k, negatives, rest = sizes.premises, sizes.negatives, len(names) - sizes.premises
    possible = math.comb(len(names), k) * math.comb(max(rest, 0), negatives) * (rest - negatives)
    drawn = bi.generate_arguments(names, k, max(min(sizes.arguments, possible), 1), 0, negatives)
    checked = pd.DataFrame({"premises": names[0], "conclusion": [names[i] for i in others]})
    repeated = drawn.take(np.arange(sizes.arguments) % len(drawn))
    arguments = pd.concat([checked, repeated], ignore_index=True)

    def error(result: pd.DataFrame) -> float:
        return np.abs(result["strength"].to_numpy()[:CHECKED] / known(others) - 1).max()

    return Problem(lambda: bi.evaluate(prior(), arguments), error)


def _curve_data(sizes: Sizes) -> tuple[np.ndarray, np.ndarray, range, Callable[[Any], float]]:
    """Points whose sum of squared errors is known: return x, y, the degrees and the error check.

    x holds the n Chebyshev nodes, and y is x plus the Chebyshev polynomial of degree n - 1, up to
    sign. That is orthogonal to every lower degree on these nodes, so each fit has a sum of squared
    errors of n / 2.
    """
    angles = np.pi * (np.arange(sizes.points) + 0.5) / sizes.points
    wiggle = (-1.0) ** np.arange(sizes.points) * np.sin(angles)
    x = np.cos(angles)
    return x, x + wiggle, range(1, sizes.degree + 1), lambda sse: np.abs(2 * sse / len(x) - 1).max()
