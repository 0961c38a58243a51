"""Only the items that a route is unsure of go on to the next one."""

import numpy as np

from bayesind.numerics.accuracy import TOLERANCE, Estimate, first_accurate, is_accurate


def test_a_sum_passes_only_within_the_tolerance():
    log_sums = np.array([0.0, 0.0, -np.inf, -np.inf, np.nan])
    log_errors = np.array([np.log(TOLERANCE / 2), np.log(TOLERANCE * 2), -np.inf, -700, -np.inf])
    assert is_accurate(log_sums, log_errors).tolist() == [True, False, True, False, False]


def test_each_item_comes_from_the_first_route_that_is_accurate_for_it():
    def quick(items):
        return Estimate(items * 1.0, items % 2 == 0)

    def safe(items):
        assert items.tolist() == [1, 3]
        return Estimate(items * 10.0)

    def unneeded(items):
        raise AssertionError(items)

    results = first_accurate([quick, safe, unneeded], np.arange(1, 5), np.full(5, -1.0))
    assert results.tolist() == [-1, 10, 2, 30, 4]
