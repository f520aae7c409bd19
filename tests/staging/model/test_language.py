"""Python's own constructs under run-time control flow, compared with plain Python."""

# ruff: noqa: B023

import dataclasses
import enum
import functools
import typing

import numpy as np

from programs import same_for

INTS = [(np.array([3, -1, 4, 1, -5, 9, 2, 6]),), (np.array([7]),), (np.zeros(0, int),)]
COUNTS = [(0,), (1,), (2,), (5,)]


@same_for(*COUNTS)
def test_closures_bind_late(n):
    steps = [lambda v: v + k for k in (1, 2)] + [lambda v, k=k: v * k for k in (3, 4)]
    for step in steps:
        n = step(n)
    return n


@same_for(*COUNTS)
def test_closure_made_in_a_loop(n):
    total = 0
    for i in range(n):

        def add(k):
            nonlocal total
            total += i * k

        add(2)
        if i % 2:
            add(i)
    return total


def doubled(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return 2 * function(*args, **kwargs)

    return wrapper


@doubled
def triangle(n, *, start=0):
    return sum(range(start, n))


@same_for(*COUNTS)
def test_decorators_and_starred_calls(n):
    @doubled
    def inner(a, b, *rest, **named):
        return a - b + len(rest) + named.get("c", 0)

    pair, options = (n, 1), {"c": n}
    return triangle(n, start=1), inner(*pair, *pair, **options)


def running_totals(items, limit):
    total = 0
    for item in items:
        total += item
        if total > limit:
            return
        yield total


def two_passes(items):
    yield from running_totals(items, 8)
    yield -1
    yield from items


@same_for(*INTS, promoted=True)
def test_generator_functions(x):
    found = []
    for i, value in enumerate(two_passes(x)):
        if value == 4:
            continue
        if value == 9:
            break
        found.append(i * value)
    return found, list(running_totals(x, 6)), max(two_passes(x))


@same_for(*INTS)
def test_generator_sees_later_changes(x):
    limit = 0
    above = (v for v in x if v > limit)
    limit = 2
    kept = []
    for v in above:
        kept.append(v)
        limit = v
    return kept


@same_for(*INTS)
def test_two_generators_zipped(x):
    return [a * b for a, b in zip(running_totals(x, 9), (v + 1 for v in x), strict=False)]


def power(x, n):
    return 1 if n == 0 else x * power(x, n - 1)


def flatten(nest):
    return [leaf for part in nest for leaf in flatten(part)] if isinstance(nest, list) else [nest]


@same_for(*COUNTS)
def test_recursion_that_constants_end(n):
    return power(n, 4), flatten([n, [n + 1, [n + 2]], []])


class Vector:
    __slots__ = ("x", "y")

    def __init__(self, x, y):
        self.x, self.y = x, y

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def __rmul__(self, scale):
        return Vector(scale * self.x, scale * self.y)

    def __neg__(self):
        return -1 * self

    def __abs__(self):
        return (self.x**2 + self.y**2) ** 0.5

    def __lt__(self, other):
        return abs(self) < abs(other)

    def __bool__(self):
        return bool(self.x or self.y)

    def __iter__(self):
        yield self.x
        yield self.y

    def __repr__(self):
        return f"<{self.x}, {self.y}>"


@same_for(*COUNTS)
def test_operators_of_classes(n):
    v = Vector(0.0, 0.0)
    for i in range(n):
        v += i * Vector(1.0, -2.0)
        if v > Vector(5.0, 0.0):
            v = -v
    print(v)
    x, y = v
    return x, y, not v, abs(max(v, Vector(1.0, 1.0)))


class Ring:
    def __init__(self, size):
        self._data, self._count = np.zeros(size), 0

    def __len__(self):
        return min(self._count, len(self._data))

    def __getitem__(self, at):
        return self._data[at % len(self._data)]

    def __setitem__(self, at, value):
        self._data[at % len(self._data)] = value

    def __contains__(self, value):
        return (self._data == value).any()

    @property
    def last(self):
        return self[self._count - 1]

    @last.setter
    def last(self, value):
        self[self._count] = value
        self._count += 1


@same_for(*INTS)
def test_containers_and_properties(x):
    ring = Ring(3)
    for v in x:
        ring.last = v + ring.last if ring else v
    return len(ring), ring.last, 7 in ring, ring[4]


class Shape:
    sides = 0

    def __init__(self, size):
        self.__size = size

    def area(self):
        return self.__size**2

    @classmethod
    def unit(cls):
        return cls(1.0)

    @staticmethod
    def half(value):
        return value / 2


class Triangle(Shape):
    sides = 3

    def __init__(self, size):
        super().__init__(size + 1)

    def area(self):
        return self.half(super().area())


@same_for(*COUNTS)
def test_inheritance(n):
    shape = Triangle(float(n)) if n % 2 else Shape.unit()
    return shape.area(), shape.sides, isinstance(shape, Triangle), Triangle.unit().area()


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


class Best(typing.NamedTuple):
    value: float
    at: int = -1

    def beats(self, other):
        return self.value > other.value


@dataclasses.dataclass(frozen=True, order=True)
class Key:
    major: int
    minor: int


@same_for(*INTS)
def test_records(x):
    best, key, history = Best(-100), Key(0, 0), []
    for i, v in enumerate(x.tolist()):
        if Best(v, i).beats(best):
            best = best._replace(value=v, at=i)
        key = max(key, Key(v % 3, i))
        history.append(Key(v, i))
    print(best, key)
    return best, best._asdict(), key.minor, key == Key(0, 0), [k.major for k in sorted(history)]


@dataclasses.dataclass
class Particle:
    position: float
    alive: bool = True


@same_for(*COUNTS)
def test_objects_in_a_constant_list(n):
    particles = [Particle(1.0), Particle(2.0), Particle(3.0)]
    for step in range(n):
        for p in particles:
            p.position *= 1.5
            p.alive = p.position < 10
        particles[step % 3].position -= 1
    return [(p.position, p.alive) for p in particles]


@same_for(*COUNTS)
def test_objects_in_a_growing_list(n):
    particles = [Particle(float(i)) for i in range(n)]
    for p in particles:
        p.position += 1
    if n > 1:
        particles.append(particles[0])
        particles[-1].position *= 7
    return particles, [p is particles[0] for p in particles]


@same_for(*COUNTS)
def test_object_changed_after_it_is_appended(n):
    log, state = [], {"k": 0}
    for i in range(n):
        log.append(state)
        state["k"] += i
    return [entry["k"] for entry in log]


@same_for(*COUNTS)
def test_dict_that_may_be_shared(n):
    a = {"k": 1}
    b = a if n > 1 else {"k": 2}
    b["k"] += 10
    return a["k"], b["k"], a is b


@same_for(*COUNTS)
def test_object_that_is_replaced_on_some_trips(n):
    first = current = Particle(0.0)
    for i in range(n):
        current.position += 1
        if i == 1:
            current = Particle(10.0)
    return first.position, current.position


@same_for(*COUNTS)
def test_identity_of_what_a_loop_carries(n):
    a, b, seen = Particle(0.0), Particle(1.0), []
    for _ in range(n):
        seen.append(a is b)
        a = b = Particle(2.0)
    return seen


@same_for(*COUNTS)
def test_records_logged_in_a_loop(n):
    log = []
    for i in range(n):
        log.append({"step": i, "loss": 1 / (i + 1), "tag": "odd" if i % 2 else "even"})
    return log, [entry["loss"] for entry in log if entry["tag"] == "odd"]


@same_for(*COUNTS)
def test_order_of_keys_after_a_branch(n):
    table = {"a": 1, "b": 2}
    if n > 1:
        table["a"] = table.pop("a") + 1
    return list(table)


@same_for(*COUNTS)
def test_order_of_keys_that_both_arms_add(n):
    table = {}
    if n > 1:
        table["a"], table["b"] = 1, 2
    else:
        table["b"], table["a"] = 3, 4
    return list(table.values())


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


@same_for(*INTS)
def test_transposing_with_zip(x):
    pairs = [(v, v * 0.5) for v in x]
    if not pairs:
        return None
    whole, halves = zip(*pairs, strict=True)
    return np.array(whole), sum(halves)


def remember(value, seen=[]):  # noqa: B006
    seen.append(value)
    return seen.pop()


@same_for(*COUNTS, may_refuse=True)
def test_mutable_default(n):
    return remember(n) + remember(1)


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


@same_for((0,), (1,), (7,))
def test_functions_in_tables(n):
    table = {"double": lambda v: 2 * v, "square": lambda v: v * v}
    steps = (abs, table["double"], lambda v: v - 3)
    for i in range(n):
        n = steps[i % 3](n)
    return table["double" if n % 2 else "square"](n)


class Diverged(ArithmeticError):
    pass


def checked(value):
    if value > 8:
        raise Diverged(f"reached {value}")
    return value


@same_for(*INTS)
def test_raising_comes_after_earlier_effects(x):
    for i in range(len(x)):
        print("step", i)
        x[i] = checked(x[i]) + 1
    return x


@same_for(*COUNTS)
def test_errors_only_where_taken(n):
    if n == 1:
        return {}["missing"]
    if n == 2:
        return None + 1
    if n == 5:
        return undefined_name  # noqa: F821
    return n


@same_for((1, 2.5), (True, 0), (2**53 + 1, 2.0**53), (2**63 - 1, 2.0**63), (-7, 2))
def test_python_numbers_mix(a, b):
    return a == b, a > b, b <= a, a + b, a // 2, -a, a * True, a / 3, a and b


@same_for(*COUNTS)
def test_del_and_chained_assignment(n):
    a = b = [n]
    a += [1]
    c = b[0] = n + 5
    del a
    if n > 1:
        del c
    return b, c


@same_for(*COUNTS)
def test_errstate_is_known(n):
    with np.errstate(divide="ignore", invalid="ignore"):
        if n == 2:
            return np.ones(2)
        y = np.ones(2) / n
    return y
