"""The counts as the sampler takes them.

In a *single* dimension no group has two observations. Alpha then drops out and beta is conjugate,
so both are summed out, and a kind is only a tally. The other dimensions are *repeated*, and each
kind holds its alpha and beta in them.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import gammaln

from bayesind.compute.sizes import padded, padded_size
from bayesind.numerics.arrays import AnyArray
from bayesind.overhypotheses.sampled.request import Request

Tables = list[Float[np.ndarray, "group _value"]]


class Tallied(NamedTuple):
    """Columns of counts under Dirichlet(1) priors: the group itself, and each value and total.

    With a kind's sums t, a further group x has the log weight sum(sign * x * log(prior + t)).
    """

    rows: Float[AnyArray, "group column"]
    prior: Float[AnyArray, " column"]
    sign: Float[AnyArray, " column"]

    @classmethod
    def of(cls, tables: Tables, groups: int) -> "Tallied":
        totals, sizes = [y.sum(axis=1) for y in tables], [y.shape[1] for y in tables]
        prior = np.concatenate([[0.0], np.ones(sum(sizes)), sizes])
        sign = np.where(np.arange(len(prior)) <= sum(sizes), 1.0, -1.0)
        return cls(np.column_stack([np.ones(groups), *tables, *totals]), prior, sign)


class Repeated(NamedTuple):
    """The repeated dimensions. Their columns are all the values, and then each one's total.

    The likelihood has a log rising factorial for each distinct *pair* of a column and a count.
    """

    pairs: Int[AnyArray, "group column"]
    column: Int[AnyArray, " pair"]
    times: Float[AnyArray, " pair"]
    """Each pair's count."""
    distinct: Int[AnyArray, "row column"]
    row: Int[AnyArray, " group"]
    """Each group's place among the `distinct` rows of `pairs`."""
    owner: Int[AnyArray, " value"]
    """Each value's dimension."""
    values: Float[AnyArray, " dimension"]
    """How many values each dimension has."""
    moments: Float[AnyArray, "group moment"]
    """The share of each value; then by dimension, whether there are any observations, how many,
    whether there are two, and the share of their pairs that agree."""


class Data(NamedTuple):
    single: Tallied
    repeated: Repeated | None
    sketch: Tallied
    """All the dimensions as if they were conjugate, to propose splits. `single` comes first."""
    is_free: Bool[AnyArray, " group"]
    """Whether the group's kind is unknown. Those with label j stay in slot j."""
    labelled: Float[AnyArray, "label column"]
    """The sum of the `sketch` over the groups of each label, and last a row of zeros."""
    log_gammas: Float[AnyArray, " count"]
    """log Gamma of 1, 1, 2, 3, ..."""
    rate: float | None
    concentration: float


def is_single(table: Float[np.ndarray, "group value"]) -> bool:
    """A dimension with one value says nothing about alpha either."""
    return table.shape[1] == 1 or table.sum(axis=1).max() <= 1


def arrange(request: Request) -> Data:
    arrays, groups = request.counts.arrays, len(request.known)
    single = [y for y in arrays if is_single(y) and y.shape[1] > 1]
    repeated = [y for y in arrays if not is_single(y)]
    exact, rough = Tallied.of(single, groups), Tallied.of(_pseudo_counts(repeated), groups)
    sketch = Tallied(
        *(np.concatenate([a, b[..., 1:]], -1) for a, b in zip(exact, rough, strict=True))
    )
    log_gammas = gammaln(np.arange(groups + int(exact.prior.max()) + 2).clip(1))
    return Data(
        exact,
        _repeated(repeated) if repeated else None,
        sketch,
        request.known < 0,
        (np.arange(request.known.max() + 2)[:, None] == request.known) @ sketch.rows,
        log_gammas,
        request.rate,
        request.concentration,
    )


def _repeated(tables: Tables) -> Repeated:
    totals = np.column_stack([y.sum(axis=1) for y in tables])
    counts = np.hstack([*tables, totals]).astype(np.int64)
    # A count of 0 adds nothing, so one pair serves every column.
    # As a complex number, a pair is one key to sort: its column, and then its count.
    keys = np.where(counts > 0, np.arange(counts.shape[1]) + 1j * counts, 0)
    keys, pairs = np.unique(keys, return_inverse=True)
    distinct, row = np.unique(pairs.astype(np.int32), axis=0, return_inverse=True)
    keys, values = padded(keys, _rounded(len(keys))), np.array([y.shape[1] for y in tables])
    shares = [y / y.sum(axis=1, keepdims=True).clip(1) for y in tables]
    agreeing = np.column_stack(list(map(_agreeing, tables)))
    return Repeated(
        pairs.astype(np.int32),
        keys.real.astype(np.int32),
        keys.imag.copy(),
        padded(distinct, min(_rounded(len(distinct)), len(row))),
        row.astype(np.int32),
        np.repeat(np.arange(len(tables), dtype=np.int32), values),
        values.astype(float),
        np.hstack([*shares, totals > 0, totals, totals > 1, agreeing]),
    )


def _rounded(size: int) -> int:
    """A little more, so that similar data share a compilation."""
    step = max(padded_size(size) // 8, 32)
    return -(-size // step) * step


def _agreeing(y: Float[np.ndarray, "group value"]) -> Float[np.ndarray, " group"]:
    """The share of a group's pairs of observations that have one value."""
    n = y.sum(axis=1)
    return (y * (y - 1)).sum(axis=1) / (n * (n - 1)).clip(1)


def _pseudo_counts(tables: Tables) -> Tables:
    """For each dimension, counts that stand for a group's evidence about beta and about alpha."""
    found = []
    for y in tables:
        n, agreeing = y.sum(axis=1, keepdims=True), _agreeing(y)[:, None]
        by_chance = ((y.sum(axis=0) / y.sum()) ** 2).sum()
        correlation = (agreeing[n > 1].mean() - by_chance) / max(1 - by_chance, 1e-9)
        # Correlated observations are worth fewer independent ones, by the design effect.
        found.append(y / (1 + (n - 1).clip(0) * np.clip(correlation, 0.02, 1)))
        found.append(np.hstack([agreeing, 1 - agreeing]) * (n - 1).clip(0, 2))
    return found
