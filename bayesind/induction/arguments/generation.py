"""Generating arguments in bulk: all those of a given length, or a random sample of them."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from jaxtyping import Int

from bayesind.compute.sizes import MEMORY, batches
from bayesind.errors import InputError, check_integer
from bayesind.induction.arguments.vocabulary import Groups, read_groups
from bayesind.induction.sets import check_categories
from bayesind.tables import is_table

MOST_ARGUMENTS = 10_000_000
MOST_ITEMS = 200_000_000

# A row holds the numbers of its positive premises, its negative premises, and last its conclusion.
# The categories are numbered from 0 to n - 1, and the groups from n up.
Choices = Int[np.ndarray, "argument item"]


def generate_arguments(
    categories: Iterable[str],
    premises: int | Sequence[int] = 3,
    size: int | None = None,
    seed: int = 0,
    negatives: int = 0,
    groups: Iterable[str] | Groups | None = (),
) -> pd.DataFrame:
    """Different arguments, as a DataFrame of `premises` and `conclusion`. None repeats a category.

    Args:
        premises: how many positive premises an argument has, or a list of such counts.
        size: how many arguments to draw, all being equally likely; None gives all, in order.
        negatives: how many negative premises an argument has besides.
        groups: groups that serve as conclusions too: their names, or as `evaluate` takes them.
    """
    names = check_categories(categories)
    n, groups = len(names), _group_names(groups)
    negatives = check_integer("negatives", negatives, 0, n - (not groups))
    given = premises if isinstance(premises, Iterable) else [premises]
    counts = sorted({check_integer("premises", k, 0, n - negatives - (not groups)) for k in given})
    if not counts:
        raise InputError("premises is an empty list. Give at least one count.")
    rng = np.random.default_rng(check_integer("seed", seed))
    totals = [
        math.comb(n, k) * math.comb(n - k, negatives) * (n - k - negatives + len(groups))
        for k in counts
    ]
    wanted = _shares(totals, size, max(counts) + negatives + 1, rng)
    words = pa.array([*names, *groups, *(f"not {name}" for name in names)], pa.large_string())
    frames = []
    for k, total, share in zip(counts, totals, wanted, strict=True):
        if total <= 4 * share:  # drawing this many at random would mostly give repeats
            choices = _every(n, k, negatives, len(groups))
            choices = choices if size is None else rng.permutation(choices)[:share]
        else:
            choices = _random(n, k, negatives, len(groups), share, rng)
        choices[:, k:-1] += n + len(groups)
        lists = pa.LargeListArray.from_arrays(
            np.arange(share + 1) * (k + negatives), words.take(choices[:, :-1].ravel())
        )
        joined = pc.binary_join(lists, pa.scalar("; ", pa.large_string()))
        frames.append(pa.table({"premises": joined, "conclusion": words.take(choices[:, -1])}))
    return pa.concat_tables(frames).to_pandas()


def _group_names(groups: Any) -> list[str]:
    if isinstance(groups, str):
        return [groups]
    return list(read_groups(groups) if groups is None or is_table(groups) else groups)


def _shares(totals: list[int], size: int | None, items: int, rng: np.random.Generator) -> list[int]:
    """How many arguments to take of each length, when there are `totals` of each to choose from."""
    total, most = sum(totals), min(MOST_ARGUMENTS, MOST_ITEMS // items)
    if size is None:
        if total > most:
            raise InputError(f"There are over {most:,} such arguments. Pass a `size` to draw some.")
        return totals
    if check_integer("size", size, 1, most) > total:
        raise InputError(
            f"size is {size:,}, but there are only {total:,} different arguments. "
            "Leave `size` out to get them all, or allow more premises."
        )
    if total < 10**9:
        return rng.multivariate_hypergeometric(totals, size).tolist()
    # NumPy cannot draw without replacement from so many, but then a multinomial is as good.
    drawn = rng.multinomial(size, [t / total for t in totals])
    drawn = np.minimum(drawn, [min(t, size) for t in totals])
    drawn[totals.index(max(totals))] += size - drawn.sum()
    return drawn.tolist()


def _every(n: int, positives: int, negatives: int, groups: int) -> Choices:
    """Every argument with this many positive and negative premises, in lexicographic order."""
    choices = np.empty((1, 0), np.int32)
    for pool, count in ((n, positives), (n, negatives), (n + groups, 1)):
        if not count:
            continue
        unused = np.ones((len(choices), pool), bool)
        np.put_along_axis(unused, choices, False, axis=1)
        left = np.nonzero(unused)[1].astype(np.int32).reshape(len(choices), -1)
        picks = itertools.chain.from_iterable(itertools.combinations(range(left.shape[1]), count))
        picked = left[:, np.fromiter(picks, np.int32)].reshape(-1, count)
        choices = np.hstack([np.repeat(choices, len(picked) // len(choices), axis=0), picked])
    return choices


def _random(
    n: int, positives: int, negatives: int, groups: int, size: int, rng: np.random.Generator
) -> Choices:
    """`size` different arguments, drawn uniformly. Repeats are dropped and drawn again."""
    named = positives + negatives
    choices = np.empty((0, named + 1), np.int32)
    while len(choices) < size:
        count = 2 * (size - len(choices)) + 16
        if named**2 < n:  # few rows then name a category twice, so those are just dropped
            drawn = rng.integers(n, size=(count, named), dtype=np.int32)
            drawn = drawn[(np.diff(np.sort(drawn, axis=1), axis=1) > 0).all(axis=1)]
        else:
            pieces = [piece.stop - piece.start for piece in batches(count, n, MEMORY)]
            rows = (np.tile(np.arange(n, dtype=np.int32), (piece, 1)) for piece in pieces)
            drawn = np.vstack([rng.permuted(row, axis=1)[:, :named].copy() for row in rows])
        conclusion = rng.integers(n - named + groups, size=len(drawn), dtype=np.int32)
        # Skip over the premises, so that the conclusion is uniform among what is left.
        for taken in np.sort(drawn, axis=1).T:
            conclusion += conclusion >= taken
        parts = np.sort(drawn[:, :positives]), np.sort(drawn[:, positives:]), conclusion[:, None]
        choices = pd.DataFrame(np.vstack([choices, np.hstack(parts)])).drop_duplicates().to_numpy()
    return choices[:size].copy()
