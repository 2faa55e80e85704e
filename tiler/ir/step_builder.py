"""The half of the builder that takes a kernel's tasks, loops and steps."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count as counter
from typing import Any

from tiler.ir.expr import (
    Expr,
    Value,
    align_up,
    as_expr,
    ceil_div,
    maximum,
    minimum,
    tail,
    total,
    var,
    where,
)
from tiler.ir.kernel import Kernel
from tiler.ir.pricing import price
from tiler.ir.program import Axis, Column, Compute, Copy, Instruction, Mmad, Phase, Place, Tile
from tiler.ir.steps import ALWAYS, Action, Move, Multiply, Op, Priced, Read, Repeat, Vector
from tiler.ir.views import LANE, ONE, ZERO, Range, View, require_views


class StepBuilder:
    """Steps go into the innermost open phase or loop, in the order that they are issued."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self._body: list[Action | Repeat] = []
        self._loops: list[Repeat] = []
        self._serial = counter()

    def _make_variable(self, kind: str) -> Expr:
        return var(f"_{kind}{next(self._serial)}")

    # The split over cores

    def tiles(self, extent: Value, tile: Value, *, growing: bool = False) -> Axis:
        """Tiles of one size, and a smaller last one.

        If `growing`, a task's work grows with its offset, and tasks are dealt in mirrored pairs.
        Such an axis must be its phase's only one.
        """
        extent, tile = as_expr(extent), as_expr(tile)
        size, offset, index = map(self._make_variable, ("size", "offset", "index"))
        rest, count, step = extent % tile, ceil_div(extent, tile), minimum(tile, extent)
        edge = (minimum(rest, 1), where(rest > 0, rest, tile))
        piece = (index * step, where(index.eq(count - 1), tail(extent, tile), step))
        whole = (extent // tile, tile)
        return Axis(size, extent, whole, (edge,), count, offset, index, piece, growing)

    def shares(self, extent: Value, parts: Value) -> Axis:
        """`parts` shares, no more than `extent`, of which the first ones are one larger."""
        extent, parts = as_expr(extent), as_expr(parts)
        size, offset, index = map(self._make_variable, ("size", "offset", "index"))
        rest, small = extent % parts, extent // parts
        large = small + 1
        start = index * small + minimum(index, rest) * (large - small)
        piece = (start, where(index < rest, large, small))
        return Axis(
            size, extent, (rest, large), ((parts - rest, small),), parts, offset, index, piece
        )

    def groups(self, sizes: Sequence[int], tile: Value) -> tuple[Axis, Expr]:
        """Tiles over groups of those sizes, laid end to end, such as the rows of each expert.

        No tile spans two groups. Also gives the number of the current tile's group.
        """
        from tiler.ir.listing import list_group_tiles

        axis, column = self.listed(partial(list_group_tiles, sizes), [tile])
        return axis, column("group")

    def even_groups(self, extent: Value, count: Value, tile: Value) -> tuple[Axis, Expr]:
        """As `groups`, where `count` of them share `extent`, and the first ones are one larger."""
        extent, count, tile = as_expr(extent), as_expr(count), as_expr(tile)
        size, offset, index = map(self._make_variable, ("size", "offset", "index"))
        small, larger = extent // count, extent % count
        kinds = ((larger, small + 1), (count - larger, small))
        whole = total(groups * (rows // tile) for groups, rows in kinds)
        edges = tuple(
            (groups * minimum(rows % tile, 1), maximum(rows % tile, 1)) for groups, rows in kinds
        )
        in_larger, in_smaller = (groups * ceil_div(rows, tile) for groups, rows in kinds)
        is_larger = index < in_larger
        rows, into = where(is_larger, small + 1, small), where(is_larger, index, index - in_larger)
        tiles_each = maximum(ceil_div(rows, tile), 1)
        group, start = where(is_larger, 0, larger) + into // tiles_each, into % tiles_each * tile
        piece = (group * small + minimum(group, larger) + start, minimum(tile, rows - start))
        tiles = in_larger + in_smaller
        return Axis(size, extent, (whole, tile), edges, tiles, offset, index, piece), group

    def listed(
        self,
        list_tasks: Callable[..., Mapping[str, Any]],
        numbers: Sequence[Value],
        sized: Sequence[str] = (),
    ) -> tuple[Axis, Callable[[str], Expr]]:
        """Pieces that `list_tasks(*numbers)` lists, as columns of whole numbers by name.

        Among those are `size` and `offset`, and the `sized` ones, which a task's cost depends on
        too. Also gives a function from a column's name to its value in the current piece.
        """
        from tiler.ir.listing import WORK_SHARES, Listing

        listing = Listing(list_tasks, numbers, ("size", *sized))
        offset, index = map(self._make_variable, ("offset", "index"))
        kinds = range(len(WORK_SHARES))
        columns = {
            name: Column(
                self._make_variable(name),
                listing.read(name, index),
                tuple(listing.find_mean(name, kind) for kind in kinds),
                listing.find_largest(name),
            )
            for name in ("size", *sized)
        }
        size = columns["size"]
        whole, *edges = ((listing.count_kind(kind), size.means[kind]) for kind in kinds)
        axis = Axis(
            size.variable,
            listing.add_up("size"),
            whole,
            tuple(edges),
            listing.count_tasks(),
            offset,
            index,
            (listing.read("offset", index), size.piece),
            columns=tuple(columns.values()),
        )

        def read(name: str) -> Expr:
            return columns[name].variable if name in columns else listing.read(name, index)

        return axis, read

    @contextmanager
    def phase(
        self, *axes: Axis, cores: Value, copies: Value = 1, when: Value = True
    ) -> Iterator[Expr]:
        """The steps of one task; see `Phase`. Yields the number of the task's copy."""
        copy = self._make_variable("copy")
        phase = Phase(axes, as_expr(copies), as_expr(cores), as_expr(when), copy)
        self.kernel.phases.append(phase)
        self._body = phase.program
        yield copy
        tiles = {axis.offset.value: axis.whole[1] for axis in axes}
        phase.body = price(phase.program, self.kernel.chip, tiles)

    def lane_share(self, rows: Range, unit: int = 1) -> Range:
        """The part of a task's rows that falls to the vector core which runs a step. Each part
        starts at a multiple of `unit`."""
        lanes = self.kernel.chip.vectors_per_core
        if lanes == 1:
            return Range(rows.start, rows.size, rows)
        most = ceil_div(rows.size, lanes)
        if unit > 1:
            most = minimum(align_up(most, unit), rows.size)
        offset = LANE * most
        size = where(LANE.eq(0), most, maximum(minimum(most, rows.size - offset), 0))
        return Range(rows.start + offset, size, rows, offset)

    # Loops

    @contextmanager
    def cut(
        self, whole: Range | Axis | Value, tile: Value, *, usually: Value | None = None
    ) -> Iterator[Range]:
        """A loop over a range, or over so many positions from 0. Yields the current tile.

        It is timed as if its extent were `usually`, where the true one depends on data.
        """
        if isinstance(whole, Axis):
            whole = whole.range
        elif not isinstance(whole, Range):
            whole = Range(ZERO, as_expr(whole))
        with self._repeat(whole.size, tile, usually) as loop:
            size = ONE if isinstance(tile, int) and tile == 1 else loop.size
            yield Range(whole.start + loop.offset, size, whole, loop.offset)

    @contextmanager
    def _repeat(self, extent: Value, tile: Value, usually: Value | None) -> Iterator[Repeat]:
        offset, size = map(self._make_variable, ("offset", "size"))
        timed = None if usually is None else as_expr(usually)
        loop = Repeat(offset, size, as_expr(extent), as_expr(tile), timed)
        around = self._body
        around.append(loop)
        self._loops.append(loop)
        self._body = loop.body
        yield loop
        self._loops.pop()
        self._body = around

    def lag(self, iterations: Value) -> None:
        """Issues the rest of this loop's body that many iterations later."""
        loop = self._loops[-1]
        loop.lag = iterations
        self._body = loop.late

    # Steps

    def move(
        self,
        source: View,
        target: View,
        *,
        atomic: bool = False,
        pad: Sequence[Value] = (),
        joined: Value | None = None,
        when: Expr = ALWAYS,
        scale: View | Expr | None = None,
        spans: Sequence[int] = (),
    ) -> None:
        """Copies a view to one of the same shape in another memory; see `Move`."""
        require_views(source, target)
        is_joined = None if joined is None else as_expr(joined)
        self._body.append(
            Move(source, target, atomic, tuple(pad), is_joined, when, scale, tuple(spans))
        )

    def multiply(
        self,
        target: View,
        left: View,
        right: View,
        *,
        first: Expr,
        bias: View | None = None,
        biased: Expr = ALWAYS,
    ) -> None:
        """One cube instruction; see `Multiply`."""
        require_views(target, left, right)
        self._body.append(Multiply(target, left, right, first, bias, biased))

    def vector(
        self,
        *ops: Op | Instruction,
        holding: Sequence[Tile] = (),
        when: Expr = ALWAYS,
        issues: Value | None = None,
    ) -> None:
        """A chain of vector instructions; see `Vector`."""
        self._body.append(Vector(ops, tuple(holding), when, issues))

    def read(self, element: View) -> Expr:
        """The whole number in one element of a slot, for use as an index or an extent; or the
        number in one element of a tensor, for use as an operand."""
        variable = self._make_variable("read")
        self._body.append(Read(variable, element))
        return variable

    def stall(self, cycles: Value, tiles: Sequence[Tile] = ()) -> None:
        """The vector unit waits that long, and holds up the next step on these tiles."""
        self._body.append(Priced(Compute(tuple(tiles), (), cycles)))

    # Steps that state only their cost. A kernel that has them cannot be run against a formula.

    @contextmanager
    def loop(self, extent: Value, tile: Value) -> Iterator[Expr]:
        """Yields the true size of the current tile."""
        with self._repeat(extent, tile, None) as loop:
            yield loop.size

    def copy(
        self,
        source: Place,
        target: Place,
        rows: Value,
        cols: Value = 1,
        strides: Sequence[Value] = (),
        *,
        atomic: bool = False,
    ) -> None:
        """`rows` × `cols` elements of the target's dtype.

        In global memory they are one run, unless `strides` gives the row pitch and the steps
        between tiles along a row, in elements.
        """
        if not strides:
            rows, cols = 1, as_expr(rows) * cols
        in_bytes = tuple(map(target.dtype.count_bytes, strides))
        step = Copy(source, target, as_expr(rows), target.dtype.count_bytes(cols), in_bytes, atomic)
        self._body.append(Priced(step))

    def mmad(self, tiles: Sequence[Tile], m: Value, n: Value, k: Value) -> None:
        """The first of `tiles` is an input."""
        step = Mmad(tuple(tiles), as_expr(m), as_expr(n), as_expr(k), tiles[0].dtype)
        self._body.append(Priced(step))

    def compute(self, tiles: Sequence[Tile], *instructions: Instruction) -> None:
        self._body.append(Priced(Compute(tuple(tiles), instructions)))

    def touch(self, views: Sequence[View], place: str) -> None:
        """Says which views the last of those steps touches, so that they can be checked."""
        last = self._body.pop()
        assert isinstance(last, Priced)
        self._body.append(Priced(last.step, list(views), place))

    def list_levels(self) -> list[Axis | Repeat]:
        """The axes of the open phase, and the open loops."""
        return [*self.kernel.phases[-1].axes, *self._loops]
