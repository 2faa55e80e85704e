"""Applies checks to every point of a grid, in exact arithmetic."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from tiler.ir.check import Check
from tiler.ir.errors import InputError
from tiler.ir.expr import Expr
from tiler.ir.grid import Grid
from tiler.ir.tape import Tape

MAX_OPERATIONS = 3 * 10**10
"""Points times the arithmetic for each: about a minute's work."""
CHUNK = 1 << 15


@dataclass
class Peak:
    """The largest value so far, and the index of the first point that has it."""

    value: int | None = None
    index: int = 0

    def meet(self, values: Any, indices: Any) -> None:
        at = int(np.argmax(values)) if isinstance(values, np.ndarray) else 0
        value = int(values[at] if isinstance(values, np.ndarray) else values)
        if self.value is None or value > self.value:
            self.value, self.index = value, int(indices[at])


@dataclass
class Failure:
    first: int
    count: int = 0
    worst: Peak = field(default_factory=Peak)


@dataclass
class Outcome:
    failures: dict[Check, Failure]
    peaks: list[Peak]
    failing: int = 0
    """Points with an error."""


@lru_cache(maxsize=256)
def _tape(checks: tuple[Check, ...], watched: tuple[Expr, ...]) -> Tape:
    excesses = (0 if check.excess is None else check.excess for check in checks)
    return Tape([*(check.holds for check in checks), *excesses, *watched])


def sweep(grid: Grid, checks: Sequence[Check], watched: Sequence[Expr] = ()) -> Outcome:
    """Also finds the peak of each of `watched`."""
    tape = _tape(tuple(checks), tuple(watched))
    outcome = Outcome({}, [Peak() for _ in watched])
    for indices in chunks(grid.size, tape):
        results = tape.exactly(grid.at(indices))
        errors: Any = False
        for check, holds, excess in zip(checks, results, results[len(checks) :], strict=False):
            if holds.all() if isinstance(holds, np.ndarray) else holds:
                continue
            fails = np.logical_not(np.broadcast_to(holds, len(indices)))
            where = indices[fails]
            failure = outcome.failures.setdefault(check, Failure(int(where[0])))
            failure.count += len(where)
            failure.worst.meet(excess[fails] if isinstance(excess, np.ndarray) else excess, where)
            if check.severity == "error":
                errors = errors | fails
        outcome.failing += int(np.count_nonzero(errors))
        for peak, values in zip(outcome.peaks, results[2 * len(checks) :], strict=True):
            peak.meet(values, indices)
    return outcome


def passes(checks: Sequence[Check], values: Mapping[str, Any], length: int) -> Any:
    """A row for each check, and a column for each of `length` points."""
    verdicts = np.empty((len(checks), length), bool)
    for row, holds in zip(verdicts, _tape(tuple(checks), ()).exactly(values), strict=False):
        row[:] = holds
    return verdicts


def refuse_if_long(points: int, checks: tuple[Check, ...]) -> None:
    if points > 1 and points * (length := _tape(checks, ()).length) > MAX_OPERATIONS:
        raise InputError(
            f"{points:,} points of {length:,} operations each are more than the limit of "
            f"{MAX_OPERATIONS:,} operations. Check fewer points."
        )


def chunks(points: int, tape: Tape) -> Iterator[Any]:
    """Indices, so few at a time that a tape's arrays stay small."""
    size = min(CHUNK, max(256, (1 << 23) // (tape.length + 1)))
    return (np.arange(start, min(start + size, points)) for start in range(0, points, size))
