"""The keys of a config that are not its model's: what to vary, and what to show."""

from typing import Any, Literal, Self

from pydantic import model_validator

from bayesind.runner.job import Settings

Where = dict[str, Any]
"""A filter on the rows of a table: the value, or list of values, wanted in each column."""


class Figure(Settings):
    """A plot of one of the run's tables."""

    table: str
    """The table's name."""
    x: str
    """The column along the horizontal axis."""
    y: str
    """The column along the vertical axis. Rows that share a point give their mean and range."""
    by: str | None = None
    """A column whose values each get a line or a bar."""
    where: Where = {}  # noqa: RUF012 (pydantic copies defaults)
    """Keeps the rows that have these values, by column; a list keeps any of its values."""
    title: str | None = None
    """The caption."""
    kind: Literal["line", "bar"] = "line"
    """Lines, or bars."""


class Claim(Settings):
    """A stated result, to be set beside the computed one."""

    says: str
    """What the source states."""
    table: str
    """The table's name."""
    where: Where = {}  # noqa: RUF012
    """Picks one row by its values."""
    column: str
    """The column that holds the computed value."""
    stated: float | None = None
    """The stated value."""
    tolerance: float | None = None
    """How far from `stated` the computed value may be."""
    above: Where | None = None
    """In place of `stated`: picks a second row, whose value the first must exceed."""
    reconstructed: bool = False
    """Whether the inputs were reconstructed, and so are not the source's own."""
    differs: str | None = None
    """Why the result is known to differ from the source."""

    @model_validator(mode="after")
    def _has_one_test(self) -> Self:
        if not (self.stated is None) == (self.tolerance is None) == (self.above is not None):
            raise ValueError("give either `stated` and `tolerance`, or `above`")
        return self


class Study(Settings):
    """The keys that every config may have, beside its model's own."""

    model: str
    """The type of job."""
    title: str | None = None
    """The report's heading. By default it is the config's file name."""
    question: str | None = None
    """What the study asks."""
    note: str | None = None
    """Anything else that the report's reader should know, such as where the inputs come from."""
    sweep: dict[str, Any] = {}  # noqa: RUF012
    """A list of values for each dotted key. Every combination is run."""
    cases: dict[str, dict[str, Any]] = {}  # noqa: RUF012
    """Named sets of changes. Each is crossed with the sweep, and may have a `sweep` of its own."""
    figure: tuple[Figure, ...] = ()
    """Plots of the run's tables."""
    claim: tuple[Claim, ...] = ()
    """Stated results to compare with."""
