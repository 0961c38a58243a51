"""A job that needs no JAX and has every shape of setting, to test the runner on its own."""

import signal
import sys
import time
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from bayesind.errors import InputError, check_number
from bayesind.runner.config.sweep import code_digest
from bayesind.runner.job import Display, InputFile, Job, Outcome, Settings
from bayesind.tables import read_table

RAN = []
"""The jobs that this process has run."""


class Flat(Settings):
    kind: Literal["flat"]
    level: float = 0.0


class Offsets(Settings):
    kind: Literal["offsets"]
    offsets: InputFile
    weight: float = 1.0


Shift = Annotated[Flat | Offsets, Field(discriminator="kind")]


class Numbered(Settings):
    size: int


class ToyJob(Job):
    names: InputFile | list[str] | Numbered
    shift: Shift | None = None
    shifts: dict[str, Shift] = {}  # noqa: RUF012
    spread: Literal["narrow", "wide"] | float = "narrow"
    rate: float = 1.0
    seed: int = 0
    pause: float = 0.0
    sample: bool = False

    def check(self):
        check_number("rate", self.rate, 0, strict=True)

    def run(self):
        RAN.append(self)
        time.sleep(self.pause)
        if isinstance(self.names, Numbered):
            names = [f"item {at}" for at in range(self.names.size)]
        else:
            names = self.names if isinstance(self.names, list) else read_table(self.names)["name"]
        if len(names) == 0:
            raise InputError("There are no names. Give some.")
        values = self.rate * np.random.default_rng(self.seed).random(len(names))
        for shift in filter(None, [self.shift, *self.shifts.values()]):
            flat = isinstance(shift, Flat)
            values += shift.level if flat else shift.weight * float(shift.offsets.read_text())
        tables = {
            "values": pd.DataFrame({"name": names, "value": values}),
            "totals": pd.DataFrame({"count": [len(names)], "total": [values.sum()]}),
        }
        notes = ("Values are made up.", *["The rate is high."] * (self.rate > 5))
        return Outcome(tables, notes, draws_of(values) if self.sample else None)

    def display(self, tables):
        rows = tables["values"]
        figures = {"Each value": lambda ax: ax.bar(rows["name"][:9], rows["value"][:9])}
        return Display({"The values": rows}, figures)


def draws_of(values):
    import xarray as xr

    return xr.Dataset({"value": (("chain", "draw"), values[None])}, {"chain": [0]})


def command(log, *words, most_bytes=None):
    """The command line with the toy job, as the target of another process."""
    import resource

    from bayesind.cli import main
    from bayesind.runner.jobs import JOBS

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    JOBS["toy"] = "toy:ToyJob"
    sys.argv = ["bayesind", *map(str, words)]
    sys.stdout = sys.stderr = log.open("w")
    if most_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    main()


sys.modules["bayesind.runner.jobs.toy"] = sys.modules[__name__]
code_digest()  # once, for all the processes that are forked from this one
