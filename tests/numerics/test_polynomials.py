import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import gammaln, logsumexp

from bayesind.numerics import polynomials as poly
from bayesind.numerics.rising import log_rising, scaled_log_rising
from tests.overhypotheses.oracles import precise_log_rising


@pytest.mark.parametrize("a", [1e-200, 1e-9, 0.3, 1, 7.9, 1e3, 1e10, 1e15, 1e30])
@pytest.mark.parametrize("n", [0, 1, 2, 9, 1000, 10**7, 10**12])
def test_log_rising_factorial_agrees_with_120_digits(a, n):
    assert_allclose(log_rising(a, float(n)), float(precise_log_rising(a, n)), 2e-14, 2e-14)
    # What depends on a keeps its digits, however large the rest is.
    change = float(precise_log_rising(a, n) - precise_log_rising(1, n))
    assert_allclose(
        scaled_log_rising(a, 1.0 * n) - scaled_log_rising(1, 1.0 * n), change, 1e-13, 1e-13
    )


def concave(rng, length, curvature):
    return np.cumsum(np.sort(rng.normal(0, curvature, length))[::-1])


@pytest.mark.parametrize("curvature", [0.01, 1, 30, 2000])
@pytest.mark.parametrize("length", [None, 1, 2, 150])
def test_products_agree_with_a_sum_in_logs_over_any_range(curvature, length):
    rng = np.random.default_rng(0)
    a, b = np.full((4, 300), -np.inf), np.full((4, 120), -np.inf)
    for row, (i, j) in enumerate([(300, 120), (1, 120), (57, 2), (1, 1)]):
        a[row, :i], b[row, :j] = concave(rng, i, curvature), concave(rng, j, curvature)
    expected = np.full((4, 419), -np.inf)
    for j in range(120):
        expected[:, j : j + 300] = np.logaddexp(expected[:, j : j + 300], a + b[:, [j]])
    assert_allclose(poly.multiply(a, b, length), expected[:, :length], 1e-12, 1e-11)

    log_x = np.linspace(-40, 30, 90)
    values = logsumexp(a[:, None] + np.outer(log_x, np.arange(300)), axis=2)
    assert_allclose(poly.evaluate(a, log_x), values, 1e-12, 1e-11)


@pytest.mark.parametrize("n", [1, 2, 3, 20, 257])
def test_rising_coefficients_are_stirling_numbers(n):
    numbers = np.array([1], object)
    for j in range(1, n):
        numbers = np.convolve(numbers, np.array([j, 1], object))
    expected = np.array([math.log(number) for number in numbers]) - gammaln(n)
    assert_allclose(poly.rising(n, n)[0], expected, 1e-12, 1e-12)


@pytest.mark.parametrize("x", [1e-3, 1, 40])
def test_a_truncated_polynomial_gives_a_rising_factorial_of_ten_million(x):
    n = 10**7 + 1
    expected = float(precise_log_rising(x, n) - precise_log_rising(1, n - 1)) - math.log(x)
    assert_allclose(poly.evaluate(poly.rising(n, 900), np.log([x])), expected, 0, 1e-10)
