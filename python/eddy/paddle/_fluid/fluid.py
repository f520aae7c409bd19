"""fluid.layers, where its arguments or results differ from those of today's calls."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from eddy.paddle._base import modes
from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.kernels import xp
from eddy.paddle._base.lod import lod_of, with_lod
from eddy.paddle._base.modes import Mode
from eddy.paddle._base.tensors import BaseTensor, is_number
from eddy.paddle._fluid import networks as static
from eddy.paddle._lod.offsets import concatenated
from eddy.paddle._ops import (
    creation,
    elementwise,
    linalg,
    losses,
    networks,
    random,
    reductions,
    shapes,
)
from eddy.paddle._ops.activations import activated
from eddy.paddle._ops.activations import softmax as _softmax
from eddy.paddle._ops.dispatch import AllWithLoD, Input, op, overwrite
from eddy.paddle._ops.elementwise import BINARY, UNARY
from eddy.paddle._program.passing import without_lod
from eddy.paddle._static import arrays, feeding
from eddy.staging import emit


def _with_an_axis(x: Any) -> Any:
    if is_number(x):
        return creation.full([1], x, "int64")
    return x if x.ndim else shapes.reshape(x, [1])


def _alone(x: Any) -> Any:
    """Fluid takes a list of one tensor, such as an IfElse gives, for that tensor."""
    return x[0] if isinstance(x, list) and len(x) == 1 else x


def _into(out: Any, result: Any) -> Any:
    return result if out is None else overwrite(out, result)


def data(
    name: str,
    shape: Any,
    append_batch_size: bool = True,
    dtype: Any = "float32",
    lod_level: int = 0,
    type: Any = None,
    stop_gradient: bool = True,
) -> Any:
    made = feeding.data(name, shape, dtype, lod_level)
    if append_batch_size and -1 not in made.sizes:
        made.declared_sizes = (-1, *made.sizes)
    made.checks_feed, made.stop_gradient = False, stop_gradient
    return made


def Var(value: Any = 0.0, shape: Any = (1,), dtype: Any = None) -> Any:
    return creation.full(shape, value, dtype)


def zeros(shape: Any, dtype: Any, force_cpu: bool = False, name: str | None = None) -> Any:
    return creation.zeros(shape, dtype)


def ones(shape: Any, dtype: Any, force_cpu: bool = False) -> Any:
    return creation.ones(shape, dtype)


def zeros_like(x: Any, out: Any = None) -> Any:
    return _into(out, creation.zeros_like(x))


def ones_like(x: Any, out: Any = None) -> Any:
    return _into(out, creation.ones_like(x))


def assign(input: Any, output: Any = None) -> Any:
    return creation.assign(input, output)


def increment(x: Any, value: Any = 1.0, in_place: bool = True) -> Any:
    return creation.increment(x, value, in_place=in_place)


def sums(input: Any, out: Any = None) -> Any:
    return _into(out, elementwise.add_n(input))


def shape(input: Any) -> Any:
    return shapes.shape(input, dtype="int32")


def array_length(array: Any) -> Any:
    length = arrays.array_length(array)
    return _with_an_axis(length) if modes.mode_of([array]) is Mode.RECORD else length


def mean(x: Any, name: str | None = None) -> Any:
    return _with_an_axis(reductions.mean(_alone(x)))


def _reduction(function: Callable[..., Any], keeps_dtype: bool = False) -> Callable[..., Any]:
    def reduce(input: Any, dim: Any = None, keep_dim: bool = False, name: str | None = None) -> Any:
        input = _alone(input)
        more = {"dtype": input.dtype} if keeps_dtype and isinstance(input, BaseTensor) else {}
        return _with_an_axis(function(input, dim, keepdim=keep_dim, **more))

    return reduce


@op
def cumsum(x: Input, axis: Any = None, exclusive: Any = None, reverse: Any = None) -> Any:
    """The default is the last axis, where today's flattens."""
    x = xp.swapaxes(x, -1 if axis is None else axis, -1)
    order = slice(None, None, -1 if reverse else 1)
    totals = xp.cumsum(x[..., order], axis=-1, dtype=x.dtype)
    if exclusive:
        totals = xp.concatenate((xp.zeros_like(totals[..., :1]), totals[..., :-1]), axis=-1)
    return emit("copy", xp.swapaxes(totals[..., order], -1 if axis is None else axis, -1))


def mse_loss(input: Any, label: Any) -> Any:
    return _with_an_axis(losses.mse_loss(input, label))


def argmax(x: Any, axis: int = 0) -> Any:
    return _with_an_axis(reductions.argmax(x, axis))


def argmin(x: Any, axis: int = 0) -> Any:
    return _with_an_axis(reductions.argmin(x, axis))


def argsort(input: Any, axis: int = -1, descending: bool = False, name: str | None = None) -> Any:
    return reductions.sort(input, axis, descending), reductions.argsort(input, axis, descending)


def topk(input: Any, k: Any, name: str | None = None) -> Any:
    return reductions.topk(input, k)


def accuracy(input: Any, label: Any, k: int = 1, correct: Any = None, total: Any = None) -> Any:
    unsupported("accuracy", correct=correct is not None, total=total is not None)
    return _with_an_axis(reductions.accuracy(input, label, k))


def is_empty(x: Any, cond: Any = None) -> Any:
    return _into(cond, _with_an_axis(reductions.is_empty(x)))


def _comparison(kind: str) -> Callable[..., Any]:
    def compare(x: Any, y: Any, cond: Any = None, name: str | None = None) -> Any:
        if cond is not None and not isinstance(cond, BaseTensor):
            raise TypeError(f"cond must be a Variable, not {type(cond).__name__}")
        return _into(cond, _with_an_axis(BINARY[kind](x, y, mixed=elementwise.LENIENT)))

    return compare


def less_than(x: Any, y: Any, force_cpu: Any = None, cond: Any = None, name: Any = None) -> Any:
    return _comparison("less_than")(x, y, cond)


def _logical(function: Callable[..., Any]) -> Callable[..., Any]:
    def combine(x: Any, y: Any, out: Any = None, name: str | None = None) -> Any:
        return _into(out, function(x, y))

    return combine


def logical_not(x: Any, out: Any = None, name: str | None = None) -> Any:
    return _into(out, UNARY["logical_not"](x))


def aligned(x: Any, y: Any, axis: int) -> tuple[Any, Any]:
    """`axis` is where the axes of the operand with fewer of them start in the other."""
    rank = max(x.ndim, y.ndim)
    while axis > 0 and x.ndim >= y.ndim > rank - axis:  # axes of size 1 may hang over the end
        y = xp.squeeze(y, -1)
    if axis >= 0 and x.ndim != y.ndim:
        x, y = (v[(..., *[None] * (rank - axis - v.ndim))] for v in (x, y))
    return x, y


@op
def _aligned(kind: str, x: Input, y: Input, axis: int) -> Any:
    return BINARY[kind](*aligned(x, y, axis), mixed=elementwise.LEFT)


def _elementwise(kind: str) -> Callable[..., Any]:
    def combine(x: Any, y: Any, axis: int = -1, act: Any = None, name: str | None = None) -> Any:
        return activated(_aligned(kind, x, y, axis), act)

    return combine


def clip(x: Any, min: Any = None, max: Any = None, name: str | None = None) -> Any:
    is_newer = any(bound is None or isinstance(bound, BaseTensor) for bound in (min, max))
    return (elementwise.clip if is_newer else elementwise.clip_inside)(x, min, max)


def scatter(
    input: Any = None,
    index: Any = None,
    updates: Any = None,
    name: Any = None,
    overwrite: bool = True,
    *,
    x: Any = None,
) -> Any:
    """It also takes the arguments of paddle.scatter, as it used to."""
    if (input is None) == (x is None) or index is None or updates is None:
        raise TypeError("scatter takes an input, an index and updates")
    overwrite = name if isinstance(name, bool) else overwrite
    return (x if input is None else input).scatter(index, updates, overwrite)


def pow(x: Any, factor: Any = 1.0, name: str | None = None) -> Any:
    return x**factor


def softmax(input: Any, use_cudnn: bool = False, name: str | None = None, axis: int = -1) -> Any:
    return _softmax(input, axis)


def matmul(
    x: Any,
    y: Any,
    transpose_x: bool = False,
    transpose_y: bool = False,
    alpha: float = 1.0,
    name: str | None = None,
) -> Any:
    if x.ndim == 1 and transpose_x:  # a vector on the left is a row, and on the right a column
        x, transpose_x = shapes.unsqueeze(x, 1), False
    if y.ndim == 1 and transpose_y:
        y, transpose_y = shapes.unsqueeze(y, 0), False
    product = _with_an_axis(linalg.matmul(x, y, transpose_x, transpose_y))
    return product if alpha == 1 else product * alpha


@op
def mul(x: Input, y: Input, x_num_col_dims: int = 1, y_num_col_dims: int = 1) -> Any:
    left, right = shapes.flatten(x, x_num_col_dims), shapes.flatten(y, 0, y_num_col_dims - 1)
    return xp.tensordot(left, right, 1)


def reshape(
    x: Any,
    shape: Any,
    actual_shape: Any = None,
    act: str | None = None,
    inplace: bool = False,
    name: str | None = None,
) -> Any:
    result = shapes.reshape(x, shape if actual_shape is None else actual_shape)
    if result.mode is not Mode.RECORD:  # eagerly, Fluid copies whatever `inplace` says
        return activated(elementwise.clone(result), act)
    return activated(overwrite(x, result) if inplace and not x.is_data else result, act)


@op
def _concat(x: AllWithLoD, axis: int) -> Any:
    """Along the rows, the LoDs are joined too."""
    found = shapes.concat(without_lod(list(x)), axis)
    if axis % found.ndim == 0 and all(map(lod_of, x)):
        return concatenated(x, x[0], "concat")
    return with_lod(found, lod_of(x[0]))


def concat(input: Any, axis: int = 0, name: str | None = None) -> Any:
    is_recorded = isinstance(input, (list, tuple)) and modes.mode_of(input) is Mode.RECORD
    return (_concat if is_recorded else shapes.concat)(input, axis)


def split(input: Any, num_or_sections: Any, dim: int = -1, name: str | None = None) -> Any:
    return shapes.split(input, num_or_sections, dim)


def squeeze(input: Any, axes: Any, name: str | None = None) -> Any:
    return _with_an_axis(shapes.squeeze(input, axes))


def unsqueeze(input: Any, axes: Any, name: str | None = None) -> Any:
    return shapes.unsqueeze(input, axes)


def expand(x: Any, expand_times: Any, name: str | None = None) -> Any:
    return shapes.tile(x, expand_times)


def gather(input: Any, index: Any, overwrite: bool = True) -> Any:
    return input.gather(index)


def _without_last_1(ids: Any) -> Any:
    return shapes.squeeze(ids, -1) if ids.sizes[-1:] == (1,) or ids.mode is Mode.STAGE else ids


def one_hot(input: Any, depth: Any) -> Any:
    return networks.one_hot(_without_last_1(input), depth)


def embedding(input: Any, *args: Any, **kwargs: Any) -> Any:
    return static.embedding(_without_last_1(input), *args, **kwargs)


def fc(
    input: Any,
    size: int,
    num_flatten_dims: int = 1,
    param_attr: Any = None,
    bias_attr: Any = None,
    act: str | None = None,
    name: str | None = None,
) -> Any:
    return static.fc(input, size, num_flatten_dims, param_attr, bias_attr, act, name)


@op
def _first_max(images: Input) -> Any:
    pixels = shapes.flatten(images, 2)
    return xp.take_along_axis(pixels, xp.argmax(pixels, axis=2, keepdims=True), 2)[..., None]


def pool2d(
    input: Any,
    pool_size: Any = -1,
    pool_type: str = "max",
    pool_stride: Any = 1,
    pool_padding: Any = 0,
    global_pooling: bool = False,
    use_cudnn: bool = True,
    ceil_mode: bool = False,
    *,
    exclusive: bool = True,
    name: str | None = None,
) -> Any:
    if pool_type not in ("max", "avg"):
        raise ValueError(f"pool_type is 'max' or 'avg', not {pool_type!r}")
    if global_pooling:
        return _first_max(input) if pool_type == "max" else reductions.mean(input, [2, 3], True)
    window = pool_size, pool_stride, pool_padding
    if pool_type == "max":
        return networks.max_pool2d(input, *window, ceil_mode=ceil_mode)
    return networks.avg_pool2d(input, *window, ceil_mode, exclusive)


def simple_img_conv_pool(
    input: Any,
    num_filters: int,
    filter_size: Any,
    pool_size: Any,
    pool_stride: Any,
    pool_padding: Any = 0,
    pool_type: str = "max",
    global_pooling: bool = False,
    **convolution: Any,
) -> Any:
    settings = {name.removeprefix("conv_"): value for name, value in convolution.items()}
    features = static.conv2d(input, num_filters, filter_size, **settings)
    return pool2d(features, pool_size, pool_type, pool_stride, pool_padding, global_pooling)


def dropout(
    x: Any,
    dropout_prob: float,
    is_test: bool | None = None,
    seed: int | None = None,
    name: str | None = None,
    dropout_implementation: str = "downgrade_in_infer",
) -> Any:
    follows_layers = is_test is None and modes.mode_of([x]) is not Mode.RECORD
    training = modes.is_training() if follows_layers else not is_test
    return random.dropout(
        x, dropout_prob, training=training, mode=dropout_implementation, seed=seed or 0
    )


def cross_entropy(
    input: Any, label: Any, soft_label: bool = False, ignore_index: int = -100
) -> Any:
    return losses.cross_entropy(input, label, None, ignore_index, "none", soft_label, -1, False)


def sigmoid_cross_entropy_with_logits(
    x: Any, label: Any, ignore_index: Any = -100, name: str | None = None
) -> Any:
    is_name = ignore_index is None or isinstance(ignore_index, str)  # which used to come here
    unsupported(
        "sigmoid_cross_entropy_with_logits", ignore_index=not is_name and ignore_index != -100
    )
    return losses.binary_cross_entropy_with_logits(x, label, reduction="none")


def uniform_random(
    shape: Any, dtype: Any = "float32", min: float = -1.0, max: float = 1.0, seed: int = 0
) -> Any:
    return random.uniform(shape, dtype, min, max, seed)


_ELEMENTWISE = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "pow": "pow",
    "max": "maximum",
    "min": "minimum",
    "mod": "remainder",
    "floordiv": "floor_divide",
}
FAMILIES = {
    **{f"elementwise_{short}": _elementwise(kind) for short, kind in _ELEMENTWISE.items()},
    **{f"logical_{kind}": _logical(BINARY[f"logical_{kind}"]) for kind in ("and", "or", "xor")},
    **{
        f"reduce_{kind}": _reduction(getattr(reductions, kind), kind == "sum")
        for kind in ("sum", "mean", "prod", "all", "any")
    },
    "reduce_max": _reduction(reductions.undivided_max),
    "reduce_min": _reduction(reductions.undivided_min),
    **{
        kind: _comparison(kind)
        for kind in ("less_equal", "greater_than", "greater_equal", "equal", "not_equal")
    },
}
