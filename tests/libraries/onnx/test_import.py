"""Imported models give the results of ONNX's own cases, and of onnxruntime."""

import collections
import pickle

import numpy as np
import onnx
import pytest

import eddy
import onnx_cases
from onnx_cases import DTYPE, OPERATOR, PASSED, RANDOM, assert_matches
from onnx_running import run
from paths import ROOT

RNG = np.random.default_rng(0)
REFUSED = {"BitCast", "DFT", "DeformConv", "DequantizePacked", "Dropout", "GridSample", "STFT"}
REFUSED |= {"ImageDecoder", "MelWeightMatrix", "RoiAlign", "TfIdfVectorizer"}
NATIVELY = ["if_seq", "loop11", "loop13_seq", "scan9_sum", "lstm_with_peepholes", "gru_batchwise"]
NATIVELY += ["conv_with_strides_padding", "convtranspose_pads", "nonmaxsuppression_two_classes"]


def test_node_cases():
    counts, refused = collections.Counter(), set()
    for case in onnx_cases.cases():
        try:
            end, operator = onnx_cases.outcome(case)
            if case.name.removeprefix("test_") in NATIVELY:
                counts["natively"] += onnx_cases.outcome(case, "native")[0] == PASSED
        except Exception as error:
            error.add_note(case.name)
            raise
        counts[end] += 1
        refused |= {operator} if operator and "." not in operator else set()
    assert counts[PASSED] >= 1799 and counts["natively"] == len(NATIVELY)
    assert refused == REFUSED
    page = (ROOT / "docs" / "onnx.md").read_text()
    assert all(f"| {counts[end]:,} |" in page for end in (PASSED, RANDOM, DTYPE, OPERATOR))


def parsed(text, opset=20):
    header = f'<ir_version: 9, opset_import: ["": {opset}, "local": 1]>'
    return onnx.parser.parse_model(f"{header} {text}")


def floats(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def like_onnxruntime(model, *calls, engine="vm"):
    program = eddy.from_onnx(model, engine=engine)
    for arguments in calls:
        assert_matches(program(*arguments), run(model, *arguments), 1e-4, 1e-5)
    return program


def one_node(op, inputs, outputs=1, opset=20, known=(), **attributes):
    """Return a model with free sizes, and its arguments. The inputs at `known` are weights."""
    names = ["" if value is None else f"x{i}" for i, value in enumerate(inputs)]
    given = [i for i, name in enumerate(names) if name and i not in known]
    helper, results = onnx.helper, [f"y{i}" for i in range(outputs)]
    codes = {i: helper.np_dtype_to_tensor_dtype(inputs[i].dtype) for i in given}
    graph = helper.make_graph(
        [helper.make_node(op, names, results, **attributes)],
        "one",
        [helper.make_tensor_value_info(names[i], codes[i], [None] * inputs[i].ndim) for i in given],
        [onnx.ValueInfoProto(name=name) for name in results],
        [onnx.numpy_helper.from_array(inputs[i], names[i]) for i in known],
    )
    opsets = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, ir_version=9, opset_imports=opsets), [inputs[i] for i in given]


def recurrent(gates, directions):
    weights = floats(directions, gates * 4, 3), floats(directions, gates * 4, 4)
    lengths, first = np.array([5, 2], np.int32), floats(directions, 2, 4)
    return [floats(5, 2, 3), *weights, floats(directions, gates * 8), lengths, first]


def ints(*items):
    return np.array(items, np.int64)


BOTH = {"hidden_size": 4, "direction": "bidirectional"}
# What ONNX's own cases leave out: free sizes, weights, older operator sets and rarer attributes.
NODES = [
    ("LSTM", [*recurrent(4, 2), floats(2, 2, 4), floats(2, 12)], {"outputs": 3, **BOTH}),
    ("LSTM", recurrent(4, 2), {"outputs": 3, "known": (1, 2), "clip": 0.5, **BOTH}),
    ("LSTM", recurrent(4, 2), {"outputs": 3, "input_forget": 1, **BOTH}),
    ("GRU", recurrent(3, 2), {"outputs": 2, "linear_before_reset": 1, "known": (1, 2, 3), **BOTH}),
    ("GRU", recurrent(3, 1), {"outputs": 2, "hidden_size": 4, "direction": "reverse"}),
    (
        "GRU",
        recurrent(3, 1),
        {"hidden_size": 4, "activations": ["Sigmoid", "Elu"], "activation_alpha": [0.3]},
    ),
    ("RNN", recurrent(1, 2), {"outputs": 2, "activations": ["Relu", "Tanh"], **BOTH}),
    ("Conv", [floats(2, 3, 9), floats(5, 3, 3), floats(5)], {"dilations": [2], "pads": [3, 1]}),
    (
        "Conv",
        [floats(2, 4, 9), floats(6, 2, 4)],
        {"group": 2, "strides": [2], "auto_pad": "SAME_LOWER"},
    ),
    ("Conv", [floats(2, 4, 7, 6), floats(4, 1, 3, 2), floats(4)], {"group": 4, "known": (1, 2)}),
    ("Conv", [floats(1, 2, 4, 5, 6), floats(3, 2, 2, 3, 1)], {"strides": [1, 2, 3]}),
    (
        "ConvTranspose",
        [floats(2, 4, 3, 4), floats(4, 3, 3, 2)],
        {"group": 2, "strides": [2, 3], "pads": [1, 0, 0, 1]},
    ),
    (
        "MaxPool",
        [floats(2, 3, 7, 6)],
        {
            "outputs": 2,
            "kernel_shape": [3, 2],
            "strides": [2, 2],
            "pads": [1, 1, 1, 1],
            "ceil_mode": 1,
        },
    ),
    ("AveragePool", [floats(2, 3, 8)], {"kernel_shape": [3], "strides": [2], "ceil_mode": 1}),
    ("Softmax", [floats(2, 3, 4)], {"opset": 11}),
    ("Softmax", [floats(2, 0)], {}),
    ("Slice", [floats(4, 5)], {"opset": 9, "starts": [1], "ends": [-1], "axes": [1]}),
    ("Slice", [floats(4, 5), ints(-9), ints(-9), ints(1), ints(-1)], {"known": (1, 2, 3, 4)}),
    ("Pad", [floats(2, 3)], {"opset": 9, "pads": [0, 1, 1, 0], "value": 2.0}),
    ("Clip", [floats(9)], {"opset": 9, "max": 0.1}),
    ("Split", [floats(4, 5)], {"opset": 11, "outputs": 2, "split": [1, 4], "axis": 1}),
    ("Squeeze", [floats(1, 3, 1)], {}),
    ("TopK", [floats(4, 5)], {"opset": 9, "outputs": 2, "k": 2}),
    ("ReduceMax", [floats(4, 5)], {"opset": 11, "axes": [0]}),
    (
        "Resize",
        [floats(1, 2, 3, 4), np.float32([1, 1, 2, 1.5])],
        {"opset": 10, "known": (1,), "mode": "linear"},
    ),
    ("Div", [ints(7, -7, 7, -7), ints(2, 2, -2, -2)], {}),
    ("LayerNormalization", [floats(2, 3, 4), floats(4), floats(4)], {"outputs": 3}),
    ("LRN", [floats(2, 6, 3, 3)], {"size": 3, "alpha": 0.5}),
    ("GroupNormalization", [floats(2, 6, 3), floats(6), floats(6)], {"opset": 21, "num_groups": 2}),
    ("GroupNormalization", [floats(2, 6, 3), floats(2), floats(2)], {"opset": 18, "num_groups": 2}),
    (
        "Resize",
        [floats(1, 2, 4, 2), floats(0), np.float32([1, 1, 1.5, 0.6])],
        {"known": (1, 2), "coordinate_transformation_mode": "half_pixel_symmetric"},
    ),
    (
        "BatchNormalization",
        [floats(2, 3, 4), *abs(floats(4, 3, 4))],
        {"opset": 7, "spatial": 0},
    ),
    ("Pow", [np.float32([-1, -1]), ints(2**24 + 1, 2**24)], {}),
    ("Pow", [np.float32([1.0000001]), np.float64([2**28 + 15])], {}),
    ("Pow", [ints(2, 1, -1, -1, -3), ints(-1, -5, -3, -2, 3)], {}),
    ("Pow", [np.int32([3, 7, 49, 5]), np.float32([5, 11, 0.5, -1])], {}),
    ("Clip", [np.float32([np.inf, -np.inf, np.nan])], {}),
    ("Clip", [np.float32([np.inf, -np.inf])], {"opset": 9, "min": 0.0}),
    ("Celu", [np.array(-1, np.float32)], {"alpha": 2.0}),
    ("Shrink", [np.uint8([0, 1, 2, 200])], {"lambd": 1.5, "bias": 1.5}),
    ("Range", [np.array(x, np.float32) for x in (0, 0.3, 0.1)], {}),
    ("Range", [np.array(x, np.float32) for x in (3, 0, 1)], {}),
    ("Resize", [floats(1, 1, 4, 10), np.float32([1, 1, 0.6, 0.7])], {"opset": 10, "known": (1,)}),
    (
        "Resize",
        [floats(1, 1, 10, 9), floats(0), np.float32([1, 1, 0.6, 1.2])],
        {"known": (1, 2), "nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"},
    ),
    (
        "Resize",
        [floats(1, 1, 3, 4), floats(0), np.float32([1, 1, 2, 0.5])],
        {"opset": 11, "known": (1, 2), "coordinate_transformation_mode": "tf_half_pixel_for_nn"},
    ),
    (
        "GRU",
        [*recurrent(3, 1)[:4], np.int32([0, 3]), floats(1, 2, 4)],
        {"outputs": 2, "hidden_size": 4},
    ),
]


@pytest.mark.parametrize(("op", "inputs", "options"), NODES, ids=[node[0] for node in NODES])
def test_node(op, inputs, options):
    like_onnxruntime(*one_node(op, inputs, **options))


def standardised(x, axes, epsilon=1e-5):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


ONES, ZEROS = np.ones(4, np.float32), np.zeros(4, np.float32)
# Each with its other inputs, its options, and its definition.
NORMALISATIONS = {
    "LayerNormalization": ([ONES], {"axis": 1}, lambda x: standardised(x, (1, 2))),
    "InstanceNormalization": ([ONES, ZEROS], {}, lambda x: standardised(x, 2)),
    "GroupNormalization": (
        [ONES, ZEROS],
        {"num_groups": 2},
        lambda x: standardised(x.reshape(3, 2, 8), 2).reshape(x.shape),
    ),
    "BatchNormalization": (
        [ONES, ZEROS, ZEROS, ONES],
        {"training_mode": 1},
        lambda x: standardised(x, (0, 2)),
    ),
    "MeanVarianceNormalization": ([], {"axes": [0, -1]}, lambda x: standardised(x, (0, 2), 0)),
    "RMSNormalization": ([ONES], {}, lambda x: x / np.sqrt((x * x).mean(2, keepdims=True) + 1e-5)),
    "LpNormalization": ([], {}, lambda x: x / np.linalg.norm(x, axis=2, keepdims=True)),
    "LRN": ([], {"size": 1, "beta": 0.5}, lambda x: x / np.sqrt(1 + 1e-4 * x * x)),
    "ReduceL2": ([], {"keepdims": 0}, np.linalg.norm),
    "GlobalLpPool": ([], {"p": 3}, lambda x: np.linalg.norm(x, 3, 2, True)),
    "LpPool": ([], {"kernel_shape": [4]}, lambda x: np.linalg.norm(x, 2, 2, True)),
    "ReduceLogSumExp": ([], {"keepdims": 0}, lambda x: np.logaddexp.reduce(x, None)),
    "LogSoftmax": (
        [],
        {},
        lambda x: (y := x - x.max(2, keepdims=True)) - np.logaddexp.reduce(y, 2, keepdims=True),
    ),
}


@pytest.mark.parametrize("op", NORMALISATIONS)
def test_normalisations_are_stable(op):
    others, options, define = NORMALISATIONS[op]
    x = floats(3, 4, 4)
    program = eddy.from_onnx(one_node(op, [x, *others], opset=23, **options)[0], engine="vm")
    for hard in (x + 3000, x + 1e6, x * 1e30):
        wanted = np.asarray(define(hard.astype(np.float64)), np.float32)
        assert_matches(program(hard, *others)[0], wanted, 1e-5, 1e-6)


@pytest.mark.parametrize(
    ("op", "inputs", "options", "wanted"),
    [
        ("ReduceL2", [np.float64([3e200, 4e200])], {}, [5e200]),
        ("ReduceL2", [np.float64([3e-200, 4e-200])], {}, [5e-200]),
        ("ReduceL2", [np.float32([3e-30, 4e-30])], {}, [5e-30]),
        ("ReduceL2", [np.float64([0, 0])], {}, [0]),
        ("ReduceL2", [np.float64([1, np.inf])], {}, [np.inf]),
        ("ReduceMean", [ints(2**63 - 1, 2**63 - 3)], {}, [2**63 - 2]),
        ("ReduceMean", [ints(-7, 2)], {}, [-2]),
        ("Pow", [ints(3), ints(39)], {}, [3**39]),
        ("Pow", [np.int32([-1]), ints(2**32 + 1)], {}, [-1]),
        (
            "Resize",  # in floats, 9 / (9 / 7) is less than 7
            [np.arange(14.0), None, None, ints(18)],
            {
                "known": (3,),
                "nearest_mode": "floor",
                "coordinate_transformation_mode": "asymmetric",
            },
            np.arange(18) * 14 // 18,
        ),
    ],
)
def test_exact_results(op, inputs, options, wanted):
    model, arguments = one_node(op, inputs, **options)
    (got,) = eddy.from_onnx(model, engine="vm")(*arguments)
    assert_matches(got, np.array(wanted, inputs[0].dtype), 1e-6, 0)


@pytest.mark.parametrize(
    ("op", "inputs", "options", "words"),
    [
        ("Conv", [floats(1, 1, 5), floats(1, 1, 3)], {"kernel_shape": [2]}, "kernel_shape"),
        ("RNN", recurrent(1, 1), {"hidden_size": 5}, "4 units"),
        ("Split", [floats(6)], {"outputs": 2, "num_outputs": 3}, "needs an output"),
    ],
)
def test_attributes_that_contradict_the_node(op, inputs, options, words):
    model, arguments = one_node(op, inputs, **options)
    with pytest.raises((ValueError, eddy.TranslationError), match=words):
        eddy.from_onnx(model, engine="vm")(*arguments)


NESTED = """nested (float[N] x, int64 n) => (float[N] total, float[T] sums) {
  two = Constant <value = float {2}> ()
  total, sums = Loop (n, "", x) <body = outer (int64 i, bool c, float[N] a)
                                           => (bool d, float[N] b, float s) {
    b = Loop (i, c, a) <body = inner (int64 j, bool e, float[N] p) => (bool f, float[N] q) {
      top = ReduceMax <keepdims = 0> (p)
      f = Less (top, two)
      q = If (f) <then_branch = yes () => (float[N] u) { u = Add (p, x) },
                  else_branch = no () => (float[N] v) { v = Div (a, two) }>
    }>
    d = Identity (c)
    s = ReduceSum <keepdims = 0> (b)
  }>
}"""


@pytest.mark.parametrize("engine", ["vm", "native"])
def test_inner_graphs_see_every_outer_one(engine):
    calls = [(abs(floats(size)), np.array(trips)) for size, trips in ((3, 6), (5, 1), (2, 0))]
    like_onnxruntime(parsed(NESTED), *calls, engine=engine)


def test_shapes_decide_ranks():
    model = parsed("""g (float[A, B] x) => (float[] y, int64 rank) {
      one = Constant <value = int64[1] {1}> ()
      width = Shape <start = 1> (x)
      is_thin = Equal (width, one)
      z = If (is_thin) <then_branch = yes () => (float[] u) { u = Squeeze (x, one) },
                        else_branch = no () => (float[] v) { v = Identity (x) }>
      shape = Shape (z)
      rank = Size (shape)
      longer = Concat <axis = 0> (one, shape)
      y = Reshape (z, longer)
    }""")
    program = pickle.loads(pickle.dumps(eddy.from_onnx(model, engine="vm")))
    thin, wide = floats(3, 1), floats(3, 2)
    assert_matches(program(thin), (thin.T, np.array(1)))
    assert_matches(program(wide), (wide[None], np.array(2)))


def test_sequences_are_values():
    model = parsed("""g (seq(float[N]) s, float[N] x) => (seq(float[N]) a, seq(float[N]) b,
                                                         seq(float[N]) c, int64 n, float[N] all) {
      y = Neg (x)
      a = SequenceInsert (s, x)
      b = SequenceInsert (s, y)
      zero = Constant <value = int64 {0}> ()
      c = SequenceErase (a, zero)
      n = SequenceLength (s)
      all = ConcatFromSequence <axis = 0> (b)
    }""")
    given = [floats(2), floats(2)]
    like_onnxruntime(model, (given, floats(2)), ([], floats(2)))
    assert len(given) == 2


def test_local_functions_take_attributes():
    model = parsed("""g (float[N] x) => (float[N] y, float[N] z) {
      y = local.Bend <slope = 0.5> (x)
      z = local.Bend (x)
    }
    <domain: "local", opset_import: ["": 20]>
    Bend <slope: float = 0.25> (a) => (b) { b = LeakyRelu <alpha: float = @slope> (a) }""")
    like_onnxruntime(model, (floats(9),))


def test_weights_are_captured_and_results_are_the_callers(tmp_path):
    weights = floats(8, 8)
    onnx.save(one_node("Identity", [weights], known=(0,))[0], tmp_path / "model.onnx")
    program = eddy.from_onnx(tmp_path / "model.onnx", engine="vm")
    assert len(program.module.captures) == 1
    program()[0][:] = 0
    assert_matches(program(), (weights,))


SUM = "g (float[2, N] x, int64[1] axes) => (float[N] y) { [total] y = ReduceSum (x, axes) }"


def test_constants():
    with pytest.raises(eddy.TranslationError, match="ReduceSum 'total': 'axes' must be a constant"):
        eddy.from_onnx(parsed(SUM))
    program, x = eddy.from_onnx(parsed(SUM), {"axes": [0]}, engine="vm"), floats(2, 3)
    assert_matches(program(x=x), (x.sum(0, keepdims=True),))
    with pytest.raises(ValueError, match="declares 2 for axis 0 of 'x', not 3"):
        program(x.T)
    for constants, words in (
        ({"axis": 0}, "names"),
        ({"axes": [0.5]}, "fit"),
        ({"axes": 0}, "0 axes"),
    ):
        with pytest.raises(ValueError, match=words):
            eddy.from_onnx(parsed(SUM), constants)


def test_a_call_settles_an_open_type(tmp_path):
    model = parsed("g (float[N] x) => (float[N] y) { y = Neg (x) }")
    model.graph.input[0].type.tensor_type.ClearField("shape")
    program = eddy.from_onnx(model, engine="vm")
    with pytest.raises(ValueError, match="call the program first"):
        program.save(tmp_path / "open.eddy")
    for x in floats(3), floats(2, 2):
        assert_matches(program(x), (-x,))
    program.save(tmp_path / "open.eddy")
    assert_matches(eddy.load(tmp_path / "open.eddy", engine="vm")(x), (-x,))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("y = DFT (x)", "does not import the operator DFT"),
        ("y = local.Mine (x)", "does not import the operator local.Mine"),
        ("y = Relu <steep = 1> (x)", "Relu: .*'steep'"),
        ("y = Relu (x, x)", "Relu: .*too many"),
        ("y = Relu (z)", "'z' is used before"),
        ("y = Cast <to = 10> (x)", "Cast: eddy has no float16"),
        ("y = Softmax <axis = 3> (x)", "Softmax: axis 3"),
        ("y = SequenceLength (x)", "SequenceLength: it needs a sequence"),
        ("y, z = Relu (x)", "only its first 1"),
    ],
)
def test_refusals_name_the_node(body, words):
    with pytest.raises(eddy.TranslationError, match=words) as caught:
        eddy.from_onnx(parsed(f"g (float[N] w) => (float[N] y) {{ x = Neg (w) {body} }}"))
    assert (caught.value.filename, caught.value.lineno) == ("<model>", 2)


@pytest.mark.parametrize("data", [b"", b"\xff" * 40, parsed(SUM).SerializeToString()[:-30]])
def test_damaged_files(data, tmp_path):
    (tmp_path / "model.onnx").write_bytes(data)
    with pytest.raises(eddy.FormatError):
        eddy.from_onnx(tmp_path / "model.onnx")


def layers_with_external_data(folder):
    """The first weights are large, and the second small."""
    weights = [
        onnx.numpy_helper.from_array(floats(*s), n) for n, s in {"w": (64, 64), "b": (64,)}.items()
    ]
    model = parsed("g (float[N, 64] x) => (float[N, 64] y) { h = MatMul (x, w) y = Add (h, b) }")
    model.graph.initializer.extend(weights)
    whole = model.SerializeToString()
    folder.mkdir(parents=True)
    onnx.save(
        model, folder / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0
    )
    return whole


def test_bytes_and_the_links_of_a_hub_cache(tmp_path):
    snapshot, blobs, x = tmp_path / "snapshots" / "main", tmp_path / "blobs", floats(2, 64)
    (wanted,) = eddy.from_onnx(layers_with_external_data(snapshot), engine="vm")(x)
    assert_matches(eddy.from_onnx(snapshot / "m.onnx", engine="vm")(x), [wanted], 0, 0)
    blobs.mkdir()
    for number, name in enumerate(["m.onnx", "m.data"]):
        (snapshot / name).rename(blobs / str(number))
        (snapshot / name).symlink_to(f"../../blobs/{number}")
    assert_matches(eddy.from_onnx(snapshot / "m.onnx", engine="vm")(x), [wanted], 0, 0)
    with pytest.raises(eddy.FormatError, match="give the path"):
        eddy.from_onnx((snapshot / "m.onnx").read_bytes())


@pytest.mark.parametrize("fault", ["link", "../m.data", "absolute", "missing", "cut"])
def test_external_data_that_is_not_the_models(fault, tmp_path):
    folder = tmp_path / "model"
    layers_with_external_data(folder)
    (folder / "m.data").rename(tmp_path / "m.data")
    if fault == "link":
        (folder / "m.data").symlink_to(tmp_path / "m.data")
    elif fault == "cut":
        (folder / "m.data").write_bytes((tmp_path / "m.data").read_bytes()[:-1])
    elif fault != "missing":
        model = onnx.load(folder / "m.onnx", load_external_data=False)
        for weights in model.graph.initializer:
            weights.external_data[0].value = (
                str(tmp_path / "m.data") if fault == "absolute" else fault
            )
        (folder / "m.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(
        eddy.FormatError, match={"cut": "ends", "missing": fault}.get(fault, "outside")
    ):
        eddy.from_onnx(folder / "m.onnx")


def test_random_tensors():
    model = parsed(
        """g (float[N] x) => (float[N] a, double[9999] b, float[N] c, float[N] d) {
          a = RandomNormalLike <mean = 3.0, scale = 2.0, seed = 1.0> (x)
          b = RandomUniform <shape = [9999], dtype = 11, low = -1.0, high = 5.0, seed = 2.0> ()
          c = RandomNormalLike (x)
          d = RandomNormalLike (x)
        }"""
    )
    program, x = eddy.from_onnx(model, engine="vm"), floats(9999)
    (a, b, c, d), later, again = program(x), program(x), eddy.from_onnx(model, engine="vm")(x)
    found = [a.mean(), a.std(), b.min(), b.mean(), b.max(), c.std(), (c * d).mean()]
    np.testing.assert_allclose(found, [3, 2, -1, 2, 5, 1, 0], atol=0.1)
    assert (a.dtype, b.dtype) == (np.float32, np.float64)
    assert [np.array_equal(*pair) for pair in zip((a, b, c, d), again)] == [
        True,
        True,
        False,
        False,
    ]
    assert not any(np.array_equal(*pair) for pair in zip((a, b, c, d), later))
