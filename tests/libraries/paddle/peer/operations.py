"""One expression for each operation, of floats x [3, 4] and v [4]. `n` and `k` are integers."""

import numpy as np
import paddle
import paddle.nn.functional as F

EXPRESSIONS = """
x + v, x - 2, 3 - x, x * v, x / (v * v + 1), 2 / (x * x + 1), -x, abs(x), x**2, 2**x, x @ v
x % 0.7, n // 2, n % 3, n / 2, n + 1.5, n**2, n * n, (n > 0) + 1
x + v.astype("float64"), x * paddle.full([], 2, "float64"), n * paddle.full([], 2.5)
x < v, x >= 0, n == 1, n != n, (x > 0) & (v > 0), (x > 0) | (v > 0), ~(x > 0)
paddle.logical_and(x > 0, x < 1), paddle.logical_xor(x > 0, v > 0), paddle.logical_not(x > 0)
paddle.maximum(x, v), paddle.minimum(x, v), paddle.pow(x * x, 1.5), paddle.atan2(x, v)
x.exp(), x.expm1(), x.abs().log(), x.abs().log1p(), x.abs().log2(), x.abs().sqrt(), x.abs().rsqrt()
x.sin(), x.cos(), x.tanh(), x.atan(), x.sinh(), x.erf(), x.square(), x.reciprocal()
x.floor(), x.ceil(), (x * 3).round(), x.sign(), x.trunc(), x.isnan(), x.isfinite()
paddle.scale(x, 2.0, 1.0), paddle.scale(x, 2.0, 1.0, False), x.clip(-0.5, 0.5), x.clip(min=0.0)
paddle.where(x > 0, x, v * x), paddle.add_n([x, x * v]), paddle.lerp(x, x * v, 0.3)
x.masked_fill(x > 0, 2.0), paddle.allclose(x, x), paddle.isclose(x, x * 2), paddle.equal_all(n, n)
x.astype("int32"), n.astype("float64"), x.cast("bool"), x.clone()
x.sum(), x.sum(0), x.sum([0, 1], keepdim=True), n.astype("int32").sum(), (x > 0).sum(), x.prod(1)
x.mean(), x.mean(-1, keepdim=True), x.max(), x.min(0), x.amax(1), x.var(), x.std(0, False)
(x > 0).all(), (x > 0).any(1), x.logsumexp(1), x.cumsum(1), x.cumsum(), x.cumprod(0)
x.norm(), x.norm(1, 1), x.norm(float("inf"), 0), x.norm(3, -1, True), x.numel(), x.count_nonzero()
x.argmax(), x.argmax(1), x.argmin(0, keepdim=True), x.argsort(), x.argsort(0, True), x.sort(1, True)
x.topk(2), x.topk(1, 0, False), (x > 0).nonzero(), n.unique(), paddle.searchsorted(v.sort(), x[0])
x.reshape([2, -1]), x.reshape([0, 2, 2]), x.flatten(), x.reshape([3, 2, 2]).flatten(1), x.T, x.t()
x.unsqueeze(1), x.unsqueeze([0, -1]), x[:1].squeeze(0), x[:1, :1].squeeze(), x.squeeze(0)
x.transpose([1, 0]), v.expand([2, -1]), v.expand_as(x), v.tile([2, 2]), x.flip([0]), x.roll(1, 1)
v.repeat_interleave(2), paddle.moveaxis(x, 0, 1), paddle.shape(x), paddle.meshgrid(v, x[0, :2])
paddle.concat([x, x * v], 1), paddle.stack([v, x[0]], -1), x.split(2, 1), x.split([1, -1], 0)
x.chunk(2, 1), x.unbind(), paddle.unstack(x, 1), x.tril(), x.triu(1), paddle.diag(v)
x[1], x[1, 2], x[:, 1:3], x[::-1], x[..., None], x[-1, ::2], x[k], x[k, k], x[[0, 2]], x[x > 0]
x[k[0]], x[:, k[0] :], paddle.slice(x, [1], [1], [3]), paddle.strided_slice(x, [1], [0], [4], [2])
x.gather(k), x.gather(k, 1), x.gather_nd(paddle.stack([k, k], 1)), x.index_select(k, 1)
x.take_along_axis(x.argsort(1), 1), x.index_sample(x.argsort(1)[:, :2]), x.masked_select(x > 0)
paddle.scatter(x, k, x[:2] * v), paddle.scatter(x, k * 0, x[:2] * v, False)
paddle.scatter_nd_add(x, k.unsqueeze(1), x[:2] * v)
paddle.matmul(x, x, False, True), paddle.matmul(v, v), paddle.dot(v, x[0]), paddle.outer(v, v)
paddle.mv(x, v), paddle.bmm(x[None], x.T[None]), paddle.einsum("ij,j->i", x, v), paddle.trace(x)
paddle.linalg.inv(x @ x.T + paddle.eye(3)), paddle.linalg.det(x @ x.T)
paddle.linalg.cholesky(x @ x.T + paddle.eye(3)), paddle.linalg.solve(x @ x.T, x)
paddle.zeros([2, 3]), paddle.ones([2], "int32"), paddle.full([], True), paddle.full_like(x, 2)
paddle.arange(5), paddle.arange(1, 2, 0.25), paddle.linspace(0, 1, 5), paddle.eye(2, 3)
paddle.zeros(paddle.shape(x)), paddle.to_tensor([1, 2.5]), paddle.to_tensor(3)
paddle.assign([1, 2]), paddle.assign(x)
F.relu(x), F.relu6(x * 6), F.leaky_relu(x, 0.1), F.elu(x), F.selu(x), F.gelu(x), F.gelu(x, True)
F.silu(x), F.sigmoid(x * 30), F.softplus(x), F.softsign(x), F.mish(x), F.log_sigmoid(x)
F.hardtanh(x), F.hardsigmoid(x * 3), F.hardswish(x * 3), F.softmax(x), F.log_softmax(x, 0)
F.mse_loss(x, x * v), F.l1_loss(x, x * v, "sum"), F.smooth_l1_loss(x, x * v, "none")
F.cross_entropy(x, n), F.cross_entropy(x, n[:, None], reduction="none")
F.cross_entropy(x, n, ignore_index=1), F.cross_entropy(x, n, weight=(v * v).detach())
F.cross_entropy(x, F.softmax(x * v).detach(), soft_label=True), F.nll_loss(F.log_softmax(x), n)
F.cross_entropy(x, n, label_smoothing=0.1), F.softmax_with_cross_entropy(x, n[:, None])
F.binary_cross_entropy(F.sigmoid(x), (x * v > 0).astype("float32"))
F.binary_cross_entropy_with_logits(x, (x * v > 0).astype("float32"), pos_weight=(v * v).detach())
F.kl_div(F.log_softmax(x), F.softmax(x * v).detach(), "batchmean"), F.square_error_cost(x, x * v)
F.linear(x, x.T, v[:3]), F.embedding(k, x), F.embedding(k, x, 0), F.one_hot(n, 4), F.normalize(x)
F.layer_norm(x, [4], v, v * v), F.cosine_similarity(x, x * v), F.pad(x, [1, 0, 0, 2], value=1.0)
F.dropout(x, 0.5, training=False), F.dropout(x, 0.25, training=False, mode="downscale_in_infer")
F.conv2d(x[None, None], v.reshape([1, 1, 2, 2]), v[:1], padding=1, stride=2)
F.max_pool2d(x[None, None], 2, 1), F.avg_pool2d(x[None, None], 2, 2, 1)
n << 1, n >> 1, x.mT, x.view([4, 3]), x.to("float64"), x.sum(dim=0), x.mean(dtype="float64")
x.diff(), x.diagonal(1), paddle.dist(x, x * v, 1), paddle.nanmean(x), paddle.nan_to_num(x), F.glu(x)
paddle.hstack([x, x * v]), paddle.vstack([v, x[0]]), paddle.broadcast_tensors([x, v])
paddle.kron(v, x[0]), paddle.tensordot(x, v, 1), paddle.addmm(x, x @ x.T, x * v, 0.5, 2.0)
paddle.index_add(x, k, 0, x[:2] * v), paddle.logit(F.sigmoid(x)), paddle.isin(n, k), n.bincount()
n.unique(True, True, True), paddle.full([2], v[0]) + x[0, 0]
paddle.metric.accuracy(x, n[:, None], 2)
""".strip().splitlines()


def function_of(expression):
    def function(x, v):
        n, k = (paddle.to_tensor(np.array(each)) for each in ([3, 1, 0], [2, 0]))
        return eval(expression, {"paddle": paddle, "F": F, "x": x, "v": v, "n": n, "k": k})

    return function
