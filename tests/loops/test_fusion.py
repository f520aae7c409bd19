"""Programs whose meaning a fused loop, a copied array or a removed check could change.

Each runs natively with constant sizes, and again with other sizes, which stay symbolic.
"""

import numpy as np
import pytest

import eddy
from compare import same_as_python


def matrices(*shapes):
    rng = np.random.default_rng(0)
    return [(rng.normal(size=shape),) for shape in shapes]


def stores_that_overlap_their_source(a):
    a[1:] = a[:-1]
    a[:, :-1] += 2 * a[:, 1:]
    a[0] -= a[0, 0] * a[-1]
    a[1:, 1:] -= a[1:, :1] * a[:1, 1:]
    a[...] = a[::-1] + a
    doubled = a * 2
    a += 1
    return doubled - a


def reductions_along_every_axis(a):
    a[1, 2] = a[0, 1] = np.nan
    b = np.round(a[2:] * 2)
    return a.max(0), a.argmin(1), b.argmax(0), b.argmax(), (b > 0).sum(1), b.min(), np.exp(b).sum()


def carried_arrays_change_places(a):
    x, y, p = a[0, :4] + 1, a[1, :4] + 2, a[:3, :3] * 1
    for _ in range(len(a)):
        x, y, p = y, x + y[::-1], p.T + p[0]
    return x + y, p


def lists_of_rows(a):
    rows, sums = [], []
    for row in a:
        rows.append(row[:3] * 2)
        sums.append(rows[-1] + rows[len(rows) // 2])
        if row[0] > 0:
            rows[0] = rows.pop() + 1 if len(rows) > 1 else row[:3] - 1
    early = np.stack(rows)
    early += 1
    return early, np.concatenate(rows), np.array(sums)


def repeated_indices(a):
    index = (np.abs(a[:, 0]) * 7).astype(np.int64) % 3 - 1
    totals = np.zeros((3, a.shape[1]))
    np.add.at(totals, index, a * a[index])
    a[index, index] = a[:, 0].copy()
    return totals


def updates_under_masks(a):
    x, counts = a[:, 0] * 1, np.zeros(len(a), np.int64)
    low = x < 0.5
    before = x[low]
    x[low] = 2 * x[low] - a[:, 1][low]
    low[0] = not low[0]
    counts[low] += 1
    counts[x > 0] //= 2
    x[::-1][low] = x[low]
    return x, counts, before.sum(), x[low].mean(), x[x > 99].sum(), x[low].prod() > 0


def masks_of_several_axes(a):
    inside = a > 0
    a[inside] = a[inside] ** 2 + 1
    a[~inside] -= np.exp(a[~inside])
    a.T[inside.T] *= 3
    cube = a[:, :, None] * np.arange(3)
    cube[inside] += a[inside][:, None]
    cube[cube > 1] /= 2
    return cube, cube[inside].sum(axis=0), len(a[inside])


def positions_that_a_mask_cannot_do_without(a):
    x = a[0] * 1
    big = x > 0
    picked = x[big]
    picked[picked > 1] -= 1
    x[big] = picked[::-1]
    x[~big] = np.arange((~big).sum())
    seen = x[big]
    whole = seen[:]
    seen += 1
    return x, whole


def totals_beside_narrow_items(a):
    """Bytes in the loop give its float64 totals the most lanes."""
    x = a.ravel()
    flags, small = x > 0, (x * 4).astype(np.int8)
    return flags, small, x[flags].sum(), (x * small).max(), (1 + x * flags / len(x)).prod()


def slices_that_move(a):
    total = np.zeros(2)
    for k in range(len(a) + 1):
        if k < min(a.shape):
            a[...] = np.minimum(a, a[:, k : k + 1] / 2 + a[k : k + 1] / 4)
        total += len(a[k : k + 2]), (a[k - 1 : k] * a[0]).sum()
    for k in range(2):
        total += a[0, 2 * k : 2 * (k + 1)] + a[1, k + 1 : k + 3]
    return total


def running_totals_and_searches(a):
    steps = np.cumsum(np.round(np.abs(a[:, 0])))
    steps[-1] = np.nan
    sides = [
        np.searchsorted(steps, v, side) for v in (steps[1], np.nan) for side in ("left", "right")
    ]
    many = np.searchsorted(steps[::2], a[::2, ::2] * 3), np.searchsorted(steps[:0], 1.0)
    return sides, many, np.maximum.accumulate(a[0, ::-1]), np.cumsum(a[0, :0])


@pytest.mark.parametrize(
    "function",
    [
        stores_that_overlap_their_source,
        reductions_along_every_axis,
        carried_arrays_change_places,
        lists_of_rows,
        repeated_indices,
        updates_under_masks,
        masks_of_several_axes,
        positions_that_a_mask_cannot_do_without,
        totals_beside_narrow_items,
        slices_that_move,
        running_totals_and_searches,
    ],
)
def test_same_as_python(function):
    same_as_python(function, *matrices((9, 21), (4, 5), (300, 701)), engine="native")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_constant_powers_keep_their_special_values(dtype):
    def powers(x):
        exponents = (-2, -1.5, -1, -0.5, 1.5)
        return [x**p for p in exponents], np.array([v**0.5 for v in x])

    limits = np.finfo(dtype)
    x = np.array(
        [0, limits.smallest_subnormal, limits.tiny, 0.3, 7, limits.max, np.inf, np.nan], dtype
    )
    x = np.concatenate([x, -x])
    with np.errstate(all="ignore"):
        expected = powers(x)
    found = eddy.jit(powers, engine="vm")(x)
    for ours, theirs in zip([*found[0], found[1]], [*expected[0], expected[1]], strict=True):
        np.testing.assert_allclose(ours, theirs, 4 * limits.eps, limits.smallest_subnormal)
        assert (np.signbit(ours) == np.signbit(theirs))[~np.isnan(theirs)].all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_vector_forms_of_functions_keep_their_special_values(dtype):
    def functions(x, y):
        unary = np.exp2, np.log2, np.log10, np.sinh, np.cosh, np.tanh, np.arctan
        return [x**y, np.arctan2(x, y), np.maximum(x, y)] + [f(x) for f in unary]

    limits = np.finfo(dtype)
    edges = [0, limits.smallest_subnormal, 0.3, 1, 2, 3, 1000, limits.max, np.inf, np.nan]
    x, y = np.meshgrid(*2 * [np.array(edges + [-edge for edge in edges], dtype)])
    with np.errstate(all="ignore"):
        expected = functions(x, y)
    for ours, theirs in zip(eddy.jit(functions, engine="native")(x, y), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, 4 * limits.eps, limits.smallest_subnormal)
        assert (np.signbit(ours) == np.signbit(theirs))[~np.isnan(theirs) & (x != -y)].all()


def test_sizes_of_one_broadcast_at_run_time():
    def combine(a, b):
        return a * b + 1, (a - b).sum(axis=1)

    shapes = (
        [(3, 4), (3, 4)],
        [(5, 6), (5, 6)],
        [(1, 6), (5, 1)],
        [(5, 0), (1, 1)],
        [(2, 3), (2, 4)],
    )
    same_as_python(combine, *(sum(matrices(*pair), ()) for pair in shapes), engine="native")


def test_a_loop_keeps_its_checks_where_an_index_strays():
    def shift(a, by, count):
        for i in range(count):
            a[i] = a[i + by] + 1

    calls = [(np.arange(9.0), by, count) for by, count in [(1, 8), (-3, 9), (2, 9), (2**63 - 2, 1)]]
    same_as_python(shift, *calls, engine="native")


def test_a_store_is_seen_though_a_later_check_fails():
    def update(a, index):
        a += 1
        return a[index] * 2

    calls = [(np.zeros(40), np.array(index)) for index in ([0, -40], [0, 40], [-41, 3])]
    same_as_python(update, *calls, engine="native")


def test_a_small_array_that_no_trip_replaces_is_the_argument():
    @eddy.jit(engine="native")
    def halve(x, trips):
        for _ in range(trips):
            x = x / 2
        return x

    x = np.ones(4)
    assert halve(x, 0) is x
    assert not np.shares_memory(halve(x, 1), x)


def test_a_long_float32_sum_stays_accurate():
    x = np.full(3_000_000, 0.1, np.float32)
    assert eddy.jit(lambda x: x.sum(), engine="native")(x) == pytest.approx(300_000, rel=2e-5)
    rows = x.reshape(-1, 4)[:, :3]
    assert eddy.jit(lambda x: x.sum(), engine="native")(rows) == pytest.approx(225_000, rel=2e-5)


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_ravel_copies_where_numpy_would(engine):
    def poke(a):
        b = (a.T + 1) * 2
        b.ravel()[0] = 99
        c = a + 1
        c.ravel()[0] = 99
        return b, c

    same_as_python(poke, *matrices((3, 4)), engine=engine)


def test_a_stencil_reads_only_old_rows():
    def sweep(u):
        inner = u[:-3, 1:] - 2 * u[3:, :-1] + u[1:-2, 1:]
        change = np.abs(inner - u[2:-1, 1:]).max()
        u[2:-1, 1:] = inner
        u[1:] = u[:-1] * 2
        u[:-1] += u[1:]
        return change

    for (u,) in matrices((333, 600), (131, 400)):
        same_as_python(sweep, (u,), engine="native")


def test_threads_do_not_share_the_one_total_of_an_array():
    def totals(row):
        return row.sum(axis=1), row.max(axis=1), row.T.sum(axis=0)

    same_as_python(totals, *matrices((1, 400_000), (1, 300_000)), engine="native")


def test_two_empty_arrays_are_not_one():
    def which(x, first):
        a, b = x * 2, x + 1
        chosen = a if first else b
        return chosen is a, chosen is b

    same_as_python(which, (np.zeros(0), np.True_), engine="native")


@pytest.mark.parametrize("strides", [(8, 8), (0, 8), (16, -8)])
def test_a_store_to_an_argument_that_overlaps_itself_is_refused(strides):
    def bump(a):
        a += 1

    memory = np.zeros(90)
    compiled = same_as_python(bump, (memory.reshape(9, 10),), engine="vm")
    compiled(memory.reshape(9, 10)[::-1, ::3].T)
    before = memory.copy()
    with pytest.raises(ValueError, match="own elements overlap"):
        compiled(np.lib.stride_tricks.as_strided(memory[2:], (20, 3), strides))
    np.testing.assert_array_equal(memory, before)


def test_a_joined_size_does_not_wrap_around():
    @eddy.jit(engine="native")
    def join(x, size):
        wide = np.broadcast_to(x, (size,))
        return np.concatenate([wide] * 32 + [x])

    with pytest.raises(MemoryError):
        join(np.ones(1, bool), 2**59)


def test_views_of_views_keep_the_code_short():
    def refold(x):
        y = x + 1
        for _ in (None,) * 40:
            x, y = (np.lib.stride_tricks.sliding_window_view(v, 1).diagonal() for v in (x, y))
        return x * y

    x = np.arange(8.0)[1::2]
    assert eddy.jit(refold, engine="native")(x).tolist() == [2.0]
