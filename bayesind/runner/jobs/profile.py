"""The jobs that measure one point of a scaling profile, and that overlay finished profiles."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal

import pandas as pd
from pydantic import Field

from bayesind.errors import InputError, listing
from bayesind.runner.job import Display, InputFile, Job, Outcome, Tables
from bayesind.runner.profiling import growth
from bayesind.runner.profiling.points import MEASURED, measure_limits, measure_point
from bayesind.runner.profiling.workloads import SIZES_OF, Sizes
from bayesind.runner.reuse import reuse
from bayesind.tables import open_table

Size = Annotated[int, Field(ge=1, le=10**12)]


class PointsJob(Job):
    """A job that gives a table of profile points, which is shown for the whole sweep at once."""

    shows_whole_sweep: ClassVar[bool] = True

    def combine(self, tables: Tables) -> Tables:
        return growth.with_growth(tables)

    def display(self, tables: Tables) -> Display:
        return growth.display(tables)

    def devices(self) -> str | None:
        return None  # only the measuring subprocess may claim a device


class ProfileJob(PointsJob):
    """One point of a scaling profile. Sweep `size` for a series."""

    workload: Literal[
        "table",
        "pairwise",
        "features",
        "tree",
        "chain",
        "web",
        "overhypothesis",
        "curve",
        "curves",
        "terms",
    ]
    """`evaluate` under one of six priors, `fit_overhypothesis` by NUTS, a curve fit, or exact
    `fit_terms`. `chain` is a sparse `pairwise`, and `web` is `causal` with two random parents for
    each category."""
    vary: Literal[
        "categories",
        "arguments",
        "premises",
        "negatives",
        "groups",
        "degree",
        "points",
        "sets",
        "terms",
    ]
    """Which of the sizes below `size` replaces."""
    size: Size
    """Its value at this point."""
    categories: Size = 24
    """The number of categories in the prior."""
    arguments: Size = 10_000
    """The number of random arguments. They repeat only if there are no more different ones."""
    premises: Size = 3
    """Positive premises in an argument."""
    negatives: Annotated[int, Field(ge=0, le=10**6)] = 0
    """Negative premises in an argument."""
    groups: Size = 200
    """The number of groups, each of 20 observations."""
    degree: Size = 10
    """The highest degree."""
    points: Size = 50
    """The number of points in a data set."""
    sets: Size = 10_000
    """The number of data sets."""
    terms: Size = 20
    """The number of terms to choose among."""
    repeats: Size = 5
    """How many runs to time after the first, as far as half of `time_limit` allows."""
    time_limit: Annotated[float, Field(gt=0, le=10**6)] = 60.0
    """Seconds for the point, after which it is stopped and skipped."""
    trace: str | None = None
    """A folder, relative to where the command runs, for a `jax.profiler` trace of each point."""

    def check(self) -> None:
        if self.vary not in SIZES_OF[self.workload]:
            sizes = listing(SIZES_OF[self.workload])
            raise InputError(f"{self.workload!r} has no {self.vary}. Set vary to one of {sizes}.")

    def run(self) -> Outcome:
        limits = reuse(measure_limits, self.device)
        sizes = Sizes(*(getattr(self, name) for name in Sizes._fields))
        sizes = sizes._replace(**{self.vary: self.size})
        others = (name for name in SIZES_OF[self.workload] if name != self.vary)
        trace = self.trace and str(Path(self.trace, f"{self.workload}-{self.vary}-{self.size}"))
        request = {"device": self.device, "repeats": self.repeats, "trace": trace}
        point = {
            "workload": self.workload,
            "vary": self.vary,
            "size": self.size,
            "fixed": ", ".join(f"{name} {getattr(sizes, name):,}" for name in others),
            **measure_point(self.workload, sizes, limits, self.time_limit, **request),
            **limits,
        }
        note = (
            f"On {limits['hardware']}, XLA reaches {limits['operations_per_second'] / 1e9:,.0f} "
            f"GFLOP/s in float64 and reads {limits['bytes_per_second'] / 1e9:,.0f} GB/s."
        )
        return Outcome({"points": pd.DataFrame([point])}, (note,), hardware=limits["hardware"])


class OverlayJob(PointsJob):
    """Several finished profiles in the same plots, such as one on a CPU and one on a GPU."""

    profiles: Annotated[list[InputFile], Field(min_length=1)]
    """Each profile's `tables/points.csv`."""

    def run(self) -> Outcome:
        runs = []
        for path in self.profiles:
            table = open_table(path, "profiles")
            for name in (*growth.SERIES, *growth.LARGEST, *MEASURED, "status", "reason"):
                table.column(name)
            runs.append(table.frame())
        hardware = [name for run in runs for name in run["hardware"].unique()]
        if len(set(hardware)) < len(hardware):
            for number, run in enumerate(runs, 1):
                run["hardware"] += f" (run {number})"
        return Outcome({"points": pd.concat(runs, ignore_index=True)})
