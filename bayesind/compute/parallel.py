"""Sharing work among cores, devices and processes.

Results come back in order and to every process. So sums are taken in one order however the work
was shared, and all processes make the same choices afterwards.
"""

import collections
import functools
import itertools
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec, Sharding, SingleDeviceSharding

from bayesind.compute import cluster
from bayesind.compute.devices import Device, core_count, devices, local_devices, only
from bayesind.compute.sizes import CACHE
from bayesind.compute.xla import jit_kernel, options_of, with_options

Result = TypeVar("Result")
# Gives the arguments of item number i.
Item = Callable[[int], tuple[Any, ...]]


_worker = threading.local()
_compiled = functools.cache(jit_kernel)
# The copies of large arrays on other devices, by the identity of the original and where they are.
_copies: dict[tuple[int, Sharding], jax.Array] = {}


def lanes() -> int:
    """How many items are worked on at once."""
    if len(devices()) > 1:
        return len(devices())
    return core_count() if devices()[0].platform == "cpu" else 1


def in_threads(
    function: Callable[[int], Result], count: int, on: Sequence[Device] = ()
) -> Iterator[Result]:
    """Yield `function(0)`, `function(1)`, ..., computed in float64 by a pool of threads.

    The calls take turns on the devices `on`, which by default are all of this process's.

    XLA shares only large operations among cores. Work on pieces that fit a core's cache is up to
    twice as fast when each core has a piece of its own.
    """
    on = on or local_devices()

    def finished(index: int) -> Result:
        with jax.enable_x64(True), only((on[index % len(on)],)):
            return function(index)

    if count == 1 or hasattr(_worker, "busy"):  # a worker that waits on its own pool can deadlock
        yield from map(finished, range(count))
        return
    # Few are queued at a time, so that results do not pile up and Ctrl-C has little to wait for.
    ahead = 2 * (core_count() if on[0].platform == "cpu" else len(on))
    queued: collections.deque[Future[Result]] = collections.deque()
    try:
        for index in range(count):
            queued.append(_pool().submit(finished, index))
            if len(queued) == ahead:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
    finally:
        for future in queued:
            future.cancel()


def spread(
    kernel: Callable[..., Any], shared: tuple[Any, ...], item: Item, count: int
) -> Iterator[Any]:
    """Yield `kernel(*shared, *item(i))` for each i below `count`, using every device and process.

    The items must all have one shape, so that the kernel is compiled once.
    """
    if len(devices()) > 1 and count > 1:
        return _sharded(kernel, shared, item, count)
    device = local_devices()[0]
    if count > 2 or len(jax.local_devices()) > 1 or device.platform != "cpu":
        shared = jax.tree.map(lambda leaf: _placed(leaf, SingleDeviceSharding(device)), shared)
    return in_threads(
        lambda index: jax.device_get(_compiled(kernel)(*shared, *item(index))), count, [device]
    )


def deal(function: Callable[[int], Result], count: int, inputs: Any) -> Iterator[Result]:
    """`in_threads` over all processes, for work that makes choices on the host as it goes.

    Results are arrays of one shape. `inputs` are the arrays that all processes must agree on.
    """
    processes = len({device.process_index for device in devices()})
    if processes == 1:
        yield from in_threads(function, count)
        return
    cluster.check_same((inputs, count))
    mine = np.minimum(np.arange(0, count, processes) + jax.process_index(), count - 1).tolist()
    for turn, result in enumerate(in_threads(lambda turn: function(mine[turn]), len(mine))):
        yield from _unstacked(cluster.from_all(result), min(processes, count - turn * processes))


def _sharded(
    kernel: Callable[..., Any], shared: tuple[Any, ...], item: Item, count: int
) -> Iterator[Any]:
    """`spread` over several devices: `shard_map` gives each of them one item at a time."""
    mesh = Mesh(devices(), ("lane",))
    if mesh.is_multi_process:
        cluster.check_same(itertools.chain((shared, count), map(item, range(count))))

    def place(tree: Any, *axes: str) -> Any:
        sharding = NamedSharding(mesh, PartitionSpec(*axes))
        return jax.tree.map(lambda leaf: _placed(leaf, sharding), tree)

    shared = place(shared)
    for start in range(0, count, mesh.size):
        items = [item(min(start + lane, count - 1)) for lane in range(mesh.size)]
        stacked = place(jax.tree.map(lambda *leaves: np.stack(leaves), *items), "lane")
        with cluster.communicating():
            results = jax.device_get(_mapped(kernel, mesh)(shared, stacked))
        yield from _unstacked(results, min(mesh.size, count - start))


def _placed(value: Any, sharding: Sharding) -> jax.Array:
    """The value on these devices. A large JAX array, such as a stored table, is sent only once."""
    is_jax = isinstance(value, jax.Array)
    if is_jax and value.sharding.device_set == sharding.device_set and len(value.devices()) == 1:
        return value
    if (key := (id(value), sharding)) in _copies:
        return _copies[key]
    if len(sharding.device_set) == 1:
        copy = jax.device_put(value, sharding)
    else:
        whole = np.asarray(value)
        copy = jax.make_array_from_callback(whole.shape, sharding, whole.__getitem__)
    if is_jax and value.size >= CACHE:
        _copies[key] = copy
        weakref.finalize(value, _copies.pop, key, None)
    return copy


@functools.cache
def _mapped(kernel: Callable[..., Any], mesh: Mesh) -> Callable[..., Any]:
    """The kernel, compiled to run one item on each device and send every result to all."""

    def lane(shared: tuple[Any, ...], item: tuple[Any, ...]) -> Any:
        result = kernel(*shared, *jax.tree.map(lambda leaf: leaf[0], item))
        return jax.lax.all_gather(result, "lane")

    whole, split = PartitionSpec(), PartitionSpec("lane")
    mapped = jax.shard_map(
        lane, mesh=mesh, in_specs=(whole, split), out_specs=whole, check_vma=False
    )
    return jit_kernel(with_options(options_of(kernel))(mapped))


def _unstacked(results: Any, count: int) -> Iterator[Any]:
    for index in range(count):
        yield jax.tree.map(lambda leaf, index=index: leaf[index], results)


@functools.cache
def _pool() -> ThreadPoolExecutor:
    workers = max(core_count(), jax.local_device_count())
    return ThreadPoolExecutor(workers, "bayesind", lambda: setattr(_worker, "busy", True))
