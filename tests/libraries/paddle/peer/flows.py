"""Functions with control flow for to_static, of a matrix x [3, 4] and a vector v [4]."""

import paddle
import paddle.nn.functional as F


def branch_taken(x, v):
    if x.abs().sum() > 1:
        return x * v
    return x - v


def branch_not_taken(x, v):
    y = x
    if x.abs().sum() < 0:
        y = x * v
    else:
        y = y + v**2
    return y


def chain_of_elifs(x, v):
    m = v.abs().max()
    if m > 100:
        y = x
    elif m > 10:
        y = x * 2
    elif m > 0.1:
        y = x * m
    else:
        y = -x
    return y


def nested_branches(x, v):
    if x[0, 0] > x[1, 1]:
        y = x + v if v[0] > 0 else x - v
    elif v[1] > v[2]:
        y = x * v
    else:
        y = x / (v * v + 1)
    return y.sum(axis=0)


def halving(x, v):
    while x.abs().max() > 0.05:
        x = x / 2 * paddle.tanh(v)
    return x


def counted_while(x, v):
    i = paddle.zeros([], "int64")
    while i < 5:
        x = paddle.sin(x) + v
        i += 1
    return x, i


def range_of_a_tensor(x, v):
    for _ in range(paddle.argmax(v) + 2):
        x = x * 0.9 + v
    return x


def range_with_step(x, v):
    for i in range(paddle.shape(v)[0] - 1, -1, -2):
        x = x + v[i] * x
    return x


def rows_of_a_tensor(x, v):
    h = v
    for row in x:
        h = paddle.tanh(h * row + 0.1)
    return h


def enumerated_rows(x, v):
    total = paddle.zeros([4])
    for i, row in enumerate(x):
        total = total + row * v * (i + 1)
    return total


def nested_loops(x, v):
    total = paddle.zeros([])
    for i in range(paddle.shape(x)[0]):
        for j in range(paddle.shape(x)[1]):
            if x[i, j] > 0:
                total = total + x[i, j] * v[j]
    return total


def break_in_while(x, v):
    n = paddle.zeros([])
    while n < 50:
        x = x * 1.3 + v * 0.01
        n = n + 1
        if x.abs().sum() > 40:
            break
    return x, n


def continue_in_for(x, v):
    for i in range(paddle.shape(v)[0]):
        if v[i] < 0:
            continue
        x = x * v[i] + 1
    return x


def break_in_constant_range(x, v):
    for _ in range(100):
        x = x * 1.5 + v
        if x.abs().max() > 20:
            break
    return x


def return_in_loop(x, v):
    for i in range(paddle.shape(x)[0]):
        if (x[i] * v).sum() > 0:
            return x[i] * v
    return v


def return_in_endless_loop(x, v):
    while True:
        x = x * 0.5 + v * 0.001
        if x.abs().max() < 0.1:
            return x


def short_circuit_and(x, v):
    i = paddle.zeros([], "int64")
    while i < 4 and v[i] > -100:
        x = x + v[i] * x
        i = i + 1
    return x


def short_circuit_or(x, v):
    i = paddle.argmax(v) + 10
    if i > 3 or v[i] > 0:
        return x * v
    return x


def negation(x, v):
    if not (x.sum() > 100) and not (v.sum() > 100):
        x = x * v
    return x


def none_becomes_a_tensor(x, v):
    best = None
    for i in range(paddle.shape(x)[0]):
        row = x[i] * v
        if best is None or row.sum() > best.sum():
            best = row
    return best


def growing_variable(x, v):
    out = x[:1]
    while out.shape[0] < 6 and out.abs().sum() < 1000:
        out = paddle.concat([out, out[-1:] * v + out.mean(axis=0, keepdim=True)])
    return out, paddle.shape(out)


def branches_of_two_shapes(x, v):
    if v.sum() > 100:
        y = x[:1] * 2
    else:
        y = paddle.concat([x, x * v])
    return y.exp()


def branches_of_two_ranks(x, v):
    y = x * v if v.sum() > 100 else v * x[0]
    return y * y


def appended_and_stacked(x, v):
    parts = []
    for i in range(paddle.shape(x)[0]):
        v = v * x[i]
        parts.append(v)
    return paddle.stack(parts)


def appended_and_concatenated(x, v):
    x = paddle.assign(x)
    count = paddle.shape(x)[0]
    parts = []
    for _ in range(count):
        x = x + v
        parts.append(x)
    return paddle.concat(parts)[0]


def appended_in_a_branch(x, v):
    kept = [v]
    for i in range(paddle.shape(x)[0]):
        if x[i].sum() > 0:
            kept.append(x[i] * v)
    return paddle.stack(kept).prod(axis=0)


def popped(x, v):
    stack = [v]
    for i in range(paddle.shape(x)[0]):
        stack.append(x[i] * stack[-1])
    last = stack.pop()
    return last + stack[1]


def list_returned(x, v):
    parts = []
    for i in range(paddle.shape(x)[0]):
        parts.append(x[i] * v)
    return parts


def nested_lists(x, v):
    table = []
    for i in range(paddle.shape(x)[0]):
        row = []
        for j in range(i + 1):
            row.append(x[i, j] * v)
        table.append(row)
    return paddle.stack(table[-1]) + table[1][0]


def dict_of_tensors(x, v):
    cache = {"h": v, "n": paddle.zeros([])}
    while cache["n"] < 3:
        cache["h"] = cache["h"] * x.mean(axis=0)
        cache["n"] = cache["n"] + 1
    return cache["h"]


def stores_in_a_loop(x, v):
    out = paddle.zeros([3, 4])
    for i in range(paddle.shape(x)[0]):
        v = v * 0.5 + x[i]
        out[i] = v
    return out


def masked_store(x, v):
    y = x * v
    y[y < 0] = 0.5
    return y


def number_that_differs(x, v):
    scale = 2.0
    if x.sum() < 100:
        scale = 3.0
    return x * scale + v


def sum_from_zero(x, v):
    total = 0
    for row in x:
        total = total + row * v
    return total


def _step(h, row):
    return F.relu(h + row) if row.sum() > 0 else h * row


def calls_a_helper(x, v):
    for i in range(paddle.shape(x)[0]):
        v = _step(v, x[i])
    return v


def closure_and_lambda(x, v):
    def mix(a):
        return a * v if a.sum() > 0 else a + v

    return paddle.stack([mix(row) for row in (x[0], x[1], x[2])])


def swapped_variables(x, v):
    a, b = v, x[0]
    for _ in range(paddle.shape(x)[1]):
        a, b = b, a + b * 0.5
    return a, b


def newton_root(x, v):
    target = x * x + v * v + 1
    root = target
    while (root * root - target).abs().max() > 1e-3:
        root = (root + target / root) / 2
    return root


def power_iteration(x, v):
    matrix = x.T @ x
    for _ in range(paddle.numel(v)):
        v = matrix @ v
        v = v / paddle.linalg.norm(v)
    return v


def greedy_walk(x, v):
    at, total = paddle.zeros([], "int64"), paddle.zeros([])
    for i in range(paddle.shape(x)[0]):
        scores = F.log_softmax(x[i] * v[at])
        at = paddle.argmax(scores)
        total = total + scores[at]
    return total, at


def gradient_stopped(x, v):
    with paddle.no_grad():
        scale = x.abs().sum()
    return x / scale + v.detach() * v


def casts_and_lengths(x, v):
    count = int(paddle.sum(v > -100))
    return x * float(len(x)) / count + v


def asserted(x, v):
    assert x.abs().sum() > 0
    return x * v


def calls_cond(x, v):
    return paddle.static.nn.cond(x.sum() < 100, lambda: x * v, lambda: x + v)


def calls_while_loop(x, v):
    start = [paddle.zeros([1], "int64"), x + 0]
    return paddle.static.nn.while_loop(lambda i, y: i < 3, lambda i, y: [i + 1, y + v], start)[1]


def calls_switch_case(x, v):
    index = (paddle.argmax(v) % 3).reshape([1])
    return paddle.static.nn.switch_case(index, [lambda: x * v, lambda: x + v, lambda: x - v])


def tensor_array(x, v):
    array = paddle.tensor.create_array("float32")
    for i in range(3):
        paddle.tensor.array_write(x[i] * v, paddle.full([1], i, "int64"), array)
    return paddle.tensor.array_read(array, paddle.full([1], 1, "int64"))


def guarded_division(x, v):
    length = paddle.linalg.norm(v)
    if length > 1e-6:
        v = v / length
    return x @ v


def early_returns(x, v):
    if v.abs().max() > 100:
        return x * 0
    if x.abs().max() > 0.1:
        return F.softmax(x * v)
    return x + v


def makes_its_own_class(x, v):
    class Sums:
        def __init__(self, first):
            self.total = first

        def add(self, term):
            self.total = self.total + term

    sums = Sums(v)
    for i in range(paddle.shape(x)[0]):
        sums.add(x[i] * v)
    return sums.total


def list_summed(x, v):
    return paddle.add_n([x * v**power for power in range(12)]) * isinstance(x, paddle.Tensor)


def takes_a_gradient(x, v):
    (slope,) = paddle.grad(paddle.tanh(x * v).sum(), x, create_graph=True)
    return slope * v


FLOWS = {
    name: value
    for name, value in list(globals().items())
    if callable(value) and not name.startswith("_")
}
