"""Layers that take x [3, 4], and optimizers to train them with."""

import paddle
from paddle import nn, optimizer


class Gated(nn.Layer):
    def __init__(self):
        super().__init__()
        self.gate, self.left, self.right = nn.Linear(4, 1), nn.Linear(4, 2), nn.Linear(4, 2)

    def forward(self, x):
        return self.left(x) if self.gate(x).mean() > 0 else self.right(x)


class Pondering(nn.Layer):
    def __init__(self):
        super().__init__()
        self.step, self.norm = nn.Linear(4, 4), nn.LayerNorm(4)

    def forward(self, x):
        spent = paddle.zeros([])
        while spent < 2:
            x = self.norm(paddle.tanh(self.step(x)))
            spent = spent + nn.functional.sigmoid(x[0, 0]) + 0.1
        return x


class Stacked(nn.Layer):
    def __init__(self):
        super().__init__()
        self.layers = nn.LayerList([nn.Linear(4, 4) for _ in range(3)])

    def forward(self, x):
        for layer in self.layers:
            x = x + layer(x)
        return self.layers[0](x)


class Named(nn.Layer):
    def __init__(self):
        super().__init__()
        self.layers = nn.LayerDict({"a": nn.Linear(4, 4), "b": nn.Linear(4, 4)})

    def forward(self, x):
        for layer in self.layers.values():
            x = paddle.tanh(layer(x))
        return self.layers["a"](x)


class Stepped(nn.Layer):
    def __init__(self, cell):
        super().__init__()
        self.cell = cell(4, 3)

    def forward(self, x):
        out, state = self.cell(x[:1])
        for i in range(1, paddle.shape(x)[0]):
            out, state = self.cell(x[i].unsqueeze(0), state)
        return out


class Sequence(nn.Layer):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        return self.layer(x.reshape([2, 3, 2]))[0]


class Decoder(nn.Layer):
    def __init__(self):
        super().__init__()
        self.words, self.cell, self.out = nn.Embedding(5, 4), nn.GRUCell(4, 4), nn.Linear(4, 5)

    def forward(self, x):
        word, scores = paddle.zeros([3], "int64"), []
        for _ in range(paddle.shape(x)[1]):
            _, x = self.cell(self.words(word), x)
            scores.append(self.out(x))
            word = scores[-1].argmax(-1)
        return paddle.stack(scores)


class Image(nn.Layer):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2D(1, 2, 2), nn.ReLU(), nn.MaxPool2D(2, 1), nn.Flatten())

    def forward(self, x):
        return self.layers(x.reshape([1, 1, 3, 4]))


def _plain():
    return nn.Sequential(nn.Linear(4, 5), nn.GELU(), nn.Linear(5, 2))


def _sgd(parameters):
    return optimizer.SGD(0.1, parameters)


def _scheduled(schedule):
    return _plain, lambda parameters: optimizer.SGD(schedule(), parameters)


lr = optimizer.lr
MODELS = {
    "gated": (Gated, _sgd),
    "pondering": (Pondering, _sgd),
    "stacked": (Stacked, lambda p: optimizer.SGD(0.001, p)),
    "named": (Named, _sgd),
    "rnn_cell": (lambda: Stepped(nn.SimpleRNNCell), _sgd),
    "lstm_cell": (lambda: Stepped(nn.LSTMCell), _sgd),
    "gru_cell": (lambda: Stepped(nn.GRUCell), _sgd),
    "lstm": (lambda: Sequence(nn.LSTM(2, 3, 2)), _sgd),
    "bidirectional_gru": (lambda: Sequence(nn.GRU(2, 3, direction="bidirect")), _sgd),
    "decoder": (Decoder, _sgd),
    "image": (Image, _sgd),
    "batch_norm": (lambda: nn.Sequential(nn.Linear(4, 3), nn.BatchNorm1D(3)), _sgd),
    "momentum": (_plain, lambda p: optimizer.Momentum(0.1, 0.8, p, weight_decay=0.01)),
    "nesterov": (_plain, lambda p: optimizer.Momentum(0.1, 0.8, p, True)),
    "adam": (_plain, lambda p: optimizer.Adam(0.05, parameters=p, epsilon=1e-3)),
    "adamw": (_plain, lambda p: optimizer.AdamW(0.05, parameters=p, weight_decay=0.2)),
    "adagrad": (
        _plain,
        lambda p: optimizer.Adagrad(0.1, parameters=p, initial_accumulator_value=0.1),
    ),
    "rmsprop": (_plain, lambda p: optimizer.RMSProp(0.01, parameters=p)),
    "clipped": (_plain, lambda p: optimizer.SGD(0.5, p, 0.1, nn.ClipGradByGlobalNorm(0.05))),
    "step_decay": _scheduled(lambda: lr.StepDecay(0.2, 2, 0.5)),
    "piecewise": _scheduled(lambda: lr.PiecewiseDecay([1, 2], [0.3, 0.2, 0.1])),
    "noam": _scheduled(lambda: lr.NoamDecay(4, 2)),
    "cosine": _scheduled(lambda: lr.CosineAnnealingDecay(0.2, 4)),
    "warmup": _scheduled(lambda: lr.LinearWarmup(lr.PolynomialDecay(0.2, 3), 1, 0.05, 0.2)),
}
