"""The layers that slide a window: convolutions and pooling, of any rank."""

from __future__ import annotations

import math
from typing import Any

from eddy.paddle._base import dtypes
from eddy.paddle._base.modes import stageable
from eddy.paddle._base.places import set_device
from eddy.paddle._nn.initializers import Normal
from eddy.paddle._nn.layer import Layer
from eddy.paddle._nn.layers import layer_of
from eddy.paddle._ops import networks
from eddy.paddle._ops.networks import WINDOWED

_FORMATS = {1: "NCL", 2: "NCHW", 3: "NCDHW"}


class _Filters(Layer):
    rank: int
    _padding_mode = "zeros"

    def _set_up(
        self,
        channels: tuple[int, int],
        kernel_size: Any,
        attrs: tuple[Any, Any],
        *,
        is_transposed: bool,
    ) -> None:
        """`channels` are those of the input and of the output."""
        window = [kernel_size] * self.rank if isinstance(kernel_size, int) else list(kernel_size)
        if len(window) != self.rank:
            raise ValueError(f"kernel_size needs {self.rank} numbers, not {len(window)}")
        if any(count % self._groups for count in channels):
            raise ValueError(f"{self._groups} groups cannot share {channels} channels")
        if attrs[0] is False:
            raise AssertionError("a convolution needs its weight")
        (self._in_channels, self._out_channels), self._kernel_size = channels, window
        whole, grouped = channels if is_transposed else channels[::-1]
        first = None if is_transposed else Normal(0, math.sqrt(2 / channels[0] / math.prod(window)))
        shape = [whole, grouped // self._groups, *window]
        self.weight = self.create_parameter(shape, attrs[0], default_initializer=first)
        self.bias = self.create_parameter([channels[1]], attrs[1], is_bias=True)

    def _keep(self, stride: Any, padding: Any, dilation: Any, groups: int, layout: Any) -> None:
        self._stride, self._padding, self._dilation = stride, padding, dilation
        self._groups, self._data_format = groups, layout or _FORMATS[self.rank]

    @stageable
    def _convolved(self, suffix: str, x: Any, padding: Any, **more: Any) -> Any:
        function = _function_named(f"conv{self.rank}d{suffix}")
        more |= {"dilation": self._dilation, "groups": self._groups}
        tensors = x, self.weight, self.bias
        return function(*tensors, self._stride, padding, data_format=self._data_format, **more)


def _function_named(name: str) -> Any:
    return WINDOWED[name]


class Conv(_Filters):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str | None = None,
        *,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype)
        set_device(device)
        if padding_mode not in ("zeros", "reflect", "replicate", "circular"):
            raise ValueError(f"there is no padding_mode {padding_mode!r}")
        if padding_mode != "zeros" and not isinstance(padding, int):
            raise TypeError(f"the padding_mode {padding_mode!r} takes one number as the padding")
        self._padding_mode = padding_mode
        self._keep(stride, padding, dilation, groups, data_format)
        attrs = weight_attr, bias and bias_attr
        with dtypes.default_set_to(dtype):
            self._set_up((in_channels, out_channels), kernel_size, attrs, is_transposed=False)

    def forward(self, x: Any) -> Any:
        if self._padding_mode == "zeros":
            return self._convolved("", x, self._padding)
        widths = [self._padding] * (2 * self.rank)
        return self._convolved(
            "", networks.pad(x, widths, self._padding_mode, 0.0, self._data_format), 0
        )


class Conv1D(Conv):
    rank = 1


class Conv2D(Conv):
    _former_kind = "conv2d"
    rank = 2


class Conv3D(Conv):
    rank = 3


class Transposed(_Filters):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str | None = None,
    ) -> None:
        super().__init__()
        self.output_padding = output_padding
        self._keep(stride, padding, dilation, groups, data_format)
        attrs = weight_attr, bias_attr
        self._set_up((in_channels, out_channels), kernel_size, attrs, is_transposed=True)

    def forward(self, x: Any, output_size: Any = None) -> Any:
        extra = self.output_padding if output_size is None else 0
        return self._convolved(
            "_transpose", x, self._padding, output_padding=extra, output_size=output_size
        )


class Conv1DTranspose(Transposed):
    """Unlike the other two, it takes the groups before the dilation."""

    rank = 1

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        groups: int = 1,
        dilation: Any = 1,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        window = kernel_size, stride, padding, output_padding, dilation, groups
        super().__init__(in_channels, out_channels, *window, *args, **kwargs)


class Conv2DTranspose(Transposed):
    rank = 2


class Conv3DTranspose(Transposed):
    rank = 3


def _pooling(name: str) -> tuple[str, type]:
    title = name.title().replace("_", "")
    prefix = "_" if name.startswith("adaptive") else ""
    return title, layer_of(title, WINDOWED[name], prefix=prefix, module=__name__)


POOLING = dict(_pooling(name) for name in WINDOWED if "pool" in name)
globals().update(POOLING)  # so that they pickle
