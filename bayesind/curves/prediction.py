"""Each criterion's predictive distribution for a new y: a mixture of Student-t distributions."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from bayesind.compute.batching import map_batches
from bayesind.compute.sizes import CACHE
from bayesind.curves.criteria import G_CRITERIA, G_DENSITIES, Criterion, Summary, finite_tau
from bayesind.curves.g_priors import quadrature
from bayesind.curves.units import Units
from bayesind.numerics.student_mixture import lower_quantile
from bayesind.numerics.variates import thinned

# An interval leaves out the lightest components, up to this share of the probability in its tail.
NEGLIGIBLE = 1e-9
# If more components than this remain, the lightest of them are sampled.
MOST_COMPONENTS = 4096
PREDICTED = ["mean", "lower", "upper"]


class Evaluated(NamedTuple):
    """Fitted values and leverages in standard units: the constant's, and then each model's."""

    curves: Float[np.ndarray, "degree point set"]
    leverages: Float[np.ndarray, "degree point set"]

    def of_degrees(self, degrees: np.ndarray) -> "Evaluated":
        """From a row for every degree from 0 up, the constant's row and those of these."""
        return Evaluated(*(part[np.append(0, degrees)] for part in self))


class Predictive(NamedTuple):
    """The predictive distribution of a new y, given each degree and each quadrature node of g.

    It is Student-t with `freedom` degrees of freedom. With the least-squares curve yhat and the
    centred leverage h, its centre and its squared scale are

        mean_shrink * ybar + shrink * (yhat - ybar)
        variance * (1 / weight + mean_shrink / n + shrink * h)

    The prior shrinks the mean of y by the factor `mean_shrink`, and the rest of the curve by
    `shrink`. A criterion that does not integrate over g has a single node.
    """

    criterion: Criterion
    units: Units
    share: Float[np.ndarray, "node degree set"]
    """The node's probability, given the degree."""
    mean_shrink: Float[np.ndarray, "node degree set"]
    shrink: Float[np.ndarray, "node degree set"]
    variance: Float[np.ndarray, "node degree set"]
    freedom: Float[np.ndarray, "node degree set"]

    @classmethod
    def of(
        cls, criterion: Criterion, summary: Summary, total: Float[np.ndarray, " set"], units: Units
    ) -> "Predictive":
        """Derive it from the fits. `total` is SSE_0 in standard units, and `units` are y's."""
        sizes, freedom = criterion.sizes, criterion.freedom(criterion.sizes.degree)
        q = np.where(summary.exact, 0.0, summary.unexplained)[None]
        fields: tuple
        if criterion.name == "finite-tau":
            phi, spread = finite_tau(criterion.tau, sizes.degree, q, summary.mean_part)
            fields = (1.0, 1 - 1 / phi, 1 - 1 / phi, total * spread / freedom)
        elif criterion.name in G_CRITERIA:
            g: Any = criterion.g
            share: Any = 1.0
            if density := G_DENSITIES.get(criterion.name):
                _, g, share = quadrature(density, summary.unexplained, sizes, criterion.nodes)
                g = np.where(summary.exact, np.inf, g)  # the limit as the residuals vanish
            prior_weight = 1 / (1 + g)
            variance = total * (q + prior_weight * (1 - q)) / freedom
            fields = (share, 1.0, 1 - prior_weight, variance)
        else:
            fields = (1.0, 1.0, 1.0, total * q / freedom)
        return cls(criterion, units, *np.broadcast_arrays(*fields, freedom))

    def means(self, at: Evaluated) -> Float[np.ndarray, "model point set"]:
        """The mean of a new y in the user's units, given each of the criterion's degrees."""
        shrinks = ((self.share * s).sum(axis=0)[:, None] for s in (self.mean_shrink, self.shrink))
        centres = self._centres(at.curves[0], at.curves[1:], *shrinks)
        return self.units.original(centres)

    def interval(
        self,
        posterior: Float[np.ndarray, "model 1"],
        at: Evaluated,
        level: float,
        weight: Float[np.ndarray, " point"],
    ) -> Float[np.ndarray, "point 2"]:
        """One data set's central interval at each x, with the degrees mixed by `posterior`."""
        tail, n = (1 - level) / 2, self.criterion.sizes.points
        weights = (self.share * posterior).ravel()
        order = np.argsort(weights)
        kept = order[np.cumsum(weights[order]) > NEGLIGIBLE * tail]
        fewer, weights = thinned(weights[kept], MOST_COMPONENTS)
        # `kept` indexes a flattened (node, degree) array.
        kept = kept[fewer]
        degree = 1 + kept % len(posterior)
        fields = self.mean_shrink, self.shrink, self.variance, self.freedom
        mean_shrink, shrink, variance, freedom = (field.ravel()[kept] for field in fields)

        def ends(rows: slice) -> np.ndarray:
            # A thread does not inherit the caller's errstate. The caller reports any overflow.
            with np.errstate(all="ignore"):
                curves, leverages = (part[:, rows, 0].T for part in at)
                centres = self._centres(curves[:, :1], curves[:, degree], mean_shrink, shrink)
                centred = leverages[:, degree] - leverages[:, :1]
                scales = np.sqrt(
                    variance * (1 / weight[rows, None] + mean_shrink / n + shrink * centred)
                )
                both = [
                    side * lower_quantile(tail, weights, side * centres, scales, freedom)
                    for side in (1, -1)
                ]
                return self.units.original(np.stack(both, axis=1))

        return np.concatenate([*map_batches(ends, at.curves.shape[1], 4 * len(kept), CACHE)])

    def intervals(
        self, posterior: np.ndarray, at: Evaluated, level: float, weight: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """`interval` at this level, and at the usual 95%, by which a prediction is judged."""
        own = self.interval(posterior, at, level, weight)
        return own, own if level == 0.95 else self.interval(posterior, at, 0.95, weight)

    def _centres(
        self, constant: np.ndarray, curves: np.ndarray, mean_shrink: np.ndarray, shrink: np.ndarray
    ) -> np.ndarray:
        """The Student-t centres in standard units. The mean shrinks towards the user's zero."""
        towards_zero = (1 - mean_shrink) * (self.units.centre + constant)
        return constant - towards_zero + shrink * (curves - constant)
