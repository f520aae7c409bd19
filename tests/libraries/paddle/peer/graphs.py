"""Static programs over the data x [3, 4] and v [4]. Each returns what to fetch."""

import paddle
from paddle.static.nn import case, cond, switch_case


def _loop(condition, body, values):
    """Eagerly it is Python's loop, since Paddle's own overwrites what its gradients need."""
    if not paddle.in_dynamic_mode():
        return paddle.static.nn.while_loop(condition, body, values)
    while condition(*values):
        values = body(*values)
    return values


def _count(value):
    return paddle.full([1], value, "int64")


def cond_true(x, v):
    return cond(x.abs().sum() > 0, lambda: x * v, lambda: x + v)


def cond_false(x, v):
    return cond(x.abs().sum() < 0, lambda: x * v, lambda: x.exp() + v)


def cond_of_tuples(x, v):
    return cond(v.sum() < 100, lambda: (x * 2, v * v), lambda: (x, v + 1))


def cond_of_lists(x, v):
    return cond(v.sum() > 100, lambda: [x * 2, [v * v]], lambda: [x * v, [v + 1]])


def cond_of_shapes(x, v):
    return cond(v.sum() > 100, lambda: x[:1] * v, lambda: x[1:] * v)


def cond_of_numbers(x, v):
    return x * cond(v.sum() > 100, lambda: 1, lambda: 2).astype("float32") + v


def cond_in_cond(x, v):
    def inner():
        return cond(v[0] > v[1], lambda: x / (v * v + 1), lambda: x * x * v)

    return cond(x.sum() < 100, inner, lambda: x)


def case_second(x, v):
    total = v.abs().sum()
    return case([(total < 0, lambda: x), (total > 0, lambda: x * v)], lambda: -x)


def case_default(x, v):
    total = v.abs().sum()
    return case([(total < 0, lambda: x), (total > 100, lambda: x + v)], lambda: x * total)


def case_falls_on_last(x, v):
    total = v.abs().sum()
    return case([(total < 0, lambda: x), (total > 100, lambda: x * v)])


def switch_by_dict(x, v):
    return switch_case(_count(4), {1: lambda: x, 4: lambda: x * v, 7: lambda: x + v})


def switch_by_list(x, v):
    return switch_case(_count(1), [lambda: x, lambda: x - v * v], lambda: x + v)


def switch_falls_on_largest(x, v):
    return switch_case(_count(3), [(9, lambda: x * v), (2, lambda: x)])


def counted_loop(x, v):
    return _loop(lambda i, y: i < 4, lambda i, y: [i + 1, paddle.tanh(y) * v], [_count(0), x])


def loop_without_trips(x, v):
    return _loop(lambda i, y: i < 0, lambda i, y: [i + 1, y * v], [_count(0), x * v])


def loop_until_small(x, v):
    return _loop(lambda y: y.abs().max() > 0.1, lambda y: [y * 0.5], [x * v])


def loop_keeps_its_inputs(x, v):
    start = x * 1.5
    _, last = _loop(lambda i, y: i < 3, lambda i, y: [i + 1, y * v + start], [_count(0), start])
    return start, last


def loop_swaps(x, v):
    def body(i, a, b):
        return i + 1, b * 1.0, a * b

    return _loop(lambda i, a, b: i < 3, body, [_count(0), v * 1.0, x[0] * 1.0])


def loop_in_loop(x, v):
    def outer(i, y):
        _, z = _loop(lambda j, z: j <= i, lambda j, z: [j + 1, z * 0.9 + v], [_count(0), y])
        return i + 1, z

    return _loop(lambda i, y: i < 3, outer, [_count(0), x * 1.0])


def cond_in_loop(x, v):
    def body(i, y):
        return i + 1, cond(i % 2 == 0, lambda: y * v, lambda: y + v)

    return _loop(lambda i, y: i < 5, body, [_count(0), x * 1.0])


def loop_in_cond(x, v):
    return cond(v.sum() < 100, lambda: counted_loop(x, v)[1], lambda: x * 1.0)


def loop_of_a_dict(x, v):
    def body(i, held):
        return i + 1, {"a": held["a"] * v, "b": held["b"] + held["a"]}

    _, held = _loop(lambda i, held: i < 3, body, [_count(0), {"a": x * 1.0, "b": x * 2.0}])
    return held["a"], held["b"]


def loop_with_increment(x, v):
    def body(i, y):
        return paddle.increment(i), y + paddle.gather(v, i - 1)

    return _loop(lambda i, y: i < 3, body, [_count(0), x * 1.0])


def array_written_and_read(x, v):
    array = paddle.tensor.array_write(x * v, _count(0))
    paddle.tensor.array_write(x + v, _count(1), array)
    first, second = (paddle.tensor.array_read(array, _count(at)) for at in (0, 1))
    return first * second, x * paddle.cast(
        paddle.full([], paddle.tensor.array_length(array)), "float32"
    )


def array_in_loop(x, v):
    def body(i, array):
        paddle.tensor.array_write(paddle.tensor.array_read(array, i) * v, i + 1, array)
        return i + 1, array

    i, array = _loop(lambda i, _: i < 3, body, [_count(0), paddle.tensor.array_write(x, _count(0))])
    return paddle.tensor.array_read(array, i)


def dense_layers(x, v):
    weights = paddle.ParamAttr(initializer=paddle.nn.initializer.Constant(0.3))
    hidden = paddle.static.nn.fc(x * v, 5, weight_attr=weights, activation="tanh")
    return paddle.static.nn.fc(hidden, 2, weight_attr=weights)


def assigned(x, v):
    return paddle.assign(x) * paddle.assign(v)


def cond_after_cond(x, v):
    first = cond(v[0] > 0, lambda: x * v, lambda: x - v)
    return cond(first.sum() > 0, lambda: first * first, lambda: first.exp())


def cond_of_a_dict(x, v):
    found = cond(v.sum() < 100, lambda: {"a": x * v, "b": v * v}, lambda: {"a": x + v, "b": -v})
    return found["a"], found["b"]


def case_in_switch(x, v):
    def inner():
        return case([(v.sum() > 100, lambda: x + v), (v.sum() < 100, lambda: x * v)], lambda: -x)

    return switch_case(_count(0), [inner, lambda: x - v])


def switch_takes_default(x, v):
    return switch_case(paddle.full([1], 5, "int32"), {0: lambda: x + v}, lambda: x.sin() * v)


def row_stored(x, v):
    changed = paddle.scatter(x * 2, _count(1), (v * v).unsqueeze(0))
    return cond(changed.sum() < 100, lambda: changed * v, lambda: changed + v)


GRAPHS = {
    name: value
    for name, value in list(globals().items())
    if getattr(value, "__module__", None) == __name__ and not name.startswith("_")
}
