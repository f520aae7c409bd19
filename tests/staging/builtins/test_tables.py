"""Dicts and sets whose keys depend on run-time data."""

import collections
import dataclasses
import operator

import numpy as np
import pytest

import eddy
from compare import same_as_python
from programs import same_for

MANY = np.random.default_rng(0).integers(-40, 40, 600)
INTS = [(np.array([3, -1, 4, 1, -5, 9, 3, 6, 4]),), (np.array([7]),), (MANY[:0],), (MANY,)]


@same_for(*INTS, (np.array([0.5, -0.0, 0.0, np.inf, 1e300, 0.5]),))
def test_counting(x):
    counts = {}
    for v in x:
        counts[v] = counts.get(v, 0) + 1
    return counts, 3.0 in counts, max(counts, key=counts.get, default=None), counts[4]


@same_for(*INTS)
def test_keys_come_and_go(x):
    live, log = {}, []
    for i, v in enumerate(x.tolist()):
        if v in live:
            log.append(live.pop(v))
        elif v % 7 == 0 and live:
            log.append(live.popitem()[0])
        else:
            live[v] = i
    copied = dict(live)
    was_equal = copied == live
    live.clear()
    return list(copied.items()), log, live, was_equal, copied != live


@same_for(*INTS)
def test_tuples_as_keys_and_lists_as_values(x):
    groups = {}
    for i, v in enumerate(x.tolist()):
        groups.setdefault((v % 2, v > 0), []).append(i)
    return groups, {key: sum(group) for key, group in groups.items()}


@same_for(*INTS)
def test_text_keys_on_some_paths(x):
    report = {"size": len(x)}
    if len(x) > 1:
        report["spread"] = x.std()
    return report, "spread" in report


@same_for(*INTS)
def test_growing_while_iterated(x):
    table = dict.fromkeys(x.tolist(), 0)
    for key in table:
        table[key + (key == 9)] = 1
    return table


@same_for(*INTS)
def test_collections(x):
    counter, groups = collections.Counter(x.tolist()), collections.defaultdict(list)
    recent = collections.OrderedDict()
    for i, v in enumerate(x.tolist()):
        groups[v % 3].append(i)
        recent[v] = i
        recent.move_to_end(v)
        if len(recent) > 3:
            recent.popitem(last=False)
    return counter.most_common(3), counter[100], counter.total(), counter, groups, recent


@same_for(*INTS)
def test_sets(x):
    seen, repeated = set(), set()
    for v in x.tolist():
        (repeated if v in seen else seen).add(v)
    seen.discard(1)
    seen -= {3}
    return sorted(seen), repeated, max(seen, default=0)


@pytest.mark.parametrize("name", ["and_", "or_", "sub", "xor", "lt", "ge", "eq"])
def test_operators_of_sets(name):
    def run(x):
        return getattr(operator, name)({v for v in x.tolist() if v % 2}, set(x.tolist()[:5]))

    same_for(*INTS)(run)()


@same_for((np.array([[0, 0, 1], [1, 0, 1], [0, 0, 0]]),), (np.ones((1, 1), int),))
def test_search_with_a_visited_set(walls):
    queue, visited = collections.deque([(0, 0, 0)]), {(0, 0)}
    while queue:
        r, c, depth = queue.popleft()
        for near in ((r + 1, c), (r - 1, c), (r, c + 1), (r, c - 1)):
            inside = all(0 <= at < size for at, size in zip(near, walls.shape, strict=True))
            if inside and not walls[near] and near not in visited:
                visited.add(near)
                queue.append((*near, depth + 1))
    return depth, visited


@same_for(({1: 0, 2: 0}, np.array([1, 2, 2])))
def test_known_keys_of_an_argument(counts, x):
    for v in x:
        counts[v] += 1


@same_for((2.0,))
def test_short_loops_keep_keys_constant(a):
    layers = {}
    for k in range(3):
        layers[f"w{k}"] = np.ones((2,) * k) * a
    return layers


@same_for(*INTS)
def test_both_ends_of_an_ordered_dict(x):
    recent, log = collections.OrderedDict(), []
    for i, v in enumerate(x.tolist()):
        recent[v] = i
        recent.move_to_end(v, last=v % 3 > 0)
        if len(recent) > 20 or v == 7:
            log.append(recent.popitem(last=i % 4 == 0))
        if i % 50 == 3:
            log += [(a, b) for a in recent for b in reversed(recent) if a + b == 5]
    return recent, log, list(zip(recent, reversed(recent.values()), strict=True))


@same_for(*INTS)
def test_dict_as_a_cache(x):
    cache, evicted = {}, []
    for v in x.tolist():
        cache[v] = cache.pop(v, 0) + 1
        if len(cache) > 9:
            evicted.append(oldest := next(iter(cache)))
            del cache[oldest]
    return cache, evicted, 3 in cache.keys(), (4, 2) in cache.items(), 2 in cache.values()  # noqa: SIM118


def churn(n):
    cache, queue, seen = collections.OrderedDict(), collections.deque(), set()
    for i in range(n):
        cache[i] = i
        cache.move_to_end(i - i % 2, last=i % 3 == 0)
        queue.appendleft(i)
        seen.add(i)
        if i >= 10:
            del cache[i - 10]
            seen.remove(queue.pop())
    return len(cache), len(queue), len(seen)


def window(n):
    recent = collections.deque(maxlen=10)
    for i in range(n):
        recent.append(i)
    return recent[0]


@pytest.mark.parametrize(("function", "engine"), [(churn, "vm"), (window, "native")])
def test_memory_follows_the_live_size(function, engine):
    compiled, peaks = eddy.jit(function, engine=engine), []
    for n in (500, 50_000):
        assert compiled(n) == function(n)
        peaks.append(compiled.peak_bytes)
    assert peaks[1] <= 2 * peaks[0]


@same_for(
    *[(1, 1.0), (2**53 + 1, 2.0**53), (-(2**63), -(2.0**63)), (0, -0.0), (0, 1e-300), (0, np.inf)],
    *[(np.float32(0.1), 0.1), (np.float32(0.5), 0.5), (np.int64(2**53 + 1), 2.0**53)],
    *[(np.uint64(2**63), 2.0**63), (np.True_, 1)],
)
def test_keys_of_unlike_types(a, b):
    table = {a: 1}
    table[b] = 2
    return len(table), a in {0.1, 0.5, 2.0**53, 0}


@same_for((np.array([1.0, np.nan]),))
def test_nan_is_looked_up_in_vain(x):
    return x[1] in {x[0]}


MANY_WORDS = frozenset(range(-3000, 3000, 7))


@same_for(*INTS)
def test_large_constant_set(x):
    return [v in MANY_WORDS for v in x], [v * 1000 in MANY_WORDS for v in x.tolist()]


@pytest.mark.parametrize("cls", [dict, collections.OrderedDict, collections.Counter])
@pytest.mark.parametrize("order", [iter, reversed])
def test_growing_on_a_given_trip(cls, order):
    def run(x, trip):
        table = cls(dict.fromkeys(x.tolist(), 0))
        for at, _ in enumerate(order(table)):
            if at == trip:
                table[100] = 1
        return len(table)

    same_for(*((np.arange(3), trip) for trip in range(4)))(run)()


@same_for((1,))
def test_constant_keys_grow_on_the_last_trip(v):
    table = {"a": v}
    for _ in table.items():
        table["b"] = v


@same_for((1,))
def test_constant_set_grows_on_the_last_trip(v):
    members = {1}
    for _ in members:
        members.add(2)
    return v


def test_keys_that_are_replaced_during_a_loop_are_refused():
    def rename(x):
        table = dict.fromkeys(x.tolist(), 0)
        for key in table:
            table[key + 100] = table.pop(key)

    with pytest.raises(eddy.TranslationError, match="replaced"):
        eddy.jit(rename, engine="vm")(np.arange(3))


@pytest.mark.parametrize("order", [iter, reversed])
def test_deque_changes_during_a_loop(order):
    def run(how, trip):
        queue = collections.deque([1, 2, 3], maxlen=3)
        for at, v in enumerate(order(queue)):
            if at == trip and how == 0:
                queue.append(v)
            elif at == trip and how == 1:
                queue.rotate(2)
            elif at == trip:
                queue[0] = 9
        return queue

    same_for(*((how, trip) for how in range(3) for trip in range(4)))(run)()


@same_for(*INTS)
def test_deque_sees_what_extends_it(x):
    queue = collections.deque()
    queue.extend(v for v in x.tolist() if v not in queue)
    queue.extendleft(collections.deque(queue))
    queue.insert(2, 50)
    queue.rotate(len(queue) - 2)
    return queue


@same_for(*INTS)
def test_counter_subtracts(x):
    counter = collections.Counter(x.tolist())
    counter.subtract(x[:4].tolist())
    counter.subtract({3: 5})
    counter.update(None)
    return counter


@pytest.mark.parametrize("name", ["difference", "intersection_update", "issubset", "isdisjoint"])
def test_methods_of_sets_take_any_iterable(name):
    def run(x):
        own = set(x.tolist())
        return getattr(own, name)(x[::2].tolist()), own

    same_for(*INTS)(run)()


@dataclasses.dataclass(frozen=True)
class Cell:
    row: int
    label: str = dataclasses.field(default="", compare=False)


CELLS = {Cell(3): 1.0, Cell(7): 2.0}


@same_for(*INTS)
def test_records_as_keys(x):
    counts = {}
    for v in x.tolist():
        counts[Cell(v)] = counts.get(Cell(v), 0) + 1
    return counts, len({Cell(v) for v in x.tolist()}), [CELLS.get(Cell(v)) for v in x.tolist()]


@same_for((Cell(3),), (Cell(7),), (Cell(5),))
def test_record_argument_as_key(cell):
    return CELLS[cell]


@same_for((np.float32(0.1),), (np.float32(0.5),))
def test_float32_among_constant_keys(v):
    return {0.1: 1, 0.5: 2}[v]


REORDERED_BY_A_COPY = {676, 938}
REORDERED_BY_A_COPY.update([717, 656, 504])


@same_for((656,), (3,))
def test_outer_set_keeps_its_order(v):
    return v in REORDERED_BY_A_COPY, list(REORDERED_BY_A_COPY)


def test_drained_queues_give_their_memory_back():
    def drain(count):
        queues = []
        for _ in range(count):
            queues.append(queue := collections.deque(range(20_000)))
            while len(queue) > 1:
                queue.popleft()
        return [queue[0] for queue in queues]

    compiled, peaks = eddy.jit(drain, engine="vm"), []
    for count in (1, 10):
        assert compiled(count) == drain(count)
        peaks.append(compiled.peak_bytes)
    assert peaks[1] <= 2 * peaks[0]


@same_for(*INTS)
def test_set_sees_what_updates_it(x):
    seen = set()
    seen.update(v for v in x.tolist() if v + 1 not in seen)
    return seen


@same_for((1,), (5,))
def test_what_constants_make_takes_run_time_keys(k):
    sets = {1, 2} | {3}, {1, 2} & {2}, {1, 2} - {2}, {1, 2}.symmetric_difference([2, 3])
    dicts = {1: 0} | {2: 0}, dict.fromkeys([1, 2], 0), {1: 0}.copy()
    for each in sets:
        each.add(k)
    for each in dicts:
        each[k] = 1
    return sets, dicts


COUNTS = [(0,), (1,), (2,), (5,)]


@same_for(*COUNTS)
def test_dict_view_is_live(n):
    table = {"a": 1}
    values = table.values()
    for _ in range(n):
        table["a"] *= 2
    return sum(values), list(values), 4 in values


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


VECTORS = [(np.array([1.5, -2.0, 0.0, 4.0]),), (np.array([3.0]),), (np.zeros(0),)]


@same_for(VECTORS[0])
def test_keys_of_a_length_that_only_the_run_knows(x):
    seen, when = {(3.0,)}, {}
    while tuple(x) not in seen:
        seen.add(tuple(x))
        when[tuple(x)] = len(when)
        x = np.abs(x[1:]) // 2
    return when.get(tuple(x)), list(when.values())


@pytest.mark.parametrize(
    "x",
    [
        np.random.default_rng(0).integers(-(2**63), 2**63 - 1, 300),
        np.array([-1, -2, 0, 2**61 - 1, -(2**61), -(2**63), *range(0, 800, 8)]),
        np.array([0.0, -1.0, np.inf, -np.inf, 5e-324, 1e308, *np.sin(np.arange(90))]),
    ],
    ids=["wide", "colliding", "floats"],
)
def test_a_loop_over_a_set_has_pythons_order(x):
    def f(x):
        pairs = {(x[0], 0)}
        pairs.update((v, i % 3) for i, v in enumerate(x))
        return list(set(x.tolist())), [v for v, _ in pairs]

    same_as_python(f, (x,), (x[:5],), engine="vm")


def test_a_set_whose_order_cannot_be_replayed():
    def loses(x):
        items = set(x)
        items.discard(x[0])
        return list(items)

    def grows(x):
        items = set(x)
        for item in items:
            items.add(item + 100)

    for f in (loses, lambda x: list(set(x).copy()), lambda x: list({x[0], x[1]} | set(x))):
        with pytest.raises(eddy.TranslationError, match="sorted"):
            eddy.jit(f, engine="vm")(np.arange(3))
    same_as_python(grows, (np.arange(3),), engine="vm")
