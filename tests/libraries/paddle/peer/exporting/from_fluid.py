"""Has Fluid 1.8.5 save models, and keeps beside each what it computes. It needs Python 3.7.

    python from_fluid.py FOLDER [NAME...]
    python from_fluid.py FOLDER --tags MODEL_FOLDER...

The second form keeps what trained taggers give for random words.
"""

import os
import sys

import call_stacks
import numpy as np
from paddle import fluid
from paddle.fluid import layers

PLACE = fluid.CPUPlace()
MODELS = {}


def model(build):
    MODELS[build.__name__] = build


def words():
    return fluid.data("words", [None, 1], "int64", lod_level=1)


def rows():
    return fluid.data("x", [None, 4])


@model
def tagger():
    x = layers.embedding(words(), [7, 3])
    ways = [layers.dynamic_gru(layers.fc(x, 6), 2, is_reverse=back) for back in (False, True)]
    x, _ = layers.dynamic_lstm(layers.fc(layers.concat(ways, 1), 8), 8)
    layers.create_parameter([6, 4], "float32", "crf")
    tags = layers.crf_decoding(layers.fc(x, 4), fluid.ParamAttr("crf"))
    return [tags, layers.sequence_pool(layers.sequence_conv(x, 2), "max")]


@model
def blocks():
    """While, Switch, cond and an array, with Fluid's integer arithmetic."""
    x = rows()
    i, limit = layers.zeros([1], "int64"), layers.cast(layers.shape(x)[0], "int64")
    total, array = layers.zeros([1], "float32"), layers.create_array("float32")
    going = layers.less_than(i, limit)
    with layers.While(going).block():
        row = layers.gather(x, i)
        with layers.Switch() as switch:
            with switch.case(layers.reduce_sum(row) > 0):
                layers.assign(total + layers.reduce_max(row), total)
            with switch.default():
                layers.assign(total * 0.5, total)
        layers.array_write(layers.fc(row, 2) * total, i, array)
        layers.less_than(layers.increment(i), limit, cond=going)
    joined = layers.concat(array)
    chosen = layers.cond(total > 1, lambda: joined * 2, lambda: joined[:1])
    two = layers.fill_constant([1], "int64", 2)
    return [chosen, layers.mean(x), (i - 6) / two, (i - 6) % two]


@model
def images():
    x = fluid.data("x", [None, 3, 8, 8])
    x = layers.batch_norm(layers.conv2d(x, 4, 3, padding=1, act="relu"))
    x = layers.pool2d(layers.pad2d(x, [0, 1, 2, 0], "edge"), 2, "avg", 2, ceil_mode=True)
    x = layers.resize_bilinear(layers.lrn(layers.prelu(x, "channel"), 3, alpha=0.1), scale=2.0)
    x = layers.conv2d_transpose(layers.resize_nearest(x, [4, 7]), 2, filter_size=2)
    x = layers.dropout(layers.pool2d(layers.hard_swish(x), global_pooling=True), 0.3)
    return [layers.fc(layers.flatten(x), 3, act="softmax"), layers.l2_normalize(x, 1)]


@model
def older_operators():
    x = rows()
    images, ids = layers.reshape(layers.expand(x, [1, 6]), [0, 4, 2, 3]), layers.argmax(x, 1)
    ids, scale = layers.unsqueeze(ids, 1), layers.create_parameter([4], "float32")
    return [
        layers.matmul(x, x, transpose_y=True, alpha=0.5),
        layers.matmul(scale, scale),
        layers.expand_as(x, layers.concat([x, x])),
        layers.one_hot(ids, 4),
        layers.cross_entropy(layers.softmax(x), ids),
        layers.cross_entropy(layers.softmax(x), layers.softmax(x * x), soft_label=True),
        layers.zeros_like(x),
        layers.reverse(x, 1),
        layers.round(x * 2),
        layers.elementwise_min(images, x, 0),
        layers.affine_channel(images, scale, scale),
        layers.shuffle_channel(images, 2),
        layers.group_norm(images, 2),
        layers.Print(layers.resize_bilinear(images, scale=1.7), summarize=1),
        layers.resize_nearest(images, scale=1.7, align_corners=False),
        layers.resize_bilinear(images, [5, 4], align_corners=False, align_mode=0),
        layers.gru_unit(layers.fc(x, 12), x, 12)[0],
        *layers.lstm_unit(x, x, x * 2, 0.5),
        layers.floor(layers.uniform_random([2], min=0.0)),
    ]


@model
def static_rnn():
    x = fluid.data("x", [5, None, 4])
    rnn = layers.StaticRNN()
    with rnn.step():
        step = rnn.step_input(x)
        h = rnn.memory(shape=[-1, 3], batch_ref=step)
        new = layers.fc([step, h], 3, act="tanh")
        rnn.update_memory(h, new)
        rnn.output(new, step * 2)
    return rnn()


@model
def dynamic_rnn():
    x = layers.embedding(words(), [7, 3])
    first, rnn = layers.sequence_last_step(x), layers.DynamicRNN()
    with rnn.block():
        word, whole = rnn.step_input(x), rnn.static_input(x)
        h = rnn.memory(first, need_reorder=True)
        weights = layers.sequence_softmax(layers.fc([whole, layers.sequence_expand(h, whole)], 1))
        context = layers.sequence_pool(layers.elementwise_mul(whole, weights, 0), "sum")
        new = layers.fc([word, h, context], 3, act="tanh")
        rnn.update_memory(h, new)
        rnn.output(new)
    return [rnn()]


@model
def if_else():
    x = rows()
    sides = layers.IfElse(layers.reduce_sum(x, 1, True) > 0)
    with sides.true_block():
        sides.output(sides.input(x) * 2)
    with sides.false_block():
        sides.output(layers.tanh(sides.input(x)))
    return sides()


@model
def sequences():
    ids = words()
    x = layers.embedding(ids, [7, 4])
    padded, lengths = layers.sequence_pad(x, layers.zeros([1], "float32"))
    return [
        layers.sequence_unpad(padded * 2, lengths),
        layers.sequence_mask(lengths),
        layers.sequence_concat([layers.sequence_reverse(x), x]),
        layers.sequence_reshape(x, 2),
        layers.sequence_enumerate(ids, 2),
        layers.sequence_expand_as(layers.sequence_first_step(x), x),
        layers.sequence_slice(x, layers.unsqueeze(lengths * 0, 1), layers.unsqueeze(lengths, 1)),
        layers.row_conv(x, 1),
        layers.dynamic_lstmp(layers.fc(x, 8), 8, 3)[0],
        layers.fill_constant_batch_size_like(x, [-1, 2], "float32", 1.5),
    ]


@model
def beam_search():
    h = layers.sequence_pool(layers.embedding(words(), [7, 4]), "sum")
    counts = layers.range(0, layers.shape(h)[0] + 1, 1, "int32")
    ids = layers.fill_constant_batch_size_like(h, [-1, 1], "int64", 1)
    ids = layers.lod_append(layers.lod_reset(ids, counts), counts)
    i, limit = layers.zeros([1], "int64"), layers.fill_constant([1], "int64", 5)
    states, chosen = layers.array_write(h, i), layers.array_write(ids, i)
    scores = layers.array_write(layers.cast(ids, "float32") * 0, i)
    going = layers.less_than(i, limit)
    with layers.While(going).block():
        h, ids, before = (layers.array_read(each, i) for each in (states, chosen, scores))
        h = layers.fc([layers.embedding(ids, [7, 4]), h], 4, act="tanh")
        best, candidates = layers.topk(layers.fc(h, 7, act="softmax"), 3)
        best = layers.elementwise_add(layers.log(best), layers.reshape(before, [-1]), 0)
        ids, after, parents = layers.beam_search(
            ids, before, candidates, layers.lod_reset(best, ids), 3, 0, return_parent_idx=True
        )
        layers.increment(i)
        for array, item in ((states, layers.gather(h, parents)), (chosen, ids), (scores, after)):
            layers.array_write(item, i, array)
        layers.logical_and(i < limit, layers.logical_not(layers.is_empty(ids)), going)
    return list(layers.beam_search_decode(chosen, scores, 3, 0))


def sample(variable, run, longest):
    generator, block = np.random.RandomState(run), variable.block
    if variable.lod_level:
        lookups = [op for op in block.ops if op.type == "lookup_table"]
        tables = [op.input("W")[0] for op in lookups if variable.name in op.input("Ids")]
        count = block.var(tables[0]).shape[0]
        lengths = generator.randint(1, longest + 1, 3 + run)
        data = generator.randint(0, count, [lengths.sum(), 1])
        return fluid.create_lod_tensor(data, [lengths.tolist()], PLACE)
    made = fluid.LoDTensor()
    made.set(generator.randn(*[3 + run if n < 0 else n for n in variable.shape]).astype("f"), PLACE)
    return made


def flat(tensors):
    """A LoD follows its tensor, level by level."""
    return [np.array(part) for each in tensors for part in [each] + each.lod()]


def keep_runs(source, target, longest=5, **names):
    executor, kept = fluid.Executor(PLACE), {}
    with fluid.scope_guard(fluid.Scope()):
        program, fed, fetches = fluid.io.load_inference_model(source, executor, **names)
        for run in range(2):
            given = [sample(program.global_block().var(name), run, longest) for name in fed]
            found = executor.run(program, dict(zip(fed, given)), fetches, return_numpy=False)
            for role, tensors in (("in", given), ("out", found)):
                for at, each in enumerate(flat(tensors)):
                    kept[f"{role}_{run}_{at}"] = each
    np.savez(os.path.join(target, "runs.npz"), **kept)


def save(name, place):
    main, startup, executor = fluid.Program(), fluid.Program(), fluid.Executor(PLACE)
    with fluid.program_guard(main, startup), fluid.unique_name.guard():
        results = MODELS[name]()
    executor.run(startup)
    generator = np.random.RandomState(1)
    for each in main.all_parameters():
        value = generator.randn(*each.shape).astype("f")
        value = abs(value) if each.name.startswith("batch_norm") else value
        fluid.global_scope().find_var(each.name).get_tensor().set(value, PLACE)
    fed = [each.name for each in main.list_vars() if each.is_data]
    names = {} if name == "blocks" else {"params_filename": "__params__"}
    fluid.io.save_inference_model(place, fed, results, executor, main, **names)
    call_stacks.remove(os.path.join(place, "__model__"), fluid.proto.framework_pb2)
    keep_runs(place, place, **(names if main.all_parameters() else {}))


def main(folder, *chosen):
    if chosen[:1] == ("--tags",):
        for at, source in enumerate(chosen[1:]):
            os.makedirs(os.path.join(folder, str(at)))
            keep_runs(source, os.path.join(folder, str(at)), longest=200)
    else:
        for name in chosen or MODELS:
            save(name, os.path.join(folder, name))


if __name__ == "__main__":
    main(*sys.argv[1:])
