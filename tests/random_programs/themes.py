"""What a program is about: the variables, arguments and templates that it adds to grammar.py."""

from dataclasses import dataclass, field, replace

from random_programs import grammar


@dataclass(frozen=True)
class Theme:
    weight: int  # in the draw among the themes
    share: float = 0.6  # of the statements and expressions that are the theme's
    lengths: tuple = (1, 2, 3, 3, 4, 4, 5, 9, 19)  # for n
    statements: tuple = (2, 3)  # the fewest and the most at the top of `f`
    depths: tuple = (0, 1, 1, 2)  # of their nesting
    operators: int = 2  # how deep they nest in its effects
    focus: int = 0  # if set, a program draws this many of its variables, and uses only their kinds
    dtypes: tuple = ()  # more for the arrays of grammar.py to draw from
    globals: str = ""
    cells: str = ""
    changes: str = ""  # to those, between calls
    parameters: dict = field(default_factory=dict)
    prologue: str = ""
    leaves: dict = field(default_factory=dict)
    branches: dict = field(default_factory=dict)
    effects: str = ""
    loops: str = ""
    ending: str = ""  # one more result
    tries: float = 0  # the share of compound statements that are `try` or `with`; see handlers.py
    has_functions: bool = False  # see recursion.py


CONTROL_FLOW = Theme(weight=22, depths=(1, 1, 2, 2, 3))

FUSION = Theme(
    weight=12, lengths=(8, 16, 37, 64, 70), statements=(4, 8), depths=(0, 0, 0, 0, 1),
    effects=grammar.FUSING,
)  # fmt: skip

# Past the sizes at which loops go to threads, stencils to a ring buffer, and products to BLAS.
HUGE = Theme(
    weight=2,
    share=1,
    operators=0,
    lengths=(330, 371),
    depths=(0,),
    leaves={
        "STENCIL": """(m0[:-2, 1:-1] + m0[2:, 1:-1]) | (m0[1:-1, :-2] - <m>[2:, 2:] * t)
            | (m0[:-2, :-2] + <m>[1:-1, 2:] + m0[2:, 1:-1]) / 4""",
        "M": "<m> | <m> | <m>.T | (<m> * <m> - <v>) | np.sqrt(np.abs(<m> / 3)) | np.tanh(<m> / 2)",
    },
    effects="""m0[1:-1, 1:-1] = <STENCIL> | m0[1:-1, 1:-1] = <STENCIL> | m1[2:] = m1[:-2] + m1[1:-1]
        | for j in range(k % 3): m0[1:-1, 1:-1] = <STENCIL> | <m>[:-2, 2:] += <STENCIL>
        | <m> = <M> + <M> | <m> += <M> | <m>[<m> > <N>] = <N> | <m> = np.where(<M> > 0, <M>, <v>)
        | <s> = <M>.sum() | <s> = (<M> * <M>).max() | <i> = int(<M>.argmin()) | <v> = <M> @ <v>
        | <v> = (<M> * <M>).sum(axis=<A>) | <v> = <M>.min(axis=<A>) | <v> = <M>.argmax(axis=<A>)
        | <g> = <M>.ravel()[::-1] * <N> | <g> = <m>[<m> > <N>] | <r> = <m>[:70] @ <m>[:, :50]""",
)

# E: an array that broadcasts to `shape`, which has up to four axes     Y: any array made of those
SHAPES = Theme(
    weight=18,
    share=0.9,
    statements=(2, 4),
    depths=(0, 0, 0, 1),
    parameters={
        "whole0": "array(<SEED>, shape, <D>, <VALUES>, <LAYOUT>)",
        "part0": """array(<SEED>, shape, <D>, <VALUES>, <LAYOUT>) | array(<SEED>, (), <D>, <VALUES>)
            | array(<SEED>, shape[1:], <D>, <VALUES>, <LAYOUT>)
            | array(<SEED>, (), <D>, <VALUES>)[()]
            | array(<SEED>, shape[:-1] + (1,) * bool(shape), <D>, <VALUES>, <LAYOUT>)""",
    },
    prologue="whole1 = whole0.copy() | out0 = None | out1 = None",
    leaves={"E": "<whole> | <whole> | <part>", "Y": "<whole>", "AXIS": "0 | -1 | 1 | 2 | (0, -1)"},
    branches={
        "E": """(<E> + <E>) | (<E> - <E>) | (<E> * <E>) | (<E> / <E>) | (<E> * <E> + <E>) | (-<E>)
            | (<E> * <N> - <E>) | (<N> / <E>) | (<E> // <E>) | (<E> % <E>) | (<E> ** 2) | abs(<E>)
            | np.sqrt(<E> / 3) | np.sqrt(<E> / 1 * <E> - <E>) | (<E> < <E>) | (<E> == <N>) | (~<E>)
            | (<E> & <E>) | (<E> ^ <E>) | (<E> >> 1) | (<E> << <E>) | np.minimum(<E>, <E>)
            | np.where(<E> > <N>, <E>, <E>) | np.where(<E>, <N>, <E>) | <E>.astype(<D>)
            | np.sign(<E>) | np.floor(<E>) | np.isnan(<E>) | np.clip(<E>, 0, <E>) | np.flip(<E>)
            | <E>[..., ::-1] | <E>[:1] | <E>[...] | <E>.T.copy().T | np.sin(<E> / 2)
            | (<E> - <E>.min()) | np.zeros_like(<E>) | np.asarray(<E>, <D>)""",
        "Y": """<E> | <E> | <E> | <E>.sum() | <E>.sum(axis=<AXIS>) | <E>.max(axis=<AXIS>) | <Y>.T
            | <E>.min(axis=<AXIS>, keepdims=True) | <E>.mean(axis=<AXIS>) | <E>.prod(axis=<AXIS>)
            | <E>.any(axis=<AXIS>) | <E>.all() | <E>.argmax() | <E>.argmin(axis=<AXIS>)
            | <E>.ravel() | np.cumsum(<E>, axis=<AXIS>) | np.sort(<E>, axis=<AXIS>)
            | <E>.reshape(-1, 1) | <E>[()] | <E>[<I>] | <E>[..., <Z>] | <E>[<Z>, None]
            | <E>[<E> > <N>] | <E>[..., [0, -1]] | np.stack([<E>, <E>], axis=<AXIS>)
            | np.concatenate([<E>, <E>], axis=<AXIS>) | np.array([<E>, <E>], dtype=<D>)
            | np.swapaxes(<E>, 0, -1) | np.roll(<E>, <I>, <AXIS>) | (<E> @ np.swapaxes(<E>, -1, -2))
            | np.argwhere(<E>) | np.diff(<E>) | np.squeeze(<E>[:0])""",
        "C": "(<E> > 0).any() | (<whole>.size > 2) | bool(<E>.all())",
    },
    effects="""<out> = <Y> | <out> = <Y> | <out> = <Y> | <out> = <E> | <out> = <E> | <whole> += <E>
        | <whole> *= <E> | <whole>[...] = <E> | <whole>[<whole> > <N>] = <N> | <whole>[<Z>] = <N>
        | <whole>[..., <I>] -= 1 | <whole>.T[...] = <E>.T | np.subtract(<E>, <E>, out=<whole>)
        | <whole> = <whole> + <E> | <whole>[1:] = <whole>[:-1] | <out> = <E>.tolist()""",
    ending="<Y>",
)

OUTER_STATE = Theme(
    weight=11,
    focus=4,
    globals="""count0 = 2 | scale0 = 0.5 | flag0 = True | weights0 = np.arange(3.0)
        | history0 = [1, 2] | config0 = {"rate": 0.25, "steps": [2, 3]} | model0 = Box(np.ones(2))
        | module0 = types.ModuleType("options"); module0.gain = 3
        | class0 = type("Limits", (), {"most": 2})""",
    cells="cell0 = 1 | buffer0 = np.ones(3, np.float32)",
    changes="""count0 = <SMALL> | count0 += 1 | scale0 = <FLOAT> | scale0 = -scale0
        | scale0 = <SMALL> | scale0 = np.float32(<FLOAT>) | flag0 = not flag0
        | weights0[0] = <FLOAT> | weights0 *= 2 | weights0 = weights0[::-1] + 1
        | weights0 = np.arange(<SMALL> + 3.0) | history0.append(<SMALL>) | history0[:1] = [<SMALL>]
        | history0 = [<SMALL>, 0, 1] | config0["rate"] = <FLOAT> | config0["steps"].append(<SMALL>)
        | config0 = {"rate": <FLOAT>, "steps": [<SMALL>]} | config0["extra"] = <SMALL>
        | model0.count = <SMALL> | model0.v = model0.v + 1 | model0.v[0] += 1
        | model0 = Box(np.full(3, <FLOAT>)) | module0.gain = <SMALL> | class0.most = <SMALL>
        | cell0 = <SMALL> | cell0 -= 1 | buffer0[-1] = <FLOAT> | buffer0 = buffer0[::-1] * 2""",
    leaves={
        "I": """count0 | cell0 | history0[-1] | len(history0) | config0["steps"][-1] | model0.count
            | module0.gain | class0.most | config0.get("extra", 0)
            | history0[<i> % len(history0)]""",
        "F": 'scale0 | config0["rate"]',
        "S": "weights0[0] | buffer0[-1] | model0.v.max()",
        "G": "weights0 | buffer0 | model0.v",
        "C": 'flag0 | (<i> in history0) | ("extra" in config0) | (count0 > cell0)',
    },
    effects="""count0 += <I> | cell0 = <I> | scale0 = <F> | flag0 = bool(<C>) | weights0[0] += <N>
        | weights0 = weights0 + <F> | buffer0 *= <F> | history0.append(<I>) | history0[0] = <I>
        | config0["rate"] = <F> | config0["steps"][0] += 1 | model0.bump(<I>) | model0.v[-1] = <N>
        | <i> = <I> | <i> += <I> | <v> = <V> * <F> | <g> = <G> | <s> = <S>
        | <i> += sum(history0)""",
    loops='for <i> in history0[:4]: | for <s> in weights0: | for <i> in config0["steps"]:',
    ending="(<I>, <F>, <G>)",
)

# Each has `size` items, which is a few or some hundreds.
CONTAINERS = Theme(
    weight=9,
    focus=3,
    operators=1,
    depths=(0, 1, 1),
    parameters={
        "ints0": "array(<SEED>, (size,), int).tolist()",
        "floats0": """array(<SEED>, (size,), float, <VALUES>).tolist()
            | tuple(array(<SEED>, (size,), float, <VALUES>).tolist())""",
        "graph0": """[[(i * j + <SMALL>) % size for j in range(i % 3 + 1)] for i in range(size)]
            | {i: [(i + j + <SMALL>) % size for j in range(i % 2 + 1)] for i in range(size)}""",
        "grid0": "array(<SEED>, (size, 3), float, <VALUES>).tolist()",
        "edges0": """[(i * 7 % size, i * <FLOAT>) for i in range(size)]
            | tuple((i // 2, i + <FLOAT>) for i in range(size))""",
        "states0": '[{"next": (i + <SMALL>) % size, "cost": i * <FLOAT>} for i in range(size)]',
        "lookup0": "{i * 2: i % 5 + <SMALL> for i in range(size)}",
        "layers0": "[array(<SEED> + i, (n,), <D>, <VALUES>) for i in range(min(size, 5))]",
        "options0": """{"v": array(<SEED>, (n,), <D>), "pair": (<SMALL>, [<FLOAT>, <FLOAT>])}""",
    },
    leaves={
        "I": """ints0[<i> % len(ints0)] | ints0[-1] | graph0[<i> % len(graph0)][-1] | len(graph0[0])
            | edges0[<i> % len(edges0)][0] | states0[<i> % len(states0)]["next"] | lookup0[0]
            | lookup0.get(<i>, -1) | options0["pair"][0] | max(ints0) | len(floats0)""",
        "F": """floats0[<i>] | grid0[<i> % len(grid0)][<i> % 3] | edges0[-1][1] | sum(floats0)
            | states0[<i>]["cost"] | options0["pair"][1][<i> % 2] | max(grid0[<i>])""",
        "V": 'layers0[<i> % len(layers0)] | layers0[0] | options0["v"]',
        "G": "np.array(floats0)[:9] | np.array(grid0)[<i>] | np.array(graph0[0])",
        "C": "(<i> in lookup0) | (<i> in ints0) | (<i> in graph0[<i> % len(graph0)])",
    },
    effects="""ints0[<I>] = <I> | ints0.append(<I>) | <i> = ints0.pop() | ints0.sort()
        | ints0.reverse() | graph0[<I> % len(graph0)].append(<I>) | graph0[0][0] = <I>
        | grid0[<I>][<I> % 3] += <F> | grid0[0], grid0[-1] = grid0[-1], grid0[0]
        | grid0.append([<F>, <F>, <F>]) | <q> = graph0[0] | states0[<I>]["cost"] = <F>
        | lookup0[0] += <I> | layers0[<I>][<X>] = <N> | layers0[0] = <V> | options0["v"] = <V>
        | options0["pair"][1][0] = <F> | <i>, <f> = edges0[<I>] | <i> = <I> | <f> = <F>
        | <f> += sum(e[0] for e in grid0) | <i> += sum(len(graph0[e]) for e in graph0[0])""",
    loops="""for <i> in graph0[<I> % len(graph0)][:4]: | for <i>, <f> in edges0[:4]:
        | for <v> in layers0: | for <f> in grid0[<I>]:
        | for <i>, <f> in zip(ints0, floats0[:3]):""",
    ending="(<I>, <F>)",
)

COLLECTIONS = Theme(
    weight=6,
    focus=2,
    operators=1,
    statements=(1, 3),
    depths=(0, 1, 1),
    prologue="""set0 = {k, 1} | set1 = set() | visited0 = {(0, k)}
        | deque0 = collections.deque([k, 2]) | deque1 = collections.deque([1], maxlen=3)
        | dict0 = {k: 1, 2: 0} | dict1 = {} | sums0 = collections.defaultdict(float)
        | groups0 = collections.defaultdict(list) | counter0 = collections.Counter()
        | heap0 = [(t, k)]""",
    leaves={
        "I": """len(<set>) | len(<deque>) | <deque>[0] | <dict>.get(<i>, 0) | counter0[<i>]
            | len(<dict>)""",
        "F": "sums0[<i>] | heap0[0][0]",
        "C": "(<i> in <set>) | (<i> in <dict>) | bool(<deque>) | ((<i>, <i>) in visited0)",
        "SET": "<set>",
    },
    branches={
        "I": """<dict>[<I>] | <dict>.setdefault(<I>, <I>) | <dict>.pop(<I>, 0)
            | sum(<dict>.values()) | max(<dict>, key=<dict>.get) | min(<SET>, default=0)
            | <deque>[<I>] | <deque>.count(<I>) | len(groups0[<I>]) | sum(<SET>)""",
        "C": "(<SET> <= <SET>) | (<SET> == <SET>) | <set>.isdisjoint(<q>) | (<dict> == <dict>)",
        "G": """np.array(sorted(<SET>), int) | np.array(list(<dict>), int)
            | np.array(list(<deque>), int)""",
        "SET": """(<SET>|<SET>) | (<SET> & <SET>) | (<SET> - <SET>) | (<SET> ^ <SET>) | set(<q>)
            | {<I>, <I>} | {e % 3 for e in <q>} | set(<dict>) | <set>.copy()""",
    },
    effects="""<set>.add(<I>) | <set>.add(<I>) | <set>.discard(<I>) | <set>.remove(<I>)
        | <set> = <SET> | <set>.update(<q>) | <set> -= <SET> | visited0.add((<I>, <I>))
        | <deque>.append(<I>) | <deque>.appendleft(<I>) | <i> = <deque>.popleft()
        | <i> = <deque>.pop() | <deque>.rotate(<I>) | <deque>.extend(<q>) | <deque>.clear()
        | <deque>[-1] = <I> | <dict>[<I>] = <I> | <dict>[<I>] = <I> | <dict>[<I>] += 1
        | del <dict>[<I>] | <dict>.update({<I>: <I>}) | <dict> = {e: <i> for e in <q>}
        | <dict> = dict(<dict>) | <dict> = <dict> | <dict>.clear() | <i>, <i> = <dict>.popitem()
        | sums0[<I>] += <F> | groups0[<I>].append(<I>) | counter0[<I>] += 1 | counter0.update(<q>)
        | heapq.heappush(heap0, (<F>, <I>)) | <f>, <i> = heapq.heappop(heap0)
        | <q> = sorted(<SET>) + [0]""",
    loops="""for <i> in sorted(<set>)[:4]: | for <i>, <i> in list(<dict>.items())[:4]:
        | for <i> in list(<deque>)[:4]: | for <i>, <i> in counter0.most_common(2):""",
)

GENERATORS = Theme(
    weight=5,
    globals="rng2 = np.random.default_rng(5)",
    changes="""rng2.random() | rng2 = np.random.default_rng(<SEED>)
        | rng2.integers(9, dtype=np.int32)""",
    parameters={"rng0": "np.random.default_rng(<SEED>)"},
    prologue="rng1 = np.random.default_rng(k + 1)",
    leaves={
        "I": """int(<rng>.integers(4)) | <rng>.poisson(2.0) | <rng>.binomial(n, 0.4)
            | <rng>.geometric(0.5)""",
        "F": "<rng>.random() | <rng>.normal(t, 0.3) | <rng>.uniform(-1, 2) | <rng>.exponential()",
        "S": "<rng>.choice(<v>) | <rng>.integers(-2, n)",
        "V": """<rng>.random(n) | <rng>.normal(<v>, 0.7) | <rng>.permutation(<v>)
            | <rng>.gamma(1.5, size=n) | <rng>.integers(0, 5, n, dtype=np.int32)
            | <rng>.random(n, dtype=np.float32)""",
        "M": "<rng>.standard_normal((n, n)) | <rng>.uniform(0.1, 3, (n, n))",
        "P": "<rng>.permutation(n) | <rng>.choice(n, 2) | <rng>.choice(n, 1, replace=False)",
        "C": "(<rng>.random() < 0.5)",
    },
    effects="""<rng>.shuffle(<v>) | <rng>.shuffle(<m>) | <rng>.random() | <v> = <V> | <f> += <F>
        | <i> = <I> | <v>[<P>] = <N> | <f> = rng0.random() - rng0.random()
        | <g> = rng0.random(<I> % 4)""",
)

# J: a number of any type     TELL: a use that depends on which type it is
JOINS = Theme(
    weight=12,
    share=0.85,
    statements=(1, 3),
    depths=(0, 1, 1),
    prologue="num0 = 0 if k > 1 else t | num1 = k | nums0 = [1]",
    leaves={
        "J": """<num> | <num> | <num> | k | t | 0 | 1 | 300 | -1 | True | (k > 0) | 0.1 | -0.0
            | 1e-60 | math.inf | 9007199254740993 | x[0] | y[<X>] | (x[0] > 0)
            | <ANYDTYPE>(k + 1)""",
        "TELL": """<num> * <num> | <num> + <J> | <num> * 200 | -<num> | ~<num> | <J> / <num>
            | <num> // 2 | <J> % <num> | <num> - 1 | <num> * 2**62 | <num> == <J> | <num> > 0
            | <num> is True | x[<num>] | nums0[<num>] | np.zeros(<num> % 4) | list(range(<num> % 3))
            | x * <num> | np.full(2, <num>) | np.array([<num>, <J>]) | np.asarray(<num>)
            | np.array(nums0) | np.where(x > 0, x, <num>) | isinstance(<num>, int)
            | isinstance(<num>, float) | type(<num>) is bool | f"{<num>}" | str(<num>)
            | round(<num>) | abs(<num>) | int(<num>) | [e * 100 for e in nums0] | float(<num>)
            | np.float32(1.1) * <num>""",
    },
    branches={
        "J": """(<J> if <C> else <J>) | min(<J>, <J>) | max(<J>, <J>) | (<J> or <J>) | (<J> and <J>)
            | (<J> + <J>) | (<J>, <J>)[<i> % 2] | nums0[<i> % len(nums0)] | max(nums0) | sum(nums0)
            | sum(e for e in x if e > t) | max(x[:k], default=<J>)""",
        "C": "(<num> < <J>) | bool(<num>) | (k > 0) | (x[0] > t)",
    },
    effects="""<num> = <J> | <num> = <J> | <num> = <J> | <num> += <J> | <num> *= <J>
        | nums0.append(<J>) | nums0[0] = <J> | <num> = min(<num>, <J>) | <num>, <num> = <J>, <J>
        | print(<num>) | <v>[<X>] = <num>""",
    loops="""for <num> in x[:k]: | for <num> in nums0[:3]: | for <num> in range(k):
        | for <s> in x[:k]:""",
    ending="(<TELL>, <TELL>)",
)

# U: a complex number     W: a complex vector of n elements     B: a complex n by n matrix
COMPLEX = Theme(
    weight=8,
    share=0.8,
    dtypes=("np.float16",) * 16,
    parameters={
        "wave0": """array(<SEED>, (n,), complex, "short", <LAYOUT>)
            | array(<SEED>, (n,), np.complex64, "short", <LAYOUT>)""",
        "field0": 'array(<SEED>, (n, n), complex, "short", <LAYOUT>)',
        "point0": "complex(<SMALL>, <SMALL>) | np.complex128(<SMALL> + 0.5j)",
    },
    prologue="""wave1 = wave0.copy() | field1 = field0.T * 1j | point1 = 0j | points0 = [1j]
        | waves0 = [wave0 + 1]""",
    leaves={
        "U": "<point> | <point> | <wave>[<X>] | <field>[<X>, <X>] | 1j | (0.5 - 2j) | points0[-1]",
        "W": "<wave>",
        "B": "<field>",
    },
    branches={
        "U": """(<U> + <U>) | (<U> - <N>) | (<U> * <U>) | (<N> * <U>) | (<U> / 2) | (-<U>)
            | <W>[<X>] | <U>.conjugate() | complex(<I>, <F>) | complex(<U>) | <W>.sum()
            | <W>.max() | <B>.min() | (<U> if <C> else <U>) | (<W> @ <W>) | np.trace(<B>)
            | sum(points0) | <W>[:3].prod()""",
        "W": """(<W> + <W>) | (<W> - <V>) | (<W> * <W>) | (<U> * <V>) | (<W> * <U>) | (<W> / 2j)
            | (-<W>) | <W>.conj() | <W>[::-1] | <W>.copy() | <B>[<X>] | <B>[:, <X>] | (<B> @ <W>)
            | <B>.sum(axis=<A>) | <B>.max(axis=<A>) | np.where(<K>, <W>, <U>) | np.cumsum(<W>)
            | np.maximum(<W>, <W>) | np.roll(<W>, <I>) | np.full(n, <U>) | <V>.astype(complex)
            | <W>.astype(np.complex64) | waves0[-1] | (<W> if <C> else <W>) | np.diag(<B>)
            | <W>[np.argsort(<W>, kind="stable")] | np.array([e * 1j for e in <W>])""",
        "B": """(<B> + <B>) | (<B> * <W>) | (<B> - <M>) | <B>.T | <B>.conj() | <B>[::-1]
            | (<W>[:, None] - <W>) | <B>.reshape(-1).reshape(n, n) | np.cumsum(<B>, axis=<A>)""",
        "S": "<W>[<X>].real | <W>.imag.sum() | <W>.argmax()",
        "V": "<W>.real | <W>.imag | <B>.real[<X>]",
        "K": "(<W> == <U>) | (<W> < <W>) | (<W>.imag > 0)",
        "C": "(<U> == <U>) | (<U>.real > <F>) | bool(<U>) | <W>.all()",
    },
    effects="""<point> = <U> | <point> += <U> | <wave> = <W> | <wave> = <W> | <field> = <B>
        | <wave>[<X>] = <U> | <wave>[:] = <W> | <wave> += <W> | <wave> -= <V> | <wave>[<K>] = <U>
        | <wave>[<P>] = <U> | <wave>[1:] = <wave>[:-1] | <wave>.real = <V> | <wave>.imag[<X>] += <N>
        | <field>[<X>] = <W> | <field>.T[<Z>] = <U> | <field>.ravel()[<X>] += 1j | <field> -= <B>
        | np.add.at(<wave>, <P>, <U>) | points0.append(complex(<U>)) | <point> = points0.pop()
        | points0.insert(<I>, complex(<U>)) | waves0.append(<W>) | waves0[-1][<X>] = <U>
        | <v> = <wave>.imag | <v>[:] = <W>.real | <v> += <V> | <s> = <S> | print(<point> == <U>)""",
    loops="for <point> in <W>: | for <wave> in <B>: | for <point> in points0[:3]:",
)

# These two take their variables and templates from control flow, or from any other theme.
TRY = Theme(weight=10, tries=0.5, depths=(1, 1, 2, 2), statements=(1, 3))
RECURSION = Theme(
    weight=6, tries=0.2, has_functions=True, lengths=(1, 2, 3, 4), depths=(0, 1, 1),
    statements=(1, 2),
)  # fmt: skip

THEMES = {
    "control flow": CONTROL_FLOW,
    "fusion": FUSION,
    "huge": HUGE,
    "shapes": SHAPES,
    "outer state": OUTER_STATE,
    "containers": CONTAINERS,
    "collections": COLLECTIONS,
    "generators": GENERATORS,
    "joins": JOINS,
    "complex": COMPLEX,
    "try": TRY,
    "recursion": RECURSION,
}

SMOOTH = Theme(weight=0, statements=(2, 4), depths=(1, 2, 2, 3))


def mixed(theme, base):
    """Return a theme with the statements of TRY or RECURSION, and otherwise like `base`."""
    taken = ["tries", "has_functions", "depths", "statements"] + ["lengths"] * theme.has_functions
    return replace(base, **{name: getattr(theme, name) for name in taken})
