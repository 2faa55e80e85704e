"""Every combination of some values, in order, with the last name changing fastest."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Any


@dataclass(frozen=True)
class Grid:
    axes: Mapping[str, Sequence[int]]
    same: Mapping[str, str] = field(default_factory=dict)
    """Names that always equal another."""

    @cached_property
    def size(self) -> int:
        return prod(map(len, self.axes.values()))

    def at(self, index: Any) -> dict[str, Any]:
        """One point or, for an array of indices, an array for each name that varies."""
        values = {}
        for name, axis in reversed(list(self.axes.items())):
            if len(axis) == 1:
                values[name] = axis[0]
                continue
            index, position = divmod(index, len(axis))
            if isinstance(position, int):
                values[name] = axis[position]
            elif isinstance(axis, range):
                values[name] = position * axis.step + axis.start
            else:
                values[name] = self._arrays[name][position]
        return self.filled({name: values[name] for name in self.axes})

    @cached_property
    def _arrays(self) -> dict[str, Any]:
        import numpy as np

        return {n: np.array(a, np.int64) for n, a in self.axes.items() if not isinstance(a, range)}

    def filled(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {**values, **{name: values[other] for name, other in self.same.items()}}

    def reach(self, name: str) -> set[str]:
        """The name, and those that equal it."""
        return {name, *(each for each, other in self.same.items() if other == name)}

    def having(self, axes: Mapping[str, Sequence[int]]) -> Grid:
        return replace(self, axes={**self.axes, **axes})

    def fixing(self, values: Mapping[str, int]) -> Grid:
        return self.having({name: (value,) for name, value in values.items()})

    def varying(self, names: Collection[str]) -> Grid:
        """With every other name held at its first value."""
        idle = (name for name in self.axes if self.reach(name).isdisjoint(names))
        return self.fixing({name: self.axes[name][0] for name in idle})
