"""Seeded inputs."""

import numpy as np
import pandas as pd


def names(n):
    return [f"c{i}" for i in range(n)]


def similarity(n):
    return pd.DataFrame(
        np.corrcoef(np.random.default_rng(n).normal(size=(n, 12))), names(n), names(n)
    )


def arguments(n, size, positives=3, negatives=0):
    """Random arguments as text. They may repeat."""
    rng = np.random.default_rng(size)
    words = np.array(names(n), object)
    picks = words[[rng.choice(n, positives + negatives + 1, replace=False) for _ in range(size)]]
    picks[:, positives:-1] = "not " + picks[:, positives:-1]
    return [f"{'; '.join(row[:-1])} -> {row[-1]}" for row in picks]


def parsed(text):
    """What a peer needs of each argument: the observed states by name, and the conclusion."""
    for argument in text:
        premises, conclusion = argument.split(" -> ")
        items = premises.split("; ")
        yield {item.removeprefix("not "): int(item[:4] != "not ") for item in items}, conclusion


def masks(text, n):
    """has, lacks and conclusion."""
    bits = {name: 1 << i for i, name in enumerate(names(n))}
    bits |= {f"not {name}": bit << n for name, bit in bits.items()}
    halves = [argument.split(" -> ") for argument in text]
    both = np.array([sum(map(bits.get, premises.split("; "))) for premises, _ in halves])
    return both & (2**n - 1), both >> n, np.array([bits[conclusion] for _, conclusion in halves])


def random_tree(n):
    """Newick text, and each node's parent and branch length: leaves first, the root last."""
    rng = np.random.default_rng(n)
    lengths, parents = rng.exponential(0.1, 2 * n - 1), np.full(2 * n - 1, -1)
    waiting = list(enumerate(names(n)))
    for node in range(n, 2 * n - 1):
        pair = [waiting.pop(rng.integers(len(waiting))) for _ in range(2)]
        parents[[child for child, _ in pair]] = node
        waiting.append((node, f"({','.join(f'{text}:{lengths[child]}' for child, text in pair)})"))
    return waiting[0][1] + ";", parents, lengths


def random_web(n, count=2):
    """Each category's parents, drawn evenly from the categories before it."""
    rng = np.random.default_rng(n)
    return [rng.choice(i, min(i, count), replace=False).tolist() for i in range(n)]


def edges(parents):
    return [(f"c{parent}", f"c{child}") for child, own in enumerate(parents) for parent in own]
