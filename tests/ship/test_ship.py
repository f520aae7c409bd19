"""`eddy build` writes C that runs without Python. ship_everything.py has the slow, complete set."""

import random
import shutil

import numpy as np
import pytest

import eddy
import eddy.numpy
from command import EDDY, SAVED, assert_results, attempt, call, complaint, output
from saved_results import CASES
from shipping import MOST_BYTES, STRICT, binary, build, objects_of


def program_of(function, *arguments):
    return eddy.jit(function).program(*arguments)


def test_builds_with_nothing_but_a_compiler(tmp_path):
    folder = build(SAVED / "halve.eddy", tmp_path / "c", "--main")
    output("sh", "-c", "cc -O2 *.c -lm", cwd=folder)
    arguments, results = CASES["halve"]()
    assert_results(call([folder / "a.out"], arguments), results)
    assert (folder / "a.out").stat().st_size < MOST_BYTES
    assert "(x: float64[?], tol: float64)" in complaint(folder / "a.out", 1)


def test_twisters_as_arguments_and_as_state(tmp_path):
    def draw(rs, py):
        return (
            rs.gamma(2.0, size=3),
            py.gauss(),
            np.random.randn(),
            random.Random(py.randrange(9)).random(),
        )

    given = np.random.RandomState(1), random.Random(1)
    run = binary(program_of(draw, *given), tmp_path / "c")
    vectors = [vector for each in given for vector in eddy.numpy.state_of(each)]
    assert_results(call([run], vectors), draw(*given), 0)


class Filter:
    def __init__(self):
        self.taps, self.phase = np.array([1j, 0.5], np.complex64), 1 + 0j

    def step(self, z, gain, half):
        self.phase *= gain
        z[0] = self.phase
        if gain.real > 1:
            print(gain, z[1], half[0], f"{gain:.2f}")
        return np.sqrt(z) * self.taps, z.imag, [self.phase, gain], half * half[0], z.sum()


def test_complex_numbers_and_halves(tmp_path):
    given = np.array([1 - 2j, -4], ">c16"), 0.5 - 1j, np.array([0.1, 3], np.float16)
    program = program_of(Filter().step, *given)
    results = Filter().step(given[0].astype(complex), *given[1:])
    flat = [*results[:2], *results[2], *results[3:]]
    run = binary(program, tmp_path / "c")
    (text := tmp_path / "p.ir").write_text(output(EDDY, "show", tmp_path / "c.eddy", "--exact"))
    assert output(EDDY, "show", text, "--exact") == text.read_text()
    for words in ([run], [EDDY, "run", text]):
        assert_results(call(words, given), flat)
    assert "eddy_complex128 *in_z" in (tmp_path / "c" / "p.h").read_text()
    np.save(tmp_path / "z.npy", given[0])
    np.save(tmp_path / "half.npy", given[2])
    shown = output(run, tmp_path / "z.npy", "2-1.5j", tmp_path / "half.npy").splitlines()
    assert shown[0] == "(2-1.5j) (-4+0j) 0.1 2.00-1.50j"
    assert shown[-4:-1] == ["2.0-1.5j", "[0.009995, 0.2998]", "-2.0-1.5j"]
    assert shown[-1].endswith(", -4.0+0.0j]")  # the argument that it has changed


def installed(compiler):
    return shutil.which(compiler) or pytest.skip(f"{compiler} is not installed")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_unsafe_flags_are_named(tmp_path, compiler):
    folder = build(SAVED / "halve.eddy", tmp_path / "c")
    for flag in ("-ffast-math", "-Ofast", "-ffinite-math-only", "-funsafe-math-optimizations"):
        for file in ("halve_code.c", "halve_runtime_array.c"):
            assert flag in complaint(installed(compiler), flag, "-fsyntax-only", folder / file)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_nothing_is_fused_or_flushed_to_zero(tmp_path, compiler):
    def f(x, y):
        return x * y - 1, x * y

    x, y = np.array([1 + 2**-30, 1e-310]), np.array([1 - 2**-30, 0.5])
    folder = binary(program_of(f, x, y), tmp_path / "c").parent
    objects = dict(zip(sorted(folder.glob("*.c")), objects_of(folder), strict=True))
    code, fast = folder / "p_code.c", (installed(compiler), "-O2", "-march=native")
    output(*fast, "-c", code, "-o", objects.setdefault("code", tmp_path / "code.o"))
    del objects[code]
    output("cc", "-ffast-math", *objects.values(), "-lm", "-o", folder / "p")
    assert_results(call([folder / "p"], [x, y]), f(x, y), tolerance=0)


def test_transforms_and_eigenvalues_need_no_library(tmp_path):
    def f(x, a):
        z = np.fft.fft(a)
        values = np.linalg.eigvals(a).astype(complex)
        return np.fft.irfft(np.fft.rfft(x) ** 2), values, np.linalg.svdvals(z), np.linalg.det(z)

    rng = np.random.default_rng(0)
    x, a = rng.normal(size=262), rng.normal(size=(6, 6))
    assert_results(call([binary(program_of(f, x, a), tmp_path / "c")], [x, a]), f(x, a))


def test_ragged_lists_and_errors(tmp_path):
    run = binary(SAVED / "lists.eddy", tmp_path / "c")
    arguments, results = CASES["lists"]()
    assert_results(call([run], arguments), results)
    np.save(tmp_path / "x.npy", np.int16([1]))
    assert complaint(run, tmp_path / "x.npy") == 'p: my "lists".py:3: ValueError: 1 is too few\n'


def guarded_depth(x, n):
    def descend(level):
        x[0] += 1
        if level == n:
            return x[level]
        try:
            return descend(level + 1) + 1
        except IndexError:
            return np.float64(-level)

    with Halved(x):
        return descend(0), x


class Halved:
    def __init__(self, x):
        self.x = x

    def __enter__(self):
        pass

    def __exit__(self, cls, error, traceback):
        self.x /= 2
        return cls is not None and issubclass(cls, KeyError)


def test_recursion_and_handlers(tmp_path):
    run = binary(program_of(guarded_depth, np.ones(3), 2), tmp_path / "c")
    for n in (2, 500):
        assert_results(call([run], [np.ones(3), n]), guarded_depth(np.ones(3), n))
    np.save(tmp_path / "x.npy", np.ones(3))
    for kilobytes in (256, 8192):
        small_stack = ("sh", "-c", f'ulimit -s {kilobytes} && exec "$@"', "sh")
        assert "RecursionError: maximum" in complaint(*small_stack, run, tmp_path / "x.npy", -1)


def test_bound_shapes_are_checked(tmp_path):
    def f(x):
        x[0] += 1
        return x.sum(1)

    run = binary(program_of(f, np.ones((2, 3))), tmp_path / "c", "--shape", "x=?,3")
    x = np.arange(12.0).reshape(3, 4).T
    assert_results(call([run], [x]), [f(x.copy())])
    np.save(tmp_path / "x.npy", x.T)
    assert "axis 1 must have size 3, not 4" in complaint(run, tmp_path / "x.npy")


@pytest.mark.parametrize("shape", ["y=3", "x=3,3", "x=", "x=-1", "x=3.0", "tol=1", "x", "2=3"])
def test_wrong_shape_option(tmp_path, shape):
    message = complaint(EDDY, "build", SAVED / "halve.eddy", "-o", tmp_path / "c", "--shape", shape)
    assert "(x: float64[?], tol: float64)" in message
    assert not (tmp_path / "c").exists()


def test_large_weights_are_a_file(tmp_path):
    weights = np.random.default_rng(0).normal(size=100_000)
    run = binary(program_of(lambda i: weights[i], 0), tmp_path / "c")
    assert output(run, 99_999) == f"{weights[-1]}\n"
    assert max(path.stat().st_size for path in run.parent.glob("*.[ch]")) < 100_000

    moved = (run.parent / "p.weights").rename(tmp_path / "moved")
    assert "cannot read p.weights" in complaint(run, 0)
    assert output(run, 0, "--weights", moved) == f"{weights[0]}\n"
    moved.write_bytes(moved.read_bytes()[:-1] + b"?")
    assert "is damaged" in complaint(run, 0, "--weights", moved)


TWO_PROGRAMS = r"""
#include "a/p.h"
#include "b/tracker.h"
#include <cstdio>

int main() {
  p_program *halve;
  tracker_program *tracker;
  if (p_program_create(nullptr, &halve) || tracker_program_create(nullptr, &tracker)) return 1;
  const double x[] = {2, 4};
  const int64_t two = 2, none = 0;
  p_outputs sums;
  eddy_fault *fault = p_program_run(halve, x, &none, 1, nullptr, &sums);
  std::printf("%s %s:%d\n", fault->kind, fault->file, fault->line);
  p_fault_free(fault);
  if (p_program_run(halve, x, &two, 1, nullptr, &sums)) return 1;
  for (int call = 0; call < 3; call++) {
    tracker_outputs out;
    if (call == 2 && tracker_program_reset(tracker)) return 1;
    if (tracker_program_run(tracker, sums.r0.data, sums.r0.shape, nullptr, &out)) return 1;
    std::printf("%g %g %d %d\n", out.r0.data[0], out.r0.data[1], int(out.r1), int(out.r2));
    tracker_results_free(out.memory);
  }
  p_results_free(sums.memory);
  p_program_destroy(halve);
  tracker_program_destroy(tracker);
}
"""


@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_two_programs_in_one_cpp_binary(tmp_path):
    halve = build(SAVED / "halve.eddy", tmp_path / "a", "--name", "p")
    tracker = build(SAVED / "tracker.eddy", tmp_path / "b")
    (tmp_path / "main.cpp").write_text(TWO_PROGRAMS)
    objects = [*objects_of(halve), *objects_of(tracker)]
    output("c++", *STRICT, "-pedantic", "-fsanitize=leak", "main.cpp", *objects, cwd=tmp_path)
    wanted = ["ValueError halve.py:3", "1.5 -3 1 2", "3 -6 2 4", "1.5 -3 1 2"]
    assert output(tmp_path / "a.out").splitlines() == wanted


def test_text_stays_text(tmp_path):
    text = '*/ "); abort(); ??/ \\\n#include "eddy_x.h"\n%s%n $name ~call eddy_run é'
    quoted = "".join(f"\\x{byte:02x}" for byte in text.encode())
    (tmp_path / "f.ir").write_text(
        f"""program(%c "{quoted}": bool, %int: int, %program: int, %out: int, %NULL: int) {{
          print "{quoted}" @ "{quoted}":1
          check %c "ValueError:{quoted}"
        }}"""
    )
    done = attempt(binary(tmp_path / "f.ir", tmp_path / "c"), False, 1, 2, 3, 4)
    assert (done.stdout, done.stderr) == (text, f"p: {text}:1: ValueError: {text}\n")


@pytest.mark.parametrize("name", ["a b", "a;b", "../a", "1a", "", "eddy", "a" * 101])
def test_name_is_an_identifier(tmp_path, name):
    words = ["build", SAVED / "halve.eddy", "-o", tmp_path / "c", f"--name={name}"]
    assert "--name must be" in complaint(EDDY, *words)


def test_replaces_only_its_own_files(tmp_path):
    build(SAVED / "matrices.eddy", tmp_path, "--name", "p", "--main")
    (tmp_path / "mine.c").write_text("int mine;")
    build(SAVED / "halve.eddy", tmp_path, "--name", "p")
    fresh = build(SAVED / "halve.eddy", tmp_path / "fresh", "--name", "p")
    names = {path.name for path in fresh.iterdir()}
    assert {path.name for path in tmp_path.iterdir()} == names | {"mine.c", "fresh"}

    words = ["build", SAVED / "halve.eddy", "-o", tmp_path, "--name", "mine"]
    assert "mine.c was not made by eddy build" in complaint(EDDY, *words)
    assert (tmp_path / "mine.c").read_text() == "int mine;"


def test_shows_the_generated_code():
    assert "/* The loop at line 3 of the source */" in output(
        EDDY, "show", SAVED / "halve.eddy", "--c"
    )
