"""Lists, and tuples, whose length or items depend on run-time control flow."""

import copy

import numpy as np

from programs import same_for

COUNTS = [(0,), (1,), (2,), (5,)]
INTS = [(np.array([3, -1, 4, 1, -5, 9, 2, 6]),), (np.array([7]),), (np.zeros(0, int),)]
RNG = np.random.default_rng(1)


@same_for(*COUNTS)
def test_list_made_outside_and_cleared_inside(n):
    scratch, kept = [], []
    for i in range(n):
        scratch.clear()
        scratch.extend(range(i))
        kept.append(scratch)
    return kept


@same_for(*COUNTS)
def test_list_in_a_tuple(n):
    pair = ([], [0])
    for i in range(n):
        pair[i % 2].append(i)
        pair = pair[::-1]
    return pair


@same_for(*COUNTS)
def test_adding_to_a_list_in_a_tuple_fails_afterwards(n):
    pair = ([1], 2)
    if n == 2:
        pair[0] += [n]
    return pair


@same_for(*COUNTS)
def test_tables_of_lists(n):
    grid = [[0] * (n + 1) for _ in range(n + 1)]
    for i in range(n + 1):
        grid[i][0] = 1
        for j in range(1, i + 1):
            grid[i][j] = grid[i - 1][j - 1] + grid[i - 1][j]
    row = grid[-1]
    row.append(-1)
    return grid, row is grid[n], [sum(r) for r in grid]


@same_for(*COUNTS)
def test_lists_of_mixed_items(n):
    items = [None] * n
    for i in range(0, n, 2):
        items[i] = np.arange(i) if i else 0.5
    return items, sum(item is None for item in items)


@same_for(*COUNTS)
def test_lists_swapped_and_rebuilt(n):
    frontier, following, sizes = [1], [], []
    for _ in range(n):
        for v in frontier:
            following += [2 * v, 2 * v + 1]
        frontier, following = following, []
        sizes.append(len(frontier))
    head, *middle, tail = [0, *sizes, 0]
    return frontier[:3], head, middle, tail


@same_for(*INTS)
def test_list_changed_while_iterated(x):
    items = x.tolist()
    for v in items:
        if v % 2:
            items.remove(v)
    return items


@same_for(*COUNTS)
def test_tuples_that_grow_for_constant_trips(n):
    shape = ()
    for k in range(3):
        shape += (n + k,)
    layers = [np.eye(2) * k for k in range(1, 12)]
    x = np.ones(2)
    for i in range(len(layers)):
        x = layers[i] @ x / 4
    return np.zeros(shape).size, shape[::-1], x


@same_for(*COUNTS)
def test_tuple_that_grows_in_a_run_time_loop(n):
    path = ()
    for i in range(n):
        path += (i,)
    return path, len(path)


@same_for((RNG.normal(size=(5, 4)), 3), (RNG.normal(size=(0, 2)), 2), promoted=True)
def test_beam_of_lists(scores, width):
    beams = [(0.0, [])]
    for row in scores:
        grown = [(total + s, [*tokens, t]) for total, tokens in beams for t, s in enumerate(row)]
        beams = sorted(grown, key=lambda beam: -beam[0])[:width]
    return beams


@same_for(*COUNTS)
def test_choosing_between_lists_and_other_things(n):
    small, large = [0], [0]
    for i in range(n):
        target = small if i < 2 else large if i < 4 else None
        if target:
            target[0] += i
            target.append(len(target))
    value = {0: (), 1: [1.5], 2: "two"}.get(n, np.arange(n))
    return small, large, len(value), bool(len(value)) and value[0]


@same_for(*COUNTS)
def test_best_so_far_is_an_alias(n):
    current, best = [0, 0], None
    for i in range(n):
        current[i % 2] += 1
        if best is None or i == 2:
            best = current
        if i == 3:
            current = current[:]
    return best, current


@same_for(*COUNTS)
def test_deep_copy_of_shared_rows(n):
    rows = copy.deepcopy([[0]] * n)
    for row in rows:
        row[0] += 1
    return rows
