"""Data sets, their loaders, and metrics: what a training loop runs around its model."""
