"""Sums over a routine's loops, for many tilings at once.

Values are numbers or arrays whose last axis is the tilings. A loop whose last tile is smaller
evaluates its body once, with the whole size and the last size on a new first axis.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from tiler.sim.wiring import Nest, Op, Routine

Values: TypeAlias = Mapping[str, Any]
Sums: TypeAlias = dict[Hashable, Any]


@dataclass
class Iterations:
    count: Any
    lag: Any
    values: Values
    """For the body."""
    outer_dims: int
    dims: int
    """Of the body's arrays."""

    @classmethod
    def of(cls, nest: Nest, values: Values, dims: int) -> Iterations:
        count, whole, last, lag = nest.bounds.on_arrays(values)
        if np.all(whole == last):
            return cls(count, lag, {**values, nest.size: last}, dims, dims)
        shape = np.broadcast_shapes(np.shape(whole), np.shape(last), (1,) * dims)
        sizes = np.empty((2, *shape), np.int64)
        sizes[0], sizes[1] = whole, last
        return cls(count, lag, {**values, nest.size: sizes}, dims, dims + 1)

    def whole(self, value: Any) -> Any:
        return value[0] if getattr(value, "ndim", 0) > self.outer_dims else value

    def last(self, value: Any) -> Any:
        return value[-1] if getattr(value, "ndim", 0) > self.outer_dims else value


def traffic(routine: Routine, values: Values) -> Sums:
    """Bytes to or from each tensor, in each kind of task."""

    def own(routine: Routine, values: Values) -> Iterable[tuple[Hashable, Any]]:
        return zip(routine.moves, routine.traffic.on_arrays(values), strict=True)

    return _sum(routine, values, 2, own, lambda each: each.moves_any)


def busy(routine: Routine, values: Values) -> Sums:
    """Cycles of work on each pipe, in each kind of task."""

    def own(routine: Routine, values: Values) -> Iterable[tuple[Hashable, Any]]:
        nodes = zip(routine.nodes, routine.cycles.on_arrays(values), strict=True)
        return [(node.pipe, cycles) for node, cycles in nodes if isinstance(node, Op) and node.step]

    return _sum(routine, values, 2, own, lambda _: True)


def _sum(
    routine: Routine,
    values: Values,
    dims: int,
    own: Callable[[Routine, Values], Iterable[tuple[Hashable, Any]]],
    matters: Callable[[Routine], bool],
) -> Sums:
    terms = list(own(routine, values))
    for node in routine.nodes:
        if isinstance(node, Nest):
            parts = [part for part in node.parts if matters(part)]
            if parts:
                loop = Iterations.of(node, values, dims)
                for part in parts:
                    for key, one in _sum(part, loop.values, loop.dims, own, matters).items():
                        terms.append((key, (loop.count - 1) * loop.whole(one) + loop.last(one)))
    sums: Sums = {}
    for key, term in terms:
        sums[key] = sums[key] + term if key in sums else term
    return sums
