"""Python's built-in functions, the methods of its types, and parts of its standard library.

Importing a module registers its functions. One that may change a container takes choices itself,
because distributing over a choice within a container would hand it a copy.
"""

from eddy.staging.builtins import (
    caches,
    complexes,
    copying,
    deques,
    iterators,
    logs,
    mappings,
    maths,
    namespaces,
    numbers,
    ordering,
    reductions,
    reflection,
    sequences,
    sets,
    signatures,
    strings,
    subclasses,
    tuples,
    warning,
)

__all__ = [
    "caches",
    "complexes",
    "copying",
    "deques",
    "iterators",
    "logs",
    "mappings",
    "maths",
    "namespaces",
    "numbers",
    "ordering",
    "reductions",
    "reflection",
    "sequences",
    "sets",
    "signatures",
    "strings",
    "subclasses",
    "tuples",
    "warning",
]
