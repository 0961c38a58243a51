"""What every command and config has in common: a job goes in, and an outcome comes out."""

from __future__ import annotations

import os
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import pandas as pd
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo

from bayesind.compute.devices import using

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes


def _existing_file(path: Path, info: ValidationInfo) -> Path:
    """A path in a config is relative to the config's folder, which is the validation context."""
    path = Path(info.context or "") / path.expanduser()
    if not path.exists() or path.is_dir():
        name = str(path)
        # In TOML's double quotes, the \n of data\new.csv is a line break.
        if not name.isprintable() or ("\\" in name and os.sep == "/"):
            raise ValueError(f"there is no file {name!r}. Write / between folders, not \\")
        raise ValueError(f"there is no file {name}")
    return path


InputFile = Annotated[Path, AfterValidator(_existing_file)]
Tables = Mapping[str, pd.DataFrame]
Draw = Callable[["Axes"], Any]
"""A function that draws one figure on the axes that it is given."""


class Settings(BaseModel):
    """A checked TOML table of a config.

    Its keys are named as the Python functions' parameters are. The fields' docstrings become the
    config reference in the manual.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True
    )


@dataclass(frozen=True)
class Outcome:
    """All that a job produces, in a form that can be stored and read back."""

    tables: Tables
    """Tidy tables by name, with no index. The first is the main result."""
    notes: tuple[str, ...] = ()
    """What the user should know: the route that ran, rows left out."""
    draws: xr.Dataset | None = None
    """A sampler's draws."""
    hardware: str | None = None
    """The name of the hardware that did the work, if a subprocess did it."""


@dataclass(frozen=True)
class Display:
    """What a person is shown of an outcome, by caption."""

    tables: Tables
    """Short tables, for a terminal or a report."""
    figures: Mapping[str, Draw] = field(default_factory=dict)
    """Functions that each draw one figure on the axes they are given."""


def drawing(plot: str, *data: Any, **options: Any) -> Draw:
    """A call of a function in `bayesind.plots`, such as "curves:recovery", that awaits its axes.

    The function is given by name so that matplotlib is imported only if the figure is drawn.
    """
    return lambda ax: pkgutil.resolve_name(f"bayesind.plots.{plot}")(*data, ax=ax, **options)


class Job(Settings):
    """One piece of work. A subclass declares its settings and how to run and show it."""

    device: str | None = None
    """`cpu`, `gpu`, or one device such as `gpu:0`. By default, the best that JAX finds."""

    shows_whole_sweep: ClassVar[bool] = False
    """Whether `display` is given a sweep's stacked tables, and not each cell's."""

    def check(self) -> None:
        """Raise `InputError` for values that the types let through, without doing the work."""

    def run(self) -> Outcome:
        """Do the work, on the devices that `run_job` has selected."""
        raise NotImplementedError

    def devices(self) -> str | None:
        """The devices that `run_job` should select for `run`, written as in `device`."""
        return self.device

    def combine(self, tables: Tables) -> Tables:
        """Given the stacked tables of a whole sweep, add any that need all of its cells."""
        return tables

    def display(self, tables: Tables) -> Display:
        """Choose what to show. It uses the tables alone, so that a stored run can be shown."""
        return Display(tables)


def run_job(job: Job) -> Outcome:
    """Check a job and run it on its devices. Every command and every cell goes through this."""
    job.check()
    with using(job.devices()):
        return job.run()
