"""functools.cache and lru_cache, applied within compiled code: memoisation in a dict."""

from __future__ import annotations

import functools

from eddy.staging.core.control import constant
from eddy.staging.core.stage import refuse
from eddy.staging.core.standins import StandIn
from eddy.staging.core.types import Args, Staged
from eddy.staging.model.calls import call, implements, translated
from eddy.staging.model.memos import CACHED


class _Memoised(StandIn):
    python_type = CACHED

    def __init__(self, most: int | None, function: Staged) -> None:
        self._most, self._function, self._results = most, function, call(dict)

    def staged_call(self, *args: Staged, **kwargs: Staged) -> Staged:
        if kwargs:
            refuse("a function that is cached here gets a keyword", "pass it by position")
        return _look_up(self._results, self._most, self._function, args)


@translated
def _look_up(results: Staged, most: int | None, function: Staged, args: Args) -> Staged:
    """The dict keeps its keys in the order of their last use, if any may have to go."""
    key = (len(args) == 1 and type(args[0]) is int, *args)  # as in CPython, a lone 1 is not 1.0
    if key in results:
        if most is not None:
            results[key] = results.pop(key)
        return results[key]
    result = function(*args)
    if key not in results:
        results[key] = result
        if most is not None and len(results) > most:
            del results[next(iter(results))]
    return result


@implements(functools.cache)
def _cache(function: Staged, /) -> _Memoised:
    return _Memoised(None, function)


@implements(functools.lru_cache)
def _lru_cache(maxsize: Staged = 128) -> Staged:
    if callable(maxsize) and not isinstance(maxsize, StandIn):
        return _Memoised(128, maxsize)
    most = constant(maxsize, "the size of a cache")
    if not (most is None or isinstance(most, int)):
        raise TypeError("Expected first argument to be an integer, a callable, or None")
    return lambda function: _Memoised(most, function)
