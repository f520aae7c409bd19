"""Arguments into a compiled function, results out of it, and which calls compile again."""

import gc
import inspect
import sys
import traceback
import weakref

import numpy as np
import pytest

import eddy
from compare import assert_same
from eddy import _core

ENGINES = pytest.mark.parametrize("engine", ["vm", "native"])


def unaligned(values):
    array = np.zeros(values.nbytes + 1, np.uint8)[1:].view(values.dtype).reshape(values.shape)
    array[...] = values
    return array


def packed_field(values):
    records = np.zeros(values.shape, [("tag", "u1"), ("value", values.dtype)])
    records["value"] = values
    return records["value"]


def packed_rows(values):
    records = np.zeros(len(values), [("tag", "u1"), ("row", values.dtype, values.shape[1])])
    records["row"] = values
    return records["row"]


LAYOUTS = {
    "dense": np.copy,
    "fortran": np.asfortranarray,
    "strided": lambda values: values.repeat(2, axis=1)[:, ::2],
    "reversed": lambda values: values[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
    "swapped": lambda values: values.astype(values.dtype.newbyteorder()),
    "swapped and reversed": lambda values: values.astype(values.dtype.newbyteorder())[::-1],
    "field": packed_field,
    "rows of a record": packed_rows,
}


def grid():
    return np.arange(12.0).reshape(3, 4)


def shift(target, source):
    for i in range(len(target)):
        target[i] = source[i] * 2 + 1
    return target, source[1:, ::-1], target + source


@ENGINES
def test_any_layout_is_read_stored_to_and_viewed(engine):
    compiled = eddy.jit(shift, engine=engine)
    for name, lay_out in LAYOUTS.items():
        for overlap in (False, True):
            outcomes = []
            for function in (compiled, shift):
                whole = lay_out(grid())
                target, source = whole[1:], (whole if overlap else lay_out(grid()))[:-1]
                same, view, fresh = function(target, source)
                assert same is target, name
                assert view.strides[1] == -source.strides[1], name
                view[0, 0] = -5
                outcomes.append((whole, source, view, fresh))
            assert_same(*outcomes, name)
    assert compiled.compilations <= 3


def test_a_store_before_a_failure_reaches_a_copied_argument():
    @eddy.jit(engine="vm")
    def store_twice(x, i):
        x[0] = 9
        x[i] = 9

    x = np.zeros(2, ">i4")
    with pytest.raises(IndexError):
        store_twice(x, 2)
    assert x.tolist() == [9, 0]


def test_one_memory_in_two_byte_orders_is_refused():
    x = grid()
    with pytest.raises(ValueError, match="pass a copy"):
        eddy.jit(shift, engine="vm")(x, x.view(">f8"))
    assert_same(x, grid())


@ENGINES
def test_empty_and_0d_arguments(engine):
    @eddy.jit(engine=engine)
    def bump(x):
        x += 1
        return x, x[...], x * 2

    for x in (np.array(3), unaligned(np.array(3)), np.zeros((0, 3)), np.zeros((2, 0), ">f8")):
        expected = np.asarray(x + 1)
        same, view, doubled = bump(x)
        assert same is x
        assert_same((x, view, doubled), (expected, expected, expected * 2))


@ENGINES
def test_read_only_arguments(engine):
    compiled, frozen = eddy.jit(shift, engine=engine), grid()
    frozen.flags.writeable = False
    assert not compiled(grid(), frozen)[1].flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        compiled(frozen, grid())
    assert_same(frozen, grid())


def test_results_keep_their_memory_alive_and_share_it():
    @eddy.jit(engine="vm")
    def views(x):
        y = x + 1
        return y, y[1], y, x[2]

    x = grid()
    argument = weakref.ref(x)
    y, row, again, last = views(x)
    assert again is y
    y[1] = 7
    del x, y, again, views
    gc.collect()
    assert row.tolist() == [7] * 4 and last.tolist() == [8, 9, 10, 11]
    row.flags.writeable = False
    row.flags.writeable = True
    del last
    assert argument() is None


def test_list_arguments_are_changed_in_place():
    builder = _core.Builder()
    vectors = _core.Type(_core.ARRAY, np.dtype(float), 1, 1)
    first, second = builder.parameter(vectors), builder.parameter(vectors)
    (item,) = builder.apply("list_get", [first, 0])
    builder.apply("list_append", [first, builder.operator("add", [item, 1])])
    module = builder.finish([second, *builder.apply("list_length", [second])])
    executable, x = _core.Executable(module, "vm", {}), np.zeros(2)
    items = [x]
    same, length = executable(items, items)
    assert same is items and length == 2
    assert items[0] is x and items[1].tolist() == [1, 1]
    with pytest.raises(TypeError, match=r"argument 1 must be list<f64\[\?\]>.* 0-d array"):
        executable(items, [np.array(1.0)])


@ENGINES
def test_failures_name_the_line(engine):
    def pick(x, i):
        if i < -5:
            raise KeyError(f"no {i}")
        return x[i]

    compiled, first = eddy.jit(pick, engine=engine), pick.__code__.co_firstlineno
    with pytest.raises(IndexError, match=rf"test_calls.py:{first + 3}: index 7 ") as failure:
        compiled(np.zeros(3), 7)
    assert traceback.extract_tb(failure.tb)[-1].line == "return x[i]"
    with pytest.raises(KeyError) as failure:
        compiled(np.zeros(3), -6)
    assert failure.value.args == ("no -6",)
    assert traceback.extract_tb(failure.tb)[-1].lineno == first + 2


@ENGINES
def test_print_goes_to_sys_stdout_in_order(engine, capsys, monkeypatch):
    @eddy.jit(engine=engine)
    def count(x):
        for i in range(2):
            print(i, x + i)

    print("before")
    count(np.arange(2))
    assert capsys.readouterr().out == "before\n0 [0 1]\n1 [1 2]\n"
    monkeypatch.setattr(sys, "stdout", object())
    with pytest.raises(AttributeError, match="write"):
        count(np.arange(2))


def test_a_template_cannot_reach_into_its_values():
    module = _core.parse('program(%x: int) {\n print %x "{0.__class__}"\n return\n}')
    with pytest.raises(eddy.FormatError):
        _core.Executable(module, "vm", {})(1)


def add(x, y):
    return x + y


def test_a_size_that_changed_stays_open():
    compiled = eddy.jit(add, engine="vm")
    counts = []
    for m, n in [(3, 3), (3, 3), (4, 4), (9, 9), (1, 1), (5, 1), (1, 6), (7, 7)]:
        x, y = np.arange(m * 2).reshape(m, 2), np.ones((n, 2), int)
        assert_same(compiled(x, y), x + y)
        counts.append(compiled.compilations)
    assert counts == [1, 1, 2, 2, 2, 3, 3, 3]


def test_a_function_compiles_a_few_times_at_most():
    compiled, shape = eddy.jit(add, engine="vm"), [2] * 8
    for axis in range(8):
        shape[axis] = 3 + axis % 2
        x = np.arange(np.prod(shape)).reshape(shape)
        for left, right in [(x, x), (x[::-1], x), (x, x[::-1])][: 1 + 2 * (axis > 5)]:
            assert_same(compiled(left, right), left + right)
    assert compiled.compilations == 6


def python_calls_during(call):
    names = []
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code.co_name))
    try:
        call()
    finally:
        sys.setprofile(None)
    return names[1:]


class Scaler:
    offset = 1.0

    def __init__(self):
        self.weights = {"scale": np.full(2, 2.0)}

    @eddy.jit(engine="vm")
    def apply(self, x, /, power=1, *, shift=0.0):
        return x * self.weights["scale"] * power + self.offset + shift, power


def test_a_later_call_runs_no_python():
    scaler, x = Scaler(), np.ones(2)
    scaler.apply(x)
    assert python_calls_during(lambda: scaler.apply(x, shift=2.0, power=3)) == []
    assert_same(scaler.apply(x, shift=2.0, power=3), (np.full(2, 9.0), 3))


def test_a_later_call_binds_as_python_does():
    scaler, x = Scaler(), np.ones(2)
    scaler.apply(x)
    assert list(inspect.signature(Scaler.apply).parameters) == ["self", "x", "power", "shift"]
    for args, kwargs in [
        ((), {}),
        ((), {"x": x}),
        ((x, 1, 0.0), {}),
        ((x, 1), {"power": 1}),
        ((x,), {"other": 1}),
    ]:
        with pytest.raises(TypeError):
            scaler.apply(*args, **kwargs)


def test_a_later_call_sees_what_changed(monkeypatch):
    scaler, x = Scaler(), np.ones(2)
    assert scaler.apply(x)[0][0] == 3
    scaler.weights["scale"] = np.full(2, 5)
    assert scaler.apply(x)[0][0] == 6
    monkeypatch.setattr(Scaler, "offset", 2.0)
    assert scaler.apply(x)[0][0] == 7
    scaler.offset = 3.0
    assert scaler.apply(x)[0][0] == 8


def test_a_compiled_function_can_be_collected():
    def make():
        @eddy.jit(engine="vm")
        def inner(x):
            return x + 1 if inner is not None else x

        inner(1)
        return weakref.ref(inner)

    reference = make()
    gc.collect()
    assert reference() is None
