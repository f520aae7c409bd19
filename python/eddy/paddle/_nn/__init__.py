"""Layers, initializers and optimizers, for eager and static code alike."""
