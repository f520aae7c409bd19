"""The everyday layers."""

from __future__ import annotations

import inspect
import math
from typing import Any

from eddy.paddle._base.errors import unsupported
from eddy.paddle._base.pytrees import as_list
from eddy.paddle._nn.initializers import Constant
from eddy.paddle._nn.layer import Layer
from eddy.paddle._nn.parameters import ParamAttr
from eddy.paddle._ops import losses, models, networks, random, shapes
from eddy.paddle._ops.activations import ACTIVATIONS


class Identity(Layer):
    def forward(self, input: Any) -> Any:
        return input


class Linear(Layer):
    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.weight = self.create_parameter([in_features, out_features], weight_attr)
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)

    def forward(self, input: Any) -> Any:
        return networks.linear(input, self.weight, self.bias)


class Embedding(Layer):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        sparse: bool = False,
        weight_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        unsupported("Embedding", max_norm=not isinstance(sparse, bool | None))  # in that position
        if padding_idx is not None and not -num_embeddings <= padding_idx < num_embeddings:
            raise ValueError(f"padding_idx {padding_idx} is not one of {num_embeddings} rows")
        self._padding_idx = padding_idx
        self.weight = self.create_parameter([num_embeddings, embedding_dim], weight_attr)
        if padding_idx is not None and hasattr(type(self.weight), "set_value"):
            self.weight.array[padding_idx] = 0

    def forward(self, x: Any) -> Any:
        return networks.embedding(x, self.weight, self._padding_idx)


def _affine(layer: Layer, size: int, weight_attr: Any, bias_attr: Any, dtype: Any = None) -> Any:
    """Make a norm's weight and bias."""
    weight = layer.create_parameter([size], weight_attr, dtype, default_initializer=Constant(1.0))
    return weight, layer.create_parameter([size], bias_attr, dtype, is_bias=True)


class LayerNorm(Layer):
    def __init__(
        self,
        normalized_shape: Any,
        epsilon: float = 1e-5,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._normalized_shape, self._epsilon = tuple(as_list(normalized_shape)), epsilon
        self.weight, self.bias = _affine(
            self, math.prod(self._normalized_shape), weight_attr, bias_attr
        )

    def forward(self, input: Any) -> Any:
        shape = self._normalized_shape
        return networks.layer_norm(input, shape, self.weight, self.bias, self._epsilon)


class BatchNorm(Layer):
    """For any rank."""

    _former_kind = "batch_norm"

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype)
        self._momentum, self._epsilon = momentum, epsilon
        self._data_format, self._use_global_stats = data_format, use_global_stats
        size = [num_features]
        self.weight, self.bias = _affine(self, num_features, weight_attr, bias_attr, dtype)
        self._mean, self._variance = (
            self.create_parameter(
                size, ParamAttr(initializer=Constant(first), trainable=False), dtype
            )
            for first in (0.0, 1.0)
        )

    def forward(self, input: Any) -> Any:
        tensors = self._mean, self._variance, self.weight, self.bias
        settings = self._momentum, self._epsilon, self._data_format, self._use_global_stats
        return networks.batch_norm(input, *tensors, self.training, *settings)


class Dropout(Layer):
    def __init__(
        self,
        p: float = 0.5,
        inplace: Any = False,
        axis: Any = None,
        mode: str = "upscale_in_train",
        name: Any = None,
    ) -> None:
        super().__init__()
        if not isinstance(inplace, bool):  # the axis and the mode used to have these positions
            inplace, axis, mode = False, inplace, axis or mode
        self.p, self.inplace, self.axis, self.mode = p, inplace, axis, mode

    def forward(self, input: Any) -> Any:
        return random.dropout(input, self.p, self.axis, self.training, self.inplace, self.mode)


class GroupNorm(Layer):
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        epsilon: float = 1e-5,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
        *,
        affine: bool = True,
    ) -> None:
        super().__init__()
        self._num_groups, self._epsilon, self._data_format = num_groups, epsilon, data_format
        self.weight, self.bias = _affine(
            self, num_channels, affine and weight_attr, affine and bias_attr
        )

    def forward(self, input: Any) -> Any:
        settings = self._epsilon, self.weight, self.bias, self._data_format
        return networks.group_norm(input, self._num_groups, *settings)


class _InstanceNorm(Layer):
    """As in Paddle, it keeps no running statistics, so `momentum` has no effect."""

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        if (weight_attr is False) != (bias_attr is False):
            raise AssertionError("an instance norm has both a weight and a bias, or neither")
        self._epsilon, self._data_format = epsilon, data_format
        self.scale, self.bias = _affine(self, num_features, weight_attr, bias_attr)

    def forward(self, input: Any) -> Any:
        return networks.instance_norm(
            input,
            None,
            None,
            self.scale,
            self.bias,
            eps=self._epsilon,
            data_format=self._data_format,
        )


class PReLU(Layer):
    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        weight_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._data_format = data_format
        self._weight = self.create_parameter(
            [num_parameters], weight_attr, None, False, Constant(init)
        )

    def forward(self, x: Any) -> Any:
        return networks.prelu(x, self._weight, self._data_format)


class Bilinear(Layer):
    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.weight = self.create_parameter([out_features, in1_features, in2_features], weight_attr)
        self.bias = self.create_parameter([1, out_features], bias_attr, is_bias=True)

    def forward(self, x1: Any, x2: Any) -> Any:
        return models.bilinear(x1, x2, self.weight, self.bias)


class _OfFunction(Layer):
    """A layer without parameters, made with the arguments that follow its function's inputs."""

    function: Any
    signature: inspect.Signature  # of those arguments
    attributes: tuple[tuple[str, str], ...]  # each argument's name, and that of its attribute

    def __init__(self, *args: Any, name: str | None = None, **kwargs: Any) -> None:
        super().__init__()
        if len(args) == len(self.attributes) + 1 and isinstance(args[-1], str | None):
            args = args[:-1]  # it is the name
        given = self.signature.bind(*args, **kwargs)
        given.apply_defaults()
        for argument, attribute in self.attributes:
            setattr(self, attribute, given.arguments[argument])

    def forward(self, *inputs: Any) -> Any:
        settings = {argument: getattr(self, attribute) for argument, attribute in self.attributes}
        return type(self).function(*inputs, **settings)


_ATTRIBUTES = {"kernel_size": "ksize", "divisor_override": "divisor"}


def layer_of(
    name: str, function: Any, input_count: int = 1, prefix: str = "", module: str = __name__
) -> type:
    """The attributes have Paddle's names, which for some layers have a prefix."""
    own = list(inspect.signature(function).parameters.values())[input_count:]
    own = [each for each in own if each.name not in ("dtype", "name")]
    attributes = [(p.name, prefix + _ATTRIBUTES.get(p.name, p.name)) for p in own]
    members = {"signature": inspect.Signature(own), "attributes": tuple(attributes)}
    members |= {"function": staticmethod(function), "__module__": module}
    return type(name, (_OfFunction,), members)


def _flatten(x: Any, start_axis: int = 1, stop_axis: int = -1) -> Any:
    return shapes.flatten(x, start_axis, stop_axis)


def _pad(
    x: Any, padding: Any, mode: str = "constant", value: float = 0.0, data_format: Any = None
) -> Any:
    widths = padding if isinstance(padding, (list, tuple)) else [padding] * (2 * x.ndim - 4)
    return networks.pad(x, widths, mode, value, data_format)


_ACTIVATION_NAMES = (
    "ReLU ReLU6 LeakyReLU ELU SELU GELU Silu Swish Softplus Softsign Mish LogSigmoid Hardtanh"
    " Hardsigmoid Hardswish Softmax LogSoftmax Sigmoid Tanh"
)
_BY_LETTERS = {name.replace("_", ""): function for name, function in ACTIVATIONS.items()}
_LOSSES = {
    "MSELoss": losses.mse_loss,
    "L1Loss": losses.l1_loss,
    "SmoothL1Loss": losses.smooth_l1_loss,
    "KLDivLoss": losses.kl_div,
    "CrossEntropyLoss": losses.cross_entropy,
    "BCELoss": losses.binary_cross_entropy,
    "BCEWithLogitsLoss": losses.binary_cross_entropy_with_logits,
}
PLAIN_LAYERS = {
    **{
        name: layer_of(name, _BY_LETTERS[name.lower()], prefix="_")
        for name in _ACTIVATION_NAMES.split()
    },
    **{name: layer_of(name, function, 2) for name, function in _LOSSES.items()},
    "NLLLoss": layer_of("NLLLoss", losses.nll_loss, 2, "_"),
    "Flatten": layer_of("Flatten", _flatten),
    "Upsample": layer_of("Upsample", networks.interpolate),
    "LocalResponseNorm": layer_of("LocalResponseNorm", networks.local_response_norm),
    **{f"Pad{rank}D": layer_of(f"Pad{rank}D", _pad, prefix="_") for rank in (1, 2, 3)},
    **{
        name: type(name, (base,), {"__module__": __name__})
        for kind, base in (("BatchNorm", BatchNorm), ("InstanceNorm", _InstanceNorm))
        for name in (f"{kind}1D", f"{kind}2D", f"{kind}3D")
    },
}
globals().update(PLAIN_LAYERS)  # so that they pickle
