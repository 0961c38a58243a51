"""From a config to its cells: one checked job for each case and combination of swept values."""

import functools
import hashlib
import itertools
import math
import os
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayesind.errors import InputError
from bayesind.runner.config.inputs import Input, files_in, open_inputs, short_names
from bayesind.runner.config.labels import Label, describe, label_of
from bayesind.runner.config.nested import map_leaves, merge, with_value
from bayesind.runner.config.reading import Config
from bayesind.runner.config.study import Study
from bayesind.runner.config.validation import build_job, settings_of
from bayesind.runner.job import Job

MOST_CELLS = 100_000


@dataclass(frozen=True)
class Cell:
    """One job of a sweep: a case with one combination of the swept values."""

    labels: Mapping[str, Label]
    """Its case and swept values, by column."""
    job: Job
    settings: Mapping[str, Any]
    """The job's settings with their defaults; a file is given by its name and hash."""
    inputs: Sequence[Input]
    key: str
    """A hash of all that the results depend on."""


@dataclass(frozen=True)
class Plan:
    """All the work that a config asks for."""

    config: Config
    cells: Sequence[Cell]
    inputs: Mapping[Path, Input]

    @functools.cached_property
    def identity(self) -> str:
        """A hash that is equal for two plans that give the same tables."""
        return _hash([(cell.key, cell.labels) for cell in self.cells])

    def share(self, shard: str | None) -> list[Cell]:
        """The cells of the shard `I/N`, or all of them for None.

        The cells are shuffled with a fixed seed before they are dealt out, so that the slow ones do
        not all fall to one shard.
        """
        if shard is None:
            return list(self.cells)
        numbers = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", str(shard).strip())
        if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
            raise InputError(f"shard must be I/N with I from 1 to N, such as 1/4, not {shard!r}.")
        order = random.Random(0).sample(range(len(self.cells)), len(self.cells))
        return [self.cells[at] for at in sorted(order[int(numbers[1]) - 1 :: int(numbers[2])])]


def plan_cells(config: Config) -> Plan:
    """Build and check every cell's job, so that a mistake in the last is found before the first."""
    study = config.study
    cases = {name: dict(changes) for name, changes in study.cases.items()} or {"": {}}
    sweeps = {name: study.sweep | changes.pop("sweep", {}) for name, changes in cases.items()}
    count = sum(math.prod(map(len, sweep.values())) for sweep in sweeps.values())
    if count > MOST_CELLS:
        raise InputError(
            f"{where(config)}The sweep has {count:,} cells, and the limit is {MOST_CELLS:,}. "
            "Sweep fewer values, or split the config."
        )
    built = []
    for case, point in _points(sweeps, config.folder):
        settings = merge(config.settings, cases[case])
        labels: dict[str, Label] = {"case": case} if study.cases else {}
        labels |= {key: label for key, label, _ in point}
        # Set `prior` before `prior.rate`, or the first would overwrite the second.
        for key, _, value in sorted(point, key=lambda axis: axis[0].count(".")):
            settings = with_value(settings, key, value)
        try:
            job = build_job(study.model, settings, config.folder, Study.model_fields)
            job.check()
        except InputError as error:
            raise InputError(f"{where(config, labels)}{error}") from None
        checked = settings_of(job)
        built.append((labels, job, checked, files_in(checked)))
    inputs = open_inputs(path for *_, files in built for path in files)

    def by_content(_: object, value: Any) -> Any:
        return f"{value.name} {inputs[value].sha256}" if isinstance(value, Path) else value

    cells = []
    for labels, job, checked, files in built:
        settings = map_leaves(by_content, checked)
        key = _hash((code_digest(), study.model, settings))
        cells.append(Cell(labels, job, settings, [inputs[path] for path in files], key))
    return Plan(config, cells, inputs)


def where(config: Config, labels: Mapping[str, Label] | None = None) -> str:
    """The config and the cell, for the start of a message."""
    parts = [str(config.path or ""), f"with {describe(labels)}" if labels else ""]
    place = ", ".join(filter(None, parts))
    return place and f"{place}: "


@functools.cache
def code_digest() -> str:
    """A hash of the source code that computes results.

    Stored cells are keyed by this and not by the version number, which stays the same while a
    checkout is edited.
    """
    package = Path(__file__).parents[2]
    sources = sorted(path.relative_to(package) for path in package.rglob("*.py"))
    computing = (path for path in sources if path.parts[0] not in ("cli", "plots"))
    return _hash([(package / path).read_text(encoding="utf-8") for path in computing])


def _points(
    sweeps: Mapping[str, Mapping[str, list[Any]]], folder: Path
) -> Iterator[tuple[str, Sequence[tuple[str, Label, Any]]]]:
    """Yield each case's name with each combination of its swept values.

    A combination has a (key, label, value) for each swept key. The labels of a key are chosen over
    all cases at once, so that its column has one type.
    """
    labelled = {}
    for key in next(iter(sweeps.values())):
        values = {repr(value): value for sweep in sweeps.values() for value in sweep[key]}
        labelled[key] = dict(zip(values, _axis(key, list(values.values()), folder), strict=True))
    for case, sweep in sweeps.items():
        axes = ([axis[repr(value)] for value in sweep[key]] for key, axis in labelled.items())
        yield from ((case, point) for point in itertools.product(*axes))


def _axis(key: str, values: list[Any], folder: Path) -> list[tuple[str, Label, Any]]:
    """Each swept value with its label. Files are labelled without the folders that they share."""
    shown = values
    if all(isinstance(value, str) and "/" in value for value in values):
        names = short_names([folder / value for value in values])
        if len(set(names.values())) == len(values) and all(map(os.path.isfile, names)):
            shown = list(names.values())
    labels = [label_of(value) for value in shown]
    types = {float if type(label) is int else type(label) for label in labels}
    if len(types) > 1:  # a column holds one type
        labels = [describe(label) for label in labels]
    return [(key, label, value) for label, value in zip(labels, values, strict=True)]


def _hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]
