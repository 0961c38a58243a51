"""The route for many data sets that share one x: a projection onto one basis."""

import numpy as np
from jaxtyping import Bool, Float

from bayesind.compute import sizes
from bayesind.curves.polynomials.ties import tie_groups
from bayesind.curves.units import power_of_two

# y is neither centred nor scaled. So a fit is trusted only if its SSE is at least this share of the
# sum of y^2, which leaves it 11 digits, and if that sum is far from overflow and underflow.
LEAST_SHARE, WIDEST_UNITS = 1e-9, 1e200
# Down to this share, the SSE keeps as many digits as a difference of two sums of squares.
LEAST_DIFFERENCE = 1e-4


def shared_basis(x: Float[np.ndarray, " point"], degree: int) -> Float[np.ndarray, "degree point"]:
    """The polynomials that are orthonormal on x, by Arnoldi's method with reorthogonalisation.

    Replicates are merged first, so that rounding cannot tell them apart.
    """
    x = x / power_of_two(x.min(), x.max())
    group = tie_groups(x[:, None])[:, 0]
    roots = np.sqrt(np.bincount(group))
    values, basis = np.empty(len(roots)), np.empty((degree + 1, len(roots)))
    values[group], basis[0] = x, roots / np.sqrt(len(x))
    values -= values[len(values) // 2]
    for k in range(1, degree + 1):
        raised = values * basis[k - 1]
        for _ in range(2):
            raised -= basis[:k] @ raised @ basis[:k]
        basis[k] = raised / np.sqrt(raised @ raised)
    return (basis / roots)[:, group]


def project(
    basis: Float[np.ndarray, "degree point"], y: Float[np.ndarray, "set point"]
) -> tuple[Float[np.ndarray, "degree set"], Float[np.ndarray, " set"], Bool[np.ndarray, " set"]]:
    """Each degree's SSE, n mean(y)^2, and whether those can be trusted."""
    squares = np.empty((len(basis) + 1, len(y)))
    with np.errstate(all="ignore"):
        for rows in sizes.batches(len(y), y.shape[1], sizes.CACHE // 4):
            own, coordinates = y[rows], basis @ y[rows].T
            np.square(coordinates, out=squares[:-1, rows])
            whole = np.vecdot(own, own)
            squares[-1, rows] = whole - squares[:-1, rows].sum(axis=0)
            if (squares[-1, rows] < LEAST_DIFFERENCE * whole).any():
                residuals = coordinates.T @ basis
                residuals -= own
                squares[-1, rows] = np.vecdot(residuals, residuals)
        mean_part = squares[0].copy()
        for k in reversed(range(len(basis))):
            squares[k] += squares[k + 1]
        whole = squares[0]
        trusted = (squares[-1] > LEAST_SHARE * whole) & (whole < WIDEST_UNITS)
    return squares[1:], mean_part, trusted & (whole > 1 / WIDEST_UNITS)
