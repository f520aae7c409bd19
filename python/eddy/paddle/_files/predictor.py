"""paddle.inference: a model with a scope of its own, and handles for its inputs and outputs."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from eddy.paddle._base import dtypes
from eddy.paddle._base.errors import Partial, lacking
from eddy.paddle._base.lod import LoDTensor
from eddy.paddle._base.tensors import NDArray, Tensor
from eddy.paddle._files import loading
from eddy.paddle._formats.models import Files, PathLike
from eddy.paddle._static.executor import Executor, Scope

# These tune Paddle's engine or its log, and change no result.
_TUNING = (
    "delete_pass disable_glog_info disable_gpu disable_mkldnn disable_onednn enable_memory_optim"
    " enable_mkldnn enable_new_executor enable_new_ir enable_onednn"
    " set_cpu_math_library_num_threads set_mkldnn_cache_capacity set_onednn_cache_capacity"
    " set_optim_cache_dir set_optimization_level switch_ir_debug switch_ir_optim"
    " switch_specify_input_names switch_use_feed_fetch_ops"
)


class Config(Partial):
    def __init__(self, *paths: PathLike) -> None:
        self.set_model(*paths)

    def set_model(self, *paths: PathLike) -> None:
        """Take a folder, a folder and a prefix, or a model's file and its weights'."""
        if len(paths) > 2:
            raise TypeError(f"a Config takes one or two paths, not {len(paths)}")
        self._folder = self._model = self._weights = ""
        if len(paths) == 1:
            self._folder = str(paths[0])
        elif paths and Path(paths[0]).is_dir():
            self._model, self._weights = map(str, loading.by_prefix(Path(*paths)))
        elif paths:
            self._model, self._weights = map(str, paths)

    def set_prog_file(self, path: PathLike) -> None:
        self._model = str(path)

    def set_params_file(self, path: PathLike) -> None:
        self._weights = str(path)

    def model_dir(self) -> str:
        return self._folder

    def prog_file(self) -> str:
        return self._model

    def params_file(self) -> str:
        return self._weights

    def use_gpu(self) -> bool:
        return False

    def enable_use_gpu(self, *args: object, **kwargs: object) -> None:
        raise NotImplementedError(lacking("GPU places"))

    def _tune(self, *args: object, **kwargs: object) -> None:
        pass

    def _files(self) -> Files:
        if self._model:
            return loading.by_names(
                Path(self._model), Path(self._weights) if self._weights else None
            )
        if not self._folder:
            raise ValueError("the Config names no model; call set_model")
        return loading.by_prefix(self._folder)


for _name in _TUNING.split():
    setattr(Config, _name, Config._tune)


class Handle(Partial):
    """One input or output of a predictor."""

    def __init__(self, name: str, dtype: np.dtype[Any]) -> None:
        self._name, self._dtype, self._held = name, dtype, LoDTensor()
        self._shape: list[int] = []

    def name(self) -> str:
        return self._name

    def reshape(self, shape: Iterable[int]) -> None:
        """As in Paddle, the array that is copied in has the last word."""
        self._shape = list(shape)

    def shape(self) -> list[int]:
        return self._shape

    def type(self) -> dtypes.DataType:
        return dtypes.from_numpy(self._dtype)

    def copy_from_cpu(self, data: NDArray) -> None:
        if not isinstance(data, np.ndarray):
            raise TypeError(f"copy_from_cpu takes an ndarray, not {type(data).__name__}")
        self._hold(LoDTensor(np.array(data), self._held.offsets))

    def share_external_data(self, data: Tensor | LoDTensor) -> None:
        offsets = data.offsets if isinstance(data, LoDTensor) else ()
        self._hold(LoDTensor(data.array, offsets))

    def copy_to_cpu(self) -> NDArray:
        return np.array(self._value())

    def set_lod(self, lod: Iterable[Iterable[int]]) -> None:
        self._held.set_lod(lod)

    def lod(self) -> list[list[int]]:
        return self._held.lod()

    def _hold(self, value: LoDTensor) -> None:
        assert value.array is not None
        self._held, self._shape, self._dtype = value, list(value.array.shape), value.array.dtype

    def _value(self) -> LoDTensor:
        if self._held.array is None:
            raise ValueError(f"{self._name} has no value yet; copy the inputs in, and call run()")
        return self._held


class PaddleTensor(Partial):
    """What Fluid's predictor takes and gives."""

    def __init__(self, data: NDArray | None = None, name: str = "", lod: Any = ()) -> None:
        self._array = np.zeros(0, np.float32) if data is None else np.array(data)
        self.name, self.lod, self.shape = name, list(lod), list(self._array.shape)

    def as_ndarray(self) -> NDArray:
        return self._array.reshape(self.shape).copy()

    @property
    def data(self) -> _Buffer:
        return _Buffer(self.as_ndarray())


class _Buffer(Partial):
    def __init__(self, array: NDArray) -> None:
        self._array = array

    def tolist(self, dtype: str) -> list[Any]:
        return list(self._array.ravel().view(dtype).tolist())

    def float_data(self) -> list[float]:
        return self.tolist("float32")

    def int32_data(self) -> list[int]:
        return self.tolist("int32")

    def int64_data(self) -> list[int]:
        return self.tolist("int64")


class Predictor(Partial):
    def __init__(self, config: Config) -> None:
        self._scope = Scope()
        self._program, self._fed, self._fetched = loading.static_model(config._files(), self._scope)
        if any(each.is_array for each in self._fetched):
            raise NotImplementedError(lacking("predictors that give a tensor array"))
        self._make_handles()

    def _make_handles(self) -> None:
        fed = map(self._program.global_block().var, self._fed)
        self._inputs = {each.name: Handle(each.name, each.element_type) for each in fed}
        self._outputs = {each.name: Handle(each.name, each.element_type) for each in self._fetched}

    def clone(self) -> Predictor:
        """The clone shares the weights and the compiled code, and has handles of its own."""
        made = copy.copy(self)
        made._make_handles()
        return made

    def get_input_names(self) -> list[str]:
        return list(self._fed)

    def get_output_names(self) -> list[str]:
        return [each.name for each in self._fetched]

    def get_input_tensor_shape(self) -> dict[str, list[int]]:
        return {name: list(self._program.global_block().var(name).sizes) for name in self._fed}

    def get_input_handle(self, name: str) -> Handle:
        return _named(self._inputs, name, "input")

    def get_output_handle(self, name: str) -> Handle:
        return _named(self._outputs, name, "output")

    get_input_tensor, get_output_tensor = get_input_handle, get_output_handle

    def zero_copy_run(self) -> bool:
        feed = {name: handle._value() for name, handle in self._inputs.items()}
        found = Executor().run(
            self._program, feed, self._fetched, scope=self._scope, return_numpy=False
        )
        for variable, value in zip(self._fetched, found, strict=True):
            self._outputs[variable.name]._hold(value)
        return True

    def run(self, inputs: Sequence[Tensor | PaddleTensor] | None = None) -> Any:
        """Without inputs, the handles hold them and the results."""
        if inputs is None:
            return self.zero_copy_run()
        if len(inputs) != len(self._fed):
            raise ValueError(f"the model takes {len(self._fed)} inputs, not {len(inputs)}")
        for name, given in zip(self._fed, inputs, strict=True):
            if isinstance(given, PaddleTensor):
                handle = self._inputs[given.name if given.name in self._inputs else name]
                handle.copy_from_cpu(given.as_ndarray())
                handle.set_lod(given.lod)
            else:
                self._inputs[name].share_external_data(given)
        self.zero_copy_run()
        outputs = [self._outputs[name] for name in self.get_output_names()]
        if any(isinstance(given, PaddleTensor) for given in inputs):
            return [PaddleTensor(each.copy_to_cpu(), each.name(), each.lod()) for each in outputs]
        return [Tensor.holding(each.copy_to_cpu()) for each in outputs]

    def clear_intermediate_tensor(self) -> None:
        """A run keeps none."""

    try_shrink_memory = clear_intermediate_tensor


def _named(handles: dict[str, Handle], name: str, role: str) -> Handle:
    if name not in handles:
        raise ValueError(f"the model has no {role} {name!r}, but {', '.join(handles)}")
    return handles[name]


def create_predictor(config: Config) -> Predictor:
    return Predictor(config)
