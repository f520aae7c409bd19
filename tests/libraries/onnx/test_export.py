"""Exported programs pass ONNX's checker, and give Python's results in onnxruntime."""

import copy
import itertools
import random

import numpy as np
import onnx
import pytest

import eddy
import random_programs
import workloads
from eddy import _core
from eddy.api.program import Program
from eddy.staging.outer.guards import Expect
from onnx_running import exported, run
from paths import TESTS
from programs import import_file, marked_lines, outcome, stores_overlapping_vectors


def program_of(function, *arguments):
    return eddy.jit(function, engine="vm").program(*arguments)


def flattened(result):
    if isinstance(result, (tuple, list)):
        return [leaf for item in result for leaf in flattened(item)]
    if isinstance(result, dict):
        return flattened(list(result.values()))
    return [] if result is None or isinstance(result, str) else [np.asarray(result)]


def assert_same_leaves(got, expected):
    for a, b in zip(flattened(got), flattened(expected), strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        if b.dtype.kind == "f":
            tolerance = 1e-4 if b.dtype == np.float32 else 1e-9
            np.testing.assert_allclose(a, b, tolerance, tolerance / 10)
        else:
            np.testing.assert_array_equal(a, b)


def exports(*calls):
    """Make a test of a function, which is exported once, for its first arguments."""

    def make_test(function):
        def test():
            program = program_of(function, *calls[0])
            model, rewritten = exported(program), Program(program.module.functionalized(), "vm")
            for arguments in calls:
                expected = function(*copy.deepcopy(arguments))
                assert_same_leaves(run(model, *arguments), expected)
                if not program.module.captures:
                    assert_same_leaves(rewritten(*copy.deepcopy(arguments)), expected)

        return test

    return make_test


def refused(words, *arguments):
    def make_test(function):
        def test():
            program = program_of(function, *arguments)
            with pytest.raises(eddy.TranslationError, match=words) as caught:
                exported(program)
            assert caught.value.filename == __file__
            assert caught.value.lineno in marked_lines(function)

        return test

    return make_test


RNG = np.random.default_rng(0)
V, M, CUBE = RNG.normal(size=7), RNG.normal(size=(4, 5)), RNG.normal(size=(3, 4, 5))
HOLES = np.array([[3, np.nan, 1, np.inf], [np.nan, np.nan, 0, -1], [2, 2, -np.inf, 2]])

# Each store copies its array, so the two workloads that fill large tables run on small ones.
SMALLER = {
    "dtw": lambda a, b, band: (a[:40], b[:50], 15),
    "heat": lambda grid, tol: (grid[:40, :50].copy(), tol),
}


@pytest.mark.parametrize("name", workloads.NAMES)
def test_workload(name, tmp_path):
    function = workloads.workload(name).run
    arguments = SMALLER.get(name, lambda *all: all)(*workloads.inputs(name, 0))
    program_of(function, *workloads.inputs(name, 1)).to_onnx(tmp_path / "model.onnx")
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    expected = function(*arguments)
    expected = expected if isinstance(expected, tuple) else (expected,)
    workloads.assert_close(tuple(run(tmp_path / "model.onnx", *arguments)), expected)
    returned = eddy.from_onnx(tmp_path / "model.onnx", engine="vm")(*arguments)
    workloads.assert_close(returned, expected)


# ---- Memory ----


@exports(*[(M[:, :4], i, k) for i, k in np.ndindex(4, 4)])
def test_stores_that_reread_what_they_wrote(m, i, k):
    return stores_overlapping_vectors(m, i, k)


@exports(*[(np.arange(70.0), n, start) for n in (0, 1, 2, 33) for start in (0, 1, 3)])
def test_long_chains_of_rereading(x, n, start):
    x = x.copy()
    x[: 2 * n : 2] = x[start : start + n]
    x[::-2][:n] = x[::-1][start : start + n]
    return x


@exports((CUBE, 1), (CUBE[:2], -1))
def test_stores_through_every_kind_of_view(x, k):
    x = x.copy()
    early = x[:, k]
    x[k, ::-2, None, 1:4] = 7
    x.T[k] += x[0, 0, 0]
    x.reshape(-1)[3::7] = np.arange(x.size)[3::7]
    np.fill_diagonal(x[0], -1)
    x[1:] = x[:-1]
    return x, early


@exports((M,), (-M,))
def test_views_see_stores_made_in_loops_and_branches(x):
    x = x.copy()
    first, seen = x[0], []
    for row in x:
        if row.sum() > 0:
            first += row
        else:
            row[::2] = first[::2] * 2
        seen.append(first.copy())
    return x, first, seen


@exports((V, 0), (V, 3), (V, 4))
def test_buffers_that_swap(x, steps):
    old, new = x.copy(), np.zeros_like(x)
    for _ in range(steps):
        new[1:-1] = old[2:] - old[:-2]
        old, new = new, old
    return old, new


@exports((V, np.array([1, 1, -6, 3, 3])), (V, np.array([], int)))
def test_repeated_indices(x, at):
    stored, added, largest = x.copy(), x.copy(), x.copy()
    stored[at] = np.arange(len(at))
    np.add.at(added, at, 1.5)
    np.maximum.at(largest, at, np.arange(len(at)) - 1.0)
    return stored, added, largest


@exports((V,), (V[:4],))
def test_list_operations(x):
    items = []
    for value in x:
        items.append(value)
        if value < 0:
            items.insert(-2, value * 2)
    items[-1] = items.pop(0)
    items.insert(100, items[1])
    return items, np.array(items), len(items)


@exports(([V, V[:2]],), ([V],))
def test_lists_come_in_as_sequences(parts):
    return parts[len(parts[0]) % len(parts)] * 2


@refused("under another name at line", V, True)
def test_a_store_through_a_joined_name(x, flag):
    a, b = x.copy(), x * 2
    chosen = a if flag else b
    chosen[0] = 5  # refused here
    return a + b


@refused("under another name", V)
def test_a_store_into_what_a_list_holds(x):
    state, trail = x.copy(), []
    while state[0] < 3:
        trail.append(state)
        state += 1  # refused here
    return np.stack(trail)


@refused("under another name", V)
def test_a_view_that_a_loop_carries(x):
    x = x.copy()
    rest = x
    while len(rest) > 1:
        rest = rest[1:]
        rest[0] = 0  # refused here
    return x


@refused("under another name", M, 1)
def test_a_reshape_that_may_copy(x, step):
    x = x.copy()
    x[::step].reshape(-1)[0] = 9  # refused here
    return x


@refused("under another name", V)
def test_one_list_under_two_names(x):
    low, high = [], []
    for value in x:
        chosen = low if value < 0 else high
        chosen.append(value)  # refused here
    return np.array(low)


@refused("cannot change its inputs", V)
def test_a_store_into_an_argument(x):
    x[1:][0] = 0  # refused here
    return x.sum()


@refused("cannot print", V)
def test_print(x):
    print(x)  # refused here
    return x + 1


@refused("no such decomposition", M)
def test_a_decomposition(x):
    return np.linalg.svd(x)[1]  # refused here


@refused("lists of lists", M)
def test_nested_lists(x):
    return x.tolist()  # refused here


@refused("same types on every path", V)
def test_a_result_of_two_types(x):
    return x if x[0] > 0 else None  # refused here


def test_a_result_of_two_ranks_is_refused():
    def array_or_number(x):
        return x if x[0] > 0 else 0.0

    with pytest.raises(eddy.TranslationError, match="same types on every path"):
        exported(program_of(array_or_number, V))


def hinge(x):
    return np.sum([max(0, 1 - v) ** 2 for v in x])


def rectified(x):
    return [max(v, 0) for v in x]


def rectified_pairs(x):
    return [(max(v, 0), min(v, 1)) for v in x]


def mean_of_positives(x):
    total = count = 0
    for v in x:
        if v > 0:
            total, count = total + v, count + 1
    return total / max(count, 1)


def early_constant(x):
    if x[0] < 0:
        return 0.1
    return x[0] ** 2


def signs_or_tail(x):
    return x > 0 if x[0] < 0 else x[1:]


def element_or_count(x):
    return x[0] if x[0] < 0 else len(x) * 100


@pytest.mark.parametrize(
    ("function", "given", "promoted"),
    [
        (hinge, "f8", "f8"),
        (rectified, "f8", "f8"),
        (rectified, "f4", "f4"),
        (rectified_pairs, "f4", "f4"),
        (mean_of_positives, "f4", "f4"),
        (early_constant, "f4", "f4"),
        (signs_or_tail, "f4", "f4"),
        (element_or_count, "i1", "i8"),
    ],
)
def test_a_result_of_several_dtypes_is_promoted(function, given, promoted):
    calls = [np.array(x, given) for x in ([1, 2, -3], [-1, -2], [4, 5, 6, 7])]
    model = exported(program_of(function, calls[0]))
    for x in calls:
        expected = function(x)
        if function is rectified_pairs:
            expected = list(zip(*expected, strict=True))
        expected = [leaf.astype(promoted) for leaf in flattened(expected)]
        assert_same_leaves(run(model, x), expected)


@exports((V,), (V[:2],))
def test_a_dict_with_integer_keys(x):
    totals = {}
    for i in range(len(x)):
        totals[i % 2] = totals.get(i % 2, 0) + x[i] ** 2
    return totals[0] * totals[1]


@exports((np.array([0.5, 2, 0.5, 1e-310, 1e300, -0.1, 1e-310, np.inf]),))
def test_a_dict_with_float_keys(x):
    counts = {}
    for v in x:
        counts[v] = counts.get(v, 0) + 1
    return len(counts), counts[x[0]], counts[x[3]]


def test_exponents_are_exact():
    def parts(x, by):
        return *np.frexp(x), np.ldexp(x, by)

    x = np.array([5e-324, 3e-310, 1 - 2**-53, 1, -1.5, 2.0**1023, 1.7e308, 0, np.inf, np.nan])
    by = np.array([2090, -3, -1074, 1024, -1074, -2097, -5000, 5000, -5000, 1])
    with np.errstate(all="ignore"):
        expected = parts(x, by)
    for got, wanted in zip(run(exported(program_of(parts, x, by)), x, by), expected, strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


def test_state_is_refused_and_no_file_is_left(tmp_path):
    class Counter:
        total = None

        def add(self, x):
            self.total = self.total + x
            return self.total

    counter = Counter()
    counter.total = np.zeros(7)
    with pytest.raises(eddy.TranslationError, match="keep state") as caught:
        program_of(counter.add, V).to_onnx(tmp_path / "model.onnx")
    assert caught.value.filename == __file__
    assert not list(tmp_path.iterdir())


def test_weights_names_and_pins():
    def layer(x, axis, scale):
        return (x @ M).sum(axis) * scale

    model = exported(program_of(layer, M.T, 1, 2.0))
    assert [each.name for each in model.graph.input] == ["x", "scale"]
    assert [tuple(each.dims) for each in model.graph.initializer] == [M.shape]
    assert_same_leaves(run(model, M.T[:2], 3.0), layer(M.T[:2], 1, 3.0))


def test_a_gradient():
    function, arguments = workloads.workload("ode").loss, workloads.inputs("ode", 0)
    program = program_of(eddy.grad(function), *arguments[:2], 2.0, 1e-4)
    assert_same_leaves(
        run(exported(program), *arguments[:2], 2.0, 1e-4), program(*arguments[:2], 2.0, 1e-4)
    )


# ---- Operations ----


@exports((HOLES,), (HOLES[:, :1],), (M,))
def test_nan_in_reductions_and_sorts(x):
    found = [(x.max(axis), x.min(axis), x.argmax(axis), x.argmin(axis)) for axis in (None, 0, 1)]
    ordered = np.sort(x.ravel())
    places = np.searchsorted(ordered, x), np.searchsorted(ordered, x, "right")
    return found, ordered, np.argsort(x, kind="stable"), places, np.fmax.reduce(x, 1)


@exports((M,), (M[:0],), (M[:, :0],))
def test_empty_arrays(x):
    totals = x.sum(), x.sum(0), x.prod(1), (x > 0).all(0), (x > 0).any(), x.cumsum(1), x.cumprod(0)
    totals += (x.astype(int).sum(0), x.astype(int).prod(1), x.astype(int).sum())
    return totals, x @ x.T, x.T @ x, np.sort(x), x[x > 0], x[np.nonzero(x)], x[::-1], x.diagonal()


@exports(*((V, *bounds) for bounds in itertools.product([-9, -2, 3, 9], [-9, 0, 9], [-2, 1])))
def test_slices(x, start, stop, step):
    return x[start:stop:step], x[start::step], x[:stop:step]


@exports((np.array([[2**62 + 1, 3, -(2**40)], [2**33 + 1, 1 - 2**62, 2**31]]),))
def test_large_integers_stay_exact(x):
    totals = x.sum(0), x.sum(), x.prod(1), x.max(0), x.min(), x.max(), x.cumsum(1), x.argmax(1)
    return totals, x @ x.T, np.sort(x), x.astype(np.uint64).max(), x.astype(np.int8).sum()


@exports((CUBE[:, :, :4], CUBE[0]), (CUBE[:1, :2, :2] * [0, 1] + [[0, 0], [1, 0]], M[:2]))
def test_linear_algebra(a, b):
    spread = a @ a.mT + np.eye(a.shape[1])
    found = np.linalg.solve(a, b), np.linalg.inv(a[0]), np.linalg.det(a), np.linalg.det(a[0] * 0)
    return found, tuple(np.linalg.slogdet(a)), np.linalg.cholesky(spread)


@exports((M,))
def test_windows(x):
    return np.lib.stride_tricks.sliding_window_view(x, (2, 3))[:, ::2] * 1


LACKED = {
    *("erfc", "gamma", "lgamma", "polygamma", "nextafter", "erfcx", "erfinv", "erfcinv", "zeta"),
    *("riemann_zeta", "beta", "betaln", "poch", "binom", "stdtr", "stdtrit", "expn", "expi"),
    *("iv", "ive", "kv", "kve", "jn", "yn"),
    *(op for op in _core.SCALAR_OPS if op.startswith(("gammainc", "betainc"))),
}
LACKED |= {"fma"}  # of complex products
LACKED |= {op for op in _core.SCALAR_OPS if op.endswith(("_re", "_im")) or op.startswith("half_")}
FLOATS = [0, 1, -1, 0.5, -0.75, 2, 3, -7.5, 8, 1e-12, 88, 1e20, np.inf, -np.inf, np.nan]


def samples(dtype):
    if dtype.kind in "fb":
        return np.array(FLOATS).astype(dtype)
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    small = np.array([0, 1, 2, 3, 7, 12, 63, 64, -1, -2, -7, 2**31, 2**32 + 5]).astype(dtype)
    return np.concatenate([small, np.array([least, most, most - 1], dtype)])


def one_op(op, dtype):
    """Return the program of a scalar op, or None if the dtype is not in its domain."""
    for count in (1, 2, 3):
        builder, type = _core.Builder(), _core.Type(_core.ARRAY, dtype, 1, 0)
        operands = [builder.parameter(type) for _ in range(count)]
        try:
            (result,) = builder.apply(op, operands)
        except (TypeError, ValueError, eddy.TranslationError):
            continue
        if result.type.dtype in (dtype, bool):
            return Program(builder.finish([result]), "vm")
    return None


@pytest.mark.parametrize("op", [op for op in _core.SCALAR_OPS if "overflows" not in op])
def test_scalar_op_against_the_vm(op):
    tried = 0
    for dtype in map(np.dtype, ["?", "i1", "u2", "i4", "i8", "u8", "f4", "f8"]):
        if (program := one_op(op, dtype)) is None:
            continue
        tried += 1
        if op in LACKED:
            with pytest.raises(eddy.TranslationError, match=f"ONNX has no {op}"):
                exported(program)
            continue
        grids = np.meshgrid(*[samples(dtype)] * len(program.module.parameters))
        operands = [grid.ravel() for grid in grids]
        if op == "power" and dtype.kind == "i":
            operands[1] = np.maximum(operands[1], 0)
        (got,), (expected,) = run(exported(program), *operands), program(*operands)
        assert got.dtype == expected.dtype
        if expected.dtype.kind == "f":
            tolerance, tiny = 16 * np.finfo(dtype).eps, np.finfo(dtype).tiny
            np.testing.assert_allclose(got, expected, tolerance, tiny, err_msg=str(dtype))
        else:
            np.testing.assert_array_equal(got, expected, str(dtype))
    assert tried


# ---- Whole programs: the same results, or a refusal ----


def agrees_or_is_refused(function, calls):
    """Return whether it was exported. Each call works on copies, as ONNX cannot change its own."""

    def on_copies(*arguments):
        return function(*[a.copy() if isinstance(a, np.ndarray) else a for a in arguments])

    try:
        program = program_of(on_copies, *calls[0])
        model = exported(program)
    except eddy.TranslationError:
        return False
    variant, module = program.variant, program.module
    flat = Program(module.packaged("", range(len(module.parameters)), module.captures), "vm")
    for arguments in calls:
        values = variant.match(arguments)
        if isinstance(values, list) and not isinstance(outcome(program, *arguments), type):
            free = [i for i in variant.inputs if variant.steps[i].expect != Expect.EQUAL]
            expected = flat(*(values[i] for i in variant.inputs))
            assert_same_leaves(run(model, *(values[i] for i in free)), expected)
    return True


@pytest.mark.parametrize("name", ["aliasing", "indexing", "lists", "loops", "programs"])
def test_corpus(name):
    cases = import_file(TESTS / "corpus" / f"{name}.py").CASES
    assert sum(agrees_or_is_refused(*case) for case in cases) >= len(cases) // 3


def test_random_programs():
    modules = [random_programs.load(random_programs.generate(seed)) for seed in range(15)]
    assert sum(agrees_or_is_refused(m["f"], list(m["arguments"]())) for m in modules) >= 3


TANGLES = [
    "{a} = {b}",
    "{a}, {b} = {b}, {a}",
    "{a} = {b}.copy()",
    "{a} = {b} * 2 + {c}",
    "{a} = {b}[::-1]",
    "{a} = {b}.reshape(2, 2).T.reshape(4)",
    "{a} = {b}.reshape(2, 2)[::-1, ::-1].reshape(4)",
    "{a} = {b} if {c}[0] > {c}[1] else {c}",
    "{a}[{i}] = {b}.sum() + 1",
    "{a}[{i}] -= 3",
    "{a}[1:] += {b}[:-1]",
    "{a}[[{i}, 0]] = {b}[:2] + 1",
    "{p}.append({a})",
    "{p}.append({a}.copy())",
    "{p}[-1] = {a}",
    "{a} = {p}[-1]",
    "{p}, {q} = {q}, {p}",
    "{p} = {q}",
    "{p} = [{a}]",
]


def tangle(seed):
    """Return a program that does little but share and change memory."""
    rng = random.Random(seed)

    def block(depth):
        for _ in range(rng.randint(1, 3) if depth else 5):
            names = dict(zip("abcpq", rng.sample("abc", 3) + rng.sample("pq", 2), strict=True))
            if depth < 2 and rng.random() < 0.3:
                yield rng.choice(["for _ in range(n):", "if {a}[1] > {b}[2]:"]).format(**names)
                yield from (f"    {line}" for line in block(depth + 1))
            else:
                yield rng.choice(TANGLES).format(i=rng.randrange(4), **names)

    lines = ["a, b, c = x + 1, x * x, -x", "p, q = [x + 2], [x + 3]", *block(0)]
    lines.append(f"return {', '.join(rng.sample('abcpq', rng.randint(1, 4)))}")
    return "def f(x, n):\n" + "".join(f"    {line}\n" for line in lines)


def tangle_agrees(seed):
    calls = [(V[:4], 3), (V[3:], 2), (-V[:4], 0), (V[1:5], 1)]
    return agrees_or_is_refused(random_programs.load(tangle(seed))["f"], calls)


def test_tangled_memory():
    assert sum(map(tangle_agrees, range(40))) >= 20
