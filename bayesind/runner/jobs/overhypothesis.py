"""Learning overhypotheses, or kinds, from a file of counts or of observations."""

import functools
from dataclasses import replace
from typing import Any, Literal

import pandas as pd

from bayesind.errors import InputError, check_choice, check_integer
from bayesind.inference.convergence import DEFAULT_TIME_LIMIT, check_time_limit
from bayesind.overhypotheses import fit
from bayesind.overhypotheses.counts.counts import Counts
from bayesind.overhypotheses.counts.reading import NAME_THE_GROUPS, group_numbers
from bayesind.overhypotheses.held_out import comparison, held_out_scores
from bayesind.overhypotheses.results import tidy
from bayesind.overhypotheses.results.fit import Fit
from bayesind.overhypotheses.routes import KINDS_METHODS, ONE_KIND_METHODS
from bayesind.runner.config.schemas import TableFile, with_declarations
from bayesind.runner.job import Display, Job, Outcome, Settings, Tables, drawing
from bayesind.runner.reuse import reuse
from bayesind.tables import open_table

Name = str | int
Object = dict[str, Name] | list[Name] | Name
Beta = Literal["uniform"] | list[float]

MOST_DIMENSIONS_DRAWN = 4
SET_KINDS = "Set kinds = true (--kinds)."


class Choice(Settings):
    """A forced choice. An object is a table of values by dimension, or a list of them in order."""

    exemplar: Object | None = None
    """The object that is shown first."""
    options: dict[str, Object]
    """The objects to choose from, by name."""
    group: Name | None = None
    """The exemplar's group, if it is in the data. By default it starts a new group."""


class OverhypothesisJob(Job):
    """How uniform groups are, which values are common, and which groups are of one kind."""

    counts: TableFile | dict[str, TableFile] | None = None
    """A table with a row per group and a column per value, or one for each dimension, by name."""
    observations: TableFile | None = None
    """In place of `counts`: a table with a row per object and a column per dimension."""
    group: str | list[str] | None = None
    """The column that names the groups, or several that do so together. By default it is `group`,
    or else the first column of `counts` if that holds names. With `kinds`, observations that have
    no such column are clustered."""
    successes: str | list[str] | None = None
    """With `trials`: the column of `counts` that holds each group's successes."""
    trials: str | None = None
    """With `successes`: the column of `counts` that holds each group's number of trials."""
    count: str | None = None
    """The column of `observations` that says how many objects each row stands for."""
    values: list[str] | dict[str, list[Name] | int] | None = None
    """The dimensions' columns in `observations`, or each one's possible values (n for 1 to n)."""
    first_groups: int | None = None
    """Use only this many groups, from the top. Sweep it for a learning curve."""
    first_observations: int | None = None
    """Use only this many rows of `observations` from each group."""
    kinds: bool = False
    """Whether to learn kinds of group, each with its own alpha and beta."""
    rate: float | None = None
    """The rate of an exponential prior on alpha; the paper's is 1. By default it is learned."""
    concentration: float = fit.DEFAULT_CONCENTRATION
    """With `kinds`: the Chinese restaurant process's concentration."""
    known: dict[str, Name] | None = None
    """With `kinds`: labels by group. Groups share a kind exactly if they have the same label."""
    time_limit: float = DEFAULT_TIME_LIMIT
    """With `kinds`: the seconds after which a sampler that has not passed its checks gives up."""
    method: str = "auto"
    """`auto`, `exact` or `nuts`; with `kinds`, `auto`, `exact`, `enumerate` or `gibbs`."""
    seed: int = 0
    """The samplers' seed."""
    draws: int = 1000
    """How many draws a sampler keeps from each of its four chains."""
    alpha: float | dict[str, float] | None = None
    """Fixes alpha, in all dimensions or by dimension."""
    beta: Beta | dict[str, Beta] | None = None
    """Fixes beta. With `alpha` too, the learner has no overhypothesis."""
    folds: int | None = None
    """Hold the groups out in so many folds, to compare no overhypothesis, one, and any `kinds`."""
    theta: bool = False
    """Whether to add each group's theta with its interval, as a table and a plot of shrinkage."""
    new: TableFile | dict[str, TableFile] | None = None
    """Groups to score, predict and classify without fitting them, in the form of the data."""
    choices: dict[str, Choice] = {}  # noqa: RUF012 (pydantic copies defaults)
    """Forced choices to make, by name."""

    def check(self) -> None:
        if (self.counts is None) == (self.observations is None):
            raise InputError("Give either `counts` or `observations`.")
        if self.counts and (self.values, self.count, self.first_observations) != (None,) * 3:
            raise InputError(
                "`count`, `values` and `first_observations` need `observations`, not `counts`."
            )
        if self.count and self.first_observations:
            raise InputError("`first_observations` needs a row for each object. Remove `count`.")
        one_file = self.counts and not isinstance(self.counts, dict)
        if (self.successes or self.trials) and not (self.successes and self.trials and one_file):
            raise InputError("Give `successes` and `trials` together, with one file of `counts`.")
        if isinstance(self.new, dict) and (self.observations or self.trials):
            raise InputError("`new` has the form of the data, which is one file. Give it one.")
        if self.kinds and (self.alpha, self.beta) != (None, None):
            raise InputError(
                "Kinds differ in alpha and beta, so neither can be fixed. Remove them."
            )
        if not self.kinds and self.method in set(KINDS_METHODS) - set(ONE_KIND_METHODS):
            raise InputError(f"The method {self.method!r} learns kinds. {SET_KINDS}")
        for name in () if self.kinds else ("concentration", "known", "time_limit"):
            if getattr(self, name) != type(self).model_fields[name].default:
                raise InputError(f"`{name}` is for kinds. {SET_KINDS}")
        if self.folds is not None and (self.known, self.alpha, self.beta) != (None,) * 3:
            raise InputError(
                "`folds` compares the plain models. Remove `known`, `alpha` and `beta`."
            )
        check_time_limit(self.time_limit)
        check_choice("method", self.method, KINDS_METHODS if self.kinds else ONE_KIND_METHODS)
        fit.check_settings(self.rate, self.draws, self.seed)
        fit.check_concentration(self.concentration)
        for name, least in (("first_groups", 1), ("first_observations", 1), ("folds", 2)):
            if getattr(self, name) is not None:
                check_integer(name, getattr(self, name), least)

    def run(self) -> Outcome:
        counts = self._read(self.counts or self.observations, self.values, self.first_observations)
        if (first := self.first_groups) is not None:
            check_integer("first_groups", first, 1, len(counts.groups))
            counts = counts.some(slice(first))
        new = self._new_groups(counts) if self.new else None
        # A fit with alpha and beta fixed is instant, and finds a misspelled choice early.
        if self.choices:
            self._choose(_no_overhypothesis(counts))
        shared: dict[str, Any] = self.model_dump(include={"rate", "method", "seed", "draws"})
        of_kinds = self.model_dump(include={"concentration", "known", "time_limit"})
        learners: dict[str, Any] = {
            "no overhypothesis": _no_overhypothesis,
            "one overhypothesis": lambda some: fit.fit_overhypothesis(
                replace(some, grouped=True), self.rate, seed=self.seed, draws=self.draws
            ),
        }
        if self.kinds:
            learners["kinds"] = functools.partial(fit.fit_kinds, **shared, **of_kinds)
        scores = held_out_scores(counts, learners, self.folds, self.seed) if self.folds else None
        if self.kinds:
            result = learners["kinds"](counts)
            tables = tidy.of_kinds(result)
        else:
            result = fit.fit_overhypothesis(counts, alpha=self.alpha, beta=self.beta, **shared)
            tables = tidy.of_overhypothesis(result)
        if scores is not None:
            tables |= {"comparison": comparison(scores), "held_out": scores.reset_index()}
        if self.theta:
            tables["theta"] = tidy.of_theta(result)
        if new:
            tables |= tidy.of_new_groups(result, new)
        if self.choices:
            tables["choices"] = tidy.stacked(self._choose(result), "choice")
        draws = None if result.method == "exact" else result.draws
        notes = [f"The method was {result.method}."]
        if not counts.grouped:
            notes.append(f"No column names groups, so each row was a group. {NAME_THE_GROUPS}")
        return Outcome(tables, tuple(notes), draws)

    def display(self, tables: Tables) -> Display:
        n_kinds = tables["n_kinds"].query("probability >= 5e-4") if self.kinds else None
        alpha = tables.get("alpha")
        if alpha is not None and self.rate is None:  # a heavy tail decides its mean and sd
            alpha = alpha.filter(["dimension", "median", "lower", "upper"])
        shown = {
            "Held-out groups: each learner's gain over the one before": tables.get("comparison"),
            "Kinds, in the most probable partition": tables.get("members", tables.get("partition")),
            "Number of kinds": n_kinds,
            "Alpha: small where groups are uniform": alpha,
            "New groups": tables.get("new_groups"),
            "Choices": tables.get("choices"),
            "Fit": tables["fit"],
        }
        figures = {}
        if "choices" in tables:
            figures["Choices"] = drawing("overhypotheses:choices", tables["choices"])
        if self.kinds:
            pairs, partition = tidy.square(tables["coassignment"]), tables["partition"]["kind"]
            figures["Sharing a kind"] = drawing("overhypotheses:coassignment", pairs, partition)
        else:
            if self.alpha is None or isinstance(self.alpha, dict):
                rows = tables["alpha_quantiles"]
                quantiles = tidy.wide(rows, "dimension", "probability", "alpha")
                figures["Posterior of alpha"] = drawing("overhypotheses:alpha", quantiles)
            for name, rows in _by_dimension(tables["beta"]):
                mean, sd = (rows.set_index("value")[column] for column in ("mean", "sd"))
                figures[f"Posterior of beta: {name}"] = drawing("overhypotheses:beta", mean, sd)
        for name, rows in _by_dimension(tables["theta"]) if self.theta else ():
            own = rows.set_index(["group", "value"])
            figures[f"Shrinkage: {name}"] = drawing(
                "overhypotheses:shrinkage", own, own["observed"]
            )
        for name, rows in _by_dimension(tables["predictive"]):
            grid = tidy.wide(rows, "group", "value", "probability")
            figures[f"The next observation: {name}"] = drawing("overhypotheses:predictive", grid)
        return Display({name: rows for name, rows in shown.items() if rows is not None}, figures)

    def _read(self, files: Any, values: Any, first_observations: int | None = None) -> Counts:
        source = with_declarations(files)
        if self.observations:
            columns = self.group or "group", values, self.count
            return reuse(_tally, source, *columns, first_observations)
        if self.trials:
            return reuse(Counts.from_trials, source, self.successes, self.trials, self.group)
        return reuse(Counts.of, source, self.group)

    def _new_groups(self, fitted: Counts) -> Counts:
        values = dict(zip(fitted.dimensions, map(list, fitted.values), strict=True))
        try:
            if self.observations or self.trials:
                return fitted.of_new(self._read(self.new, values))
            return fitted.of_new(with_declarations(self.new), self.group)
        except InputError as error:
            raise InputError(f"new: {error}") from None

    def _choose(self, result: Fit) -> dict[str, Any]:
        chosen = {}
        for name, choice in self.choices.items():
            try:
                chosen[name] = result.choose(choice.exemplar, choice.options, choice.group)
            except InputError as error:
                raise InputError(f"choices.{name}: {error}") from None
        return chosen


def _no_overhypothesis(counts: Counts) -> Fit:
    return fit.fit_overhypothesis(replace(counts, grouped=True), alpha=1, beta="uniform")


def _tally(source: Any, group: Any, values: Any, count: str | None, first: int | None) -> Counts:
    """Count the observations, using only the `first` rows of each group."""
    table = open_table(source, "observations", ("observations",))
    if first is not None and len(table.cells):
        Counts.from_observations(table, group, values)  # the whole file is what may be in doubt
        by_group = table.cells.groupby(group_numbers(table, group))
        check_integer("first_observations", first, 1, by_group.size().max())
        settled = replace(table.declared, holds="observations", header_rows=1, footer_rows=0)
        table = replace(table, cells=by_group.head(first), declared=settled)
    return Counts.from_observations(table, group, values, count)


def _by_dimension(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    return list(table.groupby("dimension", sort=False))[:MOST_DIMENSIONS_DRAWN]
