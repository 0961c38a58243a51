"""A prior written out as Heit writes his."""

import numpy as np

from bayesind.errors import InputError
from bayesind.induction import sets
from bayesind.induction.parameters import constructor, weights_of
from bayesind.induction.spaces import Hypotheses
from bayesind.tables import TableSource, open_table


@constructor
def hypotheses(frame: TableSource) -> Hypotheses:
    """A list of hypotheses with their prior weights; any other has probability 0.

    Args:
        frame: a row per hypothesis, a true/false column per category, and a `prior` column, which
            need not sum to 1. A column named `hypothesis`, or unnamed, names the rows.
    """
    table = open_table(frame, "hypotheses")
    prior = table.column("prior")
    labels = [found for name in ("hypothesis", "") if (found := table.find(name)) is not None]
    body = table.without(prior, *labels)
    categories = sets.check_categories(body.cells.columns, table.source)
    members, weights = body.numbers(), table.numbers([prior])
    body.require(np.isin(members, (0, 1)), "Write TRUE or FALSE, yes or no, or 1 or 0.")
    table.require(
        np.isfinite(weights) & (weights >= 0), "Use a finite weight of 0 or more.", [prior]
    )
    if not len(members):
        raise InputError(f"{table.source} has no rows. List at least one hypothesis.")
    checked = weights_of(f"{table.source}: prior", weights[:, 0], [""] * len(weights))
    # Mere numbers are no names.
    named = [table.text(label) for label in labels if not table.holds_numbers(label)]
    names = tuple(named[0]) if named else ()
    return Hypotheses(categories, sets.pack(members == 1), *checked, names)
