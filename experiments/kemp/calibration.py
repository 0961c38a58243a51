"""Simulation-based calibration of NUTS (Talts, Betancourt, Simpson, Vehtari & Gelman 2018).

Draw alpha and beta from the prior, counts from them, and a posterior from the counts. If the
sampler is right, the true values' ranks among the draws are uniform. Exits 1 if they are not.
"""

import sys

import numpy as np
from scipy import stats

import bayesind as bi

SIMULATIONS, GROUPS, VALUES, OBSERVATIONS = 1000, 20, 3, 10
KEPT, BINS = 99, 20

rng = np.random.default_rng(0)
ranks = []
for seed in range(SIMULATIONS):
    alpha, beta = rng.exponential(), rng.dirichlet(np.ones(VALUES))
    counts = rng.multinomial(OBSERVATIONS, rng.dirichlet(alpha * beta, GROUPS))
    drawn = bi.fit_overhypothesis(counts, rate=1, method="nuts", seed=seed).sample(KEPT, seed)
    below = np.hstack([drawn["alpha"], drawn["beta"]]) < np.append(alpha, beta)
    ranks.append(below.sum(axis=0))

names = ["alpha", *(f"beta[{value}]" for value in range(VALUES))]
histograms = [np.histogram(rank, BINS, (0, KEPT + 1))[0] for rank in np.transpose(ranks)]
p_values = [stats.chisquare(histogram).pvalue for histogram in histograms]
for name, histogram, p in zip(names, histograms, p_values, strict=True):
    print(f"{name:8} p = {p:.2f}  ranks: {histogram}")
sys.exit(int(min(p_values) < 0.01 / len(names)))
