import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesind as bi
from tests.curves.terms.cases import correlated, hard


def assert_agrees(data, **options):
    """Within 4.5 Monte Carlo errors. The checked draws vary more than the reported means do."""
    exact, sampled = (bi.fit_terms(data, method=own, **options) for own in ("exact", "gibbs"))
    errors = sampled.diagnostics["mcse"].filter(like="has ").rename(lambda name: name[4:])
    assert (abs(sampled.inclusion - exact.inclusion)[errors.index] <= 4.5 * errors + 1e-3).all()
    error = 4.5 / np.sqrt(sampled.diagnostics["ess"].min())
    assert_allclose(sampled.size, exact.size, 0, error / 2)
    assert sampled.log_evidence == pytest.approx(exact.log_evidence, abs=2 * error)
    assert sampled.top(1)["log_bayes_factor"].item() == pytest.approx(
        exact.top(1)["log_bayes_factor"].item()
    )
    return exact, sampled, error


def test_twenty_correlated_terms():
    data = correlated(20, 80, shared=3).assign(x19=lambda rows: rows.x0 + 0.02 * rows.x19)
    exact, sampled, error = assert_agrees(data)
    assert sampled.top()["model"].equals(exact.top()["model"])
    assert 0.1 < exact.inclusion["x19"] < 0.9
    gaps = abs(sampled.coefficients - exact.coefficients).div(exact.coefficients["sd"], axis=0)
    assert gaps["mean"].max() < error and gaps["sd"].median() < error
    assert_allclose(sampled.predict(data[:4]), exact.predict(data[:4]), 0, error)


@pytest.mark.parametrize(
    "name",
    ["rank-deficient", "few rows", "always", "interactions"],
)
@pytest.mark.long
def test_dependent_columns_and_lower_terms(name):
    data, options = hard(name)
    assert_agrees(data, **options)


def test_a_seed_repeats_it_and_a_time_limit_ends_it():
    data = correlated(3)
    first, second = (bi.fit_terms(data, method="gibbs", seed=3) for _ in range(2))
    assert first.size.equals(second.size)
    with pytest.raises(bi.ConvergenceError, match=r"time_limit.*only 10 of its 500") as caught:
        bi.fit_terms(data, method="gibbs", time_limit=1e-6)
    assert caught.value.draws["model"].shape == (16, 10, 3)


@pytest.mark.long
def test_more_terms_than_rows():
    data = correlated(70, 50, shared=0.5).assign(y=lambda rows: rows.y + 2 * rows.x0 - 2 * rows.x60)
    fit = bi.fit_terms(data)
    assert fit.method == "gibbs" and fit.size.loc[49:].sum() == 0
    assert set(fit.inclusion.nlargest(2).index) == {"x0", "x60"}
