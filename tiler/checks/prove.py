"""Checks a kernel at every point that it serves, and puts what fails into words."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from tiler.checks.bounds import view_checks
from tiler.checks.fixes import SetValue, Trial, find_cap, find_remedy, find_values
from tiler.checks.rules import all_checks
from tiler.checks.saved import check_saved
from tiler.checks.sweep import Outcome, sweep
from tiler.checks.verdict import Checked, Finding
from tiler.ir.check import Breach, Check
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
    """Whether the values pass at every point. If none do, these came nearest."""
    decided: frozenset[Check] | None = None
    """If the search stopped before it had chosen every value: the checks that it could make."""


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
def _list_usage(kernel: Kernel) -> tuple[Expr, ...]:
    return tuple(map(kernel.used, kernel.memories))


def prove_case(case: Case, chosen: Chosen, saved: Mapping[str, Given]) -> Proof:
    """Apply every check to every point. `saved` is what a plan file says follows from them."""
    kernel, grid = case.problem.kernel, case.grid.fixing(chosen.values)
    checks = all_checks(kernel, case.problem.reserve)
    sure = chosen.decided
    checks += tuple(check_saved(kernel, saved, chosen.values))
    if sure is not None:
        checks = tuple(c for c in checks if c in sure or c.holds.names.isdisjoint(chosen.values))
    if not case.problem.operator.file:  # a kernel file has these among its own checks
        checks += view_checks(kernel)
    outcome = sweep(grid, checks, _list_usage(kernel))
    proof = Proof(case, chosen, Trial(grid, checks, outcome.failures, kernel.handed), outcome)
    for check in checks:
        if check.topic == "undefined" and check in outcome.failures:
            index = outcome.failures[check].first
            breach = check.explain(grid.at(index))
            point = [f"{n}={v}" for n, v in proof.shown(index).items() if n in check.holds.names]
            where = f" at {' '.join(point)}" if point else ""
            raise InputError(f"{check.place}: {breach.message}{where}. Fix: {breach.fix}.")
    return proof


def summarise(file: str, proofs: Sequence[Proof]) -> Checked:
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
            if left:
                notes.append(f"the file leaves parameters open: {how} {left}")
    return Checked(
        file,
        chip.name,
        points=sum(proof.trial.grid.size for proof in proofs),
        failing_points=sum(proof.outcome.failing for proof in proofs),
        memory={m: {"used": n, "capacity": chip.memories[m].capacity} for m, n in used.items()},
        notes=list(dict.fromkeys(notes)),
    )


def list_findings(
    file: str, proofs: Sequence[Proof], wanted: Callable[[Check], bool] = lambda _: True
) -> list[Finding]:
    """One finding for each check that fails in any of the proofs, with errors first."""
    failed: dict[object, dict[int, tuple[Proof, Check]]] = {}
    for number, proof in enumerate(proofs):
        for check in proof.trial.checks:
            if check in proof.outcome.failures and wanted(check):
                failed.setdefault(check.key, {}).setdefault(number, (proof, check))
    groups = [list(group.values()) for group in failed.values()]
    groups.sort(key=lambda group: group[0][1].severity)
    return [
        _make_finding(file, group, proofs, search_fixes=number < FIXED_FINDINGS)
        for number, group in enumerate(groups)
    ]


def _make_finding(
    file: str, group: list[tuple[Proof, Check]], proofs: Sequence[Proof], search_fixes: bool
) -> Finding:
    """`group` is one check, with each proof in which it fails."""
    proof, check = group[0]
    first = proof.outcome.failures[check].first
    point = proof.trial.grid.at(first)
    breach = check.explain(point)
    names = _list_adjustable(proof.case, check)
    fixes: Sequence[SetValue | str] = [breach.fix]
    if search_fixes and check.rule != "unchecked" and check.topic != "saved":
        trials = [each.trial for each in proofs if each.trial.grid.ranges.keys() >= set(names)]
        fixes = _find_fixes(proof, check, breach, trials, names)
    blamed = [fix.name for fix in fixes if isinstance(fix, SetValue)] + names
    places = [check.place, *(buffer.place for buffer in breach.buffers)]
    places += [proof.case.places.get(name, "") for name in blamed]
    named = (node for node in walk([check.holds]) if node.op == "let")
    finding = Finding(
        check.rule,
        check.severity,
        *line_of(next(filter(None, places), file)),
        breach.message,
        fix="; or ".join(map(str, fixes)),
        checked=file,
        chip=proof.case.problem.chip.name,
        values=proof.shown(first),
        derived={node.value: int(node.at(point)) for node in list(named)[-SHOWN_VALUES:]},
        points=sum(each.trial.grid.size for each in proofs),
        failing_points=sum(each.outcome.failures[failed].count for each, failed in group),
        buffers=list(_describe_buffers(breach.buffers, point)),
        headline=breach.headline,
    )
    if check.excess is None or (excess := check.excess.at(point)) <= 0:
        return finding
    peaks = ((each.outcome.failures[failed].worst, each) for each, failed in group)
    peak, there = max(peaks, key=lambda pair: pair[0].value or 0)
    worst = {"values": there.shown(peak.index), "excess": peak.value}
    return replace(finding, excess=excess, worst=worst if peak.value != excess else None)


def _find_fixes(
    proof: Proof, check: Check, breach: Breach, trials: list[Trial], names: list[str]
) -> Sequence[SetValue | str]:
    """The check's own remedy if it works. Else values that were tried, and the rule's advice
    unless a bound says it better."""
    if check.remedy and (remedy := find_remedy(check.key, trials)):
        return [remedy]
    # Where a file computes values for its source, those are changed, and not the served shape.
    nodes = set(walk([check.holds]))
    handed = {name: value for name, value in proof.trial.handed.items() if value in nodes}
    served = {name for value in handed.values() for name in value.names}
    served -= proof.case.problem.pins.keys()
    values = [cap for name in handed if (cap := find_cap(check, trials, name))]
    values += find_values(check, trials, [name for name in names if name not in served])

    has_bound = any(value.is_bound for value in values)
    needs_advice = check.remedy or check.rule == "unresolved" or not has_bound
    if not values or (needs_advice and not breach.vague):
        return [breach.fix, *values]
    return values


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


def _list_adjustable(case: Case, check: Check) -> list[str]:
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


def _describe_buffers(
    buffers: Iterable[Buffer], point: Mapping[str, int]
) -> Iterable[dict[str, Any]]:
    for buffer in buffers:
        sizes = {"bytes": buffer.bytes.at(point), "count": buffer.count.at(point)}
        yield {"name": buffer.name, **sizes, "formula": buffer.formula}
