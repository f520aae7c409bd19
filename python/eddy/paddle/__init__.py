"""The Paddle spelling: Fluid's static programs, eager tensors and to_static, on eddy's engines.

| Part | Job |
|---|---|
| _formats | Decoders of Paddle's files |
| _base | Tensors, the choice of mode, kernels, and the tape of eager gradients |
| _program | Static programs, recording, and the replay onto staging |
| _ops | `op`, and each tensor operation, once for all modes |
| _static | Control flow, gradients and the Executor of static programs |
| _nn | Layers, initializers and optimizers |
| _jit | to_static, and the recurrent layers, which loop with it |
| _data | paddle.io and paddle.metric |
| _fluid | Fluid's spellings, and the functions that make layers |
| _operators | The operators of Paddle's files |
| _files | Those files as programs, the functions that load models, and the predictor |
| _names, _modules | Paddle's modules, which are made from one table |
| _moved, _pickles | The names and attributes that older pickles hold |
"""

from typing import TYPE_CHECKING, Any

from eddy.paddle import _modules, _moved, _pickles
from eddy.paddle._modules import install as install

_modules.create()
_moved.keep_old_names()
_pickles.keep_old_layouts()

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
