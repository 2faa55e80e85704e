"""Checks a kernel at every point that it serves, and puts what fails into words."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from tiler.checks.fixes import Trial, offer_cap, offers, remedy
from tiler.checks.rules import all_checks
from tiler.checks.saved import SAVED, saved_checks
from tiler.checks.sweep import Outcome, sweep
from tiler.checks.verdict import Checked, Finding
from tiler.ir.check import UNDEFINED, Check
from tiler.ir.errors import InputError
from tiler.ir.expr import Expr, walk
from tiler.ir.given import Given, line_of
from tiler.ir.kernel import Kernel
from tiler.ir.problem import Case
from tiler.ir.program import Buffer

FIXED_FINDINGS = 10
"""Past this many in one file, findings get a general fix rather than a searched one."""
SHOWN_VALUES = 8


@dataclass(frozen=True)
class Chosen:
    values: dict[str, int]
    legal: bool
    """If not, they are those that came nearest."""
    decided: frozenset[Check] | None = None
    """If some values are mere stand-ins: the checks whose verdict is sound all the same."""


@dataclass(frozen=True)
class Proof:
    """A case with its open parameters chosen, and how it fared."""

    case: Case
    chosen: Chosen
    trial: Trial
    outcome: Outcome

    def shown(self, index: int) -> dict[str, Any]:
        """A point, in the user's terms."""
        point, problem = self.trial.grid.at(index), self.case.problem
        shape = {name: point.get(name, value) for name, value in problem.shape.items()}
        params = (p for p in problem.kernel.params if not p.follows or p.name in problem.pins)
        return {**shape, **{param.name: param.show(point[param.name]) for param in params}}


@lru_cache(maxsize=128)
def _usage(kernel: Kernel) -> tuple[Expr, ...]:
    return tuple(map(kernel.used, kernel.memories))


def prove_case(case: Case, chosen: Chosen, saved: Mapping[str, Given]) -> Proof:
    """Apply every check to every point. `saved` is what a plan file says follows from them."""
    kernel, grid = case.problem.kernel, case.grid.fixing(chosen.values)
    checks = all_checks(kernel, case.problem.reserve)
    sure = chosen.decided
    checks += tuple(saved_checks(kernel, saved, chosen.values))
    if sure is not None:
        checks = tuple(c for c in checks if c in sure or c.holds.names.isdisjoint(chosen.values))
    outcome = sweep(grid, checks, _usage(kernel))
    proof = Proof(case, chosen, Trial(grid, checks, outcome.failures, kernel.handed), outcome)
    for check in checks:
        if check.subject == UNDEFINED and check in outcome.failures:
            index = outcome.failures[check].first
            breach = check.explain(grid.at(index))
            point = [f"{n}={v}" for n, v in proof.shown(index).items() if n in check.holds.names]
            where = f" at {' '.join(point)}" if point else ""
            raise InputError(f"{check.place}: {breach.message}{where}. Fix: {breach.fix}.")
    return proof


def summary(file: str, proofs: Sequence[Proof]) -> Checked:
    chip = proofs[0].case.problem.chip
    used: dict[str, int] = {}
    notes = []
    for proof in proofs:
        kernel = proof.case.problem.kernel
        for memory, peak in zip(kernel.memories, proof.outcome.peaks, strict=True):
            used[memory] = max(used.get(memory, 0), peak.value or 0)
        if proof.case.problem.operator.file:
            notes += [text.format() for _, text in kernel.notes]
        if proof.chosen.values:
            shown = proof.shown(0)
            left = " ".join(f"{n}={shown[n]}" for n in proof.case.open_params if n in shown)
            how = "checked with" if proof.chosen.legal else "nothing passes, and the nearest is"
            notes += [f"the file leaves parameters open: {how} {left}"] * bool(left)
    return Checked(
        file,
        chip.name,
        points=sum(proof.trial.grid.size for proof in proofs),
        failing_points=sum(proof.outcome.failing for proof in proofs),
        memory={m: {"used": n, "capacity": chip.memories[m].capacity} for m, n in used.items()},
        notes=list(dict.fromkeys(notes)),
    )


def findings(file: str, proofs: Sequence[Proof], about: str = "") -> list[Finding]:
    """Each check that fails and whose subject starts with `about`: once, and errors first."""
    failed: dict[object, list[tuple[Proof, Check]]] = {}
    for proof in proofs:
        for check in proof.trial.checks:
            if check in proof.outcome.failures and check.subject.startswith(about):
                group = failed.setdefault(check.key, [])
                group += [(proof, check)] * (not group or group[-1][0] is not proof)
    groups = sorted(failed.values(), key=lambda group: group[0][1].severity)
    return [_finding(file, group, proofs, n < FIXED_FINDINGS) for n, group in enumerate(groups)]


def _finding(
    file: str, group: list[tuple[Proof, Check]], proofs: Sequence[Proof], with_fix: bool
) -> Finding:
    proof, check = group[0]
    first = proof.outcome.failures[check].first
    point = proof.trial.grid.at(first)
    breach = check.explain(point)
    names = _adjustable(proof.case, check)
    fixes: list[tuple[str, str]] = []
    if with_fix and check.rule != "unchecked" and not check.subject.startswith(SAVED):
        trials = [each.trial for each in proofs if each.trial.grid.ranges.keys() >= set(names)]
        own = remedy(check.key, trials) if check.remedy else None
        fixes = [("", own)] if own else _find_offers(proof, check, trials, names)
        weak = check.remedy or all(" = " in text for _, text in fixes)
        if (weak or check.rule == "unresolved") and not own and not breach.vague:
            fixes.insert(0, ("", breach.fix))
    blamed = [name for name, _ in fixes] + names
    places = [check.place, *(buffer.place for buffer in breach.buffers)]
    places += [proof.case.places.get(name, "") for name in blamed]
    named = (node for node in walk([check.holds]) if node.op == "let")
    finding = Finding(
        check.rule,
        check.severity,
        *line_of(next(filter(None, places), file)),
        breach.message,
        fix="; or ".join(text for _, text in fixes) or breach.fix,
        checked=file,
        chip=proof.case.problem.chip.name,
        values=proof.shown(first),
        derived={node.value: int(node.at(point)) for node in list(named)[-SHOWN_VALUES:]},
        points=sum(each.trial.grid.size for each in proofs),
        failing_points=sum(each.outcome.failures[failed].count for each, failed in group),
        buffers=list(_buffers(breach.buffers, point)),
    )
    if check.excess is None or (excess := check.excess.at(point)) <= 0:
        return finding
    peaks = ((each.outcome.failures[failed].worst, each) for each, failed in group)
    peak, there = max(peaks, key=lambda pair: pair[0].value or 0)
    worst = {"values": there.shown(peak.index), "excess": peak.value}
    return replace(finding, excess=excess, worst=worst if peak.value != excess else None)


def _find_offers(
    proof: Proof, check: Check, trials: list[Trial], names: list[str]
) -> list[tuple[str, str]]:
    """Where a file computes values for its source, those are changed, and not the served shape."""
    nodes = set(walk([check.holds]))
    handed = {name: value for name, value in proof.trial.handed.items() if value in nodes}
    caps = [(name, text) for name in handed if (text := offer_cap(check, trials, name))]
    served = {name for value in handed.values() for name in value.names}
    served -= proof.case.problem.pins.keys()
    return [*caps, *offers(check, trials, [name for name in names if name not in served])]


def _find_sizes(check: Check) -> set[str]:
    """The variables of a check, without those that only pick a case by being equal to something."""
    names: set[str] = set()
    waiting, seen = [check.holds if check.excess is None else check.excess], set[Expr]()
    while waiting:
        node = waiting.pop()
        is_flag_test = check.excess is not None and node.op in ("==", "!=")
        if node.op == "var":
            names.add(node.value)
        elif node not in seen and not (is_flag_test and _is_plain(node.args[0])):
            seen.add(node)
            waiting += node.args
    return names - {"tiling_key"}


def _is_plain(node: Expr) -> bool:
    """Whether it is a variable, under any names and conversions."""
    while node.op in ("let", "shown"):
        node = node.args[0]
    return node.op == "var"


def _adjustable(case: Case, check: Check) -> list[str]:
    """What a fix may change. An operator's shape is changed only if its tiling plays no part."""
    problem, grid = case.problem, case.grid
    involved = _find_sizes(check) if problem.operator.file else check.holds.names
    names = [name for name in grid.ranges if grid.reach(name) & involved]
    labelled = {param.name for param in problem.kernel.params if param.labels}
    pins = [name for name in names if name in problem.pins and name not in labelled]
    sizes = [name for name in names if name not in problem.pins]
    swept = [name for name in sizes if len(grid.ranges[name]) > 1]
    if problem.operator.file:
        return [*pins, *(name for name in sizes if name not in swept), *swept]
    return [*pins, *swept] if pins else sizes


def _buffers(buffers: Iterable[Buffer], point: Mapping[str, int]) -> Iterable[dict[str, Any]]:
    for buffer in buffers:
        sizes = {"bytes": buffer.bytes.at(point), "count": buffer.count.at(point)}
        yield {"name": buffer.name, **sizes, "formula": buffer.formula}
