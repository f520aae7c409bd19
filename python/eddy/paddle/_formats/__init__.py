"""Paddle's file formats, decoded to plain data. Nothing here runs a model."""
