"""The job that evaluates arguments."""

from collections.abc import Collection
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayesind.errors import InputError
from bayesind.induction.arguments.generation import generate_arguments
from bayesind.induction.arguments.text import ArgumentText, read_arguments
from bayesind.induction.arguments.vocabulary import read_groups
from bayesind.induction.evaluation import evaluate
from bayesind.induction.outliers import check_outliers
from bayesind.induction.sampling import theta_of
from bayesind.runner.config.schemas import TableFile, with_declarations
from bayesind.runner.job import Display, Job, Outcome, Settings, Tables, drawing
from bayesind.runner.jobs.priors import Prior, build, check_priors
from bayesind.runner.reuse import reuse
from bayesind.tables import fold

MOST_SHOWN = 40
EXTREMES = 3
# Each status of an argument that has no strength, and how a note describes its premises.
UNANSWERED = {
    "impossible": "of probability 0",
    "unresolved": "that too few of the prior's draws bear on",
}


class Generated(Settings):
    """Arguments made by `generate_arguments` over the prior's categories."""

    premises: int | list[int] = 3
    """How many positive premises an argument has, or a list of such counts."""
    size: int | None = None
    """How many arguments to draw. By default, all of them."""
    seed: int = 0
    """The seed of that draw."""
    negatives: int = 0
    """How many negative premises an argument has besides."""
    groups: tuple[str, ...] = ()
    """Groups that serve as conclusions too."""


class InductionJob(Job):
    """The strength of arguments under a prior (Heit 1998)."""

    arguments: TableFile | list[str] | Generated
    """A file of arguments, a list such as ["cow -> horse"], or a table of how to generate them."""
    prior: Prior | None = None
    """The prior: its `kind`, and that constructor's parameters."""
    priors: dict[str, Prior] | None = None
    """In place of `prior`: several by name, of which the column `by` picks one for each row."""
    by: str | None = None
    """The column that names each row's prior."""
    sampling: Literal["weak", "strong"] | float = "weak"
    """How the premises were chosen; a number is the probability of strong sampling."""
    outliers: float = 0.0
    """The probability that a positive premise about one category is wrong."""
    groups: TableFile | dict[str, list[str]] | None = None
    """Each group's members: a file with the columns `group` and `category`, or a table of lists."""
    general: Literal["all", "share"] = "all"
    """Whether a group as the conclusion means all of its members, or their expected share."""

    def check(self) -> None:
        theta_of(self.sampling)
        check_outliers(self.outliers)
        if (self.prior is None) == (not self.priors) or (self.by is None) != (not self.priors):
            raise InputError("Give either `prior`, or both `priors` and `by`.")
        if self.priors and isinstance(self.arguments, Generated | list):
            raise InputError("`by` names a column, so `arguments` must be a file.")
        check_priors(self.prior, self.priors)

    def run(self) -> Outcome:
        prior = reuse(build, with_declarations(self.prior or self.priors))
        groups = reuse(read_groups, with_declarations(self.groups))
        categories = prior.categories if isinstance(self.arguments, Generated) else ()
        arguments = reuse(_arguments, self.arguments, categories)
        result = evaluate(
            prior, arguments, self.sampling, groups, self.general, self.by, outliers=self.outliers
        )
        notes = []
        # A baseline gives no status, though the input may have a column of that name.
        for status, cause in UNANSWERED.items() if result.strength.hasnans else ():
            if count := int((result.status == status).sum()):
                notes.append(
                    f"{count:,} of {len(result):,} arguments have premises {cause}: "
                    f"their status is '{status}' and they have no strength."
                )
        return Outcome({"arguments": result}, tuple(notes))

    def display(self, tables: Tables) -> Display:
        result = tables["arguments"]
        figures = {"Strength of the arguments": drawing("induction:strengths", result)}
        if len(result) <= MOST_SHOWN:
            everything = result.drop(columns="log_strength", errors="ignore")
            return Display({"Arguments": everything}, figures)
        shown = {} if self.by else _effects(result, read_groups(with_declarations(self.groups)))
        extremes = _extremes(result).drop(columns=["log_strength", "status"], errors="ignore")
        caption = f"Strongest and weakest of all {len(result):,} arguments"
        return Display({**shown, caption: extremes}, figures)


def _arguments(source: Any, categories: tuple[str, ...]) -> ArgumentText:
    if isinstance(source, Generated):
        return read_arguments(generate_arguments(categories, **dict(source)))
    return read_arguments(with_declarations(source))


def _effects(result: pd.DataFrame, groups: Collection[str]) -> Tables:
    """Tables that illustrate similarity, typicality and diversity (Heit 1998), by caption.

    Each has the strongest and weakest of the arguments that share their premises or their
    conclusion. Only arguments with one or two positive premises are used, and an effect that has no
    such arguments is left out.
    """
    if not {"premises", "conclusion"} <= set(result):
        return {}
    premises = result.premises.astype("str").str.strip()
    short = (premises != "") & ~premises.str.contains(r"(?i)\b(?:not?|all) |[;,].*[;,]")
    rows = result.loc[short].filter(["premises", "conclusion", "strength", "baseline"])
    rows = rows.astype({"premises": "str", "conclusion": "str"}).drop_duplicates()
    pair = rows.premises.str.contains("[;,]")
    names = {f"{word}{fold(group)}" for group in groups for word in ("", "all ")}
    conclusions = rows.conclusion.unique()
    general = rows.conclusion.isin([text for text in conclusions if fold(text) in names])
    specific = ~general & ~rows.conclusion.str.contains(r"(?i)\b(?:not?|some) |[;,]")
    effects = [
        ("Similarity: a property spreads to similar categories", ~pair & specific, "premises"),
        ("Typicality: a typical category says more about its group", ~pair & general, "conclusion"),
        ("Diversity: two unlike categories say more than two alike", pair & general, "conclusion"),
    ]
    shown = {}
    for effect, wanted, held_fixed in effects:
        some = rows[wanted]
        if len(some) > len(counts := some[held_fixed].value_counts()):
            shown[effect] = _extremes(some[some[held_fixed] == counts.index[0]])
    return shown


def _extremes(rows: pd.DataFrame) -> pd.DataFrame:
    """The few strongest and the few weakest arguments, in descending order of strength."""
    strength = rows.strength.round(12).reset_index(drop=True)
    ends = [*strength.nlargest(EXTREMES).index, *strength.nsmallest(EXTREMES).index[::-1]]
    return rows.iloc[pd.unique(np.array(ends, int))].dropna(subset="strength")
