"""The templates that all programs draw from. A capital in angle brackets stands for an expression.

I, F: Python's int and float    S: a NumPy scalar      C: a condition    D: a dtype
V: a vector of n elements       M: an n by n matrix    G: any vector     K: a mask of n
X: a position below n           P: positions           Z: a slice        N: I, F or S
A: an axis of M                 R: any matrix          T: an array of three axes

A small letter stands for a variable: i, f, s, v, m, g as above, and
l: a list of NumPy scalars      q: a list of ints      w: a list of vectors
o: None or a vector             u: a vector that may be unbound
d: a dict of a vector and a scalar      e: a list of pairs      r: an array of any rank
h: a list of lists of ints             b: an object with a vector and a count
a: a sum that starts as a Python number

themes.py adds kinds of both sorts.
"""

LEAVES = {
    "I": "<i> | <i> | <i> | k | n | 0 | 1 | 2 | 3 | -1",
    "F": "<f> | <f> | t | t | 0.5 | -1.5 | 2.0 | 0.1",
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

BRANCHES = {
    "I": """(<I> + <I>) | (<I> - <I>) | (<I> * 2) | (<I> * <I> % 7) | (<I> // 2) | (<I> % 3)
        | (<I> // <I>) | abs(<I>) | min(<I>, <I>) | max(<I>, <I>) | len(<G>) | len(<l>) | len(<w>)
        | int(<S>) | int(<F>) | int(<K>.sum()) | int(np.argmax(<V>)) | (<I> if <C> else <I>)
        | (<I> and <I>) | (<I> or <I>) | <q>[-1] | sum(<q>) | (<I> & <I>) | <G>.shape[0]
        | sum(1 for e in <G>[:9] if e > 0) | round(<F>) | <r>.ndim | <h>[-1][0] | len(<h>[0])
        | <b>.count | <b>.bump(<I>) | max(<q>) | sorted(<q>)[0] | <q>.count(<I>) | (<i> := <I>)
        | (<I>, <I>, <I>)[<i> % 3] | sum(len(e) for e in <h>) | <e>[0][0]""",
    "F": """(<F> + <F>) | (<F> - <I>) | (<F> * <F>) | (<F> / 2) | (<I> / 4) | float(<S>) | (-<F>)
        | abs(<F>) | max(<F>, <F>) | (<F> if <C> else <F>) | (<F> // 1) | (<F> % 2)
        | (<F> / <F>) | (<F> * <F> - <F>) | math.sqrt(abs(<F>))""",
    "S": """(<S> + <N>) | (<N> - <S>) | (<S> * <N>) | (<S> / 2) | (<S> // 2) | (<S> % 3) | abs(<S>)
        | (-<S>) | <V>[<X>] | <V>[<I>] | <G>[0] | <M>[<X>, <X>] | <M>[<X>][<X>] | <V>.sum()
        | <G>.sum() | <M>.sum() | <V>.max() | <G>.min() | <M>.max() | (<V> @ <V>) | <V>[<K>].sum()
        | <D>(<S>) | <l>[-1] | <l>[0] | (<S> if <C> else <S>) | np.maximum(<S>, <N>) | max(<S>, <S>)
        | np.argmin(<V>) | np.trace(<M>) | (int(np.count_nonzero(<K>)) * <S>) | np.dot(<V>, <V>)
        | (<V> * <V>).sum() | np.sort(<V>)[0] | <M>[<M> > 0].sum() | np.where(<C>, <S>, <S>)[()]
        | <d>["s"] | <e>[-1][1] | <r>.sum() | <R>.sum() | <T>.max() | <R>.argmin()
        | <V>[<X>, ...][()] | (<M> * <V>).sum() | np.abs(<V> - <V>).max() | (<G> * 2).sum()
        | (<S> * <S> + <S>) | (<S> / <S>) | np.sqrt(abs(<S> / 3)) | <V>.mean()""",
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
        | np.abs(<M> + <V>[:, None]).argmax(axis=<A>) | (<K> @ <M>) | (<V> + <V>[<X>, ...])
        | (<V> * <N> - <V>) | (<V> / <V>) | np.sqrt(np.abs(<V> / 3)) | np.tanh(<V> / 2)""",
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

SMOOTH_BRANCHES = {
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
