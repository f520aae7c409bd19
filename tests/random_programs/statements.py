"""Random statements. Every loop is bounded, and every variable keeps its kind (grammar.py)."""

from random_programs import grammar
from random_programs.expressions import Expressions


def indented(lines):
    return [f"    {line}" for line in lines]


class Statements(Expressions):
    def __init__(self, seed, theme, smooth):
        super().__init__(seed, theme, smooth)
        self.effects = grammar.SMOOTH_EFFECTS if smooth else grammar.EFFECTS
        self.loops = grammar.SMOOTH_LOOPS if smooth else grammar.LOOPS
        self.counters = 0
        self.has_inner = False

    def value_for(self, name, depth=2):
        """Mostly keeps the variable's dtype, since each other one multiplies the paths to stage."""
        kind = name[0]
        value = self.expression(kind.upper(), depth)
        after = self.attempt(f"result = {value}")
        dtype = self.sample[name].dtype if kind in "svmg" and after else None
        if dtype is not None and after["result"].dtype != dtype and self.chance(0.8):
            value = f"({value}).astype(np.{dtype.type.__name__})"
        return value

    def assignment(self):
        name = self.expand(self.random.choice("issvvvmg" if self.smooth else "iifssvvvmg"), 0)
        return [f"{name} = {self.value_for(name)}"]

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
            lines = [self.working(self.loops, self.theme.loops, 1, " pass")]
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
        if depth > 0 and self.chance(0.5):
            return (self.branch if self.chance(0.52) else self.loop)(depth - 1, exits)
        if self.theme.effects and self.chance(self.theme.share):
            return [self.working("", self.theme.effects, self.theme.operators)]
        if not self.smooth and self.chance(0.05):
            return [self.working(grammar.FUSING, depth=0) for _ in range(self.random.randint(2, 4))]
        if self.has_inner and self.chance(0.3):
            return self.call()
        return self.assignment() if self.chance(0.45) else [self.working(self.effects)]

    def block(self, depth, exits, may_exit=False):
        lines = []
        for _ in range(self.random.choice([1, 1, 2, 2, 3])):
            lines += self.statement(depth, exits)
        if may_exit and self.chance(0.4 if len(exits) > 1 else 0.15):
            raises = not self.smooth and self.chance(0.05)
            lines.append("raise KeyError(k)" if raises else self.random.choice(exits))
        return indented(lines)
