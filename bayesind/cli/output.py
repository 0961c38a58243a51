"""Running a command's job, and printing: results to stdout, notes to stderr."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NoReturn

from bayesind.compute.cache import cache_for_a_command
from bayesind.compute.devices import in_cluster
from bayesind.errors import InputError
from bayesind.tables.files import real_path, same_file

if TYPE_CHECKING:
    from bayesind.runner.config.reading import Config
    from bayesind.runner.job import Job

MOST_NOTES = 12
# Tells a file from a folder: it matches .txt and .h5, but not the ends of rate0.5 and study.v2.
FILE_SUFFIX = re.compile(r"\.(?!v[0-9])[a-z][a-z0-9]{0,7}", re.IGNORECASE)


def run_and_show(model: str, settings: Mapping[str, Any], out: Path | None) -> None:
    """Run one job. `out` is a file for its main table, a run folder, or None to print it."""
    from bayesind.runner.config.reading import read_config
    from bayesind.runner.config.validation import build_job
    from bayesind.runner.job import run_job
    from bayesind.runner.report.excerpts import as_text, excerpt
    from bayesind.tables import write_csv, write_table

    config = read_config({"model": model, **settings})
    if out is not None and not _names_a_file(out):
        return run_into_folder(config, out)
    if config.study.sweep or config.study.cases:
        raise InputError("A sweep needs a run folder. Name one with --out DIR.")
    cache_for_a_command()
    job = build_job(model, config.settings)
    if out is not None:
        _check_table_file(out, job)
    outcome = run_job(job)
    main = next(iter(outcome.tables.values()))
    if out is not None:
        write_table(main, out)
    elif sys.stdout.isatty():
        shown = job.display(outcome.tables).tables
        _show(as_text({caption: excerpt(table) for caption, table in shown.items()}))
    else:
        with _stdout() as stream:
            write_csv(main, stream)
    _tell(*outcome.notes)


def run_into_folder(
    config: Config, out: Path | None, shard: str | None = None, figures: bool = True
) -> None:
    """Run a config into the folder `out`, and print its summary, notes and progress."""
    from bayesind.runner.config.sweep import plan_cells
    from bayesind.runner.execution import execute
    from bayesind.runner.run import summary

    if out is not None and _names_a_file(out):
        raise InputError(f"--out {out} looks like a file, and a run needs a folder. Name a folder.")
    if not in_cluster():  # its processes must compile in step
        cache_for_a_command()
    try:
        done = execute(plan_cells(config), out, shard, figures)
    except KeyboardInterrupt as interrupt:
        _tell(" ".join(["Interrupted.", *getattr(interrupt, "__notes__", ())]).strip())
        exit_with(130)
    if done is None:
        return
    counts = f"Computed {done.computed:,} of {done.cells:,} cell{'s' * (done.cells > 1)}."
    if done.missing:
        _tell(f"{counts} The shard that finishes the last {done.missing:,} writes the results.")
        return
    manifest = done.folder.manifest()
    _show(summary(manifest))
    _tell(*manifest["notes"][:MOST_NOTES])
    if more := manifest["notes"][MOST_NOTES:]:
        _tell(f"{len(more):,} more notes are in the report.")
    if not done.computed or done.cells > 1:
        _tell(counts if done.computed else "Every cell was already computed.")
    _tell(f"Report: {done.folder.path / 'report.html'}")


def exit_with(status: int) -> NoReturn:
    """End the process with an exit status, leaving the cluster first if it is in one."""
    if in_cluster():
        from bayesind.compute.cluster import leave

        leave(status)
    raise SystemExit(status) from None


def _names_a_file(out: Path) -> bool:
    return bool(FILE_SUFFIX.fullmatch(out.suffix)) and not real_path(out).is_dir()


def _check_table_file(out: Path, job: Job) -> None:
    """Refuse an output file that cannot be written or is an input, before any work is done."""
    from bayesind.runner.config.inputs import files_in
    from bayesind.runner.config.validation import settings_of
    from bayesind.tables import check_table_path

    try:
        check_table_path(out)
    except InputError as error:
        raise InputError(f"{error} For a run folder, give a name without a suffix.") from None
    if any(same_file(out, file) for file in files_in(settings_of(job))):
        raise InputError(f"--out {out} is one of the inputs, and would be lost. Name another file.")
    if not next(folder for folder in real_path(out).parents if folder.exists()).is_dir():
        raise InputError(f"Cannot write {out}: part of its path is a file. Name another file.")


@contextmanager
def _stdout() -> Iterator[BinaryIO]:
    """Standard output as a byte stream, with a failure to write raised as an `InputError`."""
    try:
        yield sys.stdout.buffer
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`; typer ends quietly
        raise
    except OSError as error:
        raise InputError(f"Cannot write the output: {error}. Check the free space.") from None


def _show(text: str) -> None:
    """Print results to stdout, replacing any character that its encoding lacks."""
    with _stdout() as stream:
        stream.write(f"{text}\n\n".encode(sys.stdout.encoding, "replace"))


def _tell(*notes: str) -> None:
    """Print each note on a line of stderr."""
    from bayesind.runner.report.excerpts import plain

    for note in notes:
        print(plain(note), file=sys.stderr)
