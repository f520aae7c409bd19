"""The state of the global random generator, and how a seed sets it."""

from __future__ import annotations

from typing import Any

import numpy as np

from eddy.paddle._base.tensors import Tensor
from eddy.staging import constant, current, is_staging


def seeded_state(seed: int | None) -> np.ndarray[Any, Any]:
    numbers: Any = np.random.PCG64(seed).state["state"]
    words = [word for key in ("state", "inc") for word in divmod(numbers[key], 1 << 64)]
    return np.array([*words, 0, 0], np.uint64)


GLOBAL_STATE = Tensor.holding(seeded_state(None))


def seed(seed: int) -> None:
    first = seeded_state(constant(seed, "a seed") % (1 << 64))
    (current().capture.constant(GLOBAL_STATE) if is_staging() else GLOBAL_STATE).set_value(first)
