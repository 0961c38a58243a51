"""The rising factorial (a)_n = a (a + 1) ... (a + n - 1), in logs, for NumPy and JAX alike.

The obvious lgamma(a + n) - lgamma(a) loses every digit once a is large. Once n is large, it is
about n log n, and rounding hides how it depends on a. So the two Stirling series (DLMF 5.11.1)
are subtracted term by term, and the part that depends on n alone is left for the caller.
"""

from typing import Any

import numpy as np
from jaxtyping import Shaped

# A number, or any array. JAX's array type is not named, as the exact route never imports JAX.
Numbers = float | Shaped[Any, "..."]

# From an argument of 8 upwards, these coefficients of Stirling's series give log Gamma to 1e-15.
SHIFT = 8
STIRLING = (1 / 156, -691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
TINY = 1e-280


def scaled_log_rising(a: Numbers, n: Numbers, xp: Any = np) -> Shaped[Any, "..."]:
    """log (a)_n - (n log(n + 1) - n), for a > 0 and n >= 0."""
    a = xp.maximum(a, TINY)  # an underflowed a must still give 0 at n = 0
    # (a)_n = (a + 8)_n (a)_8 / (a + n)_8, and (x)_8 = q (q + 6) (q + 10) (q + 12), q = x (x + 7).
    p, q = a * (a + 7), (a + n) * (a + n + 7)
    ratio = (p / q) * ((p + 6) / (q + 6)) * ((p + 10) / (q + 10)) * ((p + 12) / (q + 12))
    a = a + SHIFT
    leading = (a - 0.5) * xp.log1p(n / a) + n * xp.log1p((a - 1) / (n + 1))
    return leading + xp.log(xp.maximum(ratio, 1e-305)) + _remainder(a + n) - _remainder(a)


def log_rising(a: Numbers, n: Numbers) -> Shaped[Any, "..."]:
    """log (a)_n."""
    return scaled_log_rising(a, n) + n * (np.log1p(n) - 1)


def _remainder(x: Numbers) -> Numbers:
    """log Gamma(x) - ((x - 1/2) log x - x + log(2 pi) / 2), for x >= 8."""
    inverse = 1 / x
    square, total = inverse * inverse, STIRLING[0]
    for coefficient in STIRLING[1:]:
        total = total * square + coefficient
    return total * inverse
