"""Whole programs in the styles that people bring from other compilers."""

import abc
import collections
import dataclasses
import enum
import functools
import heapq
import math
import typing

import numpy as np

import eddy
from programs import same_for

RNG = np.random.default_rng(1)
VECTORS = [(RNG.normal(size=size),) for size in (7, 1, 0)]
COUNTS = [(0,), (1,), (2,), (6,)]


@same_for((5, np.array([[0, 1, 4], [0, 2, 1], [2, 1, 2], [1, 3, 1]])), (1, np.zeros((0, 3), int)))
def test_shortest_paths_with_a_heap(n, edges):
    neighbours = [[] for _ in range(n)]
    for u, v, w in edges.tolist():
        neighbours[u].append((v, w))
    distance, heap = [math.inf] * n, [(0, 0)]
    while heap:
        d, u = heapq.heappop(heap)
        if d >= distance[u]:
            continue
        distance[u] = d
        for v, w in neighbours[u]:
            heapq.heappush(heap, (d + w, v))
    print(neighbours, distance)
    return distance


@same_for((1,), (30,))
def test_memo_table(limit):
    known = {1: 0}
    for start in range(1, limit):
        path, n = [], start
        while n not in known:
            path.append(n)
            n = 3 * n + 1 if n % 2 else n // 2
        for steps, seen in enumerate(reversed(path), known[n] + 1):
            known[seen] = steps
    print(known)
    return max(known.items(), key=lambda pair: pair[1])


@same_for((RNG.normal(size=(5, 4)), 3), (RNG.normal(size=(0, 2)), 2), promoted=True)
def test_beam_of_lists(scores, width):
    beams = [(0.0, [])]
    for row in scores:
        grown = [(total + s, [*tokens, t]) for total, tokens in beams for t, s in enumerate(row)]
        beams = sorted(grown, key=lambda beam: -beam[0])[:width]
    return beams


class Layer(abc.ABC):
    @abc.abstractmethod
    def forward(self, x): ...

    def __call__(self, x):
        return self.forward(x)


class Dense(Layer):
    def __init__(self, *shape):
        self.w = RNG.normal(size=shape)

    def forward(self, x):
        self.last_input = x
        return x @ self.w


class Relu(Layer):
    def forward(self, x):
        return np.maximum(x, 0)


class Sequential(Layer):
    def __init__(self, *layers):
        self.layers = list(layers)

    def forward(self, x):
        for i, layer in enumerate(self.layers[:-1]):
            x = layer(x) + i
        return self.layers[len(self.layers) - 1](x)


@same_for(*[(Sequential(Dense(2, 3), Relu(), Dense(3, 2)), np.ones(2), n) for n in (1, 3)])
def test_modules(model, x, steps):
    for _ in range(steps):
        x = np.tanh(model(x))
        for layer in reversed(model.layers):
            if hasattr(layer, "w"):
                layer.w -= 0.1 * layer.last_input[:, None]
    return x


def tree_map(function, *trees):
    first = trees[0]
    if isinstance(first, dict):
        return {key: tree_map(function, *(tree[key] for tree in trees)) for key in first}
    if isinstance(first, (list, tuple)):
        return type(first)(tree_map(function, *parts) for parts in zip(*trees, strict=True))
    return function(*trees)


TREE = {"layers": [(np.ones((2, 2)), np.ones(2)), (np.ones(3), 0.5)], "scale": np.float32(2)}


@same_for((TREE, 0), (TREE, 3), (collections.OrderedDict(a=np.ones(2), b=TREE), 2))
def test_trees_of_parameters(params, steps):
    velocity = tree_map(np.zeros_like, params)
    for t in range(steps):
        velocity = tree_map(lambda v, p, t=t: 0.9 * v + p / (t + 1), velocity, params)
        params = tree_map(lambda p, v: p - 0.1 * v, params, velocity)
    return tree_map(np.asarray, params)


def scan(step, carry, xs):
    ys = []
    for x in xs:
        carry, y = step(carry, x)
        ys.append(y)
    return carry, np.array(ys)


@same_for(*VECTORS, promoted=True)
def test_scan_with_a_dict_carry(x):
    def step(carry, value):
        carry = {**carry, "n": carry["n"] + 1, "sum": carry["sum"] + value}
        return carry, carry["sum"] / carry["n"]

    return scan(step, {"n": 0, "sum": 0.0, "name": "mean"}, x)


@dataclasses.dataclass
class Body:
    position: np.ndarray
    mass: float
    merged: int = 0


@same_for((RNG.normal(size=(6, 2)),), (np.zeros((0, 2)),))
def test_objects_that_merge(points):
    bodies = [Body(p.copy(), 1.0) for p in points]
    i = 0
    while i < len(bodies):
        for other in bodies[i + 1 :]:
            if np.abs(other.position - bodies[i].position).max() < 1:
                bodies[i].mass += other.mass
                bodies[i].merged += 1
                other.mass = 0.0
        bodies = [body for body in bodies if body.mass > 0]
        i += 1
    return bodies, max(bodies, key=lambda body: body.mass, default=None)


@dataclasses.dataclass(frozen=True)
class Config:
    rate: float
    names: tuple = ("a", "b")
    half: float = dataclasses.field(init=False)

    def __post_init__(self):
        if self.rate < 0:
            raise ValueError(f"rate {self.rate} is negative")
        object.__setattr__(self, "half", self.rate / 2)


@same_for((1.0,), (-1.0,))
def test_frozen_configuration(rate):
    config = Config(rate)
    while config.half > 0.1:
        config = dataclasses.replace(config, rate=config.half)
    return config


@functools.total_ordering
class Version:
    def __init__(self, number):
        self.number = number

    def __eq__(self, other):
        return self.number == other.number

    def __lt__(self, other):
        return self.number < other.number


@same_for(*COUNTS)
def test_total_ordering(n):
    return Version(n) >= Version(2), Version(n) <= Version(1), Version(n) != Version(2)


@functools.cache
def window(size):
    return np.hanning(size)


@eddy.jit
def normalised(x):
    return x / np.abs(x).sum() if x.any() else x


@same_for(*VECTORS)
def test_cached_and_compiled_helpers(x):
    return normalised(x * window(len(x)))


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


class Stalled(RuntimeError):
    def __init__(self, step):
        super().__init__(f"stalled at {step}")
        self.step = step


@same_for(*COUNTS)
def test_exception_with_its_own_constructor(n):
    for step in range(n):
        if step == 3:
            raise Stalled(step)
    assert n != 1, ("one", n)
    return n


@same_for(*VECTORS)
def test_lists_as_arguments_to_numpy(x):
    peaks = [i for i in range(1, len(x) - 1) if x[i - 1] < x[i] > x[i + 1]]
    rows = [[v, v * v] for v in x]
    return (
        x[peaks],
        np.sum([0, *peaks]),
        np.array(rows).reshape(-1, 2),
        np.max([0.0, *x]),
        tuple(peaks),
    )


@same_for(*VECTORS)
def test_nested_generators_and_early_returns(x):
    def windows(items, size):
        held = []
        for item in items:
            held.append(item)
            if len(held) > size:
                del held[0]
            if len(held) == size:
                yield list(held)

    def first_rise():
        for at, (a, b) in enumerate(windows((v * 2 for v in x), 2)):
            if b > a > 0:
                return at
        return None

    at = first_rise()
    return at if at is not None else "none", [sum(w) for w in windows(x, 3)]


@same_for((np.arange(24.0).reshape(2, 3, 4), 1), (np.arange(6.0).reshape(3, 2), 0))
def test_code_for_any_rank(x, axis):
    index = [slice(None)] * x.ndim
    index[axis] = slice(1, None)
    shape = list(x.shape)
    shape[axis] = -1
    others = tuple(i for i in range(x.ndim) if i != axis)
    order = sorted(range(x.ndim), key=lambda i: i != axis)
    *leading, last = x.shape
    return x[tuple(index)].reshape(shape).sum(others), x.transpose(order), math.prod(leading) + last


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
def test_counters_in_closures(n):
    def counter():
        count = [0]

        def bump(by=1):
            count[0] += by
            return count[0]

        return bump

    a, b = counter(), counter()
    for i in range(n):
        (a if i % 3 else b)(i)
    return a(0), b(0)


@same_for(*COUNTS)
def test_swapping_objects_and_dicts(n):
    front, back = {"v": np.zeros(2), "k": 0}, {"v": np.ones(2), "k": 100}
    first = front
    for _ in range(n):
        back["v"] = front["v"] + 1
        back["k"] += 1
        front, back = back, front
    return front, back, first is front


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


@same_for(*COUNTS, may_refuse=True)
def test_linked_nodes(n):
    head = None
    for i in range(n):
        head = Body(head, float(i))
    return head and head.mass


@same_for(*COUNTS, may_refuse=True)
def test_closures_collected_in_a_loop(n):
    steps = []
    for i in range(n):
        steps.append(lambda: i)  # noqa: B023
    return [step() for step in steps]


@same_for(([1, 2.5, True], 1), ([], 0), ([[1, 2], [3]], 1), ([np.ones(2), None], 0))
def test_lists_as_arguments(items, at):
    items.append(items[at])
    items.reverse()
    return items[at], items[1:]


@same_for(("abc", 1), ("", 0), ("hello", -9))
def test_text_arguments(word, at):
    vowels = sum(letter in "aeiou" for letter in word)
    return vowels, "ell" in word, word[at], [ord(letter) + at for letter in word], word * at
