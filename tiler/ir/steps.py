"""Steps that say what they do. The interpreter runs them, and `pricing` gives their costs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from tiler.ir.errors import misused, unknown
from tiler.ir.expr import Expr, Value, as_expr, ceil_div, minimum, tail
from tiler.ir.opcodes import OPCODES
from tiler.ir.views import View, require_views

if TYPE_CHECKING:
    from tiler.ir.program import Instruction, Step, Tile

ALWAYS = as_expr(True)


class Op:
    """One vector instruction: `target = opcode(*operands)`, with operands broadcast as in NumPy.

    With `by_row`, each row takes its own repeats, as it does wherever an operand is broadcast.
    `over` replaces the elements that it is priced for, in each row or in all, where the hardware
    passes over more than the view holds. One that is not `priced` takes no time.
    """

    def __init__(
        self,
        opcode: str,
        target: View,
        *operands: View | Value,
        by_row: bool = False,
        over: Value | None = None,
        priced: bool = True,
    ) -> None:
        if opcode not in OPCODES:
            raise unknown("opcode", opcode, OPCODES)
        count = OPCODES[opcode].operands
        has_scratch = OPCODES[opcode].runs_over == "source rows" and len(operands) == count + 1
        if len(operands) != count and not has_scratch:
            raise misused(
                f"{opcode} takes a target and {count} more, but has {len(operands)} more."
            )
        require_views(target, *(e for e in operands if not isinstance(e, Expr | int | float)))
        self.opcode, self.target = opcode, target
        self.operands = tuple(
            each if isinstance(each, View) else as_expr(each) for each in operands
        )
        self.by_row, self.over, self.priced = by_row, over, priced
        for view in self.views:
            if not hasattr(view.place, "buffer"):
                raise misused(f"{view.name} is in global memory. Move it into a buffer first.")

    @property
    def views(self) -> list[View]:
        return [*(each for each in self.operands if isinstance(each, View)), self.target]


@dataclass(frozen=True, eq=False)
class Move:
    """A copy between two memories."""

    source: View
    target: View
    atomic: bool = False
    pad: tuple[Value, ...] = ()
    """The hardware moves the last axes in multiples of these."""
    joined: Expr | None = None
    """Where the rows follow each other at both ends, and so move as one run."""
    when: Expr = ALWAYS
    """It is priced as if it always ran."""
    scale: View | Expr | None = None
    """What the hardware multiplies the values by on their way, broadcast as in NumPy."""
    spans: tuple[int, ...] = ()
    """How many values each scale serves along each axis, if not one."""

    @property
    def views(self) -> list[View]:
        return [self.source, self.target, *([self.scale] if isinstance(self.scale, View) else [])]


@dataclass(frozen=True, eq=False)
class Multiply:
    """The cube unit adds `left @ right` to `target` or, where `first` holds, sets it."""

    target: View
    left: View
    right: View
    first: Expr
    bias: View | None = None
    """A row that a first step also adds, where `biased` holds."""
    biased: Expr = ALWAYS

    @property
    def views(self) -> list[View]:
        return [self.left, self.right, self.target, *([self.bias] if self.bias else [])]


@dataclass(frozen=True, eq=False)
class Vector:
    """A chain of vector instructions. An `Instruction` among them has a cost and no effect."""

    ops: tuple[Op | Instruction, ...]
    holding: tuple[Tile, ...] = ()
    """Slots that it keeps from being refilled, besides those that it names."""
    when: Expr = ALWAYS
    issues: Value | None = None
    """If the rows of its views take instructions of their own: how many times it is issued."""

    @property
    def views(self) -> list[View]:
        return [view for op in self.ops if isinstance(op, Op) for view in op.views]


@dataclass(frozen=True, eq=False)
class Read:
    """The scalar unit reads one element into a variable: an index from a slot, or any number
    from a tensor."""

    variable: Expr
    source: View

    @property
    def views(self) -> list[View]:
        return [self.source]


@dataclass(frozen=True, eq=False)
class Priced:
    """A step that states its cost and not its effect. It may say which views it touches."""

    step: Step
    views: list[View] = field(default_factory=list)
    place: str = ""
    """The `file:line` that states it, in a kernel file."""


Action: TypeAlias = Move | Multiply | Vector | Read | Priced


@dataclass(eq=False)
class Repeat:
    """Cuts `extent` into tiles. `offset` and `size` are the variables for the current one."""

    offset: Expr
    size: Expr
    extent: Expr
    tile: Expr
    usually: Expr | None = None
    """The extent that it is timed at, where the true one depends on data or on the core."""
    body: list[Action | Repeat] = field(default_factory=list)
    late: list[Action | Repeat] = field(default_factory=list)
    """The rest of the body, issued `lag` iterations later: a software pipeline."""
    lag: Value = 0

    @property
    def count(self) -> Expr:
        return ceil_div(self.extent, self.tile)

    @property
    def largest(self) -> Expr:
        """The size of its largest tile."""
        return minimum(self.tile, self.extent)

    @property
    def placing(self) -> tuple[str, ...]:
        """The variables that say which tile is the current one."""
        return (self.offset.value,)

    def list_ends(self) -> list[dict[str, Expr]]:
        """Its variables in the first iteration, the one before the last, and the last."""
        whole, last_start = self.largest, (self.count - 1) * self.tile
        pieces = (
            (as_expr(0), whole),
            (last_start - minimum(self.tile, last_start), whole),
            (last_start, tail(self.extent, self.tile)),
        )
        return [{self.offset.value: start, self.size.value: size} for start, size in pieces]


def walk_actions(
    body: Sequence[Action | Repeat], around: tuple[Repeat, ...] = ()
) -> Iterator[tuple[Action, tuple[Repeat, ...]]]:
    """Every step, with the loops around it, outermost first."""
    for node in body:
        if isinstance(node, Repeat):
            yield from walk_actions(node.body + node.late, (*around, node))
        else:
            yield node, around
