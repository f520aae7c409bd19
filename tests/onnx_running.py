"""Runs an exported program in onnxruntime."""

import numpy as np
import onnx
import pytest

from eddy.onnx.writing.model import to_model

onnxruntime = pytest.importorskip("onnxruntime")


def session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    data = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(data, options)


def fed(value):
    return [np.asarray(item) for item in value] if isinstance(value, list) else np.asarray(value)


def run(model, *arguments):
    running = session(model)
    names = [each.name for each in running.get_inputs()]
    return running.run(None, dict(zip(names, map(fed, arguments), strict=True)))


def exported(program):
    model = to_model(program)
    onnx.checker.check_model(model, full_check=True)
    return model
