"""Draws of kinds from either sampler, and the quantities by which they are checked."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import xarray as xr
from jaxtyping import Float, Int

from bayesind.inference.convergence import Round
from bayesind.overhypotheses.sampled.request import Request

# Convergence is checked on at most this many groups, evenly spread, and on fewer if their checked
# quantities would hold more than `MOST_CHECKED_NUMBERS` numbers.
MOST_CHECKED = 500
MOST_CHECKED_NUMBERS = 50_000_000
# The sizes of so many groups' kinds are checked first, as they are the likeliest to fail.
MOST_LEADING = 64


class Kinds(NamedTuple):
    """A chain's draws of each group's kind and each kind's parameters, dimensions side by side."""

    kind: Int[np.ndarray, "draw group"]
    alpha: Float[np.ndarray, "draw kind dimension"]
    beta: Float[np.ndarray, "draw kind value"]

    def tidied(self) -> "Kinds":
        """The same draws, with kinds numbered in order of appearance and the empty ones last."""
        draw, (_, groups) = np.arange(len(self.kind))[:, None], self.kind.shape
        first = np.full(self.alpha.shape[:2], groups)
        for group in reversed(range(groups)):
            first[draw[:, 0], self.kind[:, group]] = group
        former = first.argsort(axis=1)
        kind = former.argsort(axis=1).astype(np.int32)[draw, self.kind]
        kept = draw, former[:, : kind.max() + 1]
        return Kinds(kind, self.alpha[kept], self.beta[kept])


def as_round(
    request: Request,
    chains: list[Kinds],
    divergences: int = 0,
    fault: str | None = None,
    from_prior: Collection[int] = (),
) -> Round:
    """Gather tidied draws into a Dataset, with the quantities on which to check convergence.

    Draws differ in their number of kinds, so the parameters are padded with NaN. In the dimensions
    `from_prior`, alpha was drawn independently from its prior, and so needs no check.
    """
    counts, shape = request.counts, (len(chains), len(chains[0].kind))
    kind = np.stack([chain.kind for chain in chains])
    most = kind.max() + 1
    alpha = np.full((*shape, most, len(counts.dimensions)), np.nan)
    beta = np.full((*shape, most, counts.spans[-1].stop), np.nan)
    for number, chain in enumerate(chains):
        used = number, slice(None), slice(chain.alpha.shape[1])
        alpha[used], beta[used] = chain.alpha, chain.beta
    # Where each group's kind stands in a flattened array of chains by draws by kinds.
    cells = kind + most * np.arange(math.prod(shape)).reshape(*shape, 1)
    sizes = np.bincount(cells.ravel(), minlength=most * math.prod(shape)).reshape(*shape, most)
    alpha[sizes == 0] = beta[sizes == 0] = np.nan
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
    own, groups = np.moveaxis(cells[..., checked], 2, 0).copy(), labels["group"][checked]
    seen = {"size of kind": sizes}
    for place, (name, span) in enumerate(zip(labels["dimension"], counts.spans, strict=True)):
        commonest = span.start + counts.arrays[place].sum(axis=0).argmax()
        if place not in from_prior:
            seen[f"log alpha of {name}"] = np.log(alpha[..., place])
        seen[f"beta of {labels['value'][commonest]}"] = beta[..., commonest]
    names = ["n_kinds", *(f"{name}[{group}]" for name in seen for group in groups)]
    # Each quantity's draws lie together in memory, as the checks read them.
    series = np.empty((len(names), *shape))
    series[0] = n_kinds
    for values, rows in zip(seen.values(), np.split(series[1:], len(seen)), strict=True):
        values.astype(float).take(own, out=rows, mode="clip")
    leading = 1 + min(len(groups), MOST_LEADING)
    dataset = xr.Dataset(variables, positions | labels)
    return Round(
        dataset, names, np.moveaxis(series, 0, 2), divergences, fault, leading, request.draws
    )
