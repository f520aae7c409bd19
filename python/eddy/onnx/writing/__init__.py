"""A Program as an ONNX model. The pass eddy_functionalize has taken memory out of it first.

| Module | Job |
|---|---|
| model | Inputs and weights, and what no model can do |
| outputs | Results, as outputs of one type each |
| graph | An ONNX graph being built |
| blocks | The walk over the IR, loops, switches and lists |
| elementwise, arrays | The ops that ONNX has in some form |
| definitions | The others, in NumPy: eddy stages one, and writes that in the op's place |
"""
