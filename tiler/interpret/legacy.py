"""Runs a plug-in that brings a `replay`: a second, NumPy, version of its kernel.

Plug-ins written against these names must keep working. A new operator gives a `Formula`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from tiler.interpret.coverage import check_covered_once
from tiler.interpret.tensors import (
    MOST_TASKS,
    Box,
    Fault,
    TooLarge,
    check_inside,
    compare,
    make_numbers,
    spell_box,
)
from tiler.ir.kernel import Kernel

Span: TypeAlias = tuple[Any, Any]
"""A start and a length: numbers, or arrays with an entry for each task."""

TASK_EFFORT = 200_000
_GOLDEN = 0.6180339887


def _sizes(box: Box) -> list[int]:
    return [int(length) for _, length in box]


@dataclass(eq=False)
class Global:
    """A tensor. `formula` gives any box of it, as the plain definition of the operator does."""

    name: str
    shape: tuple[int, ...]
    formula: Callable[..., Any]
    written: list[Box] = field(default_factory=list)
    """By the task that is running."""
    error: float = 0.0

    def read(self, *box: Span) -> Any:
        """An axis given as `(index, 1)` is kept."""
        self.check_inside(box)
        return np.reshape(self.formula(*box), _sizes(box))

    def matrix(self, *box: Span) -> Any:
        """The box, with all but its last axis folded into rows."""
        return self.read(*box).reshape(-1, box[-1][1])

    def write(self, values: Any, *box: Span) -> None:
        expected = self.read(*box)
        if np.size(values) != expected.size:
            raise Fault(f"{np.size(values):,} values are written to {self.at(box)}")
        self.compare(np.reshape(values, expected.shape), expected, [start for start, _ in box])
        self.written.append(box)

    def compare(self, values: Any, expected: Any, corner: Sequence[int]) -> None:
        """For a part of it that starts at `corner`, or for what one task adds to such a part."""
        self.error = max(self.error, compare(self.name, values, expected, corner))

    def check_inside(self, box: Box) -> None:
        check_inside(self.name, self.shape, box)

    def at(self, box: Box) -> str:
        return spell_box(self.name, box)


class Slots:
    """A buffer. Its slots are handed out in turn, so too few of them spoil data still in use."""

    def __init__(self, run: Replay, title: str, size: int, count: int, element: int) -> None:
        self._run, self._title, self._size, self._element = run, title, size, element
        self._slots = [np.full(size // element, np.nan) for _ in range(count)]
        self._turn = 0

    def __bool__(self) -> bool:
        """Whether the plan has this buffer."""
        return bool(self._slots)

    def take(self, *shape: int, pad: Sequence[int] = ()) -> Any:
        """The next slot, as it was left. `pad` rounds up the last axes, as the hardware does."""
        units = (*[1] * (len(shape) - len(pad)), *pad)
        padded = [side + -side % unit for side, unit in zip(shape, units, strict=True)]
        need = prod(padded)
        if not self._slots or need * self._element > self._size:
            raise Fault(
                f"{' × '.join(map(str, padded))} elements take {need * self._element:,} B, but "
                f"{self._title} has {len(self._slots)} × {self._size:,} B"
            )
        self._turn += 1
        self._run.effort += need + 4096  # a call costs about as much as that many elements
        slot = self._slots[self._turn % len(self._slots)]
        return slot[:need].reshape(padded)[tuple(map(slice, shape))]

    def put(self, values: Any, pad: Sequence[int] = ()) -> Any:
        view = self.take(*np.shape(values), pad=pad)
        view[...] = values
        return view


@dataclass(frozen=True)
class Tasks:
    """One phase of a kernel."""

    cores: int
    deal: Callable[[int], Mapping[str, Any]]
    """A core's tasks: for each of their variables, an array or one number."""
    writes: Callable[[Any], Mapping[Global, Box]]
    """The box of each output that tasks write. It is given arrays, or one task's numbers."""
    run: Callable[[Any], None]


class Replay:
    def __init__(self, kernel: Kernel, values: Mapping[str, Any], data: Mapping[str, Any]) -> None:
        """`values` has the shape, flags included, and the tiling."""
        self._kernel, self._values = kernel, values
        self.chip, self.dtype = kernel.chip, kernel.dtype
        self.data = SimpleNamespace(**data)
        self.block_dim: int = values["block_dim"]
        self.phases: list[Tasks] = []
        self.outputs: list[Global] = []
        self.effort = 0
        self._inputs = 0

    def option(self, name: str) -> Any:
        """What a kernel is compiled for, or what the plain formula needs to know."""
        return self._values[name]

    def input(self, name: str, then: Callable[[Any], Any] | None = None, axes: int = 0) -> Global:
        """Numbers from -1 to 1, passed through `then`. Leading axes are folded to leave `axes`."""
        self._inputs += 1
        number = self._inputs

        def numbers(*box: Span) -> Any:
            view = make_numbers(number, box)
            return then(view) if then else view

        return Global(name, self._shape(name, axes), numbers)

    def output(self, name: str, formula: Callable[..., Any], axes: int = 0) -> Global:
        """An output or a workspace tensor, every element of which must be written once.

        Reading it gives the formula's values, which is what the checked writes leave there.
        """
        self.outputs.append(Global(name, self._shape(name, axes), formula))
        return self.outputs[-1]

    def sums(self, name: str, axes: int = 0) -> Global:
        """A tensor that tasks add to. They `compare` what they add."""
        return Global(name, self._shape(name, axes), np.zeros)

    def _shape(self, name: str, axes: int) -> tuple[int, ...]:
        tensor = next(tensor for tensor in self._kernel.tensors if tensor.name == name)
        sides = [side.at(self._values) for side in tensor.shape]
        folded = len(sides) + 1 - (axes or len(sides))
        return prod(sides[:folded]), *sides[folded:]

    def buffer(self, memory: str, name: str) -> Slots:
        """A new one at each call, as each core has its own. In `gm`, a ring in the workspace."""
        title = f"{name} in {'the workspace' if memory == 'gm' else memory.upper()}"
        for buffer in (*self._kernel.buffers, *self._kernel.rings):
            count = buffer.count.at(self._values)
            if (buffer.memory, buffer.name) == (memory, name) and count:
                size = buffer.bytes.at(self._values)
                return Slots(self, title, size, count, buffer.dtype.size)
        return Slots(self, title, 0, 0, 1)

    def phase(
        self,
        deal: Callable[[int], Mapping[str, Any]],
        writes: Callable[[Any], Mapping[Global, Box]],
        run: Callable[[Any], None],
        cores: int | None = None,
    ) -> None:
        """See `Tasks`. By default, the block dim is the number of cores."""
        self.phases.append(Tasks(self.block_dim if cores is None else cores, deal, writes, run))

    def range(self, start: int, stop: int, step: int = 1) -> Any:
        """As an array, for dealing tasks."""
        if len(range(start, stop, step)) > MOST_TASKS:
            raise TooLarge
        return np.arange(start, stop, step)

    def runs(self, core: int, share: int, tail: int, tile: int) -> dict[str, Any]:
        """The `start` and `length` of a core's tiles, where the last core's share is `tail`."""
        stop = core * share + (tail if core == self.data.usedCoreNum - 1 else share)
        start = self.range(core * share, stop, tile)
        return {"start": start, "length": np.minimum(tile, stop - start)}

    @staticmethod
    def pieces(start: int, length: int, tile: int) -> list[Span]:
        return [(start + at, min(tile, length - at)) for at in range(0, length, tile)]


class WatchedData(SimpleNamespace):
    """TilingData that notes which of its fields are read."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        super().__init__(fields_read=set(), **data)

    def __getattribute__(self, name: str) -> Any:
        super().__getattribute__("fields_read").add(name)
        return super().__getattribute__(name)


class _Dealt:
    """A phase's tasks, core after core."""

    def __init__(self, phase: Tasks, most_cores: int) -> None:
        if not 1 <= phase.cores <= most_cores:
            raise Fault(f"the block dim is {phase.cores:,}")
        self.phase, self.count = phase, 0
        shares = []
        for core in range(phase.cores):
            share = {**phase.deal(core), "core": np.array([core])}
            shares.append(np.broadcast_arrays(*share.values()))
            self.count += len(shares[-1][0])
            if self.count > MOST_TASKS:
                raise TooLarge
        self.columns = dict(zip(share, map(np.concatenate, zip(*shares, strict=True)), strict=True))
        self.boxes = phase.writes(SimpleNamespace(**self.columns)) if self.count else {}

    def task(self, index: int) -> SimpleNamespace:
        return SimpleNamespace(**{name: each.item(index) for name, each in self.columns.items()})

    def check_bounds(self) -> None:
        for output, box in self.boxes.items():
            outside = np.zeros(self.count, bool)
            for (start, size), side in zip(box, output.shape, strict=True):
                outside |= (start < 0) | (size < 1) | (start + size > side)
            if outside.any():
                self.run(int(outside.argmax()))

    def needed(self) -> list[int]:
        """The first task of every size that there is, so every kind of tail, and the last."""
        sizes = [size + np.zeros(self.count, int) for b in self.boxes.values() for _, size in b]
        kinds = np.unique(np.array(sizes), axis=1, return_index=True)[1]
        chosen = list(dict.fromkeys([*kinds.tolist(), self.count - 1]))
        for column in self.columns.values():  # a tail along a sum shows in no box
            ends = (column.min(), column.max())
            if np.isin(column, ends).all():
                chosen += [int(np.argmax(column == end)) for end in {*ends} - {*column[chosen]}]
        return chosen

    def run(self, index: int) -> None:
        task = self.task(index)
        boxes = self.phase.writes(task)
        try:
            for output, box in boxes.items():
                output.check_inside(box)
                output.written.clear()
            self.phase.run(task)
            for output, box in boxes.items():
                check_covered_once(output.name, output.written, box)
        except Fault as fault:
            raise Fault(f"core {task.core}: {fault}") from None


def check_replay(run: Replay, effort: int) -> tuple[int, int]:
    """Gives how many tasks there are, and how many were run."""
    phases = [_Dealt(phase, run.chip.limits.block_dim) for phase in run.phases]
    replayed = 0
    for phase in phases:
        phase.check_bounds()
    for output in run.outputs:
        boxes = [phase.boxes[output] for phase in phases if output in phase.boxes]
        check_covered_once(output.name, boxes, [(0, side) for side in output.shape])
    for phase in filter(lambda phase: phase.count, phases):
        needed, before, budget = phase.needed(), run.effort, effort // len(phases)
        spread = np.argsort(np.arange(phase.count) * _GOLDEN % 1)
        for turn, index in enumerate(dict.fromkeys([*needed, *spread[: 1 << 16].tolist()])):
            spent = run.effort - before + turn * TASK_EFFORT
            all_is_quick = spent * phase.count <= 4 * budget * turn
            if turn >= len(needed) and spent > budget and not all_is_quick:
                break
            phase.run(index)
            replayed += 1
    return sum(phase.count for phase in phases), replayed
