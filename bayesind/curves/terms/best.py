"""The most probable model of some terms beside its rivals, for the checks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float
from scipy.special import stdtr

from bayesind.compute import sizes
from bayesind.compute.batching import map_batches
from bayesind.curves import checks
from bayesind.curves.checks import Check, Errors, Rivals, Verdict
from bayesind.curves.criteria import Criterion
from bayesind.curves.terms.design import Design
from bayesind.curves.terms.regressions import Regressions, columns_and_constant
from bayesind.curves.terms.terms import Models

RUNNERS_UP, MOST_SMALLER = 4, 30
BEST = 1  # its place after the constant
# A point whose leverage is so near to 1 cannot be predicted from the others, as a column rests on
# it alone. But a far-out point comes nearer under a power, and is just what the checks look for.
ALONE, ALONE_WITH_POWERS = 1e-9, 1e-14
# A further power matters only if it would take this share of what is left to explain.
LEAST_GAIN = 0.05


@dataclass(frozen=True, eq=False)
class BestModel:
    design: Design
    regressions: Regressions
    rivals: Rivals
    models: Models
    """The best one and its rivals."""

    @classmethod
    def of(
        cls,
        design: Design,
        criterion: Criterion,
        prior: str,
        top: Callable[[int], tuple[Models, np.ndarray]],
    ) -> "BestModel":
        """Its rivals are the runners-up, and itself without each of its terms in turn."""
        terms, (leading, _) = design.terms, top(1 + RUNNERS_UP)
        removable = np.flatnonzero(leading[0] & ~terms.needs[leading[0]].any(axis=0))
        smaller = leading[0] & (np.arange(len(terms.free)) != removable[:MOST_SMALLER, None])
        models = np.vstack([leading, smaller])
        own = Regressions.of(design, columns_and_constant(design, models))
        logs = terms.log_prior_of(models, prior)
        rule = criterion.at(own.sizes, np.append(0.0, np.exp(logs - logs.max())))
        names = ["", *(_difference(design, leading[0], model) for model in models)]
        return cls(design, own, Rivals(rule, own.summary, 1.0, names, BEST), models)

    @cached_property
    def slopes(self) -> Float[np.ndarray, " column"]:
        return self.regressions.spread_out(self.regressions.slopes)[BEST]

    @cached_property
    def verdict(self) -> Verdict:
        design, regressions = self.design, self.regressions

        powers = [len(t.factors) > len(set(t.factors)) for t in design.terms.free]
        alone = np.where(
            np.append(False, self.models @ np.array(powers, bool)), ALONE_WITH_POWERS, ALONE
        )[:, None]

        def errors(some: slice) -> tuple[Errors, np.ndarray]:
            rows, root = design.rows(some), design.root_weights(some)
            curves, leverages = (part[..., 0] for part in regressions.evaluate(rows))
            fitted, leverages = (rows[:, -1] - curves) * root, leverages * root**2
            left_out = np.where(
                1 - leverages > alone, fitted / np.maximum(1 - leverages, alone), 0.0
            )
            return Errors(fitted, left_out), curves[BEST]

        size = regressions.columns.size + len(design.factor)
        found, fitted = zip(
            *map_batches(errors, len(design.y.values), size, sizes.CALL), strict=True
        )
        along = {"the fitted value": np.concatenate(fitted).round(12)}
        along |= {own.name: own.values for own in design.terms.variables}
        return checks.examine(self.rivals, found, design.y, along)

    def checks(self) -> list[Check]:
        found = [*self.verdict.checks, self._next_power()]
        if self.regressions.summary.exact[BEST, 0]:
            finding = f"{self.design.y.name} follows exactly from the best model's terms."
            found.append(Check("exact fit", False, finding, "Leave out any that come from it."))
        return found

    def _next_power(self) -> Check:
        """Whether the best model would gain from a power above those on offer (a t test)."""
        design, own, terms = self.design, self.regressions, self.design.terms
        freedom, n = len(design.y.values) - 2 - own.sizes[BEST], len(design.y.values)
        powers = [term.factors for term in terms.listed if len(set(term.factors)) == 1]
        inside = terms.names_in(self.models[0])
        # Each numeric variable is tried at the power after the highest that the model has.
        tried = {
            t.factors[0]: len(t.factors) + 1
            for t in terms.listed
            if t.factors in powers and t.name in inside
        }
        tried = {at: tried.get(at, 2) for at, v in enumerate(terms.variables) if v.levels is None}
        tried = {at: power for at, power in tried.items() if (at,) * power not in powers}
        if freedom < 2 or not tried or own.summary.exact[BEST, 0]:
            return Check(checks.HIGHEST, True)
        places = [design.column_of((at,)) for at in tried]

        def products(some: slice) -> np.ndarray:
            rows, root = design.rows(some), design.root_weights(some)[:, None]
            extra = (rows[:, places] * np.sqrt(n)) ** np.array([list(tried.values())]) * root
            basis = np.column_stack(
                [root / np.sqrt(n), rows[:, own.columns[BEST]] @ own.inverse[BEST] * root]
            )
            along = np.column_stack([basis, self.verdict.residuals[some]]).T @ extra
            return np.vstack([along, (extra**2).sum(axis=0)])

        parts = [*map_batches(products, n, len(design.factor), sizes.CALL)]
        *explained, with_y, whole = np.sum(parts, axis=0)
        rest = whole - np.square(explained).sum(axis=0)
        gains = np.where(rest > 1e-9 * whole, with_y**2 / rest.clip(1e-300) / own.sse[BEST], 0.0)
        gain, (at, power) = min(gains.max(), 1 - 1e-16), list(tried.items())[gains.argmax()]
        chance = 2 * len(tried) * stdtr(freedom, -np.sqrt(freedom * gain / (1 - gain)))
        if chance >= checks.FALSE_ALARMS or gain < LEAST_GAIN:
            return Check(checks.HIGHEST, True)
        name = f"{terms.variables[at].label}^{power}"
        finding = f"{name} is not on offer, and would explain {gain:.0%} of what is left."
        return Check(checks.HIGHEST, False, finding, f"Raise `degree` to {power}.")


def _difference(design: Design, best: np.ndarray, model: np.ndarray) -> str:
    """A model, by how it differs from the best one."""
    terms = design.terms
    if best.any() and not terms.names_in(model):
        return "the constant"
    more, fewer = (
        [terms.free[at].name for at in np.flatnonzero(x)] for x in (model > best, model < best)
    )
    parts = [
        f"{word} {' and '.join(own)}" for word, own in (("with", more), ("without", fewer)) if own
    ]
    return f"the one {' and '.join(parts)}" if parts else "the best model"
