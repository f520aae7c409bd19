"""The benchmarks' programs give NumPy's results."""

import pytest

import eddy
from programs import reloaded
from workloads import NAMES, PATHS, assert_close, expected, inputs, workload


@pytest.mark.parametrize("name", sorted(PATHS))
def test_native(name):
    compiled = eddy.jit(workload(name).run, engine="native")
    assert_close(compiled(*inputs(name, 0)), expected(name, 0))


@pytest.mark.parametrize("name", NAMES)
def test_vm_after_saving_with_other_inputs(name):
    program = reloaded(workload(name).run, inputs(name, 1), "vm")
    assert_close(program(*inputs(name, 0)), expected(name, 0))
