"""Whether Gibbs recovers three planted kinds among 300 groups. Exits 1 if it does not.

Its four chains start with the groups dealt at random to 1, 4, 9 and 15 kinds.
"""

import sys

import numpy as np
import pandas as pd

import bayesind as bi

GROUPS, VALUES, OBSERVATIONS = 300, 8, 20
# Uniform in shape, uniform in material, and uniform in neither.
ALPHA = {"shape": [0.3, 8, 8], "material": [8, 0.3, 8]}


def share_right(planted, found):
    """The share of groups that are in the kind which holds most of their planted kind."""
    table = pd.crosstab(planted, found)
    return table.max(axis=1).groupby(table.idxmax(axis=1)).max().sum() / len(planted)


worst = 1.0
for seed in range(3):
    rng = np.random.default_rng(seed)
    planted, counts = rng.integers(3, size=GROUPS), {}
    for dimension, alpha in ALPHA.items():
        weights = np.array(alpha)[:, None] * rng.dirichlet(np.ones(VALUES), 3)
        counts[dimension] = rng.multinomial(
            OBSERVATIONS, [rng.dirichlet(weights[k]) for k in planted]
        )
    kinds = bi.fit_kinds(counts, method="gibbs", seed=seed)
    chains = kinds.draws["partition"].to_numpy()[:, ::50]
    by_chain = [np.mean([share_right(planted, draw) for draw in chain]) for chain in chains]
    best = share_right(planted, kinds.partition.to_numpy())
    print(
        f"seed {seed}: {kinds.partition.nunique()} kinds with {best:.1%} right; by chain "
        f"{np.round(by_chain, 3)}; largest R-hat {kinds.diagnostics['r_hat'].max():.3f}"
    )
    worst = min(worst, best, *by_chain)
sys.exit(int(worst < 0.9))
