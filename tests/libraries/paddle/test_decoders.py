"""Decoding loops give under to_static, in static programs and from files what they give eagerly.

edges/decoding.txt holds the eager answers to Paddle's.
"""

import numpy as np
import pytest
from eddy.paddle.utils import flatten, map_structure

from eddy import paddle
from eddy.paddle import nn, static
from eddy.paddle._base import modes


@pytest.fixture(autouse=True)
def fresh_mode(monkeypatch):
    monkeypatch.setattr(modes, "_chosen", None)
    monkeypatch.setenv("EDDY_ENGINE", "vm")
    paddle.seed(3)


def assert_same(found, expected):
    for a, b in zip(flatten(found), flatten(expected), strict=True):
        np.testing.assert_allclose(np.array(a), np.array(b), rtol=2e-4, atol=2e-5, strict=True)


class Translator(nn.Layer):
    def __init__(self):
        super().__init__()
        self.words, self.out = nn.Embedding(7, 8), nn.Linear(8, 7)
        self.core = nn.Transformer(8, 2, 1, 2, 6, dropout=0.0)

    def step(self, words, caches, memory):
        hidden, caches = self.core.decoder(words.unsqueeze(1), memory, cache=caches)
        return hidden[:, 0], caches

    def greedy(self, source):
        memory = self.core.encoder(source)
        caches = self.core.decoder.gen_cache(memory)
        word, scores, spent = paddle.zeros([source.shape[0]], "int64"), [], paddle.zeros([])
        while spent < 2:
            hidden, caches = self.step(self.words(word), caches, memory)
            scores.append(self.out(hidden))
            word, spent = scores[-1].argmax(-1), spent + scores[-1].sigmoid().mean()
        return paddle.stack(scores, 1)

    def beams(self, source):
        memory = self.core.encoder(source)
        decoder = nn.BeamSearchDecoder(self.step, 0, 1, 3, self.words, self.out)
        tiled = nn.BeamSearchDecoder.tile_beam_merge_with_batch(memory, 3)
        caches = self.core.decoder.gen_cache(memory)
        ids, states, lengths = nn.dynamic_decode(
            decoder, caches, 4, return_length=True, memory=tiled
        )
        return states.log_probs, ids, lengths


class Recurrent(nn.Layer):
    def __init__(self):
        super().__init__()
        self.cell, self.words, self.out = nn.LSTMCell(4, 8), nn.Embedding(5, 4), nn.Linear(8, 5)
        self.decoder = nn.BeamSearchDecoder(self.cell, 0, 1, 2, self.words, self.out)

    def beams(self, source):
        ids, states = nn.dynamic_decode(self.decoder, (source[:, 0], source[:, 1]), 6)
        return states.log_probs, ids


class Halving(nn.decode.Decoder):
    @property
    def tracks_own_finished(self):
        return False

    def initialize(self, x):
        return x, {"total": x * 0}, x.sum(-1) > 100

    def step(self, time, x, states):
        total = states["total"] + x * time.astype("float32")
        return (x, time), {"total": total}, x / 2, x.abs().sum(-1) < 1


class Custom(nn.Layer):
    def halves(self, source):
        outputs, states, lengths = nn.dynamic_decode(
            Halving(),
            source[:, 0],
            output_time_major=True,
            impute_finished=True,
            return_length=True,
        )
        return states["total"], outputs, lengths


DECODERS = [(Translator, "greedy"), (Translator, "beams"), (Recurrent, "beams"), (Custom, "halves")]


@pytest.mark.parametrize(("make", "method"), DECODERS)
def test_every_form_decodes_as_eager_code_does(make, method, tmp_path):
    layer = make()
    decode = getattr(layer, method)

    def with_gradients(function, source):
        source = paddle.to_tensor(source, stop_gradient=False)
        found = function(source)
        layer.clear_gradients()
        flatten(found)[0].sin().sum().backward()
        gradients = [p.grad.clone() for p in layer.parameters() if p.grad is not None]
        return found, source.grad, gradients

    compiled = paddle.jit.to_static(decode, full_graph=True)
    paddle.jit.save(compiled, tmp_path / "decoder", [static.InputSpec([None, None, 8])])
    loaded, program = paddle.jit.load(tmp_path / "decoder"), static.Program()
    with static.program_guard(program):
        recorded = flatten(compiled(static.data("source", [None, None, 8])))
    for shape in [2, 3, 8], [1, 4, 8]:
        source = paddle.randn(shape)
        expected = with_gradients(decode, source)
        assert_same(with_gradients(compiled, source), expected)
        assert_same(loaded(source), expected[0])
        assert_same(
            static.Executor().run(program, {"source": source.numpy()}, recorded), expected[0]
        )


def test_a_static_program_decodes_with_layers_of_its_own():
    eager, source = Recurrent(), paddle.randn([2, 2, 8])
    main, startup = static.Program(), static.Program()
    with static.program_guard(main, startup), static.scope_guard(static.Scope()):
        layer = Recurrent()
        fetches = layer.beams(static.data("source", [None, 2, 8]))
        static.Executor().run(startup)
        for own, other in zip(layer.parameters(), eager.parameters(), strict=True):
            static.global_scope().find_var(own.name).get_tensor().set(other.numpy(), None)
        found = static.Executor().run(main, {"source": source.numpy()}, fetches)
    assert_same(found, eager.beams(source))


def test_a_transformer_compiles_to_c(monkeypatch):
    monkeypatch.setenv("EDDY_ENGINE", "native")
    attention, x = nn.MultiHeadAttention(4, 2), paddle.randn([2, 1, 4])

    def decode(x):
        cache = attention.gen_cache(x)
        while cache.k.shape[2] < 3 + (x.sum() > 0).astype("int64"):
            x, cache = attention(x, cache=cache)
        return x, cache

    assert_same(paddle.jit.to_static(decode, full_graph=True)(x), decode(x))


FACTOR = 2.0


def scaled(x):
    return x * FACTOR if x.sum() > 0 else x


def test_map_structure_translates_its_function(monkeypatch):
    mapped = paddle.jit.to_static(lambda xs: map_structure(scaled, xs), full_graph=True)
    for factor in 2.0, 5.0:
        monkeypatch.setitem(globals(), "FACTOR", factor)
        found = mapped([paddle.ones([1]), -paddle.ones([1])])
        assert [each.item() for each in found] == [factor, -1]


def test_a_loop_may_change_the_containers_that_paddle_makes():
    def decode(x):
        caches, found = [{"k": x}], x.split(2)
        while caches[0]["k"].sum() < 20:
            caches, halves = map_structure(lambda k: k * 2, caches), caches[0]["k"].split(2)
            halves[0] = halves[0] + 1
            caches[0]["k"] = caches[0]["k"] + paddle.concat(halves)
            found.append(halves[0])
        return caches, paddle.stack(found)

    x = paddle.ones([2])
    assert_same(paddle.jit.to_static(decode, full_graph=True)(x), decode(x))
