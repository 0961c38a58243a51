"""Reading text, and replacing a file whole or not at all."""

import math
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bayesind.errors import InputError

FilePath = str | os.PathLike[str]

MOST_TEXT_BYTES = 2**30


def read_bytes(path: FilePath, most: float = math.inf) -> bytes:
    try:
        file = Path(path).expanduser()
        if file.stat().st_size <= most:
            return file.read_bytes()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}. Check the path.") from None
    raise InputError(
        f"{path} is over {most / 2**20:,.0f} MiB, the limit for such a file. Split it."
    )


def read_text(path: FilePath) -> str:
    """The text of a file saved as UTF-8, UTF-16 or Windows-1252."""
    import charset_normalizer

    # The threshold is off: a table of symbols and numbers looks like noise to the detector.
    decoded = charset_normalizer.from_bytes(
        read_bytes(path, MOST_TEXT_BYTES), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10
    ).best()
    if decoded is None or "\0" in str(decoded):
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(decoded)


def real_path(path: FilePath) -> Path:
    """Where a path leads, through links and `..`, even after a folder that does not exist."""
    return Path(os.path.realpath(Path(path).expanduser()))


def file_identity(path: FilePath) -> tuple[int, int] | None:
    """A file's device and inode, which every path to it shares. None if there is no such file."""
    try:
        status = real_path(path).stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def same_file(one: FilePath, other: FilePath) -> bool:
    """Whether two paths lead to one existing file, however they are spelled."""
    identity = file_identity(one)
    return identity is not None and identity == file_identity(other)


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Give a scratch path that becomes `path` on success, so a failure leaves the old file."""
    target = real_path(path)
    scratch = target.with_name(f".{uuid.uuid4().hex}.partial{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is not a file. Name a file.")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only. Name another file.")
        try:
            yield scratch
            with suppress(FileNotFoundError):
                shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Check the folder and its free space."
        ) from None
