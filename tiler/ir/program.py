"""A kernel's storage, its split over cores, and its steps as the simulator sees them: by cost."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Literal, TypeAlias

from tiler.ir.dtypes import DType
from tiler.ir.expr import FACTOR, Expr, Value, as_expr, maximum, minimum, product, where
from tiler.ir.steps import Action, Repeat
from tiler.ir.views import Index, Range, View


@dataclass(frozen=True, eq=False)
class Reuse:
    """A tensor is read `passes` times over, with `working_set` bytes touched between passes.

    A workspace tensor that has one passes through L2 that many times. Any other stays there.
    """

    working_set: Value
    passes: Value


@dataclass(frozen=True, eq=False)
class Tensor:
    """Data in global memory."""

    name: str
    role: Literal["input", "output", "workspace"]
    dtype: DType
    bytes: Expr
    reuse: tuple[Reuse, ...] = ()
    shape: tuple[Expr, ...] = ()
    streamed: bool = False
    """Whether it is laid out for its tiles, so that the cores read it in long runs."""
    stored: Value = False
    """Whether a model keeps it from pass to pass, as it does weights, so that it is never in L2."""

    def __getitem__(self, indices: Index | tuple[Index, ...]) -> View:
        return View.of(self, self.shape)[indices]

    def folded(self, *counts: int) -> View:
        """All of it, with so many neighbouring axes seen as each one. `(3, 1)` makes a matrix."""
        sides = iter(self.shape)
        return View.of(self, [product(islice(sides, count)) for count in counts], counts)


@dataclass(frozen=True, eq=False)
class Buffer:
    """`count` slots in one memory. In `gm`, a ring that each core has in the workspace."""

    name: str
    memory: str
    dtype: DType
    shape: tuple[Expr, ...]
    bytes: Expr
    """Of one slot, after rounding."""
    count: Expr
    """Zero where the tiling has no use for the buffer."""
    tensor: Tensor | None = None
    align: int = 1
    lives: frozenset[str] = frozenset()
    """The phases that it is allocated in, if not in all. Different phases share their space."""
    offset: Expr | None = None
    """Its address, if it is placed by hand rather than by the allocator."""
    queue: str | None = None
    """The position of the queue that owns it, such as VECIN."""
    place: str = ""
    """The `file:line` that declares it, in a user's kernel."""

    def tile(self) -> Tile:
        """The next slot. It is held from the first step that names it to the last."""
        return Tile(self)

    def slot(self, number: Value = 0) -> Tile:
        """One of its slots, which stays with one pipe: for running sums, and for scratch."""
        return Tile(self, as_expr(number))

    @property
    def formula(self) -> str:
        count = self.count
        if count.op == "where" and count.args[2].op == "const" and not count.args[2].value:
            count = count.args[1]
        factors = [each.text(FACTOR) for each in (count, *self.shape)]
        factors = [each for each in (*factors, f"{self.dtype.bits / 8:g}") if each != "1"]
        return f"{' × '.join(factors) or 1} B"


@dataclass(frozen=True, eq=False)
class Tile:
    """A slot of a buffer. Indexing it gives a view, in the buffer's shape."""

    buffer: Buffer
    fixed: Expr | None = None
    """Its number, if it is not simply the next."""

    @property
    def name(self) -> str:
        return self.buffer.name

    @property
    def dtype(self) -> DType:
        return self.buffer.dtype

    def __getitem__(self, indices: Index | tuple[Index, ...]) -> View:
        return View.of(self, self.buffer.shape)[indices]

    def shaped(self, *dims: Value) -> View:
        """Its first elements, as an array of another shape."""
        return View.of(self, dims)


Place: TypeAlias = Tile | Tensor


def memory_of(place: Place) -> str:
    return place.buffer.memory if isinstance(place, Tile) else "gm"


@dataclass(frozen=True, eq=False)
class Copy:
    """Moves `rows` of `row_bytes`."""

    source: Place
    target: Place
    rows: Expr
    row_bytes: Expr
    strides: tuple[Expr, ...]
    """In global memory, rows start at sums of multiples of these bytes. Empty if contiguous."""
    atomic: bool = False
    holding: tuple[Tile, ...] = ()
    """Slots that it reads besides its source."""

    @property
    def tiles(self) -> tuple[Tile, ...]:
        ends = (each for each in (self.source, self.target) if isinstance(each, Tile))
        return (*ends, *self.holding)

    @property
    def route(self) -> tuple[str, str]:
        return memory_of(self.source), memory_of(self.target)

    @property
    def tensor(self) -> Tensor | None:
        """Its end in global memory, if it has one."""
        ends = (e.buffer.tensor if isinstance(e, Tile) else e for e in (self.source, self.target))
        return next((end for end in ends if end), None)


@dataclass(frozen=True, eq=False)
class Mmad:
    tiles: tuple[Tile, ...]
    m: Expr
    n: Expr
    k: Expr
    dtype: DType


@dataclass(frozen=True, eq=False)
class Instruction:
    """One of the chip's vector instructions, over `rows` of `elements` values."""

    name: str
    elements: Value
    rows: Value = 1
    """A row takes at least one repeat, so one instruction covers a limited number of rows."""
    size: int = 4
    """Bytes per value."""


@dataclass(frozen=True, eq=False)
class Compute:
    """A chain of vector instructions."""

    tiles: tuple[Tile, ...]
    instructions: tuple[Instruction, ...]
    stall: Value = 0
    """Cycles for which the unit also stands still."""


Step: TypeAlias = Copy | Mmad | Compute


@dataclass(eq=False)
class Loop:
    """Cuts `extent` into tiles. In the body, `size` is the true size of the current one."""

    size: Expr
    extent: Expr
    tile: Expr
    body: list[Step | Loop] = field(default_factory=list)
    late: list[Step | Loop] = field(default_factory=list)
    """The rest of the body, issued `lag` iterations later: a software pipeline."""
    lag: Value = 0


@dataclass(frozen=True, eq=False)
class Column:
    """A size that differs among the pieces of a listed axis."""

    variable: Expr
    piece: Expr
    """Its value, in terms of the axis's `index`."""
    means: tuple[Expr, ...]
    """In each kind of piece."""
    largest: Expr


@dataclass(frozen=True, eq=False)
class Axis:
    """One dimension of the work, cut into whole pieces and edge pieces."""

    size: Expr
    """The variable that holds a task's size along this axis."""
    extent: Expr
    whole: tuple[Expr, Expr]
    """How many, and of what size."""
    edges: tuple[tuple[Expr, Expr], ...]
    """The same for each other size of piece."""
    count: Expr
    """Of all pieces."""
    offset: Expr
    """The variable that holds where a task's piece starts."""
    index: Expr
    """The variable that holds its number."""
    piece: tuple[Expr, Expr]
    """Its offset and its size, in terms of `index`."""
    growing: bool = False
    """Whether later tasks have more work."""
    columns: tuple[Column, ...] = ()
    """If its pieces are listed: `size`, and all else that their cost depends on. Its `whole` and
    `edges` are then kinds of piece, from the most work down."""

    def list_kinds(self) -> list[tuple[Expr, dict[str, Expr]]]:
        """How many pieces there are of each kind, and the values of their variables."""
        return [
            (
                count,
                {self.size.value: size, **{c.variable.value: c.means[at] for c in self.columns}},
            )
            for at, (count, size) in enumerate((self.whole, *self.edges))
        ]

    @property
    def start(self) -> Expr | None:
        """`offset`, where a task's cost depends on it."""
        return self.offset if self.growing else None

    @cached_property
    def range(self) -> Range:
        return Range(self.offset, self.size)

    @cached_property
    def largest(self) -> Expr:
        """The size of its largest piece."""
        if self.columns:
            return self.columns[0].largest
        count, size = self.whole
        edges = (where(each > 0, length, 0) for each, length in self.edges)
        return minimum(size, maximum(where(count > 0, size, 0), *edges))

    @property
    def placing(self) -> tuple[str, ...]:
        """The variables that say which piece is the current one."""
        return self.offset.value, self.index.value, *(c.variable.value for c in self.columns[1:])

    def list_ends(self) -> list[dict[str, Expr]]:
        """Its variables in the first piece, the one before the last, and the last."""
        ends = []
        for index in (as_expr(0), maximum(self.count - 2, 0), self.count - 1):
            start, size = (each.given({self.index.value: index}) for each in self.piece)
            ends.append({self.offset.value: start, self.size.value: size, self.index.value: index})
            for column in self.columns[1:]:
                ends[-1][column.variable.value] = column.piece.given({self.index.value: index})
        return ends


@dataclass(eq=False)
class Phase:
    """Tasks, one for each combination of the axes' pieces, dealt to the cores in turn.

    All cores finish a phase before the next begins. Whole tasks are dealt before edge tasks.
    """

    axes: tuple[Axis, ...]
    copies: Expr
    """Batches or heads: how many times over the axes' tasks are run."""
    cores: Expr
    """The most cores that it may use."""
    when: Expr
    copy: Expr
    """The variable that holds the number of a task's copy."""
    program: list[Action | Repeat] = field(default_factory=list)
    """What one task does."""
    body: list[Step | Loop] = field(default_factory=list)
    """What that costs. It is worked out from `program`."""

    @property
    def tasks(self) -> Expr:
        return product((self.copies, *(axis.count for axis in self.axes)))

    @property
    def used_cores(self) -> Expr:
        return minimum(self.cores, self.tasks)

    def steps(self) -> Iterator[tuple[Step, dict[str, Value]]]:
        """Every step, with the largest value of each loop's and axis's size around it."""
        sizes: dict[str, Value] = {}
        for axis in self.axes:
            largest = maximum(axis.whole[1], *(size for _, size in axis.edges))
            sizes[axis.size.value] = minimum(axis.extent, largest)
            sizes.update({column.variable.value: column.largest for column in axis.columns})
            if axis.start is not None:
                sizes[axis.start.value] = axis.extent
        return _steps(self.body, sizes)

    @property
    def units(self) -> set[str]:
        """Which of `cube` and `vector` it keeps busy."""
        return _units(self.body)


def _units(body: list[Step | Loop]) -> set[str]:
    found: set[str] = set()
    for node in body:
        found |= _units(node.body + node.late) if isinstance(node, Loop) else {unit_of(node)}
    return found


def _steps(
    body: list[Step | Loop], sizes: dict[str, Value]
) -> Iterator[tuple[Step, dict[str, Value]]]:
    for node in body:
        if isinstance(node, Loop):
            largest = minimum(node.tile, node.extent).given(sizes)
            yield from _steps(node.body + node.late, {**sizes, node.size.value: largest})
        else:
            yield node, sizes


def unit_of(step: Step) -> str:
    """The kind of core that issues a step, on a chip that has two kinds."""
    if isinstance(step, Copy):
        return "vector" if step.route[0] == "ub" or step.route == ("gm", "ub") else "cube"
    return "cube" if isinstance(step, Mmad) else "vector"
