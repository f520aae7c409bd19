"""A translator with attention, written in Fluid over LoD tensors, and decoded by beam search.

The language is made up: a sentence is translated by reversing it, and renaming each word. The
whole search, with its loop and its backtrace, is one program.

python -m eddy.paddle examples/fluid_translation.py [BATCHES TO TRAIN ON]
"""

import sys

import numpy as np
from paddle import fluid
from paddle.fluid import layers

START, END, WORDS = 0, 1, 12
WIDTH, BEAM, MOST_STEPS = 32, 3, 10


def sentence_pairs(random, count):
    for _ in range(count):
        source = random.randint(2, WORDS, random.randint(1, 7))
        yield source.tolist(), (2 + source[::-1] * 3 % (WORDS - 2)).tolist()


def dense(name, inputs, size, act=None):
    """The names let the two programs share their parameters."""
    weights = [fluid.ParamAttr(f"{name}.w{at}") for at in range(len(inputs))]
    return layers.fc(inputs, size, param_attr=weights, bias_attr=f"{name}.b", act=act)


def encode(source):
    """Return a vector for each word, its key for attention, and a state for each sentence."""
    words = layers.embedding(source, [WORDS, WIDTH], param_attr="source words")
    ahead, back = (
        layers.dynamic_gru(
            dense(f"{way} gates", [words], 3 * WIDTH), WIDTH, f"{way}.w", f"{way}.b", way == "back"
        )
        for way in ("ahead", "back")
    )
    values = layers.concat([ahead, back], axis=1)
    state = dense("first state", [layers.sequence_last_step(ahead)], WIDTH, "tanh")
    return values, dense("keys", [values], WIDTH), state


def decode_step(word, state, values, keys):
    """Each row of `word` and `state` attends to one sequence of `values` and `keys`."""
    queries = layers.sequence_expand_as(dense("query", [state], WIDTH), keys)
    weights = layers.sequence_softmax(dense("match", [layers.tanh(keys + queries)], 1))
    context = layers.sequence_pool(values * weights, "sum")
    word = layers.embedding(word, [WORDS, WIDTH], param_attr="target words")
    gates = dense("gates", [context, word], 3 * WIDTH)
    state = layers.gru_unit(gates, state, 3 * WIDTH, "decoder.w", "decoder.b")[0]
    return state, dense("next word", [state, context], WORDS, "softmax")


def training_loss(source, given, wanted):
    values, keys, first = encode(source)
    rnn = layers.DynamicRNN()
    with rnn.block():
        word, state = rnn.step_input(given), rnn.memory(first, need_reorder=True)
        new_state, chances = decode_step(word, state, *map(rnn.static_input, (values, keys)))
        rnn.update_memory(state, new_state)
        rnn.output(chances)
    return layers.mean(layers.cross_entropy(rnn(), wanted))


def search(source, first_words, first_scores):
    values, keys, state = encode(source)
    step, most = (layers.fill_constant([1], "int64", value) for value in (0, MOST_STEPS))
    words, scores = layers.array_write(first_words, step), layers.array_write(first_scores, step)
    going = step < most
    with layers.While(going).block():
        word, score = layers.array_read(words, step), layers.array_read(scores, step)
        for each in (state, values, keys):  # each candidate takes over those of its prefix
            layers.assign(layers.sequence_expand(each, word), each)
        new_state, chances = decode_step(word, state, values, keys)
        layers.assign(new_state, state)
        chances = layers.lod_reset(chances, word)
        word, score = layers.beam_search(word, score, None, chances, BEAM, END, 0, False)
        layers.increment(step)
        layers.array_write(word, step, words)
        layers.array_write(score, step, scores)
        layers.logical_and(step < most, layers.logical_not(layers.is_empty(word)), out=going)
    return layers.beam_search_decode(words, scores, BEAM, END)[0]


def train(executor, random, batches):
    inputs = [fluid.data(name, [None, 1], "int64", 1) for name in ("source", "given", "wanted")]
    loss = training_loss(*inputs)
    fluid.optimizer.Adam(0.01).minimize(loss)
    fluid.default_startup_program().random_seed = 1
    executor.run(fluid.default_startup_program())
    feeder = fluid.DataFeeder(inputs, executor.place)
    for batch in range(1, batches + 1):
        samples = [(s, [START, *t], [*t, END]) for s, t in sentence_pairs(random, 32)]
        (cost,) = executor.run(feed=feeder.feed(samples), fetch_list=[loss])
        if batch % 50 == 0:
            print(f"batch {batch}: loss {cost[0]:.3f}")


def translate(executor, sentences):
    program = fluid.Program()
    with fluid.program_guard(program, fluid.Program()):
        inputs = [
            fluid.data("source", [None, 1], "int64", lod_level=1),
            fluid.data("first_words", [None, 1], "int64", lod_level=2),
            fluid.data("first_scores", [None, 1], "float32", lod_level=2),
        ]
        found = search(*inputs)
    feed = fluid.DataFeeder(inputs, executor.place).feed([(s, [[START]], [[0]]) for s in sentences])
    (found,) = executor.run(program, feed, [found], return_numpy=False)
    words, (beams, starts) = np.array(found), found.lod()
    return [words[starts[best] + 1 : starts[best + 1] - 1].tolist() for best in beams[:-1]]


if __name__ == "__main__":
    executor, random = fluid.Executor(fluid.CPUPlace()), np.random.RandomState(0)
    train(executor, random, int(sys.argv[1]) if sys.argv[1:] else 200)
    pairs = list(sentence_pairs(random, 100))
    translations = translate(executor, [source for source, _ in pairs])
    for (source, target), found in list(zip(pairs, translations, strict=True))[:3]:
        print(f"{source} becomes {found}, and should become {target}")
    right = [found == target for (_, target), found in zip(pairs, translations, strict=True)]
    print(f"share of sentences that are right: {np.mean(right):.2f}")
