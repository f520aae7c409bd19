"""Static programs: recorded call by call, and staged when an Executor runs them."""
