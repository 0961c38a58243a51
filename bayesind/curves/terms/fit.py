"""Which of many terms belong in a regression: the options, and the choice of route."""

import time
from collections.abc import Iterable
from typing import Any

from bayesind.compute.devices import on_device
from bayesind.compute.precision import in_float64
from bayesind.curves.columns import names_in
from bayesind.curves.criteria import DEFAULT_CRITERION, DEFAULT_TAU, Criterion
from bayesind.curves.rows import usable_rows
from bayesind.curves.terms.design import Design
from bayesind.curves.terms.exact import ExactModels
from bayesind.curves.terms.reading import as_table, read_variables
from bayesind.curves.terms.result import TermsFit
from bayesind.curves.terms.sampler import SampledModels
from bayesind.curves.terms.scoring import Scoring
from bayesind.curves.terms.terms import MOST_DEGREE, PRIORS, Terms
from bayesind.curves.terms.tree import Tree
from bayesind.errors import InputError, check_choice, check_integer, listing
from bayesind.inference.convergence import DEFAULT_TIME_LIMIT, check_time_limit
from bayesind.tables import TableSource, open_table

METHODS = ("auto", "exact", "gibbs")
MOST_EXACT_TERMS = 40
# `auto` is exact up to the cost of this many models, which is a few seconds.
CHEAP_MODELS = 2**30

Names = str | Iterable[Any]


@on_device
@in_float64
def fit_terms(
    data: TableSource,
    y: str | None = None,
    terms: Names | None = None,
    always: Names = (),
    degree: int = 1,
    interactions: bool = False,
    criterion: str = DEFAULT_CRITERION,
    prior: str = "beta-binomial",
    weights: Any = None,
    method: str = "auto",
    seed: int = 0,
    *,
    log: Names = (),
    categorical: Names = (),
    missing: str = "error",
    g: float | None = None,
    tau: float = DEFAULT_TAU,
    time_limit: float = DEFAULT_TIME_LIMIT,
    device: str | None = None,
) -> TermsFit:
    """Weigh the regression of y on every subset of some terms. The intercept is always in.

    Args:
        data: A table with a row per observation.
        y: The column to explain; by default, the one named y.
        terms: The columns that may explain it; by default, all the others.
        always: Terms that every model has.
        degree: The highest power of each numeric column. A power needs the lower ones.
        interactions: Whether to offer the product of each two columns. It needs them both.
        criterion: As in `fit_curve`, with the number of columns for the degree.
        prior: `beta-binomial` (each number of terms is equally likely), `uniform`, or
            `simplicity` (2^-columns).
        weights: A column, or a number for each row, in proportion to 1 / the noise's variance.
        method: `exact`, `gibbs`, or `auto` for the first where it is cheap.
        seed: The sampler's seed.
        log: Columns whose logs are fitted. Predictions stay in your units.
        categorical: Columns of numbers that are only codes for levels.
        missing: `error` names a row with a missing value, and `drop` leaves it out.
        g: For `g-prior`; by default, the number of rows.
        tau: For `finite-tau`: how diffuse the prior on the coefficients is.
        time_limit: The seconds after which a sampler that has not passed its checks gives up.
        device: `cpu` or `gpu`; by default, the best that JAX finds.
    """
    deadline = time.monotonic() + check_time_limit(time_limit)
    check_settings(degree, interactions, criterion, prior, method, seed, g, tau)
    table, always = open_table(as_table(data), "data"), names_in("always", always)
    found = read_variables(table, y, terms, always, weights, log, categorical)
    used, weighing, left_out, gaps = usable_rows(
        [found.y, *found.predictors], found.weights, missing
    )
    if (rows := len(used[0].values)) < 3:
        remedy = f"Fill in or leave out {listing(gaps)}, which have gaps." if gaps else "Add data."
        raise InputError(f"{table.source} has {rows} complete rows, and a term needs 3. {remedy}")
    design = Design(Terms.of(used[1:], always, degree, interactions), used[0], weighing)
    tree, rule = Tree(design), Criterion.named(criterion, rows, g, tau)
    method = _route(method, tree)
    _check_fixed(tree, rows)
    scoring = Scoring.of(design, rule, prior)
    models: ExactModels | SampledModels
    if method == "exact":
        models = ExactModels.of(tree, scoring)
    else:
        models = SampledModels.of(design, scoring, seed, deadline)
    return TermsFit(method, prior, left_out, gaps, found.unused, design, rule, models)


def check_settings(
    degree: int,
    interactions: bool,
    criterion: str,
    prior: str,
    method: str,
    seed: int,
    g: float | None,
    tau: float,
) -> None:
    check_integer("degree", degree, 1, MOST_DEGREE)
    if interactions not in (True, False):
        raise InputError(f"interactions must be true or false, not {interactions!r}.")
    Criterion.named(criterion, 3, g, tau)
    check_choice("prior", prior, PRIORS)
    check_choice("method", method, METHODS)
    check_integer("seed", seed)


def _route(method: str, tree: Tree) -> str:
    """Exact where that is cheap or is asked for, and otherwise the sampler."""
    terms = len(tree.design.terms.free)
    if method == "exact" and terms > MOST_EXACT_TERMS:
        raise InputError(
            f"The exact sum takes up to {MOST_EXACT_TERMS} terms, and there are {terms}. Use "
            'method="gibbs", or put some in `always`.'
        )
    if method == "auto":
        return "exact" if terms <= MOST_EXACT_TERMS and tree.cost <= CHEAP_MODELS else "gibbs"
    return method if terms else "exact"


def _check_fixed(tree: Tree, rows: int) -> None:
    """The terms in `always` must be a possible model, or none is."""
    if (columns := tree.design.terms.fixed_width) > rows - 2:
        raise InputError(
            f"The terms in `always` have {columns} columns, which need {columns + 2} rows, and "
            f"there are {rows}. Name fewer."
        )
    if tree.root().nodes.sse[0] == float("inf"):
        raise InputError(
            "One of the terms in `always` is constant, or follows from the others. Name fewer."
        )
