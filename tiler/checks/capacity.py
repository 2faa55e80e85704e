"""Do the buffers fit each memory?"""

from collections.abc import Iterator
from itertools import combinations

from tiler.ir.check import Breach, Check, Severity, Values
from tiler.ir.expr import Expr, as_expr
from tiler.ir.kernel import Kernel, allocated, extent
from tiler.ir.program import Buffer

NAMED_BUFFERS = 12
_TITLES = {"bias": "bias table", "fb": "FixPipe buffer", "registers": "registers"}


def memory_title(memory: str) -> str:
    return _TITLES.get(memory, memory.upper())


def safe_limit(kernel: Kernel, memory: str, reserve: int | None) -> Expr:
    """The bytes that a plan may use without a `reserved` finding."""
    limits = kernel.chip.memories[memory]
    if memory == "ub" and reserve is not None:
        return as_expr(limits.capacity - reserve)
    if memory in kernel.reserves:
        return limits.capacity - kernel.reserves[memory]
    if memory == "ub":
        return as_expr(min(limits.safe, limits.capacity - kernel.held_back))
    # The rest of L1 carries messages between cube and vector: without those it may be filled.
    exchanges = any(len(phase.units) == 2 for phase in kernel.phases)
    exchanges |= not kernel.phases and "ub" in kernel.memories
    return as_expr(limits.safe if exchanges else limits.capacity)


def check_overflow(kernel: Kernel) -> Iterator[Check]:
    """Past a memory's capacity, a kernel faults or computes wrong numbers."""
    for memory in kernel.memories:
        capacity = kernel.chip.memories[memory].capacity
        yield _check_fit(kernel, memory, "overflow", as_expr(capacity), "error")


def check_reserved(kernel: Kernel, reserve: int | None) -> Iterator[Check]:
    """Between the safe limit and the capacity, it works only if no library call needs the rest.

    That is a warning, unless the kernel itself says that the rest is needed.
    """
    for memory in kernel.memories:
        limit = safe_limit(kernel, memory, reserve)
        if limit.op != "const" or limit.value < kernel.chip.memories[memory].capacity:
            severity: Severity = "error" if memory in kernel.reserves else "warning"
            yield _check_fit(kernel, memory, "reserved", limit, severity)


def find_fullest(kernel: Kernel, memory: str, values: Values) -> tuple[str, list[Buffer]]:
    """The lifetime that needs most of a memory, and its buffers."""
    lifetime, buffers = max(kernel.lifetimes(memory).items(), key=lambda e: extent(e[1]).at(values))
    return lifetime, [buffer for buffer in buffers if buffer.count.at(values)]


def _check_fit(kernel: Kernel, memory: str, rule: str, limit: Expr, severity: Severity) -> Check:
    used, capacity = kernel.used(memory), kernel.chip.memories[memory].capacity
    title = memory_title(memory)

    def explain(values: Values) -> Breach:
        need, most = used.at(values), limit.at(values)
        if rule == "overflow":
            passed, verb = f"its capacity of {most:,} B", "overflows"
        else:
            kind = "usable" if severity == "error" else "safe"
            passed, verb = f"the {kind} {most:,} of its {capacity:,} B", "passes the safe limit of"
        lifetime, buffers = find_fullest(kernel, memory, values)
        buffers.sort(key=lambda buffer: -extent([buffer]).at(values))
        when = f" in phase {lifetime}" if lifetime else ""
        headline = f"{title} needs {need:,} B{when}, {need - most:,} B more than {passed}"
        return Breach(
            f"{headline} ({_list_sizes(buffers, values)})",
            _suggest_shrinking(buffers, need - most),
            brief=f"{verb} {title} by {need - most:,} B",
            buffers=tuple(buffers),
            vague=bool(buffers),
            headline=headline if buffers else "",
        )

    holds = used <= limit
    if rule == "reserved":
        holds |= used > capacity  # that is reported as an overflow
    monotonic = not any(buffer.place for buffer in kernel.buffers)  # a user's sizes may do anything
    return Check(rule, title, holds, explain, "", severity, monotonic, excess=used - limit)


def _list_sizes(buffers: list[Buffer], values: Values) -> str:
    parts = []
    for buffer in buffers[:NAMED_BUFFERS]:
        label = buffer.name if buffer.offset is None else f"{buffer.name} ends at"
        parts.append(f"{label} {extent([buffer]).at(values):,}")
    if len(buffers) > NAMED_BUFFERS:
        parts.append("...")
    return ", ".join(parts)


def _suggest_shrinking(buffers: list[Buffer], excess: int) -> str:
    if not buffers:
        return "reserve less"
    largest = buffers[0]
    if len(buffers) == 1:
        return f"shrink {largest.name} ({largest.formula}) by {excess:,} B"
    return f"shrink the buffers by {excess:,} B; the largest is {largest.name} ({largest.formula})"


def check_overlap(kernel: Kernel) -> Iterator[Check]:
    """Nothing keeps a hand-placed buffer clear of the others in its lifetime."""
    for memory in kernel.memories:
        pairs: dict[tuple[Buffer, Buffer], None] = {}
        for lifetime, buffers in kernel.lifetimes(memory).items():
            placed = [buffer for buffer in buffers if buffer.offset is not None]
            pairs.update(dict.fromkeys(combinations(placed, 2)))
            if len(placed) < len(buffers):
                what = f"the buffers without an offset{f' in phase {lifetime}' if lifetime else ''}"
                yield from (_check_apart(b, what, as_expr(0), allocated(buffers)) for b in placed)
        for other, buffer in pairs:
            assert other.offset is not None
            yield _check_apart(buffer, other.name, other.offset, other.count * other.bytes)


def _check_apart(buffer: Buffer, other: str, start: Expr, size: Expr) -> Check:
    mine, my_size = buffer.offset, buffer.count * buffer.bytes
    assert mine is not None
    end, my_end = start + size, mine + my_size

    def explain(values: Values) -> Breach:
        return Breach(
            f"{buffer.name} at bytes {mine.at(values):,} to {my_end.at(values):,} overlaps "
            f"{other} at {start.at(values):,} to {end.at(values):,}",
            f"move {buffer.name}, or give them different phases if they share space on purpose",
        )

    holds = (mine >= end) | (my_end <= start) | size.eq(0) | my_size.eq(0)
    return Check("out-of-bounds", f"{buffer.name} and {other}", holds, explain, buffer.place)
