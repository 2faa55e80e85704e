"""What a run of a kernel's code records. Each event happens where its `when` holds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from tiler.frontends.ascendc.arithmetic import is_false
from tiler.ir.expr import Expr

UNKNOWN_MARK = "#"
"""In the name of each variable that stands for a value which was not followed."""


@dataclass(frozen=True)
class Symbol:
    """What a variable in a formula stands for."""

    kind: Literal["input", "launch", "unknown"]
    label: str
    is_type: bool = False
    why: str = ""
    """For an unknown value: why it was not followed, and `place` is where."""
    place: str = ""


@dataclass(eq=False)
class Arena:
    """The memory of a pipe, or of a pool."""

    name: str
    born: int = 0
    is_pool: bool = False
    slots: Expr | None = None
    """How many buffers a pool can hold."""


@dataclass(frozen=True, eq=False)
class Allocation:
    arena: Arena
    name: str
    position: str | None
    """None if the queue's declaration was not found."""
    count: Expr
    length: Expr
    when: Expr
    place: str
    queue: bool = False
    room: Expr | None = None
    """The length of the pool that it comes from."""
    target: object = None
    """The queue or buffer itself."""
    is_pool: bool = False
    per_vector_core: bool = False
    """Whether each vector core of an AI Core takes this much of the L1 that they share."""


@dataclass(frozen=True, eq=False)
class Reset:
    arena: Arena | None
    """None for every pipe."""
    when: Expr


@dataclass(frozen=True, eq=False)
class ViewMade:
    """A view from byte `start` of a slot. Its `length` is None unless the code states one."""

    buffer: str
    room: Expr
    start: Expr
    length: Expr | None
    when: Expr
    place: str


@dataclass(frozen=True, eq=False)
class Declined:
    """Code that may allocate, and that could not be followed exactly."""

    message: str
    fix: str
    when: Expr
    place: str
    severity: Literal["error", "warning"] = "error"


@dataclass(frozen=True, eq=False)
class Assumption:
    """`value` was worked out as if `holds`. That matters only if it reaches a size."""

    value: Expr
    holds: Expr
    message: str
    fix: str
    when: Expr
    place: str
    rule: str = "unresolved"


Event: TypeAlias = Allocation | Reset | ViewMade | Declined | Assumption


def implies(when: Expr, other: Expr) -> bool:
    """Whether `when` is reached only inside the branch where `other` is."""
    while when is not other and when.op == "and":
        when = when.args[0]
    return when is other or not other.names


def split_at_resets(events: Sequence[Event]) -> Iterator[list[Allocation]]:
    """Each set of one arena's allocations that exist together."""
    live: dict[Arena, list[Allocation]] = {}
    grown: set[Arena] = set()
    for event in events:
        if isinstance(event, Allocation):
            live.setdefault(event.arena, []).append(event)
            grown.add(event.arena)
        elif isinstance(event, Reset):
            pipes = [arena for arena in live if not arena.is_pool]
            for arena in pipes if event.arena is None else [event.arena]:
                if arena in grown:
                    yield live[arena]
                    grown.remove(arena)
                live[arena] = _keep_unfreed(live.get(arena, []), event.when)
    yield from (allocations for arena, allocations in live.items() if arena in grown)


def _keep_unfreed(allocations: list[Allocation], reset: Expr) -> list[Allocation]:
    unsure = (each for each in allocations if not implies(each.when, reset))
    kept = (replace(each, when=each.when & ~reset) for each in unsure)
    return [each for each in kept if not is_false(each.when)]
