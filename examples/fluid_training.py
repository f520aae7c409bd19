"""A training script as one was written in 2019. It classifies points of three spirals.

python -m eddy.paddle examples/fluid_training.py [FOLDER FOR THE MODEL]
"""

import sys
import tempfile

import numpy as np
import paddle
from paddle import fluid


def spirals(count, seed):
    def reader():
        random = np.random.RandomState(seed)
        for _ in range(count):
            arm, radius = random.randint(3), random.uniform(0.1, 1)
            angle = 2 * np.pi * arm / 3 + 3 * radius + random.normal(0, 0.15)
            yield [radius * np.cos(angle), radius * np.sin(angle)], arm

    return reader


def train(folder):
    point = fluid.layers.data(name="point", shape=[2], dtype="float32")
    label = fluid.layers.data(name="label", shape=[1], dtype="int64")
    hidden = fluid.layers.fc(input=point, size=64, act="relu")
    hidden = fluid.layers.dropout(hidden, dropout_prob=0.1)
    prediction = fluid.layers.fc(input=hidden, size=3, act="softmax")
    loss = fluid.layers.mean(fluid.layers.cross_entropy(input=prediction, label=label))
    accuracy = fluid.layers.accuracy(input=prediction, label=label)

    test_program = fluid.default_main_program().clone(for_test=True)
    rate = fluid.layers.piecewise_decay(boundaries=[100, 200], values=[0.05, 0.02, 0.005])
    fluid.optimizer.Adam(learning_rate=rate).minimize(loss)

    place = fluid.CPUPlace()
    executor = fluid.Executor(place)
    feeder = fluid.DataFeeder(feed_list=[point, label], place=place)
    fluid.default_startup_program().random_seed = fluid.default_main_program().random_seed = 1
    executor.run(fluid.default_startup_program())

    batches = paddle.batch(paddle.reader.shuffle(spirals(1600, 0), buf_size=500), batch_size=32)
    test_feed = feeder.feed(spirals(500, 1)())
    for epoch in range(6):
        for batch in batches():
            (last_rate,) = executor.run(feed=feeder.feed(batch), fetch_list=[rate])
        cost, share = executor.run(test_program, feed=test_feed, fetch_list=[loss, accuracy])
        print(
            f"epoch {epoch}: rate {last_rate[0]:.3f}, loss {cost[0]:.3f}, accuracy {share[0]:.3f}"
        )
    fluid.io.save_inference_model(folder, ["point"], [prediction], executor)


def infer(folder):
    executor = fluid.Executor(fluid.CPUPlace())
    with fluid.scope_guard(fluid.core.Scope()):
        program, feed_names, targets = fluid.io.load_inference_model(folder, executor)
        points, arms = zip(*spirals(500, 2)(), strict=True)
        feed = {feed_names[0]: np.array(points, "float32")}
        (scores,) = executor.run(program, feed=feed, fetch_list=targets)
    print(f"accuracy of the reloaded model: {np.mean(scores.argmax(1) == arms):.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        model_folder = sys.argv[1] if sys.argv[1:] else scratch
        train(model_folder)
        infer(model_folder)
