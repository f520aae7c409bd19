"""Instances and dicts that run-time control flow makes, replaces or collects."""

import dataclasses
import typing

import numpy as np

from programs import same_for

INTS = [(np.array([3, -1, 4, 1, -5, 9, 2, 6]),), (np.array([7]),), (np.zeros(0, int),)]
COUNTS = [(0,), (1,), (2,), (5,)]
RNG = np.random.default_rng(1)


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


@same_for(*COUNTS, may_refuse=True)
def test_linked_nodes(n):
    head = None
    for i in range(n):
        head = Body(head, float(i))
    return head and head.mass
