"""The native engine's surroundings: the C compiler, and the cache of what it builds."""

import os
import platform
import shutil
import signal
import stat

import pytest

import processes

TWO_FUNCTIONS = """
    warnings.simplefilter("always")
    print(eddy.jit(halve)(np.ones(3), 0.3), eddy.jit(lambda x: x + 1)(1))
"""
ONE_FUNCTION = "print(eddy.jit(halve)(np.ones(3), 0.3))"


class Machine:
    """A cache, and a compiler that counts its runs."""

    def __init__(self, folder):
        self.folder = folder
        self.cache, self.log = folder / "cache", folder / "log"
        self.compiler = folder / "a compiler"
        self.log.touch()
        self.install(f'exec {shutil.which("cc")} "$@"')

    def install(self, command):
        self.compiler.write_text(f'#!/bin/sh\necho >>"{self.log}"\n{command}\n')
        self.compiler.chmod(0o755)

    def start(self, script=ONE_FUNCTION, **settings):
        settings = {"CC": self.compiler, "EDDY_CACHE_DIR": self.cache} | settings
        return processes.start(self.folder, script, **settings)

    def compilations(self, **settings):
        """Run a function natively in a new process."""
        before = self.log.stat().st_size
        assert processes.finish(self.start(**settings)) == ("0.75\n", "")
        return self.log.stat().st_size - before

    def warning(self, prefix="", **settings):
        """Run two functions, which must get one warning and the VM."""
        out, err = processes.finish(self.start(prefix + TWO_FUNCTIONS, **settings))
        assert out == "0.75 2\n"
        assert err.count("RuntimeWarning: eddy runs on its VM") == 1
        assert err.startswith(str(self.folder / "script_"))
        assert self.files() == []
        return err

    def files(self):
        return sorted(path for path in self.cache.rglob("*") if path.is_file())


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_a_new_process_needs_no_compiler_run(machine):
    assert [machine.compilations(), machine.compilations()] == [1, 0]
    assert machine.compilations(CC=None, PATH=machine.folder) == 0  # nor any compiler at all
    (entry,) = machine.files()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (entry, entry.parent)] == [0o700] * 2


def test_the_key_covers_the_compiler_and_its_flags(machine):
    plain = machine.folder / "cc"
    plain.symlink_to(machine.compiler)
    assert machine.compilations(CC=plain) == 1
    assert machine.compilations(CC=f"{plain} -DOTHER") == 1
    machine.install(f'exec {shutil.which("cc")} "$@" # upgraded')
    assert machine.compilations(CC=plain) == 1


def test_a_damaged_entry_is_rebuilt(machine):
    machine.compilations()
    (entry,) = machine.files()
    whole = entry.read_bytes()
    middle = len(whole) // 2
    for damaged in (whole[:middle], whole[:middle] + b"damage" + whole[middle + 6 :]):
        entry.write_bytes(damaged)
        assert machine.compilations() == 1
    assert machine.compilations() == 0


def test_eight_processes_share_a_cache(machine):
    for process in [machine.start() for _ in range(8)]:
        assert processes.finish(process) == ("0.75\n", "")
    assert len(machine.files()) == 1
    assert machine.compilations() == 0


def test_the_oldest_entries_go_first(machine):
    machine.compilations()
    (first,) = machine.files()
    size = first.stat().st_size
    old, abandoned = first.with_name("0" * 64 + ".so"), first.with_name("1" * 64 + ".so.abcdef")
    foreign = first.with_name("notes.txt")
    for path in (old, abandoned, foreign):
        path.write_bytes(bytes(size))
        os.utime(path, (0, 0))
    first.unlink()
    assert machine.compilations(EDDY_CACHE_BYTES=size * 3 // 2) == 1
    assert machine.files() == [first, foreign]


def test_a_killed_build_leaves_no_entry(machine):
    machine.install(f'{shutil.which("cc")} "$@"; kill -9 $PPID')
    process = machine.start()
    process.communicate()
    assert process.returncode == -9
    assert [path for path in machine.files() if path.suffix == ".so"] == []


def test_no_compiler(machine):
    assert "install gcc or clang, or set CC" in machine.warning(CC=None, PATH=machine.folder)
    assert processes.finish(machine.start(CC="missing", EDDY_ENGINE="vm")) == ("0.75\n", "")


@pytest.mark.parametrize(
    ("command", "shown"), [("echo out of luck; exit 1", "out of luck"), ("", "cannot be loaded")]
)
def test_a_failing_compiler(machine, command, shown):
    machine.install(command)
    assert shown in machine.warning()


def test_a_cache_that_cannot_be_made(machine):
    assert "set EDDY_CACHE_DIR" in machine.warning(EDDY_CACHE_DIR=machine.log / "cache")


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_read_only_cache(machine):
    machine.cache.mkdir(0o500)
    assert "Permission denied" in machine.warning()


def test_a_disk_that_takes_no_more(machine):
    limit = """
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"""
    assert "File too large" in machine.warning(limit, PYTHONDONTWRITEBYTECODE=1)


def test_a_cache_that_others_can_change_is_not_used(machine):
    folder = machine.cache / f"native-{os.geteuid()}"
    folder.mkdir(parents=True)
    folder.chmod(0o777)
    assert "other users can change it" in machine.warning()


def start_endless_compiler(machine, script):
    """Return the process, and a pipe that ends once the compiler and its child have."""
    pipe, real = machine.folder / "pipe", shutil.which("cc")
    os.mkfifo(pipe)
    machine.install(
        f'[ "$(wc -l <"{machine.log}")" -gt 1 ] && exec {real} "$@"\n'
        f'trap "" TERM\nsleep 600 >"{pipe}"; exit 1'
    )
    return machine.start(script), pipe.open()


def test_ctrl_c_ends_the_compiler(machine):
    script = """
    import signal
    signal.signal(signal.SIGINT, signal.default_int_handler)
    compiled = eddy.jit(halve)
    try:
        compiled(np.ones(3), 0.3)
    except KeyboardInterrupt:
        print(compiled(np.ones(3), 0.3))
    """
    process, pipe = start_endless_compiler(machine, script)
    with pipe:
        process.send_signal(signal.SIGINT)
        assert processes.finish(process) == ("0.75\n", "")
        assert pipe.read() == ""
    assert [path.suffix for path in machine.files()] == [".so"]


def test_a_signal_handler_does_not_wait_for_its_own_thread(machine):
    script = """
    import signal
    program = eddy.jit(halve).program(np.ones(3), 0.3)
    signal.signal(signal.SIGUSR1, lambda *_: program(np.ones(3), 0.3))
    try:
        program(np.ones(3), 0.3)
    except ValueError as error:
        print("being compiled" in str(error))
    """
    process, pipe = start_endless_compiler(machine, script)
    with pipe:
        process.send_signal(signal.SIGUSR1)
        assert processes.finish(process) == ("True\n", "")


def test_the_compiler_does_not_outlive_its_host(machine):
    process, pipe = start_endless_compiler(machine, ONE_FUNCTION)
    with pipe:
        process.kill()
        process.communicate()
        assert pipe.read() == ""


EXACT_ARITHMETIC = """
    warnings.simplefilter("error")
    def edges(x, y):
        return np.isnan(x), np.isinf(x), (x + y) - y, x / 3, x * 0.1 + 0.0, x * y - 1, x * 0.5
    x = np.array([np.nan, np.inf, -0.0, 1e-310, 5.0, 1 + 2**-30, 1 + 2**-52])
    y = np.array([1, 1, 1, 1, 1e30, 1 - 2**-30, 2**-53 - 2**-80])
    wanted = [each.tobytes() for each in edges(x, y)]
    for function in (eddy.jit(edges), edges):  # loading the code must not change NumPy either
        print([each.tobytes() for each in function(x, y)] == wanted)
"""
UNSAFE = "-Ofast -ffast-math -funsafe-math-optimizations -ffinite-math-only -ffp-contract=fast"
X87 = " -mfpmath=387" * (platform.machine() == "x86_64")


@pytest.mark.parametrize(
    "compiler",
    [
        f"gcc {UNSAFE} -fsingle-precision-constant -fshort-enums -fpack-struct{X87}",
        f"clang -ffp-model=fast {UNSAFE} -fno-honor-nans -fapprox-func -fno-signed-zeros",
    ],
    ids=["gcc", "clang"],
)
def test_flags_in_cc_change_no_result(machine, compiler):
    if not shutil.which(compiler.split()[0]):
        pytest.skip("this compiler is not installed")
    assert processes.finish(machine.start(EXACT_ARITHMETIC, CC=compiler)) == ("True\nTrue\n", "")


def test_flags_that_cannot_be_undone_leave_the_vm(machine):
    machine.install(f'exec {shutil.which("cc")} "$@" -ffast-math')
    assert "-ffast-math and -Ofast change results" in machine.warning()


def test_forks_while_other_threads_compile_and_multiply(machine):
    script = """
    import signal, threading
    warnings.simplefilter("ignore", DeprecationWarning)
    a, stop = np.eye(150), threading.Event()
    solve = eddy.jit(lambda a: np.linalg.solve(a, a @ a).sum(), engine="vm").program(a)
    halving = eddy.jit(halve).program(a, 0.3)
    def work():
        while not stop.is_set():
            solve(a), halving(a, 0.3)
    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    outcomes = set()
    for _ in range(10):
        if (child := os.fork()) == 0:
            signal.alarm(60)
            os._exit(int((solve(a), halving(a, 0.3)) != (150, 37.5)))
        outcomes.add(os.waitpid(child, 0)[1])
    stop.set()
    print(outcomes)
    """
    assert processes.finish(machine.start(script)) == ("{0}\n", "")
