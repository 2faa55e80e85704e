"""The vocabulary in which an operator describes its kernel."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count as counter
from typing import Any, Literal

from tiler.ir.chip import Chip
from tiler.ir.dtypes import DType
from tiler.ir.expr import (
    Expr,
    Value,
    align_up,
    as_expr,
    ceil_div,
    each,
    let,
    minimum,
    product,
    var,
    where,
)
from tiler.ir.fields import Field
from tiler.ir.kernel import LARGEST_PARAM, Kernel, Param, Requirement
from tiler.ir.program import (
    Axis,
    Buffer,
    Compute,
    Copy,
    Instruction,
    Loop,
    Mmad,
    Phase,
    Place,
    Reuse,
    Step,
    Tensor,
    Tile,
)

WORKSPACE_ALIGN = 512
CORE_COUNTS = (1, 2, 4, 8, 12, 16, 20, 24, 32, 40, 48, 56, 64)


class Builder:
    """Collects a `Kernel`. Steps go into the innermost open phase or loop, in issue order."""

    def __init__(self, chip: Chip, dtype: DType, options: Mapping[str, Any], policy: str) -> None:
        self.chip = chip
        self.dtype = dtype
        self.policy = policy
        self.kernel = Kernel(chip, dtype)
        self.cube_cores = let("cube_cores", chip.cores)
        self.vector_cores = let("vector_cores", chip.vector_cores)
        """The chip's counts, which generated host code asks the platform for."""
        self._options = options
        self._body: list[Step | Loop] = []
        self._loops: list[Loop] = []
        self._serial = counter()

    def size(self, name: str) -> Expr:
        """A size option of the operator, as a variable."""
        return var(name)

    def flag(self, name: str) -> bool:
        return bool(self._options[name])

    def choice(self, name: str) -> str:
        return str(self._options[name])

    def param(
        self,
        name: str,
        help: str,
        role: Literal["tile", "split", "inner", "depth"],
        choices: Sequence[Value],
        *,
        step: int = 1,
        most: int = LARGEST_PARAM,
        keep: int | None = None,
        labels: tuple[str, ...] = (),
        upto: Value | None = None,
    ) -> Expr:
        """A tiling parameter; see `Param`. Tiles and splits come before the other roles."""
        least, most = (0, len(labels) - 1) if labels else (step, most)
        tried = tuple(map(as_expr, choices))
        param = Param(name, help, role, tried, step, least, most, keep, labels)
        self.kernel.params.append(param if upto is None else replace(param, upto=as_expr(upto)))
        return var(name)

    def follower(self, name: str, help: str, *others: Value) -> Expr:
        """A parameter that equals the last that is no follower, or else one of `others`."""
        leader = next(p for p in reversed(self.kernel.params) if p.follows is None)
        choices = (var(leader.name), *map(as_expr, others))
        copy = replace(leader, name=name, help=help, choices=choices, keep=None)
        self.kernel.params.append(replace(copy, follows=leader.name))
        return var(name)

    def later(self, name: str) -> Expr:
        """For use in choices: a later parameter's pinned value, or else its least."""
        return var(name)

    def require(self, holds: Value, message: str, fix: str, *, warn: bool = False) -> None:
        """A condition on the tiling or, if it names no parameter, on the shape."""
        self.kernel.requirements.append(
            Requirement(as_expr(holds), message, fix, "warning" if warn else "error")
        )

    def note(self, when: Value, text: str) -> None:
        """Something to tell the user, as `in a few words: in full`.

        `{name}` stands for a size, a parameter or a figure.
        """
        self.kernel.notes.append((as_expr(when), text))

    def figures(self, **figures: Value) -> None:
        """Numbers to report with a plan."""
        self.kernel.figures.update({name: as_expr(value) for name, value in figures.items()})

    def core_param(self) -> Expr:
        """The parameter `cores`, for a kernel that runs on the vector cores alone."""
        choices = [minimum(each(CORE_COUNTS), self.vector_cores), self.vector_cores]
        cores = self.param(
            "cores", "the most cores to use", "split", choices, upto=self.vector_cores
        )
        return let("usable_cores", minimum(cores, self.vector_cores))

    def fields(self, type: str, **fields: tuple[Value, str]) -> None:
        """TilingData members of one C type, each as `name=(value, help)`."""
        for name, (value, help) in fields.items():
            self.kernel.fields.append(Field(name, type, as_expr(value), help))

    # Storage

    def tensor(
        self,
        name: str,
        role: Literal["input", "output", "workspace"],
        dtype: DType,
        shape: Sequence[Value],
        reuse: Sequence[Reuse] = (),
    ) -> Tensor:
        dims = tuple(map(as_expr, shape))
        tensor = Tensor(name, role, dtype, product(dims) * dtype.size, tuple(reuse), dims)
        self.kernel.tensors.append(tensor)
        return tensor

    def touched(self, tensor: Tensor, elements: Value) -> Tensor:
        """In place of a tensor of which the kernel reaches only so many elements."""
        sparse = replace(tensor, bytes=as_expr(elements) * tensor.dtype.size)
        self.kernel.tensors[self.kernel.tensors.index(tensor)] = sparse
        return sparse

    def buffer(
        self,
        name: str,
        memory: str,
        dtype: DType,
        shape: Sequence[Value],
        count: Value = 1,
        when: Value = True,
    ) -> Buffer:
        size = align_up(product(shape) * dtype.size, self.chip.memory(memory).align)
        dims = tuple(map(as_expr, shape))
        buffer = Buffer(name, memory, dtype, dims, size, where(when, count, 0))
        self.kernel.buffers.append(buffer)
        return buffer

    def ring(self, name: str, dtype: DType, shape: Sequence[Value], count: Value) -> Buffer:
        """Slots in the workspace, a set for each block. Set the kernel's `block_dim` first."""
        size = align_up(product(shape) * dtype.size, WORKSPACE_ALIGN)
        tensor = Tensor(name, "workspace", dtype, size * count * self.kernel.block_dim)
        self.kernel.tensors.append(tensor)
        ring = Buffer(name, "gm", dtype, tuple(map(as_expr, shape)), size, as_expr(count), tensor)
        self.kernel.rings.append(ring)
        return ring

    # The split over cores

    def tiles(self, extent: Value, tile: Value, *, growing: bool = False) -> Axis:
        """Tiles of one size, and a smaller last one.

        If `growing`, a task's work grows with `Axis.start`, and tasks are dealt in mirrored
        pairs. Such an axis must be its phase's only one.
        """
        extent, tile = as_expr(extent), as_expr(tile)
        rest = extent % tile
        edge = (minimum(rest, 1), where(rest > 0, rest, tile))
        start = self._variable() if growing else None
        return Axis(
            self._variable(), extent, (extent // tile, tile), edge, ceil_div(extent, tile), start
        )

    def shares(self, extent: Value, parts: Value) -> Axis:
        """`parts` shares, no more than `extent`, of which the first ones are one larger."""
        extent = as_expr(extent)
        rest, size = extent % parts, extent // parts
        return Axis(
            self._variable(), extent, (rest, size + 1), (parts - rest, size), as_expr(parts)
        )

    @contextmanager
    def phase(
        self, *axes: Axis, cores: Value, copies: Value = 1, when: Value = True
    ) -> Iterator[None]:
        """The steps of one task; see `Phase`."""
        phase = Phase(axes, as_expr(copies), as_expr(cores), as_expr(when))
        self.kernel.phases.append(phase)
        self._body = phase.body
        yield

    # Steps

    @contextmanager
    def loop(self, extent: Value, tile: Value) -> Iterator[Expr]:
        """Yields the true size of the current tile."""
        loop = Loop(self._variable(), as_expr(extent), as_expr(tile))
        around = self._body
        around.append(loop)
        self._loops.append(loop)
        self._body = loop.body
        yield loop.size
        self._loops.pop()
        self._body = around

    def lag(self, iterations: Value) -> None:
        """Issues the rest of this loop's body that many iterations later."""
        loop = self._loops[-1]
        loop.lag = iterations
        self._body = loop.late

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
        size = (target.buffer if isinstance(target, Tile) else target).dtype.size
        if not strides:
            rows, cols = 1, as_expr(rows) * cols
        in_bytes = tuple(as_expr(stride) * size for stride in strides)
        self._body.append(
            Copy(source, target, as_expr(rows), as_expr(cols) * size, in_bytes, atomic)
        )

    def mmad(self, tiles: Sequence[Tile], m: Value, n: Value, k: Value) -> None:
        """The first of `tiles` is an input."""
        self._body.append(
            Mmad(tuple(tiles), as_expr(m), as_expr(n), as_expr(k), tiles[0].buffer.dtype)
        )

    def compute(self, tiles: Sequence[Tile], *instructions: Instruction) -> None:
        self._body.append(Compute(tuple(tiles), instructions))

    def stall(self, cycles: Value, tiles: Sequence[Tile] = ()) -> None:
        """The vector unit waits that long, and holds up the next step on these tiles."""
        self._body.append(Compute(tuple(tiles), (), cycles))

    def _variable(self) -> Expr:
        return var(f"_size{next(self._serial)}")
