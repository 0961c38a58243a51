"""A pytest plugin (`make check-cuda`): export each kernel for CUDA when it is first called."""

import functools

import jax

real_jit = jax.jit
exported = set()


def exporting_jit(function=None, **options):
    if function is None:
        return functools.partial(exporting_jit, **options)
    jitted = real_jit(function, **options)
    inner = getattr(function, "func", function)
    if not getattr(inner, "__module__", "").startswith("bayesind"):
        return jitted

    @functools.wraps(jitted)
    def call(*args, **kwargs):
        leaves = jax.tree.leaves((args, kwargs))
        key = inner.__module__, inner.__qualname__, tuple(type(arg).__name__ for arg in args)
        if key not in exported and not any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
            jax.export.export(jitted, platforms=["cuda"])(*args, **kwargs)
            exported.add(key)
        return jitted(*args, **kwargs)

    return call


jax.jit = exporting_jit
