"""The criteria that weigh each degree by the data, and the posterior over degrees.

SSE_k is the sum of squared residuals at degree k, and n is the number of points. Among
regressions on several terms, a model's "degree" is its number of columns besides the intercept.
"The paper" is Bandyopadhyay, Boik & Basu (1996). AIC is from Akaike (1974), and BIC from
Schwarz (1978).
"""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float

from bayesind.curves import g_priors
from bayesind.curves.g_priors import Sizes, Values
from bayesind.errors import check_choice, check_number
from bayesind.numerics.arrays import AnyArray, namespace

CRITERIA = ("max-likelihood", "aic", "bic", "g-prior", "hyper-g", "zellner-siow", "finite-tau")
DEFAULT_CRITERION, DEFAULT_TAU = "hyper-g", 1e12
G_DENSITIES = {"hyper-g": g_priors.hyper_g_density, "zellner-siow": g_priors.zellner_siow_density}
G_CRITERIA = ("g-prior", *G_DENSITIES)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Criterion:
    """A criterion with its settings, for data sets with one number of points.

    Under `jit`, a new `name` or `nodes` compiles again, and new values in the other fields do not.
    """

    name: str = field(metadata={"static": True})
    nodes: int = field(metadata={"static": True})
    """How many quadrature nodes an integral over g takes."""
    closed_form: bool = field(metadata={"static": True})
    """Whether the degrees are low enough for the closed form of `hyper-g`."""
    sizes: Sizes
    prior: Float[np.ndarray, " degree"]
    g: float
    tau: float

    @classmethod
    def named(cls, name: str, points: int, g: float | None, tau: float) -> "Criterion":
        """The checked criterion, for the constant alone. `at` gives it other degrees."""
        return cls(
            check_choice("criterion", name, CRITERIA),
            g_priors.node_count(points, 0),
            True,
            Sizes.of(points, np.zeros(1, int)),
            np.ones(1),
            float(points) if g is None else check_number("g", g, 0, strict=True),
            check_number("tau", tau, 0, strict=True),
        )

    def at(
        self, degrees: np.ndarray, prior: np.ndarray | None = None, left_out: int = 0
    ) -> "Criterion":
        """For these degrees, or numbers of columns, with some of the points `left_out`."""
        points = int(self.sizes.points) - left_out
        return replace(
            self,
            nodes=g_priors.node_count(points, degrees.max()),
            closed_form=bool(degrees.max() <= g_priors.MOST_IN_CLOSED_FORM),
            sizes=Sizes.of(points, degrees),
            prior=np.ones(len(degrees)) if prior is None else prior,
        )

    @property
    def shrinks_mean(self) -> bool:
        return self.name == "finite-tau"

    def freedom(self, degree: Any) -> Any:
        """The degrees of freedom of the predictive distribution, given the degree."""
        shrinks = self.name in G_CRITERIA
        return self.sizes.points - (0 if self.shrinks_mean else 1 if shrinks else 1 + degree)

    @property
    def degrees(self) -> np.ndarray:
        return self.sizes.degree[:, 0].astype(np.int64)


class Summary(NamedTuple):
    """The sufficient statistics of each data set, with sums of squares divided by SSE_0."""

    unexplained: Float[AnyArray, "degree set"]
    """q = SSE_k / SSE_0, which is 1 - R^2. An exact fit has 1 here, so that log q is finite."""
    exact: Bool[AnyArray, "degree set"]
    mean_part: Float[AnyArray, " set"]
    """n mean(y)^2 / SSE_0, which only `finite-tau` needs."""


def log_weights(criterion: Criterion, summary: Summary) -> Values:
    """Each degree's log Bayes factor against the constant, or what the criterion uses instead."""
    q, sizes = summary.unexplained, criterion.sizes
    xp, n, k = namespace(q), sizes.points, sizes.degree
    match criterion.name:
        case "max-likelihood":  # the paper's equation 5
            return -n / 2 * xp.log(q)
        case "aic":
            return -n / 2 * xp.log(q) - k
        case "bic":
            return -n / 2 * xp.log(q) - k / 2 * xp.log(n)
        case "g-prior":
            return g_priors.log_bayes_factor(criterion.g, q, sizes)
        case "hyper-g" if criterion.closed_form:
            return g_priors.log_hyper_g(q, sizes)
        case "hyper-g" | "zellner-siow":
            return g_priors.quadrature(G_DENSITIES[criterion.name], q, sizes, criterion.nodes)[0]
        case "finite-tau":  # the paper's equation 4, with a prior mean of 0
            phi, spread = finite_tau(criterion.tau, k, q, summary.mean_part)
            phi_0, spread_0 = finite_tau(criterion.tau, 0.0, 1.0, summary.mean_part)
            return -n / 2 * xp.log(spread / spread_0) - ((k + 1) * xp.log(phi) - xp.log(phi_0)) / 2
    raise NotImplementedError(f"The criterion {criterion.name!r} needs a case in log_weights.")


def finite_tau(tau: float, k: Any, q: Any, mean_part: Values) -> tuple[Values | float, Values]:
    """The paper's phi, and (SSE_k + F_k / phi) / SSE_0; F_k sums the squared fitted values."""
    phi = 1 + tau ** (1 / (k + 1))
    return phi, q + (mean_part + (1 - q)) / phi


def posterior(criterion: Criterion, summary: Summary) -> Values:
    """P(degree | data): the prior times the criterion's weight, normalised over the degrees.

    If some degrees with a positive prior fit exactly, the lowest of them has probability 1.
    """
    xp = namespace(summary.unexplained)
    allowed = criterion.prior[:, None] > 0
    log_prior = xp.where(allowed, xp.log(xp.where(allowed, criterion.prior[:, None], 1.0)), -xp.inf)
    mass = log_weights(criterion, summary) + log_prior
    mass -= mass.max(axis=0, keepdims=True)
    mass = xp.exp(mass)
    mass *= 1 / mass.sum(axis=0, keepdims=True)
    if xp is np and not summary.exact.any():
        return mass
    degree = criterion.sizes.degree
    lowest_exact = xp.where(summary.exact & allowed, degree, xp.inf).min(axis=0)
    return xp.where(xp.isfinite(lowest_exact), degree == lowest_exact, mass)
