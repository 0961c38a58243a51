"""A tree of 1,000 leaves, with rate 1 and base rate 0.5."""

import numpy as np

import bayesind as bi
from benchmarks.harness import Peer, side_by_side
from benchmarks.induction import problems

LEAVES, SIZE = 1000, 10_000


def transition(length):
    return np.exp(-length) * np.eye(2) - np.expm1(-length) / 2


def pyagrum_network(parents, lengths, text):
    import pyagrum as gum

    network = gum.BayesNet()
    for name in problems.names(len(parents)):
        network.add(gum.RangeVariable(name, "", 0, 1))
    for node, parent in enumerate(parents[:-1]):
        network.addArc(int(parent), node)
        network.cpt(node).fillWith(transition(lengths[node]).ravel().tolist())
    network.cpt(len(parents) - 1).fillWith([0.5, 0.5])
    inference = gum.LazyPropagation(network)
    for observed, conclusion in problems.parsed(text):
        inference.setTargets({conclusion})
        inference.setEvidence(observed)
        yield inference.posterior(conclusion)[1]


def numpy_pruning(parents, lengths, text):
    """Every argument at once, without rescaling, and holding only the messages that wait."""
    index = {name: i for i, name in enumerate(problems.names(LEAVES))}
    ruled_out = [[[], []] for _ in range(LEAVES)]
    for row, (observed, conclusion) in enumerate(problems.parsed(text)):
        for name, state in observed.items():
            ruled_out[index[name]][1 - state] += [row, len(text) + row]
        ruled_out[index[conclusion]][0].append(len(text) + row)
    children = np.argsort(parents[:-1], kind="stable").reshape(-1, 2)

    def below(node):
        if node >= LEAVES:
            left, right = (transition(lengths[c]) @ below(c) for c in children[node - LEAVES])
            return np.multiply(left, right, out=left)
        message = np.ones((2, 2 * len(text)))
        message[0, ruled_out[node][0]] = message[1, ruled_out[node][1]] = 0
        return message

    given, joint = below(len(parents) - 1).sum(axis=0).reshape(2, -1)
    return joint / given


def tree():
    text, (source, parents, lengths) = (
        problems.arguments(LEAVES, SIZE),
        problems.random_tree(LEAVES),
    )

    def ours():
        return bi.evaluate(bi.priors.tree(source, rate=1), text).strength

    rivals = {
        "pyAgrum": Peer(lambda: list(pyagrum_network(parents, lengths, text[:500])), 0.05, 200),
        "NumPy batched pruning": Peer(lambda: numpy_pruning(parents, lengths, text), target=2),
    }
    return side_by_side(ours, rivals)


CASES = {"tree": tree}
