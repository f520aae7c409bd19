"""What each of Paddle's modules holds. docs/paddle-names.md is made from this."""

from __future__ import annotations

import ast
from collections.abc import Callable
from contextlib import nullcontext
from types import SimpleNamespace
from typing import Any

import numpy as np

from eddy.paddle._base import (
    dtypes,
    errors,
    modes,
    places,
    pytrees,
    seeds,
    storage,
    tape,
    unique_name,
)
from eddy.paddle._base.sizes import Size
from eddy.paddle._base.tensors import BaseTensor, Parameter, Tensor
from eddy.paddle._data import datasets, loaders, metrics
from eddy.paddle._files import loading, predictor
from eddy.paddle._fluid import dygraph, images, rates
from eddy.paddle._fluid import fluid as old
from eddy.paddle._fluid import networks as static_networks
from eddy.paddle._fluid import sequences as sequence_layers
from eddy.paddle._jit import analysis, converters, custom, decoding, programs, recurrent, translator
from eddy.paddle._jit import files as jit_files
from eddy.paddle._jit import static as jit
from eddy.paddle._jit.specs import InputSpec
from eddy.paddle._lod import beams, sequences
from eddy.paddle._nn import (
    clipping,
    containers,
    decays,
    initializers,
    layer,
    layers,
    optimizers,
    parameters,
    schedules,
    transformer,
    windowed,
)
from eddy.paddle._ops import (
    attention,
    creation,
    elementwise,
    linalg,
    models,
    networks,
    random,
    reductions,
    shapes,
)
from eddy.paddle._ops.activations import ACTIVATIONS, round_half_away
from eddy.paddle._ops.losses import LOSSES
from eddy.paddle._ops.methods import FUNCTIONS, named
from eddy.paddle._program import program, recording
from eddy.paddle._static import (
    arrays,
    backward,
    blocks,
    control,
    dynamic_rnn,
    executor,
    feeding,
    files,
    printing,
    rows,
)

Names = dict[str, Any]


def _spelled(spelling: Callable[[Any], Any], *groups: Names) -> Names:
    return {name: spelling(function) for group in groups for name, function in group.items()}


def _some(names: Names, chosen: str) -> Names:
    return {name: names[name] for name in chosen.split()}


def _with_suffix(names: Names, suffix: str) -> Names:
    return names | {name + suffix: value for name, value in names.items()}


# ---- Today's names ----

_ARRAYS = named(arrays, "create_array array_write array_read array_length tensor_array_to_tensor")
_CREATION = named(
    creation,
    "to_tensor full zeros ones full_like zeros_like ones_like arange linspace eye assign"
    " fill_constant",
) | {
    "empty": creation.zeros,
    "empty_like": creation.zeros_like,
    "create_tensor": static_networks.create_tensor,
    "create_parameter": parameters.create_parameter,
}
_RANDOM = named(
    random, "rand randn rand_like randn_like uniform normal randint randperm bernoulli multinomial"
)
_TENSOR = (
    FUNCTIONS
    | _CREATION
    | _RANDOM
    | named(shapes, "shape concat stack hstack vstack meshgrid broadcast_tensors")
    | {
        "add_n": elementwise.add_n,
        "einsum": linalg.einsum,
        "searchsorted": reductions.searchsorted,
        "tolist": lambda x: x.tolist(),
        "standard_normal": random.randn,
        "is_tensor": lambda x: isinstance(x, BaseTensor),
    }
)
_DEVICE = named(places, "is_compiled_with_cuda get_device set_device")
_PLACES = named(places, "CPUPlace CUDAPlace")
_GRADIENT_MODES = named(modes, "no_grad enable_grad set_grad_enabled is_grad_enabled")
_DEFAULT_DTYPE = named(dtypes, "get_default_dtype set_default_dtype")
_PYTREES = named(
    pytrees, "flatten map_structure pack_sequence_as assert_same_structure is_sequence"
)
_UNIQUE_NAME = _spelled(modes.outside_to_static, named(unique_name, "generate guard switch"))
_PROGRAMS = named(
    program,
    "Program Variable program_guard default_main_program default_startup_program name_scope",
)
_EXECUTION = named(executor, "Executor global_scope scope_guard")
_BACKWARD = named(backward, "append_backward gradients")
_BRANCHING = named(control, "cond case switch_case while_loop")
_BLOCKS = named(blocks, "While Switch ConditionalBlock") | named(rows, "IfElse StaticRNN")
_CHECKS = named(printing, "Print Assert")
_MAKERS = named(parameters, "create_parameter create_global_var")
_OPTIMIZERS = named(optimizers, "SGD Momentum Adam Adamax Adagrad RMSProp")
_DECAYS = named(clipping, "L1Decay L2Decay")
_CONTAINERS = named(layer, "Layer") | named(
    containers, "LayerList LayerDict ParameterList Sequential"
)
_DECODING = named(decoding, "Decoder BeamSearchDecoder dynamic_decode")
_CONVERTERS = {
    name: value for name, value in vars(converters).items() if name.startswith("convert_")
}
_LATER_CONVERTERS = {
    "And": "logical_and",
    "Or": "logical_or",
    "Not": "logical_not",
    "Call": "call",
    "Len": "len",
    "Shape": "var_shape",
    "Assert": "assert",
    "AsDtype": "var_dtype",
}
_ANALYSIS = named(
    analysis, "StaticAnalysisVisitor NodeVarType AstNodeWrapper AstVarEnv AstVarScope"
)
_TRANSLATOR = (
    named(jit, "StaticFunction")
    | named(programs, "ConcreteProgram ProgramCache")
    | {
        "ProgramTranslator": translator.ProgramTranslator,
        "convert_to_static": jit.to_static,
    }
)
_JIT = (
    named(jit, "to_static not_to_static enable_to_static")
    | named(translator, "ProgramTranslator")
    | dict.fromkeys(["set_verbosity", "set_code_level"], translator.set_verbosity)
    | named(jit_files, "save TranslatedLayer")
    | {"load": loading.load_layer}
    | dict.fromkeys(
        ["declarative", "dygraph_to_static_graph", "dygraph_to_static_func"], jit.to_static
    )
)
# Programs behave as those from before Paddle's new IR.
_OLD_IR = dict.fromkeys(["in_pir_mode", "use_pir_api"], lambda: False)
_PROGRAM_FILES = {"save": files.save_program, "load": files.load_program} | named(
    files, "load_program_state set_program_state"
)
_SEQUENCES = named(sequence_layers, "sequence_conv sequence_unpad row_conv") | named(
    sequences,
    "sequence_pool sequence_first_step sequence_last_step sequence_softmax sequence_concat"
    " sequence_slice sequence_expand sequence_expand_as sequence_pad sequence_reshape"
    " sequence_scatter sequence_reverse sequence_enumerate",
)
_LOD_TENSORS = named(feeding, "create_lod_tensor create_random_int_lodtensor")
_STATIC_CONTROL = _spelled(recording.static, _BRANCHING, _CHECKS)

_TODAY: dict[str, Names] = {
    "": _TENSOR
    | _DEVICE
    | _PLACES
    | _GRADIENT_MODES
    | _DEFAULT_DTYPE
    | {each.value: each for each in dtypes.DataType}
    | named(modes, "enable_static disable_static in_dynamic_mode")
    | named(storage, "save load")
    | named(places, "set_flags")
    | named(dtypes, "finfo iinfo")
    | named(np, "pi e inf nan newaxis")
    | {"Tensor": Tensor, "Size": Size, "dtype": dtypes.DataType, "ParamAttr": parameters.ParamAttr}
    | {"seed": seeds.seed, "grad": tape.grad, "batch": feeding.batch, "__version__": "3.3.1"},
    "autograd": _GRADIENT_MODES
    | named(tape, "backward grad")
    | named(custom, "PyLayer PyLayerContext"),
    "device": _DEVICE,
    "framework": _DEFAULT_DTYPE | _PLACES | _OLD_IR | named(modes, "in_dynamic_mode no_grad"),
    "framework.random": {"seed": seeds.seed, "_manual_program_seed": seeds.seed},
    "io": named(
        datasets,
        "Dataset IterableDataset TensorDataset ComposeDataset ChainDataset ConcatDataset Subset"
        " random_split Sampler SequenceSampler RandomSampler WeightedRandomSampler"
        " SubsetRandomSampler BatchSampler DistributedBatchSampler",
    )
    | named(loaders, "DataLoader get_worker_info"),
    "io.dataloader": {},
    "io.dataloader.collate": named(loaders, "default_collate_fn"),
    "inference": named(predictor, "Config Predictor create_predictor")
    | {"Tensor": predictor.Handle, "DataType": dtypes.DataType},
    "jit": _JIT,
    "jit.api": _JIT,
    "jit.dy2static": _CONVERTERS
    | _ANALYSIS
    | {name: _CONVERTERS[f"convert_{earlier}"] for name, earlier in _LATER_CONVERTERS.items()},
    "jit.dy2static.convert_operators": _CONVERTERS,
    "jit.dy2static.program_translator": _TRANSLATOR,
    "jit.dy2static.static_analysis": _ANALYSIS,
    "jit.dy2static.utils": named(errors, "Dygraph2StaticException"),
    "linalg": named(linalg, "matmul inv det solve cholesky") | named(reductions, "norm"),
    "metric": named(reductions, "accuracy")
    | named(metrics, "Metric Accuracy Precision Recall Auc"),
    "nn": _CONTAINERS
    | layers.PLAIN_LAYERS
    | named(layers, "Identity Linear Embedding LayerNorm Dropout GroupNorm PReLU Bilinear")
    | named(dygraph, "BatchNorm")
    | named(windowed, "Conv1D Conv2D Conv3D Conv1DTranspose Conv2DTranspose Conv3DTranspose")
    | windowed.POOLING
    | named(recurrent, "RNNCellBase SimpleRNNCell LSTMCell GRUCell RNN BiRNN SimpleRNN LSTM GRU")
    | named(
        transformer,
        "MultiHeadAttention Transformer TransformerEncoder TransformerEncoderLayer"
        " TransformerDecoder TransformerDecoderLayer",
    )
    | named(decoding, "BeamSearchDecoder dynamic_decode")
    | named(clipping, "ClipGradByValue ClipGradByNorm ClipGradByGlobalNorm"),
    "nn.decode": _DECODING,
    "nn.functional": ACTIVATIONS
    | named(attention, "gather_tree scaled_dot_product_attention")
    | named(models, "label_smooth bilinear temporal_shift")
    | LOSSES
    | named(networks, "linear embedding one_hot normalize cosine_similarity layer_norm batch_norm")
    | named(networks, "pad sequence_mask group_norm instance_norm local_response_norm prelu")
    | networks.WINDOWED
    | {"upsample": networks.interpolate}
    | named(random, "dropout"),
    "nn.initializer": named(
        initializers,
        "Initializer Constant Assign Uniform Normal TruncatedNormal XavierUniform XavierNormal"
        " KaimingUniform KaimingNormal",
    ),
    "optimizer": _OPTIMIZERS | named(optimizers, "Optimizer AdamW"),
    "optimizer.lr": {
        name: value
        for name, value in vars(schedules).items()
        if isinstance(value, type) and issubclass(value, schedules.LRScheduler)
    },
    "reader": named(feeding, "shuffle firstn"),
    "regularizer": _DECAYS,
    "static": _PROGRAMS
    | _EXECUTION
    | _BACKWARD
    | named(executor, "Scope CompiledProgram")
    | named(files, "save_inference_model")
    | named(loading, "load_inference_model")
    | _PROGRAM_FILES
    | named(places, "cpu_places")
    | {"InputSpec": InputSpec}
    | _spelled(
        recording.static,
        _MAKERS,
        named(feeding, "data"),
        named(printing, "Print"),
        named(reductions, "accuracy"),
    ),
    "static.nn": _some(_STATIC_CONTROL, "cond case switch_case while_loop")
    | named(rows, "StaticRNN")
    | _spelled(
        recording.static,
        _SEQUENCES,
        named(static_networks, "fc embedding batch_norm layer_norm conv2d"),
    ),
    "static.nn.control_flow": _STATIC_CONTROL
    | _BLOCKS
    | _spelled(recording.static, _ARRAYS, named(old, "increment")),
    "tensor": _TENSOR | _ARRAYS,
    "tensor.array": _ARRAYS,
    "tensor.creation": _CREATION,
    "tensor.random": _RANDOM | named(random, "gaussian"),
    "utils": _PYTREES,
    "utils.gast": {name: value for name, value in vars(ast).items() if not name.startswith("_")}
    | {"parse": analysis.parse}
    | dict.fromkeys(["gast_to_ast", "ast_to_gast"], lambda node: node),
    "utils.unique_name": _UNIQUE_NAME,
}

# ---- Fluid's names ----

_FLUID_CONTROL = (
    _BLOCKS
    | named(dynamic_rnn, "DynamicRNN")
    | _spelled(
        recording.fluid,
        named(
            dynamic_rnn,
            "lod_rank_table max_sequence_len lod_tensor_to_array array_to_lod_tensor shrink_memory"
            " reorder_lod_tensor_by_rank",
        ),
        named(rows, "split_lod_tensor merge_lod_tensor"),
        _BRANCHING,
        _CHECKS,
        _ARRAYS,
        named(old, "increment less_than is_empty array_length"),
        _some(old.FAMILIES, "less_equal greater_than greater_equal equal not_equal"),
    )
)
_FLUID_RATES = _spelled(
    recording.fluid,
    named(
        rates,
        "exponential_decay natural_exp_decay inverse_time_decay polynomial_decay piecewise_decay"
        " cosine_decay noam_decay linear_lr_warmup autoincreased_step_counter",
    ),
)
_FLUID_LAYERS = (
    _spelled(
        recording.fluid,
        old.FAMILIES,
        _MAKERS,
        named(
            old,
            "data zeros ones zeros_like ones_like assign sums shape mean argmax argmin argsort topk"
            " accuracy logical_not pow softmax matmul mul reshape concat split squeeze"
            " unsqueeze expand gather one_hot embedding fc pool2d dropout cross_entropy"
            " sigmoid_cross_entropy_with_logits uniform_random cumsum mse_loss clip scatter",
        ),
        _SEQUENCES,
        named(
            sequence_layers,
            "lod_reset lod_append dynamic_lstm dynamic_lstmp dynamic_gru gru_unit lstm_unit"
            " linear_chain_crf crf_decoding beam_search",
        ),
        named(beams, "beam_search_decode"),
        named(networks, "sequence_mask"),
        named(attention, "gather_tree"),
        named(images, "leaky_relu cos_sim label_smooth pad2d resize_nearest resize_bilinear"),
        {"temporal_shift": models.temporal_shift, "yolov3_loss": models.yolo_loss},
        named(static_networks, "create_tensor batch_norm layer_norm conv2d"),
        _some(
            _TENSOR,
            "fill_constant cast stack unstack transpose slice scale abs sqrt rsqrt square exp log"
            " sin cos floor ceil reciprocal sign gather_nd linspace eye",
        ),
        _some(ACTIVATIONS, "relu relu6 elu gelu sigmoid tanh softplus softsign log_softmax"),
        _some(LOSSES, "square_error_cost softmax_with_cross_entropy"),
        {"sum": elementwise.add_n, "range": creation.arange, "where": reductions.nonzero},
        {"gaussian_random": random.gaussian, "round": round_half_away},
        {"fill_constant_batch_size_like": rows.full_with_batch_size},
    )
    | _FLUID_CONTROL
    | _FLUID_RATES
)
_FLUID_FRAMEWORK = (
    _PROGRAMS
    | named(program, "Block grad_var_name switch_main_program switch_startup_program")
    | {"program_guard": program.fluid_program_guard, "Parameter": Parameter}
    | {"in_dygraph_mode": modes.in_dynamic_mode, "cpu_places": places.cpu_places}
    | {"_non_static_mode": modes.in_dynamic_mode, "_test_eager_guard": nullcontext}
)
_FLUID_FILES = named(files, "save_persistables load_persistables load_params") | {
    "save_inference_model": files.save_fluid_model,
    "load_inference_model": loading.load_fluid_model,
}
_DYGRAPH = {"guard": modes.guard, "to_variable": creation.to_variable, "no_grad": modes.no_grad}
_DYGRAPH_LAYERS = named(
    dygraph,
    "Linear Conv2D Conv3D Conv2DTranspose Conv3DTranspose Pool2D Embedding BatchNorm LayerNorm"
    " Dropout GRUUnit PRelu BilinearTensorProduct",
)
_DYGRAPH_DECAYS = rates.CLASSES | named(
    decays, "LearningRateDecay StepDecay MultiStepDecay LambdaDecay ReduceLROnPlateau"
)
_DYGRAPH_FILES = named(files, "save_dygraph load_dygraph")

_FLUID: dict[str, Names] = {
    "": _FLUID_FRAMEWORK
    | _EXECUTION
    | _PLACES
    | _BACKWARD
    | named(dygraph, "PRelu")
    | named(places, "set_flags")
    | named(places, "is_compiled_with_cuda")
    | named(executor, "Scope CompiledProgram LoDTensor ParallelExecutor")
    | named(layer, "Layer")
    | _LOD_TENSORS
    | {"Tensor": executor.LoDTensor}
    | _PROGRAM_FILES
    | _DYGRAPH_FILES
    | _spelled(
        recording.fluid,
        named(feeding, "data"),
        named(static_networks, "embedding"),
        {"Var": old.Var, "print": printing.print_line},
        {"less_equal": old.FAMILIES["less_equal"], "larger": old.FAMILIES["greater_than"]},
    )
    | {"ParamAttr": parameters.ParamAttr, "DataFeeder": feeding.DataFeeder, "switch": blocks.switch}
    | named(modes, "enable_dygraph disable_dygraph"),
    "backward": _BACKWARD
    | {"calc_gradient": backward.gradients, "_append_grad_suffix_": program.grad_var_name},
    "clip": {
        f"GradientClipBy{kind}": getattr(clipping, f"ClipGradBy{kind}")
        for kind in ("Value", "Norm", "GlobalNorm")
    },
    "compiler": named(executor, "CompiledProgram"),
    "core": _PLACES
    | named(places, "is_compiled_with_cuda")
    | named(executor, "Scope LoDTensor")
    | {"EnforceNotMet": errors.EnforceNotMet, "VarBase": Tensor, "Tensor": executor.LoDTensor}
    | {"AnalysisConfig": predictor.Config, "PaddleTensor": predictor.PaddleTensor}
    | {"create_paddle_predictor": predictor.create_predictor}
    | {"VarDesc": SimpleNamespace(VarType=dtypes.DataType)},
    "core.eager": {"Tensor": Tensor},
    "data_feeder": {"DataFeeder": feeding.DataFeeder, "convert_dtype": dtypes.convert_dtype},
    "dygraph": _DYGRAPH
    | _CONTAINERS
    | _some(_JIT, "declarative dygraph_to_static_graph dygraph_to_static_func ProgramTranslator")
    | _DYGRAPH_LAYERS
    | _DYGRAPH_DECAYS
    | _DYGRAPH_FILES
    | {"grad": tape.grad},
    "dygraph.base": _DYGRAPH | named(modes, "switch_to_static_graph"),
    "dygraph.dygraph_to_static": _ANALYSIS | _TRANSLATOR | _CONVERTERS,
    "dygraph.dygraph_to_static.convert_operators": _CONVERTERS,
    "dygraph.dygraph_to_static.program_translator": _TRANSLATOR,
    "dygraph.dygraph_to_static.static_analysis": _ANALYSIS,
    "dygraph.dygraph_to_static.utils": named(errors, "Dygraph2StaticException"),
    "dygraph.io": {
        "INFER_MODEL_SUFFIX": ".pdmodel",
        "INFER_PARAMS_SUFFIX": ".pdiparams",
        "INFER_PARAMS_INFO_SUFFIX": ".pdiparams.info",
    },
    "dygraph.jit": _JIT,
    "dygraph.layers": named(layer, "Layer"),
    "dygraph.learning_rate_scheduler": _DYGRAPH_DECAYS,
    "dygraph.nn": _DYGRAPH_LAYERS,
    "executor": _EXECUTION | named(executor, "_fetch_var"),
    "framework": _FLUID_FRAMEWORK,
    "initializer": _with_suffix(
        named(initializers, "Constant Uniform Xavier MSRA")
        | {
            "Normal": initializers.FluidNormal,
            "TruncatedNormal": initializers.FluidTruncatedNormal,
        },
        "Initializer",
    )
    | {"NumpyArrayInitializer": initializers.Assign},
    "io": _FLUID_FILES | named(feeding, "batch shuffle") | named(loaders, "DataLoader"),
    "layer_helper": named(dygraph, "LayerHelper"),
    "layers": _FLUID_LAYERS,
    "layers.control_flow": _FLUID_CONTROL,
    "layers.learning_rate_scheduler": _FLUID_RATES,
    "layers.sequence_lod": _some(_FLUID_LAYERS, " ".join([*_SEQUENCES, "sequence_mask"])),
    "layers.tensor": _some(
        _FLUID_LAYERS,
        "create_tensor create_parameter create_global_var cast concat sums assign fill_constant"
        " zeros ones",
    ),
    "layers.utils": _PYTREES,
    "lod_tensor": _LOD_TENSORS,
    "metrics": {"Auc": metrics.FluidAuc},
    "nets": _spelled(
        recording.fluid,
        named(old, "simple_img_conv_pool"),
        named(sequence_layers, "sequence_conv_pool"),
    ),
    "optimizer": _with_suffix(_OPTIMIZERS | {"Adam": optimizers.FluidAdam}, "Optimizer"),
    "param_attr": named(parameters, "ParamAttr"),
    "regularizer": _with_suffix(_DECAYS, "Regularizer"),
    "unique_name": _UNIQUE_NAME,
}

# What is left of Fluid today, under today's rules.
_BASE = {
    name: {key: _PROGRAMS.get(key, value) for key, value in _FLUID[name].items()}
    for name in ("backward", "core", "core.eager", "executor", "framework", "unique_name")
}
_BASE = {
    "": _PROGRAMS | _EXECUTION | _PLACES | _DEVICE | _some(_FLUID[""], "Scope ParamAttr")
} | _BASE
_BASE["dygraph"] = _DYGRAPH | {"guard": modes.eagerly}

# By the name within `paddle`. A module comes after the one that holds it.
MODULES = _TODAY | {
    f"{package}.{name}".rstrip("."): names
    for package, modules in (("base", _BASE), ("fluid", _FLUID))
    for name, names in modules.items()
}
# Further names of some of these.
ALIASES = {
    f"tensor.{part}": "tensor"
    for part in ("attribute", "linalg", "logic", "manipulation", "math", "search", "stat")
}
