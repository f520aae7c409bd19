"""Random Python programs, and their comparison with plain Python.

    PYTHONPATH=tests python -m random_programs --count 20000 --engine vm

`generate(seed)` gives the source of a module with `f` and `arguments`; `load` runs such a source.
"""

from random_programs.judge import Verdict, judge
from random_programs.modules import generate
from random_programs.outcomes import load
from random_programs.shrink import shrink

__all__ = ["Verdict", "generate", "judge", "load", "shrink"]
