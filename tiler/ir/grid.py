"""Every combination of some values, in order, with the last name changing fastest."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Any


@dataclass(frozen=True)
class Grid:
    ranges: Mapping[str, Sequence[int]]
    same: Mapping[str, str] = field(default_factory=dict)
    """Names that always equal another."""

    @cached_property
    def size(self) -> int:
        return prod(map(len, self.ranges.values()))

    def at(self, index: Any) -> dict[str, Any]:
        """One point or, for an array of indices, an array for each name that varies."""
        values = {}
        for name, choices in reversed(list(self.ranges.items())):
            if len(choices) == 1:
                values[name] = choices[0]
                continue
            index, position = divmod(index, len(choices))
            if isinstance(position, int):
                values[name] = choices[position]
            elif isinstance(choices, range):
                values[name] = position * choices.step + choices.start
            else:
                values[name] = self._arrays[name][position]
        return self.filled({name: values[name] for name in self.ranges})

    @cached_property
    def _arrays(self) -> dict[str, Any]:
        import numpy as np

        return {
            n: np.array(a, np.int64) for n, a in self.ranges.items() if not isinstance(a, range)
        }

    def filled(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {**values, **{name: values[other] for name, other in self.same.items()}}

    def reach(self, name: str) -> set[str]:
        """The name, and those that equal it."""
        return {name, *(each for each, other in self.same.items() if other == name)}

    def having(self, ranges: Mapping[str, Sequence[int]]) -> Grid:
        return replace(self, ranges={**self.ranges, **ranges})

    def fixing(self, values: Mapping[str, int]) -> Grid:
        return self.having({name: (value,) for name, value in values.items()})

    def varying(self, names: Collection[str]) -> Grid:
        """With every other name held at its first value."""
        idle = (name for name in self.ranges if self.reach(name).isdisjoint(names))
        return self.fixing({name: self.ranges[name][0] for name in idle})
