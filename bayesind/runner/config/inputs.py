"""The files that a run reads: their hashes, and the names of their copies in the run folder."""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayesind.errors import InputError
from bayesind.runner.config.nested import leaves


def digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def files_in(settings: Any) -> list[Path]:
    """The files among checked settings, however deep they lie."""
    return [value for _, value in leaves(settings) if isinstance(value, Path)]


def short_names(paths: Collection[Path]) -> dict[Path, str]:
    """Each file's path below the deepest folder that holds them all."""
    absolute = {path: Path(os.path.normpath(path.absolute())) for path in paths}
    # Windows drives have no folder in common, so a drive counts as a folder.
    rooted = {path: Path(at.drive.strip(":\\"), *at.parts[1:]) for path, at in absolute.items()}
    common = os.path.commonpath([full.parent for full in rooted.values()] or [Path()])
    return {path: full.relative_to(common).as_posix() for path, full in rooted.items()}


@dataclass(frozen=True)
class Input:
    """An input file as it was when the run was planned."""

    path: Path
    copy: str
    """Where its copy lies in a run folder."""
    sha256: str
    stamp: tuple[int, ...]
    """Its inode, size and modification time, which reveal a change without a second hashing."""

    def check_unchanged(self) -> None:
        """Results must not be stored under the hash of contents that they did not come from."""
        if not self.path.exists() or _stamp(self.path) != self.stamp:
            raise InputError(f"{self.path} changed during the run. Run the command again.")

    def copy_into(self, folder: Path) -> None:
        (folder / self.copy).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self.path, folder / self.copy)
        self.check_unchanged()


def open_inputs(paths: Iterable[Path]) -> dict[Path, Input]:
    """Hash each distinct file, and choose the name of its copy."""
    inputs = {}
    for path, name in short_names(dict.fromkeys(paths)).items():
        if not path.is_file():
            raise InputError(f"A run folder records its inputs, so save {path} as a file first.")
        try:
            stamp = _stamp(path)
            inputs[path] = Input(path, f"inputs/{name}", digest(path), stamp)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    return inputs


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
