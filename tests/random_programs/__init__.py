"""Random Python programs, and their comparison with plain Python.

    PYTHONPATH=tests python -m random_programs --count 20000 --engine vm

`generate(seed)` gives the source of a module with `f` and `arguments`; `load` runs such a source.
"""

from random_programs.judge import Verdict, judge, load
from random_programs.shrink import shrink
from random_programs.statements import generate

__all__ = ["Verdict", "generate", "judge", "load", "shrink"]
