"""The layers of fluid.dygraph: today's, with Fluid's arguments and an activation."""

from __future__ import annotations

from typing import Any

from eddy.paddle._base import dtypes
from eddy.paddle._base.errors import unsupported
from eddy.paddle._fluid import fluid
from eddy.paddle._nn import layers
from eddy.paddle._nn.layer import Layer
from eddy.paddle._ops.activations import activated


class _Activated(Layer):
    _act: str | None

    def forward(self, input: Any) -> Any:
        return activated(super().forward(input), self._act)


class Linear(_Activated, layers.Linear):
    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        param_attr: Any = None,
        bias_attr: Any = None,
        act: str | None = None,
        dtype: Any = "float32",
    ) -> None:
        with dtypes.default_set_to(dtype):
            super().__init__(input_dim, output_dim, param_attr, bias_attr)
        self._act = act


class Conv2D(_Activated, layers.Conv2D):
    def __init__(
        self,
        num_channels: int,
        num_filters: int,
        filter_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        use_cudnn: bool = True,
        act: str | None = None,
        dtype: Any = "float32",
    ) -> None:
        window = filter_size, stride, padding, dilation, groups or 1, "zeros"
        with dtypes.default_set_to(dtype):
            super().__init__(num_channels, num_filters, *window, param_attr, bias_attr)
        self._act = act


class Embedding(layers.Embedding):
    def __init__(
        self,
        size: Any,
        is_sparse: bool = False,
        is_distributed: bool = False,
        padding_idx: int | None = None,
        param_attr: Any = None,
        dtype: Any = "float32",
    ) -> None:
        unsupported("Embedding", is_distributed=is_distributed)
        rows, width = size
        with dtypes.default_set_to(dtype):
            super().__init__(rows, width, padding_idx, is_sparse, param_attr)


class BatchNorm(_Activated, layers.BatchNorm):
    def __init__(
        self,
        num_channels: int,
        act: str | None = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        param_attr: Any = None,
        bias_attr: Any = None,
        dtype: Any = "float32",
        data_layout: str = "NCHW",
        *,
        use_global_stats: bool = False,
    ) -> None:
        settings = param_attr, bias_attr, data_layout, use_global_stats or is_test or None
        with dtypes.default_set_to(dtype):
            super().__init__(num_channels, momentum, epsilon, *settings)
        self._act = act


class LayerNorm(_Activated, layers.LayerNorm):
    def __init__(
        self,
        normalized_shape: Any,
        scale: bool = True,
        shift: bool = True,
        epsilon: float = 1e-5,
        param_attr: Any = None,
        bias_attr: Any = None,
        act: str | None = None,
        dtype: Any = "float32",
    ) -> None:
        with dtypes.default_set_to(dtype):
            super().__init__(normalized_shape, epsilon, scale and param_attr, shift and bias_attr)
        self._act = act


class Dropout(Layer):
    def __init__(
        self,
        p: float = 0.5,
        seed: int | None = None,
        dropout_implementation: str = "downgrade_in_infer",
        is_test: bool = False,
    ) -> None:
        super().__init__()
        self._p, self._is_test, self._settings = p, is_test, (seed, None, dropout_implementation)

    def forward(self, input: Any) -> Any:
        return fluid.dropout(input, self._p, self._is_test or not self.training, *self._settings)


Pool2D = layers.layer_of("Pool2D", fluid.pool2d, prefix="_", module=__name__)
