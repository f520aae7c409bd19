"""try, except, else, finally and with, where the run decides what is raised."""

import contextlib
import math

import numpy as np
import pytest

import eddy
from compare import Cases, assert_same, peak_bytes, same_as_python

ENGINES = ["vm", "native"]
X = np.array([3.0, -1.0, 0.0, 2.0, 7.0])
CASES = Cases()
on = CASES.on


class Rejected(Exception):
    def __init__(self, step, value):
        super().__init__(f"step {step}")
        self.step, self.value = step, value


class Diverged(Rejected):
    pass


class Found(Exception):
    pass


def checked(step, value):
    if value > 5:
        raise Diverged(step, value)
    if value < 0:
        raise Rejected(step, value)
    return math.sqrt(value)


@on((X, 1), (X, 9), (X, -6))
def index_out_of_range(x, i):
    try:
        return x[i]
    except IndexError:
        return np.float64(-1)


@on((1.0, 2.0), (1.0, 0.0))
def division_by_zero(a, b):
    try:
        ratio = a / b
    except ArithmeticError:
        ratio = math.inf
    return ratio


@on(np.eye(3), np.ones((3, 3)), -np.eye(3))
def jitter_until_it_factors(a):
    jitter, tries = 1e-3, 0
    while True:
        try:
            return np.linalg.cholesky(a), tries
        except np.linalg.LinAlgError:
            a = a + jitter * np.eye(len(a))
            jitter *= 10
            tries += 1


@on(X, X[:1], X[:0])
def clauses_are_tried_in_order(x):
    log = []
    for step in range(len(x)):
        try:
            root = checked(step, x[step])
        except Diverged as error:
            log.append(100.0 + error.value)
        except Rejected as error:
            log.append(-1.0 * error.step)
        else:
            log.append(float(root))
        finally:
            log.append(0.5)
    return len(log), np.array(log)


@on((X, 0, 1), (X, 9, 1), (X, 0, 9))
def a_handler_sees_the_stores_before_the_failure(x, i, j):
    done, total = 0, 0.0
    try:
        done = 1
        total += float(x[i])
        x[0] = 50.0
        done = 2
        total += float(x[j])
        done = 3
    except IndexError:
        done = -done
    return done, total


@on((X, 3), (X, 8))
def a_loop_fails_midway(x, n):
    total, items, last = 0.0, [], -1
    try:
        for last in range(n):
            total += float(x[last])
            items.append(last)
    except LookupError:
        total = -total
    return total, items, last


@on((X, 1), (X, 9))
def finally_runs_and_the_error_goes_on(x, i):
    try:
        x[1] = x[i] + 1
    finally:
        x[0] = -5.0


@on((X, 1), (X, 9))
def finally_overrides_the_result(x, i):
    try:
        return x[i]
    finally:
        if i > 5:
            return np.float64(0.0)  # noqa: B012


@on(X, X[::-1].copy())
def exits_pass_through_finally(x):
    count = 0
    for value in x:
        try:
            if value < 0:
                continue
            if value == 2:
                break
            count += 10
        finally:
            count += 1
    return count


@on((X, 1), (X, 9))
def a_bare_raise(x, i):
    try:
        return x[i]
    except IndexError:
        x[0] = 1.0
        raise


@on((X, 1), (X, 9))
def raised_again_and_caught_outside(x, i):
    try:
        try:
            return float(x[i])
        except IndexError as error:
            x[0] = 1.0
            raise ValueError("no such item") from error
    except ValueError as error:
        return float(len(error.args))


@on((X, 1), (X, 9))
def another_class_passes_by(x, i):
    try:
        return x[i]
    except (KeyError, ZeroDivisionError):
        return 0.0


@on((X, 1, 1), (X, 9, 1), (X, 1, 9))
def the_else_is_not_protected(x, i, j):
    try:
        a = x[i]
    except IndexError:
        return np.float64(-1)
    else:
        return a + x[j]


@on((X, 9, 1), (X, 9, 9))
def a_handler_fails(x, i, j):
    try:
        return x[i]
    except IndexError:
        return x[j]
    finally:
        x[2] = 4.0


@on(4.0, -4.0, 9.0)
def the_class_is_known_in_the_handler(value):
    try:
        return checked(1, value)
    except Exception as error:  # noqa: BLE001
        return -2.0 if isinstance(error, Diverged) else -1.0


@on(4.0, -4.0)
def a_domain_error(value):
    try:
        return math.log(value)
    except:  # noqa: E722
        return 0.0


@on(2.5, math.nan, math.inf)
def conversions_fail_as_pythons(value):
    try:
        return int(value)
    except ValueError:
        return -1
    except OverflowError:
        return -2


@on(3, 0)
def an_empty_list_is_popped(n):
    stack, total = list(range(n)), 0
    try:
        while True:
            total += stack.pop()
    except IndexError:
        return total


@on(1, -1)
def an_assertion_is_caught(n):
    try:
        assert n > 0, "positive"
    except AssertionError:
        return 0
    return n


@on(2.0)
def what_fails_during_staging_is_caught_too(x):
    try:
        size = len(x)
    except TypeError:
        size = 1
    try:
        scale = {"a": 1}["b"]
    except KeyError as error:
        scale = len(error.args)
    return x * size * scale


@on((X, 1), (X, 9))
def an_unbound_variable_stays_unbound(x, i):
    try:
        value = x[i]
    except IndexError:
        x[0] = 0.0
    return value


@on(X, X[:1])
def an_exception_leaves_nested_loops(x):
    try:
        for i in range(len(x)):
            for j in range(i):
                if x[i] + x[j] == 1:
                    raise Found(i, j)
    except Found as found:
        return found.args
    return -1, -1


@on((X, 1), (X, 9))
def attributes_and_items_are_kept(x, i):
    class State:
        pass

    state, counts = State(), {"tried": 0, "done": 0}
    state.best = x * 0
    try:
        counts["tried"] += 1
        state.best = x + 1
        state.best = x + x[i]
        counts["done"] += 1
    except IndexError:
        pass
    return state.best, counts


@on(X, X[:0])
def the_last_error_is_raised_later(x):
    failure = None
    for step in range(len(x)):
        try:
            checked(step, x[step])
        except Rejected as error:
            failure = error
    if failure is not None:
        raise failure


@on((X, 2), (X, 9))
def a_generator_cleans_up(x, n):
    def items():
        try:
            for i in range(n):
                yield x[i]
        finally:
            x[0] = -9.0

    return float(sum(items()))


class Scaled:
    def __init__(self, x, swallows):
        self.x, self.swallows, self.failed = x, swallows, False

    def __enter__(self):
        self.x *= 2
        return self.x

    def __exit__(self, cls, error, traceback):
        self.x /= 2
        self.failed = cls is not None
        return self.swallows and cls is not None and issubclass(cls, LookupError)


@on((X, 1, True), (X, 9, True), (X, 9, False))
def a_manager_of_the_users(x, i, swallows):
    got, manager = 0.0, Scaled(x, swallows)
    with manager as doubled:
        got = float(doubled[i])
    return got, manager.failed


@contextlib.contextmanager
def shifted(x, by):
    x += by
    try:
        yield x
    except ZeroDivisionError:
        x[0] = 77.0
    finally:
        x -= by


@on((X, 1, 1.0), (X, 9, 1.0), (X, 1, 0.0))
def a_manager_from_a_generator(x, i, divisor):
    got = 0.0
    with shifted(x, 10.0) as moved:
        got = float(moved[i]) / divisor
    return got


@on((X, 1), (X, 9))
def suppressed(x, i):
    got = -1.0
    with contextlib.suppress(IndexError):
        got = float(x[i])
    return got


@on((X, 1), (X, 9))
def a_return_within_with(x, i):
    with Scaled(x, True), Scaled(x, False) as y:
        return float(y[i])
    return -1.0


@on((1j, 2.0), (1j, -2.0))
def an_error_holds_a_complex_number(z, x):
    try:
        if x < 0:
            raise ValueError(z * x)
    except ValueError as error:
        return error.args[0]
    return z


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("function", CASES)
def test_same_as_python(function, engine):
    same_as_python(function, *CASES[function], engine=engine)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_message_of_a_check_can_be_printed(engine, capsys):
    def report(x, i):
        try:
            x[i] = checked(i, x[i])
        except Exception as error:  # noqa: BLE001
            print(f"skipped: {error}")

    outputs = []
    for function in (report, eddy.jit(report, engine=engine)):
        for i in (0, 1, 2):
            function(X.copy(), i)
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize("engine", ENGINES)
def test_an_exception_passes_a_finally_whole(engine):
    def run(x):
        try:
            return checked(3, x[0])
        finally:
            x[1] = 1.0

    with pytest.raises(Diverged, match="step 3") as raised:
        eddy.jit(run, engine=engine)(np.array([8.0, 0.0]))
    assert_same((raised.value.step, raised.value.value), (3, np.float64(8)))


def test_a_refusal_cannot_be_caught():
    def hides(x):
        try:
            if x > 0:
                x = eval("x + 1")
        except BaseException:  # noqa: BLE001
            return 0
        return x

    compiled = eddy.jit(hides)
    assert compiled(-1) == -1
    with pytest.raises(eddy.TranslationError, match="eval"):
        compiled(1)


def test_an_integer_too_wide_for_eddy_cannot_be_caught():
    def square(n):
        try:
            return n * n
        except OverflowError:
            return 0

    with pytest.raises(OverflowError, match="64"):
        eddy.jit(square)(2**40)


@pytest.mark.parametrize("engine", ENGINES)
def test_catching_in_a_loop_leaks_nothing(engine):
    def search(x, trips):
        failures = 0
        for trip in range(trips):
            try:
                held = [x * trip, x + 1]
                if trip % 2:
                    raise Rejected(trip, held[0])
                np.linalg.cholesky(-np.outer(held[1], held[1]))
            except (Rejected, np.linalg.LinAlgError) as error:
                failures = failures % 7 + len(error.args)  # in order, so on one thread
        return failures

    peaks = [peak_bytes(eddy.jit(search), np.ones(300), n, engine=engine) for n in (10, 400)]
    assert peaks[0] == peaks[1]
