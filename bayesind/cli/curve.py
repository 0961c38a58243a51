"""`bayesind curve`: points in, the posterior over polynomial degrees out."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bayesind.cli.options import Declarations, Device, Out, Overrides, declared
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
        int | None, Option(metavar="K", help="Compare degrees 1 to K.  [default: 3]")
    ] = None,
    criterion: Annotated[
        str | None,
        Option(
            metavar="C",
            help="hyper-g (the default), zellner-siow, g-prior, bic, aic, or the paper's "
            "max-likelihood and finite-tau.",
        ),
    ] = None,
    predict: Annotated[
        list[float] | None, Option(metavar="X", help="Predict y at this x; may be repeated.")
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
    settings = {"data": file, "x": x, "y": y, "criterion": criterion, "predict": predict or None}
    if max_degree is not None:
        check_integer("--max-degree", max_degree, 1, MOST_DEGREE)
        settings["degrees"] = list(range(1, max_degree + 1))
    run_and_show("curve", parse_overrides(overrides, device=device, **settings), out)
