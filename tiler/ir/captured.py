"""A kernel as the vendor's profiler recorded it, and the shapes that an operator reads in that."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias


class CapturedTensor(NamedTuple):
    dims: tuple[int, ...] = ()
    """Empty for a scalar, and for an input that is absent."""
    dtype: str = ""
    layout: str = "ND"

    @property
    def elements(self) -> int:
        return math.prod(self.dims)

    @property
    def is_nz(self) -> bool:
        return self.layout == "FRACTAL_NZ"


class Captured(NamedTuple):
    """The tensors of one call. It has at least one input and one output."""

    inputs: tuple[CapturedTensor, ...]
    outputs: tuple[CapturedTensor, ...]

    def input(self, index: int) -> CapturedTensor:
        """An input that is absent has no dims."""
        return self.inputs[index] if index < len(self.inputs) else CapturedTensor()


class Reading(NamedTuple):
    """The shape of a captured call, as the operator's options."""

    shapes: list[dict[str, int | bool | str]]
    """Every shape that the tensors allow. The slowest is taken, as it claims the least gain."""
    assumed: tuple[str, ...] = ()
    """What the capture does not record, and what was taken in its place."""
    known_work: bool = True
    """False if the kernel may have done much less than any of `shapes` says."""


CaptureReader: TypeAlias = Callable[[Captured], Reading | str | None]
"""Gives a reading, or why the call is not modelled, or None if its tensors make no sense."""
