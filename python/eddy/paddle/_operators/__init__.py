"""The operators of Paddle's files, written over eddy.paddle's own operations."""

from eddy.paddle._operators import (
    arithmetic,
    arrays,
    indexing,
    measures,
    networks,
    recurrent,
    sequences,
    tensors,
)
from eddy.paddle._operators.table import LEGACY, PIR

__all__ = [
    "LEGACY",
    "PIR",
    "arithmetic",
    "arrays",
    "indexing",
    "measures",
    "networks",
    "recurrent",
    "sequences",
    "tensors",
]
