"""Running one config in several processes: all compute each cell, and process 0 alone writes."""

import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from bayesind.compute.devices import in_cluster
from bayesind.errors import ClusterError, InputError
from bayesind.runner.config.sweep import Cell, Plan
from bayesind.runner.job import Outcome, run_job
from bayesind.runner.reuse import reusing

DONE, FAILED = -1, -2


def is_follower() -> bool:
    return in_cluster() and sys.modules["jax"].process_index() != 0


class Lead:
    """Process 0, which tells the others each cell that its folder lacks. It may be alone."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._listening = plan, True
        self._numbers = {cell.key: at for at, cell in enumerate(plan.cells)}

    def run(self, cell: Cell) -> Outcome:
        # If the job fails, the others fail in it too or lose touch; they await no further word.
        self._listening = False
        if in_cluster():
            _exchange(self._plan, self._numbers[cell.key])
        outcome = run_job(cell.job)
        self._listening = True
        return outcome

    def dismiss(self, step: int) -> None:
        if self._listening and in_cluster():
            _exchange(self._plan, step)


@contextmanager
def leading(plan: Plan) -> Iterator[Lead]:
    lead = Lead(plan)
    try:
        yield lead
    except InputError:
        lead.dismiss(FAILED)
        raise
    lead.dismiss(DONE)


def follow(plan: Plan) -> None:
    with reusing():
        while (step := _exchange(plan, DONE)) >= 0:
            run_job(plan.cells[step].job)
    if step == FAILED:
        raise ClusterError("Process 0 has stopped, and its message says why.")


def _exchange(plan: Plan, step: int) -> int:
    """Process 0's next step: a cell's number, `DONE` or `FAILED`."""
    from bayesind.compute.cluster import from_all

    steps, identities = from_all(np.array([step, zlib.crc32(plan.identity.encode())])).T
    if steps[0] != FAILED and len(set(identities)) > 1:
        raise InputError("The processes differ in config, input files or version. Make them alike.")
    return int(steps[0])
