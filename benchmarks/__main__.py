"""Run benchmarks, print their tables and write them into docs/performance/."""

import argparse
import importlib

from benchmarks.harness import publish

# Each suite's CASES maps a name to a function that returns a Markdown table.
SUITES = (
    "induction",
    "overhypotheses",
    "curves",
    "terms",
    "runner",
    "devices",
    "interfaces",
    "xla",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", default=SUITES, help=f"SUITE or SUITE.CASE, of {SUITES}")
parser.add_argument("--print-only", action="store_true", help="leave the docs as they are")
options = parser.parse_args()

for name in options.names:
    suite, _, wanted = name.partition(".")
    cases = importlib.import_module(f"benchmarks.{suite}").CASES
    for case in [wanted] if wanted else cases:
        table = cases[case]()
        print(f"\n{suite}.{case}\n\n{table}", flush=True)
        if not options.print_only:
            publish(f"{suite}.{case}", table)
