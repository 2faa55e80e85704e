"""Plans a kernel file that has no steps to time: the largest values that pass every rule."""

from collections.abc import Sequence
from dataclasses import replace

from tiler.checks.prove import Proof, list_findings
from tiler.inputs.request import Request
from tiler.ir.errors import InputError, NoTilingError
from tiler.ir.plan import Plan
from tiler.search.choose import prove
from tiler.search.solve import make_plan
from tiler.search.space import state_refusal


def plan_largest(request: Request) -> Plan:
    file, chip = request.operator.file, request.one_chip()
    proofs = prove(replace(request, derived={}), chip)
    kernel = proofs[0].case.problem.kernel
    if proofs[0].chosen.values and not kernel.goals:
        raise InputError(
            f"{file}:1: the file has free parameters, but does not say what makes them good. "
            f"Add a line such as `maximize: {' * '.join(param.name for param in kernel.params)}`."
        )
    if any(
        len(proof.case.grid.ranges[pin]) > 1 for proof in proofs for pin in proof.case.problem.pins
    ):
        raise InputError("a plan has one value for each free parameter. Pin just one.")
    failed = [check for proof in proofs for check in proof.outcome.failures]
    unsafe = any(check.rule == "reserved" for check in failed) and not request.tiling
    if any(check.severity == "error" for check in failed) or (unsafe and proofs[0].chosen.values):
        raise NoTilingError(explain_refusal(request, proofs))

    _, index, proof = max(
        (
            ((peak.value or 0) / chip.memories[memory].capacity, peak.index, proof)
            for proof in proofs
            for memory, peak in zip(kernel.memories, proof.outcome.peaks, strict=True)
        ),
        key=lambda fullness: fullness[:2],
    )
    point = proof.trial.grid.at(index)
    problem = proof.case.at(point)
    plan = make_plan(problem, {param.name: point[param.name] for param in kernel.params}, None)
    points = sum(each.trial.grid.size for each in proofs)
    if points == 1:
        return plan
    ends = [each.shown(at) for each in proofs for at in (0, each.trial.grid.size - 1)]
    served = frozenset(name for name in plan.shape if len({end[name] for end in ends}) > 1)
    note = f"serves {points:,} points: all were checked, and the one shown is the fullest"
    return replace(plan, notes=[*plan.notes, note], basis=replace(plan.basis, served=served))


def explain_refusal(request: Request, proofs: Sequence[Proof]) -> str:
    """Why no plan exists, with the nearest values that would give one."""
    problem, shown = proofs[0].case.problem, proofs[0].shown(0)
    head = state_refusal(problem, {name: shown[name] for name in problem.pins})
    if request.file and any(pin.place for pin in request.tiling):
        head += f", as {request.file} has it"
    head += "."
    if proofs[0].chosen.values:
        head += " Even at the nearest choice of the rest:"
    lines = [head]
    for found in list_findings("", proofs):
        if found.severity == "error" or not any(proof.outcome.failing for proof in proofs):
            place = f"{found.file}:{found.line}: " if found.file else ""
            point = " ".join(f"{name}={value}" for name, value in found.values.items())
            at = f", at {point}" if point and request.operator.file else ""
            lines.append(f"  {place}{found.rule}: {found.message}{at}. Fix: {found.fix}.")
    return "\n".join(lines)
