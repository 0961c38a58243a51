"""`causal` on random webs, a chain and a ladder, with background 0.1 and transmission 0.5."""

import functools
import itertools
import time

import numpy as np

import bayesind as bi
from benchmarks.harness import Peer, duration, side_by_side
from benchmarks.induction import problems
from benchmarks.induction.problems import names

SIZE = 1000


def lacking(sources):
    return 0.9 * 0.5**sources


def pyagrum(parents, engine):
    """Naming the target lets it prune the network to each argument's ancestors."""
    import pyagrum as gum

    network = gum.BayesNet()
    for child, name in enumerate(names(len(parents))):
        network.add(gum.RangeVariable(name, "", 0, 1))
        for parent in parents[child]:
            network.addArc(parent, child)
        each = [lacking(mask.bit_count()) for mask in range(2 ** len(parents[child]))]
        network.cpt(child).fillWith([p for lacks in each for p in (lacks, 1 - lacks)])
    inference = getattr(gum, engine)(network)

    def answer(text):
        for observed, conclusion in problems.parsed(text):
            inference.setTargets({conclusion})
            inference.setEvidence(observed)
            yield inference.posterior(conclusion)[1]

    return lambda text: list(answer(text))


def forward_pass(n, rails, text):
    """The forward algorithm over the rungs, for every argument at once and with no rescaling."""
    states = np.array(list(itertools.product((0, 1), repeat=rails)))
    sources = states[None] + np.pad(states, ((0, 0), (1, 0)))[:, None, :-1]
    step = np.abs(states[:, None] - lacking(sources)).prod(axis=2)
    index, holding = {name: i for i, name in enumerate(names(n))}, [[] for _ in range(n)]
    for row, (observed, conclusion) in enumerate(problems.parsed(text)):
        for name in observed:
            holding[index[name]] += [row, len(text) + row]
        holding[index[conclusion]].append(len(text) + row)
    forward = np.zeros((len(states), 2 * len(text)))
    forward[0], without = 1, [np.flatnonzero(own == 0)[:, None] for own in states.T]
    for rung in range(0, n, rails):
        forward = step @ forward
        for rail in range(rails):
            if holding[rung + rail]:
                forward[without[rail], holding[rung + rail]] = 0
    given, joint = forward.sum(axis=0).reshape(2, -1)
    return joint / given


def compared(parents, text, rivals):
    edges = problems.edges(parents)
    bi.priors.causal([("imports", "come first")])
    start = time.perf_counter()
    prior = bi.priors.causal(edges)
    built = duration(time.perf_counter() - start)
    table = side_by_side(lambda: bi.evaluate(prior, text).strength, rivals)
    return f"{table}\n\nReading the links took {built}."


def web(n):
    parents, text = problems.random_web(n), problems.arguments(n, SIZE)
    rivals = {
        f"pyAgrum, `{engine}`": Peer(functools.partial(pyagrum(parents, engine), text), target=20)
        for engine in ("LazyPropagation", "VariableElimination")
    }
    return compared(parents, text, rivals)


def ladder(rails, n=2000):
    parents = [[i - rails] * (i >= rails) + [i - 1] * (i % rails > 0) for i in range(n)]
    text = problems.arguments(n, SIZE)
    rivals = {"NumPy forward pass": Peer(lambda: forward_pass(n, rails, text), target=1)}
    return compared(parents, text, rivals)


CASES = {
    "web32": functools.partial(web, 32),
    "web100": functools.partial(web, 100),
    "chain": functools.partial(ladder, 1),
    "ladder": functools.partial(ladder, 2),
}
