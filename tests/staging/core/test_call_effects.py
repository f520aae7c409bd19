"""The optimiser sees what a call writes, and what its arguments and results share."""

import numpy as np
import pytest

from compare import Cases, same_as_python

X = np.array([3.0, -1.0, 0.0, 2.0, 7.0])
CASES = Cases()
on = CASES.on
LONG = np.arange(100.0)

GRID = np.arange(400.0 * 400).reshape(400, 400) % 7


def fill(x, n):
    if n > 0:
        x[n % len(x)] += 1
        fill(x, n - 1)


@on((X, 7), (X, 0))
def a_read_is_not_merged_across_a_call(x, n):
    a, b, lazy = x[1], x.sum(), x * 2
    fill(x, n)
    return a, b, x[1], x.sum(), lazy + 1, x * 2


@on((X, 7))
def a_read_is_not_hoisted_over_a_call(x, n):
    total = 0.0
    for _ in range(n):
        total += float(x[1] + x.max())
        fill(x, n)
    return total


@on((X, 7))
def a_closure_writes_what_it_has_captured(x, n):
    y = x + 1
    z = x + 1

    def bump(k):
        if k > 0:
            before = y[0]
            bump(k - 1)
            y[0] += before + y[0]

    a = y * 2
    bump(n)
    return a, y, z


def through(a, b, n):
    return a if n <= 0 else through(b, a[::-1], n - 1)


@on((X, 0), (X, 1), (X, 6), (X, 7))
def a_result_is_a_view_of_an_argument(x, n):
    a, b = x + 1, x + 1
    got = through(a, b, n)
    s = a.sum() + 2 * b.sum()
    got[0] = 100.0
    return a, b, s, a.sum() + 2 * b.sum()


@on(0, 1, 6, 7)
def small_arrays_pass_through(n):
    a, b = np.ones(3), np.zeros(3)
    for k in range(3):
        got = through(a, b, n + k)
        got[0] += 5.0
        a = got * 2
    return a, b


def shifted(a, b, n):
    if n > 0:
        shifted(a, b, n - 1)
        a[:] = b + 1
        a += b


@on((LONG, 6))
def arguments_overlap(x, n):
    shifted(x[1:], x[:-1], n)
    y = x * 1
    shifted(y, y[::-1], n)
    return y


def local_and_argument(a, n):
    own = a + 1
    if n <= 0:
        return own
    inner = local_and_argument(own, n - 1)
    own[:] = inner[::-1] + own
    a[0] += 1
    return own


@on((LONG, 6), (X, 3))
def each_frame_has_its_own_arrays(x, n):
    return local_and_argument(x, n), local_and_argument(np.ones(3), n)


def same_or_new(a, n):
    if n <= 0:
        return a
    b = same_or_new(a, n - 1)
    a[:] = b[::-1] + 1
    return b


@on((LONG, 6))
def a_calls_result_overlaps_a_fresh_array(x, n):
    a = x + 1
    b = same_or_new(a, n)
    a[:] = b[::-1] * 2
    return a


def doubled(a, n):
    return a if n <= 0 else doubled(a * 2, n - 1) + 1


@on((LONG, 0), (LONG, 6))
def an_argument_is_not_reused(x, n):
    a = x + 1
    b = doubled(a, n) * 3
    return a, b


def zeros(n):
    return np.zeros(3) if n <= 0 else zeros(n - 1)


@on(0, 6)
def equal_calls_give_arrays_of_their_own(n):
    a, b = zeros(n), zeros(n)
    a[0] = 1
    return a, b


def twice(n):
    if n <= 0:
        a = np.zeros(3)
        return a, a
    a, b = twice(n - 1)
    return b, a


@on(0, 6)
def two_results_are_one_array(n):
    a, b = twice(n)
    a[0] = 1
    a[:] = b[::-1]
    return b + 0, a is b


def grow(items, n):
    if n > 0:
        items.append(n)
        grow(items, n - 1)
    return items


@on(0, 6)
def a_list_grows_in_a_call(n):
    items = [0]
    a = len(items)
    other = grow(items, n)
    b = len(items)
    other.append(9)
    return a, b, len(items), items[-1], other is items


def rows(items, row, n):
    if n > 0:
        items.append(row * n)
        rows(items, items[0], n - 1)
        row[0] += 1


@on(0, 40)
def a_packed_list_moves_while_a_row_is_held(n):
    items = []
    rows(items, np.ones(3), n)
    return items


def shrinking(x, n):
    if n <= 0:
        return x
    return shrinking(x[1:], n - 1) * len(x)


@on(0, 2, 7)
def sizes_differ_between_frames(n):
    y = shrinking(np.arange(9.0), n)
    return y, len(y)


def strided(x, n):
    return x.sum() if n <= 0 else strided(x[::-1][::2], n - 1) + (x * 2).sum()


@on((LONG, 0), (LONG, 6))
def layouts_differ_between_frames(x, n):
    return strided(x, n)


def sink(x, n):
    x[0] += 1
    if n <= 0:
        raise ValueError(x * 2, n)
    held = np.ones(3) * n
    try:
        sink(x, n - 1)
    finally:
        x[1] += held[0]


@on((X, 0), (X, 7))
def every_frame_cleans_up(x, n):
    try:
        sink(x, n)
    except ValueError as error:
        return error.args


def overwritten(x, n):
    a = x * n
    try:
        a = a + 1
        if n > 0:
            overwritten(x, n - 1)
        a = a + 1
        x[n + 3] = 1
    except IndexError:
        x[:] += a
    if n == 3:
        raise IndexError
    return a


@on((X, 2), (X, 7))
def each_frame_has_its_own_cells(x, n):
    return overwritten(x, n)


def raises_twice(n):
    try:
        raise KeyError(n) if n % 2 else KeyError(-n)
    except KeyError as error:
        below = raises_twice(n - 1) if n > 0 else 0
        return below * 3 + error.args[0]


@on(0, 7)
def an_exception_outlives_a_deeper_one(n):
    return raises_twice(n)


def writes_views(a, n):
    if n > 0:
        writes_views(a[1:], n - 1)
    else:
        a[0] = 1


@on((X, 1))
def a_read_only_argument(x, n):
    y = np.broadcast_to(x[0], (5,))
    writes_views(x, n)
    try:
        writes_views(y, n)
    except ValueError:
        return 1
    return 0


def big(x, n):
    if n <= 0:
        return x
    y = big(x * 0.5 + 1, n - 1)
    y[1:-1, 1:-1] = y[:-2, 1:-1] + x[2:, 1:-1]
    return y


@on((GRID, 6))
def threads_within_a_recursion(x, n):
    return big(x, n)


def transposed(a, n):
    return a + 1 if n <= 0 else transposed(a.T, n - 1)


@on((GRID[:3, :3].copy(), 0), (GRID[:3, :3].copy(), 7))
def memory_order_survives_a_call(a, n):
    b = transposed(a, n)
    b.reshape(-1)[0] = 99
    return b


# Those that lean most on lowering. Compiling all would take half a minute.
NATIVE = [
    a_read_is_not_merged_across_a_call,
    small_arrays_pass_through,
    arguments_overlap,
    each_frame_has_its_own_arrays,
    a_packed_list_moves_while_a_row_is_held,
]


@pytest.mark.parametrize(
    ("function", "engine"), [*((f, "vm") for f in CASES), *((f, "native") for f in NATIVE)]
)
def test_same_as_python(function, engine):
    same_as_python(function, *CASES[function], engine=engine)
