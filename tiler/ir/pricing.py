"""Works out from each step's views and opcodes what the simulator needs: sizes, and the slots that
it holds. Where a task runs on several vector cores, the first is timed, as it has the most work."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from tiler.ir.chip import Chip
from tiler.ir.expr import Expr, Value, align_up, as_expr, ceil_div, product, signature, where
from tiler.ir.opcodes import OPCODES
from tiler.ir.program import Compute, Copy, Instruction, Loop, Mmad, Step, Tensor, Tile, memory_of
from tiler.ir.steps import Action, Move, Multiply, Op, Priced, Repeat, Vector
from tiler.ir.views import LANE, View

RUN_PITCH = 512
"""Elements. A joined run is priced as one row with this pitch, which is well aligned."""
_CONVERTING = ("l1", "smem")
"""A load into these rearranges each row, so even whole rows do not move as one run."""


def price(
    program: Sequence[Action | Repeat], chip: Chip, tiles: Mapping[str, Expr]
) -> list[Step | Loop]:
    """`tiles` has the tile size of each open axis and loop, by the variable for its offset."""
    body: list[Step | Loop] = []
    for node in program:
        if isinstance(node, Repeat):
            inner = {**tiles, node.offset.value: node.tile}
            extent = _on_first_lane(node.extent if node.usually is None else node.usually)
            early, late = price(node.body, chip, inner), price(node.late, chip, inner)
            if early or late:
                body.append(Loop(node.size, extent, node.tile, early, late, node.lag))
        elif isinstance(node, Priced):
            body.append(node.step)
        elif isinstance(node, Move):
            body.append(_price_move(node, chip, tiles))
        elif isinstance(node, Multiply):
            (m, k), (_, n) = node.left.shape, node.right.shape
            body.append(Mmad(_list_held(node.views), m, n, k, node.left.dtype))
        elif isinstance(node, Vector) and (instructions := tuple(_price_ops(node))):
            held = _list_held(node.views, node.holding)
            body.append(Compute(held, instructions, _price_reissues(node, chip)))
    return body


def _price_reissues(step: Vector, chip: Chip) -> Value:
    """The heads of a chain's further issues. With registers, the loop is inside the chain."""
    if step.issues is None or chip.vector.registers:
        return 0
    return (_on_first_lane(step.issues) - 1) * (chip.vector.head * len(list(_price_ops(step))))


def _on_first_lane(size: Value) -> Expr:
    return as_expr(size).given({LANE.value: 0})


def _list_held(views: Iterable[View], more: Iterable[Tile] = ()) -> tuple[Tile, ...]:
    """The slots that pass from pipe to pipe. A fixed slot stays with one, and needs no flags."""
    places = (view.place for view in views)
    passed = (each for each in places if isinstance(each, Tile) and each.fixed is None)
    return tuple(dict.fromkeys([*passed, *more]))


def _price_move(move: Move, chip: Chip, tiles: Mapping[str, Expr]) -> Copy:
    """Its size is that of its end in a tensor, or else of its target."""
    source, target = move.source, move.target
    in_tensor = next((end for end in (source, target) if isinstance(end.place, Tensor)), None)
    sized = in_tensor or target
    sides = [_on_first_lane(side) for side in sized.shape]
    for at, unit in enumerate(move.pad, len(sides) - len(move.pad)):
        sides[at] = align_up(sides[at], unit)
    if target.lane_rows is not None:  # every vector core gets its rows at the same time
        sides[0] = ceil_div(sides[0], chip.vectors_per_core)
    *leading, length = sides or [as_expr(1)]
    rows, strides = product(leading), _find_strides(move, in_tensor, tiles)
    if strides and move.joined is not None:
        rows, length = where(move.joined, 1, rows), where(move.joined, rows * length, length)
        strides = [where(move.joined, RUN_PITCH, strides[0])]
    elif not strides:
        rows, length = as_expr(1), rows * length
    in_bytes = tuple(map(sized.dtype.count_bytes, strides))
    row_bytes = sized.dtype.count_bytes(length)
    scales = _list_held(move.views[2:])
    return Copy(source.place, target.place, rows, row_bytes, in_bytes, move.atomic, scales)


def _find_strides(move: Move, view: View | None, tiles: Mapping[str, Expr]) -> list[Expr]:
    """In elements: the pitch of the rows in their tensor, and the steps between tiles along one.

    There are none if the copy is one run.
    """
    is_always_joined = move.joined is not None and move.joined.op == "const" and move.joined.value
    if view is None or len(view.axes) < 2 or is_always_joined:
        return []
    pitch = view.dims[-1]
    has_whole_rows = signature(view.extent[-1]) == signature(pitch)
    is_converted = memory_of(move.target.place) in _CONVERTING
    if has_whole_rows and not is_converted and move.joined is None:
        return []
    return [pitch, *(tile for name, tile in tiles.items() if name in view.start[-1].names)]


def _price_ops(step: Vector) -> Iterator[Instruction]:
    for op in step.ops:
        if isinstance(op, Instruction):
            yield Instruction(
                op.name, _on_first_lane(op.elements), _on_first_lane(op.rows), op.size
            )
        elif op.priced:
            yield from _price_op(op)


def _price_op(op: Op) -> Iterator[Instruction]:
    opcode = OPCODES[op.opcode]
    sized = op.views[0] if opcode.runs_over.startswith("source") else op.target
    *leading, length = [_on_first_lane(side) for side in sized.shape] or [as_expr(1)]
    rows = product(leading)
    is_by_row = op.by_row or opcode.runs_over == "source rows"
    if not is_by_row and not (opcode.runs_over == "target" and _broadcasts(op)):
        rows, length = as_expr(1), rows * length
    for name in opcode.costs:
        is_once_a_row = name == "reduce" and opcode.runs_over == "source rows"
        elements = 1 if is_once_a_row else length if op.over is None else op.over
        yield Instruction(name, _on_first_lane(elements), rows, op.target.dtype.size)


def _broadcasts(op: Op) -> bool:
    """Whether an operand has one value for each row of the target, or one row for all."""

    def is_column(view: View) -> bool:
        return bool(view.shape) and view.shape[-1].op == "const" and view.shape[-1].value == 1

    target = op.target
    return any(
        len(view.axes) < len(target.axes) or (is_column(view) and not is_column(target))
        for view in op.views
    )
