"""Plans whose description has one fault put into it."""

from dataclasses import replace

from tiler.ir.expr import align_down
from tiler.ir.program import Tensor
from tiler.ir.steps import Move, Op, Repeat, Vector

SWAPS = {
    **{"add": "sub", "sub": "add", "mul": "add", "div": "mul", "max": "min", "exp": "copy"},
    **{"adds": "subs", "subs": "adds", "muls": "adds", "ln": "exp", "sqrt": "copy"},
    **{"row_sum": "row_max", "scan_sum": "scan_max"},
}


def with_kernel(plan, kernel):
    problem = replace(plan.basis.problem, kernel=kernel)
    return replace(plan, basis=replace(plan.basis, problem=problem))


def shift_offset(node):
    """One element along, at the end that is in a tensor."""
    for end in ("source", "target") if isinstance(node, Move) else ():
        view = getattr(node, end)
        if isinstance(view.place, Tensor):
            start = (*view.start[:-1], view.start[-1] + 1)
            yield replace(node, **{end: replace(view, start=start)})


def swap_opcode(node):
    for at, op in enumerate(node.ops if isinstance(node, Vector) else ()):
        if isinstance(op, Op) and op.opcode in SWAPS:
            swapped = Op(SWAPS[op.opcode], op.target, *op.operands)
            yield replace(node, ops=(*node.ops[:at], swapped, *node.ops[at + 1 :]))


def drop_tail(node):
    """The last iteration is left out."""
    if isinstance(node, Repeat):
        yield replace(node, extent=align_down(node.extent - 1, node.tile))


def _change_one(body, change):
    for at, node in enumerate(body):
        changed = list(change(node))
        if isinstance(node, Repeat):
            for part in ("body", "late"):
                inner = _change_one(getattr(node, part), change)
                changed += (replace(node, **{part: each}) for each in inner)
        yield from ([*body[:at], each, *body[at + 1 :]] for each in changed)


def list_mutants(plan, change):
    """One for each place in the phases that run where that change can be made."""
    kernel, values = plan.basis.problem.kernel, plan.basis.values
    return [
        with_kernel(plan, replace(kernel, phases=phases))
        for phase in kernel.phases
        if phase.when.at(values)
        for program in _change_one(phase.program, change)
        for phases in [[replace(p, program=program) if p is phase else p for p in kernel.phases]]
    ]
