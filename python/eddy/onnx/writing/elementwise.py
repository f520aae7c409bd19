"""Elementwise ops. Runtimes lack many for small integers, so those are computed as int64."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from eddy.onnx.writing.graph import RULES, Graph, Site, Term, writes
from eddy.staging import BOOL, INT

UINT = np.dtype(np.uint64)

_FOR_BOOLS = {"add": "Or", "maximum": "Or", "bitwise_or": "Or", "bitwise_xor": "Xor"}
_FOR_BOOLS |= {"multiply": "And", "minimum": "And", "bitwise_and": "And", "invert": "Not"}
_ARITHMETIC = {"add": "Add", "subtract": "Sub", "multiply": "Mul", "negative": "Neg"}
_FOR_INTEGERS = _ARITHMETIC | {"invert": "BitwiseNot", "bitwise_and": "BitwiseAnd"}
_FOR_INTEGERS |= {"bitwise_or": "BitwiseOr", "bitwise_xor": "BitwiseXor"}
_FOR_FLOATS = _ARITHMETIC | {"divide": "Div", "power": "Pow", "absolute": "Abs", "rint": "Round"}
_FOR_FLOATS |= {"maximum": "Max", "minimum": "Min", "isnan": "IsNaN", "isinf": "IsInf"}
_FOR_FLOATS |= {op: op.title() for op in ("floor", "ceil", "sqrt", "exp", "log")}
_FOR_FLOATS |= {op: op.title() for op in ("sin", "cos", "tanh")}
# onnxruntime has these for float32 alone.
_FOR_SINGLES = _FOR_FLOATS | {op: op.title() for op in ["tan", "sinh", "cosh", "erf"]}
_FOR_SINGLES |= {f"arc{op}": f"A{op}" for op in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]}
_COMPARISONS = {"equal": "Equal", "less": "Less", "less_equal": "LessOrEqual"}
_COMPARISONS |= {"greater": "Greater", "greater_equal": "GreaterOrEqual"}


def widened(graph: Graph, x: Term) -> Term:
    """Return the same bits, as far as wrapping arithmetic can tell, in a dtype that is common."""
    return x if x.dtype.kind == "f" else graph.cast(x, INT)


def ordered(graph: Graph, x: Term) -> Term:
    """As `widened`, but the order is kept. For uint64 it is its own inverse."""
    wide = widened(graph, x)
    return graph.op("BitwiseXor", wide, np.iinfo(INT).min) if x.dtype == UINT else wide


def where(graph: Graph, condition: Term, a: Term, b: Term) -> Term:
    wide = widened(graph, a), widened(graph, b)
    return graph.cast(graph.op("Where", condition, *wide, dtype=wide[0].dtype), a.dtype)


def _direct(op: str, graph: Graph, site: Site, *inputs: Term) -> Term | None:
    dtype = inputs[0].dtype
    if dtype.kind == "f":
        name = (_FOR_SINGLES if dtype.itemsize == 4 else _FOR_FLOATS).get(op)
        return graph.op(name, *inputs, dtype=site.dtype) if name else None
    if dtype == BOOL and op in _FOR_BOOLS:
        return graph.op(_FOR_BOOLS[op], *inputs)
    if op in _FOR_INTEGERS:
        wide = (widened(graph, x) for x in inputs)
        return graph.cast(graph.op(_FOR_INTEGERS[op], *wide), dtype)
    return None


def _compare(name: str, graph: Graph, _: Site, a: Term, b: Term) -> Term:
    return graph.op(name, ordered(graph, a), ordered(graph, b), dtype=BOOL)


for _op in _FOR_BOOLS | _FOR_INTEGERS | _FOR_SINGLES:
    RULES[_op] = functools.partial(_direct, _op)
for _op, _name in _COMPARISONS.items():
    RULES[_op] = functools.partial(_compare, _name)


@writes("not_equal")
def _differs(graph: Graph, site: Site, a: Term, b: Term) -> Term:
    return graph.op("Not", _compare("Equal", graph, site, a, b))


@writes("select")
def _select(graph: Graph, _: Site, condition: Term, a: Term, b: Term) -> Term:
    return where(graph, condition, a, b)


@writes("cast")
def _cast(graph: Graph, site: Site, x: Term) -> Term:
    is_narrow = x.dtype.kind == "f" and site.dtype.kind in "iu" and site.dtype.itemsize < 8
    return graph.cast(graph.cast(x, INT) if is_narrow else x, site.dtype)


def _divided(graph: Graph, a: Term, b: Term) -> tuple[Term, Term]:
    """Return the quotient of integers, towards zero, and what is left. Both are 0 where b is."""
    wide = UINT if a.dtype == UINT else INT
    a, b, zero, one = (
        graph.cast(a, wide),
        graph.cast(b, wide),
        *(graph.constant(n, wide) for n in (0, 1)),
    )
    is_zero = graph.op("Equal", b, zero, dtype=BOOL)
    if wide == INT:  # the least integer over -1 would trap
        flips = graph.op("Equal", b, -1, dtype=BOOL)
        a, b = where(graph, flips, graph.op("Neg", a), a), where(graph, flips, one, b)
    a, b = where(graph, is_zero, zero, a), where(graph, is_zero, one, b)
    quotient = graph.op("Div", a, b)
    return quotient, graph.op("Sub", a, graph.op("Mul", quotient, b))


@writes("fmod")
def _fmod(graph: Graph, site: Site, a: Term, b: Term) -> Term:
    if site.dtype.kind == "f":
        return graph.op("Mod", a, b, fmod=1)
    return graph.cast(_divided(graph, a, b)[1], site.dtype)


@writes("floor_divide")
def _floor_divide(graph: Graph, site: Site, a: Term, b: Term) -> Term | None:
    if site.dtype.kind == "f":
        return None
    quotient, left = _divided(graph, a, b)
    if site.dtype.kind == "i":
        signs = graph.op("BitwiseXor", left, widened(graph, b))
        is_inexact, differ = graph.cast(left, BOOL), graph.op("Less", signs, 0, dtype=BOOL)
        quotient = graph.op("Sub", quotient, graph.cast(graph.op("And", is_inexact, differ), INT))
    return graph.cast(quotient, site.dtype)


def _shift(direction: str, graph: Graph, site: Site, x: Term, by: Term) -> Term:
    """BitShift takes unsigned integers, and fewer places than they have."""
    x, by = widened(graph, x), graph.cast(widened(graph, by), UINT)
    fill = graph.constant(0, INT)
    if direction == "RIGHT" and site.dtype.kind == "i":
        fill = graph.op("Neg", graph.cast(graph.op("Less", x, 0, dtype=BOOL), INT))
    bits: Any = graph.cast(graph.op("BitwiseXor", x, fill), UINT)
    bits = graph.cast(graph.op("BitShift", bits, graph.op("Mod", by, 64), direction=direction), INT)
    bits = where(graph, graph.op("Less", by, 64, dtype=BOOL), bits, graph.constant(0, INT))
    return graph.cast(graph.op("BitwiseXor", bits, fill), site.dtype)


RULES["left_shift"] = functools.partial(_shift, "LEFT")
RULES["right_shift"] = functools.partial(_shift, "RIGHT")
