"""Gradients through loops, branches, lists and shared memory, against finite differences."""

import numpy as np
import pytest

import eddy
from programs import stores_overlapping_vectors
from slopes import (
    assert_gradient,
    assert_modes_agree,
    assert_natively,
    assert_second_derivative,
    float_positions,
    gradient_of,
    in_batches,
)

rng = np.random.default_rng(7)
VECTOR, OTHER = rng.uniform(0.2, 1, (2, 5))
ROWS, SQUARE = rng.uniform(-1, 1, (6, 3)), rng.uniform(-1, 1, (3, 3))
CASES = []


def case(*arguments):
    def add(function):
        CASES.append(pytest.param(function, arguments, id=function.__name__))
        return function

    return add


@case(VECTOR, 0.1)
@case(VECTOR, 5.0)
def until_small(x, limit):
    while np.abs(x).max() > limit:
        x = np.sin(x) * 0.7
    return (x * x).sum() * limit


@case(ROWS)
def windows_of_windows(x):
    slide = np.lib.stride_tricks.sliding_window_view
    rows = slide(x, 4, axis=0)
    patches, twice, within = slide(rows, 2, axis=1), slide(rows, 2, axis=0), slide(rows, 3, axis=2)
    weighted = np.sin(patches * np.arange(8.0).reshape(4, 2))
    return weighted.sum() + (twice**2).sum() * np.cos(within).sum() + np.exp(rows).sum()


@case(ROWS, SQUARE)
def recurrent(xs, w):
    h, states = np.zeros(3), []
    for x in xs:
        h = np.tanh(h @ w + x)
        states.append(h)
    return (np.stack(states) ** 2).sum() + np.concatenate(states)[4]


@case(VECTOR, 0.8)
def breaks_and_returns(x, a):
    total = 0
    for i in range(len(x)):
        if x[i] > 0.9:
            continue
        for j in range(i):
            total = total * a + x[i] * x[j]
            if total > 1:
                break
        if total > 1.2:
            return total * x[i]
    return np.sin(total)


@case(VECTOR)
def sizes_that_change(x):
    grown = x[:1]
    while len(grown) < 9:
        grown = np.concatenate([grown * x[len(grown) % 5], np.sin(grown)])
        x = x + grown[-1:]
    return (grown**2).sum()


@case(VECTOR)
def broadcasts_in_the_first_trip_only(x):
    a = x[:1]
    for _ in range(3):
        a = np.sin(a * x)
    return a.sum()


@case(VECTOR)
def eats_its_argument(rest):
    total = 1.0
    while len(rest):
        total, rest = np.sin(total * rest[0]), rest[1:]
    return total


@case(VECTOR, OTHER)
def chooses_an_array(a, b):
    total = 0.5
    for i in range(len(a)):
        chosen = a if a[i] > b[i] else b
        total = total * chosen[i] + chosen[0]
    return total


@case(VECTOR)
def a_stack_of_numbers(x):
    stack = [x[0]]
    for i in range(len(x)):
        stack.append(stack[-1] * x[i])
        stack.insert(i - 2, np.cos(x[i]))
        if x[i] > 0.7:
            stack[0] = stack.pop(-2) * stack[0] + stack.pop(0) * 0
        stack.extend(x[:2] * x[i])
    return (np.array(stack) * np.arange(len(stack))).sum()


@case(ROWS)
def a_stack_of_arrays(xs):
    stack = [xs[0]]
    for x in xs:
        stack.append(np.sin(stack[-1] * x))
        if x[0] > 0:
            stack[0] = stack.pop() * stack[0]
        elif x[1] > 0:
            stack.pop()
    return (np.stack(stack) ** 2).sum()


@case(ROWS)
def stores_into_list_items(xs):
    rows, shared = [], xs[0] * 1
    for x in xs:
        rows.append(x * 2 if x[0] > 0 else shared)
        rows[len(rows) // 2][1] *= x[2]
        if x[1] > 0.5:
            rows[0] = rows.pop() if len(rows) > 2 else shared
    joined = np.stack(rows)
    rows[0][:] = 0
    return (joined**2).sum() + (shared**2).sum()


@case(ROWS)
def lists_of_lists(xs):
    bins = [[1.0], [2.0]]
    for x in xs:
        chosen = bins[int(x[0] > 0)]
        chosen.append(chosen[-1] * x[1] + x[2])
    return bins[0][-1] * bins[1][-1]


@case(ROWS)
def fills_a_table(xs):
    table = np.zeros((len(xs) + 1, 4))
    for i in range(len(xs)):
        for j in range(3):
            table[i + 1, j + 1] = xs[i, j] ** 2 + np.sin(table[i, j + 1]) * table[i + 1, j]
    return (table**2).sum()


@case(VECTOR)
def fills_a_column(x):
    out = np.ones_like(x)
    for i in range(len(x)):
        out[i] = np.tanh(out[i - 1] * x[i])
    return out.sum()


@case(VECTOR, 0.2)
def swaps_buffers(u, rate):
    u, v = u.copy(), np.zeros_like(u)
    for _ in range(3):
        v[1:-1] = u[1:-1] + rate * (u[2:] * u[:-2] - u[1:-1] ** 2)
        u, v = v, u
    return (u * u + v).sum()


@case(VECTOR)
def fills_each_state_anew(u):
    for _ in range(3):
        new = u.copy()
        new[1:] *= np.sin(u[:-1])
        u = new
    return (u * u).sum()


@case(VECTOR, OTHER)
def overwrites_what_it_has_used(a, b):
    grown, view = np.exp(a), a[1:]
    product = a * b
    a[1:] = a[:-1] * b[1:]
    grown *= grown
    b[:] = 2
    return (product * grown).sum() + (view**2).sum()


@case(ROWS)
@case(ROWS[:1])
def stores_through_a_reshape(xs):
    a = xs * 1
    view, maybe_a_copy = a.reshape(-1), a.T.reshape(-1)
    view[1] *= view[2]
    maybe_a_copy[2] *= maybe_a_copy[1]
    return (a**3).sum() + (maybe_a_copy**2).sum()


@case(VECTOR, np.asfortranarray(ROWS), np.zeros((2, 2)))
def stores_into_what_is_not_differentiated(x, a, scratch):
    flat = scratch.reshape(-1)
    for i in range(4):
        flat[i] = x[i] * flat[i - 1] + a[i, 1]
    return (scratch**2).sum()


@case(VECTOR)
def changes_its_indices(x):
    order, total = np.array([0, 0, 3]), 0.0
    for _ in range(3):
        total += np.prod(x[order])
        order[:] = (order + 1) % 5
    return total


@case(VECTOR)
def starts_from_none(x):
    best = None
    for i in range(len(x)):
        candidate = np.sin(x * (i + 1))
        if best is None or candidate.sum() > best.sum():
            best = candidate
    return (best**2).sum()


@case(-VECTOR)
def a_nan_in_the_branch_not_taken(x):
    root = np.sqrt(x)
    return root.sum() if x[0] > 0 else (x**3).sum()


@eddy.checkpoint
def cell(h, xs, t, w, gain):
    for _ in range(2):
        h = np.tanh(h @ w * gain + xs[t])
    return h, h.sum() * gain


@case(ROWS, SQUARE, 0.7)
def with_checkpoints(xs, w, gain):
    h, total = np.zeros(3), 0.0
    for t in range(len(xs)):
        h, part = cell(h, xs, t, w, gain)
        total += part
        h[0] *= 0.5
    return total + cell(h, xs, 0, w, gain)[0][1]


@case(ROWS)
def a_checkpoint_with_effects(xs):
    state = np.ones(3)

    @eddy.checkpoint
    def step(x):
        state[:] = np.sin(state * x + 1)
        return state[1:]

    total = 0.0
    for x in xs:
        total += step(x).prod()
    return total


@case(VECTOR)
def views_that_overlap_themselves_follow_stores(x):
    windows = np.lib.stride_tricks.sliding_window_view(x, 3)
    rows, total = np.broadcast_to(x, (2, 5))[:, 1:], 0.0
    for i in range(3):
        x[1:-1] = np.tanh(windows.sum(1)) * windows[i]
        total += (rows * rows).sum()
    return total


@case(SQUARE)
def a_result_has_the_order_of_its_operand(m):
    for source in (m, m.T):
        made = np.sin(source)
        flat = made.ravel()
        made[1] = made[0] ** 2
        m = m * flat.reshape(3, 3)
    return m.sum()


@case(SQUARE, 0, 1)
@case(SQUARE, 1, 2)
def copies_a_row_into_a_column(m, i, k):
    m[:, k] = m[i]
    m[i] = m[:, k - 1]
    return np.sin(m * SQUARE).sum()


@case(VECTOR)
def shifts_itself(x):
    x[1:] = x[:-1]
    x *= OTHER
    x[::-1] = x
    x[1:] += x[:-1]
    x[:-2] = x[2:] * x[:-2]
    return np.sin(x * OTHER).sum()


@pytest.mark.parametrize("engine", ["vm", "native"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_stores_that_reread_what_they_wrote(dtype, engine):
    """The function is linear, so NumPy gives its exact gradient."""
    weights = np.arange(16, dtype=dtype).reshape(4, 4)

    def loss(m, i, k):
        return (weights * stores_overlapping_vectors(m, i, k)).sum() + (
            weights * stores_overlapping_vectors(m.T * 2, k, i)
        ).sum()

    gradient, units = gradient_of(loss, (0,), engine), np.eye(16, dtype=dtype).reshape(16, 4, 4)
    for i, k in np.ndindex(4, 4):
        expected = [loss(unit.copy(), i, k) for unit in units]
        np.testing.assert_array_equal(gradient(weights.copy(), i, k)[0].ravel(), expected)


@pytest.mark.parametrize(("function", "arguments"), CASES)
def test_first_derivative(function, arguments):
    positions = float_positions(arguments)
    assert assert_gradient(gradient_of(function, positions, "vm"), function, arguments, positions)


@pytest.mark.parametrize("cases", in_batches(CASES), ids=lambda cases: cases[0].id)
def test_first_derivative_natively(cases):
    assert_natively([case.values for case in cases])


@pytest.mark.parametrize(("function", "arguments"), CASES)
def test_by_the_first_argument_alone(function, arguments):
    assert assert_gradient(gradient_of(function, (0,), "vm"), function, arguments, (0,))


@pytest.mark.parametrize(("function", "arguments"), CASES)
def test_second_derivative(function, arguments):
    assert assert_second_derivative(function, arguments, float_positions(arguments), "vm")
    assert_modes_agree(function, arguments, float_positions(arguments), "vm")


def drains_a_queue(x):
    waiting, total = [v * v for v in x], 0.0
    while waiting:
        total += np.sin(waiting.pop(0))
    return total


def keeps_maxima(x):
    best = np.zeros_like(x)
    for i in range(0, len(x), 8):
        np.maximum.at(best, [i, i // 2], x[i])
    return best.sum()


@pytest.mark.parametrize(
    "function", [eats_its_argument, chooses_an_array, fills_a_column, keeps_maxima, drains_a_queue]
)
def test_a_trip_costs_its_row_and_not_the_array(function):
    """At the cost of the array, these would move terabytes."""
    x = np.linspace(0.1, 0.9, 400_000)
    arguments = (x, x[::-1])[: function.__code__.co_argcount]
    assert np.isfinite(gradient_of(function, (0,), "vm")(*arguments)[0]).all()
