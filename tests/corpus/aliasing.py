"""Views, shared buffers and in-place updates that must stay visible through every name."""

import numpy as np


def row_and_column_views_written_through(table, k):
    table = table.copy()
    if k < min(table.shape):
        row, column = table[k], table[:, k]
        row += 10
        column *= 2
        row[0] = column[-1]
    return table


def slice_of_slice_shrinks_in_loop(x):
    window = x
    depth = 0
    while len(window) > 1:
        window = window[1:][::-1]
        window[0] += 100
        depth += 1
    return depth


def transpose_written_through(a):
    flipped = a.T
    for i in range(flipped.shape[0]):
        if flipped[i].sum() < 0:
            flipped[i] = -flipped[i]
    return a.sum(axis=1)


def reshape_and_ravel_share_but_flatten_copies(x, width):
    rows = x[: len(x) // width * width].reshape(-1, width)
    frozen = rows.flatten()
    for row in rows:
        if row[0] > row[-1]:
            row[:] = row[::-1]
    rows.ravel()[::2] += 1
    frozen -= 1
    return frozen, rows


def ravel_is_view_or_copy_depending_on_layout(a, width):
    block = a[:, :width]
    flat = block.ravel()
    flat[0] = -1
    if a[0, 0] == -1:
        flat[-1] = -2
    return flat


def augmented_assignment_against_rebinding(a, in_place, steps):
    b = a
    for _ in range(steps):
        if in_place:
            b += 1
        else:
            b = b + 1
        in_place = not in_place
    return a * 1, b


def scalars_and_advanced_indexing_are_copies(x, index):
    first = x[0]
    view = x[:1]
    picked = x[index]
    masked = x[x > 0]
    for i in index:
        x[i] *= 3
        first += 1
    picked -= 1
    masked[:] = 0
    return first, view, picked, masked


def overlapping_slice_copies(x, shift):
    if shift > 0:
        x[shift:] = x[:-shift]
    elif shift < 0:
        x[:shift] = x[-shift:]
    else:
        x[:] = x[::-1]
    x[1:] += x[:-1]
    return x


def tuple_swap_of_rows_is_not_a_swap(a, i, j):
    if a[i, 0] > a[j, 0]:
        a[i], a[j] = a[j], a[i]
    else:
        a[i, 0], a[j, 0] = a[j, 0], a[i, 0]
    return a


def appended_array_is_mutated_afterwards(x, steps):
    state = x.copy()
    shared, snapshots = [state], [state.copy()]
    for step in range(steps):
        state *= 2.0
        if step % 3 == 1:
            state = state + 1.0
        shared.append(state)
        snapshots.append(state.copy())
    shared[0][0] = -5.0
    return np.stack(shared), np.stack(snapshots), state


def ping_pong_buffers(u, steps):
    current, scratch = u, u.copy()
    for _ in range(steps):
        scratch[1:-1] = 0.25 * current[:-2] + 0.5 * current[1:-1] + 0.25 * current[2:]
        current, scratch = scratch, current
    current[0] += 1.0
    return current


def out_argument_writes_in_place(x, weights, limit):
    buffer = np.zeros_like(x)
    rounds = 0
    while np.abs(x).max() > limit:
        result = np.matmul(weights, x, out=buffer)
        result -= 0.125
        np.multiply(buffer, 0.5, out=x)
        np.maximum(x[1:], 0.0, out=x[1:])
        rounds += 1
    np.negative(buffer, out=buffer, where=x > 0.01)
    return buffer, rounds


def decay_in_place(array, rate):
    if rate > 0:
        array *= 1.0 - rate


def arguments_mutated_and_nothing_returned(params, grads, rate):
    weight_grad, bias_grad = grads
    if not np.isfinite(weight_grad).all():
        weight_grad.fill(0.0)
        return
    decay_in_place(params["w"], rate)
    params["w"] -= rate * weight_grad
    params["b"] -= rate * bias_grad


def rows_mutated_while_iterating(table):
    for i, row in enumerate(table):
        total = row.sum()
        if total == 0:
            row = row + 1.0
            continue
        row /= total
        if i + 1 < len(table):
            table[i + 1] += row
    return table


def view_chosen_in_branch_then_written(a, b, k):
    if a.sum() > b.sum():
        target = a[k]
    elif k < a.shape[1]:
        target = a[:, k]
    else:
        target = b[::2]
    target -= target.max()
    target[-1] = 99
    return target, a.sum() + b.sum()


def conversion_copies_only_when_needed(x, protect):
    same = np.asarray(x, dtype=np.float64)
    narrowed = np.asarray(x, dtype=np.float32)
    work = np.array(x) if protect else x.astype(np.float64, copy=False)
    work += 1.0
    narrowed *= 2.0
    same[:1] = 0.0
    return work, narrowed


CASES = [
    (
        row_and_column_views_written_through,
        [
            (np.arange(12).reshape(3, 4), 1),
            (np.arange(4).reshape(2, 2), 2),
            (np.arange(6).reshape(3, 2), -1),
        ],
    ),
    (slice_of_slice_shrinks_in_loop, [(np.arange(6),), (np.array([4]),), (np.array([1, 2]),)]),
    (
        transpose_written_through,
        [
            (np.array([[1.0, -4.0, 2.0], [2.0, 1.0, -7.0]]),),
            (np.array([[1.0], [2.0], [3.0]]),),
            (np.zeros((2, 0)),),
        ],
    ),
    (
        reshape_and_ravel_share_but_flatten_copies,
        [
            (np.array([5, 2, 1, 3, 4, 9, 7]), 3),
            (np.array([1, 2]), 4),
            (np.array([8, 1, 6, 2, 4, 3]), 2),
        ],
    ),
    (
        ravel_is_view_or_copy_depending_on_layout,
        [
            (np.arange(6).reshape(2, 3), 3),
            (np.arange(12).reshape(3, 4), 2),
            (np.arange(5).reshape(1, 5), 3),
        ],
    ),
    (
        augmented_assignment_against_rebinding,
        [
            (np.array([1, 2, 3]), True, 3),
            (np.array([10, 20]), False, 4),
            (np.array([5]), True, 0),
            (np.arange(4), True, 1),
        ],
    ),
    (
        scalars_and_advanced_indexing_are_copies,
        [
            (np.array([2, -1, 4, 5]), np.array([0, 2, 0])),
            (np.array([-3, -2]), np.array([], dtype=np.int64)),
            (np.array([1, 6, 7]), np.array([-1])),
        ],
    ),
    (
        overlapping_slice_copies,
        [
            (np.arange(8) ** 2, 2),
            (np.arange(5) + 1, -1),
            (np.array([3, 1, 4, 1]), 0),
            (np.array([7, 8]), 5),
        ],
    ),
    (
        tuple_swap_of_rows_is_not_a_swap,
        [
            (np.array([[9, 1], [2, 3], [4, 5]]), 0, 2),
            (np.array([[1, 2, 3], [4, 5, 6]]), 0, 1),
        ],
    ),
    (
        appended_array_is_mutated_afterwards,
        [
            (np.array([1.0, 2.0]), 5),
            (np.array([3.0, 0.5, 1.0]), 0),
            (np.array([4.0]), 1),
        ],
    ),
    (
        ping_pong_buffers,
        [
            (np.array([0.0, 0.0, 8.0, 0.0, 0.0]), 3),
            (np.array([1.0, 5.0, 2.0]), 0),
            (np.arange(7.0) ** 2, 4),
            (np.array([2.0, -6.0, 1.0, 3.0]), 1),
        ],
    ),
    (
        out_argument_writes_in_place,
        [
            (np.array([8.0, 4.0]), np.array([[1.0, 0.25], [-0.25, 0.75]]), 0.7),
            (np.array([0.1, 0.2, 0.3]), np.eye(3), 1.0),
            (np.array([3.0]), np.array([[0.5]]), 2.0),
        ],
    ),
    (
        arguments_mutated_and_nothing_returned,
        [
            (
                {"w": np.ones((2, 3)), "b": np.zeros(2)},
                (np.arange(6.0).reshape(2, 3), np.array([1.0, -1.0])),
                0.1,
            ),
            (
                {"w": np.ones((1, 2)), "b": np.ones(1)},
                (np.array([[np.inf, 1.0]]), np.array([2.0])),
                0.5,
            ),
            ({"w": np.eye(3), "b": np.ones(3)}, (np.ones((3, 3)), np.arange(3.0)), -0.25),
        ],
    ),
    (
        rows_mutated_while_iterating,
        [
            (np.array([[0.0, 0.0], [1.0, 3.0], [2.0, 2.0]]),),
            (np.array([[2.0, 5.0, 1.0]]),),
            (np.zeros((0, 2)),),
        ],
    ),
    (
        view_chosen_in_branch_then_written,
        [
            (np.arange(6).reshape(2, 3), np.array([1, 2]), 1),
            (np.arange(6).reshape(3, 2), np.array([50, 60, 70]), 0),
            (np.array([[1, 2]]), np.arange(5) * 4, 3),
        ],
    ),
    (
        conversion_copies_only_when_needed,
        [
            (np.array([1.5, 2.5, 3.5]), True),
            (np.array([4.0, -1.0]), False),
        ],
    ),
]
