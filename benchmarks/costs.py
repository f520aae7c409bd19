"""What compare.py does not show: call overhead, large products, memory, and how time scales.

python costs.py [overhead product elements ufuncs sizes memory scaling gradients fft]
"""

import resource
import sys
import time
import timeit
import tracemalloc

import numpy as np

import eddy
from compare import HERE, load


def least_time(function, *args, number=1, repeat=7, clock=time.perf_counter):
    function(*args)
    timer = timeit.Timer("f(*a)", timer=clock, globals={"f": function, "a": args})
    return min(timer.repeat(repeat, number)) / number


def add_one(x):
    return x + 1


def overhead():
    import numba

    ours, theirs = (
        least_time(jit(add_one), np.zeros(4), number=100_000) for jit in (eddy.jit, numba.njit)
    )
    print(f"x + 1: {ours * 1e9:.0f} ns, Numba {theirs * 1e9:.0f} ns, ratio {ours / theirs:.2f}")


def multiply(a, b):
    return a @ b


def product():
    for dtype in (np.float32, np.float64):
        a, b = np.random.default_rng(0).normal(size=(2, 1024, 1024)).astype(dtype)
        ours = least_time(eddy.jit(multiply), a, b, repeat=30)
        theirs = least_time(multiply, a, b, repeat=30)
        time.sleep(1)  # NumPy's threads spin for a while
        print(f"1024 x 1024 {dtype.__name__}: {ours * 1e3:.1f} ms, {theirs / ours:.2f} of NumPy")


FORMULAS = {
    "x * (x > s)": lambda x, y, s: x * (x > s),
    "maximum(exp(x), s) * y": lambda x, y, s: np.maximum(np.exp(x), s) * y,
    "where(x > s, log(x), y)": lambda x, y, s: np.where(x > s, np.log(x), y),
    "x ** s": lambda x, y, s: x**s,
    "log2(x)": lambda x, y, s: np.log2(x),
    "arctan2(x, y)": lambda x, y, s: np.arctan2(x, y),
    "sin(x)": lambda x, y, s: np.sin(x),
    "tan(x)": lambda x, y, s: np.tan(x),
}


def elements():
    """A loop that the C compiler has left scalar shows as several nanoseconds."""
    count = 4096
    for name, formula in FORMULAS.items():
        print(f"{name:24}", end="")
        for dtype in (np.float32, np.float64):
            x, y = np.random.default_rng(0).uniform(0.1, 3, (2, count)).astype(dtype)
            ours, theirs = (
                least_time(each, x, y, 0.7, number=20) * 1e9 / count
                for each in (eddy.jit(formula), formula)
            )
            print(f"  {dtype.__name__} {ours:5.2f} ns, NumPy {theirs:5.2f}", end="")
        print()


def applying(ufunc):
    return (lambda x, y: ufunc(x)) if ufunc.nin == 1 else lambda x, y: ufunc(x, y)


def multiply_in_place(z, w):
    z *= w


COMPLEX_FORMULAS = {
    "z * w": lambda z, w: z * w,
    "z / w": lambda z, w: z / w,
    "z *= w": multiply_in_place,
    "z ** 2": lambda z, w: z**2,
    "z ** 5": lambda z, w: z**5,
    "abs(z)": lambda z, w: np.abs(z),
    "exp(z)": lambda z, w: np.exp(z),
}


def speed_over_numpy(function, x, y):
    ours, theirs = (
        least_time(each, x, y, number=10, repeat=15) for each in (eddy.jit(function), function)
    )
    return f"{ours * 1e9 / x.size:6.2f} ns {theirs / ours:6.2f}x"


def ufuncs():
    """The time of an element, and the speed over NumPy's, in single and in double precision."""
    x, y = np.random.default_rng(0).uniform(0.05, 0.95, (2, 8192))
    found = {each.__name__: each for each in vars(np).values() if isinstance(each, np.ufunc)}
    for name, ufunc in sorted(found.items()):
        if not ufunc.signature and any(t.startswith("d" * ufunc.nin + "-") for t in ufunc.types):
            first, function = x + (name == "arccosh"), applying(ufunc)
            cells = (speed_over_numpy(function, first.astype(t), y.astype(t)) for t in "fd")
            print(f"{name:14}", *cells, flush=True)
    z, w = x + 1j * y, np.exp(7j * y)
    for name, function in COMPLEX_FORMULAS.items():
        print(f"{name:14}", *(speed_over_numpy(function, z.astype(t), w.astype(t)) for t in "FD"))


def kalman_inputs(rng, steps, states, seen):
    f, h = np.eye(states) + 0.1 * np.eye(states, k=seen), np.eye(seen, states)
    return rng.normal(size=(steps, seen)), f, h, 0.01 * np.eye(states), np.eye(seen)


def halved(argument):
    """Another size on every axis."""
    if not isinstance(argument, np.ndarray):
        return argument
    return argument[tuple(slice((size + 1) // 2) for size in argument.shape)].copy()


def sizes():
    """The time of a size that comes after others, over its time when it comes first."""
    rng = np.random.default_rng(0)
    kalman = load(HERE / "workloads" / "kalman.py").run
    others = [kalman_inputs(rng, *shape) for shape in ((50, 2, 1), (70, 6, 3), (90, 3, 2))]
    cases = [("kalman", kalman, others, kalman_inputs(rng, 2000, 4, 2))]
    for name in ("cg", "dtw", "kmeans", "nms", "sinkhorn"):
        workload = load(HERE / "workloads" / f"{name}.py")
        arguments = workload.inputs(rng)
        smaller = [halved(each) for each in arguments]
        if name == "nms":
            smaller[0] = arguments[0][: len(smaller[1])]
        cases.append((name, workload.run, [smaller], arguments))
    for name, run, earlier, arguments in cases:
        first, later = eddy.jit(run), eddy.jit(run)
        for each in earlier:
            later(*each)
        cold, hot = (least_time(later, *arguments, repeat=count) for count in (1, 100))
        best = least_time(first, *arguments, repeat=100)
        print(f"{name:10} second call {cold / best:5.2f}, within 100 calls {hot / best:5.2f}")


def longer(array, rng):
    """Ten times the rows, all different."""
    rows = np.concatenate([array] * 10)
    return rows + (0.01 * rng.normal(size=rows.shape)).astype(rows.dtype)


def wider(matrix, rng):
    """About ten times the elements, in a square."""
    side = int(len(matrix) * 10**0.5)
    return longer(longer(matrix, rng).T, rng)[:side, :side].copy()


def larger_cg(rng, a, b, tol):
    n = int(len(b) * 10**0.5)
    m = rng.normal(size=(n, n))
    return m @ m.T / n + 0.01 * np.eye(n), rng.normal(size=n), tol


def larger_sinkhorn(rng, cost, log_a, log_b, *rest):
    cost = wider(cost, rng)
    uniform = np.full(len(cost), -np.log(len(cost)), np.float32)
    return cost, uniform, uniform.copy(), *rest


# The arguments of each workload at ten times its size.
LARGER = {
    "beam": lambda r, embed, rec, out, *rest: (
        longer(embed, r),
        rec,
        longer(out.T, r).T.copy(),
        *rest,
    ),
    "cg": larger_cg,
    "collect": lambda r, x: (longer(x, r),),
    "dtw": lambda r, a, b, band: (longer(a, r)[:1265], longer(b, r)[:1265], 316),
    "heat": lambda r, grid, tol: (np.pad(grid, ((0, 9 * len(grid)), (0, 0))), tol),
    "kalman": lambda r, seen, *rest: (longer(seen, r), *rest),
    "kmeans": lambda r, points, centers: (np.concatenate([points] * 10), centers),
    "lstm": lambda r, *args: (*args[:3], longer(args[3], r)),
    "nms": lambda r, boxes, scores, limit: (longer(boxes, r), longer(scores, r), limit),
    "ode": lambda r, p, y, end, tol: (p, y, 10 * end, tol),
    "schedule": lambda r, *args: (*(longer(a, r) for a in args[:3]), args[3]),
    "sinkhorn": larger_sinkhorn,
    "viterbi": lambda r, *args: (*args[:3], np.tile(args[3], 10)),
}


def workloads():
    for name, enlarge in LARGER.items():
        workload, rng = load(HERE / "workloads" / f"{name}.py"), np.random.default_rng(0)
        arguments = workload.inputs(rng)
        yield name, workload.run, arguments, enlarge(rng, *arguments)


def numpy_peak(function, arguments):
    """tracemalloc also counts Python's own objects, such as the header of each array."""
    tracemalloc.start()
    function(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def memory():
    for name, run, _, arguments in workloads():
        compiled = eddy.jit(run)
        compiled(*arguments)
        ours, theirs = compiled.peak_bytes, numpy_peak(run, arguments)
        print(f"{name:10} peak {ours:12,} bytes, NumPy {theirs:12,}, ratio {ours / theirs:.2f}")


def keep_nothing(x, trips):
    for _ in range(trips):
        x = np.concatenate([x[1:], x[:1] + 1])
    return x


def scaling():
    for name, run, small, large in workloads():
        times = [least_time(eddy.jit(run), *arguments, repeat=3) for arguments in (small, large)]
        print(f"{name:10} ten times the size takes {times[1] / times[0]:.1f} times as long")
    compiled = eddy.jit(keep_nothing)
    for trips in (10, 10_000_000):
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        compiled(np.zeros(300), trips)
        growth = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
        print(f"{trips:10,} trips: peak {compiled.peak_bytes:,} bytes, process grew by {growth} KB")


def reads_rows(x):
    state = np.zeros(x.shape[1])
    for row in x:
        state = np.tanh(state + row)
    return state.sum()


def stores_rows(x):
    out = np.ones_like(x)
    for i in range(len(x)):
        out[i] = np.tanh(out[i - 1] * x[i])
    return out.sum()


def stores_elements(x):
    x = x.copy()
    for i in range(1, len(x)):
        x[i, 0] = np.sin(x[i - 1, 0] * x[i, 1])
    return x.sum()


def changes_a_list(x):
    rows = [x[0]]
    for i in range(len(x)):
        rows.append(np.sin(rows[-1] * x[i]))
        if i % 3 == 2:
            rows[i // 2] = rows.pop() * rows[i // 2]
    return np.stack(rows).sum()


def drains_a_queue(x):
    waiting, total = [], 0.0
    for row in x:
        waiting += [2 * row, row * row]
        total += waiting.pop(0).sum() ** 2
    return total


def indexes_with_arrays(x):
    out = x.copy()
    for i in range(2, len(x)):
        at = np.array([i, i - 2, i])
        out[at] = np.sin(out[at - 1]) * x[at]
        np.maximum.at(out, at - 1, x[i])
    return out.sum()


def swaps_buffers(x):
    new, old = x.copy(), 2 * x
    for i in range(1, len(x)):
        new[i] = np.sin(old[i - 1] * new[i])
        new, old = old, new
    return (new * old).sum()


ROW_LOOPS = (
    reads_rows,
    stores_rows,
    stores_elements,
    changes_a_list,
    drains_a_queue,
    indexes_with_arrays,
    swaps_buffers,
)


def gradients():
    """Linear cost is the same time per row. It steps up where arrays outgrow a cache."""
    counts = (500, 5_000, 50_000, 500_000)
    x = np.random.default_rng(0).uniform(0.1, 0.9, (counts[-1], 8))
    print(f"{'processor ns per row of 8':27}", *(f"{count:9,}" for count in counts))
    for function in ROW_LOOPS:
        first = eddy.grad(function)
        second = eddy.grad(lambda x, first=first: (first(x) ** 2).sum())
        for order, gradient in (("first", first), ("second", second)):
            times = (
                least_time(gradient, x[:count], repeat=5, clock=time.process_time) / count
                for count in counts
            )
            print(f"{function.__name__:20} {order:6}", *(f"{each * 1e9:9.0f}" for each in times))


LENGTHS = (16, 256, 4096, 65536, 1 << 20, 60, 1000, 3**7, 44100, 10**6, 131 << 10)
PRIMES = (17, 127, 1009, 65537, 999_983)
# A shape and an axis; None stands for all.
TRANSFORMS = (
    *(((n,), 0) for n in LENGTHS + PRIMES),
    *((shape, 1) for shape in ((10_000, 8), (1000, 400), (1000, 243), (100, 1009))),
    ((1024, 1024), 0),
    *((shape, None) for shape in ((32, 32), (512, 512), (1000, 1000), (211, 307), (64, 64, 64))),
)
FFT_COLUMNS = (
    ("fft", "complex128"),
    ("fft", "complex64"),
    ("fft", "float64"),
    ("rfft", "float64"),
    ("rfft", "float32"),
    ("irfft", "complex128"),
)


def transform_of(name, shape, axis):
    function = getattr(np.fft, f"{name}n" if axis is None else name)
    sizes, axes = (shape, tuple(range(len(shape)))) if axis is None else (shape[axis], axis)
    return lambda x: function(x, sizes, axes)


def fft():
    """The time of a call, over NumPy's."""
    for row in zip(("shape", "axis"), *FFT_COLUMNS, strict=True):
        print(f"{row[0]:18}", *(f"{word:>10}" for word in row[1:]))
    for shape, axis in TRANSFORMS:
        print(f"{shape!s:13}{axis!s:5}", end="")
        real, imaginary = np.random.default_rng(0).normal(size=(2, *shape))
        for name, dtype in FFT_COLUMNS:
            x = (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)
            if name == "irfft":
                x = np.fft.rfftn(real) if axis is None else np.fft.rfft(real, axis=axis)
            function, number = transform_of(name, shape, axis), 1 + 50_000 // (x.size + 100)
            ours, theirs = (
                least_time(each, x, number=number, repeat=5)
                for each in (eddy.jit(function), function)
            )
            print(f" {ours / theirs:10.2f}", end="", flush=True)
        print()


PARTS = {
    "overhead": overhead,
    "product": product,
    "elements": elements,
    "ufuncs": ufuncs,
    "sizes": sizes,
    "memory": memory,
    "scaling": scaling,
    "gradients": gradients,
    "fft": fft,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
