"""The machine on which an operator replays its kernel in NumPy, for `tiler verify`.

A replay sees what a kernel sees: TilingData, the block dim, tensors that it may not read past,
and buffers of the planned sizes. All arithmetic is in float64, so that one missing term shows.
Inputs are made up on demand and results are compared as they are written, so no tensor is ever
held whole.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from math import prod
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from tiler.ir.kernel import Kernel

Span: TypeAlias = tuple[Any, Any]
"""A start and a length: numbers, or arrays with an entry for each task."""
Box: TypeAlias = Sequence[Span]

MOST_TASKS = 1 << 23
TOLERANCE = 1e-9
_PERIOD = 65_521
_STEPS = (1, 7, 61, 523, 4099)
"""How far each axis, from the last, moves through the numbers that inputs are cut from."""


class Fault(Exception):
    """The kernel would go wrong."""


class TooLarge(Exception):
    pass


@cache
def _numbers(periods: int) -> Any:
    return np.tile(np.random.default_rng(0).uniform(-1, 1, _PERIOD), periods)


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
        errors = abs(values - expected) / (1 + abs(expected))
        worst = np.unravel_index(np.argmax(errors), errors.shape)  # a NaN counts as largest
        if not errors[worst] <= TOLERANCE:
            place = self.at([(start + at, 1) for start, at in zip(corner, worst, strict=True)])
            raise Fault(f"{place} is {values[worst]:.6g}, but should be {expected[worst]:.6g}")
        self.error = max(self.error, float(errors[worst]))

    def check_inside(self, box: Box) -> None:
        for (start, length), side in zip(box, self.shape, strict=True):
            if start < 0 or length < 1 or start + length > side:
                shape = " × ".join(map(str, self.shape))
                raise Fault(f"{self.at(box)} is out of bounds: {self.name} is {shape}")

    def at(self, box: Box) -> str:
        spans = (f"{start}" if size == 1 else f"{start}:{start + size}" for start, size in box)
        return f"{self.name}[{', '.join(spans)}]"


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
        seed = 9973 * self._inputs

        def numbers(*box: Span) -> Any:
            steps, sizes = _STEPS[: len(box)][::-1], _sizes(box)
            start = seed + sum(int(at) * step for (at, _), step in zip(box, steps, strict=True))
            reach = sum((size - 1) * step for size, step in zip(sizes, steps, strict=True))
            table = _numbers(1 << (reach // _PERIOD + 1).bit_length())[start % _PERIOD :]
            strides = [step * table.itemsize for step in steps]
            view = np.lib.stride_tricks.as_strided(table, sizes, strides, writeable=False)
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
