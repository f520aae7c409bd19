"""Static programs as users write and run them: control flow, gradients and the Executor."""
