"""`bayesind example`: a config and data to start from."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from bayesind.errors import InputError, listing
from bayesind.tables.files import read_bytes, replacing


def example(folder: Annotated[Path, Argument(metavar="DIR", help="Where to write them.")]) -> None:
    """Write a starter config and its data."""
    from bayesind.examples import FOLDER

    folder = folder.expanduser()
    sources = (path for path in sorted(FOLDER.rglob("*")) if path.is_file())
    contents = {
        folder / path.relative_to(FOLDER): path.read_bytes()
        for path in sources
        if path.suffix not in (".py", ".pyc", ".pyi")
    }
    there = [path for path in contents if os.path.lexists(path)]
    if changed := [path for path in there if read_bytes(path) != contents[path]]:
        raise InputError(
            f"Your own {listing(changed)} would be replaced, so nothing was written. "
            "Name another folder."
        )
    for path in contents.keys() - there:
        with replacing(path) as scratch:
            scratch.write_bytes(contents[path])
    config = shlex.quote(str(folder / "quickstart.toml"))
    print(f"The examples are in {folder}. Next: bayesind run {config}", file=sys.stderr)
