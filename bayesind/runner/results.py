"""From a folder's finished cells to its tables, draws, figures, report and manifest."""

import hashlib
import json
import re
import tomllib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd

from bayesind.errors import InputError
from bayesind.runner.config.sweep import Plan, where
from bayesind.runner.job import Tables
from bayesind.runner.report.claims import check_claims
from bayesind.runner.report.excerpts import excerpt
from bayesind.runner.report.figures import save_figure
from bayesind.runner.report.page import render_report
from bayesind.runner.report.presentation import present
from bayesind.runner.store.cells import encode_table, read_cell, read_draws, stack
from bayesind.runner.store.folder import FORMAT, MANIFEST, RunFolder
from bayesind.runner.store.record import provenance, resolved_config
from bayesind.tables import write_table
from bayesind.tables.files import file_identity, read_text, real_path


def is_current(plan: Plan, folder: RunFolder, figures: bool) -> bool:
    """Whether writing the results again would change nothing."""
    manifest = folder.manifest()
    return (
        manifest.get("identity") == plan.identity
        and (manifest["figures"] is not None or not figures)
        and folder.is_complete()
        and (folder.path / "config.toml").read_bytes() == resolved_config(plan).encode()
    )


def check_inputs_survive(plan: Plan, folder: RunFolder) -> None:
    """Refuse a run whose results would replace a file that it reads, its own config included."""
    copies = {file.copy: file.sha256 for file in plan.inputs.values()}
    stored = folder.names_by_identity()
    lost = [
        path
        for path, file in plan.inputs.items()
        for name in stored.get(file_identity(path), [])
        if not name.startswith("inputs/") or copies.get(name, file.sha256) != file.sha256
    ]
    if plan.config.path and (names := stored.get(file_identity(plan.config.path))):
        unchanged = tomllib.loads(resolved_config(plan)) == tomllib.loads(
            read_text(plan.config.path)
        )
        lost += [] if names == ["config.toml"] and unchanged else [plan.config.path]
    if lost:
        raise InputError(f"{lost[0]} is an input, and would be replaced. Name another folder.")


def write_results(plan: Plan, folder: RunFolder, figures: bool, started: str) -> None:
    """Replace the folder's results with those made from the plan's stored cells.

    The caller must hold the folder's lock. `started` is the time at which the run began.
    """
    study = plan.config.study
    stored = [read_cell(folder.cell(cell.key)) for cell in plan.cells]
    labels = pd.DataFrame([cell.labels for cell in plan.cells])
    tables = plan.cells[0].job.combine(stack(stored, labels))
    try:
        display, notes = present(plan, stored, tables, labels)
        claims = check_claims(study.claim, tables)
    except InputError as error:
        raise InputError(f"{where(plan.config)}{error}") from None
    config = resolved_config(plan)
    # A run that reads from its own folder may hold the only copy of an input there.
    reading = [*plan.inputs, *filter(None, [plan.config.path])]
    keep_inputs = any(real_path(path).is_relative_to(real_path(folder.path)) for path in reading)
    with folder.publishing(keep_inputs) as staging:
        (staging / "config.toml").write_bytes(config.encode())
        for file in plan.inputs.values():
            file.copy_into(staging)
        drawn = _stems("figures", display.figures if figures else ())
        for caption, stem in drawn.items():
            save_figure(display.figures[caption], staging / stem)
        draws = {at: f"draws/{at}.nc" for at, cell in enumerate(stored) if cell.has_draws}
        for at, name in draws.items():
            (staging / "draws").mkdir(exist_ok=True)
            (staging / name).write_bytes(read_draws(folder.cell(plan.cells[at].key)))
        manifest = {
            "format": FORMAT,
            "identity": plan.identity,
            "model": study.model,
            "title": plan.config.title,
            "question": study.question,
            "note": study.note,
            "notes": notes,
            "tables": _write_tables(tables, staging),
            "draws": draws,
            "figures": drawn if figures else None,
            "claims": claims,
            **provenance(plan, stored, started),
            "summary": {caption: excerpt(table) for caption, table in display.tables.items()},
        }
        (staging / "report.html").write_bytes(render_report(manifest, config, staging).encode())
        (staging / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")


def _write_tables(tables: Tables, staging: Path) -> dict[str, Any]:
    """Write each table as CSV, for other programs, and as Arrow, which `load_run` reads.

    The result is the manifest's entry for each table.
    """
    (staging / "tables").mkdir()
    written = {}
    with ThreadPoolExecutor(1) as beside:  # both writers spend their time outside Python
        for name, stem in _stems("tables", tables).items():
            # Its own shallow copy, as a DataFrame is not safe to share between threads.
            csv = beside.submit(write_table, tables[name].copy(deep=False), staging / f"{stem}.csv")
            exact = memoryview(encode_table(tables[name]))
            (staging / f"{stem}.arrow").write_bytes(exact)
            sha256 = hashlib.sha256(exact).hexdigest()
            written[name] = {"file": stem, "rows": len(tables[name]), "sha256": sha256}
            csv.result()
    return written


def _stems(folder: str, names: Iterable[str]) -> dict[str, str]:
    """A distinct and safe file name, without a suffix, for each table name or caption."""
    stems: dict[str, str] = {}
    for name in names:
        stem = f"{folder}/{re.sub(r'[^a-z0-9_]+', '-', name.lower())[:80].strip('-') or 'unnamed'}"
        while stem in stems.values():
            stem += f"-{len(stems) + 1}"
        stems[name] = stem
    return stems
