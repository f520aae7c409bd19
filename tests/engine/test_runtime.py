"""A compiled function in a live process: signals, threads, memory, forks and clusters."""

import pickle
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import eddy
import processes
from compare import assert_same

ENGINES = pytest.mark.parametrize("engine", ["vm", "native"])
ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def halve(x, tol):
    trail = []
    while np.abs(x).max() > tol:
        x = x / 2
        trail.append(x.sum())
    return np.array(trail)


@eddy.jit
def norm(x):
    return np.sqrt((x * x).sum())


@ENGINES
@pytest.mark.parametrize(
    "work",
    ["x.sum()", "x.max(axis=0)", "x.argmax(axis=1)", "x[:, 0].sum() + x.reshape(-1).sum()"],
)
def test_ctrl_c_stops_one_long_operation(work, engine, tmp_path):
    script = f"""
        import signal
        signal.signal(signal.SIGALRM, signal.default_int_handler)

        @eddy.jit
        def work(x):
            return {work}

        for size in (2, 3, 3_000_000):  # the last would take hours
            signal.setitimer(signal.ITIMER_REAL, 0.2 * (size > 3))
            try:
                work(np.broadcast_to(1.0, (size, size)))
            except KeyboardInterrupt:
                print("stopped")
    """
    process = processes.start(tmp_path, script, EDDY_ENGINE=engine)
    try:
        assert process.communicate(timeout=60)[0] == "stopped\n"
    finally:
        process.kill()


@ENGINES
def test_ctrl_c_stops_an_endless_loop(engine, tmp_path):
    script = """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)

        @eddy.jit
        def spin(x, tol):
            print("running")
            while x.sum() > tol:
                x = np.abs(x) / 2
            return x.sum()

        for size in (1, 1_000_000):
            try:
                spin(np.ones(size), -1.0)
            except KeyboardInterrupt:
                print("stopped")
        print(spin(np.ones(2), 1.0))
    """
    process = processes.start(tmp_path, script, EDDY_ENGINE=engine, PYTHONUNBUFFERED=1)
    watchdog = threading.Timer(60, process.kill)
    watchdog.start()
    try:
        for _ in range(2):
            assert process.stdout.readline() == "running\n"
            time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            assert process.stdout.readline() == "stopped\n"
        assert process.stdout.read() == "running\n1.0\n"
        processes.finish(process)
    finally:
        watchdog.cancel()
        process.kill()


@ENGINES
def test_a_call_releases_the_gil(engine, tmp_path):
    script = """
        import signal, threading

        @eddy.jit
        def spin(started, x):
            started[0] = 1
            while x >= 0:
                x = x / 2
            return x

        def interrupt():  # can only get on while the main thread is in the loop
            while not started[0]:
                pass
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

        signal.signal(signal.SIGUSR1, lambda *_: sys.exit(0))
        started = np.zeros(1)
        threading.Thread(target=interrupt).start()
        spin(started, 1.0)
        sys.exit(1)
    """
    assert processes.run(tmp_path, script, EDDY_ENGINE=engine) == []


@ENGINES
def test_eight_threads_make_the_first_call(engine):
    compiled, barrier = eddy.jit(halve, engine=engine), threading.Barrier(8)

    def work(seed):
        barrier.wait()
        for trip in range(20):
            x = np.random.default_rng([seed, trip]).normal(size=3 + seed % 3) + 9
            assert_same(compiled(x, 0.01), halve(x, 0.01))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert compiled.compilations == 2


@ON_LINUX
@ENGINES
def test_memory_is_flat_over_a_million_calls(engine, tmp_path):
    script = """
        @eddy.jit
        def pick(x, i):
            y = x + 1
            return y[i], y, x[1:]

        def pages():
            with open("/proc/self/statm") as file:
                return int(file.read().split()[1])

        def call(times):
            x, swapped, failures = np.ones(4), np.ones(4, ">f8"), 0
            for i in range(times):
                try:
                    pick(swapped if i % 10 == 5 else x, 7 if i % 10 == 0 else 1)
                except IndexError:
                    failures += 1
            return failures

        call(10_000)
        before = pages()
        print(call(1_000_000), (pages() - before) * os.sysconf("SC_PAGESIZE"))
    """
    failures, growth = map(int, processes.run(tmp_path, script, EDDY_ENGINE=engine))
    assert failures == 100_000
    assert growth < 2_000_000  # Python takes memory a MiB at a time; 32 bytes a failure is more


@ENGINES
def test_a_huge_array_is_a_memory_error(engine):
    @eddy.jit(engine=engine)
    def table(n):
        return np.ones((n, n))

    for n in (2**24, 2**29, 2**32, 2**62):
        with pytest.raises(MemoryError, match="test_runtime.py"):
            table(n)
    assert_same(table(2), np.ones((2, 2)))


LARGE_WORK = """
    @eddy.jit
    def work(a):
        return np.exp(a @ a / 1000).sum()

    def check():
        a = np.random.default_rng(0).normal(size=(600, 600))
        assert np.isclose(work(a), np.exp(a @ a / 1000).sum())
"""


@pytest.mark.parametrize("first", ["scipy", "eddy"])
def test_scipy_has_its_own_blas(first, tmp_path):
    script = f"""{LARGE_WORK}
    def use_scipy():
        import scipy.linalg
        a = np.random.default_rng(1).normal(size=(300, 300))
        assert np.allclose(scipy.linalg.solve(a, scipy.linalg.blas.dgemm(1, a, a)), a)

    for use in [use_scipy, check, use_scipy, check][{first == "eddy"}:]:
        use()
    if sys.platform == "linux":
        ours = os.path.realpath(os.path.join(os.path.dirname(eddy._core.__file__), "libs"))
        assert ours in open("/proc/self/maps").read()
    """
    assert processes.run(tmp_path, script, EDDY_ENGINE="vm") == []


@ENGINES
def test_threads_survive_a_fork(engine, tmp_path):
    script = f"""{LARGE_WORK}
    warnings.simplefilter("ignore", DeprecationWarning)
    check()
    if os.fork() == 0:
        check()
        print(eddy.jit(halve)(np.ones(2), 0.5), flush=True)
        os._exit(0)
    print(os.wait()[1])
    check()
    """
    assert processes.run(tmp_path, script, EDDY_ENGINE=engine, EDDY_NUM_THREADS=3) == ["1.0", "0"]


@ON_LINUX
@pytest.mark.parametrize(("setting", "threads"), [(1, 1), (3, 3), (None, 1)])
def test_the_number_of_threads(setting, threads, tmp_path):
    script = """
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        before = len(os.listdir("/proc/self/task"))
        eddy.jit(lambda a: a @ a)(np.ones((400, 400), int))
        print(len(os.listdir("/proc/self/task")) - before + 1)
    """
    assert processes.run(tmp_path, script, EDDY_NUM_THREADS=setting) == [str(threads)]


def test_an_unknown_engine_is_an_error(monkeypatch):
    monkeypatch.setenv("EDDY_ENGINE", "gpu")
    with pytest.raises(ValueError, match="EDDY_ENGINE is 'gpu', and must be 'native' or 'vm'"):
        eddy.jit(halve)(np.ones(2), 0.1)


def test_programs_and_functions_pickle():
    x, compiled = np.arange(5.0), eddy.jit(halve, engine="vm")
    assert pickle.loads(pickle.dumps(norm)) is norm
    for original in (compiled, compiled.program(np.ones(2), 0.5)):
        original(x, 0.1)
        assert_same(pickle.loads(pickle.dumps(original))(x, 0.1), halve(x, 0.1))


def test_a_dask_cluster_maps_a_program(tmp_path):
    pytest.importorskip("distributed")
    script = """
        import operator
        from distributed import Client, LocalCluster

        @eddy.jit
        def twice(x, tol):
            return 2 * halve(x, tol)

        if __name__ == "__main__":
            program = eddy.jit(halve).program(np.ones(2), 0.5)
            inputs = [np.arange(n + 1.0) for n in range(8)]
            with LocalCluster(
                n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            ) as cluster, Client(cluster) as client:
                workers = client.run(os.getpid)
                for worker in workers:
                    for function, factor in [(program, 1), (twice, 2)]:
                        futures = client.map(function, inputs, tol=0.1, workers=worker, pure=False)
                        expected = [factor * halve(x, 0.1) for x in inputs]
                        assert np.allclose(client.gather(futures), expected)
                shared = client.scatter(program, broadcast=True)
                assert client.submit(operator.call, shared, np.ones(2), 0.5).result() == 1
                print(len({os.getpid(), *workers.values()}))
    """
    process = processes.start(tmp_path, script, DASK_TEMPORARY_DIRECTORY=tmp_path)
    assert processes.finish(process)[0] == "3\n"
