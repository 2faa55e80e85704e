"""Chooses the parameters that a file leaves open: one set of values for all that it serves.

The best candidate is tried at every point. A point where it fails becomes a witness that weeds
out the other candidates, and the best of the rest is tried.

This asks what is legal at many shapes, and times nothing. exact.py asks what is fastest at one.
Both take an operator's candidates from `Space`, and hold them to `list_binding_checks`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tiler.checks.prove import Chosen, Proof, prove_case
from tiler.checks.rules import all_checks, list_binding_checks
from tiler.checks.sweep import chunks, passes, refuse_if_long, sweep
from tiler.inputs.cases import list_cases
from tiler.inputs.request import Request
from tiler.ir.check import Check
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError
from tiler.ir.expr import total
from tiler.ir.grid import Grid
from tiler.ir.problem import Case
from tiler.ir.tape import Tape
from tiler.search.space import NothingFitsError, Space

MAX_CANDIDATES = 10_000_000
MAX_WITNESSES = 200
MAX_RESTARTS = 4

_Witness = tuple[Case, dict[str, int]]


@dataclass(frozen=True)
class _Candidates:
    count: int
    at: Callable[[Any], dict[str, Any]]
    """The values for one index, or for an array of them."""
    best: Callable[[Any], int]
    """Picks one of some indices."""


def prove(request: Request, chip: Chip) -> list[Proof]:
    """Choose what the request leaves open, and check each of its cases with that.

    Raises InputError if an expression has no value at some point.
    """
    families: dict[object, list[Case]] = {}
    every = list_cases(request, chip)
    problem = every[-1].problem
    refuse_if_long(
        sum(case.grid.size for case in every), all_checks(problem.kernel, problem.reserve)
    )
    for case in every:
        families.setdefault(request.operator.file or case.problem.kernel, []).append(case)
    proofs = []
    for cases in families.values():
        chosen = choose(cases)
        proofs += [prove_case(case, chosen, request.derived) for case in cases]
    return proofs


def choose(cases: Sequence[Case]) -> Chosen:
    """Find values of the open parameters that always pass, within the safe limits if any do."""
    if not cases[-1].open_params:
        return Chosen({}, True)
    for safe in (True, False):
        chosen = _choose(cases, safe)
        if chosen.legal:
            break
    return chosen


def _choose(cases: Sequence[Case], safe: bool) -> Chosen:
    last = cases[-1]
    witness = last, last.grid.at(last.grid.size - 1)
    if last.problem.operator.file:
        return _find_serving(_list_from_file(last), cases, witness, safe)[0]
    # An operator's candidates depend on the shape: try those of the point that ruled out the rest.
    for _ in range(MAX_RESTARTS):
        try:
            chosen, witness = _find_serving(_list_from_space(*witness, safe), cases, witness, safe)
        except NothingFitsError as error:
            values = {name: error.values[name] for name in last.open_params}
            return Chosen(values, False, frozenset(error.checks))
        if chosen.legal:
            break
    return chosen


def _list_from_space(case: Case, point: Mapping[str, int], safe: bool) -> _Candidates:
    """An operator's own candidates, from the smallest up."""
    space = Space(case.at(point), safe)
    tilings = space.complete(space.outer())
    names = case.open_params

    def at(index: Any) -> dict[str, Any]:
        row = tilings.row(index) if isinstance(index, int) else tilings.take(index).columns
        return {name: row[name] for name in names}

    return _Candidates(tilings.length, at, lambda indices: int(indices[0]))


def _list_from_file(case: Case) -> _Candidates:
    """A kernel file's values, by its goals at its last point, and then by least memory."""
    kernel, names = case.problem.kernel, case.open_params
    grid = Grid({param.name: param.listed for param in kernel.params if param.name in names})
    if grid.size > MAX_CANDIDATES:
        raise InputError(
            f"{case.problem.operator.file}:1: the free parameters have {grid.size:,} combinations, "
            f"more than the limit of {MAX_CANDIDATES:,}. Give them larger steps."
        )
    refuse_if_long(grid.size, all_checks(kernel, case.problem.reserve))
    goals = Tape([*kernel.goals, 0 - total(map(kernel.used, kernel.memories))])
    point = case.grid.at(case.grid.size - 1)

    def best(indices: Any) -> int:
        winners = []
        for part in chunks(len(indices), goals):
            alive = np.arange(len(part))
            for score in goals.exactly({**point, **grid.at(indices[part])}):
                if isinstance(score, np.ndarray):
                    alive = alive[score[alive] == score[alive].max()]
            winners.append(int(indices[part[alive[0]]]))
        return max(winners, key=lambda index: goals({**point, **grid.at(index)}))

    return _Candidates(grid.size, grid.at, best)


def _find_serving(
    candidates: _Candidates, cases: Sequence[Case], witness: _Witness, safe: bool
) -> tuple[Chosen, _Witness]:
    """The best candidate that passes at every point, and the last point that ruled one out."""

    def list_rules(case: Case) -> list[Check]:
        return list_binding_checks(case.problem.kernel, case.problem.reserve, safe)

    alive = np.arange(candidates.count)
    for _ in range(MAX_WITNESSES):
        broken = _count_broken(list_rules(witness[0]), witness[1], candidates, alive)
        if broken.min():
            return Chosen(candidates.at(int(alive[broken.argmin()])), False), witness
        alive = alive[broken == 0]
        values = candidates.at(candidates.best(alive))
        for case in cases:
            failures = sweep(case.grid.fixing(values), list_rules(case)).failures
            if failures:
                witness = case, case.grid.at(next(iter(failures.values())).worst.index)
                break
        else:
            return Chosen(values, True), witness
    raise InputError(
        f"gave up on {', '.join(values)} after {MAX_WITNESSES} choices that each failed at "
        "another point. Give them values, or narrow the ranges."
    )


def _count_broken(
    checks: list[Check], point: Mapping[str, int], candidates: _Candidates, indices: Any
) -> Any:
    """How many each of those candidates breaks at the point."""
    parts = chunks(len(indices), Tape(check.holds for check in checks))
    verdicts = (passes(checks, {**point, **candidates.at(indices[p])}, len(p)) for p in parts)
    return np.concatenate([(~each).sum(axis=0, dtype=np.int32) for each in verdicts])
