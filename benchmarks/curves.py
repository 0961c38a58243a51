"""Choosing among curves, beside NumPy and statsmodels; and the accuracy of each."""

import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.polynomial import Polynomial
from numpy.polynomial.chebyshev import chebvander

import bayesind as bi
from bayesind.curves.criteria import CRITERIA
from benchmarks.harness import Peer, duration, markdown, measure, side_by_side, times, verdict
from tests.curves import oracles


def data(shape, spacing):
    rng = np.random.default_rng(0)
    x = (
        rng.normal(size=shape).round(2)
        if spacing == "rounded"
        else getattr(rng, spacing)(size=shape)
    )
    return x, np.sin(3 * np.arctan(x)) + 0.1 * rng.normal(size=shape)


def bic_posterior(sse, points):
    """From the SSEs of degree 1 and up along the last axis, under the simplicity prior."""
    degree = np.arange(1, sse.shape[-1] + 1)
    score = -points / 2 * np.log(sse) - degree * (np.log(points) / 2 + np.log(2))
    mass = np.exp(score - score.max(axis=-1, keepdims=True))
    return mass / mass.sum(axis=-1, keepdims=True)


def in_window(x):
    low, high = x.min(axis=-1, keepdims=True), x.max(axis=-1, keepdims=True)
    return (2 * x - (low + high)) / (high - low)


def qr_sse(x, y, degree):
    """One QR of the Chebyshev basis with y as a last column; Q is never formed."""
    matrix = chebvander(in_window(x), degree + 1)
    matrix[..., -1] = y
    last_column = np.linalg.qr(matrix, mode="raw")[0][..., -1, : degree + 2]
    return np.cumsum(last_column[..., :1:-1] ** 2, axis=-1)[..., ::-1]


def threaded_qr_sse(x, y, degree):
    chunks = [slice(start, start + 500) for start in range(0, len(x), 500)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return np.vstack([*pool.map(lambda rows: qr_sse(x[rows], y[rows], degree), chunks)])


def shared_qr_sse(x, y, degree):
    basis = np.linalg.qr(chebvander(in_window(x), degree))[0]
    coordinates = y @ basis
    residuals = y - coordinates @ basis.T
    squares = [np.einsum("sp,sp->s", residuals, residuals), *coordinates.T[:1:-1] ** 2]
    return np.cumsum(squares, axis=0)[::-1].T


def recurrence_sse(x, y, degree):
    """The three-term recurrence, with no reorthogonalisation."""
    x, residuals = in_window(x), y - y.mean(axis=-1, keepdims=True)
    previous, current, last_square, sse = 0.0, np.ones_like(x), 1.0, []
    square = np.full((*x.shape[:-1], 1), float(x.shape[-1]))
    for _ in range(degree):
        raised = x * current
        raised -= np.vecdot(raised, current)[..., None] / square * current
        raised -= square / last_square * previous
        previous, current, last_square = current, raised, square
        square = np.vecdot(current, current)[..., None]
        residuals -= np.vecdot(residuals, current)[..., None] / square * current
        sse.append(np.vecdot(residuals, residuals))
    return np.stack(sse, axis=-1)


def polynomial_sse(x, y, degree):
    """`Polynomial.fit` reports no SSE for a rank-deficient fit, which then has to be summed."""
    fits = (Polynomial.fit(x, y, k, full=True) for k in range(1, degree + 1))
    return np.array(
        [sse[0] if sse.size else np.sum((curve(x) - y) ** 2) for curve, (sse, *_) in fits]
    )


def statsmodels_sse(x, y, degree):
    from statsmodels.regression.linear_model import OLS

    basis = chebvander(in_window(x), degree)
    return np.array([OLS(y, basis[:, : k + 1]).fit().ssr for k in range(1, degree + 1)])


def many_sets(spacing):
    x, y = data((10_000, 50), spacing)

    def whole(sse, **options):
        return Peer(lambda: bic_posterior(sse(x, y, 10), 50), **options)

    def loop(sse, **options):
        def first_sets():
            return bic_posterior(np.array([sse(x[i], y[i], 10) for i in range(200)]), 50)

        return Peer(first_sets, share=0.02, **options)

    # On lognormal x the peers lose digits; the accuracy table shows whose error it is.
    exact = spacing == "uniform"
    peers = {
        "NumPy, batched QR": whole(qr_sse, target=2, exact=exact),
        "NumPy, batched QR on threads": whole(threaded_qr_sse, exact=exact),
        "NumPy, three-term recurrence": whole(recurrence_sse, exact=exact),
        "`Polynomial.fit` loop": loop(polynomial_sse, target=100, exact=exact),
        "statsmodels loop": loop(statsmodels_sse, exact=exact),
    }
    return side_by_side(lambda: bi.fit_curves(x, y, range(1, 11), "bic").posterior, peers)


def shared_x():
    x, y = data((10_000, 50), "uniform")
    peer = Peer(lambda: bic_posterior(shared_qr_sse(x[0], y, 10), 50), target=1)
    return side_by_side(
        lambda: bi.fit_curves(x[0], y, range(1, 11), "bic").posterior,
        {"NumPy, one QR and two matrix products": peer},
    )


def many_points(spacing):
    x, y = data(1_000_000, spacing)

    def peer(sse, **options):
        return Peer(
            lambda: bic_posterior(sse(x, y, 30), len(x)), exact=spacing == "uniform", **options
        )

    peers = {
        "NumPy, one QR": peer(qr_sse, target=2),
        "NumPy, three-term recurrence": peer(recurrence_sse),
    }
    return side_by_side(
        lambda: bi.fit_curve(x, y, range(1, 31), "bic").table.posterior.to_numpy(), peers, 1e-7
    )


def criteria():
    x, y = data((10_000, 50), "uniform")
    timings = {
        name: measure(lambda name=name: bi.fit_curves(x, y, range(1, 11), name).posterior)
        for name in CRITERIA
    }
    cheapest = min(timing.warm for timing in timings.values())
    rows = []
    for name, timing in timings.items():
        ratio, target = timing.warm / cheapest, 3 if name == "hyper-g" else None
        cells = [duration(timing.cold), duration(timing.warm), times(ratio)]
        rows.append([f"`{name}`", *cells, verdict(ratio, target, at_most=True)])
    return markdown(["criterion", "cold", "warm", "over the cheapest", "target"], rows)


def one_set():
    """Each result of `fit_curve`, with the fit itself included in its time."""
    sizes = {
        "9 points, degrees 1-3": (9, 3),
        "5,000, 1-8": (5_000, 8),
        "300,000, 1-20": (300_000, 20),
    }
    results = {
        "table": lambda fit: fit.table.to_numpy(),
        "coefficients()": lambda fit: fit.coefficients(),
        "leave_one_out": lambda fit: fit.leave_one_out.to_numpy(),
        "predict(100 values)": lambda fit: fit.predict(np.linspace(-2, 2, 100)).to_numpy(),
    }

    def warm(result, points, degree):
        x, y = data(points, "normal")
        timing = measure(lambda: result(bi.fit_curve(x, y, range(1, degree + 1))), budget=0.3)
        return duration(timing.warm)

    rows = [
        [f"`{name}`", *(warm(of, *size) for size in sizes.values())] for name, of in results.items()
    ]
    return markdown(["warm", *sizes], rows)


def accuracy():
    methods = {
        "**bayesind**": lambda x, y, top: bi.fit_curve(x, y, range(1, top + 1)).table.sse,
        "NumPy, QR": qr_sse,
        "NumPy, three-term recurrence": recurrence_sse,
        "`Polynomial.fit`": polynomial_sse,
    }
    many_x, many_y = data((10_000, 50), "lognormal")
    gaps = qr_sse(many_x, many_y, 10) / bi.fit_curves(many_x, many_y, range(1, 11)).sse - 1
    disputed = np.abs(gaps).max(axis=1).argmax()
    cases = {
        "200 normal, degrees 1-50": (*data(200, "normal"), 50),
        "200 lognormal, 1-50": (*data(200, "lognormal"), 50),
        "20,000 lognormal, 1-30": (*data(20_000, "lognormal"), 30),
        "50 lognormal, 1-10": (many_x[disputed], many_y[disputed], 10),
    }
    rows = [[name] for name in methods]
    for x, y, top in cases.values():
        true = oracles.normal_equations(x, y, top)[0][1:]
        for row, method in zip(rows, methods.values(), strict=True):
            row.append(f"{np.max(np.abs(method(x, y, top) / true - 1)):.0e}")
    return markdown(["largest relative error in an SSE", *cases], rows)


def nist():
    from statsmodels.regression.linear_model import OLS

    rows = []
    for name in oracles.NIST_SETS:
        x, y, certified = oracles.read_nist(Path(os.environ["BAYESIND_DATA"]), name)
        degree = len(certified) - 1
        with warnings.catch_warnings(action="ignore"):
            model = OLS(y, np.vander(x, degree + 1, increasing=True))
            found = [
                bi.fit_curve(x, y, [degree]).coefficients(),
                Polynomial.fit(x, y, degree).convert().coef,
                model.fit(method="pinv").params,
                model.fit(method="qr").params,
            ]
        rows.append([name, degree, *(f"{oracles.correct_digits(c, certified):.1f}" for c in found)])
    peers = ["`Polynomial.fit`", "statsmodels, pinv", "statsmodels, QR"]
    return markdown(["data set", "degree", "**bayesind**", *peers], rows)


CASES = {
    "many_sets": lambda: many_sets("uniform"),
    "many_uneven_sets": lambda: many_sets("lognormal"),
    "many_tied_sets": lambda: many_sets("rounded"),
    "shared_x": shared_x,
    "many_points": lambda: many_points("uniform"),
    "many_uneven_points": lambda: many_points("lognormal"),
    "criteria": criteria,
    "one_set": one_set,
    "accuracy": accuracy,
} | ({"nist": nist} if os.environ.get("BAYESIND_DATA") else {})
