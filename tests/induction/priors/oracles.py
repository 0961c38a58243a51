"""Slow, obvious priors and baselines that share no code with the package."""

import itertools

import numpy as np
from scipy.special import gammaln, logsumexp
from scipy.stats import multivariate_normal, norm

from tests.induction.oracles import all_hypotheses, log, square, tree_table


def random_similarity(rng, n):
    points = rng.normal(size=(n, 3))
    return square(np.exp(-np.linalg.norm(points[:, None] - points[None], axis=2)))


def merges(similarity):
    """Average linkage: each cluster's height and its two halves."""
    distance = similarity.max() - similarity
    found = {(i,): (0.0, ()) for i in range(len(similarity))}
    open_ = list(found)
    while len(open_) > 1:
        pairs = itertools.combinations(open_, 2)
        height, a, b = min((distance[np.ix_(a, b)].mean(), a, b) for a, b in pairs)
        found[a + b] = height, (a, b)
        open_ = [cluster for cluster in open_ if cluster not in (a, b)] + [a + b]
    return found


def similarity_tree_table(similarity, rate, base_rate):
    found = merges(similarity)
    root = max(found, key=len)

    def nested(cluster, above):
        height, halves = found[cluster]
        below = [nested(half, height) for half in halves] or cluster[0]
        return (above - height) / found[root][0], below

    return tree_table(nested(root, 0.0), len(similarity), rate, base_rate)


def clusters_table(similarity, unions, phi):
    masks = [sum(1 << i for i in cluster) for cluster in merges(similarity)]
    weights = np.zeros(2 ** len(similarity))
    for count in range(unions, 0, -1):
        for some in itertools.combinations(masks, count):
            weights[np.bitwise_or.reduce(some)] = phi**-count
    return log(weights)


def independent_table(probabilities):
    """An equal mixture over the columns."""
    h = all_hypotheses(len(probabilities))[:, :, None]
    return log(np.where(h, probabilities, 1 - probabilities).prod(axis=1).mean(axis=1))


def threshold_table(positions, noise):
    above = {tuple(p > cut for p in positions) for cut in [-np.inf, *positions]}
    return independent_table(np.where(np.array(list(above)).T, 1 - noise, noise))


def neighbourhoods_table(similarity, scale, background, profile):
    apart = ~np.eye(len(similarity), dtype=bool)
    direct, indirect = similarity.max() - similarity, 1 - np.corrcoef(similarity)
    distance = (1 - profile) * direct / direct[apart].mean()
    distance += profile * indirect / indirect[apart].mean()
    return independent_table(background + (1 - background) * np.exp(-distance * apart / scale))


def causal_table(n, edges, background, transmission):
    """By summing over which links carry the property and who catches it from outside."""
    weights = np.zeros(2**n)
    for carries in itertools.product((False, True), repeat=len(edges)):
        for outside in all_hypotheses(n):
            has = set(np.flatnonzero(outside))
            for _ in range(n):
                has |= {b for (a, b), on in zip(edges, carries, strict=True) if on and a in has}
            weight = np.where(carries, transmission, 1 - transmission).prod()
            weight *= np.where(outside, background, 1 - background).prod()
            weights[sum(1 << int(i) for i in has)] += weight
    return log(weights)


def gaussian_table(covariance, threshold):
    weights = []
    for h in all_hypotheses(len(covariance)):
        sign = np.where(h, -1.0, 1.0)
        normal = multivariate_normal(cov=covariance * np.outer(sign, sign), seed=0)
        weights.append(normal.cdf(sign * threshold))
    return log(np.array(weights))


def mean_score(combine, similarity, premises, conclusion):
    return np.mean([combine(similarity[p, c] for p in premises) for c in conclusion])


def coverage_score(similarity, alpha, premises, conclusion, groups):
    holding = [group for group in groups if {*premises, *conclusion} <= set(group)]
    smallest = min(holding, key=len, default=range(len(similarity)))
    near, wide = (mean_score(max, similarity, premises, some) for some in (conclusion, smallest))
    return alpha * near + (1 - alpha) * wide


def overlap_score(features, premises, conclusion):
    covered = features[premises].max(axis=0)
    return np.mean([covered @ features[c] / (features[c] @ features[c]) for c in conclusion])


def equicorrelated_log_mass(n, rho, has, lacks, draws=0, theta=0.0):
    """The mass of `has` positive and `lacks` negative premises, all cut at 0.

    Given the common factor the categories are independent, so this is one integral over that
    factor, of a binomial sum over how many of the other categories have the property.
    """
    z = np.linspace(-14, 14, 2801)[:, None]
    log_p, log_q = (norm.logcdf(sign * z * np.sqrt(rho / (1 - rho))) for sign in (1, -1))
    free = n - has - lacks
    more = np.arange(free + 1)[None, :]
    terms = gammaln(free + 1) - gammaln(more + 1) - gammaln(free - more + 1)
    terms = terms + (has + more) * log_p + (lacks + free - more) * log_q + norm.logpdf(z)
    terms += draws * np.log(theta / np.maximum(has + more, 1) + (1 - theta) / n) if theta else 0
    return logsumexp(terms) + np.log(0.01)
