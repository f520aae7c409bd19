"""Promotion, rounding, wraparound and special values of Python and NumPy numbers."""

import math

import numpy as np


def python_scalars_are_weak(x, gain, steps):
    for step in range(steps):
        x = x * gain + step
    weak = x[0] * 0.1
    strong = x * np.float64(gain)
    return x, weak, strong, x + math.sqrt(2.0), x + np.sqrt(2.0)


def mixed_dtype_promotion(pixels, counts, weights, offset):
    if pixels.max() > 127:
        shifted = pixels - offset
    else:
        shifted = pixels + offset
    return (
        shifted,
        shifted * 0.5,
        shifted + counts,
        shifted * weights,
        counts * weights,
        counts / 2,
        counts + np.int64(offset),
        pixels > 300,
    )


def floor_division_and_modulo_with_negatives(x, a, b):
    quotient, remainder = a // b, a % b
    if remainder < 0:
        return x // b, x % b, np.fmod(x, b), quotient, (a + 0.5) % b
    return -x // b, -x % b, np.fmod(-x, b), -quotient, (a + 0.5) // b


def integer_arrays_wrap_around(pixels, state, rounds):
    for _ in range(rounds):
        pixels = pixels * 3 + 200
        state = state * 1103515245 + 12345
    return pixels, -pixels, state, np.abs(state), state.astype(np.uint8)


def powers_of_ints_and_floats(x, base, exponent):
    if exponent >= 0:
        scale = float(base**exponent)
        y = (x**exponent).astype(np.float64)
    else:
        scale = base**exponent
        y = x.astype(np.float64) ** exponent
    return y, scale, x**2, np.abs(x) ** 0.5, -(base**2), pow(base, 5, 7)


def shifts_and_bitwise_operators(n, flags):
    ones = mirrored = 0
    rest = abs(n)
    while rest:
        ones += rest & 1
        mirrored = (mirrored << 1) | (rest & 1)
        rest >>= 1
    return ones, mirrored, n >> 1, ~n ^ 5, flags << ones, ~flags >> 1, flags & 0x0F


def bool_arithmetic(a, b, bonus):
    score = bonus + True
    for p, q in zip(a, b):
        score += int(p) - int(q) + bool(p and not q)
    return score, a + b, a * b, a ^ b, a.sum(), a * 2, b * 0.5, a.astype(np.int32) - b


def nan_in_max_min_and_comparisons(x):
    largest = x[0]
    for value in x[1:]:
        largest = max(largest, value)
    unordered = not (x[0] < x[-1]) and not (x[0] >= x[-1])
    return (
        largest,
        min(x[0], x[-1]),
        x.max(),
        x.argmin(),
        np.nanmax(x),
        unordered,
        np.maximum(x, 1.0),
        np.fmax(x, 1.0),
        x != x,  # noqa: PLR0124
    )


def sorting_nan_infinity_and_signed_zero(x):
    order = np.argsort(x, kind="stable")
    ordered = x[order]
    negative_zeros = 0
    for value in ordered:
        if math.isnan(value):
            break
        if value == 0 and math.copysign(1.0, value) < 0:
            negative_zeros += 1
    return (
        order,
        np.sort(x),
        np.signbit(ordered[:2]),
        negative_zeros,
        np.isinf(x),
        np.nan_to_num(x, posinf=9.0, neginf=-9.0),
    )


def round_half_to_even(x):
    nearest = []
    for value in x:
        nearest.append(round(float(value)))
    return (
        nearest,
        np.round(x),
        np.rint(x),
        np.round(x, 1),
        np.floor(x),
        np.trunc(x),
        x.astype(np.int64),
    )


def builtin_conversions(x, period):
    whole = int(x[0])
    turns, phase = divmod(float(x[-1]), period)
    if bool(whole):
        q, r = divmod(-17, whole)
    else:
        q, r = 0, int(x.sum() > 0)
    return whole, turns, phase, q, r, abs(whole), abs(x[0]), float(len(x)), bool(x[-1])


def math_module_functions(x, y, n):
    radius = math.hypot(x, y)
    if not math.isfinite(radius):
        return 0.0, math.pi, -1, math.isqrt(n)
    if radius > 1.0:
        value = math.log(radius) + math.sqrt(radius) * math.cos(x) + math.log2(n)
    else:
        value = math.exp(-radius) + math.erf(x) - math.tanh(y) * math.log1p(radius)
    return value, math.atan2(y, x), math.floor(x) + math.ceil(y), math.gcd(n, 12)


def accumulator_starts_as_python_zero(x, counts):
    energy = 0
    events = 0
    for value, count in zip(x, counts):
        energy += value * value
        events += count
    return energy, events, energy / len(x)


def untouched_accumulator_stays_python_int(x):
    total = 0
    for value in x:
        if value > 0:
            total += value
    return total


def accumulator_starts_as_infinity(points, query):
    best, best_index = float("inf"), -1
    worst = -math.inf
    for i, point in enumerate(points):
        distance = np.abs(point - query).sum()
        worst = max(worst, distance)
        if distance < best:
            best, best_index = distance, i
    return float(best), best_index, float(worst), math.isinf(best)


def sums_and_means_of_small_integers(pixels, counts, weights):
    brightness = pixels.sum()
    if brightness > 255:
        pixels = pixels // 2
    return (
        int(brightness),
        pixels.sum(axis=0, dtype=np.uint8),
        pixels.mean(),
        pixels.max(),
        counts.sum(),
        counts.cumsum(),
        counts.prod(),
        counts.mean(),
        counts @ counts,
        weights.mean(),
    )


def array_of(values, dtype):
    return np.array(values, dtype=dtype)


CASES = [
    (
        python_scalars_are_weak,
        [
            (array_of([1.5, -2.25, 0.1], np.float32), 0.3, 3),
            (array_of([7.0], np.float32), 2.0, 0),
            (array_of([0.5, 4.0], np.float32), -1.1, 1),
        ],
    ),
    (
        mixed_dtype_promotion,
        [
            (
                array_of([3, 200, 90], np.uint8),
                array_of([1, -2, 3], np.int32),
                array_of([0.5, 1.5, 2.5], np.float32),
                10,
            ),
            (
                array_of([100, 7], np.uint8),
                array_of([16777217, 5], np.int32),
                array_of([1.0, -1.0], np.float32),
                200,
            ),
        ],
    ),
    (
        floor_division_and_modulo_with_negatives,
        [
            (np.array([7, -7, 0, 5]), -7, 2),
            (np.array([9, -9]), 7, -2),
            (np.array([-1, 1, 6]), -7, -3),
            (np.array([4]), 6, -3),
        ],
    ),
    (
        integer_arrays_wrap_around,
        [
            (array_of([0, 19, 255], np.uint8), array_of([1, 2147483647], np.int32), 3),
            (array_of([128], np.uint8), array_of([-2147483648, -1, 300], np.int32), 0),
            (array_of([1, 2], np.uint8), array_of([42], np.int32), 1),
        ],
    ),
    (
        powers_of_ints_and_floats,
        [
            (array_of([2, -3, 4], np.int32), 3, 3),
            (array_of([1, -2], np.int32), -2, -3),
            (array_of([0, 5, 6, 7], np.int32), 0, 0),
        ],
    ),
    (
        shifts_and_bitwise_operators,
        [
            (22, array_of([1, 129, 255], np.uint8)),
            (0, array_of([77], np.uint8)),
            (-13, array_of([16, 240], np.uint8)),
            (2**40 + 1, array_of([], np.uint8)),
        ],
    ),
    (
        bool_arithmetic,
        [
            (np.array([True, True, False, False]), np.array([True, False, True, False]), True),
            (np.array([False]), np.array([True]), False),
            (np.zeros(0, dtype=bool), np.zeros(0, dtype=bool), True),
        ],
    ),
    (
        nan_in_max_min_and_comparisons,
        [
            (np.array([2.0, -1.0, 5.0]),),
            (np.array([np.nan, 3.0]),),
            (np.array([0.5, np.inf, -np.inf, np.nan]),),
            (np.array([4.0, np.nan, 7.0, -2.0, 3.0]),),
        ],
    ),
    (
        sorting_nan_infinity_and_signed_zero,
        [
            (np.array([3.0, np.nan, -0.0, np.inf, -np.inf, 1.0]),),
            (np.array([2.0, 0.0, 1.0]),),
            (np.array([np.nan, -0.0, 5.0, -0.0]),),
            (np.zeros(0),),
        ],
    ),
    (
        round_half_to_even,
        [
            (np.array([0.5, 1.5, 2.5, -0.5, -1.5]),),
            (np.array([0.25, 0.75, -2.75]),),
            (np.zeros(0),),
        ],
    ),
    (
        builtin_conversions,
        [
            (np.array([3.9, 1.0, 7.25]), 2.0),
            (np.array([-0.9, -7.25]), 1.5),
            (np.array([-4.7, 2.0, 1.0, 0.0]), -3.0),
        ],
    ),
    (math_module_functions, [(3.2, -4.5, 18), (-0.3, 0.4, 7), (math.inf, 1.0, 50)]),
    (
        accumulator_starts_as_python_zero,
        [
            (array_of([0.1, 0.2, 0.3], np.float32), array_of([1, 2, 3], np.int32)),
            (array_of([2.5], np.float32), array_of([-7], np.int32)),
            (np.linspace(-1, 1, 9, dtype=np.float32), np.arange(9, dtype=np.int32)),
        ],
    ),
    (
        untouched_accumulator_stays_python_int,
        [
            (np.array([1.5, -2.0, 4.0]),),
            (np.array([-1.0, -3.0]),),
            (np.zeros(0),),
        ],
    ),
    (
        accumulator_starts_as_infinity,
        [
            (array_of([[4, 4], [1, 0.5], [9, 2]], np.float32), array_of([1, 1], np.float32)),
            (np.zeros((0, 3), dtype=np.float32), array_of([1, 2, 3], np.float32)),
            (array_of([[0.25]], np.float32), array_of([2], np.float32)),
        ],
    ),
    (
        sums_and_means_of_small_integers,
        [
            (
                array_of([[250, 200], [255, 3], [240, 9]], np.uint8),
                array_of([2000000000, 2000000000, 2], np.int32),
                array_of([0.5, 0.25], np.float32),
            ),
            (
                array_of([[1, 2, 4]], np.uint8),
                array_of([1, 2], np.int32),
                array_of([3.0], np.float32),
            ),
        ],
    ),
]
