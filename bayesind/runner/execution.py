"""Running a config: compute the cells that a folder lacks, then write the results."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayesind.errors import ClusterError, InputError
from bayesind.progress import progress
from bayesind.runner import team
from bayesind.runner.config.reading import read_config
from bayesind.runner.config.sweep import Cell, Plan, plan_cells, where
from bayesind.runner.results import check_inputs_survive, is_current, write_results
from bayesind.runner.reuse import reusing
from bayesind.runner.run import Run, load_run
from bayesind.runner.store.cells import is_whole, write_cell
from bayesind.runner.store.folder import RunFolder, check_format
from bayesind.runner.store.record import environment, now
from bayesind.tables.files import FilePath, real_path


@dataclass(frozen=True)
class Progress:
    """How many cells a run has, and how many of them one call of `execute` computed."""

    folder: RunFolder
    cells: int
    computed: int
    missing: int
    """Cells that other shards have yet to finish. The results are written once there are none."""


def run_config(
    config: FilePath | Mapping[str, Any],
    out: FilePath | None = None,
    overrides: Mapping[str, Any] | None = None,
    shard: str | None = None,
    figures: bool = True,
) -> Run | None:
    """Run a config, from a TOML file or a mapping, into the run folder `out`, and open that.

    Cells that the folder already holds are not computed again. `out` is by default `runs/NAME`,
    after the config's file. `overrides` maps dotted keys to values. With `shard="I/N"` only a
    share of the cells is computed, and the result is None until the last shard has finished.
    In a cluster, it is None in every process but the first.
    """
    plan = plan_cells(read_config(config, overrides))
    done = execute(plan, out, shard, figures)
    run = None if done is None or done.missing else load_run(done.folder.path)
    if run and run.manifest["identity"] != plan.identity:
        raise InputError(f"Another run has just replaced the results in {run.path}. Run again.")
    return run


def execute(
    plan: Plan, out: FilePath | None, shard: str | None = None, figures: bool = True
) -> Progress | None:
    """Compute the cells that the folder lacks, and write the results if all are then there.

    The options are those of `run_config`. In a cluster, every process but the first returns None.
    """
    if team.is_follower():
        team.follow(plan)
        return None
    with team.leading(plan) as run:
        return _execute(plan, out, shard, figures, run)


def _execute(
    plan: Plan, out: FilePath | None, shard: str | None, figures: bool, run: team.RunCell
) -> Progress:
    """The part of `execute` that only a lone process, or a cluster's process 0, carries out."""
    started, share = now(), plan.share(shard)
    path, model = plan.config.path, plan.config.study.model
    # A config given as a mapping has no file name, so its folder is named by its hash.
    name = path.stem if path else f"{model}-{plan.identity[:8]}"
    place = Path("runs", name) if out is None else Path(out).expanduser()
    # `new/../data` does not exist until `new` does, and so would pass for a new folder.
    folder = RunFolder(real_path(place) if ".." in place.parts else place)
    attempt = {"identity": plan.identity, "model": model, "config": str(path and path.resolve())}
    folder.check_usable()
    if folder.exists:
        with folder.locked():
            _check_same_study(folder, attempt, chosen=out is not None)
            folder.check_untouched()
            check_inputs_survive(plan, folder)
            folder.begin(attempt)
            if is_current(plan, folder, figures):
                return Progress(folder, len(plan.cells), 0, 0)
    try:
        computed = _compute(plan, share, folder, attempt, run)
        # Look for absent files first: that is much quicker than verifying every checksum.
        others = plan.cells if shard else ()
        missing = sum(not folder.cell(cell.key).exists() for cell in others)
        missing = missing or sum(not is_whole(folder.cell(cell.key)) for cell in others)
        if not missing:
            with folder.locked():
                if not is_current(plan, folder, figures):  # or else another shard was first
                    write_results(plan, folder, figures, started)
    except (InputError, ClusterError) as error:
        error.args = (f"{error} {_what_is_kept(plan, folder)}".strip(),)
        raise
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(_what_is_kept(plan, folder))
        raise
    return Progress(folder, len(plan.cells), computed, missing)


def _compute(
    plan: Plan, cells: list[Cell], folder: RunFolder, attempt: Mapping[str, Any], run: team.RunCell
) -> int:
    """Run and store each of `cells` that is missing or damaged, and return how many were run."""
    computed = 0
    with reusing(), progress("Sweep", len(cells), "cells") as bar:
        for cell in cells:
            if not is_whole(folder.cell(cell.key)):
                start = time.perf_counter()
                try:
                    outcome = run(cell)
                except InputError as error:
                    # Re-raise the same object, since a caller may need its type or its draws.
                    error.args = (f"{where(plan.config, cell.labels)}{error}",)
                    raise
                record = {
                    "seconds": round(time.perf_counter() - start, 6),
                    "finished": now(),
                    "environment": environment(cell.job.devices(), outcome.hardware),
                    "settings": cell.settings,
                }
                for file in cell.inputs:
                    file.check_unchanged()
                if not computed:  # only now, so that bad input leaves no folder behind
                    folder.begin(attempt)
                write_cell(folder.cell(cell.key), outcome, record)
                computed += 1
            bar.update()
    return computed


def _check_same_study(folder: RunFolder, attempt: Mapping[str, Any], chosen: bool) -> None:
    """Refuse to replace the results of another model or config.

    Another config's may be replaced if the user has `chosen` the folder by name.
    """
    before = folder.attempt()
    check_format(before, folder.path)
    if before.get("model", attempt["model"]) != attempt["model"]:
        raise InputError(
            f"{folder.path} holds a run of the model {before['model']!r}. Name another folder."
        )
    other = before.get("config", attempt["config"])
    if not chosen and other != attempt["config"] and Path(other).exists():
        raise InputError(
            f"{folder.path} holds the run of another config, {other}. "
            "Name a folder with --out: a new one, or this one to replace those results."
        )


def _what_is_kept(plan: Plan, folder: RunFolder) -> str:
    """A sentence for an error message that says how many cells are safe, or "" if none are."""
    kept = sum(folder.cell(cell.key).exists() for cell in plan.cells)
    cells = f"Finished cells ({kept:,} of {len(plan.cells):,})"
    message = f"{cells} are kept in {folder.path}, and running again resumes from them."
    return message if kept else ""
