"""Python's built-in functions and standard library, on values known only at run time."""

# ruff: noqa: RUF017, UP031, UP032

import bisect
import collections
import contextlib
import copy
import dataclasses
import functools
import heapq
import io
import itertools
import math
import numbers
import operator
import types

import numpy as np
import pytest

import eddy
from command import EDDY, output
from compare import same_as_python
from programs import outcome, same_for

INTS = [(np.array([3, -1, 4, 1, -5, 9, 2, 6, 4]),), (np.array([7]),), (np.zeros(0, int),)]
FLOATS = [(np.array([0.5, -2.0, 8.25, 0.5, 3.0]),), (np.array([1.5]),), (np.zeros(0),)]
SPECIAL = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 2.5, -3.0, 7.0, 800.0, -800.0, 1e308, 5e-324]
SPECIAL += [math.inf, -math.inf, math.nan]
SMALL_INTS = [0, 1, -1, 2, 5, -7, 12, 20]
UNARY = """acos acosh asin asinh atan atanh cbrt ceil cos cosh degrees erf erfc exp exp2 expm1 fabs
floor frexp gamma isfinite isinf isnan lgamma log log10 log1p log2 modf radians sin sinh sqrt tan
tanh trunc ulp"""
BINARY = "atan2 copysign fmod hypot isclose log nextafter pow remainder"


def agrees_exactly(function, argument_tuples):
    compiled = eddy.jit(lambda *arguments: function(*arguments), engine="vm")
    for arguments in argument_tuples:
        want, got = outcome(function, *arguments), outcome(compiled, *arguments)
        if type(want) is int and abs(want) >= 2**63:
            want = OverflowError
        assert type(got) is type(want), arguments
        if isinstance(want, float):
            assert got == pytest.approx(want, rel=1e-13, abs=1e-320, nan_ok=True), arguments
            assert math.isnan(want) or np.signbit(got) == np.signbit(want), arguments
        else:
            assert repr(got) == repr(want), arguments


@pytest.mark.parametrize("name", UNARY.split())
def test_math_of_one_float(name):
    agrees_exactly(getattr(math, name), zip(SPECIAL))


@pytest.mark.parametrize("name", BINARY.split())
def test_math_of_two_floats(name):
    agrees_exactly(getattr(math, name), itertools.product(SPECIAL, repeat=2))


@pytest.mark.parametrize(
    "function", [math.isqrt, math.factorial, int.bit_length, int.bit_count, abs, hex, bin, round]
)
def test_functions_of_one_int(function):
    large = [] if function is math.factorial else [2**63 - 1, 3037000499**2 - 1]
    agrees_exactly(function, zip(SMALL_INTS + large))


@pytest.mark.parametrize("function", [math.gcd, math.lcm, math.comb, math.perm, divmod, min, max])
def test_functions_of_two_ints(function):
    agrees_exactly(function, itertools.product(SMALL_INTS, repeat=2))


def test_modular_power():
    moduli = [0, 1, -5, 7, 12, 10**9 + 7, 2**62 + 135]
    agrees_exactly(pow, itertools.product([0, 3, -10, 2**61], [0, 1, 77, -1, -3], moduli))


@pytest.mark.parametrize("digits", [-2, 0, 1, 2, 5])
def test_round_sees_the_exact_value(digits):
    compiled = eddy.jit(lambda x: round(x, digits), engine="vm")
    ties = [k / 1000 for k in range(-3005, 3005, 10)] + [k / 100 for k in range(5, 900, 10)]
    for x in [*ties, *SPECIAL, 50.0, 150.0, 250.00000000000003]:
        assert repr(compiled(x)) == repr(round(x, digits))
    for n in (0, 49, 50, 150, 250, -150, -251):
        assert repr(compiled(n)) == repr(round(n, digits))


@same_for(
    (np.array([1e100, 1.0, -1e100, 0.1]),), (np.array([np.inf, -np.inf]),), *FLOATS, promoted=True
)
def test_exact_sums_and_products(x):
    return math.fsum(x), math.prod(x), math.dist(x, x[::-1]), math.ldexp(1.5, len(x))


@same_for(*INTS, *FLOATS)
def test_sum_min_and_max(x):
    items = x.tolist()
    return (
        sum(x),
        sum(items, 10),
        min(items, default=None),
        max(x, default=-1, key=lambda v: -abs(v)),
        max((v for v in items if v < 4), default=0),
        max(range(len(x)), key=items.__getitem__, default=-1),
        min(x),
    )


@same_for((1.0, math.nan), (math.nan, 1.0), (0.0, -0.0), (2.0, 3.0))
def test_min_and_max_keep_the_first_of_equals(a, b):
    return math.copysign(1, min(a, b)), max(a, b), max(b, a, 1.5), min([a, b])


@same_for(*INTS)
def test_any_and_all_stop_early(x):
    seen = []

    def is_negative(v):
        seen.append(int(v))
        return v < 0

    return any(map(is_negative, x)), all(is_negative(v) for v in x), seen, any(x), all([])


@same_for(*INTS, *FLOATS)
def test_sorting_is_stable(x):
    pairs = [(v % 3, i) for i, v in enumerate(x.tolist())]
    by_first = sorted(pairs, key=operator.itemgetter(0), reverse=True)
    pairs.sort()
    return sorted(x), pairs, by_first, sorted(range(len(x)), key=lambda i: (-x[i], i))


@same_for((3.0, 1.0, 2.0), (1.0, 1.0, 0.0))
def test_sorting_a_few_values(a, b, c):
    low, middle, high = sorted((a, b, c))
    named = sorted({"b": a, "a": b, "c": c}.items())
    return low, middle, high, named, tuple(sorted([c, a], reverse=True))


def test_sorting_nan_is_refused():
    with pytest.raises(eddy.TranslationError, match="NaN"):
        eddy.jit(lambda x: sorted(x), engine="vm")(np.array([2.0, np.nan, 1.0]))


@same_for(*INTS)
def test_heaps(x):
    heap = [(int(v), i) for i, v in enumerate(x)]
    heapq.heapify(heap)
    layout = list(heap)
    heapq.heappush(heap, (0, 0))
    popped = [heapq.heappushpop(heap, (5, 5)), heapq.heapreplace(heap, (8, 8))]
    while heap:
        popped.append(heapq.heappop(heap))
    return layout, popped, heapq.nsmallest(2, x), heapq.nlargest(3, x, key=abs)


@same_for(*INTS)
def test_bisection(x):
    ordered, places = [], []
    for v in x.tolist():
        places.append((bisect.bisect_left(ordered, v), bisect.bisect(ordered, v)))
        bisect.insort(ordered, v)
    return ordered, places, bisect.bisect([1, 5, 8], len(x)), bisect.bisect(np.sort(x), 2)


BOUNDS = [(1, 4, 1), (-3, 99, 2), (5, 1, -1), (-99, -1, 3), (3, 1, 1), (9, -99, -2), (0, 3, 0)]


@same_for(*[(INTS[0][0], *bounds) for bounds in BOUNDS])
def test_slices_of_lists(x, start, stop, step):
    items = x.tolist()
    cut, erased, filled, grown = items[start:stop:step], items[:], items.copy(), list(items)
    del erased[start:stop:step]
    filled[start:stop:step] = [0] * len(cut)
    grown[start:stop] = (7, 8)
    del items[start:]
    return cut, erased, filled, grown, items, list(range(2, 30, 3)[start:stop:step])


@same_for(*INTS)
def test_methods_of_lists(x):
    items = [int(v) for v in x] + [4]
    items.remove(4)
    items.reverse()
    items.insert(-1, 0)
    items *= 2
    items.extend(items)
    place = items.index(0, 1)
    copied = items.copy()
    items.clear()
    return items, copied, place, copied.count(4), copied.index(9)


@same_for(*[(np.array(a), np.array(b)) for a in ([1, 2], [1, 2, 0]) for b in ([1, 2], [0], [1, 3])])
def test_comparing_sequences(x, y):
    a, b = x.tolist(), y.tolist()
    first = (a[0], a[-1]), (b[0], b[-1])
    return a == b, a != b, a < b, a >= b, a == [1, 2], first[0] <= first[1], a == tuple(first[0])


@same_for((4, 2), (5, 3), (-4, -2), (0, 1))
def test_ranges(n, step):
    evens = range(0, n, step)
    return len(evens), 2 in evens, n in range(5), list(reversed(evens)), bool(evens), evens[-1]


@same_for(*INTS, promoted=True)
def test_iter_and_next(x):
    items = iter(x)
    first, second = next(items, -1), next(items, -2)
    rest = [v for v in items]
    pairs, total = enumerate(x), 0
    while (pair := next(pairs, None)) is not None:
        total += pair[0] * pair[1]
    return first, second, rest, total, next(i for i, v in enumerate(x) if v > 6)


@same_for(*INTS)
def test_iterators_are_lazy(x):
    log = []

    def noted(v):
        log.append(int(v))
        return v

    a = list(zip(range(2), (noted(v) for v in x)))
    b = list(zip((noted(v) for v in x), range(2)))
    c = [(i, v) for i, v in enumerate(filter(lambda v: noted(v) > 2, x), 5)]
    return a, b, c, list(map(operator.mul, x, x[1:])), log


@same_for((np.arange(3), np.arange(3)), (np.arange(3), np.arange(2)), (np.arange(1), np.arange(2)))
def test_strict_zip(x, y):
    return [a + b for a, b in zip(x, y, strict=True)]


@same_for(*INTS)
def test_itertools_that_filter(x):
    return (
        list(itertools.takewhile(lambda v: v != 4, x)),
        list(itertools.dropwhile(lambda v: v != 4, x)),
        list(itertools.filterfalse(lambda v: v % 2, x)),
        list(itertools.compress(x, x > 2)),
        list(itertools.islice(x, 1, 7, 2)),
        list(itertools.islice(itertools.cycle(x), 11)),
        list(itertools.islice(itertools.count(0.5, 0.25), len(x))),
    )


@same_for(*INTS)
def test_itertools_that_combine(x):
    few = x[:3]
    return (
        list(itertools.chain(x, few)),
        list(itertools.chain.from_iterable(range(v) for v in few)),
        list(itertools.accumulate(x)),
        list(itertools.accumulate(x, max, initial=x.sum())),
        list(itertools.pairwise(x)),
        list(itertools.zip_longest(x, few)),
        list(itertools.product(few, range(2))),
        list(itertools.combinations(x, 2)),
        list(itertools.combinations_with_replacement(few, 2)),
        list(itertools.permutations(few, 2)),
        list(itertools.starmap(pow, zip(few, itertools.repeat(2)))),  # noqa: RUF058
    )


@same_for((0.3,), (5.0,))
def test_counting_without_end(tolerance):
    for k in itertools.count(1):
        if 1 / k < tolerance:
            return k


@same_for(*INTS)
def test_functools_and_operator(x):
    scaled = functools.partial(lambda a, b, c=0: a * b + c, len(x), c=1)
    return scaled(3), functools.reduce(operator.xor, x, 5), functools.reduce(operator.sub, x)


@same_for(*INTS)
def test_deques(x):
    window, queue, means = collections.deque(maxlen=3), collections.deque([1]), []
    for v in x.tolist():
        window.append(v)
        means.append(sum(window) / len(window))
        queue.appendleft(v) if v > 0 else queue.rotate(v)
    queue[0] += 1
    drained = []
    while queue:
        drained.append(queue.popleft())
    return means, drained, list(window), 4 in window, window[-1]


@same_for((1.5, 2), (-1.0, 0))
def test_methods_of_dicts(a, n):
    table = dict(x=a, y=2 * a)  # noqa: C408
    other = table.copy()
    for _ in range(n):
        table.update(x=table["x"] + 1)
        other["y"] = other.get("y", 0) + table.get("z", 1)
    other.setdefault("w", n)
    gone = table.pop("y")
    merged = {**table, "k": 1} | dict(zip("pq", (a, n)))
    return merged, other, gone, list(other), max(other, key=other.get), dict.fromkeys("ab", n)


@same_for((1,), (2,), (7,))
def test_constant_tables_with_run_time_keys(k):
    names = {1: 0.5, 2: 0.25}
    return k in names, k in {2, 3}, names.get(k, -1.0), (10, 20, 30)[k % 3], names[k]


@same_for((2.0,))
def test_sets_of_constants(a):
    seen = {1, 2}
    seen.add(3)
    return sorted(seen.union([5]) - {1}), len({k % 2 for k in range(4)}) * a


@same_for((1.5, 3, np.arange(2)), (-0.25, -40, np.zeros(0, int)))
def test_text(a, n, x):
    print("a", a, n, x, (n, [a]), None, sep="|", end="!\n")
    print("%5.2f %-4d|%s %03d%% %x" % (a, n, x, n, n), "{:>8.3e} {k!r} {}".format(a, n, k=a))
    print(str(n) + "," + repr(a), ", ".join(f"{v:.1f}" for v in (a, 2 * a)), "a b".upper().split())
    return f"{n:+d} of {a}"


@dataclasses.dataclass
class Point:
    x: float
    y: float = 0.0
    tags: list = dataclasses.field(default_factory=list)


@same_for((1.5, 2), (0.5, 0))
def test_copies(a, n):
    p = Point(a)
    shallow, deep, moved = copy.copy(p), copy.deepcopy(p), dataclasses.replace(p, y=a)
    for i in range(n):
        p.tags.append(i)
        shallow.x += 1
    arrays = [np.zeros(2)] * 2
    twins = copy.deepcopy(arrays)
    twins[0] += 1
    return p.x, shallow.x, shallow.tags, deep.tags, moved.y, moved.tags, arrays, twins


@same_for((np.ones(2), 1.5), (np.zeros(2), 2), (np.zeros(2, np.float32), True))
def test_types_and_attributes(x, a):
    maybe = x if x[0] else None
    box = types.SimpleNamespace(a=a)
    setattr(box, "b", x[0])  # noqa: B010
    if x[0]:
        box.c = 1
    return (
        [isinstance(v, cls) for v in (x, a, x[0], maybe) for cls in (np.ndarray, (int, float))],
        isinstance(a, numbers.Real),
        type(a) is float,
        type(x[0])(2),
        getattr(box, "b", None),
        getattr(box, "c", -1),
        [hasattr(box, "c"), hasattr(box, "d"), hasattr(a, "shape"), hasattr(maybe, "shape")],
        callable(a),
    )


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_quotient_of_large_ints_is_rounded_once(engine):
    rng = np.random.default_rng(0)
    pairs = rng.integers(-(2**63), 2**63, (2000, 2)) >> rng.integers(0, 4, (2000, 2)) ** 3 * 2
    edges = [0, 1, -3, 2**53 + 1, 3 * 2**53 + 3, 2**63 - 1, -(2**63)]
    pairs = np.array([pair for pair in [*pairs, *itertools.product(edges, edges)] if pair[1]])

    def quotients(pairs):
        return [a / b for a, b in pairs.tolist()]

    assert repr(eddy.jit(quotients, engine=engine)(pairs)) == repr(quotients(pairs))


FLOAT_FORMATS = ["", ",", ".3", ".1", "+,.2f", "012,.1f", "z.1f", "#.0f", "#g", " ^12.1%", "_<9E"]
INT_FORMATS = ["", ",", "#x", "#012_b", "+#X", "08,d", " <06", "*=+9_", "<"]


def test_formats_without_python(tmp_path):
    def show(floats, ints):
        for v in floats.tolist():
            print(*(format(v, spec) for spec in FLOAT_FORMATS))
        for n in ints.tolist():
            print(*(format(value, spec) for spec in INT_FORMATS for value in (n, n > 0)))
        print(f"{np.float32(floats[0]):5}")
        return 0

    floats = np.array([0.1, 0.0, -0.01, 100.0, 99.96, -1234567.891, 1e20, 1e-7, np.inf, np.nan])
    ints = np.array([0, 255, -1234, 123456789, -(2**63)])
    eddy.jit(show).program(floats, ints).save(tmp_path / "show.eddy")
    np.save(tmp_path / "floats.npy", floats)
    np.save(tmp_path / "ints.npy", ints)
    with contextlib.redirect_stdout(io.StringIO()) as expected:
        print(show(floats, ints))
    printed = output(EDDY, "run", "show.eddy", "floats.npy", "ints.npy", cwd=tmp_path)
    assert printed.splitlines() == expected.getvalue().splitlines()


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_logarithms_of_powers(engine):
    pairs = np.array([(b**k, b) for b in range(2, 40) for k in range(40) if b**k < 2**63])

    def logarithms(pairs):
        return [(math.log(n, b), math.log2(n), math.log10(n)) for n, b in pairs.tolist()]

    assert eddy.jit(logarithms, engine=engine)(pairs) == logarithms(pairs)


def cycle_of_an_array(x, n):
    seen = []
    for i, item in zip(range(n), itertools.cycle(x)):
        x[(i + 1) % len(x)] += 10
        seen.append(item)
    return seen


def cycle_of_a_growing_list(x, n):
    items = x.tolist()
    turns = itertools.cycle(items)
    items.append(7.0)
    return [next(turns) for _ in range(n)]


def cycle_of_a_generator(x, n):
    def counted():
        for item in itertools.count():
            x[0] += 1
            if item == 3:
                return
            yield item

    return list(itertools.islice(itertools.cycle(counted()), n))


def sort_hides_its_items(x, n):
    known, found = [x[0], x[1], x[2]], x.tolist()
    known.sort(key=lambda item: item * (len(known) - 1))
    found.sort(key=lambda item: item * (len(found) - 1))
    return known, found


def sort_notices_a_change(x, n):
    items = x.tolist()
    items.sort(key=lambda item: items.append(item) or item)


def generator_notices_a_new_key(x, n):
    table = {"a": 1}
    keys = (key for key in table)
    table["b"] = 2
    return list(keys)


def generator_notices_a_run_time_key(x, n):
    table = {n: 1}
    values = (value for value in table.values())
    table[2] = 2
    return list(values)


@pytest.mark.parametrize(
    "function",
    [
        cycle_of_an_array,
        cycle_of_a_growing_list,
        cycle_of_a_generator,
        sort_hides_its_items,
        sort_notices_a_change,
        generator_notices_a_new_key,
        generator_notices_a_run_time_key,
    ],
)
def test_when_a_container_is_read(function):
    same_as_python(function, (np.arange(3.0), 2), (np.arange(3.0), 9), engine="vm")


def test_cycle_refuses_a_change_to_known_items():
    def changed(x):
        items = [1, 2]
        turns = itertools.cycle(items)
        items[0] = x
        return next(turns)

    with pytest.raises(eddy.TranslationError, match="cycle over a copy"):
        eddy.jit(changed)(3)


COUNTS = [(0,), (1,), (2,), (5,)]


@same_for(*COUNTS)
def test_sums_of_sequences(n):
    rows = [[i] * i for i in range(n)]
    return sum(rows, []), sum((np.ones(2) * i for i in range(n)), np.zeros(2)), sum(((), (n,)), ())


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
