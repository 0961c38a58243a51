"""Several processes, on one host or many, that run the same program and share its work."""

import ctypes
import math
import os
import re
import socket
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import jax
import numpy as np

from bayesind.errors import ClusterError, InputError, check_choice, check_integer

LAUNCHERS = ("slurm", "ompi", "mpi4py")
HEARTBEAT_SECONDS, JOIN_SECONDS = 30, 300


def join_cluster(
    coordinator: str | None = None,
    processes: int | None = None,
    process: int | None = None,
    launcher: str | None = None,
) -> None:
    """Join the other processes, before any other use of JAX. Then all must make the same calls.

    Args:
        coordinator: "host:port" of process 0, which listens on that address alone.
        processes: how many there are.
        process: which this one is, from 0.
        launcher: "slurm", "ompi" or "mpi4py", to take what is not given from there.
            Nothing is detected unless it is named.
    """
    if launcher is None:
        if None in (coordinator, processes, process):
            raise InputError("Give the coordinator, processes and process, or a launcher.")
    else:
        check_choice("launcher", launcher, LAUNCHERS)
    if processes is not None:
        processes = check_integer("processes", processes, 1)
    if process is not None:
        process = check_integer("process", process, 0, (processes or math.inf) - 1)
    if coordinator is not None:
        _host_and_port(coordinator)
    try:
        if not jax.distributed.is_initialized():
            _check_port(coordinator, processes, process, launcher)
        # The preemption service catches SIGTERM, so `kill` and `scancel` would not end the process.
        jax.config.update("jax_enable_preemption_service", False)
        jax.distributed.initialize(
            coordinator,
            processes,
            process,
            cluster_detection_method=launcher or "deactivate",
            initialization_timeout=JOIN_SECONDS,
            coordinator_bind_address=coordinator,
            heartbeat_timeout_seconds=HEARTBEAT_SECONDS,
        )
    except InputError:
        raise
    except (RuntimeError, ValueError, KeyError, ImportError) as error:
        raise InputError(
            f"Cannot join the cluster ({error}). Join once, before any other use of JAX, "
            "from a process that the named launcher started."
        ) from None
    _leave_on_errors()
    # The first exchange opens the connections, so make it while all are at the same point.
    from_all(np.zeros(1))


def leave(status: int) -> NoReturn:
    """End this process now. A normal exit waits for the others, which are waiting for this one."""
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)


def from_all(arrays: Any) -> Any:
    """Every process's arrays, stacked along a new first axis."""
    from jax.experimental.multihost_utils import process_allgather

    with jax.enable_x64(True), communicating():
        return process_allgather(arrays)


def check_same(inputs: Iterable[Any]) -> None:
    """Refuse to mix the results of processes that were given different inputs.

    Each process reduces its inputs to two numbers: a checksum of the integers, which must be equal,
    and a random projection of the floats, which may differ by rounding from host to host.
    """
    rng = np.random.default_rng(0)
    weights, total, checksum = rng.random(1021) + 1, 0.0, 0
    for flat in (np.ravel(leaf) for tree in inputs for leaf in jax.tree.leaves(tree)):
        if flat.dtype.kind in "biu":
            checksum = zlib.crc32(flat.data, checksum)
            continue
        for start in range(0, len(flat), 1024 * len(weights)):
            piece = flat[start : start + 1024 * len(weights)].astype(np.float64)
            # arcsinh shrinks huge and infinite entries, which would otherwise hide the others.
            shrunk = np.arcsinh(np.nan_to_num(piece))
            total += shrunk @ np.resize(weights, len(piece)) * rng.random()
    totals = from_all(np.array([total, checksum]))
    if not np.allclose(totals, totals[0], rtol=1e-12, atol=1e-9):
        raise InputError(
            "The processes were given different inputs. Give all the same files and seeds."
        )


@contextmanager
def communicating() -> Iterator[None]:
    """Wrap an exchange between processes, so that a lost process raises a `ClusterError`.

    Gloo, the library that carries the exchange, logs to stdout. That is sent to stderr meanwhile.
    """
    if not jax.distributed.is_initialized():
        yield
        return
    sys.stdout.flush()
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if not re.search("gloo|nccl|coordination", str(error), re.IGNORECASE):
            raise
        raise ClusterError(f"Lost touch with another process ({str(error)[-200:]}).") from None
    finally:
        ctypes.CDLL(None).fflush(None)  # Gloo's lines are still in C's buffer
        os.dup2(stdout, 1)
        os.close(stdout)


def _host_and_port(coordinator: str) -> tuple[str, int]:
    parts = re.fullmatch(r"\[?(.+?)\]?:([0-9]{1,5})", str(coordinator))
    if not parts or not 0 < int(parts[2]) < 2**16:
        raise InputError(f"coordinator must be host:port, such as node1:4000, not {coordinator!r}.")
    return parts[1], int(parts[2])


def _check_port(
    coordinator: str | None, processes: int | None, process: int | None, launcher: str | None
) -> None:
    """If this is process 0, check that it can listen on the coordinator's port.

    JAX crashes if it cannot listen, and silently shares a port that another cluster is using.
    """
    address = coordinator
    if launcher is not None:
        # JAX has no public way to ask what a launcher says before joining.
        from jax._src.clusters import ClusterEnv

        address, _, process, _ = ClusterEnv.auto_detect_unset_distributed_params(
            coordinator, processes, process, None, launcher, JOIN_SECONDS
        )
    if process != 0 or address is None:
        return
    host, port = _host_and_port(address)
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            # An address that the launcher chose is listened to on every interface.
            probe.bind((host if coordinator else "", port))
    except (OSError, TypeError) as error:
        raise InputError(
            f"Process 0 cannot listen on {address} ({error}). Name its host and a free port."
        ) from None


def _leave_on_errors() -> None:
    """Have an uncaught exception end this process at once, so that the others do not hang."""
    report = sys.excepthook

    def report_and_leave(*error: Any) -> None:
        report(*error)
        if not hasattr(sys, "ps1"):  # an interactive session goes on after an error
            leave(1)

    sys.excepthook = report_and_leave
