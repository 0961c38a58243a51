"""From named arguments to a table of strengths."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesind.compute import sizes
from bayesind.compute.devices import on_device
from bayesind.compute.precision import in_float64
from bayesind.errors import InputError, check_choice
from bayesind.induction import sets
from bayesind.induction.arguments.parsing import Arguments, parse
from bayesind.induction.arguments.text import ArgumentSource, ArgumentText, read_arguments
from bayesind.induction.arguments.vocabulary import Groups, Members, Vocabulary, read_groups
from bayesind.induction.assignment import Scorer, rows_by_prior
from bayesind.induction.baselines import Baseline
from bayesind.induction.estimation import estimate_strength
from bayesind.induction.outliers import NOT_FOR_BASELINES, check_outliers
from bayesind.induction.sampling import Sampling, theta_of
from bayesind.induction.strength import GENERAL
from bayesind.tables import fold

Parts = list[tuple[Any, np.ndarray]]

OK, IMPOSSIBLE, UNRESOLVED = np.arange(3, dtype=np.int8)
STATUSES = pa.array(["ok", "impossible", "unresolved"], pa.large_string())
TEXT = pd.StringDtype("pyarrow", np.nan)
_header = functools.cache(pd.Index)


@on_device
@in_float64
def evaluate(
    prior: Scorer | Mapping[str, Scorer],
    arguments: ArgumentSource | Arguments,
    sampling: Sampling = "weak",
    groups: Groups | None = None,
    general: str = "all",
    by: str | None = None,
    *,
    outliers: float = 0.0,
    device: str | None = None,
) -> pd.DataFrame:
    """The strength of each argument: P(conclusion | premises).

    Args:
        prior: from `bayesind.priors` or `bayesind.baselines`; with `by`, a mapping of them by name.
        arguments: strings such as "cow; not ferret -> horse"; a DataFrame or file with the columns
            `premises` (or `premise1`, `premise2`, ...) and `conclusion`; or `Arguments`.
        sampling: "weak", "strong", or the probability theta that a premise was strongly sampled.
        groups: the members of each group, as a mapping or a table of `group` and `category`.
        general: whether a group as the conclusion means "all" members or their expected "share".
        by: the column that names each row's prior.
        outliers: the probability that a positive premise about one category is wrong.
        device: "cpu", "gpu" or one such as "gpu:0"; by default the best kind that JAX finds.

    Returns:
        The input's rows and columns, with `strength`, `log_strength`, `baseline` (the conclusion's
        probability with no premise) and `status`: "ok", or "impossible" for premises of
        probability zero, whose strength is NaN. A sampled prior adds `standard_error` and
        `baseline_error`, and the status "unresolved" where too few of its draws bear on the
        argument. A baseline gives `strength` alone.
    """
    theta, outliers = theta_of(sampling), check_outliers(outliers)
    check_choice("general", general, GENERAL)
    given = arguments if isinstance(arguments, Arguments) else read_arguments(arguments)
    members = read_groups(groups)
    parts = rows_by_prior(prior, given, by)
    baselines = {isinstance(scorer, Baseline) for scorer, _ in parts}
    if len(baselines) > 1:
        raise InputError("Baselines and priors give different columns. Evaluate them apart.")
    if True in baselines:
        if outliers:
            raise InputError(NOT_FOR_BASELINES)
        return _beside_input(given, _baseline_columns(parts, given, members, theta))
    return _beside_input(given, _prior_columns(parts, given, members, theta, general, outliers))


def _prior_columns(
    parts: Parts,
    given: ArgumentText | Arguments,
    members: Members,
    theta: float,
    general: str,
    outliers: float,
) -> dict[str, Any]:
    log_strength, errors, baseline, baseline_errors = np.empty((4, len(given)))
    status_if_nan = np.full(len(given), IMPOSSIBLE)
    for space, rows, arguments in _parsed(parts, given, members):
        # A conclusion's baseline is its strength with no premises, so it joins the same batch.
        count = len(arguments.conclusions)
        with_baselines = replace(
            arguments,
            premises=arguments.premises.with_empty(count),
            written=arguments.written.with_empty(count),
            conclusion=np.concatenate([arguments.conclusion, np.arange(count)]),
        )
        values, error = estimate_strength(space, with_baselines, theta, general, outliers)
        own, alone = slice(len(arguments)), len(arguments) + arguments.conclusion
        log_strength[rows], errors[rows] = values[own], error[own]
        baseline[rows], baseline_errors[rows] = np.exp(values[alone]), error[alone]
        if not space.is_exact:
            contradictory = arguments.certain(outliers).contradictory()
            status_if_nan[rows] = np.where(contradictory, IMPOSSIBLE, UNRESOLVED)
    unanswered = np.isnan(log_strength)
    columns = {"strength": np.exp(log_strength), "log_strength": log_strength, "baseline": baseline}
    if not all(space.is_exact for space, _ in parts):
        columns["standard_error"] = np.where(unanswered, np.nan, errors)
        columns["baseline_error"] = baseline_errors
    return columns | {"status": _text(STATUSES.take(unanswered * status_if_nan))}


def _baseline_columns(
    parts: Parts, given: ArgumentText | Arguments, members: Members, theta: float
) -> dict[str, Any]:
    strength = np.empty(len(given))
    for baseline, rows, arguments in _parsed(parts, given, members):
        place = given[rows].place if isinstance(given, ArgumentText) else "arguments[{}]".format
        baseline.check(arguments, theta, place)
        strength[rows] = baseline.terms(arguments) @ np.asarray(baseline.weights)
    return {"strength": strength}


def _parsed(
    parts: Parts, given: ArgumentText | Arguments, members: Members
) -> Iterator[tuple[Any, Any, Arguments]]:
    """Each prior with some of its rows, and their arguments as sets of its own categories."""
    for scorer, rows in parts:
        if isinstance(given, Arguments):
            arguments = given.over(scorer.categories)
            yield scorer, slice(None), replace(arguments, groups=members or given.groups)
        elif len(rows):
            vocabulary = Vocabulary(scorer.categories, members)
            for batch in sizes.batches(len(rows), sets.word_count(scorer.n), sizes.MEMORY):
                yield scorer, rows[batch], parse(given[rows[batch]], vocabulary)


def _beside_input(given: ArgumentText | Arguments, results: dict[str, Any]) -> pd.DataFrame:
    """The input's columns and then the results. An input column of the same name gains `_input`."""
    if isinstance(given, Arguments):
        return _frame(results)
    if given.table is None:
        text = {"premises": _text(given.premises), "conclusion": _text(given.conclusions)}
        return _frame(text | results)
    frame = given.table.frame(as_written=given.columns)
    taken = {fold(name) for name in [*frame.columns, *results]}
    renamed = {}
    for column in frame:
        if fold(column) in map(fold, results):
            renamed[column] = str(column)
            while fold(renamed[column]) in taken:
                renamed[column] += "_input"
            taken.add(fold(renamed[column]))
    return frame.rename(columns=renamed).assign(**results)


def _frame(columns: dict[str, Any]) -> pd.DataFrame:
    """`pd.DataFrame(columns)`, without building and hashing the same header at every call."""
    rows = pd.RangeIndex(len(columns["strength"]))
    frame = pd.DataFrame(dict(enumerate(columns.values())), rows, copy=False)
    frame.columns = _header(tuple(columns)).view()
    return frame


def _text(strings: pa.Array) -> pd.arrays.ArrowStringArray:
    return pd.arrays.ArrowStringArray(pa.chunked_array([strings], strings.type), dtype=TEXT)
