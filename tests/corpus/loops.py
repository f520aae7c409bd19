"""Loops whose trip counts and exits are known only at run time."""

import numpy as np


def collatz_steps(n):
    steps = 0
    peak = n
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        peak = max(peak, n)
        steps += 1
    return steps, peak


def smooth_until_flat_with_while_true(x, tolerance):
    sweeps = 0
    while True:
        spread = x.max() - x.min()
        if spread < tolerance:
            break
        x = 0.5 * (x + x.mean())
        sweeps += 1
    return x, sweeps, spread


def horner_with_negative_step(coefficients, t):
    y = np.zeros_like(t)
    for k in range(len(coefficients) - 1, -1, -1):
        y = y * t + coefficients[k]
    return y


def range_with_run_time_step(start, stop, step):
    checksum = 0
    trips = 0
    for i in range(start, stop, step):
        checksum = 3 * checksum + i
        trips += 1
    return checksum, trips


def iterate_rows_then_elements(table, cap):
    kept = np.zeros(table.shape[1], dtype=table.dtype)
    skipped = 0
    for row in table:
        for value in row:
            if value > cap:
                skipped += 1
                break
        else:
            kept = kept + row
    return kept, skipped


def enumerate_zip_stops_at_shortest(predicted, actual, first):
    mismatches = 0
    last = -1
    for position, (p, a) in enumerate(zip(predicted, actual), start=first):
        if p == a:
            continue
        mismatches += 1
        last = position
    return mismatches, last


def discounted_returns_with_reversed(rewards, done, gamma):
    returns = np.zeros_like(rewards)
    running = 0.0
    for t in reversed(range(len(rewards))):
        if done[t]:
            running = 0.0
        running = rewards[t] + gamma * running
        returns[t] = running
    trailing = 0
    for flag in reversed(done):
        if flag:
            break
        trailing += 1
    return returns, trailing


def break_and_continue_at_three_depths(cube, budget):
    total = 0
    for plane in cube:
        if plane[0, 0] < 0:
            continue
        for row in plane:
            for value in row:
                if value % 3 == 0:
                    continue
                if value % 7 == 0:
                    break
                total += int(value)
            if total > budget:
                break
    return total


def while_else_smallest_factor(n):
    d = 2
    while d * d <= n:
        if n % d == 0:
            break
        d += 1
    else:
        d = n
    return d


def else_clause_continues_outer_loop(grid, target):
    row = col = -1
    for i in range(grid.shape[0]):
        for j in range(grid.shape[1]):
            if grid[i, j] == target:
                row, col = i, j
                break
        else:
            continue
        break
    else:
        row = grid.shape[0]
    return row, col


def return_from_nested_loops(x, target):
    for i in range(len(x)):
        j = i + 1
        while j < len(x):
            if x[i] + x[j] == target:
                return i, j
            j += 1
    return -1, -1


def loop_variable_read_after_loop(x, limit):
    i = -1
    for i in range(len(x)):
        if x[i] > limit:
            break
    return i, x[: i + 1]


def loop_variable_reassigned_inside(x):
    out = np.zeros_like(x)
    i = 0
    for i in range(len(x)):
        if x[i] < 0:
            i = len(x) - 1 - i
        out[i] += 1
        i *= 10
    return out, i


def range_bound_and_iterable_changed_inside(x, n):
    trips = 0
    for i in range(n):
        n -= 2
        trips += 1
    for value in x:
        x = x[1:] + value
        trips += 1
    return n, trips, x


def swaps_and_rotation(a, b):
    s, next_s, t, next_t = 1, 0, 0, 1
    first, second, third = 1, 2, 3
    while b:
        q = a // b
        a, b = b, a - q * b
        s, next_s = next_s, s - q * next_s
        t, next_t = next_t, t - q * next_t
        first, second, third = second, third, first
    return a, s, t, (first, second, third)


def walrus_in_loop_condition(load, capacity):
    load = load.copy()
    moves = 0
    while (excess := load.max() - capacity) > 0 and moves < 5:
        if (room := capacity - load.min()) <= 0:
            break
        amount = min(excess, room)
        source, sink = load.argmax(), load.argmin()
        load[source] -= amount
        load[sink] += amount
        moves += 1
    return load, excess, moves


CASES = [
    (collatz_steps, [(6,), (1,), (2,), (27,)]),
    (
        smooth_until_flat_with_while_true,
        [
            (np.array([0.0, 3.0, 9.0]), 0.1),
            (np.array([1.0, 1.01]), 0.5),
            (np.linspace(0.0, 1.0, 6), 0.7),
        ],
    ),
    (
        horner_with_negative_step,
        [
            (np.array([1.0, -2.0, 0.5]), np.linspace(-1.0, 1.0, 4)),
            (np.zeros(0), np.array([2.0, 3.0])),
            (np.array([7.0]), np.array([5.0])),
            (np.arange(8.0), np.linspace(0.0, 0.5, 3)),
        ],
    ),
    (range_with_run_time_step, [(0, 10, 3), (9, -4, -2), (5, 5, 1), (2, 8, -1)]),
    (
        iterate_rows_then_elements,
        [
            (np.array([[1, 2], [9, 1], [3, 4]], dtype=np.int32), 5),
            (np.zeros((0, 3), dtype=np.int32), 1),
            (np.array([[1, 2, 3, 8]], dtype=np.int32), 4),
            (np.zeros((2, 0), dtype=np.int32), 0),
        ],
    ),
    (
        enumerate_zip_stops_at_shortest,
        [
            (np.array([1, 2, 3, 4]), np.array([1, 0, 3, 0]), 1),
            (np.array([5, 6, 7, 8, 9]), np.array([0, 6]), 10),
            (np.array([4]), np.array([4, 5, 6]), 0),
            (np.array([], dtype=np.int64), np.array([1]), 3),
        ],
    ),
    (
        discounted_returns_with_reversed,
        [
            (np.array([1.0, 0.0, 2.0, 1.0]), np.array([False, True, False, False]), 0.9),
            (np.array([3.0]), np.array([True]), 0.5),
            (np.zeros(0), np.zeros(0, dtype=bool), 0.99),
            (np.linspace(0.0, 1.0, 7), np.zeros(7, dtype=bool), 0.8),
        ],
    ),
    (
        break_and_continue_at_three_depths,
        [
            (np.arange(24).reshape(2, 3, 4), 1000),
            (np.arange(-4, 32).reshape(4, 3, 3), 12),
            (np.zeros((0, 2, 2), dtype=np.int64), 5),
            (np.array([[[8]]]), 3),
        ],
    ),
    (while_else_smallest_factor, [(91,), (97,), (3,), (4,)]),
    (
        else_clause_continues_outer_loop,
        [
            (np.arange(12).reshape(3, 4), 6),
            (np.arange(4).reshape(2, 2), 9),
            (np.array([[5, 5, 5]]), 5),
            (np.zeros((0, 2), dtype=np.int64), 0),
        ],
    ),
    (
        return_from_nested_loops,
        [
            (np.array([1, 4, 6, 9, 11]), 15),
            (np.array([2, 3]), 5),
            (np.array([1, 2, 3]), 50),
            (np.array([], dtype=np.int64), 0),
        ],
    ),
    (
        loop_variable_read_after_loop,
        [
            (np.array([0.5, 1.5, 4.0, 0.1]), 2.0),
            (np.array([0.1, 0.2]), 3.0),
            (np.zeros(0), 1.0),
            (np.array([9.0, 0.0, 0.0]), 1.0),
        ],
    ),
    (
        loop_variable_reassigned_inside,
        [
            (np.array([1, -1, 2, -2]),),
            (np.array([3, 4, 5]),),
            (np.array([], dtype=np.int64),),
        ],
    ),
    (
        range_bound_and_iterable_changed_inside,
        [
            (np.array([1.0, 2.0, 3.0]), 5),
            (np.zeros(0), 0),
            (np.array([4.0]), 1),
            (np.arange(6.0), -3),
        ],
    ),
    (swaps_and_rotation, [(240, 46), (7, 0), (12, 4), (89, -55)]),
    (
        walrus_in_loop_condition,
        [
            (np.array([12, 1, 3, 2]), 5),
            (np.array([1, 2]), 4),
            (np.array([9, 4, 5]), 5),
            (np.array([40, 0, 1, 2, 3, 4, 5, 6]), 8),
        ],
    ),
]
