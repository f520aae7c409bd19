"""Tensors of the three modes, and how one operation serves them all."""
