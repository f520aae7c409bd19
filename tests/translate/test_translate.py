"""The translator: under a runtime that only obeys, a translation behaves as its original."""

# The functions under test are odd on purpose.
# ruff: noqa: B008, B015, B018, B023, C408, F821, F841, F842, PLC3002, PLW0120, PYI063, S102

import ast
import builtins
import contextlib
import copy
import doctest
import functools
import importlib
import importlib.util
import itertools
import linecache
import operator
import random
import sys
import textwrap
import traceback
import types

import pytest

from eddy.frontend import translate


class Refused(Exception):
    pass


class Iteration:
    def __init__(self, iterable):
        self.iterator = iter(iterable)

    def has_next(self):
        self.current = next(self.iterator, self)
        return self.current is not self

    def item(self):
        return self.current


def cell_of(accessor):
    (cell,) = accessor.__closure__
    return cell


def cells_of(*blocks):
    return {
        name: cell
        for block in blocks
        if block
        for name, cell in zip(block.__code__.co_freevars, block.__closure__ or (), strict=True)
    }


class PlainRuntime:
    """What translated code calls, in plain Python.

    It holds the analysis to its word: a dropped variable is overwritten with a useless value.
    """

    BREAK, CONTINUE, UNBOUND, DROPPED = object(), object(), object(), object()
    UNREAD = DROPPED
    getattr, setattr, delattr, slice, iterate = getattr, setattr, delattr, slice, Iteration
    list_of, set_of, dict_of, create_array, array_length = list, set, dict, list, len

    class Return:
        def __init__(self, value):
            self.value = value

    def __getattr__(self, name):
        return builtins.getattr(operator, name)

    def track(self, value):
        return value

    @staticmethod
    def imported_from(path, level, name):
        return builtins.getattr(importlib.import_module("." * level + path), name)

    imported = splice = spread = spread_mapping = track

    def _drop(self, blocks, keep, drop):
        cells = cells_of(*blocks)
        assert not set(keep) & set(drop)
        for name in keep:
            cells[name].cell_contents  # must not be empty
        for name in drop:
            cells[name].cell_contents = self.DROPPED

    def convert_ifelse(self, test, if_true, if_false, keep=(), drop=()):
        branch = if_true if test else if_false
        signal = branch() if branch else None
        self._drop((if_true, if_false), keep, drop)
        return signal

    def then(self, signal, after, keep=(), drop=()):
        signal = signal or after()
        self._drop((after,), keep, drop)
        return signal

    def convert_while_loop(self, condition, body, over=None, orelse=None, keep=(), drop=()):
        forget = functools.partial(self._drop, (condition, body, orelse), keep, drop)
        while True:
            forget()
            goes_on = condition()
            forget()
            signal = body() if goes_on else orelse and orelse()
            forget()
            if not goes_on or isinstance(signal, self.Return):
                return signal
            if signal is self.BREAK:
                return None

    def convert_try(self, body, *clauses, orelse=None, **_):
        try:
            signal = body()
        except BaseException as error:
            for classes, handle in clauses:
                if classes is None or isinstance(error, classes()):
                    return handle(error)
            raise
        return orelse() if orelse and signal is None else signal

    def convert_finally(self, body, final, **_):
        try:
            signal = body()
        except BaseException:
            if (overriding := final()) is None:
                raise
            return overriding
        return final() or signal

    def convert_with(self, manager, body, **_):
        with manager as entered:
            return body(entered)

    def result(self, signal):
        return signal and signal.value

    def bound(self, value, name):
        if value is self.UNBOUND:
            raise UnboundLocalError(name)
        return value

    def load_global(self, name):
        frame = sys._getframe(1)
        for namespace in frame.f_globals, frame.f_builtins:
            if name in namespace:
                return namespace[name]
        raise NameError(name)

    def store_global(self, name, value):
        sys._getframe(1).f_globals[name] = value

    def load_cell(self, accessor):
        value = cell_of(accessor).cell_contents
        if value is self.UNBOUND:
            raise NameError(*accessor.__code__.co_freevars)
        return value

    def store_cell(self, accessor, value):
        cell_of(accessor).cell_contents = value

    def own(self, accessor):
        accessor()

    def call(self, function, /, *args, **kwargs):
        return function(*args, **kwargs)

    def in_(self, item, container):
        return item in container

    def not_in(self, item, container):
        return item not in container

    def logical_and(self, first, second, keep=()):
        return first and second()

    def logical_or(self, first, second, keep=()):
        return first or second()

    def test_and(self, first, second, keep=()):
        return bool(first) and bool(second())

    def test_or(self, first, second, keep=()):
        return bool(first) or bool(second())

    def if_exp(self, test, if_true, if_false, keep=()):
        return if_true() if test else if_false()

    def compare_chain(self, left, *links, keep=()):
        for link in links:
            compare, right = link[0], link[1]()
            outcome, left = compare(left, right), right
            if link is links[-1] or not outcome:
                return outcome

    def unpack(self, value, count, star=None):
        items = list(value)
        if star is not None and len(items) >= count - 1:
            end = len(items) - (count - star - 1)
            items[star:end] = [items[star:end]]
        if len(items) != count:
            raise ValueError("wrong number of values to unpack")
        return items

    def make_dict(self, *pairs):
        return dict(pairs)

    def make_set(self, *items):
        return set(items)

    def spread_items(self, mapping):
        return mapping.items()

    def array_write(self, value, index, array):
        array[index:] = [value]

    def generator(self, generate, *args, one_for_each=False):
        items = []
        generate(*args, items.append)
        return iter(items)

    def yield_from(self, iterable, emit):
        return any(map(emit, iterable))

    def fstring(self, *parts):
        convert = {None: lambda value: value, "r": repr, "s": str, "a": ascii}
        return "".join(
            part if isinstance(part, str) else format(convert[part[1]](part[0]), part[2])
            for part in parts
        )

    def convert_assert(self, test, message, keep=()):
        if not test:
            raise AssertionError(message())

    def convert_raise(self, exception=None, cause=None):
        raise exception or sys.exception() from cause

    def refuse(self, cause, way_out):
        raise Refused(f"{cause}; {way_out}")


RUNTIME = PlainRuntime()


def plain(function):
    return translate.translated(function, RUNTIME)


def outcome(function, *args):
    args = copy.deepcopy(args)
    try:
        return function(*args), args
    except (ArithmeticError, AssertionError, LookupError, NameError, ValueError) as error:
        # Whether Python names an empty cell unbound or undefined varies with its version.
        return NameError if isinstance(error, NameError) else type(error), args


@pytest.fixture
def load(tmp_path):
    """Import text as a module from a file of its own."""
    numbers = itertools.count()

    def load(text):
        path = tmp_path / f"module_{next(numbers)}.py"
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        spec = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return load


PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


@program
def loops_with_every_exit(n):
    found = []
    for i in range(n):
        j = 0
        while j < i:
            j += 1
            if j == 2:
                continue
            if i * j == 9:
                break
            if i * j == 20:
                return found, "early"
            found.append((i, j))
        else:
            if i == 2:
                continue
            found.append(i)
        last = i
    else:
        found.append("done")
    return found, last


@program
def exit_that_only_some_paths_take(n):
    total = 0
    while True:
        if n > 2:
            if n % 2:
                spare = n
                break
            total += 10
        spare = -n
        n += 3
    return total, spare


@program
def unbound_and_deleted(n):
    if n > 1:
        x = n
    for i in range(n - 3):
        del x
    x += 1
    return x


@program
def walruses(n):
    seen = []
    while (n := n - 1) > 0 and (half := n // 2) < 5:
        seen.append(half if (odd := n % 2) else (half := -1))
        seen.append((half, odd, 0 < (a := n) < (b := 3), a))
    squares = [last := k * k for k in range(n + 3)]
    return seen, squares, last, (lambda: (z := n) + z)()


@program
def order_of_evaluation(n):
    log = []

    def see(value):
        log.append(repr(value))
        return value

    box = types.SimpleNamespace(a=1)
    row = [0, 1, 2, 3, 4, 5, 6, 7]
    see(row)[see(n)] = see(10)
    see(row)[see(1) : see(3)] += see([5])
    see(box).a *= see(3)
    see(box).b = see(row)[0] = see(4)
    n, row[n] = see(2), see(9)
    (n, row[n]), *rest, see(box).c = see([(1, 7), 2, 3, 4])
    row[n] = (n := 0)
    del see(row)[see(0)], see(box).b
    table = {see(1): see(2), **see({3: 4}), see(5): {see(6), *see([7])}}
    see(dict)(see([]), k=see(1), **see({"j": 2}))
    see(1) < see(n) < see(3) != see(4)
    return log, row, rest, vars(box), table, (*row, -1, -n, ~n, not n, 2**-n)


@program
def truth_is_asked_once(n):
    asked = []

    def value(truth):
        return type("T", (), {"__bool__": lambda self: asked.append(truth) or truth})()

    value(n > 1) and value(n > 2) and value(n > 3)
    if value(n > 4) or not (value(n > 0) and value(n > 2)):
        asked.append("taken")
    return asked


@program
def closures(n):
    count = 0

    def twice(function):
        return lambda *args, **kwargs: function(function(*args, **kwargs))

    @twice
    def bump(by: int, *, scale=n + 1):
        nonlocal count
        if by > 2:
            count += by * scale
        return by + 1

    def factorial(k):
        "Of k."
        return 1 if k < 2 else k * factorial(k - 1)

    late = [lambda: i for i in range(n)]
    early = [lambda i=i: [i + j for j in range(2)] for i in range(n)]
    step = lambda k=(n := n + 1): [k for _ in "ab"]
    names = step.__name__, factorial.__name__, factorial.__doc__
    return bump(n), count, factorial(n), [f() for f in late + early], step(), names


@program
def comprehensions(n):
    i = "outer"
    if n:
        offset = n
    else:
        offset = 100
    pairs = [(i, j + offset) for i in range(n) if i != 1 for j in range(i) if j or i > 2]
    grid = [[i * j for j in range(i)] for i in range(n)]
    return i, pairs, grid, {k % 2 for k in range(n)}, {k: v for k, v in pairs}, sum(k for k in (n,))


@program
def generators(n):
    def countdown(k, *extra):
        while k:
            k -= 1
            if k == 4:
                return
            yield k
        yield from extra
        yield

    return list(countdown(n, "a", "b"))


@program
def matches(n):
    match n:
        case 0 | 1 as small:
            return "small", small
        case sys.float_info.radix:
            kind = "radix"
        case None:
            kind = "none"
        case big if big > 4:
            kind = "big", big
        case _:
            kind = "other", big
    return kind


@program
def other_statements(n):
    import math
    import os.path
    from math import floor as down

    width: int = 4
    unused: float
    with contextlib.nullcontext((n, 2)) as (a, b), contextlib.nullcontext():
        if a == 1:
            return "inside"
        c = a + b
    if n == 2:
        raise KeyError(n) from None
    assert n != 3 or n < 0, f"got {n}"
    return f"{c:>{width}}|{'é'!a}|{n=}|{math.pi:.2f}", down(c / 2), os.path.sep


@program
def exceptions(n):
    log = []
    for i in range(3):
        try:
            log.append([4, 5][n + i] // (n - 1))
        except (KeyError, IndexError) as error:
            log.append(type(error))
            continue
        except ZeroDivisionError:
            if i:
                raise
        else:
            if i:
                break
        finally:
            log.append(i)
    return log


COUNTER = 0


@program
def globals_and_clashing_names(_e):
    global COUNTER
    COUNTER = true_fn_0 = loop_0 = emit = 1
    for iterable in range(_e):
        if iterable:
            COUNTER += true_fn_0 + loop_0
    return COUNTER, [emit + iterable for iterable in range(_e)], (COUNTER := 5)


@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_behaves_as_the_original(function):
    for n in range(7):
        assert outcome(plain(function), n) == outcome(function, n)


def random_block(rng, depth, in_loop):
    """Lines that read, write and delete a few variables under random control flow."""

    def value():
        a, b = rng.choices("abcd", k=2)
        return rng.choice(
            [
                a,
                "tick()",
                "tick()",
                f"{a} + {b}",
                f"({a} := tick())",
                f"tick() % 2 and ({a} := {b})",
            ]
            + [f"sum([{a} for _ in 'x'])", f"({a} if tick() % 2 else {b})"]
        )

    def suite(header, in_loop):
        return [header, *("    " + line for line in random_block(rng, depth - 1, in_loop))]

    lines = []
    for _ in range(rng.randint(1, 4)):
        name = rng.choice("abcd")
        kind = rng.choice(["simple", "simple", "if", "if", "loop"] if depth else ["simple"])
        if kind == "simple":
            simple = [f"{name} = {value()}", f"{name} += {value()}", f"log.append({value()})"] * 5
            exits = [f"return {value()}", f"del {name}"] + ["break", "continue"] * 2 * in_loop
            lines.append(rng.choice(simple + exits))
            continue
        if kind == "if":
            lines += suite(f"if ({value()}) % 2:", in_loop)
        else:
            headers = [f"for {name} in range(tick() % 3):", f"while ({name} := tick()) % 3:"]
            lines += suite(rng.choice(headers), True)
        if rng.random() < 0.4:
            lines += suite("else:", in_loop)
    return lines


@pytest.mark.parametrize("seed", range(4))
def test_random_control_flow(load, seed):
    rng = random.Random(seed)
    for _ in range(40):
        lines = [
            "a = b = c = 1",
            *random_block(rng, 3, False),
            f"d = {rng.choice('abc')}",
            "return d",
        ]
        text = "def f(log, tick):\n" + "".join(f"    {line}\n" for line in lines)
        f = load(text).f
        for run in range(8):
            results = []
            for function in f, plain(f):
                tick = functools.partial(random.Random(run).randrange, 100)
                results.append(outcome(lambda log: function(log, tick), []))
            assert results[0] == results[1], text


def test_shares_cells_and_defaults_and_evaluates_nothing_again():
    evaluated = []
    total = 0

    @lambda function: evaluated.append("decorator") or function
    def add(x=evaluated.append("default") or 2, *, y=3):
        nonlocal total
        total += x + y

    plain(add)()
    assert (total, evaluated) == (5, ["default", "decorator"])
    assert plain(add).__code__ is plain(add).__code__
    assert plain(add).__name__ == "add" and "_e" not in globals()


def test_methods():
    class Base:
        def size(self, n):
            return n + 1

    class _Derived(Base):
        __scale = 10

        def size(self, __n):
            if __n:
                self.__last = super().size(__n) * self.__scale
            return self.__last, __class__, dict(__key=1)

    instance = _Derived()
    assert plain(_Derived.size)(instance, 2) == (30, _Derived, {"__key": 1})
    assert vars(instance) == {"_Derived__last": 30}


def test_lambdas_on_one_line():
    first, second, nested, constant = lambda x: x + 1, lambda x: x * 3, lambda x: lambda y: x - y, lambda: 7  # fmt: skip  # noqa: E501
    assert [plain(first)(5), plain(second)(5), plain(constant)()] == [6, 15, 7]
    assert [plain(nested)(5)(1), plain(nested(5))(2)] == [4, 3]


def test_a_wrapper_is_not_taken_for_what_it_wraps():
    @functools.wraps(matches)
    def wrapper(n):
        return "wrapper"

    assert plain(wrapper)(0) == "wrapper"


def test_marks_all_nested_code():
    def all_code(code):
        yield code
        for constant in code.co_consts:
            if isinstance(constant, types.CodeType):
                yield from all_code(constant)

    assert all(map(translate.is_translated, all_code(plain(closures).__code__)))
    assert not any(map(translate.is_translated, all_code(closures.__code__)))


def test_frames_are_at_the_users_lines(load):
    module = load("""\
        def f(x):
            for i in range(2):
                if i:
                    return (x
                        .strip()
                        .index(
                            "?"))
        """)
    with pytest.raises(ValueError) as caught:
        plain(module.f)("text")
    frames = traceback.extract_tb(caught.tb)
    assert [frame.lineno for frame in frames if frame.filename == module.__file__] == [2, 3, 6]


@pytest.mark.parametrize(
    "statement, cause",
    [
        ("try: y = 1\n        except* KeyError: pass", "except"),
        ("class y: pass", "class"),
        ("async def y(): pass", "asynchronous"),
        ("del g", "`del` of a global"),
        ("import os as g", "import into a global"),
        ("match x:\n            case [y]: pass", "patterns"),
        ("list((lambda: (yield))())", "`yield`"),
    ],
)
def test_refuses_only_when_reached(load, statement, cause):
    f = plain(load(f"def f(x):\n    global g\n    if x:\n        {statement}\n    return 1\n").f)
    assert f(0) == 1
    with pytest.raises(Refused, match=cause):
        f(1)


def test_a_refused_statement_still_makes_its_names_local(load):
    f = load("y = 1\ndef f(x):\n    if x:\n        class y: pass\n    return y\n").f
    with pytest.raises(UnboundLocalError):
        plain(f)(0)


def test_rewritten_source():
    def f(x, n):
        while x > n:
            t = x / 2
            if t < 1:
                return -1
            x = t
        return x

    assert translate.rewritten_source(f) == textwrap.dedent("""\
        def f(x, n):
            t = _e.UNREAD

            def while_condition_0():
                return _e.gt(x, n)

            def while_body_0():
                nonlocal x, t
                t = _e.truediv(x, 2)

                def true_fn_0():
                    return _e.Return(-1)

                def false_fn_0():
                    nonlocal x
                    x = t
                return _e.convert_ifelse(_e.lt(t, 1), true_fn_0, false_fn_0, keep=('x',))

            def after_0():
                return _e.Return(x)
            return _e.result(_e.then(_e.convert_while_loop(while_condition_0, while_body_0, \
keep=('x',), drop=('t',)), after_0))
        """)


@pytest.mark.parametrize(
    "bound, also, is_array",
    [
        ("paddle.shape(x)[0]", "pass", True),
        ("x[0] + 1", "pass", True),
        ("[3, 4][0]", "pass", False),
        ("unknown[0]", "pass", False),
        ("x[0]", "a = [1]", False),
    ],
)
def test_a_list_changed_under_a_tensor_becomes_an_array(load, bound, also, is_array):
    module = load(f"""\
        def f(x, unknown):
            x = fluid.dygraph.to_variable(x)
            trips = {bound}
            a = []
            {also}
            for i in range(trips):
                a.append(i)
            return a
        """)
    text = translate.rewritten_source(module.f)
    assert ("a = _e.create_array()" in text) == is_array
    assert ("_e.array_write(i, _e.array_length(a), a)" in text) == is_array
    assert ("a = []" in text) != is_array
    module.fluid = types.SimpleNamespace(dygraph=types.SimpleNamespace(to_variable=list))
    module.paddle = types.SimpleNamespace(shape=lambda x: [len(x)])
    assert plain(module.f)([3, 1], [2]) == module.f([3, 1], [2])


def test_kinds():
    tree = ast.parse(
        textwrap.dedent("""\
        import paddle as pd
        def f(plain, annotated: int, defaulted: int = 0.5):
            def either(flag):
                if flag:
                    return 1
                return "one"
            tensor = to_variable(plain)
            array = np.ones(2)
            shape = pd.shape(tensor)
            size, mixed = shape[0], tensor + array
            scaled = True + 2 * 1.5
            guessed = plain + tensor
            item = [1][0]
            union = either(size < 2)
            replaced = None
            replaced = {}
        """)
    )
    kinds = translate.infer_kinds(tree)
    function = tree.body[1]
    assert {name: " ".join(sorted(found)) for name, found in kinds.scopes[function].items()} == {
        "plain": "UNKNOWN",
        "annotated": "INT",
        "defaulted": "FLOAT",
        "either": "INT STRING",
        "tensor": "TENSOR",
        "array": "NUMPY_NDARRAY",
        "shape": "PADDLE_RETURN_TYPES",
        "size": "TENSOR",
        "mixed": "UNKNOWN",
        "scaled": "FLOAT",
        "guessed": "TENSOR",
        "item": "STATEMENT",
        "union": "INT STRING",
        "replaced": "DICT",
    }
    assert kinds.nodes[function.body[-3].value.args[0]] == {"BOOLEAN"}
    assert set(kinds.nodes) == set(ast.walk(tree))


@pytest.mark.parametrize(
    "body",
    [
        "".join(f"    v{i} = x + {i}\n    if v{i} % 7: x += 1\n" for i in range(500)),
        "".join(f"    if x == {i}: return {-i}\n" for i in range(100)),
        "".join(f"    if x > {i}:\n        if x == {i + 1}: return {-i}\n" for i in range(100)),
        "    if x < 0: pass\n" + "".join(f"    elif x == {i}: x = {-i}\n" for i in range(200)),
        "".join(f"{'    ' * i}for i{i} in [x]:\n" for i in range(1, 20))
        + "    " * 20
        + "x += i1\n",
    ],
    ids=["statements", "returns", "nested returns", "elifs", "loops"],
)
def test_long_functions(load, body):
    f = load(f"def f(x):\n{body}    return x\n").f
    assert [plain(f)(x) for x in (0, 99, 199)] == [f(x) for x in (0, 99, 199)]
    assert translate.rewritten_source(f).startswith("def f(x):")


@pytest.mark.parametrize(
    "body", ["    if x: return 1\n" * 3000, "    return " + " or ".join(["x"] * 3000)], ids=len
)
def test_too_deep(load, body):
    with pytest.raises(translate.TooDeep, match="f nests too deeply"):
        plain(load(f"def f(x):\n{body}").f)


def test_depth_adds_up_across_inner_functions(load):
    text = "".join(
        f"{' ' * level}def f(x):\n" + f"{' ' * level} if x: return 1\n" * 500 for level in range(8)
    )
    with pytest.raises(translate.TooDeep):
        plain(load(text).f)


@pytest.mark.parametrize("edited", ["return x + 1.0", "return x - 1", "return x +", "pass"])
def test_a_file_edited_since_import(load, edited):
    module = load("def f(x):\n    return x + 1\n")
    with open(module.__file__, "w") as file:
        file.write(f"def f(x):\n    {edited}\n")
    with pytest.raises(translate.NoSource, match="no longer holds the source of f"):
        plain(module.f)


def test_a_module_reloaded_after_an_edit(load):
    module = load("def f(x):\n    return x + 1\n")
    assert plain(module.f)(1) == 2
    with open(module.__file__, "w") as file:
        file.write("def f(x):\n    return x + 100\n")
    module.__spec__.loader.exec_module(module)
    assert plain(module.f)(1) == 101


def test_no_source():
    with pytest.raises(translate.NoSource, match="not available"):
        plain(eval("lambda: 1"))


def test_a_notebook_cell(monkeypatch):
    cell = "import math\ndef f(x):\n    return math.floor(x)\n"
    monkeypatch.setitem(
        linecache.cache, "<cell>", (len(cell), None, cell.splitlines(True), "<cell>")
    )
    namespace = {}
    for statement in ast.parse(cell).body:
        exec(compile(ast.Module([statement], []), "<cell>", "exec"), namespace)
    assert plain(namespace["f"])(2.5) == 2


def test_a_doctest():
    text = ">>> def f(x):\n...     return x + 1\n>>> plain(f)(1), plain(lambda: 3)()\n(2, 3)\n"
    test = doctest.DocTestParser().get_doctest(text, {"plain": plain}, "example", None, 0)
    assert tuple(doctest.DocTestRunner(verbose=False).run(test)) == (0, 2)
