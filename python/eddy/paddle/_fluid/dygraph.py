"""The layers of fluid.dygraph: today's, with Fluid's arguments and an activation."""

from __future__ import annotations

from typing import Any

from eddy.paddle._base import dtypes
from eddy.paddle._base.errors import Partial, unsupported
from eddy.paddle._base.modes import Mode, in_dygraph_guard, stageable
from eddy.paddle._fluid import fluid
from eddy.paddle._lod import recurrent
from eddy.paddle._nn import layers, windowed
from eddy.paddle._nn.initializers import Constant
from eddy.paddle._nn.layer import Layer
from eddy.paddle._ops.activations import activated
from eddy.paddle._ops.elementwise import select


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


class _Conv(_Activated, windowed.Conv):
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


class Conv2D(_Conv, windowed.Conv2D):
    pass


class Conv3D(_Conv, windowed.Conv3D):
    pass


class _Transposed(windowed.Transposed):
    _output_size: Any = None

    def __init__(
        self,
        num_channels: int,
        num_filters: int,
        filter_size: Any,
        padding: Any = 0,
        stride: Any = 1,
        dilation: Any = 1,
        groups: int | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        use_cudnn: bool = True,
        act: str | None = None,
        dtype: Any = "float32",
    ) -> None:
        unsupported(type(self).__name__, filter_size=filter_size is None)
        window = filter_size, stride, padding, 0, dilation, groups or 1
        with dtypes.default_set_to(dtype):
            super().__init__(num_channels, num_filters, *window, param_attr, bias_attr)
        self._act = act

    def forward(self, input: Any) -> Any:  # type: ignore[override]
        return activated(super().forward(input, self._output_size), self._act)


class Conv2DTranspose(_Transposed):
    rank = 2

    def __init__(
        self,
        num_channels: int,
        num_filters: int,
        filter_size: Any,
        output_size: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_channels, num_filters, filter_size, *args, **kwargs)
        self._output_size = output_size


class Conv3DTranspose(_Transposed):
    rank = 3


class BilinearTensorProduct(layers.Bilinear):
    def __init__(
        self,
        input1_dim: int,
        input2_dim: int,
        output_dim: int,
        name: str | None = None,
        act: str | None = None,
        param_attr: Any = None,
        bias_attr: Any = None,
        dtype: Any = "float32",
    ) -> None:
        with dtypes.default_set_to(dtype):
            super().__init__(input1_dim, input2_dim, output_dim, param_attr, bias_attr)
        self._act = act

    def forward(self, x: Any, y: Any) -> Any:
        return activated(super().forward(x, y), self._act)


class PRelu(Layer):
    def __init__(
        self,
        mode: str,
        channel: int | None = None,
        input_shape: Any = None,
        param_attr: Any = None,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(name_scope="prelu")
        if mode == "all":
            shape = [1]
        elif mode == "channel" and channel is not None:
            shape = [1, channel, 1, 1]
        elif mode == "element" and input_shape is not None:
            shape = [1, *input_shape[1:]]
        else:
            raise ValueError(
                "mode is 'all', 'channel' with `channel`, or 'element' with `input_shape`"
            )
        self._mode = mode
        self.weight = self.create_parameter(shape, param_attr, dtype, False, Constant(1.0))

    def forward(self, input: Any) -> Any:
        slopes = self.weight
        if self._mode == "channel":
            slopes = slopes.reshape([-1, *[1] * (input.ndim - 2)])
        return select(input > 0, input, input * slopes)


class GRUUnit(Layer):
    def __init__(
        self,
        size: int,
        param_attr: Any = None,
        bias_attr: Any = None,
        activation: str = "tanh",
        gate_activation: str = "sigmoid",
        origin_mode: bool = False,
        dtype: Any = "float32",
    ) -> None:
        """Fluid ignores the last three settings in eager code, so only their defaults are safe."""
        super().__init__()
        is_plain = (activation, gate_activation) == ("tanh", "sigmoid")
        unsupported("GRUUnit", activation=not is_plain, origin_mode=origin_mode)
        self.weight = self.create_parameter([size // 3, size // 3 * 3], param_attr, dtype)
        self.bias = self.create_parameter([1, size // 3 * 3], bias_attr, dtype, is_bias=True)

    def forward(self, input: Any, hidden: Any) -> Any:
        return recurrent.gru_unit(input, hidden, self.weight, self.bias)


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
            super().__init__(rows, width, None, is_sparse, param_attr)
        if padding_idx is not None and not -rows <= padding_idx < rows:
            raise ValueError(f"padding_idx {padding_idx} is not one of {rows} rows")
        self._padding_idx = padding_idx  # unlike today's layer, it leaves that row as it is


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
        in_place: bool = False,
        moving_mean_name: str | None = None,
        moving_variance_name: str | None = None,
        do_model_average_for_mean_and_var: bool = True,
        use_global_stats: bool = False,
        trainable_statistics: bool = False,
    ) -> None:
        """`in_place` only saves Paddle memory, and eddy has no averaging of models."""
        is_test = is_test and not in_dygraph_guard.get()  # Fluid's eager layer ignores it
        is_fixed = use_global_stats or (False if trainable_statistics else is_test or None)
        settings = param_attr, bias_attr, data_layout, is_fixed
        with dtypes.default_set_to(dtype):
            super().__init__(num_channels, momentum, epsilon, *settings)
        self._act = act
        for held, name in (self._mean, moving_mean_name), (self._variance, moving_variance_name):
            if name is not None:
                unsupported(
                    "BatchNorm within a static program", moving_mean_name=held.mode is Mode.RECORD
                )
                held.name = name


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
        is_test = is_test and not in_dygraph_guard.get()  # as in BatchNorm
        self._p, self._is_test, self._settings = p, is_test, (seed, None, dropout_implementation)

    def forward(self, input: Any) -> Any:
        return fluid.dropout(input, self._p, self._is_test or not self.training, *self._settings)


class LayerHelper(Partial):
    """Models use it to apply an activation by name."""

    def __init__(self, layer_type: str, act: str | None = None, name: str | None = None) -> None:
        self._act = act

    @stageable
    def append_activation(self, input_var: Any) -> Any:
        return activated(input_var, self._act)


Pool2D = layers.layer_of("Pool2D", fluid.pool2d, prefix="_", module=__name__)
