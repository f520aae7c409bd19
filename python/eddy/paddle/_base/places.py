"""Devices, of which there is one."""

from typing import NoReturn

from eddy.paddle._base.errors import lacking


class CPUPlace:
    def __repr__(self) -> str:
        return "Target(cpu)"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CPUPlace)

    _equals = __eq__

    def __hash__(self) -> int:
        return 0

    def is_cpu_place(self) -> bool:
        return True

    def is_gpu_place(self) -> bool:
        return False


def CUDAPlace(index: int = 0) -> NoReturn:
    raise NotImplementedError(lacking("GPU places"))


def is_compiled_with_cuda() -> bool:
    return False


def cpu_places(device_count: int | None = None) -> list[CPUPlace]:
    return [CPUPlace()] * (device_count or 1)


def set_flags(flags: dict[str, object]) -> None:
    """Only those that choose among Paddle's kernels are taken, and they change nothing here."""
    for name in flags:
        if not name.startswith(("FLAGS_cudnn_", "FLAGS_use_mkldnn", "FLAGS_use_onednn")):
            raise ValueError(lacking(f"the flag {name}"))


def get_device() -> str:
    return "cpu"


def set_device(device: object) -> CPUPlace:
    if device not in ("cpu", None, CPUPlace()):
        raise ValueError(lacking(f"the device {device!r}"))
    return CPUPlace()
