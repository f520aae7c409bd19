"""Random expressions: fills in the templates of grammar.py and of a theme."""

import copy
import functools
import random
import re
import types
import warnings

from random_programs import grammar
from random_programs.arrays import LAYOUTS

DTYPES = [f"np.{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
DTYPES += ["np.bool_", "np.float32", "np.float64"]
USUAL_DTYPES = ["np.float64"] * 6 + ["np.float32"] * 4 + ["np.int64"] * 2


@functools.cache
def alternatives(templates):
    return [each.strip() for each in re.split(r"\s\|\s", templates) if each.strip()]


def words(text):
    return set(re.findall(r"\w+", text))


@functools.cache
def without(templates, kinds):
    """The alternatives that mention none of these kinds, as `<set>`, `<SET>` or `set0`."""
    return [
        each
        for each in alternatives(templates)
        if kinds.isdisjoint(re.findall(r"[a-z]+(?=[>\d])", each.lower()))
    ]


class Expressions:
    """`sample` has a value for each variable, on which to try a new text."""

    def __init__(self, seed, theme, smooth):
        self.random, self.theme, self.smooth = random.Random(seed), theme, smooth
        self.leaves = grammar.SMOOTH_LEAVES if smooth else grammar.LEAVES
        self.branches = grammar.SMOOTH_BRANCHES if smooth else grammar.BRANCHES
        self.dtypes = self.random.choices(
            [*DTYPES, *USUAL_DTYPES, *theme.dtypes], k=self.random.randint(1, 3)
        )
        self.values = self.random.choices(["short", "arbitrary", "extreme"], [4, 5, 1])[0]
        if smooth:
            self.dtypes, self.values = ["np.float64"], "smooth"
        self.variables = {}
        self.left_out = frozenset()  # kinds of the theme's variables
        self.counting = []  # the variables of the enclosing loops over positions
        self.offsets = ["", " - 1"] if smooth else [""] * 12 + [" - 1"] * 4 + [" + 1", " * 2"]
        self.sample = {}

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, common, themed):
        """One of the theme's templates, or else of the common ones."""
        own = without(themed or "", self.left_out)
        is_themed = own and (not common or self.chance(self.theme.share))
        return self.random.choice(own if is_themed else alternatives(common))

    def fill(self, template, depth=0):
        return re.sub(r"<(\w+)>", lambda match: self.expand(match[1], depth), template)

    def literal(self, kind):
        match kind:
            case "D":
                return self.random.choice(self.dtypes)
            case "ANYDTYPE":
                return self.random.choice(DTYPES)
            case "LAYOUT":
                return repr(self.random.choice(["C", "C", *LAYOUTS]))
            case "VALUES":
                return repr(self.values)
            case "SEED":
                return str(self.random.randrange(1000))
            case "SMALL":
                return str(self.random.randint(-1, 4))
            case "FLOAT" if self.values in ("short", "extreme"):
                return str(self.random.randint(-6, 6) / 2)
            case "FLOAT":
                return str(round(self.random.uniform(-1.5, 1.5), 5))
        return None

    def expand(self, kind, depth):
        if kind.islower():
            return self.random.choice(self.variables[kind])
        if kind == "X" and self.counting and self.chance(0.7):
            return self.random.choice(self.counting) + self.random.choice(self.offsets)
        if text := self.literal(kind):
            return text
        branches = self.branches.get(kind), self.theme.branches.get(kind)
        if any(branches) and depth > 0 and self.chance(0.7):
            return self.fill(self.pick(*branches), depth - 1)
        return self.fill(self.pick(self.leaves.get(kind), self.theme.leaves.get(kind)), depth)

    def attempt(self, statement):
        """The variables after the statement ran on the sample; None if it failed."""
        names = {"print": id}
        for name in words(statement) & self.sample.keys():
            value = self.sample[name]
            names[name] = value if isinstance(value, types.ModuleType) else copy.deepcopy(value)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                exec(statement, names)  # noqa: S102
        except (
            ArithmeticError,
            AssertionError,
            AttributeError,
            LookupError,
            TypeError,
            ValueError,
        ):
            return None
        return names

    def working(self, common, themed="", depth=2, suffix=""):
        """Fill one of the statements in, nearly always so that it runs on the sample."""
        while True:
            statement = self.fill(self.pick(common, themed), depth)
            if ":=" in statement and re.search(r"for e in|lambda", statement):
                continue  # not every place there allows one
            if self.attempt(statement + suffix) is not None or self.chance(0.03):
                return statement

    def expression(self, kind, depth=2):
        return self.working(f"<{kind}>", depth=depth)
