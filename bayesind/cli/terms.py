"""`bayesind terms`: a table in, the probability that each column explains y out."""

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


def terms(
    data: Annotated[Path, Argument(metavar="DATA", help="A table with a row per observation.")],
    y: Annotated[
        str | None, Option("--y", metavar="COLUMN", help="The column to explain.  [default: y]")
    ] = None,
    terms: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="A column that may explain it; may be repeated.  [default: all the others]",
        ),
    ] = None,
    always: Annotated[
        list[str] | None, Option(metavar="TERM", help="A term of every model; may be repeated.")
    ] = None,
    categorical: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Numbers that are codes; may be repeated.")
    ] = None,
    degree: Annotated[
        int | None, Option(metavar="K", help="Offer powers up to K.  [default: 1]")
    ] = None,
    interactions: Annotated[
        bool, Option("--interactions", help="Offer the product of each two columns.")
    ] = False,
    criterion: Criterion = None,
    prior: Annotated[
        str | None, Option(metavar="P", help="beta-binomial (the default), uniform or simplicity.")
    ] = None,
    weights: Weights = None,
    log: Logs = None,
    method: Annotated[str | None, Option(metavar="M", help="auto, exact or gibbs.")] = None,
    seed: Annotated[int | None, Option(help="The sampler's seed.  [default: 0]")] = None,
    predict: Annotated[
        Path | None, Option(metavar="FILE", help="A table of rows for which to predict y.")
    ] = None,
    declarations: Declarations = None,
    overrides: Overrides = None,
    device: Device = None,
    out: Out = None,
) -> None:
    """Weigh the regressions on every subset of some terms."""
    from bayesind.runner.config.reading import parse_overrides

    file = declared(data, parse_overrides(declarations, "--declare"))
    lists = {"terms": terms, "always": always, "categorical": categorical, "log": log}
    settings: dict[str, Any] = {name: given or None for name, given in lists.items()}
    settings |= {"y": y, "degree": degree, "interactions": interactions or None, "weights": weights}
    settings |= {"criterion": criterion, "prior": prior, "method": method, "seed": seed}
    given = parse_overrides(overrides, data=file, predict=predict, device=device, **settings)
    run_and_show("terms", given, out)
