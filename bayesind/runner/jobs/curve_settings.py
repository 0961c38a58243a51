"""The settings that the two curve jobs share."""

from bayesind.curves.criteria import DEFAULT_TAU
from bayesind.runner.job import Job


class CurveSettings(Job):
    degrees: list[int] | None = None
    """The degrees to compare; by default 1 to 3, as far as the data allow."""
    prior: str | list[float] = "simplicity"
    """simplicity (the paper's 2^-degree), uniform, or a weight for each degree."""
    g: float | None = None
    """For g-prior; by default, the number of points."""
    tau: float = DEFAULT_TAU
    """For finite-tau: how diffuse the prior on the coefficients is."""
