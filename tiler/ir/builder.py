"""The vocabulary in which an operator describes its kernel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from tiler.ir.chip import Chip
from tiler.ir.dtypes import DType
from tiler.ir.expr import (
    Expr,
    Value,
    align_up,
    as_expr,
    each,
    let,
    minimum,
    product,
    var,
    where,
)
from tiler.ir.fields import Field
from tiler.ir.kernel import LARGEST_PARAM, Kernel, Param, Requirement
from tiler.ir.program import Buffer, Reuse, Tensor
from tiler.ir.step_builder import StepBuilder

WORKSPACE_ALIGN = 512
CORE_COUNTS = (1, 2, 4, 8, 12, 16, 20, 24, 32, 40, 48, 56, 64)


class Builder(StepBuilder):
    """Collects a `Kernel`: here its parameters, storage and TilingData."""

    def __init__(self, chip: Chip, dtype: DType, options: Mapping[str, Any], policy: str) -> None:
        super().__init__(Kernel(chip, dtype))
        self.chip = chip
        self.dtype = dtype
        self.policy = policy
        self.cube_cores = let("cube_cores", chip.cores)
        self.vector_cores = let("vector_cores", chip.vector_cores)
        """The chip's counts, which generated host code asks the platform for."""
        self._options = options

    def size(self, name: str) -> Expr:
        """A size option of the operator, as a variable."""
        return var(name)

    def flag(self, name: str) -> bool:
        return bool(self._options[name])

    def choice(self, name: str) -> str:
        return str(self._options[name])

    def has(self, name: str) -> bool:
        """Whether an optional size, or an option that has no default, is given."""
        return bool(self._options.get(name))

    def lengths(self, name: str) -> tuple[int, ...]:
        """A `Lengths` option. It is empty if it is not given."""
        return tuple(map(int, self.choice(name).split()))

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

    def add_habit(self, us: Value) -> None:
        """Time that the vendor's kernel takes whatever the tiling; see `Kernel.habits_us`."""
        self.kernel.habits_us += us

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
        *,
        streamed: bool = False,
        stored: Value = False,
    ) -> Tensor:
        dims = tuple(map(as_expr, shape))
        size = dtype.count_bytes(product(dims))
        tensor = Tensor(name, role, dtype, size, tuple(reuse), dims, streamed, stored)
        self.kernel.tensors.append(tensor)
        return tensor

    def touched(self, tensor: Tensor, elements: Value) -> Tensor:
        """In place of a tensor of which the kernel reaches only so many elements."""
        sparse = replace(tensor, bytes=tensor.dtype.count_bytes(elements))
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
        size = align_up(dtype.count_bytes(product(shape)), self.chip.memory(memory).align)
        dims = tuple(map(as_expr, shape))
        buffer = Buffer(name, memory, dtype, dims, size, where(when, count, 0))
        self.kernel.buffers.append(buffer)
        return buffer

    def ring(self, name: str, dtype: DType, shape: Sequence[Value], count: Value) -> Buffer:
        """Slots in the workspace, a set for each block. Set the kernel's `block_dim` first."""
        size = align_up(dtype.count_bytes(product(shape)), WORKSPACE_ALIGN)
        tensor = Tensor(name, "workspace", dtype, size * count * self.kernel.block_dim)
        self.kernel.tensors.append(tensor)
        ring = Buffer(name, "gm", dtype, tuple(map(as_expr, shape)), size, as_expr(count), tensor)
        self.kernel.rings.append(ring)
        return ring

    def temporary(self, name: str, dtype: DType, shape: Sequence[Value], count: int = 1) -> Buffer:
        """Room for what lies between two instructions. It is a buffer in UB, unless the chip's
        vector unit keeps a chain's values in registers."""
        if not self.chip.vector.registers:
            return self.buffer(name, "ub", dtype, shape, count)
        dims = tuple(map(as_expr, shape))
        return Buffer(name, "ub", dtype, dims, dtype.count_bytes(product(dims)), as_expr(count))
