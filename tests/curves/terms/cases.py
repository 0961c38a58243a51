import numpy as np
import pandas as pd


def correlated(terms, rows=60, seed=0, shared=1.0):
    """Columns that share a common part. The first four have effects."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, terms)) + shared * rng.normal(size=(rows, 1))
    y = x[:, :4] @ [0.6, -0.5, 0.4, 0.25][:terms] + rng.normal(size=rows)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def hard(name):
    """The data, and the options of `fit_terms`."""
    rng, data = np.random.default_rng(1), correlated(5, 30)
    three = data[["x0", "x1", "y"]].assign(g=rng.choice(list("abc"), 30))
    return {
        "badly scaled": lambda: (
            data * [1e-90, 1e9, 1, 1e100, 1e-7, 1e40] + [0, 1e13, 1e4, 0, 0, 0],
            {},
        ),
        "nearly collinear": lambda: (
            data.assign(
                x4=data.x0 + 1e-8 * rng.normal(size=30), x3=data.x1 - data.x2 + 1e-5 * data.x3
            ),
            {},
        ),
        "rank-deficient": lambda: (
            data.assign(x3=data.x0 + 1e-7 * data.x4, twin=data.x1, flat=0.1),
            {},
        ),
        "few rows": lambda: (correlated(7, 6), {}),
        "powers": lambda: (
            three.assign(x0=three.x0 + 2000, b=rng.integers(2, size=30)),
            {"degree": 3},
        ),
        "interactions": lambda: (three, {"degree": 2, "interactions": True}),
        "always": lambda: (
            three.assign(h=rng.choice(list("uvwx"), 30)),
            {"interactions": True, "always": ["x0:g"]},
        ),
        "weights": lambda: (three, {"weights": rng.lognormal(5, 1.5, 30)}),
        "precise": lambda: (data.assign(y=data.x0 - 2 * data.x2 + 1e-7 * data.y), {}),
    }[name]()


HARD = [
    "badly scaled",
    "nearly collinear",
    "rank-deficient",
    "few rows",
    "powers",
    "interactions",
    "always",
    "weights",
    "precise",
]
