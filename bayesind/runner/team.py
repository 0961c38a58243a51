"""Running one config in a cluster of processes.

Every process takes part in computing every cell. Process 0 leads: it alone reads and writes the run
folder, and it sends the others the number of each cell that the folder lacks.
"""

import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from bayesind.compute.devices import in_cluster
from bayesind.errors import ClusterError, InputError
from bayesind.runner.config.sweep import Cell, Plan
from bayesind.runner.job import Outcome, run_job
from bayesind.runner.reuse import reusing

RunCell = Callable[[Cell], Outcome]
DONE, FAILED = -1, -2  # what process 0 sends in place of a cell's number when it stops


def is_follower() -> bool:
    """Whether this process is in a cluster and is not its process 0."""
    return in_cluster() and sys.modules["jax"].process_index() != 0


@contextmanager
def leading(plan: Plan) -> Iterator[RunCell]:
    """Give process 0 a function that runs a cell in every process, and release them at the end.

    Outside a cluster, the function simply runs the cell.
    """
    numbers = {cell.key: at for at, cell in enumerate(plan.cells)}
    others_waiting = in_cluster()

    def run_cell(cell: Cell) -> Outcome:
        nonlocal others_waiting
        # If the job fails, the others fail in it too or lose touch, and await no further message.
        others_waiting = False
        if in_cluster():
            _exchange(plan, numbers[cell.key])
        outcome = run_job(cell.job)
        others_waiting = in_cluster()
        return outcome

    try:
        yield run_cell
    except InputError:
        if others_waiting:
            _exchange(plan, FAILED)
        raise
    if others_waiting:
        _exchange(plan, DONE)


def follow(plan: Plan) -> None:
    """Run each cell whose number process 0 sends, until it says to stop."""
    with reusing():
        while (step := _exchange(plan, DONE)) >= 0:
            run_job(plan.cells[step].job)
    if step == FAILED:
        raise ClusterError("Process 0 has stopped, and its message says why.")


def _exchange(plan: Plan, step: int) -> int:
    """Send `step` and return process 0's: a cell's number, `DONE` or `FAILED`.

    All processes must call this together. They also compare checksums of their plans.
    """
    from bayesind.compute.cluster import from_all

    steps, identities = from_all(np.array([step, zlib.crc32(plan.identity.encode())])).T
    if steps[0] != FAILED and len(set(identities)) > 1:
        raise InputError("The processes differ in config, input files or version. Make them alike.")
    return int(steps[0])
