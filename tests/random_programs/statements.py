"""Random functions. Every loop is bounded, and every variable keeps its kind (expressions.py)."""

import re

import numpy as np

from random_programs.expressions import Expressions, alternatives

DTYPES = ["float64", "float64", "float32", "int64", "int64", "int32", "int8", "uint8", "bool_"]

PROLOGUE = """
i0 = k | i1 = 1 | f0 = t | s0 = x[0] | s1 = y[-1] | v0 = x | v1 = y | v2 = x.copy() | m0 = z
| m1 = z.T.copy() | g0 = x[1:].copy() | l0 = [LIST_DTYPE(y[0])] | l1 = [] | q0 = [k, 2]
| w0 = [y.copy()] | o0 = None | a0 = 0 | d0 = {"v": y, "s": x[0]} | e0 = [(k, y[0])] | r0 = x
| q1 = [1] | h0 = [[k], [1, 2]] | b0 = Box(y)
"""

# The arguments stay as they are, and no list is empty.
SMOOTH_PROLOGUE = """
i0 = k | i1 = 1 | s0 = x[0] * t | s1 = y[-1] | v0 = x * 1.0 | v1 = y.copy() | v2 = np.sin(x)
| m0 = z.copy() | m1 = z.T * t | g0 = x[1:].copy() | l0 = [y[0]] | w0 = [y.copy()] | o0 = None
| a0 = 0.0
"""

SMOOTH_EFFECTS = """
<v>[<X>] = <S> | <v>[<X>] += <S> | <m>[<X>, <X>] = <S> | <m>[<X>] = <V> | <m>[:, <X>] += <V>
| <v>[<Z>] = <N> | <v>[1:] = <V>[:-1] | <v>[:] = <V> | <v>[<K>] = <N> | <v>[<P>] = <N> | <v> += <V>
| <v> *= <F> | <m> -= <V> | <i> += 1 | <l>.append(LIST_DTYPE(<S>)) | <w>.append(<V>) | <o> = <V>
| <a> += LIST_DTYPE(<S>) | <v>, <v> = <v>, <v> | np.add.at(<v>, <P>, <S>) | <m>.T[<X>] = <V>
| <w>[-1][<X>] = <S> | <v>[:-1] += <v>[1:]
"""

EFFECTS = f"""
{SMOOTH_EFFECTS} | <v>[<I>] = <N> | <v>[<K>] += 1 | <v>[<P>] -= <v>[0] | <m>[<K>] = <V>
| <m>[<m> > <N>] = <N> | <m>[<Z>, <Z>] = <N> | <m>[...] = <M> | <m>.reshape(-1)[<X>] = <N>
| <m>.ravel()[<X>] += 1 | <g>[<Z>] = <N> | <g> *= 2 | <v>[<X>], <v>[<X>] = <v>[<X>], <v>[<X>]
| <v>.sort() | <v>.fill(<I>) | np.add(<V>, <V>, out=<v>) | <i>, <i> = <I>, <I> | <f> *= 0.5
| <s> += <N> | <o> = None | <u> = <V> | <o>[<X>] = 1 | <l>.pop() | <s> = <l>.pop(0)
| <l>[-1] = LIST_DTYPE(<S>) | <l> = <l> | <l> = [] | <l>.insert(<I>, LIST_DTYPE(<S>))
| <l> = <l>[<Z>] | <q>.append(<I>) | <i> = <q>.pop() | <q>[0] += <I> | <q>.extend([<I>, <I>])
| <q> = [e + <I> for e in <q> if <C>] | <q>.reverse() | <v> = <w>.pop() | <w>[0] = <V>
| assert <C> or <C> or <C> | <i>, <i> = divmod(<I>, 3) | <d>["v"] = <V> | <d>["s"] += <N>
| <d>["v"][<X>] = <N> | <e>.append((<I>, <S>)) | <i>, <s> = <e>.pop() | <r> = <R> | <r> = <T>
| <r> = <r> * 2 | <r> = <r>.sum(axis=0) | <r> += 1 | print(<I>) | <h>.append([<I>])
| <h>[-1].append(<I>) | <h>.append(<q>) | <q> = <h>[-1] | <q> = <q> | <q> = <h>.pop() | <q> += [<I>]
| <q> = <q> + [<I>] | <q>.sort() | <b>.v = <V> | <b>.v[<X>] += 1 | <b>.bump(<I>) | <b>.v += <V>
| del <u> | <r> = <G> | <v>, <s> = <V>, <S> | <v> = <v> = <V> | <v>[<X>] = <i> = <I>
| <v>[1:-1] = <v>[2:] + <v>[:-2] | <m>[1:, :-1] = <m>[:-1, 1:] - <m>[1:, 1:]
| <m>[<X>] -= <m>[<X>] * <S> | <m>[[<X>, <X>]] = <m>[[<X>, <X>]] | <v>[<X>, ...][()] = <N>
"""

# Work on whole arrays of one shape, which generated code fuses into one loop.
FUSING = """
<v> += <v> | <v> += <v> * <v> | <v> *= <v> | <v> -= <v>[<X>] | <v>[:] = <v> - <v> | <v>[:] = <I>
| <v> = np.zeros_like(<v>) | <v> = <v> + <v> | <v> = <v>.copy() | <v> = <v>[::-1] | <v> = <m>[<X>]
| <v> = <m>[:, <X>] | <v>[<K>] = <s> | <v>[1:] += <v>[:-1] | <v> += <v>.max()
| <s> = (<v> * <v>).sum() | <i> = int((<v> + 1).argmax()) | <m> += <m> | <m> += <v> | <m> -= <m>.T
| <m> = <m> + <v>[:, None] | <m> = np.ones_like(<m>) | <m> = <m>.T | <m>[<X>] += <m>[<X>]
| <m>[:, <X>] = <m>[<X>] | <v> = (<m> + <m>).max(axis=<A>) | <v>[:] = <m>.min(axis=<A>)
| <v>, <v> = <v> + 1, <v> | <w>.append(<v> * 2) | <v> = <v>[<v>.argsort(kind="stable")]
| <v>[:] = <v>[np.arange(n)[::-1]]
"""

SMOOTH_LOOPS = """
for <i> in range(<I> % 4): | for <i> in range(n): | for <i> in range(3): | for <s> in <G>[:4]:
| for <i> in range(n - 1, <I> % 2, -1): | for <v> in <M>: | for <i>, <s> in enumerate(<V>):
| for <s>, <s> in zip(<V>, <G>): | for <s> in <l>[:3]: | for <v> in <w>[-2:]:
"""

LOOPS = f"""
{SMOOTH_LOOPS} | for <i> in reversed(<q>[:3]): | for <q> in <h>[:2]: | for <i>, <s> in <e>[:2]:
"""

PREAMBLE = """import numpy as np
class Box:
    def __init__(self, v):
        self.v, self.count = v, 0
    def bump(self, amount):
        if amount > 0:
            self.count += 1
        return self.count"""

LARGE_LENGTHS = [8, 16, 37, 64, 70, 290]

LAYOUTS = ["{0}", "{0}", "{0}", "np.repeat({0}, 2, -1)[..., ::2]", "{0}[::-1]", "{0}.T"]


def indented(lines):
    return [f"    {line}" for line in lines]


class Program(Expressions):
    def __init__(self, seed, smooth):
        super().__init__(seed, smooth)
        self.smooth = smooth
        self.is_large = not smooth and seed % 4 == 3  # long arrays, and little control flow
        self.has_specials = self.chance(0.1)
        names = ["float64"] if smooth else self.random.sample(DTYPES, self.random.randint(1, 3))
        self.dtypes = [f"np.{name}" for name in names]
        self.prologue = alternatives(SMOOTH_PROLOGUE if smooth else PROLOGUE)
        self.effects = alternatives(SMOOTH_EFFECTS if smooth else EFFECTS)
        self.loops = [f"{loop} pass" for loop in alternatives(SMOOTH_LOOPS if smooth else LOOPS)]
        self.variables = {"u": ["u0"]}
        for line in self.prologue:
            self.variables.setdefault(line[0], []).append(line[:2])
        self.argument_dtypes = [self.random.choice(self.dtypes) for _ in "xyz"]
        lengths = self.random.choice([3, 3, 4, 4, 5, 19]), self.random.choice([1, 2, 3, 4, 9, 19])
        self.arguments = [self.argument_lines(n) for n in lengths]
        self.sample |= self.first_values()
        if self.is_large:
            self.arguments = [self.argument_lines(n) for n in self.random.sample(LARGE_LENGTHS, 2)]
        self.counters = 0
        self.helper = []

    def first_values(self):
        start = [PREAMBLE, f"LIST_DTYPE = {self.dtypes[0]}", *self.arguments[0], "n = len(x)"]
        names = {"print": id}
        with np.errstate(all="ignore"):
            exec("\n".join([*start, *self.prologue, "u0 = o0 = x"]), names)  # noqa: S102
        return names

    def number(self, dtype):
        if self.smooth:
            return round(self.random.uniform(-1.5, 1.5), 5)
        if "np.float" in dtype and self.has_specials and self.chance(0.1):
            return self.random.choice(["np.nan", "np.inf", "-np.inf"])
        if "float" in dtype:
            return self.random.randint(-6, 6) / 2
        return self.random.randint(0 if "uint" in dtype else -2, 3)

    def argument_lines(self, n):
        lines = []
        for name, dtype, shape in zip(
            "xyz", self.argument_dtypes, [(n,), (n,), (n, n)], strict=True
        ):
            values = ", ".join(str(self.number(dtype)) for _ in range(min(n ** len(shape), 367)))
            array = f"np.resize(np.array([{values}], {dtype}), {shape}).copy()"
            lines.append(f"{name} = {self.random.choice(LAYOUTS).format(array)}")
        if not self.smooth and self.chance(0.15):
            lines.append(self.random.choice(["y = x", "y = x[::-1]", "x = z[0]", "y = z[:, -1]"]))
        return [*lines, f"k = {self.random.randint(-1, 4)}", f"t = {self.number('float')}"]

    def assignment(self):
        """Mostly keeps the variable's dtype, since each other one multiplies the paths to stage."""
        kind = self.random.choice("issvvvmg" if self.smooth else "iifssvvvmg")
        name, value = self.expand(kind, 0), self.expression(kind.upper(), 2 + self.is_large)
        after = self.attempt(f"result = {value}")
        dtype = self.sample[name].dtype if kind in "svmg" and after else None
        if dtype is not None and after["result"].dtype != dtype and self.chance(0.8):
            value = f"({value}).astype(np.{dtype.type.__name__})"
        return [f"{name} = {value}"]

    def branch(self, depth, exits):
        lines = [f"if {self.expression('C')}:", *self.block(depth, exits, may_exit=True)]
        if self.chance(0.2):
            lines += [f"elif {self.expression('C')}:", *self.block(depth, exits, may_exit=True)]
        if self.chance(0.5):
            lines += ["else:", *self.block(depth, exits, may_exit=True)]
        return lines

    def while_header(self):
        counter, most = f"c{self.counters}", self.random.randint(1, 4)
        self.counters += 1
        start, step = f"{counter} = 0", f"    {counter} += 1"
        if self.chance(0.3):
            return [start, "while True:", step, f"    if {counter} > {most}:", "        break"]
        condition = f"({counter} < {most - 1} or {self.expression('C')})"
        return [start, f"while {counter} < {most} and {condition}:", step]

    def loop_over_positions(self, depth, exits):
        name = f"j{len(self.counting)}"
        bounds = self.random.choice(
            ["n", "n", "1, n", "n - 1", "0, n, 2", "n - 1, -1, -1", *self.counting]
        )
        self.sample[name] = 1
        self.counting.append(name)
        body = self.block(depth, ["break", "continue", *exits[-1:]])
        self.counting.pop()
        return [f"for {name} in range({bounds}):", *body]

    def loop(self, depth, exits):
        if self.chance(0.3):
            return self.loop_over_positions(depth, exits)
        if self.chance(0.45):
            lines = self.while_header()
        else:
            lines = [self.working(self.loops, 1).removesuffix(" pass")]
        lines += self.block(depth, ["break", "continue", *exits[-1:]])
        if self.chance(0.2):
            lines += ["else:", *self.block(depth, exits, may_exit=True)]
        return lines

    def call(self):
        """The inner function has a `v0` and an `s0` of its own, and shares the other variables."""
        return [
            f"{self.expand('s', 0)} = inner({self.expression('V', 1)}, {self.expression('S', 1)})"
        ]

    def statement(self, depth, exits):
        roll = self.random.random()
        if depth > 0 and roll < 0.42:
            return (self.branch if roll < 0.22 else self.loop)(depth - 1, exits)
        if not self.smooth and self.chance(0.25 if self.is_large else 0.06):
            return [self.working(alternatives(FUSING), 0) for _ in range(self.random.randint(3, 6))]
        if self.helper and self.chance(0.15):
            return self.call()
        return (
            self.assignment()
            if self.chance(0.7 if self.is_large else 0.45)
            else [self.working(self.effects)]
        )

    def block(self, depth, exits, may_exit=False):
        lines = []
        for _ in range(self.random.randint(1, 3)):
            lines += self.statement(depth, exits)
        if may_exit and self.chance(0.4 if len(exits) > 1 else 0.15):
            raises = not self.smooth and self.chance(0.05)
            lines.append("raise KeyError(k)" if raises else self.random.choice(exits))
        return indented(lines)

    def define_helper(self):
        body = [*self.block(1, ["return s0"]), f"    return {self.expression('S')}"]
        shared = sorted(
            set(re.findall(r"\b[ifsvmglqwoaderhb]\d\b", "\n".join(body))) - {"v0", "s0"}
        )
        declaration = [f"    nonlocal {', '.join(shared)}"] if shared else []
        self.helper = ["def inner(v0, s0):", *declaration, *body]

    def result(self, names):
        if self.smooth:
            return " + ".join(
                f"np.sin(np.array({name}) + 1).sum()" for name in names if name != "o0"
            )
        shown = {
            name: "(b0.v, b0.count)" if name == "b0" else name for name in names if self.chance(0.7)
        }
        return "{" + ", ".join(f'"{name}": {value}' for name, value in shown.items()) + "}"

    def source(self):
        if self.chance(0.2) and not self.is_large:
            self.define_helper()
        body = list(self.helper)
        for _ in range(self.random.randint(2, 4) * (3 if self.is_large else 1)):
            depth = self.random.choice([0, 0, 1] if self.is_large else [1, 2, 2, 3])
            body += self.statement(depth, ["return RESULT"])
        used = {"v0", *re.findall(r"\w+", "\n".join(body))}
        prologue = ["n = len(x)", *(line for line in self.prologue if line[:2] in used)]
        if "u0" in used:
            prologue += ["if k > 0:", "    u0 = y"]
        result = self.result([line[:2] for line in self.prologue if line[:2] in used])
        lines = [PREAMBLE, "def f(x, y, z, k, t):"]
        lines += indented([*prologue, *body, "return RESULT"])
        lines += ["def arguments():"]
        for arguments in self.arguments:
            lines += indented([*arguments, "yield x, y, z, k, t"])
        text = "\n".join(lines) + "\n"
        return text.replace("RESULT", result).replace("LIST_DTYPE", self.dtypes[0])


def generate(seed, smooth=False):
    """The source of a module with `f(x, y, z, k, t)` and `arguments()`, which yields tuples.

    x and y are vectors of one length, z is a square matrix, k an int and t a float. With `smooth`,
    all arrays are float64, and `f` leaves them unchanged, never raises, and returns a scalar that
    is differentiable almost everywhere.
    """
    return Program(seed, smooth).source()
