"""Random modules: a function, what it reads from outside, and the calls to make."""

import random

import numpy as np

from random_programs import grammar, handlers, themes
from random_programs.expressions import DTYPES, alternatives, words
from random_programs.recursion import SHARED, Recursion
from random_programs.statements import indented

DEFINITIONS = {
    "collections": "import collections",
    "heapq": "import heapq",
    "math": "import math",
    "types": "import types",
    "np": "import numpy as np",
    "array": "from random_programs.arrays import array",
    "Box": """class Box:
    def __init__(self, v):
        self.v, self.count = v, 0
    def bump(self, amount):
        if amount > 0:
            self.count += 1
        return self.count""",
    **handlers.DEFINITIONS,
}

PARAMETERS = {
    "x": "array(<SEED>, (n,), <D>, <VALUES>, <LAYOUT>)",
    "y": "array(<SEED>, (n,), <D>, <VALUES>, <LAYOUT>)",
    "z": "array(<SEED>, (n, n), <D>, <VALUES>, <LAYOUT>)",
    "spare": "array(<SEED>, (2,), <D>, <VALUES>, <LAYOUT>)",
    "k": "<SMALL>",
    "t": "<FLOAT>",
}

ALIASES = ["y = x", "y = x[::-1]", "x = z[0]", "y = z[:, -1]"]

# Each call breaks one more assumption, down to the variant that has none. A name is an argument
# that becomes strided.
LADDER = ("sizes", "x", "y", "z", "spare")

# What is drawn anew before each call after the first, and how often. New values compile nothing.
SCHEDULES = {
    ("values", "values"): 60,
    ("sizes", "values"): 30,
    ("layouts",): 4,
    ("types", "sizes", "types"): 3,
    LADDER: 3,
}

# What stands for a variable in a result, where that is not the variable itself.
SHOWN = {"b0": "(b0.v, b0.count)", "module0": "module0.gain", "class0": "class0.most"}
SHOWN |= {"rng1": "rng1.random()"}


def by_name(lines):
    return {line.split()[0]: line for line in alternatives(lines)}


def declaration(keyword, names):
    return [f"{keyword} {', '.join(names)}"] if names else []


def among(lines, used):
    return {name: line for name, line in lines.items() if name in used}


def dictionary(names):
    return [f'"{name}": {SHOWN.get(name, name)}' for name in names]


class Module(Recursion):
    def __init__(self, seed, theme, smooth):
        super().__init__(seed, theme, smooth)
        self.is_saved = not smooth and self.chance(0.1)
        self.prologue = by_name(grammar.SMOOTH_PROLOGUE if smooth else grammar.PROLOGUE)
        self.prologue |= by_name(theme.prologue)
        self.globals, self.cells = by_name(theme.globals), by_name(theme.cells)
        for name in [*self.prologue, *theme.parameters, *self.globals, "u0"]:
            self.variables.setdefault(name[:-1], []).append(name)
        if theme.focus:
            own = [*by_name(theme.prologue), *theme.parameters, *self.globals, *self.cells]
            kinds = [name[:-1] for name in own]
            self.left_out = frozenset(kinds) - {*self.random.sample(kinds, theme.focus)}
        self.schedule = self.random.choices(list(SCHEDULES), SCHEDULES.values())[0]
        if smooth:
            self.schedule = ("sizes",)
        self.rank = self.random.randint(0, 4)
        self.draw_sizes()
        self.draw_types()
        self.draw_layouts()
        if self.schedule == LADDER:
            self.layouts = dict.fromkeys(self.types, "'C'")
        self.sample = self.first_values()
        self.inside, self.outside = [], []  # the functions that `f` calls

    def draw_sizes(self):
        axes = self.random.choices(
            [0, 1, 2, 3, 5, 17], [1, 3, 5, 5, 3, 4 / 2**self.rank], k=self.rank
        )
        self.sizes = {
            "n": self.random.choice(self.theme.lengths),
            "shape": tuple(axes),
            "size": self.random.choice([1, 2, 3, 3, 4, 5, 6, 12, 150]),
        }

    def draw_types(self):
        def typed(templates):
            template = self.random.choice(alternatives(templates))
            return template.replace("<D>", self.literal("D"))

        parameters = PARAMETERS | self.theme.parameters
        self.types = {name: typed(templates) for name, templates in parameters.items()}

    def draw_layouts(self):
        self.layouts = {name: self.literal("LAYOUT") for name in self.types}
        self.alias = [self.random.choice(ALIASES)] if not self.smooth and self.chance(0.15) else []

    def argument_lines(self, names, sizes):
        alias = [line for line in self.alias if line[0] in names]
        lines = [
            f"{name} = {self.fill(template.replace('<LAYOUT>', self.layouts[name]))}"
            for name, template in self.types.items()
            if name in {*names, *words(" ".join(alias))}
        ]
        used = words(" ".join(lines))
        return [*(f"{name} = {size}" for name, size in among(sizes, used).items()), *lines, *alias]

    def first_values(self):
        small = self.sizes | {"n": min(self.sizes["n"], 5), "size": min(self.sizes["size"], 5)}
        lines = [*DEFINITIONS.values(), *self.globals.values(), *self.cells.values()]
        lines += [*self.argument_lines(self.types, small), f"LIST_DTYPE = {self.dtypes[0]}"]
        lines += ["u0 = x", *self.prologue.values(), "o0 = x"]
        names = {}
        with np.errstate(all="ignore"):
            try:
                exec("\n".join(lines), names)  # noqa: S102
            except (OverflowError, ValueError):  # an extreme value that the lists' dtype lacks
                self.values = "short"
                return self.first_values()
        return names

    def change(self, what):
        if what in self.layouts:
            self.layouts[what] = "'strided'"
        if what == "types" and not self.is_saved:
            self.rank = self.random.choice([self.rank, self.random.randint(0, 4)])
            self.dtypes = self.random.sample(DTYPES, 2)
            self.draw_types()
        if what in ("types", "layouts"):
            self.draw_layouts()
        if what in ("types", "sizes"):
            self.draw_sizes()
            if not self.smooth and self.chance(0.05):
                self.sizes["n"], self.alias = 0, []

    def calls(self, parameters, outer):
        changes = alternatives("" if self.is_saved else self.theme.changes)
        changes = [[each for each in changes if name in words(each)] for name in outer]
        lines = []
        for index, what in enumerate(["values", *self.schedule]):
            self.change(what)
            due = (each for each in changes if index and each and self.chance(0.6))
            lines += [self.fill(self.random.choice(each)) for each in due]
            lines += self.argument_lines(parameters, self.sizes)
            lines.append(f"yield {', '.join(parameters)},")
        return lines

    def declarations(self, used, enclosing=()):
        nonlocals = [*among(self.cells, used), *enclosing]
        return declaration("global", among(self.globals, used)) + declaration("nonlocal", nonlocals)

    def inner_function(self):
        body = [*self.block(1, ["return s0"]), f"    return {self.expression('S')}"]
        used = words("\n".join(body)) - {"v0", "s0"}
        shared = among(self.prologue | self.theme.parameters, used)
        self.has_inner = True
        return ["def inner(v0, s0):", *indented(self.declarations(used, shared)), *body]

    def result(self, names):
        if self.smooth:
            return " + ".join(f"np.sin(np.array({n}) + 1).sum()" for n in names if n != "o0")
        return "{" + ", ".join(dictionary(name for name in names if self.chance(0.8))) + "}"

    def body(self):
        theme = self.theme
        if theme.has_functions:
            self.inside, self.outside = self.functions()
            lines = list(self.inside)
        else:
            lines = self.inner_function() if max(theme.depths) > 1 and self.chance(0.12) else []
        for _ in range(self.random.randint(*theme.statements)):
            lines += self.statement(self.random.choice(theme.depths), ["return RESULT"])
        if theme.has_functions:
            inner = len(self.inside)
            lines[inner:] = self.with_calls(lines[inner:], 3 if self.form == "helper" else 1)
        if theme.ending:
            lines.append(f"return RESULT, {self.working(theme.ending, depth=1)}")
        else:
            lines.append("return RESULT")
        used = words("\n".join(lines)) | ({"v0"} if self.smooth else set())
        prologue = among(self.prologue, used)
        start = [*prologue.values(), *(["if k > 0:", "    u0 = y"] if "u0" in used else [])]
        if "n" in used:
            start.insert(0, "n = len(x)")
        result = self.result(prologue)
        lines = [*self.declarations(used), *start, *lines]
        return [line.replace("RESULT", result) for line in lines]

    def source(self):
        body = self.body()
        used = words("\n".join([*body, *self.outside]))
        parameters = list(
            "xyzkt" if self.smooth else among(self.types, {"k", *used, *self.schedule})
        )
        outer, cells = among(self.globals | self.cells, used), among(self.cells, used)
        lines = [f"def f({', '.join(parameters)}):", *indented(body), "def arguments():"]
        lines += indented([*self.declarations(used), *self.calls(parameters, outer)])
        if outer:
            # A Program has copies of its own, which only its later results show.
            shown = ", ".join(dictionary([] if self.is_saved else outer))
            lines += ["def state():", f"    return {{{shown}}}"]
        if cells:
            lines = [*cells.values(), *lines, "return f, arguments, state"]
            lines = ["def enclosing():", *indented(lines), "f, arguments, state = enclosing()"]
        lines = [*among(self.globals, used).values(), *["SAVED = True"] * self.is_saved, *lines]
        text = "\n".join([*self.outside, *lines]).replace(SHARED, ", ".join(parameters))
        text = text.replace("LIST_DTYPE", self.dtypes[0])
        if self.form == "method":
            text = text.replace("b0 = Box(", "b0 = Walker(")
        used = {"np", *words(text), *map(handlers.NEEDS.get, words(text))}
        return "\n".join([*among(DEFINITIONS, used).values(), text]) + "\n"


def theme_of(seed):
    weights = [theme.weight for theme in themes.THEMES.values()]
    return random.Random(f"theme {seed}").choices(list(themes.THEMES), weights)[0]


def generate(seed, smooth=False):
    """The source of a module with a function `f`, and `arguments()`, which yields a tuple for each
    call and changes what `f` reads from outside in between. `state()`, if there is one, gives those
    outer values. `SAVED` asks for `f`'s program to be saved and loaded.

    With `smooth`, it is `f(x, y, z, k, t)` of two float64 vectors, a square matrix, an int and a
    float. It leaves them unchanged, never raises, and returns a scalar that is differentiable
    almost everywhere.
    """
    theme = themes.THEMES[theme_of(seed)]
    if theme.tries:
        draw = random.Random(f"base {seed}")
        others = [each for each in themes.THEMES.values() if each.weight > 2 and not each.tries]
        base = draw.choice([themes.CONTROL_FLOW, draw.choice(others)])
        theme = themes.mixed(theme, themes.SMOOTH if smooth else base)
    elif smooth:
        theme = themes.SMOOTH
    return Module(seed, theme, smooth).source()
