"""A regression of its own for each of a list of models, by QR of the design's factor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int

from bayesind.curves.criteria import Criterion, Summary
from bayesind.curves.prediction import Evaluated, Predictive
from bayesind.curves.terms.design import Design, triangle
from bayesind.curves.terms.terms import Models
from bayesind.curves.units import Units


def shrinkage(criterion: Criterion, summary: Summary) -> Float[np.ndarray, "degree set 4"]:
    """The means over g of 1 - shrink, its square, and the variance times each shrink."""
    ones = np.ones(len(summary.mean_part))
    own = Predictive.of(criterion, summary, ones, Units(ones, ones))
    # With under three degrees of freedom the variance is infinite, which the caller reports.
    variance, loss = own.variance * own.freedom / np.maximum(own.freedom - 2, 1), 1 - own.shrink
    parts = loss, loss**2, variance * own.shrink, variance * own.mean_shrink
    return np.stack([np.einsum("ndS,ndS->dS", own.share, part) for part in parts], axis=-1)


def factored(
    design: Design, chosen: Bool[np.ndarray, "model column"], last: Int[np.ndarray, " last"]
) -> tuple[Float[np.ndarray, "model size size"], Int[np.ndarray, "model most"]]:
    """R of each model's `chosen` columns and then the `last` ones; and which the former are.

    Models with fewer columns are filled up with unit vectors in rows of their own, which change
    nothing. Their numbers lie past those of the design's columns.
    """
    counts, size = chosen.sum(axis=1), len(design.factor)
    most, spare = counts.max(), np.ptp(counts)
    columns = np.argsort(~chosen, axis=1, kind="stable")[:, :most]
    filling = np.arange(most) - counts[:, None]
    columns = np.where(filling < 0, columns, size + filling)
    rows = min(size, max(len(design.y.values), counts.min() + len(last)))
    stock = np.zeros((size + spare, rows + spare))
    stock[:size, :rows], stock[size:, rows:] = design.factor[:rows].T, np.eye(spare)
    each = stock[np.hstack([columns, np.broadcast_to(last, (len(chosen), len(last)))])]
    return triangle(each.swapaxes(1, 2)), columns


@dataclass(frozen=True, eq=False)
class Regressions:
    design: Design
    columns: Int[np.ndarray, "model most"]
    """Each model's columns. The place of y stands for none."""
    inverse: Float[np.ndarray, "model most most"]
    """R^-1, with zeros for no column."""
    slopes: Float[np.ndarray, "model most"]
    sse: Float[np.ndarray, " model"]

    @classmethod
    def of(cls, design: Design, chosen: Bool[np.ndarray, "model column"]) -> "Regressions":
        y = len(design.factor) - 1
        factors, columns = factored(design, chosen, np.array([y]))
        inverse = np.linalg.inv(factors[:, :-1, :-1]) * (columns < y)[:, None]
        slopes = (inverse @ factors[:, :-1, -1:])[..., 0]
        return cls(design, columns.clip(max=y), inverse, slopes, factors[:, -1, -1] ** 2)

    @cached_property
    def sizes(self) -> Int[np.ndarray, " model"]:
        return (self.columns < len(self.design.factor) - 1).sum(axis=1)

    @cached_property
    def summary(self) -> Summary:
        noise = self.design.noise
        exact = self.sse <= noise[-1] + np.vecdot(self.slopes**2, noise[self.columns])
        return Summary(
            np.where(exact, 1.0, self.sse)[:, None], exact[:, None], self.design.mean_part
        )

    def spread_out(
        self, each: Float[np.ndarray, "model most"]
    ) -> Float[np.ndarray, "model column"]:
        """A number for each of a model's own columns, with 0 for the other columns."""
        whole = np.zeros((len(each), len(self.design.factor)))
        np.put_along_axis(whole, self.columns, each, axis=1)
        return whole[:, :-1]

    def evaluate(self, rows: Float[np.ndarray, "row column"]) -> Evaluated:
        """Each model's fitted values and leverages at these standard rows."""
        own = rows.T[self.columns]
        scores = self.inverse.swapaxes(1, 2) @ own
        leverages = 1 / len(self.design.y.values) + np.einsum("mkr,mkr->mr", scores, scores)
        return Evaluated((self.slopes[:, None] @ own).swapaxes(1, 2), leverages[..., None])


def columns_and_constant(design: Design, models: Models) -> Bool[np.ndarray, "row column"]:
    """The models' columns, after a first row for the constant, which the others are set against."""
    own = design.terms.columns_of(models)
    return np.vstack([np.zeros(own.shape[1], bool), own])


def impossible_terms(design: Design, inclusion: Float[np.ndarray, " term"]) -> list[str]:
    """Those whose columns are dependent even with only the terms that they need."""
    terms, found = design.terms, []
    for term in np.flatnonzero(inclusion == 0):
        least = terms.needs[[term]] | (np.arange(len(inclusion)) == term)
        own = (design.factor / np.sqrt(design.noise))[:, :-1][:, terms.columns_of(least)[0]]
        if own.shape[1] > design.most_columns or np.linalg.svd(own, compute_uv=False)[-1] <= 2:
            found.append(terms.free[term].name)
    return found
