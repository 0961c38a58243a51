"""A run folder, and how results enter it without harming what is there.

Each cell's file is named by a hash of what it depends on and appears by an atomic rename, so any
number of processes may add cells. Everything else is written under a lock, and is listed with its
hash in `ledger.json`. A file that is not in that ledger, or whose hash differs, belongs to the
user, and is neither replaced nor deleted.
"""

import contextlib
import json
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bayesind.errors import InputError, listing
from bayesind.runner.config.inputs import digest
from bayesind.tables.files import file_identity, replacing

FORMAT = 1
MANIFEST = "manifest.json"
ABANDONED_SECONDS = 3600
"""The age at which a half-written cell is taken to be a killed process's."""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._state = path / ".bayesind"

    @property
    def exists(self) -> bool:
        return self._state.is_dir()

    def cell(self, key: str) -> Path:
        return self.path / "cells" / f"{key}.zip"

    def check_usable(self) -> None:
        """Refuse a place that holds anything but a run, or cannot be written. Nothing is made."""
        with self._explaining_os_errors():
            nearest = next(at for at in (self.path, *self.path.parents) if os.path.lexists(at))
            if not nearest.is_dir():
                raise InputError(f"{nearest} is not a folder. Name a new or empty folder.")
            if nearest == self.path and any(self.path.iterdir()) and not self.exists:
                raise InputError(
                    f"{self.path} holds other files and is not a run folder, so it is left as it "
                    "is. Name a new or empty folder."
                )
            if not os.access(nearest, os.W_OK):
                raise InputError(f"{nearest} cannot be written to. Name another folder.")

    def check_untouched(self) -> None:
        """Refuse to start if results would replace the user's edits."""
        self._check_ours(self._read("ledger.json"))

    def names_by_identity(self) -> dict[tuple[int, int] | None, list[str]]:
        """The names of this folder's results and copies of inputs, by their `file_identity`."""
        names: dict[tuple[int, int] | None, list[str]] = {}
        for name in self._read("ledger.json"):
            if identity := file_identity(self.path / name):
                names.setdefault(identity, []).append(name)
        return names

    def attempt(self) -> dict[str, Any]:
        """The identity, model and config of the latest run started here, finished or not."""
        return self._read("attempt.json")

    def begin(self, attempt: Mapping[str, Any]) -> None:
        """Create the folder if necessary, and record which run is starting in it."""
        with self._explaining_os_errors():
            self._state.mkdir(parents=True, exist_ok=True)
        self._write("attempt.json", {"format": FORMAT, **attempt})

    def manifest(self) -> dict[str, Any]:
        """The record of the finished results; empty if there are none."""
        return _read_json(self.path / MANIFEST)

    def is_complete(self) -> bool:
        """Whether every file that the ledger lists is still there."""
        return all((self.path / name).is_file() for name in self._read("ledger.json"))

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder's lock. The system releases it if its holder is killed."""
        from filelock import FileLock

        with self._explaining_os_errors(), FileLock(self._state / "lock"):
            yield

    @contextlib.contextmanager
    def publishing(self, keep_inputs: bool) -> Iterator[Path]:
        """Give an empty folder whose files replace the results once all of them are written.

        With `keep_inputs`, old copies of inputs stay even if the new results do not use them.
        """
        staging = self._state / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        try:
            staging.mkdir()
            yield staging
            self._move_in(staging, keep_inputs)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        for scratch in (self.path / "cells").glob(".*.partial.zip"):
            with contextlib.suppress(FileNotFoundError):  # its writer has just renamed it
                if time.time() - scratch.stat().st_mtime > ABANDONED_SECONDS:
                    scratch.unlink()

    def _move_in(self, staging: Path, keep_inputs: bool) -> None:
        """Replace the old results with the files in `staging`, moving the manifest last."""
        files = (path for path in staging.rglob("*") if path.is_file())
        new = {path.relative_to(staging).as_posix(): [digest(path)] for path in files}
        old = self._read("ledger.json")
        both = {name: old.get(name, []) + new.get(name, []) for name in old | new}
        self._check_ours(both)
        # If this is interrupted, the ledger lists both versions of every file, and the missing
        # manifest shows that the results are incomplete.
        self._write("ledger.json", both)
        (self.path / MANIFEST).unlink(missing_ok=True)
        kept = {name: old[name] for name in old if keep_inputs and name.startswith("inputs/")}
        for name in old.keys() - new.keys() - kept.keys():
            (self.path / name).unlink(missing_ok=True)
        for name in sorted(new, key=lambda name: name == MANIFEST):
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(self.path / name)
        self._write("ledger.json", kept | new)

    def _check_ours(self, ledger: Mapping[str, list[str]]) -> None:
        """Refuse if any listed file exists with a hash that the ledger does not list for it."""
        paths = {name: self.path / name for name in ledger if os.path.lexists(self.path / name)}
        ours = {name for name, at in paths.items() if at.is_file() and digest(at) in ledger[name]}
        if theirs := [name for name in paths if name not in ours]:
            raise InputError(
                f"{self.path} holds your own version of {listing(theirs)}, which the results would "
                "replace. Rename or remove what you changed, or name another folder."
            )

    def _read(self, name: str) -> dict[str, Any]:
        return _read_json(self._state / name)

    def _write(self, name: str, content: Mapping[str, Any]) -> None:
        with replacing(self._state / name) as scratch:
            scratch.write_text(json.dumps(content), encoding="utf-8")

    @contextlib.contextmanager
    def _explaining_os_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot write {self.path}: {error.strerror or error}. "
                "Check the folder and its free space."
            ) from None


def check_format(record: Mapping[str, Any], path: Path) -> None:
    """Refuse a run folder whose manifest or attempt is in a format that is not known."""
    if record.get("format", FORMAT) != FORMAT:
        raise InputError(
            f"{path} is a run folder of format {record['format']}, and this version of bayesind "
            f"knows format {FORMAT}. Upgrade bayesind."
        )


def _read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} ({error}). Run again into a new folder.") from None
    return content if isinstance(content, dict) else {}
