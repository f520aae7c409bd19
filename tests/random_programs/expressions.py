"""Random expressions, from templates in which a capital in angle brackets stands for a kind.

I, F: Python's int and float    S: a NumPy scalar      C: a condition    D: a dtype
V: a vector of n elements       M: an n by n matrix    G: any vector     K: a mask of n
X: a position below n           P: positions           Z: a slice        N: I, F or S
A: an axis of M                 R: any matrix          T: an array of three axes

A small letter stands for a variable: i, f, s, v, m, g as above, and
l: a list of NumPy scalars      q: a list of ints      w: a list of vectors
o: None or a vector             u: a vector that may be unbound
d: a dict of a vector and a scalar      e: a list of pairs      r: an array of any rank
h: a list of lists of ints             b: an object with a vector and a count
a: a sum that starts as a Python number, the one place where one meets another kind of number
"""

import copy
import random
import re
import warnings

import numpy as np

LEAVES = {
    "I": "<i> | <i> | <i> | k | n | 0 | 1 | 2 | 3 | -1",
    "F": "<f> | <f> | t | 0.5 | -1.5 | 2.0",
    "S": "<s> | <s> | <v>[<X>] | <v>.sum() | <m>[<X>, <X>]",
    "V": "<v>",
    "M": "<m>",
    "G": "<g> | <g> | <v>[<Z>]",
    "K": "(<v> > 0) | (<v> <= <v>) | (<v> != 1)",
    "C": "(<i> < <I>) | (<s> > 0) | (<v>[<X>] > <F>) | (<i> % 2 == 0) | (k > 1)",
    "X": "0 | -1 | <i> % n | <i> % n | n - 1",
    "P": "np.array([0, -1]) | np.arange(n)[::-1] | np.array([<X>, <X>, <X>])",
    "Z": "1: | :-1 | ::2 | ::-1 | :<i> | <i>: | 1::2",
    "N": "<I> | <F> | <S>",
    "A": "0 | 1",
    "R": "<m> | <m>[<Z>] | <m>[:, <Z>] | <m>[:2] | <m>[:, :3] | <g>[:, None]",
    "T": "(<m>[:, :, None] * <v>[:2]) | (<m>[None, :3] - <v>[:3, None, None]) | <m>[None]",
}

EXACT = {
    "I": """(<I> + <I>) | (<I> - <I>) | (<I> * 2) | (<I> * <I> % 7) | (<I> // 2) | (<I> % 3)
        | (<I> // <I>) | abs(<I>) | min(<I>, <I>) | max(<I>, <I>) | len(<G>) | len(<l>) | len(<w>)
        | int(<S>) | int(<F>) | int(<K>.sum()) | int(np.argmax(<V>)) | (<I> if <C> else <I>)
        | (<I> and <I>) | (<I> or <I>) | <q>[-1] | sum(<q>) | (<I> & <I>) | <G>.shape[0]
        | sum(1 for e in <G>[:9] if e > 0) | round(<F>) | <r>.ndim | <h>[-1][0] | len(<h>[0])
        | <b>.count | <b>.bump(<I>) | max(<q>) | sorted(<q>)[0] | <q>.count(<I>) | (<i> := <I>)
        | (<I>, <I>, <I>)[<i> % 3] | sum(len(e) for e in <h>) | <e>[0][0]""",
    "F": """(<F> + <F>) | (<F> - <I>) | (<F> * <F>) | (<F> / 2) | (<I> / 4) | float(<S>) | (-<F>)
        | abs(<F>) | max(<F>, <F>) | (<F> if <C> else <F>) | (<F> // 1) | (<F> % 2)""",
    "S": """(<S> + <N>) | (<N> - <S>) | (<S> * <N>) | (<S> / 2) | (<S> // 2) | (<S> % 3) | abs(<S>)
        | (-<S>) | <V>[<X>] | <V>[<I>] | <G>[0] | <M>[<X>, <X>] | <M>[<X>][<X>] | <V>.sum()
        | <G>.sum() | <M>.sum() | <V>.max() | <G>.min() | <M>.max() | (<V> @ <V>) | <V>[<K>].sum()
        | <D>(<S>) | <l>[-1] | <l>[0] | (<S> if <C> else <S>) | np.maximum(<S>, <N>) | max(<S>, <S>)
        | np.argmin(<V>) | np.trace(<M>) | (int(np.count_nonzero(<K>)) * <S>) | np.dot(<V>, <V>)
        | (<V> * <V>).sum() | np.sort(<V>)[0] | <M>[<M> > 0].sum() | np.where(<C>, <S>, <S>)[()]
        | <d>["s"] | <e>[-1][1] | <r>.sum() | <R>.sum() | <T>.max() | <R>.argmin()
        | <V>[<X>, ...][()] | (<M> * <V>).sum() | np.abs(<V> - <V>).max() | (<G> * 2).sum()""",
    "V": """(<V> + <V>) | (<V> - <V>) | (<V> * <V>) | (<V> + <N>) | (<N> * <V>) | (<V> / 2)
        | (<V> // 2) | (<V> % 3) | (-<V>) | np.abs(<V>) | (<V> ** 2) | <V>[::-1] | <V>[:]
        | <V>.copy() | <M>[<X>] | <M>[:, <X>] | (<M> @ <V>) | (<V> @ <M>) | <M>.sum(axis=0)
        | <M>.sum(axis=1) | <M>.max(axis=-1) | <M>.argmin(axis=0) | np.where(<K>, <V>, <V>)
        | np.where(<K>, <V>, <N>) | np.maximum(<V>, <V>) | np.clip(<V>, 0, 2) | np.cumsum(<V>)
        | np.sort(<V>) | <V>.astype(<D>) | <V>[np.argsort(<V>, kind="stable")] | np.roll(<V>, <I>)
        | np.zeros(n, <D>) | np.arange(n) | np.full(n, <S>) | np.ones_like(<V>) | <w>[-1] | <w>[0]
        | (<V> if <C> else <V>) | <u> | (<V> if <o> is None else <o>) | (<K> * <V>) | (<V> * 1)
        | np.asarray(<V>) | <M>.ravel()[:n] | np.concatenate([<v>[1:], <v>[:1]])
        | np.array([e + <N> for e in <V>]) | np.floor(<V>) | (<V> + <V>[:1]) | np.diag(<M>).copy()
        | np.sign(<V>) | <d>["v"] | <b>.v | (<V>, <V>)[<i> % 2] | (lambda e: e + <v>)(<V>)
        | (<M> * <M>).sum(axis=<A>) | (<M> - <V>).min(axis=<A>)
        | np.abs(<M> + <V>[:, None]).argmax(axis=<A>) | (<K> @ <M>) | (<V> + <V>[<X>, ...])""",
    "M": """(<M> + <M>) | (<M> * <V>) | (<M> - <V>[:, None]) | (<M> * <N>) | <M>.T | <M>.T
        | <M>[::-1] | <M>[:, ::-1] | <M>.copy() | (<M> @ <M>) | np.outer(<V>, <V>)
        | (<V>[:, None] + <V>) | np.where(<M> > 0, <M>, <V>) | np.cumsum(<M>, axis=0)
        | np.eye(n, dtype=<D>) | <M>.astype(<D>) | <M>.reshape(-1).reshape(n, n)
        | (<M> if <C> else <M>) | (<M> - <M>.max(axis=1, keepdims=True)) | np.sort(<M>, axis=0)""",
    "G": """<V> | <V>[<K>] | <V>[<P>] | <G>[<Z>] | <V>[<I>:<I>] | np.concatenate([<G>, <V>])[-9:]
        | np.append(<G>, <S>)[-9:] | (<G> + <N>) | (<G> * <G>) | np.nonzero(<K>)[0] | np.unique(<G>)
        | np.diff(<G>) | np.sort(<G>)[:2] | <M>[<P>, <X>] | <M>[<K>].sum(axis=1) | <M>.ravel()
        | np.array(<l>, LIST_DTYPE) | np.array(<q>, np.int64) | np.arange(<I> % 5) | np.cumsum(<G>)
        | <M>[<M> > <N>] | np.argsort(<V>, kind="stable")[:2] | np.stack(<w>)[:, 0]
        | <R>.sum(axis=<A>) | <R>.max(axis=<A>) | <R>.argmax(axis=<A>) | <R>[-1]
        | <T>.sum(axis=(0, 2)) | (<R> > 0).any(axis=<A>)""",
    "R": """<M> | <R>.T | (<R> + <N>) | (<R> * <R>[:1]) | (<R> - <R>[:, :1])
        | np.outer(<G>[:4], <V>) | <T>.sum(axis=<A>) | <T>.min(axis=2) | <T>.argmin(axis=<A>)
        | <T>[:, 0] | (<M> @ <M>[:, :2]) | np.concatenate([<M>, <V>[None]])
        | np.stack([<V>, <V>], axis=<A>) | <M>[<P>] | <M>[:, <K>] | np.stack(<w>) | np.abs(<R>)
        | np.lib.stride_tricks.sliding_window_view(<V>, 2) | np.broadcast_to(<V>, (2, n))""",
    "T": """<T>.transpose(2, 0, 1) | (<T> * <N>) | (<T> + <T>[:1])
        | (<R>[:, None] - <R>[:1, :1, None]) | np.stack([<M>, <M>]) | np.maximum(<T>, 0)
        | (<M>[:2, None] * <M>)""",
    "K": "(<V> > <N>) | (<V> == <V>) | (<V> < <V>) | (~<K>) | (<K> & <K>) | (<K> ^ <K>)",
    "C": """(<N> < <N>) | (<N> >= <N>) | (<I> == <I>) | (<I> < <I> <= <I>) | (<C> and <C>)
        | (<C> or <C>) | (not <C>) | <K>.any() | np.all(<K>) | (<o> is None) | (<o> is not None)
        | bool(<l>) | (len(<G>) > 1) | (<I> in <q>) | bool(<S>) | (len(<g>) > 0 and <g>[0] > 0)
        | (<v> is <v>) | (<q> is <h>[0]) | any(e > <I> for e in <q>) | (<q> == <q>)
        | isinstance(<o>, np.ndarray)""",
    "P": "np.nonzero(<K>)[0] | np.argsort(<V>, kind='stable') | (<V>.astype(np.int64) % n)",
}

# Bounded, and with no kink where two equal values may meet.
SMOOTH_LEAVES = LEAVES | {
    "F": "0.37 | -1.21 | 0.83",
    "K": "(<v> > <F>)",
    "C": "(<i> % 2 == 0) | (<s> > <F>) | (<v>[<X>] < <F>) | (<i> < <I>)",
    "N": "<F> | <S>",
}

SMOOTH = {
    "I": "(<I> + <I>) | (<I> % 3) | len(<l>) | int(<K>.sum())",
    "S": """(<S> + <N>) | (<N> - <S>) | (<S> * np.cos(<S>)) | np.tanh(<S>)
        | (<S> / (2 + np.sin(<S>))) | <V>[<X>] | <M>[<X>, <X>] | <V>.mean() | <G>.sum()
        | np.tanh(<V> @ <V>) | <V>[<K>].sum() | <l>[-1] | (<S> if <C> else <S>) | np.trace(<M>)
        | np.log(np.exp(np.sin(<V>)).sum()) | np.prod(np.cos(<V>)) | np.sqrt(1 + <S> ** 2)""",
    "V": """(<V> + <V>) | (<V> - <N>) | (<V> * np.sin(<V>)) | (np.tanh(<S>) * <V>) | np.tanh(<V>)
        | (<V> / (2 + np.cos(<V>))) | <V>[::-1] | <V>.copy() | <M>[<X>] | <M>[:, <X>] | <w>[-1]
        | np.tanh(<M> @ <V>) | <M>.mean(axis=0) | np.where(<K>, <V>, <V>) | (np.cumsum(<V>) / n)
        | np.roll(<V>, <I>) | np.full(n, <S>) | (<V> if <C> else <V>) | np.stack(<w>).mean(axis=0)
        | (<V> if <o> is None else <o>) | np.maximum(<V>, <F>)""",
    "M": """(<M> + <M>) | (<M> * np.cos(<V>)) | (<M> - <V>[:, None]) | <M>.T | <M>[::-1]
        | <M>.copy() | np.tanh(<M> @ <M>) | np.outer(np.sin(<V>), <V>) | np.sin(<M>)""",
    "G": """<V> | <V>[<K>] | <V>[<P>] | <G>[<Z>] | np.concatenate([<G>, <V>])[-9:] | np.sin(<G>)
        | np.array(<l>) | <M>[<P>, <X>] | <M>.ravel()""",
    "K": "(<V> > <F>) | (<K> & <K>) | (~<K>)",
    "C": "(<S> < <F>) | (<C> and <C>) | (<C> or <C>) | (not <C>) | <K>.any() | (<o> is None)",
}


def alternatives(templates):
    return [template.strip() for template in re.split(r"\s\|\s", templates)]


class Expressions:
    """Fills templates in. `sample` has a value for each variable, on which to try a new text."""

    def __init__(self, seed, smooth):
        self.random = random.Random(seed)
        self.leaves, self.branches = (SMOOTH_LEAVES, SMOOTH) if smooth else (LEAVES, EXACT)
        self.variables = {}
        self.dtypes = []
        self.counting = []  # the variables of the enclosing loops over positions
        self.offsets = ["", " - 1"] if smooth else [""] * 12 + [" - 1"] * 4 + [" + 1", " * 2"]
        self.sample = {"np": np}

    def chance(self, probability):
        return self.random.random() < probability

    def fill(self, template, depth):
        return re.sub(r"<(\w)>", lambda match: self.expand(match[1], depth), template)

    def expand(self, kind, depth):
        if kind.islower():
            return self.random.choice(self.variables[kind])
        if kind == "X" and self.counting and self.chance(0.7):
            return self.random.choice(self.counting) + self.random.choice(self.offsets)
        if kind == "D":
            return self.random.choice(self.dtypes)
        if kind in self.branches and depth > 0 and self.chance(0.7):
            return self.fill(self.random.choice(alternatives(self.branches[kind])), depth - 1)
        return self.fill(self.random.choice(alternatives(self.leaves[kind])), depth)

    def attempt(self, statement):
        """The variables after the statement ran on the sample; None if it failed."""
        names = {"np": np}
        for name in set(re.findall(r"\w+", statement)) & self.sample.keys() - {"np"}:
            names[name] = copy.deepcopy(self.sample[name])
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                exec(statement, names)  # noqa: S102
        except (ArithmeticError, AssertionError, LookupError, TypeError, ValueError):
            return None
        return names

    def working(self, templates, depth=2):
        """Fill one of the statements in, nearly always so that it runs on the sample."""
        while True:
            statement = self.fill(self.random.choice(templates), depth)
            if ":=" in statement and re.search(r"for e in|lambda", statement):
                continue  # not every place there allows one
            if self.attempt(statement) is not None or self.chance(0.03):
                return statement

    def expression(self, kind, depth=2):
        return self.working([f"<{kind}>"], depth)
