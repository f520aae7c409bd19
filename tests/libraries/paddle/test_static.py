"""Static programs in Fluid's spelling: execution and control flow."""

import contextlib
import inspect

import numpy as np
import pytest
from eddy.paddle.fluid import layers

from eddy import paddle
from eddy.paddle import fluid

pytestmark = pytest.mark.usefixtures("fresh_programs")


def run(*fetches, **feed):
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(fluid.default_startup_program())
    return [np.asarray(each).tolist() for each in executor.run(feed=feed, fetch_list=fetches)]


def number(value, dtype="float32"):
    return layers.fill_constant([1], dtype, value)


def count(value):
    return number(value, "int64")


def line():
    return inspect.currentframe().f_back.f_lineno


def floats(*values):
    return np.array(values, "float32")


# ---- Executor ----


def test_programs_may_be_empty_and_grow():
    assert run() == []
    a = number(2)
    assert run(a) == [[2]]
    layers.increment(a, 3)
    assert run(a.name, a * a) == [[5], [25]]


def test_only_persistables_outlive_a_run():
    kept = layers.create_global_var([1], 10, "float32", persistable=True, name="kept")
    lost = layers.create_global_var([1], 10, "float32")
    layers.increment(kept), layers.increment(lost)
    executor, scope = fluid.Executor(), fluid.Scope()
    with pytest.raises(ValueError, match="kept has no value; run the startup"):
        executor.run(scope=scope)
    executor.run(fluid.default_startup_program(), scope=scope)
    for expected in (11, 12):
        assert np.ravel(executor.run(fetch_list=[kept, lost], scope=scope)).tolist() == [
            expected,
            11,
        ]
    assert scope.find_var(lost.name) is None and fluid.global_scope().find_var("kept") is None
    scope.find_var("kept").get_tensor().set(floats(0), fluid.CPUPlace())
    with fluid.scope_guard(scope):
        executor.run(fluid.CompiledProgram(fluid.default_main_program()))
    assert np.array(scope.find_var("kept").get_tensor()) == [1]


def test_feeds_are_checked_by_fluid_data_alone():
    strict, loose = fluid.data("strict", [None, 2]), layers.data("loose", [2])
    assert strict.shape == loose.shape == (-1, 2)
    assert run(loose, loose=np.arange(3)) == [[0, 1, 2]]
    with pytest.raises(ValueError, match="takes the shape"):
        run(strict, strict=floats([1, 2, 3]))
    with pytest.raises(ValueError, match="takes float32"):
        run(strict, strict=np.ones((1, 2)))
    with pytest.raises(ValueError, match="strict has no value; feed it"):
        run(strict)
    with pytest.warns(UserWarning, match="no variable 'other'"):
        run(other=floats(1))
    for wrong in ({"feed": [1]}, {"fetch_list": [3]}, {"program": "main"}):
        with pytest.raises(TypeError):
            fluid.Executor().run(**wrong)


def test_a_run_changes_no_feed_and_shares_no_memory():
    x, kept = fluid.data("x", [1]), layers.create_global_var([1], 0, "float32", True)
    layers.assign(layers.increment(x), kept)
    fed = floats(1)
    run(x=fed)
    fluid.Executor().run(feed={"x": fed}, fetch_list=[kept])[0][:] = 9
    assert fed == [1] and np.array(fluid.global_scope().find_var(kept.name).get_tensor()) == [2]


def test_an_error_at_run_time_names_its_line():
    x = fluid.data("x", [-1])
    at, _ = line(), x[5]
    with pytest.raises(IndexError, match=f"test_static.py:{at}"):
        run(x=floats(1, 2))


def test_old_scalars_and_casts():
    x = layers.ones([2, 2], "float32")
    assert layers.mean(x).shape == layers.reduce_sum(x).shape == [1]
    assert paddle.mean(x).shape == x[0, 0].shape == []
    assert (x + number(1, "float64")).dtype == paddle.float32
    assert run(count(3) * number(2.5), layers.elementwise_div(count(-7), count(2))) == [[6], [-3]]
    assert run(layers.elementwise_add(x, layers.assign(floats(1, 2)), axis=0)) == [[[2, 2], [3, 3]]]


def test_sizes_and_values_may_be_tensors():
    x = fluid.data("x", [-1, -1])
    made = layers.fill_constant([layers.shape(x)[1], 2], "int32", number(7))
    assert run(made, paddle.squeeze(x, 1), x=floats([1], [2])) == [[[7, 7]], [1, 2]]


def test_a_variable_has_no_truth():
    with pytest.raises(TypeError, match="branch with cond"):
        bool(number(1) > 0)


# ---- While, Switch and ConditionalBlock ----


@contextlib.contextmanager
def repeated(times):
    done = count(0)
    going = layers.less_than(done, count(times))
    with layers.While(going).block():
        yield
        layers.less_than(layers.increment(done), count(times), cond=going)


@contextlib.contextmanager
def only_if(condition):
    with layers.Switch() as switch, switch.case(condition):
        yield


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_reads_and_writes_through_fifty_blocks(engine, monkeypatch):
    monkeypatch.setenv("EDDY_ENGINE", engine)
    step, total = fluid.data("step", [1]), number(0)
    with contextlib.ExitStack() as blocks:
        for depth in range(25):
            blocks.enter_context(repeated(2 if depth % 8 == 0 else 1))
            blocks.enter_context(only_if(step > 0))
        layers.assign(total + step, total)
    assert run(total, step=floats(3)) == [[48]]
    assert run(total, step=floats(-3)) == [[0]]


def test_a_blocks_own_variables_are_invisible_outside():
    with repeated(1):
        at, inner = line(), number(1) + 1
    with pytest.raises(ValueError, match=f":{at}: .* belongs to a block that has closed"):
        inner + 1
    with pytest.raises(ValueError, match="outermost block"):
        run(inner)


def test_str_shows_the_nesting():
    total = number(0)
    with repeated(2), only_if(total < 5):
        layers.increment(total)
    indents = {
        text.split()[1]: len(text) - len(text.lstrip())
        for text in str(fluid.default_main_program()).splitlines()
        if text.lstrip().startswith("block")
    }
    assert indents == {"0": 0, "1": 4, "2": 8}


@pytest.mark.parametrize("make", [layers.While, lambda c: only_if(c).__enter__(), layers.cond])
def test_conditions_are_single_bools(make):
    for wrong in (True, number(1), layers.ones([2], "bool")):
        with pytest.raises(TypeError):
            make(wrong)


@contextlib.contextmanager
def bare():
    switch = fluid.switch()
    yield switch
    switch()


@contextlib.contextmanager
def scoped():
    switch = fluid.switch()
    with switch.scope():
        yield switch


@pytest.mark.parametrize("spelling", [layers.Switch, fluid.switch, bare, scoped])
def test_exactly_one_case_runs(spelling):
    a, taken = fluid.data("a", [1]), fluid.Var(0)
    later = fluid.larger(a, 100)
    with spelling() as switch:
        with switch.case(fluid.less_equal(a, 10)):
            layers.increment(taken, 1)
            layers.assign(np.array([True]), later)
        with switch.case(later):
            layers.increment(taken, 10)
        limit = fluid.Var(shape=[1], value=20) * 2
        with switch.case(fluid.larger(a, limit)):
            layers.increment(taken, 100)
        with switch.default_case():
            layers.increment(taken, 1000)
    assert [run(taken, a=floats(a))[0][0] for a in (10, 101, 41, 40)] == [1, 10, 100, 1000]


def test_work_between_cases_runs_only_if_no_case_has():
    x, out = fluid.data("x", [-1]), number(0)
    with layers.Switch() as switch:
        with switch.case(layers.shape(x) < 3):
            fluid.print("short")
        third = x[2:3] + x[2]
        with switch.case(third > 0):
            layers.assign(third, out)
    assert run(out, x=floats(1)) == [[0]] and run(out, x=floats(1, 2, 3)) == [[6]]


@pytest.mark.parametrize("spelling", [layers.Switch, bare])
@pytest.mark.parametrize("between", [lambda a: a + a, layers.increment, layers.Print])
def test_other_work_between_cases_names_its_line(spelling, between):
    a = number(1)
    with pytest.raises(ValueError, match="between cases") as caught, spelling() as switch:
        with switch.case(a > 0):
            pass
        at, _ = line(), between(a)
        with switch.case(a > 1):
            pass
    named = between.__code__.co_firstlineno if between.__name__ == "<lambda>" else at
    assert f"test_static.py:{named}:" in str(caught.value)


def test_a_value_from_between_cases_ends_with_the_switch():
    a = number(1)
    with layers.Switch() as switch:
        with switch.case(a > 0):
            pass
        at, b = line(), a + a
        with switch.case(b > 0):
            pass
    with pytest.raises(ValueError, match=f":{at}: .* between cases"):
        b + 1


def test_misuse_of_a_switch():
    holds = number(1) > 0
    with layers.Switch():
        pass
    with pytest.raises(ValueError, match="inside"), layers.Switch().case(holds):
        pass
    with pytest.raises(ValueError, match="follow a case"), layers.Switch() as s, s.default():
        pass
    with scoped() as switch:
        with switch.case(holds):
            pass
        with switch.default():
            pass
        with pytest.raises(ValueError, match="comes last"), switch.case(holds):
            pass
    with pytest.raises(ValueError, match="one scope"):
        switch.scope()


def test_code_after_a_bare_switch_is_ordinary():
    a, switch = number(1), fluid.switch()
    with switch.case(a > 0):
        layers.increment(a)
    assert run(a * 10) == [[20]]


def test_a_conditional_block_skips_empty_inputs():
    x, out = fluid.data("x", [-1]), layers.create_tensor("float32")
    with layers.control_flow.ConditionalBlock([x]).block():
        layers.assign(layers.reduce_max(x), out)
    assert run(out, x=floats(1, 4)) == [[4]] and run(x=floats()) == []
    with pytest.raises(ValueError, match="has no value"):
        run(out, x=floats())


# ---- Functions as blocks ----


def test_branches_may_differ_in_shape_rank_and_dtype():
    x = fluid.data("x", [1])
    out = layers.cond(x > 0, lambda: layers.ones([2, 1], "int32"), lambda: x / 2)
    assert run(out, out * 2, x=floats(1)) == [[[1], [1]], [[2], [2]]]
    assert run(out, out * 2, x=floats(-1)) == [[-0.5], [-1]]


def test_misuse_of_cond_case_and_switch_case():
    holds, one, index = number(1) > 0, lambda: number(1), count(0)
    assert layers.cond(holds, lambda: None) is None
    for other in (None, lambda: (one(), one()), lambda: "text"):
        with pytest.raises(ValueError, match="Incompatible return values of true_fn and false_fn"):
            layers.cond(holds, one, other)
    with pytest.raises(ValueError, match="twice"):
        layers.switch_case(index, [(1, one), (1, one)])
    for wrong in (
        lambda: layers.cond(holds, 1, one),
        lambda: layers.case(1),
        lambda: layers.case([[holds, one]]),
        lambda: layers.case([(1, one)]),
        lambda: layers.case([(holds, 1)]),
        lambda: layers.case([(holds, one)], 1),
        lambda: layers.switch_case(1, [one]),
        lambda: layers.switch_case(number(1), [one]),
        lambda: layers.switch_case(index, one),
        lambda: layers.switch_case(index, [(1.5, one)]),
        lambda: layers.switch_case(index, [one], 1),
    ):
        with pytest.raises(TypeError):
            wrong()


def test_while_loop_overwrites_its_variables_all_at_once():
    variables = [count(0), number(1), {"b": [number(2)]}]
    out = layers.while_loop(
        lambda i, *_: i < 3, lambda i, a, held: (i + 1, held["b"][0], {"b": [a]}), variables
    )
    assert out is variables and run(out[1], out[2]["b"][0]) == [[2], [1]]


def test_loop_variables_may_grow_and_be_the_same():
    x = number(1)
    grown, same = layers.while_loop(
        lambda a, _: layers.shape(a) < 4, lambda a, b: [layers.concat([a, a * 2]), b + 1], [x, x]
    )
    assert grown.shape == [-1] and run(grown, same) == [[1, 2, 2, 4], [3]]


def test_sizes_that_a_loop_keeps_are_known_within_it():
    def body(shape, pair):
        a, b = paddle.unbind(pair)
        return shape + 1, layers.stack([b, a + b])

    start = [layers.ones([2], "int32"), layers.ones([2, 1], "float32")]
    layers.while_loop(lambda shape, _: layers.ones(shape, "int32").sum() < 9, body, start)
    assert run(*start) == [[3, 3], [[2], [3]]]


def test_many_cases():
    branches = [lambda key=key: count(key * 2) for key in range(150)]
    assert run(layers.switch_case(fluid.data("i", [1], "int32"), branches), i=[140]) == [[280]]


def test_misuse_of_while_loop():
    i, small = count(0), lambda i: i < 3
    for arguments in ((1, abs, [i]), (small, 1, [i]), (small, abs, i), (abs, abs, [i])):
        with pytest.raises(TypeError):
            layers.while_loop(*arguments)
    for arguments in (
        (small, abs, []),
        (small, lambda i: [i, i], [i]),
        (small, lambda i: [[i]], [i]),
    ):
        with pytest.raises(ValueError):
            layers.while_loop(*arguments)


# ---- Arrays and rows ----


def test_arrays_grow_copy_and_hold_any_shapes():
    x = number(1)
    array = layers.array_write(x, count(2))
    layers.increment(x)
    layers.array_write(layers.ones([2, 2], "int32"), count(0), array)
    reads = [layers.array_read(array, count(at)) for at in (0, 2)]
    assert run(layers.array_length(array), *reads) == [[3], [[1, 1], [1, 1]], [1]]
    layers.array_read(array, count(1))
    with pytest.raises(IndexError, match="slot 1 of the array has not been written"):
        run()


def test_arrays_are_joined_and_fetched():
    array, at = layers.create_array("float32", [number(5)]), count(1)
    with repeated(2):
        layers.array_write(layers.array_read(array, at - 1) * 2, at, array)
        layers.increment(at)
    stacked = layers.stack(array, 1)
    assert stacked.shape == [1, -1]
    assert run(layers.concat(array), stacked, array) == [
        [5, 10, 20],
        [[5, 10, 20]],
        [[5], [10], [20]],
    ]


def test_misuse_of_arrays():
    array = layers.create_array("float32")
    for wrong in (
        lambda: layers.array_write(number(1), number(0, "int32"), array),
        lambda: layers.array_write(number(1), count(0), [1]),
        lambda: layers.array_read(number(1), count(0)),
        lambda: layers.array_length([1]),
        lambda: layers.increment([1]),
    ):
        with pytest.raises(TypeError):
            wrong()


@pytest.mark.parametrize("rows", [[3, -1, 2, -5], [1, 2], [-1]])
def test_if_else_merges_rows_in_order(rows):
    x = fluid.data("x", [-1, 1])
    x.stop_gradient = False
    choice = layers.IfElse(x > 0)
    with choice.true_block():
        part = choice.input(x)
        choice.output(part * 10 + layers.reduce_max(part) * 0)
    with choice.false_block():
        choice.output(-choice.input(x))
    (out,) = choice()
    fluid.backward.append_backward(layers.reduce_sum(out))
    values, slopes = run(out, x.grad_name, x=floats(*rows)[:, None])
    assert values == [[row * 10 if row > 0 else -row] for row in rows]
    assert slopes == [[10 if row > 0 else -1] for row in rows]


def test_misuse_of_if_else():
    x = fluid.data("x", [-1, 1])
    choice = layers.IfElse(x > 0)
    for wrong in (lambda: choice.input(x), lambda: choice.output(x), choice):
        with pytest.raises(ValueError):
            wrong()
    with choice.true_block():
        choice.output(choice.input(x))
        with pytest.raises(ValueError, match="outside its blocks"):
            choice()
    assert run(*choice(), x=floats([1], [-1])) == [[[1]]]
    with choice.false_block():
        choice.output(*[choice.input(x)] * 2)
    with pytest.raises(ValueError, match="equally many"):
        choice()


def test_static_rnn_and_its_gradient():
    x = fluid.data("x", [3, -1, 1])
    x.stop_gradient = False
    rnn = layers.StaticRNN()
    with rnn.step():
        row = rnn.step_input(x)
        before = rnn.memory(shape=[-1, 1], batch_ref=row, init_value=1.0)
        after = before * 2 + row
        rnn.update_memory(before, after)
        rnn.output(after, before)
    afters, befores = rnn()
    assert afters.shape == [3, -1, 1]
    fluid.backward.append_backward(layers.reduce_sum(afters))
    found = run(afters, befores, x.grad_name, x=floats(1, 2, 3).reshape(3, 1, 1))
    assert np.reshape(found, (3, 3)).tolist() == [[3, 8, 19], [1, 3, 8], [7, 3, 1]]


def test_misuse_of_static_rnn():
    x, rnn = layers.ones([3, 1], "float32"), layers.StaticRNN()
    for wrong in (lambda: rnn.step_input(x), lambda: rnn.memory(x), rnn):
        with pytest.raises(ValueError):
            wrong()
    with rnn.step():
        rnn.step_input(x)
        for wrong in (rnn.memory, lambda: rnn.step_input(layers.ones([2, 1], "float32"))):
            with pytest.raises(ValueError):
                wrong()
    with pytest.raises(ValueError, match="no output"):
        rnn()
    rnn = layers.StaticRNN()
    with pytest.raises(AssertionError, match="never updated"), rnn.step():
        rnn.output(rnn.step_input(x) + rnn.memory(x))


# ---- Print and Assert ----


def test_print_shows_a_variable_whenever_it_runs(capsys):
    x = layers.fill_constant([2, 2], "int64", 7)
    with repeated(3):
        layers.Print(x, message="a {brace}")
    run()
    assert capsys.readouterr().out == 3 * (
        f"Variable: {x.name}\n  - message: a {{brace}}\n  - lod: {{}}\n  - place: CPUPlace\n"
        "  - shape: [2, 2]\n  - layout: NCHW\n  - dtype: long\n  - data: [7 7 7 7]\n"
    )


BRIEF = {f"print_tensor_{part}": False for part in ("name", "type", "shape", "layout", "lod")}


def shown(capsys):
    return [text[10:] for text in capsys.readouterr().out.splitlines() if "CPUPlace" not in text]


def test_print_options(capsys):
    x = layers.assign(floats(0.5, 1e10, 3))
    layers.Print(x, first_n=1, summarize=2, **BRIEF)
    layers.Print(x > 1, summarize=-1, **BRIEF)
    run(), run()
    assert shown(capsys) == ["[0.5 1e+10]", "[0 1 1]", "[0 1 1]"]
    with pytest.raises(TypeError):
        layers.Print(number(1, "uint8"))


@pytest.mark.parametrize(
    ("phase", "expected"), [("forward", ["[2]"]), ("backward", ["[5]"]), ("both", ["[2]", "[5]"])]
)
def test_print_phases(phase, expected, capsys):
    fluid.backward.append_backward(layers.Print(number(2), print_phase=phase, **BRIEF) * 5)
    run()
    assert shown(capsys) == expected


def test_assert(capsys):
    x = fluid.data("x", [1])
    layers.Assert(x > 0, [x])
    run(x=floats(1))
    assert not capsys.readouterr().out
    with pytest.raises(fluid.core.EnforceNotMet):
        run(x=floats(-4))
    assert "data: [-4]" in capsys.readouterr().out
