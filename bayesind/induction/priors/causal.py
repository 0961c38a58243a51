"""A property that is passed along the links of a network, as a disease is through a food web."""

from collections.abc import Sequence

import numpy as np

from bayesind.induction.knowledge.network import read_network
from bayesind.induction.parameters import Probability, constructor
from bayesind.induction.spaces import Space
from bayesind.induction.spaces.network.buckets import Scopes
from bayesind.induction.spaces.network.space import Network, is_small
from bayesind.induction.spaces.network.structure import Structure
from bayesind.induction.spaces.table.noisy_or import NoisyOr, log_noisy_or
from bayesind.induction.spaces.table.space import MOST_CATEGORIES
from bayesind.numerics.arrays import namespace
from bayesind.tables import TableSource


@constructor
def causal(
    edges: Sequence[Sequence[str]] | TableSource,
    background: Probability = 0.1,
    transmission: Probability = 0.5,
) -> Space:
    """P(i lacks it) = (1 - background) (1 - transmission)^(parents of i that have it).

    Args:
        edges: pairs of a parent and its child, such as a prey and its predator, with no cycle. A
            table has the columns `source` and `target`, `from` and `to`, `parent` and `child`,
            `cause` and `effect`, or `prey` and `predator`. A name alone is a category with no link.
        background: the probability that a category gets the property from outside the network.
        transmission: the probability that a parent passes it on.
    """
    categories, parents = read_network(edges)
    n, table = len(categories), None
    if n <= MOST_CATEGORIES:
        masks = np.array([sum(1 << parent for parent in own) for own in parents], np.int64)
        table = NoisyOr(categories, masks, background, transmission)
        if is_small(n):
            return table
    scopes = _two_parents_each(parents)
    # A factor's entry is its own state + 2 * its first parent's + 4 * its second's.
    second, first, own = np.indices((2, 2, 2)).reshape(3, 8)
    plain = log_noisy_or(background, transmission, 2)[first + second, own]
    passed_on = log_noisy_or(0.0, transmission, 1)[second, own]
    xp = namespace(plain)
    carried = xp.where(first == 1, np.where(own == 1, 0.0, -np.inf), passed_on)
    log_factors = xp.where(scopes[:, 1:2] >= n, carried[None, :], plain[None, :])
    return Network(categories, log_factors, table, Structure.of(scopes, len(scopes), n, True))


def _two_parents_each(parents: list[list[int]]) -> Scopes:
    """Each variable and its parents, with further variables for categories that have over two.

    Such a variable says whether the parents so far have passed the property on. So the factors stay
    small however many parents a category has (Heckerman's temporal decomposition, 1993).
    """
    scopes = [[category, *own, -1, -1][:3] for category, own in enumerate(parents)]
    for category, own in enumerate(parents):
        for parent in own[2:]:
            scopes.append([len(scopes), *scopes[category][1:]])
            scopes[category][1:] = len(scopes) - 1, parent
    return np.array(scopes)
