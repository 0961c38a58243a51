"""Finding a public file: in the user's folder, in the cache, or at its pinned address."""

import os
from pathlib import Path

from bayesind.datasets.origins import ORIGINS
from bayesind.errors import InputError

HOST = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 20


class DownloadError(InputError):
    """A public file is not on this machine, and cannot be downloaded."""


def fetch(*names: str) -> list[Path]:
    """Local paths of the named files, which are keys of `ORIGINS`.

    A file that is neither in `BAYESIND_DATA` nor in the cache is downloaded. Every file is checked
    against its pinned checksum.
    """
    import pooch

    urls = {name: f"{HOST}/{ORIGINS[name].commit}/{ORIGINS[name].path}" for name in names}
    checksums = {name: ORIGINS[name].sha256 for name in names}
    chosen = os.environ.get("BAYESIND_DATA")
    cache = pooch.create(pooch.os_cache("bayesind"), "", registry=checksums, urls=urls)
    folder = Path(chosen).expanduser() if chosen else Path(cache.abspath)
    found = {name: folder / name for name in names if chosen and (folder / name).is_file()}
    for name, path in found.items():
        if pooch.file_hash(path) != checksums[name]:
            raise InputError(
                f"{path} is not the published file: its checksum differs. "
                f"Replace it with an unchanged copy of {urls[name]}"
            )
    try:
        for name in [name for name in names if name not in found]:
            download = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
            found[name] = Path(cache.fetch(name, downloader=download))
    except (OSError, ValueError) as error:
        why = "its checksum differs" if isinstance(error, ValueError) else str(error)[:200]
        steps = [f"  {urls[name]}\n    as {folder / name}" for name in names if name not in found]
        raise DownloadError(
            f"Cannot download {name} ({why}). Fetch these on any machine, and save each:\n"
            + "\n".join(steps)
            + "\nTo keep them elsewhere, name a folder with the same layout in BAYESIND_DATA."
        ) from None
    return [found[name] for name in names]
