"""Threads lose nothing that plain Python would keep, and a fork leaves nobody waiting."""

import collections
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import eddy

WORK = np.ones(100_000)  # enough for a run to let other threads in


def in_threads(function, count=100):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(function, range(count)))


def test_shared_generator_gives_each_draw_once():
    draw, rng = (
        eddy.jit(lambda rng: rng.random(50_000).max(), engine="vm"),
        np.random.default_rng(0),
    )
    found = in_threads(lambda i: draw(rng) if i % 2 else rng.random(50_000).max())
    serial = np.random.default_rng(0)
    assert sorted(found) == sorted(serial.random(50_000).max() for _ in found)


@pytest.mark.parametrize("first", [0.0, 0, None])
def test_slots_of_a_list(first):
    @eddy.jit(engine="vm")
    def work(out, i):
        out[i] = np.sin(WORK).size + float(i) * np.sin(WORK).max() * 0

    out = [first] * 100
    in_threads(lambda i: work(out, i))
    assert out == [WORK.size] * 100


@pytest.mark.parametrize("kind", [list, collections.deque])
def test_appends(kind):
    found = kind()
    work = eddy.jit(lambda i: found.append(i + int(np.sin(WORK).max())), engine="vm")
    in_threads(lambda i: work(i) if i % 2 else found.append(i))
    assert sorted(found) == list(range(100))


def test_counters_entries_and_a_queue():
    class Tally:
        calls = 0

    tally, totals, results, queue = Tally(), {"sum": 0}, {}, list(range(100))

    @eddy.jit(engine="vm")
    def work(i):
        task = queue.pop()
        tally.calls += 1
        totals["sum"] += i
        results[task] = np.sin(WORK).sum()

    in_threads(work)
    assert (tally.calls, totals, sorted(results), queue) == (100, {"sum": 4950}, [*range(100)], [])


def assign(out, mask):
    out[mask] = 1.0


def copy_to(out, mask):
    np.copyto(out, 1.0, where=mask)


def add_where(out, mask):
    np.add(out, 1.0, out=out, where=mask)


@pytest.mark.parametrize("engine", ["vm", "native"])
@pytest.mark.parametrize("paint", [assign, copy_to, add_where])
def test_masked_store_leaves_the_other_elements_alone(paint, engine):
    compiled, even = eddy.jit(paint, engine=engine), np.arange(300_000) % 2 == 0
    with ThreadPoolExecutor(2) as pool:
        for _ in range(40):
            out = np.zeros(len(even))
            list(pool.map(compiled, [out, out], [even, ~even]))
            assert (out == 1).all()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_child_of_a_fork_compiles_while_the_parent_was_staging():
    is_staging, may_go_on = threading.Event(), threading.Event()

    class Pause:
        def staged_call(self):
            if not is_staging.is_set():
                is_staging.set()
                may_go_on.wait(60)

    pause = Pause()
    compiled = eddy.jit(lambda x: (pause(), x * 2)[1], engine="vm")
    thread = threading.Thread(target=compiled, args=(WORK,))
    thread.start()
    assert is_staging.wait(60)
    child = multiprocessing.get_context("fork").Process(target=compiled, args=(WORK,))
    child.start()
    child.join(60)
    code = child.exitcode
    child.kill()
    may_go_on.set()
    thread.join()
    assert code == 0


def test_a_deque_changes_from_another_thread():
    queue, pop = collections.deque([1, 2, 3]), eddy.jit(lambda q: q.popleft(), engine="vm")
    assert pop(queue) == 1
    other = threading.Thread(target=pop, args=(queue,))
    other.start()
    other.join()
    assert list(queue) == [3]
