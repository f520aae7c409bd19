"""eddy compiles array programs whose control flow depends on their data."""

import eddy.numpy  # registers NumPy's functions
import eddy.staging.builtins  # noqa: F401 (registers Python's own functions)
from eddy.errors import FormatError, TranslationError
from eddy.gradients import checkpoint, grad, stop_gradient, value_and_grad, vjp
from eddy.jit import RecompileWarning, jit
from eddy.onnx import from_onnx
from eddy.program import Program, load

to_static = jit

__all__ = [
    "FormatError",
    "Program",
    "RecompileWarning",
    "TranslationError",
    "checkpoint",
    "from_onnx",
    "grad",
    "jit",
    "load",
    "stop_gradient",
    "to_static",
    "value_and_grad",
    "vjp",
]
