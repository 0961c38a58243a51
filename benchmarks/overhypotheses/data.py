import numpy as np


def one_kind(groups, values, draws, seed=0):
    """Counts from the model, with alpha = 3 and beta from its prior."""
    rng = np.random.default_rng(seed)
    return rng.multinomial(draws, rng.dirichlet(3 * rng.dirichlet(np.ones(values)), groups))


def two_kinds(groups, values, draws, seed=0):
    """Counts of which half are uniform within groups (alpha = 0.5), and half mixed (alpha = 10)."""
    rng = np.random.default_rng(seed)
    weights = np.array([[0.5], [10]]) * rng.dirichlet(np.ones(values), 2)
    return rng.multinomial(draws, [rng.dirichlet(weights[group % 2]) for group in range(groups)])


def overlapping(groups):
    """20 draws a group, from two kinds in turn."""
    rng, weights = np.random.default_rng(0), [(0.1, 0.1, 0.1, 0.02), (8, 2, 2, 8)]
    return rng.multinomial(20, [rng.dirichlet(weights[group % 2]) for group in range(groups)])


def slightly_apart():
    """40 groups of 10 draws in 80 dimensions: two kinds with alpha = 3, and beta 0.38 or 0.62."""
    rng = np.random.default_rng(0)
    beta = np.abs(np.arange(40)[:, None] % 2 - rng.choice([0.38, 0.62], 80))
    first = rng.binomial(10, rng.beta(3 * beta, 3 * (1 - beta)))
    return {d: np.column_stack([y, 10 - y]) for d, y in enumerate(first.T)}
