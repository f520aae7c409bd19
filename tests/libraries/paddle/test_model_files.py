"""Inference models that the real wheels have written. peer/exporting/kept_files.sh makes them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import eddy
from eddy import paddle
from eddy.paddle import fluid, inference, static
from eddy.paddle._base import modes
from eddy.paddle._operators import LEGACY, PIR
from paths import ROOT
from peer.exporting.kept_runs import assert_runs, assert_same, runs_in

SAVED = Path(__file__).parent / "saved"
MODELS = sorted(each.parent for each in SAVED.glob("*/*/runs.npz"))
IMAGES, DECODER, COUNTER = (SAVED / "paddle3" / n for n in ("convolutions", "decoder", "counter"))
OLD_IMAGES, TAGGER = SAVED / "paddle2" / "convolutions", SAVED / "fluid" / "tagger"

pytestmark = pytest.mark.usefixtures("fresh_programs")


@pytest.fixture(autouse=True)
def fresh_mode(monkeypatch):
    monkeypatch.setattr(modes, "_chosen", None)


@pytest.fixture
def copied(tmp_path):
    return lambda folder: Path(shutil.copytree(folder, tmp_path / "mödel v1.0"))


@pytest.mark.parametrize("folder", MODELS, ids=lambda each: f"{each.parent.name}-{each.name}")
def test_a_model_gives_what_paddle_gave(folder):
    assert_runs(eddy.from_paddle(folder), folder)


def test_a_decoder_runs_natively_from_a_file_of_eddys(tmp_path):
    eddy.from_paddle(DECODER / "model").save(tmp_path / "decoder.eddy")
    assert_runs(eddy.load(tmp_path / "decoder.eddy", engine="native"), DECODER)
    assert all(outputs[0].shape[1] < 12 for _, outputs in runs_in(DECODER))  # a stop token ends it


@pytest.mark.parametrize("name", ["", "model", "model.json", "model.pdiparams"])
def test_a_model_is_found_by_its_folder_its_prefix_or_a_file(name, copied):
    folder = copied(COUNTER)
    (folder / "config.json").write_text("{}")
    assert_runs(eddy.from_paddle(folder / name), COUNTER)


def test_a_path_without_one_model(copied):
    folder = copied(COUNTER)
    with pytest.raises(FileNotFoundError, match="no model at"):
        eddy.from_paddle(folder / "other")
    shutil.copy(OLD_IMAGES / "model.pdmodel", folder / "other.pdmodel")
    with pytest.raises(ValueError, match=r"several models \(model.json, other.pdmodel\)"):
        eddy.from_paddle(folder)
    with pytest.raises(FileNotFoundError, match="other.pdiparams"):
        eddy.from_paddle(folder / "other")


def test_json_as_an_editor_saves_it(copied):
    file = copied(COUNTER) / "model.json"
    text = json.dumps(json.loads(file.read_text()), indent=2)
    file.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert_runs(eddy.from_paddle(file), COUNTER)


def test_declared_sizes_are_checked():
    with pytest.raises(ValueError, match="axis 1 has the size 3, but the shape of input_0 says 2"):
        eddy.from_paddle(COUNTER)(np.ones((1, 3), "float32"))


def test_a_program_keeps_its_buffers():
    program, x = eddy.from_paddle(COUNTER), np.ones((1, 2), "float32")
    assert [program(x)[0].tolist() for _ in range(2)] == [[[1, 1]], [[2, 2]]]


@pytest.mark.parametrize("folder", [IMAGES, OLD_IMAGES], ids=["pir", "legacy"])
def test_jit_load_gives_a_layer_that_can_be_trained(folder):
    layer, ((x,), expected) = paddle.jit.load(folder / "model"), runs_in(folder)[0]
    assert_same(layer(paddle.to_tensor(x)), expected)
    weights, named = paddle.load(folder / "model"), {each.name: each for each in layer.parameters()}
    assert set(weights) - set(named) == {"batch_norm2d_0.w_1", "batch_norm2d_0.w_2"}
    layer(paddle.to_tensor(x))[0][:, 0].sum().backward()
    slopes = expected[0][:, :1] * (np.eye(3)[0] - expected[0])  # of a softmax
    np.testing.assert_allclose(named["linear_0.b_0"].grad.numpy(), slopes.sum(0), atol=1e-6)


def test_train_keeps_a_pir_model_as_saved_and_refuses_to_switch_a_legacy_one():
    layer, ((x,), expected) = paddle.jit.load(IMAGES / "model"), runs_in(IMAGES)[0]
    assert_same(layer.train()(paddle.to_tensor(x)), expected)
    with pytest.raises(NotImplementedError, match="switch this model's batch_norm"):
        paddle.jit.load(OLD_IMAGES / "model").train()
    assert paddle.jit.load(SAVED / "paddle2" / "flow_break_in_while").train().training


def test_load_inference_model_gives_a_program_and_fills_the_scope():
    executor, ((x,), expected) = static.Executor(), runs_in(OLD_IMAGES)[1]
    program, (name,), targets = static.load_inference_model(OLD_IMAGES / "model", executor)
    assert_same(executor.run(program, {name: x}, targets), expected)
    for each in ("linear_0.w_0", "linear_0.b_0"):
        held = static.global_scope().find_var(each).get_tensor()
        held.set(np.zeros(held.shape(), "float32"))
    np.testing.assert_allclose(executor.run(program, {name: x}, targets[0])[0], 1 / 3)


def test_fluid_feeds_sequences_to_a_loaded_model():
    executor, ((words, offsets), expected) = fluid.Executor(), runs_in(TAGGER)[0]
    program, (name,), targets = fluid.io.load_inference_model(TAGGER, executor, None, "__params__")
    fed = fluid.create_lod_tensor(words, [np.diff(offsets).tolist()], fluid.CPUPlace())
    tags, pooled = executor.run(program, {name: fed}, targets, return_numpy=False)
    assert_same([tags, *tags.lod(), pooled], expected)


def test_the_predictor():
    config = inference.Config(str(DECODER / "model.json"), str(DECODER / "model.pdiparams"))
    config.disable_gpu(), config.enable_memory_optim(), config.switch_ir_optim(False)
    predictor = inference.create_predictor(config)
    handle = predictor.get_input_handle(*predictor.get_input_names())
    with pytest.raises(ValueError, match="input_0 has no value yet"):
        predictor.run()
    for (x,), expected in runs_in(DECODER):
        handle.reshape(x.shape), handle.copy_from_cpu(x), predictor.run()
        assert_same(predictor.clone().run([paddle.to_tensor(x)]), expected)
        outputs = map(predictor.get_output_handle, predictor.get_output_names())
        assert_same([each.copy_to_cpu() for each in outputs], expected)
    with pytest.raises(ValueError, match="no input 'x', but input_0"):
        predictor.get_input_handle("x")
    with pytest.raises(NotImplementedError, match="GPU"):
        config.enable_use_gpu(100, 0)


def test_fluids_predictor():
    (words, offsets), expected = runs_in(TAGGER)[1]
    predictor = fluid.core.create_paddle_predictor(fluid.core.AnalysisConfig(str(TAGGER)))
    given = fluid.core.PaddleTensor(words)
    given.lod = [offsets.tolist()]
    tags, pooled = predictor.run([given])
    assert_same([tags.as_ndarray(), *tags.lod, pooled.as_ndarray()], expected)
    assert tags.data.int64_data() == expected[0].ravel().tolist()


def test_eddys_own_file_answers_to_paddles_names(tmp_path):
    layer, x = paddle.nn.Linear(2, 3), paddle.ones([4, 2])
    paddle.jit.save(layer, tmp_path / "net", [static.InputSpec([None, 2])])
    config = inference.Config(tmp_path / "net.pdmodel", tmp_path / "net.pdiparams")
    assert_same(inference.create_predictor(config).run([x]), [layer(x).numpy()])
    shutil.copy(tmp_path / "net.eddy", tmp_path / "other.eddy")
    with pytest.raises(ValueError, match=r"several models \(net.eddy, other.eddy\)"):
        inference.create_predictor(inference.Config(tmp_path))


def edited(folder, change):
    whole = json.loads((folder / "model.json").read_text())
    change(whole, whole["program"]["regions"][0]["blocks"][0]["ops"])
    (folder / "model.json").write_text(json.dumps(whole))
    return folder


def test_one_error_names_all_that_is_lacking(copied):
    def change(whole, ops):
        named = {op["#"]: op for op in ops}
        named["1.mean"]["#"] = "1.roi_align"
        named["1.while"]["regions"][0]["blocks"][0]["ops"][0]["#"] = "1.yolo_box"
        named["1.shape64"]["A"].append({"N": "novel", "AT": {"#": "0.a_i32", "D": 2}})

    with pytest.raises(eddy.TranslationError, match="roi_align, shape64 with novel=2, yolo_box"):
        eddy.from_paddle(edited(copied(DECODER), change))


def test_a_setting_of_the_wrong_type_is_refused(copied):
    def change(whole, ops):
        settings = next(op for op in ops if op["#"] == "1.conv2d")["A"]
        next(each for each in settings if each["N"] == "data_format")["AT"]["D"] = None

    with pytest.raises(eddy.TranslationError, match="conv2d: "):
        eddy.from_paddle(edited(copied(IMAGES), change))


def test_an_operator_without_a_needed_setting_is_a_format_error(copied):
    def change(whole, ops):
        convolution = next(op for op in ops if op["#"] == "1.conv2d")
        convolution["A"] = [each for each in convolution["A"] if each["N"] != "strides"]

    with pytest.raises(eddy.FormatError, match="model.json has a conv2d without its `strides`"):
        eddy.from_paddle(edited(copied(IMAGES), change))


def test_an_operator_that_fails_is_named(copied):
    def change(whole, ops):
        next(op for op in ops if op["#"] == "1.full_int_array")["A"][0]["AT"]["D"][0]["D"] = 5

    with pytest.raises(eddy.TranslationError, match=r"<model.json>:\d: sum: .*axis 5"):
        eddy.from_paddle(edited(copied(COUNTER), change))


def test_a_newer_version_is_refused(copied):
    with pytest.raises(eddy.FormatError, match="version 5 of PIR"):
        eddy.from_paddle(edited(copied(COUNTER), lambda w, _: w["base_code"].update(version=5)))


@pytest.mark.parametrize(
    "file",
    [IMAGES / "model.json", IMAGES / "model.pdiparams", OLD_IMAGES / "model.pdmodel"],
    ids=lambda each: each.name,
)
def test_a_damaged_file_is_a_format_error(file, copied):
    target, data = copied(file.parent) / file.name, file.read_bytes()
    pointer = b"version https://git-lfs.github.com/spec/v1\n"
    for damaged in (b"", data[:7], data[: len(data) // 2], data + b"\x07", data[5:], pointer):
        target.write_bytes(damaged)
        with pytest.raises(eddy.FormatError, match=file.name):
            eddy.from_paddle(target.parent)


def test_weights_of_another_model(copied):
    folder = copied(COUNTER)
    shutil.copy(SAVED / "paddle3" / "states" / "model.pdtensor", folder / "model.pdiparams")
    with pytest.raises(eddy.FormatError, match=r"float32\[4, 2\] for .*needs float32\[2\]"):
        eddy.from_paddle(folder)


def test_a_weights_name_does_not_lead_out_of_the_folder(copied):
    file = copied(SAVED / "fluid" / "blocks") / "__model__"
    shutil.copy(file.with_name("fc_0.b_0"), file.parent.parent / "0.b_0")
    file.write_bytes(file.read_bytes().replace(b"fc_0.b_0", b"../0.b_0"))
    with pytest.raises(eddy.FormatError, match="outside this folder"):
        eddy.from_paddle(file)


def test_only_models_need_protobuf():
    source = f"""
import sys
sys.modules["google"] = None
import eddy
assert "eddy.paddle" not in sys.modules
import eddy.paddle
eddy.paddle.load({str(SAVED / "paddle3" / "states" / "model.pdparams")!r})
eddy.from_paddle({str(COUNTER)!r})
"""
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, check=False)
    assert done.stderr.decode().endswith("pip install 'eddy-jit[paddle]'\n")


def test_the_manual_lists_the_operators():
    page = (ROOT / "docs" / "paddle-files.md").read_text().partition("\n## Operators")[2]
    assert [name for name in PIR | LEGACY if f"`{name}`" not in page] == []
