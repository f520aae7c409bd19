"""Functions outside any static program: refuse at the marked line, or give the right result."""

import random
import time

import numpy as np

LOSS_LOG = []
STEPS_TAKEN = 0


def appends_to_global_list_in_loop(x, floor):
    already_logged = len(LOSS_LOG)
    while np.abs(x).max() > floor:
        x = x * 0.5
        LOSS_LOG.append(float(np.abs(x).max()))  # refused here
    return x, LOSS_LOG[already_logged:]


def rebinds_global_counter_in_loop(n):
    global STEPS_TAKEN
    before = STEPS_TAKEN
    while n > 1:
        n //= 2
        STEPS_TAKEN += 1  # refused here
    return n, STEPS_TAKEN - before


def reads_clock_in_loop(x, steps):
    stamps = []
    for _ in range(steps):
        x = np.sqrt(x + 1.0)
        stamps.append(time.time())  # refused here
    return x, len(stamps) > 1 and stamps[-1] > stamps[0]


def draws_python_random_in_loop(x, seed):
    random.seed(seed)
    kept = np.zeros_like(x)
    for i in range(len(x)):
        if random.random() < 0.5:
            kept[i] = x[i]
    return kept


def string_chosen_by_branch(x):
    mode = "edge" if x[0] > 0 else "wrap"  # refused here
    return np.pad(x, 2, mode=mode)


def function_chosen_by_branch(x):
    activation = np.tanh if x.min() < 0 else np.sqrt  # refused here
    y = activation(x)
    return y - y.mean()


def dict_keyed_by_run_time_float(x):
    counts = {}
    for value in x:
        counts[float(value)] = counts.get(float(value), 0) + 1  # refused here
    return len(counts), max(counts.values(), default=0)


def generator_consumed_by_run_time_loop(x, floor):
    def halvings(v):
        while True:
            v = v / 2
            yield v  # refused here

    for v in halvings(x):  # refused here
        if v.max() < floor:
            return v


def evaluates_text_built_at_run_time(x, power):
    if power > 1:
        x = eval(f"x ** {power}")  # refused here
    return x + 1.0


def rank_grows_with_trip_count(x, depth):
    for _ in range(depth):
        x = np.stack([x, -x])  # refused here
    return x


def nesting_grows_with_trip_count(x):
    chain = ()
    for value in x:
        chain = (int(value), chain)  # refused here
    return chain


def closures_composed_in_loop(x, shifts):
    transform = lambda v: v
    for shift in shifts:
        transform = lambda v, inner=transform, s=shift: 2.0 * inner(v) + s  # refused here
    return transform(x)


CASES = [
    (
        appends_to_global_list_in_loop,
        [
            (np.array([8.0, -3.0]), 0.7),
            (np.array([0.1, 0.2, 0.3]), 1.0),
            (np.array([3.0]), 2.0),
        ],
    ),
    (rebinds_global_counter_in_loop, [(40,), (0,), (3,)]),
    (reads_clock_in_loop, [(np.array([1.0, 2.0]), 500), (np.array([5.0]), 0), (np.arange(4.0), 1)]),
    (
        draws_python_random_in_loop,
        [(np.arange(1.0, 7.0), 1), (np.zeros(0), 2), (np.array([4.0, 5.0, 6.0]), 3)],
    ),
    (string_chosen_by_branch, [(np.array([1.0, 2.0, 3.0]),), (np.array([-1.0, 4.0, 5.0, 6.0]),)]),
    (function_chosen_by_branch, [(np.array([-1.0, 0.5]),), (np.array([1.0, 4.0, 9.0]),)]),
    (
        dict_keyed_by_run_time_float,
        [
            (np.array([0.5, 1.5, 0.5, 2.0, 0.5]),),
            (np.zeros(0),),
            (np.array([0.0, -0.0]),),
        ],
    ),
    (
        generator_consumed_by_run_time_loop,
        [(np.array([9.0, 2.0]), 0.5), (np.array([1.0, 0.5, 0.2]), 4.0)],
    ),
    (
        evaluates_text_built_at_run_time,
        [(np.array([1.0, 2.0]), 3), (np.array([4.0]), 1), (np.arange(3.0), 2)],
    ),
    (
        rank_grows_with_trip_count,
        [(np.array([1.0, 2.0]), 2), (np.array([3.0]), 0), (np.arange(3.0), 4)],
    ),
    (
        nesting_grows_with_trip_count,
        [
            (np.array([1, 2, 3]),),
            (np.array([], dtype=np.int64),),
            (np.array([7]),),
        ],
    ),
    (
        closures_composed_in_loop,
        [
            (np.array([1.0, 2.0]), np.array([0.5, -1.0, 3.0])),
            (np.array([4.0]), np.zeros(0)),
            (np.arange(3.0), np.array([2.0])),
        ],
    ),
]
