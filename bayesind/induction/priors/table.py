"""Any prior at all, given weight by weight."""

import os
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from bayesind.errors import InputError
from bayesind.induction.knowledge.weights import read_npz
from bayesind.induction.parameters import constructor, is_traced
from bayesind.induction.sets import check_categories
from bayesind.induction.spaces.listing import check_table_size
from bayesind.induction.spaces.table.stored import MOST_STORED, StoredTable
from bayesind.tables.files import FilePath


@constructor
def table(
    categories: Sequence[str] | FilePath,
    log_weights: Sequence[float] | np.ndarray | jax.Array | None = None,
) -> StoredTable:
    """Any distribution over the 2^n hypotheses.

    Args:
        categories: n names, or a .npz file that holds the arrays `categories` and `log_weights`.
        log_weights: one for each mask, in which bit i is `categories[i]`. They need not be
            normalised, and -inf rules a hypothesis out.
    """
    if isinstance(categories, str | os.PathLike) and log_weights is None:
        categories, log_weights = read_npz(categories)
    names = check_categories(categories, ordered=True)  # type: ignore[arg-type]
    check_table_size(len(names), MOST_STORED)
    traced = isinstance(log_weights, jax.Array) and is_traced("log_weights", log_weights)
    try:
        weights = jnp.asarray(log_weights) if traced else np.asarray(log_weights, np.float64)
    except (TypeError, ValueError):
        raise InputError("log_weights must be an array of numbers.") from None
    if weights.shape != (2 ** len(names),):
        raise InputError(
            f"log_weights has the shape {weights.shape}, but {len(names)} categories need a flat "
            f"array of 2^{len(names)} = {2 ** len(names):,} values, one for each mask."
        )
    if traced:
        return StoredTable(names, weights, jax.lax.stop_gradient(weights.max()))
    stored = StoredTable.copy_of(names, np.asarray(weights))
    if stored.peak == -np.inf:
        raise InputError("log_weights is -inf everywhere. Make at least one weight finite.")
    if not np.isfinite(stored.peak):
        mask = int(np.argmax(~(weights < np.inf)))
        members = ", ".join(name for bit, name in enumerate(names) if mask >> bit & 1)
        raise InputError(
            f"log_weights[{mask}], the hypothesis {{{members}}}, is {weights[mask]}. "
            "Use a finite number, or -inf to rule it out."
        )
    return stored
