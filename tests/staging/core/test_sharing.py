"""Random programs that share and change lists, dicts and instances under run-time control flow.

As a script, with tests/ on PYTHONPATH, this takes FIRST and COUNT and tries more seeds.
"""

import collections
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import eddy
from programs import agrees, import_file

HEADER = """\
import copy

class Cell:
    def __init__(self, v):
        self.v = v

def bump(cell, by):
    if by % 2:
        cell.v += by
        return cell
    return Cell(by)

def run(n, m, outer, given):
    t, log, cells = 0, [], []
    l0, l1, d0, d1, c0, c1 = [1], [2, 3], {"v": 4}, {"v": 5}, Cell(6), Cell(7)
    hold = Cell((l0, d0, c0))
    def add(k):
        nonlocal t
        t += k
        return t % 5
"""
# L, D and C stand for a list, a dict and an instance; E for a number and ? for a condition.
NUMBERS = ["n", "m", "t % 7", "1", "len(L)", "L[0]", "L[-1]", "D['v']", "C.v", "outer.v", "add(m)"]
CONDITIONS = ["E % 2", "E > E", "L is L", "C is C", "D is D", "E % 3 == 0 or E > 4", "E in L"]
STATEMENTS = [
    *("L = L", "L = [E]", "L = L[:]", "L = L + [E]", "L = L if ? else L", "l0, l1 = l1, l0"),
    *("L.append(E)", "L[0] = E", "L[E % 2 - 1] += 1", "L += [E]", "L.reverse()", "log.append(L)"),
    *("D = D", "D = {'v': E}", "D = dict(D)", "D = D if ? else D", "D['v'] = E", "D['v'] += 1"),
    *("C = C", "C = Cell(E)", "C = copy.copy(C)", "C = bump(C, E)", "C.v = E", "C.v += 1"),
    *("c0, c1 = c1, c0", "cells.append(C)", "C = cells[-1] if cells else C", "t += E"),
    *("hold.v = (L, D, C)", "L, D, C = hold.v", "hold = Cell((L, D, C))", "hold.v[1]['v'] += 1"),
    *("outer.v = E", "outer.v += 1", "C = outer", "L = given", "given.append(E)", "t //= E % 9"),
]
RESULT = "return t, l0, l1, d0['v'], d1['v'], c0.v, c1.v, hold.v[0], hold.v[1]['v'], hold.v[2].v"


def filled(rng, template):
    def expand(word):
        if word in "LDC":
            return f"{word.lower()}{rng.randrange(2)}"
        return f"({filled(rng, rng.choice(NUMBERS if word == 'E' else CONDITIONS))})"

    marked = template.replace("Cell", "\0")
    return "".join(expand(c) if c in "LDCE?" else c for c in marked).replace("\0", "Cell")


def block(rng, statements, depth, in_loop):
    lines = []
    for _ in range(rng.randint(1, 3) + 2 * (not depth)):
        kind = rng.random() if depth < 3 else 1
        if kind < 0.2:
            lines += [filled(rng, "if ?:"), *block(rng, statements, depth + 1, in_loop)]
            lines += ["else:", *block(rng, statements, depth + 1, in_loop)] * (kind < 0.08)
        elif kind < 0.35:
            trips = rng.choice(["range(n)", "range(m % 3)", "(0, 1)"])
            lines += [f"for _ in {trips}:", *block(rng, statements, depth + 1, True)]
        elif kind < 0.4:
            leave = rng.choice(["break", "continue"]) if in_loop else RESULT
            lines += [filled(rng, "if ?:"), f"    {leave}"]
        else:
            lines.append(filled(rng, rng.choice(statements)))
    return [f"    {line}" for line in lines]


def source(seed):
    rng = random.Random(seed)
    lines = block(rng, rng.sample(STATEMENTS, 10), 0, False)
    return "\n".join([HEADER, *lines, f"    {RESULT}, log, [cell.v for cell in cells]\n"])


def verdict(seed, folder):
    path = folder / f"sharing_{seed}.py"
    path.write_text(source(seed))
    module = import_file(path)
    calls = [(n, m, module.Cell(m), [n, 1]) for n, m in ((0, 1), (1, 2), (2, 5), (3, 4), (3, 0))]
    try:
        agrees(eddy.jit(module.run, engine="vm"), module.run, calls)
    except eddy.TranslationError as error:
        if error.filename != str(path) or "cannot compile this line" in error.message:
            raise
        return error.message
    return "same"


@pytest.mark.parametrize("seed", [*range(30), 148, 1151])
def test_same_as_python(seed, tmp_path):
    assert verdict(seed, tmp_path) == "same"


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    verdicts = collections.Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(first, first + count):
            try:
                verdicts[verdict(number, Path(scratch))] += 1
            except Exception as failure:  # noqa: BLE001
                print(number, " ".join(repr(failure).split())[:150], flush=True)
    print(*(f"{total} {text}" for text, total in verdicts.most_common()), sep="\n")


@pytest.mark.parametrize("order", ["C", "F"])
def test_returned_reshapes_share_memory_as_numpys_do(order):
    def flattened(a):
        doubled = a * 2
        return doubled, doubled.reshape(-1)

    a = np.ones((3, 4), order=order)
    assert np.shares_memory(*eddy.jit(flattened, engine="vm")(a)) == (order == "C")
