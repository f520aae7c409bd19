"""Random `try` and `with` statements, around statements that fail on some inputs."""

from random_programs.expressions import alternatives
from random_programs.statements import Statements, indented

DEFINITIONS = {
    "contextlib": "import contextlib",
    "Rejected": """class Rejected(Exception):
    def __init__(self, step, values):
        super().__init__(step)
        self.values = values
class Diverged(Rejected, ArithmeticError):
    pass
def checked(step, values):
    if step % 3 == 2:
        raise Diverged(step, values)
    if step % 3 == 0:
        raise Rejected(step + 1, values[::-1])
    return step""",
    "Reversed": """class Reversed:
    def __init__(self, values, swallows):
        self.values, self.swallows = values, swallows
    def __enter__(self):
        self.values[:] = self.values[::-1].copy()
        return self.values
    def __exit__(self, cls, error, traceback):
        self.values[0] = self.values[-1]
        return cls is not None and self.swallows and issubclass(cls, (LookupError, ValueError))""",
    "logged": """@contextlib.contextmanager
def logged(log, mark):
    log.append(mark)
    try:
        yield len(log)
    except (IndexError, ZeroDivisionError):
        log.append(-1)
    finally:
        log[0] += 1""",
}
NEEDS = {"Diverged": "Rejected", "checked": "Rejected", "logged": "contextlib"}

# By the class that they raise. In a smooth program, whether they do depends on no close comparison.
SMOOTH_FAILING = {
    "IndexError": """<s> = <v>[<i> + 2] | <v>[<i> * 2] = <S> | <v> = <m>[<i> + 1] | <s> = <l>[<i>]
        | <v>[np.array([0, <i> + 1])] = <S> | for j in range(n + <i> % 2): <v>[j] += <s>
        | for j in range(n): <v>[j] = <v>[j + <i> % 2] * 0.5 | <v> = <w>[<i>]""",
    "ZeroDivisionError": "<i> = <I> // (<i> % 2) | <s> = <S> * (1 / (<i> % 3))",
    "ValueError": "<v> += <g> | <g> = <G> + <G> | <v>[<i>:] = <v>[1:] | <s> = <v>[<i>:] @ <v>[1:]",
    "np.linalg.LinAlgError": """<s> = <S> * np.linalg.cholesky(np.eye(2) * (<i> % 3 - 1))[0, 0]
        | <v> = np.linalg.solve(np.eye(n) * (<i> % 2), <v>)""",
    "AssertionError": "assert <C>",
    "Rejected": "if <C>: raise Rejected(<I>, <V>) | <i> = checked(<I>, <v>)",
}
FAILING = SMOOTH_FAILING | {
    "IndexError": f"""{SMOOTH_FAILING["IndexError"]} | <i> = <q>.pop() | <s> = <l>.pop()
        | <q>[<i>] = <I> | <v>[0], <v>[<i> + 1] = <N>, <N> | <i>, <v>[<i> + 2] = <I>, <N>
        | <g> = <v>[<P> + <i>] | np.add.at(<v>, <P> + 1, 1) | <i>, <s> = <e>.pop(<i>)
        | <q>.extend(<q>[e] for e in (0, 1, 2)) | <m>[<i>, <i> + 1] += 1 | <h>[<i>].append(<I>)""",
    "ValueError": f"""{SMOOTH_FAILING["ValueError"]} | <s> = <v>[<K>].max() | <i>, <i> = <q>
        | <f> = math.sqrt(<F>) | <q>.remove(<I>) | <r> = <G>.reshape(2, -1)
        | <g> = np.zeros(<i> % 5 - 1) | <v>[<K>] = <g> | <v> = <v> + <v> * <g>
        | if <C>: raise ValueError(<I>)""",
    "KeyError": "<i> = {0: 3, 1: 2}[<i>] | if <C>: raise KeyError(<I>)",
    "NameError": "<v> = <u>",
    "TypeError": "<o>[0] = 1 | <s> = <o>[-1]",
}
BASES = {
    "IndexError": "LookupError",
    "KeyError": "LookupError",
    "ZeroDivisionError": "ArithmeticError",
    "np.linalg.LinAlgError": "ValueError",
    "Rejected": "Diverged",
}

# The wording of eddy's own messages may differ, so only those of the program's classes are read.
READING = """<i> = error.args[0] | <v> = error.values | error.values[0] = <S>
    | <i> += isinstance(error, Diverged)"""
TESTING = "<i> += isinstance(error, (LookupError, Rejected)) | <i> += type(error) is ValueError"
RAISING = """raise | raise | raise error | raise Rejected(<I>, <v>) from error
    | raise KeyError(<I>) from None | if <C>: raise"""
MANAGERS = """with contextlib.suppress(CLASSES): | with contextlib.suppress(CLASSES):
    | with Reversed(<v>, <C>): | with Reversed(<v>, True) as <v>: | with logged(<q>, <I>) as <i>:
    | with logged(<q>, <I>), Reversed(<v>, False):"""


class Handlers(Statements):
    def __init__(self, seed, theme, smooth):
        super().__init__(seed, theme, smooth)
        self.failing = SMOOTH_FAILING if smooth else FAILING
        self.raised = []  # for each enclosing try, the classes that its body may raise

    def one_of(self, templates, depth=1):
        return self.fill(self.random.choice(alternatives(templates)), depth)

    def failure(self):
        (cls,) = self.random.choices(list(self.failing), list(map(len, self.failing.values())))
        for raised in self.raised:
            raised.append(cls)
        return [self.one_of(self.failing[cls])]

    def protected(self, depth, exits):
        """Return a block with a failure amid other statements, and the classes that it raises."""
        self.raised.append([])
        lines = self.block(depth, exits) if self.chance(0.7) else []
        if not self.raised[-1] or self.chance(0.5):
            lines += indented(self.failure())
        if self.chance(0.7):
            lines += self.block(0, exits, may_exit=True)
        return lines, self.raised.pop()

    def classes(self, raised):
        chosen = self.random.choices(raised, k=self.random.choice([1, 1, 2, 3]))
        named = (BASES.get(cls, cls) if self.chance(0.25) else cls for cls in chosen)
        return list(dict.fromkeys(named))

    def clause(self, classes, depth, exits):
        lines = []
        if self.chance(0.4):
            lines.append(self.one_of(READING if classes == ["Rejected"] else TESTING, 0))
        lines = [*indented(lines), *self.block(depth, exits, may_exit=True)]
        if not self.smooth and self.chance(0.12):
            lines.append(f"    {self.one_of(RAISING, 0)}")
        name = " as error" * any("error" in line for line in lines)
        return [f"except ({', '.join(classes)}){name}:", *lines]

    def attempt_statement(self, depth, exits):
        body, raised = self.protected(depth, exits)
        lines, inner = ["try:", *body], depth if self.chance(0.3) else 0
        clauses = [self.classes(raised) for _ in range(self.random.choice([0, 1, 1, 1, 2]))]
        if self.smooth or self.chance(0.5):
            clauses.append(["Exception"])
        for classes in clauses:
            lines += self.clause(classes, inner, exits)
        if clauses and self.chance(0.25):
            lines += ["else:", *self.block(inner, exits, may_exit=True)]
        if not clauses or self.chance(0.25):
            lines += ["finally:", *self.block(inner, exits, may_exit=self.chance(0.3))]
        return lines

    def with_statement(self, depth, exits):
        body, raised = self.protected(depth, exits)
        if self.smooth:
            return ["with contextlib.suppress(Exception):", *body]
        return [self.one_of(MANAGERS).replace("CLASSES", ", ".join(self.classes(raised))), *body]

    def statement(self, depth, exits):
        if self.theme.tries and depth > 0 and self.chance(self.theme.tries):
            make = self.with_statement if self.chance(0.2) else self.attempt_statement
            return make(depth - 1, exits)
        if self.raised and self.chance(0.2):
            return self.failure()
        return super().statement(depth, exits)
