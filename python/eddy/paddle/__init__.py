"""The Paddle spelling: Fluid's static programs, eager tensors and to_static, on eddy's engines.

| Part | Job |
|---|---|
| _base | Tensors, the choice of mode, `op`, and the tape of eager gradients |
| _ops | Each tensor operation, once for all modes |
| _static | Programs: recording, control flow, and the replay onto staging |
| _nn | Layers, initializers and optimizers |
| _jit | to_static |
| _names, _modules | Paddle's modules, which are made from one table |
"""

from typing import TYPE_CHECKING, Any

from eddy.paddle import _modules
from eddy.paddle._modules import install as install

_modules.create()

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
