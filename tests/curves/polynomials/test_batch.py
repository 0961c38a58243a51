import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayesind as bi
from bayesind.curves.criteria import CRITERIA
from tests.curves.oracles import normal_equations


def data(sets, points, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(size=(sets, points))
    return x, np.sqrt(x) + rng.normal(0, 0.3, x.shape)


def assert_rows_match_single_fits(many, x, y, rows, **options):
    for row in rows:
        one = bi.fit_curve(x[row] if x.ndim == 2 else x, y[row], many.degrees, **options)
        assert_allclose(many.sse[row], one.table.sse, rtol=1e-11)
        assert_allclose(many.posterior[row], one.posterior, atol=1e-10)
        assert many.best_degree[row] == one.best_degree


@pytest.mark.parametrize("criterion", CRITERIA)
def test_each_row_is_the_single_fit(criterion):
    x, y = data(1100, 20)
    options = {"criterion": criterion, "prior": [0, 2, 1], "g": 7.0, "tau": 1e9}
    many = bi.fit_curves(x, y, **options)
    assert many.posterior.shape == (1100, 3)
    assert_rows_match_single_fits(many, x, y, [0, 511, 512, 1099], **options)


@pytest.mark.parametrize(("sets", "points"), [(3, 20), (1100, 20), (70, 2500)])
@pytest.mark.parametrize("shared", [False, True])
def test_shared_x_and_long_data_sets(sets, points, shared):
    x, y = data(sets, points)
    x = x[0] if shared else x
    assert_rows_match_single_fits(bi.fit_curves(x, y), x, y, [0, sets // 2, sets - 1])


def test_degenerate_data_sets_among_ten_thousand_are_flagged_alone():
    x, y = data(10_000, 50)
    clean = bi.fit_curves(x, y, range(1, 11))
    x[7], x[600], x[601, 3], y[5000, 9] = 1.0, np.arange(50) % 10, np.inf, np.nan
    y[9000], y[9999] = 2.5, x[9999] ** 2
    many = bi.fit_curves(x, y, range(1, 11))
    odd = [7, 600, 601, 5000, 9000, 9999]
    assert many.status[odd].tolist() == ["too-few-x"] * 2 + ["not-finite"] * 2 + ["exact"] * 2
    assert many.best_degree[odd].tolist() == [-1, -1, -1, -1, 1, 2]
    assert np.isnan(many.posterior[odd[:4]]).all()
    assert set(np.delete(many.status, odd)) == {"ok"}
    assert_array_equal(np.delete(many.posterior, odd, 0), np.delete(clean.posterior, odd, 0))
    assert many.table.loc[9999].iloc[:4].tolist() == ["exact", 2, 0, 1]


@pytest.mark.parametrize("tied", [slice(None), slice(0, None, 3), "shared"])
def test_replicates_at_outlying_x(tied):
    x, y = data(180, 40)
    doses = np.random.default_rng(0).permuted(
        np.tile(2.0 ** (np.arange(40) % 14), (180, 1)), axis=1
    )
    if tied == "shared":
        x = doses[:1]
    else:
        x[tied] = doses[tied]
    many = bi.fit_curves(x, y, range(11))
    for row in (0, 1, 87):
        assert_allclose(many.sse[row], normal_equations(x[row % len(x)], y[row], 10)[0], rtol=1e-10)


@pytest.mark.parametrize("distinct", [1, 2, 3, 4])
def test_too_few_values_of_x_never_pass_for_enough(distinct):
    rng = np.random.default_rng(distinct)
    values = rng.integers(-3, 4, (3000, distinct)) * rng.choice([1, 0.1, 1e6], (3000, 1))
    x = np.tile(values, 12 // distinct)
    many = bi.fit_curves(x, rng.normal(size=x.shape), [distinct])
    assert set(many.status) == {"too-few-x"}


def test_degenerate_rows_with_a_shared_x():
    x, y = data(200, 20)
    y[2] = x[0] ** 2
    assert bi.fit_curves(x[0], y).status[:3].tolist() == ["ok", "ok", "exact"]
    y[1, 0] = np.nan
    many = bi.fit_curves(x[0], y)
    assert many.status[:4].tolist() == ["ok", "not-finite", "exact", "ok"]
    assert_rows_match_single_fits(many, x[0], y, [0, 2, 3])


def test_data_of_a_similar_size_compiles_nothing(compilations):
    def data(sets, points):
        return np.random.default_rng(sets).uniform(size=(2, sets, points))

    bi.fit_curves(*data(5000, 50), range(1, 11))
    bi.fit_curve(*np.squeeze(data(1, 20)))
    with compilations() as compiled:
        for sets, points in [(4000, 45), (5121, 52), (9000, 30)]:
            bi.fit_curves(*data(sets, points), range(1, 11), prior="uniform")
        for points in range(10, 44, 7):
            assert len(bi.fit_curve(*np.squeeze(data(1, points))).table) == min(points - 1, 21)
    assert compiled == []


def test_memory_does_not_grow_with_the_input(monkeypatch):
    monkeypatch.setattr("bayesind.compute.parallel.core_count", lambda: 2)
    x, y = data(100_000, 50)
    bi.fit_curves(x[:4000], y[:4000], range(3))
    tracemalloc.start()
    bi.fit_curves(x, y, range(3))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < (x.nbytes + y.nbytes) / 2


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (np.ones(9), np.ones(9), "use fit_curve"),
        (np.ones((3, 9)), np.ones((2, 9)), "a row for each data set"),
        (np.ones(8), np.ones((2, 9)), "x has 8 points"),
        (np.arange(9) % 2, np.ones((2, 9)), "highest possible degree is 1"),
        (np.ones((2, 3)), np.ones((2, 3)), "highest possible degree is 1"),
        ([[1, 2, 3], [1, 2]], [[1, 2, 3], [1, 2]], "rows of one length"),
    ],
)
def test_refusals(x, y, message):
    with pytest.raises(bi.InputError, match=message):
        bi.fit_curves(x, y, [1, 2])


def test_rows_that_may_not_belong_together_are_refused():
    x = pd.DataFrame(np.arange(10.0).reshape(2, 5), ["a", "b"])
    with pytest.raises(bi.InputError, match="different indexes"):
        bi.fit_curves(x, x[::-1] ** 2)
    with pytest.raises(bi.InputError, match="transpose"):
        bi.fit_curves(np.arange(5), x.T)
