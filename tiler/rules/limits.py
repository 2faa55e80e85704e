"""Do the parameters, instructions and TilingData fields stay within what can be encoded?"""

from collections.abc import Iterator

from tiler.model.expr import Expr, as_expr, var
from tiler.model.kernel import LARGEST_PARAM, Kernel, Param, Requirement
from tiler.model.program import Compute, Copy, Mmad, Step
from tiler.rules.check import Check, Values

INTEGER_RANGES = {
    f"{sign}int{bits}_t": (0, (1 << bits) - 1) if sign else (-(1 << bits - 1), (1 << bits - 1) - 1)
    for sign in ("", "u")
    for bits in (8, 16, 32, 64)
}


def alignment(kernel: Kernel) -> Iterator[Check]:
    """Tiles come in whole 32 B blocks, fractals or registers. Rounding up would hide a fault."""

    def aligned(param: Param) -> Check:
        def explain(values: Values) -> tuple[str, str, str]:
            value, step = values[param.name], param.step
            near = [str(n) for n in (value // step * step, (value // step + 1) * step) if n]
            message = f"{param.name} {value} is not a multiple of {step}"
            return message, f"use {' or '.join(near)}", message

        return Check("alignment", (var(param.name) % param.step).eq(0), explain)

    return (aligned(param) for param in kernel.params if param.step > 1)


def limit(kernel: Kernel) -> Iterator[Check]:
    """An instruction's counts wrap around past their width, and a queue has only so many slots."""
    for param in kernel.params:
        if param.most < LARGEST_PARAM and not param.labels:
            yield _at_most("limit", param.name, var(param.name), param.most)
    for phase in kernel.phases:
        for step, largest in phase.steps():
            for what, count, most in _counts(step, kernel):
                yield _at_most("limit", what, count.given(largest), most, phase.when)


def _counts(step: Step, kernel: Kernel) -> Iterator[tuple[str, Expr, int]]:
    limits = kernel.chip.limits
    if isinstance(step, Mmad):
        for side in "mnk":
            yield f"an Mmad's {side}", getattr(step, side), limits.mmad_side
    elif isinstance(step, Compute):
        for rows in dict.fromkeys(instruction.rows for instruction in step.instructions):
            yield "a vector instruction's repeat count", as_expr(rows), limits.repeats
    elif isinstance(step, Copy) and "l1" not in step.route:  # a longer load into L1 is cut up
        yield "a copy's row count", step.rows, limits.copy_rows


def block_dim(kernel: Kernel) -> Iterator[Check]:
    yield _at_most("block-dim", "the block dim", kernel.block_dim, kernel.chip.limits.block_dim)


def field_range(kernel: Kernel) -> Iterator[Check]:
    """A value too large for its TilingData field reaches the kernel cut short."""
    for field in kernel.fields:
        most = INTEGER_RANGES[field.type][1]
        yield _at_most("field-range", f"the {field.type} field {field.name}", field.value, most)


def require(kernel: Kernel) -> Iterator[Check]:
    """The description's own conditions."""

    def required(rule: Requirement) -> Check:
        def explain(values: Values) -> tuple[str, str, str]:
            message = rule.message.format_map(values)
            return message, rule.fix.format_map(values), message

        return Check("require", rule.holds, explain, rule.severity)

    return map(required, kernel.requirements)


def _at_most(rule: str, what: str, value: Expr, most: int, when: Expr | None = None) -> Check:
    def explain(values: Values) -> tuple[str, str, str]:
        message = f"{what} is {value.at(values):,}, but may be at most {most:,}"
        return message, f"lower {' or '.join(sorted(value.names))}", message

    return Check(rule, value <= most if when is None else (value <= most) | ~when, explain)
