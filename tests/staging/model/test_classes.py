"""The user's classes: methods, properties, inheritance, dataclasses and named tuples."""

import abc
import collections
import dataclasses
import enum
import functools
import typing

import numpy as np

from programs import same_for

COUNTS = [(0,), (1,), (2,), (5,)]
INTS = [(np.array([3, -1, 4, 1, -5, 9, 2, 6]),), (np.array([7]),), (np.zeros(0, int),)]
RNG = np.random.default_rng(1)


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


class Account:
    opened = 0

    def __init__(self):
        self.balance = 0

    def __iadd__(self, amount):
        self.balance += amount
        return self

    def __getattr__(self, name):
        if name == "double":
            return 2 * self.balance
        raise AttributeError(name)

    def __eq__(self, other):
        return self.balance == other

    @functools.cached_property
    def first_look(self):
        return self.balance


@same_for(*COUNTS)
def test_hooks_of_attributes(n):
    account = alias = Account()
    looks = []
    for i in range(n):
        account += i
        if i >= 2:
            looks.append(account.first_look)
    account.opened += 1
    return alias.double, looks, Account.opened, account != 1, hasattr(alias, "other")


@dataclasses.dataclass(slots=True, kw_only=True)
class Slotted:
    count: int = 0
    items: list = dataclasses.field(default_factory=list)


@same_for(*[(Slotted(), n) for n in (0, 3)])
def test_slots_and_keywords(given, n):
    made = Slotted(count=n)
    for i in range(n):
        made.items.append(i)
        given.count += made.count
    return made.items, given.count, dataclasses.asdict(made), dataclasses.astuple(given)


class Weighted(typing.NamedTuple):
    count: int
    weights: np.ndarray = np.ones(2)


class Preset(enum.Enum):
    SMALL, LARGE = [1.0, 2.0], [3.0]


class Celsius(float):
    def __add__(self, other):
        return 42


MILD = Celsius(20)


@same_for(*COUNTS)
def test_values_that_classes_hold(n):
    preset = Preset.SMALL if n else Preset.LARGE
    return Weighted(n).weights * n, sum(preset.value), MILD + n, MILD * n


Pair = collections.namedtuple("Pair", "a b", defaults=[7])


@same_for(*COUNTS)
def test_namedtuples_are_tuples(n):
    pair = Pair(n) if n % 2 else Pair._make([n, n])
    return pair + (1,), pair == (n, 7), pair[::-1], max(pair), pair.index(n), Pair(*pair)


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
