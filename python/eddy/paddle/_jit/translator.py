"""ProgramTranslator, the older way to reach to_static."""

from __future__ import annotations

from typing import Any

from eddy.paddle._base import modes
from eddy.paddle._base.errors import Partial
from eddy.paddle._base.modes import Mode
from eddy.paddle._jit.programs import variables_in
from eddy.paddle._jit.static import enable_to_static, is_enabled, to_static


class ProgramTranslator(Partial):
    def __eq__(self, other: object) -> bool:
        """It has no state of its own, so any one stands for Paddle's single instance."""
        return isinstance(other, ProgramTranslator)

    def __hash__(self) -> int:
        return 0

    @classmethod
    def get_instance(cls) -> ProgramTranslator:
        return cls()

    @property
    def enable_to_static(self) -> bool:
        return is_enabled()

    def enable(self, enable_to_static_bool: bool) -> None:
        enable_to_static(enable_to_static_bool)

    def get_code(self, dygraph_func: Any) -> str:
        return str(to_static(dygraph_func).code)

    def get_func(self, dygraph_func: Any) -> Any:
        return to_static(dygraph_func)

    def get_output(self, dygraph_func: Any, *args: Any, **kwargs: Any) -> Any:
        with modes.using(Mode.EAGER):
            return to_static(dygraph_func)(*args, **kwargs)

    def get_program(self, dygraph_func: Any, *args: Any, **kwargs: Any) -> Any:
        if not is_enabled():
            return self.get_output(dygraph_func, *args, **kwargs)
        made = to_static(dygraph_func).get_concrete_program(*args, **kwargs)[0]
        return made.main_program, made.startup_program, made.inputs, variables_in(made.outputs)


def set_verbosity(level: int = 0, also_to_stdout: bool = False) -> None:
    """Translation keeps no log. `.code` shows its outcome."""
