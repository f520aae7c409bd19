"""Names, attributes and dict entries read and written across blocks and functions."""

from collections import namedtuple
from dataclasses import dataclass

import numpy as np

THRESHOLDS = np.array([0.25, 1.25, 4.25])
GAINS = np.array([0.0, 1.0, 0.5, 0.125])
MAX_HALVINGS = 6

Particle = namedtuple("Particle", ["position", "velocity"])


@dataclass
class RunningMoments:
    count: int = 0
    mean: float = 0.0
    m2: float = 0.0

    def update(self, value):
        self.count += 1
        delta = value - self.mean
        self.mean += delta / self.count
        self.m2 += delta * (value - self.mean)

    @property
    def variance(self):
        return self.m2 / (self.count - 1) if self.count > 1 else 0.0


class LeakyLayer:
    def __init__(self, weights, slope):
        self.weights = weights
        self.slope = slope

    def activate(self, z):
        if z.min() >= 0:
            return z
        return np.where(z > 0, z, self.slope * z)

    def __call__(self, x):
        return self.activate(self.weights @ x)


class Tank:
    def __init__(self, capacity):
        self.capacity = capacity
        self.level = 0
        self.spills = 0

    def pour(self, amount):
        self.level += int(amount)
        if self.level > self.capacity:
            self.level = self.capacity
            self.spills += 1


LAYER = LeakyLayer(np.array([[0.6, -0.2], [0.1, 0.5]]), 0.1)


def written_four_blocks_deep(grid, limit):
    largest, where, halvings = 0, (-1, -1), 0
    for i in range(grid.shape[0]):
        for j in range(grid.shape[1]):
            value = int(grid[i, j])
            if value > 0:
                while value > limit:
                    value //= 2
                    halvings += 1
                if value > largest:
                    largest, where = value, (i, j)
    return largest, where, halvings


def read_four_blocks_deep(x, rounds, gain):
    offset = x.mean()
    bonus = gain * 2.0
    y = x.copy()
    for r in range(rounds):
        weight = 1.0 / (r + 1)
        if r % 2 == 0:
            for i in range(len(x)):
                if x[i] > offset:
                    y[i] += weight * bonus + offset
    return y


def closure_sees_later_rebinding(x, steps):
    rate = 1.0

    def step(v):
        return v - rate * np.tanh(v)

    for _ in range(steps):
        x = step(x)
        if np.abs(x).max() < 1.0:
            rate = rate / 2
    return step(x), rate


def nonlocal_counter_in_short_circuit(x, limit):
    calls = 0

    def exceeds(value):
        nonlocal calls
        calls += 1
        return value > limit

    pairs = 0
    for i in range(len(x) - 1):
        if exceeds(x[i]) and exceeds(x[i + 1]):
            pairs += 1
    return pairs, calls


def make_moving_average(decay):
    state = 0.0

    def update(value):
        nonlocal state
        state = decay * state + (1.0 - decay) * value
        return state

    return update


def two_closures_keep_separate_state(prices):
    fast, slow = make_moving_average(0.2), make_moving_average(0.8)
    for day, price in enumerate(prices):
        if fast(price) < slow(price):
            return day
    return -1


def halve_until_below(value, limit=1.0, *, max_steps=MAX_HALVINGS):
    for step in range(max_steps):
        if abs(value) < limit:
            return value, step
        value = value / 2
    return value, max_steps


def callee_with_loop_defaults_and_keywords(x, limit):
    out = np.zeros_like(x)
    work = 0
    for i, value in enumerate(x):
        if value < 0:
            out[i], step = halve_until_below(value)
        else:
            out[i], step = halve_until_below(max_steps=2, limit=limit, value=value)
        work += step
    return out, work


def iterate_until(update, finished, state):
    while not finished(state):
        state = update(state)
    return state


def lambdas_passed_to_a_loop(x, decay, floor):
    shrink = lambda v, factor=decay: v * factor
    decay = 0.0
    return iterate_until(shrink, lambda v: np.abs(v).sum() < floor + decay, x)


def global_constant_tables(x):
    y = np.empty_like(x)
    for i in range(len(x)):
        band = 0
        while band < len(THRESHOLDS) and abs(x[i]) > THRESHOLDS[band]:
            band += 1
        y[i] = x[i] * GAINS[band]
    return y


def copy_of_global_table_is_fresh_each_call(bands):
    gains = GAINS.copy()
    for band in bands:
        if gains[band] < 1.75:
            gains[band] += 1.0
    return gains, GAINS.sum()


def methods_of_global_object(x, radius):
    depth = 0
    while np.linalg.norm(x) > radius:
        x = LAYER(x)
        depth += 1
    return x * LAYER.slope, depth


def dataclass_updated_in_loop(samples):
    moments = RunningMoments()
    for value in samples:
        if not np.isnan(value):
            moments.update(value)
    return moments.count, float(moments.mean), float(moments.variance)


def namedtuple_carried_through_loop(height, speed, steps):
    p = Particle(position=height, velocity=speed)
    for _ in range(steps):
        p = Particle(p.position + 0.1 * p.velocity, p.velocity - 0.98)
        if p.position.min() < 0:
            p = p._replace(velocity=np.abs(p.velocity) * 0.5)
    position, velocity = p
    return position, velocity, p[0].sum()


def object_chosen_in_branch_then_updated(amounts, capacity):
    left, right = Tank(capacity), Tank(2 * capacity)
    for amount in amounts:
        tank = left if left.level <= right.level else right
        tank.pour(amount)
    return left.level, right.level, left.spills + right.spills


def dict_state_updated_in_loop(w, grads, config):
    state = {"step": 0, "skipped": 0, "velocity": np.zeros_like(w)}
    for g in grads:
        if np.abs(g).max() > config["limit"]:
            state["skipped"] += 1
            continue
        state["velocity"] = config["momentum"] * state["velocity"] + g
        state["step"] += 1
        w = w - config["rate"] * state["velocity"]
    return w, state


def dict_items_iterated_inside_run_time_loop(params, limit):
    params = dict(params)
    rounds = 0
    while sum(np.abs(p).sum() for p in params.values()) > limit:
        for name, p in params.items():
            params[name] = p * (0.5 if name == "w" else 0.25)
        rounds += 1
    return {name: p + rounds for name, p in params.items()}


def comprehension_variable_does_not_leak(x, i):
    total = 0
    if i < len(x):
        squares = [int(x[i]) ** 2 for i in range(i)]
        total = sum(squares) + int(x[i])
    return total, i


CASES = [
    (
        written_four_blocks_deep,
        [
            (np.array([[3, -1, 40], [0, 9, 100]]), 10),
            (np.array([[-1], [-2], [0]]), 4),
            (np.zeros((0, 2), dtype=np.int64), 1),
            (np.array([[2, 1]]), 5),
        ],
    ),
    (
        read_four_blocks_deep,
        [
            (np.array([1.0, 5.0, 2.0, 8.0]), 3, 0.5),
            (np.array([1.0, 2.0]), 0, 2.0),
            (np.array([-3.0, 0.5, 9.0]), 1, -1.0),
        ],
    ),
    (
        closure_sees_later_rebinding,
        [
            (np.array([2.5, -1.0]), 4),
            (np.array([0.3, 0.2, 0.1]), 0),
            (np.array([9.0]), 2),
        ],
    ),
    (
        nonlocal_counter_in_short_circuit,
        [
            (np.array([5, 6, 1, 7, 8, 9]), 4),
            (np.array([1, 2, 3]), 10),
            (np.array([7]), 0),
        ],
    ),
    (
        two_closures_keep_separate_state,
        [
            (np.array([5.0, 6.0, 7.0, 1.0, 0.5, 0.2]),),
            (np.array([1.0, 2.0, 3.0]),),
            (np.array([-1.0]),),
            (np.zeros(0),),
        ],
    ),
    (
        callee_with_loop_defaults_and_keywords,
        [
            (np.array([-5.0, 3.0, 40.0]), 2.0),
            (np.array([-1000.0, 0.1]), 0.5),
            (np.zeros(0), 1.0),
        ],
    ),
    (
        lambdas_passed_to_a_loop,
        [
            (np.array([4.0, -3.0]), 0.5, 0.3),
            (np.array([0.1, 0.1, 0.1]), 0.9, 1.0),
            (np.array([2.0]), 0.1, 1.5),
        ],
    ),
    (
        global_constant_tables,
        [
            (np.array([0.1, -1.0, 3.0, 9.0]),),
            (np.array([-20.0]),),
            (np.zeros(0),),
        ],
    ),
    (
        copy_of_global_table_is_fresh_each_call,
        [
            (np.array([1, 1, 2, 0]),),
            (np.array([], dtype=np.int64),),
            (np.array([3]),),
        ],
    ),
    (
        methods_of_global_object,
        [
            (np.array([1.0, 6.0]), 0.5),
            (np.array([0.1, 0.2]), 1.0),
            (np.array([3.0, 1.0]), 2.5),
        ],
    ),
    (
        dataclass_updated_in_loop,
        [
            (np.array([2.0, np.nan, 4.0, 9.0]),),
            (np.array([3.5]),),
            (np.array([np.nan, np.nan]),),
            (np.zeros(0),),
        ],
    ),
    (
        namedtuple_carried_through_loop,
        [
            (np.array([0.5, 2.0]), np.array([-1.0, 0.0]), 6),
            (np.array([1.0]), np.array([2.0]), 0),
            (np.array([5.0, 6.0, 7.0]), np.ones(3), 2),
        ],
    ),
    (
        object_chosen_in_branch_then_updated,
        [
            (np.array([3, 2, 4, 6, 1, 9]), 5),
            (np.array([9]), 2),
            (np.array([], dtype=np.int64), 3),
        ],
    ),
    (
        dict_state_updated_in_loop,
        [
            (
                np.ones(2),
                np.array([[0.5, -0.5], [9.0, 0.0], [0.1, 0.2]]),
                {"limit": 2.0, "momentum": 0.9, "rate": 0.1},
            ),
            (np.arange(3.0), np.zeros((0, 3)), {"limit": 1.0, "momentum": 0.5, "rate": 0.2}),
            (np.array([4.0]), np.array([[3.0]]), {"limit": 5.0, "momentum": 0.0, "rate": 1.0}),
        ],
    ),
    (
        dict_items_iterated_inside_run_time_loop,
        [
            ({"w": np.arange(6.0).reshape(2, 3), "b": np.array([1.0, -2.0])}, 1.5),
            ({"w": np.array([[0.1]]), "b": np.array([0.2])}, 1.0),
            ({"w": np.ones((3, 1)), "b": np.ones(3)}, 4.0),
        ],
    ),
    (
        comprehension_variable_does_not_leak,
        [
            (np.array([1, 2, 3, 4, 5]), 3),
            (np.array([7, 8]), 0),
            (np.array([1, 2, 3]), 6),
        ],
    ),
]
