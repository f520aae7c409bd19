"""Large lists and dicts that are older than the call enter a program as run-time data."""

import collections
import copy
import dataclasses

import numpy as np
import pytest

import eddy
from compare import assert_same, same_as_python

Edge = collections.namedtuple("Edge", "target length")


@dataclasses.dataclass
class Particle:
    x: float
    v: float


def ring(n):
    return [[(i - 1) % n, (i + 1) % n] for i in range(n)]


def automaton(n):
    return {state: {0: (2 * state) % n, 1: (2 * state + 1) % n} for state in range(n)}


def two_hops(neighbours, u):
    return sum(w for v in neighbours[u] for w in neighbours[v])


def walk(table, symbols):
    state = 1
    for symbol in symbols:
        state = table[state][symbol]
    return state


def total_length(graph, u):
    return sum(length for _, length in graph[u]), graph[u][0]


def total_of_cells(grid):
    total = 0.0
    for row in grid:
        for cell in row:
            total += cell or 0.5
    return total


def field_of(records, i):
    return records[i]["weight"] * 2, records[i]["kind"] == "leaf"


def energy(particles):
    return sum(p.v**2 for p in particles)


def row_sum(arrays, i):
    return arrays[i].sum()


def holds(members, k):
    return k in members


SYMBOLS = np.array([1, 0, 1, 1, 0, 1])
RECORDS = [{"weight": i / 4, "kind": ("leaf", "node")[i % 2]} for i in range(300)]
READS = [
    (two_hops, ring(400), [3], [399], [400]),
    (two_hops, dict(enumerate(ring(400))), [3], [-1]),
    (two_hops, [tuple(range(i % 5)) for i in range(400)], [4], [5]),
    (two_hops, [{i // 2} if i else [] for i in range(3)], [0]),
    (walk, automaton(300), [SYMBOLS], [SYMBOLS + 1]),
    (walk, list(automaton(300).values()), [SYMBOLS]),
    (total_length, [[(i, i / 2), (0, 1.5)] for i in range(300)], [7]),
    (total_length, [[Edge(i, np.float32(i))] for i in range(300)], [7]),
    (total_of_cells, [[float(i * j) for j in range(30)] for i in range(30)], []),
    (total_of_cells, [[None, i, 0.25, np.float64(i)] for i in range(30)], []),
    (field_of, RECORDS, [4], [-1]),
    (energy, [Particle(0.0, i / 8) for i in range(300)], []),
    (row_sum, {i: np.arange(i) for i in range(300)}, [5], [300]),
    (row_sum, [np.arange(i) for i in range(300)], [5]),
    (holds, {(i, i + 1) for i in range(300)}, [(3, 4)], [(4, 3)]),
    (holds, frozenset(i / 2 for i in range(300)), [1.5], [0.3]),
    (lambda table, i: table[i], tuple(range(0, 900, 3)), [4], [300]),
]


@pytest.mark.parametrize("case", READS, ids=lambda case: case[0].__name__)
def test_reads(case):
    function, container, *calls = case
    compiled = same_as_python(function, *((container, *rest) for rest in calls), engine="vm")
    program = compiled.program(container, *calls[0])
    assert_same(program(container, *calls[0]), function(container, *calls[0]))


def test_program_does_not_grow_with_its_table(tmp_path):
    texts = []
    for table in (automaton(300), automaton(3000)):
        program = eddy.jit(lambda symbols, table=table: walk(table, symbols)).program(SYMBOLS)
        texts.append(str(program))
        program.save(tmp_path / "walk.eddy")
        assert eddy.load(tmp_path / "walk.eddy")(SYMBOLS, table) == walk(table, SYMBOLS)
    assert len(texts[0].splitlines()) == len(texts[1].splitlines())


def test_new_sizes_and_contents_compile_nothing():
    compiled = same_as_python(two_hops, (ring(100), 3), (ring(200), 5), (ring(300), 7), engine="vm")
    before, neighbours = compiled.compilations, ring(500)
    neighbours[3].append(17)
    assert compiled(neighbours, 3) == two_hops(neighbours, 3)
    assert compiled.compilations == before


def relax(grid, x):
    for i in range(1, len(grid)):
        grid[i][0] = grid[i - 1][0] + x[i % 2]


def learn(q, state, reward):
    q[state][1] += reward
    q[state + 1000] = {0: 1.0}
    del q[0]


def rewire(graph, u):
    graph[u].append((0, 0.5))
    graph[0], graph[1] = graph[1], graph[0]
    graph.append([(u, 2.0)])
    return graph[u + 1000]


def move(particles, dt):
    for p in particles:
        p.x += p.v * dt


def reweigh(records, i):
    records[i]["weight"] += 1


def count(counts, words):
    for word in words.tolist():
        counts[word] += 1


def remember(seen, words):
    for word in words.tolist():
        seen.add(word)


WRITES = [
    (relax, [[0.0] * 10 for _ in range(10)], np.array([1.0, 2.0])),
    (relax, [[0] * 10] * 10, np.array([1, 2], np.int8)),
    (learn, {i: {0: 0.0, 1: 0.0} for i in range(100)}, 7, 0.5),
    (rewire, [[(i, 1.0)] for i in range(100)], 5),
    (move, [Particle(0.0, i / 8) for i in range(100)], 0.5),
    (reweigh, RECORDS, 3),
    (count, collections.Counter({1: 2}), SYMBOLS),
    (count, collections.defaultdict(int), SYMBOLS),
    (remember, {5}, SYMBOLS),
]


@pytest.mark.parametrize("engine", ["vm", "native"])
@pytest.mark.parametrize("case", WRITES, ids=lambda case: case[0].__name__)
def test_changes_reach_the_callers_own_objects(case, engine):
    function, container, *rest = case
    compiled = same_as_python(function, (container, *rest), engine=engine)
    if isinstance(own := copy.deepcopy(container), list) and function is not rewire:
        parts = list(own)
        compiled(own, *rest)
        assert all(old is new for old, new in zip(parts, own, strict=True))


def test_parts_that_leave_are_the_callers_own():
    def pick(rows, records, table, i):
        return rows[i], [records[i], records[0]], table[i], rows

    rows, table = ring(100), automaton(100)
    row, (record, first), entry, whole = eddy.jit(pick, engine="vm")(rows, RECORDS, table, 9)
    assert row is rows[9] and whole is rows and entry is table[9]
    assert record is RECORDS[9] and first is RECORDS[0]


def test_part_that_is_also_passed_by_itself():
    def extend_then_measure(rows, row, i):
        row.append(4)
        return len(rows[i])

    compiled, rows = eddy.jit(extend_then_measure, engine="vm"), ring(40)
    assert compiled(rows, [1, 2], 3) == 2
    assert compiled(rows, rows[3], 3) == 3


def test_items_can_still_be_constants():
    shapes = [(i % 3 + 1, 2) for i in range(40)]
    same_as_python(lambda x: x.sum(axis=shapes[4][0] - 1), (np.ones((2, 3)),), engine="vm")


def test_irregular_table_is_refused_for_its_own_cause():
    names = {i: f"state {i}" for i in range(3000)}
    with pytest.raises(eddy.TranslationError, match="text takes more than 16 forms"):
        eddy.jit(lambda x: names[x[0]], engine="vm")(SYMBOLS)


def held_twice(x):
    record, found = {"level": x[0]}, []
    for v in x:
        found.append(record if v else Particle(0.0, v))
    return found, record


def table_twice(x):
    counts = {}
    for v in x.tolist():
        counts[v] = 1
    return [counts for _ in x]


def test_new_object_that_a_run_time_list_holds_twice_is_one():
    found, record = eddy.jit(held_twice, engine="vm")(SYMBOLS)
    assert_same((found, record), held_twice(SYMBOLS))
    assert found[0] is found[2] is record and found[1] is not found[4]
    first, second, *_ = eddy.jit(table_twice, engine="vm")(SYMBOLS)
    assert first is second


class Body:
    def __init__(self, x):
        self.x, self.v = x, 0.0


@pytest.mark.parametrize("make", [Body, lambda x: {"x": x}])
def test_an_outer_object_that_is_appended_stays_itself(make):
    append = eddy.jit(lambda items, new: items.append(new), engine="vm")
    for _ in range(2):
        items, new = [make(float(i)) for i in range(100)], make(-1.0)
        append(items, new)
        assert items[-1] is new


def test_deleted_attributes_and_replaced_members():
    def change(items, members, i):
        del items[i].v
        members.discard(i)
        members.add(float(i))

    items, members = [Body(float(i)) for i in range(100)], set(range(100))
    eddy.jit(change, engine="vm")(items, members, 3)
    assert vars(items[3]) == {"x": 3.0}
    assert [member for member in members if type(member) is float] == [3.0]


def test_gradient_of_a_large_dict():
    weights = {i: 0.5 * i for i in range(100)}
    slopes = eddy.grad(lambda w: sum(v * v for v in w.values()))(weights)
    assert slopes == {i: float(i) for i in range(100)}


def test_staging_does_not_restart_for_each_row():
    rows = [[i, i] for i in range(1100)]  # more than staging has attempts
    rows[50][1] = 2**70

    def reset(table, i):
        table[i][0] = 1
        return table[i][1]

    assert eddy.jit(reset, engine="vm")(rows, 3) == 3
