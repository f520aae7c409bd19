"""Dicts and sets whose keys depend on run-time data."""

import collections
import operator

import numpy as np
import pytest

import eddy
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


def test_the_order_of_a_set_is_refused():
    with pytest.raises(eddy.TranslationError, match="sorted"):
        eddy.jit(lambda x: list(set(x)), engine="vm")(MANY)
