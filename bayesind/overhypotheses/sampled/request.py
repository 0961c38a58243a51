"""What a sampler is asked for."""

from typing import NamedTuple

from bayesind.overhypotheses.alpha_prior import Rate
from bayesind.overhypotheses.counts.counts import Counts
from bayesind.overhypotheses.counts.known import Known


class Request(NamedTuple):
    counts: Counts
    rate: Rate
    concentration: float
    """It is 0 where all the groups are of one kind."""
    known: Known
    draws: int
    """How many to keep from each chain."""
    seed: int
    deadline: float
    """The `time.monotonic()` at which to give up."""
