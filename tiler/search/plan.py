"""Where planning starts: the fastest tiling or, where there is nothing to time, the largest."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from tiler.checks.saved import check_saved
from tiler.inputs.request import Request
from tiler.ir.check import breaches
from tiler.ir.errors import NoTilingError
from tiler.ir.plan import Plan
from tiler.ir.words import duration
from tiler.search.solve import solve
from tiler.search.space import NothingFitsError
from tiler.sim.simulator import Simulator


@contextmanager
def _pause_collector() -> Iterator[None]:
    """A new kernel is tens of thousands of objects that all stay. Looking for garbage among them,
    again and again while they are made, can take as long as the search."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_pause_collector()
def find_plan(request: Request) -> Plan:
    """Raises InputError for unsound input, and NoTilingError if nothing fits."""
    if not request.operator.timed:
        from tiler.search.largest import plan_largest

        return plan_largest(request)
    problem = request.problem()
    try:
        plan = solve(problem)
    except NothingFitsError as error:
        if not problem.pins:
            raise
        from tiler.search.choose import prove
        from tiler.search.largest import explain_refusal

        proofs = prove(replace(request, derived={}), problem.chip)
        failing = any(proof.outcome.failing for proof in proofs)
        raise NoTilingError(explain_refusal(request, proofs) if failing else str(error)) from None
    if stale := breaches(check_saved(problem.kernel, request.derived), plan.basis.values):
        message = stale[0][1].message
        if len(stale) > 1:
            message += f", and {len(stale) - 1} more differ"
        warning = {"rule": "require", "message": message, "fix": "save the plan again with -o"}
        plan = replace(plan, warnings=[*plan.warnings, warning])
    return _add_variations(_add_savings(plan))


def _add_savings(plan: Plan) -> Plan:
    """Say what a fused operator saves over separate kernels, each at its best tiling."""
    problem = plan.basis.problem
    parts = problem.operator.unfused(problem.shape) if problem.operator.unfused else []
    if len(parts) < 2:
        return plan
    separate = []
    for operator, shape in parts:
        kernel = operator.kernel(problem.chip, shape, operator.policies[0])
        separate.append(
            solve(replace(problem, operator=operator, kernel=kernel, shape=shape, pins={}))
        )
    us = sum(each.time_us for each in separate)
    moved, own = sum(map(_count_traffic, separate)), _count_traffic(plan)
    figures = {"separate_us": us, "saved_us": us - plan.time_us}
    figures |= {"separate_bytes": moved, "saved_bytes": moved - own}
    note = (
        f"fused: {len(parts)} separate kernels are predicted to take {duration(us)} and move "
        f"{moved:,} B. This saves {1 - plan.time_us / us:.0%} of the time and "
        f"{1 - own / moved:.0%} of the traffic"
    )
    return replace(plan, figures={**plan.figures, **figures}, notes=[*plan.notes, note])


def _add_variations(plan: Plan) -> Plan:
    """Say how long the plan's tiling takes on other data that the same launch could meet."""
    problem = plan.basis.problem
    operator = problem.operator
    for figure, shape, words in operator.vary(problem.shape) if operator.vary else ():
        kernel = operator.kernel(problem.chip, shape, problem.policy)
        us = Simulator(kernel, problem.sizes, problem.cache).time(plan.basis.values).us
        note = (
            f"{words}, this tiling is predicted to take {duration(us)} "
            f"({us / plan.time_us - 1:+.0%})"
        )
        plan = replace(plan, figures={**plan.figures, figure: us}, notes=[*plan.notes, note])
    return plan


def _count_traffic(plan: Plan) -> int:
    return round(float(plan.gbps * plan.time_us * 1e3))
