"""Do the parameters, instructions and TilingData fields stay within what can be encoded?"""

from collections.abc import Iterator
from dataclasses import replace

from tiler.ir.check import Breach, Check, Values
from tiler.ir.chip import MEMORIES
from tiler.ir.expr import Expr, Value, as_expr, maximum, total, var
from tiler.ir.fields import leaves
from tiler.ir.kernel import LARGEST_PARAM, Kernel, Requirement
from tiler.ir.program import Buffer, Compute, Copy, Mmad, Step

LARGEST_FLOAT = (1 << 128) - (1 << 104)
FIELD_RANGES = {
    **{f"int{bits}_t": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": (0, 2**bits - 1) for bits in (8, 16, 32, 64)},
    "bool": (0, 1),
    "float": (-LARGEST_FLOAT, LARGEST_FLOAT),
}
SHARED_EVENTS = (("A1", "B1", "C1"), ("A2", "B2", "C2"))
"""Event ids belong to a pair of pipes, so the queues at these positions draw on the same ones."""


def check_alignment(kernel: Kernel) -> Iterator[Check]:
    """Tiles come in whole 32 B blocks, fractals or registers. Rounding up would hide a fault."""
    return (multiple(p.name, var(p.name), p.step) for p in kernel.params if p.step > 1)


def check_limits(kernel: Kernel) -> Iterator[Check]:
    """An instruction's counts wrap around past their width, and a queue has only so many slots."""
    for param in kernel.params:
        if param.most < LARGEST_PARAM and not param.labels:
            yield within("limit", param.name, var(param.name), None, param.most)
    for phase in kernel.phases:
        for step, largest in phase.steps():
            for what, count, most in _list_counts(step, kernel):
                yield only_if(phase.when, within("limit", what, count.given(largest), None, most))


def _list_counts(step: Step, kernel: Kernel) -> Iterator[tuple[str, Expr, int]]:
    limits = kernel.chip.limits
    if isinstance(step, Mmad):
        for side in "mnk":
            yield f"an Mmad's {side}", getattr(step, side), limits.mmad_side
    elif isinstance(step, Compute):
        for rows in dict.fromkeys(instruction.rows for instruction in step.instructions):
            yield "a vector instruction's repeat count", as_expr(rows), limits.repeats
    elif isinstance(step, Copy) and "l1" not in step.route:  # a longer load into L1 is cut up
        yield "a copy's row count", step.rows, limits.copy_rows


def check_buffer_count(kernel: Kernel) -> Iterator[Check]:
    """A TPipe has a table of so many buffers. Queue buffers in use also take event ids, of which
    there are few; but those can be given back, so too many is only a warning."""
    limits = kernel.chip.limits

    def count_slots(memories: tuple[str, ...], queues: tuple[str, ...] = ()) -> tuple[Expr, str]:
        def counts(buffer: Buffer) -> bool:
            return buffer.queue in queues if queues else buffer.offset is None

        lifetimes = [list(filter(counts, each)) for each in kernel.lifetimes(*memories).values()]
        most = maximum(*(total(buffer.count for buffer in buffers) for buffers in lifetimes))
        return most, next((buffers[-1].place for buffers in lifetimes if buffers), "")

    cube_side = tuple(memory for memory in MEMORIES if memory != "ub")
    for memories in (("ub",), cube_side) if kernel.chip.split else (MEMORIES,):
        count, place = count_slots(memories)
        fix = "merge buffers, and cut views out of the larger one"
        what = f"the number of buffers{' in UB' if memories == ('ub',) else ''}"
        yield within("limit", what, count, None, limits.buffers, place, fix)
    used = list(dict.fromkeys(buffer.queue for buffer in kernel.buffers if buffer.queue))
    groups = (next((g for g in SHARED_EVENTS if queue in g), (queue,)) for queue in used)
    for group in dict.fromkeys(groups):
        count, place = count_slots(MEMORIES, group)
        fix = "merge queues, or call FreeAllEvent() so that fewer are in use at once"
        what = f"the number of queue buffers at {' and '.join(q for q in group if q in used)}"
        check = within("limit", what, count, None, limits.queue_buffers, place, fix)
        yield replace(check, severity="warning")


def check_block_dim(kernel: Kernel) -> Iterator[Check]:
    most, place = kernel.chip.limits.block_dim, kernel.block_dim_place
    fix = "launch one block for each core, and loop over the work inside it"
    yield within("block-dim", "the block dim", kernel.block_dim, 1, most, place, fix)


def check_field_ranges(kernel: Kernel) -> Iterator[Check]:
    """A value too large for its TilingData field reaches the kernel cut short."""
    for field in leaves(kernel.fields):
        what = f"the {field.type} field {field.name}"
        fix = "use a wider type" if field.place else ""  # only a user's own field has a place
        least, most = FIELD_RANGES[field.type]
        yield within("field-range", what, field.value, least, most, field.place, fix)


def check_requirements(kernel: Kernel) -> Iterator[Check]:
    """An operator's own conditions."""

    def make_check(rule: Requirement) -> Check:
        def explain(values: Values) -> Breach:
            return Breach(rule.message.format_map(values), rule.fix.format_map(values))

        return Check("require", rule.message, rule.holds, explain, severity=rule.severity)

    return map(make_check, kernel.requirements)


def within(
    rule: str,
    what: str,
    value: Expr,
    least: int | None,
    most: int | None,
    place: str = "",
    fix: str = "",
) -> Check:
    """The check that `value` is from `least` to `most`. `fix` is for a value that is too large."""

    def explain(values: Values) -> Breach:
        number = value.at(values)
        names = " or ".join(sorted(value.names)) or "it"
        if least is not None and number < least:
            return Breach(
                f"{what} is {number:,}, but must be at least {least:,}",
                f"change {names}",
                vague=True,
            )
        return Breach(
            f"{what} is {number:,}, but may be at most {most:,}",
            fix or f"lower {names}",
            vague=not fix,
        )

    holds = as_expr(least is None or value >= least) & (most is None or value <= most)
    return Check(rule, what, holds, explain, place, excess=None if most is None else value - most)


def multiple(what: str, value: Expr, step: Value, place: str = "", why: str = "") -> Check:
    """The check that `value` is a multiple of `step`. `why` ends its message."""

    def explain(values: Values) -> Breach:
        number, unit = value.at(values), as_expr(step).at(values)
        near = [str(n) for n in (number // unit * unit, (number // unit + 1) * unit) if n]
        message = f"{what} {number} is not a multiple of {unit}"
        return Breach(message + why, f"use {' or '.join(near)}", message)

    return Check("alignment", what, (value % step).eq(0), explain, place)


def only_if(when: Expr, check: Check) -> Check:
    return replace(check, holds=check.holds | ~when)
