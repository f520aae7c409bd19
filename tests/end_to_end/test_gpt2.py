"""The GPT-2 example, on a small model with random weights."""

import numpy as np

import eddy
from paths import ROOT
from programs import import_file

gpt2 = import_file(ROOT / "examples" / "gpt2.py")
VOCABULARY, WIDTH = 4000, 32


def small_model():
    rng = np.random.default_rng(0)

    def layer(name, *shape):
        weight, bias = rng.normal(size=shape) / 4, rng.normal(size=shape[-1]) / 10
        return {f"{name}.weight": weight + (len(shape) == 1), f"{name}.bias": bias}

    def block():
        return {
            **layer("ln_1", WIDTH),
            **layer("attn.c_attn", WIDTH, 3 * WIDTH),
            **layer("attn.c_proj", WIDTH, WIDTH),
            **layer("ln_2", WIDTH),
            **layer("mlp.c_fc", WIDTH, 4 * WIDTH),
            **layer("mlp.c_proj", 4 * WIDTH, WIDTH),
        }

    tables = {**layer("wte", VOCABULARY, WIDTH), **layer("wpe", 64, WIDTH), **layer("ln_f", WIDTH)}
    return {"heads": 4, "blocks": [block(), block()], **tables}


def test_generation_matches_and_settles():
    model, compiled = small_model(), eddy.jit(gpt2.generate)
    for length in (3, 5, 1, 8):
        prompt = np.arange(length) * 7
        endless = gpt2.generate(model, prompt, 10, -1)
        stop = int(endless[6])
        tokens = compiled(model, prompt, 10, stop)
        np.testing.assert_array_equal(tokens, endless[: list(endless).index(stop) + 1])
    assert compiled.compilations == 2
    assert compiled.peak_bytes < model["wte.weight"].nbytes / 4  # no weights were copied
