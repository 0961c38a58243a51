"""Bayes factors against high-precision integration, given the same SSEs."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesind as bi
from bayesind.curves.criteria import CRITERIA, Criterion, Summary, log_weights
from bayesind.curves.polynomials.degrees import make_criterion
from bayesind.numerics.interpolation import OctaveTable
from tests.curves import oracles

SIZES = {4: [0, 1, 2], 5: [2], 9: [1, 6, 7], 50: [3, 48], 102: [100], 1000: [2], 10**6: [1, 30]}
R_SQUARED = np.array([0, 1e-12, 3e-6, 3e-5, 0.006, 0.1, 0.5, 0.8, 0.97, 1 - 1e-6, 1 - 1e-14])


def found(name, n, degrees, q, level=0.0, tau=1e12, compute=log_weights):
    grid = np.tile(q, (len(degrees), 1))
    summary = Summary(grid, np.zeros(grid.shape, bool), np.full(len(q), level))
    return np.asarray(compute(make_criterion(name, n, degrees, "uniform", None, tau), summary))


def error(values, expected):
    return np.max(np.abs(values - expected) / np.maximum(1, np.abs(expected)))


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("name", ["g-prior", "hyper-g", "zellner-siow"])
def test_log_bayes_factors(name, n):
    for k in SIZES[n]:
        q = 1 - R_SQUARED[: None if k else 1]
        expected = [oracles.log_bayes_factor(name, share, n, k) for share in q]
        assert error(found(name, n, [k], q)[0], expected) < 1e-8


@pytest.mark.parametrize(("n", "k"), [(4, 2), (50, 3), (10**6, 30)])
@pytest.mark.parametrize(("tau", "level"), [(1e12, 5.0), (100.0, 0.0), (1e48, 1e6)])
def test_finite_tau(n, k, tau, level):
    q = 1 - R_SQUARED[::2]
    constant = oracles.log_finite_tau(tau, 1.0, level, n, 0)
    expected = [float(oracles.log_finite_tau(tau, share, level, n, k) - constant) for share in q]
    assert error(found("finite-tau", n, [k], q, level, tau)[0], expected) < 1e-8


@pytest.mark.parametrize("name", ["hyper-g", "zellner-siow"])
def test_the_compiled_route_gives_the_same(name):
    q, compiled = 1 - R_SQUARED, jax.jit(log_weights)
    with jax.enable_x64(True):
        for n, degrees in [(4, [1, 2]), (50, [3, 48]), (10**6, [1, 30])]:
            values = found(name, n, degrees, q, compute=compiled)
            assert error(values, found(name, n, degrees, q)) < 1e-9


def test_the_closed_form_and_the_quadrature_agree_everywhere():
    from bayesind.curves import g_priors

    q = np.r_[1 - np.logspace(-14, -0.01, 80), np.logspace(-30, -0.1, 60)][None]
    for k in (1, 2, 5, 20, 100):
        for n in (k + 2, k + 3, k + 7, k + 100, 10**4, 10**6):
            sizes, nodes = g_priors.Sizes.of(n, np.array([k])), g_priors.node_count(n, k)
            integral = g_priors.quadrature(g_priors.hyper_g_density, q, sizes, nodes)[0]
            assert error(g_priors.log_hyper_g(q, sizes), integral) < 1e-8


def test_a_given_g_is_used():
    table = bi.fit_curve(oracles.GAS_X, oracles.GAS_Y, [0, 2], "g-prior", g=100).table
    expected = oracles.log_fixed_g(100, table.sse[2] / table.sse[0], 9, 2, np.log)
    assert table.log_bayes_factor.tolist() == pytest.approx([0, expected], abs=1e-12)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("points", [5, 60, 10**6])
def test_a_table_of_a_criterion_agrees_with_it_between_its_nodes(criterion, points):
    degrees, shift = (
        np.unique(np.minimum([0, 1, 7, 40, 200], points - 2)),
        2.0 ** -points.bit_length(),
    )
    rule = Criterion.named(criterion, points, None, 1e12)

    def direct(rows, x):
        q = np.tile(1 / (1 + (x - shift)), (len(degrees[rows]), 1))
        return log_weights(rule.at(degrees[rows]), Summary(q, q < 0, np.full(len(x), 3.0)))

    table = OctaveTable.of(direct, len(degrees), shift, 1e12)
    x = np.exp(np.random.default_rng(0).uniform(np.log(shift), np.log(1e12), 300))
    found = table.at(np.arange(len(degrees))[:, None], np.tile(x, (len(degrees), 1)))
    assert_allclose(found, direct(slice(None), x), 1e-13, 1e-8)
