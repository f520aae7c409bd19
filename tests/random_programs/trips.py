"""Random loops over elements, columns and small arrays, for the passes that rearrange their trips.

Many have independent trips, and many just fail to. All values are small whole numbers, so a total
is exact in any order. `EDDY_EAGER_LOOPS=1 python -m random_programs.trips ENGINE FIRST COUNT`
"""

import random
import sys
import tempfile
from pathlib import Path

import numpy as np

import eddy
from programs import import_file

SIGNATURE = "def f(a, b, m, out, grid, where, n, k, flat):"


class Writer:
    def __init__(self, seed):
        self.rng, self.lines, self.names = random.Random(seed), [], 0

    def pick(self, *options):
        return self.rng.choice(options)

    def chance(self, probability):
        return self.rng.random() < probability

    def fresh(self, letter):
        self.names += 1
        return f"{letter}{self.names}"

    def index(self, ints):
        one = self.pick(*ints)
        usual = one, one, "i", "i", "k", "0", "where[i]"
        return self.pick(
            *usual * 3, f"{one} + 1", f"{one} - 1", f"2 * {one}", f"n - 1 - {one}", "-1"
        )

    def number(self, ints, floats, depth=2):
        def part():
            return self.number(ints, floats, depth - 1)

        if not depth or self.chance(0.3):
            one, other = self.index(ints), self.index(ints)
            reads = f"a[{one}]", f"b[{one}]", f"m[{one}, {other}]", f"float({self.pick(*ints)})"
            own = self.pick(*[f"out[{self.own}]"] * 4, f"out[{one}]", f"grid[{self.own}, {other}]")
            return self.pick(*reads * 2, *floats * 2, "np.float64(2)", own)
        return self.pick(
            lambda: f"({part()} {self.pick('+', '-')} {part()})",
            lambda: f"({part()} {self.pick('+', '-')} {part()})",
            lambda: f"np.minimum(abs({part()} * {part()}), 50.0)",
            lambda: f"({part()} if {self.test(ints, floats)} else {part()})",
            lambda: f"np.floor(math.sqrt({part()} + {self.pick(9, 200, 200)}))",
        )()

    def test(self, ints, floats):
        if self.chance(0.3):
            return f"{self.pick(*ints)} {self.pick('<', '>', '!=')} {self.pick('k', '2', *ints)}"
        return f"{self.number(ints, floats, 1)} {self.pick('<', '>')} {self.pick(0, 1, 3)}"

    def line(self, depth, text):
        self.lines.append("    " * depth + text)

    def block(self, depth, ints, floats, in_loop=False):
        floats = list(floats)
        for _ in range(self.rng.randint(1, 4)):
            value = f"np.float64({self.number(ints, floats)})"
            kind = self.pick("let", "set", "store", "store", "total", "if", "for", "while", "rare")
            kind = "range" if kind == "store" and self.has_ranges else kind
            if kind == "set" and floats:
                self.line(depth, f"{self.pick(*floats)} = np.minimum(abs({value}), 99.0)")
            elif kind == "store":
                column = self.index(ints)
                targets = *[f"out[{self.own}]"] * 5, f"grid[{self.own}, {column}]", "grid[k, i]"
                target = self.pick(*targets * 3, f"out[{column}]", f"local[{self.own}]")
                self.line(depth, f"{target} {self.pick('=', '+=')} np.minimum(abs({value}), 9.0)")
            elif kind == "range":
                self.own_range(depth, value)
            elif kind == "total":
                self.line(depth, self.total(value, self.pick(*ints)))
            elif kind == "rare":
                self.rare(depth, ints, floats, in_loop)
            elif kind in ("if", "for", "while") and depth < 5:
                self.control(kind, depth, ints, floats, in_loop)
            else:
                floats.append(name := self.fresh("x"))
                self.line(depth, f"{name} = {value}")

    def total(self, value, whole):
        extremes = f"most = {self.extreme.format(x=value)}", f"least = min(least, {whole})"
        rare = f"most = max({value}, most)", "most += 1", "count += int(most > 2)"
        return self.pick(*(f"total += {value}", f"count -= {whole}", *extremes) * 5, *rare)

    def own_range(self, depth, value):
        width, added = self.pick("k", "k", "k", "2", "k + 1"), f"np.minimum(abs({value}), 9.0)"
        if self.chance(0.5):
            self.line(depth, f"flat[i * k : i * k + {width}] {self.pick('=', '+=')} {added}")
        else:
            self.line(depth, f"for j in range({width}):")
            self.line(depth + 1, f"flat[i * k + j] {self.pick('=', '+=')} {added} + j")

    def rare(self, depth, ints, floats, in_loop):
        self.line(depth, f"if {self.test(ints, floats)} and {self.test(ints, floats)}:")
        exits = ("break", "continue") if in_loop else ("continue",)
        whole = f"grid[{self.own}] += m[i] + (a * 2)[::-1]", "total += m[i].sum()"
        self.line(depth + 1, self.pick(*exits * 2, *whole, "raise KeyError(i)", "total *= 2"))

    def control(self, kind, depth, ints, floats, in_loop):
        name = self.fresh("j")
        if kind == "if":
            self.line(depth, f"if {self.test(ints, floats)}:")
            self.block(depth + 1, ints, floats, in_loop)
            if self.chance(0.5):
                self.line(depth, "else:")
                self.block(depth + 1, ints, floats, in_loop)
            return
        if kind == "for":
            self.line(depth, f"for {name} in range({self.pick('n', 'k', '3', 'i', 'i, n')}):")
        else:
            self.line(depth, f"{name} = 0")
            self.line(depth, f"while {name} < 4 and {self.test((*ints, name), floats)}:")
            self.line(depth + 1, f"{name} += 1")
        self.block(depth + 1, (*ints, name), floats, True)

    def function(self):
        self.own = self.pick(*["i"] * 6, "i + 1", "i - 1", "n - 1 - i", "i + k", "i * k")
        self.extreme = self.pick(
            "max(most, {x})",
            "min(most, {x})",
            "np.maximum(most, {x})",
            "{x} if most <= {x} else most",
        )
        self.has_ranges = self.chance(0.2)
        self.lines = ["import math", "import numpy as np", SIGNATURE]
        self.line(1, "total, count, local = np.float64(1), 0, np.zeros(len(a))")
        self.line(1, "most, least = np.float64(1), 5")
        catches = self.chance(0.2)
        if catches:
            self.line(1, "try:")
        trips = self.pick("n", "n", "n", "1, n", "k, n", "n - 1, -1, -1", "0, n, 2")
        self.line(1 + catches, f"for i in range({trips}):")
        self.block(2 + catches, ("i",), ())
        if catches:
            self.line(1, "except LookupError:")
            self.line(2, "local[0] += 1")
        self.line(1, "return local" + self.pick("", ", total", ", total, count, most, least"))
        return "\n".join(self.lines) + "\n"


class ColumnWriter(Writer):
    """Loops over rows and columns, for interchange and for batches of products."""

    def place(self):
        return self.pick(*["i"] * 12, "i + 1", "i - 1", "i + k", "k", "h")

    def vector(self, depth=2):
        if not depth or self.chance(0.5):
            matrix, rows = self.pick("m", "m", "grid"), self.pick(*[self.rows] * 15, ":5")
            columns = [f"{matrix}[{rows}, {self.place()}]"] * 4
            row = self.pick("m[h", f"m[{self.place()}", "grid[h")
            return self.pick(*columns, f"a[{rows}]", *[f"{row}, {rows}]"] * 2)
        left, right = self.vector(depth - 1), self.pick(self.vector, self.scalar)(depth - 1)
        return self.pick(f"({left} - {right})", f"np.minimum({left} * {right}, 9)")

    def scalar(self, depth=2):
        if not depth or self.chance(0.3):
            return self.pick("i", "k", *(f"{each}{self.place()}]" for each in ("b[", "grid[h, ")))
        x, y = self.vector(depth - 1), self.vector(depth - 1)
        return self.pick(f"({x} @ {y})", f"({x} @ {y})", f"{x}.sum()", f"{x}.max()", f"len({x})")

    def product(self):
        matrix = self.pick("m", "m", "m", "grid")
        part, at = self.pick(":", ":", "i:", ":i", "i + 1:n", ":i + k", "k:i"), self.place()
        vector = self.pick(f"m[{at}]", f"m[:, {at}]", f"grid[{at}]")
        product = self.pick(f"{vector} @ {matrix}[:, {part}]", f"{matrix}[{part}] @ {vector}")
        return f"{self.pick('out', 'local', 'grid[i]')}[{part}] += np.clip({product}, -9, 9)"

    def function(self):
        self.rows = self.pick(":", ":", "h + 1:", ":h", ":h", "k:", "-k:", ":-k")
        self.lines = ["import numpy as np", SIGNATURE]
        self.line(1, "local = np.zeros(len(a))")
        self.line(1, "for h in range(3):")
        self.line(2, f"for i in range({self.pick('n', 'n', '1, n', 'h + 1, n', 'len(a) - 1')}):")
        for _ in range(self.rng.randint(1, 2)):
            target, value = self.pick(
                (f"grid[{self.rows}, {self.place()}]", self.pick(self.vector, self.scalar)()),
                (self.pick("out[i]", "local[i]", "grid[h, i]"), self.scalar()),
            )
            store = f"{target} {self.pick('=', '+=')} np.minimum(abs({value}), 9)"
            self.line(3, self.pick(store, store, self.product()))
        self.line(1, "return local")
        return "\n".join(self.lines) + "\n"


class SmallArrayWriter(Writer):
    """Trips with small arrays of their own, which are collected or stored."""

    def vector(self, depth=2):
        if not depth or self.chance(0.3):
            return self.pick("u", "v", "u", "v", "m[i, 2:5]", "a[:3]", "s[1]", "s.T[0]", "s[:, -1]")
        x, y, one = self.vector(depth - 1), self.vector(depth - 1), self.scalar(depth - 1)
        return self.pick(
            f"({x} - {y})",
            f"np.clip({x} * {one}, -9, 9)",
            f"np.where({x} > {y}, {x}, {one})",
            f"np.concatenate([{x}[1:], {y}[::3]])",
            f"np.array([{one}, 1.0, {x}[-1]])",
            f"np.clip(s @ {x}, -9, 9)",
            f"({x}[:, None] - {y}).{self.pick('max', 'sum')}({self.pick(0, 1)})",
        )

    def scalar(self, depth=2):
        x = self.vector(depth)
        return self.pick("b[i]", "b[where[i]]", f"{x}[{self.pick(0, 2, -2)}]", f"{x}.min()")

    def statement(self, indent):
        name, value = self.pick("u", "v"), f"np.clip({self.vector()}, -9, 9)"
        self.line(
            indent,
            self.pick(
                *[f"{name} = {value}"] * 6,
                f"{name} = {value}; {name}[1:] = {self.pick(name, 'u')}[:2]",
                f"{name} = {value}; {name}[0] = {self.scalar()}",
                f"{name} = {self.pick('u', 'v', 'm[i, :3]')}",
                f"{self.pick(name, name, 's[2]')}[1] = {self.scalar(0)}",
                f"s = np.outer({value}, {self.pick('u', 'v')}) % 4",
                f"grid[i, 1:4] = {value}",
            ),
        )

    def function(self):
        self.lines = ["import numpy as np", SIGNATURE]
        self.line(1, "rows = []")
        self.line(1, "for i in range(len(a)):")
        self.line(2, "u, v, s = m[i, :3].copy(), np.ones(3), m[:3, 4:7] + a[i]")
        self.line(2, "for _ in range(where[i] % 4):")
        for _ in range(self.rng.randint(1, 3)):
            if is_chosen := self.chance(0.3):
                self.line(3, f"if {self.scalar(0)} > k:")
            self.statement(3 + is_chosen)
        self.statement(2)
        self.line(2, f"rows.append({self.pick(self.vector, self.scalar)()})")
        self.line(1, "return np.array(rows)")
        return "\n".join(self.lines) + "\n"


def arguments(seed, call):
    rng, size = np.random.default_rng([seed, call]), 14
    a, b, out = (rng.integers(-3, 6, size).astype(float) for _ in range(3))
    m, grid = (rng.integers(-3, 6, (size, size)).astype(float) for _ in range(2))
    if call == 3:
        out = [a, b[::-1], m[1], grid[:, 2]][seed % 4]
    out.flags.writeable = call != 2 or seed % 7 > 0
    where = rng.integers(-size, size + (call == 1), size)
    return a, b, m, out, grid, where, [6, 13, 14, 7][call], int(rng.integers(0, 4)), np.zeros(30)


def outcome(function, given):
    try:
        result = function(*given)
    except (LookupError, ValueError) as error:
        result = type(error).__name__, error.args if isinstance(error, KeyError) else ()
    return result, given


def check(seed, engine, folder):
    """Fail unless every call gives Python's result, or its error and the stores before that."""
    source = (ColumnWriter, Writer, Writer, Writer, SmallArrayWriter)[seed % 5](seed).function()
    (path := Path(folder) / f"trips_{seed}.py").write_text(source)
    plain = import_file(path).f
    compiled = eddy.jit(plain, engine=engine)
    for call in range(4):
        ours, theirs = (outcome(function, arguments(seed, call)) for function in (compiled, plain))
        np.testing.assert_equal(ours, theirs, f"seed {seed}, call {call}:\n{source}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        first = int(sys.argv[2])
        for each in range(first, first + int(sys.argv[3])):
            check(each, sys.argv[1], scratch)
