"""The NumPy spelling against the installed NumPy. The cases are in numpy_tables/."""

import re
import runpy
import subprocess
import sys

import numpy as np
import pytest

import eddy
from compare import same_as_python
from numpy_table import arguments, check, compare, function_of, lines
from paths import ROOT

TABLES = ("creation", "indexing", "shapes", "ufuncs", "reductions", "sorting", "linalg", "random")
TABLES += ("legacy_random", "stdlib_random")
LINES = [line for name in (*TABLES, "edges", "forms", "fourier", "spectra") for line in lines(name)]
UFUNCS = sorted(
    {u.__name__ for u in vars(np).values() if isinstance(u, np.ufunc) and not u.signature}
    - {"isnat"}
)


@pytest.mark.parametrize("line", LINES)
def test_line(line):
    check(line)


@pytest.mark.parametrize("line", lines("complex"))
def test_line_of_complex_numbers_or_halves(line):
    check(line, flavours=("complex128", "complex64", "complex-nan", "float16"))


@pytest.mark.parametrize("name", UFUNCS)
def test_every_real_ufunc(name):
    operands = "m, r" if getattr(np, name).nin == 2 else "m"
    # An integer's reciprocal of 0 is whatever the processor makes of infinity.
    check(f"np.{name}({'m + (m == 0)' if name == 'reciprocal' else operands})")


@pytest.mark.parametrize("line", lines("scipy") + lines("keywords"))
def test_line_with_scipy(line):
    special, linalg = map(pytest.importorskip, ("scipy.special", "scipy.linalg"))
    check(line, special=special, linalg=linalg)


@pytest.mark.parametrize("line", lines("scipy_fft"))
def test_line_with_scipys_transforms(line):
    fft, fftpack = map(pytest.importorskip, ("scipy.fft", "scipy.fftpack"))
    check(line, flavours=("float64", "float32", "int32", "empty"), fft=fft, fftpack=fftpack)


@pytest.mark.parametrize("name", TABLES)
def test_a_sample_natively(name):
    for line in lines(name)[3::25]:
        check(line, "native", ["float64"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("np.sum(v, like=v)", "unexpected keyword argument 'like'"),
        ("np.nansum(v, like=v)", "unexpected keyword argument 'like'"),
        ("np.add(v, v, order='F')", "unexpected keyword argument 'order'"),
        ("np.pad(v, 1, 'linear_ramp')", "'linear_ramp' as the argument `mode`"),
        ("np.quantile(v, h, weights=w)", "unexpected keyword argument 'weights'"),
        ("m.reshape(-1, order='A')", "'A' as the argument `order`"),
        ("np.zeros(n, object)", "no object arrays"),
        ("v.astype('U1')", "no <U1 arrays"),
        ("np.array([n, None])", "no arrays of objects"),
        ("v.view(np.int64)", "another dtype"),
        ("v.strides[0] + 1", "strides only as multiples"),
        ("np.fft.ifft2(m, out=m + 0j)", "unexpected keyword argument 'out'"),
        ("m.sum(v.argmax())", "an axis needs a constant"),
        ("t[t[:, 0, 0] > 0].squeeze()", "without an axis needs a constant"),
        ("x = m.flat; sum(x), sum(x)", "a second time"),
        ("np.random.zipf(n)", "RandomState.zipf"),
        ("np.random.seed()", "without a seed"),
        ("np.random.RandomState().rand()", "without a seed"),
        ("(rng if v[0] else np.random.default_rng(n)) is rng", "`is` on a Generator"),
        ("random.seed()", "without a seed"),
        ("random.randbytes(n)", "randbytes"),
        ("random.getrandbits(64)", "64 random bits"),
        ("random.randrange(h)", "a float"),
        ("np.random.default_rng().random()", "without a seed"),
        ("np.random.default_rng([n, 1]).random()", "one integer"),
        ("rng.zipf(n)", "Generator.zipf"),
    ],
)
def test_refusal_names_the_cause_and_the_line(line, cause):
    function, parameters = function_of(line)
    with pytest.raises(eddy.TranslationError, match=cause) as refusal:
        eddy.jit(function, engine="vm")(*(arguments("float64")[name] for name in parameters))
    assert refusal.value.lineno == 2 + line.count("; ")


def test_sizes_and_counts_do_not_compile_again():
    def edit(x, count):
        x = np.roll(np.pad(np.tile(x, count), count, "reflect"), count)
        return np.array_split(np.diff(np.repeat(x, count), count), count)[0]

    program = eddy.jit(edit, engine="vm").program(np.arange(3.0), 2)
    for size, count in ((5, 3), (2, 1)):
        np.testing.assert_array_equal(
            program(np.arange(size) ** 2.0, count), edit(np.arange(size) ** 2.0, count)
        )


def test_other_pure_functions_work_on_constants():
    check("np.kaiser(4, 5.0) * r")


def test_scipy_is_not_imported():
    code = "import sys, eddy; assert 'scipy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", ["numpy.md", "scipy.md"])
def test_the_list_in_the_docs_is_current(name):
    pytest.importorskip("scipy")
    tool = runpy.run_path(str(ROOT / "tools" / "numpy_list.py"))
    path = tool["DOCS"] / name
    listed, current = (
        set(re.findall(r"`(\w+)`", text.partition(tool["MARK"])[2]))
        for text in (path.read_text(), tool["page"](path))
    )
    assert current <= listed, "run python tools/numpy_list.py"
    # An older NumPy lacks some names, and a newer one may have dropped some.
    known = {name for namespace, _ in tool["PAGES"][path].values() for name in vars(namespace)}
    assert listed & known <= current, "run python tools/numpy_list.py"


def test_random_subscripts():
    entries = [
        ":",
        "1:",
        "::-1",
        "None",
        "...",
        "0",
        "k",
        "[0,1]",
        "[[1],[0]]",
        "[True,False]",
        "x[0,0,0]>0",
        "x[0,0]>0",
        "True",
    ]
    rng = np.random.default_rng(0)
    for _ in range(100):
        key = ", ".join(rng.choice(entries, rng.integers(1, 5)))
        start = "x = (np.arange(16.0) % 3 * n).reshape(2, 2, 2, 2)"
        store = f"x[{key}] = -np.arange(y.size).reshape(y.shape)"
        function, parameters = function_of(f"{start}; y = x[{key}]; {store}; x, y")
        given = [arguments("float64")[name] for name in parameters]
        compare(function, eddy.jit(function, engine="vm"), given)


def test_a_fused_loop_reads_what_it_has_stored():
    check(
        "x = np.zeros((3, 2)); x[:] = h; np.concatenate([x, b]), x * b[:3]", "native", ["float64"]
    )


@pytest.mark.parametrize(
    "line",
    [
        "x, y = np.broadcast_arrays(m, r); y[0] = 1; 0",
        "x, y = np.meshgrid(v, r, copy=False); x.T[i] += 1; 0",
    ],
)
def test_a_store_into_what_was_broadcast_is_refused(line):
    function, parameters = function_of(line)
    with pytest.raises(eddy.TranslationError, match="store into a copy"):
        eddy.jit(function, engine="vm")(*(arguments("float64")[p].copy() for p in parameters))


def test_an_object_with_index_is_a_size_or_an_axis():
    class One:
        def __index__(self):
            return 1

    line = "np.zeros(one), m.mean(one), np.flip(m, one), np.roll(v, one), rng.normal(size=one)"
    check(line, flavours=["float64"], one=One())


def test_argmax_of_a_large_array_with_gaps():
    x = np.random.default_rng(0).integers(0, 99, (3, 701, 2002), np.int8)[:, ::-1, ::2]
    function, _ = function_of("t.argmax(0), t.argmin(1), t.argmax(2)")
    for got, expected in zip(eddy.jit(function, engine="vm")(x), function(x), strict=True):
        np.testing.assert_array_equal(got, expected)


def test_what_numpy_does_by_accident_is_refused():
    count = same_as_python(lambda i: np.bincount(i, i * 0.5), (np.arange(3),), engine="vm")
    with pytest.raises(eddy.TranslationError, match="empty array"):
        count(np.arange(0))
    place = same_as_python(lambda bins: np.digitize(1.5, bins), (np.arange(3.0),), engine="vm")
    with pytest.raises(eddy.TranslationError, match="NaN"):
        place(np.array([1, np.nan, 2]))
