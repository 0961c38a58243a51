"""What the jobs on curves and on terms have in common."""

from collections.abc import Iterable

import pandas as pd

from bayesind.curves import checks
from bayesind.curves.criteria import DEFAULT_CRITERION, DEFAULT_TAU
from bayesind.curves.rows import MISSING
from bayesind.errors import check_choice, check_number, listing
from bayesind.runner.config.schemas import TableFile
from bayesind.runner.job import Job, Tables


class CriterionSettings(Job):
    """The settings of the criteria."""

    g: float | None = None
    """For g-prior; by default, the number of points."""
    tau: float = DEFAULT_TAU
    """For finite-tau: how diffuse the prior on the coefficients is."""


class RegressionJob(CriterionSettings):
    """A job that fits the rows of one file."""

    data: TableFile
    """A table with a row per point."""
    criterion: str = DEFAULT_CRITERION
    """hyper-g, zellner-siow, g-prior, bic, aic, max-likelihood or finite-tau."""
    weights: str | None = None
    """A column in proportion to 1 / the variance of each row's noise."""
    log: str | list[str] = []  # noqa: RUF012 (pydantic copies defaults)
    """Columns whose logs are fitted. Predictions stay in the file's units."""
    missing: str = "drop"
    """`drop` leaves out rows with a missing value and counts them; `error` names the first."""
    level: float = 0.95
    """The probability that a predictive interval holds."""
    force: bool = False
    """Whether to give a prediction even where single points decide it."""

    def check(self) -> None:
        check_choice("missing", self.missing, MISSING)
        check_number("level", self.level, 0, 1, strict=True)

    def _first_notes(
        self, table: pd.DataFrame, used: int, left_out: int, gaps: Iterable[str] = ()
    ) -> list[str]:
        """The failed checks of the `table`, and any rows that were not used."""
        why = (
            "a missing value"
            + f" in {listing(gaps)}" * bool(gaps)
            + " or no weight" * bool(self.weights)
        )
        rows = f"Left out {left_out:,} of {used + left_out:,} rows for {why}."
        return checks.failures(table) + [rows] * bool(left_out)

    @staticmethod
    def _failed(tables: Tables) -> dict[str, pd.DataFrame]:
        """The failed checks, to be shown before anything else."""
        found = checks.failures(tables["checks"]) if "checks" in tables else []
        rows = pd.DataFrame({"what was found, and what to do": found})
        return {"The data contradict the model": rows} if found else {}
