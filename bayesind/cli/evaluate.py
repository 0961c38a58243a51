"""`bayesind evaluate`: arguments in, their strengths out."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bayesind.cli.options import Declarations, Device, Out, declared
from bayesind.cli.output import run_and_show
from bayesind.errors import InputError, check_choice


def evaluate(
    arguments: Annotated[
        str,
        Argument(
            metavar="ARGUMENTS",
            help="A table of premises and conclusion, or one argument such as 'cow -> horse'.",
        ),
    ],
    prior: Annotated[
        str, Option(metavar="KIND", help="A constructor, such as pairwise, features or tree.")
    ],
    data: Annotated[str, Option(metavar="FILE", help="The constructor's first input.")],
    overrides: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Another of its parameters: rate=2."),
    ] = None,
    groups: Annotated[
        Path | None, Option(metavar="FILE", help="A table of group and category.")
    ] = None,
    sampling: Annotated[
        str, Option(metavar="S", help="weak, strong, or a number from 0 to 1.")
    ] = "weak",
    outliers: Annotated[
        float, Option(metavar="P", help="The probability that a positive premise is wrong.")
    ] = 0.0,
    general: Annotated[
        str, Option(metavar="G", help="Read a group conclusion as all, or as share.")
    ] = "all",
    declarations: Declarations = None,
    device: Device = None,
    out: Out = None,
) -> None:
    """Evaluate arguments under a prior (Heit 1998).

    --declare is about the --data file, unless its key starts with `arguments.` or `groups.`.
    """
    from bayesind.runner.config.reading import parse_overrides
    from bayesind.runner.jobs.priors import CONSTRUCTORS, first_input

    of_data = parse_overrides(declarations, "--declare")
    of_arguments, of_groups = of_data.pop("arguments", {}), of_data.pop("groups", {})
    if not (isinstance(of_arguments, dict) and isinstance(of_groups, dict)):
        raise InputError("--declare needs a key after the dot, as in arguments.sheet=Data.")
    if of_arguments and "->" in arguments:
        raise InputError("--declare arguments.KEY is about a file of arguments. Leave it out.")
    if of_groups and groups is None:
        raise InputError("--declare groups.KEY is about the file of --groups. Name that file.")
    kind = check_choice("--prior", prior, CONSTRUCTORS)
    given = {"kind": kind, first_input(kind): declared(data, of_data)}
    parameters = parse_overrides(overrides)
    for key in given.keys() & parameters.keys():
        raise InputError(f"--set {key} repeats --prior or --data. Leave it out.")
    for key in {"groups", "sampling", "outliers", "general", "device"} & parameters.keys():
        raise InputError(f"--set is for the prior's parameters. Use --{key}.")
    source = [arguments] if "->" in arguments else declared(arguments, of_arguments)
    options: dict[str, Any] = {
        "sampling": sampling,
        "outliers": outliers,
        "general": general,
        "device": device,
    }
    options["groups"] = declared(groups, of_groups)
    run_and_show("induction", {"arguments": source, "prior": given | parameters, **options}, out)
