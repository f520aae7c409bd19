"""Models in files: Paddle's as static programs, the functions that load them, and the predictor."""
