"""Nothing is moved, fused, merged or dropped across a point at which a try may fail."""

import contextlib
import math

import numpy as np
import pytest

from compare import Cases, same_as_python

X = np.array([3.0, -1.0, 0.0, 2.0, 7.0])
CASES = Cases()
on = CASES.on
LONG = np.arange(100.0)

GRID = np.arange(400.0 * 400).reshape(400, 400) % 7


@on((LONG, 100), (LONG, 130), (LONG, 50))
def a_versioned_loop_keeps_its_earlier_stores(x, n):
    out, i = np.zeros(120), -1
    try:
        for i in range(n):
            out[i] = x[i] * 2
    except IndexError:
        out[0] = -1
    return out, i


@on((LONG, 100), (LONG, 130))
def a_vector_sum_fails_midway(x, n):
    total = 0.0
    try:
        for i in range(n):
            total += float(x[i])
    except IndexError:
        return -total
    return total


@on((LONG, 100), (LONG, 101))
def the_first_of_two_stores_of_a_trip_stays(x, n):
    out = np.zeros(200)
    try:
        for i in range(n):
            out[i] = 1.0
            x[i] = out[i] + i
            out[i] = 2.0
    except IndexError:
        pass
    return out


@on((LONG, LONG), (LONG, LONG[:7]))
def fused_stores_stand_either_side_of_a_check(x, y):
    a, b = x.copy(), x.copy()
    try:
        a += 1
        b += y
        a *= 2
    except ValueError:
        b -= a
    return a, b


@on((LONG, 1), (LONG, 200))
def a_buffer_is_not_reused_before_a_failure(x, i):
    a = x + 1
    try:
        b = a * 2
        b[i] = 0.0
    except IndexError:
        return a
    return b


@on((LONG, 1), (LONG, 200))
def a_carried_buffer_is_not_reused(x, i):
    a = x + 1
    for _ in range(3):
        try:
            b = np.sqrt(a) + 1
            a = b * b[i]
        except IndexError:
            a = a - 1
    return a


@on((LONG, 60, 4), (LONG, 1, 4))
def a_cell_holds_an_array_that_the_loop_overwrites(x, step, n):
    a = x + 1
    try:
        for k in range(n):
            b = a * 2 + 1
            b[k * step] = 0
            a = b
    except IndexError:
        pass
    return a


@on((2, 4), (1, 3))
def a_small_array_outlives_its_frame(step, n):
    a = np.ones(3)
    try:
        for k in range(n):
            a = a * 2 + 1
            b = a + 5
            b[k * step] = 0
            a = b
    except IndexError:
        a[0] += 1
    return a


@on(1, 5)
def a_small_array_keeps_its_aliases(i):
    a = np.ones(3)
    b = np.zeros(3)
    c = b
    try:
        c = a[::-1]
        c[0] = 4.0
        c[i] = 2.0
        c = b
    except IndexError:
        c[1] = 9.0
    return a, b, c


@on((LONG, 1), (LONG, 200))
def a_lazy_value_precedes_a_store_in_the_try(x, i):
    a = x * 2
    try:
        x[0] = 50.0
        x[i] = 1.0
    except IndexError:
        return a + 1
    return a


@on((LONG, 1), (LONG, 200))
def a_lazy_value_precedes_a_store_in_the_handler(x, i):
    a = x * 2
    try:
        x[i] += 0.0
    except IndexError:
        x[:] = 0.0
    return a + 1


@on((LONG, 1), (LONG, 200))
def a_read_is_not_merged_across_a_failed_body(x, i):
    before = x[0]
    try:
        x[0] = 5.0
        x[i] = 1.0
        x[0] = before
    except IndexError:
        return x[0] + x.sum()
    return x[0] + x.sum()


@on((X, 1), (X, 9))
def a_check_is_not_merged_with_one_that_was_caught(x, i):
    try:
        a = x[i]
    except IndexError:
        a = x[0]
    x[0] = 11.0
    return a + x[i]


@on((X, 1), (X, 9))
def a_handler_repeats_the_check(x, i):
    try:
        return x[i]
    except IndexError:
        try:
            return x[i] + 1
        except IndexError:
            return x[0]


@on((X, 1), (X, 9))
def an_unused_read_still_fails(x, i):
    try:
        x[i]
    except IndexError:
        return False
    return True


@on((X, X), (X, X[:2]))
def an_unused_sum_still_fails(x, y):
    try:
        x + y
    except ValueError:
        return False
    return True


@on((X, X), (X, X[:2]))
def sizes_are_not_taken_for_equal_after_a_try(x, y):
    try:
        x[:] = x @ y
    except ValueError:
        pass
    return len(x), len(y), x.sum() + y.sum(), np.concatenate([x, y])


@on((X, 9, 0), (X, 9, 3), (X, 1, 3))
def an_invariant_check_stays_in_its_try(x, i, n):
    count = 0
    for _ in range(n):
        try:
            count += 1
            x[0] += x[i]
            count += 10
        except IndexError:
            count += 100
    return count


@on((X, 9, 3), (X, 1, 3))
def an_invariant_check_stays_behind_a_store(x, i, n):
    try:
        for k in range(n):
            x[k] = 40.0
            x[4] += x[i]
    except IndexError:
        pass


@on((X, 9, 3), (X, 1, 3))
def a_handlers_store_is_seen_by_the_next_trip(x, i, n):
    total = 0.0
    for _ in range(n):
        total += float(x.sum())
        try:
            total += float(x[i])
        except IndexError:
            x[0] += 1
    return total


@on((GRID, 1), (GRID, 400))
def threads_finish_before_a_failure(x, i):
    y = np.zeros_like(x)
    try:
        y[...] = x * x + 1
        y[i] = 0.0
        x[1:-1, 1:-1] = x[:-2, 1:-1] + x[2:, 1:-1]
    except IndexError:
        x += y
    return y


@on((GRID, 3), (GRID, 9))
def a_stencil_loop_fails_midway(x, n):
    weights = np.arange(4.0)
    try:
        for k in range(n):
            x[1:-1, 1:-1] = (x[:-2, 1:-1] + x[2:, 1:-1]) / 2
            x[0] = weights[k]
    except IndexError:
        return k
    return -1


@on((X, np.array([0, 1, 2])), (X, np.array([0, 9, 2])))
def a_scatter_stores_nothing_if_it_fails(x, at):
    try:
        x[at] = 8.0
    except IndexError:
        x[4] = -1
    try:
        x[at] += 1.0
    except IndexError:
        x[3] = -1
    try:
        np.add.at(x, at, 1.0)
    except IndexError:
        x[3] = -2


@on((X, np.array([0, 1, 2, 3, 4])), (X, np.array([4, 3, 2, 9, 0])))
def a_fused_gather_stores_nothing_if_it_fails(x, at):
    out = np.zeros(5)
    try:
        out[:] = x[at] * 2
        out += x[at]
    except IndexError:
        return out
    return out


@on((np.arange(5), np.ones(5, int)), (np.arange(5), np.array([2, 2, -1, 2, 2])))
def a_negative_power_fails(x, p):
    out = np.zeros(5, int)
    try:
        out[:] = x**p + 1
    except ValueError:
        return out - 1
    return out


@on((X, X > 0, X[:3]), (X, X > 0, X[:2]), (X, (X > 0)[:3], X[:3]))
def a_masked_store_fails(x, mask, values):
    try:
        x[mask] = values
    except ValueError:
        return 1
    except IndexError:
        return 2
    return 0


@on((X, X > 0), (X, (X > 0)[:3]))
def a_masked_sum_fails(x, mask):
    try:
        x[mask] += 1
        return x[mask].sum()
    except IndexError:
        return x[0]


@on(3, 9)
def a_packed_list_loses_no_item(n):
    rows, w = [], np.arange(4.0)
    try:
        for k in range(n):
            rows.append(np.ones(3) * k + w[k])
    except IndexError:
        rows.append(np.zeros(3))
    return np.stack(rows)


@on((X, np.array([0, 1])), (X, np.array([0, 9])))
def a_packed_append_fails_midway(x, at):
    rows = []
    for k in range(3):
        try:
            rows.append(x[at * k] + 1)
        except IndexError:
            pass
    return len(rows), np.stack(rows)


@on((X, 1), (X, 9))
def a_stack_does_not_take_a_list_that_a_handler_reads(x, i):
    rows = [x * k for k in range(i)]
    try:
        s = np.stack(rows)
        s += 1
        s[0, i] = 3
    except IndexError:
        return rows[1]
    return s[0]


@on((1, 0), (1, 9))
def a_list_of_pairs_stays_whole(n, i):
    pairs = [(k, 0.5 * k) for k in range(n)]
    try:
        pairs[i] = 4, 4.0
        pairs.pop(i)
        pairs.pop()
    except IndexError:
        pairs.append((7, 7.0))
    return pairs


@on((X, 1), (X, 9))
def a_swap_is_half_done(x, i):
    a = 0.0
    try:
        a, x[0], x[i], x[2] = 1.0, 5.0, 6.0, 7.0
    except IndexError:
        pass
    return a


@on((X, 4), (X, 9))
def an_extension_is_half_done(x, n):
    items = [0.0]
    try:
        items.extend(float(x[k]) for k in range(n))
    except IndexError:
        pass
    other = [1.0]
    try:
        other += [float(x[k]) for k in range(n)]
    except IndexError:
        pass
    return items, other


@on(3, 0)
def a_counter_is_not_turned_into_its_end(d):
    k = total = 0
    try:
        while k < 10:
            k += 1
            total += 12 // (d + 4 - k) if d == 0 else k
    except ZeroDivisionError:
        total = -total
    return k, total


@on(X, X[:0])
def a_reduction_of_nothing(x):
    got = np.zeros(4)
    with contextlib.suppress(ValueError):
        got[0] = x.sum() + 1
        got[1] = x.max()
        got[2] = (x * 2).sum() + 1
    with contextlib.suppress(ValueError):
        got[3] = x.argmin() + 1
    return got


@on(np.eye(3), np.zeros((3, 3)), np.full((3, 3), np.nan), np.ones((3, 2)))
def each_factorisation_fails(a):
    failed = 0
    for k in range(5):
        try:
            if k == 0:
                np.linalg.inv(a)
            elif k == 1:
                np.linalg.solve(a, np.ones(3))
            elif k == 2:
                np.linalg.svd(a)
            elif k == 3:
                np.linalg.det(a)
            else:
                np.linalg.eigvals(a)
        except np.linalg.LinAlgError:
            failed += 1 << k
    return failed


@on(np.eye(3), np.zeros((3, 3)))
def a_linalg_error_is_a_value_error(a):
    out = np.ones(3)
    try:
        out[:] = np.linalg.solve(a, out * 2)
    except ValueError:
        out += 5
    return out


@on(3, 300, -1)
def a_number_does_not_fit(n):
    x = np.zeros(2, np.uint8)
    try:
        x[0] = 1
        x[1] = n
    except OverflowError:
        x[0] = 2
    try:
        x += n
    except OverflowError:
        x[0] += 3
    return x


@on(1.0, 1000.0, math.nan, math.inf)
def floats_overflow(t):
    x, seen = np.zeros(2, int), 0
    try:
        math.exp(t)
    except OverflowError:
        seen += 1
    try:
        10.0**t
    except OverflowError:
        seen += 2
    try:
        x[0] = t
    except OverflowError:
        seen += 4
    except ValueError:
        seen += 8
    try:
        math.floor(t)
    except (OverflowError, ValueError):
        seen += 16
    return seen, x


@on(3, 0, -1)
def sizes_and_steps_fail(n):
    seen = 0
    try:
        np.zeros(n)
    except ValueError:
        seen += 1
    try:
        X[::n]
    except ValueError:
        seen += 2
    try:
        range(0, 5, n)
    except ValueError:
        seen += 4
    try:
        np.arange(0, 5, n)
    except ZeroDivisionError:
        seen += 8
    try:
        X.reshape(n, -1)
    except ValueError:
        seen += 16
    try:
        np.repeat(X, n)
    except ValueError:
        seen += 32
    try:
        1 << n
    except ValueError:
        seen += 64
    try:
        np.take(X, np.array([n * 3]))
    except IndexError:
        seen += 128
    try:
        np.linspace(0, 1, n)
    except ValueError:
        seen += 256
    try:
        np.bincount(np.array([n]))
    except ValueError:
        seen += 512
    try:
        np.partition(X, n * 2)
    except ValueError:
        seen += 1024
    try:
        np.concatenate([np.ones((2, 3)), np.ones((2, abs(n)))])
    except ValueError:
        seen += 2048
    try:
        np.delete(X, n * 2)
    except IndexError:
        seen += 4096
    try:
        np.take_along_axis(X, np.array([n * 3]), 0)
    except IndexError:
        seen += 8192
    return seen


@on((np.random.default_rng(1), 1.0), (np.random.default_rng(1), -1.0))
def a_generator_keeps_its_draws(rng, scale):
    a = 0.0
    try:
        a = rng.random()
        a += rng.normal(0, scale)
        a += rng.random()
    except ValueError:
        a -= rng.random()
    return a


@on((X * 1j, 1), (X * 1j, 9))
def complex_parts_are_stored_before_a_failure(z, i):
    w = z * z
    v = w
    try:
        v = w + 1j
        w[0] = 2j
        v = v * w[i]
    except IndexError:
        return v + w
    return v


@on((X.astype(np.float16), 1), (X.astype(np.float16), 9))
def half_floats_in_cells(x, i):
    s = x[0]
    try:
        s = s * 3
        x = x / 3
        s = x[i]
    except IndexError:
        pass
    return s, x


@on((GRID[:3, :4], 1), (GRID[:3, :4], 9))
def memory_order_survives_a_cell(a, i):
    b = a
    try:
        b = a.T + 1
        b[i] = 0
    except IndexError:
        pass
    b.reshape(-1)[0] = 99
    return b


@on((np.arange(5), X), (np.arange(5), X[:2]))
def a_cast_fails_before_a_shape(x, y):
    try:
        x += y
    except ValueError:
        return 1
    except TypeError:
        return 2


# Those that lean most on lowering. Compiling all would take half a minute.
NATIVE = [
    a_versioned_loop_keeps_its_earlier_stores,
    fused_stores_stand_either_side_of_a_check,
    a_cell_holds_an_array_that_the_loop_overwrites,
    a_small_array_keeps_its_aliases,
    a_stencil_loop_fails_midway,
    a_fused_gather_stores_nothing_if_it_fails,
    a_packed_append_fails_midway,
]


@pytest.mark.parametrize(
    ("function", "engine"), [*((f, "vm") for f in CASES), *((f, "native") for f in NATIVE)]
)
def test_same_as_python(function, engine):
    same_as_python(function, *CASES[function], engine=engine)
