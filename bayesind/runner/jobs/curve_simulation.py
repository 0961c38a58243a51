"""Trying the criteria on data from known polynomials."""

from bayesind.curves.criteria import CRITERIA, Criterion
from bayesind.curves.inputs import MOST_POINTS
from bayesind.curves.polynomials.degrees import check_degrees, make_criterion, possible_degrees
from bayesind.curves.polynomials.simulation import simulate
from bayesind.errors import InputError, check_integer, check_number
from bayesind.runner.job import Display, Outcome, Tables, drawing
from bayesind.runner.jobs.curve import CurveSettings

MOST_SETS = 1_000_000


class CurveSimulationJob(CurveSettings):
    """How often each criterion finds the true degree, and how well it predicts."""

    points: int = 50
    """Points in each data set; x is uniform on (-1, 1)."""
    noise: float = 0.3
    """The standard deviation of the noise. The true curve's leading term has 1."""
    true_degrees: list[int] = [1, 2, 3]  # noqa: RUF012 (pydantic copies defaults)
    """The true curves' degrees, which take turns."""
    sets: int = 1000
    """How many data sets to draw."""
    criteria: list[str] | None = None
    """The criteria to try; by default, all."""
    seed: int = 0
    """The seed of the data sets."""

    def check(self) -> None:
        check_integer("points", self.points, 3, MOST_POINTS)
        check_integer("sets", self.sets, 1, MOST_SETS)
        check_integer("seed", self.seed)
        check_number("noise", self.noise, 0, 1e100)
        check_degrees(self.true_degrees, "true_degrees")
        if not self._criteria():
            raise InputError("criteria is empty. Name some, or leave the key out to try them all.")

    def run(self) -> Outcome:
        table = simulate(self._criteria(), self.true_degrees, self.noise, self.sets, self.seed)
        return Outcome({"criteria": table})

    def display(self, tables: Tables) -> Display:
        table = tables["criteria"]
        figures = {"The degree that is chosen": drawing("curves:recovery", table)}
        return Display({"Criteria": table}, figures)

    def _criteria(self) -> list[Criterion]:
        # Every criterion is offered the same degrees: by default, those that suit them all.
        degrees = possible_degrees(self.degrees, "bic", self.prior, self.points)
        return [
            make_criterion(name, self.points, degrees, self.prior, self.g, self.tau)
            for name in dict.fromkeys(CRITERIA if self.criteria is None else self.criteria)
        ]
