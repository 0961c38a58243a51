"""`bayesind run`, `profile` and `overlay`: the commands that always write a run folder."""

import signal
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bayesind.cli.options import Device, Overrides
from bayesind.cli.output import run_into_folder
from bayesind.errors import InputError
from bayesind.examples import PROFILES

Config = Annotated[Path, Argument(metavar="CONFIG", help="A TOML file.")]
RunFolder = Annotated[
    Path | None,
    Option(metavar="DIR", help="The run folder. [default: runs/NAME, after the config]"),
]


def run(
    config: Config,
    out: RunFolder = None,
    overrides: Overrides = None,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Compute share I of a sweep's N; I counts from 1.")
    ] = None,
    figures: Annotated[bool, Option(help="Draw the figures.")] = True,
    device: Device = None,
    coordinator: Annotated[
        str | None, Option(metavar="HOST:PORT", help="To work as a cluster: process 0's address.")
    ] = None,
    processes: Annotated[int | None, Option(metavar="N", help="The cluster's size.")] = None,
    process: Annotated[int | None, Option(metavar="I", help="Which this is, from 0.")] = None,
    cluster: Annotated[
        str | None, Option(metavar="M", help="Take those three from slurm, ompi or mpi4py.")
    ] = None,
) -> None:
    """Run a config into a folder of tables, figures and a report.

    Running it again resumes, and computes only what has changed.
    """
    from bayesind.runner.config.reading import parse_overrides, read_config

    read = read_config(config, parse_overrides(overrides, device=device))
    if (coordinator, processes, process, cluster) != (None,) * 4:
        from bayesind.compute.cluster import join_cluster

        if sys.stderr.isatty():
            print("Waiting for the other processes.", file=sys.stderr)
        # Python's own handler of Ctrl-C would not run until JAX had stopped waiting.
        handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
        try:
            join_cluster(coordinator, processes, process, cluster)
        finally:
            signal.signal(signal.SIGINT, handler)
    run_into_folder(read, out, shard, figures)


def profile(
    config: Annotated[
        Path, Argument(metavar="CONFIG", help="quick, full, or a TOML file of your own.")
    ],
    device: Device = None,
    out: RunFolder = None,
    overrides: Overrides = None,
    trace: Annotated[
        str | None, Option(metavar="DIR", help="Save a jax.profiler trace of each point.")
    ] = None,
) -> None:
    """Measure how time and memory grow with the size of a problem."""
    from bayesind.runner.config.reading import parse_overrides, read_config

    if not config.is_file() and str(config) in PROFILES:
        config = PROFILES[str(config)]
    read = read_config(config, parse_overrides(overrides, device=device, trace=trace))
    if read.study.model != "profile":
        raise InputError(f'{config} has no model = "profile". Use `bayesind run` for it.')
    run_into_folder(read, out)


def overlay(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Profiles' run folders.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run folder. [default: runs/overlay-HASH]")
    ] = None,
) -> None:
    """Plot several finished profiles together."""
    from bayesind.runner.config.reading import read_config

    profiles = [run / "tables" / "points.csv" for run in runs]
    run_into_folder(read_config({"model": "overlay", "profiles": profiles}), out)
