"""Prints the coefficients of the polynomials in src/runtime, lowest power first, and a table.

Each interpolates its function at Chebyshev nodes, which is within a bit of the best possible fit.
"""

import math
from collections.abc import Callable
from decimal import Decimal, getcontext

Function = Callable[[Decimal], Decimal]


def series(coefficient: Callable[[int], Decimal]) -> Function:
    return lambda x: sum((coefficient(i) * x**i for i in range(1, 60)), coefficient(0))


def inverse_factorial(n: int) -> Decimal:
    return 1 / Decimal(math.factorial(n))


EXP = series(lambda i: inverse_factorial(i + 2))  # (exp(x) - 1 - x) / x^2
ATANH = series(lambda i: Decimal(2) / (2 * i + 3))  # (2 atanh(s) - 2s) / s^3, in s^2
LOG = series(lambda i: Decimal((-1) ** (i + 1)) / (i + 2))  # (log(1 + x) - x) / x^2
SIN = series(lambda i: (-1) ** (i + 1) * inverse_factorial(2 * i + 3))  # (sin(x) - x) / x^3, in x^2
ATANH_TAIL = series(lambda i: Decimal(2) / (2 * i + 5))  # the same from s^5 on, over s^5
ATAN = series(lambda i: Decimal((-1) ** (i + 1)) / (2 * i + 3))  # (arctan(x) - x) / x^3, in x^2
COS = series(lambda i: (-1) ** i * inverse_factorial(2 * i + 4))  # from x^4 on, over x^4, in x^2
ASIN = series(
    lambda i: Decimal(math.comb(2 * i + 2, i + 1)) / 4 ** (i + 1) / (2 * i + 3)
)  # as ATAN
HALF_LN2 = 0.3466


def erf(x: Decimal) -> Decimal:
    terms = (x * (-x * x) ** i * inverse_factorial(i) / (2 * i + 1) for i in range(1, 700))
    return 2 / pi().sqrt() * sum(terms, x)


def scaled_erfc(q: Decimal) -> Decimal:
    """(1 + 2x) exp(x^2) erfc(x) - 1, in (x - 2) / (x + 2)."""
    x = 2 * (1 + q) / (1 - q)
    return (1 + 2 * x) * (x * x).exp() * (1 - erf(x)) - 1


# name, function, interval, number of coefficients, digits
FITS = [
    ("exp, float64", EXP, -HALF_LN2, HALF_LN2, 10, 17),
    ("exp, float32", EXP, -HALF_LN2, HALF_LN2, 5, 9),
    ("log, float64", ATANH, 0.0, 0.02944, 7, 17),
    ("log, float32", LOG, -0.2929, 0.4143, 9, 9),
    ("sin, float32", SIN, 0.0, 2.47, 5, 12),
    ("arctan", ATAN, 0.0, 0.1716, 11, 17),
    ("wide log", ATANH_TAIL, 0.0, 0.02944, 8, 17),
    ("arctan, float32", ATAN, 0.0, 0.1716, 5, 9),
    ("sin near zero, float32", SIN, 0.0, 0.63, 3, 9),
    ("cos near zero, float32", COS, 0.0, 0.63, 3, 9),
    ("sin, float64", SIN, 0.0, 0.617, 7, 17),
    ("cos, float64", COS, 0.0, 0.617, 6, 17),
    ("arcsin, float64", ASIN, 0.0, 0.25, 13, 17),
    ("arcsin, float32", ASIN, 0.0, 0.25, 5, 9),
    ("log for a power, float32", ATANH, 0.0, 0.02944, 4, 13),
    ("exp for a power, float32", EXP, -HALF_LN2, HALF_LN2, 6, 13),
    ("erf, float32", lambda z: erf(z.sqrt()) / z.sqrt() - 1, 0.0, 1.0, 7, 9),
    ("erf from 1 on, float32", lambda t: (1 - erf(t + 1)).ln(), 0.0, 3.0, 9, 9),
    ("erfc, float32", scaled_erfc, -1.0, 0.67, 11, 9),
    ("inverse cube root", lambda f: (1 + f) ** (Decimal(-1) / 3), -0.2929, 0.4143, 6, 9),
]


def fit(function: Function, low: float, high: float, count: int) -> list[Decimal]:
    angles = [math.pi * (i + 0.5) / count for i in range(count)]
    nodes = [Decimal((low + high + (high - low) * math.cos(angle)) / 2) for angle in angles]
    differences = [function(node) for node in nodes]
    for order in range(1, count):
        for i in reversed(range(order, count)):
            differences[i] = (differences[i] - differences[i - 1]) / (nodes[i] - nodes[i - order])
    powers: list[Decimal] = []
    for node, difference in zip(reversed(nodes), reversed(differences), strict=True):
        powers = [a - node * b for a, b in zip([difference, *powers], [*powers, 0], strict=True)]
    return powers


def pi() -> Decimal:
    def arctan_of_inverse(n: int) -> Decimal:
        return sum(
            ((-1) ** i / Decimal(n) ** (2 * i + 1) / (2 * i + 1) for i in range(400)), Decimal(0)
        )

    return 16 * arctan_of_inverse(5) - 4 * arctan_of_inverse(239)


def quadrant_row(row: int) -> list[float]:
    """2 / pi modulo 2^(2 - 32 row), times 2^200, as a sum of four doubles."""
    rest, pieces = 2 / pi() % Decimal(2) ** (2 - 32 * row) * 2**200, []
    for _ in range(4):
        pieces.append(float(rest))
        rest -= Decimal(pieces[-1])
    return pieces


def pieces_of_a_turn() -> list[float]:
    """1 / (2 pi) as five pieces of 29 bits, and the rest."""
    rest, pieces = 1 / (2 * pi()), []
    for i in range(1, 6):
        pieces.append(int(rest * 2 ** (29 * i + 2)) / 2 ** (29 * i + 2))
        rest -= Decimal(pieces[-1])
    return [*pieces, float(rest)]


def main() -> None:
    getcontext().prec = 450
    for name, function, low, high, count, digits in FITS:
        print(
            f"{name}:",
            ", ".join(f"{c:.{digits}g}" for c in fit(function, low, high, count)),
        )
    print("a turn:", ", ".join(piece.hex() for piece in pieces_of_a_turn()))
    for row in range(31):
        print(", ".join(piece.hex() for piece in quadrant_row(row)) + ",")


if __name__ == "__main__":
    main()
