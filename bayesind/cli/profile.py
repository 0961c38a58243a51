"""`bayesind profile` and `bayesind overlay`: how far this machine goes."""

from pathlib import Path
from typing import Annotated

import typer

from bayesind.cli.options import Config, Device, Overrides, RunFolder
from bayesind.cli.output import run_into_folder
from bayesind.errors import InputError


def profile(
    config: Config,
    device: Device = None,
    out: RunFolder = None,
    overrides: Overrides = None,
    trace: Annotated[
        str | None, typer.Option(metavar="DIR", help="Save a jax.profiler trace of each point.")
    ] = None,
) -> None:
    """Measure how time and memory grow with the size of a problem."""
    from bayesind.runner.config.reading import parse_overrides, read_config

    read = read_config(config, parse_overrides(overrides, device=device, trace=trace))
    if read.study.model != "profile":
        raise InputError(f'{config} has no model = "profile". Use `bayesind run` for it.')
    run_into_folder(read, out)


def overlay(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Profiles' run folders.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run folder. [default: runs/overlay-HASH]"),
    ] = None,
) -> None:
    """Plot several finished profiles together."""
    from bayesind.runner.config.reading import read_config

    profiles = [run / "tables" / "points.csv" for run in runs]
    run_into_folder(read_config({"model": "overlay", "profiles": profiles}), out)
