"""Which devices do the work, and how much of it they take at a time.

JAX is imported only where it is asked something, as some routes never need it.
"""

import functools
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

from bayesind.errors import InputError

P = ParamSpec("P")
R = TypeVar("R")
Device = Any

# A core's cache holds about 2^18 numbers, and no accelerator is given more than 2^24 at a time.
CACHE_BITS = 18
MOST_BITS = 24

_chosen: ContextVar[tuple[Device, ...]] = ContextVar("devices", default=())


def parse_device(device: str) -> tuple[str, int | None]:
    """Split a name such as "gpu:1" into ("gpu", 1). The number is None if it gives none."""
    if not (named := re.fullmatch(r"(cpu|gpu)(?::([0-9]{1,6}))?", str(device))):
        raise InputError(f"device cannot be {device!r}. Use 'cpu', 'gpu', or one such as 'gpu:0'.")
    return named[1], int(named[2]) if named[2] else None


def find_devices(device: str) -> tuple[Device, ...]:
    """`cpu` and `gpu` mean all devices of that kind, in every process; `gpu:1` means one."""
    import jax

    kind, number = parse_device(device)
    try:
        found = jax.devices(kind) if number is None else jax.local_devices(backend=kind)
    except RuntimeError:
        raise InputError(
            f"device is {device!r}, but JAX finds no {kind.upper()}. For an NVIDIA card, run "
            'pip install "jax[cuda13]"; or else leave `device` out.'
        ) from None
    if number is not None and number >= len(found):
        raise InputError(f"There is no device {device!r}. Use a number below {len(found)}.")
    return tuple(found) if number is None else (found[number],)


@contextmanager
def using(device: str | None) -> Iterator[None]:
    """Within this context, work on the devices that a name asks for. None changes nothing."""
    with nullcontext() if device is None else only(find_devices(device)):
        yield


@contextmanager
def only(chosen: tuple[Device, ...]) -> Iterator[None]:
    """Within this context, work on exactly these devices."""
    import jax

    token = _chosen.set(chosen)
    try:
        with jax.default_device(local_devices()[0]):
            yield
    finally:
        _chosen.reset(token)


@contextmanager
def on_cpu_if(tiny_steps: bool) -> Iterator[None]:
    """Within this context, a loop of many tiny steps takes the CPU unless a device was named.

    On a GPU each step is launched from the host, which takes longer than the step's arithmetic.
    """
    import jax

    named = bool(_chosen.get()) or jax.default_device.value is not None
    processors = []
    if tiny_steps and not named and devices()[0].platform != "cpu":
        with suppress(RuntimeError):  # JAX_PLATFORMS may rule the CPU out
            processors = jax.local_devices(backend="cpu")
    with only((processors[0],)) if processors else nullcontext():
        yield


def on_device(function: Callable[P, R]) -> Callable[P, R]:
    """Run a public function on the device that its keyword `device` names."""

    @functools.wraps(function)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> R:
        with using(kwargs.get("device")):  # type: ignore[arg-type]
            return function(*args, **kwargs)

    return wrapped


def devices() -> tuple[Device, ...]:
    """The devices to work on, in all processes.

    They are those that `using` chose, or else the caller's `jax.default_device`, or else all of the
    best kind that JAX finds.
    """
    import jax

    if chosen := _chosen.get():
        return chosen
    default = jax.default_device.value
    return tuple(jax.devices(default)) if isinstance(default, str | None) else (default,)


def local_devices() -> list[Device]:
    import jax

    return [device for device in devices() if device.process_index == jax.process_index()]


def in_cluster() -> bool:
    """Whether this process has joined others. It does not import JAX, which a job may not need."""
    return "jax" in sys.modules and sys.modules["jax"].distributed.is_initialized()


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def piece_bits() -> int:
    """log2 of how many numbers a device should take at a time.

    A processor is fastest on what fits its cache. An accelerator wants as much as its memory
    allows, where the work on a piece can need 256 times the piece. All pieces have one size, so
    the smallest accelerator decides.
    """
    cards = (device.memory_stats() or {} for device in local_devices() if device.platform != "cpu")
    memory = min((card.get("bytes_limit", 0) for card in cards), default=0)
    return min(max(memory // (8 * 256), 2**CACHE_BITS).bit_length() - 1, MOST_BITS)
