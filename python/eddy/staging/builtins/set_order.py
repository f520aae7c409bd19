"""Finds the order in which CPython loops over a set, by replaying its open addressing.

That order follows from the items' hashes and the order of their insertion, as long as they were
added one at a time and none was removed. A loop over any other set is refused when it is reached.
"""

from __future__ import annotations

import math
import sys

from eddy.staging.builtins import hashing
from eddy.staging.builtins.common import compute
from eddy.staging.builtins.hashing import Entries
from eddy.staging.core.control import branch, each, refuse_unless
from eddy.staging.core.iteration import fixed_length
from eddy.staging.core.stage import refuse
from eddy.staging.core.standins import FLOAT, INT, as_number, class_of, is_static, type_of
from eddy.staging.core.types import Integer, Staged
from eddy.staging.model.calls import translated
from eddy.staging.model.protocols import hashed

_BITS = 61  # a number's hash is its value modulo the prime 2^61 - 1
_PRIME = 2**_BITS - 1
_DIGITS = 53
# A tuple's hash is a variant of xxHash, with these primes as int64.
_XX_1, _XX_2, _XX_5 = (
    11400714785074694791 - 2**64,
    14029467366897019727 - 2**64,
    2870177450012600261,
)
_LENGTH_MASK, _FOR_MINUS_ONE = 3527539, 1546275796
_FIRST_SIZE, _NEIGHBOURS, _PERTURBATION, _LARGE = 8, 9, 5, 50000
_FREE = -1


def _shifted_right(bits: Integer, count: Integer) -> Integer:
    """As an unsigned number, by at least one place."""
    return compute("right_shift", compute("right_shift", bits, 1) & (2**63 - 1), count - 1)


def _hash(key: Staged) -> Integer:
    key = hashed(fixed_length(key))
    if isinstance(key, tuple):
        mixed: Integer = _XX_5
        for part in key:
            mixed = compute("add", mixed, compute("multiply", each(part, _hash), _XX_2))
            mixed = compute("left_shift", mixed, 31) | _shifted_right(mixed, 33)
            mixed = compute("multiply", mixed, _XX_1)
        mixed = compute("add", mixed, len(key) ^ _XX_5 ^ _LENGTH_MASK)
        return branch(mixed == -1, lambda: _FOR_MINUS_ONE, lambda: mixed)
    type = type_of(key)
    if type is None or type.dtype.kind not in "biuf" or sys.hash_info.modulus != _PRIME:
        refuse(f"the order of a set of {class_of(key).__name__} is an accident", "use sorted()")
    if is_static(key):
        return hash(key)
    if type.dtype.kind == "f":
        return _hash_float(as_number(key, FLOAT))
    return _hash_integer(as_number(key, INT))


@translated
def _hash_integer(n: Integer) -> Integer:
    code = n % _PRIME if n >= 0 else n % -_PRIME
    return -2 if code == -1 else code


@translated
def _hash_float(x: Staged) -> Integer:
    if math.isinf(x):
        return sys.hash_info.inf if x > 0 else -sys.hash_info.inf
    fraction, exponent = math.frexp(abs(x))
    digits, turn = int(fraction * 2.0**_DIGITS), (exponent - _DIGITS) % _BITS
    code = compute("left_shift", digits, turn) & _PRIME | digits >> (_BITS - turn)
    return _hash_integer(code if x > 0 else -code)


def _code(key: Staged) -> Integer:
    return each(key, _hash)


_code.takes_choices = True  # type: ignore[attr-defined]


@translated
def _place(slots: Staged, code: Integer, position: Integer) -> None:
    """Try a run of neighbours, and then jump by ever higher bits of the hash."""
    mask = len(slots) - 1
    start = at = code & mask
    while slots[at] != _FREE:
        if at - start < _NEIGHBOURS and start + _NEIGHBOURS <= mask:
            at += 1
        else:
            code = _shifted_right(code, _PERTURBATION)
            start = at = (5 * start + 1 + (code & mask)) & mask
    slots[at] = position


@translated
def in_order(entries: Entries) -> Staged:
    """Return a list of a set's items."""
    refuse_unless(
        hashing.can_be_replayed(entries),
        "eddy cannot tell the order of a set that has lost items, or was not filled one at a time",
        "use sorted()",
    )
    codes = [_code(key) for key in entries.keys]
    slots, size = [_FREE for _ in range(_FIRST_SIZE)], _FIRST_SIZE
    for position in range(len(codes)):
        _place(slots, codes[position], position)
        used = position + 1
        if 5 * used >= 3 * (size - 1):
            while size <= used * (2 if used > _LARGE else 4):
                size *= 2
            earlier, slots = slots, [_FREE for _ in range(size)]
            for moved in earlier:
                if moved != _FREE:
                    _place(slots, codes[moved], moved)
    return [entries.keys[position] for position in slots if position != _FREE]
