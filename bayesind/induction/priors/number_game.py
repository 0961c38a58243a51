"""Tenenbaum's (1999) number game: which numbers does a program accept, given some that it does?"""

from collections.abc import Mapping
from typing import Annotated

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Bool

from bayesind.errors import check_integer
from bayesind.induction import sets
from bayesind.induction.parameters import (
    Bounds,
    Numbers,
    Probability,
    Real,
    constructor,
    is_traced,
    weights_of,
)
from bayesind.induction.spaces import Hypotheses
from bayesind.numerics.logs import log_sum, safe_log
from bayesind.tables import fold

# There are largest^2 / 2 intervals.
MOST_NUMBERS = 1000
Length = Annotated[float, Bounds(1e-9, strict=True)]


@constructor
def number_game(
    largest: int = 100,
    rules: Probability = 0.5,
    length: Length = 10.0,
    shape: Real = 2.0,
    weights: Numbers | None = None,
) -> Hypotheses:
    """The categories are the numbers from 1. A hypothesis is an arithmetic rule, or an interval.

    An interval of s numbers has a weight in proportion to s^(shape - 1) exp(-s / length), which by
    default is Tenenbaum's Erlang density.

    Args:
        largest: the last number.
        rules: the probability of a rule. The intervals have the rest.
        length: the scale of the intervals' sizes.
        shape: the higher it is, the less likely are very short intervals.
        weights: each rule's weight among the rules, by default 1. By name, any may be left out.
    """
    numbers = np.arange(1, check_integer("largest", largest, 2, MOST_NUMBERS) + 1)
    listed = arithmetic_rules(largest)
    if isinstance(weights, pd.Series) and not isinstance(weights.index, pd.RangeIndex):
        weights = weights.to_dict()
    if weights is None or isinstance(weights, Mapping):
        given = {fold(name) for name in weights or ()}
        weights = {name: 1.0 for name in listed if fold(name) not in given} | dict(weights or {})
    of_rules, vanished = weights_of("weights", weights, list(listed))
    first, last = np.triu_indices(largest)
    xp, size = (
        jnp if is_traced("parameters", (rules, length, shape, of_rules)) else np,
        last - first + 1,
    )
    of_intervals = (shape - 1) * np.log(size) - size / length
    parts = zip((rules, 1 - rules), (of_rules, of_intervals), strict=True)
    log_weights = xp.concatenate([safe_log(share) + own - log_sum(own) for share, own in parts])
    # An interval is the numbers up to its last, less those before its first.
    up_to = sets.pack(np.tri(largest + 1, largest, -1, bool))
    members = np.vstack(
        [sets.pack(np.array(list(listed.values()))), up_to[last + 1] ^ up_to[first]]
    )
    ends = zip((first + 1).tolist(), (last + 1).tolist(), strict=True)
    names = (*listed, *(f"{a} to {b}" if a < b else f"only {a}" for a, b in ends))
    if vanished is not None:
        # A rule's first bit of weight comes from the other rules, and not from the intervals.
        taken = vanished.sum() * xp.exp(of_rules - log_sum(of_rules))
        vanished = xp.concatenate([rules * (vanished - taken), np.zeros(len(size))])
    return Hypotheses(tuple(map(str, numbers)), members, log_weights, vanished, names)


def arithmetic_rules(largest: int) -> dict[str, Bool[np.ndarray, " number"]]:
    """Each rule's members by its name. A rule with fewer than two is left out."""
    numbers = np.arange(1, largest + 1)
    digits, steps = numbers.astype(str), np.arange(1, 32)
    found = {
        "any number": numbers > 0,
        "even": numbers % 2 == 0,
        "odd": numbers % 2 == 1,
        "squares": np.isin(numbers, steps**2),
        "cubes": np.isin(numbers, steps**3),
        "primes": (numbers[:, None] % numbers == 0).sum(axis=1) == 2,
        "repeated digit": np.array([len(own) > 1 == len(set(own)) for own in digits]),
        "one digit": numbers < 10,
        "two digits": (numbers >= 10) & (numbers < 100),
    }
    found |= {f"multiples of {k}": numbers % k == 0 for k in range(3, 13)}
    found |= {f"powers of {k}": np.isin(numbers, k ** np.arange(10)) for k in range(2, 11)}
    found |= {f"ends in {k}": numbers % 10 == k for k in range(1, 10)}
    found |= {f"starts with {k}": np.strings.startswith(digits, str(k)) for k in range(1, 10)}
    found |= {f"contains {k}": np.strings.find(digits, str(k)) >= 0 for k in range(1, 10)}
    return {name: members for name, members in found.items() if members.sum() > 1}
