"""Correlations between a model's predictions and people's ratings, and their bootstrap."""

from typing import Any

import numpy as np
from jaxtyping import Float, Int

from bayesind.compute import sizes
from bayesind.ratings.link import Strengths

TIE = 1e-12

Rows = Float[np.ndarray, "*#batch row"]


def relative_ranks(strengths: Strengths, cell: Int[np.ndarray, " row"]) -> Rows:
    """Ranks within each cell, from 0 to 1. Strengths that agree to 12 digits are tied."""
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
    """Pearson's of the scores and Spearman's of the ranks, with each row taken `copies` times.

    Predictions that are all equal order nothing, and count as 0.
    """
    copies = np.ones(len(rating)) if copies is None else copies
    rank, ranked_rating = _ranks(rank, copies), _ranks(rating, copies)
    varies = (_centred(rank, copies).any(axis=-1)) & (_centred(ranked_rating, copies).any(axis=-1))
    both = [_pearson(score, rating, copies), _pearson(rank, ranked_rating, copies)]
    return np.where(varies, both, 0.0)


def bootstrap(
    scores: Float[np.ndarray, "model row"],
    ranks: Float[np.ndarray, "model row"],
    rating: Float[np.ndarray, " row"],
    size: int,
    rng: np.random.Generator,
) -> Float[np.ndarray, "model 2 resample"]:
    """The correlations in resamples of the arguments. Every model gets the same resamples."""
    n, batches = len(rating), []
    for some in sizes.batches(size, n, sizes.CALL):
        copies = rng.multinomial(n, np.full(n, 1 / n), some.stop - some.start).astype(float)
        pairs = zip(scores, ranks, strict=True)
        batches.append([correlations(score, rank, rating, copies) for score, rank in pairs])
    return np.concatenate(batches, axis=2)


def _ranks(values: Float[np.ndarray, " row"], copies: Rows) -> Rows:
    """Mid-ranks, without sorting each resample."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    tied = np.add.reduceat(copies[..., np.argsort(level)], np.cumsum(counts) - counts, axis=-1)
    return (np.cumsum(tied, axis=-1) - tied / 2)[..., level]


def _centred(values: Rows, copies: Rows) -> Rows:
    mean = (copies * values).sum(axis=-1, keepdims=True) / copies.sum(axis=-1, keepdims=True)
    return (values - mean) * np.sqrt(copies)


def _pearson(first: Rows, second: Rows, copies: Rows) -> Float[Any, "*#batch"]:
    first, second = _centred(first, copies), _centred(second, copies)
    spread = np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    return np.clip(np.vecdot(first, second) / np.where(spread > 0, spread, np.inf), -1, 1)
