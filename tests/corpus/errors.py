"""Functions whose last argument tuple raises, while the earlier tuples succeed."""

import numpy as np


def array_read_runs_past_the_end(x, limit):
    i = 0
    while x[i] < limit:
        i += 1
    return i


def array_store_below_negative_bound(size, positions):
    hits = np.zeros(size, dtype=np.int32)
    for position in positions:
        hits[position] += 1
    return hits


def integer_array_index_out_of_range(table, ids):
    if len(ids) == 0:
        return np.zeros(table.shape[1])
    return table[ids].mean(axis=0)


def list_index_out_of_range(x, k):
    positives = []
    for value in x:
        if value > 0:
            positives.append(value)
    return positives[k]


def pop_from_empty_list(brackets):
    opened, spans = [], []
    for i, bracket in enumerate(brackets):
        if bracket > 0:
            opened.append(i)
        else:
            spans.append((opened.pop(), i))
    return spans


def masked_operands_do_not_broadcast(x, y):
    gains, losses = x[x > 0], y[y < 0]
    if gains.size == 0:
        return losses
    return gains + losses


def python_float_division_by_zero(x, threshold):
    total, count = 0.0, 0
    for value in x:
        if value > threshold:
            total += float(value)
            count += 1
    return total / count


def unused_python_modulo_by_zero(n, divisor, rounds):
    done = 0
    for _ in range(rounds):
        remainder = n % divisor  # noqa: F841
        divisor -= 1
        done += 1
    return done


def assertion_fails_inside_loop(stock, changes):
    for change in changes:
        stock += int(change)
        assert stock >= 0, "stock went negative"
    return stock


def raise_in_branch(weights):
    if (weights < 0).any():
        raise ValueError("weights must not be negative")
    if weights.sum() > 0:
        return weights / weights.sum()
    return np.full(len(weights), 1.0 / len(weights))


def raise_in_loop_else(x, max_iterations):
    for iteration in range(max_iterations):
        x = np.cos(x)
        if np.abs(np.cos(x) - x).max() < 1e-3:
            break
    else:
        raise RuntimeError("no convergence")
    return x, iteration


def unbound_local_after_zero_trips(x, steps):
    for _ in range(steps):
        loss = (x * x).sum()
        x = 0.5 * x
    return loss


def concatenate_of_empty_list(rows, limit):
    pieces = []
    for row in rows:
        if row.max() > limit:
            pieces.append(row[row > limit])
    return np.concatenate(pieces)


def max_of_empty_array(x, limit):
    below = x[x < limit]
    if len(below) == len(x):
        return x.min()
    return below.max()


def solve_with_singular_matrix(a, b, ridge):
    if ridge > 0:
        a = a + ridge * np.eye(len(a))
    return np.linalg.solve(a, b)


def python_int_does_not_fit_uint8(pixels, offset, rounds):
    for _ in range(rounds):
        pixels = pixels + offset
        offset *= 2
    return pixels


NO_INTS = np.array([], dtype=np.int64)

CASES = [
    (
        array_read_runs_past_the_end,
        [
            (np.array([1.0, 2.0, 9.0, 3.0]), 5.0),
            (np.array([7.0]), 2.0),
            (np.array([1.0, 2.0, 3.0]), 10.0),  # IndexError
        ],
    ),
    (
        array_store_below_negative_bound,
        [
            (4, np.array([0, 3, -4, -1])),
            (2, NO_INTS),
            (3, np.array([1, -4, 0])),  # IndexError
        ],
    ),
    (
        integer_array_index_out_of_range,
        [
            (np.arange(8.0).reshape(4, 2), np.array([3, 0, -4])),
            (np.ones((2, 3)), NO_INTS),
            (np.arange(3.0).reshape(3, 1), np.array([0, 3])),  # IndexError
        ],
    ),
    (
        list_index_out_of_range,
        [
            (np.array([1.0, -2.0, 3.0, 4.0]), 2),
            (np.array([5.0]), -1),
            (np.array([1.0, -2.0, -3.0]), 1),  # IndexError
        ],
    ),
    (
        pop_from_empty_list,
        [
            (np.array([1, 1, -1, -1, 1, -1]),),
            (NO_INTS,),
            (np.array([1, -1, -1]),),  # IndexError
        ],
    ),
    (
        masked_operands_do_not_broadcast,
        [
            (np.array([1.0, -1.0, 2.0]), np.array([-3.0, -4.0])),
            (np.array([1.0, 2.0, 3.0, 4.0]), np.array([5.0, -0.5, 6.0])),
            (np.array([-1.0]), np.array([-2.0, 2.0])),
            (np.array([1.0, 2.0, 3.0]), np.array([-1.0, -2.0, 3.0])),  # ValueError
        ],
    ),
    (
        python_float_division_by_zero,
        [
            (np.array([1.0, 4.0, 6.0]), 2.0),
            (np.array([3.0]), 0.0),
            (np.array([1.0, 2.0]), 5.0),  # ZeroDivisionError
        ],
    ),
    (
        unused_python_modulo_by_zero,
        [
            (17, 5, 3),
            (4, 0, 0),
            (9, 2, 4),  # ZeroDivisionError
        ],
    ),
    (
        assertion_fails_inside_loop,
        [
            (5, np.array([-2, 4, -7])),
            (0, NO_INTS),
            (1, np.array([2, -4, 10, 1])),  # AssertionError
        ],
    ),
    (
        raise_in_branch,
        [
            (np.array([1.0, 3.0]),),
            (np.zeros(4),),
            (np.array([2.0, -1.0, 5.0]),),  # ValueError
        ],
    ),
    (
        raise_in_loop_else,
        [
            (np.array([0.0, 1.0]), 50),
            (np.array([0.739]), 2),
            (np.array([0.0, 2.0, 3.0]), 3),  # RuntimeError
        ],
    ),
    (
        unbound_local_after_zero_trips,
        [
            (np.array([1.0, 2.0]), 3),
            (np.array([4.0]), 1),
            (np.array([1.0, 2.0, 3.0]), 0),  # UnboundLocalError
        ],
    ),
    (
        concatenate_of_empty_list,
        [
            (np.arange(9).reshape(3, 3), 3),
            (np.array([[8, 1]]), 2),
            (np.arange(4).reshape(2, 2), 10),  # ValueError
        ],
    ),
    (
        max_of_empty_array,
        [
            (np.array([1.0, 8.0, 3.0]), 5.0),
            (np.array([2.0, 1.0]), 4.0),
            (np.array([6.0, 7.0, 8.0, 9.0]), 0.5),  # ValueError
        ],
    ),
    (
        solve_with_singular_matrix,
        [
            (np.array([[2.0, 1.0], [1.0, 3.0]]), np.array([1.0, 2.0]), 0.0),
            (np.ones((3, 3)), np.arange(3.0), 0.5),
            (np.array([[1.0, 2.0], [2.0, 4.0]]), np.array([1.0, 1.0]), 0.0),  # LinAlgError
        ],
    ),
    (
        python_int_does_not_fit_uint8,
        [
            (np.array([1, 250], dtype=np.uint8), 20, 3),
            (np.array([9], dtype=np.uint8), 1000, 0),
            (np.array([0, 1, 2], dtype=np.uint8), 100, 3),  # OverflowError
        ],
    ),
]
