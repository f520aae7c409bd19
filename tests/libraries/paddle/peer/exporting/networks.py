"""Small networks for the real Paddle to save. Each has the shapes of its inputs; None is free."""

import paddle
import paddle.nn.functional as F
from paddle import nn

STOP = 0


class Convolutions(nn.Layer):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2D(3, 4, 3, 2, 1), nn.BatchNorm2D(4), nn.Hardswish())
        self.depthwise = nn.Conv2D(4, 4, 3, padding="SAME", groups=4)
        self.up = nn.Conv2DTranspose(4, 2, 2, 2)
        self.head = nn.Linear(4, 3)

    def forward(self, x):
        x = self.stem(x)
        x = x + F.relu(self.depthwise(x)) * F.hardsigmoid(F.adaptive_avg_pool2d(x, 1))
        pooled = F.max_pool2d(x, 3, 2, 1).mean([2, 3])
        return F.softmax(self.head(F.dropout(pooled, training=False))), F.sigmoid(self.up(x))


class Recurrent(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(7, 3)
        self.lstm = nn.LSTM(3, 2, 2, "bidirectional")
        self.gru = nn.GRU(4, 3, 2)

    def forward(self, words):
        lengths = (words != STOP).astype("int64").sum(1).clip(1)
        x, (h, c) = self.lstm(self.embed(words), sequence_length=lengths)
        x, last = self.gru(x)
        return x, h, c, last


class Decoder(nn.Layer):
    """Attends, and emits words until each row has stopped."""

    def __init__(self):
        super().__init__()
        self.embed, self.cell, self.out = nn.Embedding(6, 4), nn.GRUCell(8, 4), nn.Linear(4, 6)

    def forward(self, memory):
        count = paddle.shape(memory)[0]
        h, word = memory.mean(1), paddle.ones([count], "int64")
        done, step = paddle.zeros([count], "bool"), paddle.zeros([], "int64")
        words, scores = [], paddle.zeros([count, 12])
        while step < 12 and not done.all():
            weights = F.softmax(paddle.matmul(memory, h.unsqueeze(2)), axis=1)
            context = (weights * memory).sum(1)
            h, _ = self.cell(paddle.concat([self.embed(word), context], 1), h)
            logits = self.out(h)
            if step > 2:
                logits = logits + F.one_hot(paddle.full([], STOP, "int64"), 6) * (step * 0.4)
            word = paddle.where(done, paddle.zeros_like(word), logits.argmax(1))
            scores[:, step] = logits.max(1)
            words.append(word)
            done = done | (word == STOP)
            step += 1
        return paddle.stack(words, 1), scores


class Counter(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", paddle.zeros([2]))

    def forward(self, x):
        self.total[:] = self.total + x.sum(0)
        return self.total * x


class Translator(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embed, self.out = nn.Embedding(7, 8), nn.Linear(8, 7)
        self.model = nn.Transformer(8, 2, 2, 2, 16, activation="gelu")

    def forward(self, source, target):
        length = paddle.shape(target)[1]
        mask = paddle.triu(paddle.full([length, length], float("-inf")), 1)
        return self.out(self.model(self.embed(source), self.embed(target), tgt_mask=mask))


class GreedyTranslator(Translator):
    def forward(self, source):
        memory = self.model.encoder(self.embed(source))
        words = paddle.ones([paddle.shape(source)[0], 1], "int64")
        for _ in range(paddle.shape(source)[1] * 2):
            logits = self.out(self.model.decoder(self.embed(words), memory))
            word = logits[:, -1].argmax(-1, keepdim=True)
            words = paddle.concat([words, word], 1)
            if (word == STOP).all():
                break
        return words


class BeamSearch(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embed, self.cell, self.out = nn.Embedding(7, 4), nn.LSTMCell(4, 4), nn.Linear(4, 7)
        self.decoder = nn.BeamSearchDecoder(self.cell, 1, STOP, 3, self.embed, self.out)

    def forward(self, h):
        return nn.dynamic_decode(self.decoder, (h, h * 2), max_step_num=6)[0]


class Stack(nn.Layer):
    """A list that a loop fills, and that is then indexed and sliced."""

    def forward(self, x):
        rows = []
        for i in range(paddle.shape(x)[0]):
            rows.append(x[i] * 2)
        first, last = rows[0], rows[-1]
        return first, last, paddle.stack(rows[1:])


class Unrolled(nn.Layer):
    def __init__(self):
        super().__init__()
        self.cells = nn.RNN(nn.LSTMCell(4, 3))
        self.simple = nn.SimpleRNN(3, 2, 2, activation="relu")

    def forward(self, x):
        return self.simple(self.cells(x)[0])


WORDS = [None, None], "int64"
NETWORKS = {
    "convolutions": (Convolutions, [([None, 3, None, None], "float32")]),
    "recurrent": (Recurrent, [WORDS]),
    "decoder": (Decoder, [([None, None, 4], "float32")]),
    "counter": (Counter, [([None, 2], "float32")]),
    "transformer": (Translator, [WORDS, WORDS]),
    "greedy_transformer": (GreedyTranslator, [WORDS]),
    "beam_search": (BeamSearch, [([2, 4], "float32")]),
    "stack": (Stack, [([None, 2], "float32")]),
    "unrolled": (Unrolled, [([None, None, 4], "float32")]),
}
# With the size of the images. VGG's classifier, of 120 million weights, is left out.
VISION = {
    "resnet18": (32, {}),
    "resnext50_32x4d": (32, {}),
    "mobilenet_v1": (32, {"scale": 0.5}),
    "mobilenet_v2": (32, {}),
    "mobilenet_v3_small": (32, {}),
    "shufflenet_v2_x0_5": (32, {}),
    "vgg11": (32, {"batch_norm": True, "num_classes": 0}),
    "densenet121": (32, {}),
    "squeezenet1_1": (64, {}),
    "alexnet": (224, {"num_classes": 0}),
    "googlenet": (224, {}),
    "inception_v3": (96, {}),
    "LeNet": (28, {}),
}

# Beyond operations.py: of images p [2, 4, 5, 6], and that file's x, v, n and k.
EXPRESSIONS = """
F.conv2d(p, p[:, :2, :3, :2], None, [2, 1], [1, 0, 2, 1], [1, 2], 2), F.conv1d(p[0], p[1, :2, :, :3], None, 2, 1)
F.conv2d(p, p[:, :, :2, :3], stride=2, padding="SAME"), F.conv2d(p, p[:, :, :2, :3], padding="VALID")
F.conv2d(p.transpose([0, 2, 3, 1]), p[:, :, :3, :3], v[:2], padding=1, data_format="NHWC")
F.conv3d(p[None], p[None, :, :2, :2, :3], None, 1, 1), F.conv3d_transpose(p[None], p[:, None, :2, :2, :2])
F.conv2d_transpose(p, p.reshape([4, 2, 5, 6])[:, :, :3, :3], None, 2, 1, 1, groups=2)
F.conv2d_transpose(p, p.reshape([4, 2, 5, 6])[:, :1, :2, :2], None, 2, groups=4, output_size=[11, 12])
F.max_pool2d(p, 2, 2, ceil_mode=True), F.avg_pool2d(p, 3, 2, 1, True), F.avg_pool2d(p, 3, 2, 1, exclusive=False)
F.max_pool2d(p, 2, padding="SAME"), F.avg_pool2d(p, 2, data_format="NHWC"), F.max_pool1d(p[0], 2)
F.adaptive_avg_pool2d(p, [2, 4]), F.adaptive_max_pool2d(p, 2, True), F.max_pool2d(p, 2, return_mask=True)
F.avg_pool3d(p[None], 2), F.adaptive_avg_pool1d(p[0], 4), F.adaptive_avg_pool2d(p, [1, None])
F.interpolate(p, scale_factor=2), F.interpolate(p, [7, 4]), F.interpolate(p, paddle.shape(x) * 2)
F.interpolate(p, [7, 4], mode="bilinear"), F.interpolate(p, None, 1.5, "bilinear", True)
F.interpolate(p, None, [2, 0.7], "bilinear", align_mode=1), F.interpolate(p, [n[0], 8], mode="bicubic")
F.group_norm(p, 2, 1e-3, v, v * v), F.instance_norm(p, weight=v, bias=-v), F.local_response_norm(p, 3)
F.batch_norm(p, v, v * v, v + 1, -v), F.batch_norm(x, v, v * v, v, v), F.layer_norm(p, [5, 6])
F.prelu(p, v), F.prelu(x, v[:1]), F.celu(x, 2.0), F.hardshrink(x), F.softshrink(x), F.tanhshrink(x)
F.thresholded_relu(x, 0.3), F.swish(x), F.pixel_shuffle(p, 2), F.channel_shuffle(p, 2)
F.pad(p, [1, 2, 0, 1]), F.pad(p, [1, 2, 2, 1], "reflect"), F.pad(p, [1, 0, 2, 1], "replicate")
F.sequence_mask(n), F.sequence_mask(n, 5, "float32"), F.gather_tree((p[:, :3, :4, 0] * 3).astype("int64"), (p[:, :3, :4, 1] > 0).astype("int64"))
x[-1], x[k[1] - 1], x[:, ::-2], x[2:0:-1], x[k[0] :: -1], p[..., -1], p[:, None, 1, 1:-1]
setitem(x * 1, (1, slice(1, 3)), 2.5), setitem(x * 1, (..., -1), v[:3])
setitem(x * 1, (None, 1), v), setitem(x * 1, k, v), setitem(x * 1, x > 0, v[0])
setitem(x * 1, slice(None, None, -1), x), paddle.strided_slice(x, [1], [3], [-1], [-1])
setitem(p * 1, (0, None, slice(None, None, 2), 1), p[1, :1, 0]), setitem(x * 1, k[0], 0)
paddle.put_along_axis(x, n[:, None], 9.0, 1), paddle.full([2], float("-inf")), x.clip(max=float("inf"))
(n - 2) // 2, (n - 2) % 2, paddle.divide(n, n + 1), n.clip(1), n.clip(max=2), n.cumsum(0), n.prod(), n * 2.5
paddle.repeat_interleave(x, n, 0), paddle.fmax(x, v), n & n[0], n | n, ~n, paddle.is_empty(x), x.amin(0)
paddle.full([1], 2**53 + 1, "int64"), paddle.arange(n[0]), paddle.tile(x, k + 1), x.reshape(k * 2 - 1)
x.tanh().acos(), (x * x + 1).acosh(), x.tanh().asin(), x.asinh(), (x / 9).atanh(), x.cosh(), x.tan()
x.abs().lgamma(), x.abs().log10(), (1 / x.floor()).isinf(), paddle.fmin(x, v), n ^ n[0], x.abs()
paddle.logical_or(x > 0, v > 0), paddle.minimum(x, v), paddle.atan2(x, x * v), n.bincount()
paddle.norm(x, "fro", [0, 1]), paddle.logit(x, 0.1), paddle.index_add(x, k, 0, x[:2] * v)
paddle.put_along_axis(x, n[:, None], x[:, :1], 1), F.instance_norm(p, weight=v, bias=-v)
paddle.bitwise_left_shift(n, n), paddle.bitwise_right_shift(n - 9, n)
F.interpolate(p[0], [9], mode="linear", data_format="NCW"), F.interpolate(p, [7, 8], mode="bicubic")
F.interpolate(p[None], [3, 7, 4], mode="trilinear", data_format="NCDHW"), F.max_pool3d(p[None], 2, return_mask=True)
paddle.rand([3]).floor(), paddle.randn([2, 3]).isfinite(), paddle.randint(3, 4, [2]), paddle.empty([0, 2])
paddle.multinomial(F.one_hot(n, 4)), paddle.empty_like(x).isnan().numel()
""".strip().splitlines()  # noqa: E501
