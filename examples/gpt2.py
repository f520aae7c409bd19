"""Greedy generation with GPT-2 in plain NumPy. The whole loop, cache and all, is one program.

pip install "eddy-jit[gpt2]"
python examples/gpt2.py "The lighthouse keeper" [--tokens 40] [--compare]
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

import eddy


def layer_norm(x, weights, name):
    centred = x - x.mean(axis=-1, keepdims=True)
    spread = np.sqrt((centred * centred).mean(axis=-1, keepdims=True) + 1e-5)
    return centred / spread * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def linear(x, weights, name):
    return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]


def gelu(x):
    return 0.5 * x * (1 + np.tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)))


def attend(x, block, cache, heads):
    """Return what the new tokens gather, and the cache with their keys and values added."""
    count, width = x.shape
    qkv = linear(x, block, "attn.c_attn").reshape(count, 3, heads, width // heads)
    query, key, value = qkv.transpose(1, 2, 0, 3)
    keys = np.concatenate([cache[0], key], axis=1)
    values = np.concatenate([cache[1], value], axis=1)
    seen = keys.shape[1]
    is_past = np.arange(seen) <= np.arange(seen - count, seen)[:, None]
    scores = np.where(is_past, query @ keys.transpose(0, 2, 1) / (width // heads) ** 0.5, -np.inf)
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    mixed = odds / odds.sum(axis=-1, keepdims=True) @ values
    return linear(mixed.transpose(1, 0, 2).reshape(count, width), block, "attn.c_proj"), (
        keys,
        values,
    )


def generate(model, prompt, most, stop):
    """Return up to `most` further tokens, of which only the last may be `stop`."""
    embedding, heads = model["wte.weight"], model["heads"]
    empty = np.zeros((heads, 0, embedding.shape[1] // heads), embedding.dtype)
    caches = [(empty, empty) for _ in model["blocks"]]
    fresh, position, tokens = prompt, 0, []
    while len(tokens) < most:
        x = embedding[fresh] + model["wpe.weight"][position + np.arange(len(fresh))]
        position += len(fresh)
        for i, block in enumerate(model["blocks"]):
            gathered, caches[i] = attend(layer_norm(x, block, "ln_1"), block, caches[i], heads)
            x = x + gathered
            hidden = gelu(linear(layer_norm(x, block, "ln_2"), block, "mlp.c_fc"))
            x = x + linear(hidden, block, "mlp.c_proj")
        token = np.argmax(embedding @ layer_norm(x[-1], model, "ln_f"))
        tokens.append(token)
        if token == stop:
            break
        fresh = np.array([token])
    return np.array(tokens)


def load(name):
    """Return the weights, the tokenizer and the stop token of a model on the Hugging Face hub."""
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    config = json.loads(Path(hf_hub_download(name, "config.json")).read_text(encoding="utf-8"))
    saved = load_file(hf_hub_download(name, "model.safetensors"))
    model = {"heads": config["n_head"], "blocks": [{} for _ in range(config["n_layer"])]}
    for key, array in saved.items():
        match key.removeprefix("transformer.").split(".", 2):
            case ["h", layer, rest]:
                model["blocks"][int(layer)][rest] = array
            case parts:
                model[".".join(parts)] = array
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json")).compile()
    return model, tokenizer, config["eos_token_id"]


def compare(compiled, arguments):
    expected = generate(*arguments)
    print("The same tokens as NumPy:", np.array_equal(compiled(*arguments), expected))
    for label, function in (("NumPy", generate), ("eddy", compiled)):
        time.sleep(1)  # the other's threads spin for a while
        times = []
        for _ in range(5):
            start = time.perf_counter()
            function(*arguments)
            times.append(time.perf_counter() - start)
        print(f"{label}: {len(expected) / min(times):.1f} tokens a second")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prompt", nargs="?", default="The lighthouse keeper said that")
    parser.add_argument("--model", default="distilbert/distilgpt2")
    parser.add_argument("--tokens", type=int, default=40, help="the most to generate")
    parser.add_argument("--compare", action="store_true", help="check and time against NumPy")
    options = parser.parse_args()
    model, tokenizer, stop = load(options.model)
    prompt = np.array(tokenizer.encode(options.prompt).ids or [stop])
    room = len(model["wpe.weight"]) - len(prompt)
    if not 0 < options.tokens <= room:
        parser.error(f"--tokens must be from 1 to {room} after this prompt")
    compiled, arguments = eddy.jit(generate), (model, prompt, options.tokens, stop)
    print(options.prompt + tokenizer.decode(compiled(*arguments).tolist()))
    if options.compare:
        compare(compiled, arguments)


if __name__ == "__main__":
    main()
