"""A property that is passed along the links of a network, as a disease is through a food web."""

from collections.abc import Sequence

import numpy as np

from bayesind.induction.knowledge.network import read_network
from bayesind.induction.parameters import Probability, constructor
from bayesind.induction.spaces.listing import check_table_size
from bayesind.induction.spaces.table.noisy_or import NoisyOr
from bayesind.induction.spaces.table.space import MOST_CATEGORIES
from bayesind.tables import TableSource


@constructor
def causal(
    edges: Sequence[Sequence[str]] | TableSource,
    background: Probability = 0.1,
    transmission: Probability = 0.5,
) -> NoisyOr:
    """P(i lacks it) = (1 - background) (1 - transmission)^(parents of i that have it).

    Args:
        edges: pairs of a parent and its child, such as a prey and its predator, with no cycle. A
            table has the columns `source` and `target`, `from` and `to`, `parent` and `child`,
            `cause` and `effect`, or `prey` and `predator`. A name alone is a category with no link.
        background: the probability that a category gets the property from outside the network.
        transmission: the probability that a parent passes it on.
    """
    parents = read_network(edges)
    categories = tuple(parents)
    check_table_size(len(categories), MOST_CATEGORIES)
    masks = [sum(1 << categories.index(name) for name in some) for some in parents.values()]
    return NoisyOr(categories, np.array(masks, np.int64), background, transmission)
