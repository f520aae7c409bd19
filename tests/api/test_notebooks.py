"""Functions from a real Jupyter kernel, with its magics and %autoreload, and from the prompt."""

import os
import sys
import tempfile
import textwrap

import pexpect
import pytest
from jupyter_client.manager import KernelManager


class Notebook:
    def __init__(self, client, folder):
        self.client, self.folder, self.clock = client, folder, 2_000_000_000

    def outputs(self, cell):
        messages = []
        self.client.execute_interactive(
            textwrap.dedent(cell).strip(), output_hook=messages.append, timeout=120
        )
        return [message["content"] for message in messages]

    def run(self, cell):
        """Return the lines that a cell prints. It must not fail."""
        outputs = self.outputs(cell)
        assert not [each for each in outputs if "ename" in each or each.get("name") == "stderr"]
        return "".join(each.get("text", "") for each in outputs).splitlines()

    def write(self, name, text):
        path = self.folder / f"{name}.py"
        path.write_text("import numpy as np\nimport eddy\n" + textwrap.dedent(text))
        self.clock += 10  # so that neither IPython nor a .pyc file misses the edit
        os.utime(path, (self.clock, self.clock))


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    with tempfile.TemporaryDirectory() as sockets:  # whose paths have to be short
        manager = KernelManager(
            transport="ipc", ip=f"{sockets}/k", connection_file=f"{sockets}/k.json"
        )
        manager.kernel_spec.argv[0] = sys.executable
        manager.start_kernel(
            cwd=folder, env=os.environ | {"IPYTHONDIR": sockets, "EDDY_ENGINE": "vm"}
        )
        client = manager.client()
        try:
            client.start_channels()
            client.wait_for_ready(timeout=120)
            made = Notebook(client, folder)
            made.run("%load_ext autoreload\nimport numpy as np, eddy\nx = np.ones(2)")
            yield made
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)


def test_time(notebook):
    cell = """
        %%time
        @eddy.jit
        def grow_{0}(x):
            while np.sum(x) < 20:
                x = x * {0}
            return x
        """
    notebook.run(cell.format(2))
    notebook.run(cell.format(3))
    assert notebook.run("print(grow_2(x), grow_3(x))") == ["[16. 16.] [27. 27.]"]
    assert notebook.run("%time print(eddy.jit(lambda a: a + 4)(x))")[0] == "[5. 5.]"


def test_a_refusal_under_time_shows_its_line(notebook):
    notebook.run("%%time\nimport time\n@eddy.jit\ndef late(x):\n    return x * time.time()")
    (failure,) = [each for each in notebook.outputs("late(x)") if "ename" in each]
    assert failure["ename"] == "TranslationError"
    assert failure["evalue"].endswith("return x * time.time()")


def test_timeit(notebook):
    assert notebook.run("%timeit -n 1 -r 1 print(eddy.jit(lambda a: -a)(x))")[0] == "[-1. -1.]"
    cell = """
        %%timeit -n 1 -r 1 offset = 7
        def shifted(a):
            return a + offset
        print(eddy.jit(shifted)(x))
        """
    assert notebook.run(cell)[0] == "[8. 8.]"


MODULE = """
    {mark}
    def f(x):
        return x * {n}

    class Model:
        @eddy.jit
        def step(self, x):
            return x + {n}

    @eddy.grad
    def slope(x):
        return (x * {n}).sum()
    """


@pytest.mark.parametrize("mode", ["2", "complete"])
def test_autoreload_reaches_imported_names(notebook, mode):
    name = f"edited_{mode}"
    notebook.write(name, MODULE.format(mark="@eddy.jit", n=2))
    notebook.run(f"%autoreload {mode}\nfrom {name} import f, Model, slope\nmodel = Model()")
    notebook.run("caller = eddy.jit(lambda x, f=f: f(x) + 0)\nkept = f")
    cell = "print(*(g(x)[0] for g in (f, kept, caller, model.step, slope)))"
    assert notebook.run(cell) == ["2.0 2.0 2.0 3.0 2.0"]
    for n, mark in enumerate(["@eddy.jit", '@eddy.jit(engine="vm")', "", "@eddy.jit"], 3):
        notebook.write(name, MODULE.format(mark=mark, n=n))
        assert notebook.run(cell) == [f"{n}.0 {n}.0 {n}.0 {n + 1}.0 {n}.0"]


def test_autoreload_patches_plain_helpers(notebook):
    """IPython compiles each changed definition by itself, and leaves the others where they were."""
    rest = """
        def unchanged(x):
            return np.abs(-x)

        @eddy.jit
        def main(x):
            return helper(x)
        """
    notebook.write("helpers", f"\n        def helper(x):\n            return x + 1\n{rest}")
    notebook.run("%autoreload 2\nfrom helpers import main")
    assert notebook.run("print(main(x))") == ["[2. 2.]"]
    edited = """
        class Never:
            def __bool__(self):
                return False

            def __eq__(self, other):
                return True

        def added(x):
            return x * 10

        def helper(x):
            # a comment, which moves all that follows
            for _ in range(
                2
            ):
                pass
            return added(unchanged(x)) + (1 if Never() or Never() != 2 else 0)
        """
    notebook.write("helpers", edited + rest)
    assert notebook.run("import helpers\nprint(helpers.added.__code__.co_filename)") == ["<string>"]
    assert notebook.run("print(main(x))") == ["[10. 10.]"]


def test_results_show_as_annotated_source(notebook):
    notebook.run("@eddy.jit\ndef small(x):\n    return (x < 2).sum()")
    for cell in ("small.explain(x)", "small.profile(x)"):
        (shown,) = [each["data"] for each in notebook.outputs(cell) if "data" in each]
        assert "return (x &lt; 2).sum()" in shown["text/html"]
        assert "\n" in shown["text/plain"]


@pytest.mark.skipif(sys.version_info < (3, 13), reason="the prompt keeps no source before 3.13")
@pytest.mark.parametrize("is_basic", ["", "1"])
def test_prompt(tmp_path, is_basic):
    settings = {"PYTHON_BASIC_REPL": is_basic, "PYTHON_HISTORY": str(tmp_path / "history")}
    settings |= {"EDDY_ENGINE": "vm", "TERM": "xterm", "NO_COLOR": "1"}
    with pexpect.spawn(sys.executable, ["-q"], env=os.environ | settings, timeout=60) as prompt:
        for line in [
            "import numpy as np, eddy, time",
            "def twice(x): return np.abs(x) * 2",
            "",
            "print('gives', eddy.jit(lambda x: twice(x) + 1)(np.ones(1)))",
        ]:
            prompt.expect_exact([">>> ", "... "])
            prompt.send(line + "\r")
        prompt.expect_exact("gives [3.]")
        prompt.expect_exact(">>> ")
        prompt.send("eddy.jit(lambda x: x * time.time())(1.0)\r")
        prompt.expect_exact("cannot compile a call of time.time")
        prompt.expect_exact("x * time.time()")
