"""A finished run, as read back from its folder."""

from __future__ import annotations

import hashlib
import html
import tomllib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayesind.errors import InputError, check_integer
from bayesind.runner.report.claims import claims_table
from bayesind.runner.report.excerpts import as_text, plain
from bayesind.runner.store.cells import POSTERIOR, decode_table, to_frame
from bayesind.runner.store.folder import MANIFEST, RunFolder, check_format
from bayesind.tables.files import FilePath, read_bytes

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """The results in a run folder. Printed, it is the summary; in a notebook, the report."""

    path: Path
    tables: Mapping[str, pd.DataFrame]
    """By name. In a sweep, `case` and the swept keys are the leading columns."""
    manifest: Mapping[str, Any]
    """Versions, device, seeds, input hashes and times."""

    @property
    def table(self) -> pd.DataFrame:
        """The main table."""
        return next(iter(self.tables.values()))

    @property
    def notes(self) -> list[str]:
        return self.manifest["notes"]

    @property
    def config(self) -> dict[str, Any]:
        """The config as it ran."""
        return tomllib.loads(read_bytes(self.path / "config.toml").decode())

    @property
    def cells(self) -> pd.DataFrame:
        """A row for each cell: its case and swept values, and the seconds that it took."""
        cells = self.manifest["cells"]
        return pd.DataFrame([{**cell["labels"], "seconds": cell["seconds"]} for cell in cells])

    @property
    def claims(self) -> pd.DataFrame:
        """The config's claims beside the computed values."""
        return claims_table(self.manifest["claims"])

    def draws(self, cell: int = 0) -> xr.Dataset:
        """A sampler's draws. `cell` is a row number of `cells`."""
        import xarray as xr

        check_integer("cell", cell, 0, len(self.manifest["cells"]) - 1)
        if str(cell) not in self.manifest["draws"]:
            raise InputError(f"Cell {cell} of {self.path} has no draws. Use a sampling method.")
        self._check_still_there()
        with xr.open_datatree(
            self.path / self.manifest["draws"][str(cell)], engine="h5netcdf"
        ) as file:
            # Version 0.1.0 stored the draws at the file's root.
            return file.children.get(POSTERIOR, file).to_dataset().load()

    def __repr__(self) -> str:
        return summary(self.manifest)

    def _repr_html_(self) -> str:
        self._check_still_there()
        page = html.escape(read_bytes(self.path / "report.html").decode())
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:40em;border:0"></iframe>'

    def _check_still_there(self) -> None:
        """Refuse to read further files if a later run has replaced these results."""
        if RunFolder(self.path).manifest().get("identity") != self.manifest["identity"]:
            raise InputError(f"{self.path} now holds other results. Call load_run again.")


def load_run(path: FilePath) -> Run:
    """Open a run folder. Its tables have the names, dtypes and values that were computed."""
    folder = RunFolder(Path(path).expanduser())
    manifest = folder.manifest()
    if not manifest and folder.exists:
        raise InputError(f"The run in {path} is not finished. Run its config again to resume it.")
    check_format(manifest, folder.path)
    if "identity" not in manifest:
        raise InputError(f"{path} is not a run folder, which holds a {MANIFEST}. Check the path.")
    if folder.attempt().get("identity", manifest["identity"]) != manifest["identity"]:
        warnings.warn(
            f"A later run into {path} has not finished. These are the earlier results, "
            "which its config.toml describes.",
            stacklevel=2,
        )
    tables = {}
    for name, entry in manifest["tables"].items():
        file = folder.path / f"{entry['file']}.arrow"
        content = read_bytes(file)
        if hashlib.sha256(content).hexdigest() != entry["sha256"]:
            raise InputError(f"{file} has changed since the run. Remove it and run again.")
        tables[name] = to_frame(decode_table(content))
    return Run(folder.path.absolute(), tables, manifest)


def summary(manifest: Mapping[str, Any]) -> str:
    """A run as text: its title, question, short tables and a count of its claims' verdicts.

    For a large sweep, only the first rows of the main table are shown.
    """
    heading = "\n".join(plain(manifest[key]) for key in ("title", "question") if manifest[key])
    tables = manifest["summary"]
    stacked = list(tables) == list(manifest["tables"]) and len(manifest["cells"]) > 1
    parts = [heading, as_text(dict(list(tables.items())[:1]), 12) if stacked else as_text(tables)]
    if manifest["claims"]:
        verdicts = claims_table(manifest["claims"])["verdict"].value_counts()
        parts.append("Claims: " + ", ".join(f"{word} {n}" for word, n in verdicts.items()))
    return "\n\n".join(parts)
