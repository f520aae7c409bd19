"""Silero VAD on synthesised speech. `make test-silero` runs these: they download the model, and
need espeak-ng and sox."""

import subprocess
import sys
import wave
import zipfile

import numpy as np
import onnx
import pytest

import eddy
from command import complaint, output
from onnx_running import session
from paths import ROOT

pytestmark = pytest.mark.silero

SENTENCES = ["The ferry leaves the harbour at seven.", "Bring a warm coat and some bread."]
PAUSE = 1.5  # seconds
NESTING = {"6.2.0": 4, "6.3": 1}  # how deep the Ifs of each release's model are


@pytest.fixture(scope="module", params=NESTING)
def model(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("silero")
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder]
    subprocess.run([*download, f"silero-vad=={request.param}"], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        path = wheel.extract("silero_vad/data/silero_vad.onnx", folder)
    assert depth_of(onnx.load(path).graph) == NESTING[request.param]
    return path


def depth_of(graph):
    inner = [a.g for node in graph.node for a in node.attribute if a.HasField("g")]
    return max((1 + depth_of(each) for each in inner), default=0)


def speak(folder, rate):
    """Return a recording, its samples, and when each sentence starts and ends."""
    parts, spans, now = [np.zeros(int(PAUSE * rate), np.int16)], [], PAUSE
    for sentence in SENTENCES:
        output("espeak-ng", "-z", "-w", folder / "voice.wav", sentence)
        output("sox", "-R", "-v", 0.8, folder / "voice.wav", "-r", rate, folder / "voice.s16")
        parts += [np.fromfile(folder / "voice.s16", np.int16), parts[0]]
        spans.append((now, now + len(parts[-2]) / rate))
        now = spans[-1][1] + PAUSE
    samples = np.concatenate(parts)
    with wave.open(str(folder / "talk.wav"), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(samples.astype("<i2").tobytes())
    return folder / "talk.wav", samples.astype(np.float32) / 32768, spans


@pytest.mark.parametrize("engine", ["vm", "native"])
@pytest.mark.parametrize("rate", [16000, 8000])
def test_matches_onnxruntime_with_its_own_state(model, engine, rate, tmp_path):
    program, peer = eddy.from_onnx(model, engine=engine), session(model)
    chunk, context = rate * 512 // 16000, rate * 64 // 16000
    windows = np.lib.stride_tricks.sliding_window_view(speak(tmp_path, rate)[1], context + chunk)
    ours = theirs = np.zeros((2, 1, 128), np.float32)
    pairs = []
    for window in windows[::chunk, None]:
        got, ours = program(window, ours, rate)
        expected, theirs = peer.run(None, {"input": window, "state": theirs, "sr": np.array(rate)})
        pairs.append((got.item(), expected.item()))
    got, expected = np.transpose(pairs)
    assert expected.min() < 0.1 and expected.max() > 0.9
    np.testing.assert_allclose(got, expected, 0, 1e-4)
    np.testing.assert_allclose(ours, theirs, 1e-4, 1e-4)
    print("the largest difference is", abs(got - expected).max())


def test_the_c_program_finds_the_sentences(model, tmp_path):
    output(sys.executable, ROOT / "examples/silero/build.py", model, tmp_path)
    command = tmp_path / "segments", tmp_path / "vad.weights"
    recording, _, spans = speak(tmp_path, 16000)
    found = np.loadtxt(output(*command, recording).splitlines())
    np.testing.assert_allclose(found, spans, 0, 0.25)
    assert "convert it" in complaint(*command, speak(tmp_path, 8000)[0])
    assert "no WAV file" in complaint(*command, model)
