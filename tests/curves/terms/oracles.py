"""A separate regression for each subset, in 60-digit arithmetic on the raw columns."""

import functools
import itertools

import mpmath as mp
import numpy as np
import pandas as pd
from scipy import optimize, stats

from tests.curves.oracles import log_fixed_g, log_g_density

LOG_G = np.linspace(-45, 110, 3101)


def columns_of(data, y, degree=1, interactions=False):
    """By term: its columns by name, and the terms that it needs."""
    mains = {}
    for name, cells in data.drop(columns=y).items():
        if pd.api.types.is_numeric_dtype(cells):
            mains[name] = {name: np.array([mp.mpf(float(cell)) for cell in cells])}
        else:
            mains[name] = {
                f"{name}[{v}]": (cells == v).to_numpy() * mp.mpf(1) for v in sorted(set(cells))[1:]
            }
    terms = {name: (own, []) for name, own in mains.items()}
    for power, name in itertools.product(range(2, degree + 1), mains):
        if name in mains[name] and data[name].nunique() > power:
            lower = name if power == 2 else f"{name}^{power - 1}"
            terms[f"{name}^{power}"] = {f"{name}^{power}": mains[name][name] ** power}, [lower]
    for a, b in itertools.combinations(mains, 2) if interactions else ():
        pairs = itertools.product(mains[a].items(), mains[b].items())
        terms[f"{a}:{b}"] = {f"{m}:{n}": u * v for (m, u), (n, v) in pairs}, [a, b]
    return terms


class Enumeration:
    def __init__(self, data, y="y", always=(), weights=None, **expansion):
        self.n, self.always, self.expansion, self.models = len(data), always, expansion, {}
        self.data, self.y = data, y
        with mp.workdps(60):
            self.terms = columns_of(data, y, **expansion)
            self.names = [name for own, _ in self.terms.values() for name in own]
            weights = np.ones(self.n) if weights is None else np.asarray(weights) / np.mean(weights)
            whole = [*self.stacked(self.terms), [mp.mpf(v) for v in data[y]]]
            whole, weights = np.array(whole), weights * mp.mpf(1)
            self.centres = whole @ weights / weights.sum()
            whole = whole - self.centres[:, None]
            self.gram = whole * weights @ whole.T
            for size in range(len(self.terms) + 1):
                for model in itertools.combinations(self.terms, size):
                    needed = {*always, *(n for term in model for n in self.terms[term][1])}
                    if needed <= set(model):
                        self.models[model] = self.regress(model)

    @staticmethod
    def stacked(terms):
        return [column for own, _ in terms.values() for column in own.values()]

    def regress(self, model):
        """The columns, q, slopes and inverse Gram matrix; q is None for an impossible model."""
        own = [self.names.index(name) for term in model for name in self.terms[term][0]]
        if not own:
            return own, 1.0, np.zeros(0), np.zeros((0, 0))
        gram, norms = self.gram[np.ix_(own, own)], np.diag(self.gram)[own] ** 0.5
        if len(own) > self.n - 2 or min(norms - 1e-40 * abs(self.centres[own])) <= 0:
            return own, None, None, None
        scaled = mp.matrix((gram / np.outer(norms, norms)).tolist()) + mp.eye(len(own)) * 1e-50
        inverse = np.array(mp.inverse(scaled).tolist())
        if np.diag(inverse).max() > 1e27:
            return own, None, None, None
        inverse = inverse / np.outer(norms, norms)
        slopes = inverse @ self.gram[own, -1]
        return own, float(1 - slopes @ self.gram[own, -1] / self.gram[-1, -1]), slopes, inverse

    def given(self, criterion, q, k, tau=1e12):
        """The log Bayes factor; and by node: share, mean shrink, shrink, variance and freedom."""
        n, total = self.n, float(self.gram[-1, -1])
        if criterion in ("max-likelihood", "aic", "bic"):
            penalty = {"max-likelihood": 0, "aic": 1, "bic": np.log(n) / 2}[criterion]
            return -n / 2 * np.log(q) - penalty * k, (1, 1, 1, total * q / (n - 1 - k), n - 1 - k)
        if criterion == "finite-tau":
            level, phi = n * float(self.centres[-1]) ** 2 / total, 1 + tau ** (1 / (k + 1))
            spread, at_0 = q + (level + 1 - q) / phi, 1 + level / (1 + tau)
            log = -n / 2 * np.log(spread / at_0) - ((k + 1) * np.log(phi) - np.log(1 + tau)) / 2
            return log, (1, 1 - 1 / phi, 1 - 1 / phi, total * spread / n, n)
        g = np.array([float(n)]) if criterion == "g-prior" else np.exp(LOG_G)
        logs = log_fixed_g(g, q, n, k, np.log)
        if criterion != "g-prior":
            log = np.vectorize(lambda value: np.log(float(value)))
            logs = logs + log_g_density(criterion, g, n, log) + LOG_G + np.log(LOG_G[1] - LOG_G[0])
        share = np.exp(logs - logs.max())
        variance = total * (q + (1 - q) / (1 + g)) / (n - 1)
        nodes = share / share.sum(), 1, g / (1 + g), variance, n - 1
        return logs.max() + np.log(share.sum()), nodes

    @functools.cache  # noqa: B019
    def posterior(self, criterion, prior):
        """The probability of each possible model, and the log evidence."""
        sizes = pd.Series([len(model) for model in self.models])
        weights = {
            "uniform": np.ones(len(sizes)),
            "beta-binomial": 1 / sizes.map(sizes.value_counts()).to_numpy(),
            "simplicity": np.array([0.5 ** len(own[0]) for own in self.models.values()]),
        }[prior]
        logs = {
            model: np.log(weight / weights.sum()) + self.given(criterion, q, len(own))[0]
            for weight, (model, (own, q, *_)) in zip(weights, self.models.items(), strict=True)
            if q is not None
        }
        evidence = np.logaddexp.reduce(list(logs.values()))
        return {model: np.exp(log - evidence) for model, log in logs.items()}, evidence

    def components(self, criterion, prior, row, noise):
        """The Student-t mixture of the curve at a row of raw columns, with or without `noise`.

        A `row` of one more entry has a last weight for the intercept: 0 gives a single slope.
        """
        *row, level = row
        parts = []
        with mp.workdps(60):
            centred = np.array(row) - level * self.centres[:-1]
            for model, chance in self.posterior(criterion, prior)[0].items():
                own, q, slopes, inverse = self.models[model]
                share, of_mean, shrink, variance, freedom = self.given(criterion, q, len(own))[1]
                fitted, leverage = (
                    float(centred[own] @ slopes),
                    float(centred[own] @ inverse @ centred[own]),
                )
                centre = level * of_mean * float(self.centres[-1]) + shrink * fitted
                square = variance * (noise + level * of_mean / self.n + shrink * leverage)
                parts.append(
                    np.broadcast_arrays(np.atleast_1d(chance * share), centre, square, freedom)
                )
        parts = np.hstack(parts)
        parts[0] /= parts[0].sum()
        return parts[:, parts[0] > 1e-30]

    def coefficients(self, criterion, prior):
        found = []
        for row in np.roll(np.eye(len(self.names) + 1), -1, axis=1):
            weight, centre, square, freedom = self.components(criterion, prior, row, 0)
            mean = weight @ centre
            found.append(
                [mean, np.sqrt(weight @ ((centre - mean) ** 2 + square * freedom / (freedom - 2)))]
            )
        return pd.DataFrame(found, ["(intercept)", *self.names], ["mean", "sd"])

    def predict(self, criterion, prior, position):
        """At one of the data's own rows."""
        row = [*(column[position] for column in self.stacked(self.terms)), 1]
        weight, centre, square, freedom = self.components(criterion, prior, row, 1)
        mean, reach = weight @ centre, 30 * np.sqrt(weight @ square)

        def excess(value, share):
            return weight @ stats.t.cdf(value, freedom, centre, np.sqrt(square)) - share

        ends = (
            optimize.brentq(excess, mean - reach, mean + reach, (share,), xtol=reach * 1e-12)
            for share in (0.025, 0.975)
        )
        return [mean, *ends]
