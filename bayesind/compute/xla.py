"""Every XLA option and hint that bayesind uses.

They change how code is compiled for a CPU, never what it computes. Each applies to one compiled
function, so the caller's own JAX code is not affected. docs/performance/xla.md has the measured
gain of each, and tests/compute/test_xla.py fails if JAX stops knowing one.
"""

from collections import ChainMap
from collections.abc import Callable
from typing import Any, TypeVar

import jax

from bayesind.compute.devices import local_devices

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# Use 512-bit vectors where the processor has them. XLA stops at 256 bits otherwise.
WIDE_VECTORS: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
# Leave only matrix products to the YNNPACK library. A sum that it takes cannot be fused with the
# loop that makes its terms.
FUSED_SUMS: dict[str, Any] = {
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT"
}
# Run each operation on one core, since each core is given a call of its own. XLA would otherwise
# share out even a small gather, if the array that it reads is large.
ONE_CORE: dict[str, Any] = {"xla_disable_hlo_passes": "cpu-parallel-task-assigner"}
# Look harder for loop variables that can be updated in place, and so need no copy at each step.
FEWER_COPIES: dict[str, Any] = {"xla_cpu_copy_insertion_use_region_analysis": True}
# XLA puts these marks on a loop that it finds small enough to compile as a single kernel.
SINGLE_KERNEL = {"xla_cpu_small_call": "true", "inlineable": "false"}
# XLA hands sums of over 4,096 numbers to the YNNPACK library, which a single kernel cannot call.
NO_LIBRARY_CALLS: dict[str, Any] = {"xla_cpu_experimental_ynn_fusion_type": ""}


def with_options(*options: dict[str, Any]) -> Callable[[Kernel], Kernel]:
    """Mark a kernel, before it is compiled, with options that would slow other kernels down."""

    def mark(function: Kernel) -> Kernel:
        vars(function)["xla_options"] = dict(ChainMap(*options))
        return function

    return mark


def options_of(function: Callable[..., Any]) -> dict[str, Any]:
    return getattr(function, "xla_options", {})


def jit_kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """`jax.jit` for a kernel that spends its time on arithmetic over long arrays."""
    return jax.jit(function, compiler_options=WIDE_VECTORS | options_of(function), **options)


def jit_loop(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """`jit_kernel` for a loop that carries several arrays from each step to the next."""
    return jax.jit(function, compiler_options=WIDE_VECTORS | FEWER_COPIES, **options)


def jit_around_single_kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """`jax.jit` for a function that calls `as_single_kernel`."""
    return jax.jit(function, compiler_options=NO_LIBRARY_CALLS | options_of(function), **options)


def as_single_kernel(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call `function` inside a jit, and have a CPU run the whole call as one kernel.

    A CPU otherwise dispatches each operation on its own, which for a loop of tiny operations takes
    longer than the arithmetic. The function must not sort, and must use each of its arguments:
    XLA cannot compile such a kernel otherwise. Outside a jit, this is a plain call.
    """
    from jax.experimental.xla_metadata import set_xla_metadata

    traced = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(arguments))
    if not traced or local_devices()[0].platform != "cpu":
        return function(*arguments)
    # Marking one result marks the call that produced it.
    (first, *others), structure = jax.tree.flatten(jax.jit(function)(*arguments))
    return jax.tree.unflatten(structure, [set_xla_metadata(first, **SINGLE_KERNEL), *others])
