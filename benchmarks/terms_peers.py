"""Each term's inclusion under hyper-g and the beta-binomial prior, in NumPy and in R's BMS."""

import io
import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import betainc, betaln

from benchmarks import r

CELLS, BLOCK, NODES = 512, 10, 64


def scorer(n, p, least):
    """log prior + log Bayes factor of k and q, from a cubic spline in log q for each k."""
    k, step = np.arange(p + 1)[:, None], -np.log(least) * 1.001 / CELLS
    depth = np.arange(CELLS + 1) * step + 1e-12
    a, b, explained = (k + 1) / 2, (n - k - 2) / 2, -np.expm1(-depth)
    logs = np.log(betainc(a, b, explained) / 2) + betaln(a, b) - a * np.log(explained) + b * depth
    pieces = CubicSpline(np.arange(CELLS + 1), logs + betaln(k + 1, p - k + 1), axis=1).c
    pieces = pieces.transpose(0, 2, 1).reshape(4, -1)

    def score(k, q):
        place = np.log(q)
        place *= -1 / step
        cell = place.astype(np.intp)
        place -= cell
        cell += k * CELLS
        found = pieces[0].take(cell)
        for piece in pieces[1:]:
            found *= place
            found += piece.take(cell)
        return found

    return score


def factor(data):
    centred = data.to_numpy() - data.to_numpy().mean(axis=0)
    return np.linalg.qr(centred / np.linalg.norm(centred, axis=0), mode="r")


def bits(count):
    return np.arange(2**count)[:, None] >> np.arange(count) & 1


def pooled(work, items):
    """The inclusion, from each item's log scale, total weight and weight by term."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        scales, totals, by_term = map(np.array, zip(*pool.map(work, items), strict=True))
    scales = np.exp(scales - scales.max())
    return scales @ by_term / (scales @ totals)


def split(rows, sse):
    """One level of the tree of Givens rotations, written straight into the next one's arrays."""
    count, bulge = len(sse), rows[0][1:]
    below = [np.empty((len(row), 2 * count)) for row in rows[1:]]
    for row, both in zip(rows[1:], below, strict=True):
        inverse = 1 / np.sqrt(row[0] * row[0] + bulge[0] * bulge[0])
        cos, sin = row[0] * inverse, bulge[0] * inverse
        np.multiply(cos, row, out=both[:, :count])
        both[:, :count] += sin * bulge
        both[:, count:] = row
        bulge = cos * bulge[1:] - sin * row[1:]
    return below, np.concatenate([sse + bulge[0] ** 2, sse])


def recursion(data):
    """The same recursion as bayesind's, in cache-sized pieces on a thread for each core."""
    whole, (n, p) = factor(data), (len(data), data.shape[1] - 1)
    rows, sse = [row[i:, None] for i, row in enumerate(whole[:-1])], whole[-1:, -1] ** 2
    score, upper, lower = scorer(n, p, sse[0]), bits(p - BLOCK), bits(BLOCK)
    for _ in range(p - BLOCK):
        rows, sse = split(rows, sse)
    sizes, as_floats = lower.sum(axis=1, keepdims=True), lower * 1.0

    def work(start):
        some = slice(start, start + NODES)
        own = [row[:, some] for row in rows], sse[some]
        for _ in range(BLOCK):
            own = split(*own)
        logs = score(sizes + upper[some].sum(axis=1), own[1].reshape(2**BLOCK, -1))
        logs -= (scale := logs.max())
        weights = np.exp(logs, out=logs)
        by_node, by_subset = weights.sum(axis=0), weights.sum(axis=1)
        return scale, by_node.sum(), np.append(by_node @ upper[some], by_subset @ as_floats)

    return pooled(work, range(0, len(sse), NODES))


def cholesky(data):
    """A Cholesky factor of each subset's cross products, in batches of one size, on threads."""
    whole, (n, p) = factor(data), (len(data), data.shape[1] - 1)
    gram, score, inside = whole.T @ whole, scorer(n, p, whole[-1, -1] ** 2), bits(p) > 0
    sizes = inside.sum(axis=1)

    def work(models):
        own, k = inside[models], sizes[models[0]]
        columns = np.column_stack([np.nonzero(own)[1].reshape(len(own), k), np.full(len(own), p)])
        q = np.linalg.cholesky(gram[columns[..., None], columns[:, None]])[:, -1, -1] ** 2
        logs = score(k, q.clip(max=1))
        weights = np.exp(logs - logs.max())
        return logs.max(), weights.sum(), weights @ own

    by_size = (np.flatnonzero(sizes == k) for k in range(p + 1))
    return pooled(
        work, itertools.chain(*(np.array_split(own, 1 + len(own) // 2048) for own in by_size))
    )


def bms(data, search='mcmc = "enumerate"', runs=1):
    """For each run, its seconds and each term's inclusion. R's start is not counted."""
    code = f"""
        library(BMS); set.seed(0); data <- read.csv(file("stdin"));
        for (run in 1:{runs}) {{
            time <- system.time(fit <- bms(data, g = "hyper=3", mprior = "random", nmodel = 0,
                g.stats = FALSE, user.int = FALSE, {search}));
            cat(time[["elapsed"]], sprintf("%.12f", coef(fit, order.by.pip = FALSE)[, 1]), "\\n")
        }}"""
    y_first = data[["y", *data.columns.drop("y")]]
    printed = r.run(" ".join(code.split()), y_first.to_csv(index=False))
    found = np.loadtxt(io.StringIO(printed), ndmin=2)
    return found[:, 0], found[:, 1:]
