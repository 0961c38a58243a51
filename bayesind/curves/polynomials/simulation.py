"""How often each criterion finds the true degree, and how well it predicts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from numpy.polynomial import legendre

from bayesind.compute.batching import map_batches
from bayesind.compute.precision import in_float64
from bayesind.curves.criteria import Criterion, posterior
from bayesind.curves.polynomials.least_squares import least_squares
from bayesind.progress import progress

# Predictions are scored against the true curve at this many new values of x.
NEW_POINTS = 50
# Each batch of data sets has its own random stream. The most sets and points in a batch are fixed
# here and do not follow the device, so that a seed gives the same data everywhere.
RUN_SETS, RUN_POINTS = 256, 2**18


@in_float64
def simulate(
    criteria: Sequence[Criterion], true_degrees: Sequence[int], noise: float, sets: int, seed: int
) -> pd.DataFrame:
    """Score the criteria on `sets` random data sets, and return a row for each criterion.

    All the criteria see the same data sets, whose true degrees cycle through `true_degrees`.
    """
    points, degrees = int(criteria[0].sizes.points), criteria[0].degrees

    def scores(rows: slice) -> Float[np.ndarray, "criterion 3 set"]:
        """The best degree minus the true one, and the errors of the best and the averaged curve."""
        rng = np.random.default_rng([seed, rows.start])
        true = np.take(true_degrees, range(rows.start, rows.stop), mode="wrap")
        coefficients = _random_curves(rng, true)
        x, new_x = (rng.uniform(-1, 1, (count, len(true))) for count in (points, NEW_POINTS))
        y, truth = (legendre.legval(at, coefficients, tensor=False) for at in (x, new_x))
        fits = least_squares(x, y + rng.normal(0, noise, y.shape), int(degrees[-1]))
        summary, found = fits.summary(degrees), []
        at = fits.recurrence.evaluate(fits.x_units.standard(new_x)).of_degrees(degrees)
        for criterion in criteria:
            weights = np.asarray(posterior(criterion, summary))
            means, best = fits.predictive(criterion).means(at), weights.argmax(axis=0)
            of_best = np.take_along_axis(means, best[None, None], axis=0)[0]
            averaged = np.einsum("ks,kps->ps", weights, means)
            errors = [np.sqrt(np.mean((mean - truth) ** 2, axis=0)) for mean in (of_best, averaged)]
            found.append([degrees[best] - true, *errors])
        return np.array(found)

    chunks = []
    with progress("Simulating", sets, "sets") as bar:
        for chunk in map_batches(scores, sets, 1, min(RUN_SETS, 1 + RUN_POINTS // points)):
            chunks.append(chunk)
            bar.update(chunk.shape[-1])
    excess, error_best, error_averaged = np.concatenate(chunks, axis=-1).swapaxes(0, 1)
    found = np.mean(excess == 0, axis=1)
    columns = {
        "criterion": [criterion.name for criterion in criteria],
        "found": found,
        "standard_error": np.sqrt(found * (1 - found) / sets),
        "too_low": np.mean(excess < 0, axis=1),
        "too_high": np.mean(excess > 0, axis=1),
        # Medians: with few points, a rare wild extrapolation would decide the mean.
        "error_best": np.median(error_best, axis=1),
        "error_averaged": np.median(error_averaged, axis=1),
    }
    return pd.DataFrame(columns)


def _random_curves(
    rng: np.random.Generator, degrees: Int[np.ndarray, " set"]
) -> Float[np.ndarray, "degree set"]:
    """The Legendre coefficients of a random curve of each of the degrees.

    With each term scaled to a mean square of 1 on (-1, 1), the lower coefficients are standard
    normal. The leading one is +1 or -1, so that the true degree is never too faint to detect.
    """
    k = np.arange(degrees.max() + 1)[:, None]
    normal = rng.normal(size=(len(k), len(degrees)))
    return np.select([k < degrees, k == degrees], [normal, np.sign(normal)]) * np.sqrt(2 * k + 1)
