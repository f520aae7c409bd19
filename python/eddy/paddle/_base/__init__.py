"""Tensors of the three modes, kernels, and the tape of eager gradients."""
