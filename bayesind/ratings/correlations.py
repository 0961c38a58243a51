"""Correlations between a model's predictions and people's ratings, and their bootstrap."""

from typing import Any

import numpy as np
from jaxtyping import Float, Int

from bayesind.compute import sizes
from bayesind.ratings.link import Strengths

# Strengths whose logs differ by no more than this are tied.
TIE = 1e-12

Rows = Float[np.ndarray, "*#batch row"]
ByModel = Float[np.ndarray, "model row"]


def relative_ranks(strengths: Strengths, cell: Int[np.ndarray, " row"]) -> Rows:
    """Mid-ranks within each cell, scaled to (0, 1): strengths [3, 1, 3] give [4/6, 1/6, 4/6]."""
    sign, log_size = strengths
    order = np.lexsort((sign * log_size, sign, cell))
    with np.errstate(invalid="ignore"):
        steps = np.abs(np.diff(log_size[order])) > TIE
    steps |= (np.diff(sign[order]) != 0) | (np.diff(cell[order]) != 0)
    level = np.append(0, np.cumsum(steps))[np.argsort(order)]
    tied, counts = np.bincount(level), np.bincount(cell)
    middle = (np.cumsum(tied) - tied / 2)[level]
    return (middle - (np.cumsum(counts) - counts)[cell]) / counts[cell]


def correlations(
    score: Rows, rank: Rows, rating: Rows, copies: Rows | None = None
) -> Float[np.ndarray, "2 *#batch"]:
    """Pearson's correlation of scores with ratings, and Spearman's of ranks with ratings.

    `copies` says how many times each row occurs in a resample, by default once. If the predictions
    or the ratings are all equal, both correlations are 0.
    """
    copies = np.ones(len(rating)) if copies is None else copies
    rank, ranked_rating = _ranks(rank, copies), _ranks(rating, copies)
    varies = (_centred(rank, copies).any(axis=-1)) & (_centred(ranked_rating, copies).any(axis=-1))
    both = [_pearson(score, rating, copies), _pearson(rank, ranked_rating, copies)]
    return np.where(varies, both, 0.0)


def bootstrap(
    scores: ByModel, ranks: ByModel, rating: Rows, size: int, rng: np.random.Generator
) -> Float[np.ndarray, "model 2 resample"]:
    """The correlations in `size` resamples of the arguments, the same ones for every model."""
    n, batches = len(rating), []
    for some in sizes.batches(size, n, sizes.CALL):
        copies = rng.multinomial(n, np.full(n, 1 / n), some.stop - some.start).astype(float)
        pairs = zip(scores, ranks, strict=True)
        batches.append([correlations(score, rank, rating, copies) for score, rank in pairs])
    return np.concatenate(batches, axis=2)


def _ranks(values: Float[np.ndarray, " row"], copies: Rows) -> Rows:
    """The mid-rank of each value in each resample. One sort serves all the resamples."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    tied = np.add.reduceat(copies[..., np.argsort(level)], np.cumsum(counts) - counts, axis=-1)
    return (np.cumsum(tied, axis=-1) - tied / 2)[..., level]


def _centred(values: Rows, copies: Rows) -> Rows:
    """Deviations from the mean, scaled so that a dot product counts each row `copies` times."""
    mean = (copies * values).sum(axis=-1, keepdims=True) / copies.sum(axis=-1, keepdims=True)
    return (values - mean) * np.sqrt(copies)


def _pearson(first: Rows, second: Rows, copies: Rows) -> Float[Any, "*#batch"]:
    first, second = _centred(first, copies), _centred(second, copies)
    spread = np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    return np.clip(np.vecdot(first, second) / np.where(spread > 0, spread, np.inf), -1, 1)
