"""Runs one task's steps on NumPy arrays, with buffers of the planned sizes."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple, Protocol

import numpy as np

from tiler.interpret.binding import Binding
from tiler.interpret.opcodes import COMPUTE
from tiler.interpret.tensors import Box, Fault, spell_box, to_slices
from tiler.ir.chip import FRACTAL_ROWS
from tiler.ir.program import Buffer, Phase, Tensor, Tile, memory_of
from tiler.ir.steps import Action, Move, Multiply, Op, Read, Repeat, Vector, walk_actions
from tiler.ir.tape import Tape
from tiler.ir.views import LANE, View

STEP_EFFORT = 4096
"""A step costs about as much time as moving this many elements."""
Body = Sequence[Action | Repeat]
Known = dict[Any, Any]
"""The values of the variables of a task and its loops, and the slot that each tile has."""


class GlobalMemory(Protocol):
    def read(self, view: View, box: Box) -> Any: ...

    def write(self, step: Move, box: Box, values: Any, key: object) -> None: ...


@dataclass(frozen=True)
class _BoundView:
    numbers: Tape
    """Gives its starts, its extents and its dims; then its slot and lane rows, if it has those."""
    names: tuple[str, ...]
    """The variables that those depend on."""
    dropped: tuple[int, ...]
    is_turned: bool


class _Place(NamedTuple):
    """Where a view is, in one iteration."""

    box: Box
    dims: list[int]
    slot: int
    """Its fixed slot, or -1."""
    lane_rows: int
    """Its rows for each lane, or -1."""


class Program:
    """A phase's steps, made ready to run with one plan's values."""

    def __init__(self, phase: Phase, binding: Binding, lanes: int) -> None:
        self.phase, self.binding, self.lanes = phase, binding, lanes
        self._views: dict[View, _BoundView] = {}
        self._sizes: dict[Buffer, tuple[int, int]] = {}
        self._tapes: dict[object, Tape] = {}
        self._on_vector: dict[object, bool] = {}
        self.homes: dict[Repeat | None, list[Tile]] = {}
        """The tiles that take a new slot in each iteration of a loop, or else in each task."""
        around: dict[Tile, tuple[Repeat, ...]] = {}
        for action, loops in walk_actions(phase.program):
            for tile in (view.place for view in action.views if isinstance(view.place, Tile)):
                pairs = zip(around.setdefault(tile, loops), loops, strict=False)
                around[tile] = tuple(one for one, other in pairs if one is other)
        for tile, loops in around.items():
            if tile.fixed is None:
                self.homes.setdefault(loops[-1] if loops else None, []).append(tile)

    def bind_view(self, view: View) -> _BoundView:
        if view not in self._views:
            more = [view.place.fixed if isinstance(view.place, Tile) else None, view.lane_rows]
            extras = (-1 if each is None else each for each in more)
            formulas = [*view.start, *view.extent, *view.dims, *extras]
            names = frozenset().union(*(self.binding.bind(each).names for each in formulas))
            dropped = tuple(axis for axis in range(len(view.dims)) if axis not in view.axes)
            is_turned = list(view.axes) != sorted(view.axes)
            numbers = self.binding.compile(formulas)
            self._views[view] = _BoundView(numbers, tuple(names), dropped, is_turned)
        return self._views[view]

    def locate(self, view: View, known: Known) -> _Place:
        *numbers, slot, lane_rows = self.bind_view(view).numbers(known)
        rank = len(view.dims)
        box = list(zip(numbers[:rank], numbers[rank : 2 * rank], strict=True))
        return _Place(box, numbers[2 * rank :], slot, lane_rows)

    def measure(self, buffer: Buffer) -> tuple[int, int]:
        """Its number of slots, and the bytes in each."""
        if buffer not in self._sizes:
            values = self.binding.values
            self._sizes[buffer] = buffer.count.at(values), buffer.bytes.at(values)
        return self._sizes[buffer]

    def evaluate(self, key: object, formulas: Sequence[Any], known: Known) -> list[Any]:
        if key not in self._tapes:
            self._tapes[key] = self.binding.compile(formulas)
        return self._tapes[key](known)

    def is_on_vector_cores(self, node: Action | Repeat) -> bool:
        """Whether each vector core of the task runs it for itself."""
        if node not in self._on_vector:
            actions = (action for action, _ in walk_actions([node]))
            self._on_vector[node] = self.lanes > 1 and all(map(_is_vector_step, actions))
        return self._on_vector[node]


def _is_vector_step(action: Action) -> bool:
    if isinstance(action, Move):
        route = memory_of(action.source.place), memory_of(action.target.place)
        return route[0] == "ub" or route == ("gm", "ub")
    if isinstance(action, Read):
        return isinstance(action.source.place, Tile)
    return not isinstance(action, Multiply)


class Core:
    """Slots are handed out in turn, so too few of them spoil data that is still in use."""

    def __init__(
        self, program: Program, memory: GlobalMemory, turns: Mapping[Repeat, Collection[int]]
    ) -> None:
        """Of each loop in `turns`, only those iterations are run."""
        self.program, self.memory, self._turns = program, memory, turns
        self._slots: dict[tuple[Buffer, int, int], Any] = {}
        self._taken: Counter[Buffer] = Counter()
        self._found: dict[object, Any] = {}
        self.effort = 0

    def run(self, task: Known) -> None:
        self._run_body(self.program.phase.program, self._take_slots(None, task))

    def _take_slots(self, loop: Repeat | None, known: Known) -> Known:
        for tile in self.program.homes.get(loop, ()):
            count, _ = self.program.measure(tile.buffer)
            known[tile] = self._taken[tile.buffer] % max(count, 1)
            self._taken[tile.buffer] += 1
        return known

    def _run_body(self, body: Body, known: Known) -> None:
        for node in body:
            if LANE.value not in known and self.program.is_on_vector_cores(node):
                for lane in range(self.program.lanes):
                    self._run_node(node, {**known, LANE.value: lane})
            else:
                self._run_node(node, known)

    def _run_node(self, node: Action | Repeat, known: Known) -> None:
        self.effort += STEP_EFFORT
        if isinstance(node, Repeat):
            self._repeat(node, known)
        elif isinstance(node, Move):
            if self.program.evaluate(node, [node.when], known)[0]:
                self._move(node, known)
        elif isinstance(node, Multiply):
            self._multiply(node, known)
        elif isinstance(node, Read):
            known[node.variable.value] = self._read_element(node.source, known)
        elif isinstance(node, Vector) and self.program.evaluate(node, [node.when], known)[0]:
            for op in (each for each in node.ops if isinstance(each, Op)):
                self._compute(op, known)

    def _read_element(self, view: View, known: Known) -> int | float:
        if isinstance(view.place, Tile):
            return int(self._find(view, known))
        return float(self.memory.read(view, self.program.locate(view, known).box).item())

    def _repeat(self, loop: Repeat, known: Known) -> None:
        formulas = (loop.extent, loop.tile, loop.count, loop.lag)
        extent, tile, count, lag = self.program.evaluate(loop, formulas, known)
        waiting: deque[Known] = deque()
        for turn in self._turns.get(loop, range(count)):
            size = min(tile, extent - turn * tile)
            inner = {**known, loop.offset.value: turn * tile, loop.size.value: size}
            self._run_body(loop.body, self._take_slots(loop, inner))
            waiting.append(inner)
            if len(waiting) > lag:
                self._run_body(loop.late, waiting.popleft())
        for inner in waiting:
            self._run_body(loop.late, inner)

    def _orient(self, view: View, array: Any) -> Any:
        bound = self.program.bind_view(view)
        array = array.squeeze(bound.dropped) if bound.dropped else array
        return array.T if bound.is_turned else array

    def _open_slot(self, tile: Tile, dims: list[int], slot: int, known: Known) -> Any:
        """The slot that a tile has now, as an array."""
        buffer = tile.buffer
        count, size = self.program.measure(buffer)
        need = -(-prod(dims) * buffer.dtype.bits // 8)
        if max(slot, 0) >= count:
            raise Fault(f"{_title(tile)} has no slot {max(slot, 0)}: it has {count}, from 0")
        if need > size:
            raise Fault(
                f"{' × '.join(map(str, dims))} elements take {need:,} B, but "
                f"{_title(tile)} has {count} × {size:,} B"
            )
        lane = known.get(LANE.value, 0) if buffer.memory == "ub" else 0
        key = buffer, lane, known[tile] if tile.fixed is None else slot
        if key not in self._slots:
            self._slots[key] = np.full(size * 8 // buffer.dtype.bits, np.nan)
        return self._slots[key][: prod(dims)].reshape(dims)

    def _find(self, view: View, known: Known) -> Any:
        """The elements of a slot that a view names. Writing to the result changes the slot."""
        values = [known[name] for name in self.program.bind_view(view).names]
        key = view, known.get(view.place), known.get(LANE.value), *values
        found = self._found.get(key)
        if found is None:
            box, dims, slot, _ = self.program.locate(view, known)
            assert isinstance(view.place, Tile)
            _check_in_slot(view.place, dims, box)
            whole = self._open_slot(view.place, dims, slot, known)
            found = self._found[key] = self._orient(view, whole[to_slices(box)])
            self.effort += STEP_EFFORT
        return found

    def _compute(self, op: Op, known: Known) -> None:
        numbers = [each for each in op.operands if not isinstance(each, View)]
        given = iter(self.program.evaluate(op, numbers, known) if numbers else ())
        operands = [
            self._find(e, known) if isinstance(e, View) else next(given) for e in op.operands
        ]
        target = self._find(op.target, known)
        try:
            if target.size:
                target[...] = COMPUTE[op.opcode](*operands)
        except ValueError:
            arrays = zip(op.views, [*filter(_is_array, operands), target], strict=True)
            shapes = ", ".join(f"{view.name} is {list(array.shape)}" for view, array in arrays)
            raise Fault(f"the shapes in `{op.opcode}` do not match: {shapes}") from None
        self.effort += target.size + STEP_EFFORT

    def _multiply(self, step: Multiply, known: Known) -> None:
        is_first, is_biased = self.program.evaluate(step, (step.first, step.biased), known)
        target = self._find(step.target, known)
        if is_first:
            target[...] = self._find(step.bias, known) if step.bias and is_biased else 0
        target += self._find(step.left, known) @ self._find(step.right, known)
        self.effort += target.size

    def _move(self, step: Move, known: Known) -> None:
        source, target = step.source, step.target
        box, dims, slot, lane_rows = self.program.locate(target, known)
        if any(size == 0 for _, size in box):
            return
        if isinstance(source.place, Tensor):
            read = self.memory.read(source, self.program.locate(source, known).box)
            values = self._orient(source, read)
        else:
            values = self._find(source, known)
        if step.scale is not None:
            values = values * self._find_scales(step, values.shape, known)
        self.effort += values.size + STEP_EFFORT
        if isinstance(target.place, Tensor):
            written = np.empty([size for _, size in box])
            _fill(self._orient(target, written), values, target)
            offsets = (value for name, value in known.items() if isinstance(name, str))
            self.memory.write(step, box, written, (step, *offsets))
        elif lane_rows >= 0:
            self._deal_rows(target.place, values, box, dims, lane_rows, known)
        else:
            _fill(self._find(target, known), values, target)
            self._pad(step, box, dims, slot, known)

    def _find_scales(self, step: Move, shape: tuple[int, ...], known: Known) -> Any:
        if not isinstance(step.scale, View):
            return self.program.evaluate(step.scale, [step.scale], known)[0]
        scales = self._find(step.scale, known)
        for axis, span in enumerate(step.spans):
            scales = np.take(scales, np.arange(shape[axis]) // span, axis)
        return scales

    def _pad(self, step: Move, box: Box, dims: list[int], slot: int, known: Known) -> None:
        """A load into L1 ends each row with zeros. A padded copy needs room for its padding."""
        tile = step.target.place
        assert isinstance(tile, Tile)
        if tile.buffer.memory == "l1" and isinstance(step.source.place, Tensor):
            end = sum(box[-1])
            if padding := min(-end % FRACTAL_ROWS, dims[-1] - end):
                self._open_slot(tile, dims, slot, known)[to_slices([*box[:-1], (end, padding)])] = 0
        elif step.pad:
            units = [1] * (len(box) - len(step.pad)) + self.program.evaluate(
                step.pad, step.pad, known
            )
            padded = [
                (at, size + -size % unit) for (at, size), unit in zip(box, units, strict=True)
            ]
            _check_in_slot(tile, dims, padded)

    def _deal_rows(
        self, tile: Tile, values: Any, box: Box, dims: list[int], lane_rows: int, known: Known
    ) -> None:
        (first, count), columns = box
        for lane in range(first // lane_rows, (first + count - 1) // lane_rows + 1):
            start, end = max(first, lane * lane_rows), min(first + count, (lane + 1) * lane_rows)
            own = [(start - lane * lane_rows, end - start), columns]
            _check_in_slot(tile, dims, own)
            slot = self._open_slot(tile, dims, -1, {**known, LANE.value: lane})
            slot[to_slices(own)] = values[start - first : end - first]


def _is_array(operand: Any) -> bool:
    return isinstance(operand, np.ndarray)


def _title(tile: Tile) -> str:
    memory = tile.buffer.memory
    return f"{tile.name} in {'the workspace' if memory == 'gm' else memory.upper()}"


def _check_in_slot(tile: Tile, dims: Sequence[int], box: Box) -> None:
    for (start, size), side in zip(box, dims, strict=True):
        if start < 0 or size < 0 or (size and start + size > side):
            shape = " × ".join(map(str, dims))
            raise Fault(f"{spell_box(tile.name, box)} is out of bounds: {_title(tile)} is {shape}")


def _fill(target: Any, values: Any, view: View) -> None:
    """A copy neither broadcasts nor cuts, but for one value that fills a block in each row."""
    is_column = values.shape == (*target.shape[:-1], 1)
    if values.shape != target.shape and not is_column:
        raise Fault(f"{values.size:,} values are copied to {target.size:,} of {view.name}")
    target[...] = values
