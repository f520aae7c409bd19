"""Tensor operations. Each is written once, on the stand-ins of the NumPy spelling."""
