"""Figures for many tilings at once: from the compiled library where it can, or else from NumPy."""

from __future__ import annotations

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from tiler.ir.expr import Expr
from tiler.ir.program import Tensor
from tiler.ir.tape import Tape
from tiler.sim import bound, compiled, sums
from tiler.sim.encoding import UnsuitedError
from tiler.sim.sums import Values
from tiler.sim.wiring import Wiring


def tabulate(tape: Tape, values: Values, length: int) -> Any:
    """A row of floats for each output. A value is one number, or an array of `length`."""
    try:
        return compiled.run_tape(tape, values, length)
    except UnsuitedError:
        table = np.empty((tape.outputs, length))
        for row, result in enumerate(tape.on_arrays(values)):
            table[row] = result
        return table


def spread(value: Any, length: int) -> Any:
    """An array of that length, from one or from a number."""
    return value if getattr(value, "shape", ()) == (length,) else np.full(length, value)


class Tasks(NamedTuple):
    """Some tasks of each tiling. Arrays have a row for each kind, and a column for each tiling."""

    wiring: Wiring
    counts: Any
    sizes: dict[str, Any]
    """The axes' variables, as floats."""
    others: Values
    """The rest, which are the same for every kind."""

    def _list_values(self, dtype: Any = float) -> Values:
        return {
            **self.others,
            **{n: size.astype(dtype, copy=False) for n, size in self.sizes.items()},
        }

    def sum_traffic(self) -> dict[Tensor, Any]:
        """Bytes to or from each tensor."""
        try:
            return compiled.sum_traffic(self.wiring, self.counts, self._list_values())
        except UnsuitedError:
            moved: dict[Any, Any] = sums.traffic(self.wiring.body, self._list_values(np.int64))
            return {tensor: (self.counts * each).sum(axis=0) for tensor, each in moved.items()}

    def sum_busiest_pipe(self) -> Any:
        try:
            return compiled.sum_busy(self.wiring, self.counts, self._list_values()).max(axis=0)
        except UnsuitedError:
            busy = sums.busy(self.wiring.body, self._list_values(np.int64)).values()
            return reduce(np.maximum, ((self.counts * each).sum(axis=0) for each in busy))

    def find_longest_path(self) -> Any:
        """For a core that runs them in order."""
        try:
            return compiled.find_longest_path(self.wiring, self.counts, self._list_values())
        except UnsuitedError:
            return bound.longest_path(self.wiring, self.counts, self._list_values(np.int64))


class TaskMix:
    """Kinds of task, and how many there are of each."""

    def __init__(self, tasks: list[tuple[Expr, dict[str, Expr]]]) -> None:
        self._names = tuple(tasks[0][1])
        self._tape = Tape(x for count, task in tasks for x in (count, *task.values()))

    def stack(self, wiring: Wiring, values: Values, length: int) -> Tasks:
        """Leaves out kinds that no tiling has."""
        table = tabulate(self._tape, values, length).reshape(-1, 1 + len(self._names), length)
        counts, *sizes = table[table[:, 0].any(axis=1)].swapaxes(0, 1)
        return Tasks(wiring, counts, dict(zip(self._names, sizes, strict=True)), values)
