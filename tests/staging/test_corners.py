"""Corners of Python where a compiler is tempted to be quietly different."""

# ruff: noqa: PLC3002, PLR0124, RUF017

import collections
import copy
import dataclasses
import enum
import functools
import itertools
import math
import types
import typing

import numpy as np

from programs import same_for

COUNTS = [(0,), (1,), (2,), (5,)]
VECTORS = [(np.array([1.5, -2.0, 0.0, 4.0]),), (np.array([3.0]),), (np.zeros(0),)]


def with_options(n, **options):
    options["extra"] = options.pop("scale", 1) * n
    return sum(options.values())


@same_for(*COUNTS)
def test_keyword_dicts_in_a_loop(n):
    return [with_options(i, scale=2, shift=n) + (lambda **k: len(k))(a=i) for i in range(n)]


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
def test_list_made_outside_and_cleared_inside(n):
    scratch, kept = [], []
    for i in range(n):
        scratch.clear()
        scratch.extend(range(i))
        kept.append(scratch)
    return kept


@same_for(*COUNTS)
def test_list_in_a_tuple(n):
    pair = ([], [0])
    for i in range(n):
        pair[i % 2].append(i)
        pair = pair[::-1]
    return pair


@same_for(*COUNTS)
def test_adding_to_a_list_in_a_tuple_fails_afterwards(n):
    pair = ([1], 2)
    if n == 2:
        pair[0] += [n]
    return pair


@same_for(*COUNTS)
def test_dict_view_is_live(n):
    table = {"a": 1}
    values = table.values()
    for _ in range(n):
        table["a"] *= 2
    return sum(values), list(values), 4 in values


@same_for(*COUNTS)
def test_iterator_over_a_list_that_changes(n):
    items = [1, 2, 3]
    pairs = zip(items, reversed(items), strict=False)
    items[0] = n
    return list(pairs)


@same_for(*COUNTS)
def test_iterator_advanced_in_a_branch(n):
    items = iter([10, 20, 30])
    if n > 1:
        next(items)
    return next(items), list(items)


@same_for(*COUNTS, may_refuse=True)
def test_iterator_shared_by_two_loops(n):
    items, seen = iter(range(n)), []
    for a in items:
        seen.append(a)
        break
    return seen + [-b for b in items]


@same_for(*COUNTS, may_refuse=True)
def test_iterator_advanced_in_its_own_loop(n):
    items = iter(range(n))
    return [(a, next(items, None)) for a in items]


@same_for(*COUNTS, may_refuse=True)
def test_iterator_advanced_after_it_is_wrapped(n):
    items = iter(range(n + 1))
    numbered = enumerate(items)
    next(items)
    return list(numbered)


@same_for(*COUNTS, may_refuse=True)
def test_generator_advanced_by_hand(n):
    def count():
        k = n
        while True:
            yield k
            k += 1

    numbers = count()
    return next(numbers), next(numbers)


@same_for(*COUNTS)
def test_generators_that_run_in_turns(n):
    log = []
    ones = (log.append(1) for _ in range(n))
    twos = (log.append(2) for _ in range(n))
    for _ in zip(ones, twos, strict=False):
        log.append(3)
    return log


@same_for(*COUNTS)
def test_generator_that_is_never_run(n):
    unused = (1 // k for k in range(n))
    return any(k > 0 for k in itertools.chain([n + 1], unused))


@same_for(*COUNTS)
def test_order_of_stores(n):
    items, i = [0, 1, 2, 3, 4, 5, 6], n
    i, items[i] = i + 1, -1
    items[i], i = -2, 0
    items[items[0]] = items[0] = 3
    return items, i


@same_for(*VECTORS)
def test_scalars_are_not_views(x):
    held = [v for v in x]
    total = x.sum()
    before = total
    x *= 2
    total += 1
    return held, before, total


@same_for(*VECTORS)
def test_text_shows_values_as_they_were(x):
    items = [len(x)]
    text = f"{x} {items} {x.shape} {x.dtype} {len(x) > 1!s:>6}|"
    x += 1
    items.append(0)
    print(text, x, {"k": x[:1]}, sep="\n")


@same_for(*VECTORS)
def test_identity_of_arrays(x):
    y = x if len(x) > 1 else x.copy()
    return y is x, np.asarray(x) is x, x + 0 is x


@same_for(*VECTORS)
def test_numpy_bools_are_not_pythons(x):
    flag = (x > 0).any()
    return flag is True, bool(flag) is True, flag + flag, ~flag, ~bool(flag), isinstance(flag, bool)


@same_for((math.nan,), (1.0,), may_refuse=True)
def test_nan_in_containers(a):
    items = [a]
    for _ in range(int(a == a) + 1):
        items.append(0.0)
    return a in items, a in (a,), [a] == [a], items.count(a)


@same_for((7, 2), (-7, 2), (7, -2), (7.5, -2.0), (0, 0), (0.0, 0.0), (True, True), (-8.0, 3))
def test_division_and_powers(a, b):
    return a**b, -(a**b), divmod(a, b), a / b, a % b, round(a / b)


@same_for(*COUNTS)
def test_constants_wider_than_the_run_time(n):
    return (2**64 - 1) % 1000 + n, float(10**30) * n, n < 2**70, n == 10**20, n * 1.0 < 10**20


@same_for(*COUNTS)
def test_comparing_unlike_things(n):
    maybe = None if n < 2 else n
    return maybe == None, maybe != 2, n == "n", (n,) == [n], n in (None, "a", 5), maybe < 3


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


@same_for(*COUNTS)
def test_bound_methods_as_values(n):
    items, table = [], {"k": 0}
    push, get = items.append, table.get
    for i in range(n):
        push(get("k"))
        table["k"] += i
    return items


@same_for(*COUNTS)
def test_method_bound_before_its_object_is_rebound(n):
    items = first = [0]
    push = items.append
    for i in range(n):
        items = [i]
        push(i)
    return first, items


@same_for(*COUNTS, may_refuse=True)
def test_closure_over_an_object_that_a_branch_replaces(n):
    box = types.SimpleNamespace(k=0)
    if n > 1:
        box = types.SimpleNamespace(k=1)
        read = functools.partial(getattr, box, "k")
    else:
        read = functools.partial(getattr, box, "k")
    box.k += 5
    return read()


@same_for(*COUNTS)
def test_deep_copy_of_shared_rows(n):
    rows = copy.deepcopy([[0]] * n)
    for row in rows:
        row[0] += 1
    return rows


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


class Endless:
    def __len__(self):
        return 2

    def __getitem__(self, at):
        return [0, 1, 2, 3][at]


@same_for((), may_refuse=True)
def test_iteration_by_subscripts_ignores_the_length():
    return list(Endless())


@same_for(*COUNTS)
def test_arguments_are_pinned_for_lengths(n):
    digits = [int(digit) for digit in str(n + 100)]
    return "-".join(str(i) for i in range(n)), np.zeros(tuple(range(1, n + 1))).shape, digits


@same_for(*COUNTS)
def test_merging_and_comparing_run_time_containers(n):
    queue = collections.deque(range(n))
    queue += [1]
    return {0: -1, **{i: i for i in range(1, n)}}, queue == collections.deque([0, 1]), n.real


Pair = collections.namedtuple("Pair", "a b", defaults=[7])


@same_for(*COUNTS)
def test_namedtuples_are_tuples(n):
    pair = Pair(n) if n % 2 else Pair._make([n, n])
    return pair + (1,), pair == (n, 7), pair[::-1], max(pair), pair.index(n), Pair(*pair)


@same_for(*COUNTS)
def test_printing_keeps_its_order_and_count(n):
    def noisy(k):
        print("noisy", k, "{braces}", "100%")
        return k

    for i in range(n):
        if noisy(i) > 1 and noisy(-i) or noisy(0.5):
            print(f"{i:{'>'}{3}} {i / 3=:.2f} {i > 2} {None if i else 'x'!r}", end="; ")
    assert noisy(n) != 2, noisy("failed")
    print()


@same_for((3, 1), (3, 0), (-1, 1))
def test_unused_errors_still_happen(n, d):
    n // d
    math.sqrt(n)
    [0][n - 3]


@same_for(*COUNTS)
def test_deleting_items(n):
    items, table = list(range(n)), {"a": 1, "b": 2}
    if n > 1:
        del items[1], table["a"]
    return items, table


@same_for(*COUNTS)
def test_sums_of_sequences(n):
    rows = [[i] * i for i in range(n)]
    return sum(rows, []), sum((np.ones(2) * i for i in range(n)), np.zeros(2)), sum(((), (n,)), ())


@same_for(*COUNTS)
def test_tuple_that_grows_in_a_run_time_loop(n):
    path = ()
    for i in range(n):
        path += (i,)
    return path, len(path)


def noted(log, tag, items):
    return map(lambda item: (log.append((tag, item)), item)[1], items)  # noqa: C417


@same_for(*COUNTS)
def test_zip_takes_from_the_sources_before_the_shortest(n):
    log = []
    pairs = list(zip(noted(log, 0, range(3)), range(n), strict=False))
    triples = list(zip(noted(log, 1, range(4)), noted(log, 2, range(3)), range(n), strict=False))
    odd = filter(lambda item: item % 2, noted(log, 4, range(n)))
    return pairs, triples, list(zip(noted(log, 3, range(2)), odd, strict=False)), log


@same_for(*VECTORS)
def test_a_view_is_a_new_object(x):
    view, m = x[:], np.ones((2, 2))
    others = view, x[...], x[0:], x.T, x.view(), x.ravel(), x.reshape(-1), x[:]
    return [(other is x, view is other) for other in others], m[0] is m[0], m.T.T is m


@same_for(*VECTORS, may_refuse=True)
def test_a_view_that_a_branch_chose(x):
    y = x[:] if len(x) > 1 else x
    return y is x


@same_for(*COUNTS)
def test_lists_whose_rank_only_the_run_knows(n):
    log = collections.defaultdict(list)
    for i in range(n):
        log["size"].append(i / 2)
        log["point"].append(np.full(2, i))
    return [(np.array(items), np.stack(items)) for items in log.values()]


@same_for(*COUNTS)
def test_a_list_of_unlike_ranks_is_no_array(n):
    return np.array([np.ones(2) if i % 2 else 1.0 for i in range(n)])


@same_for(*COUNTS)
def test_joining_lists_of_mixed_numbers(n):
    return np.concatenate([[(1, 2.5)[i % 2]] * (i + 1) for i in range(n)])


@same_for(VECTORS[0])
def test_keys_of_a_length_that_only_the_run_knows(x):
    seen, when = {(3.0,)}, {}
    while tuple(x) not in seen:
        seen.add(tuple(x))
        when[tuple(x)] = len(when)
        x = np.abs(x[1:]) // 2
    return when.get(tuple(x)), list(when.values())
