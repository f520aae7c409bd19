"""Python's complex and cmath, and complex values in control flow, containers and outer state."""

import cmath
import itertools
import math
import operator

import numpy as np
import pytest

import eddy
from compare import same_as_python

PARTS = (0.0, -0.0, 0.5, -1.0, 1.0, 2.5, -3.0, 710.1, 1e300, math.inf, -math.inf, math.nan)
POINTS = [complex(*parts) for parts in itertools.product(PARTS, repeat=2)]
Z = np.array([1 + 2j, -3 + 0.5j, 0.25 - 1j])


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except (ArithmeticError, ValueError, TypeError) as error:
        return type(error)


def assert_agrees(function, cases):
    """Each part must agree, with the sign of a zero."""
    compiled = eddy.jit(function, engine="vm")
    for case in cases:
        got, expected = outcome(compiled, *case), outcome(function, *case)
        assert type(got) is type(expected), (case, got, expected)
        if not isinstance(expected, (float, complex)):
            assert got == expected, case
            continue
        scale = max(abs(part) for part in (expected.real, expected.imag, 0) if math.isfinite(part))
        for ours, part in ((got.real, expected.real), (got.imag, expected.imag)):
            if part == 0 or not math.isfinite(part):
                is_known = all(cmath.isfinite(z) for z in case)  # C leaves some signs open
                assert repr(ours if is_known else abs(ours)) == repr(
                    part if is_known else abs(part)
                ), (case, got, expected)
            else:
                assert abs(ours - part) <= 1e-12 * scale, (case, got, expected)


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "eq", "ne", "lt", "floordiv"])
def test_operators(name):
    function = getattr(operator, name)
    others = [*POINTS[::7], 2, 0, 0.5, True]
    assert_agrees(lambda a, b: function(a, b), itertools.product(POINTS[::5], others))
    assert_agrees(lambda a, b: function(b, a), itertools.product(POINTS[::5], others[-4:]))


def test_powers():
    bases = [0j, 1 + 2j, -2 + 0j, 0.5j, complex(-0.0, -3), 1e200 + 1j]
    exponents = [0, 1, 2, 3, -1, -2, 7, 100, 0.5, -1.5, 1j, 2 + 0j, 0.5 - 2j]
    assert_agrees(lambda a, b: a**b, itertools.product(bases, exponents))
    assert_agrees(lambda a, b: a**b, itertools.product([2, -2.0, 0], exponents[-3:]))
    for function in (lambda a: a**2, lambda a: a**-3, lambda a: a**0, lambda a: a**0.5):
        assert_agrees(function, zip(bases))


def test_an_int_is_compared_exactly():
    assert_agrees(lambda a, b: a == b, [(complex(2**53), 2**53 + 1), (complex(2**53), 2**53)])


FUNCTIONS = "sqrt exp log log10 phase isnan isinf isfinite sin cos tan sinh cosh tanh"
INVERSES = "asin acos atan asinh acosh atanh"


@pytest.mark.parametrize("name", f"{FUNCTIONS} {INVERSES}".split())
def test_cmath(name):
    function = getattr(cmath, name)
    assert_agrees(lambda z: function(z), zip([*POINTS, -4, 2.0]))


def test_the_rest_of_cmath():
    assert_agrees(lambda z: abs(z), zip([*POINTS, complex(1.7e308, 1.7e308)]))
    assert_agrees(lambda z: cmath.polar(z)[0], zip(POINTS))
    assert_agrees(lambda r, phi: cmath.rect(r, phi), itertools.product(PARTS, repeat=2))
    assert_agrees(lambda z, b: cmath.log(z, b), itertools.product([2j, -3, 0], [10, 1, 1j, 0]))
    assert_agrees(lambda a, b: cmath.isclose(a, b), itertools.product(POINTS[::9], repeat=2))


class Turn:
    def __init__(self, angle):
        self.angle = angle

    def __complex__(self):
        return cmath.rect(1, self.angle)


def test_conversions():
    def convert(z, x, a):
        made = complex(x), complex(x, z), complex(z, x), complex(z, z), complex(a[0]), complex("1j")
        parts = z.real, z.imag, z.conjugate(), +z, -z, bool(z), a[0].item(), a.tolist()
        return made, parts, complex(Turn(x)), isinstance(z, complex), np.complex64(z)

    same_as_python(convert, (1 - 2j, 0.5, Z), (0j, 2, Z.astype(np.complex64)), engine="vm")
    for function in (float, int, round, math.sqrt, range, lambda z: Z[z], lambda z: max(z, z + 1)):
        with pytest.raises((TypeError, IndexError)) as plain:
            function(1j)
        with pytest.raises(plain.type):
            eddy.jit(lambda z, function=function: function(z), engine="vm")(1j)


def test_a_float64_is_a_float_to_a_complex():
    def mixed(x, small):
        return 1j * x[0], x[0] * 1j, 1j * x[0] * small, 1j * small[0], 1j == x[0], 1j / x[1]

    small = np.ones(2, np.float32)
    same_as_python(mixed, (np.ones(2), small), (np.array([1.0, 0]), small), engine="vm")


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_loops_branches_and_lists(engine):
    def orbit(c, z, limit):
        w, seen, rows, total = 0j, [], [], 0
        while abs(w) < 2 and len(seen) < limit:
            w = w * w + c
            seen.append(w)
            z = z * w if w.imag > 0 else z[::-1] + 1
            rows.append(z)
            total += z[0]
        seen.insert(0, 2j)
        seen.insert(-1, c)
        seen[1] = seen.pop() + seen.pop(0)
        return seen, np.array(seen), rows, np.stack(rows), total, w in seen, seen[limit - 9]

    cases = (0.3 + 0.5j, Z, 9), (-1 + 0.1j, Z[::2], 5), (2j, Z, 20)
    same_as_python(orbit, *cases, engine=engine)


def horner(z, terms, half, seen):
    if len(terms) == 1:
        return terms[0], terms * z, half
    seen.append(z)
    value, scaled, half = horner(z * 1j, terms[1:], half * half, seen)
    return value * z + terms[0], np.append(scaled, value), half + 1


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_recursion_and_exceptions(engine):
    def evaluate(z, terms):
        seen, inverse = [0j], 1j
        try:
            inverse = inverse + z
            inverse = 1 / z
            if z.real > 1:
                raise ValueError(f"{z} is large")
        except (ZeroDivisionError, ValueError) as error:
            print(error, inverse)
        return horner(z, terms[abs(terms) > 0], np.float16(0.9), seen), seen, inverse

    same_as_python(evaluate, (0.5 + 1j, Z), (0j, Z), (2 + 0j, Z[:1]), engine=engine)


def test_an_error_that_shows_a_list_of_the_caller():
    def extend(items, n):
        try:
            for i in range(n):
                items.append(items[i] * 1j)
            raise ValueError(f"{items}")
        except KeyError:
            return

    same_as_python(extend, ([1j] * 40, 2), engine="vm")


def test_a_real_or_a_complex_keeps_its_type():
    def root(x):
        y = math.sqrt(x) if x >= 0 else cmath.sqrt(x)
        return y, f"{y:.2f}", np.array([y])

    same_as_python(root, (4.0,), (-4.0,), engine="vm")


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_containers_of_the_caller(engine):
    def change(numbers, arrays, table, n):
        for i in range(n):
            numbers.append(numbers[i] * 1j)
            arrays.append(arrays.pop(0) * numbers[-1])
            table[numbers[i]] = table.get(numbers[i], 0) + 1
        arrays[0][0] = 1 / (n - 2)
        return sum(numbers), arrays[-1].imag

    def given(n):
        return [1 + 1j, 2j], [Z.copy(), Z[:2] * 2], {2j: 5}, n

    same_as_python(change, given(5), given(2), engine=engine)
    many = [(complex(i, -i), np.complex64(i), np.float16(i / 3)) for i in range(300)]
    same_as_python(lambda rows, i: rows[i], (many, 7), (many, 200), engine="vm")


class Oscillator:
    phase = 1 + 0j


def test_outer_numbers_that_change():
    state = Oscillator()
    state.phase = 1j
    read = eddy.jit(lambda x: x * state.phase, engine="vm")
    for state.phase in (1j, 2j, 2j + 1, complex(1, -2)):
        assert read(1.0) == state.phase


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_text(engine, capsys):
    def show(z, a, half):
        items = [z * i for i in range(len(a))]
        print(z, a, a[0], items, f"{z:.2f} {a[1]!r} {half} {half[0]}")
        items.append(z)
        if z.real > 0:
            raise ValueError(f"{z} is past {items}")

    arguments = 1.5 - 2j, Z, np.array([0.1, 3], np.float16)
    shown = []
    for function in (show, eddy.jit(show, engine=engine)):
        with pytest.raises(ValueError, match=r"\(1.5-2j\) is past \[0j, .*\(3-4j\), \(1.5-2j\)\]"):
            function(*arguments)
        shown.append(capsys.readouterr().out)
    assert shown[0] == shown[1]


def test_a_callback_sees_the_lists_of_the_caller():
    def turning(items, n):
        for _ in range(n):
            items.append(items[-1] * 1j)
            total = eddy.callback(sum, items, result=1j)
        return total

    same_as_python(turning, ([1j] * 40, 2), engine="vm")


def test_a_callback_takes_and_gives_them():
    def outside(z, w, half):
        z[0] = 5j
        return z * w, w * 2, half * half

    def calling(z, w, half):
        made = z + 1
        return eddy.callback(outside, made, w, half, result=(z, w, half)), made

    same_as_python(calling, (Z, 2 - 1j, np.ones(2, np.float16) / 3), engine="vm")


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_a_product_of_arrays_rounds_once(engine):
    z = np.full(3, complex(1 + 2**-30, 1))
    product = eddy.jit(lambda z: (z * z, z[0] * z[0]), engine=engine)(z)
    assert product[0][0].real == 2**-29 + 2**-60
    assert product[1].real == 2**-29
