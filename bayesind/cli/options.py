"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Out = Annotated[
    Path | None,
    Option(metavar="PATH", help="A .csv, .tsv, .xlsx or .parquet file, or a run folder."),
]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Set any key of a config.")
]
Device = Annotated[
    str | None,
    Option(metavar="D", help="cpu, gpu, or one such as gpu:0. [default: the best that JAX finds]"),
]
