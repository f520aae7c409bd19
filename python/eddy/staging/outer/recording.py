"""Records the reads of one attempt at staging, as the steps of its guards and its inputs."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from eddy._core import Type, Value
from eddy.staging.core.stage import Restart, Stage
from eddy.staging.core.types import Path, Real, Site
from eddy.staging.outer.guards import Expect, Read, Step, take_step

_FEW_SIBLINGS = 4


class Recorder:
    def __init__(self, stage: Stage, arguments: Sequence[Real]) -> None:
        self.stage, self.arguments = stage, arguments
        self.steps: list[Step] = []
        self.paths: list[Path] = []
        self.values: list[Real] = []
        self.inputs: dict[Value, int] = {}
        self._constants: dict[int, int] = {}
        self._dynamic: set[int] = set()  # steps whose numbers are inputs from the start

    def step(
        self,
        read: Read,
        parent: int,
        key: Real,
        expect: Expect = Expect.ANYTHING,
        expected: Real = None,
    ) -> int:
        self.values.append(take_step(read, parent, key, self.arguments, self.values))
        self.steps.append(Step(read, parent, key, expect, expected))
        by_identity = read in (Read.CONSTANT, Read.UNWRAP)
        self.paths.append(
            (self.paths[parent] if parent >= 0 else read, id(key) if by_identity else key)
        )
        if parent in self._dynamic:
            holder = self.values[parent]
            if read != Read.ATTRIBUTE or dataclasses.is_dataclass(holder):
                self._dynamic.add(len(self.steps) - 1)
        return len(self.steps) - 1

    def _expect(self, step: int, expect: Expect, expected: Real) -> None:
        read, parent, key, _, _ = self.steps[step]
        self.steps[step] = Step(read, parent, key, expect, expected)

    def _constant_step(self, value: Real) -> int:
        if id(value) not in self._constants:
            self._constants[id(value)] = self.step(Read.CONSTANT, -1, value)
        return self._constants[id(value)]

    def varies(self, step: int) -> bool:
        return step in self._dynamic or self.paths[step] in self.stage.memory.inputs

    def site_of(self, step: int) -> Site:
        """Name a container for what is learnt of it. Many that are alike are learnt of at once."""
        read, parent, _, _, _ = self.steps[step]
        if read != Read.ITEM or len(self.values[parent]) <= _FEW_SIBLINGS:
            return self.paths[step]
        return self.site_of(parent), frozenset(map(type, self.values[step]))

    def input(self, step: int, type: Type, sizes: Sequence[int] | None = None) -> Value:
        parameter = self.stage.builder.parameter(type, None, sizes)
        self.inputs[parameter] = step
        return parameter

    def inputs_of(self, type: Type) -> list[int]:
        """Return the steps of the inputs of a type, or of lists of it."""
        return [step for ref, step in self.inputs.items() if ref.type._replace(depth=0) == type]

    def paths_of(self, sources: Sequence[Value] | None) -> set[Path]:
        return {self.paths[self.inputs[each]] for each in sources or () if each in self.inputs}

    def pin(self, sources: Sequence[Value]) -> None:
        paths = self.paths_of(sources)
        if paths - self.stage.memory.pins:
            self.stage.memory.pins |= paths
            raise Restart
