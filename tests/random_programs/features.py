"""Says what a program has really reached, from its calls that returned and agreed with Python."""

import itertools

import numpy as np

from compare import NUMBERS

LARGE_CONTAINER = 100


def of_array(array):
    yield array.dtype.name
    yield f"rank {array.ndim}"
    if not array.size:
        yield "empty"
    if not array.flags.c_contiguous:
        yield "Fortran" if array.flags.f_contiguous else "strided"
    if array.size > 100_000:
        yield "huge"


def of_argument(value):
    if isinstance(value, np.ndarray):
        yield from of_array(value)
    elif isinstance(value, (list, tuple, dict)):
        size = "large" if len(value) >= LARGE_CONTAINER else "small"
        yield f"{size} {type(value).__name__} argument"
        items = value.values() if isinstance(value, dict) else value
        if any(isinstance(item, (list, tuple, dict)) for item in items):
            yield "nested argument"


def of_call(outcome):
    for value in outcome.arguments:
        yield from of_argument(value)
    for value in outcome.result.values() if isinstance(outcome.result, dict) else ():
        if type(value).__name__ in ("set", "deque", "dict"):
            yield f"{type(value).__name__} result"


def signature(outcome):
    return [(type(value), getattr(value, "dtype", None)) for value in outcome.arguments]


def of_pair(first, second):
    for path, new in second.state_before.items():
        if path in first.leaves and repr(first.leaves[path]) != repr(new):
            name = path.split("'")[1]
            yield f"changed {name.rstrip('0123456789')}"
    for path, new in second.leaves.items():
        old = first.leaves.get(path)
        are_numbers = isinstance(old, NUMBERS) and isinstance(new, NUMBERS)
        if are_numbers and type(old) is not type(new) and signature(first) == signature(second):
            yield "unlike numbers"


def drew(outcome):
    generators = (value for value in outcome.arguments if isinstance(value, np.random.Generator))
    return any(
        each.bit_generator.state != np.random.PCG64(each.bit_generator.seed_seq).state
        for each in generators
    )


def features(calls, compilations):
    """`compilations` is None for a program that was saved and loaded."""
    returned = [call for call in calls if not isinstance(call.result, Exception)]
    if not returned:
        return frozenset()
    found = {"saved"} if compilations is None else set()
    found.update(f"compilation {i + 1}" for i in range(compilations or 0))
    found.update(*map(of_call, returned))
    for pair in itertools.pairwise(calls):
        if not any(isinstance(call.result, Exception) for call in pair):
            found.update(of_pair(*pair))
    if any(map(drew, returned)):
        found.add("Generator")
    return frozenset(found)
