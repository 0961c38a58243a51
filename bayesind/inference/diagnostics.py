"""R-hat, effective sample size and Monte Carlo error, as in Stan and ArviZ.

They follow Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). Each chain is split in two, and
draws are replaced by the normal scores of their ranks, so that heavy tails do no harm.
"""

import numpy as np
from jaxtyping import Float
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import ndtri

Draws = Float[np.ndarray, "quantity chain draw"]
PerQuantity = Float[np.ndarray, " quantity"]


def summarise(draws: Draws) -> Float[np.ndarray, "3 quantity"]:
    """The Monte Carlo error of each mean, the bulk effective sample size, and R-hat.

    R-hat is the larger of that of the ranks, which compares the chains' locations, and that of the
    ranked distances from the median, which compares their spreads.
    """
    half = draws.shape[2] // 2
    split = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)
    ranked = _normal_scores(split)
    folded = _normal_scores(np.abs(split - np.median(split, axis=(1, 2), keepdims=True)))
    varies = np.ptp(split, axis=(1, 2)) != 0  # otherwise all chains agree, but the formulas are 0/0
    with np.errstate(invalid="ignore", divide="ignore"):
        error = draws.std(axis=(1, 2), ddof=1) / np.sqrt(_effective_size(split))
        found = error, _effective_size(ranked), np.fmax(_r_hat(ranked), _r_hat(folded))
    settled = np.where(varies, found, [[0], [split[0].size], [1]])
    return np.where(np.isfinite(error) | ~varies, settled, np.nan)


def _normal_scores(draws: Draws) -> Draws:
    """Blom's normal score of each draw's rank among all chains. Ties share their mean rank."""
    flat = draws.reshape(len(draws), -1)
    count, order = flat.shape[1], flat.argsort(axis=1)
    ordered = np.take_along_axis(flat, order, axis=1)
    starts = np.ones(flat.shape, bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    first = np.flatnonzero(starts)
    lengths = np.diff(first, append=flat.size)
    # A mean rank is a multiple of a half, so every score can be looked up.
    scores = ndtri((np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))
    result = np.empty(flat.shape)
    own = scores[2 * (first % count) + lengths - 1].repeat(lengths).reshape(flat.shape)
    np.put_along_axis(result, order, own, axis=1)
    return result.reshape(draws.shape)


def _r_hat(draws: Draws) -> PerQuantity:
    within, between = draws.var(axis=2, ddof=1).mean(axis=1), draws.mean(axis=2).var(axis=1, ddof=1)
    return np.sqrt(1 - 1 / draws.shape[2] + between / within)


def _effective_size(draws: Draws) -> PerQuantity:
    """From the autocorrelations, cut off by Geyer's (1992) initial monotone sequence."""
    length, means = draws.shape[2], draws.mean(axis=2)
    padded = next_fast_len(2 * length, real=True)
    spectrum = rfft(draws - means[..., None], padded)
    covariance = irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=1), padded) / length
    within = covariance[:, :1] * length / (length - 1)
    total = covariance[:, :1] + means.var(axis=1, ddof=1)[:, None]
    rho = 1 - (within - covariance[:, : (length - 1) // 2 * 2]) / total
    rho[:, 0] = 1
    # Successive lags are added in pairs, up to the first pair that is not positive.
    pairs = rho[:, ::2] + rho[:, 1::2]
    kept = np.cumprod(pairs[:, :-1] > 0, axis=1)
    summed = (np.minimum.accumulate(pairs[:, :-1], axis=1) * kept).sum(axis=1)
    rows, last = np.arange(len(rho)), kept.sum(axis=1)
    next_lag = rho[rows, 2 * last]
    time = 2 * summed - 1 + np.where((pairs[rows, last] >= 0) | (next_lag > 0), next_lag, 0)
    # Antithetic chains can drive the time to any size, or below zero, so it has a floor.
    return draws[0].size / np.maximum(time, 1 / np.log10(draws[0].size))
