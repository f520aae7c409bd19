"""ONNX's operators. One that is not here is expanded if the standard defines it as a function."""

from eddy.onnx.operators import (
    control,
    elementwise,
    indexing,
    layers,
    normalisation,
    random,
    recurrent,
    reductions,
    resize,
    sequences,
    shapes,
    windows,
)
from eddy.onnx.operators.table import OPERATORS

__all__ = [
    "OPERATORS",
    "control",
    "elementwise",
    "indexing",
    "layers",
    "normalisation",
    "random",
    "recurrent",
    "reductions",
    "resize",
    "sequences",
    "shapes",
    "windows",
]
