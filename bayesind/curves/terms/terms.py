"""The terms of a regression: variables, their powers and their products; and the prior on them."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from numpy.polynomial import polynomial
from scipy.special import binom

from bayesind.curves.columns import Column
from bayesind.errors import InputError, suggestion
from bayesind.tables import check_distinct, fold

PRIORS = ("beta-binomial", "uniform", "simplicity")
MOST_TERMS, MOST_COLUMNS, MOST_DEGREE = 200, 500, 10
EXPANDED = "Powers and products are made by `degree` and `interactions`."

Models = Bool[np.ndarray, "_model term"]


class Term(NamedTuple):
    name: str
    factors: tuple[int, ...]
    """The variables that it multiplies: (2, 2) is the square of the third."""
    width: int
    """Its number of columns."""


@dataclass(frozen=True, eq=False)
class Terms:
    """The terms that are always in, and those that may be. A model is a mask over the latter."""

    variables: list[Column]
    listed: list[Term]
    """All of them, in the order in which results show them."""
    fixed: list[Term]
    free: list[Term]
    """The widest come first, since the exact route decides the last ones most often."""

    @classmethod
    def of(
        cls, variables: list[Column], always: Sequence[Any], degree: int, interactions: bool
    ) -> "Terms":
        widths = [1 if v.levels is None else max(len(v.levels) - 1, 1) for v in variables]
        listed = [Term(v.name, (at,), widths[at]) for at, v in enumerate(variables)]
        check_size(len(listed) - len(always), sum(widths))
        # A variable with v different values has no use for a power above v - 1.
        tops = [v.levels is None and degree > 1 and len(np.unique(v.values)) - 1 for v in variables]
        for power, (at, top) in itertools.product(range(2, degree + 1), enumerate(tops)):
            listed += [Term(f"{variables[at].name}^{power}", (at,) * power, 1)] * (power <= top)
        for a, b in itertools.combinations(listed[: len(variables)], 2) if interactions else ():
            listed.append(Term(f"{a.name}:{b.name}", a.factors + b.factors, a.width * b.width))
        check_distinct([term.name for term in listed], "The terms")
        by_name, forced = {fold(term.name): term for term in listed}, set()
        for term in listed:  # a product may be named in either order
            if len(set(term.factors)) == 2:
                by_name.setdefault(
                    fold(":".join(listed[at].name for at in term.factors[::-1])), term
                )
        for name in always:
            if fold(name) not in by_name:
                hint = suggestion(name, (term.name for term in listed))
                raise InputError(f"`always` names {name!r}, which is no term. {hint} {EXPANDED}")
            forced |= {(own := by_name[fold(name)].factors), *_lower(own)}
        fixed, free = ([t for t in listed if (t.factors in forced) == side] for side in (1, 0))
        check_size(len(free), sum(term.width for term in listed))
        return cls(variables, listed, fixed, sorted(free, key=lambda term: -term.width))

    @cached_property
    def widths(self) -> Int[np.ndarray, " term"]:
        return np.array([term.width for term in self.free], int)

    @cached_property
    def fixed_width(self) -> int:
        return sum(term.width for term in self.fixed)

    @cached_property
    def columns(self) -> list[Int[np.ndarray, " _column"]]:
        ends = self.fixed_width + self.widths.cumsum()
        return list(map(np.arange, ends - self.widths, ends))

    @cached_property
    def are_plain(self) -> bool:
        """Whether each free term is one column and needs no other, which spares some work."""
        return bool((self.widths == 1).all() and not self.needs.any())

    @cached_property
    def needs(self) -> Bool[np.ndarray, "term term"]:
        """Whether a model that has the row's term must have the column's."""
        places, needs = (
            {t.factors: at for at, t in enumerate(self.free)},
            np.eye(len(self.free)) < 0,
        )
        for at, term in enumerate(self.free):
            needs[at, [places[own] for own in _lower(term.factors) if own in places]] = True
        return needs

    def columns_of(self, models: Models) -> Bool[np.ndarray, "model column"]:
        """The columns are those of the fixed terms, and then those of the free ones."""
        always = np.ones((len(models), self.fixed_width), bool)
        return np.hstack([always, models.repeat(self.widths, axis=1)])

    def names_in(self, model: Bool[np.ndarray, " term"]) -> tuple[str, ...]:
        inside = {*self.fixed, *itertools.compress(self.free, model)}
        return tuple(term.name for term in self.listed if term in inside)

    @staticmethod
    def describe(names: Iterable[str]) -> str:
        return " + ".join(names) or "(constant)"

    def log_prior_of(self, models: Models, name: str) -> Float[np.ndarray, " model"]:
        by_size, per_column = self.log_prior(name)
        return by_size[models.sum(axis=1)] + per_column * (models @ self.widths + self.fixed_width)

    def log_prior(self, name: str) -> tuple[Float[np.ndarray, " size"], float]:
        """A model's log prior is the first at its number of free terms, plus the second for each
        of its columns."""
        if name == "simplicity":
            total = math.log(self.counts(0.5).sum()) - self.fixed_width * math.log(2)
            return np.full(len(self.free) + 1, -total), -math.log(2)
        counts = self.counts()
        shares = counts * len(counts) if name == "beta-binomial" else counts * 0 + counts.sum()
        return -np.log(shares), 0.0

    def counts(self, per_column: float = 1.0) -> Float[np.ndarray, " size"]:
        """How many models have each number of free terms, and all their lower terms.

        Each model counts for `per_column` to the power of its free columns. The counts are the
        coefficients of a generating polynomial, which is built up a variable at a time.
        """
        if per_column == 1 and len(self.listed) == len(self.variables):
            return binom(len(self.free), np.arange(len(self.free) + 1))
        gain = {term.factors: np.array([0, per_column**term.width]) for term in self.free}
        products = [term for term in self.free if len(set(term.factors)) > 1]
        widths = [term.width for term in self.listed]
        # A product's width depends only on those of its variables, so that is all that is noted
        # of the variables that are in.
        found: dict[tuple[int, ...], np.ndarray] = {(): np.ones(1)}
        settled = [at for at in range(len(self.variables)) if (at,) not in gain]
        for term in products:
            if set(term.factors) <= set(settled):
                found[()] = polynomial.polymul(found[()], gain[term.factors] + [1, 0])
        for at in range(len(self.variables)):
            powers: np.ndarray = np.ones(1)
            for power in range(MOST_DEGREE, 1, -1):
                if (own := gain.get((at,) * power)) is not None:
                    powers = polynomial.polyadd([1], polynomial.polymul(own, powers))
            if at in settled:
                found = {key: polynomial.polymul(own, powers) for key, own in found.items()}
                continue
            for key, own in list(found.items()):
                own = polynomial.polymul(polynomial.polymul(own, powers), gain[at,])
                for other in (*key, *(widths[s] for s in settled)) if products else ():
                    own = polynomial.polymul(own, [1, per_column ** (other * widths[at])])
                key = tuple(sorted((*key, widths[at]))) if products else ()
                found[key] = polynomial.polyadd(found.get(key, [0]), own)
        total = np.zeros(len(self.free) + 1)
        for own in found.values():
            total[: len(own)] += own
        return total


def _lower(factors: tuple[int, ...]) -> set[tuple[int, ...]]:
    """The terms without which this one would depend on where its variables have their zero."""
    return {own for size in range(1, len(factors)) for own in itertools.combinations(factors, size)}


def check_size(terms: int, columns: int) -> None:
    if terms > MOST_TERMS or columns > MOST_COLUMNS:
        raise InputError(
            f"There are {terms:,} terms to choose among, with {columns:,} columns in all. The "
            f"limits are {MOST_TERMS} and {MOST_COLUMNS}. Name fewer in `terms`, pool a "
            "categorical column's rare levels, or do without `degree` and `interactions`."
        )
