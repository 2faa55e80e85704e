"""What an operator computes, stated without regard to tiling. `verify` holds its steps to this."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias


class Inputs(Protocol):
    """The inputs of one problem, by name. Each is made up as it is sliced, and may be far too
    large to take whole."""

    def __getitem__(self, name: str) -> Any: ...

    def __contains__(self, name: str) -> bool: ...

    def option(self, name: str) -> Any:
        """A size, a flag or a choice. It is None if it is optional, and not given."""


@dataclass(frozen=True)
class Scatter:
    """An output to which each row of an input adds its part, at a row that depends on data."""

    source: str
    add: Callable[..., tuple[Any, Any]]
    """Takes the inputs, and slices for a block of the source's rows and columns. Gives the rows
    that they add to, and what they add there to those columns."""


Output: TypeAlias = Callable[..., Any] | Scatter


@dataclass(frozen=True)
class Formula:
    outputs: Mapping[str, Output]
    """For each output: a function of the inputs and a slice for each axis, which gives that box."""
    samples: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    """For an input that cannot be any number from -1 to 1: a function of a box of such numbers,
    the inputs, and the box's slices, which gives values that it can have."""
