"""Python lists whose length and contents are known only at run time."""

import numpy as np


def append_then_return_list(x, threshold):
    crossings = []
    for i in range(1, x.shape[0]):
        if x[i - 1] < threshold <= x[i]:
            crossings.append(i)
    return crossings, len(crossings)


def stack_of_next_greater_indices(x):
    answer = [-1] * len(x)
    stack = []
    for i in range(len(x)):
        while stack and x[stack[-1]] < x[i]:
            answer[stack.pop()] = i
        stack.append(i)
    return np.array(answer, dtype=np.int64), stack


def queue_of_tuples_round_robin(work, quantum):
    queue = [(job, int(need)) for job, need in enumerate(work) if need > 0]
    finished = []
    clock = 0
    while queue:
        job, need = queue.pop(0)
        clock += min(need, quantum)
        if need > quantum:
            queue.append((job, need - quantum))
        else:
            finished.append((job, clock))
    return finished


def insert_index_and_delete(values, probe):
    ordered = []
    for value in values.tolist():
        k = 0
        while k < len(ordered) and ordered[k] < value:
            k += 1
        ordered.insert(k, value)
    position = -1
    if probe in ordered:
        position = ordered.index(probe)
        del ordered[position]
    return ordered, position, ordered.count(probe)


def extend_slice_add_and_repeat(lengths, keep):
    tokens = []
    for i in range(len(lengths)):
        tokens.extend([i] * int(lengths[i]))
    head, tail = tokens[:keep], tokens[-keep:]
    if len(tokens) > 2 * keep:
        tokens = head + [-1] + tail
    else:
        tokens[1:2] = [7, 7]
    return tokens, tokens[::-2]


def negative_indices_in_recurrence(spec):
    terms = [0, 1]
    for _ in range(spec[0]):
        terms.append(terms[-1] + terms[-2])
        if terms[-1] % 4 == 0:
            terms[-2] += 1
    return terms[-int(spec[1])], np.array(terms)


def nested_lists_as_buckets(values, n_buckets):
    buckets = [[] for _ in range(n_buckets)]
    for value in values:
        buckets[value % n_buckets].append(int(value))
    longest = max(len(bucket) for bucket in buckets)
    return buckets, longest, [v for bucket in buckets for v in bucket]


def repeated_inner_list_is_shared(n_rows, values):
    shared = [[0]] * n_rows
    separate = [[0] for _ in range(n_rows)]
    for i, value in enumerate(values):
        shared[i % n_rows][0] += int(value)
        separate[i % n_rows][0] += int(value)
    return [row[0] for row in shared], [row[0] for row in separate]


def lists_inside_dict(losses, patience):
    history = {"best": [], "epoch": [], "stale": 0}
    for epoch, loss in enumerate(losses):
        if not history["best"] or loss < history["best"][-1]:
            history["best"].append(loss)
            history["epoch"].append(epoch)
            history["stale"] = 0
        else:
            history["stale"] += 1
            if history["stale"] >= patience:
                break
    return history


def list_aliased_by_two_names(x, detach_at):
    log = [0]
    alias = log
    snapshot = log[:]
    for i, value in enumerate(x):
        if i == detach_at:
            alias = alias + [-1]
        alias += [int(value)]
    return log, alias, snapshot, alias is log


def push_if_new(seen, value):
    if value not in seen:
        seen.append(value)
        return True
    return False


def list_passed_to_function_that_appends(x):
    evens, odds = [], []
    repeats = 0
    for value in x:
        if not push_if_new(odds if value % 2 else evens, int(value)):
            repeats += 1
    return evens, odds, repeats


def list_grows_while_iterated(seed, limit):
    pending = [seed]
    for n in pending:
        if 2 * n <= limit:
            pending.append(2 * n)
        if n % 2 == 1 and 3 * n <= limit:
            pending.append(3 * n)
    return pending


def comprehensions_with_filters(points, radius):
    n = points.shape[0]
    pairs = [
        (i, j)
        for i in range(n)
        for j in range(i + 1, n)
        if np.linalg.norm(points[i] - points[j]) < radius
    ]
    gaps = [j - i if i else 0 for i, j in pairs]
    inner = [p.sum() for p in points if p[0] > 0 if p[1] > 0]
    return pairs, gaps, np.array(inner)


def builtins_over_lists_and_generator_expressions(x, limit):
    values = [int(v) for v in x if v != 0]
    if not values:
        return 0, 0, 0, False, True, values
    total = sum(v * v for v in values if v < limit)
    nearest = min(values, key=lambda v: abs(v - limit))
    over = any(v > limit for v in values)
    ascending = all(values[i] <= values[i + 1] for i in range(len(values) - 1))
    ranked = sorted(values, key=abs, reverse=True)
    return total, nearest, max(values), over, ascending, ranked + sorted(values)[:1]


def stack_and_array_of_trajectory(state, floor):
    states, norms = [state], [np.abs(state).sum()]
    while norms[-1] > floor:
        state = 0.5 * state[::-1]
        states.append(state)
        norms.append(np.abs(state).sum())
    return (
        np.stack(states),
        np.stack(states, axis=1),
        np.array(states[1:] or states),
        np.array(norms),
    )


def ragged_segments_concatenated(data, offsets):
    pieces = []
    for k in range(len(offsets) - 1):
        piece = data[offsets[k] : offsets[k + 1]]
        if len(piece):
            pieces.append(piece - piece.mean())
    flat = np.concatenate(pieces) if pieces else np.zeros(0)
    return pieces, flat, [len(piece) for piece in pieces]


NO_INTS = np.array([], dtype=np.int64)

CASES = [
    (
        append_then_return_list,
        [
            (np.array([0.0, 2.0, 0.5, 3.0, 4.0]), 1.0),
            (np.array([5.0, 6.0, 7.0]), 2.0),
            (np.zeros(0), 0.5),
            (np.array([-1.0, 1.0]), 0.0),
        ],
    ),
    (
        stack_of_next_greater_indices,
        [
            (np.array([2, 1, 5, 3, 4, 9]),),
            (np.array([4, 3, 2]),),
            (NO_INTS,),
        ],
    ),
    (
        queue_of_tuples_round_robin,
        [
            (np.array([5, 0, 2, 7]), 3),
            (np.array([0, 0]), 2),
            (np.array([1]), 4),
        ],
    ),
    (
        insert_index_and_delete,
        [
            (np.array([5, 2, 8, 2, 1]), 2),
            (np.array([3, 4]), 9),
            (NO_INTS, 0),
            (np.array([6]), 6),
        ],
    ),
    (
        extend_slice_add_and_repeat,
        [
            (np.array([3, 0, 4, 2]), 2),
            (np.array([1, 2]), 5),
            (NO_INTS, 1),
            (np.array([2, -1, 1]), 0),
        ],
    ),
    (
        negative_indices_in_recurrence,
        [
            (np.array([8, 3]),),
            (np.array([0, 2, 5]),),
            (np.array([1, 1]),),
        ],
    ),
    (
        nested_lists_as_buckets,
        [
            (np.array([4, 7, 9, -2, 3, 12]), 3),
            (NO_INTS, 2),
            (np.array([5, 10]), 5),
        ],
    ),
    (
        repeated_inner_list_is_shared,
        [
            (3, np.array([1, 2, 3, 4])),
            (1, np.array([5, 6])),
            (2, NO_INTS),
        ],
    ),
    (
        lists_inside_dict,
        [
            (np.array([3.0, 2.0, 2.5, 1.0, 1.5, 1.7, 0.1]), 2),
            (np.array([5.0, 4.0, 3.0]), 1),
            (np.zeros(0), 3),
        ],
    ),
    (
        list_aliased_by_two_names,
        [
            (np.array([4, 5, 6, 7]), 2),
            (np.array([1, 2]), 9),
            (np.array([8]), 0),
            (NO_INTS, 0),
        ],
    ),
    (
        list_passed_to_function_that_appends,
        [
            (np.array([1, 2, 1, 4, 2, 3]),),
            (np.array([6, 6, 6]),),
            (NO_INTS,),
        ],
    ),
    (list_grows_while_iterated, [(1, 20), (7, 10), (4, 9)]),
    (
        comprehensions_with_filters,
        [
            (np.array([[0.0, 0.0], [0.5, 0.5], [3.0, 3.0], [0.6, 0.9]]), 1.0),
            (np.array([[-5.0, 1.0], [5.0, -1.0]]), 2.0),
            (np.zeros((0, 2)), 1.0),
        ],
    ),
    (
        builtins_over_lists_and_generator_expressions,
        [
            (np.array([3, -7, 0, 7, 5, -3]), 4),
            (np.array([0, 0]), 1),
            (np.array([1, 2, 3]), 10),
            (np.array([9]), 2),
        ],
    ),
    (
        stack_and_array_of_trajectory,
        [
            (np.array([4.0, -2.0, 1.0], dtype=np.float32), 0.5),
            (np.array([0.1, 0.2], dtype=np.float32), 1.0),
            (np.array([3.0], dtype=np.float32), 2.0),
        ],
    ),
    (
        ragged_segments_concatenated,
        [
            (np.arange(8.0) ** 2, np.array([0, 3, 3, 4, 8])),
            (np.arange(3.0), np.array([0])),
            (np.linspace(0.0, 1.0, 5), np.array([1, 5])),
            (np.zeros(0), np.array([0, 0, 0])),
        ],
    ),
]
