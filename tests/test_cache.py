"""The native engine's surroundings: the C compiler, and the cache of what it builds."""

import os
import shutil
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
