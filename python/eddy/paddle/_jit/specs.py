"""InputSpec: the dtype and the sizes that an argument has."""

from __future__ import annotations

from typing import Any

from eddy.paddle._base import dtypes
from eddy.paddle._base.tensors import BaseTensor, Staged, with_sizes
from eddy.staging import Array


class InputSpec:
    def __init__(
        self,
        shape: Any,
        dtype: Any = "float32",
        name: str | None = None,
        stop_gradient: bool = False,
    ) -> None:
        if not isinstance(shape, (list, tuple)):
            raise TypeError(f"a shape is a list or a tuple, not {type(shape).__name__}")
        if not all(size is None or (isinstance(size, int) and size >= -1) for size in shape):
            raise ValueError(f"a size is an int from -1 up, or None, unlike those in {shape}")
        self.shape = tuple(-1 if size is None else size for size in shape)
        self.dtype = dtypes.from_numpy(dtypes.to_numpy(dtype))
        self.name, self.stop_gradient = name, stop_gradient

    @classmethod
    def from_tensor(cls, tensor: Any, name: str | None = None) -> InputSpec:
        return cls(tensor.shape, tensor.dtype, name or tensor.name)

    @classmethod
    def from_numpy(cls, ndarray: Any, name: str | None = None) -> InputSpec:
        return cls(ndarray.shape, ndarray.dtype, name)

    def batch(self, batch_size: int) -> InputSpec:
        self.shape = (batch_size, *self.shape)
        return self

    def unbatch(self) -> InputSpec:
        self.shape = self.shape[1:]
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InputSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype))

    def __repr__(self) -> str:
        return f"InputSpec(shape={self.shape}, dtype={self.dtype}, name={self.name})"


def fits(value: Any, spec: Any) -> bool:
    """Tell whether a spec, or a pytree of them, describes an argument."""
    if isinstance(spec, (list, tuple)) and isinstance(value, (list, tuple)):
        return all(map(fits, value, spec))
    if isinstance(spec, dict) and isinstance(value, dict):
        return all(fits(part, spec.get(key)) for key, part in value.items())
    if not isinstance(spec, InputSpec) or not isinstance(value, BaseTensor):
        return True
    sizes = zip(value.sizes, spec.shape, strict=False)
    is_alike = value.dtype == spec.dtype and value.ndim == len(spec.shape)
    return is_alike and all(a == b or -1 in (a, b) for a, b in sizes)


def conformed(value: Any, spec: Any) -> Any:
    """Return a staged argument with the sizes that a spec gives, which are checked."""
    if (
        isinstance(spec, (list, tuple))
        and isinstance(value, (list, tuple))
        and len(value) == len(spec)
    ):
        return type(value)(map(conformed, value, spec))
    if isinstance(spec, dict) and isinstance(value, dict):
        return {key: conformed(part, spec.get(key)) for key, part in value.items()}
    if not isinstance(spec, InputSpec) or not isinstance(value, (Staged, Array)):
        return value
    array = value.array if isinstance(value, Staged) else value
    if array.ndim != len(spec.shape) or array.dtype != dtypes.to_numpy(spec.dtype):
        raise ValueError(f"a tensor of {array.dtype} with {array.ndim} axes does not fit {spec}")
    return Staged(with_sizes(array, spec.shape, "the InputSpec"))
