"""Finds what the promise lets differ, by running plain Python with noise in just those places.

Noise goes into sums and products that round, into elementary functions, and into the choice between
0.0 and -0.0 that sorting or a greatest element leaves open. So it does into the parts of a complex
matrix product that is not finite, which vary with NumPy's BLAS. All else has to be exact.
"""

import ast
import operator

import numpy as np

from random_programs.outcomes import compiled_functions, outcomes

ULPS = 16
SUMS = {"sum", "cumsum", "trace", "dot", "matmul"}  # exact in any order, on short fractions
ROUNDED = {"mean", "prod"}
ELEMENTARY = {"sin", "cos", "tanh", "exp", "log"}
TIED = {"max", "min", "sort", "unique"}
TOTALS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul"}


def is_float(value):
    is_number = isinstance(value, (float, complex, np.generic, np.ndarray))
    return is_number and np.result_type(value).kind in "fc"


def magnitude(value):
    return np.abs(np.asarray(value, complex if np.iscomplexobj(value) else float))


def is_exact(operands, bound, dtype):
    """Whether every partial sum of products fits the significand."""
    bits = np.finfo(dtype).nmant
    parts = (part(operand) for operand in operands for part in (np.real, np.imag))
    scaled = (np.ldexp(magnitude(part), bits // 4) for part in parts)
    is_short = not any(np.any(each > np.floor(each)) for each in scaled)
    return is_short and not np.any(bound >= 2.0 ** (bits // 2))


def overflows(value):
    if type(value) is list:
        return any(map(overflows, value))
    return type(value) is int and not -(2**63) <= value < 2**63


def has_both_zeros(value):
    is_real = is_float(value) and not np.iscomplexobj(value)
    return is_real and len(set(np.signbit(np.extract(value == 0, value)))) == 2


def replaced(value, mask, new):
    """An array changes in place, so that it keeps its layout."""
    if isinstance(value, np.ndarray):
        np.copyto(value, new, where=mask)
        return value
    return type(value)(new) if mask else value


class Noise:
    def __init__(self, empty_dtype):
        self.empty_dtype = empty_dtype
        self.rng = np.random.default_rng(0)
        self.overflowed = False

    def watch(self, value):
        self.overflowed |= overflows(value)
        return value

    def shaken(self, value, bound):
        step = np.finfo(np.result_type(value)).eps * ULPS * np.where(bound < np.inf, bound, 0)
        shift = step * self.rng.uniform(-1, 1, np.shape(value))
        if np.iscomplexobj(value):
            shift = shift + 1j * step * self.rng.uniform(-1, 1, np.shape(value))
        return replaced(value, step > 0, value + shift)

    def method(self, name, owner, *args, **kwargs):
        operands = args if owner is np else (owner, *args)
        is_tied = name in TIED and has_both_zeros(operands[0])
        result = getattr(owner, name)(*args, **kwargs)
        if is_tied:
            chosen = owner if result is None else result
            chosen = replaced(chosen, chosen == 0, self.rng.choice([0.0, -0.0], np.shape(chosen)))
            return None if result is None else chosen
        if name in TIED or not is_float(result):
            return result
        if name in ELEMENTARY:
            return self.shaken(result, magnitude(result))
        if name in ("dot", "matmul") and np.iscomplexobj(result):
            other = complex(*self.rng.choice([np.inf, -np.inf, np.nan], 2))
            result = replaced(result, ~np.isfinite(result), other)
        bound = getattr(np, name)(*map(magnitude, operands), **kwargs)
        is_fixed = name in SUMS and is_exact(operands, bound, result.dtype)
        return result if is_fixed else self.shaken(result, bound)

    def total(self, name, left, right):
        result = getattr(operator, name)(left, right)
        if isinstance(result, np.ndarray) or not is_float(result):
            return result
        bound = magnitude(result) if "mul" in name else magnitude(left) + magnitude(right)
        is_fixed = is_exact((left, right), bound, np.result_type(result))
        return result if is_fixed else self.shaken(result, bound)

    def product(self, left, right):
        """NumPy fuses the multiply-adds of a complex product, on some processors."""
        result = left * right
        if not is_float(result) or not np.iscomplexobj(result):
            return result
        bound = magnitude(result)
        is_fixed = is_exact((left, right), bound, np.result_type(result))
        return result if is_fixed else self.shaken(result, bound)

    def array(self, items):
        return np.array(items, self.empty_dtype if type(items) is list and not items else None)

    def sum(self, items):
        result = 0
        for item in items:
            result = self.total("add", result, item)
        return result


def noisy(method, *args, keywords=()):
    function = ast.Attribute(ast.Name("noise", ast.Load()), method, ast.Load())
    nodes = [ast.Constant(arg) if isinstance(arg, str) else arg for arg in args]
    return ast.Call(function, nodes, list(keywords))


def reads(node, name):
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    return sum(each.id == name and isinstance(each.ctx, ast.Load) for each in names)


def mark_running_totals(loop):
    """`s += e` and `s = s + e`, where the loop reads `s` nowhere else."""
    updates = {}
    for node in ast.walk(loop):
        match node:
            case ast.AugAssign(ast.Name(name), op) if type(op) in TOTALS:
                updates.setdefault(name, []).append(node)
            case ast.Assign([ast.Name(name)], ast.BinOp(left, op, right)) if type(op) in TOTALS:
                if name in (getattr(left, "id", ""), getattr(right, "id", "")):
                    updates.setdefault(name, []).append(node.value)
    for name, nodes in updates.items():
        if reads(loop, name) == sum(isinstance(node, ast.BinOp) for node in nodes):
            for node in nodes:
                node.is_total = True


class Instrumenter(ast.NodeTransformer):
    def visit(self, node):
        if isinstance(node, (ast.For, ast.While)):
            mark_running_totals(node)
        match node := self.generic_visit(node):
            case ast.AugAssign(ast.Name(name) as target, op, value):
                old = ast.Name(name, ast.Load())
                if hasattr(node, "is_total"):
                    total = noisy("total", f"i{TOTALS[type(op)]}", old, value)
                    node = ast.Assign([target], total)
                return [node, ast.Expr(noisy("watch", old))]
            case ast.BinOp(left, ast.MatMult(), right):
                return noisy("method", "matmul", ast.Name("np", ast.Load()), left, right)
            case ast.BinOp(left, op, right, is_total=True):
                node = noisy("total", TOTALS[type(op)], left, right)
            case ast.BinOp(left, ast.Mult(), right):
                node = noisy("product", left, right)
            case ast.Call(ast.Attribute(owner, name), args, keywords) if (
                name in SUMS | ROUNDED | ELEMENTARY | TIED
            ):
                node = noisy("method", name, owner, *args, keywords=keywords)
            case ast.Call(ast.Attribute(ast.Name("np"), "array"), [items], []):
                node = noisy("array", items)
            case ast.Call(ast.Name("sum"), [items]):
                node = noisy("sum", items)
        is_computed = isinstance(node, (ast.BinOp, ast.UnaryOp, ast.Call))
        return noisy("watch", node) if is_computed else node


def noisy_runs(source, count, empty_dtype=None):
    """Yield, for each run, the outcome of each call and whether an int has left 64 bits by then.

    `np.array` gives an empty list the `empty_dtype`.
    """
    tree = ast.parse(source)
    for function in compiled_functions(tree):
        Instrumenter().visit(function)
    code, noise = compile(ast.fix_missing_locations(tree), "<noisy>", "exec"), Noise(empty_dtype)
    for _ in range(count):
        names, noise.overflowed = {"noise": noise}, False
        exec(code, names)  # noqa: S102
        yield [(outcome, noise.overflowed) for outcome in outcomes(names, names["f"])]
