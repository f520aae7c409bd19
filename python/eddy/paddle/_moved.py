"""Aliases for the modules, classes and functions that pickles and .eddy files may name."""

import sys

from eddy.paddle._base import pytrees, seeds
from eddy.paddle._base.sizes import Size
from eddy.paddle._fluid import dygraph, fluid, networks, rates
from eddy.paddle._jit import recurrent
from eddy.paddle._nn import clipping, containers, layer, layers, optimizers, windowed
from eddy.paddle._ops import random
from eddy.paddle._program import program
from eddy.paddle._static import feeding

_MODULES = {
    "_base.nests": pytrees,
    "_nn.dygraph": dygraph,
    "_nn.recurrent": recurrent,
    "_static.fluid": fluid,
    "_static.networks": networks,
    "_static.program": program,
    "_static.rates": rates,
}
_CLIPPING = "L1Decay", "L2Decay", "ClipGradByValue", "ClipGradByNorm", "ClipGradByGlobalNorm"
_MEMBERS = (
    *((optimizers, name, getattr(clipping, name)) for name in _CLIPPING),
    (layer, "LayerDict", containers.LayerDict),
    (layer, "LayerList", containers.LayerList),
    (layer, "ParameterList", containers.ParameterList),
    (layer, "Sequential", containers.Sequential),
    (layers, "Conv2D", windowed.Conv2D),
    *((layers, name, windowed.POOLING[name]) for name in ("AvgPool2D", "MaxPool2D")),
    (networks, "data", feeding.data),
    (program, "Sizes", Size),
    (random, "seed", seeds.seed),
)


def keep_old_names() -> None:
    for name, module in _MODULES.items():
        sys.modules[f"eddy.paddle.{name}"] = module
    for module, name, value in _MEMBERS:
        setattr(module, name, value)
