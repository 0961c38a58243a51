"""The arguments and options that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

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
Declarations = Annotated[
    list[str] | None,
    Option(
        "--declare",
        metavar="KEY=VALUE",
        help="Say what the data file holds: holds=distances, sheet=Data, separator=';', decimal=, "
        "missing=[-99], header_rows=3, footer_rows=1, columns.OLD=NEW and more.",
    ),
]
Criterion = Annotated[
    str | None,
    Option(
        metavar="C",
        help="hyper-g (the default), zellner-siow, g-prior, bic, aic, or the paper's "
        "max-likelihood and finite-tau.",
    ),
]
Weights = Annotated[
    str | None, Option(metavar="COLUMN", help="In proportion to 1 / the variance of the noise.")
]
Logs = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Fit this column's log; may be repeated.")
]


def declared(file: object, declarations: Mapping[str, Any]) -> Any:
    """A file as a config gives it: its name alone, or with what is declared of it."""
    return {**declarations, "file": file} if declarations else file
