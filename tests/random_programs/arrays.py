"""The arrays that random programs are called with. Their sources import `array`."""

import numpy as np

LAYOUTS = {
    "C": lambda a: a,
    "Fortran": lambda a: a.copy("F"),
    "strided": lambda a: np.repeat(a, 2, -1)[..., ::2],
    "reversed": lambda a: np.flip(np.flip(a, 0).copy(), 0),
    "permuted": lambda a: np.moveaxis(np.moveaxis(a, 0, -1).copy(), -1, 0),
}


def extremes(dtype):
    if dtype.kind == "f":
        limits, whole = np.finfo(dtype), 2.0 ** (11 if dtype.itemsize == 2 else 24) + 2
        return [np.nan, np.inf, -np.inf, -0.0, 0.0, limits.smallest_subnormal, whole]
    limits = np.iinfo(dtype)
    return [limits.min, limits.max, limits.max - 1, limits.max // 2 + 1]


def array(seed, shape, dtype, values="short", layout="C"):
    """Floats are `short`, so that their sums are exact in any order, or `arbitrary`, or `smooth`
    (small, and without ties). `extreme` mixes in the ends of the dtype's range."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "c":
        numbers = (rng.integers(-6, 7, shape) + 1j * rng.integers(-6, 7, shape)) / 2
    elif values == "smooth":
        numbers = rng.uniform(-1.5, 1.5, shape)
    elif dtype.kind == "f":
        numbers = (
            rng.normal(0, 2, shape) if values == "arbitrary" else rng.integers(-6, 7, shape) / 2
        )
    else:
        numbers = rng.integers(-2 if dtype.kind == "i" else 0, 2 if dtype.kind == "b" else 4, shape)
    result = np.array(numbers, dtype)
    if values == "extreme" and dtype.kind != "b":
        chosen = rng.choice(np.array(extremes(dtype), dtype), shape)
        np.copyto(result, chosen, where=rng.random(shape) < 0.2)
    return LAYOUTS[layout](result) if shape else result
