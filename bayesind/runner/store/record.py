"""What a colleague needs to repeat a run: the resolved config, versions, device, seeds, times."""

import datetime
import functools
import os
import platform
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tomli_w

from bayesind.compute.devices import devices, using
from bayesind.runner.config.nested import Place, dotted, find, leaves, map_leaves
from bayesind.runner.config.sweep import Plan, code_digest
from bayesind.runner.config.validation import settings_of
from bayesind.runner.store.cells import StoredCell

PACKAGES = ("bayesind", "jax", "jaxlib", "numpy", "scipy", "pandas", "numpyro")


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")


def environment(device: str | None, hardware: str | None) -> dict[str, Any]:
    """The software and device of this process, unless other `hardware` did the work."""
    return {
        "versions": _versions(),
        "device": hardware or _device(device),
        "platform": f"{platform.system()} {platform.machine()}",
    }


def resolved_config(plan: Plan) -> str:
    """The config as it ran, overrides included, reading the run folder's copies of its inputs."""
    config = plan.config
    copies = {path: file.copy for path, file in plan.inputs.items()}

    def local(_: Place, value: Any) -> Any:
        if not isinstance(value, str) or not copies:
            return value
        home = os.path.expanduser(value)  # noqa: PTH111 (pathlib raises for text such as "~ 5")
        return copies.get(config.folder / home, value)

    study = config.study.model_dump(exclude_defaults=True)
    varied = {key: study.pop(key) for key in ("sweep", "cases") if key in study}
    document = {**study, "title": config.title, **map_leaves(local, {**config.settings, **varied})}
    # The defaults are written as comments, since setting a key can differ from leaving it out.
    defaults = [
        f"# {dotted(place)}{tomli_w.dumps({'_': value})[1:]}"
        for place, value in _shared_defaults(plan, document)
    ]
    return tomli_w.dumps(document) + "".join(["\n# Defaults that applied:\n", *defaults])


def provenance(plan: Plan, stored: Sequence[StoredCell], started: str) -> dict[str, Any]:
    """The manifest's account of how the results came about."""
    environments: list[Any] = []
    seeds: dict[str, dict[Any, None]] = {}
    cells = []
    for cell, kept in zip(plan.cells, stored, strict=True):
        if kept.record["environment"] not in environments:
            environments.append(kept.record["environment"])
        for place, value in leaves(cell.settings):
            if place[-1] == "seed":
                seeds.setdefault(dotted(place), {})[value] = None
        times = {key: kept.record[key] for key in ("seconds", "finished")}
        at = environments.index(kept.record["environment"])
        cells.append({"key": cell.key, "labels": cell.labels, **times, "environment": at})
    return {
        "code": code_digest(),
        "environments": environments,
        "seeds": {key: list(values) for key, values in seeds.items()},
        "inputs": {file.copy: file.sha256 for file in plan.inputs.values()},
        "times": {
            "started": started,
            "finished": now(),
            "computing_seconds": round(sum(cell["seconds"] for cell in cells), 6),
        },
        "cells": cells,
    }


def _device(device: str | None) -> str:
    if "jax" not in sys.modules:
        return "cpu"
    with using(device):
        used = devices()
    return used[0].device_kind + (f" x {len(used)}" if used[1:] else "")


def _shared_defaults(plan: Plan, document: Mapping[str, Any]) -> list[tuple[Place, Any]]:
    """The settings that the config leaves unsaid, and that are the same in every cell."""
    return [
        (place, value)
        for place, value in leaves(settings_of(plan.cells[0].job))
        if value is not None
        and not isinstance(value, Path)
        and find(document, place) is None
        and all(find(cell.settings, place) == value for cell in plan.cells)
    ]


@functools.cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
