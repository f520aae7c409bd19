"""np.seterr, where it only silences warnings and is undone within the same block."""

from __future__ import annotations

import numpy as np

from eddy.errors import TranslationError
from eddy.numpy.arguments import option
from eddy.staging import Staged, call, current, implements, refuse, standins

_KINDS = ("divide", "over", "under", "invalid")
_WAY_OUT = "use `with np.errstate(...)`"


class _Earlier(standins.Opaque):
    """The mode of each kind of error before a call, which can only be passed back."""

    def __init__(self, kind: str, change: TranslationError) -> None:
        super().__init__(str, ("eddy does not keep NumPy's error modes", _WAY_OUT))
        self.kind, self.change, self.frame = kind, change, current().frames[-1]


@implements(np.seterr)
def seterr(
    all: Staged = None,
    divide: Staged = None,
    over: Staged = None,
    under: Staged = None,
    invalid: Staged = None,
) -> Staged:
    stage, modes = current(), dict(zip(_KINDS, (divide, over, under, invalid), strict=True))
    if stage.float_errors:
        refuse("eddy cannot change the error modes while one raises", _WAY_OUT)
    change = TranslationError(
        f"this np.seterr is not undone in its block; {_WAY_OUT}", *stage.user_line()
    )
    undone = [
        mode.frame is stage.frames[-1]
        and mode.kind == kind
        and [mode.change] == stage.unfinished[-1:]
        for kind, mode in modes.items()
        if isinstance(mode, _Earlier)
    ]
    if undone.count(True) == len(_KINDS):
        stage.unfinished.pop()
    elif undone:
        raise change
    else:
        for name, mode in {"all": all, **modes}.items():
            option(name, mode, None, "ignore", "warn")
        stage.unfinished.append(change)
    return call(dict, {kind: _Earlier(kind, change) for kind in _KINDS})
