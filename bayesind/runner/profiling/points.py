"""One point of a profile: whether to try it, and what came of it."""

import json
import math
import os
import subprocess
import sys
from typing import Any

from bayesind.errors import InputError
from bayesind.runner.profiling.workloads import Sizes, cost

TIMES = ("compile_seconds", "seconds", "fastest_seconds", "slowest_seconds")
MEASURED = (*TIMES, "repeats", "host_mib", "device_mib", "error")
LIMITS_SECONDS = 300


def measure_limits(device: str | None) -> dict[str, Any]:
    """The device's name and its peak rates of arithmetic and of reading memory."""
    limits = _in_subprocess({"device": device}, LIMITS_SECONDS)
    if "reason" in limits:
        raise InputError(limits["reason"])
    return limits


def measure_point(
    workload: str, sizes: Sizes, limits: dict[str, Any], time_limit: float, **request: Any
) -> dict[str, Any]:
    """Measure one point in a subprocess, and return its row of the table of points.

    The roofline model (Williams, Waterman & Patterson 2009) gives a least possible time: the longer
    of the times for the arithmetic and for the memory traffic, each at its peak rate. A point that
    could not finish in time, or would not fit in memory, is skipped without being tried.
    """
    work = cost(workload, sizes)
    least_seconds = {
        "arithmetic": work.operations / limits["operations_per_second"],
        "memory": work.traffic / limits["bytes_per_second"],
    }
    bound = max(least_seconds, key=least_seconds.__getitem__)
    needed = work.memory / 2**30
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    if needed > 0.8 * memory:
        found = _skipped(f"It needs about {needed:,.0f} GiB, of {memory:,.0f} GiB here.")
    elif (least := 2 * least_seconds[bound]) > time_limit:
        found = _skipped(f"Two runs need {least:,.3g} s or more; time_limit is {time_limit:g} s.")
    else:
        request |= {"workload": workload, "sizes": sizes, "time_limit": time_limit}
        found = _in_subprocess(request, time_limit)
    measured = {name: float(found.get(name, math.nan)) for name in MEASURED}
    return {
        "status": found["status"],
        **measured,
        "per_second": work.items / measured["seconds"],
        "unit": work.unit,
        "bound": bound,
        "share_of_limit": least_seconds[bound] / measured["seconds"],
        "reason": found.get("reason", ""),
    }


def _in_subprocess(request: dict[str, Any], time_limit: float) -> dict[str, Any]:
    """Send a request to `measuring.py` and return its findings, or why there are none."""
    command = [sys.executable, "-P", "-m", "bayesind.runner.profiling.measuring"]
    uncached = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}  # compiling is timed too
    try:
        done = subprocess.run(
            command,
            env=uncached,
            input=json.dumps(request),
            capture_output=True,
            text=True,
            timeout=time_limit,
        )
    except subprocess.TimeoutExpired:
        return _skipped(f"It was stopped at time_limit, {time_limit:g} s.")
    if done.returncode:
        last = "".join(done.stderr.strip().splitlines()[-1:])[:300]
        reason = f"Its process ended with {done.returncode}. {last}".strip()
        return {"status": "failed", "reason": reason}
    return json.loads(done.stdout.splitlines()[-1])


def _skipped(reason: str) -> dict[str, Any]:
    return {"status": "skipped", "reason": reason}
