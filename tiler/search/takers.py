"""Which public kernel can run a plan's tiling, or what the best that one can run would cost."""

from collections.abc import Iterator

from tiler.ir.errors import TilerError
from tiler.ir.plan import Plan, Taker
from tiler.search.narrow import narrow_to_form
from tiler.search.solve import TIE, solve_rival


def find_taker(plan: Plan) -> Taker | None:
    """None if the kernel is the user's to write. A pinned value is kept."""
    problem = plan.basis.problem
    if plan.time_us is None or problem.operator.file or problem.chip.gpu:
        return None
    if problem.kernel.drop_in and _is_drop_in(plan):
        return Taker(f"the vendor's {problem.kernel.drop_in}", "struct", plan.tiling, plan.time_us)
    best = None
    for taker in _list_takers(plan):
        if taker.tiling == plan.tiling:
            return taker
        if best is None or taker.time_us < best.time_us * (1 - TIE):
            best = taker
    return best


def _is_drop_in(plan: Plan) -> bool:
    problem = plan.basis.problem
    if problem.operator.drop_in is None:
        return False
    drop_in = problem.operator.drop_in(problem)
    return bool(drop_in.claim) and all(n.at(plan.basis.values) for n in drop_in.needs.values())


def _list_takers(plan: Plan) -> Iterator[Taker]:
    problem, values = plan.basis.problem, plan.basis.values
    for name, describe_form in problem.operator.forms.items():
        try:
            form = describe_form(problem)
            held = narrow_to_form(problem, form)
            held.check_shape()
            rules = (*form.needs.values(), *(check.holds for check in held.kernel.checks))
            best = plan if all(rule.at(values) for rule in rules) else solve_rival(held)
        except TilerError:
            continue
        yield Taker(form.library, name, best.tiling, best.time_us)
