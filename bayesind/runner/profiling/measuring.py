"""The process that measures: it reads a request from stdin and prints its findings as JSON."""

import json
import platform
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bayesind.compute.devices import core_count, devices, local_devices, piece_bits, using
from bayesind.compute.parallel import in_threads, lanes
from bayesind.errors import InputError
from bayesind.runner.profiling.workloads import WORKLOADS, Sizes


def seconds(call: Callable[[], Any]) -> tuple[float, Any]:
    """Time a call until JAX has finished its work, and return the seconds and the result."""
    start = time.perf_counter()
    result = jax.block_until_ready(call())
    return time.perf_counter() - start, result


def point(
    workload: str, sizes: list[int], repeats: int, time_limit: float, trace: str | None
) -> dict[str, Any]:
    """Time one workload, check its answer and record its peak memory.

    The compilation time is estimated as the first run's time less the median of the later ones.
    """
    problem = WORKLOADS[workload](Sizes(*sizes))
    cold, answer = seconds(problem.solve)
    error = float(problem.error(answer))
    warm = [seconds(problem.solve)[0]]
    while len(warm) < repeats and cold + sum(warm) + warm[-1] < time_limit / 2:
        warm.append(seconds(problem.solve)[0])
    host_peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    device_peak = (local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use", np.nan)
    if trace:
        with jax.profiler.trace(trace):
            problem.solve()
    return {
        "status": "ok" if error <= problem.tolerance else "wrong",
        "compile_seconds": max(cold - np.median(warm), 0.0),
        "seconds": np.median(warm),
        "fastest_seconds": min(warm),
        "slowest_seconds": max(warm),
        "repeats": len(warm),
        "host_mib": host_peak / (2**20 if sys.platform == "darwin" else 2**10),
        "device_mib": device_peak / 2**20,
        "error": error,
    }


def limits() -> dict[str, Any]:
    """Measure the best float64 rates that XLA reaches here, for arithmetic and for memory.

    The first comes from a matrix product, and the second from a sum over a long array.
    """
    local, count = local_devices(), lanes()
    # Too large for a cache, and at most a quarter of an accelerator's memory.
    side, length = 2 ** (piece_bits() // 2 + 1), 2 ** (piece_bits() + 6)

    def rate(kernel: Callable[..., Any], shape: tuple[int, ...], work: float) -> float:
        arrays = [jnp.ones(shape, device=local[i % len(local)]) for i in range(count)]
        compiled = jax.jit(kernel)
        runs = [
            seconds(lambda: list(in_threads(lambda i: compiled(arrays[i]), count)))[0]
            for _ in range(6)
        ]
        return count * work / min(runs)

    name = local[0].device_kind
    if local[0].platform == "cpu":
        name = f"{core_count()} {platform.machine()} cores"
    return {
        "hardware": name if len(devices()) == 1 else f"{name}, {len(devices())} devices",
        "operations_per_second": rate(lambda x: (x @ x).max(), (side, side), 2.0 * side**3),
        "bytes_per_second": rate(jnp.sum, (length,), 8.0 * length),
    }


def main() -> None:
    request = json.load(sys.stdin)
    try:
        with jax.enable_x64(True), using(request.pop("device")):
            findings = point(**request) if request else limits()
    except InputError as error:
        findings = {"status": "skipped", "reason": str(error)}
    print(f"\n{json.dumps(findings)}")


if __name__ == "__main__":
    main()
