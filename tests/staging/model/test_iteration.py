"""Iterators and generators advance when, and as far as, they do in Python."""

import itertools

import numpy as np

from programs import same_for

INTS = [(np.array([3, -1, 4, 1, -5, 9, 2, 6]),), (np.array([7]),), (np.zeros(0, int),)]
COUNTS = [(0,), (1,), (2,), (5,)]
RNG = np.random.default_rng(1)
SAMPLES = [(RNG.normal(size=size),) for size in (7, 1, 0)]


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


@same_for(*INTS)
def test_transposing_with_zip(x):
    pairs = [(v, v * 0.5) for v in x]
    if not pairs:
        return None
    whole, halves = zip(*pairs, strict=True)
    return np.array(whole), sum(halves)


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


class Endless:
    def __len__(self):
        return 2

    def __getitem__(self, at):
        return [0, 1, 2, 3][at]


@same_for((), may_refuse=True)
def test_iteration_by_subscripts_ignores_the_length():
    return list(Endless())


def noted(log, tag, items):
    return map(lambda item: (log.append((tag, item)), item)[1], items)  # noqa: C417


@same_for(*COUNTS)
def test_zip_takes_from_the_sources_before_the_shortest(n):
    log = []
    pairs = list(zip(noted(log, 0, range(3)), range(n), strict=False))
    triples = list(zip(noted(log, 1, range(4)), noted(log, 2, range(3)), range(n), strict=False))
    odd = filter(lambda item: item % 2, noted(log, 4, range(n)))
    return pairs, triples, list(zip(noted(log, 3, range(2)), odd, strict=False)), log


@same_for(*SAMPLES)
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


class Tally:
    def __init__(self):
        self.open = 0

    def __enter__(self):
        self.open += 1
        return self

    def __exit__(self, *_):
        self.open -= 1


def _within(tally, x):
    with tally:
        yield from x


@same_for((Tally(), np.arange(4.0)), (Tally(), np.arange(2.0)))
def test_a_generator_yields_within_a_with_that_only_cleans_up(tally, x):
    seen = []
    for value in _within(tally, x):
        if value > 2:
            break
        seen.append(value + tally.open)
    return seen, tally.open
