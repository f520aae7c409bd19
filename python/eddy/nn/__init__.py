"""The layers of neural networks, over stand-ins, for the Paddle and ONNX spellings.

Images have the axes (sample, channel, spatial axes...).

| Module | Job |
|---|---|
| windows | How windows move along an axis; padding, and views of windows |
| convolution | Plain and transposed convolution |
| pooling | Maxima and means over fixed and adaptive windows |
| resampling | Nearest, linear and cubic interpolation |
| norms | Normalisation by batch, layer, group and mean square |
| activations | Elementwise functions |
| cells | LSTM and GRU cells, and the loop over a sequence |
| attention | Scaled dot-product attention |
"""
