"""The part of a tensor or of a slot that a step reads or writes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias

from tiler.ir.dtypes import DType
from tiler.ir.errors import misused
from tiler.ir.expr import Expr, Value, as_expr, var

if TYPE_CHECKING:
    from tiler.ir.program import Axis, Place

LANE = var("_lane")
"""Which of an AI Core's vector cores runs a step, in a task that also uses the cube."""
ZERO, ONE = as_expr(0), as_expr(1)


@dataclass(frozen=True, eq=False)
class Range:
    """`size` positions from `start`. One that is cut from another remembers where in it."""

    start: Expr
    size: Expr
    parent: Range | None = None
    offset: Expr = ZERO

    def within(self, ancestor: Range) -> Range:
        """The same positions, counted from the start of a range that this was cut from."""
        start, current = ZERO, self
        while current is not ancestor:
            if current.parent is None:
                raise ValueError("a range is counted from one that it was not cut from")
            start, current = current.offset + start, current.parent
        return Range(start, self.size)

    @property
    def inner(self) -> Range:
        """The same positions, counted from the start of its parent."""
        return Range(self.offset, self.size)

    def moved(self, by: Value) -> Range:
        """A range of its own, that much further on."""
        return Range(by + self.start, self.size)


Index: TypeAlias = "Range | Axis | slice | Value"


@dataclass(frozen=True, eq=False)
class View:
    """A box in an array of `dims`. Index it with numbers, slices, ranges and axes."""

    place: Place
    dims: tuple[Expr, ...]
    start: tuple[Expr, ...]
    extent: tuple[Expr, ...]
    axes: tuple[int, ...]
    """Those of `dims` that it has, in its own order. A single index takes one away."""
    folds: tuple[int, ...] = ()
    """For a tensor: how many of its axes each of `dims` stands for, if not one."""
    wraps: bool = False
    """Whether rows past the last are the first ones again."""
    lane_rows: Expr | None = None
    """For a slot that each vector core has: its rows go to them in turn, this many to each."""
    is_preview: bool = False
    """For the source of a `Scatter`: whether a later step reads this again, to add it."""

    @classmethod
    def of(cls, place: Place, dims: Sequence[Value], folds: tuple[int, ...] = ()) -> View:
        """All of it."""
        sides = tuple(map(as_expr, dims))
        return cls(place, sides, (ZERO,) * len(sides), sides, tuple(range(len(sides))), folds)

    @property
    def shape(self) -> tuple[Expr, ...]:
        return tuple(self.extent[axis] for axis in self.axes)

    @property
    def name(self) -> str:
        return self.place.name

    @property
    def dtype(self) -> DType:
        return self.place.dtype

    @property
    def T(self) -> View:
        return replace(self, axes=self.axes[::-1])

    def __getitem__(self, indices: Index | tuple[Index, ...]) -> View:
        listed = indices if isinstance(indices, tuple) else (indices,)
        if len(listed) > len(self.axes):
            raise misused(f"{self.name} has {len(self.axes)} axes, but {len(listed)} indices.")
        start, extent, kept = list(self.start), list(self.extent), list(self.axes)
        for axis, index in zip(self.axes, listed, strict=False):
            if not _is_plain(index):
                raise misused(
                    f"{self.name} cannot be indexed with {index!r}. Give a number, a range, an "
                    "axis or a slice without a step, counted from the start."
                )
            if isinstance(index, Expr | int | float):
                offset, extent[axis] = as_expr(index), ONE
                kept.remove(axis)
            elif isinstance(index, slice):
                offset = ZERO if index.start is None else as_expr(index.start)
                stop = extent[axis] if index.stop is None else as_expr(index.stop)
                extent[axis] = stop if index.start is None else stop - offset
            else:
                piece = index if isinstance(index, Range) else index.range
                offset, extent[axis] = piece.start, piece.size
            start[axis] = start[axis] + offset
        return replace(self, start=tuple(start), extent=tuple(extent), axes=tuple(kept))

    def wrapped(self) -> View:
        return replace(self, wraps=True)

    def previewed(self) -> View:
        return replace(self, is_preview=True)

    def dealt(self, lane_rows: Expr) -> View:
        return replace(self, lane_rows=lane_rows)


def _is_plain(index: object) -> bool:
    if isinstance(index, slice):
        ends = (end for end in (index.start, index.stop) if end is not None)
        return index.step is None and all(map(_is_plain, ends))
    if isinstance(index, int | float):
        return index >= 0
    return isinstance(index, Expr | Range) or hasattr(index, "range")


def require_views(*ends: object) -> None:
    if not all(isinstance(end, View) for end in ends):
        raise misused("a step works on views. Index the tensor or the slot: `buffer.tile()[:]`.")


def list_terms(expr: Expr) -> list[Expr]:
    """What it is the sum of."""
    if expr.op != "+":
        return [expr]
    return [*list_terms(expr.args[0]), *list_terms(expr.args[1])]
