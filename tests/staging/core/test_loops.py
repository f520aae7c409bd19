"""What a loop carries from trip to trip, and how it is left."""

import collections
import dataclasses
import enum
import math
import types
import typing

import numpy as np
import pytest

from compare import same_as_python
from programs import same_for, same_on_both_engines

COUNTS = [(0,), (1,), (2,), (5,)]
RNG = np.random.default_rng(1)
SAMPLES = [(RNG.normal(size=size),) for size in (7, 1, 0)]
TREE = {"layers": [(np.ones((2, 2)), np.ones(2)), (np.ones(3), 0.5)], "scale": np.float32(2)}
INTS = [(np.array([3, -1, 4, 1, -5, 9, 2, 6]),), (np.array([7]),), (np.zeros(0, int),)]


@same_for(*COUNTS)
def test_what_a_loop_stores_is_seen_by_its_next_trip(n):
    box, table, flags = types.SimpleNamespace(mode="a"), {"f": abs}, [False]
    out = []
    for i in range(n):
        out.append((box.mode == "a", table["f"](-i), flags[0]))
        box.mode, table["f"], flags[0] = "b", int, True
    return out


@same_for(*COUNTS)
def test_attribute_that_appears_in_a_loop(n):
    box = types.SimpleNamespace()
    for i in range(n):
        box.total = getattr(box, "total", 10) + i
    return box.total


@same_for(*COUNTS)
def test_else_of_loops_that_are_unrolled(n):
    for word in ("a", "bb", "ccc"):
        if len(word) == n:
            break
    else:
        word = None
    return word


@same_for(*COUNTS)
def test_return_in_an_unrolled_loop_in_a_loop(n):
    for i in range(n):
        for scale, name in ((1, "one"), (2.5, "more")):
            if i * scale > 4:
                return name, i
    return n


@same_on_both_engines((np.zeros(3), 1.0), (np.array([0.0, 1.0, 0.0]), 1.0))
def test_a_store_before_leaving_does_not_reach_the_next_trip(x, value):
    while True:
        if x[0]:
            x[0] = value
        else:
            if x[1]:
                break
            value = value + 1
            return value


def scan(step, carry, xs):
    ys = []
    for x in xs:
        carry, y = step(carry, x)
        ys.append(y)
    return carry, np.array(ys)


@same_for(*SAMPLES, promoted=True)
def test_scan_with_a_dict_carry(x):
    def step(carry, value):
        carry = {**carry, "n": carry["n"] + 1, "sum": carry["sum"] + value}
        return carry, carry["sum"] / carry["n"]

    return scan(step, {"n": 0, "sum": 0.0, "name": "mean"}, x)


def tree_map(function, *trees):
    first = trees[0]
    if isinstance(first, dict):
        return {key: tree_map(function, *(tree[key] for tree in trees)) for key in first}
    if isinstance(first, (list, tuple)):
        return type(first)(tree_map(function, *parts) for parts in zip(*trees, strict=True))
    return function(*trees)


@same_for((TREE, 0), (TREE, 3), (collections.OrderedDict(a=np.ones(2), b=TREE), 2))
def test_trees_of_parameters(params, steps):
    velocity = tree_map(np.zeros_like, params)
    for t in range(steps):
        velocity = tree_map(lambda v, p, t=t: 0.9 * v + p / (t + 1), velocity, params)
        params = tree_map(lambda p, v: p - 0.1 * v, params, velocity)
    return tree_map(np.asarray, params)


@same_for(*COUNTS)
def test_swapping_objects_and_dicts(n):
    front, back = {"v": np.zeros(2), "k": 0}, {"v": np.ones(2), "k": 100}
    first = front
    for _ in range(n):
        back["v"] = front["v"] + 1
        back["k"] += 1
        front, back = back, front
    return front, back, first is front


@dataclasses.dataclass
class Particle:
    position: float
    alive: bool = True


@same_for(*COUNTS)
def test_identity_of_what_a_loop_carries(n):
    a, b, seen = Particle(0.0), Particle(1.0), []
    for _ in range(n):
        seen.append(a is b)
        a = b = Particle(2.0)
    return seen


class Phase(enum.Enum):
    IDLE, RISING, FALLING = range(3)


@same_for(*INTS)
def test_state_machines(x):
    phase, word, turns = Phase.IDLE, "none", 0
    for v in x:
        match phase:
            case Phase.IDLE | Phase.FALLING if v > 0:
                phase, word = Phase.RISING, "up"
            case Phase.RISING if v < 0:
                phase, word = Phase.FALLING, "down"
                turns += 1
    return phase.value, phase.name, word, word == "up", len(word), turns


class Status(enum.IntEnum):
    RUNNING, CONVERGED, DIVERGED = range(3)


class Result(typing.NamedTuple):
    x: float
    status: Status
    message: str | None = None


@same_for((1.0,), (0.0,), (1e9,))
def test_solver_with_a_status(x):
    status = Status.RUNNING
    for _ in range(10):
        x = x * x if x > 2 else math.cos(x) * (x != 0)
        if x == 0 or x > 1e20:
            status = Status.CONVERGED if x == 0 else Status.DIVERGED
            break
    if status is Status.DIVERGED:
        return Result(x, status, f"gave up at {x:.2e}")
    print(status.name.lower(), int(status), not status, status in (Status.RUNNING,))
    return Result(x, status)


def up(i, bound):
    trips = 0
    while i < bound:
        i, trips = i + 3, trips + 1
    return i, trips


def down(i, bound):
    seen = []
    while bound <= i:
        if i % 7 == 5:
            break
        seen.append(i)
        i -= 2
    return i, seen


@pytest.mark.parametrize("engine", ["vm", "native"])
@pytest.mark.parametrize("count", [up, down])
def test_counted_while(count, engine):
    most = 2**63 - 9
    ends = [(0, 0), (0, 1), (0, 9), (0, 10), (10, 0), (4, -4), (most - 6, most), (6 - most, -most)]
    same_as_python(count, *ends, engine=engine)


def test_counted_while_that_spans_more_than_an_int64():
    same_as_python(down, (2**63 - 1, -(2**63)), engine="vm")
