"""Prints the coefficients of the polynomials in elementary.h and powers.h, lowest power first.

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
HALF_LN2 = 0.3466

# name, function, interval, number of coefficients, digits
FITS = [
    ("exp, float64", EXP, -HALF_LN2, HALF_LN2, 10, 17),
    ("exp, float32", EXP, -HALF_LN2, HALF_LN2, 5, 9),
    ("log, float64", ATANH, 0.0, 0.02944, 7, 17),
    ("log, float32", LOG, -0.2929, 0.4143, 9, 9),
    ("sin, float32", SIN, 0.0, 2.47, 5, 12),
    ("arctan", ATAN, 0.0, 0.1716, 11, 17),
    ("wide log", ATANH_TAIL, 0.0, 0.02944, 8, 17),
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


def pieces_of_a_turn() -> list[float]:
    """1 / (2 pi) as five pieces of 29 bits, and the rest."""
    arctan = series(lambda i: Decimal((-1) ** i) / (2 * i + 1))  # arctan(x) / x, in x^2
    pi = 16 * arctan(Decimal(1) / 5**2) / 5 - 4 * arctan(Decimal(1) / 239**2) / 239
    rest, pieces = 1 / (2 * pi), []
    for i in range(1, 6):
        pieces.append(int(rest * 2 ** (29 * i + 2)) / 2 ** (29 * i + 2))
        rest -= Decimal(pieces[-1])
    return [*pieces, float(rest)]


def main() -> None:
    getcontext().prec = 90
    for name, function, low, high, count, digits in FITS:
        print(
            f"{name}:",
            ", ".join(f"{c:.{digits}g}" for c in fit(function, low, high, count)),
        )
    print("a turn:", ", ".join(piece.hex() for piece in pieces_of_a_turn()))


if __name__ == "__main__":
    main()
