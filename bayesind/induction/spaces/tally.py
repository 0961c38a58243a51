"""Sums in which a hypothesis counts by how many members of a group it holds.

`share` weighs a hypothesis by that number, and `some` by whether it is above 0. Both can be summed
by passing messages, if each message is a pair (an expectation semiring; Eisner 2002):

| | its first part | its second part |
|---|---|---|
| `share` | the weight | the weight times the number of members held |
| `some` | the weight where no member is held | the weight where one is |
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Int

from bayesind.induction.sets import Sets
from bayesind.numerics.arithmetic import Arithmetic


class Tally(NamedTuple):
    members: Sets
    """Each query's group."""
    counted: Bool[ArrayLike, ""]
    """True for `share`, and false for `some`."""

    def of(self, rows: Int[np.ndarray, " row"]) -> "Tally":
        return Tally(self.members[rows], self.counted)


def ruled_out(has: Sets, lacks: Sets, tally: Tally | None) -> list[tuple[Sets, Sets]]:
    """For each part of a message, the categories that cannot lack the property or have it there.

    With no tally, a message has one part.
    """
    if tally is None:
        return [(has, lacks)]
    members, counted = tally
    first = has, jnp.where(counted, lacks, lacks | members)
    return [first, (~jnp.zeros_like(has), lacks | ~members)]


def product(
    arithmetic: Arithmetic, x: Sequence[Array], y: Sequence[Array], tally: Tally | None
) -> list[Array]:
    """Multiply two messages about different categories, each given as its parts."""
    add, times = arithmetic.add, arithmetic.times
    if tally is None:
        return [times(x[0], y[0])]
    both = arithmetic.keep(~jnp.asarray(tally.counted), times(x[1], y[1]))
    return [times(x[0], y[0]), add(times(x[1], y[0]), times(x[0], y[1]), both)]
