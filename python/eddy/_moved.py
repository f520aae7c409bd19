"""Aliases for the module names that pickles and .eddy files of format 1 may hold."""

import sys

_MOVED = {
    ("eddy", "eddy.api"): "jit program",
    ("eddy", "eddy.transforms"): "gradients",
    ("eddy.staging", "eddy.staging.core"): "iteration lists patterns stage standins",
    ("eddy.staging", "eddy.staging.model"): "text",
}


def keep_old_names() -> None:
    for (old, new), names in _MOVED.items():
        for name in names.split():
            sys.modules[f"{old}.{name}"] = sys.modules[f"{new}.{name}"]
