"""Uncertainty about which kind of knowledge applies."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayesind.errors import InputError, suggestion
from bayesind.induction.parameters import Numbers, constructor, weights_of
from bayesind.induction.spaces import Mix, Space
from bayesind.tables import check_distinct, fold


@constructor
def mix(priors: Sequence[Space] | Mapping[str, Space], weights: Numbers | None = None) -> Mix:
    """The weighted sum of normalised priors. Premises then shift belief among them.

    Args:
        priors: priors over the same categories, in any order; a list of them, or by name.
        weights: each one's prior weight; equal unless given.
    """
    if isinstance(priors, Sequence) and not isinstance(priors, str):
        priors = {f"prior {position}": prior for position, prior in enumerate(priors, 1)}
    if not isinstance(priors, Mapping) or not priors:
        raise InputError("priors must be a list of one or more priors, or a mapping of them.")
    check_distinct(list(priors), "priors")
    for name, prior in priors.items():
        if not isinstance(prior, Space):
            raise InputError(
                f"priors: {name!r} must come from bayesind.priors, not be {type(prior).__name__}."
            )
    first, *_ = parts = tuple(priors.values())
    index = {fold(category): position for position, category in enumerate(first.categories)}
    orders = []
    for name, prior in priors.items():
        for some, others in ((prior, first), (first, prior)):
            known = set(map(fold, others.categories))
            for category in (c for c in some.categories if fold(c) not in known):
                raise InputError(
                    f"priors: only one of {next(iter(priors))!r} and {name!r} has the category "
                    f"{category!r}, and all need the same. "
                    + suggestion(category, others.categories)
                )
        order = np.array([index[fold(category)] for category in prior.categories])
        orders.append(None if (order == np.arange(first.n)).all() else order)
    checked = weights_of("weights", 1.0 if weights is None else weights, list(priors))
    return Mix(first.categories, parts, tuple(orders), *checked)
