"""Random functions for `f` to call: recursive ones, and helpers that have many call sites."""

from random_programs.expressions import words
from random_programs.handlers import Handlers
from random_programs.statements import indented

# A closure shares some variables with `f`. The others get its arguments, and make their own.
FORMS = ("closure", "closure", "function", "mutual", "method", "helper")
NAMES = ("descend", "ascend")
PASSED = ("v0", "v1", "s0", "i0", "m0", "l0", "w0", "g0")
PASSED_UNLESS_SMOOTH = ("q0", "q0", "f0", "h0", "d0", "b0", "o0")
SHARED = "SHARED"  # stands for the arguments of `f` until it is known which are used


class Recursion(Handlers):
    def __init__(self, seed, theme, smooth):
        super().__init__(seed, theme, smooth)
        self.form = None
        self.callee = None  # what a call at this point calls
        self.depth = "<I> % 4"  # and how deep it may go

    def like(self, name):
        """Return an expression for a variable's kind."""
        is_computed = name[0] in "ifsvmg" and self.chance(0.6)
        return self.value_for(name, 1) if is_computed else self.expand(name[:-1], 0)

    def invocation(self):
        targets = [self.expand(name[:-1], 0) for name in self.returned]
        arguments = [self.fill(self.depth), *map(self.like, self.passed)]
        arguments += [SHARED] * (self.form != "closure")
        call = f"{'b0.' * (self.form == 'method')}{self.callee}({', '.join(arguments)})"
        return [f"{', '.join(targets)} = {call}" if targets else call]

    def statement(self, depth, exits):
        if self.callee and self.chance(0.2):
            return self.invocation()
        return super().statement(depth, exits)

    def with_calls(self, lines, count):
        """Add calls until the lines make so many."""
        made = sum(f"{self.callee}(" in line for line in lines)
        return lines + [line for _ in range(count - made) for line in self.invocation()]

    def returning(self):
        return f"return {', '.join(map(self.like, self.returned))}"

    def function_body(self, callee):
        self.callee, exits = None, [self.returning()]
        lines = [f"if depth <= 0{self.fill(' or <C>') * self.chance(0.4)}:"]
        lines += self.block(0, exits) if self.chance(0.5) else []
        if not self.smooth and self.chance(0.15):
            lines += indented(self.failure())
        lines.append(f"    {self.returning()}")
        self.callee, self.depth = callee, "depth - 1"
        for _ in range(self.random.randint(1, 2)):
            lines += self.statement(self.random.choice([0, 1, 1, 2]), exits)
        lines = self.with_calls(lines, bool(callee))
        lines += self.statement(0, exits) if self.chance(0.6) else []
        return [*lines, self.returning()]

    def function(self, name, callee):
        body = self.function_body(callee)
        own = ["b0"] * (self.form == "method") + ["depth", *self.passed]
        used = words("\n".join(body)) - {*own}
        made = [name for name in self.prologue if name in used]
        shared = [name for name in made if self.form == "closure" and self.chance(0.6)]
        start = [self.prologue[name] for name in made if name not in shared]
        start += ["if k > 0:", "    u0 = y"] * ("u0" in used)
        if self.form == "closure":
            shared += [name for name in self.theme.parameters if name in used]
        else:
            start.insert(0, "n = len(x)")
            own.append(SHARED)
        lines = [*self.declarations(used, shared), *start, *body]
        return [f"def {name}({', '.join(own)}):", *indented(lines)]

    def functions(self):
        """Return the definitions for within `f`, and those for the module. Calls follow."""
        self.form = self.random.choice(FORMS)
        if self.theme.cells:
            self.form = "closure"
        elif self.smooth and self.form == "method":
            self.form = "function"
        names = [*PASSED, *(() if self.smooth else PASSED_UNLESS_SMOOTH)]
        names = [name for name in names if (name, self.form) != ("b0", "method")]
        self.passed = list(dict.fromkeys(self.random.sample(names, self.random.randint(1, 3))))
        self.returned = self.random.sample(names, self.random.choice([0, 1, 1, 1, 2]))
        first, second = NAMES
        if self.form == "mutual":
            lines = [*self.function(first, second), *self.function(second, first)]
        else:
            lines = self.function(first, None if self.form == "helper" else first)
        self.callee, self.depth = first, "<i> % 4"
        if self.form == "method":
            lines = ["class Walker(Box):", *indented(lines)]
        return (lines, []) if self.form == "closure" else ([], lines)
