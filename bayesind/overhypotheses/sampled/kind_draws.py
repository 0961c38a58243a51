"""Draws of kinds from either sampler, and the quantities by which they are checked."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import xarray as xr
from jaxtyping import Float, Int

from bayesind.inference.convergence import Round
from bayesind.numerics.partitions import numbered
from bayesind.overhypotheses.sampled.request import Request

# Convergence is checked on at most this many groups, evenly spread, and on fewer if their checked
# quantities would hold more than `MOST_CHECKED_NUMBERS` numbers.
MOST_CHECKED = 500
MOST_CHECKED_NUMBERS = 50_000_000


class Kinds(NamedTuple):
    """One draw: each group's kind, and each kind's parameters, with dimensions side by side."""

    kind: Int[np.ndarray, " group"]
    alpha: Float[np.ndarray, "kind dimension"]
    beta: Float[np.ndarray, "kind value"]

    def tidied(self) -> "Kinds":
        """The same draw without empty kinds, and with the rest numbered in order of appearance."""
        kind = numbered(self.kind)
        former = np.empty(kind.max() + 1, np.int64)
        former[kind] = self.kind
        return Kinds(kind, self.alpha[former], self.beta[former])


def as_round(
    request: Request,
    chains: list[list[Kinds]],
    divergences: int = 0,
    fault: str | None = None,
    from_prior: Collection[int] = (),
) -> Round:
    """Gather tidied draws into a Dataset, with the quantities on which to check convergence.

    Draws differ in their number of kinds, so the parameters are padded with NaN. In the dimensions
    `from_prior`, alpha was drawn independently from its prior, and so needs no check.
    """
    counts, shape = request.counts, (len(chains), len(chains[0]))
    if shape[1] < request.draws:  # the time limit cut the round short
        fault = f"each chain has only {shape[1]:,} of its {request.draws:,} draws"
    kind = np.array([[draw.kind for draw in chain] for chain in chains], np.int32)
    most = kind.max() + 1
    alpha = np.full((*shape, most, len(counts.dimensions)), np.nan)
    beta = np.full((*shape, most, counts.spans[-1].stop), np.nan)
    sizes = np.zeros((*shape, most))
    for c, d in np.ndindex(shape):
        draw, used = chains[c][d], slice(len(chains[c][d].alpha))
        alpha[c, d, used], beta[c, d, used] = draw.alpha, draw.beta
        sizes[c, d, used] = np.bincount(draw.kind)
    n_kinds = kind.max(axis=2) + 1
    labels = counts.coordinates() | {"group": [str(name) for name in counts.groups]}
    variables = {
        "n_kinds": (("chain", "draw"), n_kinds),
        "partition": (("chain", "draw", "group"), kind),
        "alpha": (("chain", "draw", "kind", "dimension"), alpha),
        "beta": (("chain", "draw", "kind", "value"), beta),
    }
    positions = {"chain": range(shape[0]), "draw": range(shape[1]), "kind": range(most)}

    # Labels switch between draws, so the checks follow the kind of each group, whatever its label.
    affordable = MOST_CHECKED_NUMBERS // (n_kinds.size * (1 + 2 * len(counts.dimensions)))
    checked = slice(None, None, -(-len(counts.groups) // np.clip(affordable, 1, MOST_CHECKED)))
    own, groups = kind[..., checked], labels["group"][checked]
    seen = {"size of kind": sizes}
    for place, (name, span) in enumerate(zip(labels["dimension"], counts.spans, strict=True)):
        commonest = span.start + counts.arrays[place].sum(axis=0).argmax()
        if place not in from_prior:
            seen[f"log alpha of {name}"] = np.log(alpha[..., place])
        seen[f"beta of {labels['value'][commonest]}"] = beta[..., commonest]
    names = ["n_kinds", *(f"{name}[{group}]" for name in seen for group in groups)]
    series = [n_kinds, *(np.take_along_axis(x, own, axis=2) for x in seen.values())]
    dataset = xr.Dataset(variables, positions | labels)
    return Round(dataset, names, np.dstack(series), divergences, fault, 1 + len(groups))
