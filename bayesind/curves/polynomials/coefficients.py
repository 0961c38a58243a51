"""The coefficients of 1, x, x^2, ... in the user's units.

Expanding orthogonal polynomials into powers cancels many digits, so it is done in decimal
arithmetic with plenty to spare.
"""

import decimal
from collections.abc import Callable

import numpy as np
from jaxtyping import Float

from bayesind.curves.polynomials.least_squares import LeastSquares
from bayesind.curves.polynomials.recurrence import Recurrence, Sample

CONTEXT = decimal.Context(prec=60)
# One step of iterative refinement fits the residuals again, and adds that fit. It costs about a
# microsecond per point and degree, so it is skipped when points times degrees exceed this.
MOST_REFINED = 50_000
# It is also skipped if the squared norm of a basis polynomial is further than this from 1, since it
# would then not converge.
ORTHONORMAL = 1e-6

_decimals: Callable[[np.ndarray], np.ndarray] = np.frompyfunc(decimal.Decimal, 1, 1)


def power_coefficients(
    fits: LeastSquares, sample: Sample, degree: int, centre: float = 0.0
) -> Float[np.ndarray, " power"]:
    """The least-squares coefficients for one data set, of the powers of x - `centre`."""
    x, y, weight = (part[:, 0] for part in sample)
    with decimal.localcontext(CONTEXT):
        shift, norm, coordinate = (_decimals(part[: degree + 1, 0]) for part in fits.recurrence[:3])
        x_scale, x_centre, y_scale, y_centre = _decimals(np.ravel([fits.x_units, fits.y_units]))
        # The same polynomials, and the same fit, in the user's units.
        shift, coordinate = (shift + x_centre) * x_scale, coordinate * y_scale
        norm[1:] *= x_scale
        coordinate[0] += y_centre * y_scale * norm[0]

        if len(x) * (degree + 1) <= MOST_REFINED:
            basis = Recurrence(shift, norm, coordinate, np.zeros(())).basis(_decimals(x))
            weighted = basis if (weight == 1).all() else basis * _decimals(weight)
            if all(abs(a @ b - 1) < ORTHONORMAL for a, b in zip(basis, weighted, strict=True)):
                coordinate = coordinate + weighted @ (_decimals(y) - coordinate @ basis)

        # Run the recurrence on vectors of coefficients, where multiplying by x is a shift.
        shift -= decimal.Decimal(centre)
        previous, current = _decimals(np.zeros((2, degree + 1)))
        current[0] = 1 / norm[0]
        total = coordinate[0] * current
        for k in range(degree):
            raised = np.roll(current, 1) - shift[k] * current - norm[k] * previous
            previous, current = current, raised / norm[k + 1]
            total += coordinate[k + 1] * current
        return total.astype(np.float64)
