"""Ships every kind of program, built as docs/shipping.md says. `make test-shipping` runs this."""

import shutil

import numpy as np
import pytest
from scipy import linalg, sparse, special

import eddy
from command import SAVED, assert_results, call, output
from eddy.nn import activations, convolution
from eddy.nn.windows import window_axes
from eddy.paddle import fluid
from paths import ROOT
from programs import import_file
from saved_results import CASES
from shipping import MOST_BYTES, STRICT, binary, build, objects_of
from workloads import NAMES, assert_close, expected, inputs, workload

PLAIN = ("cc", "-O2")
ARM = ("aarch64-linux-gnu-gcc", "-O2", "-static")
WAYS = {
    "plain": PLAIN,
    "clang": ("clang", "-O2"),
    "sanitized": ("cc", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
    "aarch64": ARM,
}


def shipped(program, folder, *options, compiler=PLAIN, **more):
    """The words that run the program."""
    emulator = ["qemu-aarch64"] if compiler == ARM else []
    for tool in compiler[0], *emulator:
        if not shutil.which(tool):
            pytest.skip(f"needs {tool}")
    path = binary(program, folder / "c", *options, compiler=compiler, **more)
    if compiler == PLAIN:
        print(f"{folder.name}: {path.stat().st_size} bytes")
        assert path.stat().st_size < MOST_BYTES
    return [*emulator, path]


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def check_workload(name, run):
    assert_close(call(run, inputs(name, 0)), as_tuple(expected(name, 0)))


def workload_program(name):
    return eddy.jit(workload(name).run).program(*inputs(name, 1))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", NAMES)
def test_workload(tmp_path, name, way):
    check_workload(name, shipped(workload_program(name), tmp_path, compiler=WAYS[way]))


@pytest.mark.parametrize("name", NAMES)
def test_workload_with_shapes(tmp_path, name):
    options = [
        f"--shape={i}={','.join(map(str, argument.shape))}"
        for i, argument in enumerate(inputs(name, 0))
        if isinstance(argument, np.ndarray)
    ]
    check_workload(name, shipped(workload_program(name), tmp_path, *options))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", CASES)
def test_every_operation(tmp_path, name, way):
    arguments, results = CASES[name]()
    run = shipped(SAVED / f"{name}.eddy", tmp_path, compiler=WAYS[way])
    assert_results(call(run, arguments), results)


@pytest.mark.parametrize("flags", [["-fopenmp"], ["-DEDDY_SYSTEM_BLAS"]], ids=["openmp", "blas"])
def test_optional_libraries(tmp_path, flags):
    def f(a):
        return np.exp(np.linalg.solve(a @ a.T + np.eye(len(a)), a)).sum(0)

    a = np.random.default_rng(0).normal(size=(400, 400))
    libraries = ["-llapack", "-lblas"] * (flags != ["-fopenmp"])
    run = shipped(eddy.jit(f).program(a), tmp_path, compiler=(*PLAIN, *flags), libraries=libraries)
    assert_results(call(run, [a], env={"EDDY_NUM_THREADS": "2"}), [f(a)])


def test_scipy(tmp_path):
    def f(a, x):
        y = linalg.lu_solve(linalg.lu_factor(a), sparse.csc_array(a) @ x)
        return special.betaincinv(2, 3, y) + special.kv(0.3, y) + special.jv(2, y)

    given = np.array([[0.0, 2], [3, 1]]), np.array([0.25, 0.5])
    assert_close(call(shipped(eddy.jit(f).program(*given), tmp_path), given), (f(*given),))


AXES = tuple(window_axes((3, 3), (2, 1), None, [1] * 4))


def layer(x, w):
    return activations.hard_swish(convolution.convolve(x, w, None, AXES))


def layer_gradients(x, w):
    return eddy.grad(lambda x, w: (layer(x, w) ** 2).sum(), (0, 1))(x, w)


def product_of_bytes(x, w):
    a = (x[0, 0] * 20).astype(np.int8)
    return (a.astype(np.int32) - 3) @ a.T.astype(np.int32)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("function", [layer, layer_gradients, product_of_bytes])
def test_network_kernels(tmp_path, function, way):
    rng = np.random.default_rng(0)
    given = rng.normal(size=(2, 3, 19, 20)), rng.normal(size=(7, 3, 3, 3))
    compiled = eddy.jit(lambda x, w: function(x, w), engine="vm")
    run = shipped(compiled.program(*given), tmp_path, compiler=WAYS[way])
    assert_close(call(run, given), as_tuple(compiled(*given)))


@pytest.mark.parametrize("name", [name for name in NAMES if hasattr(workload(name), "loss")])
def test_gradient(tmp_path, name):
    arguments = inputs(name, 0)
    gradient = eddy.jit(eddy.value_and_grad(workload(name).loss), engine="vm")
    run = shipped(gradient.program(*arguments), tmp_path)
    assert_close(call(run, arguments), gradient(*arguments))


def test_sampler(tmp_path):
    def metropolis(seed, count):
        rng = np.random.default_rng(seed)
        x, chain = 0.0, []
        while len(chain) < count:
            proposal = x + rng.normal()
            if np.log(rng.random()) < (x * x - proposal * proposal) / 2:
                x = proposal
            chain.append(x)
        return np.array(chain)

    run = shipped(eddy.jit(metropolis).program(0, 1), tmp_path)
    assert_results(call(run, [7, 1000]), [metropolis(7, 1000)])


def test_decoder_with_a_ragged_list(tmp_path):
    def decode(scores):
        sentences = []
        for frames in scores:
            best = frames.argmax(1)
            changed = np.concatenate([np.ones(1, bool), best[1:] != best[:-1]])
            sentences.append(best[changed & (best != 0)])
        return sentences

    scores = np.random.default_rng(0).normal(size=(5, 12, 3))
    assert len(set(map(len, decode(scores)))) > 1
    run = shipped(eddy.jit(decode).program(scores[:1]), tmp_path)
    assert_results(call(run, [scores]), [decode(scores)])


class Tracker:
    def __init__(self):
        self.x, self.p, self.misses = np.zeros(2), np.eye(2), 0

    def step(self, z):
        f = np.array([[1.0, 1.0], [0.0, 1.0]])
        self.x, self.p = f @ self.x, f @ self.p @ f.T + 0.1 * np.eye(2)
        if np.isnan(z):
            self.misses += 1
        else:
            gain = self.p[:, 0] / (self.p[0, 0] + 1)
            self.x += gain * (z - self.x[0])
            self.p -= np.outer(gain, self.p[0])
        return self.x[0], self.misses


TRACKING = r"""
#include "c/p.h"
#include <math.h>
#include <stdio.h>

int main(void) {
  const double z[] = {1, 2.5, NAN, 4};
  p_program *tracker;
  if (p_program_create(NULL, &tracker)) return 1;
  for (int i = 0; i < 8; i++) {
    p_outputs out;
    if (i == 4 && p_program_reset(tracker)) return 1;
    if (p_program_run(tracker, z[i % 4], NULL, &out)) return 1;
    printf("%.17g %d\n", out.r0, (int)out.r1);
    p_results_free(out.memory);
  }
  p_program_destroy(tracker);
}
"""


def test_tracker_keeps_state_until_a_reset(tmp_path):
    folder = build(eddy.jit(Tracker().step).program(0.0), tmp_path / "c", "--name", "p")
    (tmp_path / "main.c").write_text(TRACKING)
    output(*PLAIN, *STRICT, "main.c", *objects_of(folder, PLAIN), "-lm", cwd=tmp_path)
    assert (tmp_path / "a.out").stat().st_size < MOST_BYTES
    tracker = Tracker()
    wanted = [tracker.step(z) for z in [1.0, 2.5, np.nan, 4.0]]
    assert_results(np.loadtxt(output(tmp_path / "a.out").splitlines()), np.array(wanted * 2))


def test_fluid_inference_model(tmp_path):
    main, startup = fluid.Program(), fluid.Program()
    with fluid.program_guard(main, startup):
        image = fluid.layers.data("image", shape=[784], dtype="float32")
        hidden = fluid.layers.fc(image, 128, act="relu")
        classes = fluid.layers.fc(hidden, 10, act="softmax")
    executor = fluid.Executor(fluid.CPUPlace())
    executor.run(startup)
    fluid.io.save_inference_model(tmp_path, ["image"], [classes], executor, main, "model.eddy")

    images = np.random.default_rng(0).random((5, 784), np.float32)
    wanted = executor.run(main, feed={"image": images}, fetch_list=[classes])
    assert_results(call(shipped(tmp_path / "model.eddy", tmp_path), [images]), wanted, 1e-5)


def test_scipys_solvers(tmp_path):
    example = import_file(ROOT / "examples/scipy_fit.py")
    arguments = example.problem()
    run = binary(eddy.jit(example.fit).program(*arguments), tmp_path / "c")
    assert_results(call([run], arguments), example.fit(*arguments), 1e-9)
