"""The data of all the regressions at once: one QR factorisation of every column, with y last."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Float

from bayesind.compute import sizes
from bayesind.compute.batching import map_batches
from bayesind.curves.columns import Column
from bayesind.curves.rows import Weights
from bayesind.curves.terms.terms import Term, Terms
from bayesind.curves.units import Units, power_of_two
from bayesind.errors import InputError

EPS = float(np.finfo(np.float64).eps)
# A column is uncertain by so many roundings of its values as given, and of its centred values.
# The first allows for files with 15 digits, and the second for the arithmetic here.
ROUNDING_OF_DATA, ROUNDING_OF_FIT = 32 * EPS, 512 * EPS
INTERCEPT = "(intercept)"

Matrix = Float[np.ndarray, "row column"]


@dataclass(frozen=True, eq=False)
class Design:
    """In standard units, every column and y have a weighted mean of 0 and a norm of 1.

    A *base* is a numeric variable, or the indicator of one level of a categorical one. A column is
    a product of centred bases. Since a model has a term's lower terms too, centring changes no fit.
    """

    terms: Terms
    y: Column
    weights: Weights

    @cached_property
    def factor(self) -> Float[np.ndarray, "column column"]:
        """R: its columns have the same inner products as the standard columns and y."""
        return self._raw_factor[1:, 1:] / self._units.scale

    @cached_property
    def noise(self) -> Float[np.ndarray, " column"]:
        """The squared norm of what rounding may have put into each standard column, and into y."""
        scale, centre = self._base_units
        size = np.hypot(1, centre) + self._logs / scale
        own = [size[list(product)].sum() for product in self._products]
        blur = np.linalg.norm(self._raw_factor[:, 1:], axis=0) / self._units.scale
        return (ROUNDING_OF_DATA * np.array(own) * blur.clip(1) + ROUNDING_OF_FIT) ** 2

    @cached_property
    def is_regular(self) -> bool:
        """Whether no model has dependent columns or fits exactly, by a wide margin."""
        least = np.linalg.svd(self.factor / np.sqrt(self.noise), compute_uv=False)[-1]
        return bool(least > 4 * len(self.noise))

    @cached_property
    def y_units(self) -> Units:
        (base_scale, base_centre), (scale, centre) = self._base_units, self._units
        return Units(base_scale[-1:] * scale[-1:], centre[-1:] + base_centre[-1:] / scale[-1:])

    @cached_property
    def mean_part(self) -> Float[np.ndarray, "1"]:
        """n mean(y)^2 / SSE_0."""
        return len(self.y.values) * self.y_units.centre**2

    @property
    def most_columns(self) -> int:
        """More than this would leave a model no residual degree of freedom."""
        return min(len(self._products) - 1, len(self.y.values) - 2)

    def column_of(self, factors: tuple[int, ...]) -> int:
        """The place of the column that multiplies these numeric variables."""
        return self._products.index(tuple(self._bases_of[at][0] for at in factors))

    def standard(self, variables: list[np.ndarray]) -> Matrix:
        """The standard columns of rows that have these values of the variables, and last of y."""
        return self._units.standard(self._raw_columns(variables)[:, 1:])

    def rows(self, some: slice) -> Matrix:
        return self.standard([column.values[some] for column in self._variables])

    def root_weights(self, some: slice) -> Float[np.ndarray, " row"]:
        own = self.weights.relative
        return np.ones(len(self.y.values[some])) if own is None else np.sqrt(own[some])

    def to_users_units(self) -> tuple[list[str], Float[np.ndarray, "column column"]]:
        """The users' coefficients by name, as a linear map of the intercept and the standard ones.

        They are those of the variables as given, which come from multiplying the products out.
        """
        (base_scale, base_centre), (scale, centre) = self._base_units, self._units
        shown = [(), *(own for term in self.terms.listed for own in self._products_of(term))]
        places, linear = {own: at for at, own in enumerate(shown)}, np.zeros((len(shown),) * 2)
        linear[0] = 1, *-centre[:-1]
        for column, product in enumerate(self._products[:-1]):
            for taken in itertools.product((False, True), repeat=len(product)):
                pairs = list(zip(product, taken, strict=True))
                parts = [1 / base_scale[base] if t else -base_centre[base] for base, t in pairs]
                row = places[tuple(itertools.compress(product, taken))]
                linear[row, 1 + column] += math.prod(parts) / scale[column]
        return [self._name(product) for product in shown], linear * self.y_units.scale

    def largest_values(self) -> Float[np.ndarray, " column"]:
        """A bound on the size of what each of the user's coefficients multiplies."""
        most = [1 if level else abs(self._variables[at].values).max() for at, level in self._bases]
        shown = (own for term in self.terms.listed for own in self._products_of(term))
        return np.array([1.0, *(math.prod(most[base] for base in own) for own in shown)])

    @property
    def _variables(self) -> list[Column]:
        return [*self.terms.variables, self.y]

    @cached_property
    def _bases(self) -> list[tuple[int, int]]:
        """Each one's variable, and its level or else 0. The first level has no base."""
        each = [
            [0] if v.levels is None else range(1, max(len(v.levels), 2)) for v in self._variables
        ]
        return [(at, level) for at, levels in enumerate(each) for level in levels]

    @cached_property
    def _logs(self) -> Float[np.ndarray, " base"]:
        """1 for a log, which rounding moves however small it is."""
        return np.array([float(self._variables[at].is_log) for at, _ in self._bases])

    @cached_property
    def _bases_of(self) -> list[list[int]]:
        groups = itertools.groupby(range(len(self._bases)), lambda base: self._bases[base][0])
        return [list(own) for _, own in groups]

    def _products_of(self, term: Term) -> list[tuple[int, ...]]:
        return list(itertools.product(*(self._bases_of[at] for at in term.factors)))

    @cached_property
    def _products(self) -> list[tuple[int, ...]]:
        """The bases of each column, and last that of y."""
        terms = [*self.terms.fixed, *self.terms.free]
        return [
            *(own for term in terms for own in self._products_of(term)),
            (len(self._bases) - 1,),
        ]

    def _name(self, product: tuple[int, ...]) -> str:
        names = []
        for base, repeats in itertools.groupby(product):
            (at, level), power = self._bases[base], len(list(repeats))
            own = self._variables[at]
            name = own.label if own.levels is None else f"{own.name}[{own.levels[: level + 1][-1]}]"
            names.append(name if power == 1 else f"{name}^{power}")
        return ":".join(names) or INTERCEPT

    def _base(self, variables: list[np.ndarray], base: int) -> np.ndarray:
        at, level = self._bases[base]
        return 1.0 * (variables[at] == level) if level else variables[at]

    @cached_property
    def _base_units(self) -> Units:
        """They bring each base to a mean of 0 and a spread of about 1."""
        found, variables = [], [column.values for column in self._variables]
        for base in range(len(self._bases)):
            values = self._base(variables, base)
            low, high = values.min(), values.max()
            values = values / (scale := power_of_two(low, high))
            if high == low:
                found.append((scale, values[0]))
                continue
            centre = np.average(values, weights=self.weights.relative)
            spread = power_of_two(0.0, np.std(values))
            found.append((scale * spread, centre / spread))
        return Units(*np.array(found).T)

    def _raw_columns(self, variables: list[np.ndarray]) -> Matrix:
        """A column of ones, and then the products of the centred bases."""
        units = zip(*self._base_units, strict=True)
        bases = [self._base(variables, at) / s - c for at, (s, c) in enumerate(units)]
        columns = np.ones((1 + len(self._products), len(bases[0])))
        for column, product in zip(columns[1:], self._products, strict=True):
            for base in product:
                column *= bases[base]
        return columns.T

    @cached_property
    def _raw_factor(self) -> Float[np.ndarray, "column column"]:
        """R of `_raw_columns`, from that of each batch of rows (tall and skinny QR)."""
        size, _ = 1 + len(self._products), self._base_units

        def of_batch(some: slice) -> Matrix:
            columns = self._raw_columns([column.values[some] for column in self._variables])
            return triangle(columns * self.root_weights(some)[:, None])

        whole: Matrix = np.zeros((0, size))
        for part in map_batches(of_batch, len(self.y.values), size, max(sizes.CACHE, 16 * size**2)):
            whole = triangle(np.vstack([whole, part])) if len(whole) else part
        return sizes.padded(whole, size)

    @cached_property
    def _units(self) -> Units:
        """From the products to the standard columns. A constant column stays all but 0."""
        first, norms = self._raw_factor[0], np.linalg.norm(self._raw_factor[1:, 1:], axis=0)
        if not norms[-1]:
            raise InputError(f"{self.y.name!r} never varies, so no term can explain it.")
        scale = np.where(norms > 0, norms, 1.0)
        return Units(scale, first[1:] / first[0] / scale)


def triangle(matrices: np.ndarray) -> Any:
    """R of the QR factorisation of each matrix."""
    return np.linalg.qr(matrices, mode="r")
