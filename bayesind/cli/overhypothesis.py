"""`bayesind overhypothesis`: counts in, what they teach about groups out."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bayesind.cli.options import Declarations, Device, Out, Overrides, declared
from bayesind.cli.output import run_and_show
from bayesind.errors import InputError


def overhypothesis(
    counts: Annotated[
        list[Path],
        Argument(help="A table of groups by values, or one such file for each dimension."),
    ],
    observations: Annotated[
        bool,
        Option("--observations", help="The file has a row per object and a column per dimension."),
    ] = False,
    group: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="The column that names the groups; may be repeated."),
    ] = None,
    values: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column of observations to use; may be repeated."),
    ] = None,
    count: Annotated[
        str | None, Option(metavar="COLUMN", help="How many objects each observation stands for.")
    ] = None,
    successes: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Each group's successes, with --trials.")
    ] = None,
    trials: Annotated[
        str | None, Option(metavar="COLUMN", help="Each group's number of trials.")
    ] = None,
    kinds: Annotated[bool, Option("--kinds", help="Also learn which groups are alike.")] = False,
    theta: Annotated[
        bool, Option("--theta", help="Also give each group's rates, with intervals.")
    ] = False,
    new: Annotated[
        Path | None, Option(metavar="FILE", help="Groups to score, predict and classify.")
    ] = None,
    method: Annotated[
        str | None,
        Option(metavar="M", help="auto, exact or nuts; with --kinds, also enumerate or gibbs."),
    ] = None,
    rate: Annotated[
        float | None, Option(help="The rate of an exponential prior on alpha.  [default: learned]")
    ] = None,
    seed: Annotated[int | None, Option(help="The samplers' seed.  [default: 0]")] = None,
    declarations: Declarations = None,
    overrides: Overrides = None,
    device: Device = None,
    out: Out = None,
) -> None:
    """Learn overhypotheses, or ontological kinds, from counts."""
    from bayesind.runner.config.reading import parse_overrides

    of_files = parse_overrides(declarations, "--declare")
    by_dimension = {path.stem: declared(path, of_files) for path in counts}
    observations = observations or bool(count or values)
    if observations and len(counts) > 1:
        raise InputError("--observations takes one file. Give it a column for each dimension.")
    if len(by_dimension) < len(counts):
        raise InputError("Dimensions are named after their files. Give each file its own name.")
    files = by_dimension if len(counts) > 1 else by_dimension[counts[0].stem]
    settings = {"observations" if observations else "counts": files, "group": group or None}
    columns = {"values": values or None, "count": count, "successes": successes or None}
    options: dict[str, Any] = {"kinds": kinds or None, "method": method, "rate": rate, "seed": seed}
    options |= {"theta": theta or None, "new": new and declared(new, of_files)}
    given = parse_overrides(
        overrides, device=device, trials=trials, **settings, **columns, **options
    )
    run_and_show("overhypothesis", given, out)
