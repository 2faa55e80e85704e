"""The one description of a kernel that rules, simulator, search and emitters all read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from tiler.ir.check import Check
from tiler.ir.chip import Chip
from tiler.ir.dtypes import DType
from tiler.ir.expr import Expr, as_expr, maximum, total, where
from tiler.ir.fields import Field
from tiler.ir.program import Buffer, Phase, Tensor

LARGEST_PARAM = 1 << 24
"""Keeps every byte count within 64 bits."""


@dataclass(frozen=True, eq=False)
class Param:
    """A tiling parameter.

    Its role tells the search what it can change. A `tile` is a main tile size and a `split`
    otherwise shapes the work. An `inner` size only cuts loops finer, which never lessens any
    pipe's work. A `depth` counts slots, and is lowered where that costs nothing.
    """

    name: str
    help: str
    role: Literal["tile", "split", "inner", "depth"]
    choices: tuple[Expr, ...]
    """What `plan` tries, given the shape and earlier parameters, each clipped into range."""
    step: int
    least: int
    most: int
    keep: int | None = None
    """Try only this many of the largest choices that pass the rules."""
    labels: tuple[str, ...] = ()
    """Names for the values 0, 1, ..."""
    follows: str | None = None
    """The parameter that it equals if only that one is pinned."""
    upto: Expr | None = None
    """`tune` also tries every multiple of `step` up to this."""
    listed: Sequence[int] = ()
    """In a user's kernel, the values that it may be given by a search."""

    @property
    def outer(self) -> bool:
        return self.role in ("tile", "split")

    def show(self, value: int) -> int | str:
        return self.labels[value] if self.labels else value


@dataclass(frozen=True, eq=False)
class Requirement:
    holds: Expr
    message: str
    """With `{name}` for the value of a shape option or a parameter; likewise `fix`."""
    fix: str
    severity: Literal["error", "warning"] = "error"


@dataclass(eq=False)
class Kernel:
    """An operator on one chip, with its dtype and flags fixed and its sizes left as variables."""

    chip: Chip
    dtype: DType
    params: list[Param] = field(default_factory=list)
    tensors: list[Tensor] = field(default_factory=list)
    buffers: list[Buffer] = field(default_factory=list)
    rings: list[Buffer] = field(default_factory=list)
    """Slots in the workspace."""
    phases: list[Phase] = field(default_factory=list)
    requirements: list[Requirement] = field(default_factory=list)
    notes: list[tuple[Expr, str]] = field(default_factory=list)
    """What to tell the user, and when."""
    figures: dict[str, Expr] = field(default_factory=dict)
    fields: list[Field] = field(default_factory=list)
    struct_name: str = ""
    """By default, it is named after the operator."""
    structure: str = ""
    """The loop structure that the tiling is for, in a sentence or two."""
    block_dim: Expr = field(default_factory=lambda: as_expr(1))
    sharing: Expr | None = None
    """Where blocks share a core: how many times as long a step's work takes for that."""
    tiling_key: Expr = field(default_factory=lambda: as_expr(0))
    drop_in: str = ""
    """The vendor's operator whose kernel it describes, which knows no other tiling keys."""
    flops: Expr = field(default_factory=lambda: as_expr(0))
    """The cube work that the result needs, without padding or masked blocks."""
    habits_us: Expr = field(default_factory=lambda: as_expr(0.0))
    """What the vendor's kernels of its family take, beyond what the chip needs. It depends on no
    tiling parameter, so that it decides nothing."""
    held_back: int = 0
    """Bytes of UB that the kernel keeps clear of buffers."""
    reserves: dict[str, Expr] = field(default_factory=dict)
    """The bytes of each memory that a user's kernel must leave free."""
    checks: list[Check] = field(default_factory=list)
    """Those that follow from what a user's kernel declares."""
    goals: list[Expr] = field(default_factory=list)
    """What its parameters should maximise, if it has no steps to time. Later ones break ties."""
    block_dim_place: str = ""
    handed: dict[str, Expr] = field(default_factory=dict)
    """The values that a kernel file computes and hands to its source, as a host would."""

    @property
    def memories(self) -> list[str]:
        """The on-chip memories that it has buffers in."""
        used = {buffer.memory for buffer in self.buffers}
        return [name for name in self.chip.memories if name in used]

    def lifetimes(self, *memories: str) -> dict[str, list[Buffer]]:
        """The buffers of those memories that exist together, by the name of their phase."""
        buffers = [buffer for buffer in self.buffers if buffer.memory in memories]
        names = [name for buffer in buffers for name in sorted(buffer.lives)]
        found: dict[str, list[Buffer]] = {name: [] for name in names or [""]}
        for buffer in buffers:
            for name in buffer.lives or found:
                found[name].append(buffer)
        return found

    def used(self, memory: str) -> Expr:
        return maximum(*map(extent, self.lifetimes(memory).values()))

    def first_phase(self, values: Mapping[str, Any]) -> Phase:
        """Of those that run, the first that uses the cube, or else the first. A plan's waves are
        this one's."""
        running = [phase for phase in self.phases if phase.when.at(values)]
        return next((phase for phase in running if "cube" in phase.units), running[0])

    def tiling_data(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {member.name: member.at(values) for member in self.fields}

    @property
    def workspace(self) -> Expr:
        """Its own bytes of workspace, besides the system's."""
        return total(tensor.bytes for tensor in self.tensors if tensor.role == "workspace")


def allocated(buffers: Sequence[Buffer]) -> Expr:
    """The allocator hands out addresses upward from 0, and knows nothing of hand-placed buffers."""
    return total(buffer.count * buffer.bytes for buffer in buffers if buffer.offset is None)


def extent(buffers: Sequence[Buffer]) -> Expr:
    """Where the last of them ends."""
    ends = (
        where(b.count > 0, b.offset + b.count * b.bytes, 0) for b in buffers if b.offset is not None
    )
    return maximum(allocated(buffers), *ends)
