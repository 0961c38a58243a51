"""The command line: it parses options, calls the library and prints.

Commands import the library inside their bodies, so that `--help` loads neither JAX nor pydantic.
"""

import atexit
import gc
import sys
import warnings

import typer

from bayesind.cli.curve import curve
from bayesind.cli.evaluate import evaluate
from bayesind.cli.example import example
from bayesind.cli.output import exit_with
from bayesind.cli.overhypothesis import overhypothesis
from bayesind.cli.run import overlay, profile, run
from bayesind.cli.terms import terms
from bayesind.errors import ClusterError, InputError

app = typer.Typer(
    help="Exact, fast Bayesian induction over large hypothesis spaces.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (example, run, evaluate, overhypothesis, curve, terms, profile, overlay):
    app.command()(command)


def main() -> None:
    """Run the command line. Bad input exits with status 2, and a broken cluster with status 1."""
    # Imports make a great many lasting objects. Searching them for garbage, while they are made and
    # again at exit, would slow a small command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app(prog_name="bayesind")
    except (InputError, ClusterError) as error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
        exit_with(2 if isinstance(error, InputError) else 1)
