"""Prints the table of tests/c/test_random.c from the installed NumPy."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

DRAWS = 1_000_001  # odd, so that half a word is left over
Generator = np.random.Generator


def digest(values: Any) -> int:
    """The sum of each byte times its position, counted from 1."""
    data = np.ascontiguousarray(values).view(np.uint8)
    return int((data * np.arange(1, data.size + 1, dtype=np.uint64)).sum())


def shuffle_draws(rng: Generator, size: int, most: int) -> Any:
    """RandomState draws integers by the same masked rejection as shuffle."""
    return np.random.RandomState(rng.bit_generator).randint(0, most + 1, size, dtype=np.int64)


def cases() -> Iterator[tuple[str, int, int, float, Callable[..., Any]]]:
    reals = {
        "UNIFORM": "random",
        "NORMAL": "standard_normal",
        "EXPONENTIAL": "standard_exponential",
    }
    for name, method in reals.items():
        for bits in (32, 64):
            draw = partial(getattr(Generator, method), dtype=f"float{bits}")
            yield f"{name}, EDDY_F{bits}", 0, 0, 0, draw
    for dtype, low, high in [
        ("bool", 0, 1),
        ("int8", -100, 70),
        ("uint8", 0, 255),
        ("int16", -5, 40000 - 2**15),
        ("uint16", 7, 7),
        ("int32", -(2**31), 2**30),
        ("uint32", 0, 2**32 - 1),
        ("int64", -3, 9),
        ("int64", 1, 2**32),
        ("int64", -(2**62), 2**63 - 1),
        ("uint64", 0, 2**64 - 1),
    ]:
        draw = partial(Generator.integers, low=low, high=high, dtype=dtype, endpoint=True)
        name = "BOOL" if dtype == "bool" else f"{dtype[0].upper()}{8 * np.dtype(dtype).itemsize}"
        yield f"INTEGERS, EDDY_{name}", low % 2**64, high - low, 0, draw
    for most in (5, 2**40 + 1):
        yield "INTERVAL, EDDY_I64", most, 0, 0, partial(shuffle_draws, most=most)
    for shape in (0.3, 1.0, 2.5):
        yield (
            "GAMMA, EDDY_F64",
            0,
            0,
            shape,
            partial(Generator.standard_gamma, shape=shape),
        )


def main() -> None:
    for row, (name, first, second, shape, draw) in enumerate(cases()):
        rng = np.random.default_rng(row**14)
        values = draw(rng, size=DRAWS)
        end = rng.bit_generator.state
        words = [
            *divmod(end["state"]["state"], 2**64),
            *divmod(end["state"]["inc"], 2**64),
        ]
        state = np.array([*words, end["has_uint32"], end["uinteger"]], np.uint64)
        parameters = f"{row**14}U, {first:#x}, {second:#x}, {shape}"
        print(f"    {{EDDY_RANDOM_{name}, {parameters}, {digest(values)}, {digest(state)}}},")


if __name__ == "__main__":
    main()
