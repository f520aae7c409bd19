"""eddy compiles array programs whose control flow depends on their data."""

import eddy.numpy
import eddy.scipy  # noqa: F401 (and SciPy's, once it is imported)
from eddy._from_paddle import from_paddle
from eddy._moved import keep_old_names
from eddy.api.jit import RecompileWarning, jit
from eddy.api.program import Program, load
from eddy.api.ways import callback, overload
from eddy.errors import FallbackWarning, FormatError, TranslationError, VerificationError
from eddy.onnx import from_onnx
from eddy.transforms.batching import vmap
from eddy.transforms.custom import custom_vjp
from eddy.transforms.gradients import checkpoint, grad, stop_gradient, value_and_grad, vjp
from eddy.transforms.jacobians import hessian, jacfwd, jacobian, jacrev, jvp

keep_old_names()
to_static = jit

__all__ = [
    "FallbackWarning",
    "FormatError",
    "Program",
    "RecompileWarning",
    "TranslationError",
    "VerificationError",
    "callback",
    "checkpoint",
    "custom_vjp",
    "from_onnx",
    "from_paddle",
    "grad",
    "hessian",
    "jacfwd",
    "jacobian",
    "jacrev",
    "jit",
    "jvp",
    "load",
    "overload",
    "stop_gradient",
    "to_static",
    "value_and_grad",
    "vjp",
    "vmap",
]
