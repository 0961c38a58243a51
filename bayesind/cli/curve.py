"""`bayesind curve`: points in, the posterior over polynomial degrees out."""

import contextlib
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bayesind.cli.options import (
    Criterion,
    Declarations,
    Device,
    Logs,
    Out,
    Overrides,
    Weights,
    declared,
)
from bayesind.cli.output import run_and_show
from bayesind.errors import check_integer


def curve(
    data: Annotated[Path, Argument(metavar="DATA", help="A table with a row per point.")],
    x: Annotated[
        str | None,
        Option("--x", metavar="COLUMN", help="By default x, or the first of two columns."),
    ] = None,
    y: Annotated[
        str | None,
        Option("--y", metavar="COLUMN", help="By default y, or the second of two columns."),
    ] = None,
    max_degree: Annotated[
        int | None,
        Option(
            metavar="K", help="Compare degrees 0 to K.  [default: 20, as far as the data allow]"
        ),
    ] = None,
    criterion: Criterion = None,
    weights: Weights = None,
    log: Logs = None,
    predict: Annotated[
        list[str] | None,
        Option(metavar="X", help="Predict y at this number or date; may be repeated."),
    ] = None,
    declarations: Declarations = None,
    overrides: Overrides = None,
    device: Device = None,
    out: Out = None,
) -> None:
    """Choose among polynomial curves (Bandyopadhyay, Boik & Basu 1996)."""
    from bayesind.curves.polynomials.degrees import MOST_DEGREE
    from bayesind.runner.config.reading import parse_overrides

    file = declared(data, parse_overrides(declarations, "--declare"))
    settings: dict[str, Any] = {"data": file, "x": x, "y": y, "criterion": criterion}
    settings |= {"weights": weights, "log": log or None, "predict": predict or None}
    if predict:
        with contextlib.suppress(ValueError):  # dates stay text
            settings["predict"] = list(map(float, predict))
    if max_degree is not None:
        check_integer("--max-degree", max_degree, 1, MOST_DEGREE)
        settings["degrees"] = list(range(max_degree + 1))
    run_and_show("curve", parse_overrides(overrides, device=device, **settings), out)
