"""The plan for a request: the fastest tiling or, where there is nothing to time, the largest."""

from dataclasses import replace

from tiler.model.check import breaches
from tiler.model.errors import NoTilingError
from tiler.model.plan import Plan
from tiler.readers.request import Request
from tiler.rules.saved import saved_checks
from tiler.search.planner import solve
from tiler.search.space import NothingFitsError


def best_plan(request: Request) -> Plan:
    if not request.operator.timed:
        from tiler.proof.largest import largest_plan

        return largest_plan(request)
    problem = request.problem()
    try:
        plan = solve(problem)
    except NothingFitsError as error:
        if not problem.pins:
            raise
        from tiler.proof.largest import refusal
        from tiler.proof.prove import prove

        proofs = prove(replace(request, derived={}), problem.chip)
        failing = any(proof.outcome.failing for proof in proofs)
        raise NoTilingError(refusal(request, proofs) if failing else str(error)) from None
    if stale := breaches(saved_checks(problem.kernel, request.derived), plan._values):
        message = stale[0][1].message + f", and {len(stale) - 1} more differ" * (len(stale) > 1)
        warning = {"rule": "require", "message": message, "fix": "save the plan again with -o"}
        plan = replace(plan, warnings=[*plan.warnings, warning])
    return plan
