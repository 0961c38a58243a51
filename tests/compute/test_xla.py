"""XLA still knows each option and hint. An unknown hint would be ignored without a word."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from bayesind.compute import xla


@pytest.fixture(autouse=True)
def on_the_cpu():
    with jax.default_device(jax.devices("cpu")[0]):
        yield


def loop(x):
    return jax.lax.fori_loop(0, 10, lambda _, x: jnp.sin(x) + x.sum(), x)


def test_an_unknown_option_is_refused():
    with pytest.raises(jax.errors.JaxRuntimeError, match="xla_cpu_no_such_option"):
        jax.jit(loop, compiler_options={"xla_cpu_no_such_option": True})(np.ones(3))


@pytest.mark.parametrize("jit", [xla.jit_kernel, xla.jit_loop, xla.jit_around_single_kernel])
def test_the_options_are_accepted_and_change_no_result(jit):
    np.testing.assert_allclose(jit(loop)(np.ones(3)), loop(np.ones(3)), rtol=1e-6)


def compiled_text(function, size):
    return xla.jit_around_single_kernel(function).lower(np.ones(size)).compile().as_text()


def test_xla_still_marks_a_single_kernel_as_we_do():
    assert 'xla_cpu_small_call="true"' in compiled_text(loop, 2)


def test_the_hint_reaches_the_compiled_code_of_a_loop_that_xla_would_not_mark():
    def hinted(x):
        return xla.as_single_kernel(loop, x)

    assert "xla_cpu_small_call" not in compiled_text(loop, 5000)
    assert 'xla_cpu_small_call="true"' in compiled_text(hinted, 5000)
    np.testing.assert_allclose(jax.jit(hinted)(np.ones(5)), loop(np.ones(5)), rtol=1e-6)


def test_a_kernels_own_options_reach_the_compiler():
    def gathered(table, rows):
        return (table[rows] * table[rows + 1]).sum(axis=1)

    given = np.ones((2**14, 64), np.float32), np.zeros(2**12, np.int32)
    marked = xla.with_options(xla.ONE_CORE, xla.FUSED_SUMS)(lambda *given: gathered(*given))
    own, plain = (xla.jit_kernel(f).lower(*given).compile().as_text() for f in (marked, gathered))
    assert "ynn" in plain and "ynn" not in own
    assert '"outer_dimension_partitions":["' not in own
